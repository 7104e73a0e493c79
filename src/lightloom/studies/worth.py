"""What an interposer is worth: the price at which a useful chip-hour costs as much as a rival's."""

from collections.abc import Sequence
from dataclasses import replace

from lightloom.fabrics import FABRICS
from lightloom.scenario.setups import Setup
from lightloom.studies import paired
from lightloom.studies.capacity import Measured
from lightloom.studies.paired import Estimate

INTERPOSER = "costs.interposer_usd"


def seller_and_baseline(setups: Sequence[Setup]) -> tuple[Setup, Setup] | None:
    """The design with interposers whose worth is given, and the same torus without them.

    Against that torus, the interposer is credited with none of the torus's own savings.
    """
    sellers = [each for each in setups if each.design.count("interposer")]
    if not sellers:
        return None
    seller = min(sellers, key=lambda each: (each.name != each.design.fabric, each.name))
    plain = FABRICS[seller.design.fabric].without_interposers
    given = next((each for each in setups if each.name == each.design.fabric == plain), None)
    if given and given.design.chip == seller.design.chip:
        return seller, given
    taken = any(each.name == plain for each in setups)
    name = f"{seller.name}-as-{plain}" if taken else plain
    return seller, replace(seller, recipe=replace(seller.recipe, name=name, fabric=plain)).changed(
        {}
    )


def premium(seller: Measured, rival: Measured, confidence: float) -> Estimate:
    """The whole price of one interposer at which the two cost the same."""
    free = seller.setup.as_bought().changed({INTERPOSER: 0})
    usd_each = 1 / free.scenario.costs.hourly(free.design.count("interposer"), 0).total
    times = paired.ratio(seller.capacities, rival.capacities, confidence)
    ends = (times.mean, times.low, times.high)
    return Estimate(
        *((at * rival.setup.usd_per_hour - free.usd_per_hour) * usd_each for at in ends)
    )
