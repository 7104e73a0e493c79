"""Prices and power. The defaults that have a source are in `machine/catalogue`."""

from typing import Any

from lightloom.machine.catalogue import read_catalogue
from lightloom.machine.design import Kind
from lightloom.scenario.section import ASSUMED, Amount, Seconds, Section, setting

PARTS = read_catalogue("parts")

_OF_THE_CHIP = "Unless set, that of training.chip."


def listed_price(kind: Kind, meaning: str) -> Any:
    """The setting of a price that the catalogue has."""
    usd = PARTS[kind]["usd"]
    if isinstance(usd["value"], list):
        meaning += " Unless set, the published price at its speed."
        return setting(None, meaning, usd["source"], examples=[usd["value"][2]])
    return setting(usd["value"], meaning, usd["source"])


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
    transceiver_usd: Amount | None = listed_price("transceiver", "A transceiver.")
    nic_usd: Amount | None = listed_price("nic", "A NIC.")
    packet_port_usd: Amount | None = listed_price("packet_switch", "A packet switch's port.")
    w_per_gbps: Amount = setting(0.03, "The power of each of those three.", ASSUMED)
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
