"""Running a demand matrix on the ports that the operator has set aside on a switch.

The planner's configurations are made in turn, again and again. With no fresh demand, or no plan
in time, a fixed rotation joins every input to every output instead.
"""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from time import monotonic, time
from typing import Literal

import numpy as np
from pydantic import BaseModel

from lightloom import wire
from lightloom.drivers.device import CrossConnect
from lightloom.drivers.wrappers import owned
from lightloom.optics.switching.model import Row, Switches
from lightloom.optics.switching.plan import plan
from lightloom.scenario.live import ScheduledPorts
from lightloom.server.converge import Visit
from lightloom.server.searches import politely
from lightloom.server.writer import Writer
from lightloom.units import format_duration

Fallback = Literal["stale", "late"]

# A commit that was reported as failed may turn out to hold a demand.
_LONGEST_NAP_S = 1.0


class StoredDemand(BaseModel):
    work_s: list[list[float]]
    """How long each input must be joined to each output."""
    received_s: float


@dataclass(frozen=True, slots=True, eq=False)
class _Cycle:
    """One pass of circuits, in order of their start. The rotation has no bound."""

    circuits: list[wire.TimedCircuit]
    lower_bound_s: float | None = None

    @classmethod
    def of(cls, rows: Sequence[Row], lower_bound_s: float | None = None) -> "_Cycle":
        return cls([wire.TimedCircuit(*row[1:]) for row in rows], lower_bound_s)


def switch_of(ports: ScheduledPorts) -> Switches:
    """Each write changes a whole configuration, so the plan is one for an all-stop switch."""
    return Switches(ports.delay, 1, "all-stop")


def _planned(work_s: list[list[float]], ports: ScheduledPorts) -> _Cycle:
    found = plan(np.array(work_s), switch_of(ports))
    return _Cycle.of(found.schedule.rows(), min(found.lower_bound_s, found.makespan_s))


def _rotation(ports: ScheduledPorts) -> _Cycle:
    count, period_s = len(ports.inputs), ports.delay + ports.slot
    return _Cycle.of(
        [
            (0, src, (src + turn + 1) % count, turn * period_s + ports.delay, (turn + 1) * period_s)
            for turn in range(count)
            for src in range(count)
        ]
    )


class ScheduledSwitch:
    """It follows the committed demand, on the event loop. Only the planner runs in a thread."""

    def __init__(self, writer: Writer, ports: ScheduledPorts) -> None:
        self.ports, self.piece = ports, f"schedule {ports.switch}"
        self._writer, self._rotation = writer, _rotation(ports)
        self._text: str | None = None
        self._demand: StoredDemand | None = None
        self._plan: _Cycle | None = None
        self._planning = False
        self._behind_s: float | None = None
        """Since when there has been no plan for the latest demand."""
        self._cycle: _Cycle | None = None
        self._fallback: Fallback | None = None
        self._since_s, self._passes, self._problem = time(), 0, ""
        self._begun = False
        """Whether the switch has been read since `_cycle` was chosen."""
        self._tasks, self._news = asyncio.TaskGroup(), asyncio.Event()
        self._player: asyncio.Task[None] | None = None

    async def run_for_ever(self) -> None:
        async with self._tasks:
            self._play(None)
            while True:
                with suppress(TimeoutError):
                    async with asyncio.timeout(min(self._review(), _LONGEST_NAP_S)):
                        await self._news.wait()

    async def settled(self) -> bool:
        """Wait, for no longer than `server.wait`, until the switch follows what is stored."""
        self._review()
        self._tell()
        with suppress(TimeoutError):
            async with asyncio.timeout(self._writer.parts.scenario.server.wait):
                while not self._begun or (self._behind_s and self._fallback != "late"):
                    await self._news.wait()
                return not self._problem
        return False

    def view(self) -> wire.ScheduleView | None:
        ports, cycle, demand = self.ports, self._cycle, self._demand
        if demand is None:
            return None
        circuits = cycle.circuits if cycle else []
        return wire.ScheduleView(
            switch=ports.switch,
            made_by=None if cycle is None else "rotation" if self._fallback else "planner",
            fallback=self._fallback,
            since=self._since_s,
            stale_at=demand.received_s + ports.max_age,
            makespan_s=max((each.end_s for each in circuits), default=0.0),
            lower_bound_s=cycle.lower_bound_s if cycle else None,
            passes=self._passes,
            problem=self._problem or None,
            inputs=list(ports.inputs),
            outputs=list(ports.outputs),
            delay_s=ports.delay,
            circuits=circuits,
        )

    def _review(self) -> float:
        """Run what should be running, and return how long that holds if nothing happens."""
        ports, demand = self.ports, self._latest()
        fresh_s = demand.received_s + ports.max_age - time() if demand else 0.0
        behind_s, self._behind_s = self._behind_s, None
        if demand is None:
            self._choose(None, None)
        elif fresh_s <= 0 or len(demand.work_s) != len(ports.inputs):
            # Ports may have been added or taken away since the demand was stored.
            self._choose(self._rotation, "stale")
        elif self._plan:
            self._choose(self._plan, None)
        else:
            if not self._planning:
                self._planning = True
                self._tasks.create_task(self._make_plan(demand.work_s))
            self._behind_s = behind_s or monotonic()
            if (patience_s := self._behind_s + ports.plan_within - monotonic()) > 0:
                return min(fresh_s, patience_s)
            self._choose(self._rotation, "late")
        return fresh_s if fresh_s > 0 else _LONGEST_NAP_S

    def _latest(self) -> StoredDemand | None:
        """The same demand sent again keeps its plan, and its place in the pass."""
        if (text := self._writer.state.predictors.get(self.piece)) is not self._text:
            before, self._text = self._demand, text
            self._demand = StoredDemand.model_validate_json(text) if text else None
            if not (before and self._demand and before.work_s == self._demand.work_s):
                self._plan = None
        return self._demand

    async def _make_plan(self, work_s: list[list[float]]) -> None:
        try:
            found = await asyncio.to_thread(politely, partial(_planned, work_s, self.ports))
        except Exception:
            self._writer.parts.log.exception("planner failed", switch=self.ports.switch)
            while self._demand and self._demand.work_s == work_s:
                await self._news.wait()
        else:
            if self._demand and self._demand.work_s == work_s:
                self._plan = found
        self._planning = False
        self._tell()

    def _choose(self, cycle: _Cycle | None, fallback: Fallback | None) -> None:
        if (cycle is None, fallback) != (self._cycle is None, self._fallback):
            self._writer.note("schedule", self.ports.switch, self._story(cycle, fallback))
            self._fallback = fallback
            self._tell()
        if cycle is not self._cycle:
            self._play(cycle)

    def _story(self, cycle: _Cycle | None, fallback: Fallback | None) -> str:
        switch = self.ports.switch
        if fallback == "stale":
            return f"{switch} runs the rotation, as it has no fresh demand"
        if fallback == "late":
            wait = format_duration(self.ports.plan_within)
            return f"{switch} runs the rotation, as no plan was ready within {wait}"
        return f"{switch} runs the plan for its demand" if cycle else f"{switch} has no schedule"

    def _play(self, cycle: _Cycle | None) -> None:
        if self._player:
            self._player.cancel()
        self._cycle, self._since_s, self._begun = cycle, time(), False
        self._passes, self._problem = 0, ""
        self._player = self._tasks.create_task(self._repeat(cycle.circuits if cycle else []))

    async def _repeat(self, circuits: Sequence[wire.TimedCircuit]) -> None:
        """A configuration's time counts from when it was read back, so a slow switch cuts none."""
        ports, join = self.ports, partial(owned, self._writer.parts.wiring.owner)
        if not circuits:
            await self._connect([])
        while circuits:
            whole = True
            for start_s, group in groupby(circuits, lambda each: each.start_s):
                step, asked_s = list(group), monotonic()
                pairs = [join(ports.inputs[each.src], ports.outputs[each.dst]) for each in step]
                whole &= await self._connect(pairs)
                await asyncio.sleep(asked_s + ports.delay - monotonic())
                await asyncio.sleep(max(each.end_s for each in step) - start_s)
            if whole:
                self._passes, self._problem = self._passes + 1, ""

    async def _connect(self, connections: list[CrossConnect]) -> bool:
        """Return whether all were made. One that the switch will not make holds up no other."""
        visits = asyncio.Queue[Visit](1)

        def seen(visit: Visit) -> None:
            if visits.full():
                visits.get_nowait()
            visits.put_nowait(visit)

        self._writer.reconciler.keep(self.ports.switch, connections, seen)
        self._writer.run_devices()
        ours, give_up_s = {*self.ports.inputs, *self.ports.outputs}, None
        with suppress(TimeoutError):
            while True:
                async with asyncio.timeout(give_up_s and give_up_s - monotonic()):
                    visit = await visits.get()
                if not (problem := visit.problem_at(ours)):
                    break
                self._problem = problem
                if not visit.unread and not give_up_s:
                    give_up_s = monotonic() + self.ports.slot
        self._begun = True
        self._tell()
        return not problem

    def _tell(self) -> None:
        self._news.set()
        self._news.clear()
