"""How the verdict, and an unlisted part's worth, move with one assumption at a time.

A change of verdict is always found by ranking afresh with that one `--set`, so it is what a user
gets who passes it. Cheaper tests only rule changes out.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import sqrt
from statistics import fmean

from lightloom.errors import InputError
from lightloom.scenario import Scenario
from lightloom.studies import paired, verdict
from lightloom.studies.assumptions import Assumption, price_of
from lightloom.studies.capacity import Measured
from lightloom.studies.paired import Estimate
from lightloom.studies.ranking import Ranker, Standings
from lightloom.studies.verdict import Merits, Ruling
from lightloom.studies.worth import premium, unlisted_of

_FEW_SEEDS = (1, 2, 4)
_FAR_BEHIND = 0.08
"""A design that is foreseen to lose by this share, beyond chance, is not measured again."""
_HALVINGS = 20


@dataclass(frozen=True, slots=True)
class Case:
    """The answer with one assumption at `value`."""

    value: float | str
    ruling: Ruling
    lead: Estimate | None
    """The runner-up against the leader, both being those as set, in the figure that ranks them."""
    flips_at: float | None = None
    """If another design is best, or none: about where that begins, on the way to `value`."""
    worths: Mapping[str, Estimate] = field(default_factory=dict)
    """Of the seller's unlisted part, against the same design without it and against the leader."""


@dataclass(frozen=True, slots=True)
class Sensitivity:
    assumption: Assumption
    cases: list[Case]


class WhatIf:
    """Tries assumptions on one comparison. `priced` is the seller, its baseline and the leader."""

    def __init__(
        self, ranker: Ranker, scenario: Scenario, as_set: Standings, priced: Sequence[Measured]
    ) -> None:
        self._ranker, self._scenario, self.as_set, self._priced = ranker, scenario, as_set, priced
        self.order = verdict.in_order(as_set.merits)
        self.warnings: list[str] = []
        self._field = [as_set.measured[name] for name in self.order]
        self._common = min((len(each.seeds) for each in self._field), default=0)
        self._is_alone = len(self.order) == 1

    def flips(self, case: Case) -> bool:
        return case.ruling.best != self.as_set.ruling.best

    def lead(self, merits: Merits) -> Estimate | None:
        if len(both := [merits[name] for name in self.order[:2] if name in merits]) < 2:
            return None
        # Merit is capacity within an allowance, and otherwise the reciprocal of cost.
        top, bottom = reversed(both) if self._scenario.compare.allowance else both
        return paired.excess(top, bottom, self._ranker.confidence)

    def vary(self, assumption: Assumption) -> Sensitivity:
        cases = []
        for value in assumption.ends:
            self._ranker.bench.runner.stage = (
                f"what if {assumption.setting} is {assumption.spelt(value)}"
            )
            try:
                case = self._case(assumption, value)
                worths = {
                    rival.name: usd
                    for rival in self._priced[1:]
                    if (usd := self._worth(assumption, value, rival))
                }
                cases.append(replace(case, worths=worths))
            except InputError as error:
                self.warnings.append(f"{assumption.name} was not tried at {value}: {error}")
        return Sensitivity(assumption, cases)

    def price_unlisted(self, seller: Measured, worth: Estimate) -> Sensitivity:
        """Try prices on either side of `worth`, which is the seller's against the leader."""
        key = unlisted_of(seller.setup.design).setting
        setting = f"{seller.name}:" * (seller.name != seller.setup.design.fabric) + key
        may_win = worth.high > 0 or seller.setup.limited_by == "megawatts"
        ends = [float(f"{max(worth.low / 2, 0):.2g}")] if may_win else []
        if seller.name in self.as_set.ruling.close and worth.high < 1e9:
            ends.append(float(f"{2 * max(worth.high, 1):.2g}"))
        assumption = Assumption(price_of(key), setting, "usd", "none", tuple(ends), True)
        cases = []
        for usd in ends:
            changed = self._changed(assumption, usd)
            there = self._ranker.under(changed).rank(changed)
            flips_at = worth.low if there.ruling.best == seller.name else worth.high
            cases.append(Case(usd, there.ruling, self.lead(there.merits), max(flips_at, 0.0)))
        return Sensitivity(assumption, cases)

    def _changed(self, assumption: Assumption, value: float | str) -> Scenario:
        return self._scenario.changed({assumption.setting: assumption.spelt(value)})

    def _case(self, assumption: Assumption, value: float | str) -> Case:
        foresee = self._by_arithmetic if assumption.capacity else self._on_few_seeds
        ruling, merits = foresee(assumption, value)
        if ruling.best == self.as_set.ruling.best or self._is_alone:
            return Case(value, self.as_set.ruling if self._is_alone else ruling, self.lead(merits))
        changed = self._changed(assumption, value)
        ranker = self._ranker.under(changed)
        there = ranker.rank(changed, self._far_behind(merits), assumption.is_price)
        if len(there.merits) < 2:
            there = ranker.rank(changed)
        case = Case(value, there.ruling, self.lead(there.merits))
        if not self.flips(case) or isinstance(value, str):
            return case
        return replace(case, flips_at=self._flips_at(assumption, value, there))

    def _far_behind(self, merits: Merits) -> set[str]:
        leader, _, *others = verdict.in_order(merits)
        return {
            name
            for name in set(others) - set(self.order[:2])
            if verdict.lead(merits[leader], merits[name], self._ranker.confidence).low > _FAR_BEHIND
        }

    def _by_arithmetic(self, assumption: Assumption, value: float | str) -> tuple[Ruling, Merits]:
        assert assumption.capacity
        merits = {}
        for each in self._field:
            times = assumption.capacity(float(value)) if assumption.reaches(each.setup) else 1.0
            priced = replace(each, setup=assumption.on(each.setup, value))
            times *= priced.setup.design.scale_up.chips / each.setup.design.scale_up.chips
            merits[each.name] = [times * merit for merit in priced.merits]
        return verdict.rule(merits, self._ranker.confidence), merits

    def _on_few_seeds(self, assumption: Assumption, value: float | str) -> tuple[Ruling, Merits]:
        """Each design, as bought, is replayed until the best as set is clearly still ahead."""
        ranker, best = self._ranker, self.as_set.ruling.best
        there = {at.name: _moved(at, assumption, value) for at in self._field}
        close = set(there)
        for seeds in (at for at in _FEW_SEEDS if at <= (ranker.seeds or at)):
            ranker.bench.replay([(each, seeds) for each in there.values() if each.name in close])
            merits = {
                at.name: _with_scatter(there[at.name], at, self._common).merits
                for at in self._field
            }
            ruling = verdict.rule(merits, ranker.confidence)
            if best and ruling.best == best and not there[best].drifts:
                return ruling, merits
            if ruling.best and ruling.best != best:
                return ruling, merits
            close = set(ruling.contenders)
        # What all the seeds would say, if the means stayed where these put them.
        whole = {at.name: _with_scatter(there[at.name], at, 0).merits for at in self._field}
        return verdict.rule(whole, ranker.confidence), merits

    def _worth(
        self, assumption: Assumption, value: float | str, rival: Measured
    ) -> Estimate | None:
        """None for an assumption about another design. A baseline is as fast as its seller."""
        ranker, pair = self._ranker, [self._priced[0], rival]
        if not any(assumption.reaches(at.setup) for at in pair):
            return None
        if assumption.is_price:
            pair = [replace(at, setup=assumption.on(at.setup.as_bought(), value)) for at in pair]
        elif assumption.capacity and rival is self._priced[1]:
            return None
        elif assumption.capacity:
            times = assumption.capacity(float(value))
            pair = [_faster(at, times) if assumption.reaches(at.setup) else at for at in pair]
        else:
            there = [_moved(each, assumption, value) for each in pair]
            ranker.bench.replay([(each, 2 if assumption.doubted else 1) for each in there])
            common = min(len(each.seeds) for each in pair)
            pair = [_with_scatter(*both, common) for both in zip(there, pair, strict=True)]
        return premium(pair[0], pair[1], ranker.confidence)

    def _flips_at(self, assumption: Assumption, end: float, there: Standings) -> float:
        """Each design's cost is taken to move in a straight line, as it does with a price."""
        gains, at_end = {}, {}
        for name, merits in there.merits.items():
            before = self.as_set.measured[name].merits
            gains[name] = fmean(merits[: len(before)]) / (fmean(before[: len(merits)]) or 1.0)
            at_end[name] = [*merits, *(gains[name] * merit for merit in before[len(merits) :])]
        held, beyond = 0.0, 1.0
        for _ in range(_HALVINGS):
            part = (held + beyond) / 2
            between = {
                name: [merit / (part + (1 - part) * gains[name]) for merit in merits]
                for name, merits in at_end.items()
            }
            flipped = verdict.rule(between, self._ranker.confidence).best == there.ruling.best
            held, beyond = (held, part) if flipped else (part, beyond)
        power, start = -1 if assumption.inverse else 1, float(assumption.value)
        return float(((1 - beyond) * start**power + beyond * end**power) ** power)


def _moved(one: Measured, assumption: Assumption, value: float | str) -> Measured:
    return Measured(assumption.on(one.setup, value), one.periods)


def _faster(one: Measured, times: float) -> Measured:
    return replace(one, seeds=[replace(at, done_chips=times * at.done_chips) for at in one.seeds])


def _with_scatter(few: Measured, as_set: Measured, seeds: int) -> Measured:
    """A design's first `seeds` as set, all moved by as much as the few that were replayed.

    The spread is widened, so that intervals are those of the few. With 0, it is all, as it was.
    """
    known = as_set.seeds[: seeds or None]
    mean = fmean(at.done_chips for at in known) or 1.0
    now = mean * fmean(few.capacities) / (fmean(as_set.capacities[: len(few.seeds)]) or mean)
    wider = sqrt(seeds / len(few.seeds)) if seeds else 1.0
    spread = (now * max(1 + wider * (at.done_chips / mean - 1), 0.0) for at in known)
    return replace(few, seeds=[replace(few.seeds[0], done_chips=done) for done in spread])
