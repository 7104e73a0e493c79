"""Each design's free choices, made for the cheapest useful chip-hour before it is measured.

Tuning has seeds of its own, so the luck that picked a choice does not also flatter its figures.
"""

from collections.abc import Sequence
from heapq import nlargest
from statistics import fmean

from lightloom.errors import InputError
from lightloom.fabrics.hardware import Demand
from lightloom.scenario import Control
from lightloom.studies.capacity import Measured, chip_s, measure
from lightloom.studies.cost import usd_per_hour
from lightloom.studies.designs import Design
from lightloom.studies.results import Choice
from lightloom.studies.runner import Runner, Trial
from lightloom.twin.capacity import Periods
from lightloom.twin.replay import Workload

TUNING_SEEDS = 4

_FIRST_SEED = 1_000_000
_SHORTLIST = 4
# With less of the work than this in jobs that span racks, how those are repaired cannot pay.
_SPANNING_SHARE = 0.01


def tune(
    design: Design,
    workload: Workload,
    control: Control,
    periods: Periods,
    seeds: int,
    runner: Runner,
) -> tuple[Design, list[Choice]]:
    """Step to the best neighbouring choice until none is better. What the user has set stays."""
    rack_chips = design.build().geometry.rack.chips
    spanning = chip_s([job for job in workload.jobs if job.chips > rack_chips])
    spans_racks = spanning > _SPANNING_SHARE * chip_s(workload.jobs)
    demand = Demand(spans_racks, max(job.chips for job in workload.jobs))
    keys = list(next(iter(design.build().choices(demand)), ()))
    free = [key for key in keys if not design.scenario.is_set(key)]
    runner.stage, best = (
        f"tuning {design.name}",
        next(iter(_candidates(design, free, demand)), design),
    )
    while len(candidates := _candidates(best, free, demand)) > 1:
        if len(candidates) > _SHORTLIST:
            candidates = _shortlist(candidates, workload, control, periods, runner)
        tried = [Measured(each, periods) for each in candidates]
        measure(tried, workload, control, range(_FIRST_SEED, _FIRST_SEED + seeds), runner)
        winner = max(tried, key=_merit)
        if winner is tried[0]:
            break
        best = winner.design
    values = {entry.key: entry.value for entry in best.scenario.settings()}
    return best, [Choice(key, values[key], tuned=key in free) for key in keys]


def _candidates(design: Design, free: Sequence[str], demand: Demand) -> list[Design]:
    """The design as it stands, and then each distinct neighbour that can be built."""
    found = {}
    for settings in design.build().choices(demand):
        each = design.changed({key: settings[key] for key in free})
        try:
            found[each.build().geometry.spec] = each
        except InputError:
            continue
    return list(found.values())


def _shortlist(
    candidates: Sequence[Design],
    workload: Workload,
    control: Control,
    periods: Periods,
    runner: Runner,
) -> list[Design]:
    """The first, and those of the rest that do best on one seed."""
    first, *others = candidates
    trials = [
        Trial(
            at.scenario, workload, at.fabric, control, at.scenario.run.seed + _FIRST_SEED, periods
        )
        for at in others
    ]
    tried = [
        Measured(at, periods, [one])
        for at, one in zip(others, runner.capacities(trials), strict=True)
    ]
    return [first, *(each.design for each in nlargest(_SHORTLIST - 1, tried, key=_hours_per_usd))]


def _merit(measured: Measured) -> tuple[bool, float]:
    return not measured.drifts, _hours_per_usd(measured)


def _hours_per_usd(measured: Measured) -> float:
    """The interposer is left out, so that its price changes no choice, and so no premium."""
    usd = usd_per_hour(measured.design.scenario, measured.design.fabric, 0.0)
    return fmean(measured.capacities) / usd
