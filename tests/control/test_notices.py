"""Announced moves, and searches that run apart from the Controller."""

import random
from collections import Counter

import pytest

from lightloom.control import events
from lightloom.machine.placement import Placement
from lightloom.machine.spec import ClusterSpec
from tests.control.histories import SMALL_RACKS, history
from tests.slices.cluster import Cluster, actions


def circuits(cluster):
    return {name: each.placement.circuits() for name, each in cluster.slices.items()}


@pytest.mark.parametrize("fabric", ["photonic", "ocs"])
@pytest.mark.parametrize("shape", ["1x1x2", "2x2x4", "4x4x4", "4x4x8"])
def test_a_move_agreed_at_once_is_the_one_that_the_twin_makes_without_notice(fabric, shape):
    twin, told = Cluster(fabric, 4), Cluster(fabric, 4)
    for cluster in (twin, told):
        cluster.ask("a", shape)
    told.send(events.Notice("a", True))
    before = circuits(told)
    assert actions(twin.send(events.Drain(0))) == [("moved", "a")]
    assert actions(told.send(events.Drain(0))) == [("announced", "a")]
    assert circuits(told) == before
    assert actions(told.send(events.Move("a"))) == [("moved", "a")]
    assert circuits(told) == circuits(twin)


def test_two_moves_are_not_announced_for_one_place_and_the_second_gets_it_if_the_first_ends():
    cluster = Cluster(spare_servers=0)
    for server in range(15):
        cluster.ask(f"s{server}", 4, servers=(server,))
        cluster.send(events.Notice(f"s{server}", True))
    assert actions(cluster.send(events.Drain(0))) == [("announced", "s0")]
    assert actions(cluster.send(events.Drain(1))) == []
    assert actions(cluster.send(events.Undrain(0))) == [("withdrawn", "s0"), ("announced", "s1")]


def test_a_slice_with_notice_moves_only_when_it_agrees_or_a_fault_is_under_it():
    seen = Counter()
    for spec in SMALL_RACKS:
        draw, told = random.Random(0), set()
        cluster = Cluster.of(spec)
        for event, _ in history(spec, 0, 150):
            steps = [event]
            if isinstance(event, events.Allocate):
                steps.append(events.Notice(event.name, True))
            server = draw.randrange(cluster.geometry.servers)
            steps += map(events.Undrain, sorted(cluster.outages.drains)[1:])
            steps += [events.Drain(server)] * (draw.random() < 0.3)
            steps += [events.Move(name) for name in sorted(told) if draw.random() < 0.3]
            for step in steps:
                before = {
                    name: (s.generation, s.placement, s.state) for name, s in cluster.slices.items()
                }
                seen.update(action for action, _ in actions(cluster.send(step)))
                for name in before.keys() & cluster.slices.keys():
                    generation, placement, state = before[name]
                    forced = state == "broken" or cluster.outages.breaks(placement.holds)
                    if cluster.slices[name].generation != generation and not forced:
                        assert step == events.Move(name) and name in told
                told = set(cluster.notices.announced)
    assert min(seen[action] for action in ("announced", "moved", "withdrawn", "repaired")) > 3


@pytest.mark.parametrize("spec", [*SMALL_RACKS[:2], ClusterSpec(racks=3)], ids=lambda spec: "")
def test_a_glance_and_a_search_find_what_the_controller_itself_would(spec):
    seen = Counter()
    for _, cluster in history(spec, 1, 100):
        for chips in (1, 4, 8, 16, 32, 64)[: 5 + (spec.racks == 3)]:
            event = events.Allocate("trial", cluster.request_for(chips))
            placed = cluster.fabric.place(cluster.state, event.request)
            glanced, found = cluster.glance(event), cluster.search(event)()
            assert isinstance(found, Placement) == bool(placed)
            for each in filter(None, (glanced, placed and found)):
                assert cluster.is_vacant(each) and each.circuits() == placed.circuits()
            seen[bool(glanced), bool(placed)] += 1
    assert seen[True, True] > 50 and seen[False, False] > 50
