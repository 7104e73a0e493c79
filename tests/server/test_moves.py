"""Announced moves, and what a server does about broken slices as it starts."""

import time

import pytest

from tests.server.support import bearer, tenant, until

ALICE = bearer("alice")
ONE_RACK = {"cluster.racks": 1, "cluster.spare_servers": 0}


def hosts(found):
    return {chip["host"] for chip in found["chips"]}


def kinds(server):
    return [each["kind"] for each in server.listed("events") if each["subject"] == "a"][2:]


def announce(server, notice="5m", headers=None):
    made = server.create("a", "2x2x1", headers=headers, servers=["r0.s0"], notice=notice)
    assert made["move"] is None
    assert server.put("/v1/drains/r0.s0").status_code == 202
    return made


def fill(server, *but):
    for number in set(range(16)) - set(but):
        server.create(f"s{number}", "2x2x1", servers=[f"r0.s{number}"])


def test_a_slice_stays_until_it_agrees_and_that_survives_a_restart(serve, db):
    settings, began = {"server.tenants": [tenant("alice", may_name_servers=True)]}, time.time()
    server = serve(settings, db=db)
    made = announce(server, headers=ALICE)
    waiting = server.slice("a")
    assert waiting == made | {"move": waiting["move"]}
    assert waiting["move"]["reason"] == "r0-s0 (r0.s0) is being drained"
    assert began + 300 <= waiting["move"]["deadline"] <= time.time() + 300
    server.stop()
    server = serve(settings, db=db)
    assert server.slice("a") == waiting
    [drain] = server.listed("drains")
    assert (drain["empty"], drain["slices"][0]["move"]) == (False, waiting["move"])

    moved = server.post("/v1/slices/a/move", headers=ALICE).raise_for_status().json()
    assert (moved["state"], moved["generation"], moved["move"]) == ("ready", 2, None)
    assert "r0-s0" not in hosts(moved) and server.listed("drains")[0]["empty"]
    assert kinds(server) == ["announced", "moved", "ready"]
    assert server.post("/v1/slices/a/move", headers=ALICE).status_code == 409
    assert server.is_lit_as_listed()


@pytest.mark.parametrize("restart", [False, True])
def test_the_deadline_moves_a_slice_that_does_not_answer(serve, restart):
    server = serve()
    announce(server, "1s")
    deadline = server.slice("a")["move"]["deadline"]
    if restart:
        server.stop()
        server = serve()
    until(lambda: server.listed("drains")[0]["empty"])
    [moved] = [each for each in server.listed("events") if each["kind"] == "moved"]
    assert moved["time"] >= deadline and "deadline" in moved["reason"]


def test_a_fault_acts_at_once(serve):
    server = serve()
    announce(server)
    server.put("/v1/faults/r0.s0")
    found = server.slice("a")
    assert (found["state"], found["generation"], found["move"]) == ("ready", 2, None)


def test_the_end_of_the_drain_withdraws_the_move(serve):
    server = serve()
    made = announce(server)
    server.delete("/v1/drains/r0.s0")
    assert (server.slice("a"), kinds(server)) == (made, ["announced", "withdrawn"])


def test_notice_starts_when_there_is_room_which_new_slices_must_then_leave(serve):
    server = serve(ONE_RACK)
    fill(server, 0)
    announce(server)
    assert server.slice("a")["move"] is None
    server.delete("/v1/slices/s7")
    assert server.slice("a")["move"]
    for _ in range(2):
        server.create("newcomer", "2x2x1", expect=409)
        server.stop()
        server = serve(ONE_RACK)
    assert hosts(server.post("/v1/slices/a/move").json()) == {"r0-s7"}


def test_a_repair_may_take_that_room_and_the_move_is_then_announced_afresh(serve):
    server = serve(ONE_RACK)
    fill(server, 0, 7)
    made = announce(server)
    assert server.put("/v1/faults/r0.s3").json()["hits"][0]["joined"] == ["r0-s7"]
    server.post("/v1/slices/a/move")
    assert server.slice("a") == made
    server.delete("/v1/slices/s9")
    assert (server.slice("a")["generation"], kinds(server)) == (
        1,
        ["announced", "withdrawn", "announced"],
    )


def test_a_repeated_put_sets_the_notice(serve):
    server = serve()
    assert server.create("a", "2x2x1", servers=["r0.s0"])["notice_s"] is None
    for body, notice_s in (({"notice": 90}, 90), ({}, 90), ({"notice": "0s"}, None)):
        assert server.create("a", "2x2x1", 200, **body)["notice_s"] == notice_s
    assert server.put("/v1/drains/r0.s0").json()["empty"]


def test_a_bad_notice_is_refused(serve):
    server = serve()
    for notice in ("soon", "-5m", -1, True, [], "2d", "1e999"):
        assert "notice" in server.create("a", "2x2x1", 422, notice=notice)["detail"]


def test_a_broken_slice_is_tried_again_before_the_first_request(serve):
    server = serve(ONE_RACK)
    server.create("a", "4x4x4")
    assert server.put("/v1/faults/r0.s0").json()["slices"][0]["state"] == "broken"
    server.stop()
    server = serve(ONE_RACK | {"cluster.racks": 2})
    assert server.slice("a")["generation"] == 2
    until(lambda: server.slice("a")["state"] == "ready")
    assert server.is_lit_as_listed()
