"""Repairing a slice that is smaller than a rack, inside its rack, touching no other slice.

Each function goes by the slice's chips and circuits as they stand, and by the rack's stock with the
slice's own hardware given back. None needs to know how the slice came to be so, and each remembers
its answer, so that trying a broken slice again costs nothing until its rack has changed.
"""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from lightloom.machine.collective import lit_ports, transfer_time
from lightloom.machine.links import Link
from lightloom.machine.placement import InRack, Listed, Patched, Placement
from lightloom.machine.shapes import Dims
from lightloom.machine.spec import PORTS_PER_CHIP
from lightloom.machine.state import Stock
from lightloom.slices.budget import Budget
from lightloom.slices.loose import LOOSE_SERVERS, fastest_links, stitch_chips
from lightloom.slices.mend import cut_links, mend
from lightloom.slices.network import Network
from lightloom.slices.stitch import stitch_servers, wire
from lightloom.slices.templates import templates_for

_STEPS = 12_000


@lru_cache(maxsize=1 << 10)
def mend_in_place(placement: Placement, stock: Stock) -> Placement | None:
    """Replace what is lost, and keep every other chip where it is."""
    return _mended(placement, stock, Budget(_STEPS))


@lru_cache(maxsize=1 << 10)
def rearrange(placement: Placement, stock: Stock) -> Placement | None:
    """Wire the slice afresh, with all its bandwidth, on any of the rack's stock."""
    geometry, shape, ((rack, chips, _),) = placement.geometry, placement.shape, placement.holds
    layout, wiring = geometry.rack, None
    if not chips & ~stock.chips:
        own = [chip % geometry.chip_stride for chip in placement.chips()]
        network = Network(layout, {0: stock.strands})
        wiring = wire(network, placement.dims, own, _full_links(placement))
    if not wiring and shape.chips >= layout.server_chips:
        wiring = stitch_servers(layout, shape, layout.whole_servers(stock.chips), stock.strands)
    if not wiring and shape.chips <= LOOSE_SERVERS * layout.server_chips:
        wiring = stitch_chips(layout, shape, stock.chips, stock.strands)
    return InRack(geometry, rack, wiring) if wiring else None


@lru_cache(maxsize=1 << 10)
def narrow(placement: Placement, stock: Stock) -> Placement | None:
    """Mend the slice without as few as possible of the cut links that only widened its torus."""
    if stock.chips.bit_count() < placement.shape.chips:
        return None
    routes, budget = placement.routes(), Budget(_STEPS)
    cut = cut_links(Patched(placement, {}, {}), placement.holds[0][0], stock)
    darks = (_surplus(list(routes), cut, width) for width in range(1, PORTS_PER_CHIP))
    best = None
    for dark in filter(None, dict.fromkeys(darks)):
        kept = {link: route for link, route in routes.items() if link not in dark}
        lit = lit_ports(placement.dims, kept)
        fewer = Listed(placement.geometry, placement.dims, placement.chips(), kept, lit)
        if not (mended := _mended(fewer, stock, budget)):
            break
        best = mended
    return best


@lru_cache(maxsize=1 << 10)
def is_narrow(placement: Placement) -> bool:
    """Whether an AllReduce takes longer than on the links that placement gives this torus."""
    layout, dims = placement.geometry.rack, placement.dims
    if not layout.spec.turn_ports or not 1 < placement.shape.chips < layout.chips:
        return False
    return _time(dims, list(placement.links())) > _time(dims, _full_links(placement))


def _mended(placement: Placement, stock: Stock, budget: Budget) -> Placement | None:
    rack = placement.holds[0][0]
    found = mend(Patched(placement, {}, {}), rack, {rack: stock}, budget)
    return found and Listed(found.geometry, found.dims, found.chips(), found.routes(), found.lit)


def _full_links(placement: Placement) -> Sequence[Link]:
    """The links of a new slice with the same rings. A plain box has only its own."""
    layout, shape, links = placement.geometry.rack, placement.shape, sorted(placement.links())
    if placement.dims != shape.dims:
        return links
    if shape.chips < layout.server_chips:
        return fastest_links(layout, shape.dims, (0,) * shape.chips)
    pairs = set(map(_pair, links))
    options = (template.links for template in templates_for(layout, shape))
    return next((each for each in options if set(map(_pair, each)) == pairs), links)


def _time(dims: Dims, links: Sequence[Link]) -> float:
    return round(transfer_time(dims, lit_ports(dims, links)), 9)


def _pair(link: Link) -> frozenset[int]:
    return frozenset((link.a, link.b))


def _surplus(links: list[Link], cut: list[Link], width: int) -> frozenset[Link]:
    """Those of `cut` whose two chips are joined by `width` links without them."""
    joins = Counter(map(_pair, set(links).difference(cut)))
    surplus = set()
    for link in cut:
        joins[_pair(link)] += 1
        if joins[_pair(link)] > width:
            surplus.add(link)
    return frozenset(surplus)
