"""The Controller, one step ahead of the store: what each request does, and the batch it leaves.

A method that refuses does so before it changes anything.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from time import time

from lightloom.cluster.parts import Part, footprint
from lightloom.cluster.shapes import Dims, SliceRequest
from lightloom.control import events
from lightloom.control.controller import Controller
from lightloom.control.decisions import Decision
from lightloom.control.snapshot import SliceRecord
from lightloom.records import Lane
from lightloom.scenario import Scenario
from lightloom.server.names import Names
from lightloom.server.problems import RefusalError
from lightloom.server.risks import StoredTriage
from lightloom.server.state import Batch, Happening, HeldSlice, OpenFault, State, slice_key, touches

Answer = events.Wired | events.Unwired | events.WiringFailed


@dataclass(frozen=True, slots=True)
class Ask:
    """A tenant's request. `sides` is in the order given, or None for a bare count of chips."""

    request: SliceRequest
    sides: Dims | None
    servers: tuple[int, ...] | None


class Draft:
    """It starts as a copy of `state`, and is thrown away if one of its batches is not committed."""

    def __init__(self, state: State, names: Names, scenario: Scenario) -> None:
        self.controller = Controller(names.geometry.spec)
        self.controller.restore(state.snapshot())
        self.triage = StoredTriage.load(state.predictors, names, scenario)
        self.triage.advance(time())
        self._state = state
        self._names = names
        self._tenants = {tenant.name: tenant for tenant in scenario.server.tenants}
        self._batch = Batch()
        self._reasons: dict[str, str] = {}
        self._sides = {key: held.sides for key, held in state.slices.items()}

    def take_batch(self) -> Batch:
        """All that has changed since the last call."""
        batch, self._batch = self._batch, Batch()
        for key, reason in self._reasons.items():
            live = self.controller.slices.get(key)
            if live is None:
                batch.slices[key] = None
                del self._sides[key]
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
            batch.slices[key] = HeldSlice(record, live.placement.holds, reason, self._sides[key])
        self._reasons = {}
        return batch

    def create(self, tenant: str, name: str, ask: Ask) -> bool:
        """Place a slice. Return False if it exists already."""
        key, request = slice_key(tenant, name), ask.request
        if live := self.controller.slices.get(key):
            if live.state == "unwiring":
                raise RefusalError(409, f"slice {name} is being deleted: try again when it is gone")
            # `switched` places any shape as a count of chips, so only the sides tell them apart.
            if (
                live.request.chips != request.chips
                or (request.shapes and live.placement.shape not in request.shapes)
                or (ask.sides and sorted(ask.sides) != sorted(self._sides[key]))
            ):
                raise RefusalError(
                    409,
                    f"slice {name} exists with shape {'x'.join(map(str, self._sides[key]))}: "
                    "delete it, or choose another name",
                )
            return False
        self._check_quota(tenant, request)
        decision = self._handle(events.Allocate(key, request, tenant, ask.servers))
        if not decision.changes:
            where = ", on the servers named" if ask.servers else ""
            raise RefusalError(409, decision.reason + where, decision.refusal)
        self._sides[key] = ask.sides or decision.changes[0][1].placement.dims
        return True

    def delete(self, tenant: str, name: str) -> bool:
        """Release a slice. Return False if there is none."""
        key = slice_key(tenant, name)
        self._handle(events.Release(key))
        return key in self.controller.slices

    def answer(self, answer: Answer, problem: str | None) -> None:
        """Pass on what the devices did."""
        live = self.controller.slices.get(answer.name)
        retiring = live and live.retiring
        self._handle(answer, problem)
        if live and live.retiring != retiring and answer.name not in self._reasons:
            self._reasons[answer.name] = self._state.slices[answer.name].reason

    def open_fault(self, name: str, part: Part) -> tuple[OpenFault, list[str] | None]:
        """Return the fault, and the slices that it changed, or None if it was open already."""
        known = self._batch.faults.get(name, self._state.faults.get(name))
        if known and known.part != part:
            other = self._names.part_name(known.part)
            raise RefusalError(409, f"fault {name} is open on {other}: use another id")
        if known:
            return known, None
        fault = self._batch.faults[name] = OpenFault(part, time())
        reason = f"{self._names.part_name(part)} is down"
        if part.kind in ("server", "chip"):
            size = self._names.geometry.server_chips if part.kind == "chip" else 1
            if self.triage.fault(self._names.servers[part.index // size], fault.since_s).protected:
                reason += ", and it had a hot spare"
        self.note("fault", name, reason)
        changed = _keys(self._handle(events.PartDown(name, part)))
        if part.kind in ("server", "chip"):
            self.place_hot_spares()
        return fault, changed

    def clear_fault(self, name: str) -> list[str]:
        part = self.controller.outages.faults.get(name)
        if part is None:
            raise RefusalError(404, f"there is no open fault {name}")
        self._batch.faults[name] = None
        self.note("cleared", name, f"the fault on {self._names.part_name(part)} is over")
        return _keys(self._handle(events.PartUp(name)))

    def drain(self, server: int) -> tuple[bool, list[str]]:
        """Return whether the drain is new, and the slices that were on the server."""
        hardware = footprint(self._names.geometry, Part("server", server))
        residents = [
            key
            for key, live in self.controller.slices.items()
            if touches((*live.placement.holds, *live.retiring), hardware)
        ]
        new = server not in self.controller.outages.drains
        if new:
            self._batch.drains[server] = True
            self.note("drained", self._names.servers[server], "it is to be kept empty")
            self._handle(events.Drain(server))
        return new, residents

    def undrain(self, server: int) -> list[str]:
        if server not in self.controller.outages.drains:
            raise RefusalError(404, f"{self._names.servers[server]} is not drained")
        self._batch.drains[server] = False
        self.note("undrained", self._names.servers[server], "it may be used again")
        return _keys(self._handle(events.Undrain(server)))

    def observe(self, lanes: Sequence[Lane], last: bool) -> Counter[str]:
        """Take in a portion of telemetry. Return how much was left out, for each reason."""
        known = [lane for lane in lanes if self._names.servers_of(lane)]
        skipped = Counter(self.triage.observe(known, time(), self._names.servers_of))
        self._batch.predictors |= self.triage.pieces() | self.triage.core()
        if last:
            self.place_hot_spares()
        return skipped + Counter({"of no server in the cluster": len(lanes) - len(known)})

    def place_hot_spares(self) -> None:
        """Forecast afresh, and move hot spares as far as the guard allows."""
        now_s = time()
        before = set(self.triage.hot_spares(now_s))
        self.triage.refresh(now_s)
        self._batch.predictors |= self.triage.core()
        after = set(self.triage.hot_spares(now_s))
        for giver, taker in zip(sorted(before - after), sorted(after - before), strict=True):
            self.note("spares", taker, f"it takes the hot spare of {giver}")

    def note(self, kind: str, subject: str, reason: str) -> None:
        """Log an event that only the operator sees."""
        self._batch.events.append(Happening(time(), kind, subject, None, None, reason))

    def _handle(self, event: events.Event, problem: str | None = None) -> Decision:
        decision, now_s = self.controller.handle(event), time()
        for action, live in decision.changes:
            reason = f"{decision.reason}: {problem}" if problem else decision.reason
            if isinstance(event, Answer) and live.name != event.name:
                reason = "hardware came free"
            self._reasons[live.name] = reason
            if action in ("placed", "repaired", "moved"):
                self._batch.rewired.add(live.name)
            name = live.name.partition("/")[2]
            self._batch.events.append(
                Happening(now_s, action, name, live.tenant, live.generation, reason)
            )
        return decision

    def _check_quota(self, name: str, request: SliceRequest) -> None:
        tenant = self._tenants.get(name)
        if tenant is None or (tenant.max_chips is None and tenant.max_slices is None):
            return
        sizes = [
            live.request.chips for live in self.controller.slices.values() if live.tenant == name
        ]
        for what, held, asked, most in (
            ("slices", len(sizes), 1, tenant.max_slices),
            ("chips", sum(sizes), request.chips, tenant.max_chips),
        ):
            if most is not None and held + asked > most:
                raise RefusalError(
                    403,
                    f"{name} holds {held} of its quota of {most} {what}, and this takes {asked}: "
                    "delete a slice, or ask the operator for more",
                )


def _keys(decision: Decision) -> list[str]:
    return list(dict.fromkeys(live.name for _, live in decision.changes))
