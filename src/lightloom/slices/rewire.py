"""New routes for some of a slice's links, leaving the rest where they are."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from lightloom.cluster.links import Link
from lightloom.cluster.placement import Patched, Route
from lightloom.cluster.state import ClusterState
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
    width: int | None = None
    """If set, cut links stay dark where so many others already join the same two chips."""


def rewire(
    state: ClusterState,
    placement: Patched,
    moved: Mapping[int, int],
    cut: Iterable[Link],
    options: RewireOptions,
    homeward: Iterable[Link] = (),
) -> Patched | None:
    """Stand the chips in `moved` at their positions, and find the links in `cut` new routes.

    Those of `cut` and `homeward` that can have their first route back do. In `state`, the slice's
    own hardware has been given back.
    """
    base, cut = placement.base, set(cut)
    moved = {at: chip for at, chip in moved.items() if chip != base.chip(at)}
    dark = placement.dark - cut
    detours = {link: way for link, way in placement.rerouted.items() if link not in cut}
    if options.width is not None:
        dark |= _surplus(placement, cut, options.width)
        cut -= dark
    for link in _homecomers(state, placement, moved, cut.union(homeward), detours, options):
        cut.discard(link)
        detours.pop(link, None)
    draft = Patched(base, moved, detours | dict.fromkeys(cut, ()), dark)
    if not cut:
        return draft
    routes = _routes(state, draft, sorted(cut), options)
    return None if routes is None else Patched(base, moved, detours | routes, dark)


def _surplus(placement: Patched, cut: set[Link], width: int) -> set[Link]:
    links = [link for link in placement.links() if link not in cut]
    joins = Counter(frozenset((link.a, link.b)) for link in links)
    surplus = set()
    for link in sorted(cut):
        pair = frozenset((link.a, link.b))
        joins[pair] += 1
        if joins[pair] > width:
            surplus.add(link)
    return surplus


def _homecomers(
    state: ClusterState,
    placement: Patched,
    moved: Mapping[int, int],
    links: set[Link],
    detours: Mapping[Link, Route],
    options: RewireOptions,
) -> set[Link]:
    """Those of `links` that can have their first routes, with the other detours left in place."""
    stride = state.geometry.strand_stride
    homes = {
        link: placement.base.route(link)
        for link in links
        if link.a not in moved and link.b not in moved
    }
    going = {
        link
        for link, route in homes.items()
        if all(_usable(state, each // stride, options) >> each % stride & 1 for each in route)
    }
    while True:
        staying = {each for link, route in detours.items() if link not in going for each in route}
        stuck = {link for link in going if not staying.isdisjoint(homes[link])}
        if not stuck:
            return going
        going -= stuck


def _usable(state: ClusterState, rack: int, options: RewireOptions) -> int:
    layout = state.geometry.rack
    allowed = layout.all_strands if options.spare_fibers else layout.ordinary_strands
    return allowed & ~(state.held_strands[rack] | state.blocked_strands[rack])


def _routes(
    state: ClusterState, draft: Patched, cut: list[Link], options: RewireOptions
) -> dict[Link, Route] | None:
    """Routes for `cut`, which have none in `draft`, and for any links that they displace."""
    geometry = state.geometry
    chips = {draft.chip(at) for link in cut for at in (link.a, link.b)}
    own = {rack: strands for rack, _, strands in draft.holds}
    free = {
        rack: _usable(state, rack, options) & ~own.get(rack, 0)
        for rack in sorted({chip // geometry.chip_stride for chip in chips})
    }
    movable = _movable(draft, list(free)) if options.displace else {}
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
    routing = Routing(network, _DISPLACING_PRICE) if movable else Routing(network)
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


def _movable(draft: Patched, racks: list[int]) -> dict[Link, Route]:
    """The working circuits in these racks that could go another way.

    Between racks, what is scarce is switch ports. A circuit that closes a ring inside one rack can
    give up its two, and go through the spare; one that joins two racks would need two others.
    """
    geometry = draft.geometry
    strands = geometry.rack.leads if len(racks) > 1 else geometry.rack.all_strands
    movable = {}
    for rack in racks:
        for link in draft.links_on(rack, strands):
            route = draft.route(link)
            if all(strand // geometry.strand_stride == rack for strand in route):
                movable[link] = route
    return movable
