"""The Standard Workload Format of the Parallel Workloads Archive, seen as a job table.

A row has 18 fields, of which -1 means unknown: https://www.cs.huji.ac.il/labs/parallel/workload/swf.html
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from operator import itemgetter

from lightloom.formats.bad_records import BadRecords
from lightloom.formats.cells import ReadOptions, shown
from lightloom.formats.documents import unpacked_name
from lightloom.formats.headers import Header
from lightloom.formats.numbers import is_number
from lightloom.formats.sheets import Row, Sheet, lines
from lightloom.formats.table import Table

_FIELDS = 18
_SUBMIT, _RUN_TIME, _ALLOCATED, _REQUESTED, _STATUS = 1, 3, 4, 7, 10
# Only a check of the replay and backfill read these, so a flaw in one costs no job.
_OPTIONAL = {"wait": 2, "time_limit": 8, "user": 11, "account": 12, "qos": 14, "partition": 15}
_KNOWN = re.compile(r"[0-9]{1,10}(?:\.[0-9]*)?")
# A job that was swapped out has one summary row, and a row with one of these for each part.
_PART_STATUSES = ("2", "3", "4")
_CANCELLED = "5"
_NUMBER = re.compile(r"[-+]?[0-9]{1,11}(?:\.[0-9]*)?(?:[eE][-+]?0?[0-9])?")
_MOST_SECONDS = 1e11


def _records(text: str) -> Iterator[Row]:
    for number, line in enumerate(lines(text), 1):
        fields = line.split(None, _FIELDS)[:_FIELDS]
        if fields and fields[0][0] not in ";#":
            yield number, fields


def is_swf(sheet: Sheet) -> bool:
    """Whether one of the first rows is of SWF, or the first is a number in a file named as SWF."""
    first = [fields for _, fields in islice(_records(sheet.text), 11)]
    if not first or not is_number(first[0][0]):
        return False
    return unpacked_name(sheet.name).endswith(".swf") or any(
        len(fields) == _FIELDS and all(map(is_number, fields)) for fields in first
    )


def swf_table(sheet: Sheet) -> Table:
    """The jobs that ran. Size is the processors allocated, or else those requested."""
    names = ["submit", "duration", "chips"]
    columns: list[list[str]] = [[], [], []]
    rows, skipped, bad = [], Counter[str](), BadRecords()
    optional: list[str] = []
    pick = itemgetter(*_OPTIONAL.values())
    for number, fields in _records(sheet.text):
        if flaw := _flaw(fields):
            problem = f"{shown(' '.join(fields))} has {flaw[1]}; write -1 for what is unknown"
            bad.add(flaw[0], f"{sheet.name}, row {number}: {problem}")
        elif fields[_STATUS] in _PART_STATUSES:
            skipped["job step"] += 1
        elif fields[_STATUS] == _CANCELLED and float(fields[_RUN_TIME]) == 0:
            skipped["never ran"] += 1
        else:
            rows.append(number)
            optional += pick(fields)
            for column, cell in zip(columns, _cells(fields), strict=True):
                column.append("" if float(cell) == -1 else cell)
    for at, name in enumerate(_OPTIONAL):
        given = optional[at :: len(_OPTIONAL)]
        if known := {cell: cell for cell in set(given) if _KNOWN.fullmatch(cell)}:
            names.append(name)
            columns.append([known.get(cell, "") for cell in given])
    headings = ["requested_time" if name == "time_limit" else name for name in names]
    header = Header(sheet, 0, headings, {name: at for at, name in enumerate(names)})
    cells = dict(zip(names, columns, strict=True))
    return Table(header, ReadOptions(decimal="."), (cells, rows, skipped), bad)


def _cells(fields: list[str]) -> tuple[str, str, str]:
    unknown = fields[_ALLOCATED].partition(".")[0] == "-1"
    return fields[_SUBMIT], fields[_RUN_TIME], fields[_REQUESTED if unknown else _ALLOCATED]


def _flaw(fields: list[str]) -> tuple[str, str] | None:
    """Why a row is skipped, and what it has that is wrong."""
    if len(fields) < _FIELDS:
        return "damaged record", f"{len(fields)} fields where SWF has {_FIELDS}"
    for name, cell in zip(("submit time", "run time", "size"), _cells(fields), strict=True):
        value = float(cell) if _NUMBER.fullmatch(cell) else _MOST_SECONDS
        if value >= _MOST_SECONDS or (name == "size" and value % 1):
            return "damaged record", f"{shown(cell)} for its {name}"
        if value < 0 and value != -1:
            return f"negative {name}", f"a negative {name}"
    return None
