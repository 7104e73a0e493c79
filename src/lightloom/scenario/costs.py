"""Prices and power. The defaults that have a source are in `machine/catalogue`."""

import math
from dataclasses import dataclass
from typing import Any

from lightloom.machine.catalogue import read_catalogue
from lightloom.scenario.section import ASSUMED, Amount, Seconds, Section, Share, setting
from lightloom.units import HOUR_S, YEAR_S

PARTS = read_catalogue("parts")

_OF_THE_CHIP = "Unless set, that of training.chip."
_MONTH_S = YEAR_S / 12


def listed_price(kind: str, meaning: str) -> Any:
    """The setting of a price that the catalogue has."""
    usd = PARTS[kind]["usd"]
    if isinstance(usd["value"], list):
        meaning += " Unless set, the published price at its speed."
        return setting(None, meaning, usd["source"], examples=[usd["value"][2]])
    return setting(usd["value"], meaning, usd["source"])


@dataclass(frozen=True, slots=True)
class HourlyCost:
    """What an hour of owning a machine costs, in dollars."""

    hardware: float
    interest: float
    support: float
    facility: float
    energy: float

    @property
    def total(self) -> float:
        return self.hardware + self.interest + self.support + self.facility + self.energy


class Costs(Section):
    """Prices and power. `lightloom designs` shows which are placeholders: put in your own."""

    chip_usd: Amount | None = setting(
        None,
        f"A chip, with its share of a server, less NICs. {_OF_THE_CHIP}",
        "the catalogue",
        gt=0,
        examples=[15_000],
    )
    chip_w: Amount | None = setting(
        None,
        f"The power of the same, busy or idle. {_OF_THE_CHIP}",
        "the catalogue",
        gt=0,
        examples=[750],
    )
    fiber_usd: Amount = listed_price("cable", "A fiber or cable.")
    switch_port_usd: Amount | None = setting(
        None,
        "A circuit switch's port, with its transceiver. Unless set, their published prices.",
        PARTS["circuit_switch"]["usd"]["source"],
        examples=[1_179],
    )
    switch_port_w: Amount = setting(12, "The power of the same.", ASSUMED)
    core_port_usd: Amount = listed_price("core_switch", "A port of a fat tree's circuit core.")
    core_port_w: Amount = setting(1, "The power of the same.", ASSUMED)
    transceiver_usd: Amount | None = listed_price("transceiver", "A transceiver.")
    transceiver_w_per_gbps: Amount = setting(
        0.02, "Its power.", "NVIDIA's modules draw 8 to 9 W at 400 Gb/s, and 15 to 17 W at 800"
    )
    linear_module_usd: Amount | None = setting(
        None,
        "A linear transceiver. Unless set, `compare` gives the most that it may cost.",
        "none, as no price is public",
        examples=[500],
    )
    linear_module_w_per_gbps: Amount = setting(
        0.0106, "Its power.", "a seller's survey gives 8 to 9 W at 800 Gb/s"
    )
    engine_usd: Amount = listed_price(
        "optical_engine", "A co-packaged engine of 3.2 Tb/s, with its share of the laser modules."
    )
    engine_w: Amount = setting(
        15.6, "Its power.", "Meta's 5.4 W for 800 Gb/s (ECOC 2025, second-hand), less the lasers'"
    )
    laser_module_w: Amount = setting(12, "The power of a module of 8 lasers.", "AOI's, at most")
    nic_usd: Amount | None = listed_price("nic", "A NIC.")
    packet_port_usd: Amount | None = listed_price("packet_switch", "A packet switch's port.")
    w_per_gbps: Amount = setting(0.03, "The power of each of those two.", ASSUMED)
    board_switch_usd: Amount = listed_price(
        "board_switch", "The switches of a domain that is one server, a chip."
    )
    rack_switch_usd: Amount = listed_price(
        "rack_switch", "The switches and cables of a larger domain, a chip."
    )
    packet_network_usd: Amount = listed_price("ideal_network", "The network of `switched`, a chip.")
    packet_network_w: Amount = setting(
        60, "The power of the same, or of a domain's switches.", ASSUMED
    )
    interposer_usd: Amount | None = setting(
        None,
        "A `photonic` server's interposer, with its lasers. Unless set, `compare` gives the most "
        "that it may cost.",
        "none, as no price is public",
        examples=[5_000],
    )
    interposer_w: Amount = setting(0, "The power of the same.", "none is public")
    life: Seconds = setting("5y", "The time over which the hardware is paid for.", ASSUMED, gt=0)
    usd_per_kwh: Amount = setting(0.1, "The price of energy, cooling included.", ASSUMED)
    interest: Share = setting(0.1, "A year's, on what is still to be paid.", ASSUMED)
    support: Share = setting(
        0.03, "A year's warranty, spare parts and staff, as a share of the hardware.", ASSUMED
    )
    facility_usd_per_kw: Amount = setting(
        150, "A month's space, power feeds and cooling plant, without the energy.", ASSUMED
    )

    def hourly(self, usd: float, watts: float) -> HourlyCost:
        """Of hardware that is paid off over its life in equal monthly sums, as a loan is."""
        months, rate, hours = self.life / _MONTH_S, self.interest / 12, _MONTH_S / HOUR_S
        monthly = usd * rate / -math.expm1(-months * math.log1p(rate)) if rate else usd / months
        return HourlyCost(
            hardware=usd / months / hours,
            interest=(monthly - usd / months) / hours,
            support=usd * self.support / 12 / hours,
            facility=watts / 1_000 * self.facility_usd_per_kw / hours,
            energy=watts / 1_000 * self.usd_per_kwh,
        )
