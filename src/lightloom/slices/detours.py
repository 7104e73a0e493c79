"""Slices of a torus that do without a dead link, as TPU v4's do (Zu and others, NSDI 2024)."""

from collections.abc import Callable

from lightloom.cluster.composite import Detoured
from lightloom.cluster.placement import Placement
from lightloom.cluster.rack import bits
from lightloom.cluster.state import ClusterState


def round_dead_links(
    state: ClusterState, find: Callable[[ClusterState], Placement | None]
) -> Placement | None:
    """What `find` gives if dead links are taken to work, less those links."""
    mended = state.copy()
    for rack in bits(state.cut):
        strands = state.blocked_strands[rack] ^ state.dead_links(rack)
        mended.block(rack, state.blocked_chips[rack], strands)
    if (found := find(mended)) is None:
        return None
    dead = [
        link
        for rack in state.blocked_racks(found.holds)
        for link in found.links_on(rack, state.blocked_strands[rack])
    ]
    if not dead:
        return found
    detoured = Detoured(found, dead)
    return detoured if detoured.has_ways_round() else None
