"""The one way to print a result: a readable table, or one JSON document."""

import json
import sys
from collections.abc import Iterable, Sequence

from pydantic_core import to_jsonable_python
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

# Wide enough that a table in a pipe or a log is never folded.
_UNFOLDED = 240
# Text from users' files must not steer the terminal.
_CONTROLS = dict.fromkeys({*range(32), *range(127, 160)} - {ord("\n")}, " ")


def print_json(result: object) -> None:
    """Print a dataclass, mapping or list. NaN and infinity, which JSON lacks, become null."""
    plain = to_jsonable_python(result, inf_nan_mode="null", fallback=lambda array: array.tolist())
    print(json.dumps(plain, indent=2, allow_nan=False))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], align: str = "l") -> None:
    """Print rows. `align` has `l` or `r` for the first columns; the rest align right."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, name in enumerate(header):
        left = align[index : index + 1] == "l"
        table.add_column(_text(name), justify="left" if left else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(_text, row))
    _console().print(table)


def say(line: str = "") -> None:
    """Print a sentence of the answer."""
    _console().print(_text(line), soft_wrap=not sys.stdout.isatty())


def print_text(text: str) -> None:
    """Print the content of a file, exactly as it is."""
    sys.stdout.write(text)


def warn(line: str) -> None:
    """Print a warning, on standard error."""
    if sys.stderr:  # If it is closed, print would put the warning in the answer.
        print("warning:", line.translate(_CONTROLS), file=sys.stderr)


def _text(cell: object) -> Text:
    return Text("-" if cell is None else str(cell).translate(_CONTROLS))


def _console() -> Console:
    return Console(width=None if sys.stdout.isatty() else _UNFOLDED, highlight=False)
