"""The one rule by which anything is called ahead: its paired interval excludes zero."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from lightloom.studies.paired import CONFIDENCE, Estimate, difference
from lightloom.twin.results import Run

Standing = Literal["ahead of", "too close to call against", "mixed against", "behind"]

# Seeds that all agree give an interval of no width, which rounding alone could move off zero.
_ROUNDING = 1e-9


@dataclass(frozen=True, slots=True)
class Ruling:
    """Which design to buy. An offer is a design that lacks only a price for its interposer."""

    leader: str | None
    """The cheapest of those that may win."""
    close: tuple[str, ...]
    """Those that may win, and that the leader does not surely beat."""
    best: str | None
    offer_leads: bool
    """Whether the offer surely beats the leader, if its interposers are free."""

    @property
    def contenders(self) -> tuple[str, ...]:
        return (self.leader, *self.close) if self.leader else ()

    def has_winner_of(self, other: "Ruling") -> bool:
        """Two ties count as the same, as long as the leader of each is part of the other."""
        shared = self.leader in other.contenders and other.leader in self.contenders
        return shared and self.best == other.best

    def agrees_with(self, other: "Ruling") -> bool:
        """Whether a buyer would do the same."""
        return self.has_winner_of(other) and self.offer_leads == other.offer_leads


def rule(
    merits: Mapping[str, Sequence[float]],
    may_win: Collection[str],
    offer: str | None,
    confidence: float,
) -> Ruling:
    """The verdict on each design's useful chip-hours for a dollar, seed by seed."""
    if not may_win:
        return Ruling(None, (), None, False)
    leader = leader_of({name: merits[name] for name in may_win})
    sides = {name: side(lead) for name, lead in leads(merits, leader, confidence).items()}
    close = tuple(name for name in may_win if name != leader and sides[name] < 1)
    sure = not close and len(merits[leader]) > 1
    return Ruling(leader, close, leader if sure else None, bool(offer and sides[offer] < 0))


def side(gain: Estimate) -> int:
    """1 or -1 for a gain, as a share, that is surely above or below zero; otherwise 0."""
    return (gain.low > _ROUNDING) - (gain.high < -_ROUNDING)


def leader_of(merits: Mapping[str, Sequence[float]]) -> str:
    """The one with the highest mean, which need not be ahead."""
    return max(merits, key=lambda name: fmean(merits[name]))


def leads(
    merits: Mapping[str, Sequence[float]], leader: str, confidence: float
) -> dict[str, Estimate]:
    """The leader's gain over each of the others, as a share of its own mean."""
    unit = fmean(merits[leader]) or 1.0
    shares = {name: [value / unit for value in values] for name, values in merits.items()}
    return {
        name: difference(shares[leader], values, confidence)
        for name, values in shares.items()
        if name != leader
    }


def gain_in(
    figure: Literal["goodput", "served"], ours: Sequence[Run], theirs: Sequence[Run]
) -> Estimate:
    mine, other = ([getattr(run, figure) for run in runs] for runs in (ours, theirs))
    return difference(mine, other, CONFIDENCE)


def standing(ours: Sequence[Run], theirs: Sequence[Run]) -> Standing:
    """Of two fabrics' replays. Both figures count, as shedding work can raise goodput."""
    sides = {side(gain_in("goodput", ours, theirs)), side(gain_in("served", ours, theirs))} - {0}
    if len(sides) == 1:
        return "ahead of" if 1 in sides else "behind"
    return "mixed against" if sides else "too close to call against"
