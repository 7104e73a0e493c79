"""Committed slices, faults and drains as the API's documents, and their entity tags."""

import secrets
from hashlib import sha256
from importlib.metadata import version
from itertools import permutations
from weakref import WeakKeyDictionary

from pydantic_core import to_json

from lightloom import wire
from lightloom.control.outages import touches
from lightloom.machine.collective import bandwidth_share, lit_ports
from lightloom.machine.composite import Detoured
from lightloom.machine.parts import Part, footprint
from lightloom.machine.placement import Listed
from lightloom.machine.rack import cells
from lightloom.machine.shapes import Dims
from lightloom.scenario.live import OPERATOR
from lightloom.server import story
from lightloom.server.memo import ByLayout
from lightloom.server.state import Happening, HeldSlice, OpenFault, slice_key
from lightloom.server.writer import Writer


class Views:
    def __init__(self, writer: Writer) -> None:
        self.writer, self.names = writer, writer.parts.names
        self._geometry = self.names.geometry
        self._layout = ByLayout(lambda held: to_json(self._chips_and_circuits(held)))
        self._run = secrets.token_hex(4)
        # All that a slice's document depends on, besides the store and the devices.
        self._edition = sha256(repr((version("lightloom"), self.names.hosts)).encode()).hexdigest()[
            :8
        ]
        self._shown = WeakKeyDictionary[HeldSlice, tuple[str | None, int]]()

    def tag(self, held: HeldSlice) -> str:
        """A slice's stamp, and how often its reason has been seen to change under that stamp."""
        reason = self._reason(held)
        shown, changes = self._shown.get(held, (None, 0))
        if reason != shown:
            shown, changes = self._shown[held] = reason, changes + 1
        return f'"{held.stamp}-{self._edition}' + (f'-{self._run}-{changes}"' if changes else '"')

    def tag_of_all(self, caller: str) -> str:
        """The operator's changes with any slice, fault, drain or device, and not with telemetry.

        A tenant's changes with its own slices alone, so that it cannot tell when others act.
        """
        writer = self.writer
        if caller == OPERATOR:
            return f'"{caller}-{self._run}-{writer.changes}-{writer.reconciler.changes}"'
        own = [held for held in writer.state.slices.values() if held.record.tenant == caller]
        digest = sha256("".join(sorted(map(self.tag, own))).encode()).hexdigest()[:16]
        return f'"{caller}-{self._run}-{digest}"'

    def tag_of_events(self, caller: str) -> str:
        writer = self.writer
        count = writer.state.revision if caller == OPERATOR else writer.events_of[caller]
        return f'"{caller}-{self._run}-{writer.loads}-{count}"'

    def state(self, held: HeldSlice) -> wire.SliceState:
        """A ready slice whose connections a device has lost is shown as `repairing`."""
        state = held.record.state
        unlit = state == "ready" and self.writer.reconciler.unlit(held.record.name)
        return "repairing" if unlit else state

    def summary(self, held: HeldSlice) -> wire.SliceSummary:
        return wire.SliceSummary(
            name=held.name,
            tenant=held.record.tenant,
            shape=held.shape,
            state=self.state(held),
            generation=held.record.generation,
        )

    def slice(self, held: HeldSlice) -> bytes:
        """A `wire.WiredSlice` as JSON, since a large one has tens of thousands of circuits."""
        rest = {
            "reason": self._reason(held),
            "notice_s": held.terms.notice_s,
            "move": self._move(held),
        }
        rest["best_effort"] = held.record.best_effort
        return b"%b,%b" % (to_json(dict(self.summary(held)) | rest)[:-1], self._layout(held)[1:])

    def _chips_and_circuits(self, held: HeldSlice) -> object:
        record, names, size = held.record, self.names, self._geometry.server_chips
        placement = Listed(self._geometry, record.dims, record.chips, record.routes, None)
        routes = {**record.routes, **record.dead}
        lit = lit_ports(record.dims, routes) if self._geometry.equipment.torus else None
        share = bandwidth_share(record.dims, lit)
        if record.dead:
            whole = Listed(self._geometry, record.dims, record.chips, routes, lit)
            share = round(share * Detoured(whole, record.dead).share, 6)
        return {
            "bandwidth_share": share,
            "dead_links": [
                [names.chips[record.chips[at]] for at in (link.a, link.b)] for link in record.dead
            ],
            "chips": [
                {"id": names.chips[chip], "host": names.hosts[chip // size], "at": at}
                for chip, at in zip(
                    record.chips, _coordinates(record.dims, held.sides), strict=True
                )
            ],
            "circuits": [
                {
                    "ends": [names.chips[chip] for chip in circuit.ends],
                    "via": [names.servers[server] for server in circuit.via],
                }
                for circuit in placement.circuits()
            ],
        }

    def fault(self, name: str, fault: OpenFault) -> wire.FaultView:
        return wire.FaultView(
            id=name,
            part=self.names.part_name(fault.part),
            kind=fault.part.kind,
            since=fault.since_s,
            host=story.host_of(self.names, fault.part),
            reason=fault.reason,
            hits=list(map(self._hit, fault.hits)),
        )

    def drain(self, server: int) -> wire.DrainView:
        """A server is empty once no slice has a chip on it or a circuit through it."""
        hardware = rack, chips, _ = footprint(self._geometry, Part("server", server))
        slices = [
            wire.Resident(
                **dict(self.summary(held)),
                holds="chips" if touches(holds, (rack, chips, 0)) else "circuits",
                move=self._move(held),
                hindrance=held.terms.hindrance,
            )
            for held in self.writer.state.slices.values()
            if touches(holds := held.holds + held.record.retiring, hardware)
        ]
        slices.sort(key=lambda each: (each.tenant, each.name))
        name, host = self.names.servers[server], self.names.hosts[server]
        owners = list(self.writer.state.drains.get(server, ()))
        return wire.DrainView(
            server=name, host=host, owners=owners, empty=not slices, slices=slices
        )

    def _move(self, held: HeldSlice) -> wire.AnnouncedMove | None:
        moves = filter(None, (held.terms.move, self.writer.selectors.notices.get(held.record.name)))
        move = min(moves, key=lambda each: each.deadline_s, default=None)
        return wire.AnnouncedMove(reason=move.reason, deadline=move.deadline_s) if move else None

    def _hit(self, hit: wire.Hit) -> wire.Hit:
        """A store of schema 0002 did not note that a slice was deleted."""
        key = slice_key(hit.tenant, hit.name)
        known = key in self.writer.state.slices
        return hit if known else story.hit(self.names, key, "released", (), ())

    def _reason(self, held: HeldSlice) -> str | None:
        key, reconciler = held.record.name, self.writer.reconciler
        if held.record.state == "ready":
            return reconciler.unlit(key)
        if held.record.state != "broken":
            return reconciler.awaited(key)
        faults = [
            fault
            for _, fault in sorted(self.writer.state.faults.items())
            if touches(held.holds, footprint(self._geometry, fault.part))
        ]
        if faults:
            return story.why_broken(self.names, faults, held.terms.hindrance)
        awaited = reconciler.awaited(key) or "they are being read again"
        return f"the devices did not take its circuits ({awaited}): it comes back when they do"


def event(number: int, happening: Happening) -> wire.Event:
    return wire.Event.model_validate({"id": number, "by": happening.actor, **happening._asdict()})


def _coordinates(dims: Dims, sides: Dims) -> list[Dims]:
    """Each position of a placement, on the tenant's own axes. `switched` has no axes to turn."""
    for x, y, z in permutations(range(3)):
        if (dims[x], dims[y], dims[z]) == sides:
            return [(at[x], at[y], at[z]) for at in cells(dims)]
    return cells(sides)
