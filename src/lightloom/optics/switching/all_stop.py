"""Our planner for all-stop switches: greedy passes, then tearing out and rebuilding parts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lightloom.arrays import Floats
from lightloom.optics.switching.configurations import Lanes, lane_time, shortest_durations
from lightloom.optics.switching.greedy import Greedy, Taste
from lightloom.optics.switching.model import Configuration, Search, Switches
from lightloom.optics.switching.packing import pack

_OPENING_TASTES = (
    Taste(0.1, 0.7),
    Taste(0.2, 0.9, haste=8.0),
    Taste(0.3, 0.0),
    Taste(0.2, 0.7, haste=2.0),
    Taste(0.03, 0.7),
)
_STEPS_FOR_A_PROGRAM = 3
_REFILL_SHARE = 0.5
_OPENING_SHARE = 0.6
_WARMTH = 0.1


def plan_configurations(
    work: Floats, switches: Switches, search: Search, standing: Sequence[Configuration] = ()
) -> Lanes:
    """Return configurations that cover `work`. Each switch starts with its `standing` one."""
    greedy = Greedy(work, work, switches.delay_s, search.split)
    heads: Lanes = [[] for _ in range(switches.count)]
    for head, each in zip(heads, standing, strict=False):
        head.append(greedy.keep(each.src, each.dst, Taste(), search.bound_s))
    if not greedy.left.any():
        return heads
    return _AllStopPlanner(work, switches, search, heads).run()


@dataclass(slots=True)
class _AllStopPlanner:
    work: Floats
    switches: Switches
    search: Search
    heads: Lanes
    """What each switch must run first."""
    steps: int = 0

    def run(self) -> Lanes:
        search, delay_s = self.search, self.switches.delay_s
        best = self._fitted(self._pack(self._complete([], _OPENING_TASTES[0])))
        pass_steps = self.steps
        for taste in _OPENING_TASTES[1:]:
            if search.is_done(self._makespan(best), self.steps + pass_steps / 2):
                break
            if self.steps > _OPENING_SHARE * search.effort:
                break
            best = min(
                best, self._fitted(self._pack(self._complete([], taste))), key=self._makespan
            )
        current = best
        while not search.is_done(self._makespan(best), self.steps):
            trial = self._rebuild(current)
            # A slightly longer schedule is taken too, less and less often, to leave dead ends.
            allowed_s = _WARMTH * delay_s / self.switches.count * search.random.exponential()
            allowed_s *= 1 - self.steps / search.effort
            if self._makespan(trial) <= self._makespan(current) * (1 + 1e-12) + max(allowed_s, 0):
                current = trial
                best = min(best, trial, key=self._makespan)
        return self._fitted(best)

    def _makespan(self, lanes: Lanes) -> float:
        return max(lane_time(lane, self.switches.delay_s) for lane in lanes)

    def _fitted(self, lanes: Lanes) -> Lanes:
        if not self.search.split or not self.search.effort:
            return lanes
        self.steps += _STEPS_FOR_A_PROGRAM
        return shortest_durations(self.work, lanes, self.switches.delay_s)

    def _greedy_after(self, kept: Sequence[Configuration]) -> Greedy:
        left = self.work.copy()
        for each in (*(each for head in self.heads for each in head), *kept):
            left[each.src, each.dst] -= each.duration_s
        return Greedy(self.work, left, self.switches.delay_s, self.search.split)

    def _complete(self, kept: list[Configuration], taste: Taste) -> list[Configuration]:
        greedy, found = self._greedy_after(kept), list(kept)
        while greedy.left.any():
            found.append(greedy.choose(taste))
            self.steps += 1
        return found

    def _rebuild(self, lanes: Lanes) -> Lanes:
        """Tear out a few configurations, mostly of like duration, and serve their work anew."""
        random, delay_s = self.search.random, self.switches.delay_s
        self.steps += 1
        free = [lane[len(head) :] for lane, head in zip(lanes, self.heads, strict=True)]
        flat = sorted((each for lane in free for each in lane), key=lambda each: each.duration_s)
        distance = np.abs(np.arange(len(flat)) - random.uniform(-0.3, 1) * len(flat))
        distance += random.exponential(random.uniform(0, len(flat) / 2), len(flat))
        torn = {id(flat[at]) for at in np.argsort(distance)[: random.integers(3, 11)]}
        kept = [[each for each in lane if id(each) not in torn] for lane in free]
        taste = Taste(
            softness=math.exp(random.uniform(math.log(0.02), math.log(0.5))),
            blend=random.random(),
            ranks=(random.random() ** 3, random.random()),
        )
        makespan_s = self._makespan(lanes)
        if len(lanes) == 1 or not self.search.split or random.random() > _REFILL_SHARE:
            trial = self._pack(self._complete([each for lane in kept for each in lane], taste))
        else:
            trial = self._refill(kept, taste, random.uniform(self.search.bound_s, makespan_s))
        mean_s = sum(lane_time(lane, delay_s) for lane in trial) / len(trial)
        return self._fitted(trial) if len(lanes) > 1 and mean_s < makespan_s else trial

    def _refill(self, kept: Lanes, taste: Taste, deadline_s: float) -> Lanes:
        """Complete the switches where they stand, with configurations cut to the room in them."""
        delay_s = self.switches.delay_s
        greedy = self._greedy_after([each for lane in kept for each in lane])
        lanes = [head + lane for head, lane in zip(self.heads, kept, strict=True)]
        while greedy.left.any():
            rooms = [deadline_s - lane_time(lane, delay_s) - delay_s for lane in lanes]
            roomy = max(rooms) > 1e-6 * deadline_s
            chosen = greedy.choose(taste, max(rooms) if roomy else math.inf)
            room_s = min((each for each in rooms if each >= chosen.duration_s), default=max(rooms))
            lanes[rooms.index(room_s)].append(chosen)
            self.steps += 1
        return lanes

    def _pack(self, configurations: list[Configuration]) -> Lanes:
        return pack(configurations, self.heads, self.switches.delay_s, self.search.split)
