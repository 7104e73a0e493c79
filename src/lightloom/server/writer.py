"""The one writer: it runs commands in turn, commits them as a batch, and only then lets them show.

`state` is always what the store last acknowledged. Readers and the reconciler see nothing else.
Commands run in one thread and the store in another, so the event loop waits on neither.
"""

import asyncio
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from time import monotonic, time
from typing import Any, TypeVar

from lightloom.drivers.device import CrossConnect, Device
from lightloom.errors import LightloomError
from lightloom.machine.placement import Hold
from lightloom.scenario import Scenario
from lightloom.server.draft import Answer, Draft
from lightloom.server.names import Names
from lightloom.server.observability import Log, Metrics
from lightloom.server.problems import RefusalError, unavailable
from lightloom.server.reconciler import Reconciler
from lightloom.server.selectors.driving import SelectorDriving
from lightloom.server.selectors.layout import SelectorLayout
from lightloom.server.state import PENDING, Batch, HeldSlice, State
from lightloom.server.store import Store
from lightloom.server.store_line import StoreLine
from lightloom.server.turns import URGENT, Command, Turns
from lightloom.server.wiring import Cabling

_Result = TypeVar("_Result")

_HEARTBEAT_S = 1.0
_RETRY_S = 0.1


@dataclass(frozen=True, slots=True)
class Parts:
    """What a server is put together from."""

    names: Names
    store: Store
    wiring: Cabling
    devices: Mapping[str, Device]
    simulated_devices: int
    scenario: Scenario
    dry_run: bool
    log: Log


class Writer:
    def __init__(self, parts: Parts, state: State, draft: Draft, metrics: Metrics) -> None:
        self.parts, self.state = parts, state
        self.changes = 0
        """Rises whenever `state` may have other slices, faults or drains."""
        self.loads = 0
        self.events_of = Counter[str | None]()
        """How often `state` has been read afresh, and how many events each tenant has had."""
        self.outage: str | None = None
        """Why the store cannot be reached, while it cannot."""
        self.refusing = False
        """Whether the last commit failed. A full disk can be read, and so is no outage."""
        self.reconciler = Reconciler(
            parts.devices,
            parts.wiring,
            parts.scenario.devices,
            metrics,
            parts.log,
            self._answer,
            partial(self.note, "drift"),
            self._faulty,
        )
        layout = SelectorLayout(parts.names, parts.scenario)
        self.selectors = SelectorDriving(
            layout, parts.names, parts.wiring.owner, self.reconciler, self._enqueue
        )
        self._draft: Draft | None = draft
        self._metrics = metrics
        self._turns = Turns()
        self._running: list[Command] = []
        self._problems: deque[str] = deque(maxlen=4)
        self._reads: set[asyncio.Future[None]] = set()
        self._wake = asyncio.Event()
        self._watchers: defaultdict[str, list[asyncio.Future[HeldSlice | None]]] = defaultdict(list)
        self._decider = ThreadPoolExecutor(1, "decide")
        self._line = StoreLine(parts.scenario.server.store_timeout, self._stalled, self._returned)
        self._tasks: list[asyncio.Task[None]] = []
        self._hurried = self._stopping = self._in_doubt = False

    async def start(self, on_end: Callable[[object], None]) -> None:
        """`on_end` is called if the work ends, so that a bug stops the server and hangs nobody."""
        self._take_up(self.state)
        self.reconciler.run()
        work = (self._write_for_ever(), self.reconciler.sweep_for_ever(), self._tick_for_ever())
        self._tasks = [asyncio.create_task(each) for each in work]
        for task in self._tasks:
            task.add_done_callback(on_end)
        # If the store fails, the next draft tries again.
        with suppress(RefusalError):
            await self.submit(Draft.retry)

    def hurry(self) -> None:
        """Let no request wait for devices any more."""
        self._hurried = True
        for key in list(self._watchers):
            self._tell_watchers(key)

    async def stop(self) -> None:
        """Commit what is queued, let the device writes under way end, and free the store."""
        for task in self._tasks[1:]:
            task.cancel()
        await self.reconciler.close()
        self._stopping = True
        self._wake.set()
        while (await asyncio.wait(self._tasks, timeout=_RETRY_S))[1] or self._line.stalled:
            if self._line.stalled:
                self.parts.store.database.hang_up()
                await asyncio.sleep(_RETRY_S)
        self._decider.shutdown()
        self._line.thread.shutdown()
        for task in self._tasks:
            if not task.cancelled():
                task.result()

    async def submit(self, command: Callable[[Draft], _Result], lane: str = URGENT) -> _Result:
        """Run `command` in its lane's turn, and return its result once what it did is durable."""
        if self._line.stalled:
            raise unavailable()
        future: asyncio.Future[_Result] = asyncio.get_running_loop().create_future()
        self._turns.add(Command(command, lane, future))
        self._wake.set()
        return await future

    async def query(self, read: Callable[[Store], _Result]) -> _Result:
        """Read the store, between commits."""
        if not self._line.stalled:
            stall: asyncio.Future[None] = asyncio.get_running_loop().create_future()
            reading = asyncio.create_task(self._query(read))
            self._reads.add(stall)
            either: list[asyncio.Future[Any]] = [reading, stall]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            self._reads.remove(stall)
            if reading.done() and (found := reading.result()):
                return found[0]
        raise unavailable()

    async def _query(self, read: Callable[[Store], _Result]) -> tuple[_Result] | None:
        try:
            return (await self._line.call(read, self.parts.store),)
        except LightloomError as error:
            self._lose(error)
            self._wake.set()
            return None

    def rooms(self) -> dict[str, tuple[Hold, ...]]:
        """The hardware that is kept for each announced move, which the store does not hold."""
        return dict(self._draft.controller.notices.announced) if self._draft else {}

    async def settled(self, keys: Iterable[str]) -> list[HeldSlice | None]:
        """Wait, for no longer than `server.wait`, until no device is owed to these slices."""
        loop, keys = asyncio.get_running_loop(), list(keys)
        found = {key: self.state.slices.get(key) for key in keys}
        with suppress(TimeoutError):
            async with asyncio.timeout(self.parts.scenario.server.wait):
                for key in keys:
                    held = found[key] = self.state.slices.get(key)
                    if held and held.record.state in PENDING and not self._hurried:
                        watchers = self._watchers[key]
                        watchers[:] = [each for each in watchers if not each.done()]
                        watchers.append(loop.create_future())
                        found[key] = await watchers[-1]
            return list(found.values())
        return [self.state.slices.get(key) for key in keys]

    def note(self, kind: str, subject: str, reason: str) -> None:
        """Log an event of the server's own, for the operator."""
        self._enqueue(lambda draft: draft.journal.note(kind, subject, reason))

    def _answer(self, answer: Answer, problem: str | None) -> None:
        self._enqueue(lambda draft: draft.answer(answer, problem))

    def _faulty(self, device: str, connection: CrossConnect, reason: str | None) -> None:
        self._enqueue(lambda draft: draft.faulty(device, connection, reason))

    def _enqueue(self, command: Callable[[Draft], object]) -> None:
        self._turns.add(Command(command, URGENT, None))
        self._wake.set()

    async def _tick_for_ever(self) -> None:
        """Wake the writer to check on the store, and to end notices."""
        while True:
            await asyncio.sleep(_HEARTBEAT_S)
            moves = [held.terms.move for held in self.state.slices.values() if held.terms.move]
            if moves and min(move.deadline_s for move in moves) <= time() and not self.outage:
                self._enqueue(partial(Draft.move_overdue, now_s=time()))
            overdue = any(each.deadline_s <= time() for each in self.selectors.notices.values())
            if (overdue or (self._draft and self._draft.standby.awaited)) and not self.outage:
                self._enqueue(Draft.tend)
            if self._draft and self._draft.may_misexplain(self.changes) and not self.outage:
                self._enqueue(partial(Draft.explain, changes=self.changes))
            self._wake.set()

    async def _write_for_ever(self) -> None:
        while not self._stopping:
            await self._wake.wait()
            self._wake.clear()
            if not await self._write() and not self._stopping:
                await asyncio.sleep(_RETRY_S)
                await self._recover()
            elif self._turns:
                self._wake.set()
        while self._turns and await self._write():
            pass

    async def _write(self) -> bool:
        """Take one batch to the store. Return whether it got there."""
        draft, store = self._draft or await self._recover(), self.parts.store
        if draft is None:
            return self._refuse()
        commands = self._running
        try:
            batch = await self._decide(partial(self._run_batch, draft)) if self._turns else Batch()
            # While commits fail, an empty one finds out when they work again.
            if batch or (self.refusing and not commands):
                started_s = monotonic()
                await self._line.call(store.commit, batch, self.state.revision)
                self._metrics.commit_seconds.observe(monotonic() - started_s)
                self._publish(batch)
            elif not commands and await self._line.call(store.revision) != self.state.revision:
                self._draft = None
        except LightloomError as error:
            self.refusing = self.refusing or bool(commands)
            self._lose(error)
            return self._refuse()
        except Exception:
            self.parts.log.exception("a batch was dropped")
            self._draft, self._in_doubt = None, True
            return self._refuse(queued_too=not commands)
        self._running = []
        for command in commands:
            if command.future and not command.future.done():
                if command.error:
                    command.future.set_exception(command.error)
                else:
                    command.future.set_result(command.result)
        return True

    def _run_batch(self, draft: Draft) -> Batch:
        draft.retry()
        for command in self._turns.batch():
            self._running.append(command)
            _run(command, draft)
        draft.tend()
        draft.explain()
        return draft.journal.take_batch()

    def _refuse(self, queued_too: bool = True) -> bool:
        """Give callers their 503. The server's own commands wait, in their order."""
        failed, queued = self._running, self._turns.take_all()
        self._running = []
        _fail(failed + queued if queued_too else failed)
        for command in failed + queued:
            if not (command.future and command.future.done()):
                self._turns.add(command)
        return False

    def _stalled(self) -> None:
        """The call runs on, and its batch will show if it succeeds. Nobody waits for that."""
        name, seconds = self.parts.store.database.name, self.parts.scenario.server.store_timeout
        self._note_outage(f"{name} gave no answer in {seconds:g} s")
        _fail(self._running + self._turns.take_requests())
        for stall in self._reads:
            if not stall.done():
                stall.set_result(None)

    def _returned(self) -> None:
        if self._draft:
            self._end_outage()

    def _lose(self, error: LightloomError) -> None:
        self._draft = None
        self._note_outage(str(error))

    def _note_outage(self, problem: str) -> None:
        """Without the store we may have lost its lock too, so the devices are left alone."""
        self._metrics.store_failures.inc()
        if problem not in self._problems:
            self._problems.append(problem)
            self.parts.log.error("store unavailable", problem=problem)
        self.outage = problem
        self.reconciler.pause()

    def _end_outage(self) -> None:
        if self.outage:
            self.parts.log.info("store reached again", revision=self.state.revision)
        self.outage = None
        self._problems.clear()
        self.run_devices()

    async def _recover(self) -> Draft | None:
        """Start again from the store, which may hold a commit that was reported as failed."""
        if self._draft:
            return self._draft
        parts, call = self.parts, self._line.call
        try:
            if await call(parts.store.revision) != self.state.revision or self._in_doubt:
                self._take_up(await call(parts.store.load))
            self._draft = await self._decide(
                partial(Draft, self.state, parts.names, parts.scenario)
            )
        except LightloomError as error:
            self._lose(error)
            return None
        self._end_outage()
        return self._draft

    def _take_up(self, state: State) -> None:
        """Start from a state that was read. The reconciler will give its answers afresh."""
        self.state, self._in_doubt = state, False
        self.changes += 1
        self.loads += 1
        for command in self._turns.take_all():
            if command.future:
                self._turns.add(command)
        self.reconciler.forget_slices()
        self.reconciler.excuse(fault.part for fault in state.faults.values())
        self.selectors.follow(state.predictors)
        for held in state.slices.values():
            self.reconciler.intend(held, None, self.selectors.awaited_by(held))
        for key in list(self._watchers):
            self._tell_watchers(key)

    def _publish(self, batch: Batch) -> None:
        self.refusing = False
        earlier = {key: self.state.slices.get(key) for key in batch.slices}
        self.state.advance(batch)
        self.changes += bool(batch.slices or batch.faults or batch.host_faults or batch.drains)
        if batch.faults:
            self.reconciler.excuse(fault.part for fault in self.state.faults.values())
        self.selectors.follow(self.state.predictors, batch.predictors)
        for key, held in batch.slices.items():
            before = earlier[key]
            if held and before and before.record.state == "unwiring":
                # It was freed, and this batch has given its name to a new slice.
                self._tell_watchers(key)
                before = None
            if held and (not before or held.record.generation != before.record.generation):
                self.reconciler.intend(held, before, self.selectors.awaited_by(held))
            if not held or held.record.state not in PENDING:
                self._tell_watchers(key)
        for event in batch.events:
            self._metrics.events(event.kind).inc()
            self.events_of[event.tenant] += 1
            if event.kind not in ("placed", "ready", "released", "freed"):
                self.parts.log.info(
                    event.kind, subject=event.subject, tenant=event.tenant, reason=event.reason
                )
        self.run_devices()

    def run_devices(self) -> None:
        if not self.outage:
            self.reconciler.run()

    def _tell_watchers(self, key: str) -> None:
        for watcher in self._watchers.pop(key, ()):
            if not watcher.done():
                watcher.set_result(self.state.slices.get(key))

    async def _decide(self, work: Callable[[], _Result]) -> _Result:
        return await asyncio.get_running_loop().run_in_executor(self._decider, work)


def _fail(commands: Iterable[Command]) -> None:
    for command in commands:
        if command.future and not command.future.done():
            bug = None if isinstance(command.error, RefusalError) else command.error
            command.future.set_exception(bug or unavailable())


def _run(command: Command, draft: Draft) -> None:
    """A refusal is the command's own affair. Any other error may have spoiled the draft."""
    try:
        command.result, command.error = command.run(draft), None
    except RefusalError as refusal:
        command.error = refusal
    except Exception as error:
        command.error = error
        raise RuntimeError("a command failed") from error
