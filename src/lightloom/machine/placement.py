"""Where a slice is, and its circuits.

A slice's chips stand at positions in its own torus, x varying fastest. A `Link` joins ports at two
positions and lasts for the slice's life; a repair changes only which chip stands at a position
and which strands carry a link. Placing a slice needs only its `holds`, so each kind of placement
works out chips and routes when asked.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import prod

from lightloom.machine.geometry import Geometry
from lightloom.machine.links import Link as Link
from lightloom.machine.links import Lit as Lit
from lightloom.machine.rack import bits
from lightloom.machine.shapes import Dims, Shape

Hold = tuple[int, int, int]
"""A rack, and masks of chips and of strands in it."""
Route = tuple[int, ...]
"""Strands, in order from a link's end `a`. It is empty inside one server."""


@dataclass(frozen=True, slots=True)
class Circuit:
    """A link in hardware. `via` lists the servers that it passes, both ends included."""

    ends: tuple[int, int]
    ports: tuple[int, int]
    via: tuple[int, ...]
    strands: Route


class Placement(ABC):
    """One slice's hardware. It never changes; a repair makes a new one."""

    __slots__ = ("dims", "geometry", "holds", "lit", "twisted")

    geometry: Geometry
    dims: Dims
    twisted: bool
    holds: tuple[Hold, ...]
    lit: Lit | None
    """Usable ports a chip on each axis. None where there are no circuits, only a packet network."""

    @property
    def shape(self) -> Shape:
        return Shape.of(*self.dims, self.twisted)

    @abstractmethod
    def chip(self, position: int) -> int:
        """The chip that stands at `position`."""

    @abstractmethod
    def route(self, link: Link) -> Route:
        """The strands that carry `link`."""

    @abstractmethod
    def links(self) -> Iterable[Link]:
        """Every link that has a circuit."""

    def positions_on(self, rack: int, chips: int) -> list[int]:
        """The positions at which any of these chips of a rack stand."""
        stride = self.geometry.chip_stride
        return [at for at, chip in enumerate(self.chips()) if _among(chip, stride, rack, chips)]

    def links_at(self, positions: Collection[int]) -> list[Link]:
        """The links with an end at any of `positions`."""
        return [link for link in self.links() if link.a in positions or link.b in positions]

    def links_on(self, rack: int, strands: int) -> list[Link]:
        """The links that any of these strands of a rack carry."""
        return [link for link in self.links() if self._crosses(self.route(link), rack, strands)]

    def chips(self) -> list[int]:
        return [self.chip(position) for position in range(prod(self.dims))]

    def routes(self) -> dict[Link, Route]:
        return {link: self.route(link) for link in sorted(self.links())}

    def circuits(self) -> list[Circuit]:
        chips = self.chips()
        return [
            Circuit(
                ends=(chips[link.a], chips[link.b]),
                ports=(link.a_port, link.b_port),
                via=self._walk(chips[link.a] // self.geometry.server_chips, route),
                strands=route,
            )
            for link, route in self.routes().items()
        ]

    def _crosses(self, route: Route, rack: int, strands: int) -> bool:
        return any(_among(each, self.geometry.strand_stride, rack, strands) for each in route)

    def _walk(self, server: int, route: Route) -> tuple[int, ...]:
        via = [server]
        strands = iter(route)
        for strand in strands:
            ends = self.geometry.strand_ends(strand)
            if len(ends) == 1:
                via.append(self.geometry.strand_ends(next(strands))[0])
            else:
                via.append(ends[ends[0] == via[-1]])
        return tuple(via)


@dataclass(frozen=True, slots=True, eq=False)
class Wiring:
    """A slice inside one rack, in the rack's own numbers, so that any rack can use it."""

    dims: Dims
    chips: tuple[int, ...]
    routes: Mapping[Link, Route]
    chip_mask: int
    strand_mask: int
    lit: Lit


class InRack(Placement):
    """A wiring, put in a rack."""

    __slots__ = ("rack", "wiring")

    def __init__(self, geometry: Geometry, rack: int, wiring: Wiring) -> None:
        self.geometry = geometry
        self.rack = rack
        self.wiring = wiring
        self.dims = wiring.dims
        self.twisted = False
        self.holds = ((rack, wiring.chip_mask, wiring.strand_mask),)
        self.lit = wiring.lit

    def chip(self, position: int) -> int:
        return self.rack * self.geometry.chip_stride + self.wiring.chips[position]

    def route(self, link: Link) -> Route:
        first = self.rack * self.geometry.strand_stride
        return tuple(first + strand for strand in self.wiring.routes[link])

    def links(self) -> Iterable[Link]:
        return self.wiring.routes


class Unshaped(Placement):
    """Any chips of a packet-switched cluster."""

    __slots__ = ()

    def __init__(self, geometry: Geometry, holds: tuple[Hold, ...], chips: int) -> None:
        self.geometry = geometry
        self.dims = (1, 1, chips)
        self.twisted = False
        self.holds = holds
        self.lit = None

    def chips(self) -> list[int]:
        stride = self.geometry.chip_stride
        return [rack * stride + chip for rack, chips, _ in self.holds for chip in bits(chips)]

    def chip(self, position: int) -> int:
        return self.chips()[position]

    def route(self, link: Link) -> Route:
        raise KeyError(link)

    def links(self) -> Iterable[Link]:
        return ()


class Listed(Placement):
    """A placement given chip by chip and route by route."""

    __slots__ = ("_chips", "_routes")

    def __init__(
        self,
        geometry: Geometry,
        dims: Dims,
        chips: Sequence[int],
        routes: Mapping[Link, Route],
        lit: Lit | None,
    ) -> None:
        self.geometry = geometry
        self.dims = dims
        self.twisted = False
        self.holds = holds_of(geometry, chips, routes.values())
        self.lit = lit
        self._chips = chips
        self._routes = routes

    def chip(self, position: int) -> int:
        return self._chips[position]

    def route(self, link: Link) -> Route:
        return self._routes[link]

    def links(self) -> Iterable[Link]:
        return self._routes


class Patched(Placement):
    """`base`, except for some chips and some routes."""

    __slots__ = ("base", "moved", "rerouted")

    def __init__(
        self, base: Placement, moved: Mapping[int, int], rerouted: Mapping[Link, Route]
    ) -> None:
        self.geometry, self.dims, self.twisted = base.geometry, base.dims, base.twisted
        self.base, self.lit = base, base.lit
        self.moved = {at: chip for at, chip in moved.items() if chip != base.chip(at)}
        homes = {link: base.route(link) for link in rerouted}
        self.rerouted = {link: way for link, way in rerouted.items() if way != homes[link]}
        left = holds_of(self.geometry, map(base.chip, self.moved), homes.values())
        taken = holds_of(self.geometry, self.moved.values(), rerouted.values())
        self.holds = joined(without(base.holds, left), taken)

    def chip(self, position: int) -> int:
        return self.moved[position] if position in self.moved else self.base.chip(position)

    def route(self, link: Link) -> Route:
        return self.rerouted[link] if link in self.rerouted else self.base.route(link)

    def links(self) -> Iterable[Link]:
        return self.base.links()

    def positions_on(self, rack: int, chips: int) -> list[int]:
        stride = self.geometry.chip_stride
        return sorted(
            [at for at in self.base.positions_on(rack, chips) if at not in self.moved]
            + [at for at, chip in self.moved.items() if _among(chip, stride, rack, chips)]
        )

    def links_at(self, positions: Collection[int]) -> list[Link]:
        return self.base.links_at(positions)

    def links_on(self, rack: int, strands: int) -> list[Link]:
        return sorted(
            [link for link in self.base.links_on(rack, strands) if link not in self.rerouted]
            + [link for link, way in self.rerouted.items() if self._crosses(way, rack, strands)]
        )


def _among(number: int, stride: int, rack: int, mask: int) -> bool:
    return number // stride == rack and bool(mask >> number % stride & 1)


def holds_of(geometry: Geometry, chips: Iterable[int], routes: Iterable[Route]) -> tuple[Hold, ...]:
    """Gather chips and strands, numbered through the cluster, into masks."""
    return joined(
        [(chip // geometry.chip_stride, 1 << chip % geometry.chip_stride, 0) for chip in chips],
        [
            (strand // geometry.strand_stride, 0, 1 << strand % geometry.strand_stride)
            for route in routes
            for strand in route
        ],
    )


def joined(*groups: Iterable[Hold]) -> tuple[Hold, ...]:
    """All that any of `groups` holds, with one entry for each rack."""
    masks: dict[int, tuple[int, int]] = {}
    for group in groups:
        for rack, chips, strands in group:
            had_chips, had_strands = masks.get(rack, (0, 0))
            masks[rack] = had_chips | chips, had_strands | strands
    return tuple((rack, chips, strands) for rack, (chips, strands) in masks.items())


def without(holds: Iterable[Hold], others: Iterable[Hold]) -> tuple[Hold, ...]:
    """What `holds` has and `others` lacks. Each has one entry for a rack."""
    masks = {rack: (chips, strands) for rack, chips, strands in others}
    rest = []
    for rack, chips, strands in holds:
        lost_chips, lost_strands = masks.get(rack, (0, 0))
        if chips & ~lost_chips or strands & ~lost_strands:
            rest.append((rack, chips & ~lost_chips, strands & ~lost_strands))
    return tuple(rest)
