"""Random requests, releases, faults and wiring answers, with the checker run after each."""

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from lightloom.control import events
from lightloom.control.audit import audit
from lightloom.control.controller import Controller
from lightloom.control.snapshot import SavedCluster, SliceRecord
from lightloom.machine.fat_tree import FatTree
from lightloom.machine.parts import Part
from lightloom.machine.rack import bits
from lightloom.machine.shapes import Shape
from lightloom.machine.spec import ClusterSpec, DomainSpec, LinkRates
from tests.support import FABRICS

SIZES = [1, 1, 2, 3, 4, 4, 8, 8, 12, 16, 24, 32, 48, 64, 128]
SHAPES = [Shape.parse(text) for text in ("1x2x4", "1x4x4", "2x2x3", "4x4x8-twisted")]
PICK = st.integers(0, 10**6)


def pick(items, number):
    items = list(items)
    return items[number % len(items)]


def outcome(decision):
    return decision.reason, [
        (action, each.name, each.state, each.generation, sorted(each.retiring))
        + ((each.placement.circuits(),) if action in ("repaired", "moved") else ())
        + tuple(sorted(each.placement.holds))
        for action, each in decision.changes
    ]


class Cluster(RuleBasedStateMachine):
    def __init__(self, spec):
        super().__init__()
        self.spec = spec
        self.controller = Controller(spec)
        fabric = self.controller.fabric
        tree = FatTree(fabric.nics, 8, rails=4) if fabric.nics else None
        self.switches = fabric.fallible_switches(tree)
        self.restored = None
        self.owed = []
        self.count = 0

    def send(self, event):
        before = {name: each.placement for name, each in self.controller.slices.items()}
        decision = self.controller.handle(event)
        for action, tenant in decision.changes:
            before.pop(tenant.name, None)
            if action in ("placed", "repaired", "moved", "released"):
                self.owed.append((action, tenant.name, tenant.generation))
        assert all(self.controller.slices[name].placement is was for name, was in before.items())
        if self.restored:
            assert outcome(self.restored.handle(event)) == outcome(decision)
        return decision

    @rule(sizes=st.lists(st.sampled_from(SIZES + SHAPES), min_size=1, max_size=4))
    def request(self, sizes):
        for size in sizes:
            self.count += 1
            if request := self.controller.request_for(size):
                decision = self.send(events.Allocate(f"job{self.count}", request))
                assert bool(decision.changes) != bool(decision.refusal)

    @precondition(lambda self: self.controller.slices)
    @rule(which=PICK)
    def release(self, which):
        self.send(events.Release(pick(self.controller.slices, which)))

    @precondition(lambda self: self.owed)
    @rule(which=PICK, works=st.booleans())
    def answer_one(self, which, works):
        action, name, generation = self.owed.pop(which % len(self.owed))
        wiring = events.Wired if works else events.WiringFailed
        self.send((events.Unwired if action == "released" else wiring)(name, generation))

    @rule()
    def answer_all(self):
        while self.owed:
            self.answer_one(0, works=True)

    @precondition(lambda self: self.controller.slices)
    @rule(kind=st.sampled_from(["chip", "server", "strand", "drain"]), which=PICK, where=PICK)
    def hit_a_slice(self, kind, which, where):
        geometry = self.controller.geometry
        placement = pick(self.controller.slices.values(), which).placement
        chip = pick(placement.chips(), where)
        strands = [strand for route in placement.routes().values() for strand in route]
        self.count += 1
        if kind == "drain":
            self.send(events.Drain(chip // geometry.server_chips))
            return
        part = Part("chip", chip)
        if kind == "strand" and geometry.equipment.uplinks:
            part = Part("switch port", chip)
        if kind == "server":
            part = Part("server", chip // geometry.server_chips)
        elif kind == "strand" and strands:
            strand = pick(strands, where)
            port = geometry.switch_port(strand)
            part = Part("switch port" if port and port[2] % 2 else "fiber", strand)
            if part.kind == "switch port" and not geometry.has_switches:
                part = Part("fiber", strand - 1)
        self.send(events.PartDown(f"fault{self.count}", part))

    @precondition(lambda self: self.switches)
    @rule(which=PICK)
    def fail_a_whole_switch(self, which):
        self.count += 1
        parts = enumerate(pick(self.switches, which).parts)
        lost = tuple(events.PartDown(f"fault{self.count}.{at}", part) for at, part in parts)
        self.send(events.Together(lost))

    @rule(which=PICK)
    def fail_any_server(self, which):
        self.count += 1
        part = Part("server", which % self.controller.geometry.servers)
        self.send(events.PartDown(f"fault{self.count}", part))

    @precondition(lambda self: self.controller.outages.faults)
    @rule(which=PICK)
    def mend(self, which):
        self.send(events.PartUp(pick(self.controller.outages.faults, which)))

    @precondition(lambda self: self.controller.outages.drains)
    @rule(which=PICK)
    def undrain(self, which):
        self.send(events.Undrain(pick(sorted(self.controller.outages.drains), which)))

    # Only a replay has domains and split slices, and it stores nothing.
    @precondition(lambda self: not (self.spec.fabric == "domains" or self.spec.span_pods))
    @rule()
    def restore_a_copy_that_must_decide_alike_from_now_on(self):
        old, new = self.controller, Controller(self.spec)
        # A store gives its rows back in an order of its own.
        records = [SliceRecord.of(tenant) for tenant in reversed(old.slices.values())]
        new.restore(SavedCluster(records, old.outages.faults, sorted(old.outages.drains)))
        assert vars(new.state) | {"geometry": 0} == vars(old.state) | {"geometry": 0}
        for name, tenant in old.slices.items():
            assert new.slices[name].placement.circuits() == tenant.placement.circuits()
            assert new.slices[name].placement.lit == pytest.approx(tenant.placement.lit)
        self.restored = new

    @rule()
    def retry(self):
        self.send(events.Retry())

    @invariant()
    def the_checker_passes(self):
        assert audit(self.controller) == []

    @invariant()
    def what_is_held_is_what_the_slices_use(self):
        geometry, state = self.controller.geometry, self.controller.state

        def numbers(masks, stride):
            return [rack * stride + bit for rack, mask in masks for bit in bits(mask)]

        chips, strands = [], []
        for tenant in self.controller.slices.values():
            chips += tenant.placement.chips()
            strands += [each for route in tenant.placement.routes().values() for each in route]
            if geometry.equipment.uplinks:
                own = tenant.placement.chips()
                spans = len({chip // self.spec.domain_chips for chip in own}) > 1
                strands += own * spans
            chips += numbers([hold[:2] for hold in tenant.retiring], geometry.chip_stride)
            strands += numbers([hold[::2] for hold in tenant.retiring], geometry.strand_stride)
        assert sorted(chips) == numbers(enumerate(state.held_chips), geometry.chip_stride)
        assert sorted(strands) == numbers(enumerate(state.held_strands), geometry.strand_stride)
        blocked = numbers(enumerate(state.blocked_chips), geometry.chip_stride)
        unused = geometry.chips - len({*chips, *blocked})
        assert state.free_chips + state.standby_chips == unused


SPECS = [
    *(ClusterSpec(fabric, racks=3) for fabric in FABRICS),
    ClusterSpec("photonic", racks=1),
    ClusterSpec("photonic", racks=4, spare_leads=True, spare_fibers=2),
    ClusterSpec("photonic", racks=2, pods=2, spare_servers=2, max_hops=3, fibers_per_pair=6),
    ClusterSpec("photonic", racks=2, rack_shape=(4, 2, 4), turn_ports=False),
    ClusterSpec("static", racks=4, pods=2),
    DomainSpec(4, 72, 4),
    DomainSpec(24, 8, 8),
    DomainSpec(8, 16, 4, LinkRates(outer_bytes_per_s=300e9)),
    *(
        ClusterSpec(fabric, 1 + (fabric == "ocs"), 3, span_pods=True, detours=True)
        for fabric in FABRICS[1:]
    ),
]


@pytest.mark.parametrize("spec", SPECS, ids=lambda spec: f"{spec.fabric}-{spec.chips}")
def test_no_sequence_of_events_breaks_a_rule(spec):
    run_state_machine_as_test(
        lambda: Cluster(spec),
        settings=settings(
            max_examples=15,
            stateful_step_count=60,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        ),
    )
