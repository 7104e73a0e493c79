"""The work that a cluster sustains when there is always more of the same work.

Jobs come from repeated shuffles of the trace, whenever the waiting ones ask for fewer chips than
the backlog. Nothing is abandoned, so a fabric that starves large jobs clogs its own queue. Work
counts as it accrues, less what faults undo, and the queue is never drained.
"""

import math
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import asdict, dataclass, replace
from itertools import chain

from lightloom.records import Job
from lightloom.scenario import Control
from lightloom.scenario.setups import Setup
from lightloom.seeds import stream
from lightloom.twin.clock import Twin
from lightloom.twin.lifecycle import Lifecycle
from lightloom.twin.steps import StepTable
from lightloom.twin.summary import size_class
from lightloom.twin.timing import FULL_PACE
from lightloom.twin.workload import Workload

_PROGRESS_JOBS = 1_024


@dataclass(frozen=True, slots=True)
class Periods:
    """The time that is discarded while the queue settles, and the time that is then measured."""

    warmup_s: float
    measured_s: float

    def times(self, factor: float) -> "Periods":
        return Periods(self.warmup_s * factor, self.measured_s * factor)


@dataclass(frozen=True, slots=True)
class Sustained:
    """One seed's measured period. Work is in chips of the machine that recorded the jobs."""

    done_chips: float
    admitted_chips: float
    waits: dict[int, tuple[int, float]]
    """For each class of size, by its most chips: the jobs that ended or were still there, and
    their seconds in the queue."""
    ledger_chips: dict[str, float]
    """The mean count of chips under each entry of the ledger. They add up to all the chips."""


def sustain(
    setup: Setup,
    workload: Workload,
    control: Control,
    seed: int,
    periods: Periods,
    steps: StepTable | None = None,
    progress: Callable[[float], None] = lambda _: None,
) -> Sustained:
    """Keep one cluster's queue full. Jobs that it could never place are passed over."""
    scenario, span_s = setup.scenario, periods.warmup_s + periods.measured_s
    # Copied without validation, since these may pass the bounds of the settings.
    patient = scenario.jobs.model_copy(update={"max_wait": 2 * span_s, "max_restarts": sys.maxsize})
    setup = replace(setup, scenario=scenario.model_copy(update={"jobs": patient}))
    twin = Twin(setup, workload, control, seed, {} if steps is None else steps, span_s)
    controller = twin.jobs.controller
    if not any(
        job.duration_s and controller.request_for(job.shape or job.chips) for job in workload.jobs
    ):
        return Sustained(0.0, 0.0, {}, {"idle": controller.geometry.chips})
    backlog_chips = math.ceil(scenario.compare.backlog * setup.design.scale_up.chips)
    backlog = _Backlog(_shuffles(workload.jobs, seed), backlog_chips, periods, progress)
    twin.run(backlog)
    (done, admitted), (done_after, admitted_after) = backlog.marks
    before, after = backlog.ledgers
    return Sustained(
        max(done_after - done, 0.0) / periods.measured_s,
        (admitted_after - admitted) / periods.measured_s,
        _waits(twin.jobs),
        {entry: (after[entry] - before[entry]) / periods.measured_s for entry in after},
    )


def _shuffles(jobs: list[Job], seed: int) -> Iterator[Job]:
    random = stream(seed, "shuffles of the jobs")
    while True:
        yield from map(jobs.__getitem__, random.permutation(len(jobs)).tolist())


class _Backlog:
    """Keeps the queue full, and marks the work done and admitted at both ends of the period."""

    drains = False

    def __init__(
        self,
        jobs: Iterator[Job],
        backlog_chips: int,
        periods: Periods,
        progress: Callable[[float], None],
    ) -> None:
        self.next_s, self.backlog_chips = 0.0, backlog_chips
        self.marks: list[tuple[float, float]] = []
        self.ledgers: list[dict[str, float]] = []
        self._edges_s = (periods.warmup_s, periods.warmup_s + periods.measured_s, math.inf)
        self._jobs, self._progress = jobs, progress
        self._admitted, self._asked_chip_s = 0, 0.0

    def admit(self, lifecycle: Lifecycle) -> None:
        while lifecycle.queued_chips < self.backlog_chips:
            job = next(self._jobs)
            lifecycle.submit(job, self._admitted)
            self._admitted += 1
            self._asked_chip_s += job.chips * job.duration_s
            if not self._admitted % _PROGRESS_JOBS:
                self._progress(lifecycle.now_s / self._edges_s[1])
        if lifecycle.now_s >= self._edges_s[len(self.marks)]:
            if not self.marks:
                lifecycle.waits_s.clear()
            self.marks.append((_done_chip_s(lifecycle), self._asked_chip_s - lifecycle.shed_chip_s))
            self.ledgers.append(_ledger_now(lifecycle))
        self.next_s = self._edges_s[len(self.marks)]


def _done_chip_s(jobs: Lifecycle) -> float:
    """The work of finished jobs, and that which the others have got through."""
    model, running = jobs.model, jobs.running.values()
    before = (
        task.job.chips * (task.job.duration_s - task.remaining_s)
        for task in chain(running, jobs.waiting.values())
    )
    now = (task.job.chips * model.stint_progress_s(task, jobs.now_s) for task in running)
    return model.done_chip_s + math.fsum(chain(before, now))


def _ledger_now(jobs: Lifecycle) -> dict[str, float]:
    """The ledger as it would stand if every job saved its work now, and ended there."""
    model = copy(jobs.model)
    model.ledger = copy(model.ledger)
    stopped = [copy(task) for task in jobs.running.values()]
    for task in stopped:
        model.interrupt(task, jobs.now_s, planned=True)
    for task in chain(stopped, jobs.waiting.values()):
        if done_s := task.job.duration_s - task.remaining_s:
            ended = replace(task, job=replace(task.job, duration_s=done_s), remaining_s=0.0)
            ended.pace, ended.owed_checkpoint_s, ended.owed_recovery_s = FULL_PACE, 0.0, 0.0
            model.finish(ended, jobs.now_s)
    return asdict(model.ledger)


def _waits(jobs: Lifecycle) -> dict[int, tuple[int, float]]:
    classes: defaultdict[int, list[float]] = defaultdict(list)
    for chips, waits_s in jobs.waits_s.items():
        classes[size_class(chips)] += waits_s
    for task in jobs.running.values():
        classes[size_class(task.job.chips)].append(task.waited_s)
    for task in jobs.waiting.values():
        classes[size_class(task.job.chips)].append(task.waited_s + jobs.now_s - task.queued_s)
    return {most: (len(waits_s), math.fsum(waits_s)) for most, waits_s in classes.items()}
