"""What can happen to a cluster. The classes are not frozen, as that triples their cost."""

from collections.abc import Sequence
from dataclasses import dataclass

from lightloom.arrays import Floats
from lightloom.machine.parts import Part
from lightloom.machine.placement import Hold, Placement
from lightloom.machine.shapes import SliceRequest


@dataclass(slots=True)
class Allocate:
    """Place a slice under a name that is not in use."""

    name: str
    request: SliceRequest
    tenant: str = ""
    servers: tuple[int, ...] | None = None
    """The only servers that it may use."""
    avoid: tuple[Hold, ...] = ()
    """Hardware that it must leave alone, such as a `Vacancy`."""
    explain: bool = True
    """Whether a refusal comes with a `NoFit`, which takes more searches to work out."""
    found: Placement | None = None
    """Where it goes, if `Controller.glance` or `search` has found that and it is still vacant."""


@dataclass(slots=True)
class Release:
    """The tenant is done with a slice."""

    name: str


@dataclass(slots=True)
class Wired:
    """The devices hold this generation's circuits, and no older ones."""

    name: str
    generation: int


@dataclass(slots=True)
class Unwired:
    """The devices hold no circuit of a released slice."""

    name: str
    generation: int


@dataclass(slots=True)
class WiringFailed:
    """The devices did not take this generation's circuits. A later `Wired` may still follow."""

    name: str
    generation: int


@dataclass(slots=True)
class PartDown:
    """A part failed. Faults may overlap: a part is down while any fault names it."""

    fault: str
    part: Part


@dataclass(slots=True)
class PartUp:
    """A fault is over."""

    fault: str


@dataclass(slots=True)
class Drain:
    """Move work and circuits off a server where possible, and keep it empty."""

    server: int


@dataclass(slots=True)
class Undrain:
    """A drained server may be used again."""

    server: int


@dataclass(slots=True)
class Retry:
    """Try every broken, drained or narrowed slice again, as after `restore` onto more racks."""


@dataclass(slots=True)
class Notice:
    """Whether a move that no fault forces must be announced to a slice, and wait for `Move`."""

    name: str
    wanted: bool


@dataclass(slots=True)
class Move:
    """The tenant has saved its work, or its time is up: make the move that was announced."""

    name: str


@dataclass(slots=True)
class Renew:
    """Give a slice a new generation where it is, as what its job was told no longer holds."""

    name: str


@dataclass(slots=True)
class Steer:
    """Each server's chance of a fault, by its number, for later placements and repairs to go by.

    With None, or with any that is NaN, they go on as usual. No slice moves, and nothing is stored.
    """

    by_server: Sequence[float] | Floats | None


@dataclass(slots=True)
class LaserFailed:
    """A laser of a pool gives no light. Its channel moves to a spare laser, or else goes dark."""

    pool: str
    laser: int


@dataclass(slots=True)
class LaserWorn:
    """A laser is about to fail. Its channel moves once no slice uses it, or at `SwapLaser`."""

    pool: str
    laser: int


@dataclass(slots=True)
class SwapLaser:
    """The slices on a worn laser have saved their work, or their time is up: move its channel."""

    pool: str
    laser: int


@dataclass(slots=True)
class LasersRestocked:
    """These lasers are sound again. They light any dark channels, and the rest are spare lasers."""

    pool: str
    lasers: tuple[int, ...]


LaserEvent = LaserFailed | LaserWorn | SwapLaser | LasersRestocked
Outage = PartDown | PartUp | Drain | Undrain


@dataclass(slots=True)
class Together:
    """Parts that fail or return at one stroke, such as a switch's ports. Slices move only once."""

    outages: tuple[Outage, ...]


_OfASlice = Allocate | Release | Wired | Unwired | WiringFailed | Notice | Move | Renew
Event = _OfASlice | Outage | Together | Retry | Steer | LaserEvent
