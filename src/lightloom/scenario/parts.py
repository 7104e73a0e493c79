"""Counting and pricing a design's parts. Each is paid for, whether it is spare, idle or at work."""

from collections.abc import Iterator
from math import ceil
from typing import NamedTuple

import numpy as np

from lightloom.fabrics import Fabric
from lightloom.fabrics.hardware import Needed
from lightloom.machine.catalogue import Sourced
from lightloom.machine.design import Kind, PartKind
from lightloom.machine.fat_tree import FatTree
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


def listed_usd(kind: Kind, gbps: float) -> Sourced:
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
        found += [
            pricing.priced(Needed("standby_module", "standby modules", standby)),
            pricing.priced(Needed("spare_laser", "spare lasers", geometry.racks * lasers.spares)),
        ]
    # A product comes with its NICs, even where there is no tree for them.
    nics = Needed("nic", "NICs", geometry.chips if chip.with_switches else fabric.nics)
    found += map(_Pricing(scenario, nic_gbps).priced, (nics, *_needs_of(tree)))
    return tuple(part for part in found if part.count)


def _needs_of(tree: FatTree | None) -> Iterator[Needed]:
    if tree:
        item = f"packet switches of {tree.radix} ports"
        yield Needed("packet_switch", item, sum(tree.switches), tree.radix)
        yield Needed("transceiver", "transceivers of the fat tree", 2 * tree.links)
        yield Needed("cable", "cables of the fat tree", tree.links)


class _Pricing:
    """Prices the parts of one network, whose links run at `gbps`."""

    def __init__(self, scenario: Scenario, gbps: float) -> None:
        self._scenario, self._costs, self._gbps = scenario, scenario.costs, gbps

    def priced(self, needed: Needed) -> PartKind:
        kind, costs = needed.kind, self._costs
        if needed.included:
            source, rate = "paid for with another part", self._rate(needed)
            return PartKind(
                kind, needed.item, needed.number, 0.0, 0.0, source, "", None, False, rate
            )
        sold_as: Kind = "transceiver" if kind == "standby_module" else kind
        entry = PARTS[sold_as]
        usd = listed_usd(sold_as, self._gbps) if "usd" in entry else None
        if usd and isinstance(entry["usd"]["value"], list):
            needed = needed._replace(item=f"{needed.item}, {self._gbps:g} Gb/s")
        if usd and kind == "circuit_switch":
            optics, own = listed_usd("transceiver", self._gbps), costs.transceiver_usd
            usd = usd.plus(optics if own is None else Sourced(own, own, own, _YOURS))
        watts: dict[Kind, float] = {
            **dict.fromkeys(("nic", "transceiver", "packet_switch"), costs.w_per_gbps * self._gbps),
            **dict.fromkeys(
                ("board_switch", "rack_switch", "ideal_network"), costs.packet_network_w
            ),
            "circuit_switch": costs.switch_port_w,
            "interposer": costs.interposer_w,
        }
        return self.part(needed, entry["setting"], usd, watts.get(kind, 0.0))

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
