from itertools import combinations, permutations, product
from math import factorial

import numpy as np
import pytest

from lightloom.control import events
from lightloom.machine.parts import Part
from lightloom.machine.shapes import Shape
from lightloom.slices.seating import best_seatings
from lightloom.slices.templates import templates_for
from tests.slices.cluster import Cluster
from tests.support import slowdown


def halves_up_to_symmetry():
    """Each choice of 8 of 16 servers that mirrors no earlier one, and its count of images."""
    mirrors = [
        [
            (x ^ flip_x) * (1 + swap) + (y ^ flip_y) * (2 - swap) + 4 * (z ^ 3 * flip_z)
            for z, y, x in product(range(4), range(2), range(2))
        ]
        for flip_x, flip_y, flip_z, swap in product((0, 1), repeat=4)
    ]
    seen = set()
    for servers in combinations(range(16), 8):
        if frozenset(servers) not in seen:
            images = {frozenset(mirror[at] for at in servers) for mirror in mirrors}
            seen |= images
            yield servers, len(images)


def test_any_half_of_a_rack_is_wired_as_2x4x4():
    wired = 0
    for servers, images in halves_up_to_symmetry():
        wired += images * bool(Cluster().ask("a", "2x4x4", servers=servers).changes)
    assert wired >= 0.99 * 12_870


@pytest.mark.parametrize("shape", ["2x2x3", "2x2x4", "2x3x4"])
def test_the_seatings_are_all_there_are_without_their_mirror_images(shape):
    pattern = templates_for(Cluster().geometry.rack, Shape.parse(shape))[0].pattern
    tiles = pattern.tiles

    def pairs(seating):
        return frozenset(frozenset((seating[a], seating[b])) for a, b, _ in pattern.edges)

    servers = list(range(tiles + 1))
    costs, spans = np.zeros((tiles, tiles + 1)), np.zeros((tiles + 1, tiles + 1))
    found = best_seatings(pattern, servers, costs, spans, factorial(tiles + 1)).tolist()
    assert {pairs(each) for each in found} == set(map(pairs, permutations(servers, tiles)))
    assert len(found) == len(set(map(pairs, found)))


def test_servers_out_of_reach_of_the_loss_budget_are_refused_for_fibers():
    # Server 11 is four steps from server 0: one in x, one in y and two in z.
    assert Cluster(max_hops=4).ask("a", 8, servers=(0, 11)).changes
    refusal = Cluster(max_hops=3).ask("a", 8, servers=(0, 11)).refusal
    assert (refusal.bottleneck, refusal.largest_fit) == ("fibers", Shape.parse("2x2x1"))


def with_free_chips(chips, **settings):
    cluster = Cluster(spare_servers=0, **settings)
    for chip in set(range(64)) - set(chips):
        cluster.handle(events.PartDown(str(chip), Part("chip", chip)))
    return cluster


@pytest.mark.parametrize(
    "chips", [(0, 4), (0, 1, 4, 5), (0, 1, 2, 20), (0, 1, 2, 3, 4, 5, 16, 17)], ids=str
)
def test_loose_chips_are_joined_at_full_bandwidth_where_fibers_allow(chips):
    cluster = with_free_chips(chips)
    cluster.ask("a", len(chips))
    got = cluster.slices["a"].placement
    assert sorted(got.chips()) == list(chips)
    assert slowdown(got.dims, got.lit) == pytest.approx(1)
    assert with_free_chips(chips, stitch=False).ask("a", len(chips)).refusal


def test_loose_chips_come_from_few_servers_near_each_other():
    cluster = with_free_chips([0, 1, 8, 12, 16, 17, 44, 45])
    cluster.ask("a", 4)
    assert cluster.servers("a") == {"r0.s0", "r0.s4"}
