"""The Controller, one step ahead of the store: what each request does.

A method that refuses does so before it changes anything.
"""

from collections.abc import Sequence
from dataclasses import replace
from time import thread_time, time

from lightloom.arrays import Floats
from lightloom.control import events
from lightloom.control.controller import Controller
from lightloom.control.decisions import Decision, Tenancy
from lightloom.control.hindrance import hindrance
from lightloom.control.outages import touches
from lightloom.drivers.device import CrossConnect
from lightloom.machine.parts import Part, footprint
from lightloom.machine.placement import Placement
from lightloom.scenario import Scenario
from lightloom.scenario.live import OPERATOR
from lightloom.server import story
from lightloom.server.asks import Ask, Search, check_quota
from lightloom.server.journal import Journal
from lightloom.server.names import Names
from lightloom.server.problems import RefusalError
from lightloom.server.selectors.layout import SelectorLayout
from lightloom.server.selectors.pools import PoolDesk
from lightloom.server.selectors.standby import StandbyDesk
from lightloom.server.state import OpenFault, State, Terms, slice_key
from lightloom.server.wiring import part_at
from lightloom.wire import Hit

Answer = events.Wired | events.Unwired | events.WiringFailed

_EXPLAINING_S = 0.02
"""CPU time for which one batch may try to explain slices, and so keep a repair waiting."""


class Draft:
    """It starts as a copy of `state`, and is thrown away if one of its batches is not committed.

    Only `may_misexplain` and `standby.awaited` may be used while another method runs.
    `by` is the caller's name.
    """

    def __init__(self, state: State, names: Names, scenario: Scenario) -> None:
        layout, pieces = SelectorLayout(names, scenario), state.predictors
        self.controller = Controller(names.geometry.spec, list(layout.pools.values()))
        self.pools = PoolDesk(self, names, layout, pieces, scenario.prediction.epsilon)
        self.standby = StandbyDesk(self, names, layout, pieces, scenario.devices.timeout)
        records = {name: pool.record for name, pool in self.pools.stored.items()}
        self.controller.restore(replace(state.snapshot(), pools=records))
        self.journal = Journal(state, self.controller, names)
        self._retried = False
        self._explained: dict[str, int] = {}
        self._names = names
        self.steer(state.risks)
        self._tenants = {
            tenant.name: tenant
            for tenant in scenario.server.tenants
            if (tenant.max_chips, tenant.max_slices) != (None, None)
        }

    def retry(self) -> None:
        """Before its first command, try the slices that wait for room again: racks may be new."""
        if not self._retried:
            self._retried = True
            self._handle(events.Retry())

    def tend(self) -> None:
        """After each batch's commands, do what they, or time, have made due on the selectors."""
        self.standby.tend()
        self.pools.tend()

    def steer(self, risks: Floats | None) -> None:
        if self._names.wired:
            self.controller.handle(events.Steer(risks))

    # Slices

    def create(
        self, tenant: str, name: str, ask: Ask, by: str, found: Placement | None
    ) -> bool | Search:
        """Place a slice, or return False if it exists already.

        If it takes a long search, return that instead; the next call brings what it `found`.
        """
        key, request = slice_key(tenant, name), ask.request
        if live := self.controller.slices.get(key):
            self._repeat(live, name, ask)
            return False
        if tenant in self._tenants:
            slices = self.controller.slices.values()
            sizes = [each.request.chips for each in slices if each.tenant == tenant]
            check_quota(self._tenants[tenant], sizes, request)
        event = events.Allocate(key, request, tenant, ask.servers)
        if not (found and self.controller.is_vacant(found)):
            found = self.controller.glance(event)
        if found is None:
            return self.controller.search(event)
        self.journal.terms[key] = Terms(ask.sides or found.dims)
        self._handle(replace(event, found=found), f"{by} asked for it", by)
        self._set_notice(key, ask.notice_s)
        return True

    def delete(self, tenant: str, name: str, by: str) -> bool:
        """Release a slice. Return False if there is none."""
        key = slice_key(tenant, name)
        self._handle(events.Release(key), f"{by} deleted it", by)
        return key in self.controller.slices

    def move(self, tenant: str, name: str, by: str) -> bool:
        """Start a slice's announced move. Return False if there is no such slice."""
        key = slice_key(tenant, name)
        if key not in self.controller.slices:
            return False
        if move := self.journal.terms[key].move:
            self._handle(events.Move(key), f"{move.reason}, and {by} agreed", by)
        if not (self.pools.agree(key) or move):
            raise RefusalError(409, f"no move of slice {name} is announced: it may be over already")
        return True

    def move_overdue(self, now_s: float) -> None:
        for key in sorted(self.controller.notices.announced):
            if (move := self.journal.terms[key].move) and move.deadline_s <= now_s:
                self._handle(events.Move(key), f"{move.reason}, and the deadline has passed")

    def renew(self, key: str, why: str) -> None:
        self._handle(events.Renew(key), why)

    def may_misexplain(self, changes: int) -> bool:
        return bool(set(self._explained.values()) - {changes})

    def explain(self, changes: int | None = None) -> None:
        """Say what hinders each newly stranded slice, or each one if a drain has changed.

        With `changes`, the writer's count, look again at those that were explained before that.
        """
        journal, end_s = self.journal, thread_time() + _EXPLAINING_S
        stranded = {each.name: each for each in self.controller.stranded()}
        for key in self._explained.keys() - stranded:
            del self._explained[key]
            if key in journal.terms:
                journal.set_hindrance(key, None)
        for key in sorted(stranded, key=lambda key: self._explained.get(key, -1)):
            at = self._explained.setdefault(key, -1)
            stale = changes not in (None, at) or journal.batch.drains
            if (stale or not journal.terms[key].hindrance) and thread_time() < end_s:
                live = stranded[key]
                broken = self.controller.outages.breaks(live.placement.holds)
                found = hindrance(self.controller, live)
                journal.set_hindrance(key, story.hindered(self._names, found, broken))
                self._explained[key] = changes or 0

    def answer(self, answer: Answer, problem: str | None) -> None:
        """Pass on what the devices did."""
        live = self.controller.slices.get(answer.name)
        retiring = live and live.retiring
        decision = self.controller.handle(answer)
        for action, each in decision.changes:
            reason = f"{decision.reason}: {problem}" if problem else decision.reason
            own = each.name == answer.name and action in ("ready", "freed", "broken")
            self.journal.record(action, each, reason if own else self._why_now(each), None)
        self.pools.follow(decision.channels)
        if live and live.retiring != retiring:
            self.journal.keep(answer.name)

    def record(self, decision: Decision) -> None:
        for action, live in decision.changes:
            self.journal.record(action, live, decision.reason, None)

    def _repeat(self, live: Tenancy, name: str, ask: Ask) -> None:
        request, sides = ask.request, self.journal.terms[live.name].sides
        if live.state == "unwiring":
            raise RefusalError(409, f"slice {name} is being deleted: try again when it is gone")
        # `switched` places any shape as a count of chips, so only the sides tell them apart.
        if (
            live.request.chips != request.chips
            or live.request.servers != request.servers
            or (request.shapes and live.placement.shape not in request.shapes)
            or (ask.sides and sorted(ask.sides) != sorted(sides))
        ):
            raise RefusalError(
                409,
                f"slice {name} exists with shape {'x'.join(map(str, sides))}"
                f"{', as a best effort on its own servers' * bool(live.request.servers)}: "
                "delete it, or choose another name",
            )
        self._set_notice(live.name, ask.notice_s)

    def _set_notice(self, key: str, notice_s: float | None) -> None:
        """None leaves it as it is, and 0 ends it. A move that is announced keeps its deadline."""
        terms = self.journal.terms[key]
        if notice_s is not None and (notice_s or None) != terms.notice_s:
            self.journal.terms[key] = replace(terms, notice_s=notice_s or None)
            self.controller.handle(events.Notice(key, bool(notice_s)))
            self.journal.keep(key)

    # Faults and drains

    def open_fault(
        self, name: str, part: Part, by: str | None, reason: str | None = None
    ) -> tuple[OpenFault, list[str] | None]:
        """Return the fault, and the slices that it changed, or None if it was open already."""
        names, journal = self._names, self.journal
        if known := journal.faults.get(name):
            if known.part != part:
                other = names.part_name(known.part)
                raise RefusalError(409, f"fault {name} is open on {other}: use another id")
            return known, None
        # The Controller reports no change to these, unless it can mend them.
        broken = [each.name for each in self._residents(part) if each.state == "broken"]
        fault = OpenFault(
            part, time(), reason, tuple(story.hit(names, key, "broken", (), ()) for key in broken)
        )
        journal.set_fault(name, fault)
        first, cause = len(journal.batch.events), story.is_down(names, fault)
        changed = _keys(self._handle(events.PartDown(name, part), cause, on=part))
        fault = journal.faults[name]
        journal.note("fault", name, cause, by, story.host_of(names, part), fault.hits, first)
        return fault, changed

    def clear_fault(self, name: str, by: str | None) -> list[str]:
        if name not in self.journal.faults:
            raise RefusalError(404, f"there is no open fault {name}")
        if pool := self.pools.darkens(name):
            raise RefusalError(409, f"fault {name} ends when the lasers of {pool} are restocked")
        part = self.journal.faults[name].part
        self.journal.set_fault(name, None)
        news = f"the fault on {story.described(self._names, part)} is over"
        return self._change(events.PartUp(name), "cleared", name, part, news, by)

    def faulty(self, device: str, connection: CrossConnect, reason: str | None) -> None:
        """Route round a connection that a device cannot make, or with no `reason` has now made.

        The device does not say which of the two ports is at fault, so both are.
        """
        for port in connection[1:]:
            part = part_at(self._names, device, port)
            name = f"device-{self._names.part_name(part)}"
            if reason and name not in self.journal.faults:
                self.open_fault(name, part, None, f"{device} reports: {reason}")
            elif not reason and name in self.journal.faults:
                self.clear_fault(name, None)

    def drain(self, server: int, owner: str, by: str) -> tuple[bool, list[str]]:
        """Return whether `owner`'s drain is new, and the slices that were on the server."""
        name, part = self._names.servers[server], Part("server", server)
        residents = [each.name for each in self._residents(part)]
        owners = self.journal.drains.get(server, ())
        if owner not in owners:
            self.journal.set_drain(server, (*owners, owner))
            news = f"{story.described(self._names, part)} is to be kept empty"
            news += f" for {owner}" * (owner != OPERATOR)
            self._change(events.Drain(server), "drained", name, part, news, by)
        return owner not in owners, residents

    def undrain(self, server: int, owner: str, by: str) -> list[str]:
        """End `owner`'s drain. The server stays drained while anyone else has one."""
        name, part = self._names.servers[server], Part("server", server)
        owners = self.journal.drains.get(server, ())
        others = [each for each in owners if each != owner]
        if owner not in owners:
            theirs = f" by {owner}, but by {story.listed(others)}: say whose drain with ?owner="
            raise RefusalError(404, f"{name} is not drained" + theirs * bool(others))
        self.journal.set_drain(server, others)
        host = story.described(self._names, part)
        if others:
            news = f"{owner}'s drain is over, and {host} stays drained for {story.listed(others)}"
            return self._change(events.Drain(server), "drained", name, part, news, by)
        news = f"{host} may be used again"
        return self._change(events.Undrain(server), "undrained", name, part, news, by)

    def _change(
        self, event: events.Event, kind: str, subject: str, part: Part, news: str, by: str | None
    ) -> list[str]:
        first = len(self.journal.batch.events)
        hits = self._handle(event)
        self.journal.note(kind, subject, news, by, story.host_of(self._names, part), hits, first)
        return _keys(hits)

    def _residents(self, part: Part) -> list[Tenancy]:
        hardware = footprint(self._names.geometry, part)
        slices = self.controller.slices.values()
        return [
            each for each in slices if touches((*each.placement.holds, *each.retiring), hardware)
        ]

    def _handle(
        self,
        event: events.Event,
        cause: str | None = None,
        by: str | None = None,
        on: Part | None = None,
    ) -> list[Hit]:
        """`cause` and `by` are for the slice that the event names, or those `on` a part."""
        hardware, hits = on and footprint(self._names.geometry, on), []
        for action, live in self.controller.handle(event).changes:
            if hardware:
                own = touches(self.journal.holds[live.name], hardware)
            else:
                own = live.name == getattr(event, "name", None)
            reason = (own and cause) or self._why_now(live)
            if hit := self.journal.record(action, live, reason, by if own else None):
                hits.append(hit)
        return hits

    def _why_now(self, live: Tenancy) -> str:
        """Why a slice changes with no new fault under it. It names only the slice's own hosts."""
        holds, names = self.journal.holds[live.name], self._names
        drained = [
            story.described(names, part)
            for part in (Part("server", each) for each in sorted(self.controller.outages.drains))
            if touches(holds, footprint(names.geometry, part))
        ]
        if drained and not self.controller.outages.breaks(holds):
            return f"{story.listed(drained)} {'are' if drained[1:] else 'is'} being drained"
        narrow = live.state == "ready" and self.controller.fabric.is_narrow(live.placement)
        return "hardware came free" + " to give it all its bandwidth" * narrow


def _keys(hits: Sequence[Hit]) -> list[str]:
    return list(dict.fromkeys(slice_key(hit.tenant, hit.name) for hit in hits))
