"""Whose command the writer runs next: repairs first, and then each caller's in turn."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from threading import Lock
from time import thread_time
from typing import Any

from lightloom.server.draft import Draft

URGENT = ""
"""The lane of faults, drains, overdue moves and the devices' answers. No caller has this name."""

_MOST_IN_BATCH = 256
_BATCH_CPU_S = 0.005


@dataclass(slots=True)
class Command:
    run: Callable[[Draft], Any]
    lane: str
    future: asyncio.Future[Any] | None
    """None for the server's own commands, which wait until the store takes them."""
    result: object = None
    error: Exception | None = None


class Turns:
    """The event loop adds commands while the deciding thread takes them."""

    def __init__(self) -> None:
        self._lanes: dict[str, deque[Command]] = {}
        self._lock = Lock()

    def __bool__(self) -> bool:
        return bool(self._lanes)

    def add(self, command: Command) -> None:
        with self._lock:
            self._lanes.setdefault(command.lane, deque()).append(command)

    def take_all(self) -> list[Command]:
        with self._lock:
            lanes, self._lanes = self._lanes, {}
        return [command for lane in lanes.values() for command in lane]

    def take_requests(self) -> list[Command]:
        """Take all but the server's own commands."""
        with self._lock:
            lanes = self._lanes
            own = deque(command for command in lanes.get(URGENT, ()) if not command.future)
            self._lanes = {URGENT: own} if own else {}
        return [command for lane in lanes.values() for command in lane if command.future]

    def batch(self) -> Iterator[Command]:
        """The commands of one commit. Urgent ones share it with no others, and cut theirs short."""
        urgent, end_s = URGENT in self._lanes, thread_time() + _BATCH_CPU_S
        for _ in range(_MOST_IN_BATCH):
            with self._lock:
                if not self._lanes or urgent != (URGENT in self._lanes):
                    return
                name = URGENT if urgent else next(iter(self._lanes))
                lane = self._lanes.pop(name)
                command = lane.popleft()
                if lane:
                    self._lanes[name] = lane
            yield command
            if not urgent and thread_time() > end_s:
                return
