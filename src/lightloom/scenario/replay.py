"""The settings of the hardware, and of a replay on it."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal, cast, get_args

from pydantic import AfterValidator, BeforeValidator

from lightloom import checks, limits
from lightloom.errors import InputError
from lightloom.fabrics import FABRICS
from lightloom.machine.shapes import Shape
from lightloom.machine.spec import ClusterSpec, FabricName, SliceShapes
from lightloom.scenario.costs import Costs
from lightloom.scenario.domains import DomainSettings
from lightloom.scenario.faults import Faults
from lightloom.scenario.section import (
    ASSUMED,
    MORPHLUX,
    TPU_V4,
    Seconds,
    Section,
    Share,
    Sides,
    setting,
    split_names,
)

Control = Literal["ideal", "reactive", "predictive"]


def most_capable(controls: Iterable[Control]) -> Control:
    """The control under which fabrics are compared: the most capable real one, if any."""
    return max(controls, key=get_args(Control).index)


def control_named(name: str) -> Control:
    """What `--control` gives, in any letter case."""
    if str(name).lower() not in get_args(Control):
        checks.refuse("--control", name, f"use {', '.join(get_args(Control))}")
    return cast(Control, name.lower())


_SPEC = ClusterSpec()


def _registered(name: str) -> str:
    if name not in FABRICS:
        raise InputError(f"it should be one of {', '.join(FABRICS)}")
    return name


def _controlled(name: str) -> str:
    if FABRICS[name].equipment.uplinks:
        raise InputError("it can only be replayed, with --fabric; a live cluster needs another")
    return name


KnownFabric = Annotated[FabricName, AfterValidator(_registered)]
LiveFabric = Annotated[KnownFabric, AfterValidator(_controlled)]


class Cluster(Section):
    """The hardware."""

    fabric: LiveFabric = setting(_SPEC.fabric, "A live cluster's fabric; replays use run.fabrics.")
    racks: int = setting(_SPEC.racks, "Racks in a pod.", TPU_V4, ge=1, le=limits.RACKS.most)
    pods: int = setting(
        _SPEC.pods,
        "Pods. No slice spans two, but see jobs.span_pods.",
        ge=1,
        le=limits.CLUSTER_RACKS.most,
    )
    rack_shape: Sides = setting(str(Shape(_SPEC.rack_shape)), "Chips of a rack.", TPU_V4)
    server_shape: Sides = setting(str(Shape(_SPEC.server_shape)), "Chips of a server.", TPU_V4)
    switched_server_chips: int = setting(
        _SPEC.switched_server_chips, "Chips in a server of `switched`.", TPU_V4, ge=1
    )
    fibers_per_pair: int = setting(
        _SPEC.fibers_per_pair, "Fibers between neighbouring servers.", MORPHLUX, ge=0
    )
    spare_servers: int = setting(
        _SPEC.spare_servers,
        "Spare servers in a `photonic` rack. `compare` tunes it unless set.",
        ASSUMED,
        ge=0,
        examples=[_SPEC.spare_servers],
    )
    spare_fibers: int = setting(
        _SPEC.spare_fibers, "Fibers from a spare to each server of its rack.", ASSUMED, ge=0
    )
    spare_leads: bool = setting(
        _SPEC.spare_leads,
        "Whether each spare server has a lead to each switch. `compare` tunes it unless set.",
        examples=[_SPEC.spare_leads],
    )
    switch_ports: int | None = setting(
        None, "Ports on each circuit switch; just enough unless set.", TPU_V4, ge=0, examples=[136]
    )
    max_hops: int = setting(
        _SPEC.max_hops, "A circuit's loss budget, in server-to-server hops.", ASSUMED, ge=1
    )
    switch_hops: int = setting(
        _SPEC.switch_hops, "The loss of a circuit switch, in hops.", ASSUMED, ge=0
    )
    turn_ports: bool = setting(
        _SPEC.turn_ports, "Whether `photonic` turns idle ports into the slice."
    )
    stitch: bool = setting(_SPEC.stitch, "Whether `photonic` joins scattered servers into a slice.")
    repair_in_place: bool = setting(
        _SPEC.repair_in_place, "Whether `photonic` puts spare servers in failed ones' place."
    )
    stitcher: Literal["fast", "exact"] = setting(_SPEC.stitcher, "How to stitch: fast or exact.")
    slice_shapes: SliceShapes = setting(
        _SPEC.slice_shapes,
        "The racks of a job with no shape: cubic, flat (a layer), thin (a row). "
        "`compare` tunes it unless set.",
        examples=[_SPEC.slice_shapes],
    )


class RunSettings(Section):
    """Which replays to make."""

    fabrics: Annotated[tuple[KnownFabric, ...], BeforeValidator(split_names)] = setting(
        ("switched", "static", "ocs", "photonic"),
        "The fabrics to replay, unless --design names others.",
        min_length=1,
    )
    controls: Annotated[tuple[Control, ...], BeforeValidator(split_names)] = setting(
        ("ideal",), "`ideal` (no loss to optics), `reactive` or `predictive`.", min_length=1
    )
    chips: int | None = setting(
        None,
        "Each design gets the fewest racks, or domains, that hold so many, spare servers aside. "
        "Unless set, the chips of cluster.racks and cluster.pods.",
        ge=1,
        le=2**31,
        examples=[512],
    )
    seed: int = setting(0, "The first seed. It decides where and when faults fall.", ge=0)
    seeds: int = setting(1, "Replays of each fabric, a seed each.", ge=1, le=limits.SEEDS.most)

    @property
    def each_seed(self) -> range:
        return range(self.seed, self.seed + self.seeds)


class Jobs(Section):
    """The workload and its queue."""

    file: Path | None = setting(None, "The job trace; synthetic unless set.", examples=["jobs.csv"])
    size_scale: float = setting(1.0, "Multiplies the size of each job in the file.", gt=0, le=1e6)
    profile: Literal["share", "llm"] | None = setting(
        None,
        "How to time a job that names no model: by comm_share, or as an `llm` that suits its size. "
        "Unless set, `share`, except for the synthetic jobs of `compare`.",
        examples=["share"],
    )
    comm_share: Share = setting(
        0.3, "Share of run time spent communicating, where the trace gives none.", ASSUMED
    )
    recorded_on: str | None = setting(
        None,
        "The design, or the chip on an ideal network, whose run times the jobs give. Unless set, "
        "training.chip at its own bandwidth.",
        examples=["hgx-h100"],
    )
    speedup: float | None = setting(
        None,
        "How many times as fast as that machine a design computes jobs that have no model. "
        "Unless set, the step model's ratio for a typical job.",
        ge=1e-3,
        le=1e3,
        examples=[1.0],
    )
    span_pods: bool | None = setting(
        None,
        "Whether a job of over half a pod may be split over pods, which a packet network then "
        "joins. Unless set, in `compare` and with --chips.",
        examples=[True],
    )
    max_wait: Seconds = setting("7d", "A job is abandoned after queueing this long.", ASSUMED)
    max_restarts: int = setting(
        100, "A job is abandoned after more faults in a row with no work saved.", ASSUMED, ge=0
    )


class Tables(Section):
    """How to read the job and fault files."""

    columns: dict[str, str] = setting({}, 'The files\' names for columns: {chips = "node_num"}.')
    date_format: str | None = setting(None, "How dates are written.", examples=["%d/%m/%Y"])
    decimal: str | None = setting(None, "The decimal mark.", examples=[","])


class Recovery(Section):
    """What it costs to survive a fault."""

    checkpoint: Seconds = setting("60s", "How long a checkpoint holds a job up.", ASSUMED, gt=0)
    restart: Seconds = setting("5m", "Time to start again from a checkpoint.", ASSUMED)
    rewire: Seconds = setting("1.2s", "Time to rewire a slice that is repaired or moved.", MORPHLUX)


class NetworkSettings(Section):
    """A chip's links, and the AllReduce that stands for the traffic of a job with no model."""

    port_bytes_per_s: float | None = setting(
        None,
        "Bandwidth of each of a chip's six ports. Unless set, a sixth of training.chip's own.",
        "the catalogue",
        ge=1,
        le=1e18,
        examples=[50e9],
    )
    message_bytes: float = setting(4e9, "Size of one AllReduce.", ASSUMED, ge=1, le=1e18)
    latency: Seconds = setting("1us", "Latency of one hop in a torus or a domain.", ASSUMED)


class Synthetic(Section):
    """The jobs and faults that stand in where no file is given."""

    jobs: int = setting(1_500, "How many jobs.", ge=1, le=limits.ROWS.most)
    load: float = setting(0.6, "Share of the chips that they ask for.", ASSUMED, ge=1e-3, le=100)
    median_duration: Seconds = setting("3h", "Median run time.", ASSUMED, gt=0)
    duration_sigma: float = setting(1.0, "Deviation of log run time.", ASSUMED, ge=0, le=4)
    server_rate_per_day: Share = setting(
        0.0008, "Failures a day of each server.", "TPU v4 (NSDI 2024), quoted second-hand"
    )
    server_repair: Seconds = setting(
        "5.5d", "Mean time to mend a server.", "the mean of the InfiniteHBD fault trace"
    )
    seed: int = setting(0, "Seed of the synthetic traces themselves.", ge=0)


class ReplaySections(Section):
    """The tables that every replay reads."""

    cluster: Cluster = Cluster()
    domains: DomainSettings = DomainSettings()
    run: RunSettings = RunSettings()
    jobs: Jobs = Jobs()
    faults: Faults = Faults()
    tables: Tables = Tables()
    recovery: Recovery = Recovery()
    network: NetworkSettings = NetworkSettings()
    synthetic: Synthetic = Synthetic()
    costs: Costs = Costs()
