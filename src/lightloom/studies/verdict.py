"""The one rule by which anything is called ahead: its paired interval excludes zero."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Literal

from lightloom.studies.paired import CONFIDENCE, Estimate, difference
from lightloom.twin.results import Run

Standing = Literal["ahead of", "too close to call against", "mixed against", "behind"]

# Seeds that all agree give an interval of no width, which rounding alone could move off zero.
_ROUNDING = 1e-9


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
