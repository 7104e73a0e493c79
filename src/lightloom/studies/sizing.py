"""The answer of `size`: the smallest cluster of each design on which jobs start soon enough."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from lightloom.scenario import Control
from lightloom.scenario.setups import Setup
from lightloom.studies.growth import grown
from lightloom.studies.paired import Estimate
from lightloom.studies.runner import Runner
from lightloom.studies.size_search import CLOSE_ENOUGH, SizeSearch
from lightloom.studies.size_trials import TriedSize, WaitsTrial, tried_size
from lightloom.twin.results import Inputs, Recorded, SizeWaits
from lightloom.twin.workload import Workload
from lightloom.units import DAY_S, format_duration

_PATIENCE_S = 30 * DAY_S
"""How much longer than was asked, and than the log lasts, a job waits before it is abandoned."""


@dataclass(frozen=True, slots=True)
class SizedDesign:
    """The smallest size that was found to be enough. If none was, its figures are None."""

    name: str
    tried: list[TriedSize]
    """Every size that was replayed, the smallest first."""
    chips: int | None = None
    """Spare servers aside, as `--chips` takes it. The prices include them."""
    chips_low: int | None = None
    chips_high: int | None = None
    """The sizes that the intervals of the waits leave open. None if no size was beyond doubt."""
    usd: float | None = None
    usd_per_hour: float | None = None
    megawatts: float | None = None
    wait_p95_s: Estimate | None = None
    largest: SizeWaits | None = None
    load: float | None = None


@dataclass(frozen=True, slots=True)
class Sizing:
    """The answer of `size`. `recorded` checks the twin against the log, as `simulate` does."""

    input: Inputs
    recorded_on: str
    recorded_chip: str
    wait_s: float
    growth: float
    seeds: int
    designs: list[SizedDesign]
    recorded: Recorded | None
    warnings: list[str]


def size_all(
    setups: Sequence[Setup],
    workload: Workload,
    wait_s: float,
    growth: float,
    control: Control,
    runner: Runner,
) -> tuple[list[SizedDesign], list[str]]:
    """With warnings. The designs' searches go in step, so that workers share each round."""
    seeds = setups[0].scenario.run.each_seed
    workloads = [replace(workload, jobs=grown(workload.jobs, growth, seed)) for seed in seeds]
    span_s = max(job.submit_s + job.duration_s for job in workload.jobs) - workload.jobs[0].submit_s
    searches = [
        SizeSearch(_patient(setup, wait_s + span_s + _PATIENCE_S), workloads[0], wait_s)
        for setup in setups
    ]
    going = searches
    while due := [(each, setup) for each in going if (setup := each.next_size())]:
        going = [each for each, _ in due]
        runner.stage = f"size {len(going[0].tried) + 1} of about 8"
        trials = [
            WaitsTrial(setup, own, control, seed)
            for _, setup in due
            for own, seed in zip(workloads, setup.scenario.run.each_seed, strict=True)
        ]
        runs = runner.replays(trials)
        for number, search in enumerate(going):
            its = slice(number * len(seeds), (number + 1) * len(seeds))
            search.note(tried_size(trials[its], runs[its], wait_s))
    return list(map(_sized, searches)), [
        line for each in searches for line in _caveats(each, wait_s)
    ]


def _patient(setup: Setup, max_wait_s: float) -> Setup:
    """Shedding the jobs that wait longest would let the others start sooner."""
    return setup.changed({"jobs.max_wait": max_wait_s})


def _sized(search: SizeSearch) -> SizedDesign:
    tried = [search.tried[units] for units in sorted(search.tried)]
    if (units := search.smallest) is None:
        return SizedDesign(search.setup.name, tried)
    setup, found, (low, high) = search.sized(units), search.tried[units], search.interval(units)
    return SizedDesign(
        name=setup.name,
        tried=tried,
        chips=found.chips,
        chips_low=search.sized(low).design.scale_up.chips,
        chips_high=high and high * search.unit,
        usd=setup.design.usd,
        usd_per_hour=setup.usd_per_hour,
        megawatts=setup.design.watts / 1e6,
        wait_p95_s=found.wait_p95_s,
        largest=found.largest,
        load=found.load,
    )


def _caveats(search: SizeSearch, wait_s: float) -> Iterator[str]:
    name, unit = search.setup.name, search.unit
    if search.least is None:
        yield f"{name} cannot place some job's size or shape, however large it is"
        return
    if (units := search.smallest) is None:
        last = search.tried[max(search.tried)]
        yield (
            f"no size of {name} was enough: on {last.chips:,} chips, {last.late_share:.1%} of jobs "
            f"waited over {format_duration(wait_s)}, and {last.unfinished_jobs:,.0f} never finished"
        )
        return
    lowest = search.sized(search.below(units) + 1).design.scale_up.chips
    if lowest < (1 - CLOSE_ENOUGH) * units * unit:
        yield f"the search on {name} ended early: a size from {lowest:,} chips up may be enough too"
    if worse := [at.chips for each, at in search.tried.items() if each > units and not at.enough]:
        yield f"waits do not fall steadily with size on {name}: {max(worse):,} chips were too few"
    if (load := search.tried[units].load) > 1:
        yield (
            f"{name} is offered {load:.0%} of its chip time at this size, so it is enough only "
            "because the log ends: under steady demand, its queue would grow without bound"
        )
