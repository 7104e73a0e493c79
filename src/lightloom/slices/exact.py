"""The exact answer to stitching, as an integer program on HiGHS.

It follows Morphlux (Vijaya Kumar and others, ASPLOS 2026) in seating tiles on servers and
minimising the busiest bundle. Unlike there, no bundle carries more than its free fibers, the
circuits of one edge may part ways, and each keeps to the loss budget.

Paths are not listed. All circuits out of one tile are one integer flow, through copies of the rack
for each loss so far, so that no flow can outrun the budget.
"""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from math import inf

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import coo_array

from lightloom.machine.placement import Wiring
from lightloom.machine.rack import Rack
from lightloom.machine.shapes import Shape
from lightloom.slices.network import Network, Path
from lightloom.slices.seating import Pattern
from lightloom.slices.stitch import Stitching, find_stitching, wiring_from
from lightloom.slices.templates import templates_for

# A limit on nodes, unlike one on time, gives the same answer on any machine.
_MOST_NODES = 2_000
_INFEASIBLE = 2


@dataclass(frozen=True, slots=True)
class Solution:
    """`proved` is false if a limit ended the search: a stitching, or a better one, may exist."""

    stitching: Stitching | None
    busiest: int | None
    """Fibers in use or down in the busiest bundle, other tenants' included."""
    proved: bool


@lru_cache(maxsize=1 << 12)
def stitch_exactly(rack: Rack, shape: Shape, chips: int, strands: int) -> Wiring | None:
    """As `stitch_servers`, with the least load on the busiest bundle, then the fewest fibers."""
    for template in templates_for(rack, shape):
        first = solve(rack, template.pattern, chips, strands)
        found = [first.stitching]
        if first.stitching:
            found.append(solve(rack, template.pattern, chips, strands, first.busiest).stitching)
        elif not first.proved:
            found.append(find_stitching(rack, template.pattern, chips, strands)[0])
        if wirings := [wiring_from(rack, template, each) for each in found if each]:
            return min(wirings, key=lambda wiring: wiring.strand_mask.bit_count())
    return None


def solve(
    rack: Rack,
    pattern: Pattern,
    chips: int,
    strands: int,
    busiest: int | None = None,
    time_limit_s: float | None = None,
) -> Solution:
    """Minimise the busiest bundle; or, given a bound on that, the fibers used."""
    network = Network(rack, {0: strands})
    servers = [at for at in rack.servers_in(chips) if network.degree[at] >= min(pattern.degrees)]
    if len(servers) < pattern.tiles:
        return Solution(None, None, proved=True)
    model = _StitchingProgram(network, pattern, servers, busiest)
    values, proved = model.program.solve(time_limit_s)
    if values is None:
        return Solution(None, None, proved)
    return Solution(model.stitching(values), values[model.busiest], proved)


class _Program:
    """An integer program, whose rows are built up by name."""

    def __init__(self) -> None:
        self._variables: list[tuple[float, float, float]] = []
        self._rows: dict[Hashable, int] = {}
        self._limits: list[tuple[float, float]] = []
        self._terms: list[tuple[int, int, float]] = []

    def variable(self, least: float, most: float, cost: float = 0) -> int:
        self._variables.append((least, most, cost))
        return len(self._variables) - 1

    def add(self, row: Hashable, variable: int, factor: float, least: float, most: float) -> None:
        if row not in self._rows:
            self._rows[row] = len(self._limits)
            self._limits.append((least, most))
        self._terms.append((self._rows[row], variable, factor))

    def solve(self, time_limit_s: float | None) -> tuple[list[int] | None, bool]:
        least, most, costs = np.array(self._variables).T
        rows, columns, factors = zip(*self._terms, strict=True)
        matrix = coo_array((factors, (rows, columns)), shape=(len(self._limits), len(costs)))
        lower, upper = np.array(self._limits).T
        result = milp(
            costs,
            integrality=np.ones(len(costs), dtype=int),
            bounds=Bounds(least, most),
            constraints=LinearConstraint(matrix.tocsr(), lower, upper),
            options={"time_limit": time_limit_s} if time_limit_s else {"node_limit": _MOST_NODES},
        )
        values = None if result.x is None else [round(value) for value in result.x]
        return values, result.success or result.status == _INFEASIBLE


class _StitchingProgram:
    def __init__(
        self, network: Network, pattern: Pattern, servers: list[int], busiest: int | None
    ) -> None:
        self.network, self.pattern, self.servers = network, pattern, servers
        self.program = _Program()
        self.seats: dict[tuple[int, int], int] = {}
        self.arcs: dict[tuple[int, int, int], list[tuple[int, int, int, int]]] = defaultdict(list)
        """From a source tile, node and loss: each arc's variable, channel, far node and loss."""
        self.sinks = _stars(pattern)
        self.taken = {pair: len(fibers) for pair, fibers in network.layout.bundles.items()}
        for near, far, _, fibers in network.channels:
            self.taken[near, far] -= len(fibers)
        self.taken = {(near, far): n for (near, far), n in self.taken.items() if near < far}
        spared = network.layout.servers
        floor = max((n for (_, far), n in self.taken.items() if far < spared), default=0)
        self.busiest = self.program.variable(
            floor, inf if busiest is None else busiest, cost=busiest is None
        )
        for near, far in dict.fromkeys(channel[:2] for channel in network.channels):
            self.program.add(("load", near, far), self.busiest, -1, -inf, -self.taken[near, far])
        self._seat_tiles()
        for source, sinks in self.sinks.items():
            self._add_flow(source, sinks, fiber_cost=busiest is not None)

    def _seat_tiles(self) -> None:
        add = self.program.add
        for tile, need in enumerate(self.pattern.degrees):
            for rank, server in enumerate(self.servers):
                seat = self.program.variable(0, self.network.degree[server] >= need)
                self.seats[tile, server] = seat
                add(("tile", tile), seat, 1, 1, 1)
                add(("server", server), seat, 1, 0, 1)
                for pair in self.pattern.ordered:
                    if tile in pair:
                        add(("order", pair), seat, rank if tile == pair[1] else -rank, 1, inf)

    def _add_flow(self, source: int, sinks: Mapping[int, int], fiber_cost: float) -> None:
        network, add = self.network, self.program.add
        longest_path = (network.layout.servers - 1) * (1 + network.layout.spec.switch_hops)
        budget = min(network.max_hops, longest_path)
        for server in self.servers:
            add(("start", source, server), self.seats[source, server], -sum(sinks.values()), 0, 0)
            for sink, circuits in sinks.items():
                add(("end", source, server), self.seats[sink, server], -circuits, 0, 0)
        reached = [(server, 0) for server in self.servers]
        for node, loss in reached:
            for far, channel, step_loss in network.exits[node]:
                far_loss, capacity = loss + int(step_loss), network.capacity[channel]
                if far_loss > budget:
                    continue
                if (far, far_loss) not in reached:
                    reached.append((far, far_loss))
                flow = self.program.variable(0, capacity, fiber_cost)
                self.arcs[source, node, loss].append((flow, channel, far, far_loss))
                add(("fibers", channel), flow, 1, 0, capacity)
                add(("load", min(node, far), max(node, far)), flow, 1, -inf, 0)
                add(("on", source, far, far_loss), flow, 1, 0, inf)
                add(("end", source, far), flow, 1, 0, 0)
                if loss:
                    add(("on", source, node, loss), flow, -1, 0, inf)
                    add(("end", source, node), flow, -1, 0, 0)
                else:
                    add(("start", source, node), flow, 1, 0, 0)

    def stitching(self, values: list[int]) -> Stitching:
        """Read the seating, and take the flows apart into circuits."""
        seating = [server for (_, server), seat in self.seats.items() if values[seat]]
        left = values.copy()
        paths: dict[tuple[int, int], list[Path]] = defaultdict(list)
        for source, sinks in self.sinks.items():
            for _ in range(sum(sinks.values())):
                end, path = self._follow(source, seating[source], left)
                sink = seating.index(end)
                paths[source, sink].append(path)
                paths[sink, source].append(path[::-1])
        circuits = [(seating[a], path) for a, b, _ in self.pattern.edges for path in paths[a, b]]
        starts = [start for start, _ in circuits]
        return Stitching(seating, self.network.routes_of(starts, [path for _, path in circuits]))

    def _follow(self, source: int, node: int, left: list[int]) -> tuple[int, Path]:
        """Use up one unit of flow as far as it goes, and cut out any loops."""
        loss = 0
        ways: dict[int, Path] = {node: ()}
        while arc := next((arc for arc in self.arcs[source, node, loss] if left[arc[0]]), None):
            flow, channel, far, loss = arc
            left[flow] -= 1
            ways.setdefault(far, (*ways[node], channel))
            node = far
        return node, ways[node]


def _stars(pattern: Pattern) -> dict[int, dict[int, int]]:
    """Share the edges out among few source tiles. Each gets the circuits to each of its sinks."""
    edges, stars = list(pattern.edges), {}
    while edges:
        source = max(range(pattern.tiles), key=lambda tile: sum(tile in edge[:2] for edge in edges))
        stars[source] = {a + b - source: count for a, b, count in edges if source in (a, b)}
        edges = [edge for edge in edges if source not in edge[:2]]
    return stars
