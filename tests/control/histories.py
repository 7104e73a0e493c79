"""Seeded histories of requests and faults on full racks, and the exact program as their judge."""

import random
from collections import Counter
from functools import lru_cache
from itertools import count

from lightloom.control import events
from lightloom.machine.parts import Part
from lightloom.machine.spec import ClusterSpec
from lightloom.slices.exact import solve
from lightloom.slices.seating import pattern_of
from lightloom.slices.templates import templates_for
from tests.slices.cluster import Cluster

SMALL_RACKS = [
    ClusterSpec(racks=1, rack_shape=(4, 2, 4)),
    ClusterSpec(racks=2, rack_shape=(4, 2, 4), spare_servers=2),
    ClusterSpec(racks=1, rack_shape=(4, 2, 4), spare_fibers=2),
    ClusterSpec(racks=1, rack_shape=(4, 2, 4), spare_servers=2, max_hops=3),
]


def history(spec, seed, steps):
    """Keep a cluster full while its parts fail and return. Yield each event, and the cluster."""
    draw, names = random.Random(seed), map(str, count())
    cluster = Cluster.of(spec)
    geometry, faults = cluster.geometry, cluster.outages.faults
    sizes = [geometry.rack.chips >> halvings for halvings in (0, 0, 1, 1, 2, 2, 3, 4)]
    for _ in range(steps):
        chance, rack = draw.random(), draw.randrange(geometry.racks)
        if chance < 0.3:
            request = cluster.request_for(draw.choice(sizes))
            event = events.Allocate(next(names), request, explain=False)
        elif chance < 0.38 and cluster.slices:
            event = events.Release(draw.choice(list(cluster.slices)))
        elif draw.random() < len(faults) / (8 * geometry.racks):
            event = events.PartUp(draw.choice(list(faults)))
        else:
            (link,) = draw.choice(cluster.fabric.fallible_links()).parts
            parts = [
                Part("server", draw.randrange(geometry.servers), draw.random() < 0.2),
                Part("chip", draw.randrange(geometry.chips)),
                Part(link.kind, rack * geometry.strand_stride + link.index),
            ]
            event = events.PartDown(next(names), draw.choices(parts, (2, 1, 3))[0])
        cluster.send(event)
        yield event, cluster


def verdicts(spec, seed, steps):
    """Count the exact program's answers for each broken slice, once for each state of the racks."""
    found, seen = Counter(), set()
    for _, cluster in history(spec, seed, steps):
        for broken in (each for each in cluster.slices.values() if each.state == "broken"):
            case = (broken.name, _offers(cluster, broken))
            if case not in seen:
                seen.add(case)
                found[_verdict(cluster.geometry.rack, broken.placement.shape, case[1])] += 1
    return found


def _offers(cluster, broken):
    """All that is up and no other slice's in its own rack, and what is free in the others."""
    state, layout = cluster.state, cluster.geometry.rack
    offers = [(state.free[rack], state.free_strands(rack)) for rack in range(len(state.free))]
    ((rack, chips, strands),) = broken.placement.holds
    offers[rack] = (
        layout.all_chips & ~(state.held_chips[rack] & ~chips | state.blocked_chips[rack]),
        layout.all_strands & ~(state.held_strands[rack] & ~strands | state.blocked_strands[rack]),
    )
    return tuple(offers)


def _verdict(layout, shape, offers):
    if shape.chips < layout.server_chips:
        room = [chips & layout.chips_of(at) for chips, _ in offers for at in range(layout.slots)]
        return "missed" if max(map(int.bit_count, room)) >= shape.chips else "too few servers"
    roomy = [(layout.whole_servers(chips), strands) for chips, strands in offers]
    answers = [
        solve(layout, pattern, chips, strands)
        for chips, strands in roomy
        if chips.bit_count() >= shape.chips
        for pattern in _patterns(layout, shape)
    ]
    if not answers:
        return "too few servers"
    if any(answer.stitching for answer in answers):
        return "missed"
    return "proved impossible" if all(answer.proved for answer in answers) else "undecided"


@lru_cache
def _patterns(layout, shape):
    if shape.chips < layout.chips:
        return [template.pattern for template in templates_for(layout, shape)]
    intact = Cluster.of(layout.spec)
    intact.ask("a", shape)
    circuits = intact.slices["a"].placement.circuits()
    pairs = Counter(tuple(sorted((each.via[0], each.via[-1]))) for each in circuits)
    edges = tuple((a, b, n) for (a, b), n in sorted(pairs.items()) if a != b)
    return [pattern_of(layout.servers, edges)]
