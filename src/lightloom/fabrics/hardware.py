"""What a fabric is bought as, and which of that can fail."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from lightloom.machine.fat_tree import FatTree
from lightloom.machine.parts import Part
from lightloom.machine.spec import PacketSpec

Cause = Literal["fiber", "switch_port", "transceiver", "nic", "circuit_switch", "packet_switch"]
"""A kind of thing that fails at a rate of its own."""

NIC_GBPS = (100.0, 200.0, 400.0, 800.0)
"""The speeds that a buyer chooses among."""
_OVERSUBSCRIPTIONS = (1.0, 3.0)


class Fallible(NamedTuple):
    """Parts that go down together, when any one of `causes` fails."""

    parts: tuple[Part, ...]
    causes: tuple[Cause, ...]


class Demand(NamedTuple):
    """What the choice of hardware needs to know of the work."""

    spans_racks: bool
    """Whether slices of several racks matter to it."""
    largest_chips: int


@dataclass(frozen=True, slots=True)
class Bill:
    """What must be bought, spare servers included."""

    chips: int
    servers: int
    fibers: int = 0
    switch_ports: int = 0
    """Of circuit switches, each with the transceiver at the rack's end of its lead."""
    torus_transceivers: int = 0
    """On cables that run straight from one rack of a torus to another."""
    packet_network_chips: int = 0
    interposers: int = 0
    board_switched_chips: int = 0
    """In domains of one server."""
    rack_switched_chips: int = 0
    fat_tree: FatTree | None = None


def network_choices(packets: PacketSpec, is_used: bool) -> list[dict[str, object]]:
    """The packet network as it stands, and one step away. If no job uses it, only the cheapest."""
    gbps, ratio = packets.scale_out_gbps, packets.oversubscription
    slower = [each for each in NIC_GBPS if each < gbps]
    faster = [each for each in NIC_GBPS if each > gbps]
    steps = [(each, ratio) for each in (gbps, *slower[-1:], *faster[:1])]
    steps += [(gbps, each) for each in _OVERSUBSCRIPTIONS if each != ratio]
    return [
        {"domains.scale_out_gbps": speed, "domains.oversubscription": over}
        for speed, over in (steps if is_used else [(NIC_GBPS[0], _OVERSUBSCRIPTIONS[-1])])
    ]
