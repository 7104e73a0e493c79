"""Prometheus in, and a scheduler out. Each has its own loop, so that neither stalls the other."""

import asyncio
from collections.abc import Callable, Coroutine, Mapping
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from threading import Thread
from time import monotonic, time
from typing import TypeVar

from lightloom.drivers.holding import Reconciled, Scheduler, reconcile, risk_levels
from lightloom.errors import LightloomError
from lightloom.formats.telemetry import Telemetry
from lightloom.server import story
from lightloom.server.problems import RefusalError
from lightloom.server.searches import politely
from lightloom.server.state import StoredHold
from lightloom.server.watch.effects import FABRIC, confirm
from lightloom.server.watch.watcher import LANE, Watcher

_Result = TypeVar("_Result")


@dataclass(frozen=True, slots=True)
class Surroundings:
    """What the watch reads, and what it may act on: the scheduler, or else the server's fabric."""

    wired: bool = True
    latest: Callable[[float], Telemetry] | None = None
    scheduler: Scheduler | None = None
    act: bool = False

    @property
    def acts_on(self) -> str | None:
        return (self.scheduler.name if self.scheduler else FABRIC) if self.act else None


class Outside:
    def __init__(self, watcher: Watcher, around: Surroundings) -> None:
        self._watcher, self._around, self._writer = watcher, around, watcher.writer
        self._every_s = watcher.writer.parts.scenario.watch.every
        self._changed, self._asked = asyncio.Event(), asyncio.Event()
        watcher.on_change = self._changed.set
        if around.scheduler and around.act:
            watcher.away["scheduler"] = f"{around.scheduler.name} has not answered yet"

    def loops(self) -> list[Coroutine[None, None, None]]:
        latest, scheduler = self._around.latest, self._around.scheduler
        return [
            *([self._read_for_ever(latest)] if latest else ()),
            *([self._act_for_ever(scheduler)] if scheduler else ()),
        ]

    async def read(self, latest: Callable[[float], Telemetry]) -> None:
        """One round on the latest readings."""
        try:
            read = await _apart(partial(politely, partial(latest, time())))
        except LightloomError as error:
            self._note("readings", str(error))
            return
        self._note("readings", None if read.lanes else "; ".join(read.warnings))
        with suppress(RefusalError):
            turn = await self._watcher.round(read.lanes)
            lost = turn.skipped["dated in the future"] + turn.skipped["of no server in the cluster"]
            if read.lanes and lost == len(read.lanes):
                [(why, _)] = turn.skipped.most_common(1)
                self._note("use", f"every reading from Prometheus is {why}")
            else:
                self._note("use", None)

    async def _read_for_ever(self, latest: Callable[[float], Telemetry]) -> None:
        if self._around.scheduler:
            # Its list of nodes tells hosts from switches.
            await self._asked.wait()
        while True:
            started_s = monotonic()
            await self.read(latest)
            await asyncio.sleep(max(started_s + self._every_s - monotonic(), 0))

    async def _act_for_ever(self, scheduler: Scheduler) -> None:
        while True:
            self._changed.clear()
            try:
                # Without the store we may have lost its lock too, so the nodes are left alone.
                if not self._writer.outage:
                    await self._act(scheduler)
            except RefusalError:
                pass
            except LightloomError as error:
                self._note("scheduler", str(error))
            self._asked.set()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), self._every_s)

    async def _act(self, scheduler: Scheduler) -> None:
        """Only holds that are committed go out, so a crash can leave none that is unknown."""
        watcher, state, names = self._watcher, self._writer.state, self._writer.parts.names
        sent = dict(state.holds)
        holds = {names.host(name): stored for name, stored in sent.items()}
        if watcher.nodes is None or not self._around.act:
            nodes = await _apart(scheduler.nodes)
            watcher.nodes = set(nodes)
        if self._around.act:
            last = watcher.standing
            risks = risk_levels(list(map(names.host, last.hosts)), last.chances)
            risks |= {fault.host: "high" for fault in state.host_faults.values()}
            acted = [host for host, stored in holds.items() if stored.acted == scheduler.name]
            found = await _apart(partial(reconcile, scheduler, _reasons(holds), risks, acted))
            notices = []
        else:
            ours = sorted(host for host, node in nodes.items() if node.held or node.risk)
            borne = {host for host in ours if nodes[host].held}
            found = Reconciled(held=borne, unknown=holds.keys() - nodes.keys())
            left = f"without --act, our marks stay on {story.listed(ours)}"
            notices = [f"{left}: `lightloom watch release` ends them"] * bool(ours)
        self._note("scheduler", None)
        self._report(scheduler.name, found, notices)
        who = f"an administrator ended its hold in {scheduler.name}"
        if ended := {name: who for name in sent if names.host(name) in found.ended}:
            await watcher.round(overruled=ended)
        seen = {name for name in sent if names.host(name) in found.held}
        if any((name in seen) != (each.acted == scheduler.name) for name, each in sent.items()):
            record = partial(confirm, sent=sent, borne=seen, scheduler=scheduler.name)
            await self._writer.submit(record, LANE)

    def _report(self, name: str, found: Reconciled, notices: list[str]) -> None:
        if found.unknown:
            notices.append(
                f"{name} has no node called {story.listed(sorted(found.unknown))}, so that hold is "
                "only advice: give the series a `node` label, or list switches in watch.links"
            )
        if found.closed:
            notices.append(f"someone else has drained {story.listed(sorted(found.closed))} already")
        notices += [f"{host}: {why}" for host, why in sorted(found.failed.items())[:5]]
        for notice in set(notices).difference(self._watcher.notices):
            self._writer.parts.log.warning("scheduler", problem=notice)
        self._watcher.notices = notices

    def _note(self, what: str, problem: str | None) -> None:
        away, log = self._watcher.away, self._writer.parts.log
        if problem and away.get(what) != problem:
            away[what] = problem
            log.error("nothing new is held", problem=problem)
        elif not problem and what in away:
            del away[what]
            log.info("reached", what=what)


def _reasons(holds: Mapping[str, StoredHold]) -> dict[str, str]:
    return {
        host: ": ".join(filter(None, (stored.hold.port, stored.hold.reason)))
        for host, stored in holds.items()
    }


async def _apart(work: Callable[[], _Result]) -> _Result:
    """In a thread that no shutdown waits for, since the other side may be frozen."""
    future = Future[_Result]()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)
