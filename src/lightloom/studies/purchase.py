"""Which design to buy: the one whose useful chip-hour is surely the cheapest."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from lightloom.errors import InputError
from lightloom.records import Job
from lightloom.scenario import Control, Scenario
from lightloom.studies import paired, verdict
from lightloom.studies.advice import advise
from lightloom.studies.capacity import Measured, Work, chip_s, measure, periods_for
from lightloom.studies.cost import price, usd_per_hour
from lightloom.studies.designs import Design
from lightloom.studies.paired import Estimate
from lightloom.studies.results import Choice, DesignResult, InterposerPremium, Purchase, SizeWait
from lightloom.studies.runner import Runner
from lightloom.studies.tuning import TUNING_SEEDS, tune
from lightloom.twin.replay import Workload
from lightloom.twin.results import Inputs
from lightloom.units import HOUR_S, format_duration

LOOKS = (8, 16, 32, 64)
"""The counts of seeds after which a comparison may stop."""

# Stopping when an interval happens to be narrow makes it too narrow, which this makes up for.
_CONFIDENCE_WITH_LOOKS = 0.97
# A gap of many points need not be known to one. By chance alone, equal designs are this many times
# their interval's reach apart about once in a million looks.
_GAP_OVER_REACH = 5


def work_for(scenario: Scenario, workload: Workload, designs: Sequence[Design]) -> Work:
    """The work to compare on. Refuses, before any replay, what could not be measured."""
    work = Work.of(workload, designs, scenario.compare.largest_job)
    if not chip_s(workload.jobs):
        raise InputError("no job takes any time, so there is no work to measure: check --jobs")
    if not chip_s(work.workload.jobs):
        raise InputError(
            f"all the work is in jobs of over {work.most_chips:,} chips, which are left out: "
            "raise --chips, or compare.largest_job"
        )
    periods_for(scenario, work.workload.jobs, max(design.chips for design in designs))
    return work


def compare_designs(
    scenario: Scenario,
    designs: Sequence[Design],
    work: Work,
    control: Control,
    seeds: int | None,
    runner: Runner,
    inputs: Inputs,
) -> Purchase:
    """Measure on `seeds` seeds, or else on more and more until the intervals are narrow."""
    jobs = work.workload.jobs
    periods = periods_for(scenario, jobs, max(design.chips for design in designs))
    few = min(seeds or TUNING_SEEDS, TUNING_SEEDS)
    tuned = {
        each.name: tune(each, work.workload, control, periods, few, runner) for each in designs
    }
    measured = {name: Measured(design, periods) for name, (design, _) in tuned.items()}
    unrunnable = {design.name: _unrunnable(design, jobs) for design in designs}
    confidence = paired.CONFIDENCE if seeds else _CONFIDENCE_WITH_LOOKS
    for count in (seeds,) if seeds else LOOKS:
        runner.stage = f"{count} seed{'s' * (count > 1)}"
        measure(list(measured.values()), work.workload, control, range(count), runner)
        bars = {name: _bar(each, unrunnable[name]) for name, each in measured.items()}
        merits = {name: _hours_per_usd(each) for name, each in measured.items()}
        may_win = {name: merits[name] for name in merits if not bars[name]}
        leader = verdict.leader_of(may_win or merits)
        leads = verdict.leads(merits, leader, confidence)
        # A design that is measured alone leads nothing, by all that it does.
        judged = leads or verdict.leads(merits | {"": [0.0] * count}, leader, confidence)
        if narrow := all(_is_narrow(each, scenario, bool(leads)) for each in judged.values()):
            break

    close = [name for name in may_win if name != leader and verdict.side(leads[name]) < 1]
    results = {
        name: _result(each, tuned[name][1], bars[name], merits[leader], confidence)
        for name, each in measured.items()
    }
    seller = _seller(measured, merits)
    premiums = [
        InterposerPremium(name, _premium(seller, each, confidence))
        for name, each in measured.items()
        if seller and each is not seller and not each.design.unpriced
    ]
    premium_for = seller.design.name if seller else None
    # Only a price keeps it from winning, so its premium is a real alternative.
    on_offer = (
        seller and seller.design.unpriced and not _flaw(seller, unrunnable[seller.design.name])
    )
    offer = (seller.design.name, premiums) if seller and on_offer else None
    return Purchase(
        best=leader if may_win and not close and count > 1 else None,
        verdict=advise(results, leader if may_win else None, close, offer, count),
        designs=list(results.values()),
        premiums=premiums,
        premium_for=premium_for,
        left_out_share=work.left_out_share,
        control=control,
        seeds=count,
        input=inputs,
        warnings=_warnings(work, measured, unrunnable, narrow or bool(seeds)),
    )


def _unrunnable(design: Design, jobs: Sequence[Job]) -> list[Job]:
    fabric = design.build()
    sizes = {job.shape or job.chips for job in jobs}
    refused = {size for size in sizes if fabric.request_for(size) is None}
    return [job for job in jobs if (job.shape or job.chips) in refused] if refused else []


def _flaw(measured: Measured, unrunnable: Sequence[Job]) -> str | None:
    """What is wrong with a design on this work, whatever its price."""
    if unrunnable:
        example = unrunnable[0].shape or f"{unrunnable[0].chips:,} chips"
        return f"it cannot run {len(unrunnable):,} of the jobs, such as one of {example}"
    if measured.drifts:
        period = format_duration(measured.periods.warmup_s + measured.periods.measured_s)
        return f"its queue had not settled after {period}, so its capacity is not known"
    return None if any(measured.capacities) else "it gets no work done"


def _bar(measured: Measured, unrunnable: Sequence[Job]) -> str | None:
    """Why a design cannot win, if it cannot."""
    if measured.design.build().is_ideal:
        return "it is an ideal bound, which cannot be bought"
    unpriced = "its interposer has no price; set costs.interposer_usd"
    return _flaw(measured, unrunnable) or (unpriced if measured.design.unpriced else None)


def _hours_per_usd(measured: Measured) -> list[float]:
    usd = measured.design.usd_per_hour
    return [capacity / usd for capacity in measured.capacities]


def _is_narrow(lead: Estimate, scenario: Scenario, is_gap: bool) -> bool:
    allowed = abs(lead.mean) / _GAP_OVER_REACH if is_gap else 0.0
    return lead.high - lead.mean <= max(scenario.compare.precision, allowed)


def _result(
    measured: Measured,
    choices: list[Choice],
    bar: str | None,
    leader: Sequence[float],
    confidence: float,
) -> DesignResult:
    design, capacity = measured.design, paired.estimate(measured.capacities, confidence)
    chips, usd = design.build().geometry.chips, design.usd_per_hour
    capacity = replace(capacity, low=max(capacity.low, 0.0))
    costs = (
        usd / each if each else math.inf for each in (capacity.mean, capacity.high, capacity.low)
    )
    waits = []
    for most in sorted({most for seed in measured.seeds for most in seed.waits}):
        jobs, waited_s = zip(
            *(seed.waits.get(most, (0, 0.0)) for seed in measured.seeds), strict=True
        )
        waits.append(
            SizeWait(most // 2 + 1, most, sum(jobs), paired.ratio(waited_s, jobs, confidence))
        )
    return DesignResult(
        name=design.name,
        fabric=design.fabric,
        chips=chips,
        capacity_chips=capacity,
        usd_per_chip_hour=Estimate(*costs),
        cost_over_leader=paired.ratio(leader, _hours_per_usd(measured), confidence),
        cannot_win=bar,
        choices=choices,
        hardware=price(design.scenario, design.fabric),
        measured_s=measured.periods.measured_s,
        waits_by_size=waits,
    )


def _seller(measured: dict[str, Measured], merits: dict[str, list[float]]) -> Measured | None:
    """The design whose premiums are given: the built-in one with interposers, or else the best."""
    having = [each for each in measured.values() if each.design.build().equipment.interposers]
    return max(
        having,
        key=lambda each: (each.design.name == each.design.fabric, fmean(merits[each.design.name])),
        default=None,
    )


def _premium(ours: Measured, rival: Measured, confidence: float) -> Estimate:
    """The price of an interposer at which a useful chip-hour costs the same on both."""
    design = ours.design
    free_usd = usd_per_hour(design.scenario, design.fabric, 0.0)
    usd_each = design.scenario.costs.life / HOUR_S / design.build().bill().interposers
    times, rival_usd = (
        paired.ratio(ours.capacities, rival.capacities, confidence),
        rival.design.usd_per_hour,
    )
    ends = (times.mean, times.low, times.high)
    return Estimate(*((each * rival_usd - free_usd) * usd_each for each in ends))


def _warnings(
    work: Work, measured: dict[str, Measured], unrunnable: dict[str, list[Job]], narrow: bool
) -> list[str]:
    warnings = [
        f"{name} cannot win: {flaw}"
        for name, each in measured.items()
        if (flaw := _flaw(each, unrunnable[name]))
    ]
    if work.left_out_jobs:
        warnings.append(
            f"jobs of over {work.most_chips:,} chips are left out for every design: "
            f"{work.left_out_jobs:,}, with {work.left_out_share:.1%} of the work"
        )
    if not narrow:
        warnings.append(
            f"after {LOOKS[-1]} seeds, some intervals are still wider than compare.precision: "
            "pass --seeds with more, or lengthen compare.period"
        )
    return warnings
