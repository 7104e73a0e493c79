"""Replay a series of matrices, with a forecast of the next one behind the guard.

The switch is taken to be idle for at least one delay between matrices. A forecast can use that
time to set the first configuration, so it saves at most one delay a matrix. The deployed policy
leaves the last circuits standing, which may save as much, so a wrong forecast can lose up to one
delay. The guard's loss is the part of the first delay that a matrix still pays.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lightloom.arrays import Floats
from lightloom.optics.guard import DEFAULT_EPSILON, Guard, Handover
from lightloom.optics.switching.checker import Connection, check_schedule
from lightloom.optics.switching.configurations import close_up
from lightloom.optics.switching.model import Schedule, Switches
from lightloom.optics.switching.plan import BoundedSchedule, plan, plan_from

CREDIT_DELAYS = 2
"""The guard's credit: two worst steps."""
REPLAY_EFFORT = 0

Forecast = Callable[[Sequence[Floats]], Floats | None]
"""Given the matrices so far, oldest first, the next one in the same unit; or None for silence."""

_LONGEST_PERIOD = 16
_PERIOD_MEMORY = 16
_MEAN_OF = 4


def recent_pattern(history: Sequence[Floats]) -> Floats | None:
    """The mean of the last few matrices at the period that has lately repeated best."""
    if not len(history):
        return None
    recent = np.array(history[-(_LONGEST_PERIOD + _PERIOD_MEMORY) :])
    shapes = recent.reshape(len(recent), -1)
    shapes = shapes / np.maximum(shapes.sum(1, keepdims=True), np.finfo(float).tiny)
    periods = range(1, max(1, min(_LONGEST_PERIOD, len(recent) // 2)) + 1)
    errors = [np.abs(shapes[p:] - shapes[:-p]).sum(1)[-_PERIOD_MEMORY:] for p in periods]
    period = 1 + int(np.argmin([each.mean() if len(each) else 0.0 for each in errors]))
    return np.asarray(recent[-period::-period][:_MEAN_OF].mean(0))


@dataclass(frozen=True, slots=True)
class Replay:
    """Makespans in seconds, one for each matrix, under each policy."""

    lower_bound_s: Floats
    """For a switch with nothing set up. With circuits standing it is one delay less."""
    cold_s: Floats
    """Every delay paid."""
    deployed_s: Floats
    unguarded_s: Floats
    """The forecast always followed."""
    guarded_s: Floats
    deployed_loss_s: float
    guarded_loss_s: float
    """At most `(1 + epsilon) x deployed_loss_s + credit_s`, whatever the forecast."""
    credit_s: float
    handovers: dict[Handover, int]


def replay_series(
    series: Sequence[Floats],
    switches: Switches,
    forecast: Forecast | None = recent_pattern,
    *,
    keep_circuits: bool = True,
    epsilon: float = DEFAULT_EPSILON,
    effort: int = REPLAY_EFFORT,
    seed: int = 0,
    progress: Callable[[float], None] | None = None,
) -> Replay:
    """Plan each matrix of seconds in turn, with and without `forecast`.

    Turn `keep_circuits` off where other traffic has the switch between matrices. The deployed
    policy then pays every first delay, and no forecast can do worse.
    """
    planner = _CachedPlanner(switches, effort, seed)
    delay_s = switches.delay_s
    guard = Guard(credit=CREDIT_DELAYS * delay_s, epsilon=epsilon)
    left_standing: frozenset[Connection] = frozenset()
    rows, deployed_loss_s, guarded_loss_s = [], 0.0, 0.0
    for step, work in enumerate(series):
        guess = forecast(series[:step]) if forecast else None
        preset = planner.opening(guess, work.shape)
        cold = planner.cold(work)
        best_s = max(cold.makespan_s - delay_s, 0.0)
        deployed = planner.warm(left_standing, work)
        # Anything past one delay is the planner's luck, which no policy is credited with.
        deployed_s = max(deployed.makespan_s, best_s)
        forecast_s = deployed_s
        if preset is not None:
            forecast_s = max(planner.warm(preset, work).makespan_s, best_s)
        # On a handover the switch is set, while idle, to where the deployed policy left it.
        worst_regret_s = delay_s if left_standing and preset != left_standing else 0.0
        handover = guard.review(worst_regret_s, stale=guess is None, unsure=preset is None)
        guarded_s = deployed_s if handover else forecast_s
        guard.settle(deployed_s - best_s, guarded_s - best_s)
        if preset is not None:
            guard.score(deployed_s - best_s, forecast_s - best_s)
        deployed_loss_s += deployed_s - best_s
        guarded_loss_s += guarded_s - best_s
        rows.append((cold.lower_bound_s, cold.makespan_s, deployed_s, forecast_s, guarded_s))
        if keep_circuits and len(deployed):
            left_standing = _first_circuits(_backwards(deployed, switches), switches)
        if progress:
            progress((step + 1) / len(series))
    bounds, colds, deployeds, unguardeds, guardeds = np.array(rows).reshape(-1, 5).T
    return Replay(
        lower_bound_s=bounds,
        cold_s=colds,
        deployed_s=deployeds,
        unguarded_s=unguardeds,
        guarded_s=guardeds,
        deployed_loss_s=deployed_loss_s,
        guarded_loss_s=guarded_loss_s,
        credit_s=guard.credit,
        handovers=dict(guard.handovers),
    )


class _CachedPlanner:
    """Plans with a short memory, since traffic repeats."""

    def __init__(self, switches: Switches, effort: int, seed: int) -> None:
        self._switches, self._effort, self._seed = switches, effort, seed
        self._plans: dict[bytes, BoundedSchedule] = {}

    def cold(self, work: Floats) -> BoundedSchedule:
        key = work.tobytes()
        if key not in self._plans:
            if len(self._plans) > 2 * _LONGEST_PERIOD:
                del self._plans[next(iter(self._plans))]
            self._plans[key] = plan(work, self._switches, effort=self._effort, seed=self._seed)
        return self._plans[key]

    def opening(self, guess: Floats | None, shape: tuple[int, ...]) -> frozenset[Connection] | None:
        """The first circuits of the plan for a forecast, or None if it is no demand matrix."""
        if guess is None or np.shape(guess) != shape:
            return None
        guess = np.asarray(guess, dtype=np.float64)
        if not ((guess >= 0) & (guess <= 1e100)).all() or guess.max() < 1e-100:
            return None
        schedule = self.cold(np.where(guess < 1e-100, 0.0, guess)).schedule
        return _first_circuits(schedule, self._switches)

    def warm(self, standing: frozenset[Connection], work: Floats) -> Schedule:
        """The best of using the standing circuits and tearing them down."""
        switches, cold = self._switches, self.cold(work).schedule
        if not standing or not len(cold) or not switches.delay_s:
            return cold
        for whole in (cold, _backwards(cold, switches)):
            early = whole.start_s < 2 * switches.delay_s
            links = zip(whole.switch[early], whole.src[early], whole.dst[early], strict=True)
            if standing.issuperset(links) and np.ptp(whole.start_s[early]) == 0:
                sooner = _shifted(whole, -switches.delay_s)
                check_schedule(work, switches, sooner, standing)
                return sooner
        fresh = plan_from(standing, work, switches, effort=self._effort, seed=self._seed)
        return min(cold, fresh, key=lambda schedule: schedule.makespan_s)


def _first_circuits(schedule: Schedule, switches: Switches) -> frozenset[Connection]:
    """The circuits that come first on both their ports, and if all-stop, on their switch."""
    seen: set[tuple[int, int]] = set()
    opens: dict[int, float] = {}
    links = set()
    for switch, src, dst, start_s, _ in schedule.rows():
        ends = {(switch, src), (switch, -1 - dst)}
        in_time = switches.mode == "per-port" or start_s == opens.setdefault(switch, start_s)
        if in_time and seen.isdisjoint(ends):
            links.add((switch, src, dst))
        seen |= ends
    return frozenset(links)


def _backwards(schedule: Schedule, switches: Switches) -> Schedule:
    """The same circuits in the opposite order, with nothing set up beforehand."""
    rows = schedule.rows()
    # On an all-stop switch, circuits that start together must do so again.
    ends: dict[tuple[int, float], float] = {}
    if switches.mode == "all-stop":
        for switch, _, _, start_s, end_s in rows:
            ends[switch, start_s] = max(end_s, ends.get((switch, start_s), 0.0))
    last = {switch: end_s for switch, *_, end_s in sorted(rows, key=lambda row: row[4])}
    turned = []
    for switch, src, dst, start_s, end_s in rows:
        lit_s = last[switch] - ends.get((switch, start_s), end_s) + switches.delay_s
        turned.append((switch, src, dst, lit_s, lit_s + (end_s - start_s)))
    mirrored = Schedule.from_rows(turned)
    return mirrored if switches.mode == "all-stop" else close_up(mirrored, switches.delay_s)


def _shifted(schedule: Schedule, by_s: float) -> Schedule:
    return replace(schedule, start_s=schedule.start_s + by_s, end_s=schedule.end_s + by_s)
