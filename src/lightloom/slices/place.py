"""Ways to choose hardware for a slice of a torus, from which each fabric picks its own.

Each goes to the fullest rack that will do, and breaks into an empty rack last, so that
whole racks stay free for the slices and repairs that need them. Of empty racks, one that is whole
only with a spare server standing in goes first.
"""

from collections.abc import Callable
from functools import partial
from itertools import islice

from lightloom.machine.placement import InRack, Placement, Wiring
from lightloom.machine.rack import Rack
from lightloom.machine.shapes import Shape, SliceRequest
from lightloom.machine.state import ClusterState
from lightloom.slices.boxes import box_in_loose_chips, box_in_new_server, server_boxes
from lightloom.slices.budget import Budget
from lightloom.slices.loose import stitch_chips
from lightloom.slices.stitch import SHARED_STEPS, stitch_briefly, stitch_servers

_RACKS_TRIED_FOR_LOOSE_CHIPS = 16


def in_one_server(state: ClusterState, request: SliceRequest) -> Placement | None:
    """A part of a server: of one that is partly held, if any will do."""
    # Most jobs of a trace end here, so it walks the racks without a generator.
    geometry, loose = state.geometry, state.with_loose_chips
    for racks in state.by_free_servers if loose else ():
        racks &= loose
        while racks:
            rack = (racks & -racks).bit_length() - 1
            if box := box_in_loose_chips(
                geometry.rack, request, state.free[rack] ^ state.whole[rack]
            ):
                return InRack(geometry, rack, box)
            racks &= racks - 1
    for racks in state.by_free_servers[1:]:
        if racks:
            if racks == state.by_free_servers[-1]:
                racks = racks & state.damaged or racks
            rack = (racks & -racks).bit_length() - 1
            box = box_in_new_server(geometry.rack, request, state.whole[rack])
            return InRack(geometry, rack, box) if box else None
    return None


def in_one_rack(state: ClusterState, request: SliceRequest, stitch: bool) -> Placement | None:
    """Whole servers of one rack: a box of them or, with `stitch`, any that circuits can join."""
    servers = request.chips // state.geometry.server_chips
    if not any(state.by_free_servers[servers:]):
        return None
    for among in _rack_groups(state):
        if found := _in_a_box(state, request, servers, among):
            return found
        if stitch and (found := _on_scattered_servers(state, request, servers, among)):
            return found
    return None


def in_the_first_rack(state: ClusterState, request: SliceRequest) -> Placement | None:
    """What `in_one_rack` gives, if a box or the start of its first stitching finds that."""
    geometry, servers = state.geometry, request.chips // state.geometry.server_chips
    for among in _rack_groups(state):
        if found := _in_a_box(state, request, servers, among):
            return found
        for rack in state.fullest_first(servers, among) if geometry.spec.stitch else ():
            if geometry.spec.stitcher == "exact":
                return None
            chips, strands = state.whole[rack], state.free_strands(rack)
            wiring = stitch_briefly(geometry.rack, request.shapes[0], chips, strands)
            return InRack(geometry, rack, wiring) if wiring else None
    return None


def _rack_groups(state: ClusterState) -> tuple[int, int, int]:
    empty = state.by_free_servers[-1]
    return ~empty, empty & state.damaged, empty & ~state.damaged


def _in_a_box(
    state: ClusterState, request: SliceRequest, servers: int, among: int
) -> Placement | None:
    for rack in state.fullest_first(servers, among):
        for box in server_boxes(state.geometry.rack, request, state.whole[rack]):
            if not box.strand_mask & ~state.free_strands(rack):
                return InRack(state.geometry, rack, box)
    return None


def _on_scattered_servers(
    state: ClusterState, request: SliceRequest, servers: int, among: int
) -> Placement | None:
    budget = Budget(SHARED_STEPS)
    stitcher: Callable[[Rack, Shape, int, int], Wiring | None]
    stitcher = partial(stitch_servers, budget=budget)
    if state.geometry.spec.stitcher == "exact":
        # SciPy's solvers take half a second to import.
        from lightloom.slices.exact import stitch_exactly

        stitcher = stitch_exactly
    for rack in state.fullest_first(servers, among):
        chips, strands = state.whole[rack], state.free_strands(rack)
        for shape in request.shapes:
            if wiring := stitcher(state.geometry.rack, shape, chips, strands):
                return InRack(state.geometry, rack, wiring)
        if budget.spent:
            break
    return None


def on_loose_chips(state: ClusterState, request: SliceRequest) -> Placement | None:
    """Chips of several servers of one rack, joined by circuits."""
    layout, racks = state.geometry.rack, state.fullest_first(0, state.with_loose_chips)
    roomy = (rack for rack in racks if state.free[rack].bit_count() >= request.chips)
    for rack in islice(roomy, _RACKS_TRIED_FOR_LOOSE_CHIPS):
        chips, strands = state.free[rack], state.free_strands(rack)
        if wiring := stitch_chips(layout, request.shapes[0], chips, strands):
            return InRack(state.geometry, rack, wiring)
    return None
