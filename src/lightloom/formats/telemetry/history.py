"""Long histories of readings, in order of time, in memory that does not grow with their length.

A text table or a log of captures is read a piece at a time. The readings wait in a temporary
SQLite database, which sorts them on disk.
"""

import bz2
import gzip
import lzma
import marshal
import sqlite3
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import fields, replace
from functools import partial
from itertools import chain
from operator import attrgetter
from os import PathLike
from pathlib import Path
from typing import IO

from lightloom import limits
from lightloom.errors import InputError, LightloomError
from lightloom.formats.cells import ReadOptions
from lightloom.formats.documents import is_json
from lightloom.formats.headers import find_header
from lightloom.formats.sheets import Row, Sheet, text_sheets
from lightloom.formats.sources import Source
from lightloom.formats.table import table_from
from lightloom.formats.telemetry.read import (
    STAMP,
    Telemetry,
    is_capture,
    parse_telemetry,
    read_telemetry_source,
    stamped,
)
from lightloom.formats.telemetry.sensors import Origin, placed
from lightloom.formats.telemetry.tables import MEASURED, SPELLINGS, parse_table
from lightloom.records import Lane

_PIECE_CHARACTERS = 2**18
_PACKERS: dict[bytes, Callable[..., IO[str]]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7": lzma.open,
    b"BZ": bz2.open,
}
_UNREADABLE = (OSError, EOFError, UnicodeDecodeError, zlib.error, lzma.LZMAError)
_MOST_WARNINGS = 20


def in_time_order(
    sources: Sequence[Source], options: ReadOptions, skipped: Counter[str], warnings: list[str]
) -> Iterator[Lane]:
    """Yield every reading that has a time and a host. The rest are counted in `skipped`."""
    values = attrgetter(*(field.name for field in fields(Lane)))
    try:
        with closing(sqlite3.connect("")) as spool:
            spool.execute("CREATE TABLE lanes (time, lane)")
            for part in chain.from_iterable(_parts(source, options) for source in sources):
                timed = [lane for lane in part.lanes if lane.time is not None and lane.host]
                rows = ((lane.time, marshal.dumps(values(lane))) for lane in timed)
                spool.executemany("INSERT INTO lanes VALUES (?, ?)", rows)
                skipped += part.skipped
                skipped["no time or no host"] += len(part.lanes) - len(timed)
                warnings[:] = list(dict.fromkeys(warnings + part.warnings))[:_MOST_WARNINGS]
            for (lane,) in spool.execute("SELECT lane FROM lanes ORDER BY time, rowid"):
                yield Lane(*marshal.loads(lane))
    except sqlite3.Error as error:
        raise LightloomError(f"cannot sort the readings ({error}); free some of TMPDIR") from None


def _parts(source: Source, options: ReadOptions) -> Iterator[Telemetry]:
    if isinstance(source, str | PathLike) and Path(source).is_file():
        blocks = _blocks(Path(source))
        try:
            first, second = next(blocks, ""), next(blocks, "")
        except InputError:
            # A workbook, say. If it is damaged, the reader of whole files says how.
            first = second = ""
        text = chain((first, second), blocks)
        if STAMP.search(second):
            return _log_parts(str(source), text, options)
        if second and not (is_json(first) or STAMP.search(first) or is_capture(first)):
            return _table_parts(str(source), text, options)
    return iter([read_telemetry_source(source, options)])


def _blocks(path: Path) -> Iterator[str]:
    """Whole lines of text. The last block is no shorter than the rest."""
    try:
        with path.open("rb") as file:
            opener = _PACKERS.get(file.read(2), open)
        with opener(path, "rt", encoding="utf-8-sig") as text:
            block, size = "", 0
            while more := text.read(_PIECE_CHARACTERS) + text.readline(_PIECE_CHARACTERS):
                limits.FILE_BYTES.check(size := size + len(more), path)
                # A quoted cell may hold the end of a line.
                if (
                    len(more) >= _PIECE_CHARACTERS
                    and block[-1:] == "\n"
                    and block.count('"') % 2 == 0
                ):
                    yield block
                    block = ""
                block += more
            yield block
    except _UNREADABLE as error:
        raise InputError(f"{path}: cannot be read as UTF-8 text ({error}); save it again") from None


def _table_parts(name: str, blocks: Iterator[str], options: ReadOptions) -> Iterator[Telemetry]:
    """Each block is read below the file's first rows, which hold the header and show how it counts
    times and lanes. Rows keep their numbers.
    """
    first = next(blocks)
    sheets = text_sheets(name, first, options.decimal)
    sheet = find_header(sheets, SPELLINGS, options, optional=SPELLINGS).sheet
    yield _table_part(sheet, options)
    head, lines = sheet.head(), first.count("\n")
    again = _table_part(replace(sheet, rows=head.__iter__), options)

    def rows(block: str, shift: int) -> Iterator[Row]:
        yield from head
        below = text_sheets(name, f"sep={sheet.separator}\n{block}", options.decimal)[0]
        yield from ((number + shift, cells) for number, cells in below.rows())

    for block in blocks:
        part = _table_part(replace(sheet, rows=partial(rows, block, lines - 1)), options)
        yield Telemetry(part.lanes[len(again.lanes) :], part.skipped - again.skipped, part.warnings)
        lines += block.count("\n")


def _table_part(sheet: Sheet, options: ReadOptions) -> Telemetry:
    try:
        lanes, skipped, warnings = parse_table([sheet], options)
    except InputError:
        # A stretch of ports that report nothing is no fault of the file.
        table = table_from([sheet], SPELLINGS, options, optional=SPELLINGS)
        empty = [table.blank(column).all() for column in MEASURED if column in table]
        if not (empty and all(empty)):
            raise
        lanes, skipped, warnings = [], table.skipped | {"no reading": len(table)}, []
    return Telemetry(placed(lanes, Origin(), sheet.name), Counter(skipped), warnings)


def _log_parts(name: str, blocks: Iterator[str], options: ReadOptions) -> Iterator[Telemetry]:
    """Cut above a run of stamps, and carry the stamps that are in force over the cut."""
    text, origin, line, where = "", Origin(), 1, name
    for block in blocks:
        text += block
        limits.DOCUMENT_BYTES.check(len(text), name)
        stamps = list(STAMP.finditer(text))
        while len(stamps) > 1 and not text[stamps[-2].end() : stamps[-1].start()].strip():
            stamps.pop()
        if len(stamps) > 1:
            cut = stamps.pop().start()
            yield parse_telemetry(text[:cut], where, options, origin)
            for key, stamp in {stamp[1].lower(): stamp for stamp in stamps}.items():
                origin = stamped(origin, key, stamp[2], name, options)
            text, line = text[cut:], line + text.count("\n", 0, cut)
            where = f"{name}, counting from line {line}"
    yield parse_telemetry(text, where, options, origin)
