import time

import pytest

from lightloom import wire
from tests.server.support import until

DAY_S = 86_400


def table(*modules, days=range(-20, 1)):
    """Daily readings. Each module is a host, a port, a serial and its rise in percent a day."""
    now = int(time.time())
    rows = [
        f"{host},{port},{serial},{now + day * DAY_S},{40 * (1 + rise * (day + 20) / 100):.4f}"
        for host, port, serial, rise in modules
        for day in days
    ]
    return "\n".join(["host,port,serial,time,bias_ma", *rows])


def risks(server):
    return wire.Risks(**server.get("/v1/risks").json())


def protected(server):
    return {each.server for each in risks(server).risks if each.hot_spare}


def test_with_nothing_known_hot_spares_are_spread_evenly(serve):
    server = serve()
    assert risks(server).guard.handover == "stale"
    assert protected(server) == {"r0.s8", "r1.s8"}


def test_a_wearing_laser_draws_a_hot_spare_and_the_balance_survives_a_restart(serve, db):
    server = serve(db=db)
    readings = table(
        ("r1-s3", "eth0", "A", 0.45), ("r0.s2", "eth0", "B", 0), ("other", "eth0", "C", 0)
    )
    outcome = server.post("/v1/telemetry", content=readings).json()
    assert (outcome["lanes"], outcome["skipped"]) == (42, {"of no server in the cluster": 21})
    worst = risks(server).risks[0]
    assert (worst.server, worst.hot_spare) == ("r1.s3", True)
    assert worst.risk > 0.9 and "bias" in worst.reason

    # The even spread would have lost this link's fault, so the balance gains 1 + epsilon, and
    # epsilon for the fiber's other end, which both lose.
    server.put("/v1/faults/r1.s2-s3.f0")
    before = risks(server)
    assert before.guard.balance == pytest.approx(1.02) == server.metric("lightloom_guard_balance")
    server.stop()
    after = risks(serve(db=db))
    assert after.guard == before.guard
    for was, now in zip(before.risks, after.risks, strict=True):
        assert (now.server, now.hot_spare) == (was.server, was.hot_spare)
        assert now.risk == pytest.approx(was.risk, rel=0.01)


def test_the_guard_takes_the_spares_back_from_a_forecast_that_does_harm(serve):
    server = serve({"hot_spares.share": 1 / 34})
    [usual] = protected(server)
    server.post("/v1/telemetry", content=table(("r0.s1", "eth0", "A", 0.6)))
    assert protected(server) == {"r0.s1"}
    assert usual == "r1.s0"
    server.put("/v1/faults/r1.s0-s1.f0")
    assert risks(server).guard.balance == pytest.approx(-1 + 0.01)
    assert risks(server).guard.handover == "error"
    assert protected(server) == {usual}


def test_stale_telemetry_hands_the_spares_back_with_no_further_request(serve, monkeypatch):
    server = serve()
    server.post("/v1/telemetry", content="host,port,bias_rise_percent\nr0.s1,eth0,12")
    monkeypatch.setattr("lightloom.server.watch.watcher.time", lambda: time.time() + 2 * DAY_S)
    moves = until(
        lambda: [e["subject"] for e in server.listed("events")][1:] and server.listed("events")
    )
    assert moves[0]["subject"] == "r0.s1"
    assert protected(server) == {"r0.s8", "r1.s8"}


def test_the_stored_pieces_add_up_to_the_whole_as_modules_move_and_are_replaced(serve):
    server = serve()
    for modules, days in [
        (
            [("r0.s1", "a", "A", 0.3), ("r0.s2", "a", "B", 0.1), ("r0.s3", "a", "C", 0)],
            range(-20, -9),
        ),
        ([("r0.s2", "a", "A", 0.3)], range(-9, -5)),
        ([("r0.s4", "a", "C", 0), ("r0.s5", "a", "C", 0)], range(-5, 0)),
        ([("r0.s1", "a", "x" * 9_000, 0), ("r0.s6", "a", "D", 0.6)], [-20, 0]),
    ]:
        assert server.post("/v1/telemetry", content=table(*modules, days=days)).status_code == 200
    before = server.server.watcher._watch.triage.snapshot()
    server.stop()
    after = serve().server.watcher._watch.triage.snapshot()
    for key in ("modules", "occupants", "shared_serials", "moves"):
        assert after[key] == before[key] and after[key]


def test_a_capture_is_placed_by_the_query_and_the_inventory(serve, tmp_path):
    (tmp_path / "hosts.csv").write_text(
        "server,host,port\nr0.s6,leaf1,Ethernet8\nr0.s7,leaf1,Ethernet9\n"
    )
    server = serve({"server.inventory": tmp_path / "hosts.csv"})
    body = "Port;Wear\nEthernet8;11,5\n"
    unplaced = server.post("/v1/telemetry?column=bias_rise_percent=Wear", content=body)
    assert unplaced.status_code == 422 and "?host=" in unplaced.json()["detail"]
    server.post("/v1/telemetry?host=leaf1&column=bias_rise_percent=Wear", content=body)
    assert (risks(server).risks[0].server, risks(server).risks[0].risk > 0.9) == ("r0.s6", True)


def test_a_name_that_is_not_text_is_refused_and_a_nul_in_one_is_stored(serve, db):
    server = serve(db=db)
    for port, status in (("\\ud800", 422), ("a\\u0000b", 200)):
        body = f'[{{"host": "r0.s1", "port": "{port}", "bias_rise_percent": 12}}]'
        assert server.post("/v1/telemetry", content=body).status_code == status
    assert risks(server).risks[0].server == "r0.s1"


def test_a_long_history_in_any_order_is_all_taken_in(serve):
    server = serve()
    modules = [(f"r0.s{n % 16}", f"eth{n}", f"S{n}", 0.45 * (n == 5)) for n in range(110)]
    outcome = server.post("/v1/telemetry", content=table(*modules, days=range(0, -21, -1))).json()
    assert (outcome["lanes"], outcome["skipped"]) == (110 * 21, {})
    assert "r0.s5" in protected(server)
