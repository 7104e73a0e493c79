"""A slice's links, reduced to what decides the time of a collective."""

from math import prod
from typing import Literal, NamedTuple, Protocol

from lightloom.cluster.collective import direct_time, forwarding_time, slowdown
from lightloom.cluster.links import Lit
from lightloom.cluster.shapes import Dims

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

    def all_to_all_time(self) -> float:
        """Without new circuits, in multiples of one port's time for one chip's data."""


class TorusLinks(NamedTuple):
    dims: Dims
    lit: Lit
    crosses_switch: bool = False
    circuit_ends: CircuitEnds | None = None

    @property
    def chips(self) -> int:
        return prod(self.dims)

    def allreduce_slowdown(
        self, port_bytes_per_s: float, message_bytes: float, latency_s: float
    ) -> float:
        return slowdown(self.dims, self.lit, port_bytes_per_s, message_bytes, latency_s)

    def all_to_all_time(self) -> float:
        return forwarding_time(self.dims, self.lit)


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

    def all_to_all_time(self) -> float:
        return direct_time(self.chips) * self.oversubscription
