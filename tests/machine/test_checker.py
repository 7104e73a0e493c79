"""The checker must reject each kind of fault, planted in a state that it accepts."""

from dataclasses import replace

import pytest

from lightloom.control.controller import Controller
from lightloom.control.events import Allocate
from lightloom.machine.checker import SliceView, check
from lightloom.machine.parts import Part
from lightloom.machine.shapes import Shape
from lightloom.machine.spec import ClusterSpec, DomainSpec
from tests.support import geometry_of


def placed(text, fabric="photonic", servers=None, **settings):
    spec = ClusterSpec(fabric, **{"racks": 4} | settings)
    controller = Controller(DomainSpec(4, 72, 4) if fabric == "domains" else spec)
    shape = Shape.parse(text)
    controller.handle(Allocate("a", controller.request_for(shape), servers=servers))
    view = SliceView.of("a", shape, controller.slices["a"].placement)
    assert check(controller.geometry, [view]) == []
    return controller.geometry, view


def rules(geometry, *views, down=()):
    return {violation.rule for violation in check(geometry, views, down)}


def with_circuit(view, old, **changes):
    circuits = [replace(old, **changes) if each == old else each for each in view.circuits]
    return replace(view, circuits=circuits)


def on_fiber(view):
    return [circuit for circuit in view.circuits if circuit.strands]


def test_a_chip_in_two_slices():
    geometry, view = placed("1x1x1")
    assert rules(geometry, view, replace(view, name="b")) == {"chip"}


def test_a_port_in_two_circuits_or_a_seventh_port():
    geometry, view = placed("1x1x2")
    first, second = view.circuits[:2]
    assert rules(geometry, with_circuit(view, first, ports=second.ports)) == {"port"}
    assert rules(geometry, with_circuit(view, first, ports=(6, 6))) == {"port"}


def test_a_fiber_in_two_circuits_or_one_that_does_not_exist():
    geometry, view = placed("2x2x2")
    first, second = on_fiber(view)[:2]
    assert rules(geometry, with_circuit(view, first, strands=second.strands)) == {"fiber"}
    assert rules(geometry, with_circuit(view, first, strands=(10**6,))) == {"fiber"}


def test_a_circuit_with_no_fiber_or_with_one_between_other_servers():
    geometry, view = placed("2x2x2")
    first = on_fiber(view)[0]
    assert rules(geometry, with_circuit(view, first, strands=())) == {"path"}
    elsewhere = (first.strands[0] + geometry.strand_stride,)
    assert rules(geometry, with_circuit(view, first, strands=elsewhere)) == {"path"}


def test_a_circuit_that_enters_one_switch_and_leaves_another():
    geometry, view = placed("4x4x4")
    wraps = [each for each in on_fiber(view) if len(each.strands) == 2]
    first, second = [each for each in wraps if each.via == wraps[0].via][:2]
    view = with_circuit(view, first, strands=(first.strands[0], second.strands[1]))
    view = with_circuit(view, second, strands=(second.strands[0], first.strands[1]))
    assert rules(geometry, view) == {"path"}


def test_a_circuit_past_the_loss_budget():
    geometry, view = placed("2x2x2", servers=(0, 11))
    assert rules(geometry_of(replace(geometry.spec, max_hops=3)), view) == {"hops"}


@pytest.mark.parametrize("fabric", ["ocs", "photonic"])
def test_any_missing_link_of_a_torus(fabric):
    geometry, view = placed("4x4x4", fabric)
    for gone in view.circuits[::7]:
        rest = [circuit for circuit in view.circuits if circuit != gone]
        assert rules(geometry, replace(view, circuits=rest)) == {"torus"}


def test_chips_out_of_place_or_a_torus_other_than_the_one_asked_for():
    geometry, view = placed("4x4x8")
    swapped = [view.chips[5], *view.chips[1:5], view.chips[0], *view.chips[6:]]
    assert rules(geometry, replace(view, chips=swapped)) == {"torus"}
    assert rules(geometry, replace(view, asked=Shape.parse("4x4x8-twisted"))) == {"torus"}
    assert rules(geometry, replace(view, asked=Shape.parse("4x4x4"))) == {"torus"}


def test_a_slice_across_pods():
    geometry, view = placed("4x4x8")
    assert "pod" in rules(geometry_of(replace(geometry.spec, racks=1, pods=4)), view)


def test_ports_turned_inward_without_an_interposer():
    _, view = placed("2x2x1")
    assert rules(geometry_of(ClusterSpec("ocs", racks=4)), view) == {"path"}


def test_racks_joined_other_than_as_a_static_torus_is_cabled():
    _, view = placed("4x4x8", "ocs")
    assert "path" in rules(geometry_of(ClusterSpec("static", racks=4)), view)


def test_a_running_slice_on_a_part_that_is_down():
    geometry, view = placed("2x2x2", servers=(0, 8))
    circuit = on_fiber(view)[0]
    parts = [
        Part("chip", view.chips[0]),
        Part("server", circuit.via[1]),
        Part("fiber", circuit.strands[0]),
    ]
    for part in parts:
        assert rules(geometry, view, down=[part]) == {"down"}
        assert rules(geometry, replace(view, running=False), down=[part]) == set()


def test_a_group_that_a_domain_cuts():
    geometry, view = placed("4x4x4", "domains")
    assert rules(geometry, replace(view, group_chips=64)) == set()
    assert rules(geometry, replace(view, chips=range(40, 104), group_chips=64)) == {"domain"}


def test_a_slice_of_two_domains_on_a_dead_uplink():
    geometry, view = placed("4x4x4", "domains")
    dead = [Part("switch port", 50)]
    assert rules(geometry, view, down=dead) == set()
    assert rules(geometry, replace(view, chips=range(40, 104)), down=dead) == {"down"}


def test_a_missing_link_is_allowed_only_with_detours_and_a_way_round():
    geometry, view = placed("2x2x2", "ocs")
    detouring, _ = placed("2x2x2", "ocs", detours=True)
    one, *others = on_fiber(view)
    less_one = replace(view, circuits=[each for each in view.circuits if each != one])
    assert (rules(geometry, less_one), rules(detouring, less_one)) == ({"torus"}, set())
    cut = replace(less_one, circuits=[each for each in less_one.circuits if each not in others])
    assert rules(detouring, cut) == {"torus"}
