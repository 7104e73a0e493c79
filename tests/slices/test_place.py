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
