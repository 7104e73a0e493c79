"""The switches and links of a fat tree (Al-Fares and others, SIGCOMM 2008)."""

from dataclasses import dataclass
from math import ceil
from typing import Literal

TreeOptics = Literal["pluggable", "linear", "copackaged"]
TreeCore = Literal["packet", "circuit"]

# As in NVIDIA's Quantum-X, where a module of 8 lasers feeds 32 lanes of 200 Gb/s.
LASER_GBPS, MODULE_LASERS, ENGINE_GBPS = 800, 8, 3_200
CIRCUIT_SWITCH_PORTS = 136
"""As on Google's Palomar."""


@dataclass(frozen=True, slots=True)
class FatTree:
    """`ends` NICs of `gbps`, on switches with `radix` ports. Only the leaves are oversubscribed.

    NICs are dealt in turn to `rails`. A leaf serves one rail, and the tiers above join them all.
    Co-packaged optics take the place of the switches' transceivers, and a circuit core that of
    the top tier, if there are two or more.
    """

    ends: int
    radix: int
    oversubscription: float = 1.0
    rails: int = 1
    gbps: float = 400.0
    optics: TreeOptics = "pluggable"
    core: TreeCore = "packet"

    @property
    def leaf_ends(self) -> int:
        """The most NICs on one leaf."""
        if self.ends <= self.radix:
            return self.radix
        return min(int(self.radix / (1 + 1 / self.oversubscription) + 1e-9), self.radix - 1)

    @property
    def switches(self) -> list[int]:
        """How many packet switches there are in each tier, from the leaves up."""
        return self._tiers[:-1] if self.circuit_ports else self._tiers

    @property
    def circuit_ports(self) -> int:
        """One for each link into a circuit core."""
        return self._uplinks if self.core == "circuit" and len(self._tiers) > 1 else 0

    @property
    def circuit_switches(self) -> int:
        return ceil(self.circuit_ports / CIRCUIT_SWITCH_PORTS)

    @property
    def group_ends(self) -> int:
        """The NICs of a group, whose traffic stays below the top tier. Rails meet in servers."""
        return self.leaf_ends * max(int((self.radix // 2) ** (len(self._tiers) - 2)), self.rails)

    @property
    def transceivers(self) -> int:
        """Light passes through a circuit switch, which needs none."""
        return self.ends if self.optics == "copackaged" else 2 * self.links - self.circuit_ports

    def in_a_switch(self, gbps: float) -> int:
        """How many co-packaged parts of `gbps` each packet switch has, if it has any."""
        return ceil(self.radix * self.gbps / gbps) if self.optics == "copackaged" else 0

    @property
    def _tiers(self) -> list[int]:
        half, tiers = self.radix // 2, [ceil(self.ends / self.leaf_ends)]
        if (blocks := tiers[0]) == 1:
            return tiers
        # The top tier must reach each of the blocks that the tiers below it have joined.
        while blocks > self.radix:
            tiers.append(ceil(self._uplinks / half))
            blocks = ceil(blocks / half)
        return [*tiers, ceil(self._uplinks / self.radix)]

    @property
    def links(self) -> int:
        """Each is a cable."""
        return self.ends + self._uplinks * (len(self._tiers) - 1)

    def leaves(self) -> list[list[int]]:
        """The NICs that each leaf serves. Rails that are too short for a leaf each share them."""
        size, block = self.leaf_ends, self.leaf_ends * self.rails
        order = sorted(range(self.ends), key=lambda end: (end // block, end % self.rails))
        return [order[first : first + size] for first in range(0, self.ends, size)]

    @property
    def _uplinks(self) -> int:
        return ceil(self.ends / self.oversubscription)
