"""The start of the report of `compare`: which design wins, and how firm that is.

The verdict, its conditions and an unpriced part's worth come first, so that a phone shows them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from lightloom.report.page import standings
from lightloom.report.page.evidence import coded, terms_in
from lightloom.report.page.fitted import FittedFigures
from lightloom.report.page.parts import (
    FINE_USD,
    MEGAWATTS,
    MILLIONS,
    Chapter,
    PageTable,
    Text,
    Verbatim,
)
from lightloom.report.purchase import measured_on, on_worth
from lightloom.studies import advice
from lightloom.studies.comparing import Study
from lightloom.studies.purchase import of_worth
from lightloom.studies.results import Purchase
from lightloom.studies.sensitivity import Sensitivity
from lightloom.twin.results import unit_of

_MOST_CONDITIONS = 3


def answer(
    purchase: Purchase, done: Study, tried: Sequence[Sensitivity], fitted: FittedFigures
) -> Chapter:
    conditions = _conditions(purchase, done, tried)
    heading, reason = advice.heading_and_reason(
        {each.name: each for each in purchase.designs},
        done.standings.ruling,
        unit_of(purchase.recorded_on, purchase.recorded_chip),
        not conditions,
        done.scenario.compare,
    )
    opening = [reason[0].upper() + reason[1:]]
    blocks: list[Text | PageTable] = []
    if purchase.seeds > 1 and done.what_if.order:
        opening += _the_leader(purchase)
        blocks += _firmness(purchase, done, tried, conditions)
        blocks += _worth(purchase, done, tried)
        if purchase.rent:
            blocks.append(Text(advice.renting(purchase.rent, purchase.leader), "Against a cloud."))
    blocks = [Text(Verbatim(" ".join(opening))), *blocks, *standings.tables(purchase, done)]
    blocks += fitted.blocks()
    blocks.append(Text("", "Also bear in mind:", list(_caveats(purchase, done))))
    jobs = (job for job in done.ranker.bench.work.sizes if job.service is None)
    source = f"Simulated on {measured_on(purchase)}."
    if largest := max((job.chips for job in jobs), default=0):
        source += f" The largest job that counts has {largest:,} chip{'s' * (largest > 1)}."
    return Chapter(
        "verdict", heading, [*blocks, *terms_in(blocks), Text(Verbatim(source), small=True)]
    )


def _the_leader(purchase: Purchase) -> Iterator[str]:
    """What the order is, unless a limit has said so, and what its tokens cost."""
    leader = next(each for each in purchase.designs if each.name == purchase.leader)
    if not leader.limited_by:
        yield (
            f"{leader.name} is {leader.chips:,} chips, for {MILLIONS(leader.usd)} and "
            f"{MEGAWATTS(leader.megawatts)}."
        )
    for place, service in enumerate(leader.services):
        costs = {
            each.name: each.services[place].usd_per_million_tokens
            for each in purchase.designs
            if not each.cannot_win
        }
        least = min(costs, key=costs.__getitem__)
        other = f", and {FINE_USD(costs[least])} on {least}" * (least != leader.name)
        yield (
            f"A million output tokens of {service.model} cost "
            f"{FINE_USD(service.usd_per_million_tokens)} on {leader.name}{other}."
        )


def _conditions(purchase: Purchase, done: Study, tried: Sequence[Sensitivity]) -> list[str]:
    """A missing price first, and then those under which another design wins outright."""
    found = [(at.value is not None, at.then is None, at.words) for at in purchase.conditions]
    found += [
        (True, case.ruling.best is None, advice.change(each.assumption, case))
        for each in tried
        for case in each.cases
        if not each.assumption.doubted and done.what_if.flips(case)
    ]
    return [words for *_, words in sorted(found, key=lambda each: each[:2])]


def _firmness(
    purchase: Purchase, done: Study, tried: Sequence[Sensitivity], conditions: Sequence[str]
) -> list[Text]:
    points = list(conditions[:_MOST_CONDITIONS])
    changing = sum(any(map(done.what_if.flips, each.cases)) for each in tried)
    others = sum(bool(each.cases) for each in tried) - changing
    if len(conditions) > len(points):
        points.append(
            f"In all, {changing} of the {changing + others} assumptions tried change the answer. "
            "The next section has each."
        )
    # A design that has no rival with a price stays ahead whatever is assumed.
    elif others and len(done.what_if.order) > 1:
        priced = any(each.unpriced_part for each in purchase.designs)
        points.append(
            f"None of the {others} {'other ' * bool(changing)}assumptions tried, one at a time, "
            f"changes the answer{' among the designs that have a price' * priced}."
        )
    return [Text("", "What it rests on:" if conditions else "How firm it is:", points)] * bool(
        points
    )


def _worth(purchase: Purchase, done: Study, tried: Sequence[Sensitivity]) -> list[Text]:
    """A page tries more assumptions than the terminal does, and all may move a worth."""
    if not done.seller or done.ranker.flaw(done.seller):
        return []
    premiums = [
        replace(each, conditions=of_worth(each.against, each.usd, tried))
        for each in purchase.premiums
    ]
    points = list(on_worth(replace(purchase, premiums=premiums)))
    return [Text("", f"What the {purchase.premium_part} is worth:", points)]


def _caveats(purchase: Purchase, done: Study) -> Iterator[str]:
    if purchase.seeds > 1 and len(done.what_if.order) > 1:
        met = "jobs" if purchase.input.fault_period_s is None else "jobs and faults"
        sure = (
            f"With 95% confidence, the lead of {coded(purchase.leader)} over the other designs "
            "that can win is not chance. No interval covers the assumptions."
        )
        unsure = "That does not tell the leaders apart with 95% confidence; more seeds may."
        yield (
            f"Every design met the same {met}, under up to {purchase.seeds} seeds. "
            f"{sure if purchase.best else unsure}"
        )
    yield from map(Verbatim, purchase.assumes)
    for name, each in done.standings.measured.items():
        if flaw := done.ranker.flaw(each):
            yield f"{coded(name)} was ruled out: {flaw}."
    chip, *others = {each.chip for each in purchase.designs}
    if not (others or any(each.product for each in purchase.designs)):
        yield f"All have the same chip, {coded(chip)}: they are layouts, not products."
    warned = " It gave warnings, which are listed near the end." * bool(purchase.warnings)
    yield f"This is a simulation, and not a test of the machines.{warned}"
