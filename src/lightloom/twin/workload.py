"""What every design is given."""

import math
from dataclasses import dataclass, field, replace

from lightloom.records import FaultTrace, Job
from lightloom.scenario.setups import Setup
from lightloom.twin.services import ServiceTiming


@dataclass(frozen=True, slots=True)
class Workload:
    """At least one job, in order of submission, the machine that they ran on, and any faults."""

    jobs: list[Job]
    recording: Setup
    faults: FaultTrace | None = None
    _resized: dict[object, "Workload"] = field(default_factory=dict, init=False, compare=False)

    def on(self, setup: Setup) -> "Workload":
        """The same work, with each service in replicas of the size that suits this design."""
        if not (count := len(setup.scenario.inference.services)):
            return self
        services = [ServiceTiming(setup, self.recording, number) for number in range(count)]
        if (key := tuple(each.replica for each in services)) not in self._resized:
            jobs = [job for job in self.jobs if job.service is None]
            for number, each in enumerate(services):
                own = (job.chips * job.duration_s for job in self.jobs if job.service == number)
                jobs += each.replicas(math.fsum(own))
            self._resized[key] = replace(self, jobs=jobs)
        return self._resized[key]
