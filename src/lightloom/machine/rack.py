"""One rack's hardware, numbered so that any set of chips or of strands is one bitmask.

A strand is a piece of glass that carries one circuit: a plain fiber between two servers, or the
lead from a face of the rack to one port of a circuit switch. A wrap-around fiber is the two leads
that the rack's faces have on one switch. A spare server may have a lead there too. In a rack of
domains, strand `n` is the uplink of chip `n`.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product
from math import prod

from lightloom import limits
from lightloom.errors import InputError
from lightloom.machine.shapes import Dims
from lightloom.machine.spec import ClusterSpec, DomainSpec, Equipment, LinkRates, ScaleUp

_RACK_CHIPS = 64
"""Small domains share a rack, up to so many chips."""


def bits(mask: int) -> Iterator[int]:
    """The numbers of the bits that are set, lowest first."""
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


def cells(dims: Dims) -> list[Dims]:
    """Every point of a box, x varying fastest."""
    return [(x, y, z) for z, y, x in product(*map(range, reversed(dims)))]


def index_of(at: Dims, dims: Dims) -> int:
    """Where `at` stands in `cells(dims)`."""
    return at[0] + dims[0] * (at[1] + dims[1] * at[2])


def point_of(index: int, dims: Dims) -> Dims:
    """The inverse of `index_of`."""
    return index % dims[0], index // dims[0] % dims[1], index // (dims[0] * dims[1])


def moved_to(at: Dims, axis: int, value: int) -> Dims:
    """`at`, with one coordinate replaced."""
    x, y, z = (value if each == axis else at[each] for each in range(3))
    return x, y, z


def divided(dims: Dims, by: Dims) -> Dims:
    return dims[0] // by[0], dims[1] // by[1], dims[2] // by[2]


def remainder(dims: Dims, by: Dims) -> Dims:
    return dims[0] % by[0], dims[1] % by[1], dims[2] % by[2]


def most_cubic_boxes(volume: int) -> list[Dims]:
    """Every box of this volume, with ascending sides, the least surface first."""
    sides = [side for side in range(1, volume + 1) if volume % side == 0]
    boxes = [
        (x, y, volume // (x * y))
        for x, y in product(sides, sides)
        if x <= y and volume % (x * y) == 0 and x * y * y <= volume
    ]
    return sorted(boxes, key=surface)


def surface(dims: Dims) -> int:
    return dims[0] * dims[1] + dims[1] * dims[2] + dims[0] * dims[2]


@dataclass(frozen=True, slots=True)
class Strand:
    """A fiber from `server` to `far_server`, a lead to a port of `switch`, or else an uplink."""

    server: int
    far_server: int | None = None
    switch: int | None = None


class Rack:
    """The chips and strands that every rack of a cluster has. Get one from `rack_of`."""

    def __init__(self, spec: ScaleUp, equipment: Equipment) -> None:
        self.equipment, spare_servers = equipment, 0
        if isinstance(spec, DomainSpec):
            self.chips, self.server_chips = spec.chips, spec.server_chips
        else:
            # Only a rack of a pod is a box, with these.
            self.spec, self.shape, self.chips = spec, spec.rack_shape, prod(spec.rack_shape)
            limits.RACK_CHIPS.check(self.chips, "cluster.rack_shape")
            self.server_shape = _server_shape(spec, equipment)
            self.server_grid = divided(self.shape, self.server_shape)
            self.server_chips = prod(self.server_shape)
            self.chip_places = {self.chip_at(at): at for at in cells(self.shape)}
            spare_servers = spec.spare_servers if equipment.interposers else 0
        self.servers = self.chips // self.server_chips
        self.slots = self.servers + spare_servers

        self.ordinary_chips = (1 << self.chips) - 1
        self.all_chips = (1 << self.slots * self.server_chips) - 1
        self.spare_chips = self.all_chips ^ self.ordinary_chips
        self.server_mask = (1 << self.server_chips) - 1

        self.strands: list[Strand] = []
        self.onward: dict[tuple[Dims, int], int] = {}
        """The strand that leaves a chip in the + direction of an axis, if it leaves the server."""
        self.backward: dict[tuple[Dims, int], int] = {}
        """The lead that leaves a chip of a low face in the - direction."""
        self.bundles: dict[tuple[int, int], list[tuple[int, ...]]] = {}
        """For two servers, the lower first, each fiber between them as its strands."""
        self.switches: list[tuple[int, int]] = []
        """For each switch, this rack's leads: from the low face, and from the high face."""
        if equipment.torus:
            self._lay_torus()
        self.torus_strands = (1 << len(self.strands)) - 1
        if equipment.uplinks:
            self.strands += [Strand(chip // self.server_chips) for chip in range(self.chips)]
        if equipment.interposers:
            self._lay_extra_fibers()
        self.ordinary_strands = (1 << len(self.strands)) - 1
        for spare, server in product(range(self.servers, self.slots), range(self.servers)):
            for _ in range(self.spec.spare_fibers):
                self._lay_fiber(server, spare)
        self.switch_leads = [list(pair) for pair in self.switches]
        """For each switch, those two leads and then any of the spare servers, in order of port."""
        for spare in (
            range(self.servers, self.slots) if spare_servers and self.spec.spare_leads else ()
        ):
            for switch, leads in enumerate(self.switch_leads):
                leads.append(len(self.strands))
                self.strands.append(Strand(spare, switch=switch))
        self.ports_per_switch = max(map(len, self.switch_leads), default=0)
        self.leads = sum(1 << lead for leads in self.switch_leads for lead in leads)
        self.spare_leads = self.leads & ~self.torus_strands
        self.all_strands = (1 << len(self.strands)) - 1

        self.strand_places = {
            strand: (at, axis, direction)
            for direction, leaving in ((1, self.onward), (-1, self.backward))
            for (at, axis), strand in leaving.items()
        }
        """For each strand of the torus: a chip that it leaves, the axis and the direction."""
        self.strands_at = [0] * self.slots
        for number, strand in enumerate(self.strands):
            for end in (strand.server, strand.far_server):
                if end is not None:
                    self.strands_at[end] |= 1 << number

    def server_at(self, at: Dims) -> int:
        return index_of(divided(at, self.server_shape), self.server_grid)

    def chip_at(self, at: Dims) -> int:
        inside = index_of(remainder(at, self.server_shape), self.server_shape)
        return self.server_at(at) * self.server_chips + inside

    def chips_of(self, server: int) -> int:
        return self.server_mask << server * self.server_chips

    def servers_in(self, chips: int) -> list[int]:
        """The servers that have any of `chips`."""
        return [server for server in range(self.slots) if chips & self.chips_of(server)]

    def whole_servers(self, chips: int) -> int:
        """Those of `chips` that make up whole servers."""
        return sum(own for own in map(self.chips_of, range(self.slots)) if chips & own == own)

    def _lay_torus(self) -> None:
        for axis, at in product(range(3), cells(self.shape)):
            ahead = moved_to(at, axis, (at[axis] + 1) % self.shape[axis])
            near, far = self.server_at(at), self.server_at(ahead)
            if ahead[axis] == 0:
                low, high = len(self.strands), len(self.strands) + 1
                self.strands += [Strand(end, switch=len(self.switches)) for end in (far, near)]
                self.switches.append((low, high))
                self.backward[ahead, axis], self.onward[at, axis] = low, high
                self._bundle(near, far).append((low, high) if far <= near else (high, low))
            elif near != far:
                self.onward[at, axis] = self._lay_fiber(near, far)

    def _lay_extra_fibers(self) -> None:
        for (near, far), fibers in self.bundles.items():
            if near == far:
                continue
            if len(fibers) > self.spec.fibers_per_pair:
                raise InputError(
                    f"cluster.fibers_per_pair is {self.spec.fibers_per_pair}, but the torus "
                    f"itself needs {len(fibers)} between some servers: set at least that"
                )
            for _ in range(self.spec.fibers_per_pair - len(fibers)):
                self._lay_fiber(near, far)

    def _lay_fiber(self, near: int, far: int) -> int:
        self._bundle(near, far).append((len(self.strands),))
        self.strands.append(Strand(near, far))
        return len(self.strands) - 1

    def _bundle(self, near: int, far: int) -> list[tuple[int, ...]]:
        return self.bundles.setdefault((min(near, far), max(near, far)), [])


def rack_of(spec: ScaleUp, equipment: Equipment) -> Rack:
    """The rack of `spec`. Clusters that differ only in size share one, and so share its caches."""
    spec = replace(spec, rates=LinkRates())
    if isinstance(spec, DomainSpec):
        counts = range(1, max(_RACK_CHIPS // spec.domain_chips, 1) + 1)
        most = max(count for count in counts if not spec.domains % count)
        return _shared_rack(replace(spec, domains=most), equipment)
    alone = replace(spec, racks=1, pods=1, switch_ports=None, span_pods=False, detours=False)
    return _shared_rack(alone, equipment)


_shared_rack = lru_cache(maxsize=32)(Rack)


def _server_shape(spec: ClusterSpec, equipment: Equipment) -> Dims:
    if not equipment.torus:
        setting = f"cluster.switched_server_chips {spec.switched_server_chips}"
        choices = [
            (x + 1, y + 1, z + 1)
            for x, y, z in cells(spec.rack_shape)
            if (x + 1) * (y + 1) * (z + 1) == spec.switched_server_chips
        ]
    else:
        setting = f"cluster.server_shape {spec.server_shape}"
        choices = [spec.server_shape]
    for shape in choices:
        if min(shape) > 0 and prod(shape) > 1 and remainder(spec.rack_shape, shape) == (0, 0, 0):
            return shape
    raise InputError(
        f"{setting} does not tile a rack of {spec.rack_shape}: "
        "choose a server of 2 or more chips that does"
    )
