"""The boxes that a torus of racks can be cut into."""

from functools import lru_cache
from math import prod

from lightloom.machine.geometry import Geometry
from lightloom.machine.rack import Rack, cells, divided, remainder, surface
from lightloom.machine.shapes import Dims, Shape


@lru_cache(maxsize=1 << 12)
def shapes_inside(rack: Rack) -> tuple[Shape, ...]:
    """The legal shapes smaller than a rack, the smallest and then the most cubic first."""
    shapes = {Shape.of(*box) for box in (*boxes_of_chips(rack), *boxes_of_servers(rack))}
    return tuple(sorted(shapes, key=lambda shape: (shape.chips, surface(shape.dims), shape.dims)))


def boxes_of_chips(rack: Rack) -> list[Dims]:
    """The boxes that are a part of one server."""
    return [(x + 1, y + 1, z + 1) for x, y, z in cells(rack.server_shape)][:-1]


def boxes_of_servers(rack: Rack) -> list[Dims]:
    """The boxes of whole servers that are a part of one rack, in chips."""
    wide, deep, high = rack.server_shape
    counts = cells(rack.server_grid)[:-1]
    return [((x + 1) * wide, (y + 1) * deep, (z + 1) * high) for x, y, z in counts]


@lru_cache(maxsize=1 << 12)
def rack_layout(rack: Rack, shape: Shape) -> tuple[Dims, Dims]:
    """The grid of racks that the switches make for a legal shape, and its size in chips."""
    grid = rack_grids(rack, shape)[0]
    return grid, grid_dims(rack, grid)


def rack_grids(rack: Rack, shape: Shape) -> list[Dims]:
    """The ways to lay `shape` out as whole racks."""
    whole = [dims for dims in shape.orientations() if remainder(dims, rack.shape) == (0, 0, 0)]
    return [divided(dims, rack.shape) for dims in whole]


def grid_dims(rack: Rack, grid: Dims) -> Dims:
    """The size in chips of a grid of racks."""
    return grid[0] * rack.shape[0], grid[1] * rack.shape[1], grid[2] * rack.shape[2]


def legal_sizes(geometry: Geometry, most_chips: int) -> list[int]:
    """The sizes up to `most_chips` that may be legal, the largest first."""
    rack_chips = prod(geometry.rack.shape)
    sizes = {shape.chips for shape in shapes_inside(geometry.rack) if shape.chips <= most_chips}
    return sorted(sizes | set(range(rack_chips, most_chips + 1, rack_chips)), reverse=True)
