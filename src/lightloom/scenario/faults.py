"""The settings of what fails."""

from pathlib import Path
from typing import Any, Literal

from lightloom import limits
from lightloom.machine.design import Kind
from lightloom.scenario.costs import PARTS
from lightloom.scenario.section import ASSUMED, TPU_V4, Seconds, Section, Share, setting
from lightloom.units import DAY_S

_NAMES: dict[Kind, str] = {"cable": "fiber", "circuit_port": "switch_port"}


def _rate(kind: Kind, part: str) -> Any:
    rate = PARTS[kind]["failures_per_day"]
    meaning = f"Failures a day of each {part}. Unless set, 0, or under faults.links, "
    return setting(None, f"{meaning}{rate['value']:g}.", rate["source"], examples=[rate["value"]])


def _scale(meaning: str) -> Any:
    return setting(1.0, meaning, ge=1e-3, le=1e3)


class Faults(Section):
    """What fails."""

    file: Literal["none", "synthetic"] | Path | None = setting(
        None,
        "A fault trace, `none` or `synthetic`. Unless set, `synthetic`, but `none` for a job "
        "file outside `compare`.",
        examples=["faults.csv"],
    )
    population: int | None = setting(
        None, "Servers that the trace watched.", ge=1, le=limits.POPULATION.most, examples=[400]
    )
    repair: Seconds | None = setting(
        None, "Time to repair a fault to which the trace gives no end.", gt=0, examples=["4h"]
    )
    period: Seconds | None = setting(
        None,
        "How long they were watched. Faults outside the busiest such stretch are left out. "
        "Unless set, from the first fault to the last.",
        gt=0,
        examples=["90d"],
    )
    rate_scale: float = _scale("Multiplies how often servers fail.")
    repair_scale: float = _scale("Multiplies how long they take to mend.")
    server_chips: int = setting(
        4,
        "Chips in a server of the trace, or in a server of synthetic faults.",
        TPU_V4,
        ge=1,
        le=1_024,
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
    fiber_rate_per_day: Share | None = _rate("cable", "fiber or cable")
    switch_port_rate_per_day: Share | None = _rate("circuit_port", "port of a circuit switch")
    transceiver_rate_per_day: Share | None = _rate("transceiver", "transceiver")
    nic_rate_per_day: Share | None = _rate("nic", "NIC")
    circuit_switch_rate_per_day: Share | None = _rate("circuit_switch", "whole circuit switch")
    packet_switch_rate_per_day: Share | None = _rate("packet_switch", "whole packet switch")
    optical_engine_rate_per_day: Share | None = _rate("optical_engine", "co-packaged engine")
    link_rate_scale: float = _scale("Multiplies all those rates.")
    link_repair: Seconds = setting("1d", "Mean time to mend a link or a switch.", ASSUMED)
    warning_share: Share = setting(
        0.0, "Share of link failures that degrade first.", "none is public", examples=[0.3]
    )
    warning: Seconds = setting(
        "1d", "Mean time for which such a link degrades.", ASSUMED, ge=60, le=30 * DAY_S
    )
    flap_rate_per_day: Share = setting(
        0.0, "Flaps a day of each link. Each stops its jobs.", "none is public", examples=[1e-4]
    )

    def rate_per_day(self, kind: Kind) -> float:
        """Of one part of a kind that fails at a rate of its own; of any other, 0."""
        rate: float | None = getattr(self, f"{_NAMES.get(kind, kind)}_rate_per_day", 0.0)
        if rate is None:
            published = self.links and self.file != "none"
            rate = PARTS[kind]["failures_per_day"]["value"] if published else 0.0
        return min(rate * self.link_rate_scale, 1.0)
