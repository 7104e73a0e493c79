"""What the schedule commands answer. The fields are the JSON keys."""

from dataclasses import dataclass

from lightloom.optics.guard import Handover
from lightloom.optics.switching.model import Mode


@dataclass(frozen=True, slots=True)
class ScheduledCircuit:
    """Carries traffic from `start_s` to `end_s`, and is set up in the delay before."""

    switch: int
    src: int
    dst: int
    start_s: float
    end_s: float


@dataclass(frozen=True, slots=True)
class AlgorithmScore:
    """How one algorithm did. `over_bound` is its makespan over the lower bound."""

    algorithm: str
    makespan_s: float
    over_bound: float
    circuits: int


@dataclass(frozen=True, slots=True)
class SchedulePlan:
    """A checked schedule. None can end before `lower_bound_s`."""

    algorithm: str
    mode: Mode
    switches: int
    ports: int
    delay_s: float
    makespan_s: float
    lower_bound_s: float
    port_bound_s: float
    """The plain bound from the busiest port, which `lower_bound_s` strengthens."""
    comparison: list[AlgorithmScore]
    labels: list[str] | None
    circuits: list[ScheduledCircuit]
    warnings: list[str]


@dataclass(frozen=True, slots=True)
class FoldedDemand:
    src: int
    dst: int
    start_s: float
    end_s: float


@dataclass(frozen=True, slots=True)
class FoldedChannel:
    channel: int
    load_s: float
    demands: list[FoldedDemand]


@dataclass(frozen=True, slots=True)
class FoldedSchedule:
    """Within `guarantee` times the best packing. Both leave out delay and port conflicts."""

    makespan_s: float
    lower_bound_s: float
    guarantee: float
    port_conflicts: int
    """Demands that start while another channel is using one of their ports."""
    labels: list[str] | None
    channels: list[FoldedChannel]
    warnings: list[str]


@dataclass(frozen=True, slots=True)
class PolicyTime:
    """A policy's total time, and what it saves on paying every delay."""

    makespan_s: float
    saved_s: float
    delays_saved_per_matrix: float


@dataclass(frozen=True, slots=True)
class ScheduleReplay:
    """Totals over a series. `saved_s` is what the guarded forecast gains on the deployed policy."""

    matrices: int
    delay_s: float
    lower_bound_s: float
    """For the `cold` policy."""
    policies: dict[str, PolicyTime]
    saved_s: float
    saved_fraction: float
    credit_s: float
    handovers: dict[Handover, int]
    warnings: list[str]
