"""The switches and links of a fat tree (Al-Fares and others, SIGCOMM 2008)."""

from dataclasses import dataclass
from math import ceil


@dataclass(frozen=True, slots=True)
class FatTree:
    """`ends` NICs of `gbps`, on switches with `radix` ports. Only the leaves are oversubscribed.

    NICs are dealt in turn to `rails`. A leaf serves one rail, and the tiers above join them all.
    """

    ends: int
    radix: int
    oversubscription: float = 1.0
    rails: int = 1
    gbps: float = 400.0

    @property
    def leaf_ends(self) -> int:
        """The most NICs on one leaf."""
        if self.ends <= self.radix:
            return self.radix
        return min(int(self.radix / (1 + 1 / self.oversubscription) + 1e-9), self.radix - 1)

    @property
    def switches(self) -> list[int]:
        """How many there are in each tier, from the leaves up."""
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
        """Each is a cable, with a transceiver at either end."""
        return self.ends + self._uplinks * (len(self.switches) - 1)

    def leaves(self) -> list[list[int]]:
        """The NICs that each leaf serves. Rails that are too short for a leaf each share them."""
        size, block = self.leaf_ends, self.leaf_ends * self.rails
        order = sorted(range(self.ends), key=lambda end: (end // block, end % self.rails))
        return [order[first : first + size] for first in range(0, self.ends, size)]

    @property
    def _uplinks(self) -> int:
        return ceil(self.ends / self.oversubscription)
