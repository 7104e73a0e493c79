"""A dry run against a gNMI device's `connection-groups`. Rack 0 has ports 1 and 2 of pod0.w0."""

import pytest

from lightloom.errors import InputError
from tests.server.support import until

TWO_SIDES = {"north": ("13", "ANY", ["south"]), "south": ("24", "ANY", ["north"])}
CROSSED = {"r0.p1": "3", "r1.p0": "2"}


@pytest.fixture
def dry_run(ocp, serve):
    def start(shown, name="pod0.w0", **changes):
        real = {"cluster.racks": 2, "devices.real": [ocp.entry(name) | changes]}
        hasty = {"server.wait": "50ms", "devices.max_backoff": "50ms"}
        return serve(real | hasty, show_write=shown.append)

    return start


def of_the_switch(shown):
    return [line for line in shown if line.startswith("pod0.w0:")]


def test_a_map_with_the_two_faces_of_every_rack_on_opposite_sides_passes(ocp, dry_run):
    ocp.groups, shown = TWO_SIDES, []
    server = dry_run(shown)
    server.put("/v1/slices/both", json={"shape": "4x4x8"})
    until(lambda: server.slice("both")["state"] == "ready")
    assert (len(of_the_switch(shown)), ocp.writes) == (2, [])


@pytest.mark.parametrize(
    ("groups", "changes", "message"),
    [
        (
            TWO_SIDES,
            {"ports": CROSSED},
            r"'2' \(r1.p0\) to '4' \(r1.p1\), as the connection-groups",
        ),
        # Each rack can close its own rings, but the two cannot be joined.
        ({"A": ("12", "ANY", "A"), "B": ("34", "ANY", "B")}, {}, "of '.' do not list '.'"),
        ({"A": ("12", "INPUT", None), "B": ("34", "OUTPUT", None)}, {}, "has only"),
        (
            TWO_SIDES,
            {"port_names": "p{number}"},
            "4 ports, such as '1', and none is 'p1'",
        ),
    ],
)
def test_a_map_that_the_switch_forbids_is_refused_at_the_start(
    ocp, dry_run, groups, changes, message
):
    ocp.groups = groups
    with pytest.raises(InputError, match=f"^devices.real, for pod0.w0: .*{message}"):
        dry_run([], **changes)


def test_an_interposer_must_join_each_chip_to_the_others_and_to_the_fibers(ocp, dry_run):
    ports = [str(number) for number in range(1, 200)]
    ocp.groups = {"chips": (ports[:24], "ANY", ["glass"]), "glass": (ports[24:], "ANY", ["chips"])}
    with pytest.raises(InputError, match=r"\(c0.p0\) to '7' \(c1.p0\)"):
        dry_run([], "r0.s0")
    ocp.groups["chips"][2].append("chips")
    assert dry_run([], "r0.s0").get("/v1/cluster").json()["dry_run"]


def test_the_ports_of_a_schedule_must_reach_each_other_and_need_not_reach_the_racks(ocp, serve):
    ocp.groups = TWO_SIDES | {"in": ("56", "ANY", ["out"]), "out": ("78", "ANY", ["in"])}

    def start(inputs, outputs):
        aside = {"switch": "pod0.w0", "inputs": inputs, "outputs": outputs, "delay": "5ms"}
        devices = {"devices.real": [ocp.entry("pod0.w0")], "devices.schedules": [aside]}
        return serve({"cluster.racks": 2} | devices, show_write=print)

    with pytest.raises(InputError, match=r"cannot join ('5'.* to '6'|'7'.* to '8')"):
        start([5, 7], [6, 8])
    assert start([5, 6], [7, 8]).get("/v1/cluster").json()["dry_run"]


def test_a_switch_that_was_away_at_the_start_has_each_write_checked(ocp, dry_run):
    ocp.groups, ocp.has_model, shown = TWO_SIDES, False, []
    server = dry_run(shown, ports=CROSSED)
    ocp.has_model = True
    servers = [f"r0.s{number}" for number in range(16)]
    server.create("rack", "4x4x4", 202, servers=servers)
    enough = ocp.reads + 8
    until(lambda: ocp.reads > enough)
    refusal = "cannot connect 1 to 3, as the connection-groups of 'north' do not list 'north'"
    assert (server.slice("rack")["state"], ocp.writes) == ("wiring", [])
    assert of_the_switch(shown) == [f"pod0.w0: {refusal}"]
    [trouble] = server.get("/v1/cluster").json()["device_trouble"]
    assert refusal in trouble["problem"]
