"""Laser pools in the writer's turn. The Controller chooses the lasers; this keeps the time.

A channel that changes lasers flaps, so its slices get a new generation. A move ahead of a failure
waits for their notice, and runs behind the guard, whose loss is the chips that were interrupted.
A slice that takes no notice would lose as much work to the move as to the failure, so it is left.
"""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from time import time
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel

from lightloom.control import events
from lightloom.control.decisions import ChannelMove, Tenancy
from lightloom.control.lasers import CREDIT_MOVES
from lightloom.machine.parts import Part
from lightloom.optics.guard import Guard
from lightloom.server import story
from lightloom.server.names import Names
from lightloom.server.selectors.layout import LASERS, Pair, SelectorLayout, StoredPool, laser_pair
from lightloom.server.state import Announcement

if TYPE_CHECKING:
    from lightloom.server.draft import Draft

NOTICES = "laser notices"


class StoredNotices(BaseModel):
    by_slice: dict[str, Announcement] = {}
    balance: float = 0.0


@dataclass(frozen=True, slots=True)
class LaserReading:
    """A laser's latest. One that is `dark` and was never lit may be a spare that is kept cold."""

    laser: int
    time_s: float
    state: Literal["lit", "worn", "dark"]
    was_lit: bool
    reason: str
    first_s: float
    """The time of its earliest reading."""


class PoolDesk:
    def __init__(
        self,
        draft: "Draft",
        names: Names,
        layout: SelectorLayout,
        pieces: Mapping[str, str],
        epsilon: float,
    ) -> None:
        self._draft, self._names, self._layout = draft, names, layout
        self._lasers = draft.controller.lasers
        self.stored = {x: layout.pool(x, pieces) for x in layout.pools if LASERS + x in pieces}
        kept = StoredNotices.model_validate_json(pieces.get(NOTICES, "{}"))
        self.notices, self._saved = dict(kept.by_slice), kept
        credit = CREDIT_MOVES * names.geometry.chips
        self._guard = Guard(credit, epsilon, balance=kept.balance)

    def read(self, name: str, readings: Sequence[LaserReading]) -> None:
        pool = self._pool(name)
        if (first_s := min(each.first_s for each in readings)) < (pool.since_s or math.inf):
            pool.since_s = first_s
            self._save(name)
        # A pool that goes dark whole has lost its power, which says nothing of how lasers fail.
        unlit = {each.laser for each in readings if each.state == "dark"}
        has_power = not unlit.issuperset(x for x in pool.record.feeding if x is not None)
        # No channel is moved to a laser that this very round finds worn or dark.
        for each in sorted(readings, key=lambda x: (x.laser in pool.record.feeding, x.laser)):
            laser, record = each.laser, pool.record
            if each.state == "dark":
                due = each.was_lit or pool.should_shine(laser, each.time_s)
                if due and laser not in record.failed:
                    pool.dark[laser] = each.time_s
                    pool.failures_s += [each.time_s] * (each.was_lit and has_power)
                    self._fail(name, laser, "is dark")
                continue
            if laser in pool.dark:
                if pool.dark.pop(laser) in pool.failures_s:
                    pool.replaced_s[laser] = each.time_s
                self._tell(events.LasersRestocked(name, (laser,)), f"laser {laser} is lit again")
            elif each.state == "worn" and laser not in pool.record.worn | pool.record.failed:
                pool.changed_s = time()
                self._tell(events.LaserWorn(name, laser), f"laser {laser} is worn ({each.reason})")

    def restock(self, name: str, lasers: Sequence[int] | None, by: str) -> None:
        """With no `lasers`, all that had failed or were worn are new."""
        pool = self._pool(name)
        new = sorted({*pool.record.failed, *pool.record.worn} if lasers is None else {*lasers})
        pool.restocked_s = time()
        for laser in new:
            pool.replaced_s[laser] = pool.restocked_s
            pool.dark.pop(laser, None)
            pool.relieved.pop(laser, None)
        news = f"it was restocked with {len(new):,} new laser{'s' * (len(new) != 1)}"
        self._tell(events.LasersRestocked(name, tuple(new)), news, by)

    def seen(self, name: str, made: Collection[Pair], faulty: Mapping[Pair, str]) -> None:
        """Take in what a selector was read to hold. Only this says that anything was switched."""
        pool = self._pool(name)
        for channel, laser in enumerate(pool.record.feeding):
            if laser is None:
                continue
            if (pair := laser_pair(channel, laser)) in faulty:
                self._fail(name, laser, f"cannot be connected ({faulty[pair]})")
            elif pair in made and channel in pool.unseen:
                pool.switched_s[channel], why = time(), pool.unseen.pop(channel)
                self._note("switched", name, f"channel {channel} now has laser {laser}, as {why}")
                self._save(name)

    def agree(self, key: str) -> bool:
        """End a slice's notice, if it has one."""
        if notice := self.notices.get(key):
            self.notices[key] = notice._replace(deadline_s=min(notice.deadline_s, time()))
            self._draft.journal.keep(key)
            self.tend()
        return bool(notice)

    def tend(self) -> None:
        """Move each worn laser whose slices have had their notice, and give notice to the rest."""
        journal, now_s = self._draft.journal, time()
        waiting, hit = set[str](), dict[str, str]()
        for name, channel, laser in self._lasers.due():
            users = self._lasers.users(name, channel)
            chips = _chips(each for each in users if each.name not in hit)
            running = [each for each in users if each.state != "broken"]
            terms = {each.name: journal.terms[each.name].notice_s or 0.0 for each in running}
            if not all(terms.values()) or name not in self._lasers.waiting:
                continue
            if self._guard.review(chips):
                continue
            why = f"laser {laser} of {self._names.host(name)} is worn"
            for each in running:
                if each.name not in self.notices:
                    self.notices[each.name] = Announcement(why, now_s + terms[each.name])
                    journal.tell(each, "announced", f"{why}, and must be switched out")
            if any(self.notices[key].deadline_s > now_s for key in terms):
                waiting.update(terms)
                continue
            self._guard.settle(0, chips)
            self.follow(self._draft.controller.handle(events.SwapLaser(name, laser)).channels)
            hit |= {each.name: why for each in users}
        for key in self.notices.keys() - waiting:
            del self.notices[key]
            live = self._draft.controller.slices.get(key)
            if live and live.state != "unwiring" and key not in hit:
                journal.tell(live, "withdrawn", "its worn laser is no longer to be switched out")
        for key, why in hit.items():
            self._draft.renew(key, why)
        if (self.notices, self._guard.balance) != (self._saved.by_slice, self._saved.balance):
            self._saved = StoredNotices(by_slice=self.notices, balance=self._guard.balance)
            journal.batch.predictors[NOTICES] = self._saved.model_dump_json()

    def follow(self, moves: Iterable[ChannelMove], why: str = "") -> None:
        """Store what the Controller decided, which the selector is then brought to."""
        for move in moves:
            pool = self._pool(move.pool)
            pool.unseen.pop(move.channel, None)
            if move.new is not None:
                pool.unseen[move.channel] = f"laser {move.old} is worn" if move.planned else why
            if move.planned and move.old is not None:
                pool.relieved[move.old] = move.channel
            self._save(move.pool)

    def darkens(self, fault: str) -> str | None:
        """The pool for whose dark channels a fault stands, if it does."""
        return next((name for name in self.stored if fault in self._dark_faults(name)), None)

    def _fail(self, name: str, laser: int, how: str) -> None:
        pool, why = self._pool(name), f"laser {laser} {how}"
        feeding, pool.changed_s = pool.record.feeding, time()
        channel = feeding.index(laser) if laser in feeding else pool.relieved.get(laser)
        if channel is not None:
            chips = _chips(self._lasers.users(name, channel))
            self._guard.settle(chips, chips * (laser in feeding))
        if laser in feeding and not pool.record.idle(self._layout.pools[name].lasers):
            # The Controller would take these parts down itself, but nobody would see a fault.
            for fault, part in self._dark_faults(name, feeding.index(laser)).items():
                if fault not in self._draft.journal.faults:
                    self._draft.open_fault(fault, part, None, f"{why}, with no spare laser left")
        self._tell(events.LaserFailed(name, laser), why)

    def _tell(self, event: events.LaserEvent, why: str, by: str | None = None) -> None:
        draft, name = self._draft, event.pool
        dark = self._dark_faults(name)
        decision = draft.controller.handle(event)
        self._save(name)
        left = len(self.stored[name].record.idle(self._layout.pools[name].lasers))
        self._note("laser", name, f"{why}; {left:,} spare laser{'s' * (left != 1)} left", by)
        draft.record(decision)
        self.follow(decision.channels, why)
        for move in decision.channels:
            for each in move.users if move.new is not None else ():
                draft.renew(each.name, f"on {self._names.host(name)}, {why}")
        for fault in sorted(dark.keys() - self._dark_faults(name).keys()):
            if fault in draft.journal.faults:
                draft.clear_fault(fault, by)

    def _dark_faults(self, name: str, also: int | None = None) -> dict[str, Part]:
        feeding, pool = self._lasers.record(name).feeding, self._layout.pools[name]
        dark = (at for at, laser in enumerate(feeding) if laser is None or at == also)
        parts = (part for channel in dark for part in pool.lost_with(channel))
        return {f"lasers-{self._names.part_name(part)}": part for part in parts}

    def _pool(self, name: str) -> StoredPool:
        if name not in self.stored:
            self.stored[name] = self._layout.pool(name, {})
        return self.stored[name]

    def _save(self, name: str) -> None:
        pool = self._pool(name)
        pool.record = self._lasers.record(name)
        self._draft.journal.batch.predictors[LASERS + name] = pool.model_dump_json()

    def _note(self, kind: str, name: str, news: str, by: str | None = None) -> None:
        where = story.described(self._names, self._names.part(name))
        self._draft.journal.note(kind, name, f"{where}: {news}", by, self._names.host(name))


def _chips(slices: Iterable[Tenancy]) -> int:
    return sum(each.request.chips for each in slices)
