import random

import pytest

from lightloom.control.controller import Controller
from lightloom.control.events import Allocate, PartDown, PartUp, Release, Together
from lightloom.machine.parts import Part, part_name
from lightloom.records import Fault, FaultTrace, Job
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
