"""FoldFit, which is MULTIFIT: whole demands on identical channels, with no delay and no ports.

Its makespan is at most 13/11 of the best such packing (Yue, 1990), plus the bisection's error.
That is inside the 11/9 that Halley states. Neither figure says anything of a real switch.
"""

from bisect import bisect_left, bisect_right

import numpy as np

from lightloom.arrays import Floats, Indices

BISECTIONS = 20
GUARANTEE = 13 / 11 + 2.0**-BISECTIONS

# Demands from `first` up to `stop`, in order of size, go to `channel`.
_Run = tuple[int, int, int]


def fold_bound(times: Floats, channels: int) -> float:
    """No packing beats the mean load, the longest demand, or two of the `channels + 1` longest."""
    longest = np.sort(times)[::-1]
    pair = longest[channels - 1 : channels + 1].sum() if len(times) > channels else 0.0
    return float(max(times.sum() / channels, times.max(initial=0.0), pair))


def foldfit(times: Floats, channels: int) -> Indices:
    """Return each demand's channel: bisect on a deadline, placing longest first on first fit."""
    chosen = np.zeros(len(times), dtype=np.intp)
    if not len(times):
        return chosen
    order = np.argsort(-times, kind="stable")
    negated = (-times[order]).tolist()
    sums = np.concatenate(([0.0], times[order].cumsum())).tolist()
    low, high = max(sums[-1] / channels, -negated[0]), max(2 * sums[-1] / channels, -negated[0])
    # First fit always meets the upper deadline; the margin is for rounding.
    best = _first_fit(negated, sums, high * (1 + 1e-9), channels)
    assert best is not None
    floor = fold_bound(times, channels)
    for _ in range(BISECTIONS):
        if best[0] <= floor:
            break
        deadline = (low + high) / 2
        if packed := _first_fit(negated, sums, deadline, channels):
            best, high = min(best, packed, key=lambda each: each[0]), deadline
        else:
            low = deadline
    for first, stop, channel in best[1]:
        chosen[order[first:stop]] = channel
    return chosen


def _first_fit(
    negated: list[float], sums: list[float], deadline: float, channels: int
) -> tuple[float, list[_Run]] | None:
    """First fit decreasing, a channel at a time, which packs the same as a demand at a time.

    A channel takes whole runs of neighbours in the sorted order, each found by binary search, so
    the cost grows with the runs and not with the demands.
    """
    firsts, stops = [0], [len(negated)]
    runs, makespan = [], 0.0
    for channel in range(channels):
        room = deadline
        while (span := bisect_right(stops, fits := bisect_left(negated, -room))) < len(stops):
            first, end = max(fits, firsts[span]), stops[span]
            stop = max(first + 1, bisect_right(sums, sums[first] + room, first, end + 1) - 1)
            room -= sums[stop] - sums[first]
            runs.append((first, stop, channel))
            if first > firsts[span]:
                stops[span] = first
                if stop < end:
                    firsts.insert(span + 1, stop)
                    stops.insert(span + 1, end)
            elif stop < end:
                firsts[span] = stop
            else:
                del firsts[span], stops[span]
        makespan = max(makespan, deadline - room)
        if not stops:
            return makespan, runs
    return None
