"""Reading the state from the database, and committing batches to it."""

import secrets
from collections.abc import Mapping, Sequence

from sqlalchemy import URL, Connection, Executable, bindparam, func, select

from lightloom.cluster.placement import holds_of
from lightloom.control.snapshot import SliceRecord
from lightloom.errors import InputError
from lightloom.server import documents, schema
from lightloom.server.database import Database, StoreError
from lightloom.server.names import Names
from lightloom.server.schema import drains, events, faults, header, predictors, slices
from lightloom.server.state import Batch, Happening, HeldSlice, OpenFault, State, slice_key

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
_DROP_PREDICTOR = predictors.delete().where(predictors.c.name == bindparam("piece"))
_ADD_EVENT = events.insert()
_DROP_EVENTS = events.delete().where(events.c.id <= bindparam("last"))


class Store:
    """Opening one changes nothing but its schema, until `accept`."""

    def __init__(
        self, database: Database, names: Names, owner: str | None, events_kept: int
    ) -> None:
        self.database = database
        self._names = names
        self._events_kept = events_kept
        self._last_event = 0
        database.migrate()
        with database.transaction() as connection:
            row = connection.execute(select(header)).first()
        self._new = row is None
        self.owner: str = row.owner if row else owner or f"lightloom-{secrets.token_hex(3)}"
        if row:
            documents.refuse_contradiction(row.cluster, names.geometry.spec, database.name)
        if owner not in (None, self.owner):
            raise InputError(
                f"{database.name} was made with devices.owner = {self.owner}, not {owner}: "
                "set it back, or name another store with --db"
            )

    def accept(self) -> None:
        """Record the cluster as the settings now give it."""
        cluster = documents.cluster_text(self._names.geometry.spec)
        with self.database.transaction() as connection:
            if self._new:
                row = {"owner": self.owner, "revision": 0, "cluster": cluster}
                connection.execute(header.insert(), row)
            else:
                stale = header.update().where(header.c.cluster != cluster)
                connection.execute(stale.values(cluster=cluster))

    def revision(self) -> int:
        with self.database.transaction() as connection:
            row = connection.execute(select(header.c.owner, header.c.revision)).first()
        if row is None or row.owner != self.owner:
            raise StoreError(f"{self.database.name} is now another store: put ours back")
        return int(row.revision)

    def load(self) -> State:
        names = self._names
        with self.database.transaction() as connection:
            state = State(connection.scalar(select(header.c.revision)) or 0)
            if cluster := connection.scalar(select(header.c.cluster)):
                documents.refuse_contradiction(cluster, names.geometry.spec, self.database.name)
            self._last_event = connection.scalar(select(func.max(events.c.id))) or 0
            for row in connection.execute(select(slices).order_by(*slices.primary_key)):
                key = slice_key(row.tenant, row.name)
                sides, dims, twisted, chips, routes = documents.read_layout(names, row.layout)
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
                )
                holds = holds_of(names.geometry, chips, routes.values())
                state.slices[key] = HeldSlice(record, holds, row.reason, sides)
            for row in connection.execute(select(faults)):
                state.faults[row.id] = OpenFault(names.part(row.part), row.since)
            state.drains = {names.part(name).index for name in connection.scalars(select(drains))}
            state.predictors = {
                row.name: row.snapshot for row in connection.execute(select(predictors))
            }
        return state

    def commit(self, batch: Batch, revision: int) -> None:
        """Write all of `batch` or none, and only if the store still stands at `revision`."""
        names, last = self._names, self._last_event + len(batch.events)
        with self.database.transaction() as connection:
            if connection.execute(_ADVANCE, {"expected": revision}).rowcount != 1:
                raise StoreError(f"{self.database.name} was changed by another program")
            self._write_slices(connection, batch)
            if batch.faults:
                _each(connection, _DROP_FAULT, [{"name": name} for name in batch.faults])
                opened = [
                    {"id": name, "part": names.part_name(fault.part), "since": fault.since_s}
                    for name, fault in batch.faults.items()
                    if fault
                ]
                _each(connection, faults.insert(), opened)
            for server, drained in batch.drains.items():
                connection.execute(_DROP_DRAIN, {"name": names.servers[server]})
                if drained:
                    connection.execute(drains.insert(), {"server": names.servers[server]})
            if batch.predictors:
                _each(connection, _DROP_PREDICTOR, [{"piece": name} for name in batch.predictors])
                pieces = [
                    {"name": n, "snapshot": text} for n, text in batch.predictors.items() if text
                ]
                _each(connection, predictors.insert(), pieces)
            numbered = enumerate(batch.events, self._last_event + 1)
            _each(connection, _ADD_EVENT, [{"id": at, **each._asdict()} for at, each in numbered])
            if last > self._events_kept:
                connection.execute(_DROP_EVENTS, {"last": last - self._events_kept})
        self._last_event = last

    def events(
        self, tenant: str | None, after: int | None, newest_first: bool, count: int
    ) -> list[tuple[int, Happening]]:
        """Events that follow `after` in the order asked for; everyone's if `tenant` is None."""
        number = events.c.id
        query = select(events).order_by(number.desc() if newest_first else number).limit(count)
        if tenant is not None:
            query = query.where(events.c.tenant == tenant)
        if after is not None:
            query = query.where(number < after if newest_first else number > after)
        with self.database.transaction() as connection:
            return [(row[0], Happening(*row[1:])) for row in connection.execute(query)]

    def _write_slices(self, connection: Connection, batch: Batch) -> None:
        dropped, added, updated = [], [], []
        for key, held in batch.slices.items():
            tenant, _, name = key.partition("/")
            which = {"its_tenant": tenant, "its_name": name}
            if held is None or key in batch.rewired:
                dropped.append(which)
            if held is None:
                continue
            row = {
                "state": held.record.state,
                "generation": held.record.generation,
                "reason": held.reason,
                "retiring": documents.holds_text(self._names, held.record.retiring),
            }
            if key in batch.rewired:
                layout = documents.layout_text(self._names, held)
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
    copy.migrate()
    try:
        version = None if source.path and not source.path.exists() else source.version()
        if version not in (None, schema.VERSION):
            raise InputError(f"{source.name} needs migrating: serve it once without --dry-run")
        if version:
            with source.transaction() as reading, copy.transaction() as writing:
                if source.path is None:
                    reading.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
                for table in schema.metadata.sorted_tables:
                    rows = [row._asdict() for row in reading.execute(select(table))]
                    _each(writing, table.insert(), rows)
    finally:
        source.close()
    return copy


def _each(
    connection: Connection, statement: Executable, rows: Sequence[Mapping[str, object]]
) -> None:
    if rows:
        connection.execute(statement, rows)
