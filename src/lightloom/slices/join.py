"""Joining servers of a rack that someone else has chosen, whatever their count.

The shapes are tried from the fastest AllReduce down: the rack's own boxes, then rings of servers
with ever fewer circuits at each step. All but the thinnest leave a fiber free in each bundle that
leads to another server, so that whoever comes next can still be joined.
"""

from collections.abc import Iterator
from functools import lru_cache
from math import prod

from lightloom.machine.collective import transfer_time
from lightloom.machine.placement import Wiring
from lightloom.machine.rack import Rack, cells
from lightloom.machine.spec import PORTS_PER_CHIP
from lightloom.slices.legal import shapes_inside
from lightloom.slices.stitch import stitch_template
from lightloom.slices.templates import Template, ring_template, spanning_axes, templates_for


def join_servers(rack: Rack, chips: int, strands: int) -> Wiring | None:
    """Wire all the servers in `chips`, using only `strands`. None is no proof."""
    templates = _templates(rack, chips.bit_count() // rack.server_chips)
    spared = strands & ~_kept_free(rack, chips, strands)
    for template in templates:
        if wiring := stitch_template(rack, template, chips, spared, briefly=True):
            return wiring
    for template in sorted(templates, key=lambda each: len(each.crossings))[1::-1]:
        if wiring := stitch_template(rack, template, chips, strands):
            return wiring
    return None


def _kept_free(rack: Rack, chips: int, strands: int) -> int:
    """The free fiber of least loss in each bundle that does not join two of these servers."""
    own, kept = set(rack.servers_in(chips)), 0
    for ends, bundle in rack.bundles.items():
        if not own.issuperset(ends):
            masks = (sum(1 << strand for strand in fiber) for fiber in sorted(bundle, key=len))
            kept |= next((mask for mask in masks if strands & mask == mask), 0)
    return kept


@lru_cache(maxsize=1 << 10)
def _templates(rack: Rack, servers: int) -> list[Template]:
    """The fastest first, then the shortest rings. Each needs fewer fibers than the last."""
    shapes = [each for each in shapes_inside(rack) if each.chips == servers * rack.server_chips]
    options = [template for shape in shapes for template in templates_for(rack, shape)]
    useful: list[Template] = []
    for template in sorted([*options, *_rings(rack, servers)], key=_rank):
        if not useful or len(template.crossings) < len(useful[-1].crossings):
            useful.append(template)
    return useful


def _rank(template: Template) -> tuple[float, int, int]:
    time = round(transfer_time(template.dims, template.lit), 9)
    return time, sum(template.dims), len(template.crossings)


def _rings(rack: Rack, servers: int) -> Iterator[Template]:
    size = rack.server_chips
    tiles = [(x + 1, y + 1, z + 1) for x, y, z in cells((size, size, size))]
    widths = range(1, PORTS_PER_CHIP // 2 + 1) if rack.spec.turn_ports else (1,)
    for tile in (each for each in tiles if prod(each) == size and each[0] <= each[1]):
        rings = (ring_template(rack, tile, servers, width, closed=True) for width in widths)
        yield from filter(None, rings)
    chips = servers * size
    may_stay_open = chips < rack.chips and not spanning_axes(rack, (1, 1, chips))
    if may_stay_open and (line := ring_template(rack, (1, 1, size), servers, 1, closed=False)):
        yield line
