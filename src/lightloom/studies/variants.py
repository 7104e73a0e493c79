"""Replays of one scenario with a few things changed."""

from collections.abc import Iterable, Mapping

from lightloom.fabrics import FABRICS
from lightloom.machine.spec import Equipment, FabricName
from lightloom.records import Job
from lightloom.scenario import Control, Scenario, most_capable
from lightloom.studies.runner import Runner, Trial
from lightloom.twin.replay import Workload
from lightloom.twin.results import Run


def is_modelled(scenario: Scenario, job: Job) -> bool:
    """Whether the step model times a job."""
    profiled = scenario.jobs.profile == "llm" and job.comm_share is None
    return profiled or bool(job.plan and job.plan.model)


def follows_comm_share(scenario: Scenario, job: Job) -> bool:
    """Whether `jobs.comm_share` times a job, and not its own share or a model."""
    return job.comm_share is None and not is_modelled(scenario, job)


def comm_share_matters(scenario: Scenario, jobs: Iterable[Job]) -> bool:
    """Whether `jobs.comm_share` times any job that has other chips to talk to."""
    return any(job.chips > 1 and follows_comm_share(scenario, job) for job in jobs)


class Variants:
    def __init__(self, scenario: Scenario, workload: Workload, runner: Runner) -> None:
        self.scenario, self.workload, self.runner = scenario, workload, runner
        self.control = most_capable(scenario.run.controls)
        self.equipment: dict[FabricName, Equipment] = {
            name: FABRICS[name].equipment for name in scenario.run.fabrics
        }
        self.subject = next((name for name, has in self.equipment.items() if has.interposers), None)
        """The fabric that the others are baselines for, if it is among them."""
        self.warnings: list[str] = []
        """What had to be left out, and why."""

    def runs(
        self,
        fabric: FabricName,
        control: Control,
        changes: Mapping[str, object] | None = None,
        workload: Workload | None = None,
    ) -> list[Run]:
        """A run for each seed, with `changes` to the settings, or with another `workload`."""
        scenario, workload = self.scenario.changed(changes or {}), workload or self.workload
        seeds = scenario.run.each_seed
        return self.runner.replays([Trial(scenario, workload, fabric, control, n) for n in seeds])
