"""Slices of a torus that do without a dead link, as TPU v4's do (Zu and others, NSDI 2024)."""

from collections.abc import Callable

from lightloom.machine.composite import Detoured
from lightloom.machine.placement import Placement
from lightloom.machine.state import ClusterState


def round_dead_links(
    state: ClusterState, find: Callable[[ClusterState], Placement | None]
) -> Placement | None:
    """What `find` gives with all its links alive, or else what it gives less the dead ones."""
    # Most searches fail, dead links or no, and most that succeed meet none: those are made once.
    found = find(state.with_no_dead_link())
    if found is None or not (racks := state.blocked_racks(found.holds)):
        return found
    if intact := find(state):
        return intact
    dead = (link for rack in racks for link in found.links_on(rack, state.dead_links(rack)))
    detoured = Detoured(found, dead)
    return detoured if detoured.has_ways_round() else None
