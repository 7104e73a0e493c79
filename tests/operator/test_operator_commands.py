import json

import pytest

import lightloom
from tests.server.support import tenant


def test_a_fault_is_opened_listed_and_cleared(live, cli):
    live().create("train", "4x4x4")
    opened = cli("faults", "open", "r0-s5", "--id", "ticket-17")
    assert "server r0.s5 (r0-s5) is down" in opened.out
    assert "operator/train is repaired, with r0-s16 in place of r0-s5." in opened.out
    assert cli("faults", "list").out == opened.out
    assert json.loads(cli("faults", "list", "--json").out)["faults"][0]["id"] == "ticket-17"
    assert cli("faults", "clear", "ticket-17").out == "Fault ticket-17 is over.\n"
    assert cli("faults", "list").out == "There are no open faults.\n"


def test_a_drain_waits_for_the_tenant_to_agree(live, cli):
    live()
    cli("slices", "create", "train", "--servers", "r0.s0", "--notice", "5m")
    started = cli("drains", "start", "r0-s0").out
    assert "do not switch it off" in started and "train has chips on it, and is to move" in started
    waited = cli("drains", "start", "r0-s0", "--wait", "100ms")
    assert (waited.status, "still used by operator/train" in waited.err) == (1, True)
    assert "is being drained" in " ".join(cli("slices", "show", "train").out.split())
    assert "generation 2" in cli("slices", "move", "train").out
    assert cli("drains", "list").out == "r0-s0 (r0.s0) is empty.\n"
    assert cli("drains", "end", "r0.s0").status == 0
    assert lightloom.list_drains().drains == []


@pytest.mark.parametrize("first", ["operator", "slurm"])
def test_a_server_stays_drained_until_every_owner_has_ended_its_drain(live, cli, first):
    server = live()
    [second] = {"operator", "slurm"} - {first}
    option = {"operator": (), "slurm": ("--owner", "slurm")}
    cli("drains", "start", "r0-s0")
    assert "Drained by operator and slurm" in cli("drains", "start", "r0-s0", *option["slurm"]).out
    server.stop()
    server = live()
    assert f"still drained by {second}" in cli("drains", "end", "r0-s0", *option[first]).out
    again = cli("drains", "end", "r0-s0", *option[first])
    assert (again.status, f"but by {second}" in again.err) == (2, True)
    assert server.get("/v1/cluster").json()["racks"][0]["servers"][0]["drained_by"] == [second]
    server.create("a", "2x2x1", servers=["r0.s0"], expect=409)
    assert "may be used again" in cli("drains", "end", "r0-s0", *option[second]).out
    assert [each["kind"] for each in server.listed("events")] == ["drained"] * 3 + ["undrained"]
    server.create("a", "2x2x1", servers=["r0.s0"])


def test_risks_come_worst_first_and_past_one_page(live, cli):
    server = live({"cluster.racks": 64})
    server.post("/v1/telemetry", content="host,port,bias_rise_percent\nr63.s2,eth0,12")
    assert "r63-s2" in cli("risks", "--top", "1").out
    assert len({each.server for each in lightloom.list_risks(top=5_000).risks}) == 64 * 17


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("faults", "open", "nowhere"), "not a part"),
        (("faults", "open", "x" * 300), "the part"),
        (("faults", "open", "r0.s0", "--id", "../x"), "cannot name"),
        (("faults", "clear", "none"), "no open fault"),
        (("drains", "start", ""), "not a server"),
        (("drains", "end", "r0.s0"), "not drained"),
        (("drains", "start", "r0.s0", "--owner", ""), "cannot name"),
        (("risks", "--top", "0"), "--top"),
        (("slices", "move", "none"), "no slice"),
        (("slices", "create", "a", "--chips", "4", "--notice", "soon"), "--notice"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_bad_input_gets_one_line_and_status_2(live, cli, words, cause):
    live()
    outcome = cli(*words)
    assert (outcome.status, outcome.err.count("\n"), cause in outcome.err) == (2, 1, True)


def test_a_tenant_is_told_that_these_are_the_operators(live):
    live({"server.tenants": [tenant("alice")]})
    with pytest.raises(lightloom.InputError, match="operator's token"):
        lightloom.list_faults(token="alice")
