"""The links that a `photonic` slice needs, before it has any hardware."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import prod

from lightloom.machine.collective import lit_ports, transfer_time
from lightloom.machine.links import Link, Lit
from lightloom.machine.placement import Route, Wiring
from lightloom.machine.rack import Rack, cells, divided, index_of, moved_to, remainder
from lightloom.machine.shapes import Dims, Shape
from lightloom.machine.spec import PORTS_PER_CHIP
from lightloom.slices.seating import Pattern, pattern_of


@dataclass(frozen=True, slots=True, eq=False)
class Template:
    """A torus cut into tiles, each of which needs one server.

    An interposer joins any two ports, so any chip of a server can stand anywhere in its tile, and
    a tile need not have the server's own shape.
    """

    dims: Dims
    seats: tuple[tuple[int, int], ...]
    """For each position, its tile and its chip's number in that tile's server."""
    links: tuple[Link, ...]
    lit: Lit
    pattern: Pattern
    crossings: tuple[tuple[Link, bool], ...]
    """The link of each circuit of the pattern, and whether it runs from the higher tile."""

    def chips_on(self, rack: Rack, servers: Iterable[int]) -> tuple[int, ...]:
        """The chip at each position, given each tile's server."""
        first_chips = [server * rack.server_chips for server in servers]
        return tuple(first_chips[tile] + chip for tile, chip in self.seats)


@lru_cache(maxsize=1 << 12)
def templates_for(rack: Rack, shape: Shape) -> tuple[Template, ...]:
    """Ways to wire a shape of whole servers: the fastest, then any that needs fewer fibers.

    The second kind leaves open the rings that span no rack, as `ocs` must.
    """
    dims = shape.dims
    tiles = [
        tile
        for tile in ((x + 1, y + 1, z + 1) for x, y, z in cells(dims))
        if prod(tile) == rack.server_chips and remainder(dims, tile) == (0, 0, 0)
    ]
    spanning = spanning_axes(rack, dims)
    every = [axis for axis in range(3) if dims[axis] > 2]
    choices = [every, spanning] if rack.spec.turn_ports and every != spanning else [spanning]
    return tuple(
        min((_template(rack, dims, tile, closed) for tile in tiles), key=_cost)
        for closed in choices
    )


def spanning_axes(rack: Rack, dims: Dims) -> list[int]:
    """The axes as long as a side of the rack, whose rings a slice must have closed."""
    return [axis for axis in range(3) if dims[axis] > 2 and dims[axis] in rack.shape]


def torus_links(dims: Dims, closed: Sequence[int], widths: Sequence[int]) -> list[Link] | None:
    """A torus with so many links at each step of each axis, or None if the ports run out."""
    steps = [_steps(dims, axis, axis in closed) for axis in range(3)]
    links = [Link(a, 2 * axis, b, 2 * axis + 1, axis) for axis in range(3) for a, b in steps[axis]]
    for axis, width in enumerate(widths):
        for _ in range(width - 1):
            if not (extra := _on_idle_ports(dims, links, steps[axis], axis)):
                return None
            links += extra
    return links


def wiring_of(
    dims: Dims, chips: Iterable[int], routes: Mapping[Link, Route], lit: Lit | None = None
) -> Wiring:
    chips = tuple(chips)
    strands = sum(1 << strand for route in routes.values() for strand in route)
    chip_mask = sum(1 << chip for chip in chips)
    return Wiring(dims, chips, routes, chip_mask, strands, lit or lit_ports(dims, routes))


def ring_template(
    rack: Rack, tile: Dims, servers: int, width: int, closed: bool
) -> Template | None:
    """Tiles in a row on the last axis, with `width` links a step, or None if the ports run out."""
    dims = tile[0], tile[1], tile[2] * servers
    rings = [axis for axis in range(3) if dims[axis] > 2 and (closed or axis < 2)]
    if not torus_links(dims, rings, (1, 1, width)):
        return None
    return _template(rack, dims, tile, rings, (1, 1, width))


def _widened(
    dims: Dims, closed: Sequence[int], axes: Sequence[int], widths: Sequence[int]
) -> list[Link]:
    """Turn idle ports onto `axes`, each time onto the one where that speeds an AllReduce most."""
    links = torus_links(dims, closed, widths) or []
    while True:
        trials = [(axis, [n + (at == axis) for at, n in enumerate(widths)]) for axis in axes]
        options = [
            (transfer_time(dims, lit := lit_ports(dims, wider)), lit[axis], trial, wider)
            for axis, trial in trials
            if (wider := torus_links(dims, closed, trial))
        ]
        if not options:
            return links
        _, _, widths, links = min(options)


def _steps(dims: Dims, axis: int, closed: bool) -> list[tuple[int, int]]:
    side = dims[axis]
    return [
        (index_of(at, dims), index_of(moved_to(at, axis, (at[axis] + 1) % side), dims))
        for at in cells(dims)
        if at[axis] + 1 < side or closed
    ]


def _on_idle_ports(
    dims: Dims, links: list[Link], steps: list[tuple[int, int]], axis: int
) -> list[Link]:
    idle = [set(range(PORTS_PER_CHIP)) for _ in range(prod(dims))]
    for link in links:
        idle[link.a].remove(link.a_port)
        idle[link.b].remove(link.b_port)
    extra = []
    for a, b in steps:
        if not idle[a] or not idle[b]:
            return []
        extra.append(Link(a, min(idle[a]), b, min(idle[b]), axis))
        idle[a].remove(extra[-1].a_port)
        idle[b].remove(extra[-1].b_port)
    return extra


def _template(
    rack: Rack, dims: Dims, tile: Dims, closed: list[int], widths: Dims = (1, 1, 1)
) -> Template:
    grid = divided(dims, tile)
    inward = [axis for axis in range(3) if grid[axis] == 1 and rack.spec.turn_ports]
    links = _widened(dims, closed, inward, widths)
    seats = tuple(
        (index_of(divided(at, tile), grid), index_of(remainder(at, tile), tile))
        for at in cells(dims)
    )
    return template_of(dims, seats, links)


def template_of(dims: Dims, seats: tuple[tuple[int, int], ...], links: Sequence[Link]) -> Template:
    """These links, with each position's tile and its chip's number there."""
    edges: dict[tuple[int, int], list[tuple[Link, bool]]] = {}
    for link in links:
        a, b = seats[link.a][0], seats[link.b][0]
        if a != b:
            edges.setdefault((min(a, b), max(a, b)), []).append((link, a > b))
    tiles = len({tile for tile, _ in seats})
    pattern = pattern_of(tiles, tuple((a, b, len(edges[a, b])) for a, b in sorted(edges)))
    crossings = tuple(crossing for pair in sorted(edges) for crossing in edges[pair])
    return Template(dims, seats, tuple(links), lit_ports(dims, links), pattern, crossings)


def _cost(template: Template) -> tuple[float, int, int]:
    widths = [count for _, _, count in template.pattern.edges]
    time = transfer_time(template.dims, template.lit)
    return round(time, 9), sum(widths), max(widths, default=0)
