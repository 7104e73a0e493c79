import asyncio
import random
from dataclasses import replace

import pytest

from lightloom.control.controller import Controller
from lightloom.control.events import Allocate, PartDown, PartUp, Release, Together
from lightloom.machine.parts import Part, part_name
from lightloom.records import Fault, FaultTrace, Job
from lightloom.server.draft import Draft
from lightloom.server.state import HostOutage
from lightloom.twin.replay import replay
from tests.twin.helpers import given

# With no waiting there are no reservations, which HTTP has no way to ask for.
SETTINGS = {
    "cluster.racks": 3,
    "jobs.max_wait": 0,
    "faults.fiber_rate_per_day": 0.005,
    "faults.switch_port_rate_per_day": 0.005,
}


def workload(seed):
    dice = random.Random(seed)
    sizes = [1, 2, 4, 4, 8, 8, 16, 16, 32, 64, 128]
    jobs = [Job(2_000.0 * n, dice.uniform(4e3, 3e4), dice.choice(sizes)) for n in range(90)]
    faults = [
        Fault(f"n{dice.randrange(51)}", at, at + dice.uniform(2e3, 2e4), dice.choice([None, 1]))
        for at in sorted(dice.uniform(0, 18e4) for _ in range(45))
    ]
    return jobs, FaultTrace(faults, 51, 0.0, 2e5)


def circuits(controller):
    def name(kind, number):
        return part_name(controller.geometry, Part(kind, number))

    return {
        each.name: (
            each.state,
            each.generation,
            [
                {
                    "ends": [name("chip", n) for n in c.ends],
                    "via": [name("server", n) for n in c.via],
                }
                for c in each.placement.circuits()
            ],
        )
        for each in controller.slices.values()
    }


@pytest.mark.parametrize("fabric", ["photonic", "ocs"])
def test_requests_and_faults_give_the_same_circuits_over_http_as_in_the_twin(
    serve, monkeypatch, fabric
):
    steps, handle = [], Controller.handle

    def watched(controller, event):
        if isinstance(event, Together):
            (only,) = event.outages
            steps.append((only, circuits(controller)))
        elif isinstance(event, Allocate | Release):
            steps.append((event, circuits(controller)))
        return handle(controller, event)

    setup, work = given(fabric, *workload(2), SETTINGS)
    with monkeypatch.context() as patch:
        patch.setattr(Controller, "handle", watched)
        replay(setup, work, seed=1)

    # The server steers by faults as they fall on its own clock, and this replay does not steer.
    monkeypatch.setattr(Draft, "steer", lambda *_, **__: None)
    server = serve({**SETTINGS, "cluster.fabric": fabric})
    geometry, compared = server.server.writer.parts.names.geometry, 0
    for event, before in steps:
        # Within one instant the twin may release a job while another's repair is unanswered.
        if all(state in ("ready", "broken") for state, _, _ in before.values()):
            listed = server.listed("slices")
            assert {
                s["name"]: (s["state"], s["generation"], s["circuits"]) for s in listed
            } == before
            compared += 1
        match event:
            case Allocate(name=name, request=request, avoid=()):
                server.put(f"/v1/slices/{name}", json={"chips": request.chips})
            case Release(name=name):
                server.delete(f"/v1/slices/{name}")
            case PartDown(fault=fault, part=part):
                server.put(f"/v1/faults/{fault}", json={"part": part_name(geometry, part)})
            case PartUp(fault=fault):
                server.delete(f"/v1/faults/{fault}")
            case _:
                pytest.fail(f"HTTP cannot ask for {event}")
        if fabric == "photonic" and isinstance(event, PartDown):
            assert server.is_lit_as_listed()
    assert compared > 0.95 * len(steps) > 200
    events = server.listed("events", limit=1000)
    assert any("dead link" in event["reason"] for event in events)
    assert {"repaired", "broken"} <= {event["kind"] for event in events}


def test_the_same_readings_give_the_same_holds_in_the_twin_and_the_server(serve, monkeypatch):
    settings = {"cluster.racks": 2, "watch.budget": 0.1, "watch.job_chips": 4_096}
    settings |= {"watch.host_chips": 4}
    links = {"faults.warning_share": 0.7, "faults.flap_rate_per_day": 0.002}
    links |= {"faults.fiber_rate_per_day": 0.001}
    steps, start_s = [], 1.8e9
    setup, work = given("photonic", [Job(0, 6 * 86_400, 64)], None, settings | links)
    replay(setup, work, control="predictive", seed=1, log=steps)

    now = [start_s]
    for clock in ("watch.watcher.time", "watch.routes.clock"):
        monkeypatch.setattr(f"lightloom.server.{clock}", lambda: now[0])
    monkeypatch.setattr("lightloom.server.watch.watcher.Watcher._is_due", lambda _: False)
    server, expected, reasons = serve(settings, act=True), {}, set()
    watcher, names = server.server.watcher, server.server.writer.parts.names
    loop = server.server._tasks[0].get_loop()
    for at_s, lanes, faults, turn in steps:
        now[0] = start_s + at_s
        # A fault of one host's link, which HTTP can give only with a part's name.
        for number, (host, of_link) in enumerate(faults):
            outage = HostOutage(names.servers[names.part(host).index], now[0], of_link=of_link)
            watcher.writer.state.struck[str(number)] = outage
        dated = [replace(x, time=None if x.time is None else start_s + x.time) for x in lanes]
        asyncio.run_coroutine_threadsafe(watcher.round(dated, posted=True), loop).result()
        for hold, _ in turn.ended:
            del expected[names.host(hold.host)]
        for hold in turn.started:
            expected[names.host(hold.host)] = pytest.approx(start_s + hold.since_s, abs=1e-3)
            reasons.add(hold.reason.split()[-1] == "day")
        assert {each["host"]: each["since"] for each in server.listed("holds")} == expected
        assert {each["host"] for each in server.listed("drains")} == set(expected)
    assert reasons == {True, False}, "both past faults and readings must have started holds"
