import math
import random

import pytest

from lightloom.control.controller import Controller
from lightloom.control.events import Allocate, PartDown, Release, Steer, Unwired, Wired
from lightloom.errors import InputError
from lightloom.machine.parts import Part
from tests.twin.helpers import setup_of

DESIGNS = ["switched", "static", "ocs", "photonic", "hgx8", "nvl72"]


def cluster(design, risks=None, racks=4):
    controller = Controller(setup_of(design, {"cluster.racks": racks}).design.scale_up)
    if risks is not None:
        tell(controller, risks)
    return controller


def tell(controller, risks):
    controller.handle(Steer([risks.get(at, 0.01) for at in range(controller.geometry.servers)]))


def servers_of(placement):
    return {chip // placement.geometry.server_chips for chip in placement.chips()}


def place(controller, name, chips):
    """The servers that a new slice gets, or None."""
    if not controller.handle(Allocate(name, controller.request_for(chips))).changes:
        return None
    controller.handle(Wired(name, 1))
    return servers_of(controller.slices[name].placement)


def release(controller, name):
    controller.handle(Release(name))
    controller.handle(Unwired(name, controller.slices[name].generation))


@pytest.mark.parametrize("chips", [1, 8, 32, 64, 128])
@pytest.mark.parametrize("design", DESIGNS)
def test_with_room_to_spare_no_slice_gets_a_risky_server(design, chips):
    risky = min(place(cluster(design), "a", chips))
    controller = cluster(design, {risky: 1.0})
    event = Allocate("a", controller.request_for(chips))
    looked = [controller.glance(event), controller.search(event)()]
    servers = place(controller, "a", chips)
    assert risky not in servers
    assert [servers_of(each) for each in looked] == [servers, servers]


@pytest.mark.parametrize("design", ["switched", "hgx8"])
def test_a_large_slice_gets_exactly_the_safest_servers(design):
    controller, draw = cluster(design), random.Random(0)
    risks = {at: draw.uniform(0.1, 1) for at in range(controller.geometry.servers)}
    tell(controller, risks)
    servers = place(controller, "a", 192)
    assert servers == set(sorted(risks, key=risks.get)[: len(servers)])


@pytest.mark.parametrize("design", ["switched", "ocs", "photonic", "hgx8", "nvl72"])
def test_beside_large_slices_a_small_one_takes_the_riskiest_server(design):
    controller = cluster(design)
    place(controller, "large", 144 if design == "nvl72" else 128)
    last = controller.geometry.servers - 2
    tell(controller, {last: 0.5, last - 1: 0.2})
    assert place(controller, "small", controller.geometry.server_chips) == {last}


@pytest.mark.parametrize("design", ["ocs", "photonic", "nvl72"])
def test_no_empty_rack_is_broken_into_for_safety(design):
    controller = cluster(design)
    slots = controller.geometry.rack_slots
    place(controller, "a", 32)
    tell(controller, dict.fromkeys(range(slots), 0.9))
    assert max(place(controller, "b", 16)) < slots


@pytest.mark.parametrize("design", ["ocs", "photonic", "nvl72"])
def test_no_half_rack_is_broken_into_for_safety_while_a_fuller_one_has_room(design):
    controller = cluster(design)
    slots = controller.geometry.rack_slots
    for name, chips in {"a": 32, "b": 16, "c": 32}.items():
        place(controller, name, chips)
    tell(controller, dict.fromkeys(range(slots), 0.9))
    assert max(place(controller, "d", 8)) < slots


@pytest.mark.parametrize("chips", [8, 64])
@pytest.mark.parametrize("design", ["ocs", "photonic"])
def test_a_repair_passes_over_a_risky_stand_in(design, chips):
    def stand_ins(risks):
        controller = cluster(design)
        before = place(controller, "a", chips)
        tell(controller, risks)
        controller.handle(PartDown("f", Part("server", min(before))))
        assert controller.slices["a"].state == "repairing"
        return servers_of(controller.slices["a"].placement) - before

    usual = min(stand_ins({}))
    assert usual not in stand_ins({usual: 1.0})


@pytest.mark.parametrize("design", DESIGNS)
def test_steering_refuses_nothing_that_fits_and_gives_no_chip_twice(design):
    controller, draw = cluster(design), random.Random(1)
    servers = range(controller.geometry.servers)
    for number in range(150):
        if number % 10 == 0:
            tell(controller, {at: draw.random() for at in draw.sample(servers, 12)})
        if len(controller.slices) > 6:
            release(controller, draw.choice(list(controller.slices)))
        chips, before = draw.choice([1, 4, 8, 16, 64, 128]), controller.state.copy()
        usual = controller.fabric.place(before, controller.request_for(chips))
        assert bool(place(controller, str(number), chips)) == bool(usual)
        assert not usual or before.is_intact(controller.slices[str(number)].placement.holds)


def test_without_usable_risks_slices_are_placed_as_usual():
    usual = place(cluster("ocs"), "a", 8)
    assert place(cluster("ocs", {min(usual): 1.0, 40: math.nan}), "a", 8) == usual
    controller = cluster("ocs", {min(usual): 1.0})
    controller.handle(Steer(None))
    assert place(controller, "a", 8) == usual
    with pytest.raises(InputError, match="each of 64"):
        controller.handle(Steer([0.1]))


@pytest.mark.parametrize("chips", [8, 128])
@pytest.mark.parametrize("design", ["static", "ocs", "photonic"])
def test_a_slice_in_a_later_pod_is_steered_as_one_in_the_first_is(design, chips):
    def after_a_full_pod():
        setup = setup_of(design, {"cluster.racks": 4, "cluster.pods": 2})
        controller = Controller(setup.design.scale_up)
        return controller, set().union(*(place(controller, f"first{n}", 64) for n in range(4)))

    usual, first = after_a_full_pod()
    risky = min(place(usual, "a", chips))
    controller, _ = after_a_full_pod()
    tell(controller, {risky: 1.0, min(first): 2.0})
    assert risky not in place(controller, "a", chips)
