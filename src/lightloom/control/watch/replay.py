"""Run the watch over past readings, with no look-ahead."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

from lightloom.control.watch.engine import LinkWatch
from lightloom.control.watch.links import End, end_of
from lightloom.control.watch.rounds import Round
from lightloom.records import Lane
from lightloom.units import MINUTE_S

_LONGEST_SWEEP_S = 10 * MINUTE_S


@dataclass(slots=True)
class PastHold:
    """A hold, with the reason that started it. `end` is None if it is still open."""

    host: str
    port: str | None
    start: float
    end: float | None
    reason: str
    lead_s: float | None = None
    """From its start to the first failure that fell on it."""
    failures: int = 0


@dataclass(slots=True)
class Storm:
    """From when to when it was known as one, and the most links in it at once."""

    start: float
    end: float
    links: int


class WatchLog:
    """The holds and storms of the rounds that it is given."""

    def __init__(self) -> None:
        self.holds: list[PastHold] = []
        self.storms: list[Storm] = []
        self.waiting: set[str] = set()
        self._open: dict[str, PastHold] = {}
        self._stormy = False

    def add(self, now_s: float, turn: Round) -> None:
        for failure in turn.failures:
            if failure.held:
                past = self._open[failure.host]
                past.failures += 1
                past.lead_s = past.lead_s or failure.time_s - past.start
        for hold, end_s in turn.ended:
            self._open.pop(hold.host).end = end_s
        for hold in turn.started:
            self.holds.append(PastHold(hold.host, hold.port, hold.since_s, None, hold.reason))
            self._open[hold.host] = self.holds[-1]
        if turn.storm and not self._stormy:
            self.storms.append(Storm(now_s, now_s, 0))
        if turn.storm:
            self.storms[-1].end = now_s
            self.storms[-1].links = max(self.storms[-1].links, turn.storm)
        self._stormy = bool(turn.storm)
        self.waiting.update(turn.waiting)


def sweeps(watch: LinkWatch, lanes: Iterable[Lane]) -> Iterator[Round]:
    """Step through readings that come in order of time, one sweep of the fleet at a time.

    A collector reads its hosts one after another, and a storm shows only in the whole sweep. That
    ends before any link is read twice, and the watch decides at its last reading.
    """
    sweep: list[Lane] = []
    read: set[End] = set()
    first_s = last_s = 0.0
    for time_s, group in groupby(lanes, lambda lane: lane.time or 0.0):
        moment = list(group)
        ends = set(map(end_of, moment))
        if sweep and (time_s > first_s + _LONGEST_SWEEP_S or not read.isdisjoint(ends)):
            yield watch.step(last_s, sweep)
            sweep, read = [], set()
        first_s, last_s = first_s if sweep else time_s, time_s
        sweep += moment
        read |= ends
    if sweep:
        yield watch.step(last_s, sweep)
