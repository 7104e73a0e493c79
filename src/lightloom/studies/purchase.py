"""Which design to buy: the one whose useful chip-hour is surely the cheapest."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from lightloom.errors import InputError
from lightloom.scenario import Scenario
from lightloom.studies import paired, verdict
from lightloom.studies.advice import advise, change
from lightloom.studies.capacity import Work, chip_s, periods_for
from lightloom.studies.contest import LOOKS, Contest, Entrant
from lightloom.studies.cost import price, usd_per_hour
from lightloom.studies.designs import Design
from lightloom.studies.paired import Estimate
from lightloom.studies.results import (
    DesignResult,
    InterposerPremium,
    Placeholder,
    Purchase,
    SizeWait,
)
from lightloom.studies.tipping import STEP_ERROR, placeholders
from lightloom.studies.variants import comm_share_matters, is_modelled
from lightloom.twin.replay import Workload
from lightloom.twin.results import Inputs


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


def purchase_of(
    contest: Contest, scenario: Scenario, inputs: Inputs, precision: float | None
) -> Purchase:
    """The answer of `compare`. `precision` is what seeds were added for, if they were."""
    ruling, offer = contest.outcome.ruling, contest.offer
    merits = {name: each.merits for name, each in contest.figures.items()}
    cheapest = merits[ruling.leader or verdict.leader_of(merits)]
    results = {
        name: _result(each, cheapest, contest.confidence) for name, each in contest.entrants.items()
    }
    premiums = _premiums(contest)
    on_offer = (offer, premiums) if offer else None
    return Purchase(
        best=ruling.best,
        verdict=advise(results, ruling.leader, ruling.close, on_offer, contest.seeds),
        rests_on=[
            Placeholder(each.setting, each.as_set, at.value, change(ruling, at.ruling, offer))
            for each, at in placeholders(contest)
        ],
        designs=list(results.values()),
        premiums=premiums,
        premium_for=contest.seller,
        left_out_share=contest.work.left_out_share,
        control=contest.control,
        seeds=contest.seeds,
        input=inputs,
        warnings=_warnings(contest, precision),
        assumes=list(_assumed(contest, scenario, results)),
    )


def _assumed(
    contest: Contest, scenario: Scenario, results: Mapping[str, DesignResult]
) -> Iterator[str]:
    jobs = contest.work.workload.jobs
    if comm_share_matters(scenario, jobs):
        yield (
            f"Jobs are taken to spend {scenario.jobs.comm_share:.0%} of their time communicating, "
            "which may decide the answer. Try your own with --set jobs.comm_share=SHARE, or "
            "--set jobs.profile=llm if they train language models."
        )
    if any(job.chips > 1 and is_modelled(scenario, job) for job in jobs):
        yield (
            f"Training is timed by a model that is typically {STEP_ERROR:.0%} out. "
            "--report says whether that could change the answer."
        )
    best, fewest = contest.outcome.ruling.best, min(each.chips for each in results.values())
    if best and results[best].chips > fewest:
        yield (
            f"{best} has {results[best].chips:,} chips, where the smallest design has {fewest:,}. "
            "Its cost is that of a buyer who has work for them all."
        )


def _result(entrant: Entrant, leader: Sequence[float], confidence: float) -> DesignResult:
    measured, design, figures = entrant.measured, entrant.design, entrant.figures
    capacity = paired.estimate(figures.capacities, confidence)
    capacity = replace(capacity, low=max(capacity.low, 0.0))
    costs = (
        figures.usd_per_hour / each if each else math.inf
        for each in (capacity.mean, capacity.high, capacity.low)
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
        chips=design.build().geometry.chips,
        capacity_chips=capacity,
        usd_per_chip_hour=Estimate(*costs),
        cost_over_leader=paired.ratio(leader, figures.merits, confidence),
        cannot_win=entrant.bar,
        choices=entrant.choices,
        hardware=price(design.scenario, design.fabric),
        bill=entrant.bill,
        measured_s=measured.periods.measured_s,
        waits_by_size=waits,
    )


def _premiums(contest: Contest) -> list[InterposerPremium]:
    if contest.seller is None:
        return []
    seller = contest.entrants[contest.seller]
    design = seller.design
    free = replace(seller.figures, usd_per_hour=usd_per_hour(design.scenario, design.fabric, 0.0))
    return [
        InterposerPremium(name, contest.premium(free, each.figures))
        for name, each in contest.entrants.items()
        if each is not seller and not each.design.unpriced
    ]


def _warnings(contest: Contest, precision: float | None) -> list[str]:
    work, entrants = contest.work, contest.entrants
    warnings = [f"{name} cannot win: {each.flaw}" for name, each in entrants.items() if each.flaw]
    if work.left_out_jobs:
        warnings.append(
            f"jobs of over {work.most_chips:,} chips are left out for every design: "
            f"{work.left_out_jobs:,}, with {work.left_out_share:.1%} of the work"
        )
    if precision and not contest.is_narrow(precision):
        warnings.append(
            f"after {LOOKS[-1]} seeds, some intervals are still wider than compare.precision: "
            "pass --seeds with more, or lengthen compare.period"
        )
    return warnings
