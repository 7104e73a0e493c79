"""Slices of whole racks, in which spare servers may stand in for those that are out of service.

Placement and repair both wire such a slice afresh, from the plain torus of its racks and what they
have in stock. So the order in which faults came never decides whether it can be wired.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, islice
from math import prod

from lightloom.machine.geometry import Geometry
from lightloom.machine.links import Link
from lightloom.machine.placement import Hold, Patched, Placement, Route
from lightloom.machine.rack import Rack, bits, cells
from lightloom.machine.shapes import Dims, Shape
from lightloom.machine.state import ClusterState, Stock
from lightloom.machine.torus import TorusBox
from lightloom.slices.budget import Budget
from lightloom.slices.legal import grid_dims, rack_layout
from lightloom.slices.mend import mend
from lightloom.slices.stitch import find_stitching, wiring_from
from lightloom.slices.templates import template_of

_STEPS_FOR_A_RACK = 30_000
_STEPS_FOR_A_CLASH = 10_000
_MOST_CLASHES = 4
"""How often racks that could each be wired alone may fail together, before the search ends."""


def on_whole_racks(state: ClusterState, shape: Shape, avoid: tuple[Hold, ...]) -> Placement | None:
    """Free racks of one pod, which the circuit switches make into a torus."""
    geometry = state.geometry
    needed, vacant = shape.chips // geometry.rack.chips, _vacant(state)
    if vacant.bit_count() < needed:
        return None
    for rack, _, _ in avoid:
        vacant &= ~(1 << rack)
    for pod in _pods_with(geometry, vacant, needed):
        grid, dims = rack_layout(geometry.rack, shape)
        offers = _best_first(state, pod, grid, shape.twisted)
        racks = list(islice(offers, needed))
        if len(racks) < needed:
            continue
        if _is_intact(state, racks[-1]):
            return TorusBox(geometry, tuple(racks), grid, dims, twisted=shape.twisted)
        racks = [racks[turn] for turn in _keeping_apart(grid)]
        if found := _assemble(state, racks, offers, grid, shape.twisted):
            return found
    return None


def has_intact_racks(state: ClusterState, shape: Shape) -> bool:
    """Whether the first pod that `on_whole_racks` tries will do with no rack to mend."""
    needed = shape.chips // state.geometry.rack.chips
    first = next(iter(_pods_with(state.geometry, _vacant(state), needed)), 0)
    intact = (rack for rack in bits(first) if _is_intact(state, rack))
    return next(islice(intact, needed - 1, None), None) is not None


def repair_racks(state: ClusterState, placement: Placement) -> Placement | None:
    """Wire a slice on the racks that it has, with free ones in place of any that will not do.

    In `state`, the slice's own hardware has been given back.
    """
    box = placement.base if isinstance(placement, Patched) else placement
    assert isinstance(box, TorusBox)
    pod = state.geometry.pod_masks[box.racks[0] // state.geometry.spec.racks]
    others = _vacant(state) & pod & ~sum(1 << rack for rack in box.racks)
    offers = _best_first(state, others, box.grid, box.twisted)
    racks = []
    for own in box.racks:
        rack = own if _will_do(state, own, box.grid, box.twisted) else next(offers, None)
        if rack is None:
            return None
        racks.append(rack)
    return _assemble(state, racks, offers, box.grid, box.twisted)


def _vacant(state: ClusterState) -> int:
    """The racks with as many free chips as a rack has, called-up spare servers included."""
    vacant, chips = state.by_free_servers[-1], state.geometry.rack.chips
    if odd := state.damaged & state.with_loose_chips & ~vacant:
        vacant |= sum(1 << rack for rack in bits(odd) if state.free[rack].bit_count() >= chips)
    return vacant


def _pods_with(geometry: Geometry, racks: int, least: int) -> list[int]:
    """These racks by pod, for each pod that has so many of them, the fewest first."""
    pods = [own for pod in geometry.pod_masks if (own := racks & pod).bit_count() >= least]
    return sorted(pods, key=int.bit_count)


def _is_intact(state: ClusterState, rack: int) -> bool:
    layout = state.geometry.rack
    taken = state.held_strands[rack] | state.blocked_strands[rack]
    return not (taken & layout.torus_strands or layout.ordinary_chips & ~state.free[rack])


def _will_do(state: ClusterState, rack: int, grid: Dims, twisted: bool) -> bool:
    """Whether a rack could be part of such a slice, if the others were intact."""
    layout = state.geometry.rack
    return _is_intact(state, rack) or (
        layout.equipment.interposers
        and layout.spec.repair_in_place
        and _patch(_model(layout, grid, twisted), 0, state.stock(rack)) is not None
    )


def _best_first(state: ClusterState, racks: int, grid: Dims, twisted: bool) -> Iterator[int]:
    """Intact racks with every spare server on standby, other intact ones, then any that will do."""
    spares = state.geometry.rack.spare_chips
    bare, damaged = [], []
    for rack in bits(racks):
        if not _is_intact(state, rack):
            damaged.append(rack)
        elif state.standby[rack] == spares:
            yield rack
        else:
            bare.append(rack)
    yield from bare
    yield from (rack for rack in damaged if _will_do(state, rack, grid, twisted))


@lru_cache(maxsize=1 << 10)
def _keeping_apart(grid: Dims) -> list[int]:
    """For each place in the grid, its turn to be filled, so that the last are not neighbours."""
    places = cells(grid)
    order = sorted(range(len(places)), key=lambda place: sum(places[place]) % 2)
    return sorted(range(len(places)), key=order.__getitem__)


def _assemble(
    state: ClusterState, racks: list[int], offers: Iterator[int], grid: Dims, twisted: bool
) -> Placement | None:
    """Wire `racks`, taking the next of `offers` in place of one that does not go with the rest."""
    for _ in range(_MOST_CLASHES):
        stocks = tuple(map(state.stock, racks))
        found = _wired(_model(state.geometry.rack, grid, twisted), stocks)
        if isinstance(found, Patched):
            return _on_racks(state.geometry, tuple(racks), found)
        if (offer := next(offers, None)) is None:
            return None
        racks[found] = offer
    return None


@lru_cache(maxsize=1 << 10)
def _on_racks(geometry: Geometry, racks: tuple[int, ...], wired: Patched) -> Placement:
    """A wired model, with these racks in its places."""
    assert isinstance(wired.base, TorusBox)
    box = TorusBox(geometry, racks, wired.base.grid, wired.dims, twisted=wired.twisted)
    chips = _renumbered(tuple(wired.moved.values()), racks, geometry.chip_stride)
    routes = {
        link: _renumbered(route, racks, geometry.strand_stride)
        for link, route in wired.rerouted.items()
    }
    return Patched(box, dict(zip(wired.moved, chips, strict=True)), routes)


class _Model(TorusBox):
    """A slice on racks that are numbered as their places in its grid. Searches ask it much."""

    __slots__ = ()

    chip = lru_cache(maxsize=1 << 14)(TorusBox.chip)
    route = lru_cache(maxsize=1 << 14)(TorusBox.route)
    links_on = lru_cache(maxsize=1 << 9)(TorusBox.links_on)


@lru_cache(maxsize=1 << 8)
def _model(layout: Rack, grid: Dims, twisted: bool) -> _Model:
    geometry, racks = Geometry(layout.spec, layout.equipment), tuple(range(prod(grid)))
    return _Model(geometry, racks, grid, grid_dims(layout, grid), twisted=twisted)


@lru_cache(maxsize=1 << 12)
def _wired(box: _Model, stocks: tuple[Stock, ...]) -> Patched | int:
    """The slice on racks with these stocks, or else the place of one that cannot be wired.

    Each damaged rack gets the patch that it would have alone, if that is still to be had. Only
    those whose patches clash need a search of their own.
    """
    geometry, layout = box.geometry, box.geometry.rack
    damaged = [
        place
        for place, stock in enumerate(stocks)
        if layout.ordinary_chips & ~stock.chips or layout.torus_strands & ~stock.strands
    ]
    moved: dict[int, int] = {}
    rerouted: dict[Link, Route] = {}
    clashing = []
    left = [stock.strands for stock in stocks]
    for place in damaged:
        patch = _patch(box, place, stocks[place])
        if not patch or patch.rerouted.keys() & rerouted or not _fits(patch, stocks, left):
            clashing.append(place)
            continue
        for strand in chain.from_iterable(patch.rerouted.values()):
            left[strand // geometry.strand_stride] ^= 1 << strand % geometry.strand_stride
        moved |= patch.moved
        rerouted |= patch.rerouted
    draft, by_rack = Patched(box, moved, rerouted), dict(enumerate(stocks))
    for place in clashing:
        mended = mend(draft, place, by_rack, Budget(_STEPS_FOR_A_CLASH))
        if mended is None:
            return place
        draft = mended
    return draft


@lru_cache(maxsize=1 << 12)
def _patch(box: _Model, place: int, stock: Stock) -> Patched | None:
    """The slice with all its racks intact but the one at `place`."""
    layout, racks = box.geometry.rack, box.racks
    leaving = [axis for axis in range(3) if box.grid[axis] > 1 or box.twisted]
    leads_needed = sum(2 * layout.chips // layout.shape[axis] for axis in leaving)
    if (stock.strands & layout.leads).bit_count() < leads_needed:
        return None
    stocks = dict.fromkeys(racks, Stock(layout.all_chips, layout.all_strands)) | {place: stock}
    mended = mend(Patched(box, {}, {}), place, stocks, Budget(_STEPS_FOR_A_RACK))
    return mended or (_reseated(box, stock) if len(racks) == 1 else None)


def _reseated(box: TorusBox, stock: Stock) -> Patched | None:
    """A slice of one rack with any of its servers in any other's place."""
    layout = box.geometry.rack
    servers = layout.whole_servers(stock.chips)
    if servers.bit_count() < layout.chips:
        return None
    seats = tuple(divmod(chip, layout.server_chips) for chip in box.chips())
    template = template_of(box.dims, seats, list(box.links()))
    found, _ = find_stitching(layout, template.pattern, servers, stock.strands)
    if found is None:
        return None
    wiring = wiring_from(layout, template, found)
    return Patched(box, dict(enumerate(wiring.chips)), wiring.routes)


def _fits(patch: Patched, stocks: tuple[Stock, ...], strands: list[int]) -> bool:
    """Whether the patch's new routes end on chips in stock, and pass only these strands."""
    geometry = patch.geometry
    ends = (patch.chip(at) for link in patch.rerouted for at in (link.a, link.b))
    passed = chain.from_iterable(patch.rerouted.values())
    return all(
        stocks[chip // geometry.chip_stride].chips >> chip % geometry.chip_stride & 1
        for chip in ends
    ) and all(
        strands[strand // geometry.strand_stride] >> strand % geometry.strand_stride & 1
        for strand in passed
    )


def _renumbered(numbers: Route, racks: tuple[int, ...], stride: int) -> Route:
    return tuple(racks[number // stride] * stride + number % stride for number in numbers)
