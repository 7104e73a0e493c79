"""One replay: a workload on one design, from the first submission until the last job ends."""

import math
from collections.abc import Callable

from lightloom.records import Job
from lightloom.scenario import Control
from lightloom.scenario.setups import Setup
from lightloom.twin.clock import Twin
from lightloom.twin.lifecycle import Lifecycle
from lightloom.twin.results import JobCounts, Run
from lightloom.twin.steps import StepTable
from lightloom.twin.summary import by_size, waits, waits_by_size
from lightloom.twin.watching import WatchStep
from lightloom.twin.workload import Workload

Progress = Callable[[str, float], None]
"""Told what is under way, and what share of it is done."""

_PROGRESS_JOBS = 256


def replay(
    setup: Setup,
    workload: Workload,
    control: Control = "ideal",
    seed: int = 0,
    steps: StepTable | None = None,
    progress: Callable[[float], None] = lambda _: None,
    log: list[WatchStep] | None = None,
    each_wait_s: dict[int, float] | None = None,
) -> Run:
    """Replay `workload` through the Controller, and account for every chip-second.

    Each step of the watch is added to `log`: its readings and faults, and the holds that follow.
    Each job that is not rejected has its wait put in `each_wait_s`, under its place in the trace.
    """
    jobs = workload.jobs
    first_s, last_s = jobs[0].submit_s, max(job.submit_s + job.duration_s for job in jobs)
    steps = {} if steps is None else steps
    twin = Twin(setup, workload, control, seed, steps, last_s - first_s, first_s)
    twin.watch.log, twin.jobs.each_wait_s = log, each_wait_s
    twin.run(_Trace(jobs, progress))

    life = twin.jobs
    chips, makespan_s = life.controller.geometry.chips, life.now_s
    speedup, done_chip_s = life.model.speedup, life.model.done_chip_s
    ledger = life.model.ledger.close(chips * makespan_s, life.shed_chip_s / speedup)
    asked_chip_s = math.fsum(job.chips * job.duration_s for job in jobs) / speedup
    wanted_chip_s = math.fsum(value for entry, value in ledger.items() if entry != "idle")
    # Jobs that all arrive at once are offered over the run time of the longest.
    span_s = jobs[-1].submit_s - jobs[0].submit_s or max(job.duration_s for job in jobs)
    classes = waits_by_size(life.waits_s, life.abandoned)
    return Run(
        design=setup.name,
        fabric=setup.design.fabric,
        control=control,
        seed=seed,
        chips=chips,
        makespan_s=makespan_s,
        offered_load=_share(asked_chip_s, chips * span_s),
        goodput=_share(ledger["useful"], wanted_chip_s),
        served=_share(done_chip_s, done_chip_s + life.shed_chip_s),
        ledger_chip_s=ledger,
        jobs=JobCounts(life.finished, life.abandoned.total(), life.rejected),
        wait_s=waits(life.waits_s.values()),
        faults=twin.faults,
        waits_by_size=classes,
        by_size=by_size(classes, life.interruptions),
        use=twin.timeline.result(),
        layers=twin.layers(),
        laser_windows=twin.lasers.windows() if twin.lasers else None,
        held=twin.watch.held_hosts(makespan_s),
    )


def _share(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


class _Trace:
    """Each job arrives when the trace says."""

    backlog_chips = 0
    drains = True

    def __init__(self, jobs: list[Job], progress: Callable[[float], None]) -> None:
        self.next_s = 0.0
        self._jobs, self._progress = jobs, progress
        self._arrived = 0

    def admit(self, lifecycle: Lifecycle) -> None:
        jobs, arrived, next_s = self._jobs, self._arrived, self.next_s
        while next_s <= lifecycle.now_s:
            lifecycle.submit(jobs[arrived], arrived)
            arrived += 1
            next_s = jobs[arrived].submit_s - jobs[0].submit_s if arrived < len(jobs) else math.inf
            if not arrived % _PROGRESS_JOBS:
                self._progress(lifecycle.finished / len(jobs))
        self._arrived, self.next_s = arrived, next_s
