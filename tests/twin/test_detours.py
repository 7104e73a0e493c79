"""A torus routes round a dead link or switch, and large jobs span pods."""

import pytest

from lightloom.control.audit import audit
from lightloom.control.controller import Controller
from lightloom.control.events import Allocate, PartDown, PartUp, Together, Wired
from lightloom.machine.networks import Switch
from lightloom.machine.parts import Part, parse_part
from lightloom.machine.shapes import Shape
from lightloom.records import Job
from tests.twin.helpers import run, setup_of

TORI = ("static", "ocs", "photonic")
SPAN = {"cluster.pods": 2, "jobs.span_pods": True}


def running(fabric, racks, chips, settings=None):
    setup = setup_of(fabric, {"cluster.racks": racks, **(settings or {})})
    controller = Controller(setup.design.scale_up)
    controller.handle(Allocate("a", controller.request_for(chips)))
    controller.handle(Wired("a", 1))
    return controller


def actions(controller, event):
    found = [action for action, _ in controller.handle(event).changes]
    for name, each in controller.slices.items():
        if each.state == "repairing":
            controller.handle(Wired(name, each.generation))
    assert audit(controller) == []
    return found


def down(controller, name):
    return actions(controller, PartDown(name, parse_part(controller.geometry, name)))


def slowdown(controller):
    links = controller.fabric.network(controller.slices["a"].placement)
    return links.allreduce / Switch(links.chips, 300e9).allreduce


@pytest.mark.parametrize("fabric", ["static", "ocs"])
def test_a_cube_does_without_one_of_six_ports_until_the_fiber_is_mended(fabric):
    controller = running(fabric, 1, 64)
    assert down(controller, "r0.s0-s1.f0") == ["repaired"]
    assert slowdown(controller) == pytest.approx(6 / 5)
    assert actions(controller, PartUp("r0.s0-s1.f0")) == ["moved"]
    assert slowdown(controller) == pytest.approx(1)


def test_a_free_rack_is_better_than_a_detour():
    controller = running("ocs", 2, 64)
    assert down(controller, "r0.s0-s1.f0") == ["repaired"]
    assert [rack for rack, _, _ in controller.slices["a"].placement.holds] == [1]
    assert slowdown(controller) == pytest.approx(1)


@pytest.mark.parametrize("fabric", ["ocs", "photonic"])
def test_a_slice_of_a_whole_pod_survives_a_whole_switch_with_one_restart(fabric):
    controller = running(fabric, 8, 512)
    ports, causes = controller.fabric.fallible_switches(None)[7]
    assert (len(ports), causes) == (2 * 8, ("circuit_switch",))
    lost = Together(tuple(PartDown(str(at), port) for at, port in enumerate(ports)))
    assert actions(controller, lost) == ["repaired"]
    assert slowdown(controller) == pytest.approx(6 / 5)


def test_a_slice_breaks_when_no_way_round_is_left():
    controller = running("ocs", 1, 8, {"cluster.rack_shape": "2x2x2"})
    fibers = [f"r0.s0-s1.f{number}" for number in range(8)]
    assert down(controller, fibers[0]) == ["repaired"]
    for fiber in fibers[1:]:
        down(controller, fiber)
    assert controller.slices["a"].state == "broken"


@pytest.mark.parametrize("fabric", TORI)
def test_dead_switches_and_fibers_slow_a_job_and_do_not_stop_it(fabric):
    rates = {"faults.fiber_rate_per_day": 0.002, "faults.circuit_switch_rate_per_day": 0.002}
    result = run(fabric, [Job(0, 60 * 86_400, 128)], None, 2, rates)
    assert result.faults > 10
    assert result.wait_s.mean == 0
    assert 1 < result.makespan_s / run(fabric, [Job(0, 60 * 86_400, 128)], None, 2).makespan_s < 1.1


@pytest.mark.parametrize("fabric", [*TORI, "switched"])
def test_a_job_larger_than_a_pod_runs_only_if_jobs_may_span_pods(fabric):
    jobs = [Job(0, 1_000, 200)]
    assert run(fabric, jobs, None, 2, {"cluster.pods": 2}).jobs.rejected == 1
    assert run(fabric, jobs, None, 2, SPAN).jobs.finished == 1


def test_a_job_over_two_pods_pays_for_the_packet_network_by_hand():
    # Each server's NIC of 100 Gb/s is a sixteenth of a port for each of its chips.
    full, inside, outside = 127 / 128 / 6, 63 / 64 / 6, 1 / 2 / 64 * 16
    slowdown = (1 + (inside + outside) / full) / 2
    result = run("ocs", [Job(0, 1_000, 128)], None, 1, SPAN | {"domains.scale_out_gbps": 100})
    assert result.makespan_s == pytest.approx(700 + 300 * slowdown, rel=1e-4)


def test_a_job_that_fits_a_pod_is_not_split_nor_is_one_with_a_shape():
    assert run("ocs", [Job(0, 1_000, 128)], None, 2, SPAN).makespan_s == pytest.approx(1_000)
    assert run("ocs", [Job(0, 1, 256, Shape.parse("4x8x8"))], None, 2, SPAN).jobs.rejected == 1


def test_only_the_part_that_was_hit_is_repaired():
    controller = running("ocs", 3, 256, SPAN)
    before = controller.slices["a"].placement.parts
    hit = before[1].chip(0) // 4
    assert actions(controller, PartDown("f", Part("server", hit))) == ["repaired"]
    after = controller.slices["a"].placement.parts
    assert after[0] is before[0]
    assert hit * 4 not in after[1].chips()


def test_a_job_of_a_whole_pod_is_split_once_no_pod_is_whole():
    controller = Controller(setup_of("ocs", {"cluster.racks": 2} | SPAN).design.scale_up)
    for server in ("r0.s0", "r3.s0"):
        down(controller, server)
    assert actions(controller, Allocate("a", controller.request_for(128))) == ["placed"]
    assert sorted(rack for rack, _, _ in controller.slices["a"].placement.holds) == [1, 2]
