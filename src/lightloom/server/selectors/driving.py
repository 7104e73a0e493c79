"""Giving the reconciler what the store holds of each selector, and telling what it read back."""

from collections.abc import Callable, Collection, Mapping
from functools import partial

from lightloom.control.outages import touches
from lightloom.drivers.wrappers import owned
from lightloom.machine.parts import footprint
from lightloom.server.converge import Visit
from lightloom.server.draft import Draft
from lightloom.server.names import Names
from lightloom.server.reconciler import Reconciler
from lightloom.server.selectors.layout import (
    LASERS,
    STANDBY,
    Pair,
    SelectorLayout,
    laser_pair,
    standby_pair,
)
from lightloom.server.selectors.pools import NOTICES, StoredNotices
from lightloom.server.state import Announcement, HeldSlice


class SelectorDriving:
    """It runs on the event loop, and sees only what is committed."""

    def __init__(
        self,
        layout: SelectorLayout,
        names: Names,
        owner: str,
        reconciler: Reconciler,
        enqueue: Callable[[Callable[[Draft], object]], None],
    ) -> None:
        self.layout = layout
        self.notices: Mapping[str, Announcement] = {}
        """For each slice that waits to have a worn laser switched out."""
        self._names, self._owner = names, owner
        self._reconciler, self._enqueue = reconciler, enqueue
        self._unseen = set[str]()
        self._leads: list[str] = []

    def follow(self, pieces: Mapping[str, str], changed: Collection[str] | None = None) -> None:
        """Take up the pieces that have `changed`, or else all."""
        if changed is None or NOTICES in changed:
            self.notices = StoredNotices.model_validate_json(pieces.get(NOTICES, "{}")).by_slice
        for device in self.layout.devices:
            if changed is not None and device not in changed:
                continue
            if device == STANDBY:
                covers = self.layout.standby(pieces).covers
                modules = {lead: x.module for lead, x in covers.items() if x.module is not None}
                pairs = [
                    standby_pair(n, at) for at, n in modules.items() if n < self.layout.modules
                ]
                self._leads = [lead for lead in modules if not covers[lead].seen]
                news = bool(self._leads)
            else:
                pool = self.layout.pool(device.removeprefix(LASERS), pieces)
                lasers = enumerate(pool.record.feeding)
                pairs = [laser_pair(at, laser) for at, laser in lasers if laser is not None]
                news = bool(pool.unseen)
            self._unseen.add(device)
            connections = [owned(self._owner, *pair) for pair in pairs]
            self._reconciler.keep(device, connections, partial(self._seen, device, pairs, news))

    def awaited_by(self, held: HeldSlice) -> set[str]:
        """The selectors that must be read back before a slice is ready."""
        if not self._unseen or held.record.state == "unwiring":
            return set()
        names, size = self._names, self._names.geometry.server_chips
        found = {LASERS + names.servers[chip // size] for chip in held.record.chips}
        leads = (footprint(names.geometry, names.part(lead)) for lead in self._leads)
        if any(touches(held.holds, lead) for lead in leads):
            found.add(STANDBY)
        return found & self._unseen

    def _seen(self, device: str, pairs: list[Pair], news: bool, visit: Visit) -> None:
        (self._unseen.add if visit.problem else self._unseen.discard)(device)
        if visit.unread or not (news or visit.faulty):
            return
        made = set(pairs) - {each[1:] for each in visit.lacking}
        faulty = {each[1:]: why for each, why in visit.faulty.items()}
        if device == STANDBY:
            self._enqueue(lambda draft: draft.standby.seen(made, faulty))
        else:
            self._enqueue(lambda draft: draft.pools.seen(device.removeprefix(LASERS), made, faulty))
