"""Joining loose chips of several servers into a small slice."""

from functools import lru_cache
from itertools import product

from lightloom.machine.collective import lit_ports, transfer_time
from lightloom.machine.links import Link
from lightloom.machine.placement import Wiring
from lightloom.machine.rack import Rack, bits
from lightloom.machine.shapes import Dims, Shape
from lightloom.machine.spec import PORTS_PER_CHIP
from lightloom.slices.network import UNREACHABLE, Network
from lightloom.slices.stitch import wire
from lightloom.slices.templates import spanning_axes, torus_links

LOOSE_SERVERS = 2
"""Loose chips are joined into slices no larger than this many servers."""

_GROUPS_TRIED = 3


@lru_cache(maxsize=1 << 12)
def stitch_chips(rack: Rack, shape: Shape, chips: int, strands: int) -> Wiring | None:
    """Wire `shape` on any of `chips`, in few servers near each other, using only `strands`.

    It gets full bandwidth or nothing: in replays, narrow slices lose more time than they save.
    """
    network = Network(rack, {0: strands})
    pools = {server: list(bits(chips & rack.chips_of(server))) for server in rack.servers_in(chips)}
    anchors = sorted(pools, key=lambda server: -len(pools[server]))[: 2 * _GROUPS_TRIED]
    groups = filter(None, (_gather(network, pools, anchor, shape.chips) for anchor in anchors))
    distinct = {frozenset(chosen): chosen for _, _, chosen in sorted(groups)}
    for chosen in list(distinct.values())[:_GROUPS_TRIED]:
        servers = [chip // rack.server_chips for chip in chosen]
        tiles = tuple(map(servers.index, servers))
        if wiring := wire(network, shape.dims, chosen, fastest_links(rack, shape.dims, tiles)):
            return wiring
    return None


def _gather(
    network: Network, pools: dict[int, list[int]], anchor: int, count: int
) -> tuple[int, int, list[int]] | None:
    """Chips near `anchor`, server after server, behind the count of servers and their distance."""
    steps = network.steps_to(anchor)
    chosen, servers, distance = pools[anchor][:count], 1, 0
    others = [server for server in pools if 0 < steps[server] < UNREACHABLE]
    while missing := count - len(chosen):
        if not others:
            return None
        *_, server = min(
            (-min(missing, len(pools[at])), steps[at], len(pools[at]), at) for at in others
        )
        others.remove(server)
        chosen += pools[server][:missing]
        servers, distance = servers + 1, distance + steps[server]
    return servers, distance, chosen


@lru_cache(maxsize=1 << 12)
def fastest_links(rack: Rack, dims: Dims, tiles: tuple[int, ...]) -> list[Link]:
    """Of the fastest sets of links, that with fewest between servers. Each position has a tile."""
    return min(
        (time, sum(tiles[link.a] != tiles[link.b] for link in links), -len(links), links)
        for time, links in _link_sets(rack, dims)
    )[3]


@lru_cache(maxsize=1 << 12)
def _link_sets(rack: Rack, dims: Dims) -> list[tuple[float, list[Link]]]:
    """Each way to share the ports among the axes, with its AllReduce time."""
    most = PORTS_PER_CHIP if rack.spec.turn_ports else 1
    closed = spanning_axes(rack, dims)
    choices = product(*(range(1, most + 1) if side > 1 else (1,) for side in dims))
    sets = (torus_links(dims, closed, each) for each in choices if sum(each) <= PORTS_PER_CHIP + 2)
    return [
        (round(transfer_time(dims, lit_ports(dims, links)), 9), links)
        for links in sets
        if links is not None
    ]
