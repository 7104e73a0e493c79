"""The documents that the HTTP API takes and gives. Times are seconds since 1970 UTC."""

import os
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from lightloom import limits
from lightloom.errors import InputError
from lightloom.machine.parts import PartKind
from lightloom.machine.spec import FabricName

DEFAULT_PORT = 8470
TOKEN_VARIABLE = "LIGHTLOOM_TOKEN"
MOST_PER_PAGE = 1_000

# The Controller has the same states, but importing it would cost every client call NumPy.
SliceState = Literal["wiring", "ready", "repairing", "broken", "unwiring"]

_Word = Annotated[str, Field(max_length=255)]


def bearer_token(given: str | None = None) -> str:
    """The token given, or else the environment's. It is empty if there is neither."""
    token = (given or os.environ.get(TOKEN_VARIABLE, "")).strip()
    if not (token.isascii() and token.isprintable()):
        raise InputError(f"{TOKEN_VARIABLE} cannot go in a header: use printable ASCII")
    return token


class SliceBody(BaseModel):
    """Give `shape` or `chips`. With neither, the slice takes all the chips of `servers`."""

    model_config = ConfigDict(extra="forbid")

    shape: _Word | None = Field(default=None, examples=["2x4x4"])
    chips: int | None = Field(
        default=None, ge=1, le=10**9, strict=True, description="Rounded up to a legal size."
    )
    servers: list[_Word] | None = Field(
        default=None,
        min_length=1,
        max_length=limits.SERVERS.most,
        description="The only servers to place it on, by name or by host name.",
    )
    best_effort: bool | None = Field(
        default=None,
        strict=True,
        description="Join exactly `servers`, whatever their count, at the best bandwidth left.",
    )
    notice: Annotated[_Word, Field(coerce_numbers_to_str=True)] | None = Field(
        default=None,
        examples=["5m"],
        description="How long a move that no fault forces waits for the tenant. 0 is not at all.",
    )


class FaultRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    part: _Word | None = Field(
        default=None, examples=["r0.s1", "r0.s1.c2", "r0.s1-s3.f0", "r0.w12.p0", "node017"]
    )


class SliceChip(BaseModel):
    id: str
    host: str
    at: tuple[int, int, int]


class SliceCircuit(BaseModel):
    ends: tuple[str, str]
    via: list[str]


class SliceSummary(BaseModel):
    name: str
    tenant: str
    shape: str
    state: SliceState
    generation: int


class AnnouncedMove(BaseModel):
    """It starts once the tenant agrees, or at `deadline`."""

    reason: str
    deadline: float


class WiredSlice(SliceSummary):
    """`shape` has its sides in the order first asked for, and so has each chip's `at`."""

    reason: str | None = Field(description="Why it is not ready, if that is known.")
    notice_s: float | None = None
    move: AnnouncedMove | None = None
    best_effort: bool = False
    bandwidth_share: float = Field(
        default=1.0, description="A long AllReduce's speed, over its speed with every port at work."
    )
    dead_links: list[tuple[str, str]] = Field(
        default=[], description="The chips of each circuit that it lacks, and must route round."
    )
    chips: list[SliceChip]
    circuits: list[SliceCircuit]


class Slices(BaseModel):
    slices: list[WiredSlice]
    next: str | None


class Hit(BaseModel):
    """What became of a slice."""

    tenant: str
    name: str
    action: str = Field(
        description="repaired, moved, broken, announced, released; in a preview, withdrawn, stays."
    )
    left: list[str] = Field(description="The hosts on which it gave up chips.")
    joined: list[str] = Field(description="The hosts on which it took others in their place.")


class Preview(BaseModel):
    """What a request would do to each slice, if it were sent now."""

    hits: list[Hit]


class FaultView(BaseModel):
    id: str
    part: str
    kind: PartKind
    since: float
    host: str | None = Field(description="None for a fiber between two hosts.")
    reason: str | None = Field(description="What a device said, if one reported it.")
    hits: list[Hit] = Field(description="The slices that were on the part, as they last fared.")


class FaultOutcome(FaultView):
    slices: list[SliceSummary] = Field(description="Those that it changed.")


class OpenFaults(BaseModel):
    faults: list[FaultView]
    next: str | None


class Resident(SliceSummary):
    holds: Literal["chips", "circuits"] = Field(description="`circuits` only pass through.")
    move: AnnouncedMove | None
    hindrance: str | None = Field(description="Why it cannot leave, and the remedy.")


class DrainView(BaseModel):
    server: str
    host: str
    owners: list[str] = Field(description="It stays drained until each has ended its drain.")
    empty: bool = Field(description="Whether it can be switched off without breaking a slice.")
    slices: list[Resident] = Field(description="Those that still depend on it.")


class Drains(BaseModel):
    drains: list[DrainView]
    next: str | None


class DrainOutcome(BaseModel):
    server: str
    empty: bool = Field(description="False while a slice has nowhere to go, or is still moving.")
    slices: list[SliceSummary] = Field(description="Those that it moved, or has yet to move.")


class Event(BaseModel):
    """`kind` is placed, ready, repaired, announced, withdrawn, moved, broken, released or freed
    for a slice; and fault, cleared, drained, undrained, drift, spares, held, returned,
    overruled, storm, schedule, laser or switched for the operator.
    """

    id: int
    time: float
    kind: str
    subject: str = Field(description="The slice, fault, server or device.")
    tenant: str | None
    generation: int | None
    reason: str
    by: str | None = Field(description="The caller who asked for it.")
    host: str | None = Field(description="Of the fault, or the server.")
    hits: list[Hit]


class Events(BaseModel):
    events: list[Event]
    next: str | None
    missed: bool = Field(description="Whether events that belong before `next` are gone.")


class Caller(BaseModel):
    """A quota of None is unlimited. `slices` and `chips` are what counts against it."""

    name: str
    operator: bool
    slices: int
    chips: int
    max_slices: int | None
    max_chips: int | None
    may_name_servers: bool


class Risk(BaseModel):
    server: str
    host: str
    risk: float | None = Field(description="The chance of a fault within the horizon, if known.")
    reason: str
    hot_spare: bool = Field(description="A standby module belongs here; none need be connected.")


class GuardState(BaseModel):
    """`balance` and `credit` are in faults that met no standby module."""

    balance: float
    credit: float
    handover: str | None = Field(description="Why spares are spread evenly, if they are.")


class Risks(BaseModel):
    """The highest risk first."""

    risks: list[Risk]
    next: str | None
    horizon_s: float
    guard: GuardState


class TelemetryOutcome(BaseModel):
    lanes: int = Field(description="Readings taken in.")
    skipped: dict[str, int] = Field(description="How many were left out, for each reason.")
    warnings: list[str]


class Alert(BaseModel):
    """Its `part`, or else its `node`, `host` or `instance` label, says what is down."""

    status: Literal["firing", "resolved"]
    labels: dict[str, str]
    annotations: dict[str, str] = {}
    fingerprint: str = ""


class Alerts(BaseModel):
    """What Alertmanager's webhook sends. Its other keys are ignored."""

    alerts: list[Alert]


class AlertOutcome(BaseModel):
    opened: list[str] = Field(description="The ids of faults.")
    cleared: list[str]
    skipped: dict[str, int] = Field(description="How many alerts were left out, for each reason.")


class HoldView(BaseModel):
    host: str
    port: str | None = Field(description="None if the host's past faults are the reason.")
    reason: str
    since: float
    expires: float = Field(description="Unless there is a further sign of trouble.")
    acted: bool = Field(description="Whether its drain or its taint was seen in force.")


class HoldList(BaseModel):
    holds: list[HoldView]
    next: str | None


@dataclass(frozen=True, slots=True)
class LinkReading:
    """The worst lane at one time."""

    time: float
    pre_fec_ber: float | None
    rx_dbm: float | None
    tx_dbm: float | None
    bias_ma: float | None
    link_downs: int | None


class SuspectLink(BaseModel):
    host: str = Field(description="Where it was read, which may be a switch.")
    port: str
    serial: str | None
    serves: list[str] = Field(description="Empty for a link between switches.")
    state: Literal["suspect", "held", "probation"]
    risk: float
    reason: str
    replace: str
    advice: str
    uplinks: str | None = Field(description="Whether its leaf can spare it, given watch.links.")
    readings: list[LinkReading] = Field(description="A thinned history, the oldest first.")


class WatchView(BaseModel):
    acts_on: str | None = Field(description="`the fabric`, Slurm or Kubernetes. None is advice.")
    hosts: int
    links: int
    budget: int = Field(description="The most hosts that are held at once.")
    failures: int
    failures_on_held_hosts: int
    problems: list[str]
    overruled: dict[str, float] = Field(description="Hosts that are not held before these times.")
    overrule_s: float = Field(description="How long a new overruling would last.")
    suspect_links: int
    suspects: list[SuspectLink] = Field(description="Up to `limit`, held hosts' first.")


class ScheduleBody(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, strict=True)

    demand: Annotated[
        list[Annotated[list[Annotated[float, Field(ge=0)]], Field(fail_fast=True)]],
        Field(fail_fast=True, description="A row for each input, and a column for each output."),
    ]
    rate: float = Field(gt=0, description="One link's speed, in the demand's unit per second.")


@dataclass(frozen=True, slots=True)
class TimedCircuit:
    """It joins input `src` to output `dst`, between these times of a pass."""

    src: int
    dst: int
    start_s: float
    end_s: float


class ScheduleSummary(BaseModel):
    switch: str
    made_by: Literal["planner", "rotation"] | None = Field(description="None before the first.")
    fallback: Literal["stale", "late"] | None = Field(description="Why the rotation runs.")
    since: float
    stale_at: float
    makespan_s: float = Field(description="Of one pass, if every write takes only `delay_s`.")
    lower_bound_s: float | None = Field(description="No plan for the demand is shorter.")
    passes: int = Field(description="Those since `since` in which every circuit was read back.")
    problem: str | None = Field(description="What the switch did not do, since its last good pass.")


class ScheduleView(ScheduleSummary):
    inputs: list[str]
    outputs: list[str]
    delay_s: float
    circuits: list[TimedCircuit]


class ScheduleList(BaseModel):
    schedules: list[ScheduleSummary]
    next: str | None


class RestockBody(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    lasers: list[int] | None = Field(
        default=None, fail_fast=True, description="The new ones. Default: all failed or worn."
    )


class PoolView(BaseModel):
    server: str
    host: str
    feeding: list[int | None] = Field(description="Each channel's laser, or None if it is dark.")
    switching: list[int] = Field(description="Channels whose new laser is yet to be read back.")
    failed: list[int]
    worn: list[int]
    spare_lasers: int = Field(description="How many more may fail. Worn ones count as lost.")
    chance_to_last: float = Field(description="Of no dark channel before `next_restock`.")
    watched_since: float | None = Field(description="None if no laser of it has been read.")
    next_restock: float
    restock_by: float | None = Field(description="None if `next_restock` will do.")


class LaserFigures(BaseModel):
    """The figures in use, and the 95% intervals that the failures seen allow."""

    p: float
    rho: float
    p_interval: tuple[float, float]
    rho_interval: tuple[float, float]
    failures: int
    pool_windows: float


class PoolList(BaseModel):
    pools: list[PoolView]
    next: str | None
    fit: LaserFigures


class Usage(BaseModel):
    used: int
    total: int


class ServerView(BaseModel):
    name: str
    host: str
    state: Literal["up", "degraded", "drained", "down"] = Field(
        description="`degraded` has a chip down."
    )
    drained_by: list[str] = Field(description="The owners of its drains.")
    spare: bool
    empty: bool = Field(description="Whether no slice has a chip on it or a circuit through it.")
    chips: list[str | None] = Field(description="For each chip, its slice as tenant/name.")


class RackView(BaseModel):
    name: str
    pod: int
    servers: list[ServerView]
    slices: list[SliceSummary]
    faults: list[FaultView]
    drains: list[str]
    chips: Usage
    fibers: Usage


class DeviceTrouble(BaseModel):
    device: str
    problem: str


class ClusterView(BaseModel):
    """Totals count spares too. The five counts that end in `_chips` add up to `chips.total`."""

    fabric: FabricName
    revision: int = Field(description="Rises with each change to the store.")
    dry_run: bool
    chips: Usage
    free_chips: int = Field(description="Those that a new slice could have.")
    down_chips: int = Field(description="Under an open fault, whether or not a slice holds them.")
    working_chips: int = Field(description="Held by a slice, and not down.")
    drained_chips: int = Field(description="Idle on drained servers.")
    spare_chips: int = Field(description="Standing by in spare servers.")
    racks: list[RackView]
    devices: int
    simulated_devices: int
    device_trouble: list[DeviceTrouble]


class Health(BaseModel):
    status: Literal["ok"]


class Problem(BaseModel):
    """An error, after RFC 9457. A slice that does not fit gets the last three keys."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str
    bottleneck: str | None = None
    free_chips: int | None = None
    largest_fit: str | None = None
