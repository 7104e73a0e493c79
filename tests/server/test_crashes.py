import json
import re
import resource
import signal
from concurrent.futures import ThreadPoolExecutor

import psycopg

from lightloom.server.database import StoreError
from tests.server.crashes import crash_rounds
from tests.server.processes import Process
from tests.server.support import bearer, until


def test_no_acknowledged_change_is_lost_to_kill_9(tmp_path, db):
    seen = crash_rounds(tmp_path, db, rounds=5)
    assert seen["kills under load"] == 5
    assert seen["changes acknowledged"] >= 5
    assert seen["requests left unanswered"] and seen["restarts that had devices to mend"]


def test_a_full_disk_gives_503_and_leaves_memory_and_store_in_agreement(tmp_path):
    words = ["--racks", 2, "--set", "server.wait=1s", "--set", "server.log_level=error"]
    with Process(tmp_path, *words) as process, process.api() as api:
        api.create("kept", "2x2x2")
        until(lambda: api.slice("kept")["state"] == "ready")
        before = api.listed("slices")
        # From here on, the server can write to no file past its first page.
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (4096, resource.RLIM_INFINITY))
        refused = api.put("/v1/slices/lost", json={"shape": "4x4x4"})
        assert (refused.status_code, refused.json()["status"]) == (503, 503)
        assert api.delete("/v1/slices/kept").status_code == 503
        assert api.put("/v1/faults/r0.s0").status_code == 503
        assert api.get("/healthz").status_code == 503
        assert (api.listed("slices"), api.listed("faults")) == (before, [])

        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        until(lambda: api.get("/healthz").status_code == 200)
        # The refused slice had been given the only free rack.
        assert api.put("/v1/slices/later", json={"shape": "4x4x4"}).status_code in (201, 202)
        until(lambda: api.slice("later")["state"] == "ready")
        in_memory = api.listed("slices")
    with Process(tmp_path, *words) as process, process.api() as api:
        assert api.listed("slices") == in_memory
        assert [each["name"] for each in in_memory] == ["kept", "later"]


def test_a_database_at_its_size_limit_refuses_the_slice_that_does_not_fit(serve):
    server = serve()
    server.create("small", "2x2x1")

    def limit(store):
        with store.database.transaction() as connection:
            connection.exec_driver_sql("PRAGMA max_page_count = 1")

    writer = server.server.writer
    writer._line.thread.submit(limit, writer.parts.store).result()
    server.create("large", "4x4x4", expect=503)
    assert server.is_lit_as_listed()
    in_memory = server.listed("slices")
    server.stop()
    assert serve().listed("slices") == in_memory
    assert [each["name"] for each in in_memory] == ["small"]


def test_a_lost_postgresql_gives_503_until_it_is_back(serve, postgres):
    db = postgres.new_database()
    server = serve(db=db)
    kept = server.create("kept", "2x2x2")
    postgres.stop(signal.SIGQUIT)
    try:
        server.create("lost", "4x4x4", expect=503)
        assert server.get("/healthz").status_code == 503
        assert server.get("/v1/events").status_code == 503
        assert server.listed("slices") == [kept]
    finally:
        postgres.start()
    later = server.create("later", "4x4x4")
    assert server.get("/healthz").status_code == 200
    assert server.is_lit_as_listed()
    server.stop()
    assert serve(db=db).listed("slices") == [kept, later]


def test_a_server_that_lost_its_lock_to_another_leaves_the_devices_to_it(serve, postgres):
    db = postgres.new_database()
    server = serve({"devices.sweep": "20ms"}, db=db)
    server.create("a", "2x2x1")
    with psycopg.connect(db, autocommit=True) as rival:
        ours = "FROM pg_locks WHERE locktype = 'advisory' AND pid <> pg_backend_pid()"
        key = int.from_bytes(b"lightlom")
        rival.execute(f"SELECT pg_terminate_backend(pid), pg_advisory_lock({key}) {ours}")
        until(lambda: server.get("/healthz").status_code == 503)
        server.devices["r0.s0"].connections.clear()
        server.create("b", "2x2x1", expect=503)
        assert not server.devices["r0.s0"].connections
    until(server.is_lit_as_listed)
    server.create("b", "2x2x1")


def test_a_deleted_sqlite_file_is_noticed_before_anything_is_acknowledged(serve, tmp_path):
    server, store = serve(), tmp_path / "store.db"
    server.create("kept", "2x2x1")
    store.rename(tmp_path / "elsewhere")
    server.create("doubtful", "2x2x1", expect=503)
    server.create("lost", "2x2x1", expect=503)
    assert not store.exists()
    (tmp_path / "elsewhere").rename(store)
    server.create("later", "2x2x1")
    until(server.is_lit_as_listed)
    assert {each["name"] for each in server.listed("slices")} - {"doubtful"} == {"kept", "later"}


def test_a_commit_that_was_reported_failed_but_took_effect_is_taken_up(serve, monkeypatch):
    server = serve()
    store = server.server.writer.parts.store

    def commit_and_lose_the_reply(*arguments):
        monkeypatch.undo()
        store.commit(*arguments)
        raise StoreError("the connection broke")

    monkeypatch.setattr(store, "commit", commit_and_lose_the_reply)
    server.create("a", "4x4x4", expect=503)
    assert server.create("a", "4x4x4", expect=200)["state"] == "ready"
    server.create("b", "4x4x4")
    server.create("c", "4x4x4", expect=409)
    assert server.is_lit_as_listed()


def test_a_bug_in_one_request_spoils_nothing(serve, monkeypatch):
    server = serve()
    controller = server.server.writer._draft.controller
    handle = controller.handle
    monkeypatch.setattr(controller, "handle", lambda event: handle(event) and 1 / 0)
    assert "bug" in server.create("a", "4x4x8", expect=500)["detail"]
    server.create("b", "4x4x8")


def test_sigterm_answers_waiting_requests_and_exits_cleanly(tmp_path):
    words = ["--racks", 1, "--set", "server.wait=10m", "--set", "devices.simulated_delay=1s"]
    with Process(tmp_path, *words) as process, process.api() as api, ThreadPoolExecutor() as pool:
        waiting = pool.submit(api.put, "/v1/slices/a", json={"shape": "2x2x1"})
        until(lambda: api.listed("slices"))
        process.send(signal.SIGTERM)
        assert waiting.result().status_code in (201, 202)
        assert process.wait() == 0
    log = [json.loads(line) for line in process.err.read_text().splitlines()]
    assert (log[0]["event"], log[-1]["event"]) == ("started", "stopped")
    assert {"method": "PUT", "caller": "operator"}.items() <= log[-2].items()
    assert not (tmp_path / "lightloom.db-wal").exists()
    with Process(tmp_path, "--racks", 1) as process, process.api() as api:
        until(lambda: api.slice("a")["state"] == "ready")


def test_with_no_settings_it_makes_up_a_token_and_keeps_a_sqlite_file(tmp_path):
    with Process(tmp_path, token="") as process, process.api() as api:
        token = until(lambda: re.search(r"token: (\w{32,})\n", process.out.read_text()))[1]
        assert api.get("/v1/cluster").status_code == 401
        cluster = api.get("/v1/cluster", headers=bearer(token)).json()
    assert (cluster["fabric"], len(cluster["racks"])) == ("photonic", 64)
    assert cluster["devices"] == cluster["simulated_devices"] == 64 * 17 + 48
    assert token not in process.err.read_text()
    assert all(token.encode() not in file.read_bytes() for file in tmp_path.glob("lightloom.db*"))
