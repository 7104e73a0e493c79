"""Standing other chips of a rack in for those that a slice cannot have, and moving no others."""

from collections.abc import Mapping

from lightloom.machine.links import Link
from lightloom.machine.placement import Patched
from lightloom.machine.rack import bits
from lightloom.machine.state import Stock
from lightloom.slices.budget import Budget
from lightloom.slices.network import Network
from lightloom.slices.rewire import RewireOptions, rewire

_STAND_INS_TRIED = 4
_OPTIONS = (RewireOptions(False), RewireOptions(True), RewireOptions(True, displace=True))


def mend(
    placement: Patched, rack: int, stocks: Mapping[int, Stock], budget: Budget
) -> Patched | None:
    """Leave what is out of stock in one rack, moving working circuits only as a last resort.

    `stocks` has each rack of the slice, with the slice's own hardware given back. A link to a chip
    that another rack has lost is left for that rack's turn.
    """
    layout, stock = placement.geometry.rack, stocks[rack]
    lost = placement.positions_on(rack, layout.all_chips & ~stock.chips)
    unclaimed = stock.chips & ~sum(chips for at, chips, _ in placement.holds if at == rack)
    if unclaimed.bit_count() < len(lost):
        return None
    cut = [
        link
        for link in cut_links(placement, rack, stock)
        if all(at in lost or _in_stock(placement, at, stocks) for at in (link.a, link.b))
    ]
    for options in _OPTIONS:
        usable = unclaimed if options.spare_fibers else unclaimed & layout.ordinary_chips
        for stand_ins in _stand_ins(placement, rack, stock, lost, usable):
            if budget.spent:
                return None
            if mended := rewire(placement, stand_ins, cut, stocks, options, budget):
                return mended
    return None


def cut_links(placement: Patched, rack: int, stock: Stock) -> list[Link]:
    """The links that end on a chip, or pass a strand, that a rack does not have in stock."""
    layout = placement.geometry.rack
    lost = placement.positions_on(rack, layout.all_chips & ~stock.chips)
    passing = placement.links_on(rack, layout.all_strands & ~stock.strands)
    return sorted({*placement.links_at(lost), *passing})


def _in_stock(placement: Patched, position: int, stocks: Mapping[int, Stock]) -> bool:
    rack, chip = divmod(placement.chip(position), placement.geometry.chip_stride)
    return bool(stocks[rack].chips >> chip & 1)


def _stand_ins(
    placement: Patched, rack: int, stock: Stock, lost: list[int], usable: int
) -> list[dict[int, int]]:
    """Ways to fill the lost positions from `usable`: with one server's chips, then with any."""
    geometry = placement.geometry
    layout, first = geometry.rack, rack * geometry.chip_stride
    if not lost:
        return [{}]
    if usable.bit_count() < len(lost):
        return []
    lost = sorted(lost, key=placement.chip)
    pools = {at: list(bits(usable & layout.chips_of(at))) for at in layout.servers_in(usable)}
    order = list(pools)
    if len(order) > 1:
        partners = [
            chip // layout.server_chips
            for link in placement.links_at(lost)
            for at in {link.a, link.b}.difference(lost)
            if 0 <= (chip := placement.chip(at) - first) < geometry.chip_stride
        ]
        alive = Network(layout, {0: layout.ordinary_strands & stock.strands})
        fibers = {at: sum(alive.steps_to(each)[at] for each in partners) for at in pools}
        order.sort(key=lambda at: (len(pools[at]) == layout.server_chips, fibers[at], at))
    ordinary = [pools[at] for at in order if at < layout.servers]
    spare = [pools[at] for at in order if at >= layout.servers]
    choices = []
    for group in (ordinary, spare):
        choices += [pool for pool in group if len(pool) >= len(lost)][:_STAND_INS_TRIED]
    for groups in (ordinary + spare, spare + ordinary):
        choices.append([chip for pool in sorted(groups, key=len, reverse=True) for chip in pool])
    distinct = dict.fromkeys(tuple(chips[: len(lost)]) for chips in choices)
    return [{at: first + chip for at, chip in zip(lost, chips, strict=True)} for chips in distinct]
