"""Options that several commands share."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from lightloom.api.options import Flag, WorkloadOptions, flags, with_keywords
from lightloom.errors import InputError

Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Force = Annotated[bool, typer.Option("--force", help="Overwrite files that exist.")]
Seed = Annotated[int, typer.Option(min=0, help="Seed of every random choice.")]
Chart = Annotated[Path | None, typer.Option(help="Write a chart: .svg, .png or .pdf.")]
ScenarioFile = Annotated[
    Path | None, typer.Argument(help="A scenario file, as `lightloom init` writes.")
]
Workers = Annotated[int | None, typer.Option(help="Local processes. Default: one a core.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="A running Dask scheduler to use.")
]


def _option(flag: Flag) -> Any:
    return typer.Option(flag.spelling, metavar=flag.metavar, help=flag.help)


Column = Annotated[list[str] | None, _option(flags(WorkloadOptions)["columns"])]
DateFormat = Annotated[str | None, _option(flags(WorkloadOptions)["date_format"])]
Decimal = Annotated[str | None, _option(flags(WorkloadOptions)["decimal"])]


def takes(group: type) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command a group of `api.options`. They reach its `**options` as the API takes them."""
    declared = flags(group)
    kinds = {
        name: Annotated[
            (list[str] if flag.kind in (list, dict) else flag.kind) | None, _option(flag)
        ]
        for name, flag in declared.items()
    }

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def converted(**given: Any) -> None:
            for name, flag in declared.items():
                if flag.kind is dict:
                    given[name] = pairs(given[name], flag.spelling)
                elif flag.kind is list:
                    given[name] = ",".join(given[name]) if given[name] else None
            command(**given)

        converted.__signature__ = with_keywords(command, kinds)  # type: ignore[attr-defined]
        converted.__annotations__ = command.__annotations__ | kinds
        return converted

    return decorate


def pairs(words: list[str] | None, option: str) -> dict[str, str]:
    """Split each `key=value` of a repeated option. Only with `--set` may a later one win."""
    found = {}
    for word in words or ():
        key, equals, value = word.partition("=")
        if not equals or not key.strip():
            raise InputError(f"{option} {word!r} is not of the form name=value")
        if option != "--set" and key.strip() in found:
            raise InputError(f"{option} names {key.strip()!r} twice: give it once")
        found[key.strip()] = value.strip()
    return found
