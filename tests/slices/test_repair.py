import random
from dataclasses import replace
from itertools import permutations, product

import pytest

from lightloom.control import events
from lightloom.control.snapshot import SavedCluster, SliceRecord
from lightloom.machine.parts import Part, part_name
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
    full = filled(FULL_RACKS[fill])
    before = {name: wiring(full, name) for name in full.slices}
    for chip in range(64):
        cluster = filled(FULL_RACKS[fill])
        (hit,) = (name for name in before if chip in before[name][0])
        assert actions(cluster.send(events.PartDown("f", Part("chip", chip)))) == [
            ("repaired", hit)
        ]
        assert all(wiring(cluster, name) == before[name] for name in before if name != hit)
        assert all(chip in circuit.ends for circuit in changed(before[hit], cluster, hit))
        assert cluster.slices[hit].placement.lit == full.slices[hit].placement.lit


@pytest.mark.parametrize("part", ["r0.s0-s4.f1", "r0.s0-s12.f0", "r0.w7.p1"])
def test_a_failed_fiber_or_switch_port_changes_one_circuit(part):
    cluster = Cluster()
    cluster.ask("a", 64)
    before = wiring(cluster, "a")
    assert actions(cluster.fail(part)) == [("repaired", "a")]
    assert len(changed(before, cluster)) == 1
    assert actions(cluster.send(events.PartUp(part))) == []


def test_free_chips_come_before_the_spare_and_the_spare_before_a_free_rack():
    cluster = Cluster(racks=2)
    cluster.ask("a", 16)
    cluster.fail(min(cluster.servers("a")))
    assert "r0.s16" not in cluster.servers("a")
    assert cluster.state.free[1].bit_count() == 64
    cluster = Cluster(racks=2)
    cluster.ask("a", 64)
    cluster.fail("r0.s3")
    assert "r0.s16" in cluster.servers("a")
    cluster.fail("r0.s9")
    assert cluster.servers("a") == {f"r1.s{number}" for number in range(16)}
    assert cluster.state.held_chips[0] == 0


def test_a_slice_that_is_lost_whole_goes_to_another_rack_in_use_and_not_to_the_spare():
    cluster = Cluster(racks=2)
    for name, size in [("a", 4), ("b", 32), ("c", 16), ("d", 8), ("e", 4), ("f", 4)]:
        cluster.ask(name, size)
    assert actions(cluster.fail(*cluster.servers("a"))) == [("repaired", "a")]
    assert cluster.servers("a") < {f"r1.s{number}" for number in range(16)}


@pytest.mark.parametrize(
    ("shape", "racks", "servers"),
    [("4x4x8", 2, (0, 3, 6, 13)), ("4x4x12", 3, (1, 15)), ("4x8x8", 4, (0, 5, 15))],
)
def test_a_server_that_joins_two_racks_is_swapped_in_place(shape, racks, servers):
    for server in servers:
        cluster = Cluster(racks=racks)
        cluster.ask("a", shape)
        before = wiring(cluster, "a")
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


def narrowed():
    """Slice 0 has lost a chip, and its server has one fiber left to each neighbour."""
    cluster = Cluster(spare_fibers=1)
    for number in range(16):
        cluster.ask(str(number), 4)
    (server,) = cluster.servers("0")
    layout, number = cluster.geometry.rack, int(server[4:])
    for pair, fibers in layout.bundles.items():
        for fiber in fibers[1:] if number in pair else ():
            cluster.fail(part_name(cluster.geometry, Part("fiber", min(fiber))))
    cluster.fail("r0.s16.c0")
    # One fiber to each of four neighbours and the spare cannot carry a chip's six links.
    assert actions(cluster.fail(f"{server}.c0")) == [("repaired", "0")]
    assert 4 <= sum(cluster.slices["0"].placement.lit) < 6
    return cluster, f"{server}.c0"


def restarted(old, **settings):
    cluster = Cluster.of(replace(old.geometry.spec, **settings))
    cluster.restore(
        SavedCluster(list(map(SliceRecord.of, old.slices.values())), old.outages.faults)
    )
    return cluster


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("room", ["its chip", "the spare", "a neighbour"])
def test_a_narrowed_slice_is_widened_once_it_can_be(room, restart):
    cluster, fault = narrowed()
    cluster = restarted(cluster) if restart else cluster
    event = {"its chip": events.PartUp(fault), "the spare": events.PartUp("r0.s16.c0")}
    cluster.send(event.get(room, events.Release("9")))
    assert sum(cluster.slices["0"].placement.lit) == 6
    assert cluster.slices["0"].generation == 3


def test_a_retry_after_a_restart_moves_broken_and_narrowed_slices_to_new_racks():
    old, _ = narrowed()
    assert actions(old.fail(*old.servers("7"))) == [("broken", "7")]
    assert actions(restarted(old).send(events.Retry())) == []
    cluster = restarted(old, racks=2)
    assert actions(cluster.send(events.Retry())) == [("repaired", "7"), ("moved", "0")]
    assert {name[:2] for name in cluster.servers("7") | cluster.servers("0")} == {"r1"}


def test_the_order_of_faults_never_decides_whether_a_cube_is_repaired():
    for first, second in permutations((0, 2, 5, 7, 12, 15), 2):
        cluster = Cluster()
        cluster.ask("a", 64)
        cluster.fail(f"r0.s{first}")
        assert actions(cluster.fail(f"r0.s{second}")) == [("broken", "a")]
        assert actions(cluster.send(events.PartUp(f"r0.s{first}"))) == [("repaired", "a")]
        assert cluster.ask("newcomer", 4).refusal


def test_a_slice_leaves_the_spare_only_when_it_must_restart_anyway():
    cluster = Cluster()
    cluster.ask("a", 64)
    cluster.fail("r0.s0")
    assert actions(cluster.send(events.PartUp("r0.s0"))) == []
    assert actions(cluster.fail("r0.s0-s4.f1")) == []
    assert actions(cluster.fail("r0.s5-s9.f1")) == [("repaired", "a")]
    assert cluster.servers("a") == {f"r0.s{number}" for number in range(16)}


@pytest.mark.parametrize(("shape", "racks"), [("8x8x8", 8), ("4x4x8-twisted", 2)])
def test_with_spare_leads_any_one_server_is_replaced_in_place(shape, racks):
    """The checker holds each chip to the six links of its torus, so none has lost bandwidth."""
    intact = Cluster(racks=racks + 1, spare_leads=True)
    intact.ask("a", shape)
    intact.ask("other", 64)
    before, other = wiring(intact, "a"), wiring(intact, "other")
    for rack, server in product(range(racks), range(16)):
        cluster = Cluster(racks=racks + 1, spare_leads=True)
        for name, each in intact.slices.items():
            cluster.handle(events.Allocate(name, each.request))
        assert actions(cluster.fail(f"r{rack}.s{server}")) == [("repaired", "a")]
        chips, circuits = wiring(cluster, "a")
        assert {chip // 4 for chip in set(chips) ^ set(before[0])} == {
            17 * rack + server,
            17 * rack + 16,
        }
        assert len(circuits) == 3 * len(chips)
        assert len(set(circuits) - set(before[1])) == 20
        assert wiring(cluster, "other") == other


def test_with_spare_leads_every_rack_of_a_slice_may_have_a_server_down():
    draw = random.Random(0)
    for _ in range(5):
        cluster = Cluster(racks=8, spare_leads=True)
        for rack in range(8):
            cluster.fail(f"r{rack}.s{draw.choice([0, 1, 12, 13])}")
        assert actions(cluster.ask("a", "8x8x8")) == [("placed", "a")]


def test_a_spare_lead_fails_like_any_other_port():
    cluster = Cluster(racks=8, spare_leads=True)
    cluster.ask("a", "8x8x8")
    cluster.fail("r0.w7.p0")
    assert cluster.slices["a"].state == "ready"
    assert actions(cluster.fail("r0.w8.p2")) == []
    assert actions(cluster.fail("r0.w7.p2")) == [("repaired", "a")]


def test_an_interposer_that_outlives_its_server_keeps_its_leads_and_passes_circuits():
    cluster = Cluster(racks=8)
    cluster.ask("a", "8x8x8")
    assert actions(cluster.fail("r3.s5.chips")) == [("repaired", "a")]
    assert "r3.s5" not in cluster.servers("a")
    assert any(3 * 17 + 5 in circuit.via for circuit in wiring(cluster, "a")[1])
    assert actions(cluster.fail("r3.s5")) == [("broken", "a")]


def test_a_spare_that_comes_free_goes_to_a_broken_slice():
    cluster = filled([32, 32])
    cluster.fail(min(cluster.servers("0")))
    assert actions(cluster.fail(min(cluster.servers("1")))) == [("broken", "1")]
    cluster.send(events.Release("0"))
    assert cluster.slices["1"].state == "ready"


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
