"""The sizes at which a job with `min_chips` can run."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from math import lcm
from typing import NamedTuple

from lightloom.cluster.placement import Hold, Placement
from lightloom.cluster.shapes import SliceRequest
from lightloom.control.controller import Controller
from lightloom.records import Job
from lightloom.twin.job_model import Task

_TRIED_IN_TURN = 64
"""A torus may hold one size and not the next below, so bisection starts only after so many."""


class Size(NamedTuple):
    request: SliceRequest
    chips: int
    """Those of the slice that do the job's work."""


def replica_chips(job: Job) -> int:
    """The fewest chips that a job can drop: a replica, or as many as share a set of experts."""
    if (plan := job.plan) is None:
        return 1
    tp_cp, pp = (plan.tp or 1) * (plan.cp or 1), plan.pp or 1
    if plan.dp:
        # Tensor parallelism takes whatever the row leaves unsaid, or else the pipeline does.
        replica = max(job.chips // plan.dp, 1)
        tp_cp = tp_cp if plan.tp else max(replica // pp, 1)
        return replica * lcm(tp_cp, plan.ep or 1) // tp_cp
    return lcm(tp_cp, plan.ep or 1) * pp


class Sizes:
    """Chooses among the sizes of elastic jobs, the largest first. It changes nothing."""

    def __init__(self, controller: Controller) -> None:
        self._controller = controller
        self._smaller: dict[tuple[SliceRequest, int, int, int], list[Size]] = {}

    def healthy(self, task: Task) -> Size:
        """The largest that the hardware in service could hold; if there is none, the full one."""
        fits_healthy, full = self._controller.fits_healthy, _full(task)
        if fits_healthy(full.request):
            return full
        return _largest(self._below(task), lambda size: fits_healthy(size.request)) or full

    def free(
        self, task: Task, above_chips: int, own: tuple[Hold, ...], avoid: tuple[Hold, ...]
    ) -> tuple[Size, Placement] | None:
        """The largest above `above_chips` that fits now, on free hardware and the job's `own`."""
        state = self._controller.state.without(avoid)
        state.give(own)
        sizes = [
            size
            for size in (_full(task), *self._below(task))
            if above_chips < size.request.chips <= state.free_chips
        ]
        found: dict[Size, Placement] = {}

        def fits(size: Size) -> bool:
            if placement := self._controller.fabric.place(state, size.request):
                found[size] = placement
            return placement is not None

        size = _largest(sizes, fits)
        return (size, found[size]) if size else None

    def _below(self, task: Task) -> list[Size]:
        job = task.job
        key = (_full(task).request, job.chips, job.min_chips, replica_chips(job))
        if key not in self._smaller:
            self._smaller[key] = self._steps_down(*key)
        return self._smaller[key]

    def _steps_down(self, full: SliceRequest, chips: int, least: int, step: int) -> list[Size]:
        """Each smaller legal slice, with as many whole replicas as it holds."""
        request_for, counts = self._controller.request_for, range(chips - step, least - 1, -step)
        sizes, above, at = [], full, 0

        def is_smaller(count: int) -> bool:
            request = request_for(count)
            return request is not None and request.chips < above.chips

        while at < len(counts):
            if not is_smaller(counts[at]):
                at = bisect_left(counts, True, at + 1, key=is_smaller)
            elif request := request_for(counts[at]):
                sizes.append(Size(above := request, counts[at]))
                at += 1
        return sizes


def _full(task: Task) -> Size:
    return Size(task.full_request or task.request, task.job.chips)


def _largest(sizes: Sequence[Size], fits: Callable[[Size], bool]) -> Size | None:
    if found := next(filter(fits, sizes[:_TRIED_IN_TURN]), None):
        return found
    at = bisect_left(sizes, True, _TRIED_IN_TURN, key=fits)
    return sizes[at] if at < len(sizes) else None
