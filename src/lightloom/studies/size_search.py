"""Which size of a design to replay next, so that few replays find the smallest that is enough.

It brackets the answer, from a guess that takes no replay, and closes in. The logarithm of the share
of late jobs is nearly straight in the size, so it interpolates on that, and halves the bracket
whenever that has done worse. Replays that are left narrow the interval of the size.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from functools import cache

import numpy as np

from lightloom.errors import InputError
from lightloom.records import Job
from lightloom.scenario.setups import Setup
from lightloom.studies.size_trials import LATE_SHARE, TriedSize
from lightloom.twin.timing import speedup_of
from lightloom.twin.vacant import vacant
from lightloom.twin.workload import Workload

CLOSE_ENOUGH = 0.01
"""A bracket of this share of the size is worth no more than the usual tries."""
_MOST_TRIES, _USUAL_TRIES = 11, 8
"""Sizes that are replayed: to close a bracket, and once it is closed."""
_COARSEST = 16
"""A size is moved to a round one by at most this part of itself."""
_MOST_OVER_PEAK = 16
"""The search ends at so many times the chips that would let every job start at once."""


class SizeSearch:
    """Sizes are counted in `unit`s: the chips in which the design is sold."""

    def __init__(self, setup: Setup, workload: Workload, wait_s: float) -> None:
        self.setup, self._wait_s = setup, wait_s
        self.tried: dict[int, TriedSize] = {}
        self.unit = setup.changed({"run.chips": 1}).design.scale_up.chips
        self.sized = cache(lambda units: setup.changed({"run.chips": units * self.unit}))
        demand = _demand(workload.jobs, speedup_of(setup, workload.recording), wait_s)
        self._mean, self._busy, peak = (math.ceil(chips / self.unit) for chips in demand)
        sizes = {job.shape or job.chips for job in workload.jobs}
        largest = math.ceil(max(job.chips for job in workload.jobs) / self.unit)
        self._most = _MOST_OVER_PEAK * max(peak, largest)

        def holds_all(units: int) -> bool:
            try:
                fabric = vacant(self.sized(units).design.scale_up).fabric
            except InputError:
                return False
            return all(map(fabric.request_for, sizes))

        doublings = (largest * 2**step for step in range(_MOST_OVER_PEAK.bit_length()))
        ample = next(filter(holds_all, doublings), 0)
        self.least = bisect_left(range(ample), True, largest, key=holds_all) if ample else None
        """The fewest units on which every job can be placed, if there are any."""
        self._gap = math.inf

    @property
    def smallest(self) -> int | None:
        """Of the sizes so far that are enough."""
        return min((units for units, at in self.tried.items() if at.enough), default=None)

    def note(self, tried: TriedSize) -> None:
        self.tried[tried.chips // self.unit] = tried

    def next_size(self) -> Setup | None:
        """None once the search is over."""
        if self.least is None:
            return None
        units = self._bracket(self.least) or self._narrow_interval()
        return self.sized(units) if units else None

    def below(self, units: int) -> int:
        """The next smaller size that was tried, or else the one below the least."""
        return max([(self.least or 1) - 1, *(each for each in self.tried if each < units)])

    def interval(self, smallest: int) -> tuple[int, int | None]:
        """Sizes that hold the answer: the largest below them, and the last, are beyond doubt."""
        tried, wait_s = self.tried.items(), self._wait_s
        short = [
            units
            for units, at in tried
            if units < smallest and (at.wait_p95_s.low > wait_s or at.unfinished_jobs)
        ]
        doubted = [units for units, at in tried if at.wait_p95_s.high > wait_s or not at.enough]
        sure = [
            units for units in self.tried if units >= smallest and units > max(doubted, default=0)
        ]
        return max([(self.least or 1) - 1, *short]) + 1, min(sure, default=None)

    def _bracket(self, least: int) -> int | None:
        if not self.tried:
            guess = round(math.sqrt(self._mean * max(self._busy, self._mean)))
            return _rounded_up(max(guess, least))
        if (high := self.smallest) is None:
            low = max(self.tried)
            step = max(self._busy - low, 2 * (low - self.below(low)) * (len(self.tried) > 1), 1)
            return (
                min(_rounded_up(low + max(step, low // 8)), self._most)
                if low < self._most
                else None
            )
        low = self.below(high)
        if len(self.tried) >= (_USUAL_TRIES if high - low <= CLOSE_ENOUGH * high else _MOST_TRIES):
            return None
        if low not in self.tried:
            guess = self._mean if self._mean < high else high // 2
            return self._between(low, high, guess if len(self.tried) < 3 else (low + high) / 2)
        late, on_time = self.tried[low].late_share, self.tried[high].late_share
        share, halved = 0.5, 2 * (high - low) <= self._gap + 1
        if halved and late > LATE_SHARE >= on_time > 0:
            share = math.log(late / LATE_SHARE) / math.log(late / on_time)
        self._gap = high - low
        return self._between(low, high, low + share * (high - low))

    def _narrow_interval(self) -> int | None:
        if (smallest := self.smallest) is None:
            return None
        low, high = self.interval(smallest)
        if high is None and len(self.tried) < _MOST_TRIES:
            top = max(self.tried)
            larger = _rounded_up(top + max(top - smallest, top // 4, 1))
            return min(larger, self._most) if top < self._most else None
        if high is None or len(self.tried) >= _USUAL_TRIES:
            return None
        doubted = min(units for units in self.tried if units >= low)
        # A cluster far below the mean demand is slow to replay, and says little.
        floor = max(low - 1, min(2 * self._mean - doubted, doubted * 3 // 4))
        gaps = [(floor, doubted), (self.below(high), high)]
        start, end = max(gaps, key=lambda gap: gap[1] - gap[0])
        return self._between(start, end, (start + end) / 2)

    def _between(self, low: int, high: int, guess: float) -> int | None:
        """The size nearest a guess. A torus of several pods is not built in every size."""
        step = _round_step(min(high / _COARSEST, (high - low) / 2))
        sizes = range(low + 1, high)
        for units in sorted(sizes, key=lambda units: (units % step > 0, abs(units - guess))):
            if self.sized(units).design.scale_up.chips < high * self.unit:
                return units
        return None


def _round_step(most: float) -> int:
    """The twin keeps domains in equal groups, so a round count replays up to thrice as fast."""
    return next(step for step in (8, 4, 2, 1) if step <= max(most, 1))


def _rounded_up(units: int) -> int:
    return units + -units % _round_step(units / _COARSEST)


def _demand(jobs: Sequence[Job], speedup: float, wait_s: float) -> tuple[float, float, float]:
    """With no queue, the chips in use: on average, as 95% of jobs find them, and at most."""
    starts_s, chips = np.array([(job.submit_s, job.chips) for job in jobs]).T
    ends_s = starts_s + np.array([job.duration_s for job in jobs]) / speedup
    by_end = np.argsort(ends_s)
    ended = np.concatenate([[0], np.cumsum(chips[by_end])])
    in_use = np.cumsum(chips) - ended[np.searchsorted(ends_s[by_end], starts_s)]
    span_s = starts_s[-1] - starts_s[0] + wait_s
    work = chips @ (np.minimum(ends_s, starts_s[0] + span_s) - starts_s)
    return work / (span_s or 1), float(np.quantile(in_use, 1 - LATE_SHARE)), in_use.max()
