"""What the readers hand to the models."""

from dataclasses import dataclass, field
from math import lcm
from typing import Literal, NamedTuple

from lightloom.machine.shapes import Shape


class JobPlan(NamedTuple):
    """What a job's row says of its training. A size that it leaves out is 0."""

    model: str = ""
    tp: int = 0
    cp: int = 0
    dp: int = 0
    pp: int = 0
    ep: int = 0

    @property
    def tight_chips(self) -> int:
        """The fewest chips that hold whole tensor groups and whole expert groups."""
        return lcm(self.tp or 1, self.ep or 1)


@dataclass(slots=True)
class Job:
    """One job of a trace. `duration_s` is its run time at full bandwidth, without faults.

    `submit_s` is when it joined the queue, which is when it became eligible if the log says.
    """

    submit_s: float
    duration_s: float
    chips: int
    shape: Shape | None = None
    comm_share: float | None = None
    plan: JobPlan | None = None
    priority: float = 0.0
    preemptible: bool = False
    min_chips: int = 0
    """The fewest chips with which it can go on. With 0, it keeps its size."""
    limit_s: float = 0.0
    """The run time that the scheduler is told to expect. With 0, it knows the true one."""
    service: int | None = None
    """The place among the scenario's services of the one that it is a replica of."""


@dataclass(frozen=True, slots=True)
class JobHistory:
    """What became of a trace's jobs on the cluster that ran them, in the trace's order."""

    waits_s: list[float]
    """NaN where the log does not say."""
    from_eligibility: bool
    groups: dict[str, list[str]]
    """Each job's partition, account and so on, under those of the columns that the log has."""


@dataclass(frozen=True, slots=True)
class JobTrace:
    """Jobs in order of submission, and how many rows were left out for each reason."""

    jobs: list[Job]
    skipped: dict[str, int] = field(default_factory=dict)
    unused: dict[str, str] = field(default_factory=dict)
    """Each heading that looks as if it should count and does not, with the reason."""
    warnings: list[str] = field(default_factory=list)
    history: JobHistory | None = None


FaultKind = Literal["link", "gpu", "other"]


@dataclass(frozen=True, slots=True)
class Fault:
    """One outage of a server, or of one chip of it. `server` is the trace's own name."""

    server: str
    start_s: float
    end_s: float
    chip: int | None = None
    kind: FaultKind | None = None
    """What failed, if the log says. A `link` is a cable or an optical module, and not a NIC."""


@dataclass(frozen=True, slots=True)
class FaultTrace:
    """Faults in order of start, among `population` servers watched from `start_s` to `end_s`."""

    faults: list[Fault]
    population: int
    start_s: float
    end_s: float
    skipped: dict[str, int] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


LaneStatus = Literal["ok", "warning", "alarm", "no_light", "unused"]
EXTERNAL_LASER = "els:"
"""How the `module` of an external laser begins."""
SWITCHED_OFF = "transmitter disabled"
"""The `reason` of a lane that is unused on purpose."""


@dataclass(frozen=True, slots=True)
class Lane:
    """One reading of one lane of an optical module. What is not known is None.

    `time` is in seconds: since 1970 UTC if the source gave a date. `reason` explains `status`.
    """

    host: str | None = None
    port: str | None = None
    module: str | None = None
    serial: str | None = None
    time: float | None = None
    lane: int = 1
    bias_ma: float | None = None
    tx_dbm: float | None = None
    rx_dbm: float | None = None
    temperature_c: float | None = None
    status: LaneStatus = "ok"
    reason: str | None = None
    collector: str = "table"
    """Collectors scale bias differently, so a trend never mixes two."""
    bias_rise_percent: float | None = None
    """Over the bias when new, from a source that gives this in place of the current."""
    bias_limit_ma: float | None = None
    """The module's high alarm limit, if its limits make sense."""
    tx_limit_dbm: float | None = None
    """The module's low alarm limit, if its limits make sense."""
    laser_status: LaneStatus = "ok"
    """`status` without the receiver, whose light comes from another module."""
    tx_dark: bool = False
    """The transmit power read as no light, as opposed to being left out."""
    other_ports: tuple[str, ...] = ()
    """Further ports that an external laser feeds, or that a switch names after the other lanes."""
    link_downs: int | None = None
    """A counter, which may be reset. Like the next two it is the link's, so lanes repeat it."""
    pre_fec_ber: float | None = None
    """The share of bits that arrive wrong, before forward error correction."""
    uncorrected_errors: int | None = None
    """A counter of what that correction could not mend, in the collector's own unit."""

    @property
    def counters_only(self) -> bool:
        """Whether it tells of the link, and nothing of the module."""
        optics = self.bias_ma, self.bias_rise_percent, self.tx_dbm, self.rx_dbm
        link = self.link_downs, self.pre_fec_ber, self.uncorrected_errors
        return self.laser_status == "ok" and {*optics} == {None} and {*link} != {None}
