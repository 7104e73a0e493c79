"""The exact program and the fast stitcher against brute force, on racks of four and six servers."""

import random
from collections import Counter
from itertools import combinations_with_replacement, permutations

import pytest

from lightloom.machine.checker import SliceView, check
from lightloom.machine.placement import InRack
from lightloom.machine.shapes import Shape
from lightloom.machine.spec import ClusterSpec
from lightloom.slices.exact import solve
from lightloom.slices.stitch import find_stitching, wiring_from
from lightloom.slices.templates import templates_for
from tests.slices.cluster import Cluster
from tests.support import geometry_of


def brute_force(rack, edges, tiles, servers, strands):
    """The least load of the busiest bundle over every seating and every path of every circuit."""
    spec, free, taken = rack.spec, Counter(), Counter()
    for pair, fibers in rack.bundles.items():
        for fiber in fibers if pair[0] != pair[1] else ():
            if all(strands >> strand & 1 for strand in fiber):
                free[pair, 1 + spec.switch_hops * (len(fiber) - 1)] += 1
            else:
                taken[pair] += 1

    def paths(via, goal, loss):
        if via[-1] == goal:
            yield ()
            return
        for pair, step in free:
            far = sum(pair) - via[-1]
            if via[-1] in pair and far not in via and loss + step <= spec.max_hops:
                yield from (((pair, step), *rest) for rest in paths((*via, far), goal, loss + step))

    loads = set()
    for seating in permutations(servers, tiles):
        uses = {()}
        for a, b, count in edges:
            ways = combinations_with_replacement(paths((seating[a],), seating[b], 0), count)
            added = [sum(way, ()) for way in ways]
            uses = {tuple(sorted(use + more)) for use in uses for more in added}
            uses = {use for use in uses if Counter(use) <= free}
        loads |= {max((taken + Counter(pair for pair, _ in use)).values()) for use in uses}
    return min(loads, default=None)


@pytest.mark.parametrize(
    ("rack_shape", "shape", "fibers", "max_hops"),
    [((2, 2, 3), "1x2x2", 4, 3), ((2, 2, 3), "1x2x3", 3, 2), ((2, 3, 2), "1x2x3", 4, 2)],
)
def test_the_exact_program_agrees_with_brute_force(rack_shape, shape, fibers, max_hops):
    spec = ClusterSpec(
        racks=1,
        rack_shape=rack_shape,
        server_shape=(2, 1, 1),
        fibers_per_pair=fibers + 1,
        max_hops=max_hops,
        spare_servers=0,
    )
    geometry, shape = geometry_of(spec), Shape.parse(shape)
    rack, chance, answers = geometry.rack, random.Random(3), []
    template = templates_for(rack, shape)[0]
    pattern = template.pattern
    for _ in range(14):
        servers = chance.sample(range(rack.servers), pattern.tiles + chance.randrange(2))
        chips, share = sum(map(rack.chips_of, servers)), chance.choice([0.3, 0.5, 0.7, 1])
        strands = sum(1 << at for at in range(len(rack.strands)) if chance.random() < share)
        answers.append(brute_force(rack, pattern.edges, pattern.tiles, servers, strands))
        exact = solve(rack, pattern, chips, strands)
        assert (exact.busiest, exact.proved) == (answers[-1], True)
        for found in (exact.stitching, find_stitching(rack, pattern, chips, strands)[0]):
            assert (found is None) == (answers[-1] is None)
            if found:
                wiring = wiring_from(rack, template, found)
                assert not wiring.strand_mask & ~strands and not wiring.chip_mask & ~chips
                assert (
                    check(geometry, [SliceView.of("a", shape, InRack(geometry, 0, wiring))]) == []
                )
    assert None in answers and len(set(answers)) > 2


def test_the_exact_setting_spreads_circuits_that_the_fast_one_keeps_together():
    def busiest(stitcher):
        cluster = Cluster(stitcher=stitcher)
        cluster.ask("a", 8, servers=(0, 3))
        vias = [circuit.via for circuit in cluster.slices["a"].placement.circuits()]
        steps = Counter(frozenset(via[at : at + 2]) for via in vias for at in range(len(via) - 1))
        return max(steps.values()), steps.total()

    # Servers 0 and 3 of a 4-cube have four paths with no bundle in common: 2, 2, 4 and 4 long.
    assert busiest("exact") == (1, 12)
    assert busiest("fast")[1] == 4 * 2
