"""How a job advances on a slice: its pace, its checkpoints, and what a fault takes from it.

A job runs in stints. A stint opens with any time owed for moving or restarting, and then
alternates work with checkpoints. Optical stalls lengthen its share of communication. All of that
is arithmetic, so a stint is a single event.
"""

import math
from dataclasses import dataclass

from lightloom.machine.shapes import SliceRequest
from lightloom.records import Job
from lightloom.scenario import Scenario
from lightloom.twin.ledger import Ledger
from lightloom.twin.results import LayerLoss
from lightloom.twin.timing import FULL_PACE, Pace

Rank = tuple[float, int]
"""A job's place in the queue. The lowest goes first."""


@dataclass(slots=True, eq=False)
class Task:
    """A job on its way through the cluster."""

    job: Job
    number: int
    """Its place in order of submission."""
    request: SliceRequest
    communicates: bool
    interval_s: float
    """Work between checkpoints."""
    remaining_s: float
    """Recorded run time that no checkpoint has saved."""
    rank: Rank = (0.0, 0)
    """The queue policy sets it."""
    pace: Pace = FULL_PACE
    started_s: float = 0.0
    owed_checkpoint_s: float = 0.0
    owed_recovery_s: float = 0.0
    unlit_s: float = 0.0
    """The time that its saved work took, less the time that was recorded for it."""
    setbacks: int = 0
    """Faults since it last saved any work."""
    queued_s: float = 0.0
    waited_s: float = 0.0
    turn: int = 0
    """Rises whenever it starts or stops, which voids the timers set before."""
    stopped_s: float | None = None
    """When it was displaced, while it still holds its slice to save its work."""
    full_request: SliceRequest | None = None
    """What an elastic job asked for at first, once its `request` has changed."""
    dropped_chips: int = 0
    """Of the job's chips, those that it does without for now."""
    padding_chip_s: float = 0.0
    """The time of the chips that its slices had to spare, over its saved work."""

    @property
    def margin_s(self) -> float:
        """How much longer than it will run the scheduler expects it to, by its time limit.

        Users set limits to suit the machine, so the margin follows the job's pace.
        """
        unused_s = self.job.limit_s - self.job.duration_s
        return unused_s * self.pace.stretch if unused_s > 0 and self.stopped_s is None else 0.0


class JobModel:
    """Times stints, and books them in the ledger."""

    def __init__(self, scenario: Scenario, speedup: float) -> None:
        """Time beyond a job's record over the chip's `speedup` is lost to its links."""
        self.ledger, self.speedup = Ledger(), speedup
        self.done_chip_s = 0.0
        """The work of the jobs that have finished, as it was recorded."""
        self._shadow, self._bound = Ledger(), Ledger()
        self.checkpoint_s = scenario.recovery.checkpoint

    def interval_s(self, faults_per_s: float) -> float:
        """Young's interval (1974): the root of twice the checkpoint times the time to failure."""
        return math.sqrt(2 * self.checkpoint_s / faults_per_s) if faults_per_s else math.inf

    def plan(self, task: Task, pace: Pace) -> float:
        """Set the task's pace, and return how long it will run if nothing fails."""
        task.pace = pace
        work_s = task.remaining_s * pace.stretch
        owed_s = task.owed_checkpoint_s + task.owed_recovery_s
        clear_s = owed_s + work_s + self._checkpoints(task, work_s) * self.checkpoint_s
        return pace.stalls.wiring_s + clear_s * _drag(pace) if pace.stalls else clear_s

    def next_checkpoint_s(self, task: Task, now_s: float) -> float | None:
        """When the stint next starts to save its work; None if it never does."""
        first_s = task.owed_checkpoint_s + task.owed_recovery_s + task.interval_s
        total = self._checkpoints(task, task.remaining_s * task.pace.stretch)
        if not total:
            return None
        stalls, drag = task.pace.stalls, _drag(task.pace)
        origin_s = task.started_s + (stalls.wiring_s if stalls else 0.0)
        cycle_s = task.interval_s + self.checkpoint_s
        passed = max(0, math.ceil(((now_s - origin_s) / drag - first_s) / cycle_s))
        at_s = origin_s + (first_s + passed * cycle_s) * drag
        return max(at_s, now_s) if passed < total else None

    def finish(self, task: Task, now_s: float) -> None:
        """Book a stint that ran to the job's end, and with it all the work saved before."""
        if task.pace.stalls:
            self._book_stalls(task, now_s - task.started_s)
        ledger, job, chips = self.ledger, task.job, task.request.chips
        work_s = task.remaining_s * task.pace.stretch
        saving_s = task.owed_checkpoint_s + self._checkpoints(task, work_s) * self.checkpoint_s
        busy_s, mean_chips = work_s, float(chips)
        if task.full_request:
            busy_s = self._count_padding(task, work_s)
            mean_chips = _mean_chips(
                task, job.duration_s + task.unlit_s + busy_s - task.remaining_s
            )
        due_s = job.duration_s / self.speedup
        slower_s = task.unlit_s + busy_s - task.remaining_s + (job.duration_s - due_s)
        useful_s = due_s + min(slower_s, 0.0)
        self.done_chip_s += job.chips * job.duration_s
        ledger.useful += job.chips * useful_s
        ledger.padding += (mean_chips - job.chips) * useful_s
        ledger.bandwidth += mean_chips * max(slower_s, 0.0)
        ledger.checkpoint += chips * saving_s
        ledger.recovery += chips * task.owed_recovery_s

    def interrupt(self, task: Task, now_s: float, planned: bool) -> None:
        """Book a stint that was cut short. If that was `planned`, a checkpoint saves its work."""
        ledger, chips = self.ledger, task.request.chips
        stopped_s = now_s if task.stopped_s is None else task.stopped_s
        left_s = stopped_s - task.started_s
        if task.pace.stalls:
            left_s = self._book_stalls(task, left_s)
        saving_s, recovering_s, cycles, left_s = self._split(task, left_s)
        saved_s = cycles * task.interval_s if cycles else 0.0
        unsaved_s = min(left_s, task.interval_s)
        ledger.recovery += chips * recovering_s
        ledger.checkpoint += chips * (saving_s + cycles * self.checkpoint_s + left_s - unsaved_s)
        if planned:
            saved_s += unsaved_s
            task.owed_checkpoint_s -= saving_s
            if unsaved_s:
                task.owed_checkpoint_s = self.checkpoint_s
        else:
            ledger.lost_work += chips * unsaved_s
            task.owed_checkpoint_s = 0.0
        if task.stopped_s is not None:
            ledger.checkpoint += chips * (now_s - stopped_s)
            task.owed_checkpoint_s = max(task.owed_checkpoint_s - (now_s - stopped_s), 0.0)
        task.setbacks = 0 if saved_s else task.setbacks + (not planned)
        progress_s = min(saved_s / task.pace.stretch, task.remaining_s)
        task.remaining_s -= progress_s
        task.unlit_s += self._count_padding(task, saved_s) - progress_s
        task.started_s, task.stopped_s = now_s, None

    def saving_s(self, task: Task, now_s: float) -> float:
        """How long a job that stopped now would take to save its work."""
        saving_s, _, _, left_s = self._split(task, self._clear_s(task, now_s))
        if left_s:
            return self.checkpoint_s - max(left_s - task.interval_s, 0.0)
        return task.owed_checkpoint_s - saving_s

    def stint_progress_s(self, task: Task, now_s: float) -> float:
        """The recorded run time that the stint under way has got through."""
        until_s = now_s if task.stopped_s is None else task.stopped_s
        _, _, cycles, left_s = self._split(task, self._clear_s(task, until_s))
        worked_s = (cycles * task.interval_s if cycles else 0.0) + min(left_s, task.interval_s)
        return min(worked_s / task.pace.stretch, task.remaining_s)

    def _clear_s(self, task: Task, now_s: float) -> float:
        """The stint so far, less its optical stalls."""
        clear_s, pace = now_s - task.started_s, task.pace
        return max(clear_s - pace.stalls.wiring_s, 0.0) / _drag(pace) if pace.stalls else clear_s

    @staticmethod
    def _count_padding(task: Task, work_s: float) -> float:
        """Note the idle chips of some saved work, and return its time on all the job's chips."""
        working_chips = task.job.chips - task.dropped_chips
        task.padding_chip_s += (task.request.chips - working_chips) * work_s
        return work_s * (working_chips / task.job.chips)

    def _split(self, task: Task, clear_s: float) -> tuple[float, float, float, float]:
        """A stint so far: time saving and restarting, whole cycles, and time into the next."""
        saving_s = min(clear_s, task.owed_checkpoint_s)
        recovering_s = min(clear_s - saving_s, task.owed_recovery_s)
        cycle_s = task.interval_s + self.checkpoint_s
        return saving_s, recovering_s, *divmod(clear_s - saving_s - recovering_s, cycle_s)

    def abandon(self, task: Task) -> None:
        """Write off the work that a job had saved."""
        saved_s = task.job.duration_s - task.remaining_s + task.unlit_s
        chips = _mean_chips(task, saved_s) if task.full_request else task.request.chips
        self.ledger.lost_work += chips * saved_s

    def layer_loss(self, entry: str) -> LayerLoss:
        """An entry beside what the deployed policy would have lost on the same stints."""
        ledgers = (self.ledger, self._shadow, self._bound)
        return LayerLoss("chip-seconds", *(getattr(ledger, entry) for ledger in ledgers))

    def _book_stalls(self, task: Task, passed_s: float) -> float:
        """Book the stalls in a stint's first `passed_s`, and return the time that they leave."""
        pace, chips, stalls = task.pace, task.request.chips, task.pace.stalls
        assert stalls
        wiring_s = min(passed_s, stalls.wiring_s)
        clear_s = (passed_s - wiring_s) / _drag(pace)
        comm_s = clear_s * pace.comm_share / pace.stretch
        ledgers = (self.ledger, self._shadow, self._bound)
        for ledger, switching, rings in zip(ledgers, stalls.switching, stalls.rings, strict=True):
            ledger.switching += chips * (wiring_s + comm_s * switching)
            ledger.rings += chips * clear_s * pace.comm_now * rings
        return clear_s

    @staticmethod
    def _checkpoints(task: Task, work_s: float) -> int:
        # None follows the last piece of work.
        return math.ceil(work_s / task.interval_s) - 1 if work_s > task.interval_s else 0


def _mean_chips(task: Task, work_s: float) -> float:
    """The slice on which a job that changed size would have spent as much on its saved work."""
    return task.job.chips + (task.padding_chip_s / work_s if work_s > 0 else 0.0)


def _drag(pace: Pace) -> float:
    """Time with the stalls of switches and rings, over time without."""
    if (stalls := pace.stalls) is None:
        return 1.0
    switching = pace.comm_share * stalls.switching.loss / pace.stretch
    return 1.0 + switching + pace.comm_now * stalls.rings.loss
