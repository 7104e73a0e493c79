"""The one pipeline of `compare`: tune, measure and rank, price unlisted parts, try assumptions."""

from dataclasses import dataclass

from lightloom.scenario import Scenario
from lightloom.scenario.setups import set_up_to_buy
from lightloom.studies import verdict
from lightloom.studies.assumptions import assumptions_of
from lightloom.studies.capacity import Measured
from lightloom.studies.paired import Estimate
from lightloom.studies.ranking import Ranker, Standings
from lightloom.studies.sensitivity import Sensitivity, WhatIf
from lightloom.studies.worth import premium, seller_and_baseline, unlisted_of


@dataclass(frozen=True, slots=True)
class Study:
    """All that was measured for one comparison."""

    scenario: Scenario
    ranker: Ranker
    standings: Standings
    measured: dict[str, Measured]
    """Every design that was asked for, in that order."""
    seller: Measured | None
    premiums: dict[str, Estimate]
    """The worth of the seller's unlisted part against each rival, its own baseline first."""
    what_if: WhatIf


def study(scenario: Scenario, ranker: Ranker) -> Study:
    runner, setups = ranker.bench.runner, set_up_to_buy(scenario, ranker.names)
    runner.stage = "ranking"
    standings = ranker.rank(scenario)
    known = dict(standings.measured)
    leaders = [known[name] for name in verdict.in_order(standings.merits)[:1]]
    seller, rivals, priced = None, {}, []
    if both := seller_and_baseline(setups):
        runner.stage = f"pricing the {unlisted_of(both[0].design).name}"
        seller, baseline = (known.get(each.name) or ranker.tuned(each) for each in both)
        others = [baseline, *(at for at in leaders if at.name not in (seller.name, baseline.name))]
        seller, others = ranker.beside(seller, others)
        known.setdefault(seller.name, seller)
        rivals, priced = {each.name: each for each in others}, [seller, *others]
    runner.stage = "measuring the rest"
    for setup in (each for each in setups if each.name not in known):
        known[setup.name] = ranker.beside(ranker.tuned(setup), leaders, closely=False)[0]
    measured = {setup.name: known[setup.name] for setup in setups}
    rivals |= {name: each for name, each in measured.items() if name not in rivals}
    premiums = {
        name: premium(seller, each, ranker.confidence)
        for name, each in rivals.items()
        if seller and name != seller.name and not each.setup.design.unpriced
    }
    what_if = WhatIf(ranker, scenario, standings, priced)
    return Study(scenario, ranker, standings, measured, seller, premiums, what_if)


def sensitivities(done: Study, doubted: bool) -> list[Sensitivity]:
    """To our own guesses if `doubted`, or else to every other assumption."""
    ranker, what_if, seller = done.ranker, done.what_if, done.seller
    sellers = [seller] if seller and not ranker.flaw(seller) else []
    field = {
        at.name: at.setup for at in (*(done.measured[name] for name in what_if.order), *sellers)
    }
    if ranker.seeds == 1 or not what_if.order or len(field) + len(sellers) < 2:
        return []
    setups, leaders = list(field.values()), [field[name] for name in what_if.order[:2]]
    bench = ranker.bench
    found = assumptions_of(done.scenario, bench.work, setups, leaders, bench.control != "ideal")
    tried = [what_if.vary(each) for each in found if each.doubted == doubted]
    if doubted and sellers and sellers[0].setup.design.unpriced:
        tried.insert(0, what_if.price_unlisted(sellers[0], done.premiums[what_if.order[0]]))
    return tried
