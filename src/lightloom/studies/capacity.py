"""Measuring the capacity of several designs on the same work, for as long as each needs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

from lightloom.limits import Limit
from lightloom.records import Job
from lightloom.scenario import Control, Scenario
from lightloom.studies.designs import Design
from lightloom.studies.runner import Runner, Trial
from lightloom.twin.capacity import Periods, Sustained
from lightloom.twin.replay import Workload
from lightloom.units import DAY_S

CAPACITY_JOBS = Limit("jobs in one measurement of capacity", 20_000_000)

DRIFT = 0.05
"""A design drifts if it admits more work than it does by this share: its queue has not settled."""

_USUAL = Periods(20 * DAY_S, 60 * DAY_S)
_USUAL_CHIPS = 4_096
"""A larger cluster meets as many jobs and faults in less time, so it is measured for less."""
_MOST_DOUBLINGS = 3
# Short jobs settle sooner, and would otherwise be replayed by the million. The periods shrink, but
# still hold this many jobs and passes through the trace, and the warm-up this many of its longest.
_ENOUGH_JOBS, _ENOUGH_PASSES, _LONGEST_IN_WARMUP = 5_000, 4, 10


@dataclass(frozen=True, slots=True)
class Work:
    """The jobs that every design meets, and what was left out of them as too large."""

    workload: Workload
    most_chips: int
    left_out_jobs: int
    left_out_share: float

    @classmethod
    def of(cls, workload: Workload, designs: Sequence[Design], largest_job: float) -> "Work":
        """Unless jobs span pods, one that is larger than a pod is left out too."""
        most_chips = min(
            min(math.floor(largest_job * each.chips), each.build().most_chips) for each in designs
        )
        kept = [job for job in workload.jobs if job.chips <= most_chips]
        share = 1 - chip_s(kept) / (chip_s(workload.jobs) or 1.0)
        left_out = len(workload.jobs) - len(kept)
        return cls(replace(workload, jobs=kept), most_chips, left_out, share if left_out else 0.0)


@dataclass(slots=True)
class Measured:
    """One design's results, seed by seed."""

    design: Design
    periods: Periods
    seeds: list[Sustained] = field(default_factory=list)
    doublings: int = 0

    @property
    def capacities(self) -> list[float]:
        return [seed.done_chips for seed in self.seeds]

    @property
    def drifts(self) -> bool:
        admitted = fmean(seed.admitted_chips for seed in self.seeds)
        return admitted > (1 + DRIFT) * fmean(self.capacities)


def chip_s(jobs: Sequence[Job]) -> float:
    return math.fsum(job.chips * job.duration_s for job in jobs)


def periods_for(scenario: Scenario, jobs: Sequence[Job], chips: int) -> Periods:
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


def measure(
    designs: Sequence[Measured], workload: Workload, control: Control, seeds: range, runner: Runner
) -> None:
    """Give each design a result for each of `seeds`, which count from its own `run.seed`.

    A design that drifts has both its periods doubled, up to a cap, and is measured again.
    """
    while designs:
        trials = [
            Trial(
                scenario,
                workload,
                each.design.fabric,
                control,
                scenario.run.seed + seed,
                each.periods,
            )
            for each in designs
            for scenario in [each.design.scenario]
            for seed in seeds
        ]
        results = iter(runner.capacities(trials))
        for each in designs:
            each.seeds = [next(results) for _ in seeds]
        designs = [each for each in designs if each.drifts and each.doublings < _MOST_DOUBLINGS]
        for each in designs:
            each.periods, each.doublings = each.periods.times(2), each.doublings + 1
