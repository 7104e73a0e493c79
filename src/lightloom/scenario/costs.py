"""Prices and power."""

from lightloom.scenario.section import ASSUMED, Amount, Seconds, Section, setting

MIXNET = "MixNet (2025), Table 4"
_BY_SPEED = "Unless set, the published price at its speed."


class Costs(Section):
    """Prices and power. Those that are assumed are placeholders: put in your own."""

    chip_usd: Amount = setting(15_000, "A chip, with its share of a plain server.", ASSUMED, gt=0)
    chip_w: Amount = setting(400, "The power of the same, busy or idle.", ASSUMED, gt=0)
    fiber_usd: Amount = setting(50, "A fiber or cable.", ASSUMED)
    switch_port_usd: Amount | None = setting(
        None,
        "A circuit switch's port, with its transceiver. Unless set, $520 and the transceiver.",
        MIXNET,
        examples=[1_179],
    )
    switch_port_w: Amount = setting(12, "The power of the same.", ASSUMED)
    transceiver_usd: Amount | None = setting(
        None, f"A transceiver. {_BY_SPEED}", MIXNET, examples=[659]
    )
    nic_usd: Amount | None = setting(None, f"A NIC. {_BY_SPEED}", MIXNET, examples=[1_499])
    packet_port_usd: Amount | None = setting(
        None, f"A packet switch, for each port. {_BY_SPEED}", MIXNET, examples=[1_090]
    )
    w_per_gbps: Amount = setting(0.03, "The power of each of those three.", ASSUMED)
    board_switch_usd: Amount = setting(
        800, "The switches of a domain that is one server, a chip.", ASSUMED
    )
    rack_switch_usd: Amount = setting(
        2_000, "The switches and cables of a larger domain, a chip.", ASSUMED
    )
    packet_network_usd: Amount = setting(3_000, "The network of `switched`, a chip.", ASSUMED)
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
