"""Collectives, against routing every flow by hand and against published measurements."""

import csv
from collections import Counter, defaultdict
from itertools import product
from math import prod

import pytest

from lightloom.fabrics import build_fabric
from lightloom.machine.chips import CHIPS
from lightloom.machine.networks import Switch, Tiers, Torus
from lightloom.machine.shapes import Shape
from lightloom.machine.spec import ClusterSpec
from lightloom.studies.morphlux import with_slice

COLLECTIVES = ("all_reduce", "gather", "all_to_all", "send")


def torus(dims, closed=True):
    return Torus(dims, tuple(2 if closed and side > 2 else 2 - 2 / side for side in dims), 1)


def busiest_link(dims, closed, group_of=lambda chip: 0):
    """Route every pair of a group hop by hop, an axis at a time, with ties split evenly."""
    chips, loads = list(product(*map(range, dims))), Counter()
    size = sum(group_of(chip) == group_of(chips[0]) for chip in chips)
    for source, target in product(chips, chips):
        at = list(source)
        for axis, side in enumerate(dims if group_of(source) == group_of(target) else ()):
            ahead = (target[axis] - at[axis]) % side
            ways = {1: ahead, -1: side - ahead}
            if closed and side > 2:
                ways = {way: hops for way, hops in ways.items() if hops == min(ways.values())}
            else:
                ways = {1 if target[axis] > at[axis] else -1: abs(target[axis] - at[axis])}
            for way, hops in ways.items():
                for hop in range(hops):
                    place = (*at[:axis], (at[axis] + way * hop) % side, *at[axis + 1 :])
                    loads[place, axis, way] += 1 / len(ways) / size
            at[axis] = target[axis]
    return max(loads.values())


@pytest.mark.parametrize("closed", [False, True])
@pytest.mark.parametrize("dims", [(2, 2, 1), (2, 2, 3), (2, 4, 4), (4, 4, 4), (1, 5, 8)])
def test_forwarding_takes_as_long_as_the_busiest_link_of_a_routed_exchange(dims, closed):
    time = torus(dims, closed).cost("all_to_all", prod(dims)).time
    assert time == pytest.approx(busiest_link(dims, closed))


@pytest.mark.parametrize(
    ("size", "stride", "group_of"),
    [
        (4, 1, lambda chip: (chip[0] // 4, chip[1])),
        (8, 1, lambda chip: chip[1]),
        (4, 2, lambda chip: (chip[0] % 2, chip[1])),
        (16, 2, lambda chip: chip[0] % 2),
    ],
)
def test_groups_share_the_links_that_they_cross(size, stride, group_of):
    time = torus((8, 4, 1)).cost("all_to_all", size, stride).time
    assert time == pytest.approx(busiest_link((8, 4, 1), True, group_of))


def shortest_path_load(placement):
    """The busiest link, with every pair's flow spread over the shortest paths of the real links."""
    chips, neighbours, loads = prod(placement.dims), defaultdict(list), Counter()
    for link in placement.links():
        neighbours[link.a].append(link.b)
        neighbours[link.b].append(link.a)
    for source in range(chips):
        depth, paths, order = {source: 0}, Counter({source: 1}), [source]
        for chip in order:
            for far in neighbours[chip]:
                if far not in depth:
                    depth[far] = depth[chip] + 1
                    order.append(far)
                paths[far] += paths[chip] * (depth[far] > depth[chip])
        flows = dict.fromkeys(order, 1 / chips)
        for chip in reversed(order):
            for near in (each for each in neighbours[chip] if depth[each] < depth[chip]):
                flows[near] += flows[chip] * paths[near] / paths[chip]
                loads[near, chip] += flows[chip] * paths[near] / paths[chip]
    return max(loads.values())


@pytest.mark.parametrize(("shape", "measured"), [("4x4x8", 1.63), ("4x8x8", 1.31)])
def test_a_twist_gains_what_tpu_v4_measured(shape, measured):
    times, spec = [], ClusterSpec("ocs")
    for each in map(Shape.parse, (shape, f"{shape}-twisted")):
        placement = with_slice(spec, each).slices["slice"].placement
        network = build_fabric(spec).network(placement)._replace(port_bytes_per_s=1)
        times.append(network.cost("all_to_all", each.chips).time)
        assert times[-1] == pytest.approx(shortest_path_load(placement))
    assert times[0] / times[1] == pytest.approx(measured, rel=0.1)


def test_a_twisted_short_axis_is_no_ring_on_its_own():
    plain, twisted = (Torus((4, 4, 8), (2, 2, 2), 1, twisted=twist) for twist in (False, True))
    assert (plain.cost("gather", 4).time, twisted.cost("gather", 4).time) == (3 / 8, 3 / 4)
    assert plain.cost("all_reduce", 128).time == twisted.cost("all_reduce", 128).time


def test_a_gather_is_as_quick_as_the_worst_placed_chip_can_receive():
    assert torus((4, 4, 4)).cost("gather", 64).time == pytest.approx(63 / 64 / 6)
    assert torus((2, 2, 1)).cost("gather", 4).time == pytest.approx(3 / 4 / 2)
    assert Torus((2, 2, 1), (3, 3, 0), 1).cost("gather", 4).time == pytest.approx(3 / 4 / 6)


def test_two_tiers_by_hand():
    servers = Tiers(Switch(8, 6), 4, outer_bytes_per_s=0.5)
    # Each server must get the other three's parts, through 8 links; an all-to-all has no such gain.
    assert servers.cost("gather", 32).outer == pytest.approx(3 / 4 / 8 / 0.5)
    assert servers.cost("all_to_all", 32).outer == pytest.approx(3 / 4 / 0.5)
    assert servers.cost("all_reduce", 4, stride=8).time == pytest.approx(2 * 3 / 4 / 0.5)
    assert servers.cost("send", 4, stride=8).time == pytest.approx(1 / 0.5)
    assert servers.cost("all_reduce", 8) == Switch(8, 6).cost("all_reduce", 8)


@pytest.mark.parametrize("collective", COLLECTIVES)
@pytest.mark.parametrize(("size", "stride"), [(64, 1), (8, 1), (16, 4), (8, 8)])
def test_two_equal_tiers_are_one_switch(collective, size, stride):
    tiers, switch = Tiers(Switch(8, 6), 8, 6), Switch(64, 6)
    assert tiers.cost(collective, size, stride).time == pytest.approx(
        switch.cost(collective, size, stride).time
    )


def test_tiers_of_equal_bandwidth_are_as_quick_as_one_switch():
    assert Tiers(Switch(8, 6), 8, 6).allreduce == pytest.approx(Switch(64, 6).allreduce)


def test_uneven_parts_are_held_up_by_the_smaller():
    # 128 chips as 72 and 56. Half of the message leaves each domain, through at least 56 NICs.
    uneven = Tiers(Switch(8, 6), 16, 0.5, spanned=2, least_chips=56)
    assert uneven.cost("gather", 128).outer == pytest.approx(1 / 2 / 56 / 0.5)
    assert uneven.cost("gather", 16, stride=8).outer == pytest.approx(1 / 2 / 7 / 0.5)
    # The second stage of 64 has 8 chips in one domain, and 56 in the other.
    assert uneven.cost("gather", 64).outer == pytest.approx(1 / 2 / 8 / 0.5)
    assert uneven.cost("all_to_all", 128).outer == pytest.approx(72 / 128 / 0.5)


@pytest.mark.parametrize(
    ("chip", "dataset", "domain", "chips"),
    [
        ("H100", "ultrascale", 8, 16),
        ("B200", "ml-engineering", 8, 32),
        ("GB200", "coreweave", 72, 144),
    ],
)
def test_an_allreduce_over_a_few_domains_slows_as_measured(data, chip, dataset, domain, chips):
    with (data / "measured/collectives.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["op"] == "all_reduce"]
    inside, across = (
        max(
            float(row["busbw_GBps"])
            for row in rows
            if (row["dataset"], row["accelerator"], row["ranks"]) == (dataset, chip, str(ranks))
        )
        for ranks in (domain, chips)
    )
    rate = CHIPS[chip].scale_up_bytes_per_s
    links = Tiers(Switch(domain, rate), chips // domain, 400e9 / 8)
    assert links.allreduce / Switch(chips, rate).allreduce == pytest.approx(
        inside / across, rel=0.06
    )


def test_no_collective_beats_the_ports_of_a_chip():
    networks = [
        torus((4, 4, 8)),
        torus((2, 3, 4), False),
        Torus((4, 8, 8), (2, 2, 2), 1, twisted=True),
    ]
    for network, collective, size in product(networks, COLLECTIVES[:3], (2, 4, 8, 24)):
        for layout in range(network.layouts):
            assert network.cost(collective, size, 1, layout).time >= (size - 1) / size / 6
