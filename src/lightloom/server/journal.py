"""Turning the Controller's decisions into a batch for the store, with events that say why."""

import secrets
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from time import time

from lightloom.control.controller import Controller
from lightloom.control.decisions import Action, Tenancy
from lightloom.control.outages import touches
from lightloom.control.snapshot import SliceRecord
from lightloom.machine.composite import Detoured
from lightloom.machine.parts import footprint
from lightloom.machine.placement import Hold
from lightloom.server import story
from lightloom.server.names import Names
from lightloom.server.state import (
    Announcement,
    Batch,
    Happening,
    HeldSlice,
    HostOutage,
    OpenFault,
    State,
    StoredHold,
    slice_key,
)
from lightloom.units import format_duration
from lightloom.wire import Hit

_REWIRINGS = ("placed", "repaired", "moved")
_UPSETS = ("repaired", "moved", "broken", "announced")


class Journal:
    """Its tables are those of `state`, with all since recorded. `held` has the watch's holds."""

    def __init__(self, state: State, controller: Controller, names: Names) -> None:
        self.batch = Batch()
        self.terms = {key: held.terms for key, held in state.slices.items()}
        self.faults, self.drains = dict(state.faults), dict(state.drains)
        self.host_faults, self.held = dict(state.host_faults), dict(state.holds)
        self._state, self._slices, self._names = state, controller.slices, names
        self.holds = {key: held.holds for key, held in state.slices.items()}
        self._announced = controller.notices.announced
        self._reasons: dict[str, str] = {}

    def take_batch(self) -> Batch:
        """All that has changed since the last call."""
        batch, self.batch = self.batch, Batch()
        stamp = secrets.token_hex(8)
        for key, reason in self._reasons.items():
            live = self._slices.get(key)
            if live is None:
                batch.slices[key] = None
                del self.terms[key], self.holds[key]
                continue
            if key in batch.rewired:
                record = SliceRecord.of(live)
            else:
                record = replace(
                    self._state.slices[key].record,
                    state=live.state,
                    generation=live.generation,
                    retiring=live.retiring,
                )
            holds = live.placement.holds
            batch.slices[key] = HeldSlice(record, holds, reason, self.terms[key], stamp)
        self._reasons = {}
        return batch

    def is_as_seen(self, key: str, seen: HeldSlice | None) -> bool:
        """Whether nothing has changed a slice since `seen` was read from `state`."""
        now = self._state.slices.get(key)
        return key not in self._reasons and (now and now.stamp) == (seen and seen.stamp)

    def keep(self, key: str) -> None:
        """Store a slice again, for a change that makes no event."""
        if key not in self._reasons:
            self._reasons[key] = self._state.slices[key].reason

    def set_fault(self, name: str, fault: OpenFault | None) -> None:
        self.batch.faults[name] = fault
        if fault:
            self.faults[name] = fault
        else:
            del self.faults[name]

    def set_host_fault(self, name: str, fault: HostOutage | None) -> None:
        self.batch.host_faults[name] = fault
        if fault:
            self.host_faults[name] = fault
        else:
            del self.host_faults[name]

    def set_held(self, host: str, hold: StoredHold | None) -> None:
        if hold is None:
            del self.held[host]
            self.batch.holds[host] = None
        elif hold != self.held.get(host):
            self.held[host] = self.batch.holds[host] = hold

    def rename_hosts(self, renamed: Mapping[str, str]) -> None:
        for name, fault in list(self.faults.items()):
            hits = tuple(
                hit.model_copy(
                    update={
                        "left": [renamed.get(host, host) for host in hit.left],
                        "joined": [renamed.get(host, host) for host in hit.joined],
                    }
                )
                for hit in fault.hits
            )
            self.set_fault(name, replace(fault, hits=hits))

    def set_hindrance(self, key: str, hindrance: str | None) -> None:
        if hindrance != self.terms[key].hindrance:
            self.terms[key] = replace(self.terms[key], hindrance=hindrance)
            self.keep(key)

    def set_drain(self, server: int, owners: Iterable[str]) -> None:
        self.drains[server] = tuple(sorted(owners))
        self.batch.drains[server] = self.drains[server] or None

    def note(
        self,
        kind: str,
        subject: str,
        reason: str,
        by: str | None = None,
        host: str | None = None,
        hits: Sequence[Hit] = (),
        at: int | None = None,
    ) -> None:
        """Log an event that only the operator sees: last, or `at` a place in the batch."""
        reason = "; ".join(
            [reason, story.listed(list(map(story.outcome, hits)))] if hits else [reason]
        )
        event = Happening(time(), kind, subject, None, None, reason, by, host, tuple(hits))
        self.batch.events.insert(len(self.batch.events) if at is None else at, event)

    def tell(self, live: Tenancy, kind: str, reason: str) -> None:
        """Log news for a slice's tenant that the Controller has no part in."""
        self.keep(live.name)
        name = live.name.partition("/")[2]
        self.batch.events.append(
            Happening(time(), kind, name, live.tenant, live.generation, reason)
        )

    def record(self, action: Action, live: Tenancy, reason: str, by: str | None) -> Hit | None:
        """Log one change to a slice. Return what became of it, if its job is affected."""
        key, holds, now_s, hit = live.name, live.placement.holds, time(), None
        terms, name = self.terms[key], key.partition("/")[2]
        if action == "announced":
            assert terms.notice_s
            self.terms[key] = replace(terms, move=Announcement(reason, now_s + terms.notice_s))
        elif terms.move and key not in self._announced:
            self.terms[key] = replace(terms, move=None)
        if action == "withdrawn":
            reason = f"{name} stays where it is, as the move is no longer needed or has no room"
        if action in _UPSETS:
            hit = story.hit(self._names, key, action, self.holds[key], holds)
            reason = f"{reason}; {story.outcome(hit)}"
            if action == "announced":
                reason += f" within {format_duration(terms.notice_s or 0)}"
            else:
                self._blame(hit, self.holds[key])
            if action in _REWIRINGS and isinstance(live.placement, Detoured):
                dead = len(live.placement.dead)
                reason += f", and must route round {dead:,} dead link{'s' * (dead > 1)}"
        elif action == "released" and self.faults:
            self._blame(story.hit(self._names, key, action, (), ()), ())
        if self.terms[key].hindrance and action != "ready":
            self.terms[key] = replace(self.terms[key], hindrance=None)
        if action in _REWIRINGS:
            self.batch.rewired.add(key)
            self.holds[key] = holds
        self._reasons[key] = reason
        hits = (hit,) if hit else ()
        self.batch.events.append(
            Happening(now_s, action, name, live.tenant, live.generation, reason, by, None, hits)
        )
        return hit

    def _blame(self, hit: Hit, holds: Iterable[Hold]) -> None:
        """Keep what became of a slice with each fault that is under it, or that hit it before."""
        which = hit.tenant, hit.name
        for name, fault in list(self.faults.items()):
            old = next((each for each in fault.hits if (each.tenant, each.name) == which), None)
            if touches(holds, footprint(self._names.geometry, fault.part)):
                new = hit
            elif old:
                new = self._followed(old, hit)
            else:
                continue
            if new != old:
                others = (each for each in fault.hits if each is not old)
                self.set_fault(name, replace(fault, hits=(*others, new)))

    def _followed(self, old: Hit, hit: Hit) -> Hit:
        """What a fault has to say of a slice that changes again, for some other cause."""
        if old.action == "released":
            # This is another slice of the same name.
            return old
        if hit.action == "released" or old.action == "broken":
            return hit
        if set(old.joined).isdisjoint(hit.left):
            return old
        key = slice_key(hit.tenant, hit.name)
        held = story.hosts_in(self._names, self._slices[key].placement.holds)
        joined = [host for host in held if host in old.joined or host in hit.joined]
        left = [*old.left, *(host for host in hit.left if host not in old.joined + old.left)]
        # A host that it has come back to stands in for nothing.
        back = {host for host in old.left if host in hit.joined}
        left, joined = ([host for host in each if host not in back] for each in (left, joined))
        return old.model_copy(update={"left": left, "joined": joined})
