"""The settings of switched domains, and of the fat tree between domains or pods."""

from lightloom.machine.fat_tree import TreeCore, TreeOptics
from lightloom.scenario.section import ASSUMED, Section, setting

SWITCH_GBPS = 25_600


class DomainSettings(Section):
    """The `domains` fabric. Its fat tree also joins pods, under jobs.span_pods."""

    chips: int = setting(72, "Chips on one fast switch.", "NVL72", ge=2, le=1_024)
    server_chips: int = setting(4, "Chips in a server of a domain.", "NVL72", ge=2, le=1_024)
    scale_up_gbps: float | None = setting(
        None,
        "A chip's bandwidth inside its domain. Unless set, six times network.port_bytes_per_s.",
        ge=1e-3,
        le=1e9,
        examples=[2_400],
    )
    scale_out_gbps: float | None = setting(
        None,
        "The speed of a NIC. Each chip of a domain has one, and each server of a pod. "
        "Unless set, that of the chip's own server, and `compare` tunes it.",
        ge=1e-3,
        le=1e9,
        examples=[200],
    )
    oversubscription: float = setting(
        1.0,
        "The NICs' bandwidth, over what the network carries. `compare` tunes it unless set.",
        ASSUMED,
        ge=1,
        le=1_000,
        examples=[1],
    )
    rails: int | None = setting(
        None,
        "Sets of leaf switches, among which a server's NICs are shared. Unless set, one for each.",
        ge=1,
        examples=[1],
    )
    radix: int | None = setting(
        None,
        f"Ports on a packet switch. Unless set, {SWITCH_GBPS:,} Gb/s of them, from 32 to 256.",
        ge=4,
        le=4_096,
        examples=[64],
    )
    optics: TreeOptics = setting(
        "pluggable",
        "`pluggable` transceivers; `linear` ones, with no retimer; or `copackaged` in the "
        "switches, whose lasers are in pools.",
    )
    core: TreeCore = setting(
        "packet", "The top tier: `packet` switches, or `circuit` switches that join its groups."
    )
