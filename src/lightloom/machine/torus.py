"""A box of chips in a torus of racks, wired by the torus's own fibers."""

from collections.abc import Collection, Iterable
from functools import lru_cache
from itertools import product
from math import prod

from lightloom.machine.geometry import Geometry
from lightloom.machine.links import Link, Lit
from lightloom.machine.placement import Hold, Placement, Route
from lightloom.machine.rack import Rack, bits, divided, index_of, moved_to, point_of, remainder
from lightloom.machine.shapes import Dims

# Along one axis of one rack: the coordinates inside the box, those with a link in the + direction,
# and whether a link leaves the low face.
_Span = tuple[tuple[int, ...], tuple[int, ...], bool]
# A box's sides, those of the torus that it lies in, and whether it is twisted.
_Sides = tuple[Dims, Dims, bool]
_MOST_CHIPS_REMEMBERED = 512


class TorusBox(Placement):
    """`dims` chips from `origin`, in a torus made of `racks`, laid out as `grid`.

    An axis wraps around when the box spans it. That serves a box of the `static` torus, a box of
    one `ocs` rack, and whole racks that the switches have made into a torus of their own.
    """

    __slots__ = ("_extent", "grid", "origin", "racks")

    def __init__(
        self,
        geometry: Geometry,
        racks: tuple[int, ...],
        grid: Dims,
        dims: Dims,
        origin: Dims = (0, 0, 0),
        twisted: bool = False,
    ) -> None:
        self.geometry, self.dims, self.twisted = geometry, dims, twisted
        self.racks, self.grid, self.origin = racks, grid, origin
        self._extent, self.lit, blocks = _plan(geometry.rack, grid, dims, origin)
        self.holds = tuple([(racks[block], chips, strands) for block, chips, strands in blocks])

    def chip(self, position: int) -> int:
        rack, at = self._locate(position)
        return rack * self.geometry.chip_stride + self.geometry.rack.chip_at(at)

    def route(self, link: Link) -> Route:
        layout, stride = self.geometry.rack, self.geometry.strand_stride
        rack, at = self._locate(link.a)
        strand = layout.onward.get((at, link.axis))
        if strand is None:
            return ()
        if layout.strands[strand].switch is None:
            return (rack * stride + strand,)
        far_rack, far = self._locate(link.b)
        return rack * stride + strand, far_rack * stride + layout.backward[far, link.axis]

    def links(self) -> Iterable[Link]:
        sides, positions = self._sides, range(prod(self.dims))
        links = (_link(sides, at, axis, 1) for at in positions for axis in range(3))
        return list(filter(None, links))

    def routes(self) -> dict[Link, Route]:
        if prod(self.dims) > _MOST_CHIPS_REMEMBERED:
            return super().routes()
        racks, stride = self.racks, self.geometry.strand_stride
        known = _routes(self.geometry, len(racks), self.grid, self.dims, self.origin, self.twisted)
        return {
            link: route
            and tuple([racks[each // stride] * stride + each % stride for each in route])
            for link, route in known.items()
        }

    # These three look parts up, as a walk through a slice of many racks would slow each repair.

    def positions_on(self, rack: int, chips: int) -> list[int]:
        places = self.geometry.rack.chip_places
        return [self._position(rack, places[chip]) for chip in bits(chips & self._held(rack)[1])]

    def links_at(self, positions: Collection[int]) -> list[Link]:
        sides = self._sides
        return list(dict.fromkeys([link for at in positions for link in _links_at(sides, at)]))

    def links_on(self, rack: int, strands: int) -> list[Link]:
        places = self.geometry.rack.strand_places
        ends = (places[strand] for strand in bits(strands & self._held(rack)[2]))
        links = (_link(self._sides, self._position(rack, at), axis, by) for at, axis, by in ends)
        return list(dict.fromkeys(filter(None, links)))

    @property
    def _sides(self) -> _Sides:
        return self.dims, self._extent, self.twisted

    def _held(self, rack: int) -> Hold:
        return next((hold for hold in self.holds if hold[0] == rack), (rack, 0, 0))

    def _position(self, rack: int, at: Dims) -> int:
        corner, shape = point_of(self.racks.index(rack), self.grid), self.geometry.rack.shape
        x, y, z = (corner[axis] * shape[axis] + at[axis] - self.origin[axis] for axis in range(3))
        return index_of(remainder((x, y, z), self._extent), self.dims)

    def _locate(self, position: int) -> tuple[int, Dims]:
        x, y, z = point_of(position, self.dims)
        origin, shape = self.origin, self.geometry.rack.shape
        at = remainder((origin[0] + x, origin[1] + y, origin[2] + z), self._extent)
        return self.racks[index_of(divided(at, shape), self.grid)], remainder(at, shape)


@lru_cache(maxsize=1 << 13)
def _links_at(sides: _Sides, position: int) -> tuple[Link, ...]:
    links = (_link(sides, position, axis, by) for axis in range(3) for by in (1, -1))
    return tuple(filter(None, links))


def _link(sides: _Sides, position: int, axis: int, by: int) -> Link | None:
    other = _step(sides, position, axis, by)
    if other is None:
        return None
    a, b = (position, other) if by > 0 else (other, position)
    return Link(a, 2 * axis, b, 2 * axis + 1, axis)


def _step(sides: _Sides, position: int, axis: int, by: int) -> int | None:
    dims, extent, twisted = sides
    at, side = point_of(position, dims), dims[axis]
    if 0 <= at[axis] + by < side:
        return index_of(moved_to(at, axis, at[axis] + by), dims)
    if side == 1 or side < extent[axis]:
        return None
    at = moved_to(at, axis, (at[axis] + by) % side)
    if twisted and side == min(dims):
        # Wrapping round a short axis lands halfway along each long one (Camara et al., 2010).
        for other in range(3):
            if dims[other] > side:
                at = moved_to(at, other, (at[other] + side) % dims[other])
    return index_of(at, dims)


@lru_cache(maxsize=64)
def _routes(
    geometry: Geometry, racks: int, grid: Dims, dims: Dims, origin: Dims, twisted: bool
) -> dict[Link, Route]:
    """A box's routes, with each rack numbered by its place in the grid."""
    return Placement.routes(TorusBox(geometry, tuple(range(racks)), grid, dims, origin, twisted))


@lru_cache(maxsize=1 << 14)
def _plan(rack: Rack, grid: Dims, dims: Dims, origin: Dims) -> tuple[Dims, Lit, list[Hold]]:
    """The torus's sides, the box's lit ports, and its holds, each rack by its place in the grid."""
    extent = grid[0] * rack.shape[0], grid[1] * rack.shape[1], grid[2] * rack.shape[2]
    x_lit, y_lit, z_lit = (
        2 * (side if side == whole > 1 else side - 1) / side
        for side, whole in zip(dims, extent, strict=True)
    )
    spans = [_spans(*each) for each in zip(rack.shape, grid, dims, origin, strict=True)]
    blocks = [
        (index_of((x, y, z), grid), *_masks(rack, (spans[0][x], spans[1][y], spans[2][z])))
        for z, y, x in product(*reversed(spans))
    ]
    return extent, (x_lit, y_lit, z_lit), blocks


@lru_cache(maxsize=1 << 12)
def _spans(rack_side: int, racks: int, side: int, start: int) -> dict[int, _Span]:
    extent = rack_side * racks
    inside = [(start + step) % extent for step in range(side)]
    linked = set(inside if side == extent > 1 else inside[:-1])
    spans = {}
    for block in sorted({at // rack_side for at in inside}):
        first = block * rack_side
        own = [at for at in range(first, first + rack_side) if (at - start) % extent < side]
        spans[block] = (
            tuple(at - first for at in own),
            tuple(at - first for at in own if at in linked),
            (first - 1) % extent in linked,
        )
    return spans


@lru_cache(maxsize=1 << 14)
def _masks(rack: Rack, spans: tuple[_Span, _Span, _Span]) -> tuple[int, int]:
    chips = strands = 0
    for at in product(spans[0][0], spans[1][0], spans[2][0]):
        chips |= 1 << rack.chip_at(at)
        for axis, (_, linked, from_low_face) in enumerate(spans):
            if at[axis] in linked and (at, axis) in rack.onward:
                strands |= 1 << rack.onward[at, axis]
            if from_low_face and at[axis] == 0:
                strands |= 1 << rack.backward[at, axis]
    return chips, strands
