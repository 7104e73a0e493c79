"""The jobs that wait, in one line for each request, so that a long queue costs little to search."""

import math
import sys

from lightloom.cluster.shapes import SliceRequest
from lightloom.twin.job_model import Task


class WaitingLine:
    """The waiting jobs of one request, in order of submission.

    A tree of least run times over their ranks finds the oldest job short enough to backfill,
    without a walk along the line.
    """

    __slots__ = (
        "_least_s",
        "_leaves",
        "oldest",
        "refused",
        "refused_outside",
        "request",
        "submitted",
        "tasks",
    )

    def __init__(self, request: SliceRequest) -> None:
        self.request = request
        self.tasks: dict[int, Task] = {}
        self.oldest: Task | None = None
        self.submitted = 0
        self.refused = False
        self.refused_outside = False
        """Whether the request is known to find no room: at all, and outside the head's place."""
        self._leaves = 1
        self._least_s = [math.inf] * 2

    def add(self, task: Task, run_s: float) -> None:
        """Put a task at its rank, or correct its expected run time."""
        if task.rank >= self._leaves:
            known = [(rank, self._least_s[self._leaves + rank]) for rank in self.tasks]
            self._leaves = 1 << task.rank.bit_length()
            self._least_s = [math.inf] * (2 * self._leaves)
            for rank, known_s in known:
                self._set(rank, known_s)
        self.tasks[task.rank] = task
        self._set(task.rank, run_s)
        if self.oldest is None or task.rank < self.oldest.rank:
            self.oldest = task

    def remove(self, task: Task) -> None:
        del self.tasks[task.rank]
        self._set(task.rank, math.inf)
        if task is self.oldest:
            self.oldest = self.tasks.get(task.rank + 1) or self.oldest_within(sys.float_info.max)

    def oldest_within(self, run_s: float) -> Task | None:
        """The oldest task that is expected to run no longer than `run_s`, which is finite."""
        least_s, leaves, node = self._least_s, self._leaves, 1
        if least_s[1] > run_s:
            return None
        while node < leaves:
            node *= 2
            if least_s[node] > run_s:
                node += 1
        return self.tasks[node - leaves]

    def _set(self, rank: int, run_s: float) -> None:
        least_s, node = self._least_s, self._leaves + rank
        while node and least_s[node] != run_s:
            least_s[node] = run_s
            if least_s[node ^ 1] < run_s:
                run_s = least_s[node ^ 1]
            node >>= 1
