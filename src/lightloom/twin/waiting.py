"""The jobs that wait, in one line for each request, so that a long queue costs little to search."""

import math
from bisect import bisect_left
from dataclasses import dataclass

from lightloom.machine.shapes import SliceRequest
from lightloom.twin.job_model import Rank, Task

_BLOCK_TASKS = 64


@dataclass(slots=True)
class _Block:
    """Neighbours in a line, in order, with the time that each is expected to run."""

    ranks: list[Rank]
    tasks: list[Task]
    runs_s: list[float]


class WaitingLine:
    """The waiting jobs of one request, in order of rank.

    The line is cut into blocks that know their least run time, so the first job short enough to
    backfill is found without a walk along it.
    """

    __slots__ = (
        "_blocks",
        "_bounds",
        "_least_s",
        "_shortest_s",
        "first",
        "refused",
        "refused_outside",
        "request",
    )

    def __init__(self, request: SliceRequest) -> None:
        self.request = request
        self.first: Task | None = None
        self.refused = False
        self.refused_outside = False
        """Whether the request is known to find no room: at all, and outside the head's place."""
        self._blocks = [_Block([], [], [])]
        self._bounds: list[Rank] = []
        """The highest rank that each block but the last may hold."""
        self._least_s, self._shortest_s = [math.inf], math.inf

    def add(self, task: Task, run_s: float) -> None:
        """Put a task at its rank."""
        number = bisect_left(self._bounds, task.rank)
        block = self._blocks[number]
        at = bisect_left(block.ranks, task.rank)
        block.ranks.insert(at, task.rank)
        block.tasks.insert(at, task)
        block.runs_s.insert(at, run_s)
        if not (number or at):
            self.first = task
        if run_s < self._least_s[number]:
            self._least_s[number] = run_s
            self._shortest_s = min(run_s, self._shortest_s)
        if len(block.ranks) > _BLOCK_TASKS:
            self._halve(number)

    def remove(self, task: Task) -> None:
        number = bisect_left(self._bounds, task.rank)
        block = self._blocks[number]
        at = bisect_left(block.ranks, task.rank)
        del block.ranks[at], block.tasks[at]
        if (run_s := block.runs_s.pop(at)) == self._least_s[number]:
            self._least_s[number] = min(block.runs_s) if block.runs_s else math.inf
            if run_s == self._shortest_s:
                self._shortest_s = min(self._least_s)
        if not block.ranks and self._bounds:
            del self._blocks[number], self._least_s[number]
            del self._bounds[min(number, len(self._bounds) - 1)]
        tasks = self._blocks[0].tasks
        self.first = tasks[0] if tasks else None

    def first_within(self, run_s: float) -> Task | None:
        """The first task that is expected to run no longer than `run_s`, which is finite."""
        if self._shortest_s <= run_s:
            for number, least_s in enumerate(self._least_s):
                if least_s <= run_s:
                    block = self._blocks[number]
                    for at, each_s in enumerate(block.runs_s):
                        if each_s <= run_s:
                            return block.tasks[at]
        return None

    def _halve(self, number: int) -> None:
        block = self._blocks[number]
        halves = [
            _Block(block.ranks[half], block.tasks[half], block.runs_s[half])
            for half in (slice(_BLOCK_TASKS // 2), slice(_BLOCK_TASKS // 2, None))
        ]
        self._blocks[number : number + 1] = halves
        self._least_s[number : number + 1] = [min(half.runs_s) for half in halves]
        self._bounds.insert(number, halves[0].ranks[-1])
