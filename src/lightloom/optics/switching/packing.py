"""Share configurations among parallel all-stop switches, cutting one only where that pays."""

import math
from bisect import bisect_right, insort
from dataclasses import replace

import numpy as np

from lightloom.optics.switching.configurations import Lanes, lane_time
from lightloom.optics.switching.model import Configuration

# A duration, and which configuration it is of.
_Shares = list[list[tuple[float, int]]]
_BISECTIONS = 10


def pack(configurations: list[Configuration], heads: Lanes, delay_s: float, split: bool) -> Lanes:
    """Add `configurations` to switches that start with `heads`, so that the last ends soonest."""
    if len(heads) == 1:
        return [heads[0] + configurations]
    items = sorted((each.duration_s, at) for at, each in enumerate(configurations))
    starts = [lane_time(head, delay_s) for head in heads]
    best, high_s = _whole(items, starts, delay_s)
    low_s = (sum(starts) + lane_time(configurations, delay_s)) / len(heads)
    high_s = min(high_s, max(*starts, low_s + 2 * delay_s) * (1 + 1e-9)) if split else low_s
    deadline_s = high_s
    for _ in range(_BISECTIONS if split else 0):
        if filled := _fill(items, starts, deadline_s, delay_s):
            best, high_s = filled, deadline_s
        else:
            low_s = deadline_s
        if low_s >= high_s:
            break
        deadline_s = (low_s + high_s) / 2
    return [
        head + [replace(configurations[at], duration_s=time_s) for time_s, at in lane]
        for head, lane in zip(heads, best, strict=True)
    ]


def _whole(
    items: list[tuple[float, int]], starts: list[float], delay_s: float
) -> tuple[_Shares, float]:
    """Longest first onto the idlest switch, then swaps that relieve the busiest."""
    loads, owner = np.array(starts), np.zeros(len(items), dtype=np.intp)
    sizes = np.array([time_s + delay_s for time_s, _ in items])
    for at in reversed(range(len(items))):
        owner[at] = loads.argmin()
        loads[owner[at]] += sizes[at]
    for _ in range(4 * len(starts)):
        busiest = loads.argmax()
        mine = np.flatnonzero(owner == busiest)
        moved = sizes[mine, None] - sizes
        relief = np.minimum(moved, loads[busiest] - loads[owner] - moved)
        if relief.max(initial=0) <= 1e-9 * loads[busiest]:
            break
        row, other = divmod(int(relief.argmax()), len(items))
        loads[busiest] -= moved[row, other]
        loads[owner[other]] += moved[row, other]
        owner[mine[row]], owner[other] = owner[other], busiest
    lanes = [[items[at] for at in np.flatnonzero(owner == each)] for each in range(len(starts))]
    return lanes, float(loads.max())


def _fill(
    items: list[tuple[float, int]], starts: list[float], deadline_s: float, delay_s: float
) -> _Shares | None:
    """Fill each switch with the longest that fit, then a cut of the longest that is left."""
    waiting, lanes = list(items), []
    for start_s in starts:
        lane, room_s = [], deadline_s - start_s - delay_s
        while fitting := bisect_right(waiting, (room_s, math.inf)):
            lane.append(waiting.pop(fitting - 1))
            room_s -= lane[-1][0] + delay_s
        if waiting and room_s > 1e-9 * deadline_s:
            time_s, at = waiting.pop()
            lane.append((room_s, at))
            insort(waiting, (time_s - room_s, at))
        lanes.append(lane)
    return None if waiting else lanes
