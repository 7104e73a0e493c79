"""How to read a Prometheus, and what its exporters call their metrics."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from lightloom.scenario.section import Seconds, Section, entries, setting

Meaning = Literal[
    "bias_a", "bias_ma", "bias_ua", "tx_dbm", "tx_mw", "tx_uw", "rx_dbm", "rx_mw", "rx_uw",
    "temperature_c", "link_downs", "link_transitions", "pre_fec_ber", "uncorrected_errors",
    "serial", "up",
]  # fmt: skip
"""What a metric holds, in what unit. A flap is two transitions. Where `up` is 0, nothing counts."""


class Exporter(Section):
    """One exporter's metrics, and the labels that place them."""

    name: str = Field(min_length=1)
    metrics: dict[str, Meaning] = Field(min_length=1)
    """By name. A name that begins with `*` may have any prefix."""
    port: Annotated[tuple[str, ...], BeforeValidator(lambda x: [x] if isinstance(x, str) else x)]
    """The labels whose values, joined with `/`, name the port."""
    host: str = ""
    """The label that names the host of a series without `node` or `host`, before `instance`."""
    lane: str = ""
    first_lane: Literal[0, 1] | None = None
    """If it is not given, a host's lanes count from 0 once one of them is numbered 0."""
    serial: str = "serial"
    """The label of the `serial` metric that holds the number."""


class Prometheus(Section):
    """Reading links' metrics from Prometheus."""

    exporters: Annotated[tuple[Exporter, ...], BeforeValidator(entries(Exporter))] = setting(
        (), "Tables of name, metrics, port, and optionally host, lane, first_lane and serial."
    )
    labels: dict[str, str] = setting({}, "Read only series with these labels, such as a cluster's.")
    token_file: Path | None = setting(
        None, "Holds a bearer token, unless LIGHTLOOM_PROMETHEUS_TOKEN does.", examples=["token"]
    )
    ca_file: Path | None = setting(
        None, "Certificates to trust in place of the system's.", examples=["ca.pem"]
    )
    timeout: Seconds = setting("1m", "The longest that one query may take.", gt=0, le=3600)
    window: Seconds = setting(
        "5m", "An older sample is stale. Keep it above the time between rounds.", ge=1, le=86_400
    )
    step: Seconds | None = setting(
        None,
        "A replay takes a link's last sample in each step; 0s takes all. Unset, it fits the fleet.",
        examples=["5m"],
    )


class PrometheusSections(Section):
    """The table of `lightloom watch --prometheus`."""

    prometheus: Prometheus = Prometheus()
