"""Laying a fault trace over a cluster of any size, for any length of time."""

import heapq
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import count
from operator import itemgetter
from typing import NamedTuple

from numpy.random import Generator

from lightloom.cluster.geometry import Geometry
from lightloom.cluster.parts import Part, footprint
from lightloom.cluster.placement import Hold
from lightloom.fabrics import Fabric
from lightloom.limits import Limit
from lightloom.records import Fault, FaultTrace
from lightloom.scenario import Faults
from lightloom.seeds import stream
from lightloom.twin.synthetic import random_faults
from lightloom.units import DAY_S

REPLAY_FAULTS = Limit("faults in a replay", 2_000_000)

_OWN_NAME = re.compile(r"r(\d{1,9})\.s(\d{1,9})")


class Outage(NamedTuple):
    """A part's time down, in seconds from the first submission."""

    start_s: float
    end_s: float
    part: Part


class FaultRates:
    """How often the parts of one cluster fail."""

    def __init__(self, trace: FaultTrace | None, settings: Faults, fabric: Fabric) -> None:
        self._geometry = geometry = fabric.geometry
        self.server_per_s = self.chip_per_s = 0.0
        """Of one server that fails whole, and of one chip that fails alone."""
        if trace and trace.faults:
            watched_s = trace.population * (trace.end_s - trace.start_s)
            whole = sum(fault.chip is None for fault in trace.faults)
            self.server_per_s = whole / watched_s
            self.chip_per_s = (len(trace.faults) - whole) / watched_s / geometry.server_chips
        self._links = [
            (footprint(geometry, part)[2], rate_per_day / DAY_S)
            for parts, rate_per_day in _failing_links(settings, fabric)
            for part in parts
        ]
        self.links_fail = bool(self._links)
        self._of_strands = lru_cache(maxsize=1 << 12)(self._add_up)

    def of_cluster(self) -> float:
        geometry = self._geometry
        links_per_s = geometry.racks * sum(per_s for _, per_s in self._links)
        return self.server_per_s * geometry.servers + self.chip_per_s * geometry.chips + links_per_s

    def of_chips(self, chips: int) -> float:
        """Of so many chips, on as few servers as hold them."""
        servers = math.ceil(chips / self._geometry.server_chips)
        return servers * self.server_per_s + chips * self.chip_per_s

    def of_links(self, holds: Iterable[Hold]) -> float:
        """Of the fibers and switch ports that a slice's circuits pass."""
        return sum(self._of_strands(strands) for _, _, strands in holds)

    def _add_up(self, strands: int) -> float:
        return sum(per_s for taken, per_s in self._links if taken & strands)


def _failing_links(settings: Faults, fabric: Fabric) -> Iterator[tuple[list[Part], float]]:
    """The first rack's links of each kind that fails, with their failures a day."""
    rates = {"fiber": settings.fiber_rate_per_day, "switch port": settings.switch_port_rate_per_day}
    for kind, rate_per_day in rates.items():
        if rate_per_day and (parts := [at for at in fabric.fallible_links() if at.kind == kind]):
            yield parts, rate_per_day


def outages(
    trace: FaultTrace | None,
    settings: Faults,
    fabric: Fabric,
    seed: int,
    jobs_span_s: tuple[float, float] | None,
) -> Iterator[Outage]:
    """Every outage in order of start, without end. Those under way at time 0 start before it.

    An ordinary server's faults depend on the seed and its own number alone, so they are the same
    on every fabric, and stay the same when racks are added.
    """
    geometry = fabric.geometry
    streams = _servers(trace, geometry, seed, jobs_span_s) if trace else []
    if settings.interposer_survives and geometry.equipment.interposers:
        streams = [_sparing(each, settings.interposer_survives, seed) for each in streams]
    for parts, rate_per_day in _failing_links(settings, fabric):
        streams.append(_links(parts, rate_per_day, settings, geometry, seed))
    return heapq.merge(*streams, key=itemgetter(0))


def _servers(
    trace: FaultTrace, geometry: Geometry, seed: int, jobs_span_s: tuple[float, float] | None
) -> list[Iterator[Outage]]:
    """The faults of the ordinary servers, and of the spare ones."""
    ordinary, slots, chips = geometry.rack_servers, geometry.rack_slots, geometry.server_chips

    def server(first: int, per_rack: int) -> Callable[[int, Fault], Part]:
        def part(number: int, fault: Fault) -> Part:
            index = number // per_rack * slots + first + number % per_rack
            if fault.chip is None:
                return Part("server", index)
            return Part("chip", index * chips + fault.chip % chips)

        return part

    first_s, last_s = jobs_span_s or (math.inf, -math.inf)
    same_clock = trace.start_s <= last_s and first_s <= trace.end_s
    spares = slots - ordinary
    own = _Recorded(first_s if same_clock else None, _own_numbers(trace, ordinary))
    return [
        _repeat(trace, geometry.racks * ordinary, server(0, ordinary), seed, "servers", own),
        _repeat(trace, geometry.racks * spares, server(ordinary, spares), seed, "spares"),
    ]


def _sparing(faults: Iterator[Outage], share: float, seed: int) -> Iterator[Outage]:
    """Leave the interposer working in a share of each server's faults."""
    streams: dict[int, Generator] = {}
    for outage in faults:
        if outage.part.kind == "server":
            server = outage.part.index
            if server not in streams:
                streams[server] = stream(seed, f"interposer {server}")
            outage = outage._replace(part=Part("server", server, streams[server].random() < share))
        yield outage


def _links(
    of_a_rack: list[Part], rate_per_day: float, settings: Faults, geometry: Geometry, seed: int
) -> Iterator[Outage]:
    """Independent faults of one kind of link, in every rack."""
    kind = of_a_rack[0].kind

    def part(number: int, _: Fault) -> Part:
        rack, place = divmod(number, len(of_a_rack))
        return Part(kind, rack * geometry.strand_stride + of_a_rack[place].index)

    trace = random_faults(rate_per_day, settings.link_repair, stream(seed, kind))
    return _repeat(trace, geometry.racks * len(of_a_rack), part, seed, kind)


class _Recorded(NamedTuple):
    """What a trace says of this very cluster: when its jobs began, and which server is which."""

    origin_s: float | None = None
    numbers: dict[str, int] | None = None


def _own_numbers(trace: FaultTrace, rack_servers: int) -> dict[str, int] | None:
    """Each server's number, if the trace calls them all by names such as `r3.s5`."""
    numbers = {}
    for fault in trace.faults:
        match = _OWN_NAME.fullmatch(fault.server)
        if not match or int(match[2]) >= rack_servers:
            return None
        numbers[fault.server] = int(match[1]) * rack_servers + int(match[2])
    return numbers if max(numbers.values(), default=0) < trace.population else None


def _repeat(
    trace: FaultTrace,
    parts: int,
    part: Callable[[int, Fault], Part],
    seed: int,
    name: str,
    recorded: _Recorded | None = None,
) -> Iterator[Outage]:
    """Cover `parts` parts with copies of the trace, each shifted whole, so that bursts survive."""
    if not trace.faults:
        return
    period_s = trace.end_s - trace.start_s
    names = list(dict.fromkeys(fault.server for fault in trace.faults))
    REPLAY_FAULTS.check(len(trace.faults) * parts / trace.population, "--faults")
    lap: list[Outage] = []
    for copy, first in enumerate(range(0, parts, trace.population)):
        random = stream(seed, f"faults of {name}, copy {copy}")
        origin_s = trace.start_s + random.uniform(0, period_s)
        places = random.choice(trace.population, len(names), replace=False).tolist()
        numbers = dict(zip(names, places, strict=True))
        if recorded and copy == 0:
            origin_s = origin_s if recorded.origin_s is None else recorded.origin_s
            numbers = recorded.numbers or numbers
        for fault in trace.faults:
            if (number := first + numbers[fault.server]) < parts:
                start_s = (fault.start_s - origin_s) % period_s
                end_s = start_s + fault.end_s - fault.start_s
                lap.append(Outage(start_s, end_s, part(number, fault)))
    if not lap:
        return
    lap.sort(key=itemgetter(0))
    for turn in count(-math.floor(max(outage.end_s for outage in lap) / period_s)):
        offset_s = turn * period_s
        for start_s, end_s, failed in lap:
            if turn >= 0 or end_s + offset_s > 0:
                yield Outage(start_s + offset_s, end_s + offset_s, failed)


class DownChips:
    """A count of the chips that are down, kept apart from the Controller's own."""

    def __init__(self, server_chips: int) -> None:
        self.count = 0
        self.drained = 0
        """Chips that are up and in no slice, but swapped out."""
        self._server_chips = server_chips
        self._faults: Counter[int] = Counter()

    def servers(self) -> list[int]:
        """Those with any chip down."""
        return [chip // self._server_chips for chip, faults in self._faults.items() if faults]

    def add(self, part: Part, faults: int) -> None:
        """Note that a fault on `part` began (1) or ended (-1)."""
        size = {"server": self._server_chips, "chip": 1}.get(part.kind, 0)
        for chip in range(part.index * size, (part.index + 1) * size):
            self.count -= self._faults[chip] > 0
            self._faults[chip] += faults
            self.count += self._faults[chip] > 0
