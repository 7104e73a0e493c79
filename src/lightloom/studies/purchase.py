"""The answer of `compare`, from what was measured."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean

from lightloom.fabrics import FABRICS
from lightloom.studies import advice, paired
from lightloom.studies.assumptions import SERVING_ERROR, STEP_ERROR, Assumption, follows_comm_share
from lightloom.studies.capacity import Measured
from lightloom.studies.comparing import Study
from lightloom.studies.paired import Estimate
from lightloom.studies.ranking import LOOKS, why_not_sold
from lightloom.studies.rent import rent_against
from lightloom.studies.results import (
    Condition,
    DesignResult,
    Placeholder,
    Premium,
    Purchase,
    SizeWait,
    WorthCondition,
)
from lightloom.studies.sensitivity import Case, Sensitivity
from lightloom.studies.services import service_costs
from lightloom.studies.worth import premium, unlisted_of
from lightloom.twin.results import Inputs, unit_of
from lightloom.twin.steps import is_modelled

MOVES_THE_WORTH = 0.1
"""An assumption is a condition of the worth if it moves that by this share. One that was
replayed must also move it beyond chance, which arithmetic has none of."""


def purchase_of(done: Study, tried: Sequence[Sensitivity], inputs: Inputs) -> Purchase:
    ruling, work = done.standings.ruling, done.ranker.bench.work
    cheapest = max(done.measured.values(), key=lambda each: fmean(each.merits))
    leader = done.measured[ruling.leader] if ruling.leader else cheapest
    designs = {name: _result(done, each, leader) for name, each in done.measured.items()}
    cases = [(each.assumption, case) for each in tried for case in each.cases]
    flips = sorted((each for each in cases if done.what_if.flips(each[1])), key=_distance)
    conditions = [_condition(*each) for each in flips]
    recording = work.workload.recording.design
    asked, cost = done.scenario.compare, designs[leader.name].usd_per_chip_hour
    return Purchase(
        best=ruling.best,
        verdict=advice.advise(
            designs, ruling, unit_of(recording.name, recording.chip.name), conditions, asked
        ),
        leader=leader.name,
        ranked_by="capacity" if asked.allowance else "cost",
        budget_usd=asked.budget_usd,
        limit_megawatts=asked.megawatts,
        rent=rent_against(cost, done.scenario, done.measured, work.workload.recording),
        conditions=conditions,
        rests_on=[
            Placeholder(at.setting, at.value, at.flips_at, advice.winner(case.ruling))
            for at, (assumption, case) in zip(conditions, flips, strict=True)
            if at.value is not None and assumption.is_price
        ],
        assumes=list(_assumed(done)),
        recorded_on=recording.name,
        recorded_chip=recording.chip.name,
        designs=list(designs.values()),
        premiums=[
            Premium(name, usd, of_worth(name, usd, tried)) for name, usd in done.premiums.items()
        ],
        premium_for=done.seller.name if done.seller else None,
        premium_part=unlisted_of(done.seller.setup.design).name if done.seller else None,
        left_out_jobs=len(work.left_out),
        left_out_share=work.left_out_share,
        control=done.ranker.bench.control,
        seeds=max(each.seeds for each in designs.values()),
        input=inputs,
        warnings=list(_warnings(done)),
    )


def _distance(flip: tuple[Assumption, Case]) -> float:
    """How far toward the end of its range an assumption must go. A missing price comes first."""
    assumption, case = flip
    if isinstance(start := assumption.value, str) or case.flips_at is None:
        return -1.0
    return (case.flips_at - start) / (float(case.value) - start)


def _argument(assumption: Assumption, case: Case) -> str:
    return f"{assumption.setting}={assumption.spelt(case.value)}"


def _condition(assumption: Assumption, case: Case) -> Condition:
    assert case.flips_at is not None
    return Condition(
        *(assumption.setting, case.flips_at, case.ruling.best, _argument(assumption, case)),
        value=None if isinstance(assumption.value, str) else assumption.value,
        words=advice.change(assumption, case),
    )


def of_worth(rival: str, as_set: Estimate, tried: Sequence[Sensitivity]) -> list[WorthCondition]:
    """The conditions of an unlisted part's worth against `rival`, the furthest first."""
    found = [
        WorthCondition(
            *(each.assumption.setting, usd, _argument(each.assumption, case)),
            f"{advice.dollars(usd.mean) if usd.mean > 0 else 'nothing'} if {each.assumption.name} "
            f"is {advice.shown(each.assumption, case.value)}",
        )
        for each in tried
        for case in each.cases
        if (usd := case.worths.get(rival))
        and abs(usd.mean - as_set.mean) > MOVES_THE_WORTH * abs(as_set.mean)
        and (each.assumption.capacity or _beyond_chance(usd, as_set))
    ]
    return sorted(found, key=lambda each: -abs(each.usd.mean - as_set.mean))


def _beyond_chance(one: Estimate, other: Estimate) -> bool:
    return not (one.low <= other.mean <= one.high or other.low <= one.mean <= other.high)


def _assumed(done: Study) -> Iterator[str]:
    scenario, work = done.scenario, done.ranker.bench.work
    if follows_comm_share(scenario, work):
        yield (
            f"Jobs are taken to have spent {scenario.jobs.comm_share:.0%} of their time "
            "communicating. Give your own share with --set jobs.comm_share=SHARE, or use "
            "--set jobs.profile=llm if they train language models: either can change the answer."
        )
    if any(is_modelled(scenario, job) for job in work.sizes):
        yield f"Training is timed by a model that is typically {STEP_ERROR:.0%} out."
    if served := scenario.inference.services:
        yield (
            f"Services are {sum(each.share for each in served):.0%} of the work, at a steady load, "
            f"and are timed by a model that is typically {SERVING_ERROR:.0%} out."
        )
    sizes = {name: each.setup.design.chips for name, each in done.measured.items()}
    best = None if scenario.compare.allowance else done.standings.ruling.best
    if best and sizes[best] > min(sizes.values()):
        yield (
            f"{best} has {sizes[best]:,} chips, where the smallest design has "
            f"{min(sizes.values()):,}. Its cost is that of a buyer who has work for them all."
        )


def _result(done: Study, measured: Measured, leader: Measured) -> DesignResult:
    setup, design, confidence = measured.setup, measured.setup.design, done.ranker.confidence
    capacity = paired.estimate(measured.capacities, confidence)
    capacity = replace(capacity, low=max(capacity.low, 0.0))
    ends, megawatts = (capacity.mean, capacity.high, capacity.low), design.watts / 1e6
    waits = []
    for most in sorted({most for seed in measured.seeds for most in seed.waits}):
        jobs, waited_s = zip(
            *(seed.waits.get(most, (0, 0.0)) for seed in measured.seeds), strict=True
        )
        waits.append(
            SizeWait(most // 2 + 1, most, sum(jobs), paired.ratio(waited_s, jobs, confidence))
        )
    flaw = None if FABRICS[design.fabric].is_ideal else done.ranker.flaw(measured)
    may_cost = design.unpriced and not (flaw or leader.setup.design.unpriced)
    cost = Estimate(*(setup.usd_per_hour / at if at else math.inf for at in ends))
    return DesignResult(
        name=design.name,
        fabric=design.fabric,
        product=design.product,
        as_sold=setup.is_as_sold,
        chip=design.chip.name,
        chips=design.chips,
        usd=design.usd,
        megawatts=megawatts,
        limited_by=setup.limited_by,
        usd_per_hour=setup.hourly,
        capacity_chips=capacity,
        capacity_per_megawatt=capacity.over(megawatts),
        usd_per_chip_hour=cost,
        cost_over_leader=measured.cost_over(leader, confidence),
        capacity_over_leader=paired.ratio(measured.capacities, leader.capacities, confidence),
        cannot_win=flaw or why_not_sold(setup),
        unpriced_part=unlisted_of(design).name if design.unpriced else None,
        most_usd=_most_usd(done, measured, leader) if may_cost else None,
        choices=done.ranker.choices[design.name],
        bill=design.parts,
        seeds=len(measured.seeds),
        measured_s=measured.periods.measured_s,
        waits_by_size=waits,
        services=service_costs(done.ranker.bench, setup, cost),
    )


def _most_usd(done: Study, measured: Measured, leader: Measured) -> Estimate:
    """The seller's was measured more closely, and there is only one such price."""
    if done.seller and done.seller.name == measured.name:
        return done.premiums[leader.name]
    return premium(measured, leader, done.ranker.confidence)


def _warnings(done: Study) -> Iterator[str]:
    ranker, work = done.ranker, done.ranker.bench.work
    for name, each in done.measured.items():
        if flaw := ranker.flaw(each):
            yield f"{name} cannot win: {flaw}"
    if work.left_out:
        yield (
            f"jobs of over {work.most_chips:,} chips are left out for every design: "
            f"{len(work.left_out):,}, with {work.left_out_share:.1%} of the work"
        )
    precision = done.scenario.compare.precision
    if not ranker.seeds and ranker.unsettled(done.standings.merits, precision):
        yield (
            f"after {LOOKS[-1]} seeds, some intervals are still wider than compare.precision: "
            "pass --seeds with more, or lengthen compare.period"
        )
    yield from done.what_if.warnings
