"""A job's life in the twin, from submission to its end. A `QueuePolicy` chooses who starts."""

from collections import defaultdict, deque
from collections.abc import Callable
from heapq import heappush
from typing import Protocol

from lightloom.cluster.placement import Hold
from lightloom.cluster.shapes import SliceRequest
from lightloom.control.controller import Controller
from lightloom.control.decisions import Decision, Slice
from lightloom.control.events import Allocate, Release, Unwired, Wired
from lightloom.fabrics.interconnect import Interconnect
from lightloom.records import Job
from lightloom.scenario import Scenario
from lightloom.twin.faults import FaultRates
from lightloom.twin.job_model import JobModel, Task
from lightloom.twin.timing import FULL_PACE, JobTiming

Timer = tuple[float, int, int, Task]
"""When, the task's number, and the task's turn when the timer was set."""


class QueuePolicy(Protocol):
    """Decides which job starts next, and acts through its `Lifecycle`."""

    head: Task | None
    """After `submit` or `dispatch`: the job that is due next, unless no waiting job could run."""

    def submit(self, task: Task) -> None:
        """Start a new job, or have it wait."""

    def dispatch(self) -> None:
        """Start every waiting job that may start now."""

    def add(self, task: Task) -> None:
        """Note that a job waits."""

    def remove(self, task: Task) -> None:
        """Note that it waits no longer."""

    def freed(self, holds: tuple[Hold, ...]) -> None:
        """Note that a job has ended, and left this hardware."""

    def unsettle(self) -> None:
        """Forget all that was worked out from the hardware and from the ends of jobs."""


class Lifecycle:
    """Runs jobs on the Controller's slices. The clock sets `now_s`, and calls it."""

    def __init__(
        self,
        controller: Controller,
        model: JobModel,
        rates: FaultRates,
        timing: JobTiming,
        policy: Callable[["Lifecycle"], QueuePolicy],
        scenario: Scenario,
    ) -> None:
        self.now_s = 0.0
        self.ends: list[Timer] = []
        """A heap of the ends of stints, some of them void."""
        self.deadlines: deque[Timer] = deque()
        """When waiting jobs give up, in order; some are void."""
        self.running: dict[str, Task] = {}
        self.waiting: dict[int, Task] = {}
        self.queued_chips = 0
        self.waits_s: defaultdict[int, list[float]] = defaultdict(list)
        """Of the jobs that have ended, by the chips that they asked for."""
        self.finished = self.abandoned = self.rejected = 0
        self.shed_chip_s = 0.0
        self.controller, self.model, self._timing = controller, model, timing
        self._handle, self._rates = controller.handle, rates
        self._jobs, self._recovery = scenario.jobs, scenario.recovery
        self._standby_restart_s = min(scenario.hot_spares.restart, scenario.recovery.restart)
        self._last_links: dict[SliceRequest, Interconnect] = {}
        self._intervals_s: dict[SliceRequest, float] = {}
        """The links and the checkpoint interval of each request's last slice."""
        self.queue = policy(self)

    # What the clock calls

    def submit(self, job: Job, number: int) -> None:
        request = self.controller.request_for(job.shape or job.chips)
        if request is None:
            self.rejected += 1
            self.shed_chip_s += job.chips * job.duration_s
            return
        if communicates := self._timing.communicates(job):
            request = self._timing.request(job, request)
        interval_s = self._intervals_s.get(request) or self._interval_s(request, ())
        self.queue.submit(Task(job, number, request, communicates, interval_s, job.duration_s))

    def finish(self, task: Task) -> None:
        if task.gives_up:
            self.model.interrupt(task, self.now_s, planned=False)
            self._abandon(task)
        else:
            self.model.finish(task, self.now_s)
            self.finished += 1
            self.waits_s[task.job.chips].append(task.waited_s)
        name = str(task.number)
        del self.running[name]
        holds = self.controller.slices[name].placement.holds
        decision = self._unwire(name)
        if self.waiting:
            self.queue.freed(holds)
        if len(decision.changes) > 1:
            self._follow(decision)

    def give_up(self, task: Task) -> None:
        """Abandon a job that has waited too long."""
        self._stop_waiting(task)
        self._abandon(task)

    def hardware_changed(self, decision: Decision, standby: bool = False) -> None:
        """Act on the Controller's answer to a part that failed, perhaps beside a standby module."""
        self.queue.unsettle()
        self._follow(decision, len(decision.changes) if standby else 0)

    # What the queue policy calls

    def place(self, task: Task, avoid: tuple[Hold, ...] = ()) -> Slice | None:
        """Get a slice for a job, which must then be started or withdrawn."""
        allocate = Allocate(str(task.number), task.request, "", None, avoid, False)
        changes = self._handle(allocate).changes
        return changes[0][1] if changes else None

    def plan(self, task: Task, placed: Slice | None = None) -> float:
        """How long a job will run on a slice; with none, on one like the last of its size."""
        if placed and self._rates.links_fail:
            task.interval_s = self._interval_s(task.request, placed.placement.holds)
        if not task.communicates:
            return self.model.plan(task, FULL_PACE)
        if placed:
            self._last_links[task.request] = self.controller.fabric.interconnect(placed.placement)
        links = self._last_links.get(task.request)
        return self.model.plan(task, self._timing.pace(task.job, links) if links else FULL_PACE)

    def start(self, task: Task, placed: Slice, run_s: float) -> None:
        """Run a job on its slice, for the time that `plan` gave."""
        if task.number in self.waiting:
            self._stop_waiting(task)
        self._run(task, placed, run_s)
        self.running[placed.name] = task
        decision = self._handle(Wired(placed.name, placed.generation))
        if len(decision.changes) > 1:
            self._follow(decision)

    def withdraw(self, placed: Slice) -> None:
        """Give back a slice that was never used."""
        self._follow(self._unwire(placed.name))

    def wait(self, task: Task) -> None:
        self.queue.add(task)
        self.waiting[task.number] = task
        task.queued_s = self.now_s
        self.queued_chips += task.job.chips
        self.deadlines.append((self.now_s + self._jobs.max_wait, task.number, task.turn, task))

    def _interval_s(self, request: SliceRequest, holds: tuple[Hold, ...]) -> float:
        faults_per_s = self._rates.of_chips(request.chips) + self._rates.of_links(holds)
        interval_s = self._intervals_s[request] = self.model.interval_s(faults_per_s)
        return interval_s

    def _stop_waiting(self, task: Task) -> None:
        self.queue.remove(task)
        del self.waiting[task.number]
        self.queued_chips -= task.job.chips
        task.waited_s += self.now_s - task.queued_s
        task.turn += 1

    def _run(self, task: Task, placed: Slice, run_s: float) -> None:
        task.turn += 1
        end_s = self.model.begin(task, placed.placement.holds, self.now_s, run_s)
        heappush(self.ends, (end_s, task.number, task.turn, task))

    def _unwire(self, name: str) -> Decision:
        released = self._handle(Release(name)).changes[0][1]
        return self._handle(Unwired(name, released.generation))

    def _follow(self, decision: Decision, quick: int = 0) -> None:
        """Carry out a decision and all that follows. Its first `quick` had a standby module."""
        changes = deque(decision.changes)
        while changes:
            action, changed = changes.popleft()
            quick -= 1
            task = self.running.get(changed.name)
            if task is None or action not in ("repaired", "moved", "broken"):
                continue
            self.queue.unsettle()
            self.model.interrupt(task, self.now_s, planned=action == "moved")
            task.owed_recovery_s = self._standby_restart_s if quick >= 0 else self._recovery.restart
            hopeless = task.setbacks > self._jobs.max_restarts
            # The slice as it stands decides: a change further up may have mended it since.
            if changed.state == "broken" or hopeless:
                del self.running[changed.name]
                task.turn += 1
                changes += self._unwire(changed.name).changes
                if hopeless:
                    self._abandon(task)
                else:
                    self.wait(task)
            else:
                task.owed_recovery_s += self._recovery.rewire
                self._run(task, changed, self.plan(task, changed))
                changes += self._handle(Wired(changed.name, changed.generation)).changes

    def _abandon(self, task: Task) -> None:
        self.model.abandon(task)
        self.abandoned += 1
        self.shed_chip_s += task.job.chips * task.job.duration_s
        self.waits_s[task.job.chips].append(task.waited_s)
