"""A slice's links, reduced to what decides the time of a collective."""

from math import prod
from typing import Literal, NamedTuple, Protocol

from lightloom.machine.collective import direct_time, slowdown
from lightloom.machine.links import Lit
from lightloom.machine.networks import Network, Switch, Tiers, Torus
from lightloom.machine.shapes import Dims

CircuitEnds = Literal["chips", "racks"]


class Interconnect(Protocol):
    """It is hashable, so that times are worked out once for each."""

    @property
    def chips(self) -> int: ...

    @property
    def crosses_switch(self) -> bool:
        """Whether wiring it waits for a circuit switch of the pod."""

    @property
    def circuit_ends(self) -> CircuitEnds | None:
        """What circuits could be scheduled between, in place of forwarding, if anything."""

    def allreduce_slowdown(
        self, port_bytes_per_s: float, message_bytes: float, latency_s: float
    ) -> float:
        """AllReduce time, over its time with every port at work."""

    def network(self, port: float = 1.0) -> Network:
        """What times the collectives of any group of its chips, without new circuits."""


class TorusLinks(NamedTuple):
    dims: Dims
    lit: Lit
    crosses_switch: bool = False
    circuit_ends: CircuitEnds | None = None
    twisted: bool = False
    share: float = 1.0
    """Of its bandwidth, what is left by detours round dead links."""

    @property
    def chips(self) -> int:
        return prod(self.dims)

    def allreduce_slowdown(
        self, port_bytes_per_s: float, message_bytes: float, latency_s: float
    ) -> float:
        return (
            slowdown(self.dims, self.lit, port_bytes_per_s, message_bytes, latency_s) / self.share
        )

    def network(self, port: float = 1.0) -> Network:
        return Torus(self.dims, self.lit, port * self.share, twisted=self.twisted)


class PacketLinks(NamedTuple):
    """Every chip reaches every other, at its ports' bandwidth over `oversubscription`."""

    chips: int
    oversubscription: float = 1.0

    @property
    def crosses_switch(self) -> bool:
        return False

    @property
    def circuit_ends(self) -> None:
        return None

    def allreduce_slowdown(
        self, port_bytes_per_s: float, message_bytes: float, latency_s: float
    ) -> float:
        return self.oversubscription

    def network(self, port: float = 1.0) -> Network:
        return Switch(self.chips, 6 * port / self.oversubscription)


class TieredLinks(NamedTuple):
    """`domains` equal parts, such as switched servers or the slices of several pods.

    A packet network joins them. `outer_ports` is a chip's bandwidth there, after any
    oversubscription, as a multiple of one port's.
    """

    domain: Interconnect
    domains: int
    outer_ports: float

    @property
    def chips(self) -> int:
        return self.domain.chips * self.domains

    @property
    def crosses_switch(self) -> bool:
        return self.domain.crosses_switch

    @property
    def circuit_ends(self) -> None:
        return None

    def allreduce_slowdown(
        self, port_bytes_per_s: float, message_bytes: float, latency_s: float
    ) -> float:
        """Midway between the tiers' working at once and in turn, as measured AllReduces are."""
        inside = self.domain.allreduce_slowdown(port_bytes_per_s, message_bytes, latency_s)
        if self.domains == 1:
            return inside
        full = direct_time(self.chips)
        outside = self.network().cost("gather", self.chips).outer / full
        in_turn = inside * direct_time(self.domain.chips) / full + outside
        return (max(inside, outside) + in_turn) / 2

    def network(self, port: float = 1.0) -> Network:
        return Tiers(self.domain.network(port), self.domains, port * self.outer_ports)
