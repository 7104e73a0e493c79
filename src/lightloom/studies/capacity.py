"""Measuring the capacity of designs on the same work, for as long as each needs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from statistics import fmean

from lightloom.errors import InputError
from lightloom.limits import Limit
from lightloom.records import Job
from lightloom.scenario import Control, Scenario
from lightloom.scenario.setups import Setup
from lightloom.studies import paired
from lightloom.studies.runner import Runner, Trial
from lightloom.twin.capacity import Periods, Sustained
from lightloom.twin.vacant import vacant
from lightloom.twin.workload import Workload
from lightloom.units import DAY_S

CAPACITY_JOBS = Limit("jobs in one measurement of capacity", 20_000_000)

DRIFT = 0.05
"""A design drifts if it admits more work than it does by this share: its queue has not settled."""
MOST_LEFT_OUT = 0.2

_USUAL = Periods(20 * DAY_S, 60 * DAY_S)
_USUAL_CHIPS = 4_096
"""A larger cluster meets as many jobs and faults in less time, so it is measured for less."""
_MOST_DOUBLINGS = 3
_HOPELESS = 0.5
"""No longer period would save a design that gives this share of another's work for a dollar."""
# Short jobs settle sooner, and would otherwise be replayed by the million. The periods shrink, but
# still hold this many jobs and passes through the trace, and the warm-up this many of its longest.
_ENOUGH_JOBS, _ENOUGH_PASSES, _LONGEST_IN_WARMUP = 5_000, 4, 10


@dataclass(frozen=True, slots=True)
class Work:
    """The jobs that every design meets, and those that were left out as too large."""

    workload: Workload
    sizes: list[Job]
    """One job for each kind and size of those, as long as all of them together."""
    periods: Periods
    most_chips: int
    left_out: list[Job]
    left_out_share: float

    def sizes_on(self, setup: Setup) -> list[Job]:
        """`sizes`, with the services' replicas as this design has them."""
        own = self.workload.on(setup)
        return self.sizes if own is self.workload else _by_size(own.jobs)


def work_for(scenario: Scenario, workload: Workload, setups: Sequence[Setup]) -> Work:
    """The work to compare on. Refuses, before any replay, what could not be measured."""
    jobs, designs = workload.jobs, [setup.design for setup in setups]
    if not (total := chip_s(jobs)):
        raise InputError("no job takes any time, so there is no work to measure: check --jobs")
    chips, largest = min(each.scale_up.chips for each in designs), scenario.compare.largest_job
    fitting = min(vacant(each.scale_up).fabric.most_chips for each in designs)
    most_chips = min(math.floor(largest * chips), fitting)

    def share_above(size: int) -> float:
        return chip_s([job for job in jobs if job.chips > size]) / total

    if share_above(fitting) > MOST_LEFT_OUT:
        ordered = sorted(jobs, key=lambda job: job.chips)
        works = accumulate(job.chips * job.duration_s / total for job in ordered)
        needed = next(
            job.chips
            for job, below in zip(ordered, works, strict=True)
            if below >= 1 - MOST_LEFT_OUT
        )
        pods = ", and set jobs.span_pods=true" * (fitting < chips)
        raise InputError(
            f"{share_above(fitting):.1%} of the work is in jobs of over {fitting:,} chips, which "
            f"do not fit, so the rest could name the wrong design: pass "
            f"--chips {math.ceil(needed / largest)}{pods}"
        )
    if share_above(most_chips) > MOST_LEFT_OUT and not scenario.is_set("compare.largest_job"):
        most_chips = fitting
    most_chips = max([most_chips, *(job.chips for job in jobs if job.service is not None)])
    kept = [job for job in jobs if job.chips <= most_chips]
    if not chip_s(kept):
        raise InputError(
            f"all the work is in jobs of over {most_chips:,} chips, which are left out: "
            "raise --chips, or compare.largest_job"
        )
    periods = _periods(scenario, kept, max(each.scale_up.chips for each in designs))
    left_out = [job for job in jobs if job.chips > most_chips]
    return Work(
        replace(workload, jobs=kept),
        _by_size(kept),
        periods,
        most_chips,
        left_out,
        share_above(most_chips),
    )


def _by_size(jobs: Sequence[Job]) -> list[Job]:
    kinds: dict[object, Job] = {}
    for job in jobs:
        key = (job.chips, job.shape, job.plan, job.comm_share is None, job.service)
        if key not in kinds:
            kinds[key] = replace(job, duration_s=0.0)
        kinds[key].duration_s += job.duration_s
    return list(kinds.values())


def chip_s(jobs: Sequence[Job]) -> float:
    return math.fsum(job.chips * job.duration_s for job in jobs)


def _periods(scenario: Scenario, jobs: Sequence[Job], chips: int) -> Periods:
    """The periods to start with, for `jobs` that hold some work, on a cluster of `chips`."""
    jobs_per_s = chips * len(jobs) / chip_s(jobs)
    enough_s = max(_ENOUGH_JOBS, _ENOUGH_PASSES * len(jobs)) / jobs_per_s
    settled_s = _LONGEST_IN_WARMUP * max(job.duration_s for job in jobs)
    usual = _USUAL.times(min(max(enough_s / _USUAL.measured_s, settled_s / _USUAL.warmup_s), 1.0))
    as_much_s = max(_USUAL.measured_s * _USUAL_CHIPS / chips, enough_s, usual.warmup_s)
    # The middle of the period stays where it is, as a queue that settles slowly reads high early.
    cut_s = max(usual.measured_s - as_much_s, 0.0)
    warmup_s, measured_s = scenario.compare.warmup, scenario.compare.period
    if warmup_s is None:
        warmup_s = usual.warmup_s + (0.0 if measured_s else cut_s / 2)
    periods = Periods(warmup_s, measured_s or usual.measured_s - cut_s)
    CAPACITY_JOBS.check(
        jobs_per_s * (periods.warmup_s + periods.measured_s), "compare.period, on this many chips"
    )
    return periods


@dataclass(slots=True)
class Measured:
    """One design's results, seed by seed."""

    setup: Setup
    periods: Periods
    seeds: list[Sustained] = field(default_factory=list)
    doublings: int = 0

    @property
    def name(self) -> str:
        return self.setup.name

    @property
    def capacities(self) -> list[float]:
        return [seed.done_chips for seed in self.seeds]

    @property
    def merits(self) -> list[float]:
        """What designs are ranked by."""
        merit = self.merit_of_a_chip
        return [merit * seed.done_chips for seed in self.seeds]

    @property
    def merit_of_a_chip(self) -> float:
        """Within an allowance it is capacity that counts, and otherwise capacity for a dollar."""
        return 1.0 if self.setup.recipe.allowance else 1 / self.setup.usd_per_hour

    def cost_over(
        self, other: "Measured", confidence: float = paired.CONFIDENCE
    ) -> paired.Estimate:
        """The cost of a useful chip-hour, over the other's."""
        times = paired.ratio(other.capacities, self.capacities, confidence)
        return times.over(other.setup.usd_per_hour / self.setup.usd_per_hour)

    @property
    def ledger_shares(self) -> dict[str, float]:
        ledgers = [seed.ledger_chips for seed in self.seeds]
        chips = sum(ledgers[0].values())
        return {entry: fmean(each[entry] for each in ledgers) / chips for entry in ledgers[0]}

    @property
    def admitted_chips(self) -> float:
        return fmean(seed.admitted_chips for seed in self.seeds)

    @property
    def drifts(self) -> bool:
        return self.admitted_chips > (1 + DRIFT) * fmean(self.capacities)


@dataclass(frozen=True, slots=True)
class Bench:
    """Measures designs on one `Work`, under one control."""

    work: Work
    control: Control
    runner: Runner

    def replay(self, wanted: Sequence[tuple[Measured, int]], first_seed: int = 0) -> None:
        """Give each design so many seeds, counting from its own `run.seed` and `first_seed`."""
        workload = self.work.workload
        trials = [
            Trial(at.setup, own, self.control, first + number, at.periods)
            for at, seeds in wanted
            for first, own in [(at.setup.scenario.run.seed + first_seed, workload.on(at.setup))]
            for number in range(seeds)
        ]
        results = iter(self.runner.capacities(trials))
        for each, seeds in wanted:
            each.seeds = [next(results) for _ in range(seeds)]

    def measure(
        self, wanted: Sequence[tuple[Measured, int]], first_seed: int = 0, rival: float = 0.0
    ) -> None:
        """The same, and then double the periods of any that drifts, up to a cap.

        That is not worth doing for one far below the others, or below the merit of a `rival`.
        """
        self.replay(wanted, first_seed)
        best = max([rival, *(fmean(each.merits) for each, _ in wanted if not each.drifts)])
        while wanted := [
            (each, seeds)
            for each, seeds in wanted
            if each.drifts
            and each.doublings < _MOST_DOUBLINGS
            and each.admitted_chips * each.merit_of_a_chip > _HOPELESS * best
        ]:
            for each, _ in wanted:
                each.periods, each.doublings = each.periods.times(2), each.doublings + 1
            self.replay(wanted, first_seed)
