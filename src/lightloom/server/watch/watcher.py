"""Rounds of the watch. They run in a thread of their own, so that no repair waits for one.

Each round ends in a commit. Until then nobody acts on it, and if the store does not hold what the
last round gave, the watch is read from the store again.
"""

import asyncio
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from time import time
from typing import TypeVar

from lightloom.arrays import Floats
from lightloom.control.watch.holds import Hold, HoldTally
from lightloom.control.watch.links import NEVER, end_of
from lightloom.control.watch.rounds import HostFault, Round
from lightloom.formats.cabling import LinkTable
from lightloom.formats.clock import time_text
from lightloom.records import Lane
from lightloom.server import story
from lightloom.server.draft import Draft
from lightloom.server.problems import RefusalError, unavailable
from lightloom.server.searches import politely
from lightloom.server.selectors.layout import cover_fault
from lightloom.server.selectors.readings import SelectorReader
from lightloom.server.state import HostOutage, OpenFault
from lightloom.server.turns import URGENT
from lightloom.server.watch.effects import FABRIC, OWNER, Effects, apply, fault_name, link_part
from lightloom.server.watch.stored import CORE, StoredWatch
from lightloom.server.writer import Writer

_Result = TypeVar("_Result")

LANE = "(watch)"
_TICK_S = 0.25
# Pieces in one commit, so that a repair never waits behind a whole fleet's.
_PORTION = 500
_DARK = "dark"
_SWITCHES_EXPORTERS = ("sonic-exporter", "gnmic")


@dataclass(frozen=True, slots=True)
class Standing:
    """The watch as of its last committed round."""

    now_s: float = NEVER
    hosts: Sequence[str] = ()
    chances: Floats | None = None
    """For steering, in the order of `hosts`."""
    links: int = 0
    suspects: int = 0
    budget: int = 1
    waiting: Sequence[str] = ()
    storm: int = 0
    overruled: Mapping[str, float] = field(default_factory=dict)
    tally: HoldTally = field(default_factory=HoldTally)


class Watcher:
    """`acts_on` is `FABRIC`, a scheduler's name, or None to advise."""

    def __init__(self, writer: Writer, cables: LinkTable, acts_on: str | None) -> None:
        self.writer, self.cables, self.acts_on = writer, cables, acts_on
        self.standing = Standing()
        self._beyond = {
            near: far[0] for near, far in cables.cables if far[0] not in cables.switches
        }
        self.away: dict[str, str] = {}
        """What is wrong with Prometheus or the scheduler. While anything is, no hold starts."""
        self.notices: list[str] = []
        """What the scheduler could not do."""
        self.nodes: Collection[str] | None = None
        """Those that the scheduler knows, if there is one."""
        self.on_change: Callable[[], None] = lambda: None
        self._names, self._scenario = writer.parts.names, writer.parts.scenario
        self._thread, self._lock = ThreadPoolExecutor(1, "watch"), asyncio.Lock()
        self._watch: StoredWatch | None = None
        self._core: str | None = None
        self._started_s = time()

    async def start(self) -> None:
        """Take up the store's watch. The options may have changed, so its holds are looked at."""
        state = self.writer.state
        with suppress(RefusalError):
            async with self._lock:
                await self._loaded()
            if state.holds or state.struck or any(OWNER in each for each in state.drains.values()):
                await self.round()

    async def tick_for_ever(self) -> None:
        """Take in faults, end holds that run out, and forecast afresh as readings age."""
        while True:
            await asyncio.sleep(_TICK_S)
            await self.catch_up()

    async def catch_up(self) -> None:
        """Run a round if one is due, unless one is under way."""
        with suppress(RefusalError):
            if not self._lock.locked() and self._is_due():
                await self.round()

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    async def read(self, read: Callable[[StoredWatch], _Result]) -> _Result:
        """Read the watch, which may be one commit ahead of the store."""
        await self.catch_up()
        if self.writer.outage or not (watch := self._watch):
            raise unavailable()
        return await self._in_thread(partial(read, watch))

    def problems(self) -> list[str]:
        last, away = self.standing, list(self.away.values())
        found = [f"{problem}; until that is mended, nothing new is held" for problem in away]
        found += [_storm_text(last.storm)] * bool(last.storm)
        if last.waiting and not away:
            hosts = story.listed(sorted(map(self._names.host, last.waiting)))
            found.append(f"watch.budget is spent, at {last.budget:,}, so these wait: {hosts}")
        return found + self.notices

    def has_link(self, host: str, port: str) -> bool:
        return self._watch is not None and (host, port) in self._watch.links

    def hosts_of(self, lane: Lane) -> list[str] | None:
        """The hosts that a reading bears on: none between switches, and None for a stranger."""
        names, name = self._names, lane.host or ""
        if names.wired and (found := names.servers_of(lane)):
            return found
        if name in self.cables.switches:
            beyond = self._beyond.get(end_of(lane))
            return (beyond and self.hosts_of(Lane(beyond))) or []
        if names.wired or not is_host_name(name):
            return None
        of_switch = lane.collector in _SWITCHES_EXPORTERS
        return [] if of_switch and self.nodes is not None and name not in self.nodes else [name]

    async def round(
        self,
        lanes: Sequence[Lane] = (),
        overruled: Mapping[str, str] | None = None,
        by: str | None = None,
        posted: bool = False,
    ) -> Round:
        """Take in readings and faults, and commit the outcome. `overruled` says who ended holds."""
        async with self._lock:
            watch, writer = await self._loaded(), self.writer
            struck, writer.state.struck = writer.state.struck, {}
            ended = dict.fromkeys(self._undrained(), "its drain was ended") | {**(overruled or {})}
            faults = [each for name, fault in struck.items() for each in self._faults(name, fault)]
            layout, kept = writer.selectors.layout, writer.state.predictors
            # From here until all is committed, the watch is not what the store holds.
            self._core = ""
            reader = SelectorReader(watch, self._names, layout, kept, posted)
            read = await self._in_thread(partial(reader.sort_out, lanes))
            faults += read.faults
            step = partial(self._step, watch, read.rest, faults, ended, not self.away, posted)
            turn, effects, pieces, standing = await self._in_thread(step)
            turn.skipped += read.skipped
            rest = iter(pieces.items())
            first = dict(islice(rest, _PORTION))

            def commit(draft: Draft) -> None:
                draft.journal.batch.predictors |= first
                draft.steer(standing.chances)
                read.apply(draft)
                apply(draft, self._names, effects, self.acts_on == FABRIC, by)

            await writer.submit(commit, URGENT if effects.opened else LANE)
            self._stand(standing)
            if turn.started or turn.ended or faults:
                self.on_change()
            while portion := dict(islice(rest, _PORTION)):
                await writer.submit(partial(_store, portion), LANE)
            self._core = pieces[CORE]
            return turn

    def _is_due(self) -> bool:
        state, now_s, last = self.writer.state, time(), self.standing
        # Periods go by the calendar, so that restarts do not put a refresh off.
        periods = [self._scenario.hot_spares.refresh]
        periods += [self._scenario.watch.every] * bool(last.suspects or last.waiting or last.storm)
        return bool(
            state.struck
            or state.predictors.get(CORE) != self._core
            or (self._names.wired and state.risks is not last.chances)
            or any(stored.hold.expires_s <= now_s for stored in state.holds.values())
            or any(now_s // each > max(last.now_s, self._started_s) // each for each in periods)
            or self._undrained()
        )

    def _undrained(self) -> list[str]:
        state = self.writer.state
        return [
            host
            for host, stored in state.holds.items()
            if stored.acted == FABRIC
            and OWNER not in state.drains.get(self._names.part(host).index, ())
        ]

    async def _loaded(self) -> StoredWatch:
        state = self.writer.state
        if self.writer.outage:
            raise unavailable()
        if self._watch is None or state.predictors.get(CORE) != self._core:
            pieces, holds = dict(state.predictors), [each.hold for each in state.holds.values()]
            watch = StoredWatch(self._names, self._scenario, self.cables, time())
            await self._in_thread(partial(watch.load, pieces, holds))
            self._watch, self._core = watch, pieces.get(CORE)
            # A crash may have come between a fault's commit and the watch's.
            every = (state.faults | state.host_faults).items() if CORE in pieces else ()
            state.struck |= {name: each for name, each in every if each.since_s > watch.now_s}
            standing = await self._in_thread(partial(_standing, watch, Round()))
            await self.writer.submit(partial(Draft.steer, risks=standing.chances), LANE)
            self._stand(standing)
        return self._watch

    def _stand(self, standing: Standing) -> None:
        self.standing = standing
        if self._names.wired:
            self.writer.state.risks = standing.chances

    def _faults(self, name: str, fault: OpenFault | HostOutage) -> list[HostFault]:
        if isinstance(fault, HostOutage):
            return [HostFault(fault.host, fault.of_link)]
        if self._is_read_dark(name):
            return []
        of_link = fault.part.kind not in ("server", "chip")
        servers = story.servers_of(self._names, fault.part)
        return [HostFault(self._names.servers[server], of_link) for server in servers]

    def _is_read_dark(self, fault: str) -> bool:
        covers = self.writer.selectors.layout.standby(self.writer.state.predictors).covers
        return fault in {*(self._watch.dark if self._watch else ()), *map(cover_fault, covers)}

    def _step(
        self,
        watch: StoredWatch,
        lanes: Sequence[Lane],
        faults: Sequence[HostFault],
        overruled: Mapping[str, str],
        may_start: bool,
        posted: bool,
    ) -> tuple[Round, Effects, dict[str, str | None], Standing]:
        names, now_s = self._names, max(time(), watch.now_s)
        until_s, had = now_s + self._scenario.watch.overrule, set(watch.triage.hot_spares(now_s))
        for host in overruled:
            watch.holds.overruled[host] = until_s
            watch.holds.cut(host, now_s)
        if names.geometry.has_switches:
            # A circuit switch leaves a receiver dark whenever no slice has a circuit to it.
            lanes = [
                replace(x, status=x.laser_status) if x.status == "no_light" else x for x in lanes
            ]
        for lane in lanes if posted else ():
            # Posts may be far apart, so the wear in each is judged at once.
            if link := watch.links.get(end_of(lane)):
                link.wear_s = NEVER
        before = dict(watch.holds.held)
        turn = watch.take(now_s, lanes, self.hosts_of, faults, may_start)
        effects = Effects(dict(watch.holds.held))
        for hold, end_s in turn.ended:
            host = names.host(hold.host)
            if hold.host in overruled:
                why = f"{overruled[hold.host]}: {host} is not held before {time_text(until_s)}"
                effects.endings[hold.host] = "overruled", why
            else:
                why = _ending(before[hold.host], hold, end_s, turn)
                effects.endings[hold.host] = "returned", f"{host} is no longer held: {why}"
        if turn.storm and not self.standing.storm:
            effects.notes.append(("storm", "links", _storm_text(turn.storm), None))
        if names.wired:
            self._follow_dark(watch, effects)
            have = set(watch.standby())
            for giver, taker in zip(sorted(had - have), sorted(have - had), strict=True):
                old, new = names.host(giver), names.host(taker)
                news = f"the standby module of {old} now belongs on {new}"
                effects.notes.append(("spares", taker, news, new))
        standing = _standing(watch, turn)
        return turn, effects, watch.pieces(), standing

    def _follow_dark(self, watch: StoredWatch, effects: Effects) -> None:
        """Open a fault once for each link that goes dark, and clear it when light is read again."""
        dark = watch.dark_links()
        effects.cleared = [name for name, end in watch.dark.items() if end not in dark]
        watch.dark = {name: end for name, end in watch.dark.items() if end in dark}
        for end, link in sorted(dark.items()):
            sign = link.signs.get("laser") or link.signs["dark"]
            for server in watch.kept[end].hosts:
                name = fault_name(_DARK, server, *end[server == self._server_at(end[0]) :])
                if name not in watch.dark and sign.time_s >= watch.now_s - watch.settings.max_age:
                    watch.dark[name] = end
                    part = link_part(self._names, server, link.port)
                    effects.opened[name] = part, f"{link.host} {link.port}: {sign.reason}"

    def _server_at(self, host: str) -> str | None:
        return next(iter(self._names.servers_of(Lane(host))), None)

    async def _in_thread(self, work: Callable[[], _Result]) -> _Result:
        return await asyncio.get_running_loop().run_in_executor(self._thread, politely, work)


def is_host_name(name: str) -> bool:
    return 0 < len(name) < 256 and name.isprintable()


def _storm_text(links: int) -> str:
    return (
        f"{links:,} links turned bad together, so none is held for it: "
        "look at their switch, or at the monitoring"
    )


def _store(pieces: Mapping[str, str | None], draft: Draft) -> None:
    draft.journal.batch.predictors |= pieces


def _standing(watch: StoredWatch, turn: Round) -> Standing:
    holds = watch.holds
    return Standing(
        watch.now_s,
        watch.triage.servers,
        watch.risks(),
        len(watch.links),
        len(watch.link_risks()),
        holds.budget,
        list(watch.due),
        turn.storm,
        dict(holds.overruled),
        replace(holds.tally),
    )


def _ending(before: Hold, last: Hold, end_s: float, turn: Round) -> str:
    if before.expires_s <= end_s:
        return "its probation has passed"
    if last.expires_s > end_s:
        return "the budget is needed for a worse host"
    return "it is part of a storm" if turn.storm else "it has a new module"
