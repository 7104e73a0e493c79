import pytest

from lightloom.control import events
from tests.slices.cluster import Cluster
from tests.support import FABRICS


@pytest.mark.parametrize("fabric", FABRICS)
def test_small_slices_leave_the_rest_of_a_rack_in_one_box(fabric):
    cluster = Cluster(fabric)
    for number, size in enumerate([1, 8, 4, 2, 16, 1]):
        cluster.ask(str(number), size)
    assert cluster.ask("half", 32).changes


@pytest.mark.parametrize("fabric", ["ocs", "photonic"])
def test_a_small_slice_goes_to_a_rack_that_is_no_longer_whole(fabric):
    cluster = Cluster(fabric, racks=3)
    cluster.fail("r1.s7")
    cluster.ask("a", 16)
    assert cluster.ask("b", 128).changes


def test_stitching_in_a_used_rack_comes_before_breaking_an_empty_one():
    cluster = Cluster(racks=2)
    for server in range(16):
        cluster.ask(str(server), 4, servers=(server,))
    for server in (0, 3, 5, 10):
        cluster.send(events.Release(str(server)))
    cluster.ask("a", 16)
    assert cluster.ask("b", 64).changes


def test_whole_racks_with_a_spare_on_standby_go_first():
    cluster = Cluster(racks=2)
    cluster.fail("r0.s16")
    cluster.ask("a", 64)
    assert "r1.s0" in cluster.servers("a")
    assert cluster.ask("b", 64).changes


def test_a_bare_count_gets_the_fastest_shape_that_its_servers_can_be_wired_as():
    cluster = Cluster()
    cluster.ask("a", 8, servers=(0, 1))
    assert str(cluster.slices["a"].placement.shape) == "2x2x2"


@pytest.mark.parametrize(
    "down", [["r0.s3"], ["r0.s0", "r0.s4", "r0.s9", "r0.s16"], ["r0.s1.c0"], ["r0.s0-s4.f1"]]
)
def test_spare_servers_stand_in_when_a_cube_is_placed(down):
    cluster = Cluster(spare_servers=4)
    for part in down:
        cluster.fail(part)
    assert cluster.fits_healthy(cluster.request_for(64))
    assert cluster.ask("a", 64).changes
    assert cluster.ask("b", 1).refusal


def test_one_spare_server_stands_in_for_chips_of_several_servers():
    cluster = Cluster()
    for part in ("r0.s1.c0", "r0.s6.c3", "r0.s11.c1"):
        cluster.fail(part)
    assert cluster.ask("a", 64).changes


@pytest.mark.parametrize("size", [1, 2, 4, 8, 16, 32])
def test_a_rack_with_a_server_down_holds_as_many_small_slices_as_an_intact_one(size):
    cluster = Cluster(spare_servers=2)
    cluster.fail("r0.s6")
    placed = [bool(cluster.ask(str(number), size).changes) for number in range(64 // size + 1)]
    assert placed == [True] * (64 // size) + [False]


def test_a_request_may_name_any_spare_server_in_place_of_one_that_is_down():
    cluster = Cluster(spare_servers=3)
    assert cluster.ask("a", 4, servers=(17,)).refusal
    cluster.fail("r0.s0")
    cluster.ask("a", 64, servers=(*range(1, 16), 17))
    assert cluster.servers("a") == {f"r0.s{number}" for number in (*range(1, 16), 17)}


def test_nothing_stands_in_with_repair_in_place_off():
    cluster = Cluster(repair_in_place=False)
    cluster.fail("r0.s3")
    assert cluster.ask("a", 64).refusal.free_chips == 60
