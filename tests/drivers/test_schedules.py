"""Schedules on the gNMI stand-in. Its ports 1 to 4 are the fabric's, and 11 to 23 are set aside."""

import threading
import time
from collections import Counter
from itertools import pairwise

import pytest

from lightloom.errors import InputError
from lightloom.server import schedules
from tests.drivers.test_reconciled import take_rack
from tests.server.support import bearer, tenant, until

PATH = "/v1/schedules/pod0.w0"
PORTS = {"switch": "pod0.w0", "inputs": [11, 12, 13], "outputs": [21, 22, 23], "delay": "5ms"}
EVERY_PAIR = {(a, b) for a in ("11", "12", "13") for b in ("21", "22", "23")}
BODY = {"demand": [[0, 300, 100], [0, 0, 200], [150, 0, 0]], "rate": 1_000}
NEEDED_S = {("11", "22"): 0.3, ("11", "23"): 0.1, ("12", "23"): 0.2, ("13", "21"): 0.15}


@pytest.fixture
def history(ocp, monkeypatch):
    """When the switch changed, and what it lit from then on."""
    found = []

    def record(switch, name, value):
        object.__setattr__(switch, name, value)
        if name == "connections":
            found.append((time.monotonic(), switch.lit()))

    monkeypatch.setattr(type(ocp), "__setattr__", record, raising=False)
    return found


@pytest.fixture
def start(ocp, serve):
    def started(settings=None, **ports):
        entry = {**PORTS, "slot": "20ms", **ports}
        devices = {"devices.real": [ocp.entry(entry["switch"])], "devices.schedules": [entry]}
        return serve({**devices, **(settings or {})})

    return started


def seconds_lit(history):
    found = Counter()
    for (start_s, pairs), (end_s, _) in pairwise(history):
        found.update(dict.fromkeys(pairs, end_s - start_s))
    return found


def test_the_circuits_serve_the_demand_and_leave_a_slice_alone(ocp, history, start):
    server = start()
    take_rack(server, 0)
    [slices_own] = ocp.writes
    answer = server.put(PATH, json=BODY)
    plan = answer.json()
    assert (answer.status_code, plan["made_by"]) == (201, "planner")
    # The first input sends for 0.4 s, to two outputs.
    assert 0.41 - 1e-9 <= plan["lower_bound_s"] <= plan["makespan_s"] < 0.45
    passes = until(lambda: server.get(PATH).json()["passes"])
    assert server.delete(PATH).status_code == 204
    lit_s = seconds_lit(history)
    assert lit_s.keys() == {*NEEDED_S, ("1", "2")}
    assert all(lit_s[pair] >= passes * needed_s for pair, needed_s in NEEDED_S.items())
    assert all(("1", "2") in pairs for _, pairs in history)
    assert not set(slices_own) & {name for write in ocp.writes[1:] for name in write}
    assert ocp.lit() == {("1", "2")}
    assert [server.get(PATH).status_code, server.delete(PATH).status_code] == [404, 404]
    assert "drift" not in {event["kind"] for event in server.listed("events")}


def test_silence_brings_the_rotation_and_a_demand_ends_it(ocp, history, start):
    server = start(max_age="500ms")
    stale_at = server.put(PATH, json=BODY).json()["stale_at"]
    found = until(lambda: (x := server.get(PATH).json())["fallback"] and x["passes"] and x)
    assert (found["made_by"], found["fallback"]) == ("rotation", "stale")
    assert found["since"] >= stale_at
    assert {pair for _, pairs in history for pair in pairs} == EVERY_PAIR
    assert "no fresh demand" in until(lambda: server.listed("events")[1:])[0]["reason"]
    assert server.put(PATH, json=BODY).status_code == 200
    until(lambda: "runs the plan" in server.listed("events")[-1]["reason"])


def test_a_late_planner_brings_the_rotation_until_it_answers(start, monkeypatch):
    go_on, plan = threading.Event(), schedules.plan
    monkeypatch.setattr(schedules, "plan", lambda *given: go_on.wait(60) and plan(*given))
    server = start(plan_within="50ms")
    found = server.put(PATH, json=BODY).json()
    assert (found["made_by"], found["fallback"]) == ("rotation", "late")
    go_on.set()
    until(lambda: server.get(PATH).json()["made_by"] == "planner")


def test_a_planner_that_fails_stops_neither_the_server_nor_the_next_plan(start, monkeypatch):
    server = start(plan_within="50ms")
    with monkeypatch.context() as patch:
        patch.setattr(schedules, "plan", None)
        assert server.put(PATH, json=BODY).json()["fallback"] == "late"
    server.put(PATH, json={**BODY, "rate": 2_000})
    until(lambda: server.get(PATH).json()["made_by"] == "planner")


def test_a_demand_outlives_the_server_and_sent_again_keeps_its_place(ocp, start):
    server = start(switch="experts")
    first = server.put("/v1/schedules/experts", json=BODY).json()
    again = server.put("/v1/schedules/experts", json=BODY).json()
    assert again["since"] == first["since"] and again["stale_at"] > first["stale_at"]
    server.stop()
    server = start(switch="experts")
    [found] = until(lambda: [x for x in server.listed("schedules") if x["passes"]])
    assert (found["made_by"], found["stale_at"]) == ("planner", again["stale_at"])


def test_a_failed_port_holds_up_no_other_circuit_and_takes_no_rack_down(ocp, history, start):
    ocp.stuck = {"21": "mirror stuck"}
    server = start()
    server.put(PATH, json=BODY)
    until(lambda: seconds_lit(history).keys() >= NEEDED_S.keys())
    found = server.get(PATH).json()
    assert (found["problem"], found["passes"]) == ("13 to 21 has failed: mirror stuck", 0)
    take_rack(server, 0)
    assert server.listed("faults") == []
    ocp.stuck = {}
    until(lambda: server.get(PATH).json()["problem"] is None)


def test_a_bad_request_is_refused_and_the_schedule_runs_on(start):
    server = start({"server.tenants": [tenant("vision")]})
    since = server.put(PATH, json=BODY).json()["since"]
    for body, words in [
        ({**BODY, "demand": [[1, 2, 3], [1, 2], [1, 2, 3]]}, "3 rows, each of 3"),
        ({**BODY, "demand": [[0, -1, 0]] * 3}, "demand.0.1"),
        ({**BODY, "rate": 0}, "rate"),
        ({**BODY, "rate": 1e-320}, "check `rate`"),
    ]:
        answer = server.put(PATH, json=body)
        assert answer.status_code == 422 and words in answer.json()["detail"]
    assert "or use pod0.w0" in server.put("/v1/schedules/pod0.w1", json=BODY).json()["detail"]
    assert server.put(PATH, json=BODY, headers=bearer("vision")).status_code == 403
    assert server.get(PATH).json()["since"] == since


@pytest.mark.parametrize(
    ("ports", "words"),
    [
        ({"inputs": [4, 12, 13]}, "port 4 of pod0.w0 is cabled to a rack"),
        ({"inputs": ["r0.p0", 12, 13]}, "how the fabric names"),
        ({"inputs": [21, 12, 13]}, "listed twice"),
        ({"switch": "pod0.w99"}, "not one of this fabric's switches"),
        ({"switch": "r0.s0"}, "not one of this fabric's switches"),
    ],
)
def test_no_port_that_a_slice_could_use_can_be_set_aside(start, ports, words):
    with pytest.raises(InputError, match=words):
        start(**ports)
