"""The one rule by which anything is called ahead: its paired interval excludes zero."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from lightloom.studies.paired import CONFIDENCE, Estimate, difference
from lightloom.twin.results import Run

Standing = Literal["ahead of", "too close to call against", "mixed against", "behind"]
Merits = Mapping[str, Sequence[float]]
"""Each design's `Measured.merits`, seed by seed."""

# Seeds that all agree give an interval of no width, which rounding alone could move off zero.
_ROUNDING = 1e-9


@dataclass(frozen=True, slots=True)
class Ruling:
    """Which design is cheapest."""

    leader: str | None
    """The cheapest on average, of those that may win."""
    close: tuple[str, ...]
    """Those that it does not surely beat."""
    best: str | None

    @property
    def contenders(self) -> tuple[str, ...]:
        return (self.leader, *self.close) if self.leader else ()


def rule(merits: Merits, confidence: float) -> Ruling:
    """The verdict among designs that may win."""
    if not merits:
        return Ruling(None, (), None)
    leader, *rivals = in_order(merits)
    close = tuple(at for at in rivals if side(lead(merits[leader], merits[at], confidence)) < 1)
    return Ruling(leader, close, leader if not close and len(merits[leader]) > 1 else None)


def in_order(merits: Merits) -> list[str]:
    """The best first. Each is set against the one with most seeds, on the seeds of both."""
    longest = max(merits.values(), key=len, default=())

    def standing(name: str) -> tuple[float, str]:
        own = merits[name]
        return -fmean(own) / (fmean(longest[: len(own)]) or 1.0), name

    return sorted(merits, key=standing)


def lead(ours: Sequence[float], theirs: Sequence[float], confidence: float) -> Estimate:
    """Our gain, as a share of our own mean."""
    unit = fmean(ours[: len(theirs)]) or 1.0
    return difference([at / unit for at in ours], [at / unit for at in theirs], confidence)


def side(gain: Estimate) -> int:
    """1 or -1 for a gain, as a share, that is surely above or below zero; otherwise 0."""
    return (gain.low > _ROUNDING) - (gain.high < -_ROUNDING)


def gain_in(
    figure: Literal["goodput", "served"], ours: Sequence[Run], theirs: Sequence[Run]
) -> Estimate:
    mine, other = ([getattr(run, figure) for run in runs] for runs in (ours, theirs))
    return difference(mine, other, CONFIDENCE)


def standing(ours: Sequence[Run], theirs: Sequence[Run]) -> Standing:
    """Of two designs' replays. Both figures count, as shedding work can raise goodput."""
    sides = {side(gain_in("goodput", ours, theirs)), side(gain_in("served", ours, theirs))} - {0}
    if len(sides) == 1:
        return "ahead of" if 1 in sides else "behind"
    return "mixed against" if sides else "too close to call against"
