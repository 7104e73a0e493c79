"""The most that a buyer can spend and power."""

import math
import re
from dataclasses import dataclass
from typing import Literal

from lightloom.errors import InputError
from lightloom.machine.design import Design

Binding = Literal["budget", "megawatts"]

_SUM = re.compile(r"\$?\s*(\d{1,3}(?:,\d{3})+|\d+)(\.\d*)?\s*(k|m|million|b|bn|billion)?")
_TIMES = {"": 1.0, "k": 1e3, "m": 1e6, "b": 1e9}


@dataclass(frozen=True, slots=True)
class Allowance:
    """`usd` is for the purchase alone. A limit that was not given is infinite."""

    usd: float
    watts: float

    def broken_by(self, design: Design) -> Binding | None:
        """The limit that `design` is furthest past, if any."""
        spent, drawn = design.usd / self.usd, design.watts / self.watts
        if max(spent, drawn) <= 1:
            return None
        return "budget" if spent >= drawn else "megawatts"

    def most_chips(self, design: Design) -> int:
        """Of any size of `design`, were its chips all that it had."""
        chip = next(part for part in design.parts if part.kind == "chip")
        return math.floor(min(self.usd / (chip.usd or 1.0), self.watts / chip.watts))


def read_usd(value: object) -> object:
    """A sum as people write it, such as $20,000,000 or 20M."""
    if not isinstance(value, str):
        return value
    if found := _SUM.fullmatch(value.strip().lower()):
        whole, fraction, scale = found.groups("")
        return float(whole.replace(",", "") + fraction) * _TIMES[scale[:1]]
    try:
        return float(value)
    except ValueError:
        raise InputError("write dollars, such as 20000000 or 20.5M") from None
