"""New routes for some of a slice's links, leaving the rest where they are."""

from collections.abc import Mapping
from dataclasses import dataclass

from lightloom.machine.links import Link
from lightloom.machine.placement import Patched, Route
from lightloom.machine.rack import bits
from lightloom.machine.state import Stock
from lightloom.slices.budget import Budget
from lightloom.slices.network import Network
from lightloom.slices.routing import Routing

_ROUNDS = 24
# In fibers, and more than any detour: a working circuit is pushed aside only as a last resort.
_DISPLACING_PRICE = 12.0


@dataclass(frozen=True, slots=True)
class RewireOptions:
    """How far a rewiring may go."""

    spare_fibers: bool
    displace: bool = False
    """Whether it may move the slice's own working circuits out of the way."""


def rewire(
    placement: Patched,
    stand_ins: Mapping[int, int],
    cut: list[Link],
    stocks: Mapping[int, Stock],
    options: RewireOptions,
    budget: Budget,
) -> Patched | None:
    """Stand these chips at their positions, and find the links in `cut` new routes."""
    base, moved = placement.base, {**placement.moved, **stand_ins}
    draft = Patched(base, moved, placement.rerouted | dict.fromkeys(cut, ()))
    routes = _routes(draft, cut, stocks, options, budget) if cut else {}
    return None if routes is None else Patched(base, moved, placement.rerouted | routes)


def _routes(
    draft: Patched,
    cut: list[Link],
    stocks: Mapping[int, Stock],
    options: RewireOptions,
    budget: Budget,
) -> dict[Link, Route] | None:
    """Routes for `cut`, which have none in `draft`, and for any links that they displace."""
    geometry = draft.geometry
    allowed = geometry.rack.all_strands if options.spare_fibers else geometry.rack.ordinary_strands
    chips = {draft.chip(at) for link in cut for at in (link.a, link.b)}
    own = {rack: strands for rack, _, strands in draft.holds}
    free = {
        rack: stocks[rack].strands & allowed & ~own.get(rack, 0)
        for rack in sorted({chip // geometry.chip_stride for chip in chips})
    }
    movable = _movable(draft, list(free), stocks) if options.displace else {}
    for route in movable.values():
        for strand in route:
            free[strand // geometry.strand_stride] |= 1 << strand % geometry.strand_stride
    network = Network(geometry.rack, free)
    crossing = [
        link
        for link in cut
        if draft.chip(link.a) // geometry.chip_stride != draft.chip(link.b) // geometry.chip_stride
    ]
    links = [*movable, *(link for link in cut if link not in crossing), *crossing]
    nodes = {
        at: network.node(draft.chip(at) // geometry.server_chips)
        for link in links
        for at in (link.a, link.b)
    }
    ends = [(nodes[link.a], nodes[link.b]) for link in links]
    routing = Routing(network, budget, _DISPLACING_PRICE) if movable else Routing(network, budget)
    old_paths = network.paths_of(list(movable.values()))
    for each, path in zip(ends, old_paths, strict=False):
        routing.keep(each, path)
    # A ring that gives way frees two ports in each rack, so circuits between racks are settled one
    # at a time: the next finds the second pair free.
    batches = [ends[len(movable) : len(ends) - len(crossing)]]
    batches += [[each] for each in ends[len(ends) - len(crossing) :]]
    for batch in batches:
        if not routing.lay(batch):
            return None
        routing.negotiate(_ROUNDS // 4)
    if not routing.negotiate(_ROUNDS):
        return None
    kept = {number for number, path in enumerate(old_paths) if routing.move(number, path)}
    changed = [number for number in range(len(links)) if number not in kept]
    routing.shorten(changed)
    routes = network.routes_of(
        [ends[number][0] for number in changed],
        [routing.paths[number] for number in changed],
        kept=[movable[links[number]] for number in kept],
    )
    return {links[number]: route for number, route in zip(changed, routes, strict=True)}


def _movable(draft: Patched, racks: list[int], stocks: Mapping[int, Stock]) -> dict[Link, Route]:
    """The working circuits in these racks that could go another way.

    Between racks, what is scarce is switch ports. A circuit that closes a ring inside one rack can
    give up its two, and go through the spare; one that joins two racks would need two others.
    """
    geometry = draft.geometry
    strands = geometry.rack.leads if len(racks) > 1 else geometry.rack.all_strands
    # The network of one rack has no channel for a spare lead.
    lacking = 0 if len(racks) > 1 else geometry.rack.spare_leads
    movable = {}
    for rack in racks:
        first, (chips, usable) = rack * geometry.strand_stride, stocks[rack]
        own = {first + strand for strand in bits(usable & ~lacking)}
        for link in draft.links_on(rack, strands):
            route = draft.route(link)
            ends = (draft.chip(at) % geometry.chip_stride for at in (link.a, link.b))
            if own.issuperset(route) and all(chips >> chip & 1 for chip in ends):
                movable[link] = route
    return movable
