"""The racks that give each baseline the capacity of `photonic`, and what `photonic` may then cost.

Capacity is measured at the cluster's own size, and taken to grow in step with the racks. Racks come
whole, so the counts on either side of equal capacity are both priced.
"""

import math
from statistics import fmean

from lightloom import limits
from lightloom.scenario import Scenario
from lightloom.studies import paired
from lightloom.studies.capacity import Measured, Work, chip_s, measure, periods_for
from lightloom.studies.cost import price
from lightloom.studies.designs import Design
from lightloom.studies.variants import Variants
from lightloom.twin.results import BreakEven, Hardware, Match, Premium

_LEAST_SEEDS = 4
# So that equal capacities, a rounding error apart, need equal racks.
_HAIR = 1e-6


def find_break_even(variants: Variants) -> list[BreakEven]:
    """Answer at a low, the set and a high `comm_share`, under the most capable control."""
    scenario, subject, control = variants.scenario, variants.subject, variants.control
    assert subject
    sized = [Design(subject, subject, scenario)]
    work = Work.of(variants.workload, sized, scenario.compare.largest_job)
    if not chip_s(work.workload.jobs):
        work = Work.of(variants.workload, sized, 1.0)
    if not chip_s(work.workload.jobs):
        variants.warnings.append("there is no break-even, as no job that takes any time fits a pod")
        return []
    if work.left_out_jobs:
        variants.warnings.append(
            f"break-even leaves out the jobs of over {work.most_chips:,} chips, which have "
            f"{work.left_out_share:.1%} of the work"
        )
    periods = periods_for(scenario, work.workload.jobs, sized[0].chips)
    seeds, settings = range(max(scenario.run.seeds, _LEAST_SEEDS)), scenario.break_even
    answers, ours = [], price(scenario, subject)
    for share in sorted(
        {settings.low_comm_share, scenario.jobs.comm_share, settings.high_comm_share}
    ):
        variants.runner.stage = f"break-even at comm_share {share:g}"
        changes = {"jobs.comm_share": share}
        varied = scenario.changed(changes)
        measured = {
            name: Measured(Design(name, name, varied), periods) for name in variants.equipment
        }
        measure(list(measured.values()), work.workload, control, seeds, variants.runner)
        own = measured.pop(subject)
        doubts: list[str] = []
        matches = [_match(scenario, own, each, ours, doubts) for each in measured.values()]
        variants.warnings += doubts if share == scenario.jobs.comm_share else []
        runs = variants.runs(subject, control, changes)
        served, wait_s = fmean(run.served for run in runs), fmean(run.wait_s.mean for run in runs)
        answers.append(BreakEven(share, served, wait_s, ours, matches))
    return answers


def _match(
    scenario: Scenario, own: Measured, baseline: Measured, ours: Hardware, doubts: list[str]
) -> Match:
    cluster, fabric = scenario.cluster, baseline.design.fabric
    most = min(
        round(cluster.racks * scenario.break_even.max_growth),
        limits.RACKS.most,
        limits.CLUSTER_RACKS.most // cluster.pods,
    )
    times = paired.ratio(own.capacities, baseline.capacities)
    needed = max(math.ceil(min(times.mean * cluster.racks - _HAIR, most + 1)), 1)
    low, high = times.low * cluster.racks, times.high * cluster.racks
    if needed <= most and (low < needed - 1 - _HAIR or high > needed + _HAIR):
        doubts.append(
            f"by chance alone, break-even with {fabric} could lie anywhere from {low:,.1f} racks "
            f"{f'to {high:,.1f}' if high < math.inf else 'up'}: pass more --seeds to narrow that"
        )
    if baseline.drifts or own.drifts:
        doubts.append(f"break-even with {fabric} is not to be trusted, as a queue never settled")
    too_small, enough = (
        price(scenario, fabric, racks) if 0 < racks <= most else None
        for racks in (needed - 1, needed)
    )
    return Match(fabric, too_small, enough, _premium(ours, too_small), _premium(ours, enough))


def _premium(ours: Hardware, theirs: Hardware | None) -> Premium | None:
    if theirs is None:
        return None
    usd, watts = theirs.usd - ours.usd, theirs.watts - ours.watts
    return Premium(usd / ours.servers, watts / ours.servers)
