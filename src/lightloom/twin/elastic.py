"""The sizes at which a job with `min_chips` can run."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import cache
from math import lcm
from typing import NamedTuple

from lightloom.control.controller import Controller
from lightloom.machine.placement import Hold, Placement
from lightloom.machine.shapes import SliceRequest
from lightloom.records import Job, JobPlan
from lightloom.twin.job_model import Task

_TRIED_IN_TURN = 64
"""A torus may hold one size and not the next below, so bisection starts only after so many."""
_COMPARED = 8
"""Sizes whose speeds are compared, from the largest that fits down."""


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


Stretch = Callable[[Task, Placement], float]
"""How long each replica of a job takes on a smaller slice, over the time that the trace gives."""


class Sizes:
    """Chooses among the sizes of elastic jobs. It changes nothing."""

    def __init__(self, controller: Controller, stretch: Stretch) -> None:
        self._controller, self._stretch = controller, stretch
        self._smaller: dict[tuple[SliceRequest, int, int, JobPlan | None], list[Size]] = {}

    def healthy(self, task: Task) -> Size:
        """The largest that the hardware in service could hold; if there is none, the full one."""
        fits_healthy, full = self._controller.fits_healthy, _full(task)
        if fits_healthy(full.request):
            return full
        sizes = self._below(task)
        at = _first(sizes, lambda size: fits_healthy(size.request))
        return sizes[at] if at < len(sizes) else full

    def free(
        self, task: Task, above_chips: int, own: tuple[Hold, ...], avoid: tuple[Hold, ...]
    ) -> tuple[Size, Placement] | None:
        """The best above `above_chips` that fits now, on free hardware and the job's `own`.

        That is its full size, or else the largest, unless one a little smaller has better links.
        """
        state, full = self._controller.state.without(avoid), _full(task)
        state.give(own)
        place = cache(lambda size: self._controller.fabric.place(state, size.request))
        if above_chips < full.request.chips and (placement := place(full)):
            return full, placement
        sizes = [
            size
            for size in self._below(task)
            if above_chips < size.request.chips <= state.free_chips
        ]
        at = _first(sizes, lambda size: place(size) is not None)
        best, best_chips = None, 0.0
        for size in sizes[at : at + _COMPARED]:
            if size.chips > best_chips and (placement := place(size)):
                useful_chips = size.chips / self._stretch(task, placement)
                if useful_chips > best_chips:
                    best, best_chips = (size, placement), useful_chips
        return best

    def _below(self, task: Task) -> list[Size]:
        job = task.job
        key = (_full(task).request, job.chips, job.min_chips, job.plan)
        if key not in self._smaller:
            self._smaller[key] = self._steps_down(job, key[0])
        return self._smaller[key]

    def _steps_down(self, job: Job, full: SliceRequest) -> list[Size]:
        """Each smaller legal slice, with as many whole replicas as it holds."""
        request_for, step = self._controller.request_for, replica_chips(job)
        counts = range(job.chips - step, job.min_chips - 1, -step)
        sizes, above, at = [], full, 0

        def is_smaller(count: int) -> bool:
            request = request_for(count)
            return request is not None and request.chips < above.chips

        while at < len(counts):
            if not is_smaller(counts[at]):
                at = bisect_left(counts, True, at + 1, key=is_smaller)
            elif request := request_for(counts[at]):
                sizes.append(Size(self._grouped(job, request), counts[at]))
                above, at = request, at + 1
        return sizes

    def _grouped(self, job: Job, request: SliceRequest) -> SliceRequest:
        """The same chips, in the largest groups that keep its tensor and expert groups whole."""
        tight = job.plan.tight_chips if job.plan else 1
        if request.group_chips % tight:
            for way in reversed(self._controller.fabric.groupings(request)):
                if not way.request.group_chips % tight:
                    return way.request
        return request


def _full(task: Task) -> Size:
    return Size(task.full_request or task.request, task.job.chips)


def _first(sizes: Sequence[Size], fits: Callable[[Size], bool]) -> int:
    """The place of the largest size that fits, or the end of the list."""
    for at, size in enumerate(sizes[:_TRIED_IN_TURN]):
        if fits(size):
            return at
    return bisect_left(sizes, True, min(_TRIED_IN_TURN, len(sizes)), key=fits)
