"""One machine that could be bought: its chip, its networks, and the one list of its parts."""

import math
from dataclasses import dataclass
from typing import Literal

from lightloom.machine.catalogue import Sourced
from lightloom.machine.chips import Chip
from lightloom.machine.fat_tree import FatTree
from lightloom.machine.spec import FabricName, ScaleUp

Kind = Literal[
    "chip",
    "nic",
    "packet_switch",
    "cable",
    "transceiver",
    "circuit_switch",
    "circuit_port",
    "standby_module",
    "optical_engine",
    "laser_module",
    "spare_laser",
    "interposer",
    "board_switch",
    "rack_switch",
    "ideal_network",
]


@dataclass(frozen=True, slots=True)
class PartKind:
    """So many of one part. `usd` and `watts` are for one, and `usd` is None if nobody knows it."""

    kind: Kind
    item: str
    """What it is, in words."""
    count: int
    usd: float | None
    watts: float
    source: str
    """Of its price."""
    setting: str = ""
    """The one that prices it. It is empty for a part that is paid for with another."""
    price: Sourced | None = None
    """That setting's value, unless the user gave it. It may be for each port, or for each chip."""
    placeholder: bool = False
    failures_per_day: float = 0.0
    """Of one. The fabric says what it takes down, and a fault log gives the servers' own."""


@dataclass(frozen=True, slots=True)
class Design:
    """A layout takes its chip from the settings. A product is a machine that is sold."""

    name: str
    summary: str
    """What it is, as in "`name` is ..."."""
    product: bool
    chip: Chip
    scale_up: ScaleUp
    scale_out: FatTree | None
    parts: tuple[PartKind, ...]

    @property
    def fabric(self) -> FabricName:
        return self.scale_up.fabric

    @property
    def chips(self) -> int:
        """Those of spare servers included."""
        return self.count("chip")

    @property
    def usd(self) -> float:
        """Of the parts that have a price."""
        return math.fsum(part.count * (part.usd or 0.0) for part in self.parts)

    @property
    def watts(self) -> float:
        return math.fsum(part.count * part.watts for part in self.parts)

    @property
    def unpriced(self) -> bool:
        return any(part.usd is None for part in self.parts)

    def count(self, kind: Kind) -> int:
        return sum(part.count for part in self.parts if part.kind == kind)
