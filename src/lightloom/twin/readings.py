"""What links tell the watch. Only a link that changes sends a reading.

No public data pairs links' telemetry with their failures, so this whole model is assumed.
"""

import math
from collections.abc import Iterator
from heapq import heappop, heappush

from lightloom.machine.geometry import Geometry
from lightloom.machine.parts import part_name, server_of
from lightloom.records import Lane
from lightloom.scenario import Faults
from lightloom.seeds import stream
from lightloom.twin.faults import Outage
from lightloom.units import DAY_S, HOUR_S

_EVERY_S = HOUR_S
_HEALTHY_FOR_S = 7 * DAY_S
_HEALTHY_BER = 1e-8
# The error rate passes what RS(544,514) corrects when a tenth of the warning is left.
_LAST_BER = _HEALTHY_BER * (2.4e-4 / _HEALTHY_BER) ** (1 / 0.9)

_Link = tuple[int, str]
"""A server, and its port."""


def host_name(geometry: Geometry, server: int) -> str:
    """As `part_name` has it."""
    return "r{}.s{}".format(*divmod(server, geometry.rack_slots))


class LinkReadings:
    """`ahead` is a copy of the replay's outages. The watch is told nothing before its time."""

    def __init__(
        self, settings: Faults, geometry: Geometry, ahead: Iterator[Outage], seed: int
    ) -> None:
        self._geometry, self._ahead = geometry, ahead
        self._share, self._longest_s = settings.warning_share, 2 * settings.warning
        self._random = stream(seed, "warnings")
        self._coming = next(ahead, None)
        self._due: list[tuple[float, _Link, float]] = []
        """A heap of readings, each with its error rate, or with 0 for a new module's first."""
        self._counts: dict[_Link, tuple[int, int]] = {}
        """For each link that has been heard of, its modules so far and its link-downs."""

    @property
    def next_s(self) -> float:
        """When `take` is next due."""
        drawn_s = self._coming.start_s - self._longest_s if self._coming else math.inf
        return min(drawn_s, self._due[0][0]) if self._due else drawn_s

    def take(self, now_s: float) -> list[Lane]:
        """The readings that are due."""
        while self._coming and self._coming.start_s - self._longest_s <= now_s:
            if self._coming.of_link and self._coming.cause != "flap":
                self._draw(self._coming)
            self._coming = next(self._ahead, None)
        lanes: list[Lane] = []
        while self._due and self._due[0][0] <= now_s:
            at_s, link, rate = heappop(self._due)
            lanes += self._read(link, at_s, rate or _HEALTHY_BER, modules=not rate)
        return lanes

    def flap(self, outage: Outage) -> list[Lane]:
        return self._read(self._link(outage), outage.start_s, None, downs=1)

    def replace(self, outage: Outage, at_s: float) -> None:
        """Have a failed link report a new module when it is mended."""
        if self._counts and (link := self._link(outage)) in self._counts:
            heappush(self._due, (at_s, link, 0.0))

    def _link(self, outage: Outage) -> _Link:
        part = outage.parts[0]
        port = part_name(self._geometry, part).partition(".")[2]
        return server_of(self._geometry, part), port

    def _draw(self, outage: Outage) -> None:
        """For each link that degrades and fails, its like in some rack degrades and recovers."""
        chance, length, rack, stop = self._random.random(4).tolist()
        if chance < self._share:
            geometry, (server, port) = self._geometry, self._link(outage)
            lead_s = self._longest_s * length
            start_s = outage.start_s - lead_s
            self._degrade((server, port), start_s, lead_s, outage.start_s)
            other = (server + int(rack * geometry.racks) * geometry.rack_slots) % geometry.servers
            self._degrade((other, f"{port}b"), start_s, lead_s, start_s + stop * lead_s, True)

    def _degrade(
        self, link: _Link, start_s: float, lead_s: float, end_s: float, recovers: bool = False
    ) -> None:
        rounds = range(math.ceil(max(start_s, 0) / _EVERY_S), math.ceil(end_s / _EVERY_S))
        for at_s in (number * _EVERY_S for number in rounds):
            rate = _HEALTHY_BER * (_LAST_BER / _HEALTHY_BER) ** ((at_s - start_s) / lead_s)
            heappush(self._due, (at_s, link, rate))
        if rounds and recovers:
            heappush(self._due, (rounds.stop * _EVERY_S, link, _HEALTHY_BER))

    def _read(
        self, link: _Link, at_s: float, rate: float | None, modules: int = 0, downs: int = 0
    ) -> list[Lane]:
        """A link's first reading comes behind one that stands for its healthy past."""
        lanes = []
        if link not in self._counts:
            self._counts[link] = 1, 0
            lanes = self._read(link, at_s - _HEALTHY_FOR_S, _HEALTHY_BER)
        before = self._counts[link]
        modules, downs = self._counts[link] = before[0] + modules, before[1] + downs
        host, port = host_name(self._geometry, link[0]), link[1]
        serial = f"{host}.{port}.{modules}"
        return [*lanes, Lane(host, port, None, serial, at_s, link_downs=downs, pre_fec_ber=rate)]
