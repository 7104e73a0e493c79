"""Placements that are made of others."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from math import prod

from lightloom.machine.links import Link
from lightloom.machine.placement import Placement, Route, holds_of, joined, without


class AcrossPods(Placement):
    """Equal slices that a packet network joins. Positions count through one after another."""

    def __init__(self, parts: Sequence[Placement]) -> None:
        self.parts, self._each = tuple(parts), prod(parts[0].dims)
        self.geometry, self.lit = parts[0].geometry, parts[0].lit
        self.dims, self.twisted = (1, 1, self._each * len(parts)), False
        self.holds = joined(*(part.holds for part in parts))

    def chip(self, position: int) -> int:
        return self.parts[position // self._each].chip(position % self._each)

    def route(self, link: Link) -> Route:
        inside = link._replace(a=link.a % self._each, b=link.b % self._each)
        return self.parts[link.a // self._each].route(inside)

    def links(self) -> Iterable[Link]:
        for number, part in enumerate(self.parts):
            first = number * self._each
            yield from (link._replace(a=first + link.a, b=first + link.b) for link in part.links())


class Detoured(Placement):
    """`base` without its `dead` links, whose traffic goes round by way of other chips."""

    def __init__(self, base: Placement, dead: Iterable[Link]) -> None:
        self.base, self.dead = base, frozenset(dead)
        self.geometry, self.dims, self.twisted = base.geometry, base.dims, base.twisted
        self.lit = base.lit
        self.holds = without(base.holds, holds_of(self.geometry, (), map(base.route, self.dead)))

    def chip(self, position: int) -> int:
        return self.base.chip(position)

    def route(self, link: Link) -> Route:
        return self.base.route(link)

    def links(self) -> Iterable[Link]:
        return [link for link in self.base.links() if link not in self.dead]

    @cached_property
    def share(self) -> float:
        """Every chip waits for the one that has lost the greatest share of its ports."""
        lost = Counter(at for link in self.dead for at in (link.a, link.b))
        return min(1 - ports / len(self.base.links_at([at])) for at, ports in lost.items())

    def has_ways_round(self) -> bool:
        """Whether live links join the ends of each dead one, in at most three hops."""
        for dead in self.dead:
            near, far = self._around({dead.a}), self._around({dead.b})
            if not self._around(near) & far:
                return False
        return True

    def _around(self, positions: set[int]) -> set[int]:
        live = (link for link in self.base.links_at(positions) if link not in self.dead)
        return positions | {at for link in live for at in (link.a, link.b)}
