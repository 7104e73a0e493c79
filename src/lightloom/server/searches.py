"""Long searches for a slice's place, and previews, which run beside the writer and hold up nothing.

A search sees a copy of the cluster. The writer checks what it found again before taking it.
"""

import asyncio
import sys
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from threading import Lock
from typing import TypeVar

from lightloom import wire
from lightloom.fabrics.refusal import NoFit
from lightloom.machine.placement import Placement
from lightloom.scenario.live import OPERATOR
from lightloom.server.asks import Ask, Search
from lightloom.server.draft import Draft
from lightloom.server.preview import previewer
from lightloom.server.writer import Writer

_Result = TypeVar("_Result")

_MOST_SEARCHES = 3
# A repair takes the interpreter back from a search a hundred times, at 5 ms each by default.
_SWITCH_INTERVAL_S = 0.0001


class Searches:
    """One runs at a time, and the tenants that wait take turns."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._thread = ThreadPoolExecutor(1, "search")
        self._turn = asyncio.Lock()
        self._next_of: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def create(
        self, tenant: str, name: str, ask: Ask, by: str, check: Callable[[Draft], None]
    ) -> bool:
        """As `Draft.create`. `check` comes first in each of the writer's turns, and may refuse."""
        found: Placement | None = None

        def attempt(draft: Draft) -> bool | Search:
            check(draft)
            return draft.create(tenant, name, ask, by, found)

        def last_attempt(draft: Draft) -> bool:
            nonlocal found
            if not isinstance(outcome := attempt(draft), bool):
                found = _fitting(ask, outcome())
                outcome = attempt(draft)
            assert isinstance(outcome, bool)
            return outcome

        if isinstance(outcome := await self._writer.submit(attempt, by), bool):
            return outcome
        async with self._next_of[by], self._turn:
            for _ in range(_MOST_SEARCHES):
                if isinstance(outcome := await self._writer.submit(attempt, by), bool):
                    return outcome
                loop = asyncio.get_running_loop()
                found = _fitting(ask, await loop.run_in_executor(self._thread, politely, outcome))
            # Others keep taking the place that is found, so the writer must search for itself.
            return await self._writer.submit(last_attempt, by)

    async def preview(self, command: Callable[[Draft], object], by: str) -> wire.Preview:
        """What `command` would do. A tenant is told of its own slices alone."""
        async with self._next_of[by], self._turn:
            work = previewer(self._writer, command)
            hits = await asyncio.get_running_loop().run_in_executor(self._thread, politely, work)
        return wire.Preview(hits=[hit for hit in hits if by in (OPERATOR, hit.tenant)])

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)


def _fitting(ask: Ask, result: Placement | NoFit) -> Placement:
    if isinstance(result, NoFit):
        raise ask.refusal(result)
    return result


class _Politeness:
    """Runs long work with short turns at the interpreter. Several threads may be in it at once."""

    def __init__(self) -> None:
        self._lock, self._running, self._usual_s = Lock(), 0, 0.0

    def __call__(self, work: Callable[[], _Result]) -> _Result:
        with self._lock:
            if not self._running:
                self._usual_s = sys.getswitchinterval()
                sys.setswitchinterval(_SWITCH_INTERVAL_S)
            self._running += 1
        try:
            return work()
        finally:
            with self._lock:
                self._running -= 1
                if not self._running:
                    sys.setswitchinterval(self._usual_s)


politely = _Politeness()
