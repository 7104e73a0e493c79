"""Tuning designs, and measuring each on only as many seeds as its place in the order needs."""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from lightloom.fabrics import FABRICS
from lightloom.records import Job
from lightloom.scenario import Scenario
from lightloom.scenario.setups import Setup, set_up_to_buy
from lightloom.studies import paired, verdict
from lightloom.studies.capacity import Bench, Measured, Work
from lightloom.studies.results import Choice
from lightloom.studies.tuning import TUNING_SEEDS, tune
from lightloom.studies.verdict import Merits, Ruling
from lightloom.studies.worth import unlisted_of
from lightloom.twin.vacant import vacant
from lightloom.units import format_duration

LOOKS = (4, 8, 16, 32, 64)
"""The counts of seeds at which a design may stop. Only a clear loser stops at the first."""

# Stopping when an interval happens to be narrow makes it too narrow, which this makes up for.
_CONFIDENCE_WITH_LOOKS = 0.97
# A wide gap need not be known to a point. By chance alone, equal designs are the first of these
# times their interval's reach apart about once in a million looks, and the second once in 250.
_RUNNER_UP_GAP, _LOSER_GAP = 5, 2


@dataclass(frozen=True, slots=True)
class Standings:
    """The designs that are for sale, as they were tuned and measured, and the verdict."""

    measured: dict[str, Measured]
    merits: Merits
    """Of those that may win."""
    ruling: Ruling


class Ranker:
    """Ranks the same designs on the same work, under any scenario. It never repeats a replay.

    `seeds` fixes how many each design gets. `work_of` gives the work that a scenario would have.
    """

    def __init__(
        self,
        names: Sequence[str],
        bench: Bench,
        seeds: int | None,
        work_of: Callable[[Scenario], Work] | None = None,
    ) -> None:
        self.names, self.bench, self.seeds, self._work_of = names, bench, seeds, work_of
        self.confidence = paired.CONFIDENCE if seeds else _CONFIDENCE_WITH_LOOKS
        self.choices: dict[str, list[Choice]] = {}
        """Those that each design made when it was first tuned."""

    def under(self, scenario: Scenario) -> "Ranker":
        """Within an allowance a price moves the sizes, and they decide which jobs are measured."""
        if not (scenario.compare.allowance and self._work_of):
            return self
        work, known = self._work_of(scenario), self.bench.work.workload
        if work.workload.jobs == known.jobs:
            work = replace(work, workload=known)
        return Ranker(self.names, replace(self.bench, work=work), self.seeds)

    def tuned(self, setup: Setup) -> Measured:
        best, choices = tune(setup, self.bench, min(self.seeds or TUNING_SEEDS, TUNING_SEEDS))
        self.choices.setdefault(setup.name, choices)
        return Measured(best, self.bench.work.periods)

    def rank(
        self, scenario: Scenario, without: Container[str] = (), closely: bool = True
    ) -> Standings:
        """Unless `closely`, it stops once the verdict is beyond doubt, however rough the gaps."""
        setups = [at for at in set_up_to_buy(scenario, self.names) if at.name not in without]
        field = [self.tuned(setup) for setup in setups if not why_not_sold(setup)]
        wanted = {each.name: self.seeds or LOOKS[0] for each in field}
        while more := [(at, wanted[at.name]) for at in field if len(at.seeds) < wanted[at.name]]:
            self.bench.measure(more, rival=_best_merit(field))
            if not self.seeds:
                merits = self._judge(field).merits
                wanted |= self._wanted(merits, scenario.compare.precision, closely)
        standings = self._judge(field)
        if len(standings.merits) > 1 or not standings.merits:
            return standings
        # With no priced rival, it has beaten nothing but those that would lose even if free.
        (leader,) = (standings.measured[name] for name in standings.merits)
        unpriced = (self.beside(self.tuned(at), [leader]) for at in setups if at.design.unpriced)
        close = tuple(
            each.name
            for each, (ours,) in unpriced
            if not self.flaw(each) and verdict.side(self.lead(ours, each)) < 1
        )
        return replace(standings, ruling=Ruling(leader.name, close, None)) if close else standings

    def beside(
        self, one: Measured, others: Sequence[Measured], closely: bool = True
    ) -> tuple[Measured, list[Measured]]:
        """Measure a design that cannot win, until its gap to each of `others` is known.

        All come back as copies with the seeds that this took, so that no verdict moves.
        """
        one, *others = (replace(each) for each in (one, *others))
        precision = one.setup.scenario.compare.precision
        for seeds in (self.seeds,) if self.seeds else LOOKS[closely:]:
            more = [(each, seeds) for each in (one, *others) if len(each.seeds) < seeds]
            self.bench.measure(more, rival=_best_merit(others))
            if all(self._is_known(at.merits, one.merits, precision, closely) for at in others):
                break
        return one, others

    def lead(self, ours: Measured, theirs: Measured) -> paired.Estimate:
        return verdict.lead(ours.merits, theirs.merits, self.confidence)

    def unrunnable(self, setup: Setup) -> list[Job]:
        jobs = self.bench.work.workload.jobs
        request_for = vacant(setup.design.scale_up).fabric.request_for
        sizes = {job.shape or job.chips for job in self.bench.work.sizes}
        refused = {size for size in sizes if request_for(size) is None}
        return [job for job in jobs if (job.shape or job.chips) in refused] if refused else []

    def flaw(self, measured: Measured) -> str | None:
        """What is wrong with a design on this work, whatever its price."""
        if jobs := self.unrunnable(measured.setup):
            example = jobs[0].shape or f"{jobs[0].chips:,} chips"
            return f"it cannot run {len(jobs):,} of the jobs, such as one of {example}"
        if measured.drifts:
            period = format_duration(measured.periods.warmup_s + measured.periods.measured_s)
            return f"its queue had not settled after {period}, so its capacity is not known"
        return None if any(measured.capacities) else "it gets no work done"

    def unsettled(self, merits: Merits, precision: float, closely: bool = True) -> list[str]:
        """The rivals whose gaps to the leader, or a lone design whose figure, is too uncertain."""
        order = verdict.in_order(merits)
        if len(order) == 1:
            alone = paired.estimate(merits[order[0]], self.confidence)
            return order if alone.high - alone.mean > precision * alone.mean else []
        return [
            name
            for name in order[1:]
            if not self._is_known(
                merits[order[0]], merits[name], precision, closely and name == order[1]
            )
        ]

    def _judge(self, field: Sequence[Measured]) -> Standings:
        merits = {each.name: each.merits for each in field if not self.flaw(each)}
        measured = {each.name: each for each in field}
        return Standings(measured, merits, verdict.rule(merits, self.confidence))

    def _wanted(self, merits: Merits, precision: float, closely: bool) -> Mapping[str, int]:
        """The seeds that each design should have by the next look. The leader has the most."""
        if not merits:
            return {}
        leader = verdict.in_order(merits)[0]
        wanted = {name: len(each) for name, each in merits.items()}
        for name in self.unsettled(merits, precision, closely):
            common = min(len(merits[name]), len(merits[leader]))
            wanted[name] = max(wanted[name], min(2 * common, LOOKS[-1]))
        return wanted | {leader: max(LOOKS[closely], *wanted.values())}

    def _is_known(
        self, ours: Sequence[float], theirs: Sequence[float], precision: float, closely: bool
    ) -> bool:
        gap = verdict.lead(ours, theirs, self.confidence)
        reach = gap.high - gap.mean
        if min(len(ours), len(theirs)) < LOOKS[1]:
            return not closely and reach <= abs(gap.mean) / _LOSER_GAP
        return reach <= max(precision, abs(gap.mean) / (_RUNNER_UP_GAP if closely else _LOSER_GAP))


def why_not_sold(setup: Setup) -> str | None:
    if FABRICS[setup.design.fabric].is_ideal:
        return "it is an ideal bound, which cannot be bought"
    if setup.design.unpriced:
        part = unlisted_of(setup.design)
        return f"its {part.name} has no price, and counts as free; set {part.setting}"
    return None


def _best_merit(field: Iterable[Measured]) -> float:
    return max((fmean(at.merits) for at in field if at.seeds and not at.drifts), default=0.0)
