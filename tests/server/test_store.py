import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from lightloom.errors import InputError
from lightloom.server import schema
from lightloom.server.database import Database, database_url
from lightloom.server.store import copy_rows
from tests.server.support import until

STORES = Path(__file__).with_name("stores")


def everything(server):
    cluster = server.get("/v1/cluster").json()
    return cluster, *(server.listed(what) for what in ("slices", "faults", "events"))


def test_migrations_build_the_schema_that_the_code_uses(db):
    with closing(Database(database_url(db))) as database:
        database.migrate()
        assert database.version() == schema.VERSION
        with database.transaction() as connection:
            options = {"version_table": schema.VERSION_TABLE}
            context = MigrationContext.configure(connection, opts=options)
            assert compare_metadata(context, schema.metadata) == []


def test_a_restart_finds_everything_as_it_was(serve, db):
    server = serve({"cluster.racks": 4}, db=db)
    server.create("racks", "4x4x8-twisted")
    server.create("stitched", "2x2x2", servers=["r3.s0", "r3.s11"])
    server.create("pair", "1x1x2")
    for path in ("faults/r0.s5", "faults/r3.s0.c1", "faults/r1.w7.p1", "drains/r3.s7"):
        assert server.put(f"/v1/{path}").status_code == 201
    before = everything(server)
    server.stop()
    server = serve({"cluster.racks": 4}, db=db)
    assert everything(server) == before
    assert server.is_lit_as_listed()
    assert server.delete("/v1/faults/r0.s5").status_code == 204
    assert server.is_lit_as_listed()


def lay_out(version, db, tmp_path):
    """Put a stored sample's rows in `db`, and return its listing. Neither is ever to be remade."""
    with closing(sqlite3.connect(tmp_path / "store.db")) as connection:
        connection.executescript((STORES / f"{version}.sql").read_text())
    if db.startswith("postgresql"):
        sample = Database(database_url(str(tmp_path / "store.db")))
        with closing(sample), closing(Database(database_url(db))) as database:
            database.migrate(version.partition("-")[0])
            with sample.transaction() as reading, database.transaction() as writing:
                copy_rows(reading, writing)
    return json.loads((STORES / f"{version}.json").read_text())


def cut_to(found, was):
    """`found`, less the keys that later releases have added."""
    if isinstance(was, dict):
        return {key: cut_to(found[key], was[key]) for key in was}
    if isinstance(was, list):
        return [cut_to(*pair) for pair in zip(found, was, strict=True)]
    return found


def test_a_store_of_the_second_schema_opens_as_it_was_listed(serve, db, tmp_path):
    expected = lay_out("0002", db, tmp_path)
    server = serve({"server.events_kept": 4}, db=db)
    for what in ("slices", "faults", "drains", "events"):
        assert cut_to(server.listed(what), expected[what]) == expected[what]
    assert {each for drain in server.listed("drains") for each in drain["owners"]} == {"operator"}
    assert server.get("/v1/events").json()["missed"]
    assert server.post("/v1/slices/careful/move").json()["generation"] == 2
    assert server.is_lit_as_listed()


def test_a_store_of_the_third_schema_opens_as_it_was_listed(serve, db, tmp_path):
    expected = lay_out("0003", db, tmp_path)
    server = serve({"server.events_kept": 4, "hot_spares.share": 0}, db=db, act=True)
    kinds = ("slices", "faults", "drains", "holds", "events")
    found = {what: server.listed(what) for what in kinds}
    found["alice's events"] = server.listed("events", tenant="alice")
    assert cut_to(found, expected) == expected
    assert server.is_lit_as_listed()


def test_a_stored_best_effort_slice_opens_and_keeps_its_servers(serve, db, tmp_path):
    (was,) = lay_out("0002-best-effort", db, tmp_path)["slices"]
    server = serve(db=db)
    assert {key: server.slice("odd")[key] for key in was} == was
    assert was["best_effort"] and server.is_lit_as_listed()
    server.put("/v1/faults/r0.s6")
    assert server.slice("odd")["state"] == "broken"


def test_migrated_events_count_for_their_own_tenants_and_earlier_losses_for_all(
    serve, db, tmp_path
):
    lay_out("0001", db, tmp_path)
    with closing(Database(database_url(db))) as database, database.transaction() as connection:
        connection.exec_driver_sql("DELETE FROM lightloom_events WHERE id <= 2")
    server = serve({"server.events_kept": 2}, db=db)
    server.create("new", "1x1x1")
    pages = [server.get(f"/v1/events?tenant=alice&cursor={at}").json() for at in (1, 2)]
    assert [page["missed"] for page in pages] == [True, False]
    assert [each["id"] for each in pages[1]["events"]][:2] == [7, 8]


def test_a_dry_run_reads_a_store_of_the_first_schema_and_leaves_it_so(serve, db, tmp_path):
    expected = lay_out("0001", db, tmp_path)
    assert len(serve(db=db, show_write=len).listed("slices")) == len(expected["slices"])
    with closing(Database(database_url(db))) as database:
        assert database.version() == "0001"


def test_a_store_of_the_first_schema_opens_with_the_same_circuits(serve, db, tmp_path):
    expected = lay_out("0001", db, tmp_path)
    server = serve(db=db)
    until(lambda: all(each["state"] == "ready" for each in server.listed("slices")))
    for found, was in zip(server.listed("slices"), expected["slices"], strict=True):
        assert {key: found[key] for key in was} == was
    assert [fault["part"] for fault in server.listed("faults")] == expected["faults"]
    assert server.get("/v1/cluster").json()["racks"][1]["drains"] == ["r1.s2"]
    assert server.get("/v1/risks").json()["guard"]["balance"] == expected["balance"]
    assert server.is_lit_as_listed()


def test_a_second_server_on_one_store_is_refused(serve, db):
    first = serve(db=db)
    with pytest.raises(InputError, match="another server is using"):
        serve(db=db)
    first.create("a", "1x1x1")
    first.stop()
    assert serve(db=db).slice("a")["state"] == "ready"


def test_a_second_server_is_refused_under_another_name_for_the_file(serve, tmp_path):
    serve()
    (tmp_path / "link.db").symlink_to("store.db")
    with pytest.raises(InputError, match="another server is using"):
        serve(db=f"sqlite:///{tmp_path}/link.db")


def test_a_second_server_is_refused_though_the_lock_file_was_deleted(serve, tmp_path):
    serve()
    (tmp_path / "store.db.lock").unlink()
    with pytest.raises(InputError, match="another server is using"):
        serve()


def test_a_session_that_no_longer_holds_the_lock_stops_serving_changes(serve, postgres):
    """As behind a pooler, which may give the next transaction another session."""
    server = serve(db=(db := postgres.new_database()))
    writer = server.server.writer
    with psycopg.connect(db, autocommit=True) as rival:

        def hand_over():
            with writer.parts.store.database.transaction() as connection:
                connection.exec_driver_sql("SELECT pg_advisory_unlock_all()")
            rival.execute(f"SELECT pg_advisory_lock({int.from_bytes(b'lightlom')})")

        writer._line.thread.submit(hand_over).result()
        until(lambda: server.get("/healthz").status_code == 503)
    until(lambda: server.get("/healthz").status_code == 200)


def test_a_plain_copy_of_a_running_store_has_all_that_was_acknowledged(serve, tmp_path):
    server = serve()
    server.create("a", "4x4x4")
    server.put("/v1/faults/r0.s1")
    shutil.copy(tmp_path / "store.db", tmp_path / "copy.db")
    assert everything(serve(db=tmp_path / "copy.db")) == everything(server)


def test_a_copy_that_left_all_its_tables_in_the_wal_file_is_refused(serve, tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.db")) as old:
        old.execute("PRAGMA journal_mode = WAL")
        old.executescript((STORES / "0002.sql").read_text())
        shutil.copy(tmp_path / "old.db", tmp_path / "store.db")
    with pytest.raises(InputError, match="without its -wal file"):
        serve()


def test_a_changed_host_name_raises_the_generation_of_its_slices_alone(serve, db, tmp_path):
    def start(*hosts):
        rows = "".join(f"r0.s{number},{host}\n" for number, host in enumerate(hosts))
        (tmp_path / "hosts.csv").write_text(f"server,host\n{rows}")
        return serve({"server.inventory": tmp_path / "hosts.csv"}, db=db)

    server = start("ada", "bea")
    for name in ("ada", "bea"):
        server.create(name, "2x2x1", servers=[name])
    for _ in range(2):
        server.stop()
        server = start("ann", "bea")
        until(lambda server=server: server.slice("ada")["state"] == "ready")
        found = [(each["chips"][0]["host"], each["generation"]) for each in server.listed("slices")]
        assert found == [("ann", 2), ("bea", 1)]
    assert any("ada is now called ann" in each["reason"] for each in server.listed("events"))
    assert server.is_lit_as_listed()


def test_settings_that_contradict_the_store_are_refused_and_change_nothing(serve):
    server = serve()
    made = server.create("a", "2x2x2", servers=["r0.s0", "r0.s11"])
    server.stop()
    for key, value, cause in [
        ("cluster.racks", 1, "cluster.racks = 2, not 1"),
        ("cluster.fabric", "ocs", "cluster.fabric = photonic"),
        ("cluster.rack_shape", "4x4x8", "4x4x4, not 4x4x8"),
        ("cluster.spare_servers", 2, "spare_servers"),
        ("cluster.fibers_per_pair", 8, "fibers_per_pair"),
        ("cluster.max_hops", 2, "hops"),
        ("devices.owner", "other", "devices.owner"),
    ]:
        with pytest.raises(InputError, match=cause):
            serve({"cluster.racks": 5, key: value})
    assert serve().listed("slices") == [made]


def test_racks_and_pods_may_be_added(serve):
    server = serve()
    made = server.create("a", "4x4x8")
    server.stop()
    server = serve({"cluster.racks": 3})
    assert server.slice("a") == made
    assert server.create("b", "4x4x4")["chips"][0]["id"].startswith("r2.")
    server.stop()
    server = serve({"cluster.racks": 3, "cluster.pods": 2})
    assert server.create("c", "4x4x12")["chips"][0]["id"].startswith("r3.")
    assert server.is_lit_as_listed()
    server.stop()
    with pytest.raises(InputError, match="add pods instead"):
        serve({"cluster.racks": 4, "cluster.pods": 2})


def test_a_store_from_a_later_release_is_refused(serve, tmp_path):
    serve().stop()
    with closing(sqlite3.connect(tmp_path / "store.db")) as connection, connection:
        connection.execute("UPDATE lightloom_version SET version_num = '9999'")
    with pytest.raises(InputError, match="later release"):
        serve()


def test_a_new_store_leaves_another_stores_connections_alone(serve, tmp_path):
    settings = {"devices.simulated_folder": tmp_path / "devices", "server.wait": "100ms"}
    first = serve({**settings, "server.wait": "60s"})
    first.create("a", "2x2x1")
    first.stop()
    before = (tmp_path / "devices/r0.s0.json").read_text()
    second = serve(settings, db=tmp_path / "mistyped.db")
    second.create("b", "2x2x1", expect=202)
    until(lambda: "someone else's" in second.slice("b")["reason"])
    assert (tmp_path / "devices/r0.s0.json").read_text() == before
