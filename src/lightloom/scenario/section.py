"""How a setting is declared."""

import re
import tomllib
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveInt,
    ValidationError,
)

from lightloom.errors import InputError
from lightloom.machine.catalogue import Sourced
from lightloom.units import YEAR_S, parse_duration

ASSUMED = "assumed"
TPU_V4 = "TPU v4 (Jouppi and others, ISCA 2023)"
MORPHLUX = "Morphlux (Vijaya Kumar and others, ASPLOS 2026)"


def _sides(value: object) -> object:
    if isinstance(value, str):
        value = re.findall(r"[^\s,\[\]x]+", value.lower())
    if not isinstance(value, list | tuple) or len(value) != 3:
        raise InputError("write three sides, such as 4x4x4")
    return value


def split_names(value: object) -> object:
    if isinstance(value, str):
        value = re.findall(r"[^\s,\[\]\"']+", value)
    if isinstance(value, list | tuple):
        return tuple(dict.fromkeys(str(name).lower() for name in value))
    return value


def _seconds(value: Any) -> float:
    try:
        return parse_duration(value)
    except InputError:
        raise InputError("write a number from 0 up and a unit, such as 90s, 12h or 7d") from None


def _sourced(value: object) -> object:
    if isinstance(value, Sourced):
        return value
    given = value if isinstance(value, dict) else {"value": value}
    figure = given.get("value")
    if isinstance(figure, bool | str | None) or given.keys() - Sourced.__annotations__:
        raise InputError("write a number without quotes, or { value = 9, low = 8, high = 11 }")
    return {"low": figure, "high": figure, "source": "yours"} | given


def _in_range(figure: Sourced) -> Sourced:
    if not 0 < figure.low <= figure.value <= figure.high <= 1e12:
        raise InputError("write a value above 0, with a low and a high on either side of it")
    return figure


Seconds = Annotated[float, BeforeValidator(_seconds), Field(le=1_000 * YEAR_S)]
Sides = Annotated[tuple[PositiveInt, PositiveInt, PositiveInt], BeforeValidator(_sides)]
Share = Annotated[float, Field(ge=0, le=1)]
Amount = Annotated[float, Field(ge=0, le=1e12)]
Ranged = Annotated[Sourced, BeforeValidator(_sourced), AfterValidator(_in_range)]
"""A figure with its range and source, or a bare number that is known."""


def setting(default: object, meaning: str, source: str = "", **bounds: Any) -> Any:
    """Declare a setting. One that is a figure about the world names its `source`."""
    return Field(default, description=meaning, json_schema_extra={"source": source}, **bounds)


class Section(BaseModel):
    """A table of the scenario file."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, validate_default=True, allow_inf_nan=False
    )


def entries(kind: type[Section]) -> Callable[[object], object]:
    """Read a list of tables, also as `--set` gives it, so that an error names entry and key."""

    def read(value: object) -> object:
        if isinstance(value, str):
            try:
                value = tomllib.loads(f"value = {value}")["value"]
            except (tomllib.TOMLDecodeError, RecursionError):
                value = None
        if not isinstance(value, list | tuple):
            raise InputError('write a list of tables, such as [{name = "a", ...}]')
        found = []
        for number, entry in enumerate(value, 1):
            try:
                found.append(kind.model_validate(entry))
            except ValidationError as error:
                raise InputError(first_error(error, f"entry {number}")) from None
        return tuple(found)

    return read


def first_error(error: ValidationError, *within: str) -> str:
    first = error.errors()[0]
    place = ", ".join((*within, *map(str, first["loc"])))
    return f"{place}: {first['msg'].removeprefix('Value error, ')}"
