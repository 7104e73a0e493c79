"""Laying a fault trace over a cluster of any size, for any length of time."""

import heapq
import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count
from operator import itemgetter
from typing import NamedTuple

from numpy.random import Generator

from lightloom.fabrics import Fabric
from lightloom.limits import Limit
from lightloom.machine.geometry import Geometry
from lightloom.machine.parts import Part
from lightloom.records import Fault, FaultTrace
from lightloom.scenario import Faults
from lightloom.scenario.setups import Setup
from lightloom.seeds import stream
from lightloom.twin.fault_rates import OWN_NAME, Cause, Failing, FaultRates, chips_watched
from lightloom.twin.synthetic import random_faults
from lightloom.units import DAY_S, HOUR_S

REPLAY_FAULTS = Limit("faults in a replay", 2_000_000)

# Assumed: flaps come in bursts of so many on average, so far apart.
_FLAPS_IN_A_BURST, _BETWEEN_FLAPS_S = 5, HOUR_S

_Struck = tuple[tuple[Part, ...], Cause]


class Outage(NamedTuple):
    """The time down of some parts, in seconds from the first submission."""

    start_s: float
    end_s: float
    parts: tuple[Part, ...]
    cause: Cause

    @property
    def of_link(self) -> bool:
        return self.cause in ("link", "module", "flap", "pod link")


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
    rates: FaultRates | None = None,
) -> Iterator[Outage]:
    """Every outage in order of start, without end. Those under way at time 0 start before it.

    An ordinary chip's faults depend on the seed and its own number alone, so they are the same on
    every fabric, and stay the same when racks are added.
    """
    geometry, settings = fabric.geometry, setup.scenario.faults
    rates = rates or FaultRates(trace, setup, fabric)
    streams = _servers(trace, setup, fabric, seed, jobs_span_s) if trace else []
    if settings.interposer_survives and geometry.equipment.interposers:
        streams = [_sparing(each, settings.interposer_survives, seed) for each in streams]
    for kind in rates.links:
        streams.append(_independent(kind, geometry.racks, settings, geometry, seed))
    for kind in rates.others:
        streams.append(_independent(kind, 1, settings, geometry, seed))
    if rates.flapping.each:
        streams.append(_flaps(rates.flapping, geometry, seed))
    return heapq.merge(*streams, key=itemgetter(0))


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
    geometry, watched = fabric.geometry, chips_watched(trace, setup)

    def laid(first: int, in_rack: int, name: str, own: _Recorded | None) -> Iterator[Outage]:
        def struck(number: int, fault: Fault, chance: float) -> _Struck:
            inside = int(chance * watched) if fault.chip is None else fault.chip % watched
            rack, place = divmod(number * watched + inside, in_rack)
            chip = rack * geometry.chip_stride + first + place
            # A log does not tell a cable from a module, so a standby module may help with either.
            cause: Cause = "module" if fault.kind == "link" else "server"
            if rack >= geometry.racks:
                return (), cause
            if fault.chip is None:
                return (Part("server", chip // geometry.server_chips),), cause
            return (Part("chip", chip),), cause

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
    kind: Failing, racks: int, settings: Faults, geometry: Geometry, seed: int
) -> Iterator[Outage]:
    """Faults of one kind of link or switch. Those of a first rack are repeated in so many."""

    def struck(number: int, _: Fault, chance: float) -> _Struck:
        is_module = kind.cause == "link" and chance < kind.module_share
        return _numbered(kind, number, geometry), "module" if is_module else kind.cause

    total, random = racks * len(kind.each), stream(seed, kind.name)
    trace = random_faults(kind.per_day, settings.link_repair, random)
    return _repeat(trace, total, struck, seed, kind.name)


def _numbered(kind: Failing, number: int, geometry: Geometry) -> tuple[Part, ...]:
    rack, place = divmod(number, len(kind.each))
    shift = rack * geometry.strand_stride
    return tuple(Part(part.kind, part.index + shift) for part in kind.each[place])


def _flaps(kind: Failing, geometry: Geometry, seed: int) -> Iterator[Outage]:
    """Bursts that each fall on any link. A flap is over at once."""
    random, links = stream(seed, kind.name), geometry.racks * len(kind.each)
    between_bursts_s = DAY_S * _FLAPS_IN_A_BURST / (links * kind.per_day)
    # When each burst's link next flaps, and with -1 when the next burst begins.
    due = [(random.exponential(between_bursts_s), -1)]
    while True:
        at_s, link = heapq.heappop(due)
        if link < 0:
            heapq.heappush(due, (at_s + random.exponential(between_bursts_s), -1))
            link = int(random.integers(links))
        if random.random() > 1 / _FLAPS_IN_A_BURST:
            heapq.heappush(due, (at_s + random.exponential(_BETWEEN_FLAPS_S), link))
        yield Outage(at_s, at_s, _numbered(kind, link, geometry), "flap")


class _Recorded(NamedTuple):
    """What a trace says of this very cluster: when its jobs began, and which server is which."""

    origin_s: float | None = None
    numbers: dict[str, int] | None = None


def _own_numbers(trace: FaultTrace, rack_servers: int) -> dict[str, int] | None:
    """Each server's number, if the trace calls them all by names such as `r3.s5`."""
    numbers = {}
    for fault in trace.faults:
        match = OWN_NAME.fullmatch(fault.server)
        if not match or int(match[2]) >= rack_servers:
            return None
        numbers[fault.server] = int(match[1]) * rack_servers + int(match[2])
    return numbers if max(numbers.values(), default=0) < trace.population else None


def _repeat(
    trace: FaultTrace,
    parts: int,
    struck: Callable[[int, Fault, float], _Struck],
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
            if number < parts and (hit := struck(number, fault, chance))[0]:
                start_s = (fault.start_s - origin_s) % period_s
                end_s = start_s + fault.end_s - fault.start_s
                lap.append(Outage(start_s, end_s, *hit))
    if not lap:
        return
    lap.sort(key=itemgetter(0))
    for turn in count(-math.floor(max(outage.end_s for outage in lap) / period_s)):
        offset_s = turn * period_s
        for start_s, end_s, failed, cause in lap:
            if turn >= 0 or end_s + offset_s > 0:
                yield Outage(start_s + offset_s, end_s + offset_s, failed, cause)


class DownChips:
    """A count of the chips that are down, kept apart from the Controller's own."""

    def __init__(self, server_chips: int) -> None:
        self.count = 0
        self._server_chips = server_chips
        self._faults: Counter[int] = Counter()

    def add(self, part: Part, faults: int) -> None:
        """Note that a fault on `part` began (1) or ended (-1)."""
        size = {"server": self._server_chips, "chip": 1}.get(part.kind, 0)
        for chip in range(part.index * size, (part.index + 1) * size):
            self.count -= self._faults[chip] > 0
            self._faults[chip] += faults
            self.count += self._faults[chip] > 0
