"""Asking a running controller again until its answer will do."""

import time
from collections.abc import Callable
from typing import TypeVar

from lightloom.client import UnavailableError
from lightloom.errors import LightloomError
from lightloom.units import format_duration, parse_duration

_Answer = TypeVar("_Answer")

_FIRST_PAUSE_S = 0.05
_LONGEST_PAUSE_S = 1.0


class Patience:
    """One deadline for all that a call waits on. Without one, every first answer is final."""

    def __init__(self, wait: str | float | None) -> None:
        self._wait_s = None if wait is None else parse_duration(wait, "--wait")
        self._started_s = time.monotonic()
        self.retried = False

    def until(
        self, ask: Callable[[], _Answer], objection: Callable[[_Answer], str | None]
    ) -> _Answer:
        if self._wait_s is None:
            return ask()
        pause_s = _FIRST_PAUSE_S
        while True:
            try:
                answer = ask()
                if not (why := objection(answer)):
                    return answer
            except UnavailableError as error:
                why = str(error)
            left_s = self._started_s + self._wait_s - time.monotonic()
            if left_s <= 0:
                raise LightloomError(f"after {format_duration(self._wait_s)}, {why}")
            self.retried = True
            time.sleep(min(pause_s, left_s))
            pause_s = min(2 * pause_s, _LONGEST_PAUSE_S)
