"""Triage as a running object: faults and readings in, risks and standby modules out.

    triage = Triage(["r0.s0", "r0.s1"], TriageSettings(spares=1))
    triage.observe(lanes, now)
    triage.refresh(now)                       # forecast again, and move standby modules
    triage.fault("r0.s1", now).protected

It reads no clock, file or random state. Times are seconds; one in the past counts as the present.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np

from lightloom.arrays import Floats
from lightloom.errors import InputError
from lightloom.optics.guard import Guard, Handover
from lightloom.optics.triage.hazards import ModuleHazards
from lightloom.optics.triage.history import FaultHistory, FleetTotals
from lightloom.optics.triage.modules import Modules, ServersOf
from lightloom.optics.triage.settings import TriageSettings
from lightloom.optics.triage.snapshot import (
    SNAPSHOT_VERSION,
    TriageSnapshot,
    module_from,
    plain_module,
)
from lightloom.optics.triage.spares import StandbyMoves, lowest
from lightloom.records import Lane
from lightloom.units import format_duration

Forecaster = Callable[[float, Floats | None], Floats | None]
"""Given the time and Lightloom's own chances for each server, returns those to act on, or None."""


@dataclass(frozen=True, slots=True)
class Protection:
    """Whether a fault met a standby module, and whether it would have under the deployed policy."""

    protected: bool
    protected_if_deployed: bool
    repeated: bool = False
    """The server had already failed at this instant, so nothing more was booked."""


@dataclass(frozen=True, slots=True)
class ServerRisk:
    """`risk` is the chance of a fault within the horizon; None if nothing fresh tells it."""

    server: str
    risk: float | None
    hot_spare: bool
    reason: str


@dataclass(frozen=True, slots=True)
class ModuleRisk:
    """`risk` is None for a module that is stale, or has no lane in use."""

    host: str | None
    port: str | None
    module: str | None
    serial: str | None
    servers: list[str]
    risk: float | None
    reason: str


class Triage:
    """The deployed policy spreads standby modules evenly over `servers`, in the order given."""

    def __init__(
        self, servers: Sequence[str], settings: TriageSettings, forecaster: Forecaster | None = None
    ) -> None:
        self.servers, self.settings = tuple(servers), settings
        self.guard = Guard(settings.credit_faults, settings.epsilon)
        self._forecaster = forecaster
        self.numbers = {server: number for number, server in enumerate(self.servers)}
        if len(self.numbers) < len(self.servers):
            raise InputError("two servers have the same name; give each its own")
        self.history = FaultHistory(len(self.servers))
        self.modules = Modules()
        """For a store to read. Only `observe` changes them."""
        self._hazards = ModuleHazards(self.modules, self.numbers)
        self._spares = StandbyMoves(len(self.servers), int(settings.spares), self.guard)
        # The faults of the present instant. No spare can move between them.
        self._struck: dict[str, Protection] = {}

    @property
    def handover(self) -> Handover | None:
        """Why the deployed policy has the standby modules, or None if the forecast has."""
        return self._spares.handover

    def add(self, servers: Sequence[str]) -> None:
        """Take in new servers. Standby modules are spread evenly until the next refresh."""
        self.numbers.update((name, at) for at, name in enumerate(servers, len(self.servers)))
        self.servers += tuple(servers)
        self.history.grow(len(servers))
        self._hazards.grow(len(servers))
        self._spares = StandbyMoves(len(self.servers), int(self.settings.spares), self.guard)

    def advance(self, now: float) -> float:
        """Let time pass, and return the time reached. The first call starts the watch."""
        if not math.isfinite(now):
            raise InputError(f"the time {now} is not finite; give seconds")
        before = self.history.now_s
        now = self.history.advance(now)
        if self._struck and now != before:
            self._struck = {}
            self._spares.review()
        return now

    def fault(self, server: str, now: float) -> Protection:
        """Record a fault. Its cost does not grow with the number of servers."""
        number, now = self._number(server), self.advance(now)
        if earlier := self._struck.get(server):
            return Protection(earlier.protected, earlier.protected_if_deployed, repeated=True)
        outcome = Protection(self._spares.protects(number), bool(self._spares.deployed[number]))
        self._struck[server] = outcome
        self._spares.settle(number)
        self.history.record(number, now)
        return outcome

    def observe(
        self, lanes: Iterable[Lane], now: float, servers_of: ServersOf | None = None
    ) -> dict[str, int]:
        """Record readings, and return how many were left out for each reason.

        One without a time was taken `now`. Without `servers_of`, a lane serves its host.
        """
        skipped = self.modules.observe(lanes, self.advance(now), servers_of or _host, self.settings)
        self._hazards.update(self.modules.changed)
        return skipped

    def refresh(self, now: float) -> None:
        """Forecast again, and move standby modules to the highest risks as the guard allows."""
        self._spares.propose(self.chances(now))

    def chances(self, now: float) -> Floats | None:
        """Each server's chance of a fault within the horizon, or None if nothing is fresh."""
        now = self.advance(now)
        fresh = bool(self.history.totals.faults)
        hazards = self.history.hazards(now, self.settings.horizon_s) * fresh
        if self.modules.known:
            worn = self._hazards.sums(now - self.settings.max_age_s)
            hazards, fresh = hazards + worn, fresh or bool(worn.any())
        chances = -np.expm1(-hazards) if fresh else None
        return self._forecaster(now, chances) if self._forecaster else chances

    def hot_spares(self, now: float) -> list[str]:
        """The servers that have a standby module, in the order of `servers`."""
        self.advance(now)
        return [self.servers[number] for number in self._spares.protected()]

    def server_risks(self, now: float, most: int | None = None) -> list[ServerRisk]:
        """The `most` riskiest servers, the riskiest first."""
        now, chances = self.advance(now), self.chances(now)
        if chances is None or chances.shape != (len(self.servers),):
            chances = np.full(len(self.servers), math.nan)
        scores = np.where(np.isfinite(chances), chances, -1.0)
        order = lowest(-scores, len(scores) if most is None else most).tolist()
        causes = self._causes(now, order)
        return [
            ServerRisk(
                self.servers[number],
                float(scores[number]) if causes[number] and scores[number] >= 0 else None,
                self._spares.protects(number),
                "; ".join(causes[number]) or "no fresh telemetry, and no fault history",
            )
            for number in order
        ]

    def module_risks(self, now: float) -> list[ModuleRisk]:
        """Every module that is still in its place, the riskiest first."""
        now, ranked = self.advance(now), []
        for module in self.modules.fitted():
            lane = module.worst(now - self.settings.max_age_s)
            if lane:
                risk, reason = -math.expm1(-lane.hazard), lane.reason
            elif (age_s := now - module.time_s) > self.settings.max_age_s:
                risk, reason = None, f"stale: last read {format_duration(age_s)} ago"
            else:
                risk, reason = None, "no lane in use"
            where = module.host, module.port, module.module, module.serial
            ranked.append(ModuleRisk(*where, list(module.servers), risk, reason))
        return sorted(ranked, key=lambda module: -(module.risk or 0))

    def snapshot(self, *, with_modules: bool = True) -> TriageSnapshot:
        """A copy of the state, which `restore` turns back into an object that acts the same.

        A store that keeps each module apart leaves them out here, and puts them back to restore.
        """
        names, spares = self.servers, self._spares
        modules = self.modules if with_modules else Modules()
        return TriageSnapshot(
            version=SNAPSHOT_VERSION,
            now_s=self.history.now_s,
            fleet=asdict(self.history.totals),
            faults={names[number]: row for number, row in self.history.rows().items()},
            struck={
                server: [outcome.protected, outcome.protected_if_deployed]
                for server, outcome in self._struck.items()
            },
            moves=[[names[giver], names[taker]] for giver, taker in spares.moves],
            standing=spares.standing,
            doubt=spares.doubt,
            handover=spares.handover,
            balance=self.guard.balance,
            excess_error=self.guard.excess_error,
            handovers=dict(self.guard.handovers),
            modules={key: plain_module(module) for key, module in modules.known.items()},
            occupants=dict(modules.occupants),
            shared_serials=sorted(modules.shared_serials),
        )

    @classmethod
    def restore(
        cls,
        snapshot: TriageSnapshot,
        servers: Sequence[str],
        settings: TriageSettings,
        forecaster: Forecaster | None = None,
    ) -> Self:
        """A new object that has loaded a snapshot."""
        self = cls(servers, settings, forecaster)
        self.load_snapshot(snapshot)
        return self

    def load_snapshot(self, snapshot: TriageSnapshot) -> None:
        """Carry on from a snapshot. If other `servers` or spares upset the even spread, it holds
        until the next refresh. A module's risk takes up new settings at its next reading.
        """
        if snapshot.get("version") != SNAPSHOT_VERSION:
            raise InputError("the stored triage state is from another release; use that release")
        numbers, spares = self.numbers, self._spares
        self.history.now_s = snapshot["now_s"]
        self.history.totals = FleetTotals(**deepcopy(snapshot["fleet"]))
        self.history.load(
            {numbers[s]: row for s, row in snapshot["faults"].items() if s in numbers}
        )
        self._struck = {server: Protection(*pair) for server, pair in snapshot["struck"].items()}
        self.guard.balance, self.guard.excess_error = snapshot["balance"], snapshot["excess_error"]
        self.guard.handovers = Counter(snapshot["handovers"])
        self.modules = Modules(
            {key: module_from(plain) for key, plain in snapshot["modules"].items()},
            dict(snapshot["occupants"]),
            set(snapshot["shared_serials"]),
        )
        self._hazards = ModuleHazards(self.modules, numbers)
        moves = [(numbers.get(old, -1), numbers.get(new, -1)) for old, new in snapshot["moves"]]
        held = spares.deployed
        if all(min(old, new) >= 0 and held[old] and not held[new] for old, new in moves):
            spares.adopt(moves, snapshot["doubt"])
            spares.standing, spares.handover = snapshot["standing"], snapshot["handover"]
            if not self._struck and spares.standing > self.guard.headroom:
                # The credit has been lowered since.
                spares.review()

    def _number(self, server: str) -> int:
        if server not in self.numbers:
            raise InputError(f"{server!r} is not a server under triage; check its name")
        return self.numbers[server]

    def _causes(self, now: float, numbers: Sequence[int]) -> dict[int, list[str]]:
        """For each of these servers, its past and its worst module, the weightier first."""
        history, since_s = self.history, now - self.settings.max_age_s
        hazards, causes = history.hazards(now, self.settings.horizon_s), {}
        for number in numbers:
            worn = [
                (lane.hazard, f"{module.module or module.port or module.serial} {lane.reason}")
                for module, lane in self._hazards.fresh(number, since_s)
            ]
            found = [max(worn)] if worn else []
            if count := history.counts[number]:
                age = format_duration(now - history.last_s[number])
                faults = "1 fault," if count == 1 else f"{count} faults, the last"
                found.append((hazards[number], f"{faults} {age} ago"))
            elif history.totals.faults:
                found.append((0.0, "no fault of its own"))
            causes[number] = [text for _, text in sorted(found, reverse=True)]
        return causes


def _host(lane: Lane) -> list[str]:
    return [lane.host] if lane.host else []
