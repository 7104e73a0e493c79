import pytest

from lightloom.cluster.parts import Part, part_name
from lightloom.control import events
from lightloom.control.snapshot import SliceRecord, Snapshot
from tests.slices.cluster import Cluster, actions


def wiring(cluster, name):
    placement = cluster.slices[name].placement
    return placement.chips(), placement.circuits()


def changed(before, cluster, name="a"):
    return set(before[1]) - set(wiring(cluster, name)[1])


def filled(sizes):
    cluster = Cluster()
    for number, size in enumerate(sizes):
        size, servers = size if isinstance(size, tuple) else (size, None)
        cluster.handle(events.Allocate(str(number), cluster.request_for(size), servers=servers))
        cluster.handle(events.Wired(str(number), 1))
    assert cluster.state.free_chips == 0
    return cluster


FULL_RACKS = {
    **{f"{size}s": [size] * (64 // size) for size in (1, 2, 4, 8, 16, 32, 64)},
    "mixed": [24, 12, 16, 4, 4, 2, 1, 1],
    "48 and 16": [48, 16],
    "stitched": [(16, (0, 3, 5, 10)), (8, (1, 14)), (8, (2, 12))] + [4] * 8,
}


@pytest.mark.parametrize("fill", FULL_RACKS)
def test_any_chip_of_a_full_rack_is_replaced_and_only_its_own_circuits_change(fill):
    cluster = filled(FULL_RACKS[fill])
    before = {name: wiring(cluster, name) for name in cluster.slices}
    for chip in range(64):
        (hit,) = (name for name in before if chip in before[name][0])
        lit = cluster.slices[hit].placement.lit
        assert actions(cluster.send(events.PartDown("f", Part("chip", chip)))) == [
            ("repaired", hit)
        ]
        assert all(wiring(cluster, name) == before[name] for name in before if name != hit)
        assert all(chip in circuit.ends for circuit in changed(before[hit], cluster, hit))
        assert cluster.slices[hit].placement.lit == lit
        for _, tenant in cluster.handle(events.PartUp("f")).changes:
            cluster.handle(events.Wired(tenant.name, tenant.generation))
        assert wiring(cluster, hit) == before[hit]


@pytest.mark.parametrize("part", ["r0.s0-s4.f1", "r0.s0-s12.f0", "r0.w7.p1"])
def test_a_failed_fiber_or_switch_port_changes_one_circuit(part):
    cluster = Cluster()
    cluster.ask("a", 64)
    before = wiring(cluster, "a")
    assert actions(cluster.fail(part)) == [("repaired", "a")]
    assert len(changed(before, cluster)) == 1
    cluster.send(events.PartUp(part))
    assert wiring(cluster, "a") == before


def test_free_chips_come_before_the_spare_and_the_spare_before_a_free_rack():
    cluster = Cluster(racks=2)
    cluster.ask("a", 16)
    cluster.fail(min(cluster.servers("a")))
    assert cluster.state.standby_chips == 8
    assert cluster.state.free[1].bit_count() == 64
    cluster = Cluster(racks=2)
    cluster.ask("a", 64)
    cluster.fail("r0.s3")
    assert "r0.s16" in cluster.servers("a")
    cluster.fail("r0.s9")
    assert cluster.servers("a") == {f"r1.s{number}" for number in range(16)}
    assert cluster.state.standby_chips == 8


def test_a_slice_that_is_lost_whole_goes_to_another_rack_in_use_and_not_to_the_spare():
    cluster = Cluster(racks=2)
    for name, size in [("a", 4), ("b", 32), ("c", 16), ("d", 8), ("e", 4), ("f", 4)]:
        cluster.ask(name, size)
    assert actions(cluster.fail(*cluster.servers("a"))) == [("repaired", "a")]
    assert cluster.state.standby_chips == 8


@pytest.mark.parametrize(
    ("shape", "racks", "servers"),
    [("4x4x8", 2, (0, 3, 6, 13)), ("4x4x12", 3, (1, 15)), ("4x8x8", 4, (0, 5, 15))],
)
def test_a_server_that_joins_two_racks_is_swapped_in_place(shape, racks, servers):
    cluster = Cluster(racks=racks)
    cluster.ask("a", shape)
    before = wiring(cluster, "a")
    for server in servers:
        assert actions(cluster.fail(f"r1.s{server}")) == [("repaired", "a")]
        lost = set(before[0]) - set(wiring(cluster, "a")[0])
        circuits = changed(before, cluster)
        pushed_aside = [each for each in circuits if lost.isdisjoint(each.ends)]
        crossing = [
            each
            for each in circuits
            if len({chip // cluster.geometry.chip_stride for chip in each.ends}) == 2
        ]
        # A cut link between racks needs a port in each, and a ring that gives way frees two.
        assert len(crossing) <= len(pushed_aside) <= len(crossing) + 1
        cluster.send(events.PartUp(f"r1.s{server}"))
        assert wiring(cluster, "a") == before


def test_where_every_switch_port_joins_racks_only_a_chip_is_swapped_in_place():
    cluster = Cluster(racks=9)
    cluster.ask("a", "8x8x8")
    cluster.fail("r2.s0.c0")
    assert "r2.s16" in cluster.servers("a")
    cluster.fail("r3.s5")
    assert {name[:2] for name in cluster.servers("a")} == {f"r{n}" for n in range(9) if n != 3}


def test_swapping_a_rack_out_frees_the_spare_fibers_that_its_neighbour_lent():
    cluster = Cluster(racks=3)
    cluster.ask("a", "4x4x8")
    cluster.fail("r0.s0")
    assert actions(cluster.fail("r0.s6")) == [("repaired", "a")]
    assert cluster.state.held_strands == [0, *[cluster.geometry.rack.torus_strands] * 2]


def test_a_repair_narrows_the_slice_if_it_must_and_widens_it_when_the_part_returns():
    cluster = Cluster(spare_fibers=1)
    for number in range(16):
        cluster.ask(str(number), 4)
    (server,) = cluster.servers("0")
    layout, number = cluster.geometry.rack, int(server[4:])
    for pair, fibers in layout.bundles.items():
        for fiber in fibers[1:] if number in pair else ():
            cluster.fail(part_name(cluster.geometry, Part("fiber", min(fiber))))
    before = wiring(cluster, "0")
    # One fiber to each of four neighbours and the spare cannot carry a chip's six links.
    assert actions(cluster.fail(f"{server}.c0")) == [("repaired", "0")]
    assert 4 <= sum(cluster.slices["0"].placement.lit) < 6
    cluster.send(events.PartUp(f"{server}.c0"))
    assert wiring(cluster, "0") == before


def test_the_spare_is_given_back_while_another_fault_still_needs_spare_fibers():
    cluster = Cluster()
    cluster.ask("a", 64)
    cluster.fail("r0.s0-s4.f1")
    cluster.fail("r0.s10.c1")
    assert actions(cluster.send(events.PartUp("r0.s10.c1"))) == [("moved", "a")]
    assert cluster.state.standby_chips == 4


def test_a_spare_that_comes_free_goes_to_a_broken_slice():
    cluster = filled([32, 32])
    cluster.fail(min(cluster.servers("0")))
    assert actions(cluster.fail(min(cluster.servers("1")))) == [("broken", "1")]
    cluster.send(events.Release("0"))
    assert cluster.slices["1"].state == "repairing"


def test_a_drain_moves_work_and_circuits_off_a_server_and_keeps_it_empty():
    cluster = Cluster()
    cluster.ask("a", 8, servers=(0, 8))
    passed = next(each.via[1] for each in wiring(cluster, "a")[1] if len(each.via) > 2)
    for server in (passed, 0):
        assert actions(cluster.send(events.Drain(server))) == [("moved", "a")]
        assert not any(server in each.via for each in wiring(cluster, "a")[1])
    assert cluster.ask("b", 4, servers=(0,)).refusal
    cluster.send(events.Undrain(0))
    assert cluster.ask("b", 4, servers=(0,)).changes


def test_a_repair_between_racks_is_undone_after_a_restart():
    old, cluster = Cluster(racks=2), Cluster(racks=2)
    old.ask("a", "4x4x8")
    before = wiring(old, "a")
    old.fail("r0.s0")
    cluster.restore(Snapshot([SliceRecord.of(old.slices["a"])], old.outages.faults))
    cluster.send(events.PartUp("r0.s0"))
    assert wiring(cluster, "a") == before
