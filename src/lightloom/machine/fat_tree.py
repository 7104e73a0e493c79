"""The switches and links of a fat tree (Al-Fares and others, SIGCOMM 2008)."""

from dataclasses import dataclass
from math import ceil


@dataclass(frozen=True, slots=True)
class FatTree:
    """`ends` NICs, dealt in turn to `rails` separate trees of switches with `radix` ports.

    Only the lowest tier, the leaves, is oversubscribed.
    """

    ends: int
    radix: int
    oversubscription: float = 1.0
    rails: int = 1

    @property
    def leaf_ends(self) -> int:
        """The most NICs on one leaf."""
        if self._rail_ends <= self.radix:
            return self.radix
        return min(int(self.radix / (1 + 1 / self.oversubscription) + 1e-9), self.radix - 1)

    @property
    def switches(self) -> list[int]:
        """How many there are in each tier, from the leaves up."""
        if self._rail_ends <= self.radix:
            # Small rails share a switch.
            return [ceil(self.rails / (self.radix // self._rail_ends))] if self.ends else []
        half, tiers = self.radix // 2, [ceil(self._rail_ends / self.leaf_ends)]
        # The top tier must reach each of the blocks that the tiers below it have joined.
        blocks = tiers[0]
        while blocks > self.radix:
            tiers.append(ceil(self._rail_uplinks / half))
            blocks = ceil(blocks / half)
        return [self.rails * each for each in (*tiers, ceil(self._rail_uplinks / self.radix))]

    @property
    def links(self) -> int:
        """Each is a cable, with a transceiver at either end."""
        return self.ends + self.rails * self._rail_uplinks * max(len(self.switches) - 1, 0)

    def leaves(self) -> list[range]:
        """The NICs that each leaf serves."""
        step = self.leaf_ends * self.rails
        return [
            range(first + rail, min(first + step, self.ends), self.rails)
            for first in range(0, self.ends, step)
            for rail in range(self.rails)
        ]

    @property
    def _rail_ends(self) -> int:
        return max(ceil(self.ends / self.rails), 1)

    @property
    def _rail_uplinks(self) -> int:
        return ceil(self._rail_ends / self.oversubscription)
