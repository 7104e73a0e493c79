"""How long collectives take on the circuits that a slice has.

Times without a unit are multiples of the time that one port takes to send one chip's data.
"""

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from itertools import combinations
from math import prod

import numpy as np

from lightloom.machine.links import Link, Lit
from lightloom.machine.shapes import Dims
from lightloom.machine.spec import PORTS_PER_CHIP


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


def bandwidth_share(dims: Dims, lit: Lit | None) -> float:
    """A long AllReduce's speed on these ports, as a share of its speed with every port at work."""
    chips = prod(dims)
    if lit is None or chips == 1:
        return 1.0
    return round(min(1.0, 2 * direct_time(chips) / transfer_time(dims, lit)), 6)


def direct_time(chips: int) -> float:
    """An even all-to-all, with every port at work, and a path to every other chip."""
    return (chips - 1) / chips / PORTS_PER_CHIP


def ring(side: int, ports: float) -> tuple[bool, float]:
    """Whether an axis with so many lit ports is closed, and the links at each of its steps."""
    # A closed ring lights the same whole number of ports in each direction.
    if side > 2 and ports % 2 == 0:
        return True, ports / 2
    return False, ports * side / (2 * (side - 1)) if side > 1 else 0.0


def forwarding_time(dims: Dims, links_across: Lit) -> float:
    """The same along one axis after another. The busiest links cross an axis's middle."""
    axes = zip(dims, links_across, strict=True)
    return max((side * side // 4 / side / links for side, links in axes if side > 1), default=0.0)


@lru_cache(maxsize=256)
def twisted_loads(dims: Dims) -> Lit:
    """What each link of each axis of a twisted torus carries, spread over all shortest paths.

    Wrapping round a short axis lands halfway along each long one (Camara and others, 2010). Every
    chip sees the same, so the paths from one are enough.
    """
    short, chips = min(dims), prod(dims)
    numbers = np.arange(chips).reshape(dims)
    long_axes = tuple(axis for axis in range(3) if dims[axis] > short)
    steps = []
    for axis in range(3):
        onward = np.roll(numbers, -1, axis)
        if axis not in long_axes:
            last = (slice(None),) * axis + (slice(-1, None),)
            onward[last] = np.roll(onward[last], short, long_axes)
        steps += [onward.ravel(), onward.ravel().argsort()]
    neighbours = np.array(steps)
    # Count shortest paths outward, then carry each flow back along them.
    depth, paths, shells = np.full(chips, -1), np.zeros(chips), [np.array([0])]
    depth[0], paths[0] = 0, 1
    while (depth < 0).any():
        reached = np.unique(neighbours[:, shells[-1]])
        shell = reached[depth[reached] < 0]
        depth[shell], paths[shell] = len(shells), paths[neighbours[:, shell]].sum(axis=0)
        shells.append(shell)
    flows, loads = np.ones(chips), np.zeros(6)
    for shell in shells[:0:-1]:
        near = neighbours[:, shell]
        carried = (depth[near] < depth[shell]) * paths[near] * flows[shell] / paths[shell]
        np.add.at(flows, near, carried)
        loads += carried.sum(axis=1)
    x, y, z = (loads.reshape(3, 2).mean(axis=1) / chips).tolist()
    return x, y, z
