"""The chips, parts and products that ship with Lightloom, as TOML, and looking them up by name."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar
from unicodedata import normalize

from lightloom.errors import InputError

Entry = TypeVar("Entry")

FOLDER = Path(__file__).parent


@dataclass(frozen=True, slots=True)
class Sourced:
    """A figure, the range in which it is plausible, and where it comes from."""

    value: float
    low: float
    high: float
    source: str
    placeholder: bool = False
    """Whether it is assumed or derived, and not published."""

    def mapped(self, times: float = 1.0, plus: float = 0.0) -> "Sourced":
        value, low, high = (times * each + plus for each in (self.value, self.low, self.high))
        return Sourced(value, low, high, self.source, self.placeholder)

    def plus(self, other: "Sourced") -> "Sourced":
        ends = self.value + other.value, self.low + other.low, self.high + other.high
        return Sourced(*ends, self.source, self.placeholder or other.placeholder)


def read_catalogue(name: str) -> dict[str, Any]:
    return tomllib.loads((FOLDER / f"{name}.toml").read_text("utf-8"))


def folded(name: str) -> str:
    """Letters and digits alone, so that `TPU v5p` is `tpu-v5p`."""
    return "".join(filter(str.isalnum, normalize("NFKD", name).casefold()))


def look_up(
    name: str, what: str, entries: Mapping[str, Entry], spellings: Mapping[str, str]
) -> Entry:
    """The entry of that name. Among names that fold alike, the last wins."""
    known = {folded(other): entries[usual] for other, usual in spellings.items()}
    known |= {folded(usual): entry for usual, entry in entries.items()}
    if (key := folded(name).removeprefix("nvidia")) not in known:
        raise InputError(
            f"{name[:80]!r} is not a known {what}: use one of {', '.join(entries)}, "
            f"or add it to the scenario under training.{what}s"
        )
    return known[key]
