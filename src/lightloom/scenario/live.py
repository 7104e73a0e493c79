"""The live controller's settings: its tenants, and how to reach its devices."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    StringConstraints,
    field_validator,
    model_validator,
)

from lightloom.errors import InputError
from lightloom.scenario.section import ASSUMED, Seconds, Section, entries, setting, split_names

OPERATOR = "operator"
"""The tenant that the operator's own slices belong to."""
NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$"
"""Of tenants, slices and faults."""
_PORT_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9./:-]{0,62}$"


class Tenant(Section):
    """One tenant. A quota that is not given is unlimited."""

    name: str = Field(pattern=NAME_PATTERN)
    token_sha256: Annotated[str, StringConstraints(pattern=r"^[0-9a-fA-F]{64}$", to_lower=True)]
    max_chips: int | None = Field(None, ge=0)
    max_slices: int | None = Field(None, ge=0)
    may_name_servers: bool = False
    """The refusals of requests that name servers show which of them others hold."""


class RealDevice(Section):
    """How to reach the devices that `name` matches, such as `pod0.w12`, `r3.s5` or `r*.s*`."""

    name: str
    protocol: Literal["gnmi", "polatis"]
    address: str
    """`host` or `host:port`. It may hold {name}; {pod} and {switch}; {rack}, {server}, {host}."""
    username: str | None = None
    password_env: str | None = None
    """The environment variable that holds the password."""
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    tls_name: str | None = None
    known_hosts: Path | None = None
    size: int | None = Field(None, ge=2, le=4_096)
    port_names: str | None = None
    """The device's name for each port, from the fabric's {port} or its {number}."""
    ports: dict[str, Annotated[str, Field(coerce_numbers_to_str=True)]] = Field(default={})
    """Exceptions to `port_names`."""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.protocol == "polatis" and not (self.known_hosts and self.size and self.username):
            raise InputError("polatis needs username, known_hosts and size")
        if self.protocol == "gnmi" and (self.cert_file is None) != (self.key_file is None):
            raise InputError("give cert_file and key_file together")
        return self


_DevicePorts = Annotated[
    tuple[Annotated[str, Field(coerce_numbers_to_str=True, pattern=_PORT_PATTERN)], ...],
    Field(min_length=2, max_length=128),
]


class ScheduledPorts(Section):
    """Ports that are set aside for schedules, by the switch's own names for them."""

    switch: str = Field(pattern=NAME_PATTERN)
    """One of the fabric's, such as `pod0.w12`, or a name for a switch that it does not use."""
    inputs: _DevicePorts
    """Where each row of a demand matrix sends."""
    outputs: _DevicePorts
    """Where each column receives."""
    delay: Seconds = setting("47ms", "Until a new circuit carries traffic.", ge=0.001, le=3_600)
    slot: Seconds = setting("1s", "How long each turn of the rotation lasts.", ge=0.001, le=3_600)
    max_age: Seconds = setting("1m", "An older demand is stale.", gt=0)
    plan_within: Seconds = setting("2s", "A planner that takes longer is late.", gt=0)

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        if len(self.inputs) != len(self.outputs):
            raise InputError("give as many inputs as outputs")
        [(port, uses)] = Counter(self.inputs + self.outputs).most_common(1)
        if uses > 1:
            raise InputError(f"port {port} is listed twice; give each input and output its own")
        return self


class Server(Section):
    """The live controller."""

    tenants: Annotated[tuple[Tenant, ...], BeforeValidator(entries(Tenant))] = setting(
        (), "Tables of name, token_sha256, and optionally max_chips, max_slices, may_name_servers."
    )
    inventory: Path | None = setting(
        None, "A table of each server's host name and modules.", examples=["inventory.csv"]
    )
    wait: Seconds = setting("5s", "How long a request waits for the devices, before a 202.", le=600)
    store_timeout: Seconds = setting(
        "5s", "How long the store may take to answer, before requests get a 503.", ge=0.1, le=600
    )
    max_notice: Seconds = setting("1d", "The most notice of a move that a slice may ask for.")
    events_kept: int = setting(
        100_000,
        "How many events the store keeps for each tenant, the operator included.",
        ge=1,
        le=10**9,
    )
    telemetry_max_age: Seconds = setting("3d", "Older telemetry is stale.", ASSUMED, gt=0)
    log_level: Literal["debug", "info", "warning", "error"] = setting(
        "info", "The least that is logged; `debug` adds every read request."
    )
    cert_file: Path | None = setting(None, "A certificate, to serve HTTPS.", examples=["cert.pem"])
    key_file: Path | None = setting(None, "Its private key.", examples=["key.pem"])
    tls_proxy: bool = setting(
        False, "Whether a proxy in front adds TLS, so that plain HTTP may go beyond loopback."
    )

    @field_validator("tenants")
    @classmethod
    def _distinct(cls, tenants: tuple[Tenant, ...]) -> tuple[Tenant, ...]:
        [(name, uses)] = Counter([OPERATOR, *(tenant.name for tenant in tenants)]).most_common(1)
        if uses > 1:
            raise InputError(f"the name {name!r} is taken; choose another")
        if len({tenant.token_sha256 for tenant in tenants}) < len(tenants):
            raise InputError("give each tenant a token of its own")
        return tenants


class Devices(Section):
    """The live controller's switches and interposers."""

    real: Annotated[tuple[RealDevice, ...], BeforeValidator(entries(RealDevice))] = setting(
        (), "Tables of name, protocol, address and credentials. Other devices are simulated."
    )
    schedules: Annotated[tuple[ScheduledPorts, ...], BeforeValidator(entries(ScheduledPorts))] = (
        setting(
            (),
            "Ports set aside for schedules: tables of switch, inputs, outputs, and optionally "
            "delay (47ms), slot (1s), max_age (1m), plan_within (2s).",
        )
    )
    selectors: Annotated[tuple[str, ...], BeforeValidator(split_names)] = setting(
        (), "The selectors that exist, or patterns: lasers.r3.s5 for a pool, lasers.*, standby."
    )
    restock_target: float = setting(
        0.999, "A pool is to be restocked while it has this chance of lasting.", gt=0, le=0.999999
    )
    owner: str | None = setting(
        None,
        "What our connections' names begin with. Unless set, each new store makes one up.",
        pattern=r"^[a-z0-9-]{1,24}$",
        examples=["lightloom"],
    )
    timeout: Seconds = setting("30s", "The longest that one read or write may take.", gt=0, le=3600)
    wiring_timeout: Seconds = setting(
        "2m", "A slice that is not wired by then is `broken`, though retries go on.", gt=0
    )
    sweep: Seconds = setting("10s", "How often every device is read, to find drift.", ge=0.01)
    max_backoff: Seconds = setting("10s", "The longest pause before a retry.", ge=0.01)
    simulated_delay: Seconds = setting("0s", "How long a simulated write takes.", le=3600)
    simulated_folder: Path | None = setting(
        None, "Keeps simulated devices' state across restarts.", examples=["devices"]
    )


class LiveSections(Section):
    """The tables that only `lightloom serve` reads."""

    server: Server = Server()
    devices: Devices = Devices()
