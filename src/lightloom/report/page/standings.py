"""The designs side by side: what each is, does and costs."""

from lightloom.report.page.evidence import coded
from lightloom.report.page.parts import (
    CHANGE,
    COUNT,
    FINE_USD,
    MEGAWATTS,
    MILLIONS,
    SHARE,
    USD,
    Cell,
    PageTable,
    Row,
    Text,
    Verbatim,
    estimated,
    figure,
    with_bars,
)
from lightloom.scenario.setups import Setup
from lightloom.studies import advice
from lightloom.studies.comparing import Study
from lightloom.studies.results import DesignResult, Purchase
from lightloom.studies.worth import unlisted_of
from lightloom.twin.results import unit_of

_OPTICS = {"pluggable": [], "linear": ["linear transceivers"], "copackaged": ["co-packaged optics"]}
_LIMITS = {"budget": "The budget sets its size", "megawatts": "Power sets its size", None: ""}


def in_order(purchase: Purchase) -> list[DesignResult]:
    """The leader, the others that may win by their gaps, and then the rest."""
    by_capacity = purchase.ranked_by == "capacity"

    def place(each: DesignResult) -> tuple[bool, float]:
        return bool(each.cannot_win), advice.gap(each, by_capacity).mean * (1 - 2 * by_capacity)

    return sorted(purchase.designs, key=place)


def tables(purchase: Purchase, done: Study) -> list[Text | PageTable]:
    designs, by_capacity = in_order(purchase), purchase.ranked_by == "capacity"
    gaps = with_bars([estimated(advice.gap(each, by_capacity), CHANGE) for each in designs])
    rows = []
    for each, gap in zip(designs, gaps, strict=True):
        cells = [
            figure(each.usd, MILLIONS),
            figure(each.megawatts, MEGAWATTS),
            estimated(each.capacity_chips, COUNT),
            estimated(each.usd_per_chip_hour, FINE_USD),
            Cell() if each.name == purchase.leader else gap,
        ]
        flag = "no price" if each.unpriced_part else "cannot win" * bool(each.cannot_win)
        flag = flag or "leader" * (each.name == purchase.leader and each.seeds > 1)
        note = _described(each, done.measured[each.name].setup)
        rows.append(Row(coded(each.name), cells, note, flag=flag))
    header = ["Design", "Price", "Power", "Capacity", "A useful chip-hour"]
    header.append(f"{purchase.ranked_by.capitalize()} against the leader")
    unit = unit_of(purchase.recorded_on, purchase.recorded_chip)
    meaning = Text(
        f"Capacity is the work that a design gets through when there is always more, in chips of "
        f"{unit}. Under each figure is its 95% interval, for chance alone.",
        small=True,
    )
    return [
        PageTable("The designs", header, rows),
        meaning,
        *_services(designs),
        *_worths(purchase, done),
    ]


def _described(result: DesignResult, setup: Setup) -> str:
    """A product's summary has the cards that it is sold with."""
    design, sold, key = setup.design, setup.recipe.product, "domains.scale_out_gbps"
    as_sold = sold and sold.settings.get(key) == setup.recipe.settings.get(key)
    sentences = [f"{design.chips:,} chips: {design.summary}"]
    if tree := design.scale_out:
        cards = [f"cards of {tree.gbps:g} Gb/s"] * (not as_sold)
        thin = [f"oversubscribed {tree.oversubscription:g} to 1"] * (tree.oversubscription > 1)
        core = ["a core of circuit switches"] * bool(tree.circuit_ports)
        if network := [*cards, *thin, *_OPTICS[tree.optics], *core]:
            sentences.append(f"Network: {', '.join(network)}")
    sentences.append(_LIMITS[result.limited_by])
    if result.unpriced_part:
        sentences.append(f"Its {result.unpriced_part}s have no price, and are not counted")
    return Verbatim(". ".join(filter(None, sentences)))


def _services(designs: list[DesignResult]) -> list[PageTable]:
    rows = [
        Row(coded(each.name), [estimated(at.interval, FINE_USD) for at in each.services])
        for each in designs
    ]
    models = [Verbatim(at.model) for at in designs[0].services]
    return [PageTable("A million output tokens", ["Design", *models], rows)] * bool(models)


def _worths(purchase: Purchase, done: Study) -> list[Text | PageTable]:
    if not done.seller or done.ranker.flaw(done.seller) or purchase.seeds == 1:
        return []
    design = done.seller.setup.design
    part, cannot_win = unlisted_of(design), {at.name for at in purchase.designs if at.cannot_win}
    premiums = [each for each in purchase.premiums if each.against not in cannot_win]
    rest_usd = sum(at.count * (at.usd or 0.0) for at in design.parts if at.setting != part.setting)
    cells = with_bars([estimated(each.usd, USD) for each in premiums])
    rows = [
        Row(coded(at.against), [cell, figure(at.usd.mean * part.count(design) / rest_usd, SHARE)])
        for at, cell in zip(premiums, cells, strict=True)
    ]
    header = ["Against", f"Worth, for {part.per}", "Added to the design's price"]
    meaning = Text(
        f"At that price, a useful chip-hour costs the same on {coded(design.name)} as on the "
        "rival. Pay no more than the low end of the interval. Below zero, it loses even if free.",
        small=True,
    )
    return [PageTable(f"The worth of {part.a_name}", header, rows), meaning] if rows else []
