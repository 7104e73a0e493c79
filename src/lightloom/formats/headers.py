"""Find the header of a table, and which of its columns are the wanted ones."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

from lightloom import limits
from lightloom.errors import InputError
from lightloom.formats.cells import ReadOptions, shown
from lightloom.formats.numbers import is_number
from lightloom.formats.sheets import Sheet
from lightloom.units import parse_duration

Wanted = Mapping[str, Sequence[str]]
"""Our name for each column, and its other common spellings, the preferred first."""

_UNIT = re.compile(r"(.*\S)\s?[(\[]([^()\[\]]*)[)\]]|(.+)[ _]([^\W\d_]+)")
_LONGEST_HEADING = 200
# `submit_hour` is the hour of the day, where `submit_hours` is a time in hours.
_PARTS_OF_A_DATE = ("second", "minute", "hour", "day", "week", "year")


@dataclass(frozen=True, slots=True)
class Header:
    """The row that names the columns. `positions` has the wanted ones that are there."""

    sheet: Sheet
    row_number: int
    headings: list[str]
    positions: dict[str, int]


def fold(heading: str) -> str:
    """Reduce a heading to its letters and digits, so that `Num GPUs` is `num_gpus`."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", heading).casefold()))


def split_unit(heading: str) -> tuple[str, float | None]:
    """Part `run time (h)` or `run_time_h` into the name, and the seconds in its unit of time."""
    match = _UNIT.fullmatch(heading) if len(heading) < _LONGEST_HEADING else None
    if not match:
        return heading, None
    unit = match[2] or match[4] or ""
    if match[4] and unit.lower() in _PARTS_OF_A_DATE:
        return heading, None
    try:
        return match[1] or match[3], parse_duration(f"1{unit}") if unit.isalpha() else None
    except InputError:
        return match[1] or heading, None


def for_either_file(
    wanted: Wanted, options: ReadOptions, *columns: str
) -> tuple[dict[str, Sequence[str]], ReadOptions]:
    """Two files of a command have these columns, so `--column` gives only a first spelling."""
    chosen = dict(options.columns)
    named = {ours: (chosen.pop(ours), *wanted[ours]) for ours in columns if ours in chosen}
    return {**wanted, **named}, replace(options, columns=chosen)


def find_header(
    sheets: Sequence[Sheet], wanted: Wanted, options: ReadOptions, optional: Collection[str]
) -> Header:
    """Return the row that names the most wanted columns, or say which column is missing."""
    chosen = {ours: theirs for ours, theirs in options.columns.items() if ours in wanted}
    required = [ours for ours in wanted if ours not in optional or ours in chosen]

    def merit(header: Header) -> tuple[int, int]:
        return sum(ours in header.positions for ours in required), len(header.positions)

    candidates = []
    for sheet in sheets:
        rows = []
        for number, cells in sheet.head():
            limits.COLUMNS.check(len(cells), sheet.name)
            headings = [cell.strip() for cell in cells]
            rows.append(Header(sheet, number, headings, _match(headings, wanted, chosen)))
            if merit(rows[-1]) >= (len(required), min(len(wanted), 3)):
                break
        if rows:
            candidates.append(max(rows, key=lambda row: (merit(row), _filled(row))))
    if max(map(merit, candidates), default=(0, 0)) == (0, 0):
        # A first row that is too wide, or has a broken quote, is reported as that.
        for sheet in sheets:
            next((cells for _, cells in sheet.rows() if cells), None)
    if not candidates:
        raise InputError(f"{sheets[0].name}: the file is empty; give a table with a header row")
    # `Bias current` names one column, although its first word alone would name it too.
    best = max(candidates, key=lambda row: (merit(row), len(row.headings) == len(row.positions)))
    for ours in required:
        if ours not in best.positions:
            raise missing_column(best, ours, chosen.get(ours))
    for other in candidates:
        if other is not best and not best.sheet.separator and merit(other) == merit(best):
            raise InputError(
                f"{best.sheet.name} and {other.sheet.name} both hold such a table; "
                "save the one to read on its own"
            )
    for position in best.positions.values():
        if best.headings.count(heading := best.headings[position]) > 1:
            raise InputError(
                f"{best.sheet.name}, row {best.row_number}: two columns are named "
                f"{shown(heading)}; rename one"
            )
    return best


def missing_column(header: Header, ours: str, theirs: str | None = None) -> InputError:
    """The error for a column that is needed and not there."""
    names = [shown(heading) for heading in header.headings if heading]
    listed = ", ".join(names[:30]) + (", ..." if len(names) > 30 else "")
    return InputError(
        f"{header.sheet.name}, row {header.row_number}: no column "
        f"{f'for {ours}' if theirs is None else shown(theirs)} among {listed}; "
        f"name it in a header row, or choose one with --column {ours}=NAME"
    )


def _filled(header: Header) -> int:
    """Tell a header from a title, when neither names more of the wanted columns."""
    return sum(bool(cell) and not is_number(cell) for cell in header.headings)


def _match(headings: list[str], wanted: Wanted, chosen: Mapping[str, str]) -> dict[str, int]:
    short = [heading[:_LONGEST_HEADING] for heading in headings]
    in_full = _by_name(short)
    less_unit = _by_name([split_unit(heading)[0] for heading in short])
    positions = {}
    for ours, theirs in chosen.items():
        if theirs in headings:
            positions[ours] = headings.index(theirs)
        elif (found := (less_unit | in_full).get(fold(theirs))) is not None:
            positions[ours] = found
    for ours, spellings in wanted.items():
        if ours not in chosen:
            for spelling, names in product((ours, *spellings), (in_full, less_unit)):
                found = names.get(fold(spelling))
                if found is not None and found not in positions.values():
                    positions[ours] = found
                    break
    return positions


def _by_name(headings: list[str]) -> dict[str, int]:
    names: dict[str, int] = {}
    for position, heading in enumerate(headings):
        if name := fold(heading):
            names.setdefault(name, position)
    return names
