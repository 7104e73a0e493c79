"""How long collectives take on the circuits that a slice has.

Times without a unit are multiples of the time that one port takes to send one chip's data.
"""

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from itertools import combinations
from math import prod

from lightloom.cluster.links import Link, Lit
from lightloom.cluster.shapes import Dims
from lightloom.cluster.spec import PORTS_PER_CHIP


def lit_ports(dims: Dims, links: Iterable[Link]) -> Lit:
    """Mean usable ports a chip on each axis. A ring is only as wide as its narrowest step."""
    widths: list[Counter[frozenset[int]]] = [Counter(), Counter(), Counter()]
    for link in links:
        widths[link.axis][frozenset((link.a, link.b))] += 1
    x, y, z = (2 * len(steps) * min(steps.values(), default=0) / prod(dims) for steps in widths)
    return x, y, z


def transfer_time(dims: Dims, lit: Lit) -> float:
    """The time of an AllReduce, in units of the message's time on one port.

    The message is split, and the pieces take the axes in different orders, so that all ports work
    at once. An axis carries least when it comes last, after the others have shrunk the data. So a
    set of axes that spans `n` of the `N` chips must carry at least `2 (n - 1) / N` of the message
    a chip, and the best split is held up only by the tightest such set. An open ring reduces and
    broadcasts in one pipeline, which uses every port that it has lit.
    """
    axes = [axis for axis in range(3) if dims[axis] > 1]
    groups = [group for size in (1, 2, 3) for group in combinations(axes, size)]
    return max(
        (
            2 * (prod(dims[axis] for axis in group) - 1) / sum(lit[axis] for axis in group)
            for group in groups
        ),
        default=0.0,
    ) / prod(dims)


@lru_cache(maxsize=4096)
def slowdown(
    dims: Dims, lit: Lit | None, port_bytes_per_s: float, message_bytes: float, latency_s: float
) -> float:
    """AllReduce time on these ports, over its time with every port at work."""
    chips = prod(dims)
    if lit is None or chips == 1:
        return 1.0
    waiting_s = 2 * sum(side - 1 for side in dims) * latency_s
    one_port_s = message_bytes / port_bytes_per_s
    full_s = waiting_s + one_port_s * 2 * (chips - 1) / PORTS_PER_CHIP / chips
    return max(1.0, (waiting_s + one_port_s * transfer_time(dims, lit)) / full_s)


def direct_time(chips: int) -> float:
    """An even all-to-all, with every port at work, and a path to every other chip."""
    return (chips - 1) / chips / PORTS_PER_CHIP


def forwarding_time(dims: Dims, lit: Lit) -> float:
    """The same along one axis after another. The busiest link is at an axis's middle."""
    times = [0.0]
    for side, ports in zip(dims, lit, strict=True):
        if side > 1:
            # A closed ring lights the same whole number of ports in each direction.
            closed = side > 2 and ports % 2 == 0
            links_across = ports if closed else ports * side / (2 * (side - 1))
            times.append(side * side // 4 / side / links_across)
    return max(times)
