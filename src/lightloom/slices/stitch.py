"""Wiring a slice on servers that form no box.

The search takes seatings in order of the fibers that they should need, and routes each until one
fits. A routing that will not settle shows which channels are scarce. Put any lengths on the
channels: if a seating's circuits, each by its shortest way, are together longer than all the free
fibers, it cannot fit (Iri, 1971). With scarce channels long, that strikes out most other seatings
unrouted. Of the rest, the one that comes least near that bound is tried next.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from lightloom.arrays import Floats
from lightloom.machine.collective import transfer_time
from lightloom.machine.links import Link, Lit
from lightloom.machine.placement import Route, Wiring
from lightloom.machine.rack import Rack
from lightloom.machine.shapes import Dims, Shape
from lightloom.slices.budget import Budget
from lightloom.slices.network import Network
from lightloom.slices.routing import Routing
from lightloom.slices.seating import FAR, Pattern, Seatings, best_seatings, distances
from lightloom.slices.templates import Template, templates_for, wiring_of

# The width of the beam, and how many of its seatings may be routed.
_PASSES = ((48, 2), (2048, 128))
# Further rounds of negotiation, and how many circuits too many are worth going on with after them.
_ROUNDS = ((1, 6), (3, 3), (4, 2), (16, 0))
SHARED_STEPS = 24_000
"""For all the racks that one request tries."""
_BRIEF_BELOW = 18_000
_STEPS = 16_000
"""For one pattern in one rack."""
# What the rest of a search costs, in steps of routing: a seating tried, and a tile in the beam.
_TRY_STEPS, _BEAM_STEPS = 100, 0.1
_WHOLE = 1 + 1e-9
_SHARPNESS = 8
_NEIGHBOUR_COST = 1 / 64


@dataclass(frozen=True, slots=True)
class Stitching:
    """Each tile's server, and the routes of a pattern's circuits, edge after edge."""

    servers: Sequence[int]
    routes: Sequence[Route]


def stitch_servers(
    rack: Rack, shape: Shape, chips: int, strands: int, budget: Budget | None = None
) -> Wiring | None:
    """Wire `shape` on some of the whole servers in `chips`, using only `strands`.

    Searches that share a budget are thorough at first, and brief once much of it is gone.
    """
    return _first_of(rack, templates_for(rack, shape), chips, strands, budget)


def stitch_briefly(rack: Rack, shape: Shape, chips: int, strands: int) -> Wiring | None:
    """What `stitch_servers` gives, if its first pass over its first template finds that."""
    templates = templates_for(rack, shape)
    return stitch_template(rack, templates[0], chips, strands, briefly=True) if templates else None


def stitch_template(
    rack: Rack, template: Template, chips: int, strands: int, briefly: bool = False
) -> Wiring | None:
    """Wire exactly these links on some of the whole servers in `chips`."""
    return _stitched(rack, template, chips, strands, 1 if briefly else len(_PASSES))[0]


def stitch_fastest(rack: Rack, shapes: Sequence[Shape], chips: int, strands: int) -> Wiring | None:
    """The same, for whichever of `shapes` can be wired with the quickest AllReduce."""
    templates = [template for shape in shapes for template in templates_for(rack, shape)]
    templates.sort(key=lambda each: round(transfer_time(each.dims, each.lit), 9))
    return _first_of(rack, templates, chips, strands, None)


def _first_of(
    rack: Rack, templates: Iterable[Template], chips: int, strands: int, budget: Budget | None
) -> Wiring | None:
    budget = budget or Budget(SHARED_STEPS)
    for template in templates:
        passes = len(_PASSES) if budget.steps > _BRIEF_BELOW else 1
        wiring, steps = _stitched(rack, template, chips, strands, passes)
        budget.steps -= steps
        if wiring:
            return wiring
    return None


@lru_cache(maxsize=1 << 12)
def _stitched(
    rack: Rack, template: Template, chips: int, strands: int, passes: int
) -> tuple[Wiring | None, int]:
    found, steps = find_stitching(rack, template.pattern, chips, strands, passes)
    return wiring_from(rack, template, found) if found else None, steps


def wiring_from(rack: Rack, template: Template, stitching: Stitching) -> Wiring:
    routes: dict[Link, Route] = dict.fromkeys(template.links, ())
    for (link, backward), route in zip(template.crossings, stitching.routes, strict=True):
        routes[link] = route[::-1] if backward else route
    return wiring_of(
        template.dims, template.chips_on(rack, stitching.servers), routes, template.lit
    )


def wire(
    network: Network,
    dims: Dims,
    chips: Sequence[int],
    links: Iterable[Link],
    lit: Lit | None = None,
) -> Wiring | None:
    """Route `links` in one rack, with the chip at each position given."""
    size, routing = network.layout.server_chips, Routing(network, Budget(_STEPS))
    links = list(links)
    ends = [(chips[link.a] // size, chips[link.b] // size) for link in links]
    if not (routing.lay(ends) and routing.negotiate(4)):
        return None
    return wiring_of(dims, chips, dict(zip(links, routing.routes(), strict=True)), lit)


@lru_cache(maxsize=1 << 12)
def find_stitching(
    rack: Rack, pattern: Pattern, chips: int, strands: int, passes: int = len(_PASSES)
) -> tuple[Stitching | None, int]:
    """Seat and route a pattern, and count the steps. None is no proof: the search is bounded."""
    least = min(pattern.degrees)
    servers = [
        at for at in rack.servers_in(chips) if (strands & rack.strands_at[at]).bit_count() >= least
    ]
    if len(servers) < pattern.tiles:
        return None, 0
    if not pattern.edges:
        return Stitching(servers[:1], ()), 0
    search = _Search(Network(rack, {0: strands}), pattern, servers)
    return search.run(passes), _STEPS - search.budget.steps


class _Search:
    def __init__(self, network: Network, pattern: Pattern, servers: list[int]) -> None:
        self.network, self.pattern, self.servers = network, pattern, servers
        self.scales: list[Floats] = []
        """Distances under some lengths of the channels, as shares of the free fibers' length."""
        self.tried: set[tuple[int, ...]] = set()
        self.budget = Budget(_STEPS - _TRY_STEPS)

    def run(self, passes: int) -> Stitching | None:
        seat_costs, spans = self._seat_costs(), self._spans()
        for width, tries in _PASSES[:passes]:
            seatings = best_seatings(self.pattern, self.servers, seat_costs, spans, width)
            self.budget.steps -= int(_BEAM_STEPS * width * self.pattern.tiles)
            strain, weighed = np.zeros(len(seatings)), 0
            for _ in range(tries):
                for scales in self.scales[weighed:]:
                    shares = self._shares(seatings, scales)
                    possible = shares <= _WHOLE
                    seatings, strain = seatings[possible], (strain + shares**_SHARPNESS)[possible]
                weighed = len(self.scales)
                rows = (tuple(seatings[at].tolist()) for at in strain.argsort(kind="stable"))
                seating = next((row for row in rows if row not in self.tried), None)
                if seating is None:
                    break
                self.tried.add(seating)
                self.budget.steps -= _TRY_STEPS
                if (found := self._route(seating)) or self.budget.spent:
                    return found
        return None

    def _seat_costs(self) -> Floats:
        """Rule out servers with too few fibers. Of the rest, spend first those that stand alone."""
        network, free = self.network, set(self.servers)
        costs = [
            (
                network.degree[at],
                _NEIGHBOUR_COST * len({way[0] for way in network.exits[at]} & free),
            )
            for at in self.servers
        ]
        return np.array(
            [[FAR if has < need else cost for has, cost in costs] for need in self.pattern.degrees]
        )

    def _spans(self) -> Floats:
        """The fibers that a circuit should take between two servers, or `FAR` if out of reach."""
        channels, widest = self.network.channels, max(edge[2] for edge in self.pattern.edges)
        bundles: dict[tuple[int, int], int] = {}
        for near, far, _, fibers in channels:
            bundles[near, far] = bundles.get((near, far), 0) + len(fibers)
        # The circuits that a thin bundle cannot take go round it, on two more fibers.
        lengths = [3 - 2 * min(1, bundles[each.near, each.far] / widest) for each in channels]
        spans, losses = distances(self.network, [lengths, [each.loss for each in channels]])
        return np.where(losses > self.network.max_hops, FAR, spans)

    def _route(self, seating: tuple[int, ...]) -> Stitching | None:
        routing = Routing(self.network, self.budget)
        ends = [
            (seating[a], seating[b]) for a, b, count in self.pattern.edges for _ in range(count)
        ]
        if not routing.lay(ends):
            return None
        for rounds, tolerated in _ROUNDS:
            if routing.negotiate(rounds):
                return Stitching(seating, routing.routes())
            scales = self._scales(routing)
            hopeless = self._shares(np.array([seating]), scales)[0] > _WHOLE
            if hopeless or routing.overfill > tolerated:
                break
        self.scales.append(scales)
        return None

    def _scales(self, routing: Routing) -> Floats:
        full, history = np.array(routing.room) <= 0, np.array(routing.history)
        lengths = np.array([full, history, history + full, history > 0, np.ones(len(full))])
        totals = np.maximum(1, lengths @ self.network.capacity)
        return distances(self.network, lengths / totals[:, None])

    def _shares(self, seatings: Seatings, scales: Floats) -> Floats:
        """The most of the free fibers' length that each seating needs, on any of `scales`."""
        near, far, circuits = np.array(self.pattern.edges).T
        shares: Floats = (scales[:, seatings[:, near], seatings[:, far]] @ circuits).max(axis=0)
        return shares
