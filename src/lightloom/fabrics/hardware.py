"""What a fabric is bought as, and which of that can fail."""

from typing import NamedTuple

from lightloom.machine.design import Kind
from lightloom.machine.parts import Part

UPLINK: tuple[Kind, ...] = ("nic", "transceiver", "cable", "transceiver")


class Fallible(NamedTuple):
    """Parts that go down together, when a part of any one of the kinds `causes` fails."""

    parts: tuple[Part, ...]
    causes: tuple[Kind, ...]


class Needed(NamedTuple):
    """So many parts, each of so many ports or for so many chips, if that sets its price."""

    kind: Kind
    item: str
    number: int
    size: int = 1
    included: bool = False
    """Whether the price and the power of another part cover it."""
