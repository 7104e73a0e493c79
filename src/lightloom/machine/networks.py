"""What a collective costs a group of a slice's chips: on a torus, a switch, or two tiers.

A group is `size` chips, `stride` apart in the slice's numbering, and all such groups work at once.
The message is what one chip holds: before an AllReduce or an all-to-all, and after a gather. A
scatter costs what a gather does.
"""

from functools import lru_cache
from itertools import combinations, permutations
from math import gcd, isqrt, log2, prod
from typing import Literal, NamedTuple

from lightloom.machine.collective import forwarding_time, ring, transfer_time, twisted_loads
from lightloom.machine.links import Lit
from lightloom.machine.shapes import Dims
from lightloom.machine.spec import HOP_S, PORTS_PER_CHIP

Collective = Literal["all_reduce", "gather", "all_to_all", "send"]
CircuitEnds = Literal["chips", "racks"]


class Cost(NamedTuple):
    """Each tier's seconds for a byte of the message; the tiers work at once.

    `inner_hops` counts hops of `HOP_S`, so a link with ten times that latency is ten.
    """

    inner: float = 0.0
    inner_hops: float = 0.0
    outer: float = 0.0
    outer_hops: float = 0.0
    domains: int = 1
    """How many the group spans."""

    @property
    def time(self) -> float:
        return max(self.inner, self.outer)


class Switch(NamedTuple):
    """Every chip reaches every other, at `bytes_per_s` in all."""

    chips: int
    bytes_per_s: float
    latency_s: float = HOP_S

    @property
    def layouts(self) -> int:
        return 1

    @property
    def allreduce(self) -> float:
        return self.cost("all_reduce", self.chips).inner

    def cost(self, collective: Collective, size: int, stride: int = 1, layout: int = 0) -> Cost:
        if size == 1:
            return Cost()
        if collective == "send":
            return Cost(1 / self.bytes_per_s, self.latency_s / HOP_S)
        passes = 2 if collective == "all_reduce" else 1
        hops = passes * (1 if collective == "all_to_all" else log2(size))
        return Cost(passes * (1 - 1 / size) / self.bytes_per_s, hops * self.latency_s / HOP_S)


class Torus(NamedTuple):
    """A group takes a box of the torus, and shares each link with the groups between its chips."""

    dims: Dims
    lit: Lit
    port_bytes_per_s: float
    latency_s: float = HOP_S
    twisted: bool = False
    crosses_switch: bool = False
    """Whether wiring it waits for a circuit switch of the pod."""
    circuit_ends: CircuitEnds | None = None
    """What circuits could be scheduled between, in place of forwarding, if anything."""

    @property
    def chips(self) -> int:
        return prod(self.dims)

    @property
    def layouts(self) -> int:
        return len(_axis_orders(self.dims, self.lit))

    @property
    def allreduce(self) -> float:
        best = 2 * (1 - 1 / self.chips) / PORTS_PER_CHIP
        return max(transfer_time(self.dims, self.lit), best) / self.port_bytes_per_s

    def cost(self, collective: Collective, size: int, stride: int = 1, layout: int = 0) -> Cost:
        time, hops = _torus_cost(
            self.dims, self.lit, self.twisted, collective, size, stride, layout
        )
        return Cost(time / self.port_bytes_per_s, hops * self.latency_s / HOP_S)


class Tiers(NamedTuple):
    """`domains` equal networks, joined by a packet network of `outer_bytes_per_s` a chip.

    Where a job's parts are uneven, `domain` is the largest that divides them all. It then really
    lies in `spanned` domains, with at least `least_chips` in each. Where a circuit core joins
    several `core_groups` of it, the circuits make a ring of them.
    """

    domain: "Network"
    domains: int
    outer_bytes_per_s: float
    spanned: int = 0
    least_chips: int = 0
    core_groups: int = 1

    @property
    def chips(self) -> int:
        return self.domain.chips * self.domains

    @property
    def latency_s(self) -> float:
        return self.domain.latency_s

    @property
    def layouts(self) -> int:
        return self.domain.layouts

    @property
    def allreduce(self) -> float:
        """Midway between the tiers' working at once and in turn, as measured AllReduces are."""
        if self.domains == 1:
            return self.domain.allreduce
        inside, outside = self._part().allreduce, self.cost("all_reduce", self.chips).outer
        passed_on = inside and inside * (1 - 1 / self.chips) / (1 - 1 / self._part().chips)
        at_once = max(passed_on, outside)
        return max((at_once + inside + outside) / 2, at_once)

    def cost(self, collective: Collective, size: int, stride: int = 1, layout: int = 0) -> Cost:
        if self.domains == 1:
            return self.domain.cost(collective, size, stride, layout)
        stride_inside = gcd(stride, self.domain.chips)
        together = gcd(size, self.domain.chips // stride_inside)
        if (domains := size // together) == 1:
            return self.domain.cost(collective, together, stride_inside, layout)
        if self.spanned:
            # A run of chips that is less than the job may start just before a domain's end.
            cuts = -((self.domain.chips - size * stride) // self.least_chips)
            domains = min(domains, self.spanned, cuts + 1)
            if size * stride == self.chips:
                together = max(together, self.least_chips // stride)
        inside = self._part().cost(collective, together, stride_inside, layout)
        outside = Switch(domains, self.outer_bytes_per_s).cost(collective, domains)
        outer = outside.inner
        # What comes from other domains is passed on inside this one.
        passed_on = (1 - 1 / size) / (1 - 1 / together) if together > 1 else 1.0
        if collective == "send":
            passed_on = 1.0
        elif collective == "all_to_all":
            # Each byte is forwarded the short way round the ring, and loads every circuit passed.
            groups = self.groups_among(size, stride)
            outer = max(1 - together / size, groups**2 // 4 / groups) / self.outer_bytes_per_s
        else:
            # Each of the group's chips in a domain takes a part of the traffic to the others.
            outer /= together
        hops = inside.inner_hops
        if isinstance(self.domain, Switch):
            # Cutting a group between domains must not make it quicker than it is on one switch.
            hops = self.domain.cost(collective, size).inner_hops
        return Cost(inside.inner * passed_on, hops, outer, outside.inner_hops, domains)

    def groups_among(self, size: int, stride: int = 1) -> int:
        """How many of the core's groups a collective spans, if the job's chips go in order."""
        return min(-(-self.core_groups * size * stride // self.chips), self.core_groups, size)

    def _part(self) -> "Network":
        """The smallest part of the job, which holds the others up."""
        if self.least_chips and isinstance(self.domain, Switch):
            return self.domain._replace(chips=self.least_chips)
        return self.domain


Network = Switch | Torus | Tiers
"""The links of a slice. It is hashable, so that times are worked out once for each.

`layouts` is how many ways there are to number its chips, of which a job takes the one that suits
it. `allreduce` is the seconds for each byte of a long AllReduce among them all.
"""


def allreduce_s(network: Network, message_bytes: float) -> float:
    """One AllReduce among all the chips, which halves and then doubles its partners."""
    return message_bytes * network.allreduce + 2 * log2(network.chips) * network.latency_s


@lru_cache(maxsize=4096)
def divisors(number: int) -> tuple[int, ...]:
    small = [each for each in range(1, isqrt(number) + 1) if not number % each]
    return tuple(sorted({*small, *(number // each for each in small)}))


@lru_cache(maxsize=4096)
def _axis_orders(dims: Dims, lit: Lit) -> tuple[tuple[int, ...], ...]:
    """Orders in which to fill the axes. The empty one grows a box along all of them in turn."""
    axes = [axis for axis in range(3) if dims[axis] > 1]
    alike = {
        tuple((dims[axis], lit[axis]) for axis in order): order for order in permutations(axes)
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
def _torus_cost(
    dims: Dims, ports: Lit, twisted: bool, collective: Collective, size: int, stride: int, way: int
) -> tuple[float, float]:
    """A multiple of the time that one port takes over the message, and the hops."""
    order = _axis_orders(dims, ports)[way]
    apart = _box(dims, order, (1, 1, 1), stride)
    box = _box(dims, order, apart, size)
    sides = box[0] // apart[0], box[1] // apart[1], box[2] // apart[2]
    if not (axes := [axis for axis in range(3) if sides[axis] > 1]):
        return 0.0, 0.0
    # A twisted axis closes only for a group that also holds the long axes, where it lands.
    long_axes = [axis for axis in range(3) if dims[axis] > min(dims)]
    lands = not twisted or all(sides[axis] == dims[axis] for axis in long_axes)
    across, lit, widths, hops = [0.0] * 3, [0.0] * 3, [0.0] * 3, 0.0
    for axis in axes:
        closed, links = ring(dims[axis], ports[axis])
        closed = closed and box[axis] == dims[axis] and (lands or axis in long_axes)
        widths[axis] = links / apart[axis]
        across[axis] = widths[axis] * (1 + closed)
        lit[axis] = 2 * widths[axis] * (1 if closed else 1 - 1 / sides[axis])
        hops += box[axis] / 2 if closed else box[axis] - apart[axis]
    if collective == "all_reduce":
        return transfer_time(sides, (lit[0], lit[1], lit[2])), 2 * hops
    if collective == "gather":
        # As in `transfer_time`, but the chip at the end of an open ring is fed from one side.
        groups = (group for count in (1, 2, 3) for group in combinations(axes, count))
        times = ((prod(sides[a] for a in g) - 1) / sum(across[a] for a in g) for g in groups)
        return max(times) / prod(sides), hops
    if collective == "send":
        return max(1 / widths[axis] for axis in axes), max(apart[axis] for axis in axes)
    time = forwarding_time(sides, (across[0], across[1], across[2]))
    if twisted and sides == dims:
        time = max(twisted_loads(dims)[axis] / widths[axis] for axis in axes)
    return time, hops
