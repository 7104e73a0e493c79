"""What every design is given."""

from dataclasses import dataclass

from lightloom.records import FaultTrace, Job
from lightloom.scenario.setups import Setup


@dataclass(frozen=True, slots=True)
class Workload:
    """At least one job, in order of submission, the machine that they ran on, and any faults."""

    jobs: list[Job]
    recording: Setup
    faults: FaultTrace | None = None
