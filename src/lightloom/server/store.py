"""Reading the state from the database, and committing batches to it."""

import secrets
from collections.abc import Mapping, Sequence
from functools import partial

from pydantic_core import from_json, to_json
from sqlalchemy import URL, Connection, Executable, MetaData, bindparam, false, select

from lightloom.control.snapshot import SliceRecord
from lightloom.control.watch.holds import Hold
from lightloom.errors import InputError
from lightloom.machine.placement import holds_of
from lightloom.server import documents, schema
from lightloom.server.database import Database, StoreError
from lightloom.server.event_log import EventLog, EventPage, hits_text, read_events, read_hits
from lightloom.server.memo import ByLayout
from lightloom.server.names import Names
from lightloom.server.schema import drains, faults, header, holds, predictors, site, slices
from lightloom.server.state import (
    PENDING,
    Announcement,
    Batch,
    HeldSlice,
    HostOutage,
    OpenFault,
    Site,
    State,
    StoredHold,
    Terms,
    slice_key,
)

_THE_SLICE = (slices.c.tenant == bindparam("its_tenant")) & (slices.c.name == bindparam("its_name"))
_ADVANCE = (
    header.update()
    .where(header.c.revision == bindparam("expected"))
    .values(revision=header.c.revision + 1)
)
_DROP_SLICE = slices.delete().where(_THE_SLICE)
_UPDATE_SLICE = slices.update().where(_THE_SLICE)
_ADD_SLICE = slices.insert()
_DROP_FAULT = faults.delete().where(faults.c.id == bindparam("name"))
_DROP_DRAIN = drains.delete().where(drains.c.server == bindparam("name"))
_DROP_HOLD = holds.delete().where(holds.c.host == bindparam("name"))
_DROP_PREDICTOR = predictors.delete().where(predictors.c.name == bindparam("piece"))
_PROBES = [table.delete().where(false()) for table in schema.metadata.sorted_tables]


class Store:
    """Opening one changes nothing but its schema, until `accept`."""

    def __init__(
        self, database: Database, names: Names, owner: str | None, events_kept: int
    ) -> None:
        self.database = database
        self._names, self._spec = names, names.geometry.spec if names.wired else None
        self._layout_text = ByLayout(partial(documents.layout_text, names))
        self._log = EventLog(events_kept)
        database.migrate()
        with database.transaction() as connection:
            row = connection.execute(select(header)).first()
            last_site = connection.scalar(select(site))
        self.site = Site(**from_json(last_site)) if last_site else None
        """As it was at the last start, if that is known."""
        self._new = row is None
        self.owner: str = row.owner if row else owner or f"lightloom-{secrets.token_hex(3)}"
        if row:
            documents.refuse_contradiction(row.cluster, self._spec, database.name)
        if owner not in (None, self.owner):
            raise InputError(
                f"{database.name} was made with devices.owner = {self.owner}, not {owner}: "
                "set it back, or name another store with --db"
            )

    def accept(self, now: Site, batch: Batch, revision: int) -> None:
        """Record the cluster as the settings now give it, with what that does to its slices."""
        cluster = documents.cluster_text(self._spec)
        with self.database.transaction() as connection:
            if self._new:
                row = {"owner": self.owner, "revision": 0, "cluster": cluster}
                connection.execute(header.insert(), row)
            else:
                stale = header.update().where(header.c.cluster != cluster)
                connection.execute(stale.values(cluster=cluster))
            if now != self.site:
                connection.execute(site.delete())
                connection.execute(site.insert(), {"document": to_json(now._asdict()).decode()})
            if batch:
                self._write(connection, batch, revision)
        self._log.committed(batch.events)

    def revision(self) -> int:
        """Read the revision, having waited for every table as a commit would."""
        with self.database.transaction() as connection:
            self.database.check_lock(connection)
            for probe in _PROBES:
                connection.execute(probe)
            row = connection.execute(select(header.c.owner, header.c.revision)).first()
        if row is None or row.owner != self.owner:
            raise StoreError(f"{self.database.name} is now another store: put ours back")
        self.database.checkpoint()
        return int(row.revision)

    def load(self) -> State:
        names = self._names
        with self.database.transaction() as connection:
            state = State(connection.scalar(select(header.c.revision)) or 0)
            if cluster := connection.scalar(select(header.c.cluster)):
                documents.refuse_contradiction(cluster, self._spec, self.database.name)
            self._log.load(connection)
            for row in connection.execute(select(slices).order_by(*slices.primary_key)):
                key = slice_key(row.tenant, row.name)
                layout = documents.read_layout(names, row.layout)
                sides, dims, twisted, chips, routes, best_effort, dead = layout
                retiring = documents.read_holds(names, row.retiring)
                record = SliceRecord(
                    key,
                    row.tenant,
                    row.state,
                    row.generation,
                    dims,
                    twisted,
                    chips,
                    routes,
                    retiring,
                    best_effort,
                    dead,
                )
                hardware = holds_of(names.geometry, chips, routes.values())
                move = Announcement(row.move_reason, row.move_deadline) if row.move_reason else None
                terms = Terms(sides, row.notice, move, row.hindrance)
                state.slices[key] = HeldSlice(record, hardware, row.reason, terms, row.stamp)
            for row in connection.execute(select(faults)):
                if names.wired:
                    part, hits = names.part(row.part), read_hits(row.hits)
                    state.faults[row.id] = OpenFault(part, row.since, row.reason, hits)
                else:
                    state.host_faults[row.id] = HostOutage(row.part, row.since, row.reason)
            for row in connection.execute(select(holds)):
                state.holds[row.host] = StoredHold(Hold(**from_json(row.document)), row.acted)
            for row in connection.execute(select(drains)):
                server = names.part(row.server).index
                state.drains[server] = tuple(sorted((*state.drains.get(server, ()), row.owner)))
            state.predictors = {
                row.name: row.snapshot for row in connection.execute(select(predictors))
            }
        return state

    def commit(self, batch: Batch, revision: int) -> None:
        """Write all of `batch` or none, and only if the store still stands at `revision`."""
        with self.database.transaction() as connection:
            self._write(connection, batch, revision)
        self._log.committed(batch.events)
        # Those who asked are still waiting for the devices, so the next commit will do for both.
        pending = [held and held.record.state in PENDING for held in batch.slices.values()]
        if not (pending and all(pending)):
            self.database.checkpoint()

    def events(
        self, tenant: str | None, after: int | None, newest_first: bool, count: int
    ) -> EventPage:
        with self.database.transaction() as connection:
            return read_events(connection, tenant, after, newest_first, count)

    def _write(self, connection: Connection, batch: Batch, revision: int) -> None:
        names = self._names
        if connection.execute(_ADVANCE, {"expected": revision}).rowcount != 1:
            raise StoreError(f"{self.database.name} was changed by another program")
        self._write_slices(connection, batch)
        if batch.faults:
            _each(connection, _DROP_FAULT, [{"name": name} for name in batch.faults])
            opened = [
                {
                    "id": name,
                    "part": names.part_name(fault.part),
                    "since": fault.since_s,
                    "reason": fault.reason,
                    "hits": hits_text(fault.hits),
                }
                for name, fault in batch.faults.items()
                if fault
            ]
            _each(connection, faults.insert(), opened)
        _each(connection, _DROP_FAULT, [{"name": name} for name in batch.host_faults])
        outages = [
            {"id": name, "part": fault.host, "since": fault.since_s, "reason": fault.reason}
            for name, fault in batch.host_faults.items()
            if fault
        ]
        _each(connection, faults.insert(), outages)
        _each(connection, _DROP_HOLD, [{"name": host} for host in batch.holds])
        standing = [
            {"host": host, "acted": stored.acted, "document": to_json(stored.hold).decode()}
            for host, stored in batch.holds.items()
            if stored
        ]
        _each(connection, holds.insert(), standing)
        for server, owners in batch.drains.items():
            name = names.servers[server]
            connection.execute(_DROP_DRAIN, {"name": name})
            rows = [{"server": name, "owner": owner} for owner in owners or ()]
            _each(connection, drains.insert(), rows)
        if batch.predictors:
            _each(connection, _DROP_PREDICTOR, [{"piece": name} for name in batch.predictors])
            pieces = [{"name": n, "snapshot": text} for n, text in batch.predictors.items() if text]
            _each(connection, predictors.insert(), pieces)
        self._log.write(connection, batch.events)

    def _write_slices(self, connection: Connection, batch: Batch) -> None:
        dropped, added, updated = [], [], []
        for key, held in batch.slices.items():
            tenant, _, name = key.partition("/")
            which = {"its_tenant": tenant, "its_name": name}
            if held is None or key in batch.rewired:
                dropped.append(which)
            if held is None:
                continue
            move_reason, move_deadline = held.terms.move or (None, None)
            row = {
                "stamp": held.stamp,
                "notice": held.terms.notice_s,
                "move_reason": move_reason,
                "move_deadline": move_deadline,
                "hindrance": held.terms.hindrance,
                "state": held.record.state,
                "generation": held.record.generation,
                "reason": held.reason,
                "retiring": documents.holds_text(self._names, held.record.retiring),
            }
            if key in batch.rewired:
                layout = self._layout_text(held)
                added.append({"tenant": tenant, "name": name, "layout": layout, **row})
            else:
                updated.append({**which, **row})
        _each(connection, _DROP_SLICE, dropped)
        _each(connection, _ADD_SLICE, added)
        _each(connection, _UPDATE_SLICE, updated)


def copy_in_memory(url: URL) -> Database:
    """A copy of a store for a dry run, which leaves the store itself unlocked and untouched."""
    source, copy = Database(url, exclusive=False), Database(None)
    copy.name = source.name
    try:
        version = None if source.path and not source.path.exists() else source.version()
        if version:
            copy.migrate(version)
            with source.transaction() as reading, copy.transaction() as writing:
                if source.path is None:
                    reading.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
                copy_rows(reading, writing)
    finally:
        source.close()
    return copy


def copy_rows(reading: Connection, writing: Connection) -> None:
    """Fill a store from another of the same schema, which need not be the present one."""
    tables = MetaData()
    tables.reflect(writing)
    for table in tables.sorted_tables:
        rows = [row._asdict() for row in reading.execute(select(table))]
        writing.execute(table.delete())
        _each(writing, table.insert(), rows)


def _each(
    connection: Connection, statement: Executable, rows: Sequence[Mapping[str, object]]
) -> None:
    if rows:
        connection.execute(statement, rows)
