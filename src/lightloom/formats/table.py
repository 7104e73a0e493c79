"""The one table reader: named columns as typed arrays, with every row accounted for.

table = read_table(path, {"time": ("timestamp",), "sensor": ()}, options, optional=["sensor"])
table.skip(table.blank("time"), "no time")
seconds = table.times("time").seconds
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, compress
from typing import NoReturn

import numpy as np
from numpy.typing import NDArray

from lightloom.arrays import Floats
from lightloom.errors import InputError
from lightloom.formats.bad_records import BadRecords
from lightloom.formats.cells import (
    BLANKS,
    DEFAULT_OPTIONS,
    Place,
    ReadOptions,
    check_columns,
    plain,
    refuse,
    shown,
)
from lightloom.formats.headers import Header, Wanted, find_header, split_unit
from lightloom.formats.numbers import is_number, parse_numbers
from lightloom.formats.rows import Collected, collect_rows
from lightloom.formats.sheets import Sheet
from lightloom.formats.sources import Source, open_sheets
from lightloom.formats.times import parse_date, parse_dates, parse_length

__all__ = ["DEFAULT_OPTIONS", "ReadOptions", "Source", "Table", "check_columns", "parse_date"]

Mask = NDArray[np.bool_]

# Over 3,000 years: a time past this is in milliseconds or worse.
_MOST_SECONDS = 1e11
_PLAIN = re.compile(r"[0-9.]*")
# The years 2009 to 2036, as a spreadsheet counts days.
_SPREADSHEET_DAYS = (40_000, 50_000)
_NOT_UNITS = re.compile(r"utc|gmt|unix|epoch|local|wall|total|actual|:", re.IGNORECASE)
_PACKED_DATE = re.compile(r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])(?:\d{4}|\d{6})?")


@dataclass(frozen=True, slots=True)
class Times:
    """A column of times. If it was `dated`, they are seconds since 1970 UTC."""

    seconds: Floats
    dated: bool


class Table:
    """The wanted columns of a table. An accessor gives one value for each row still in use.

    An accessor refuses a blank cell, unless `missing` gives the value to put in its place.
    A reader of a program's output may sort the rows itself, and count the `bad` ones.
    """

    def __init__(
        self,
        header: Header,
        options: ReadOptions,
        rows: Collected | None = None,
        bad: BadRecords | None = None,
    ) -> None:
        self.bad = bad
        self.name = header.sheet.name
        self.header = header
        self._options = options
        self._cells, row_numbers, skipped = rows or collect_rows(header)
        self.row_numbers = np.array(row_numbers, dtype=np.int64)
        self._skipped = Counter(skipped)
        self._first_row = {name: cells[0] for name, cells in self._cells.items() if cells}

    def __len__(self) -> int:
        return len(self.row_numbers)

    def __contains__(self, column: str) -> bool:
        return column in self._cells

    @property
    def skipped(self) -> dict[str, int]:
        """How many rows were left out, for each reason."""
        return dict(self._skipped + (self.bad.counts if self.bad else Counter()))

    def heading(self, column: str) -> str:
        """The file's own name for one of our columns."""
        return self.header.headings[self.header.positions[column]]

    def place(self, index: int, column: str) -> str:
        """Name the file, row and column of a cell."""
        heading = " ".join(self.heading(column).split())
        return f"{self.name}, row {self.row_numbers[index]}, {heading}"

    def refuse(self, index: int, column: str, problem: str) -> NoReturn:
        """Raise the error for a cell. `problem` reads on from the value and gives the remedy."""
        refuse(self.place(index, column), self._cells[column][index], problem)

    def require(self, sound: Mask, column: str, problem: str) -> None:
        """Refuse the first row that is not `sound`."""
        if not sound.all():
            self.refuse(int(sound.argmin()), column, problem)

    def skip_bad(self, bad: Mask, column: str, reason: str, problem: str) -> None:
        """Skip bad rows if a program wrote the table, and otherwise refuse the first."""
        if self.bad is None:
            return self.require(~bad, column, problem)
        for index in np.flatnonzero(bad).tolist():
            cell = shown(self._cells[column][index])
            self.bad.add(reason, f"{self.place(index, column)}: {cell} {problem}")
        return self._drop(bad)

    def skip(self, unwanted: Mask, reason: str) -> None:
        """Leave rows out from now on, and count them under `reason`."""
        if count := int(unwanted.sum()):
            self._skipped[reason] += count
            self._drop(unwanted)

    def overwrite(self, column: str, cells: Mapping[int, str]) -> None:
        """Put other text in the cells at some indices."""
        for index, cell in cells.items():
            self._cells[column][index] = cell

    def _drop(self, unwanted: Mask) -> None:
        if unwanted.any():
            self.row_numbers = self.row_numbers[~unwanted]
            kept = (~unwanted).tolist()
            self._cells = {name: list(compress(cells, kept)) for name, cells in self._cells.items()}

    def require_rows(self, what: str, remedy: str = "add rows below the header") -> None:
        """Refuse a table that has no row left, saying where its rows went, or too many bad."""
        if self.bad:
            self.bad.check(len(self) and len(self) + self._skipped.total())
        if not len(self):
            reasons = ", ".join(f"{reason}: {count:,}" for reason, count in self._skipped.items())
            gone = f" (skipped, {reasons})" if reasons else ""
            raise InputError(f"{self.name}: no {what}{gone}; {remedy}")

    def blank(self, column: str) -> Mask:
        """Which cells are empty, or say so with a word such as `NA` or `None`."""
        if BLANKS.isdisjoint(self._cells[column]):
            return np.zeros(len(self), dtype=np.bool_)
        return np.fromiter(map(BLANKS.__contains__, self._cells[column]), np.bool_, len(self))

    def text(self, column: str) -> NDArray[np.object_]:
        """The cells, trimmed and in `plain` spelling. Blank ones are included."""
        cells = self._cells[column]
        if not all(map(str.isascii, cells)):
            cells = [plain(cell).strip() for cell in cells]
        return np.array(cells, dtype=object)

    def names(self, column: str) -> list[str]:
        """The text, which is empty for a blank cell, or for all if the column is not there."""
        if column not in self:
            return [""] * len(self)
        return ["" if cell in BLANKS else cell for cell in self.text(column)]

    def numbers(self, column: str, missing: float | None = None) -> Floats:
        """Finite numbers."""
        return self._parse(column, missing, self._numbers)

    def as_numbers(self, cells: Sequence[str], column: str) -> Floats:
        """Some cells of a column that holds words too."""
        return self._numbers(cells, lambda _: f"{self.name}, {self.heading(column)}")

    def whole_numbers(self, column: str, missing: int | None = None) -> NDArray[np.int64]:
        """Whole numbers of either sign. `8.0` is one."""
        values = self._parse(column, missing, lambda cells, at: self._numbers(cells, at, True))
        self.require(values == np.rint(values), column, "is not a whole number; write one")
        self.require(np.abs(values) < 2**53, column, "is too large; write a smaller number")
        return values.astype(np.int64)

    def shares(self, column: str, missing: float | None = None) -> Floats:
        """Fractions from 0 to 1, written as `0.3` or `30%`."""

        def parse(cells: Sequence[str], place: Place) -> Floats:
            values = self._numbers([cell.removesuffix("%").rstrip() for cell in cells], place)
            percent = "%" in self.heading(column)
            return values / [100 if percent or cell.endswith("%") else 1 for cell in cells]

        values = self._parse(column, missing, parse)
        self.require(~((values < 0) | (values > 1)), column, "is not a share; write 0 to 1, or 30%")
        return values

    def durations(self, column: str, missing: float | None = None) -> Floats:
        """Seconds, from 0 up. A bare number is seconds, unless the heading gives a unit."""

        def parse(cells: Sequence[str], place: Place) -> Floats:
            if _PLAIN.fullmatch("".join(cells)):
                return self._in_seconds(self._numbers(cells, place), column)
            bare = np.fromiter(map(is_number, cells), np.bool_, len(cells))
            seconds, at = np.empty(len(cells)), np.flatnonzero(bare)
            numbers = self._numbers(list(compress(cells, bare)), lambda index: place(at[index]))
            seconds[bare] = self._in_seconds(numbers, column)
            for index in np.flatnonzero(~bare).tolist():
                if (length_s := parse_length(cells[index])) is None:
                    problem = "is not a length of time; write seconds, 01:30:00 or 90min"
                    refuse(place(index), cells[index], problem)
                seconds[index] = length_s
            return seconds

        values = self._parse(column, missing, parse)
        self.require(~(values < 0), column, "is negative; write a length of time from 0 up")
        self._require_plausible(values, column)
        return values

    def times(self, column: str, missing: float | None = None, beside: str = "") -> Times:
        """Dates, or bare numbers, which are seconds unless the heading gives a unit.

        `beside` names a column on the same clock, which helps to tell what bare numbers are.
        """
        date_format = self._options.date_format
        filled = [cell for cell in self._cells[column] if cell not in BLANKS]
        sample = filled[:: len(filled) // 100 + 1]
        bare = 2 * sum(map(is_number, sample)) > len(sample)
        packed = bare and all(map(_PACKED_DATE.fullmatch, filled))
        if packed and date_format is None:
            self.require(
                self.blank(column),
                column,
                "could be a date or seconds; give --date-format, such as %Y%m%d, or %s for seconds",
            )
        digits_only = date_format and re.fullmatch("(%[YymdjHMS]){2,}", date_format)
        if not bare or digits_only:

            def parse(cells: Sequence[str], place: Place) -> Floats:
                return parse_dates(cells, place, date_format, self._context())

            return Times(self._parse(column, missing, parse), dated=True)
        seconds = self._parse(
            column, missing, lambda cells, at: self._in_seconds(self._numbers(cells, at), column)
        )
        self._require_plausible(seconds, column)
        if date_format != "%s" and not split_unit(self.heading(column))[1]:
            self._refuse_spreadsheet_days(seconds, column, beside)
        return Times(seconds, dated=date_format == "%s")

    def interval(self, start: str, end: str, missing: float | None = None) -> tuple[Times, Times]:
        """Two columns of times, of one kind and in order. `missing` stands for a blank end."""
        first, last = self.times(start, beside=end), self.times(end, missing, beside=start)
        if first.dated != last.dated:
            self.require(
                self.blank(end), end, "and the start are a date and a number; use one kind"
            )
        early = (last.seconds < first.seconds) & ~self.blank(end)
        problem = "is before the start; mend one or the other"
        self.skip_bad(early, end, "end before the start", problem)
        return Times(first.seconds[~early], first.dated), Times(last.seconds[~early], last.dated)

    def _refuse_spreadsheet_days(self, seconds: Floats, column: str, beside: str) -> None:
        known, (low, high) = seconds[~self.blank(column)], _SPREADSHEET_DAYS
        if not low < known.min() <= known.max() < high:
            return
        # One or two times may be there by chance, as 43200 is in a fault from 0 to 12 hours.
        others = [cell for cell in self._cells.get(beside, ()) if is_number(cell)]
        if len(set(known)) < 3 and others:
            numbers = self.as_numbers(others, beside)
            if not low < numbers.min() <= numbers.max() < high:
                return
        problem = "could be seconds or a spreadsheet's date; write dates, or end the heading with "
        self.require(self.blank(column), column, problem + "(s) or (days)")

    def _in_seconds(self, numbers: Floats, column: str) -> Floats:
        heading = self.heading(column)
        name, unit_s = split_unit(heading)
        note = heading.removeprefix(name)
        if len(numbers) and note and not unit_s and not _NOT_UNITS.search(note):
            raise InputError(
                f"{self.name}, row {self.header.row_number}: the unit in {shown(heading)} "
                "is not known; write (s), (ms), (min), (h) or (days)"
            )
        # A row of units has gaps, for which a reader may have skipped it.
        below = self._first_row.get(column, "").strip("()[]")
        if below.isalpha() and parse_length(f"1{below}") not in (None, unit_s or 1.0):
            raise InputError(
                f"{self.name}, row {self.header.row_number}: {shown(heading)} has the unit "
                f"{shown(below)} below it; remove that row, and end the heading with ({below})"
            )
        return np.clip(numbers, -1e100, 1e100) * (unit_s or 1.0)

    def _require_plausible(self, seconds: Floats, column: str) -> None:
        self.require(
            ~(np.abs(seconds) > _MOST_SECONDS) | np.isinf(seconds),
            column,
            "is thousands of years; mend it, or end the heading with its unit, such as (ms)",
        )

    def _context(self) -> Iterator[str]:
        return chain.from_iterable(self._cells.values())

    def _numbers(self, cells: Sequence[str], place: Place, whole: bool = False) -> Floats:
        # A name such as 11.0 among others says nothing of the decimal mark, so a column counts
        # only if it is all numbers.
        context = chain.from_iterable(
            other
            for other in self._cells.values()
            if all(cell in BLANKS or is_number(cell) for cell in other)
        )
        separator = self.header.sheet.separator
        return parse_numbers(
            cells, place, self._options.decimal, separator=separator, context=context, whole=whole
        )

    def _parse(
        self, column: str, missing: float | None, parse: Callable[[Sequence[str], Place], Floats]
    ) -> Floats:
        filled = ~self.blank(column)
        if missing is None:
            self.require(filled, column, "gives no value; fill it in or remove the row")
        at = np.flatnonzero(filled)
        cells = list(compress(self._cells[column], filled.tolist()))
        values = np.full(len(self), missing, dtype=np.float64)
        values[at] = parse(cells, lambda index: self.place(at[index], column))
        return values


def read_table(
    source: Source,
    wanted: Wanted,
    options: ReadOptions = DEFAULT_OPTIONS,
    optional: Collection[str] = (),
) -> Table:
    """Read the `wanted` columns: our name for each, and its other common spellings.

    All must be there but the `optional` ones. A key of `options.columns` that is not wanted is
    ignored, since it may be for another file; see `check_columns`.
    """
    return table_from(open_sheets(source, options.decimal), wanted, options, optional)


def table_from(
    sheets: Sequence[Sheet], wanted: Wanted, options: ReadOptions, optional: Collection[str] = ()
) -> Table:
    """Like `read_table`, for a reader that has looked at the content first."""
    return Table(find_header(sheets, wanted, options, optional), options)
