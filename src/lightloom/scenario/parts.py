"""Counting and pricing a design's parts. Each is paid for, whether it is spare, idle or at work."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from math import ceil
from typing import NamedTuple

import numpy as np

from lightloom.fabrics import Fabric, build_fabric
from lightloom.fabrics.hardware import Needed
from lightloom.machine.catalogue import Sourced
from lightloom.machine.design import PartKind
from lightloom.machine.fat_tree import (
    CIRCUIT_SWITCH_PORTS,
    ENGINE_GBPS,
    LASER_GBPS,
    MODULE_LASERS,
    FatTree,
)
from lightloom.machine.pools import Pool
from lightloom.machine.spec import ScaleUp
from lightloom.scenario.costs import PARTS
from lightloom.scenario.whole import Scenario
from lightloom.units import GBPS

CHIP_USD = "costs.chip_usd"

_CHIPS_TO_A_TRAY = 8
"""A rack of a domain has a switch for every so many chips, as NVL72 has nine."""
_YOURS = "yours"


class ChipShare(NamedTuple):
    """The price and the power of a chip with its share of a server, less NICs."""

    usd: Sourced
    watts: float
    with_switches: bool = False
    """Whether they cover its domain's own switches."""


def listed_usd(kind: str, gbps: float) -> Sourced:
    """The catalogue's price. Above the published speeds, it grows in step with the speed."""
    usd, speeds = PARTS[kind]["usd"], PARTS["gbps"]
    if not isinstance(usd["value"], list):
        return Sourced(**usd)
    value, low, high = (
        float(np.interp(gbps, speeds, usd[end])) * max(gbps / speeds[-1], 1)
        for end in ("value", "low", "high")
    )
    guessed = gbps not in speeds
    return Sourced(value, low, high, "interpolated in " * guessed + usd["source"], guessed)


def parts_of(
    scenario: Scenario, fabric: Fabric, tree: FatTree | None, chip: ChipShare, nic_gbps: float
) -> tuple[PartKind, ...]:
    geometry, lasers = fabric.geometry, scenario.lasers
    pricing = _Pricing(scenario, fabric.rates.port_bytes_per_s / GBPS)
    chips = Needed("chip", "chips, in their servers", geometry.chips)
    found = [pricing.part(chips, CHIP_USD, chip.usd, scenario.costs.chip_w or chip.watts)]
    for needed in fabric.needs():
        inside = chip.with_switches and needed.kind in ("board_switch", "rack_switch")
        found.append(pricing.priced(needed._replace(included=needed.included or inside)))
    if geometry.has_switches:
        standby = round(scenario.hot_spares.share * geometry.servers)
        modules = Needed("standby_module", "standby modules", standby, sold_as="transceiver")
        found.append(pricing.priced(modules))
    if geometry.equipment.interposers:
        item, count = "spare lasers of the interposers", geometry.servers * lasers.spares
        found.append(pricing.priced(Needed("spare_laser", item, count, included=True)))
    # A product comes with its NICs, even where there is no tree for them.
    nics = Needed("nic", "NICs", geometry.chips if chip.with_switches else fabric.nics)
    found += map(_Pricing(scenario, nic_gbps).priced, (nics, *_needs_of(tree, lasers.spares)))
    return tuple(part for part in found if part.count)


@lru_cache(maxsize=8)
def pools_of(
    scale_up: ScaleUp, tree: FatTree | None, channels: int, spares: int, loss: str
) -> tuple[Pool, ...]:
    fabric = build_fabric(scale_up)
    pools = (*fabric.laser_pools(channels, spares), *fabric.tree_pools(tree, spares))
    return tuple(replace(at, all_or_none=True) for at in pools) if loss == "window" else pools


def _needs_of(tree: FatTree | None, spares: int) -> Iterator[Needed]:
    if not tree:
        return
    switches, ports, cores = sum(tree.switches), CIRCUIT_SWITCH_PORTS, tree.circuit_switches
    yield Needed("packet_switch", f"packet switches of {tree.radix} ports", switches, tree.radix)
    item = f"circuit switches of {ports} ports, in the core"
    yield Needed("circuit_switch", item, cores, ports, sold_as="core_switch")
    if tree.optics == "linear":
        item = "linear transceivers of the fat tree"
        yield Needed("transceiver", item, tree.transceivers, sold_as="linear_module")
    else:
        yield Needed("transceiver", "transceivers of the fat tree", tree.transceivers)
    yield Needed("cable", "cables of the fat tree", tree.links)
    if tree.optics == "copackaged":
        engines, modules = map(tree.in_a_switch, (ENGINE_GBPS, MODULE_LASERS * LASER_GBPS))
        yield Needed("optical_engine", "optical engines of 3.2 Tb/s", switches * engines)
        item = f"modules of {MODULE_LASERS} lasers"
        yield Needed("laser_module", item, switches * modules, included=True)
        yield Needed("spare_laser", "spare lasers of the switches", switches * spares)


class _Pricing:
    """Prices the parts of one network, whose links run at `gbps`."""

    def __init__(self, scenario: Scenario, gbps: float) -> None:
        self._scenario, self._costs, self._gbps = scenario, scenario.costs, gbps

    def priced(self, needed: Needed) -> PartKind:
        kind, costs = needed.kind, self._costs
        if needed.included:
            source, rate = "paid for with another part", self._rate(needed)
            own_w = costs.laser_module_w if kind == "laser_module" else 0.0
            return PartKind(
                kind, needed.item, needed.number, 0.0, own_w, source, "", None, False, rate
            )
        sold_as = needed.sold_as or kind
        entry = PARTS[sold_as]
        usd = listed_usd(sold_as, self._gbps) if "usd" in entry else None
        if usd and isinstance(entry["usd"]["value"], list):
            needed = needed._replace(item=f"{needed.item}, {self._gbps:g} Gb/s")
        if usd and sold_as == "circuit_switch":
            optics, own = listed_usd("transceiver", self._gbps), costs.transceiver_usd
            usd = usd.plus(optics if own is None else Sourced(own, own, own, _YOURS))
        watts: dict[str, float] = {
            **dict.fromkeys(("nic", "packet_switch"), costs.w_per_gbps * self._gbps),
            "transceiver": costs.transceiver_w_per_gbps * self._gbps,
            "linear_module": costs.linear_module_w_per_gbps * self._gbps,
            "optical_engine": costs.engine_w,
            "core_switch": costs.core_port_w,
            **dict.fromkeys(
                ("board_switch", "rack_switch", "ideal_network"), costs.packet_network_w
            ),
            "circuit_switch": costs.switch_port_w,
            "interposer": costs.interposer_w,
        }
        each_w = 0.0 if kind == "standby_module" else watts.get(sold_as, 0.0)
        return self.part(needed, entry["setting"], usd, each_w)

    def part(self, needed: Needed, key: str, usd: Sourced | None, watts: float) -> PartKind:
        """The setting `key` takes the place of `usd`, if the user gave it."""
        value, source = (usd.value, usd.source) if usd else (None, "none is public")
        if self._scenario.is_set(key):
            value, source, usd = self._scenario.value(key), _YOURS, None
        return PartKind(
            kind=needed.kind,
            item=needed.item,
            count=needed.number,
            usd=value and value * needed.size,
            watts=watts * needed.size,
            source=source,
            setting=key,
            price=usd,
            placeholder=bool(usd and usd.placeholder),
            failures_per_day=self._rate(needed),
        )

    def _rate(self, needed: Needed) -> float:
        faults = self._scenario.faults
        if needed.kind == "rack_switch":
            return faults.rate_per_day("packet_switch") * ceil(needed.size / _CHIPS_TO_A_TRAY)
        return faults.rate_per_day(needed.kind)
