"""What a page is made of. Text may put `code` in backticks, unless it is `Verbatim`."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from lightloom.report.waits import ShownWait
from lightloom.studies.advice import dollars
from lightloom.studies.paired import Estimate
from lightloom.units import YEAR_S, format_duration

MOST_COLUMNS = 6
"""Of figures, that fit across a phone."""


class Verbatim(str):
    """Text that holds a user's own words, such as a file's name."""


@dataclass(frozen=True, slots=True)
class Format:
    """How a kind of figure is shown, and its unit in the download."""

    show: Callable[[float], str]
    unit: str

    def __call__(self, value: float) -> str:
        return self.show(value) if math.isfinite(value) else "no limit"

    def span(self, low: float, high: float) -> str:
        return " to ".join(dict.fromkeys((self(low), self(high))))


def _dollars(digits: int) -> Callable[[float], str]:
    return lambda usd: f"{'-' * (round(usd, digits) < 0)}${abs(usd):,.{digits}f}"


def _duration(seconds: float) -> str:
    return f"{seconds / YEAR_S:.3g} years" if seconds > YEAR_S else format_duration(seconds)


COUNT = Format("{:,.0f}".format, "count")
USD = Format(_dollars(0), "USD")
FINE_USD = Format(_dollars(3), "USD")
PRICE = Format(dollars, "USD")
SHARE = Format("{:z,.1%}".format, "share")
CHANGE = Format("{:+z,.1%}".format, "share")
DURATION = Format(_duration, "s")
MILLIONS = Format(lambda usd: f"${usd / 1e6:,.{1 + (usd < 1e8)}f}M", "USD")
MEGAWATTS = Format("{:,.2f} MW".format, "MW")
KILOWATTS = Format(lambda watts: f"{watts / 1_000:,.{int(0 < watts < 1e4)}f} kW", "W")


@dataclass(frozen=True, slots=True)
class Bar:
    """A range with a mark on it, and a line for zero, each from 0 to 1 across its cell."""

    low: float
    mark: float
    high: float
    zero: float


@dataclass(frozen=True, slots=True)
class Cell:
    """`text` and `note` are shown. The figures behind them go to the download."""

    text: str = ""
    note: str = ""
    value: float | None = None
    low: float | None = None
    high: float | None = None
    unit: str = ""
    bar: Bar | None = None


def figure(value: float, form: Format, note: str = "") -> Cell:
    return Cell(form(value), note, value, unit=form.unit)


def estimated(found: Estimate, form: Format) -> Cell:
    """A figure over its interval."""
    note = "" if form(found.low) == form(found.high) else form.span(found.low, found.high)
    return Cell(form(found.mean), note, found.mean, found.low, found.high, form.unit)


def wait_cell(wait: ShownWait, note: str = "") -> Cell:
    """A lower bound is no value, in the download either."""
    if wait.is_known:
        return figure(wait.seconds, DURATION, note)
    return Cell(str(wait), note, low=wait.seconds, unit=DURATION.unit)


def with_bars(cells: Sequence[Cell]) -> list[Cell]:
    """Draw the ranges of a column on one scale, which holds zero. An open end runs to the edge."""
    ends = [end for at in cells for end in (at.low, at.value, at.high) if end is not None]
    finite = [0.0, *filter(math.isfinite, ends)]
    least, width = min(finite), max(finite) - min(finite) or 1.0

    def place(value: float) -> float:
        return min(max((value - least) / width, 0.0), 1.0)

    return [
        cell
        if cell.low is None or cell.value is None or cell.high is None
        else replace(cell, bar=Bar(*map(place, (cell.low, cell.value, cell.high, 0.0))))
        for cell in cells
    ]


@dataclass(frozen=True, slots=True)
class Row:
    """`lines` are sentences that go with the name. A `colour` makes the row a key to `Stack`s."""

    name: str
    cells: Sequence[Cell]
    note: str = ""
    lines: Sequence[str] = ()
    flag: str = ""
    colour: str = ""


@dataclass(frozen=True, slots=True)
class Stack:
    """A bar that is divided into shares, by colour."""

    name: str
    shares: Sequence[tuple[str, float]]


@dataclass(frozen=True, slots=True)
class PageTable:
    """`header` names the rows, and then each column. In print, one that is not `long` is whole."""

    title: str
    header: Sequence[str]
    rows: Sequence[Row]
    stacks: Sequence[Stack] = ()
    long: bool = False
    wordy: bool = False
    """Whether its cells are words, and not figures."""

    def pieces(self) -> list["PageTable"]:
        """The table, cut between its columns if they are too many."""
        return [
            replace(
                self,
                header=[self.header[0], *self.header[1:][part]],
                rows=[replace(row, cells=row.cells[part]) for row in self.rows],
                stacks=self.stacks[part],
            )
            for first in range(0, len(self.header) - 1, MOST_COLUMNS)
            for part in [slice(first, first + MOST_COLUMNS)]
        ]


@dataclass(frozen=True, slots=True)
class Text:
    """A paragraph, which may open with bold words and end in a list."""

    text: str
    lead: str = ""
    points: Sequence[str] = ()
    small: bool = False


@dataclass(frozen=True, slots=True)
class Plot:
    """Steps over time, as heights from 0 to 1 at times from 0 to 1."""

    title: str
    top: str
    end: str
    steps: Sequence[tuple[float, float]]


Block = Text | PageTable | list[Plot]


@dataclass(frozen=True, slots=True)
class Chapter:
    id: str
    title: str
    blocks: Sequence[Block]

    @property
    def opening(self) -> int:
        """How many blocks are printed on the heading's page: up to a figure, if that is short."""
        for place, block in enumerate(self.blocks):
            if not isinstance(block, Text):
                return place + (not (isinstance(block, PageTable) and block.long))
        return len(self.blocks)


@dataclass(frozen=True, slots=True)
class Page:
    """The first section's title is the page's heading. `unshown` tables are only downloaded."""

    name: str
    sections: Sequence[Chapter]
    footer: str
    unshown: Sequence[PageTable] = ()

    @property
    def tables(self) -> list[PageTable]:
        blocks = (block for section in self.sections for block in section.blocks)
        return [*(block for block in blocks if isinstance(block, PageTable)), *self.unshown]
