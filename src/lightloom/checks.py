"""Checks of numeric options. Each returns a plain Python number, or refuses and names `option`."""

import math
from contextlib import suppress
from numbers import Integral, Real
from typing import NoReturn

from lightloom.errors import InputError
from lightloom.limits import Limit


def number(value: object, option: str, least: float = 0, most: float = math.inf) -> float:
    """A finite number from `least` to `most`."""
    if not least <= (found := _finite(value)) <= most:
        end = "up" if most == math.inf else f"to {most:g}"
        _refuse(option, value, f"a number from {least:g} {end}")
    return found


def positive(value: object, option: str) -> float:
    """A finite number above 0."""
    if not (found := _finite(value)) > 0:
        _refuse(option, value, "a finite number above 0")
    return found


def target_share(value: object, option: str = "--target") -> float:
    """A share that spares could meet, which 1 is not."""
    if not 0 < (found := _finite(value)) < 1:
        _refuse(option, value, "a share above 0 and below 1, such as 0.999")
    return found


def whole(value: object, option: str, least: int = 0, limit: Limit | None = None) -> int:
    """A whole number from `least` up, and within `limit`."""
    found = _finite(value)
    if not (found >= least and found.is_integer()):
        _refuse(option, value, f"a whole number from {least} up")
    if limit:
        limit.check(found, option)
    # A float would round a long seed.
    return int(value) if isinstance(value, Integral) else int(found)


def _finite(value: object) -> float:
    """`value` as a float, or else NaN, which fails every comparison."""
    if isinstance(value, Real) and not isinstance(value, bool):
        with suppress(OverflowError):
            if math.isfinite(value):
                return float(value)
    return math.nan


def _refuse(option: str, value: object, wanted: str) -> NoReturn:
    refuse(option, value, f"use {wanted}")


def refuse(option: str, value: object, remedy: str) -> NoReturn:
    """The one way to report a bad value of an option or a setting."""
    shown = str(value) if isinstance(value, Real) else repr(value)
    raise InputError(f"{option} is {shown}: {remedy}") from None
