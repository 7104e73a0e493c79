"""What a round of the watch takes, besides readings, and what it gives."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from lightloom.control.watch.holds import Hold


class HostFault(NamedTuple):
    """A fault that no reading shows. `of_link` tells a link's or a module's from the rest."""

    host: str
    of_link: bool = False


@dataclass(frozen=True, slots=True)
class Failure:
    """A rise of `link_downs`, or a `HostFault`, which has no port."""

    host: str
    port: str | None
    time_s: float
    held: bool
    standby: bool
    """It was a link's, and the host had a standby module."""


@dataclass(slots=True)
class Round:
    """What one step found and changed. Apply `ended`, each with its time, before `started`."""

    started: list[Hold] = field(default_factory=list)
    ended: list[tuple[Hold, float]] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    waiting: list[str] = field(default_factory=list)
    """Hosts that are worth a hold, and past the budget."""
    storm: int = 0
    """How many links are in a storm."""
    skipped: Counter[str] = field(default_factory=Counter)


@dataclass(frozen=True, slots=True)
class LinkRisk:
    """A link that is not healthy. `risk` is its chance of a fault within the horizon."""

    host: str
    port: str
    state: Literal["suspect", "held", "probation"]
    risk: float
    dark: bool
    reason: str
