"""Best fit in the one fixed torus of a `static` pod.

A pod's free servers are one bitmask. Rotating it along an axis and intersecting gives, in a few
steps, every offset at which a box is free. The best box lights the most ports, and then has the
fewest free servers against its faces: it fills a hole, and leaves the open space in one piece.

The search starts from the offsets at which a block is free: a rack's worth of servers for a shape
of whole racks, and one server for any other.
"""

import heapq
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import compress, groupby, product
from math import prod
from operator import attrgetter, ne

import numpy as np
from numpy.typing import NDArray

from lightloom.machine.geometry import Geometry
from lightloom.machine.placement import Hold, Placement
from lightloom.machine.rack import Rack, bits, cells, divided, index_of, point_of, remainder
from lightloom.machine.shapes import Dims, Shape, SliceRequest
from lightloom.machine.state import ClusterState
from lightloom.machine.torus import TorusBox
from lightloom.slices.legal import grid_dims

# Up to this many offsets are scored one by one, and more all at once.
_FEW = 4

_Sums = NDArray[np.float32]
_Rotation = tuple[int, int, int, int]
"""A shift down and the bits that it fills; a shift up, for those that wrap, and theirs."""


class BoxFinder:
    """Places requests of whole servers in one cluster, at any orientation and offset."""

    def __init__(self, geometry: Geometry) -> None:
        self._geometry = geometry
        self._torus = _server_torus(geometry.rack, geometry.static_torus)
        self._pods = [tuple(geometry.pod_racks(pod)) for pod in range(geometry.spec.pods)]
        # Few racks change between calls, so each pod's mask is mended and not built again.
        self._seen = [0] * geometry.racks
        self._free = [0] * geometry.spec.pods
        self._avoided: tuple[Hold, ...] = ()
        self._fence = self._free.copy()
        self._barren: dict[tuple[SliceRequest, int, bool], int] = {}
        """The blocks among which a request last found no box, and so will find none among fewer."""

    def place(
        self, state: ClusterState, request: SliceRequest, avoid: tuple[Hold, ...]
    ) -> Placement | None:
        room = state.pod_free_chips.copy()
        for rack, chips, _ in avoid:
            room[rack // self._geometry.spec.racks] -= (state.free[rack] & chips).bit_count()
        pods = [pod for pod, chips in enumerate(room) if chips >= request.chips]
        if not pods:
            return None
        pods.sort(key=room.__getitem__)
        torus, whole, fence = self._torus, self._free_servers(state.whole), self._fenced(avoid)
        steps = torus.rack_steps if request.chips >= torus.rack.chips else ()
        searches = []
        for pod in pods:
            free = whole[pod] & ~fence[pod]
            blocks = _eroded(free, steps)
            if blocks & ~self._barren.get((request, pod, not avoid), 0):
                searches.append((pod, free, blocks))
        barren = searches
        for shape, (pod, free, blocks) in product(request.shapes, searches):
            for dims, origin in _ranked(torus, shape, free, blocks):
                box = self._box(pod, dims, origin)
                if state.is_free(box.holds):
                    return box
                barren = []
        for pod, _, blocks in barren:
            self._barren[request, pod, not avoid] = blocks
        return None

    def touching(self, state: ClusterState, holds: tuple[Hold, ...]) -> int:
        """The free servers against the faces of a box."""
        torus, racks = self._torus, self._geometry.spec.racks
        box = sum(_spread(torus, chips) << torus.rack_shifts[at % racks] for at, chips, _ in holds)
        free = self._free_servers(state.whole)[holds[0][0] // racks]
        return (torus.around(box) & free).bit_count()

    def _free_servers(self, whole: list[int]) -> list[int]:
        seen, torus, racks = self._seen, self._torus, self._geometry.spec.racks
        for rack in compress(range(len(seen)), map(ne, seen, whole)):
            changed = _spread(torus, seen[rack] ^ whole[rack])
            self._free[rack // racks] ^= changed << torus.rack_shifts[rack % racks]
            seen[rack] = whole[rack]
        return self._free

    def _fenced(self, avoid: tuple[Hold, ...]) -> list[int]:
        """The servers with a chip in `avoid`. A box off those uses none of its fibers either."""
        if not avoid:
            return [0] * len(self._pods)
        if avoid is not self._avoided:
            self._avoided, self._fence = avoid, [0] * len(self._pods)
            for rack, chips, _ in avoid:
                pod, place = divmod(rack, self._geometry.spec.racks)
                self._fence[pod] |= _spread(self._torus, chips) << self._torus.rack_shifts[place]
        return self._fence

    def _box(self, pod: int, dims: Dims, origin: int) -> TorusBox:
        geometry, server = self._geometry, point_of(origin, self._torus.dims)
        x, y, z = (at * side for at, side in zip(server, geometry.rack.server_shape, strict=True))
        return TorusBox(geometry, self._pods[pod], geometry.static_torus, dims, (x, y, z))


class _ServerTorus:
    def __init__(self, rack: Rack, grid: Dims) -> None:
        self.rack = rack
        self.dims = divided(grid_dims(rack, grid), rack.server_shape)
        self.servers = prod(self.dims)
        self.rack_shifts = [
            index_of(divided(grid_dims(rack, at), rack.server_shape), self.dims)
            for at in cells(grid)
        ]
        self.rotations = [
            [self._rotation(axis, by) for by in range(side)] for axis, side in enumerate(self.dims)
        ]
        """For each axis and count: takes servers to those that have one so many steps ahead."""
        self.rack_steps = self.steps((1, 1, 1), rack.server_grid)

    def steps(self, block: Dims, box: Dims) -> list[_Rotation]:
        """From the offsets at which a `block` of servers is free, to those at which `box` is."""
        steps = []
        for rotations, covered, side in zip(self.rotations, block, box, strict=True):
            while covered < side:
                steps.append(rotations[min(covered, side - covered)])
                covered += min(covered, side - covered)
        return steps

    def around(self, servers: int) -> int:
        """The neighbours of these servers."""
        near = 0
        for rotations in self.rotations:
            near |= _rotated(servers, rotations[1 % len(rotations)])
            near |= _rotated(servers, rotations[-1])
        return near & ~servers

    def before(self, axis: int, limit: int) -> int:
        """The servers whose coordinate on `axis` is below `limit`."""
        stride = prod(self.dims[:axis])
        period = (1 << stride * self.dims[axis]) - 1
        return ((1 << self.servers) - 1) // period * ((1 << stride * limit) - 1)

    def _rotation(self, axis: int, by: int) -> _Rotation:
        side, stride = self.dims[axis], prod(self.dims[:axis])
        unwrapped = self.before(axis, side - by)
        return by * stride, unwrapped, (side - by) * stride, self.before(axis, side) ^ unwrapped

    def unpack(self, servers: int) -> NDArray[np.uint8]:
        packed = np.frombuffer(servers.to_bytes(-(-self.servers // 8), "little"), np.uint8)
        return np.unpackbits(packed, count=self.servers, bitorder="little")


_server_torus = lru_cache(maxsize=16)(_ServerTorus)


def _rotated(servers: int, rotation: _Rotation) -> int:
    down, unwrapped, up, wrapped = rotation
    return servers >> down & unwrapped | servers << up & wrapped


def _eroded(offsets: int, steps: Sequence[_Rotation]) -> int:
    for down, unwrapped, up, wrapped in steps:
        if not (offsets := offsets & (offsets >> down & unwrapped | offsets << up & wrapped)):
            break
    return offsets


class _Box:
    """One orientation of a shape, in a torus of servers."""

    def __init__(self, torus: _ServerTorus, dims: Dims) -> None:
        self.torus, self.dims = torus, dims
        sides = divided(dims, torus.rack.server_shape)
        of_racks = prod(dims) >= torus.rack.chips
        self._steps = torus.steps(torus.rack.server_grid if of_racks else (1, 1, 1), sides)
        self._offsets = inside = (1 << torus.servers) - 1
        dark_ports, self._sides = 0.0, sides
        for axis, (side, extent) in enumerate(zip(sides, torus.dims, strict=True)):
            if side == extent:
                self._offsets &= torus.before(axis, 1)
            else:
                dark_ports += 2 / dims[axis]
            inside &= torus.before(axis, side)
        self.dark_ports = round(dark_ports, 9)
        self._faces = torus.around(inside)

    def origins(self, blocks: int) -> int:
        return _eroded(blocks, self._steps) & self._offsets

    def by_snugness(self, free: int, origins: int) -> Iterator[tuple[int, Dims, int]]:
        """Each origin, behind the count of free servers that touch the box there: fewest first."""
        if origins.bit_count() <= _FEW:
            yield from sorted((self._touching(free, at), self.dims, at) for at in bits(origins))
            return
        places = self.torus.unpack(origins).nonzero()[0]
        counts = self._touching_everywhere(free)[places]
        best = counts.argmin()
        yield int(counts[best]), self.dims, int(places[best])
        for at in counts.argsort(kind="stable")[1:]:
            yield int(counts[at]), self.dims, int(places[at])

    def _touching(self, free: int, origin: int) -> int:
        for rotations, by in zip(
            self.torus.rotations, point_of(origin, self.torus.dims), strict=True
        ):
            free = _rotated(free, rotations[by])
        return (free & self._faces).bit_count()

    def _touching_everywhere(self, free: int) -> _Sums:
        """Each pair of faces is a sum beside the box on one axis, and within it on the others."""
        (wide, deep, high), (x, y, z) = self.torus.dims, self._sides
        layers = self.torus.unpack(free).reshape(high, -1) @ _across_layer(wide, deep, x, y)
        counts: _Sums = _through_layers(high, z) @ layers.reshape(2 * high, -1)
        return counts.ravel()


def _along(extent: int, side: int) -> tuple[_Sums, _Sums]:
    """For each start on an axis, a row of the places within a box, and of those beside it."""
    ahead = (np.arange(extent) - np.arange(extent)[:, None]) % extent
    beside = (ahead >= side) & ((ahead == side) | (ahead == extent - 1))
    return (ahead < side).astype(np.float32), beside.astype(np.float32)


@lru_cache(maxsize=64)
def _across_layer(wide: int, deep: int, x: int, y: int) -> _Sums:
    """Takes a layer of servers to its sums around each rectangle, and then to those inside."""
    (x_in, x_out), (y_in, y_out) = _along(wide, x), _along(deep, y)
    around, inside = np.kron(y_in, x_out) + np.kron(y_out, x_in), np.kron(y_in, x_in)
    return np.hstack([around.T, inside.T]).astype(np.float32)


@lru_cache(maxsize=16)
def _through_layers(high: int, z: int) -> _Sums:
    """Adds the sums around, in the box's own layers, and those inside, in the two beside it."""
    return np.stack(_along(high, z), axis=-1).reshape(high, -1)


@lru_cache(maxsize=1 << 16)
def _spread(torus: _ServerTorus, chips: int) -> int:
    """The servers of a rack that have any of `chips`, in the numbering of the pod's torus."""
    grid = torus.rack.server_grid
    return sum(1 << index_of(point_of(at, grid), torus.dims) for at in torus.rack.servers_in(chips))


@lru_cache(maxsize=1 << 10)
def _orientations(torus: _ServerTorus, shape: Shape) -> Sequence[Sequence[_Box]]:
    """Those that fit the torus, in groups that light equally many ports, the most first."""
    server = torus.rack.server_shape
    boxes = [
        _Box(torus, dims)
        for dims in shape.orientations()
        if not any(remainder(dims, server))
        and all(map(int.__le__, divided(dims, server), torus.dims))
    ]
    dark_ports = attrgetter("dark_ports")
    return [list(group) for _, group in groupby(sorted(boxes, key=dark_ports), dark_ports)]


def _ranked(
    torus: _ServerTorus, shape: Shape, free: int, blocks: int
) -> Iterator[tuple[Dims, int]]:
    """The free boxes, the best first."""
    for group in _orientations(torus, shape):
        if found := [box.by_snugness(free, at) for box in group if (at := box.origins(blocks))]:
            for _, dims, origin in heapq.merge(*found):
                yield dims, origin
