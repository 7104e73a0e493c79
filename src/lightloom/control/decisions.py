"""What the Controller keeps for each slice, and what it answers to an event."""

from dataclasses import dataclass
from typing import Literal

from lightloom.fabrics.refusal import NoFit
from lightloom.machine.placement import Hold, Placement
from lightloom.machine.shapes import SliceRequest

SliceState = Literal["wiring", "ready", "repairing", "broken", "unwiring"]

Action = Literal[
    "placed", "repaired", "announced", "withdrawn", "moved", "broken", "released", "ready", "freed"
]
"""What happened to a slice, and what the shell owes in return.

- `placed`: wire it, and answer `Wired` or `WiringFailed`.
- `repaired`: the same, after a fault. Work since the last checkpoint is lost.
- `moved`: the same, with nothing broken: for a drain, or to widen a slice that a repair narrowed.
- `announced`: tell the tenant that it is to be moved, and answer `Move`.
- `withdrawn`: that move is no longer needed, or no longer has room.
- `broken`: it cannot run, and keeps its hardware until it is repaired or released.
- `released`: unwire it, and answer `Unwired`.
- `ready`, `freed`: nothing; these follow `Wired` and `Unwired`.
"""


@dataclass(slots=True)
class Tenancy:
    """One tenant's slice, as it stands now."""

    name: str
    tenant: str
    request: SliceRequest
    placement: Placement
    state: SliceState = "wiring"
    generation: int = 1
    retiring: tuple[Hold, ...] = ()
    """Hardware of earlier generations, held until the devices have let go of it."""


@dataclass(frozen=True, slots=True)
class ChannelMove:
    """A channel of a pool goes from the laser `old` to the laser `new`. None is darkness."""

    pool: str
    channel: int
    old: int | None
    new: int | None
    users: tuple[Tenancy, ...] = ()
    """The slices whose links flap. One that loses its hardware is in `Decision.changes` too."""
    planned: bool = False
    """Whether the old laser was only worn, so that no work is lost."""


@dataclass(slots=True)
class Decision:
    """The slices that an event changed, in order, and why."""

    changes: tuple[tuple[Action, Tenancy], ...]
    reason: str
    refusal: NoFit | None = None
    channels: tuple[ChannelMove, ...] = ()
    """What the pools' selectors must switch."""


@dataclass(frozen=True, slots=True)
class Vacancy:
    """Where a waiting request will fit, once the first `leavers` slices named have gone."""

    leavers: int
    holds: tuple[Hold, ...]
