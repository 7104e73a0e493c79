"""Best fit in the one fixed torus of a `static` pod.

A pod's free servers are one bitmask. Rotating it along an axis and intersecting gives, in a few
steps, every offset at which a box is free. The best offset has the fewest free servers against its
faces: it fills a hole, and leaves the open space in one piece.
"""

from functools import lru_cache
from math import prod

from lightloom.cluster.geometry import Geometry
from lightloom.cluster.placement import Placement
from lightloom.cluster.rack import Rack, bits, cells, divided, index_of, point_of, remainder
from lightloom.cluster.shapes import Dims, Shape, SliceRequest
from lightloom.cluster.state import ClusterState
from lightloom.cluster.torus import TorusBox
from lightloom.slices.legal import grid_dims


def place_in_torus(state: ClusterState, request: SliceRequest) -> Placement | None:
    """Place a request of whole servers, trying every orientation and offset of each shape."""
    geometry, layout = state.geometry, state.geometry.rack
    torus = _server_torus(layout, geometry.static_torus)
    pods = sorted(range(geometry.spec.pods), key=state.pod_free_chips.__getitem__)
    for shape in request.shapes:
        for pod in pods:
            if state.pod_free_chips[pod] < request.chips:
                continue
            racks = geometry.pod_racks(pod)
            free = 0
            for rack, shift in zip(racks, torus.rack_shifts, strict=True):
                free |= _spread(torus, state.whole[rack]) << shift
            for *_, dims, origin in _ranked(torus, shape, free):
                box = _box(geometry, racks, dims, point_of(origin, torus.dims))
                if state.is_free(box.holds):
                    return box
    return None


class _ServerTorus:
    def __init__(self, rack: Rack, grid: Dims) -> None:
        self.rack = rack
        self.dims = divided(grid_dims(rack, grid), rack.server_shape)
        self.everything = (1 << prod(self.dims)) - 1
        self.rack_shifts = [
            index_of(divided(grid_dims(rack, at), rack.server_shape), self.dims)
            for at in cells(grid)
        ]

    def pull(self, servers: int, axis: int, by: int) -> int:
        """The servers that have one of `servers` `by` steps ahead of them."""
        side, stride = self.dims[axis], prod(self.dims[:axis])
        by %= side
        unwrapped = _before(self, axis, side - by)
        wrapped = self.everything ^ unwrapped
        return servers >> by * stride & unwrapped | servers << (side - by) * stride & wrapped


_server_torus = lru_cache(maxsize=64)(_ServerTorus)


@lru_cache(maxsize=1 << 12)
def _before(torus: _ServerTorus, axis: int, limit: int) -> int:
    """The servers whose coordinate on `axis` is below `limit`."""
    stride = prod(torus.dims[:axis])
    period = (1 << stride * torus.dims[axis]) - 1
    return torus.everything // period * ((1 << stride * limit) - 1)


@lru_cache(maxsize=1 << 16)
def _spread(torus: _ServerTorus, whole: int) -> int:
    """A rack's free servers, in the numbering of the pod's torus."""
    grid = torus.rack.server_grid
    return sum(1 << index_of(point_of(at, grid), torus.dims) for at in torus.rack.servers_in(whole))


@lru_cache(maxsize=256)
def _ranked(torus: _ServerTorus, shape: Shape, free: int) -> list[tuple[float, int, Dims, int]]:
    """The free boxes: those that light most ports first, then those that fit most snugly."""
    found = []
    for dims in shape.orientations():
        box = divided(dims, torus.rack.server_shape)
        if any(remainder(dims, torus.rack.server_shape)) or any(map(int.__gt__, box, torus.dims)):
            continue
        origins, dark_ports = free, 0.0
        for axis, side in enumerate(box):
            covered = 1
            while origins and covered < side:
                step = min(covered, side - covered)
                origins &= torus.pull(origins, axis, step)
                covered += step
            if side == torus.dims[axis]:
                origins &= _before(torus, axis, 1)
            else:
                dark_ports += 2 / dims[axis]
        found += [
            (round(dark_ports, 9), (_faces(torus, box, origin) & free).bit_count(), dims, origin)
            for origin in bits(origins)
        ]
    return sorted(found)


@lru_cache(maxsize=1 << 17)
def _faces(torus: _ServerTorus, box: Dims, origin: int) -> int:
    """The servers that touch a face of the box."""
    faces = _faces_at_zero(torus, box)
    for axis, start in enumerate(point_of(origin, torus.dims)):
        faces = torus.pull(faces, axis, -start)
    return faces


@lru_cache(maxsize=1 << 12)
def _faces_at_zero(torus: _ServerTorus, box: Dims) -> int:
    inside = _before(torus, 0, box[0]) & _before(torus, 1, box[1]) & _before(torus, 2, box[2])
    faces = 0
    for axis in range(3):
        faces |= torus.pull(inside, axis, 1) | torus.pull(inside, axis, -1)
    return faces & ~inside


def _box(geometry: Geometry, racks: range, dims: Dims, server: Dims) -> TorusBox:
    x, y, z = (at * side for at, side in zip(server, geometry.rack.server_shape, strict=True))
    return TorusBox(geometry, tuple(racks), geometry.static_torus, dims, (x, y, z))
