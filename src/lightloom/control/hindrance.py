"""Why a slice stays on hardware that is down or drained, found by trying its repair without each
possible cause in turn.
"""

from dataclasses import dataclass
from typing import Literal

from lightloom.control.controller import Controller
from lightloom.control.decisions import Tenancy
from lightloom.control.outages import touches
from lightloom.machine.parts import Part, footprint
from lightloom.machine.state import ClusterState

Cause = Literal["drains", "chips", "wiring", "own servers", "fabric", "faults"]
"""
- `drains`: there would be room, but for other servers' drains.
- `chips`: other slices leave too few chips.
- `wiring`: they leave enough, but hold the places or the fibers that a repair could use.
- `own servers`: it is a best effort, and so must keep its servers.
- `fabric`: this fabric does not move such a slice, even on an idle cluster.
- `faults`: too much is down for it to fit, even on an idle cluster.
"""


@dataclass(frozen=True, slots=True)
class Hindrance:
    cause: Cause
    drains: tuple[int, ...] = ()
    """Servers whose drains must end too, whatever the cause."""


def hindrance(controller: Controller, slice_: Tenancy) -> Hindrance:
    """Explain a slice that the Controller could not help. It changes nothing."""
    geometry, outages, holds = controller.geometry, controller.outages, slice_.placement.holds
    failed = outages.breaks(holds)
    # To end the very drain that a slice is to leave would be no remedy.
    drained = {
        server: hold
        for server in sorted(outages.drains)
        for hold in [footprint(geometry, Part("server", server))]
        if failed or not touches(holds, hold)
    }
    now, idle = controller.state_without(slice_, failed), ClusterState(geometry)
    outages.impose(idle)
    enough = max(now.pod_free_chips) >= slice_.request.chips
    others: Cause = "wiring" if enough or slice_.request.servers else "chips"
    trials: list[tuple[Cause, ClusterState]] = [(others, idle)]
    if drained:
        trials = [("drains", now.copy()), *trials, (others, idle.copy())]
        for _, state in trials[::2]:
            outages.impose(state, but=drained)
    for cause, state in trials:
        if found := controller.way_out(state, slice_, failed):
            needed = (server for server, hold in drained.items() if touches(found.holds, hold))
            return Hindrance(cause, tuple(needed))
    if slice_.request.servers:
        return Hindrance("own servers")
    return Hindrance("fabric" if controller.fits_healthy(slice_.request) else "faults")
