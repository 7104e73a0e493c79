"""A cluster's lasers in a replay: they wear, fail and are restocked, and the Controller is told.

Each restock window draws each pool's severity, as in `lasers size`, and each laser then fails with
that chance, at any time in the window. A laser's draw depends on its number alone, so a pool with
more spare lasers meets the same failures, and those of the lasers that were added. Pools are
restocked in turn, so that any stretch of a replay is as dark as any other.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from heapq import heappop, heappush
from itertools import count

import numpy as np

from lightloom.control.decisions import Action, Decision, Tenancy
from lightloom.control.events import LaserEvent, LaserFailed, LasersRestocked, LaserWorn, SwapLaser
from lightloom.control.lasers import CREDIT_MOVES
from lightloom.limits import Limit
from lightloom.machine.parts import Part
from lightloom.optics.guard import Guard
from lightloom.optics.lasers.beta_binomial import draw_severities
from lightloom.scenario import Control, Scenario
from lightloom.seeds import stream
from lightloom.twin.lifecycle import Lifecycle
from lightloom.twin.results import LaserWindows, LayerLoss

LASER_WINDOWS = Limit("lasers times restock windows in a replay", 1_000_000_000)
LASER_FAILURES = Limit("laser failures in a replay", 2_000_000)

_BLOCK_DRAWS = 2**20
_GOLDEN = (math.sqrt(5) - 1) / 2

_Drawn = tuple[int, int, float]
"""A pool, a laser, and the share of the window that has passed."""


class LaserPools:
    """Call `act` at time 0, and again when it says. `down` is told of parts that go dark."""

    def __init__(
        self,
        scenario: Scenario,
        jobs: Lifecycle,
        control: Control,
        seed: int,
        span_s: float,
        down: Callable[[Part, int], None],
    ) -> None:
        self._settings, self._faults, self._seed = scenario.lasers, scenario.faults, seed
        self._jobs, self._selectors, self._down = jobs, jobs.controller.lasers, down
        self._forecasts = scenario.prediction.forecasts if control == "predictive" else "silent"
        self._restart_s = scenario.recovery.restart + scenario.recovery.rewire
        self._move_s = self._restart_s + scenario.recovery.checkpoint
        credit = CREDIT_MOVES * jobs.controller.geometry.chips * self._move_s
        self._guard = Guard(credit, scenario.prediction.epsilon)
        self._loss = self._shadow_loss = 0.0
        self._names = list(self._selectors.pools)
        self._sizes = np.array([pool.lasers for pool in self._selectors.pools.values()])
        self._due: list[tuple[float, int, LaserEvent]] = []
        self._order, self._windows, self._uncovered, self._failures = count(), 0, 0, 0
        self._ahead = (np.arange(len(self._names)) * _GOLDEN % 1).tolist()
        """The share of each pool's first window that has passed at time 0."""
        self._warned: defaultdict[str, dict[int, int]] = defaultdict(dict)
        """In each pool, the channel that each worn laser fed when it gave warning."""
        draws = int(self._sizes.sum()) * span_s / self._settings.window
        LASER_WINDOWS.check(draws, "lasers.window")
        LASER_FAILURES.check(draws * self._settings.p, "lasers.p")

    def act(self, now_s: float) -> float:
        """Apply what is due, and return the time of the next event."""
        while True:
            draw_s = (self._windows - 1) * self._settings.window
            next_s = min(self._due[0][0], draw_s) if self._due else draw_s
            if next_s > now_s:
                return next_s
            if next_s == draw_s:
                self._draw(self._windows)
            elif isinstance(event := heappop(self._due)[2], LaserFailed):
                self._fail(event)
            elif isinstance(event, LaserWorn):
                self._warn(event)
            elif isinstance(event, SwapLaser):
                self._swap(event)
            else:
                self._restock(event.pool)

    def windows(self) -> LaserWindows:
        """Every pool's windows, in use or not, with all of the one in which the replay ended."""
        window_s, pools = self._settings.window, self._selectors.pools
        begun = [math.floor(self._jobs.now_s / window_s + ahead) + 1 for ahead in self._ahead]
        ends_s = {name: self._time_s(n, begun[n]) for n, name in enumerate(pools)}
        failing = Counter({name: len(at.failed) for name, at in self._selectors.changed.items()})
        failing.update(
            event.pool
            for at_s, _, event in self._due
            if isinstance(event, LaserFailed) and at_s < ends_s[event.pool]
        )
        short = sum(lasers > pools[name].spares for name, lasers in failing.items())
        return LaserWindows(len(pools), sum(begun), self._uncovered + short)

    def layer_loss(self) -> LayerLoss:
        """What flaps and early moves are reckoned to cost, beside waiting for each failure."""
        bound = (1 + self._guard.epsilon) * self._shadow_loss + self._guard.credit
        return LayerLoss("chip-seconds", self._loss, self._shadow_loss, bound)

    def _restock(self, pool: str) -> None:
        record = self._selectors.record(pool)
        self._uncovered += None in record.feeding
        self._warned.pop(pool, None)
        self._handle(LasersRestocked(pool, tuple(record.failed | record.worn)))

    def _draw(self, window: int) -> None:
        """Lay out one window of every pool, before the first of them begins."""
        failures, names = list(self._drawn_failures(window)), self._names
        self._windows += 1
        self._failures += len(failures)
        LASER_WINDOWS.check((window - 1) * int(self._sizes.sum()), "lasers.window")
        LASER_FAILURES.check(self._failures, "lasers.p")
        warnings = list(self._drawn_warnings(window, failures))
        for kind, drawn in ((LaserWorn, warnings), (LaserFailed, failures)):
            for pool, laser, share in drawn:
                self._at(self._time_s(pool, window + share), kind(names[pool], laser))
        for pool in sorted({pool for pool, _, _ in warnings + failures}):
            self._at(self._time_s(pool, window + 1), LasersRestocked(names[pool], ()))

    def _time_s(self, pool: int, windows: float) -> float:
        return float(windows - self._ahead[pool]) * self._settings.window

    def _drawn_warnings(self, window: int, failures: list[_Drawn]) -> Iterator[_Drawn]:
        """As with links, for each laser that wears and fails, another only looks worn."""
        if self._forecasts == "silent" or not self._faults.warning_share:
            return
        random = stream(self._seed, f"laser warnings, window {window}")
        longest = 2 * self._faults.warning / self._settings.window
        for pool, laser, share in failures:
            chance, lead, any_pool, any_laser = random.random(4).tolist()
            if chance < self._faults.warning_share:
                other, earlier = int(any_pool * len(self._names)), max(share - lead * longest, 0.0)
                yield other, int(any_laser * self._sizes[other]), earlier
                if self._forecasts == "learned":
                    yield pool, laser, earlier

    def _drawn_failures(self, window: int) -> Iterator[_Drawn]:
        random, pools = stream(self._seed, f"lasers, window {window}"), len(self._names)
        severities = draw_severities(random, np.full(pools, self._settings.p), self._settings.rho)
        most, step = int(self._sizes.max()), max(_BLOCK_DRAWS // pools, 1)
        for first in range(0, most, step):
            chances = random.random((min(step, most - first), pools))
            for row, pool in np.argwhere(chances < severities).tolist():
                if first + row < self._sizes[pool]:
                    yield pool, first + row, float(chances[row, pool] / severities[pool])

    def _at(self, at_s: float, event: LaserEvent) -> None:
        heappush(self._due, (at_s, next(self._order), event))

    def _fail(self, event: LaserFailed) -> None:
        feeding, running = self._selectors.record(event.pool).feeding, self._jobs.running
        is_lit = event.laser in feeding
        channel = self._warned[event.pool].pop(event.laser, None)
        channel = feeding.index(event.laser) if is_lit else channel
        loss = 0.0
        for each in self._selectors.users(event.pool, channel) if channel is not None else ():
            task = running[each.name]
            unsaved_s = (self._jobs.now_s - task.started_s) % task.interval_s
            loss += each.request.chips * (self._restart_s + unsaved_s)
        self._book(loss, loss * is_lit)
        self._handle(event)

    def _warn(self, event: LaserWorn) -> None:
        """A laser that a job uses is moved when the largest such job next saves its work."""
        feeding, jobs = self._selectors.record(event.pool).feeding, self._jobs
        self._handle(event)
        if event.laser in feeding:
            channel = self._warned[event.pool][event.laser] = feeding.index(event.laser)
            if users := self._selectors.users(event.pool, channel):
                task = jobs.running[max(users, key=lambda each: each.request.chips).name]
                if (at_s := jobs.model.next_checkpoint_s(task, jobs.now_s)) is not None:
                    self._at(at_s, SwapLaser(event.pool, event.laser))

    def _swap(self, event: SwapLaser) -> None:
        for pool, channel, laser in self._selectors.due():
            if (pool, laser) == (event.pool, event.laser):
                users = self._selectors.users(pool, channel)
                loss = self._move_s * sum(each.request.chips for each in users)
                if self._guard.review(loss) is None:
                    self._book(0.0, loss)
                    self._handle(event)

    def _book(self, shadow_loss: float, loss: float) -> None:
        self._guard.settle(shadow_loss, loss)
        self._shadow_loss += shadow_loss
        self._loss += loss

    def _handle(self, event: LaserEvent) -> None:
        """Stop the jobs that an event hits, and book the work that they lose to `lasers`."""
        jobs, ledger = self._jobs, self._jobs.model.ledger
        decision, goes_dark_or_lit = jobs.controller.handle(event), False
        stopped: dict[str, tuple[Action, Tenancy]] = {}
        for move in decision.channels:
            stopped |= {at.name: ("moved" if move.planned else "repaired", at) for at in move.users}
            if change := (move.new is None) - (move.old is None):
                for part in self._selectors.pools[move.pool].lost_with(move.channel):
                    self._down(part, change)
                    goes_dark_or_lit = True
        if stopped or goes_dark_or_lit:
            stopped |= {each.name: (action, each) for action, each in decision.changes}
            lost_before = ledger.lost_work
            jobs.hardware_changed(Decision(tuple(stopped.values()), decision.reason))
            ledger.lasers += ledger.lost_work - lost_before
            ledger.lost_work = lost_before
