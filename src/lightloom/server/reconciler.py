"""Bringing the devices to the committed intent, and keeping them there.

Each device is visited on its own, with its own backoff, so a slow one delays no other. A slice
that is being wired has a job, which lists the devices that it still waits for. Schedules and
selectors have connections too, on ports that no slice can have.
"""

import asyncio
from collections.abc import Callable, Iterable, Mapping, Set
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from time import monotonic
from typing import NamedTuple

from lightloom.control.events import Unwired, Wired, WiringFailed
from lightloom.drivers.device import CrossConnect, Device
from lightloom.machine.parts import Part
from lightloom.scenario.live import Devices
from lightloom.server.converge import Visit, converge
from lightloom.server.draft import Answer
from lightloom.server.memo import ByLayout
from lightloom.server.observability import Log, Metrics
from lightloom.server.state import HeldSlice
from lightloom.server.wiring import Cabling, Ports, Wires

_FIRST_BACKOFF_S = 0.05
_SWEEP_STEP = 64
_NO_SLICE = ""

Seen = Callable[[Visit], None]


@dataclass(slots=True, eq=False)
class _Job:
    """One generation of a slice, on its way to the devices."""

    turn: int
    key: str
    generation: int
    state: str
    waiting: Ports
    """For each device, the ports that old connections must have left."""
    selectors: Set[str]
    started_s: float
    deadline: asyncio.TimerHandle | None = None


@dataclass(slots=True, eq=False)
class _Station:
    """One device, with all that is wanted and known of it."""

    name: str
    device: Device
    intent: dict[CrossConnect, str] = field(default_factory=dict)
    """Each connection, with its slice."""
    jobs: dict[str, _Job] = field(default_factory=dict)
    seen: Seen | None = None
    """Who is told of visits, for the connections that are no slice's."""
    faulty: set[CrossConnect] = field(default_factory=set)
    busy: bool = False
    due: bool = False
    """It must be visited again as soon as it is not busy."""
    unverified: bool = True
    """Its intent has changed since it was last seen to hold it, so a write is no sign of drift."""
    retry: asyncio.TimerHandle | None = None
    backoff_s: float = 0.0


class _Known(NamedTuple):
    """What a visit knew of when it began. It can vouch for nothing later."""

    jobs: list[_Job]
    seen: Seen | None
    routine: bool


class Reconciler:
    """It runs on the event loop; only a blocking device's visit runs in a thread."""

    def __init__(
        self,
        devices: Mapping[str, Device],
        wiring: Cabling,
        settings: Devices,
        metrics: Metrics,
        log: Log,
        answer: Callable[[Answer, str | None], None],
        drifted: Callable[[str, str], None],
        faulty: Callable[[str, CrossConnect, str | None], None],
    ) -> None:
        """`faulty` is told why a device cannot make a connection, and None once it has made it."""
        self.changes = 0
        """Rises whenever `troubled`, `unlit` or `awaited` may give another answer."""
        self.troubled: dict[str, str] = {}
        """The problem of each device that is not known to hold its intent."""
        self._stations = {name: _Station(name, device) for name, device in devices.items()}
        self._wiring, self._settings, self._metrics, self._log = wiring, settings, metrics, log
        self._answer, self._drifted, self._faulty = answer, drifted, faulty
        self._prefix = f"{wiring.owner}_"
        self._wires_of = ByLayout(lambda held: wiring.wires(held.record.chips, held.record.routes))
        self._wires: dict[str, Wires] = {}
        self._jobs: dict[str, _Job] = {}
        self._turns = count()
        self._done: list[_Job] = []
        self._unlit: dict[str, dict[str, str]] = {}
        self._dark: Ports = {}
        self._queue: dict[_Station, None] = {}
        self._paused, self._closed = True, False
        # A thread for each device at most, made on demand: dead ones cannot use up the pool.
        self._threads = ThreadPoolExecutor(len(devices) or 1, "device")

    def intend(self, held: HeldSlice, before: HeldSlice | None, selectors: Set[str]) -> None:
        """Take up a slice's new generation. `before` is None for one that is new to us.

        It also waits until `selectors` hold all their connections.
        """
        record, key = held.record, held.record.name
        old = self._wires.pop(key, None)
        if record.state == "unwiring":
            new: Wires = {}
            old = old or self._wires_of(held)
        else:
            new = self._wires[key] = self._wires_of(held)
        earlier = self._drop_job(key)
        waiting = self._replace(key, old or {}, new)
        if before is None or before.record.state != "ready":
            waiting = {name: set() for name in new} | waiting
        owed = earlier.waiting if earlier else {} if before else self._wiring.ports(record.retiring)
        for name, ports in owed.items():
            if not (earlier and name in earlier.selectors):
                waiting.setdefault(name, set()).update(ports)
        waiting |= {name: set() for name in selectors}
        for name in waiting:
            self._stations[name].unverified = True
            self._queue[self._stations[name]] = None
        if record.state != "ready":
            turn, now_s = next(self._turns), monotonic()
            self._start(_Job(turn, key, record.generation, record.state, waiting, selectors, now_s))

    def keep(self, name: str, connections: Iterable[CrossConnect], seen: Seen) -> None:
        """Replace those of a device's connections that are no slice's.

        Until the next call, `seen` is told of each visit that knew of them.
        """
        station = self._stations[name]
        station.intent = {each: key for each, key in station.intent.items() if key != _NO_SLICE}
        station.intent.update(dict.fromkeys(connections, _NO_SLICE))
        station.seen, station.unverified, station.backoff_s = seen, True, 0.0
        self._queue[station] = None

    def forget_slices(self) -> None:
        """Drop their intent, before it is given afresh."""
        for key in list(self._jobs):
            self._drop_job(key)
        self._wires.clear()
        self._done.clear()
        for station in self._stations.values():
            station.intent = {each: key for each, key in station.intent.items() if key == _NO_SLICE}
            station.unverified = True
            self._queue[station] = None

    def excuse(self, down: Iterable[Part]) -> None:
        """No slice waits to be disconnected from a part that is down, which may never answer."""
        before, self._dark = self._dark, self._wiring.dark_ports(down)
        for name in before.keys() | self._dark.keys():
            if before.get(name) != self._dark.get(name):
                station = self._stations[name]
                self._queue[station] = None
                for job in list(station.jobs.values()):
                    self._pass_if_dark(job, name)

    def run(self) -> None:
        """Visit every device whose intent has changed."""
        self._paused = self._closed
        queue, self._queue = self._queue, {}
        for station in queue:
            self._visit(station)
        self._report()

    def pause(self) -> None:
        """Start no visit until `run`."""
        self._paused = True

    async def sweep_for_ever(self) -> None:
        stations = list(self._stations.values())
        while True:
            await asyncio.sleep(self._settings.sweep)
            for first in range(0, len(stations), _SWEEP_STEP):
                for station in stations[first : first + _SWEEP_STEP]:
                    if not station.busy and not station.retry:
                        self._visit(station)
                self._report()
                await asyncio.sleep(0)

    def unlit(self, key: str) -> str | None:
        """Why one of a slice's connections is known not to work, if one is."""
        return next((each[key] for each in self._unlit.values() if key in each), None)

    def awaited(self, key: str) -> str | None:
        """What a slice's wiring is waiting for, if anything."""
        waiting = list(self._jobs[key].waiting) if key in self._jobs else []
        name = next((name for name in waiting if name in self.troubled), None)
        if name is None:
            return f"{waiting[0]} has yet to answer" if waiting else None
        return self._unlit.get(name, {}).get(key) or f"{name} is in trouble"

    async def close(self) -> None:
        self._paused = self._closed = True
        await asyncio.to_thread(self._threads.shutdown)
        for station in self._stations.values():
            station.device.close()

    def _replace(self, key: str, old: Wires, new: Wires) -> Ports:
        """Change the intent. Return the devices that it changes, with the ports that are left."""
        changed: Ports = {}
        for name, connections in old.items():
            if gone := set(connections).difference(new.get(name, ())):
                intent = self._stations[name].intent
                for each in gone:
                    if intent.get(each) == key:
                        del intent[each]
                _, near, far = zip(*gone, strict=True)
                changed[name] = {*near, *far}
                if name not in new and name in self._unlit:
                    self._unlit[name].pop(key, None)
        for name, connections in new.items():
            if name not in old or set(connections).difference(old[name]):
                self._stations[name].intent.update(dict.fromkeys(connections, key))
                changed.setdefault(name, set())
        return changed

    def _start(self, job: _Job) -> None:
        self._jobs[job.key] = job
        if not job.waiting:
            self._done.append(job)
        for name in list(job.waiting):
            self._stations[name].jobs[job.key] = job
            if name in self._dark:
                self._pass_if_dark(job, name)
        if job.waiting and job.state in ("wiring", "repairing"):
            loop = asyncio.get_running_loop()
            job.deadline = loop.call_later(self._settings.wiring_timeout, self._give_up, job)

    def _drop_job(self, key: str) -> _Job | None:
        job = self._jobs.pop(key, None)
        if job and job.deadline:
            job.deadline.cancel()
        for name in job.waiting if job else ():
            del self._stations[name].jobs[key]
        return job

    def _give_up(self, job: _Job) -> None:
        self._answer(WiringFailed(job.key, job.generation), self.awaited(job.key))

    def _pass_if_dark(self, job: _Job, name: str) -> None:
        needed = name in self._wires.get(job.key, ())
        if not needed and job.waiting[name] <= self._dark.get(name, set()):
            self._pass(job, name)

    def _pass(self, job: _Job, name: str) -> None:
        self.changes += 1
        del job.waiting[name], self._stations[name].jobs[job.key]
        if not job.waiting:
            self._done.append(job)

    def _report(self) -> None:
        """Answer for the jobs that are done, in the order that they began, as the twin does."""
        done, self._done = self._done, []
        for job in sorted(done, key=lambda job: job.turn):
            if self._jobs.get(job.key) is job:
                self._drop_job(job.key)
                self._metrics.wiring_seconds(job.state).observe(monotonic() - job.started_s)
                kind = Unwired if job.state == "unwiring" else Wired
                self._answer(kind(job.key, job.generation), None)

    def _visit(self, station: _Station) -> None:
        if self._paused:
            self._queue[station] = None
            return
        if station.busy:
            station.due = True
            return
        if station.retry:
            station.retry.cancel()
            station.retry = None
        known = _Known(list(station.jobs.values()), station.seen, not station.unverified)
        if not station.device.blocking:
            self._visited(station, known, self._converge(station, station.intent))
            return
        station.busy = True
        loop = asyncio.get_running_loop()
        visit = loop.run_in_executor(self._threads, self._converge, station, station.intent.copy())
        visit.add_done_callback(partial(self._came_back, station, known))

    def _converge(self, station: _Station, intent: Mapping[CrossConnect, str]) -> Visit:
        try:
            return converge(station.device, intent.keys(), self._prefix)
        except Exception as error:
            self._log.exception("driver failed", device=station.name)
            return Visit(unread=f"its driver failed with {type(error).__name__}")

    def _came_back(self, station: _Station, known: _Known, visit: asyncio.Future[Visit]) -> None:
        station.busy = False
        self._visited(station, known, visit.result())
        if station.due:
            station.due = False
            self._visit(station)
        self._report()

    def _visited(self, station: _Station, known: _Known, visit: Visit) -> None:
        name, problem = station.name, visit.problem
        self._metrics.device_writes += visit.writes
        if problem or name in self.troubled:
            before = self.troubled.get(name), self._unlit.get(name)
            self._note(station, visit)
            self.changes += before != (self.troubled.get(name), self._unlit.get(name))
        if (visit.faulty or station.faulty) and not visit.unread:
            self._tell_faulty(station, visit)
        if known.seen and known.seen is station.seen:
            known.seen(visit)
        if known.routine and visit.written:
            self._metrics.drifts.inc()
            self._drifted(name, f"{len(set(visit.written))} of its connections had changed")
        if not visit.unread:
            stuck = {port for each in visit.leftover for port in each[1:]}
            unlit = self._unlit.get(name, ())
            for job in known.jobs:
                current = station.jobs.get(job.key) is job
                key = _NO_SLICE if name in job.selectors else job.key
                if current and key not in unlit and stuck.isdisjoint(job.waiting[name]):
                    self._pass(job, name)
        if problem is None:
            station.unverified, station.backoff_s = station.due or station in self._queue, 0.0
            return
        station.unverified = station.unverified or bool(visit.written)
        station.backoff_s = min(
            2 * station.backoff_s or _FIRST_BACKOFF_S, self._settings.max_backoff
        )
        station.retry = asyncio.get_running_loop().call_later(
            station.backoff_s, self._retry, station
        )

    def _tell_faulty(self, station: _Station, visit: Visit) -> None:
        for each in station.faulty:
            if each in station.intent and each not in visit.lacking and not station.due:
                self._faulty(station.name, each, None)
        station.faulty = {each for each in visit.faulty if station.intent.get(each)}
        for each in sorted(station.faulty):
            self._faulty(station.name, each, visit.faulty[each])

    def _retry(self, station: _Station) -> None:
        self._visit(station)
        self._report()

    def _note(self, station: _Station, visit: Visit) -> None:
        """Keep up what is known to be wrong. A read that failed says nothing of connections."""
        name, problem = station.name, visit.problem
        if problem:
            self._metrics.device_failures.inc()
            if self.troubled.get(name) != problem:
                self._log.warning("device in trouble", device=name, problem=problem)
            self.troubled[name] = problem
        elif self.troubled.pop(name, None):
            self._log.info("device in order", device=name)
        if visit.lacking:
            self._unlit[name] = {
                station.intent[each]: f"{name}: {why}"
                for each, why in visit.lacking.items()
                if each in station.intent
            }
        elif not visit.unread:
            self._unlit.pop(name, None)
