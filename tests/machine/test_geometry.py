from dataclasses import replace

import pytest

from lightloom.errors import InputError
from lightloom.fabrics import build_fabric
from lightloom.machine.parts import parse_part, part_name
from lightloom.machine.shapes import Shape
from lightloom.machine.spec import ClusterSpec
from tests.support import geometry_of


def test_a_rack_has_the_fibers_and_switches_of_tpu_v4():
    geometry = geometry_of(ClusterSpec("ocs", racks=1))
    assert (geometry.chips, geometry.servers, geometry.fibers) == (64, 16, 128)
    assert len(geometry.rack.switches) == 48
    assert {len(fibers) for fibers in geometry.rack.bundles.values()} == {4}


def test_a_photonic_rack_adds_a_spare_with_four_fibers_to_each_server():
    geometry = geometry_of(ClusterSpec("photonic", racks=1))
    assert (geometry.chips, geometry.servers, geometry.fibers) == (68, 17, 128 + 4 * 16)


def test_servers_are_numbered_x_then_y_then_z():
    rack = geometry_of(ClusterSpec()).rack
    assert rack.server_at((2, 0, 1)) == 1 + 2 * 0 + 4 * 1


@pytest.mark.parametrize(("racks", "torus"), [(8, (2, 2, 2)), (96, (4, 4, 6)), (7, (1, 1, 7))])
def test_the_static_torus_is_the_most_nearly_cubic_box(racks, torus):
    assert geometry_of(ClusterSpec("static", racks=racks)).static_torus == torus


@pytest.mark.parametrize(
    "name", ["r3.s5", "r3.s16.c3", "r1.s5-s7.f3", "r0.s0-s16.f0", "r2.w47.p1", "r1.s5.chips"]
)
def test_a_part_keeps_its_name(name):
    geometry = geometry_of(ClusterSpec(racks=4))
    assert part_name(geometry, parse_part(geometry, name.upper())) == name


@pytest.mark.parametrize(
    "name", ["r4.s0", "r0.s17", "r0.s1.c4", "r0.s0-s3.f0", "", "s1", "r0.w0.p2", "r0.s1.c0.chips"]
)
def test_a_part_that_does_not_exist_is_refused_by_name(name):
    with pytest.raises(InputError, match=repr(name)):
        parse_part(geometry_of(ClusterSpec(racks=4)), name)


@pytest.mark.parametrize("text", ["0x4x4", "-4x4x4", "4x4x", "4x4x4x4", "4x4x4-twisted"])
def test_a_malformed_shape_is_refused_by_name(text):
    with pytest.raises(InputError, match=text):
        Shape.parse(text)


def test_axis_order_and_spelling_do_not_matter():
    assert Shape.parse(" 4 X 2 x 4") == Shape.parse("2x4x4")
    assert str(Shape.parse("8x4x4_twisted")) == "4x4x8-twisted"


@pytest.mark.parametrize(
    "setting",
    [
        {"racks": 0},
        {"racks": 10**6},
        {"switch_ports": 100},
        {"fibers_per_pair": 3},
        {"server_shape": (3, 1, 1)},
        {"max_hops": 1},
    ],
)
def test_hardware_that_cannot_be_built_is_refused_by_setting(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        geometry_of(ClusterSpec(**setting))


@pytest.mark.parametrize("spares", [0, 1, 2])
def test_spare_leads_cost_each_spare_server_a_port_and_a_fiber_on_every_switch(spares):
    spec = ClusterSpec(racks=4, spare_servers=spares, spare_leads=True)
    fabric = build_fabric(spec)
    geometry = fabric.geometry
    assert geometry.switch_ports == 4 * 48 * (2 + spares)
    assert geometry.fibers == 4 * (128 + spares * (64 + 48))
    assert sum(part.parts[0].kind == "switch port" for part in fabric.fallible_links()) == 48 * (
        2 + spares
    )
    ports = set(map(geometry.switch_port, range(4 * geometry.strand_stride))) - {None}
    assert ports == {(0, switch, port) for switch in range(48) for port in range(4 * (2 + spares))}
    assert build_fabric(replace(spec, fabric="ocs")).geometry.switch_ports == 4 * 48 * 2


def test_switches_too_small_for_spare_leads_are_refused():
    with pytest.raises(InputError, match="64 racks with spare leads need 192"):
        geometry_of(ClusterSpec(switch_ports=136, spare_leads=True))
