"""Both drivers under the real reconciler, against all that devices have been seen to do.

The switch is pod0.w0. A whole rack wraps round through it: rack 0 by ports 1 and 2, rack 1 by 3
and 4, and rack 2 by 5 and 6.
"""

import time

import pytest

from tests.server.support import promised, traced, until

HASTY = {"server.wait": "50ms"}
SWEEPING = {"devices.sweep": "200ms"}


@pytest.fixture(params=["gnmi", "one-way gnmi", "netconf"])
def switch(request):
    if request.param == "netconf":
        return request.getfixturevalue("polatis")
    ocp = request.getfixturevalue("ocp")
    ocp.two_way = request.param == "gnmi"
    return ocp


@pytest.fixture
def start(switch, serve):
    real = {"cluster.racks": 3, "devices.max_backoff": "100ms"}
    return lambda settings=None, **options: serve(
        {**real, "devices.real": [switch.entry("pod0.w0")], **(settings or {})}, **options
    )


def take_rack(server, rack, expect=201):
    servers = [f"r{rack}.s{number}" for number in range(16)]
    return server.create(f"rack{rack}", "4x4x4", expect, servers=servers)


def becomes(server, name, state):
    return until(lambda: (found := server.slice(name)).get("state") == state and found)


def trouble(server):
    return [each["problem"] for each in server.get("/v1/cluster").json()["device_trouble"]]


def after_more_reads(switch, more=2):
    enough = switch.reads + more
    until(lambda: switch.reads >= enough)


def test_a_slice_is_wired_and_unwired_without_touching_its_neighbour(switch, start):
    server = start()
    take_rack(server, 0)
    assert switch.lit() == {("1", "2")}
    [first] = switch.writes
    take_rack(server, 2)
    assert switch.lit() == {("1", "2"), ("5", "6")}
    assert server.delete("/v1/slices/rack2").status_code == 204
    assert switch.lit() == {("1", "2")}
    assert [set(first) & set(later) for later in switch.writes[1:]] == [set(), set()]


def test_success_is_not_believed_while_an_old_connection_holds_a_port(switch, start):
    server = start(HASTY)
    server.put("/v1/slices/rack0", json={"shape": "4x4x4"})
    becomes(server, "rack0", "ready")
    switch.ignores_deletions = True
    assert server.delete("/v1/slices/rack0").status_code == 202
    until(lambda: trouble(server) == ["r0.p0 is still connected to r0.p1"])
    assert server.slice("rack0")["state"] == "unwiring"
    take_rack(server, 0, expect=409)
    switch.ignores_deletions = False
    until(lambda: server.get("/v1/slices/rack0").status_code == 404)
    assert switch.lit() == set()


def test_a_new_connection_accepted_over_a_stale_one_is_not_taken_for_wired(switch, start):
    switch.plant(1, 3, name="lab_r0.p0_r1.p0")
    switch.ignores_deletions = True
    server = start({**HASTY, "devices.owner": "lab"})
    take_rack(server, 0, expect=202)
    until(lambda: "held by an old connection" in server.slice("rack0")["reason"])
    switch.ignores_deletions = False
    becomes(server, "rack0", "ready")
    assert switch.lit() == {("1", "2")}


def test_a_connection_left_invalid_is_deleted_and_made_again(ocp, serve):
    ocp.new_status = "INVALID"
    server = serve({**HASTY, "devices.real": [ocp.entry("pod0.w0")]})
    take_rack(server, 0, expect=202)
    until(lambda: len(ocp.writes) > 2)
    assert server.slice("rack0")["state"] == "wiring"
    ocp.new_status = "CONNECTED"
    becomes(server, "rack0", "ready")
    assert list(ocp.connections.values()) == [("1", "2", "CONNECTED")]


def test_a_failed_connection_is_routed_round_and_its_reason_shown(ocp, serve):
    ocp.stuck = {"2": "mirror 2 stuck"}
    server = serve({"devices.real": [ocp.entry("pod0.w0")]})
    made = server.create("train", "4x4x4")
    assert made["state"] == "ready"
    until(lambda: not trouble(server))
    assert not any("2" in each for each in ocp.connections.values())
    assert [(each["part"], each["reason"]) for each in server.listed("faults")] == [
        (f"r0.w0.p{port}", "pod0.w0 reports: mirror 2 stuck") for port in (0, 1)
    ]
    assert any(
        "mirror 2 stuck" in each["reason"] for each in server.listed("events", tenant="operator")
    )


def test_a_slice_leaves_a_polatis_port_that_is_disabled_under_it(polatis, serve):
    server = serve({**SWEEPING, "cluster.racks": 3, "devices.real": [polatis.entry("pod0.w0")]})
    take_rack(server, 0)
    polatis.set_status("DISABLED", 10)
    until(lambda: server.slice("rack0")["generation"] > 1)
    becomes(server, "rack0", "ready")
    until(lambda: not polatis.pairs())
    assert [(each["part"], each["reason"]) for each in server.listed("faults")] == [
        (f"r0.w0.p{port}", "pod0.w0 reports: port 10 is DISABLED") for port in (0, 1)
    ]


def test_a_failed_connection_with_no_way_round_is_kept_until_it_works(ocp, serve):
    cluster = {"cluster.racks": 1, "cluster.fabric": "ocs"}
    server = serve({**SWEEPING, **cluster, "devices.real": [ocp.entry("pod0.w0")]})
    # The ring that this switch closes, and the four rings beside it, are each cut once.
    cut = ["r0.s0-s1.f0", *(f"r0.w{switch}.p0" for switch in (1, 12, 3, 4))]
    for part in cut:
        assert server.put(f"/v1/faults/{part}").status_code == 201
    take_rack(server, 0)
    ocp.stuck = {"2": "mirror 2 stuck"}
    assert "mirror 2 stuck" in becomes(server, "rack0", "broken")["reason"]
    after_more_reads(ocp, 4)
    assert (len(ocp.writes), trouble(server)) == (1, ["r0.p0 to r0.p1 has failed: mirror 2 stuck"])
    ocp.stuck = {}
    becomes(server, "rack0", "ready")
    assert (len(ocp.writes), sorted(each["part"] for each in server.listed("faults"))) == (1, cut)


@pytest.mark.parametrize(("port", "part"), [("s0.f1", "r0.s0-s4.f1"), ("c2.p0", "r0.s4.c2")])
def test_a_failed_connection_of_an_interposer_is_routed_round(ocp, serve, port, part):
    server = serve({**SWEEPING, "devices.real": [{**ocp.entry("r0.s4"), "port_names": "{port}"}]})
    server.create("train", "2x2x2", servers=["r0.s0", "r0.s4"])
    ocp.stuck = {port: "heater open"}
    until(lambda: server.slice("train")["generation"] > 1)
    becomes(server, "train", "ready")
    assert part in [each["part"] for each in server.listed("faults")]
    assert not any(port in each for each in ocp.connections.values())


def test_a_write_that_took_effect_despite_its_error_is_not_made_again(switch, start):
    switch.errs_after_writing = True
    server = start()
    take_rack(server, 0)
    assert (switch.lit(), len(switch.writes), trouble(server)) == ({("1", "2")}, 1, [])


def test_a_write_of_20_s_is_waited_for_and_holds_up_no_other_slice(ocp, polatis, serve):
    server = serve({**HASTY, "devices.real": [ocp.entry("pod0.w0"), polatis.entry("pod0.w1")]})
    ocp.may_write.clear()
    polatis.may_write.clear()
    take_rack(server, 0, expect=202)
    until(lambda: ocp.writes and polatis.writes)
    server.put("/v1/slices/small", json={"shape": "2x2x1"})
    becomes(server, "small", "ready")
    time.sleep(20)
    assert (server.slice("rack0")["state"], trouble(server)) == ("wiring", [])
    ocp.may_write.set()
    polatis.may_write.set()
    becomes(server, "rack0", "ready")
    assert [(each.lit(), len(each.writes)) for each in (ocp, polatis)] == [({("1", "2")}, 1)] * 2


@pytest.mark.parametrize("quirk", ["drops", "rejects"])
def test_one_failing_item_of_a_batch_holds_up_only_its_own_slice(switch, start, quirk):
    setattr(switch, quirk, "1")
    switch.unreadable = True
    server = start(HASTY)
    for rack in range(3):
        take_rack(server, rack, expect=202)
    switch.unreadable = False
    becomes(server, "rack1", "ready")
    becomes(server, "rack2", "ready")
    assert len(switch.writes[0]) >= 3
    assert (server.slice("rack0")["state"], switch.lit()) == ("wiring", {("3", "4"), ("5", "6")})
    setattr(switch, quirk, None)
    becomes(server, "rack0", "ready")
    assert switch.lit() == {("1", "2"), ("3", "4"), ("5", "6")}


def test_a_failed_read_is_not_taken_for_no_connections(switch, start):
    server = start({**SWEEPING, "server.wait": "2s"})
    server.put("/v1/slices/rack0", json={"shape": "4x4x4"})
    becomes(server, "rack0", "ready")
    switch.unreadable = True
    until(lambda: trouble(server))
    assert server.delete("/v1/slices/rack0").status_code == 202
    assert (len(switch.writes), switch.lit()) == (1, {("1", "2")})
    switch.unreadable = False
    until(lambda: server.get("/v1/slices/rack0").status_code == 404)
    assert switch.lit() == set()


def test_a_cold_boot_is_found_and_mended(switch, start):
    server = start(SWEEPING)
    take_rack(server, 0)
    take_rack(server, 1)
    switch.unreadable = True
    switch.cold_boot()
    assert switch.lit() == set()
    switch.unreadable = False
    until(lambda: any(each["kind"] == "drift" for each in server.listed("events")))
    assert switch.lit() == {("1", "2"), ("3", "4")}
    assert {(each["state"], each["generation"]) for each in server.listed("slices")} == {
        ("ready", 1)
    }


def test_connections_that_are_not_ours_are_left_alone_even_on_a_port_we_need(switch, start):
    switch.plant(1, 7)
    before = switch.lit()
    server = start(HASTY)
    take_rack(server, 0, expect=202)
    until(lambda: "held by someone else's" in server.slice("rack0")["reason"])
    after_more_reads(switch)
    assert (switch.writes, switch.lit()) == ([], before)


def test_neither_a_restart_nor_a_dry_run_writes_to_the_switch(switch, start):
    server = start()
    take_rack(server, 0)
    server.stop()
    shown = []
    server = start(show_write=shown.append)
    take_rack(server, 1)
    server.stop()
    assert [line for line in shown if line.startswith("pod0.w0:")] == ["pod0.w0: connect 3 to 4"]
    start(SWEEPING)
    after_more_reads(switch)
    assert (len(switch.writes), switch.lit()) == (1, {("1", "2")})


def test_light_through_gnmi_interposers_follows_the_listed_circuits(ocp_switches, serve):
    real = {name: ocp_switches() for name in ("r0.s0", "r0.s1", "r0.s16")}
    entries = [{**each.entry(name), "port_names": "{port}"} for name, each in real.items()]
    server = serve({"devices.real": entries})

    def as_listed():
        lit = {
            name: real[name].lit() if name in real else [each[1:] for each in device.read()]
            for name, device in server.devices.items()
        }
        return traced(lit) == promised(server.listed("slices"))

    server.create("rack", "4x4x4")
    assert real["r0.s1"].lit() and as_listed()
    assert server.put("/v1/faults/r0.s1").status_code == 201
    assert real["r0.s16"].lit() and as_listed()


def test_awkward_port_names_stay_text_and_slice_names_never_reach_the_device(ocp, serve):
    ports = {"r0.p0": 'a/b[name=c],"d"', "r0.p1": "<b>&amp;\\ é'</b>"}
    server = serve({"devices.real": [{**ocp.entry("pod0.w0"), "ports": ports}]})
    server.create("tell-tale", "4x4x4")
    assert ocp.lit() == {tuple(sorted(ports.values()))}
    assert "tell-tale" not in repr(ocp.connections)
    assert server.delete("/v1/slices/tell-tale").status_code == 204
    assert ocp.connections == {}
