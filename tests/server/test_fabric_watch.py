"""The watch on a fabric."""

import time

import pytest

from tests.server.support import until

DAY_S = 86_400
HEADER = "host,port,serial,bias_ma,tx_dbm,rx_dbm,pre_fec_ber,link_downs\n"


def post(server, *rows):
    return server.post("/v1/telemetry", content=HEADER + "\n".join(rows)).raise_for_status().json()


def healthy(host, port="eth0", serial="A", downs=0):
    return f"{host},{port},{serial}{host},40,1,-1,1e-9,{downs}"


def lossy(host, port="eth0"):
    return f"{host},{port},A{host},40,1,-1,3e-4,0"


def dark(host, port="eth0"):
    return f"{host},{port},A{host},0,-40,-1,1e-9,0"


def hosts(slice_):
    return {chip["host"] for chip in slice_["chips"]}


def held(server):
    return {each["host"]: each["acted"] for each in server.listed("holds")}


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("r0.s3,eth0,Ar0.s3,40,1,-25,1e-9,0", "-25.0 dBm"),
        (lossy("r0.s3"), "3.0e-04"),
        (healthy("r0.s3", downs=50), "50 link-downs"),
    ],
)
def test_light_errors_and_flaps_each_count_toward_a_risk(serve, row, reason):
    server = serve()
    post(server, healthy("r0.s3"), healthy("r0.s4"))
    post(server, row, healthy("r0.s4"))
    worst, second = server.listed("risks")[:2]
    assert worst["server"] == "r0.s3" and reason in worst["reason"]
    assert worst["risk"] > 0.5 > 0.1 > second["risk"]


def test_a_laser_that_goes_dark_is_a_fault_until_it_is_lit_even_across_restarts(serve, db):
    server = serve(db=db)
    assert "r0-s0" in hosts(server.create("a", "2x2x2"))
    post(server, healthy("r0.s0"), healthy("r1.s0", "s1.f2"), dark("r1.s5"))
    server.stop()
    server = serve(db=db)
    post(server, dark("r0.s0"), dark("r1.s0", "s1.f2"), dark("r1.s5"))
    assert [each["part"] for each in server.listed("faults")] == ["r0.s0", "r1.s0-s1.f2"]
    assert "r0-s0" not in hosts(server.slice("a"))
    server.stop()
    server = serve(db=db)
    post(server, healthy("r0.s0"), dark("r1.s0", "s1.f2"))
    [fault] = server.listed("faults")
    assert "was lit, and is now dark" in fault["reason"]
    # The operator's word stands while the laser stays dark.
    server.delete(f"/v1/faults/{fault['id']}")
    post(server, dark("r1.s0", "s1.f2"))
    assert server.listed("faults") == []


def test_a_receiver_that_no_circuit_lights_is_no_fault(serve):
    server = serve(act=True)
    post(server, healthy("r0.s0"))
    post(server, "r0.s0,eth0,Ar0.s0,40,1,-40,,0")
    assert (server.listed("faults"), held(server)) == ([], {})


def test_placement_and_repair_avoid_a_risky_server_without_act_and_after_a_restart(serve):
    server = serve()
    usual = hosts(server.create("a", "2x2x2"))
    server.delete("/v1/slices/a")
    post(server, lossy(min(usual)), lossy("r0.s16"))
    assert list(held(server).values()) == [False] and server.listed("drains") == []
    server.stop()
    server = serve()
    placed = server.create("a", "2x2x2")
    assert min(usual) not in hosts(placed)
    server.put(f"/v1/faults/{min(hosts(placed))}")
    assert hosts(server.slice("a")).isdisjoint({min(usual), "r0-s16"})


def test_a_hold_is_a_drain_that_gives_notice_and_ends_after_probation(serve, db, monkeypatch):
    server = serve(db=db, act=True)
    host = min(hosts(server.create("a", "2x2x2", notice="1h")))
    server.put(f"/v1/drains/{host}?owner=repairs")
    server.delete(f"/v1/drains/{host}?owner=repairs")
    post(server, lossy(host))
    [hold] = server.listed("holds")
    assert (hold["host"], hold["port"], hold["acted"]) == (host, "eth0", True)
    assert hold["expires"] == pytest.approx(time.time() + DAY_S, abs=600)
    assert host in hosts(server.slice("a")) and server.slice("a")["move"]
    assert host not in hosts(server.post("/v1/slices/a/move").json())
    server.put(f"/v1/drains/{host}")
    server.stop()

    server = serve(db=db, act=True)
    assert server.listed("holds") == [hold]
    assert server.listed("drains")[0]["owners"] == ["operator", "watch"]
    monkeypatch.setattr("lightloom.server.watch.watcher.time", lambda: hold["expires"] + 1)
    until(lambda: not held(server))
    assert server.listed("drains")[0]["owners"] == ["operator"]
    assert any("probation has passed" in each["reason"] for each in server.listed("events"))


@pytest.mark.parametrize("path", ["holds/r0-s3", "drains/r0.s3?owner=watch"])
def test_the_operator_overrules_a_hold_for_a_time(serve, path, monkeypatch):
    server = serve({"watch.overrule": "10m"}, act=True)
    post(server, lossy("r0.s3"))
    assert server.delete(f"/v1/{path}").status_code == 204
    until(lambda: not held(server))
    assert server.delete("/v1/holds/r0-s3").status_code == 404
    server.stop()
    server = serve(act=True)
    post(server, lossy("r0.s3"))
    assert (held(server), server.listed("drains")) == ({}, [])
    monkeypatch.setattr("lightloom.server.watch.watcher.time", lambda: time.time() + 601)
    post(server, lossy("r0.s3"))
    assert held(server) == {"r0-s3": True}


def test_a_restart_with_or_without_act_starts_or_ends_the_drains(serve):
    server = serve()
    post(server, lossy("r0.s3"))
    for act in (True, False):
        server.stop()
        server = serve(act=act)
        assert (held(server), len(server.listed("drains"))) == ({"r0-s3": act}, act)


def test_a_storm_in_one_post_drains_nothing_and_opens_no_fault(serve):
    server = serve({"watch.budget": 0.5}, act=True)
    links = [(f"r0.s{n % 16}", f"eth{n}") for n in range(400)]
    post(server, *(healthy(*link) for link in links))
    post(server, *(dark(*link) for link in links[:160]))
    assert [each["kind"] for each in server.listed("events") if each["kind"] != "spares"] == [
        "storm"
    ]
    assert "160 links" in server.get("/v1/watch").json()["problems"][0]


def test_an_alert_is_a_fault_of_its_host_while_it_fires(serve):
    server = serve()

    def send(status, **labels):
        alert = {"status": status, "labels": {"alertname": "Down", **labels}, "fingerprint": "f1"}
        return server.post("/v1/alerts", json={"version": "4", "alerts": [alert]}).json()

    assert "'other'" in min(send("firing", instance="other:9100")["skipped"])
    assert [send("firing", instance="r0-s3:9100")["opened"] for _ in "12"] == [["alert-f1"], []]
    assert [(each["part"], each["reason"]) for each in server.listed("faults")] == [
        ("r0.s3", "Down")
    ]
    assert [send("resolved")["cleared"] for _ in "12"] == [["alert-f1"], []]
    assert server.post("/v1/alerts", json={"alerts": 3}).status_code == 422
