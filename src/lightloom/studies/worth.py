"""What a part with no public price is worth: the price at which its design costs a rival's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from lightloom.fabrics import FABRICS
from lightloom.machine.design import Design
from lightloom.scenario.setups import Setup
from lightloom.studies import paired
from lightloom.studies.capacity import Measured
from lightloom.studies.paired import Estimate

INTERPOSER = "costs.interposer_usd"


@dataclass(frozen=True, slots=True)
class UnlistedPart:
    """A part that has no public price, and the words for it."""

    name: str
    a_name: str
    setting: str
    per: str
    """What follows its price."""
    baseline: str
    without: Callable[[Setup], tuple[str, Setup]]
    """The same design without it, and a word for that."""

    def count(self, design: Design) -> int:
        return sum(part.count for part in design.parts if part.setting == self.setting)


def _plain_torus(setup: Setup) -> tuple[str, Setup]:
    plain = FABRICS[setup.design.fabric].without_interposers
    return plain, replace(setup, recipe=replace(setup.recipe, fabric=plain)).changed({})


def _retimed(setup: Setup) -> tuple[str, Setup]:
    return "pluggable", setup.changed({"domains.optics": "pluggable"})


UNLISTED = {
    part.name: part
    for part in (
        UnlistedPart(
            "interposer", "an interposer", INTERPOSER, "a server", "the same torus", _plain_torus
        ),
        UnlistedPart(
            *("linear transceiver", "a linear transceiver", "costs.linear_module_usd", "each"),
            *("the same tree with pluggable optics", _retimed),
        ),
    )
}


def unlisted_of(design: Design) -> UnlistedPart:
    """Of a design that has any: the first that the user has not priced, or else the first."""
    unpriced = {part.setting for part in design.parts if part.usd is None}
    own = (part for part in UNLISTED.values() if part.count(design))
    return min(own, key=lambda part: part.setting not in unpriced)


def seller_and_baseline(setups: Sequence[Setup]) -> tuple[Setup, Setup] | None:
    """The design whose part's worth is given in full, and the same design without that part.

    Against that design, the part is credited with none of the rest's savings.
    """
    sellers = [at for at in setups if any(part.count(at.design) for part in UNLISTED.values())]
    if not sellers:
        return None
    seller = min(
        sellers, key=lambda at: (not at.design.unpriced, at.name != at.design.fabric, at.name)
    )
    word, plain = unlisted_of(seller.design).without(seller)
    for each in setups:
        is_the_layout = each.name == each.design.fabric == word
        if is_the_layout and each.design.chip == seller.design.chip:
            return seller, each
        if replace(each.design, name=seller.name) == plain.design:
            return seller, each
    is_free = word in FABRICS and all(each.name != word for each in setups)
    name = word if is_free else f"{seller.name}-as-{word}"
    return seller, replace(plain, recipe=replace(plain.recipe, name=name)).changed({})


def premium(seller: Measured, rival: Measured, confidence: float) -> Estimate:
    """The whole price of one such part at which the two cost the same."""
    part = unlisted_of(seller.setup.design)
    free = seller.setup.as_bought().changed({part.setting: 0})
    usd_each = 1 / free.scenario.costs.hourly(part.count(free.design), 0).total
    times = paired.ratio(seller.capacities, rival.capacities, confidence)
    ends = (times.mean, times.low, times.high)
    return Estimate(
        *((at * rival.setup.usd_per_hour - free.usd_per_hour) * usd_each for at in ends)
    )
