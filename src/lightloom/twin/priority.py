"""The highest priority first, with backfill and preemption.

A displaced job keeps its slice while it saves its work. Until then, the job that displaced it has
a claim on the place: it is out of its line, and no other job is put there.
"""

import math
from collections.abc import Iterable, Iterator
from heapq import heapify
from operator import attrgetter
from typing import NamedTuple

from lightloom.machine.placement import Hold, Placement, joined
from lightloom.machine.shapes import SliceRequest
from lightloom.twin.backfill import Backfill
from lightloom.twin.displacement import Occupant, Room, make_room, overlap
from lightloom.twin.job_model import Task
from lightloom.twin.lifecycle import Lifecycle, Timer
from lightloom.twin.reservation import Reservation, find_reservation
from lightloom.twin.waiting import WaitingLine

_rank = attrgetter("rank")


class _Claim(NamedTuple):
    placement: Placement
    start_s: float


class Priority(Backfill):
    """The `QueuePolicy` of `queue.order = "priority"`."""

    def __init__(self, jobs: Lifecycle) -> None:
        super().__init__(jobs)
        self._claims: dict[Task, _Claim] = {}
        self._stuck: set[Task] = set()
        """Jobs for which displacing is known to make no room."""
        self._borrowing: dict[SliceRequest, WaitingLine] = {}
        """The waiting jobs that could run on a spare server."""

    def submit(self, task: Task) -> None:
        jobs = self._jobs
        task.rank = (-task.job.priority, task.number)
        if not jobs.waiting and (placed := jobs.place(task)):
            jobs.start(task, placed, jobs.plan(task, placed.placement))
            return
        jobs.wait(task)
        self.dispatch()
        later = [other for other in self._claims if other.rank > task.rank]
        if later and task.number in jobs.waiting and task not in self._claims:
            self._end_claims(later)
            self.dispatch()

    def dispatch(self) -> None:
        if self.head in self._claims:
            self.head = None
        while self._claims and self._settle_a_claim():
            pass
        super().dispatch()
        self._lend()
        if self._claims:
            self.head = min(self._claims, key=_rank)

    def add(self, task: Task) -> None:
        super().add(task)
        if self._jobs.loans.may_borrow(task):
            if task.request not in self._borrowing:
                self._borrowing[task.request] = WaitingLine(task.request)
            self._borrowing[task.request].add(task, 0.0)

    def remove(self, task: Task) -> None:
        if task in self._claims:
            self._end_claims([task])
        if task is self.head:
            self._stuck.clear()
        super().remove(task)
        if self._jobs.loans.may_borrow(task):
            self._borrowing[task.request].remove(task)

    def freed(self, holds: tuple[Hold, ...], early: bool) -> None:
        super().freed(holds, early)
        self._stuck.clear()

    def unsettle(self) -> None:
        self._end_claims(list(self._claims))

    def _end_claims(self, tasks: Iterable[Task]) -> None:
        """Put jobs back in their lines. Those that they displaced leave all the same."""
        for task in tasks:
            del self._claims[task]
            self.add(task)
        self._claims_changed()

    def _claims_changed(self) -> None:
        self._claimed = joined(*(claim.placement.holds for claim in self._claims.values()))
        self._stuck.clear()
        super().unsettle()

    def _settle_a_claim(self) -> bool:
        """Start a job whose place is clear, or end a claim to a place that was lost."""
        jobs = self._jobs
        for task, (placement, start_s) in self._claims.items():
            if self._controller.is_vacant(placement):
                jobs.start_at(task, placement)
                return True
            if start_s <= jobs.now_s and not any(self._leaving(jobs.now_s)):
                self._end_claims([task])
                return True
        return False

    def _make_room(self, head: Task) -> bool:
        room = self._room_for(head, ())
        return room is not None and self._claim(head, room)

    def _backfill(self, head: Task, lines: Iterable[WaitingLine]) -> bool:
        """Jobs behind the head may displace others too, on the terms of any backfill."""
        lowest = -math.inf if self._recallable() else min(self._jobs.preemptible, default=math.inf)
        firsts = (line.first for line in lines if line.first and line.first is not head)
        for task in sorted(firsts, key=_rank):
            if task.job.priority <= lowest:
                break
            if task in self._stuck or not self._controller.fits_healthy(task.request):
                continue
            reservation, line = self._reserve(head), self._lines[task.request]
            if self._candidate(line, reservation.start_s - self._jobs.now_s) is task:
                self._try_backfill(task, line, reservation)
            changed = line.first is not task or self._reservation is not reservation
            if changed or self._displace_behind(task, reservation):
                return True
        return super()._backfill(head, lines)

    def _displace_behind(self, task: Task, reservation: Reservation) -> bool:
        jobs = self._jobs
        gap_s = reservation.start_s - jobs.now_s - jobs.model.checkpoint_s
        short = jobs.plan(task) + task.margin_s <= gap_s
        room = self._room_for(task, () if short else reservation.holds)
        if (
            room
            and overlap(room.placement.holds, reservation.holds)
            and jobs.plan(task, room.placement) + task.margin_s > gap_s
        ):
            room = self._room_for(task, reservation.holds)
        return room is not None and self._claim(task, room)

    def _room_for(self, task: Task, avoid: tuple[Hold, ...]) -> Room | None:
        """Jobs that leave within a checkpoint's time make room as soon as any victim would."""
        if task in self._stuck:
            return None
        jobs, slices, room = self._jobs, self._controller.slices, None
        if occupants := list(self._occupants(task)):
            state = self._state.copy()
            leaving = {each for _, each in self._leaving(jobs.now_s + jobs.model.checkpoint_s)}
            for each in leaving:
                state.give(slices[str(each.number)].placement.holds)
            staying = [each for each in occupants if each.task not in leaving]
            avoid = joined(avoid, self._claimed)
            room = make_room(self._controller.fabric, state, task.request, staying, avoid)
        if room is None:
            self._stuck.add(task)
        return room

    def _claim(self, task: Task, room: Room) -> bool:
        jobs, slices = self._jobs, self._controller.slices
        latest_s = jobs.now_s + jobs.model.checkpoint_s
        if jobs.gives_up_s(task) < latest_s:
            return False
        for victim in room.victims:
            jobs.displace(victim.task)
        ends_s = [
            at_s
            for at_s, each in self._leaving(latest_s)
            if overlap(slices[str(each.number)].placement.holds, room.placement.holds)
        ]
        if not ends_s:
            jobs.start_at(task, room.placement)
        else:
            self.remove(task)
            self._claims[task] = _Claim(room.placement, max(ends_s))
        self._claims_changed()
        return True

    def _occupants(self, task: Task) -> Iterator[Occupant]:
        """The jobs that `task` may displace.

        A job on a spare server that could stand in yields to any that could not borrow it instead.
        """
        jobs, slices = self._jobs, self._controller.slices
        recalls = not jobs.loans.may_borrow(task)
        for each in self._recallable():
            if recalls or each.job.priority < task.job.priority:
                priority = -math.inf if recalls else each.job.priority
                yield Occupant(priority, each, slices[str(each.number)].placement.holds)
        for priority, peers in jobs.preemptible.items():
            for name, each in peers.items() if priority < task.job.priority else ():
                if each not in jobs.loans.borrowers:
                    yield Occupant(priority, each, slices[name].placement.holds)

    def _recallable(self) -> list[Task]:
        """The jobs on spare servers of racks that have lost a chip."""
        damaged, borrowers = self._state.damaged, self._jobs.loans.borrowers
        return [task for task, (rack, _, _) in borrowers.items() if damaged >> rack & 1]

    def _leaving(self, until_s: float) -> Iterator[tuple[float, Task]]:
        """The running jobs that leave their slices by then, each with its time."""
        ends, nodes = self._jobs.ends, [0]
        while nodes:
            node = nodes.pop()
            if node < len(ends) and ends[node][0] <= until_s:
                nodes += (2 * node + 1, 2 * node + 2)
                at_s, _, turn, task = ends[node]
                if turn == task.turn:
                    yield at_s, task

    def _find_reservation(self, head: Task, by_s: float = math.inf) -> Reservation:
        """The head waits only for the jobs that it cannot displace."""
        jobs = self._jobs
        ends: list[Timer] = jobs.expected_ends()
        if yielding := {each.task for each in self._occupants(head)}:
            ends = [(jobs.now_s, *end[1:]) if end[3] in yielding else end for end in ends]
            heapify(ends)
        return find_reservation(self._controller, head, ends, jobs.now_s, by_s)

    def _lend(self) -> None:
        """Put jobs that found no other place on spare servers that stand by."""
        jobs, lines = self._jobs, list(self._borrowing.values())
        while self._state.standby_chips and (firsts := [at.first for at in lines if at.first]):
            task = min(firsts, key=_rank)
            if found := jobs.loans.find(task.request, self._claimed):
                was_head = task is self.head
                jobs.loans.borrowers[task] = found.holds[0]
                jobs.start_at(task, found)
                if was_head:
                    super().dispatch()
            else:
                lines.remove(self._borrowing[task.request])
