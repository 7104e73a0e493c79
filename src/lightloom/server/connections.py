"""Taking connections up to a cap, and dropping those that ask for nothing.

Uvicorn has no setting for either: its timer starts only after a first answer, and its
`limit_concurrency` answers 503 to everyone while silent connections fill it.
"""

import asyncio
import socket
import ssl
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from time import monotonic

from lightloom.server.observability import Log, Metrics

SILENCE_S = 20.0
"""The longest wait for a request's head, or for the next piece of its body."""
_MOST_OPEN = 4_096
_PAUSE_S = 0.01


@dataclass(slots=True, eq=False)
class Connection:
    socket: socket.socket
    idle_since_s: float
    requests: int = 0
    """How many that have a valid token are under way."""

    @contextmanager
    def in_use(self, by_caller: bool) -> Iterator[None]:
        """A request without a token gets no more time than silence does."""
        self.idle_since_s = monotonic()
        self.requests += by_caller
        try:
            yield
        finally:
            self.idle_since_s = monotonic()
            self.requests -= by_caller


class Connections:
    """At the cap, the connection that has been idle longest makes way for the new one."""

    def __init__(
        self,
        protocol: Callable[[Connection], asyncio.Protocol],
        tls: ssl.SSLContext | None,
        metrics: Metrics,
        log: Log,
    ) -> None:
        self._protocol, self._tls, self._metrics, self._log = protocol, tls, metrics, log
        self._open: set[Connection] = set()
        self._dropped = 0

    async def accept_for_ever(self, listener: socket.socket) -> None:
        loop = asyncio.get_running_loop()
        listener.setblocking(False)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._sweep_for_ever())
            while True:
                try:
                    accepted, _ = await loop.sock_accept(listener)
                except OSError:
                    # Something else has used up the open files.
                    self._drop_idlest()
                    await asyncio.sleep(_PAUSE_S)
                    continue
                try:
                    await self._make_room()
                except asyncio.CancelledError:
                    accepted.close()
                    raise
                connection = Connection(accepted, monotonic())
                self._open.add(connection)
                tasks.create_task(self._serve(connection))
                await asyncio.sleep(0)

    async def _serve(self, connection: Connection) -> None:
        # A handshake that fails is the client's affair.
        with suppress(OSError):
            await asyncio.get_running_loop().connect_accepted_socket(
                lambda: self._protocol(connection), connection.socket, ssl=self._tls
            )

    async def _make_room(self) -> None:
        while len(self._open) >= (most := _most_open()):
            self._forget_closed()
            if len(self._open) >= most and not self._drop_idlest():
                await asyncio.sleep(_PAUSE_S)

    async def _sweep_for_ever(self) -> None:
        while True:
            await asyncio.sleep(SILENCE_S / 10)
            self._forget_closed()
            since_s = monotonic() - SILENCE_S
            for connection in [each for each in self._idle() if each.idle_since_s < since_s]:
                self._drop(connection)
            if self._dropped:
                self._log.warning("idle connections dropped", count=self._dropped)
                self._dropped = 0

    def _forget_closed(self) -> None:
        self._open = {each for each in self._open if each.socket.fileno() >= 0}

    def _idle(self) -> Iterator[Connection]:
        return (each for each in self._open if not each.requests)

    def _drop_idlest(self) -> bool:
        idlest = min(self._idle(), key=lambda each: each.idle_since_s, default=None)
        if idlest:
            self._drop(idlest)
        return idlest is not None

    def _drop(self, connection: Connection) -> None:
        """Its transport sees the end of the stream at any stage, and closes the socket."""
        self._open.remove(connection)
        self._dropped += 1
        self._metrics.connections_dropped.inc()
        with suppress(OSError):
            connection.socket.shutdown(socket.SHUT_RDWR)


def _most_open() -> int:
    """Half of the files that may be open, which leaves the rest to the store and the devices."""
    if sys.platform == "win32":
        return _MOST_OPEN
    import resource

    files, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return _MOST_OPEN if files == resource.RLIM_INFINITY else min(files // 2, _MOST_OPEN)
