"""No request, store or connection can leave the others waiting."""

import json
import os
import resource
import signal
import socket
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress

import psycopg
import pytest

from lightloom.control.controller import Controller
from lightloom.control.events import Allocate, PartDown
from lightloom.fabrics import Fabric
from lightloom.server import connections
from lightloom.server.gate import MOST_UNDER_WAY
from tests.drivers.ocp_switch import Authority
from tests.server.processes import Process
from tests.server.support import TOKEN, bearer, tenant, until

ALICE, BOB = bearer("alice"), bearer("bob")
TENANTS = {"server.tenants": [tenant(name, may_name_servers=True) for name in ("alice", "bob")]}
READS = ["healthz", "metrics", *(f"v1/{x}" for x in ("slices", "events", "risks", "cluster", "me"))]
IMPATIENT = {"server.store_timeout": "500ms"}


class Hold:
    """Stops calls of a method, for the arguments that `applies` to, until it is opened."""

    def __init__(self, monkeypatch, kind, method, applies=lambda *_: True):
        self.reached, self.open, self.calls = threading.Event(), threading.Event(), []
        usual = getattr(kind, method)

        def held(instance, *arguments):
            self.calls.append(arguments)
            if applies(*arguments):
                self.reached.set()
                assert self.open.wait(60)
            return usual(instance, *arguments)

        monkeypatch.setattr(kind, method, held)


@pytest.fixture
def pool():
    with ThreadPoolExecutor(MOST_UNDER_WAY + 8) as threads:
        yield threads


def queued(server):
    return sum(map(len, server.server.writer._turns._lanes.copy().values()))


def test_a_long_search_holds_up_no_read_no_repair_and_no_easy_request(serve, monkeypatch, pool):
    server = serve(TENANTS)
    server.create("train", "4x4x4")
    hold = Hold(monkeypatch, Fabric, "explain")
    asking = pool.submit(server.create, "hard", "4x4x3", 409, ALICE, servers=["r1.s0", "r1.s5"])
    assert hold.reached.wait(60)
    assert {server.get(f"/{path}").status_code for path in READS} == {200}
    assert server.put("/v1/faults/r0.s0").json()["slices"][0]["state"] == "ready"
    server.create("easy", "2x2x2", headers=BOB)
    assert not asking.done()
    hold.open.set()
    assert asking.result()["bottleneck"] == "chips"


def test_a_place_that_is_taken_during_the_search_is_not_given_twice(serve, monkeypatch, pool):
    server, search = serve(TENANTS), Controller.search
    found, resume = threading.Event(), threading.Event()

    def slow(controller, event):
        run = search(controller, event)
        return lambda: (run(), found.set(), resume.wait(60))[0]

    monkeypatch.setattr(Controller, "search", slow)
    monkeypatch.setattr("lightloom.slices.place.stitch_briefly", lambda *_: None)
    asking = pool.submit(server.create, "far", "2x2x2", 409, ALICE, servers=["r0.s0", "r0.s11"])
    assert found.wait(60)
    server.create("near", "2x2x1", headers=BOB, servers=["r0.s11"])
    resume.set()
    assert asking.result()["free_chips"] == 4
    assert server.is_lit_as_listed()


def test_a_request_whose_place_is_always_taken_is_still_answered(serve, monkeypatch):
    server, tries = serve(), iter([False] * 3 + [True])
    monkeypatch.setattr(Controller, "is_vacant", lambda *_: next(tries))
    monkeypatch.setattr("lightloom.slices.place.stitch_briefly", lambda *_: None)
    server.create("far", "2x2x2", servers=["r0.s0", "r0.s11"])


def test_reads_never_wait_repairs_go_first_and_tenants_take_turns(serve, monkeypatch, pool):
    server = serve(TENANTS)
    hold = Hold(monkeypatch, Controller, "handle")
    asks = [pool.submit(server.create, "first", "1x1x1", 201, ALICE)]
    assert hold.reached.wait(60)
    asks += [pool.submit(server.create, f"a{n}", "1x1x1", 201, ALICE) for n in range(6)]
    until(lambda: queued(server) == 6)
    asks += [pool.submit(server.create, "b", "1x1x1", 201, BOB)]
    until(lambda: queued(server) == 7)
    asks += [pool.submit(server.put, "/v1/faults/r1.s0")]
    until(lambda: queued(server) == 8)
    assert {server.get(f"/{path}").status_code for path in READS} == {200}
    hold.open.set()
    for each in asks:
        each.result()
    events = [event for (event,) in hold.calls if isinstance(event, Allocate | PartDown)]
    order = [getattr(event, "tenant", "fault") for event in events]
    assert order == ["alice", "fault", "alice", "bob", *["alice"] * 5]


def test_one_tenant_cannot_fill_the_queue(serve, monkeypatch, pool):
    server = serve(TENANTS)
    hold = Hold(monkeypatch, Controller, "handle")
    asks = [pool.submit(server.create, f"a{n}", "1x1x1", 201, ALICE) for n in range(MOST_UNDER_WAY)]
    until(lambda: queued(server) == MOST_UNDER_WAY - 1)
    refused = server.put("/v1/slices/more", json={"chips": 1}, headers=ALICE)
    assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")
    asks.append(pool.submit(server.create, "b", "1x1x1", 201, BOB))
    hold.open.set()
    for each in asks:
        each.result()
    server.create("more", "1x1x1", headers=ALICE)


@contextmanager
def table_locked(db):
    if db.startswith("postgresql"):
        with psycopg.connect(db) as other:
            other.execute("LOCK TABLE lightloom_faults IN ACCESS EXCLUSIVE MODE")
            yield
    else:
        with closing(sqlite3.connect(db, isolation_level=None)) as other:
            other.execute("BEGIN IMMEDIATE")
            yield


@contextmanager
def backend_paused(db):
    """Stop the process of our own PostgreSQL that serves the server under test."""
    with psycopg.connect(db) as other:
        ours = "application_name = 'lightloom' AND datname = current_database()"
        [(pid,)] = other.execute(f"SELECT pid FROM pg_stat_activity WHERE {ours}").fetchall()
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


@pytest.mark.parametrize(
    ("db", "stall"),
    [("postgresql", table_locked), ("postgresql", backend_paused), ("sqlite", table_locked)],
    indirect=["db"],
)
def test_a_stalled_store_gives_503_says_so_and_recovers(serve, db, stall, capfd):
    server = serve(IMPATIENT, db=db)
    kept = server.create("kept", "2x2x2", servers=["r1.s0", "r1.s4"])
    server.create("hit", "2x2x2", servers=["r0.s0", "r0.s4"])
    with stall(db):
        assert server.put("/v1/faults/r0.s0").status_code == 503
        assert server.get("/healthz").status_code == 503
        assert server.metric("lightloom_store_up") == 0
        assert server.delete("/v1/slices/kept").status_code == 503
        assert (server.slice("kept"), server.listed("faults")) == (kept, [])
        assert "gave no answer in 0.5 s" in capfd.readouterr().err
    until(lambda: server.get("/healthz").status_code == 200)
    until(lambda: server.put("/v1/faults/r0.s0").status_code in (200, 201))
    until(lambda: (server.slice("hit")["state"], server.slice("hit")["generation"]) == ("ready", 2))
    assert server.metric("lightloom_store_up") == 1
    in_memory = server.listed("slices")
    server.stop()
    assert serve(db=db).listed("slices") == in_memory


def test_health_tells_of_a_locked_table_that_no_request_has_met(serve, postgres):
    server = serve(IMPATIENT, db=(db := postgres.new_database()))
    with table_locked(db):
        until(lambda: server.get("/healthz").status_code == 503)
        until(lambda: server.metric("lightloom_store_failures_total") >= 3)
        assert server.get("/healthz").status_code == 503
    until(lambda: server.get("/healthz").status_code == 200)


def test_a_paused_backend_holds_up_neither_a_read_of_events_nor_a_stop(serve, postgres):
    server = serve(IMPATIENT, db=(db := postgres.new_database()))
    with backend_paused(db):
        assert server.get("/v1/events").status_code == 503
        server.stop()


def dial(url):
    return socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2])), timeout=60)


def test_silent_connections_past_the_limit_on_open_files_stop_nobody(tmp_path):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with Process(tmp_path, "--racks", 1) as process, ExitStack() as silent:
        url = process.url()
        resource.prlimit(process.pid, resource.RLIMIT_NOFILE, (1_024, 1_024))
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 2_048), hard))
        silent.callback(resource.setrlimit, resource.RLIMIT_NOFILE, (soft, hard))
        first, *_ = [silent.enter_context(dial(url)) for _ in range(1_030)]
        with process.api() as api:
            api.create("a", "2x2x1")
            assert api.metric("process_open_fds") < 600
            assert api.metric("lightloom_connections_dropped_total") == 1_031 - 512
        assert first.recv(1) == b""
    log = [json.loads(line) for line in process.err.read_text().splitlines()]
    assert len(log) < 10 and not any(each["level"] == "error" for each in log)


def head(token):
    return f"PUT /v1/slices/a HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {token}\r\n"


def test_a_client_that_stalls_or_dribbles_is_dropped_and_one_that_waits_is_not(
    serve, monkeypatch, pool
):
    assert connections.PATIENCE_S == 30
    monkeypatch.setattr(connections, "PATIENCE_S", 1.0)
    server = serve({"devices.simulated_delay": "2s"})

    def send(start, dribble):
        with dial(server.server.url) as line:
            line.sendall(start.encode())
            line.settimeout(0.1)
            for _ in range(600):
                with suppress(TimeoutError):
                    return line.recv(12)
                line.sendall(dribble)
        pytest.fail("it was never dropped")

    body = f"{head(TOKEN)}Content-Length: 9999\r\n\r\n{{"
    clients = [("", b""), (head(TOKEN), b""), (head(TOKEN), b"x"), (body, b""), (body, b" ")]
    sent = [pool.submit(send, *each) for each in clients]
    server.create("slow", "2x2x1")
    # A byte that crosses with the closing is answered by a reset.
    answers = [b"" if isinstance(x.exception(), ConnectionError) else x.result() for x in sent]
    assert answers[:4] == [b"", b"", b"", b"HTTP/1.1 408"] and answers[4] in (b"", answers[3])


def test_tenants_with_slow_bodies_leave_room_for_the_operator_and_each_other(serve, monkeypatch):
    monkeypatch.setattr(connections, "most_open", lambda: 24)
    server = serve({"server.tenants": [tenant(name) for name in ("alice", "bob", "carol")]})
    with ExitStack() as stack:
        for name in ("alice", "bob") * 40:
            line = stack.enter_context(dial(server.server.url))
            line.sendall(f"{head(name)}Content-Length: 9999\r\n\r\n{{".encode())
            time.sleep(0.002)
        assert server.put("/v1/faults/r0.s0", timeout=20).status_code == 201
        server.create("a", "2x2x1", headers=bearer("carol"))
        assert server.get("/v1/me", headers=ALICE).status_code == 429


def test_connections_that_never_shake_hands_make_way_too(serve, monkeypatch, tmp_path):
    monkeypatch.setattr(connections, "most_open", lambda: 8)
    cert_file, key_file = Authority(tmp_path).issue("switch")
    server = serve({"server.cert_file": str(cert_file), "server.key_file": str(key_file)})
    with ExitStack() as stack:
        first, *_ = [stack.enter_context(dial(server.server.url)) for _ in range(20)]
        assert server.put("/v1/faults/r0.s0").status_code == 201
        first.settimeout(20)
        assert first.recv(1) == b""
