"""The store's own thread, and a watch on how long each call to it takes."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

_Result = TypeVar("_Result")


class StoreLine:
    """A call that outlasts `timeout_s` is reported, and runs on: a slow commit may yet succeed."""

    def __init__(
        self, timeout_s: float, on_stall: Callable[[], None], on_return: Callable[[], None]
    ) -> None:
        self._late: set[object] = set()
        self.thread = ThreadPoolExecutor(1, "store")
        self._timeout_s, self._on_stall, self._on_return = timeout_s, on_stall, on_return

    @property
    def stalled(self) -> bool:
        return bool(self._late)

    async def call(self, work: Callable[..., _Result], *arguments: object) -> _Result:
        running = self.thread.submit(work, *arguments)

        def look() -> None:
            if not running.done():
                self._late.add(running)
                self._on_stall()

        watch = asyncio.get_running_loop().call_later(self._timeout_s, look)
        try:
            result = await asyncio.wrap_future(running)
        finally:
            watch.cancel()
            late = running in self._late
            self._late.discard(running)
        if late and not self.stalled:
            self._on_return()
        return result
