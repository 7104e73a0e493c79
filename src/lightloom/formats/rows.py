"""Sort the rows of a table into records and the rest, so that none is lost."""

import re
from collections import Counter
from operator import itemgetter

from lightloom.errors import InputError
from lightloom.formats.cells import shown
from lightloom.formats.headers import Header

_TOTAL = re.compile(r"(?:grand |sub-?)?(?:totals?|sum|summe|gesamt):?", re.IGNORECASE)
_SUMMARY = re.compile(r"(?:grand |sub-?)?(?:totals?|sum|average|mean)(?::| .*)?", re.IGNORECASE)
_RULE = re.compile(r"[-=_+:|` ]{3,}")
_ROW_COUNT = re.compile(r"\(?\d+ (?:rows?|records?)\b.*")
# A row whose first cell starts otherwise is a record, and needs no closer look.
_SUSPECT_STARTS = frozenset(["", *" #-=:+tTsSgGaAmM"])


Collected = tuple[dict[str, list[str]], list[int], dict[str, int]]


def collect_rows(header: Header) -> Collected:
    """Return the wanted columns' cells, their row numbers, and the count of other rows by reason.

    An empty row holds nothing to lose, and is not counted.
    """
    positions = list(header.positions.values())
    pick = itemgetter(*positions, 0, 0)
    width, first_heading = len(header.headings), header.headings[0]
    named = max(at for at, heading in enumerate(header.headings) if heading or at in positions) + 1
    flat: list[str] = []
    row_numbers: list[int] = []
    skipped: Counter[str] = Counter()
    rows = header.sheet.rows()
    for number, cells in rows:
        if number == header.row_number:
            break
        if "".join(cells).strip():
            skipped["above the header"] += 1
    for number, cells in rows:
        if (
            len(cells) != width
            or cells[0][:1] in _SUSPECT_STARTS
            or cells[0].strip() == first_heading
            or not cells[-1]
        ):
            cells = [cell.strip() for cell in cells]
            if not any(cells):
                continue
            if reason := _why_no_record(cells, header):
                skipped[reason] += 1
                continue
            if len(cells) < named or any(cells[width:]):
                raise _ragged(header, number, cells, named)
        flat.extend(pick(cells))
        row_numbers.append(number)
    step = len(positions) + 2
    columns = {
        ours: list(map(str.strip, flat[at::step])) for at, ours in enumerate(header.positions)
    }
    return columns, row_numbers, skipped


def _why_no_record(cells: list[str], header: Header) -> str | None:
    filled = [cell for cell in cells if cell]
    first = filled[0]
    wanted = [cells[at] if at < len(cells) else "" for at in header.positions.values()]
    if cells[0] == header.headings[0] and cells[: len(header.headings)] == header.headings:
        return "repeated header"
    # A job may be named "mean teacher" or "# 7"; such a row has every wanted cell too.
    complete = all(wanted) and len(cells) == len(header.headings)
    if (_TOTAL.fullmatch(first) or (_SUMMARY.fullmatch(first) and not complete)) and not _dated(
        wanted
    ):
        return "total row"
    if first.startswith("#") and not complete and (len(filled) == 1 or not first[1:2].isalnum()):
        return "comment or note"
    if all(map(_RULE.fullmatch, filled)):
        return "comment or note"
    alone = len(filled) == 1 and len(header.positions) > 1 and first == cells[0]
    if alone and (_ROW_COUNT.fullmatch(first) or (first[0].isalpha() and " " in first)):
        return "comment or note"
    return None


def _dated(cells: list[str]) -> bool:
    """Nobody adds up dates, so a row that has one is no total."""
    return any(re.match(r"\d+[-/.]\w+[-/.]\d", cell) for cell in cells)


def _ragged(header: Header, number: int, cells: list[str], named: int) -> InputError:
    remedy = (
        "add the missing ones, even if empty"
        if len(cells) < named
        else "put quotes round any cell that holds the separator"
    )
    return InputError(
        f"{header.sheet.name}, row {number}: {shown((header.sheet.separator or ',').join(cells))} "
        f"has {len(cells)} cells where the header has {named}; {remedy}"
    )
