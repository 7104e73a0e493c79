"""What is known of one assumption: the verdict at some of its values, and where that changes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from lightloom.studies.contest import Outcome
from lightloom.studies.verdict import Ruling

Unit = Literal["usd", "duration", "share", "error", "times", "chips", "choice"]


@dataclass(frozen=True, slots=True)
class Turn:
    """A value that gives another verdict than the one before it, going out from that as set."""

    held: float
    """The last value known to give the earlier verdict. Arithmetic leaves no gap between them."""
    value: float
    ruling: Ruling


@dataclass(frozen=True, slots=True)
class Case:
    """The verdict with one assumption at `value`."""

    value: float
    outcome: Outcome
    seeds: int
    unsettled: tuple[str, ...] = ()
    """Designs whose queue drifted, so that their capacity is rough."""


@dataclass(slots=True)
class Lever:
    """An assumption. `cases` span the range that is plausible; `turns` may lie outside it."""

    name: str
    setting: str
    unit: Unit
    as_set: float
    meaning: str = ""
    labels: Mapping[float, str] = field(default_factory=dict)
    """Words for values that a number would not explain."""
    placeholder: bool = False
    replayed: bool = False
    cases: list[Case] = field(default_factory=list)
    turns: list[Turn] = field(default_factory=list)
    untried: list[float] = field(default_factory=list)

    @property
    def span(self) -> tuple[float, float]:
        values = [self.as_set, *(case.value for case in self.cases)]
        return min(values), max(values)

    @property
    def plausible_turns(self) -> list[Turn]:
        low, high = self.span
        return [turn for turn in self.turns if low <= turn.value <= high]

    def effect(self, as_set: Outcome) -> float:
        """The most that a case moves a margin toward another verdict, as a share of cost."""
        moves = [0.0]
        for now in (case.outcome for case in self.cases):
            if as_set.lead and now.lead:
                lost = as_set.lead.mean - now.lead.mean
                moves.append(lost if as_set.ruling.best else abs(lost))
                if now.overtaken:
                    moves.append(as_set.lead.mean + now.overtaken)
            if as_set.offer_lead is not None and now.offer_lead is not None:
                lost = as_set.offer_lead - now.offer_lead
                moves.append(lost if as_set.ruling.offer_leads else -lost)
        return max(moves)


def by_effect(levers: Iterable[Lever], as_set: Outcome) -> list[Lever]:
    """Those that change the verdict within their range come first."""
    return sorted(levers, key=lambda each: (not each.plausible_turns, -each.effect(as_set)))
