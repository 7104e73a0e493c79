"""First come, first served, with EASY backfill.

The head is the oldest job that the healthy hardware could hold. It has a reservation: a place, and
the time when that place will be free. A later job may start if it stays out of that place, or ends
by that time. Both go by the jobs' time limits, where they have any.
"""

import math
from collections.abc import Iterable
from heapq import heappop, heappush

from lightloom.control.decisions import Tenancy
from lightloom.machine.placement import Hold, joined
from lightloom.machine.shapes import SliceRequest
from lightloom.twin.displacement import overlap
from lightloom.twin.job_model import Rank, Task
from lightloom.twin.lifecycle import Lifecycle
from lightloom.twin.reservation import Reservation, find_reservation
from lightloom.twin.waiting import WaitingLine


class Backfill:
    """The default `QueuePolicy`."""

    def __init__(self, jobs: Lifecycle) -> None:
        self.head: Task | None = None
        """Reset by whatever could change it, and found again by `dispatch`."""
        self._jobs, self._controller = jobs, jobs.controller
        self._state = jobs.controller.state
        self._lines: dict[SliceRequest, WaitingLine] = {}
        self._waiting: dict[SliceRequest, WaitingLine] = {}
        """The lines that are not empty."""
        self._reservation: Reservation | None = None
        self._claimed: tuple[Hold, ...] = ()
        """Hardware that is being cleared for other jobs. This policy itself clears none."""

    def submit(self, task: Task) -> None:
        jobs, refused = self._jobs, False
        task.rank = (0.0, task.number)
        if not self._waiting and task.request.chips <= self._state.free_chips:
            if placed := jobs.place(task):
                jobs.start(task, placed, jobs.plan(task, placed.placement))
                return
            refused = True
        jobs.wait(task)
        line = self._lines[task.request]
        line.refused |= refused
        if not self.head or self._backfill(self.head, (line,)):
            self.dispatch()

    def dispatch(self) -> None:
        while head := self.head or self._find_head():
            if placed := self._place(head, self._waiting[head.request], ()):
                self._jobs.start(head, placed, self._jobs.plan(head, placed.placement))
            elif not (self._make_room(head) or self._backfill(head, self._waiting.values())):
                return

    def add(self, task: Task) -> None:
        line = self._lines.get(task.request)
        if line is None:
            line = self._lines[task.request] = WaitingLine(task.request)
        self._waiting[task.request] = line
        line.add(task, self._jobs.plan(task) + task.margin_s)
        if self.head and task.rank < self.head.rank:
            self.head = None

    def remove(self, task: Task) -> None:
        line = self._waiting[task.request]
        line.remove(task)
        if not line.first:
            del self._waiting[task.request]
            line.refused = line.refused_outside = False
        if task is self.head:
            self.head = None

    def kept_from(self, task: Task) -> tuple[Hold, ...]:
        head = self.head
        if head and head.rank < task.rank:
            reserved = self._reserve(head).holds
            # A head that waits for this very job gains by its ending sooner.
            if not overlap(self._controller.slices[str(task.number)].placement.holds, reserved):
                return joined(self._claimed, reserved)
        return self._claimed

    def freed(self, holds: tuple[Hold, ...], early: bool) -> None:
        if early:
            self._reservation = None
        self._forget_refusals(self._controller.fabric.room_after(self._state, holds))

    def unsettle(self) -> None:
        self._forget_refusals(math.inf)
        self._reservation = self.head = None

    def _find_head(self) -> Task | None:
        head, fits_healthy = None, self._controller.fits_healthy
        for line in self._waiting.values():
            task = line.first
            if task and (not head or task.rank < head.rank) and fits_healthy(task.request):
                head = task
        self.head = head
        return head

    def _forget_refusals(self, room_chips: float) -> None:
        for line in self._waiting.values():
            if line.request.chips <= room_chips:
                line.refused = line.refused_outside = False

    def _forget_refusals_outside(self) -> None:
        for line in self._waiting.values():
            line.refused_outside = False

    def _make_room(self, head: Task) -> bool:
        """Whether room was made for a head that found none. Here it waits for jobs to end."""
        return False

    def _backfill(self, head: Task, lines: Iterable[WaitingLine]) -> bool:
        """Start later jobs. True means that the queue has changed, and needs another look."""
        free_chips, fits_healthy = self._state.free_chips, self._controller.fits_healthy
        reservation, now_s = None, self._jobs.now_s
        turns: list[tuple[Rank, Task]] = []
        for line in lines:
            request = line.request
            if request.chips <= free_chips and not line.refused and fits_healthy(request):
                reservation = reservation or self._reserve(head)
                if task := self._candidate(line, reservation.start_s - now_s):
                    heappush(turns, (task.rank, task))
        while reservation and turns:
            task = heappop(turns)[1]
            line = self._lines[task.request]
            self._try_backfill(task, line, reservation)
            if self._reservation is not reservation:
                return True
            if following := self._candidate(line, reservation.start_s - now_s):
                heappush(turns, (following.rank, following))
        return False

    def _try_backfill(self, task: Task, line: WaitingLine, reservation: Reservation) -> None:
        """Start a job that will not hold up the head, or note why it cannot start."""
        jobs = self._jobs
        gap_s = reservation.start_s - jobs.now_s
        short = line.refused_outside or jobs.plan(task) + task.margin_s <= gap_s
        holds = () if short else reservation.holds
        placed = self._place(task, line, holds)
        if placed is None and holds:
            placed = self._move_reservation_for(task, line, reservation)
        if placed is None:
            return
        run_s = jobs.plan(task, placed.placement)
        if not short or run_s + task.margin_s <= gap_s:
            jobs.start(task, placed, run_s)
        else:
            # Its pace is known only once it is placed, and it would hold up the head. Giving the
            # slice back frees nothing new, so refusals stand.
            jobs.withdraw(placed)
            line.remove(task)
            line.add(task, run_s + task.margin_s)

    def _move_reservation_for(
        self, task: Task, line: WaitingLine, reservation: Reservation
    ) -> Tenancy | None:
        """Place a job in the reserved place, if the head can have another just as soon."""
        if (
            line.request.chips > reservation.slack_chips
            or line.request in reservation.immovable_for
        ):
            return None
        if placed := self._place(task, line, ()):
            moved = self._find_reservation(reservation.task, reservation.start_s)
            if moved.start_s <= reservation.start_s:
                reservation.holds, reservation.slack_chips = moved.holds, moved.slack_chips
                self._forget_refusals_outside()
                return placed
            self._jobs.withdraw(placed)
            reservation.immovable_for.add(line.request)
        return None

    def _candidate(self, line: WaitingLine, gap_s: float) -> Task | None:
        """The first job of a line that is not yet known to be stuck."""
        if line.refused or line.request.chips > self._state.free_chips:
            return None
        if line.refused_outside:
            return line.first_within(gap_s)
        return line.first

    def _reserve(self, head: Task) -> Reservation:
        known = self._reservation
        if not known or known.task is not head or known.start_s <= self._jobs.now_s:
            known = self._reservation = self._find_reservation(head)
            self._forget_refusals_outside()
        return known

    def _find_reservation(self, head: Task, by_s: float = math.inf) -> Reservation:
        jobs = self._jobs
        return find_reservation(self._controller, head, jobs.expected_ends(), jobs.now_s, by_s)

    def _place(self, task: Task, line: WaitingLine, avoid: tuple[Hold, ...]) -> Tenancy | None:
        if line.refused or line.request.chips > self._state.free_chips:
            return None
        if placed := self._jobs.place(
            task, joined(avoid, self._claimed) if self._claimed else avoid
        ):
            return placed
        if avoid:
            line.refused_outside = True
        else:
            line.refused = True
        return None
