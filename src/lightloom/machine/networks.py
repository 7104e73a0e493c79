"""What a collective costs a group of a slice's chips: on a torus, a switch, or two tiers.

A group is `size` chips, `stride` apart in the slice's numbering, and all such groups work at once.
The message is what one chip holds: before an AllReduce or an all-to-all, and after a gather. A
scatter costs what a gather does.
"""

from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations, permutations
from math import gcd, isqrt, log2, prod
from typing import Literal, NamedTuple, Protocol

from lightloom.machine.collective import (
    direct_time,
    forwarding_time,
    ring,
    transfer_time,
    twisted_loads,
)
from lightloom.machine.links import Lit
from lightloom.machine.shapes import Dims
from lightloom.machine.spec import PORTS_PER_CHIP

Collective = Literal["all_reduce", "gather", "all_to_all", "send"]


class Cost(NamedTuple):
    """The tiers work at once. Each one's time is a multiple of one port's for the message."""

    inner: float = 0.0
    inner_hops: float = 0.0
    outer: float = 0.0
    outer_hops: float = 0.0
    domains: int = 1
    """How many the group spans."""

    @property
    def time(self) -> float:
        return max(self.inner, self.outer)


class Network(Protocol):
    def __hash__(self) -> int: ...

    @property
    def chips(self) -> int: ...

    @property
    def layouts(self) -> int:
        """How many ways there are to number its chips. A job takes the one that suits it."""

    def cost(self, collective: Collective, size: int, stride: int = 1, layout: int = 0) -> Cost: ...


@dataclass(frozen=True, slots=True)
class Switch:
    """Every chip reaches every other, at its ports' bandwidth over `oversubscription`."""

    chips: int
    oversubscription: float = 1.0

    @property
    def layouts(self) -> int:
        return 1

    def cost(self, collective: Collective, size: int, stride: int = 1, layout: int = 0) -> Cost:
        if size == 1:
            return Cost()
        if collective == "send":
            return Cost(self.oversubscription / PORTS_PER_CHIP, 1)
        passes = 2 if collective == "all_reduce" else 1
        hops = 1 if collective == "all_to_all" else log2(size)
        return Cost(passes * direct_time(size) * self.oversubscription, passes * hops)


@dataclass(frozen=True, slots=True)
class Torus:
    """A group takes a box of the torus, and shares each link with the groups between its chips."""

    dims: Dims
    lit: Lit
    twisted: bool = False
    share: float = 1.0
    """Of its bandwidth, what is left by detours round dead links."""

    @property
    def chips(self) -> int:
        return prod(self.dims)

    @property
    def layouts(self) -> int:
        return len(_axis_orders(self))

    def cost(self, collective: Collective, size: int, stride: int = 1, layout: int = 0) -> Cost:
        cost = _torus_cost(self, collective, size, stride, layout)
        return cost if self.share == 1 else cost._replace(inner=cost.inner / self.share)


@dataclass(frozen=True, slots=True)
class Tiers:
    """`domains` equal networks, joined by a packet network of `outer_ports` ports' worth a chip."""

    domain: Network
    domains: int
    outer_ports: float

    @property
    def chips(self) -> int:
        return self.domain.chips * self.domains

    @property
    def layouts(self) -> int:
        return self.domain.layouts

    def cost(self, collective: Collective, size: int, stride: int = 1, layout: int = 0) -> Cost:
        if self.domains == 1:
            return self.domain.cost(collective, size, stride, layout)
        stride_inside = gcd(stride, self.domain.chips)
        together = gcd(size, self.domain.chips // stride_inside)
        inside = self.domain.cost(collective, together, stride_inside, layout)
        if (domains := size // together) == 1:
            return inside
        outside = Switch(domains).cost(collective, domains)
        outer = outside.inner * PORTS_PER_CHIP / self.outer_ports
        # What comes from other domains is passed on inside this one.
        passed_on = (1 - 1 / size) / (1 - 1 / together) if together > 1 else 1.0
        if collective == "send":
            passed_on = 1.0
        elif collective != "all_to_all":
            # Each of the group's chips in a domain takes a part of the traffic to the others.
            outer /= together
        return Cost(inside.inner * passed_on, inside.inner_hops, outer, outside.inner_hops, domains)


@lru_cache(maxsize=4096)
def divisors(number: int) -> tuple[int, ...]:
    small = [each for each in range(1, isqrt(number) + 1) if not number % each]
    return tuple(sorted({*small, *(number // each for each in small)}))


@lru_cache(maxsize=4096)
def _axis_orders(torus: Torus) -> tuple[tuple[int, ...], ...]:
    """Orders in which to fill the axes. The empty one grows a box along all of them in turn."""
    axes = [axis for axis in range(3) if torus.dims[axis] > 1]
    alike = {
        tuple((torus.dims[axis], torus.lit[axis]) for axis in order): order
        for order in permutations(axes)
    }
    return (*alike.values(), ()) if len(axes) > 1 else tuple(alike.values())


def _box(dims: Dims, order: tuple[int, ...], start: Dims, size: int) -> Dims:
    """Grow the box `start` to `size` times its chips, or to the next size that tiles the torus."""
    room = divisors(prod(dims) // prod(start))
    size, box = next((each for each in room if each >= size), room[-1]), list(start)
    while size > 1:
        prime = divisors(size)[1]
        free = [axis for axis in order or range(3) if not dims[axis] // box[axis] % prime]
        box[free[0] if order else min(free, key=lambda axis: (box[axis], dims[axis]))] *= prime
        size //= prime
    return box[0], box[1], box[2]


@lru_cache(maxsize=1 << 16)
def _torus_cost(torus: Torus, collective: Collective, size: int, stride: int, layout: int) -> Cost:
    dims, order = torus.dims, _axis_orders(torus)[layout]
    apart = _box(dims, order, (1, 1, 1), stride)
    box = _box(dims, order, apart, size)
    sides = box[0] // apart[0], box[1] // apart[1], box[2] // apart[2]
    if not (axes := [axis for axis in range(3) if sides[axis] > 1]):
        return Cost()
    # A twisted axis closes only for a group that also holds the long axes, where it lands.
    long_axes = [axis for axis in range(3) if dims[axis] > min(dims)]
    lands = not torus.twisted or all(sides[axis] == dims[axis] for axis in long_axes)
    across, lit, widths, hops = [0.0] * 3, [0.0] * 3, [0.0] * 3, 0.0
    for axis in axes:
        closed, links = ring(dims[axis], torus.lit[axis])
        closed = closed and box[axis] == dims[axis] and (lands or axis in long_axes)
        widths[axis] = links / apart[axis]
        across[axis] = widths[axis] * (1 + closed)
        lit[axis] = 2 * widths[axis] * (1 if closed else 1 - 1 / sides[axis])
        hops += box[axis] / 2 if closed else box[axis] - apart[axis]
    if collective == "all_reduce":
        return Cost(transfer_time(sides, (lit[0], lit[1], lit[2])), 2 * hops)
    if collective == "gather":
        # As in `transfer_time`, but the chip at the end of an open ring is fed from one side.
        groups = (group for count in (1, 2, 3) for group in combinations(axes, count))
        times = ((prod(sides[a] for a in g) - 1) / sum(across[a] for a in g) for g in groups)
        return Cost(max(times) / prod(sides), hops)
    if collective == "send":
        return Cost(max(1 / widths[axis] for axis in axes), max(apart[axis] for axis in axes))
    time = forwarding_time(sides, (across[0], across[1], across[2]))
    if torus.twisted and sides == dims:
        time = max(twisted_loads(dims)[axis] / widths[axis] for axis in axes)
    return Cost(time, hops)
