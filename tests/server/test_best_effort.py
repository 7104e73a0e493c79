"""Slices on exactly the servers named, at the best bandwidth left."""

import random

import pytest

from benchmarks.best_effort import shares
from lightloom.control.audit import audit
from lightloom.control.controller import Controller
from lightloom.control.events import Allocate, PartDown, PartUp, Release, Retry, Unwired
from lightloom.control.snapshot import SavedCluster, SliceRecord
from lightloom.machine.parts import Part
from lightloom.machine.shapes import best_effort_request
from lightloom.machine.spec import ClusterSpec


def join(server, name, places, expect=201):
    servers = [f"r{place // 100}.s{place % 100}" for place in places]
    return server.create(name, None, expect, servers=servers, best_effort=True)


def places(slice_):
    return sorted({int(chip["id"].split(".")[1][1:]) for chip in slice_["chips"]})


def test_a_schedulers_choices_are_wired_and_pass_the_checker():
    got = list(shares(300, seed=1))
    assert got.count(None) <= 3
    assert all(0 < share <= 1 for share in got if share is not None)


def test_any_count_is_joined_and_outlasts_a_restart(serve):
    server = serve()
    for count in range(1, 18):
        chosen = sorted(random.Random(count).sample(range(17), count))
        made = join(server, "a", chosen)
        assert (places(made), len(made["chips"]), made["best_effort"]) == (chosen, 4 * count, True)
        assert made["bandwidth_share"] > 0.6 and server.is_lit_as_listed()
        assert join(server, "a", chosen, 200) == made
        if count < 17:
            server.delete("/v1/slices/a")
    other = join(server, "b", [100, 103, 106, 109, 115])
    server.stop()
    server = serve()
    assert (server.slice("a"), server.slice("b")) == (made, other)
    server.put("/v1/faults/r1.s3")
    assert (server.slice("b")["state"], places(server.slice("b"))) == ("broken", [0, 3, 6, 9, 15])
    server.delete("/v1/faults/r1.s3")
    assert server.slice("b")["state"] == "ready"


def test_the_share_is_that_of_the_ports_at_work(serve):
    """An `ocs` server lights 2 of each chip's 6 ports, and a whole rack all of them."""
    server = serve({"cluster.fabric": "ocs"})
    assert server.create("one", "2x2x1")["bandwidth_share"] == pytest.approx(1 / 3, abs=1e-6)
    assert server.create("rack", "4x4x4")["bandwidth_share"] == 1


def test_a_server_on_its_last_two_fibers_is_joined_by_a_thin_ring(serve):
    server = serve()
    for far in (1, 2, 4, 12):
        for fiber in range(far in (1, 2), 4):
            assert server.put(f"/v1/faults/r0.s0-s{far}.f{fiber}").status_code == 201
    made = join(server, "a", [0, 1, 2])
    assert made["shape"] == "1x1x12"
    assert made["bandwidth_share"] == pytest.approx(2 / 6, abs=1e-6)


def test_circuits_go_round_a_failed_server_and_the_chips_stay(serve):
    server = serve()
    made = join(server, "a", [0, 3, 9, 10, 15])
    passed = {at for each in made["circuits"] for at in each["via"][1:-1]}
    failed = min(passed - {f"r0.s{place}" for place in places(made)})
    server.put(f"/v1/faults/{failed}")
    mended = server.slice("a")
    assert (mended["state"], mended["generation"], mended["chips"]) == ("ready", 2, made["chips"])
    assert not any(failed in each["via"] for each in mended["circuits"])


def test_a_refusal_says_why(serve):
    server = serve()
    join(server, "a", [0, 1, 2])
    assert join(server, "b", [2, 3], 409)["bottleneck"] == "chips"
    assert join(server, "b", [3, 103], 409)["bottleneck"] == "contiguity"
    assert "exists" in join(server, "a", [4, 5, 6], 409)["detail"]
    server.create("b", "2x2x1", 422, servers=["r0.s5"], best_effort=True)
    server.create("b", None, 422, best_effort=True)


@pytest.mark.parametrize("fabric", ["photonic", "ocs", "static", "switched"])
def test_slices_keep_their_servers_through_faults_and_restarts(fabric):
    spec, chance = ClusterSpec(fabric, racks=1), random.Random(0)
    controller, placed = Controller(spec), 0
    geometry = controller.geometry
    parts = [each.parts[0] for each in controller.fabric.fallible_links()[::4]]
    parts += [Part("server", at) for at in range(16)]
    for step in range(150):
        slices, faults = controller.slices, controller.outages.faults
        idle = [at for at in range(geometry.servers) if controller.state.has_idle([at])]
        if idle and step % 3 == 0:
            servers = chance.sample(idle, min(len(idle), chance.choice([1, 2, 3, 5, 7, 16])))
            request = best_effort_request(servers, geometry.server_chips)
            placed += not controller.handle(Allocate(str(step), request)).refusal
        elif slices and chance.random() < 0.4:
            leaver = slices[chance.choice(list(slices))]
            controller.handle(Release(leaver.name))
            controller.handle(Unwired(leaver.name, leaver.generation))
        elif len(faults) > 2:
            controller.handle(PartUp(chance.choice(list(faults))))
        else:
            controller.handle(PartDown(str(step), chance.choice(parts)))
        if step % 10 == 0:
            snapshot = SavedCluster(list(map(SliceRecord.of, slices.values())), faults)
            controller = Controller(spec)
            controller.restore(snapshot)
            controller.handle(Retry())
            assert [each.request.servers for each in controller.slices.values()] == [
                each.request.servers for each in slices.values()
            ]
        assert audit(controller) == []
    assert placed > 5
