"""Which parts of a cluster fail, and how often."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Literal, NamedTuple

from lightloom.fabrics import Fabric
from lightloom.fabrics.hardware import Fallible, causes_on
from lightloom.machine.composite import AcrossPods
from lightloom.machine.parts import Part, PartKind, footprint
from lightloom.machine.placement import Hold, Placement, joined
from lightloom.machine.pools import Pool
from lightloom.records import FaultTrace
from lightloom.scenario import Faults
from lightloom.scenario.setups import Setup
from lightloom.units import DAY_S

OWN_NAME = re.compile(r"r(\d{1,9})\.s(\d{1,9})")

Cause = Literal["server", "link", "module", "flap", "switch", "pod link", "pod switch", "core"]
"""A `module` is a link's transceiver. `pod link` and `pod switch` are of the packet network between
pods, and `core` is a switch of a circuit core."""


class Failing(NamedTuple):
    """Links or switches that each fail at one rate."""

    name: str
    each: list[tuple[Part, ...]]
    per_day: float
    cause: Cause
    module_share: float = 0.0


class FaultRates:
    """How often the parts of one cluster fail."""

    def __init__(
        self, trace: FaultTrace | None, setup: Setup, fabric: Fabric, pools: Sequence[Pool] = ()
    ) -> None:
        self._geometry = geometry = fabric.geometry
        self.server_per_s = self.chip_per_s = 0.0
        """Of one server that fails whole, and of one chip that fails alone."""
        if trace and trace.faults:
            watched_chips = trace.population * chips_watched(trace, setup)
            watched_s = watched_chips * (trace.end_s - trace.start_s)
            whole = sum(fault.chip is None for fault in trace.faults)
            self.server_per_s = whole * geometry.server_chips / watched_s
            self.chip_per_s = (len(trace.faults) - whole) / watched_s
        tree = setup.design.scale_out
        self.links = _failing(setup, fabric.fallible_links, "link")
        """Those of the first rack, as `flapping` are."""
        self._switches = _failing(setup, partial(fabric.fallible_switches, tree), "switch")
        between = _failing(setup, partial(fabric.fallible_between_pods, tree), "pod link")
        self.others = self._switches + [
            kind._replace(cause="pod switch") if kind.name == "packet_switch" else kind
            for kind in between
        ]
        self.others += _failing(setup, partial(fabric.fallible_core, tree), "core")
        flaps_per_day = setup.scenario.faults.flap_rate_per_day
        every = [parts for parts, _ in fabric.fallible_links()] if flaps_per_day else []
        self.flapping = Failing("flaps", every, flaps_per_day, "flap")
        laser_per_s = setup.scenario.lasers.p / setup.scenario.lasers.window
        lit = {kind: lasers * laser_per_s for kind, lasers in _lasers_to_a_part(pools).items()}
        self._lit_chip_per_s, self._lit_port_per_s = lit.get("chip", 0), lit.get("switch port", 0)
        self.links_fail = bool(self.links or self.others or every or lit.keys() - {"chip"})
        per_day = sum(len(kind.each) * kind.per_day for kind in between)
        self._between_per_s = per_day / DAY_S / geometry.chips
        """For each chip of a job that is split over pods."""
        self._between_per_s += lit.get("server", 0) / geometry.server_chips
        self._link_strands = [
            (footprint(geometry, part)[2], kind.per_day / DAY_S)
            for kind in (*self.links, self.flapping)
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
        in_a_rack = sum(len(kind.each) * kind.per_day for kind in (*self.links, self.flapping))
        per_day = geometry.racks * in_a_rack
        per_day += sum(len(kind.each) * kind.per_day for kind in self.others)
        per_s = self.server_per_s * geometry.servers + self.chip_per_s * geometry.chips
        return per_s + per_day / DAY_S

    def of_chips(self, chips: int) -> float:
        """Of so many chips, on as few servers as hold them."""
        servers = math.ceil(chips / self._geometry.server_chips)
        chip_per_s = self.chip_per_s + self._lit_chip_per_s * (chips > 1)
        return servers * self.server_per_s + chips * chip_per_s

    def of_links(self, placement: Placement) -> float:
        """Of the links and switches that a slice depends on."""
        per_s = placement.dims[2] * self._between_per_s if type(placement) is AcrossPods else 0.0
        switches = 0
        for links_per_s, passed in map(self._of_hold, placement.holds):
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
        links_per_s = sum(per_s for taken, per_s in self._link_strands if taken & strands)
        return links_per_s + strands.bit_count() * self._lit_port_per_s


def _lasers_to_a_part(pools: Sequence[Pool]) -> dict[PartKind, float]:
    """For each kind of part that pools light, going by the first pool that lights it."""
    first = {pool.feeds[0][0].kind: pool for pool in reversed(pools) if pool.feeds[0]}
    return {
        kind: sum(map(bool, pool.feeds)) / len({part for parts in pool.feeds for part in parts})
        for kind, pool in first.items()
    }


def _failing(setup: Setup, fallible: Callable[[], list[Fallible]], cause: Cause) -> list[Failing]:
    """Those that fail at all, at the rates in the design's list of parts."""
    rates = {part.kind: part.failures_per_day for part in setup.design.parts}
    found = defaultdict(list)
    for parts, causes in fallible() if any(rates.values()) else ():
        found[causes].append(parts)
    kinds = []
    for usual, each in found.items():
        causes = causes_on(setup.design.scale_out, usual)
        if per_day := sum(rates[at] for at in causes):
            modules = sum(rates[at] for at in causes if at == "transceiver")
            name = " ".join(usual) + " of the core" * (cause == "core")
            kinds.append(Failing(name, each, per_day, cause, modules / per_day))
    return kinds


def chips_watched(trace: FaultTrace, setup: Setup) -> int:
    """The chips of a server of the trace. One that names this cluster's servers has their size."""
    settings = setup.scenario.faults
    is_own = all(OWN_NAME.fullmatch(fault.server) for fault in trace.faults)
    if is_own and settings.server_chips == Faults().server_chips:
        return math.prod(setup.scenario.cluster.server_shape)
    return settings.server_chips
