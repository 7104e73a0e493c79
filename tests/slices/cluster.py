"""A Controller that answers for the devices, and runs the checker after every event."""

from dataclasses import fields

from lightloom.control import events
from lightloom.control.audit import audit
from lightloom.control.controller import Controller
from lightloom.machine.parts import Part, parse_part, part_name
from lightloom.machine.shapes import Shape
from lightloom.machine.spec import ClusterSpec


class Cluster(Controller):
    def __init__(self, fabric="photonic", racks=1, **settings):
        super().__init__(ClusterSpec(fabric, racks=racks, **settings))

    @classmethod
    def of(cls, spec):
        return cls(**{each.name: getattr(spec, each.name) for each in fields(spec)})

    def send(self, event, answer=True):
        decision = self.handle(event)
        owed = list(decision.changes) if answer else []
        for action, tenant in owed:
            if action in ("placed", "repaired", "moved", "released"):
                reply = events.Unwired if action == "released" else events.Wired
                owed += self.handle(reply(tenant.name, tenant.generation)).changes
        assert audit(self) == []
        return decision

    def ask(self, name, size, **options):
        size = Shape.parse(size) if isinstance(size, str) else size
        return self.send(events.Allocate(name, self.request_for(size), **options))

    def fail(self, name, answer=True):
        return self.send(events.PartDown(name, parse_part(self.geometry, name)), answer)

    def servers(self, name):
        chips = self.slices[name].placement.chips()
        return {part_name(self.geometry, Part("server", chip // 4)) for chip in chips}


def actions(decision):
    return [(action, tenant.name) for action, tenant in decision.changes]
