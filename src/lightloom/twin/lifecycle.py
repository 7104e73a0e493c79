"""A job's life in the twin, from submission to its end. A `QueuePolicy` chooses who starts."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable
from copy import copy
from heapq import heapify, heappush
from typing import Protocol

from lightloom.control.controller import Controller
from lightloom.control.decisions import Action, Decision, Tenancy
from lightloom.control.events import Allocate, Release, Unwired, Wired
from lightloom.machine.placement import Hold, Placement
from lightloom.records import Job
from lightloom.scenario import Scenario
from lightloom.twin.elastic import Size, Sizes
from lightloom.twin.fault_rates import FaultRates
from lightloom.twin.job_model import JobModel, Task
from lightloom.twin.loans import Loans
from lightloom.twin.pacing import Pacing
from lightloom.twin.timing import JobTiming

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

    def kept_from(self, task: Task) -> tuple[Hold, ...]:
        """Hardware that a running job may not grow into, as it is meant for jobs that wait."""

    def freed(self, holds: tuple[Hold, ...], early: bool) -> None:
        """Note that a job has ended, perhaps before its time limit, and left this hardware."""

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
        self.checkpoints: list[Timer] = []
        """A heap of the next checkpoints of jobs that have shrunk, some of them void."""
        self.running: dict[str, Task] = {}
        self.preemptible: dict[float, dict[str, Task]] = {}
        """Those of `running` that may be displaced, by priority."""
        self.waiting: dict[int, Task] = {}
        self._elastic: dict[int, Task] = {}
        """Those of `waiting` that may shrink."""
        self.queued_chips = 0
        self.waits_s: defaultdict[int, list[float]] = defaultdict(list)
        """Of the jobs that have ended, by the chips that they asked for."""
        self.each_wait_s: dict[int, float] | None = None
        """The same by each job's number, if it is given somewhere to put them."""
        self.interruptions: Counter[int] = Counter()
        """How often faults have stopped jobs, by the same."""
        self.finished = self.rejected = 0
        self.abandoned = Counter[int]()
        self.shed_chip_s = 0.0
        self._has_limits = False
        self.controller, self.model, self._handle = controller, model, controller.handle
        self._pacing = Pacing(controller.fabric, model, rates, timing)
        self.plan = self._pacing.plan
        self._sizes = Sizes(controller, self._pacing.replica_stretch)
        self.loans = Loans(controller)
        self._jobs, self._recovery = scenario.jobs, scenario.recovery
        self._standby_restart_s = min(scenario.hot_spares.restart, scenario.recovery.restart)
        self.steer: Callable[[], None] | None = None
        """What gives the Controller fresh risks, while those that it has are out of date."""
        self.queue = policy(self)

    # What the clock calls

    def submit(self, job: Job, number: int) -> None:
        request = self.controller.request_for(job.shape or job.chips)
        if request is None:
            self.rejected += 1
            self.shed_chip_s += job.chips * job.duration_s
            return
        task = self._pacing.task(job, number, request)
        if job.limit_s:
            self._has_limits = True
        if job.min_chips:
            self._pacing.resize(task, self._sizes.healthy(task))
        self.queue.submit(task)

    def finish(self, task: Task) -> None:
        """End a stint whose time is up."""
        if displaced := task.stopped_s is not None:
            self._yield(task)
            task.owed_checkpoint_s = 0.0
        else:
            self.model.finish(task, self.now_s)
            self.finished += 1
            self._note_wait(task)
        holds = self.controller.slices[str(task.number)].placement.holds
        decision = self._leave(task)
        if self.waiting:
            self.queue.freed(holds, self._has_limits and task.margin_s > 0)
        if len(decision.changes) > 1:
            self._follow(decision)
        if displaced:
            self.wait(task)

    def grow(self, task: Task) -> None:
        """At its checkpoint, give a job back what replicas it can have, if it then ends sooner."""
        own = self.controller.slices[str(task.number)].placement.holds
        found = self._sizes.free(task, task.request.chips, own, self.queue.kept_from(task))
        if found:
            larger, now = copy(task), copy(task)
            left_s = task.remaining_s - self.model.stint_progress_s(task, self.now_s)
            for each, restart_s in ((larger, self._recovery.restart), (now, 0.0)):
                each.remaining_s, each.owed_recovery_s = left_s, restart_s
            self._pacing.resize(larger, found[0])
            if self.plan(larger, found[1]) < self.model.plan(now, task.pace):
                self._yield(task)
                self._follow(self._leave(task))
                # A slice that waited to be widened has first call on what the job let go.
                self._resume(task, found if self.controller.is_vacant(found[1]) else None)
                self.queue.unsettle()
                return
        self._await_checkpoint(task, self.now_s + self.model.checkpoint_s)

    def give_up(self, task: Task) -> None:
        """Abandon a job that has waited too long."""
        self._stop_waiting(task)
        self._abandon(task)

    def hardware_changed(self, decision: Decision) -> None:
        """Act on the Controller's answer to parts that went out of service, or came back."""
        self.queue.unsettle()
        self._follow(self._recall_loans(decision) if self.loans.borrowers else decision)
        for task in self._elastic.values():
            if (size := self._sizes.healthy(task)).request is not task.request:
                self.queue.remove(task)
                self._pacing.resize(task, size)
                self.queue.add(task)

    def restart(self, slices: Iterable[Tenancy], standby: bool) -> None:
        """Stop jobs by a fault that leaves them their slices, perhaps through a standby module."""
        changes: tuple[tuple[Action, Tenancy], ...] = tuple(("repaired", each) for each in slices)
        self._follow(Decision(changes, "a link went down"), len(changes) * standby)

    # What the queue policy calls

    def expected_ends(self) -> list[Timer]:
        """`ends` as a scheduler expects them, which knows only the jobs' time limits."""
        if not self._has_limits:
            return self.ends
        ends = [
            (at_s + task.margin_s, number, turn, task)
            for at_s, number, turn, task in self.ends
            if turn == task.turn
        ]
        heapify(ends)
        return ends

    def place(self, task: Task, avoid: tuple[Hold, ...] = ()) -> Tenancy | None:
        """Get a slice for a job, which must then be started or withdrawn."""
        if self.steer:
            self.steer()
        allocate = Allocate(str(task.number), task.request, "", None, avoid, False)
        changes = self._handle(allocate).changes
        return changes[0][1] if changes else None

    def start(self, task: Task, placed: Tenancy, run_s: float) -> None:
        """Run a job on its slice, for the time that `plan` gave."""
        if task.number in self.waiting:
            self._stop_waiting(task)
        self._run(task, placed, run_s)
        self.running[placed.name] = task
        if task.job.preemptible:
            self.preemptible.setdefault(task.job.priority, {})[placed.name] = task
        decision = self._handle(Wired(placed.name, placed.generation))
        if len(decision.changes) > 1:
            self._follow(decision)

    def start_at(self, task: Task, placement: Placement) -> None:
        """Run a job on hardware that was found for it, and is vacant."""
        allocate = Allocate(str(task.number), task.request, found=placement)
        self.start(task, self._handle(allocate).changes[0][1], self.plan(task, placement))

    def displace(self, task: Task) -> None:
        """Have a running job save its work, and then leave its slice and wait."""
        saved_s = self.now_s + self.model.saving_s(task, self.now_s)
        task.stopped_s = self.now_s
        task.turn += 1
        heappush(self.ends, (saved_s, task.number, task.turn, task))

    def withdraw(self, placed: Tenancy) -> None:
        """Give back a slice that was never used."""
        self._follow(self._unwire(placed.name))

    def wait(self, task: Task) -> None:
        if task.job.min_chips:
            self._pacing.resize(task, self._sizes.healthy(task))
            self._elastic[task.number] = task
        self.queue.add(task)
        self.waiting[task.number] = task
        task.queued_s = self.now_s
        self.queued_chips += task.job.chips
        self.deadlines.append((self.now_s + self._jobs.max_wait, task.number, task.turn, task))

    def gives_up_s(self, task: Task) -> float:
        """When a waiting job will be abandoned."""
        return task.queued_s + self._jobs.max_wait

    def _stop_waiting(self, task: Task) -> None:
        self.queue.remove(task)
        del self.waiting[task.number]
        if self._elastic:
            self._elastic.pop(task.number, None)
        self.queued_chips -= task.job.chips
        task.waited_s += self.now_s - task.queued_s
        task.turn += 1

    def _run(self, task: Task, placed: Tenancy, run_s: float) -> None:
        task.turn += 1
        holds = placed.placement.holds
        if self.loans.saving and (delay_s := self.loans.delay_s(holds, self.now_s)):
            task.owed_recovery_s += delay_s
            run_s = self.model.plan(task, task.pace)
        task.started_s = self.now_s
        heappush(self.ends, (self.now_s + run_s, task.number, task.turn, task))
        if task.dropped_chips:
            self._await_checkpoint(task, self.now_s)

    def _await_checkpoint(self, task: Task, after_s: float) -> None:
        if (at_s := self.model.next_checkpoint_s(task, after_s)) is not None:
            heappush(self.checkpoints, (at_s, task.number, task.turn, task))

    def _yield(self, task: Task) -> None:
        """End a stint with its work kept. A job that has done none has nothing to restart."""
        self.model.interrupt(task, self.now_s, planned=True)
        if task.remaining_s < task.job.duration_s:
            task.owed_recovery_s = self._recovery.restart

    def _leave(self, task: Task) -> Decision:
        name = str(task.number)
        del self.running[name]
        task.turn += 1
        if task.job.preemptible:
            peers = self.preemptible[task.job.priority]
            del peers[name]
            if not peers:
                del self.preemptible[task.job.priority]
            self.loans.borrowers.pop(task, None)
        return self._unwire(name)

    def _resume(self, task: Task, found: tuple[Size, Placement] | None = None) -> None:
        """Start an elastic job again at the best size that is free, or else have it wait."""
        if found := found or self._sizes.free(task, 0, (), ()):
            self._pacing.resize(task, found[0])
            self.start_at(task, found[1])
        else:
            self.wait(task)

    def _recall_loans(self, decision: Decision) -> Decision:
        """Take back the spare servers that would mend the slices which a fault has broken."""
        changes = decision.changes
        for _, changed in decision.changes:
            if task := self.running.get(changed.name):
                # A borrower that a fault has hit is mended like any job, and its loan is over.
                self.loans.borrowers.pop(task, None)
        for _, changed in decision.changes:
            for task in self.loans.in_the_way(changed) if changed.state == "broken" else ():
                saved_s = self.now_s + self.model.saving_s(task, self.now_s)
                self.loans.saving.append((saved_s, self.loans.borrowers[task]))
                self._yield(task)
                changes += self._leave(task).changes
                self.wait(task)
        # A slice that was broken and is now mended has been stopped only once.
        once = {changed.name: (action, changed) for action, changed in changes}
        return Decision(tuple(once.values()), decision.reason)

    def _unwire(self, name: str) -> Decision:
        released = self._handle(Release(name)).changes[0][1]
        return self._handle(Unwired(name, released.generation))

    def _follow(self, decision: Decision, quick: int = 0) -> None:
        """Carry out a decision and all that follows. Its first `quick` had a standby module."""
        changes, elastic = deque(decision.changes), []
        while changes:
            action, changed = changes.popleft()
            quick -= 1
            task = self.running.get(changed.name)
            if task is None or action not in ("repaired", "moved", "broken"):
                continue
            self.queue.unsettle()
            self.loans.borrowers.pop(task, None)
            displaced = task.stopped_s is not None
            self.model.interrupt(task, self.now_s, planned=action == "moved")
            self.interruptions[task.job.chips] += action != "moved"
            task.owed_recovery_s = self._standby_restart_s if quick >= 0 else self._recovery.restart
            hopeless = task.setbacks > self._jobs.max_restarts
            # The slice as it stands decides: a change further up may have mended it since.
            if changed.state == "broken" or hopeless or displaced:
                changes += self._leave(task).changes
                if hopeless:
                    self._abandon(task)
                elif task.job.min_chips and not displaced:
                    elastic.append(task)
                else:
                    self.wait(task)
            else:
                task.owed_recovery_s += self._recovery.rewire
                self._run(task, changed, self.plan(task, changed.placement))
                changes += self._handle(Wired(changed.name, changed.generation)).changes
        for task in sorted(elastic, key=lambda task: task.rank):
            self._resume(task)

    def _abandon(self, task: Task) -> None:
        self.model.abandon(task)
        self.abandoned[task.job.chips] += 1
        self.shed_chip_s += task.job.chips * task.job.duration_s
        self._note_wait(task)

    def _note_wait(self, task: Task) -> None:
        self.waits_s[task.job.chips].append(task.waited_s)
        if self.each_wait_s is not None:
            self.each_wait_s[task.number] = task.waited_s
