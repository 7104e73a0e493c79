"""Rows of text cells with their row numbers, and how text is split into them. None is dropped."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice

from lightloom import limits
from lightloom.errors import InputError
from lightloom.formats.foreign import refuse_foreign_text

Row = tuple[int, list[str]]

HEAD_ROWS = 100
_SAMPLE_CHARACTERS = 2**20
_LINE = re.compile(r".*\n|.+")
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\n', re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Sheet:
    """One way to see a source as rows: a sheet of a workbook, or text split at `separator`."""

    name: str
    rows: Callable[[], Iterator[Row]]
    separator: str = ""
    text: str = ""

    def head(self) -> list[Row]:
        """The first rows that are not empty, as far as they can be read."""
        found: list[Row] = []
        try:
            filled = (row for row in self.rows() if "".join(row[1]).strip())
            cells = 0
            for row in islice(filled, HEAD_ROWS):
                found.append(row)
                if (cells := cells + len(row[1])) > limits.COLUMNS.most and len(found) > 4:
                    break
        except InputError:
            # Quotes that are sound under one separator are broken under another.
            if not self.separator:
                raise
        return found


def text_sheets(name: str, text: str, decimal: str | None) -> list[Sheet]:
    """Return `text` split at each separator that it might have, the likeliest first."""
    limits.ROWS.check(text.count("\n") - 1, name)
    refuse_foreign_text(text, name)
    if stated := _SEPARATOR_LINE.match(text):
        separators, text = stated[1], text[stated.end() - 1 :]
    else:
        separators = "\t;| ," if decimal == "," else "\t;|, "
    sample = text[:_SAMPLE_CHARACTERS]
    sheets = [
        Sheet(name, partial(_split, name, text, separator), separator, text)
        for separator in [mark for mark in separators if mark in sample and mark != '"'] or ","
    ]
    if [sheet.separator for sheet in sheets] == [" "]:
        # The spaces may lie within the cells of a single column.
        return [*sheets, Sheet(name, partial(_split, name, text, ","), ",", text)]
    return sorted(sheets, key=_leaves_most_rows_whole) if len(sheets) > 1 else sheets


def _leaves_most_rows_whole(sheet: Sheet) -> bool:
    rows = [cells for _, cells in sheet.head() if cells[0][:1] != "#"]
    return 2 * sum(len(cells) > 1 for cells in rows) <= len(rows)


def lines(text: str) -> Iterator[str]:
    """Yield the lines of `text` with their ends, without copying all of it."""
    return map(re.Match.group, _LINE.finditer(text))


def _split(name: str, text: str, separator: str) -> Iterator[Row]:
    feed = lines(text)
    if separator == " ":
        feed = (line.replace("\t", " ").strip() + "\n" for line in feed)
    reader = csv.reader(
        _within_width(feed, separator, name),
        delimiter=separator,
        skipinitialspace=True,
        strict=True,
    )
    number = 1
    try:
        for cells in reader:
            yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{name}, row {number}: a quote is out of place or a cell is too long ({error}); "
            "close the quote, and double any quote inside it"
        ) from None


def _within_width(feed: Iterable[str], separator: str, name: str) -> Iterator[str]:
    most = limits.COLUMNS.most
    for line in feed:
        if len(line) > most:
            cells = line.split(None if separator == " " else separator, most)
            limits.COLUMNS.check(len(cells), name)
        yield line
