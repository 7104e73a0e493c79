"""Each design's free choices, made for the cheapest useful chip-hour before it is measured.

Tuning has seeds of its own, so the luck that picked a choice does not also flatter its figures.
"""

from collections.abc import Sequence
from contextlib import suppress
from statistics import fmean

from lightloom.errors import InputError
from lightloom.machine.design import Design
from lightloom.records import Job
from lightloom.scenario.costs import PARTS
from lightloom.scenario.setups import Setup
from lightloom.studies.capacity import Bench, Measured, chip_s
from lightloom.studies.results import Choice
from lightloom.studies.worth import INTERPOSER
from lightloom.twin.steps import is_modelled
from lightloom.twin.vacant import vacant
from lightloom.twin.workload import Workload

TUNING_SEEDS = 4

FIRST_SEED = 1_000_000
# With less of the work than this in jobs that span racks, how those are repaired cannot pay.
_SPANNING_SHARE = 0.01
_OUT_ON_ONE_SEED = 0.04
"""A choice that is so far behind the best on the first seed gets no other."""
_OVERSUBSCRIPTIONS = (1.0, 3.0)


def tune(setup: Setup, bench: Bench, seeds: int) -> tuple[Setup, list[Choice]]:
    """Step to the best neighbouring choice until none is better. What the user has set stays."""
    jobs = bench.work.sizes_on(setup)
    keys = list(_choices(setup, jobs)[0])
    free = [key for key in keys if not setup.scenario.is_set(key)]
    best, passed = _candidates(setup, free, jobs, bench.work.workload)[0], set[Design]()
    while True:
        here, *others = _candidates(best, free, jobs, bench.work.workload)
        others = [each for each in others if each.design not in passed]
        passed.update(each.design for each in (here, *others))
        if not others or (best := _cheapest([here, *others], bench, seeds)) is here:
            break
    if setup.scenario.is_set(INTERPOSER):
        best = best.changed({INTERPOSER: setup.scenario.value(INTERPOSER)})
    return best, [Choice(key, best.scenario.value(key), tuned=key in free) for key in keys]


def _choices(setup: Setup, jobs: Sequence[Job]) -> list[dict[str, object]]:
    """The design as it stands, and then each change of its racks, fat tree or spare lasers."""
    fabric = vacant(setup.design.scale_up).fabric
    spanning = [job for job in jobs if job.chips > fabric.geometry.rack.chips]
    own, *others = fabric.choices(chip_s(spanning) > _SPANNING_SHARE * chip_s(jobs))
    crossing = [job for job in jobs if job.chips > fabric.most_without_nics]
    tree, *trees = _trees(setup, crossing)
    pool, *pools = _spare_lasers(setup, bool(crossing))
    return [own | tree | pool | change for change in ({}, *others, *trees, *pools)]


def _spare_lasers(setup: Setup, needed: bool) -> list[dict[str, object]]:
    """Those of a co-packaged switch as they stand, and then half and twice as many."""
    if not setup.design.count("laser_module"):
        return [{}]
    spares = setup.scenario.lasers.spares
    steps = (spares, spares // 2, max(2 * spares, 1)) if needed else (0,)
    return [{"lasers.spares": step} for step in steps]


def _trees(setup: Setup, crossing: Sequence[Job]) -> list[dict[str, object]]:
    """A layout's fat tree as it stands, and one step away. If no job uses it, the cheapest.

    NICs keep to the speeds that the step model has seen with the chip. It has seen no
    oversubscription, so jobs with a model meet none.
    """
    tree, chip = setup.design.scale_out, setup.design.chip
    if tree is None or setup.design.product:
        return [{}]
    least, most = chip.slowest_nic_gbps or chip.scale_out_gbps, chip.scale_out_gbps
    speeds = sorted({least, most, *(float(at) for at in PARTS["gbps"] if least < at < most)})
    steps = [(least, _OVERSUBSCRIPTIONS[-1])]
    if crossing:
        modelled = any(at.service is not None or is_modelled(setup.scenario, at) for at in crossing)
        ratios = _OVERSUBSCRIPTIONS[: 1 if modelled else 2]
        steps = [(gbps, tree.oversubscription) for gbps in (tree.gbps, *speeds)]
        steps += [(tree.gbps, ratio) for ratio in ratios]
    return [
        {"domains.scale_out_gbps": float(gbps), "domains.oversubscription": ratio}
        for gbps, ratio in steps
    ]


def _candidates(
    setup: Setup, free: Sequence[str], jobs: Sequence[Job], recorded: Workload
) -> list[Setup]:
    """Each distinct choice that can be built.

    The interposer is left out, so that its price changes no choice, and so no premium.
    """
    found: dict[Design, Setup] = {}
    for settings in _choices(setup, jobs):
        with suppress(InputError):
            each = setup.changed({key: settings[key] for key in free} | {INTERPOSER: None})
            # A network on which a service misses its targets is no choice.
            recorded.on(each)
            found.setdefault(each.design, each)
    return list(found.values())


def _cheapest(candidates: Sequence[Setup], bench: Bench, most_seeds: int) -> Setup:
    """On one seed, then two, then all, leaving behind those that clearly lose. Ties go first."""
    tried = [Measured(each, bench.work.periods) for each in candidates]
    for seeds in sorted({1, min(2, most_seeds), most_seeds}):
        measure = bench.measure if seeds == most_seeds else bench.replay
        measure([(each, seeds) for each in tried], FIRST_SEED)
        best = max(tried, key=lambda at: (seeds < most_seeds or not at.drifts, fmean(at.merits)))
        tried = [each for each in tried if each is best or not _loses(each, best)]
        if len(tried) == 1:
            break
    return best.setup


def _loses(one: Measured, best: Measured) -> bool:
    """Whether it is always behind, by more than that gap varies."""
    unit = fmean(best.merits) or 1.0
    gaps = [(ours - theirs) / unit for ours, theirs in zip(best.merits, one.merits, strict=True)]
    return min(gaps) > (_OUT_ON_ONE_SEED if len(gaps) == 1 else max(gaps) - min(gaps))
