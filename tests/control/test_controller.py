import random
from itertools import permutations, product

import pytest

from lightloom.control import events
from lightloom.machine.parts import Part
from lightloom.machine.shapes import Shape
from tests.slices.cluster import Cluster, actions
from tests.support import FABRICS


@pytest.mark.parametrize("fabric", FABRICS)
def test_sixty_four_one_chip_jobs_use_one_rack(fabric):
    cluster = Cluster(fabric, racks=64)
    for number in range(64):
        cluster.ask(str(number), 1)
    assert sum(map(bool, cluster.state.held_chips)) == 1


@pytest.mark.parametrize(
    ("asked", "given"), [(1, 1), (3, 4), (5, 8), (9, 12), (17, 24), (33, 48), (49, 64), (65, 128)]
)
def test_a_bare_count_rounds_up_to_the_next_legal_size(asked, given):
    assert Cluster("ocs", racks=8).request_for(asked).chips == given
    assert Cluster("switched", racks=8).request_for(asked).chips == asked


def test_the_most_cubic_shape_comes_first():
    cluster = Cluster("ocs", racks=8)
    assert [str(shape) for shape in cluster.request_for(16).shapes] == ["2x2x4", "1x4x4"]
    assert str(cluster.request_for(512).shapes[0]) == "8x8x8"


def test_what_could_never_fit_has_no_want():
    assert Cluster(racks=2, pods=4).request_for(129) is None
    assert Cluster(racks=2).request_for(Shape.parse("3x3x3")) is None
    assert Cluster("static", racks=8).request_for(Shape.parse("4x4x12")) is None
    assert Cluster("static", racks=8).request_for(3 * 64).chips == 4 * 64


@pytest.mark.parametrize(
    ("fabric", "racks", "torus"), [("ocs", 1, (2, 2, 4)), ("static", 4, (2, 4, 8))]
)
def test_a_baseline_finds_a_box_whenever_brute_force_does(fabric, racks, torus):
    chance, outcomes = random.Random(1), set()
    for _ in range(60):
        cluster = Cluster(fabric, racks=racks)
        free = {at for at in product(*map(range, torus)) if chance.random() < 0.7}
        servers = tuple(
            16 * (y // 2 + torus[1] // 2 * (z // 4)) + x + 2 * (y % 2) + 4 * (z % 4)
            for x, y, z in free
        )
        sides = chance.choice([(2, 2, 2), (2, 2, 4), (2, 4, 4), (1, 4, 4), (2, 3, 4)])
        exists = any(
            all(
                tuple((a + b) % n for a, b, n in zip(origin, step, torus, strict=True)) in free
                for step in product(range(x // 2), range(y // 2), range(z))
            )
            for x, y, z in permutations(sides)
            if x % 2 == y % 2 == 0
            for origin in free
        )
        assert bool(cluster.ask("a", Shape.of(*sides), servers=servers).changes) == exists
        outcomes.add(exists)
    assert outcomes == {True, False}


def test_photonic_stitches_servers_that_ocs_cannot_use():
    scattered = (0, 3, 5, 10)
    refusal = Cluster("ocs").ask("a", "2x2x4", servers=scattered).refusal
    assert (refusal.bottleneck, str(refusal.largest_fit)) == ("contiguity", "1x2x2")
    cluster = Cluster()
    cluster.ask("a", "2x2x4", servers=scattered)
    assert cluster.servers("a") == {"r0.s0", "r0.s3", "r0.s5", "r0.s10"}


def test_a_refusal_names_chips_fibers_or_switch_ports():
    cluster = Cluster()
    cluster.ask("a", 48)
    refusal = cluster.ask("b", 32).refusal
    assert (refusal.bottleneck, refusal.free_chips, refusal.largest_fit.chips) == ("chips", 16, 16)
    for part, bottleneck in [("r0.w0.p0", "switch ports"), ("r0.s0-s4.f0", "fibers")]:
        cluster = Cluster("ocs")
        cluster.fail(part)
        assert cluster.ask("a", 64).refusal.bottleneck == bottleneck


def test_freed_chips_stay_reserved_until_unwired():
    cluster = Cluster()
    cluster.ask("a", 64)
    cluster.send(events.Release("a"), answer=False)
    cluster.send(events.Unwired("a", generation=1))
    assert cluster.ask("b", 1).refusal
    cluster.send(events.Unwired("a", generation=2))
    assert actions(cluster.ask("b", 1)) == [("placed", "b")]


def test_an_answer_for_an_older_generation_is_ignored():
    cluster = Cluster()
    cluster.ask("a", 64)
    cluster.fail("r0.s5", answer=False)
    cluster.send(events.Wired("a", 1))
    cluster.send(events.WiringFailed("a", 1))
    assert cluster.slices["a"].state == "repairing"
    cluster.handle(events.WiringFailed("a", 2))
    assert cluster.slices["a"].state == "broken"
    cluster.send(events.Wired("a", 2))
    assert cluster.slices["a"].state == "ready"


def test_a_failed_server_is_swapped_for_the_spare_which_is_kept_until_the_slice_ends():
    cluster = Cluster()
    cluster.ask("a", 64)
    assert actions(cluster.fail("r0.s5")) == [("repaired", "a")]
    assert actions(cluster.send(events.PartUp("r0.s5"))) == []
    assert cluster.servers("a") == {f"r0.s{number}" for number in range(17) if number != 5}
    cluster.send(events.Release("a"))
    assert (cluster.state.free_chips, cluster.state.standby_chips) == (64, 4)


@pytest.mark.parametrize(
    ("shapes", "given"), [("cubic", "8x8x8"), ("flat", "4x8x16"), ("thin", "4x4x32")]
)
def test_a_setting_decides_how_a_bare_count_lays_out_its_racks(shapes, given):
    cluster = Cluster(racks=8, slice_shapes=shapes)
    assert str(cluster.request_for(512).shapes[0]) == given
    assert cluster.request_for(Shape.parse("8x8x8"))
    assert (
        str(Cluster("static", racks=8, slice_shapes=shapes).request_for(512).shapes[0]) == "8x8x8"
    )


def test_a_second_fault_during_a_repair_is_repaired_while_spares_last():
    cluster = Cluster(spare_servers=2)
    cluster.ask("a", 64)
    assert actions(cluster.fail("r0.s5", answer=False)) == [("repaired", "a")]
    assert actions(cluster.fail("r0.s10", answer=False)) == [("repaired", "a")]
    assert actions(cluster.fail("r0.s0", answer=False)) == [("broken", "a")]


def test_a_fault_with_nothing_to_swap_in_is_a_stated_refusal_until_the_part_returns():
    cluster = Cluster(spare_servers=0)
    cluster.ask("a", 64)
    decision = cluster.fail("r0.s5")
    assert actions(decision) == [("broken", "a")]
    assert "nothing free" in decision.reason
    assert actions(cluster.send(events.PartUp("r0.s5"))) == [("repaired", "a")]


def test_ocs_swaps_in_a_free_rack_and_static_cannot():
    cluster = Cluster("ocs", racks=3)
    cluster.ask("a", 128)
    assert actions(cluster.fail("r0.s5")) == [("repaired", "a")]
    assert {name[:2] for name in cluster.servers("a")} == {"r1", "r2"}
    cluster = Cluster("static", racks=3)
    cluster.ask("a", 64)
    assert actions(cluster.fail(min(cluster.servers("a")))) == [("broken", "a")]


def test_a_part_stays_down_until_its_last_fault_ends():
    cluster = Cluster("ocs")
    for fault in "xy":
        cluster.send(events.PartDown(fault, Part("server", 0)))
    cluster.send(events.PartUp("x"))
    assert not cluster.fits_healthy(cluster.request_for(64))
    cluster.send(events.PartUp("y"))
    assert cluster.fits_healthy(cluster.request_for(64))


def test_a_reservation_names_the_leavers_needed_and_keeps_others_out():
    cluster = Cluster("ocs", racks=2)
    for name, size in [("a", 64), ("b", 16), ("c", 16)]:
        cluster.ask(name, size)
    reservation = cluster.reserve(cluster.request_for(64), ["b", "c", "a"])
    assert reservation.leavers == 2
    assert cluster.ask("d", 1, avoid=reservation.holds).refusal
    assert cluster.ask("d", 1).changes
