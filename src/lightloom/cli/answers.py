"""How a command ends: warnings on standard error, then the result, readable or as JSON."""

from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")


def print_answer(result: Result, readable: Callable[[Result], None], json: bool) -> None:
    from lightloom.report.console import print_json, warn

    for warning in getattr(result, "warnings", ()):
        warn(warning)
    if json:
        print_json(result)
    else:
        readable(result)
