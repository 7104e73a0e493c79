"""The link watch in a replay. It learns of each fault when that strikes, and of no other.

`ideal` control only keeps standby modules, evenly spread. `reactive` also holds hosts by
thresholds. `predictive` adds forecasts: their holds, steering, and moving the standby modules.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from lightloom.control.events import Drain, Steer, Together, Undrain
from lightloom.control.watch.engine import LinkWatch
from lightloom.control.watch.rounds import HostFault, Round
from lightloom.control.watch.settings import WatchSettings
from lightloom.machine.geometry import Geometry
from lightloom.machine.parts import server_of
from lightloom.optics.triage.engine import Forecaster
from lightloom.records import Job, Lane
from lightloom.scenario import Control, Scenario
from lightloom.scenario.setups import Setup
from lightloom.twin.faults import Outage
from lightloom.twin.lifecycle import Lifecycle
from lightloom.twin.readings import LinkReadings, host_name
from lightloom.twin.results import HeldHosts, LayerLoss
from lightloom.units import HOUR_S

_FORECASTERS: dict[str, Forecaster] = {
    "harmful": lambda _, chances: None if chances is None else 1 - chances,
    "silent": lambda *_: None,
}


class WatchStep(NamedTuple):
    """What the watch was given at one time, and what it made of that."""

    now_s: float
    lanes: Sequence[Lane]
    faults: Sequence[HostFault]
    turn: Round


class ReplayWatch:
    """Call `fault` before a fault is applied, and `act` after it, and again when that says."""

    def __init__(
        self,
        setup: Setup,
        work: Sequence[Job],
        control: Control,
        jobs: Lifecycle,
        ahead: Iterator[Outage],
        seed: int,
    ) -> None:
        scenario, geometry = setup.scenario, jobs.controller.geometry
        self.log: list[WatchStep] | None = None
        self._jobs, self._geometry = jobs, geometry
        self._holds, self._predicts = control != "ideal", control == "predictive"
        links = geometry.racks * len(jobs.controller.fabric.fallible_links())
        self._watch = LinkWatch(
            _priced(scenario, geometry, work) if self._holds else scenario.watch_settings(),
            [host_name(geometry, server) for server in range(geometry.servers)],
            links=max(links, geometry.servers),
            standby=setup.design.count("standby_module"),
            forecaster=_FORECASTERS.get(
                scenario.prediction.forecasts if self._predicts else "silent"
            ),
        )
        self._readings = LinkReadings(scenario.faults, geometry, ahead, seed)
        self._refresh_s, self._next_refresh_s = scenario.hot_spares.refresh, math.inf
        self._spread: frozenset[str] | None = None
        """The hosts that have a standby module under the deployed policy, once time has begun."""
        self._next_s, self._stale = math.inf, False
        self._started = self._unprotected = self._unprotected_in_shadow = 0

    def fault(self, outage: Outage) -> bool:
        """Learn of a fault, and say whether a standby module takes over."""
        if not (outage.of_link or (self._predicts and outage.cause == "server")):
            return False
        host = host_name(self._geometry, server_of(self._geometry, outage.parts[0]))
        totals, now_s = self._watch.triage.history.totals, outage.start_s
        booked = totals.faults
        if outage.cause == "flap":
            turn = self._step(now_s, self._readings.flap(outage), ()) if self._holds else Round()
        else:
            turn = self._step(now_s, (), [HostFault(host, outage.of_link)])
        self._steer()
        standby = any(failure.standby for failure in turn.failures)
        if totals.faults > booked:
            self._unprotected += not standby
            self._unprotected_in_shadow += host not in (self._spread or ())
        takes_over = standby and outage.cause == "module"
        if outage.of_link and outage.cause != "flap":
            self._readings.replace(outage, now_s if takes_over else outage.end_s)
        return takes_over

    def act(self, now_s: float) -> float:
        """Send what readings are due, start and end holds, and return when to call again."""
        if not self._holds:
            return math.inf
        lanes = self._readings.take(now_s)
        if lanes or self._next_s <= now_s:
            self._step(now_s, lanes, ())
        if self._stale:
            self._steer()
            controller, numbers = self._jobs.controller, self._watch.triage.numbers
            held = {numbers[host] for host in self._watch.holds.held}
            drains, self._stale = controller.outages.drains, False
            ended = tuple(Undrain(server) for server in sorted(drains - held))
            started = tuple(Drain(server) for server in sorted(held - drains))
            self._jobs.hardware_changed(controller.handle(Together(ended + started)))
        return min(self._next_s, self._readings.next_s)

    def standby_loss(self) -> LayerLoss:
        guard, shadow = self._watch.triage.guard, self._unprotected_in_shadow
        bound = (1 + guard.epsilon) * shadow + guard.credit
        return LayerLoss("link faults with no standby module", self._unprotected, shadow, bound)

    def held_hosts(self, now_s: float) -> HeldHosts | None:
        """Call it once, when the replay ends."""
        if not self._holds:
            return None
        holds = self._watch.holds
        holds.advance(self._watch.now_s, now_s)
        return HeldHosts(self._started, holds.tally.held_s / HOUR_S, holds.tally.avoided)

    def _step(self, now_s: float, lanes: Sequence[Lane], faults: Sequence[HostFault]) -> Round:
        watch = self._watch
        if self._spread is None:
            self._spread = frozenset()
            self._step(min(now_s, 0.0), (), ())
            self._spread = frozenset(watch.standby())
            self._next_refresh_s = 0.0 if self._predicts and self._spread else math.inf
        if now_s >= self._next_refresh_s:
            # Of the refreshes between two steps, only the last has any effect.
            last_s = now_s // self._refresh_s * self._refresh_s
            watch.triage.refresh(last_s)
            self._next_refresh_s = last_s + self._refresh_s
        turn = watch.step(now_s, lanes, faults)
        if self.log is not None:
            self.log.append(WatchStep(now_s, lanes, faults, turn))
        self._next_s = watch.next_s
        self._started += len(turn.started)
        self._stale |= bool(turn.started or turn.ended)
        if self._predicts:
            # Ranking every server costs more than a round does, so it waits until it is needed.
            self._jobs.steer = self._steer
        return turn

    def _steer(self) -> None:
        if self._jobs.steer:
            self._jobs.steer = None
            self._jobs.controller.handle(Steer(self._watch.risks()))


def _priced(scenario: Scenario, geometry: Geometry, jobs: Sequence[Job]) -> WatchSettings:
    """Unless they are set, the sizes that price a hold are those of the jobs and the design."""
    settings, layout = scenario.watch_settings(), geometry.rack
    if not scenario.is_set("watch.job_chips"):
        chip_s = sum([job.chips * job.duration_s for job in jobs])
        squares = sum([job.chips * job.chips * job.duration_s for job in jobs])
        settings = replace(settings, job_chips=round(squares / chip_s) if chip_s else 1)
    if not scenario.is_set("watch.host_chips"):
        # Without a spare server, a torus of whole racks cannot use any of a held host's rack.
        whole = geometry.equipment.torus and not layout.spare_chips
        whole &= settings.job_chips >= layout.chips
        settings = replace(settings, host_chips=layout.chips if whole else layout.server_chips)
    return settings
