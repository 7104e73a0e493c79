"""Find a square matrix, or one flattened matrix a line, among titles, labels and totals."""

import math
from collections import Counter
from dataclasses import dataclass

from lightloom import limits
from lightloom.arrays import Floats
from lightloom.errors import InputError
from lightloom.formats.cells import BLANKS, plain, refuse, shown
from lightloom.formats.headers import fold
from lightloom.formats.numbers import is_number, parse_numbers
from lightloom.formats.sheets import Row, Sheet

NEGATIVE = "is negative; write a demand from 0 up"
_TOTALS = frozenset(["total", "totals", "grandtotal", "sum"])


@dataclass(frozen=True, slots=True)
class Grid:
    """Every row that is not empty, trimmed, without empty cells at its end. Rows may be ragged."""

    name: str
    rows: list[Row]
    separator: str
    decimal: str | None


def read_grid(sheet: Sheet, decimal: str | None) -> Grid:
    """The text cells of a sheet, with no header expected."""
    rows = []
    for number, raw in sheet.rows():
        cells = list(map(str.strip, raw if "".join(raw).isascii() else map(plain, raw)))
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            limits.COLUMNS.check(len(cells), sheet.name)
            rows.append((number, cells))
    if not rows:
        raise InputError(f"{sheet.name}: the file is empty; give one that holds data")
    return Grid(sheet.name, rows, sheet.separator, decimal)


def matrices_in(grid: Grid, series: bool) -> tuple[Floats, list[str] | None, list[str]]:
    """Return the stacked matrices, the ports' labels if there are any, and warnings."""
    header, rows, left_out = _sort_rows(grid)
    warnings = []
    indent = min(_indent(cells) for _, cells in rows)
    if header is None and len(rows) > 1 and _numbers_the_columns(rows, indent, series):
        header, *rows = rows
        if is_number(header[1][indent]):
            warnings.append(f"{grid.name}: row {header[0]} is read as the numbers of the columns")
    names = header[1][_indent(header[1]) :] if header else []
    firsts = [cells[indent] for _, cells in rows]
    width = Counter(len(cells) for _, cells in rows).most_common(1)[0][0] - indent
    labelled = 2 * sum(map(_is_text, firsts)) > len(rows) or (
        width > 1 and header is not None and (len(names) == width - 1 or width == len(rows) + 1)
    )
    indent, width = indent + labelled, width - labelled
    if len(names) == width + labelled:
        names = names[labelled:]
    elif names and len(names) != width:
        names, left_out = [], left_out + 1
    if names and fold(names[-1]) in _TOTALS:
        rows = [(number, cells[:-1]) for number, cells in rows]
        names, width = names[:-1], width - 1
    if not (labelled or names) and any(len(cells) - indent == len(rows) for _, cells in rows):
        width = width if math.isqrt(width) ** 2 == width > 1 else len(rows)
    values = _values(grid, rows, indent, width)
    if left_out:
        warnings.append(f"{grid.name}: rows left out as titles, notes or totals: {left_out}")
    side = math.isqrt(width)
    by_name = labelled and sorted(names) == sorted(firsts)
    if side**2 == width > 1 and (len(rows) != width or (series and not by_name)):
        if len(rows) == width:
            warnings.append(f"{grid.name}: each line is read as one {side}x{side} matrix")
        return values.reshape(-1, side, side), None, warnings
    if len(rows) != width:
        raise InputError(
            f"{grid.name}, row {rows[-1][0]}: {len(rows)} rows of {width} columns are not square; "
            "give one row and one column for each port, or a list under the header src,dst,bytes"
        )
    limits.PORTS.check(width, grid.name)
    labels = firsts if labelled else names
    for label, count in Counter(labels).most_common(1):
        if count > 1:
            raise InputError(f"{grid.name}: {count} ports are named {shown(label)}; rename them")
    if by_name:
        values = values[:, [names.index(label) for label in labels]]
    elif labelled and not set(names).isdisjoint(labels):
        warnings.append(f"{grid.name}: rows and columns differ in name, so they go by position")
    return values[None], labels or None, warnings


def _is_text(cell: str) -> bool:
    return not (is_number(cell) or cell in BLANKS or cell.lower().lstrip("+-") == "inf")


def _indent(cells: list[str]) -> int:
    return next(at for at, cell in enumerate(cells) if cell)


def _sort_rows(grid: Grid) -> tuple[Row | None, list[Row], int]:
    """Return the last row of text above the numbers, the rows of numbers, and a count of others."""
    header, rows = None, []
    for number, cells in grid.rows:
        filled = [cell for cell in cells[:64] if cell] or cells[-1:]
        if not _is_text(filled[0]):
            rows.append((number, cells))
        elif filled[0].startswith("#") and not any(map(is_number, filled[1:2])):
            continue
        elif 2 * sum(map(_is_text, filled[1:])) < len(filled) - 1:
            if fold(filled[0]) not in _TOTALS:
                rows.append((number, cells))
        elif not rows:
            header = (number, cells) if len(filled) > 1 or cells[0] == "" else None
        elif any(map(is_number, filled)) and len(cells) == len(rows[-1][1]):
            rows.append((number, cells))
    if not rows:
        raise InputError(
            f"{grid.name}: no rows of numbers; give a square matrix, "
            "or a list under the header src,dst,bytes, naming other columns with --column"
        )
    return header, rows, len(grid.rows) - len(rows) - (header is not None)


def _numbers_the_columns(rows: list[Row], indent: int, series: bool) -> bool:
    """Whether the first row, though made of numbers, holds the columns' labels."""
    first, below = rows[0][1][indent:], [cells[indent] for _, cells in rows[1:]]
    if (not first[0] or _is_text(first[0])) and sorted(first[1:]) == sorted(below):
        return True
    names = first[1:] if not first[0] else first
    counting = any(names == [str(at + base) for at in range(len(names))] for base in (0, 1))
    flattened = math.isqrt(len(names)) ** 2 == len(names) and (series or len(names) != len(rows))
    return counting and len(names) > 1 and (len(names) == len(below) or flattened)


def _values(grid: Grid, rows: list[Row], indent: int, width: int) -> Floats:
    for number, cells in rows:
        if (count := len(cells) - indent) != width:
            raise InputError(
                f"{grid.name}, row {number}, column {indent + min(count, width) + 1}: "
                f"{count} numbers where {width} are due; give one for each port, 0 for no demand"
            )

    def place(index: int) -> str:
        return f"{grid.name}, row {rows[index // width][0]}, column {indent + index % width + 1}"

    flat = [cell for _, cells in rows for cell in cells[indent:]]
    values = parse_numbers(flat, place, grid.decimal, separator=grid.separator)
    if (values < 0).any():
        refuse(place(index := int((values < 0).argmax())), flat[index], NEGATIVE)
    return values.reshape(len(rows), width)
