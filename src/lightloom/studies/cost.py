"""What a cluster costs. Every part is paid for, whether it is spare, idle or at work."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lightloom.fabrics.hardware import NIC_GBPS
from lightloom.machine.fat_tree import FatTree
from lightloom.machine.spec import FabricName
from lightloom.scenario import Scenario
from lightloom.twin.results import Hardware
from lightloom.units import HOUR_S

# MixNet (2025), Table 4, at each of `NIC_GBPS`. It gives the fastest NIC's as an estimate.
_PUBLISHED_USD = {
    "transceiver_usd": (99, 239, 659, 1_399),
    "nic_usd": (659, 1_079, 1_499, 2_248),
    "packet_port_usd": (187, 374, 1_090, 1_400),
}
_CIRCUIT_PORT_USD = 520
_INTERPOSER = "costs.interposer_usd"


@dataclass(frozen=True, slots=True)
class BillLine:
    """So many of one part. `usd_each` is None if it has no price."""

    item: str
    count: int
    usd_each: float | None
    watts_each: float
    setting: str
    """The one that prices it. It is empty for a part that is paid for in another line."""
    placeholder: bool
    """Whether that price is neither published nor the user's own."""


def bill_of(scenario: Scenario, fabric: FabricName) -> list[BillLine]:
    built, costs, lasers = scenario.build(fabric), scenario.costs, scenario.lasers
    bill, geometry, packets = built.bill(), built.geometry, built.spec.packets
    lines = _Lines(scenario)
    optics = f"{packets.port_gbps:g} Gb/s"
    rack_pools = geometry.racks if geometry.has_switches else 0
    standby = round(scenario.hot_spares.share * bill.servers) if geometry.has_switches else 0
    found = [
        lines.assumed("chips, in their servers", bill.chips, "costs.chip_usd", costs.chip_w),
        lines.assumed("fibers and cables of the torus", bill.fibers, "costs.fiber_usd"),
        lines.circuit_ports(bill.switch_ports, packets.port_gbps),
        lines.by_speed(
            f"transceivers between racks, {optics}",
            *(bill.torus_transceivers, "transceiver_usd", packets.port_gbps),
        ),
        lines.by_speed(
            f"standby modules, {optics}", standby, "transceiver_usd", packets.port_gbps, lit=False
        ),
        lines.assumed("spare lasers of the racks", rack_pools * lasers.spares, "lasers.spare_usd"),
        BillLine(
            "interposers",
            *(bill.interposers, costs.interposer_usd, costs.interposer_w, _INTERPOSER, False),
        ),
        BillLine(
            "lasers of the interposers, paid for with them",
            *(bill.interposers * (lasers.channels + lasers.spares), 0.0, 0.0, "", False),
        ),
        *(
            lines.assumed(f"{item}, for each chip", chips, f"costs.{key}", costs.packet_network_w)
            for item, chips, key in (
                ("ideal network", bill.packet_network_chips, "packet_network_usd"),
                ("switches inside servers", bill.board_switched_chips, "board_switch_usd"),
                ("switches and cables inside racks", bill.rack_switched_chips, "rack_switch_usd"),
            )
        ),
        *(lines.fat_tree(bill.fat_tree, packets.scale_out_gbps) if bill.fat_tree else ()),
    ]
    return [line for line in found if line.count]


def price(scenario: Scenario, fabric: FabricName, racks: int | None = None) -> Hardware:
    """Count and price a cluster, less any interposers. `racks` resizes each pod and switch."""
    if racks is not None:
        scenario = scenario.changed({"cluster.racks": racks, "cluster.switch_ports": None})
    bill = scenario.build(fabric).bill()
    lines = [line for line in bill_of(scenario, fabric) if line.setting != _INTERPOSER]
    usd = math.fsum(line.count * (line.usd_each or 0.0) for line in lines)
    watts = math.fsum(line.count * line.watts_each for line in lines)
    return Hardware(
        scenario.cluster.racks, bill.servers, bill.fibers, bill.switch_ports, usd, watts
    )


def usd_per_hour(scenario: Scenario, fabric: FabricName, interposer_usd: float) -> float:
    """The hardware, spread over its life, and the energy that it draws."""
    costs, hardware = scenario.costs, price(scenario, fabric)
    interposers = scenario.build(fabric).bill().interposers
    usd = hardware.usd + interposers * interposer_usd
    watts = hardware.watts + interposers * costs.interposer_w
    return usd / (costs.life / HOUR_S) + watts / 1_000 * costs.usd_per_kwh


class _Lines:
    """Prices parts under one scenario's settings."""

    def __init__(self, scenario: Scenario) -> None:
        self._scenario, self._costs = scenario, scenario.costs

    def assumed(self, item: str, count: int, key: str, watts: float = 0.0) -> BillLine:
        """`init` writes every default out, so a price is the user's own only if it differs."""
        table, _, name = key.partition(".")
        section = getattr(self._scenario, table)
        usd = getattr(section, name)
        return BillLine(
            item, count, usd, watts, key, usd == type(section).model_fields[name].default
        )

    def by_speed(self, item: str, count: int, name: str, gbps: float, lit: bool = True) -> BillLine:
        """Between published speeds the price is interpolated, and above them it grows in step."""
        usd, watts = getattr(self._costs, name), self._costs.w_per_gbps * gbps * lit
        if usd is not None:
            return BillLine(item, count, usd, watts, f"costs.{name}", False)
        usd = float(np.interp(gbps, NIC_GBPS, _PUBLISHED_USD[name])) * max(gbps / NIC_GBPS[-1], 1)
        return BillLine(item, count, usd, watts, f"costs.{name}", gbps not in NIC_GBPS)

    def circuit_ports(self, count: int, gbps: float) -> BillLine:
        usd, placeholder = self._costs.switch_port_usd, False
        if usd is None:
            optics = self.by_speed("", count, "transceiver_usd", gbps)
            usd, placeholder = _CIRCUIT_PORT_USD + (optics.usd_each or 0.0), optics.placeholder
        item, watts = "circuit-switch ports, each with a transceiver", self._costs.switch_port_w
        return BillLine(item, count, usd, watts, "costs.switch_port_usd", placeholder)

    def fat_tree(self, tree: FatTree, gbps: float) -> Iterator[BillLine]:
        speed, tiers = f"{gbps:g} Gb/s", tree.switches
        yield self.by_speed(f"NICs, {speed}", tree.ends, "nic_usd", gbps)
        yield self.by_speed(f"transceivers, {speed}", 2 * tree.links, "transceiver_usd", gbps)
        yield self.assumed("cables of the packet network", tree.links, "costs.fiber_usd")
        for tier, switches in enumerate(tiers, 1):
            item = f"ports of {switches:,} packet switches of {tree.radix} x {speed}, tier {tier}"
            yield self.by_speed(item, switches * tree.radix, "packet_port_usd", gbps)
