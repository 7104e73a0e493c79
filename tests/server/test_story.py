"""What the server tells of faults, drains and events."""

import pytest

from lightloom import wire
from tests.server.support import bearer, tenant, until

ALICE, BOB = bearer("alice"), bearer("bob")


@pytest.fixture
def start(serve, tmp_path):
    """One rack, whose servers are gpu00 to gpu15, and its spare server r0-s16."""
    rows = [f"r0.s{number},gpu{number:02}" for number in range(16)]
    (tmp_path / "hosts.csv").write_text("\n".join(["server,host", *rows]))
    usual = {
        "cluster.racks": 1,
        "server.inventory": tmp_path / "hosts.csv",
        "server.tenants": [tenant("alice", max_chips=64, may_name_servers=True), tenant("bob")],
    }
    return lambda settings=None, **options: serve(usual | (settings or {}), **options)


def hosts(found):
    return {chip["host"] for chip in found["chips"]}


def last(server, kind, headers=None):
    return [each for each in server.listed("events", headers) if each["kind"] == kind][-1]


def test_a_fault_keeps_its_host_the_slices_hit_and_what_replaced_it(start, db):
    server = start(db=db)
    server.create("train", "4x4x4", headers=ALICE)
    server.put("/v1/faults/ticket", json={"part": "gpu05"})
    server.stop()
    server = start(db=db)
    hit = {"tenant": "alice", "name": "train", "action": "repaired"}
    hits = [hit | {"left": ["gpu05"], "joined": ["r0-s16"]}]
    [fault], event = server.listed("faults"), last(server, "fault")
    assert (fault["host"], fault["hits"]) == (event["host"], event["hits"]) == ("gpu05", hits)
    story = "gpu05 (r0.s5) is down; train now uses r0-s16 in place of gpu05"
    assert (event["by"], event["reason"]) == ("operator", story)
    assert last(server, "repaired", ALICE)["reason"] == story


def test_a_broken_slice_names_what_is_down_now_and_the_remedy(start):
    server = start({"cluster.spare_servers": 0})
    server.create("train", "4x4x4")
    for part in ("gpu00", "gpu02", "r0.s7.c1"):
        assert server.put(f"/v1/faults/{part}").json()["hits"][0]["action"] == "broken"
    assert "gpu00" in server.slice("train")["reason"]
    server.delete("/v1/faults/gpu00")
    reason = server.slice("train")["reason"]
    assert reason.startswith("gpu02 (r0.s2) is down and chip r0.s7.c1 of gpu07 is down, and")
    assert "gpu00" not in reason and "clears a fault" in reason


def test_a_fault_learns_of_a_repair_that_comes_later(start):
    server = start({"cluster.spare_servers": 0})
    for number in range(16):
        server.create(f"s{number}", "2x2x1", servers=[f"r0.s{number}"])
    assert server.put("/v1/faults/gpu00").json()["hits"][0]["action"] == "broken"
    server.delete("/v1/slices/s9")
    [hit] = server.listed("faults")[0]["hits"]
    assert (hit["action"], hit["left"], hit["joined"]) == ("repaired", ["gpu00"], ["gpu09"])


def fates(server):
    return {
        fault["id"]: [(hit["action"], hit["left"], hit["joined"]) for hit in fault["hits"]]
        for fault in server.listed("faults")
    }


def test_an_open_fault_follows_its_slice_to_other_hosts_and_to_its_end(start):
    server = start()
    server.create("a", "2x2x1", servers=["gpu00"])
    server.put("/v1/faults/gpu00")
    for cause in ("drains", "faults"):
        server.put(f"/v1/{cause}/{min(hosts(server.slice('a')))}")
        assert fates(server)["gpu00"] == [("repaired", ["gpu00"], [*hosts(server.slice("a"))])]
    server.delete("/v1/slices/a")
    server.put(f"/v1/drains/{min(hosts(server.create('a', '2x2x1')))}")
    assert list(fates(server).values()) == [[("released", [], [])]] * 2


def test_a_fault_does_not_call_a_deleted_slice_broken(start):
    server = start({"cluster.spare_servers": 0})
    server.create("a", "4x4x4")
    server.put("/v1/faults/gpu00")
    server.delete("/v1/slices/a")
    server.create("a", "2x2x1")
    assert fates(server) == {"gpu00": [("released", [], [])]}


@pytest.mark.parametrize(
    ("fabric", "body", "cause"),
    [
        ("photonic", {"best_effort": True}, "a best-effort slice never changes servers"),
        ("static", {}, "this fabric cannot move it"),
        ("switched", {}, "this fabric cannot move it"),
    ],
)
def test_a_slice_that_free_chips_cannot_help_is_not_told_to_wait_for_them(
    start, fabric, body, cause
):
    server = start({"cluster.fabric": fabric, "server.inventory": None})
    server.put("/v1/slices/a", json={"servers": ["r0.s0"], **body})
    server.put("/v1/drains/r0.s0")
    [resident] = server.listed("drains")[0]["slices"]
    assert resident["hindrance"] == f"{cause}: it stays until it is deleted"
    server.put("/v1/faults/r0.s0")
    reason = server.slice("a")["reason"]
    assert cause in reason and "delete the slice" in reason and "free" not in reason


def test_a_broken_slice_names_the_drain_or_the_lack_of_chips_as_these_change(start):
    server = start({"cluster.spare_servers": 0})
    for number in range(16):
        server.create(f"s{number}", "2x2x1", servers=[f"r0.s{number}"])
    server.put("/v1/faults/gpu00")
    assert "too few chips are free" in server.slice("s0")["reason"]
    server.put("/v1/drains/gpu09")
    server.delete("/v1/slices/s9")
    until(lambda: "comes back when the drain of gpu09 ends" in server.slice("s0")["reason"])
    server.delete("/v1/drains/gpu09")
    assert (hosts(server.slice("s0")), server.slice("s0")["reason"]) == ({"gpu09"}, None)


def test_a_drained_spare_server_is_named_at_once(start):
    server = start()
    server.create("a", "4x4x4")
    server.put("/v1/drains/r0.s16")
    server.put("/v1/faults/gpu00")
    assert "the drain of r0-s16 ends" in server.slice("a")["reason"]


def test_events_say_who_deleted_a_slice(start):
    server = start()
    for headers, by in ((ALICE, "alice"), (None, "operator")):
        server.create("a", "1x1x1", headers=ALICE)
        server.delete("/v1/slices/a?tenant=alice", headers=headers)
        event = last(server, "released", ALICE)
        assert (event["by"], event["reason"]) == (by, f"{by} deleted it")


def test_every_chip_is_counted_once(start):
    server = start()
    server.create("a", "2x2x2", servers=["gpu00", "gpu04"])
    for path in ("faults/gpu09", "faults/r0.s9.c0", "faults/r0.s10.c3", "drains/gpu10"):
        server.put(f"/v1/{path}")
    cluster = server.get("/v1/cluster").json()
    kinds = [cluster[f"{kind}_chips"] for kind in ("down", "working", "drained")]
    assert kinds == [5, 8, 3] and server.metric("lightloom_chips_down") == 5
    assert sum(kinds) + cluster["free_chips"] + cluster["spare_chips"] == 68


def test_drains_say_what_still_runs_on_a_server_or_passes_through_it(start):
    server = start()
    far = server.create("far", "2x2x2", servers=["gpu00", "gpu11"], notice="1h")
    passed = min({s for each in far["circuits"] for s in each["via"]} - {"r0.s0", "r0.s11"})
    assert [server.put(f"/v1/drains/{x}").status_code for x in (passed, "gpu00")] == [202, 202]
    drains = {each["server"]: wire.DrainView(**each) for each in server.listed("drains", limit=1)}
    found = {name: [(s.name, s.holds) for s in each.slices] for name, each in drains.items()}
    assert found == {"r0.s0": [("far", "chips")], passed: [("far", "circuits")]}
    assert not any(each.empty for each in drains.values())
    assert not server.get("/v1/cluster").json()["racks"][0]["servers"][0]["empty"]
    server.delete("/v1/slices/far")
    assert [(each["empty"], each["slices"]) for each in server.listed("drains")] == [(True, [])] * 2
    assert server.get("/v1/cluster").json()["racks"][0]["servers"][0]["empty"]


def test_one_tenants_churn_drops_only_its_own_events_and_it_is_told(start, db):
    server = start({"server.events_kept": 5}, db=db)
    made = server.create("train", "2x2x2", headers=ALICE)
    server.create("first", "1x1x1", headers=BOB)
    hers, his = (server.listed("events", each)[-1]["id"] for each in (ALICE, BOB))
    server.put(f"/v1/faults/{min(hosts(made))}")
    for restart in (False, True, False):
        server.create("churn", "1x1x1", headers=BOB)
        server.delete("/v1/slices/churn", headers=BOB)
        if restart:
            server.stop()
            server = start({"server.events_kept": 5}, db=db)

    def page(headers, **query):
        found = server.get("/v1/events", params=query, headers=headers).json()
        return [each["kind"] for each in found["events"]], found["missed"]

    assert page(ALICE, cursor=hers) == (["repaired", "ready"], False)
    assert page(BOB, cursor=his) == (["freed", "placed", "ready", "released", "freed"], True)
    oldest = server.listed("events", BOB)[0]["id"]
    assert [page(BOB, cursor=oldest - back)[1] for back in (1, 2)] == [False, True]
    assert [page(BOB, order="newest", limit=limit)[1] for limit in (4, 5)] == [False, True]
    kinds, missed = page(None, cursor=4)
    assert "fault" in kinds and missed


def test_naming_servers_is_a_right_that_must_be_given(start):
    server = start()
    server.create("hers", "2x2x1", headers=ALICE, servers=["gpu00"])
    answers = [server.create("a", "1x1x1", 403, BOB, servers=[x]) for x in ("gpu00", "gpu01", "no")]
    assert answers == [answers[0]] * 3
    server.create("a", "1x1x1", headers=BOB)
    for_him = server.put("/v1/slices/b?tenant=bob", json={"servers": ["gpu07"]})
    assert hosts(for_him.json()) == {"gpu07"}


def test_a_spare_server_is_kept_from_tenants_and_so_repairs_anothers_slice(start):
    server = start()
    server.create("train", "4x4x4", headers=BOB)
    body = {"servers": ["r0.s16"], "best_effort": True}
    refused = server.put("/v1/slices/grab", json=body, headers=ALICE)
    assert (refused.status_code, "spare server" in refused.text) == (403, True)
    server.create("grab", "2x2x1", 409, ALICE, servers=["r0.s16"])
    assert server.put("/v1/slices/own", json=body).status_code == 201
    server.delete("/v1/slices/own")
    assert server.put("/v1/faults/gpu03").json()["slices"][0]["state"] == "ready"


def test_no_id_or_tag_tells_a_tenant_that_others_act(start, db):
    server = start(db=db)
    server.create("train", "2x2x1", headers=ALICE, servers=["gpu00"])

    def seen():
        paths = ("me", "slices", "slices/train", "events")
        answers = [server.get(f"/v1/{path}", headers=ALICE) for path in paths]
        return [(each.headers["etag"], each.text) for each in answers]

    before = seen()
    server.create("his", "2x2x2", headers=BOB)
    for path in ("faults/gpu14", "drains/gpu15"):
        server.put(f"/v1/{path}")
    server.post("/v1/telemetry", content="host,port,bias_rise_percent\ngpu07,eth0,11")
    assert seen() == before
    server.put("/v1/faults/gpu00")
    assert not {tag for tag, _ in seen()} & {tag for tag, _ in before}
    server.stop()
    server = start(db=db)
    server.delete("/v1/slices/train", headers=ALICE)
    assert [each["id"] for each in server.listed("events", ALICE)] == [1, 2, 3, 4, 5, 6]


def test_a_caller_can_learn_its_name_and_quota(start):
    server = start()
    server.create("a", "2x2x2", headers=ALICE)
    hers = wire.Caller(**server.get("/v1/me", headers=ALICE).json())
    assert (hers.name, hers.operator, hers.slices, hers.chips) == ("alice", False, 1, 8)
    assert (hers.max_chips, hers.max_slices, hers.may_name_servers) == (64, None, True)
    assert server.get("/v1/me").json()["operator"]
    assert not server.get("/v1/me?tenant=bob").json()["may_name_servers"]
