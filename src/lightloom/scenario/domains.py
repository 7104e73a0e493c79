"""The settings of switched domains, and of the packet network between domains or pods."""

from lightloom.machine.spec import PORTS_PER_CHIP, PacketSpec
from lightloom.scenario.section import ASSUMED, Section, setting

_SPEC = PacketSpec()
_SWITCH_GBPS = 25_600


class Domains(Section):
    """The `domains` fabric. Its packet network also joins pods, under jobs.span_pods."""

    chips: int = setting(_SPEC.domain_chips, "Chips on one fast switch.", "NVL72", ge=2, le=1_024)
    server_chips: int = setting(
        _SPEC.server_chips, "Chips in a server of a domain.", "NVL72", ge=2, le=1_024
    )
    scale_up_gbps: float | None = setting(
        None,
        "A chip's bandwidth inside its domain. Unless set, that of six ports of a torus.",
        ge=1e-3,
        le=1e9,
        examples=[2_400],
    )
    scale_out_gbps: float = setting(
        _SPEC.scale_out_gbps,
        "The speed of a NIC. Each chip of a domain has one, and each server of a pod. "
        "`compare` tunes it unless set.",
        "that of the default chip's own server",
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
        "Separate fat trees, among which a server's NICs are shared. Unless set, one for each.",
        ge=1,
        examples=[1],
    )
    radix: int | None = setting(
        None,
        f"Ports on a packet switch. Unless set, {_SWITCH_GBPS:,} Gb/s of them, from 32 to 256.",
        ge=4,
        le=4_096,
        examples=[64],
    )

    def spec(self, port_bytes_per_s: float) -> PacketSpec:
        port_gbps = port_bytes_per_s * 8 / 1e9
        radix = min(max(int(_SWITCH_GBPS / self.scale_out_gbps), 32), 256)
        return PacketSpec(
            domain_chips=self.chips,
            server_chips=self.server_chips,
            port_gbps=port_gbps,
            scale_up_gbps=self.scale_up_gbps or PORTS_PER_CHIP * port_gbps,
            scale_out_gbps=self.scale_out_gbps,
            oversubscription=self.oversubscription,
            rails=self.rails or self.server_chips,
            radix=self.radix or radix,
        )
