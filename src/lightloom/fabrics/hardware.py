"""What a fabric is bought as, and which of that can fail."""

from typing import NamedTuple

from lightloom.machine.design import Kind
from lightloom.machine.fat_tree import ENGINE_GBPS, FatTree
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
    """Whether the price of another part covers it."""
    sold_as: str = ""
    """Its entry in the catalogue, unless that is its kind."""


def causes_on(tree: FatTree | None, causes: tuple[Kind, ...]) -> tuple[Kind, ...]:
    """With co-packaged optics an uplink has one transceiver, and an engine takes its switch."""
    if not (engines := tree.in_a_switch(ENGINE_GBPS) if tree else 0):
        return causes
    if causes == ("packet_switch",):
        engine: Kind = "optical_engine"
        return (*causes, *[engine] * engines)
    return causes[:-1] if causes == UPLINK else causes
