"""Getting a slice off hardware that is down or drained, touching no other slice.

Each function takes a state in which the slice's own hardware has been given back, and returns a
new placement without taking it.
"""

from lightloom.cluster.links import Link
from lightloom.cluster.placement import Patched, Placement
from lightloom.cluster.rack import bits
from lightloom.cluster.state import ClusterState
from lightloom.cluster.torus import TorusBox
from lightloom.slices.network import Network
from lightloom.slices.place import healthy_racks
from lightloom.slices.rewire import RewireOptions, rewire

_STAND_INS_TRIED = 4


def leave_racks(state: ClusterState, placement: Placement, in_place: bool) -> Placement | None:
    """Mend a slice of whole racks, a rack at a time: in place if allowed, or on a free rack."""
    mended = _patched(placement)
    while racks := state.blocked_racks(mended.holds):
        further = mend_in_place(state, mended, racks[0]) if in_place else None
        further = further or _on_another_rack(state, mended, racks[0])
        if further is None:
            return None
        mended = further
    return mended


def give_spares_back(state: ClusterState, placement: Placement, rack: int) -> Placement | None:
    """Undo as much of a slice's repairs as frees spares or lights links again, if any does."""
    layout, patched = state.geometry.rack, _patched(placement)
    debts = _debts(patched)
    first = rack * state.geometry.chip_stride
    usable = _unclaimed(state, patched, rack, spares=False)
    on_spares = patched.positions_on(rack, layout.all_chips ^ layout.ordinary_chips)
    homes = {at: patched.base.chip(at) for at in patched.moved}
    free_homes = {first + chip for chip in bits(usable)}
    homecoming = {at: chip for at, chip in homes.items() if chip in free_homes}
    trials = [homecoming, {}] if homecoming else [{}]
    if not homecoming.keys() >= set(on_spares):
        trials = [*_stand_ins(state, patched, rack, on_spares, usable), *trials]
    on_spare_fibers = patched.links_on(rack, layout.all_strands ^ layout.ordinary_strands)
    for changes in trials:
        moved, cut = patched.moved | changes, patched.links_at(changes)
        attempts = [([*cut, *on_spare_fibers, *patched.dark], False), ([*cut, *patched.dark], True)]
        for links, spare_fibers in attempts + [(cut, True)] * bool(patched.dark):
            better = rewire(
                state, patched, moved, links, RewireOptions(spare_fibers), patched.rerouted
            )
            if better and _debts(better) < debts:
                return better
    return None


def owes(placement: Placement) -> bool:
    """Whether a slice is on any spare, or has left links dark."""
    return any(_debts(placement))


def _debts(placement: Placement) -> tuple[int, int, int]:
    """Spare chips in use, dark links, and spare fibers in use."""
    layout = placement.geometry.rack
    return (
        sum((chips & ~layout.ordinary_chips).bit_count() for _, chips, _ in placement.holds),
        len(placement.dark) if isinstance(placement, Patched) else 0,
        sum((strands & ~layout.ordinary_strands).bit_count() for _, _, strands in placement.holds),
    )


def _patched(placement: Placement) -> Patched:
    return placement if isinstance(placement, Patched) else Patched(placement, {}, {})


def mend_in_place(
    state: ClusterState, placement: Placement, rack: int, width: int | None = None
) -> Patched | None:
    """Leave what is blocked in one rack, moving working circuits only if there is no other way."""
    placement = _patched(placement)
    lost = placement.positions_on(rack, state.blocked_chips[rack])
    cut: list[Link] = [
        *placement.links_at(lost),
        *placement.links_on(rack, state.blocked_strands[rack]),
    ]
    choices = {
        spares: _stand_ins(state, placement, rack, lost, _unclaimed(state, placement, rack, spares))
        for spares in (False, True)
    }
    for displace, spares in ((False, False), (False, True), (True, True)):
        for stand_ins in choices[spares]:
            options = RewireOptions(spares, displace, width)
            if mended := rewire(state, placement, placement.moved | stand_ins, cut, options):
                return mended
    return None


def _unclaimed(state: ClusterState, placement: Placement, rack: int, spares: bool) -> int:
    usable = state.free[rack] | (state.standby[rack] if spares else 0)
    return usable & ~sum(chips for at, chips, _ in placement.holds if at == rack)


def _stand_ins(
    state: ClusterState, placement: Patched, rack: int, lost: list[int], usable: int
) -> list[dict[int, int]]:
    """Ways to fill the lost positions from `usable`: their first chips, one server's, then any."""
    layout, first = state.geometry.rack, rack * state.geometry.chip_stride
    if not lost:
        return [{}]
    if usable.bit_count() < len(lost):
        return []
    pools = {at: list(bits(usable & layout.chips_of(at))) for at in layout.servers_in(usable)}
    order = list(pools)
    if len(order) > 1:
        partners = [
            chip // layout.server_chips
            for link in placement.links_at(lost)
            for at in {link.a, link.b}.difference(lost)
            if 0 <= (chip := placement.chip(at) - first) < state.geometry.chip_stride
        ]
        alive = Network(layout, {0: layout.ordinary_strands & ~state.blocked_strands[rack]})
        fibers = {at: sum(alive.steps_to(each)[at] for each in partners) for at in pools}
        order.sort(key=lambda at: (len(pools[at]) == layout.server_chips, fibers[at], at))
    ordinary = [pools[at] for at in order if at < layout.servers]
    spare = [pools[at] for at in order if at >= layout.servers]
    homes = [placement.base.chip(at) - first for at in lost]
    choices = [homes] if all(chip >= 0 and usable >> chip & 1 for chip in homes) else []
    for group in (ordinary, spare):
        choices += [pool for pool in group if len(pool) >= len(lost)][:_STAND_INS_TRIED]
    mixed = sorted(ordinary + spare, key=len, reverse=True)
    choices.append([chip for pool in mixed for chip in pool])
    distinct = dict.fromkeys(tuple(chips[: len(lost)]) for chips in choices)
    return [{at: first + chip for at, chip in zip(lost, chips, strict=True)} for chips in distinct]


def _on_another_rack(state: ClusterState, placement: Patched, rack: int) -> Patched | None:
    """Put a free rack in this one's place, in a slice of whole racks."""
    geometry, old = state.geometry, placement.base
    assert isinstance(old, TorusBox)
    empty = state.by_free_servers[-1] & state.pod_mask(rack // geometry.spec.racks)
    fresh = healthy_racks(state, empty & ~sum(1 << each for each in old.racks), 1)
    if not fresh:
        return None
    racks = tuple(fresh[0] if each == rack else each for each in old.racks)
    base = TorusBox(geometry, racks, old.grid, old.dims, twisted=old.twisted)
    moved = {
        at: chip for at, chip in placement.moved.items() if chip // geometry.chip_stride != rack
    }
    left = placement.moved.keys() - moved.keys()
    cut = {
        link
        for link, route in placement.rerouted.items()
        if any(strand // geometry.strand_stride == rack for strand in route)
    }.union(placement.links_at(left))
    detours = placement.rerouted | dict.fromkeys(cut, ())
    draft = Patched(base, moved, detours)
    for displace in (False, True):
        if mended := rewire(state, draft, moved, cut, RewireOptions(True, displace), detours):
            return mended
    return None
