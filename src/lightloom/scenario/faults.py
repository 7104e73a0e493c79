"""The settings of what fails."""

from pathlib import Path
from typing import Any, Literal

from lightloom import limits
from lightloom.fabrics.hardware import Cause
from lightloom.scenario.section import ASSUMED, TPU_V4, Seconds, Section, Share, setting

_TPU_FLEET = "TPU v4 (NSDI 2024), quoted second-hand"
_HPN = "Alibaba HPN (SIGCOMM 2024)"

PUBLISHED_RATES: dict[Cause, tuple[float, str]] = {
    "fiber": (5e-5, _TPU_FLEET),
    "switch_port": (0.0, "none is published, apart from those of its switch and its transceiver"),
    "transceiver": (9.5e-6, f"half of a link's 0.057% a month in {_HPN}"),
    "nic": (7.9e-6, "7 in 54 days among Llama 3's 16,384"),
    "circuit_switch": (4e-4, _TPU_FLEET),
    "packet_switch": (1.7e-5, f"0.051% a month in {_HPN}"),
}
"""Failures a day of one part."""


def _rate(cause: Cause, part: str) -> Any:
    per_day, source = PUBLISHED_RATES[cause]
    meaning = f"Failures a day of each {part}. Unless set, 0, or under faults.links, {per_day:g}."
    return setting(None, meaning, source, examples=[per_day])


class Faults(Section):
    """What fails."""

    file: Literal["none", "synthetic"] | Path | None = setting(
        None,
        "A fault trace, `none` or `synthetic`. Unless set, only synthetic jobs meet faults.",
        examples=["faults.csv"],
    )
    population: int | None = setting(
        None, "Servers that the trace watched.", ge=1, le=limits.POPULATION.most, examples=[400]
    )
    repair: Seconds | None = setting(
        None, "Time to repair a fault to which the trace gives no end.", gt=0, examples=["4h"]
    )
    server_chips: int = setting(
        4, "Chips in each of those, or in a server of synthetic faults.", TPU_V4, ge=1, le=1_024
    )
    interposer_survives: Share = setting(
        0.0, "Share of server faults that leave the interposer passing light.", ASSUMED
    )
    links: bool = setting(
        False,
        "Whether links and switches fail at published rates, wherever servers fail. "
        "Unless set, only in `compare`.",
        examples=[True],
    )
    fiber_rate_per_day: Share | None = _rate("fiber", "fiber or cable")
    switch_port_rate_per_day: Share | None = _rate("switch_port", "port of a circuit switch")
    transceiver_rate_per_day: Share | None = _rate("transceiver", "transceiver")
    nic_rate_per_day: Share | None = _rate("nic", "NIC of a domain")
    circuit_switch_rate_per_day: Share | None = _rate("circuit_switch", "whole circuit switch")
    packet_switch_rate_per_day: Share | None = _rate("packet_switch", "whole packet switch")
    link_repair: Seconds = setting("1d", "Mean time to mend a link or a switch.", ASSUMED)

    def rate_per_day(self, cause: Cause, servers_fail: bool) -> float:
        given: float | None = getattr(self, f"{cause}_rate_per_day")
        if given is None:
            return PUBLISHED_RATES[cause][0] if self.links and servers_fail else 0.0
        return given
