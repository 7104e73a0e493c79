from collections import Counter, defaultdict

import pytest

from lightloom.machine.placement import Placement
from tests.slices.cluster import Cluster


def placed(shape, fabric="ocs", racks=4):
    cluster = Cluster(fabric, racks=racks)
    cluster.ask("first", 4 if fabric == "static" else 64)
    cluster.ask("a", shape)
    return cluster.slices["a"].placement


def path_lengths(placement):
    """Steps between every two chips, by breadth-first search on the circuits."""
    neighbours = defaultdict(list)
    for circuit in placement.circuits():
        neighbours[circuit.ends[0]].append(circuit.ends[1])
        neighbours[circuit.ends[1]].append(circuit.ends[0])
    lengths = []
    for start in neighbours:
        steps, reached = {start: 0}, [start]
        for chip in reached:
            for far in neighbours[chip]:
                if far not in steps:
                    steps[far] = steps[chip] + 1
                    reached.append(far)
        assert len(steps) == len(neighbours)
        lengths += [steps[chip] for chip in reached[1:]]
    return lengths


@pytest.mark.parametrize(("shape", "chips", "ring_means"), [("4x4x8", 128, 4), ("4x8x8", 256, 5)])
def test_a_twisted_torus_has_shorter_paths_than_the_plain_one(shape, chips, ring_means):
    plain, twisted = (path_lengths(placed(shape + end, racks=5)) for end in ("", "-twisted"))
    # On a ring of even length n, the mean distance, to oneself included, is n / 4.
    assert sum(plain) == ring_means * chips**2
    assert len(twisted) == len(plain)
    assert sum(twisted) < sum(plain)
    assert max(twisted) < max(plain)


@pytest.mark.parametrize("shape", ["4x4x4", "4x4x12", "4x4x8-twisted"])
def test_whole_racks_use_each_of_their_ports_on_the_48_switches_once(shape):
    placement = placed(shape)
    pairs = [
        [placement.geometry.switch_port(strand) for strand in circuit.strands]
        for circuit in placement.circuits()
        if len(circuit.strands) == 2
    ]
    assert all(near[:2] == far[:2] for near, far in pairs)
    ports = Counter(port[1:] for pair in pairs for port in pair)
    own = [2 * rack + face for rack, _, _ in placement.holds for face in (0, 1)]
    assert ports == {(switch, port): 1 for switch in range(48) for port in own}


@pytest.mark.parametrize(("shape", "fabric"), [("4x4x8-twisted", "ocs"), ("4x4x8", "static")])
def test_looking_parts_up_agrees_with_walking_the_slice(shape, fabric):
    box = placed(shape, fabric)
    some = int("1001" * 100, 2)
    for rack in range(4):
        positions = box.positions_on(rack, some)
        assert sorted(positions) == Placement.positions_on(box, rack, some)
        assert set(box.links_at(positions)) == set(Placement.links_at(box, positions))
        assert set(box.links_on(rack, some)) == set(Placement.links_on(box, rack, some))
