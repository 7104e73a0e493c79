"""What the parsers of cells share: the options, and the way to refuse a cell."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import NoReturn
from unicodedata import normalize

from lightloom.errors import InputError

Place = Callable[[int], str]
"""Names the place of the cell at an index, such as `jobs.csv, row 7, duration`."""

BLANKS = frozenset(
    spelt
    for word in ("", "-", "NA", "N/A", "#N/A", "[N/A]", "NaN", "NaT", "Null", "None", "Unknown")
    for spelt in (word, word.lower(), word.upper())
)
_UNSEEN = str.maketrans(
    "\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}",
    "  ",
    "\N{ZERO WIDTH SPACE}\N{ZERO WIDTH NO-BREAK SPACE}",
)


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """What a user says about a file. `columns` maps our name for a column to the file's."""

    columns: Mapping[str, str] = field(default_factory=dict)
    date_format: str | None = None
    decimal: str | None = None

    def __post_init__(self) -> None:
        columns = {ours.lower(): theirs for ours, theirs in self.columns.items()}
        object.__setattr__(self, "columns", columns)
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal {self.decimal!r} is not a decimal mark: use . or ,")
        if self.date_format is not None and "%" not in self.date_format:
            raise InputError(
                f"--date-format {self.date_format!r} has no % codes: write it as '%d/%m/%Y %H:%M'"
            )


DEFAULT_OPTIONS = ReadOptions()


def check_columns(options: ReadOptions, *known: Collection[str]) -> None:
    """Refuse a `--column` that none of a command's readers knows. Each reader ignores it."""
    names = list(dict.fromkeys(name for reader in known for name in reader))
    for ours, theirs in options.columns.items():
        if ours not in names:
            raise InputError(
                f"--column {shown(f'{ours}={theirs}')}: the name before = must be one of "
                + ", ".join(names)
            )


def plain(text: str) -> str:
    """Spell alike what looks alike: accents joined to their letters, and spaces ordinary."""
    return text if text.isascii() else normalize("NFC", text).translate(_UNSEEN)


def shown(cell: object) -> str:
    """Quote a user's text for a one-line message."""
    text = str(cell)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def refuse(place: str, cell: object, problem: str) -> NoReturn:
    """Raise the error for one cell. `problem` reads on from the value and gives the remedy."""
    raise InputError(f"{place}: {shown(cell)} {problem}") from None
