"""Laying a fault trace over a cluster of any size, for any length of time."""

import heapq
import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import lru_cache, partial
from itertools import count
from operator import itemgetter
from typing import NamedTuple

from numpy.random import Generator

from lightloom.fabrics import Fabric
from lightloom.fabrics.hardware import Fallible
from lightloom.limits import Limit
from lightloom.machine.geometry import Geometry
from lightloom.machine.parts import Part, footprint
from lightloom.machine.placement import Hold, joined
from lightloom.records import Fault, FaultTrace
from lightloom.scenario import Faults
from lightloom.scenario.setups import Setup
from lightloom.seeds import stream
from lightloom.twin.synthetic import random_faults
from lightloom.units import DAY_S

REPLAY_FAULTS = Limit("faults in a replay", 2_000_000)

_OWN_NAME = re.compile(r"r(\d{1,9})\.s(\d{1,9})")


class Outage(NamedTuple):
    """The time down of some parts, in seconds from the first submission."""

    start_s: float
    end_s: float
    parts: tuple[Part, ...]


class _Failing(NamedTuple):
    """Links or switches that each fail at one rate."""

    name: str
    each: list[tuple[Part, ...]]
    per_day: float


class FaultRates:
    """How often the parts of one cluster fail."""

    def __init__(self, trace: FaultTrace | None, setup: Setup, fabric: Fabric) -> None:
        self._geometry = geometry = fabric.geometry
        self.server_per_s = self.chip_per_s = 0.0
        """Of one server that fails whole, and of one chip that fails alone."""
        if trace and trace.faults:
            watched_chips = trace.population * _watched_chips(trace, setup)
            watched_s = watched_chips * (trace.end_s - trace.start_s)
            whole = sum(fault.chip is None for fault in trace.faults)
            self.server_per_s = whole * geometry.server_chips / watched_s
            self.chip_per_s = (len(trace.faults) - whole) / watched_s
        self._links, self._switches = _links_and_switches(setup, fabric)
        self.links_fail = bool(self._links or self._switches)
        self._link_strands = [
            (footprint(geometry, part)[2], kind.per_day / DAY_S)
            for kind in self._links
            for (part,) in kind.each
        ]
        # For each rack, what each switch takes there. A set of switches is a mask too.
        self._by_rack: list[list[tuple[int, int, int]]] = [[] for _ in range(geometry.racks)]
        self._switch_sets, flag = [], 1
        for kind in self._switches:
            self._switch_sets.append((flag * ((1 << len(kind.each)) - 1), kind.per_day / DAY_S))
            for parts in kind.each:
                for rack, chips, strands in joined(footprint(geometry, part) for part in parts):
                    self._by_rack[rack].append((flag, chips, strands))
                flag <<= 1
        self._of_strands = lru_cache(maxsize=1 << 12)(self._add_up)
        self._of_hold = lru_cache(maxsize=1 << 15)(self._exposure)

    def of_cluster(self) -> float:
        geometry = self._geometry
        per_day = geometry.racks * sum(len(kind.each) * kind.per_day for kind in self._links)
        per_day += sum(len(kind.each) * kind.per_day for kind in self._switches)
        per_s = self.server_per_s * geometry.servers + self.chip_per_s * geometry.chips
        return per_s + per_day / DAY_S

    def of_chips(self, chips: int) -> float:
        """Of so many chips, on as few servers as hold them."""
        servers = math.ceil(chips / self._geometry.server_chips)
        return servers * self.server_per_s + chips * self.chip_per_s

    def of_links(self, holds: Iterable[Hold]) -> float:
        """Of the links and switches that a slice depends on."""
        per_s, switches = 0.0, 0
        for links_per_s, passed in map(self._of_hold, holds):
            per_s += links_per_s
            switches |= passed
        for kind, each_per_s in self._switch_sets:
            per_s += (switches & kind).bit_count() * each_per_s
        return per_s

    def _exposure(self, hold: Hold) -> tuple[float, int]:
        rack, held_chips, held_strands = hold
        return self._of_strands(held_strands), sum(
            flag
            for flag, chips, strands in self._by_rack[rack]
            if chips & held_chips or strands & held_strands
        )

    def _add_up(self, strands: int) -> float:
        return sum(per_s for taken, per_s in self._link_strands if taken & strands)


def _links_and_switches(setup: Setup, fabric: Fabric) -> tuple[list[_Failing], list[_Failing]]:
    """Those that fail at all, at the rates in the design's list of parts."""
    design = setup.design
    rates = {part.kind: part.failures_per_day for part in design.parts}

    def kinds(fallible: Callable[[], list[Fallible]]) -> list[_Failing]:
        found = defaultdict(list)
        for parts, causes in fallible() if any(rates.values()) else ():
            found[causes].append(parts)
        every = (
            _Failing(" ".join(causes), each, sum(rates[cause] for cause in causes))
            for causes, each in found.items()
        )
        return [kind for kind in every if kind.per_day]

    return kinds(fabric.fallible_links), kinds(partial(fabric.fallible_switches, design.scale_out))


def scaled(trace: FaultTrace, settings: Faults) -> FaultTrace:
    """The same faults in a shorter or a longer period, each mended sooner or later."""
    if settings.rate_scale == settings.repair_scale == 1:
        return trace

    def moved(at_s: float) -> float:
        return trace.start_s + (at_s - trace.start_s) / settings.rate_scale

    faults = [
        replace(
            at, start_s=start_s, end_s=start_s + (at.end_s - at.start_s) * settings.repair_scale
        )
        for at in trace.faults
        for start_s in [moved(at.start_s)]
    ]
    return replace(trace, faults=faults, end_s=moved(trace.end_s))


def outages(
    trace: FaultTrace | None,
    setup: Setup,
    fabric: Fabric,
    seed: int,
    jobs_span_s: tuple[float, float] | None,
) -> Iterator[Outage]:
    """Every outage in order of start, without end. Those under way at time 0 start before it.

    An ordinary chip's faults depend on the seed and its own number alone, so they are the same on
    every fabric, and stay the same when racks are added.
    """
    geometry, settings = fabric.geometry, setup.scenario.faults
    links, switches = _links_and_switches(setup, fabric)
    streams = _servers(trace, setup, fabric, seed, jobs_span_s) if trace else []
    if settings.interposer_survives and geometry.equipment.interposers:
        streams = [_sparing(each, settings.interposer_survives, seed) for each in streams]
    for kind in links:
        streams.append(_independent(kind, geometry.racks, settings, geometry, seed))
    for kind in switches:
        streams.append(_independent(kind, 1, settings, geometry, seed))
    return heapq.merge(*streams, key=itemgetter(0))


def _watched_chips(trace: FaultTrace, setup: Setup) -> int:
    """The chips of a server of the trace. One that names this cluster's servers has their size."""
    settings = setup.scenario.faults
    is_own = all(_OWN_NAME.fullmatch(fault.server) for fault in trace.faults)
    if is_own and settings.server_chips == Faults().server_chips:
        return math.prod(setup.scenario.cluster.server_shape)
    return settings.server_chips


def _servers(
    trace: FaultTrace,
    setup: Setup,
    fabric: Fabric,
    seed: int,
    jobs_span_s: tuple[float, float] | None,
) -> list[Iterator[Outage]]:
    """The faults of the ordinary servers, and of the spare ones.

    The trace's servers are laid over the chips. A fault strikes one chip of its server, and takes
    down whichever server of this cluster has that chip.
    """
    geometry, watched = fabric.geometry, _watched_chips(trace, setup)

    def laid(first: int, in_rack: int, name: str, own: _Recorded | None) -> Iterator[Outage]:
        def struck(number: int, fault: Fault, chance: float) -> tuple[Part, ...]:
            inside = int(chance * watched) if fault.chip is None else fault.chip % watched
            rack, place = divmod(number * watched + inside, in_rack)
            chip = rack * geometry.chip_stride + first + place
            if rack >= geometry.racks:
                return ()
            if fault.chip is None:
                return (Part("server", chip // geometry.server_chips),)
            return (Part("chip", chip),)

        return _repeat(
            trace, math.ceil(geometry.racks * in_rack / watched), struck, seed, name, own
        )

    first_s, last_s = jobs_span_s or (math.inf, -math.inf)
    same_clock = trace.start_s <= last_s and first_s <= trace.end_s
    numbers = _own_numbers(trace, math.prod(setup.scenario.cluster.rack_shape) // watched)
    ordinary = geometry.rack.chips
    return [
        laid(0, ordinary, "servers", _Recorded(first_s if same_clock else None, numbers)),
        laid(ordinary, geometry.chip_stride - ordinary, "spares", None),
    ]


def _sparing(faults: Iterator[Outage], share: float, seed: int) -> Iterator[Outage]:
    """Leave the interposer working in a share of each server's faults."""
    streams: dict[int, Generator] = {}
    for outage in faults:
        (part,) = outage.parts
        if part.kind == "server":
            if part.index not in streams:
                streams[part.index] = stream(seed, f"interposer {part.index}")
            part = Part("server", part.index, streams[part.index].random() < share)
        yield outage._replace(parts=(part,))


def _independent(
    kind: _Failing, racks: int, settings: Faults, geometry: Geometry, seed: int
) -> Iterator[Outage]:
    """Faults of one kind of link or switch. Those of a first rack are repeated in so many."""

    def struck(number: int, *_: object) -> tuple[Part, ...]:
        rack, place = divmod(number, len(kind.each))
        shift = rack * geometry.strand_stride
        return tuple(Part(part.kind, part.index + shift) for part in kind.each[place])

    total, random = racks * len(kind.each), stream(seed, kind.name)
    trace = random_faults(kind.per_day, settings.link_repair, random)
    return _repeat(trace, total, struck, seed, kind.name)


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
    struck: Callable[[int, Fault, float], tuple[Part, ...]],
    seed: int,
    name: str,
    recorded: _Recorded | None = None,
) -> Iterator[Outage]:
    """Cover `parts` parts with copies of the trace, each shifted whole, so that bursts survive.

    `struck` is given a part's number, its fault, and a chance from 0 to 1.
    """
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
        for fault, chance in zip(
            trace.faults, random.random(len(trace.faults)).tolist(), strict=True
        ):
            number = first + numbers[fault.server]
            if number < parts and (failed := struck(number, fault, chance)):
                start_s = (fault.start_s - origin_s) % period_s
                end_s = start_s + fault.end_s - fault.start_s
                lap.append(Outage(start_s, end_s, failed))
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
