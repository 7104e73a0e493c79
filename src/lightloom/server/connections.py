"""The listening socket, which knows its connections so that slow clients cannot crowd others out.

Uvicorn and asyncio accept and serve them. Neither gives a request's head a deadline, and at their
limits they turn every newcomer away, the operator too. Here a connection that is waiting for its
client makes way instead, at any stage, a TLS handshake included.
"""

import asyncio
import errno
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from starlette.types import Scope

PATIENCE_S = 30.0
"""The time that a client has for a request's head, and again for its whole body."""
_MOST_OPEN = 4_096

_Ends = tuple[tuple[str, int], tuple[str, int]]


class Listener(socket.socket):
    """For the event loop's thread alone. Connections go by their two addresses."""

    on_drop: Callable[[], None]

    def __init__(self, bound: socket.socket) -> None:
        super().__init__(fileno=bound.detach())
        self._open: dict[_Ends, _Accepted] = {}
        self._idle: dict[_Ends, asyncio.TimerHandle] = {}
        """Those with no caller's request under way, the longest idle first."""
        self._just_dropped = False

    def accept(self) -> tuple[socket.socket, Any]:
        if self._just_dropped:
            # Its file is closed only once the event loop has had a turn.
            self._just_dropped = False
            raise BlockingIOError
        try:
            plain, client = super().accept()
        except OSError as error:
            if error.errno in (errno.EMFILE, errno.ENFILE) and self._make_way():
                raise BlockingIOError from None
            raise
        self._just_dropped = len(self._open) >= most_open() and self._make_way()
        ends = client[:2], plain.getsockname()[:2]
        accepted = self._open[ends] = _Accepted(fileno=plain.detach())
        accepted.on_close = lambda: self._open.get(ends) is accepted and self._forget(ends)
        self._await_head(ends)
        return accepted, client

    @contextmanager
    def serving(self, scope: Scope, keep: bool) -> Iterator[None]:
        """Serve a request, after which the next head is due. `keep` spares its connection."""
        ends = scope["client"], scope["server"]
        if keep:
            self._stop_timer(ends)
        try:
            yield
        finally:
            if ends in self._open:
                self._await_head(ends)

    def _await_head(self, ends: _Ends) -> None:
        self._stop_timer(ends)
        self._idle[ends] = asyncio.get_running_loop().call_later(PATIENCE_S, self._drop, ends)

    def _stop_timer(self, ends: _Ends) -> None:
        if timer := self._idle.pop(ends, None):
            timer.cancel()

    def _make_way(self) -> bool:
        if idlest := next(iter(self._idle), None):
            self._drop(idlest)
        return idlest is not None

    def _drop(self, ends: _Ends) -> None:
        """Its transport sees the end of the stream, and closes the socket."""
        self.on_drop()
        with suppress(OSError):
            self._forget(ends).shutdown(socket.SHUT_RDWR)

    def _forget(self, ends: _Ends) -> socket.socket:
        self._stop_timer(ends)
        return self._open.pop(ends)


class _Accepted(socket.socket):
    on_close: Callable[[], object]

    def close(self) -> None:
        self.on_close()
        super().close()


def most_open() -> int:
    """Half of the files that may be open, which leaves the rest to the store and the devices."""
    if sys.platform == "win32":
        return _MOST_OPEN
    import resource

    files, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return _MOST_OPEN if files == resource.RLIM_INFINITY else min(files // 2, _MOST_OPEN)
