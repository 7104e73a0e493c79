"""One connection to SQLite or PostgreSQL, held by one server at a time."""

import os
import socket
import sqlite3
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import URL, Connection, create_engine, event, inspect, make_url, text
from sqlalchemy.exc import ArgumentError, DBAPIError, SQLAlchemyError
from sqlalchemy.pool import NullPool, StaticPool

from lightloom.errors import InputError, LightloomError
from lightloom.server import schema

_ADVISORY_LOCK = int.from_bytes(b"lightlom")
_TAKE_LOCK = text(f"SELECT pg_try_advisory_lock({_ADVISORY_LOCK})")
_HAS_LOCK = text("SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()")
# A server that was just killed holds its lock until PostgreSQL sees the socket close.
_LOCK_PATIENCE_S = 1.0
# Without these, a database host that vanishes would hold a commit for a quarter of an hour.
_LIBPQ_DEFAULTS = {
    "connect_timeout": "5",
    "tcp_user_timeout": "15000",
    "keepalives_idle": "5",
    "keepalives_interval": "5",
    "application_name": "lightloom",
}


class StoreError(LightloomError):
    """The store did not answer, or refused a write. A commit may have taken effect even so."""


class StoreInUseError(InputError):
    """Another server holds the store."""


def database_url(db: str) -> URL:
    """Read a file's path, or a URL of SQLite or PostgreSQL."""
    try:
        url = make_url(db) if "://" in db else URL.create("sqlite", database=db)
    except (ArgumentError, ValueError):
        url = URL.create("unknown")
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql")
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise InputError(
            "--db is neither a file nor PostgreSQL: write a path, sqlite:///PATH or "
            "postgresql://USER@HOST/DATABASE"
        )
    return URL.create("sqlite", database=str(Path(str(url.database)).expanduser().resolve()))


class Database:
    """Not for two threads at once. With no URL, it is an empty database in memory.

    It waits `patience_s` for what another client has locked.
    """

    def __init__(self, url: URL | None, *, exclusive: bool = True, patience_s: float = 5) -> None:
        self._patience_s = patience_s
        self.path = (
            Path(url.database) if url and url.drivername == "sqlite" and url.database else None
        )
        self.name = str(self.path or (url.set(query={}) if url else "memory"))
        self._postgres = url is not None and self.path is None
        self._exclusive = exclusive
        self._file_locks: ExitStack | None = None
        self._connection: Connection | None = None
        self._file: os.stat_result | None = None
        if url and self._postgres:
            url = url.set(drivername="postgresql+psycopg", query={**_LIBPQ_DEFAULTS, **url.query})
            self._engine = create_engine(url, poolclass=NullPool)
            return
        if self.path and (self.path.is_dir() or not self.path.parent.is_dir()):
            raise InputError(f"--db {self.path}: name a file, in a folder that exists")
        self._engine = create_engine(
            url or "sqlite://",
            poolclass=NullPool if url else StaticPool,
            connect_args={
                "check_same_thread": False,
                "isolation_level": None,
                "timeout": patience_s,
            },
        )
        if exclusive:
            event.listen(self._engine, "connect", _make_durable)
        # Python's sqlite3 would leave a migration's DDL outside the transaction.
        event.listen(self._engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN"))

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """Commit on leaving. After an error, the next transaction connects and locks afresh."""
        try:
            connection = self._connection or self._connect()
            with connection.begin():
                yield connection
            self._check_file()
        except SQLAlchemyError as error:
            self._disconnect()
            cause = error.orig if isinstance(error, DBAPIError) else error
            if getattr(cause, "sqlite_errorcode", None) == sqlite3.SQLITE_NOTADB:
                raise InputError(f"{self.name} is not a store: name another with --db") from None
            raise StoreError(f"{self.name}: {str(cause).splitlines()[0]}") from error

    def version(self) -> str | None:
        """The version of the schema, or None if the store is new."""
        with self.transaction() as connection:
            if not (tables := inspect(connection).get_table_names()) and self._is_half(connection):
                raise InputError(
                    f"{self.name} is a copy of a running store, made without its -wal file: "
                    "put that file beside it, or name another store with --db"
                )
            if schema.VERSION_TABLE not in tables:
                return None
            found = connection.scalar(text(f"SELECT version_num FROM {schema.VERSION_TABLE}"))
        if found and found > schema.VERSION:
            raise InputError(
                f"{self.name} has schema {found}, from a later release than this, whose schema is "
                f"{schema.VERSION}: upgrade Lightloom"
            )
        return str(found) if found else None

    def migrate(self, version: str = schema.VERSION) -> None:
        """Bring the schema up to `version`, wholly or not at all."""
        if self.version() == version:
            return
        from alembic import command
        from alembic.config import Config

        config = Config()
        config.set_main_option("script_location", "lightloom.server:migrations")
        with self.transaction() as connection:
            config.attributes["connection"] = connection
            command.upgrade(config, version)
        if self.path:
            # Now that it has tables, the next connection gives it a write-ahead log.
            self._disconnect()

    def checkpoint(self) -> None:
        """Bring SQLite's own file up to date with its log, so that a plain copy of it is whole."""
        if self.path and self._connection:
            # The log holds the commits whatever happens here, and the next call tries again.
            with suppress(sqlite3.Error):
                self._connection.connection.execute("PRAGMA wal_checkpoint(PASSIVE)").close()

    def check_lock(self, connection: Connection) -> None:
        """A pooler may hand our PostgreSQL session, and with it the lock, to someone else."""
        if self._postgres and not connection.scalar(_HAS_LOCK):
            raise SQLAlchemyError("this session does not hold the lock: connect with no pooler")

    def hang_up(self) -> None:
        """From another thread, make a call that waits on PostgreSQL fail."""
        if self._postgres and (connection := self._connection):
            with suppress(OSError, SQLAlchemyError, self._engine.dialect.loaded_dbapi.Error):
                number = connection.connection.fileno()
                with socket.socket(fileno=socket.dup(number)) as line:
                    line.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._disconnect()
        self._engine.dispose()
        if self._file_locks:
            self._file_locks.close()

    def _is_half(self, connection: Connection) -> bool:
        """A store gets its tables first, so an empty one with a write-ahead log has lost that."""
        return bool(self.path) and connection.scalar(text("PRAGMA journal_mode")) == "wal"

    def _connect(self) -> Connection:
        refusal = f"another server is using {self.name}: stop it, or name another store with --db"
        if self._exclusive and self.path and not self._file_locks:
            try:
                self._file_locks = _lock_files(self.path)
            except (Timeout, BlockingIOError):
                raise StoreInUseError(refusal) from None
        if self.path and self._file and not self.path.exists():
            raise StoreError(f"{self.name} is gone: put it back")
        connection = self._connection = self._engine.connect()
        self._file = self.path.stat() if self.path else None
        if self._exclusive and self._postgres:
            # The lock lives in the session that writes, so losing one is losing the other.
            deadline_s = time.monotonic() + _LOCK_PATIENCE_S
            while connection.scalar(_HAS_LOCK) or not connection.scalar(_TAKE_LOCK):
                if time.monotonic() > deadline_s:
                    self._disconnect()
                    raise StoreInUseError(refusal)
                time.sleep(0.05)
            connection.exec_driver_sql(
                "SELECT set_config('synchronous_commit', 'on', false) "
                "WHERE current_setting('synchronous_commit') = 'off'"
            )
            connection.exec_driver_sql(f"SET lock_timeout = {round(self._patience_s * 1e3)}")
            # So that PostgreSQL frees the lock soon after this server's host vanishes.
            connection.exec_driver_sql("SET tcp_keepalives_idle = 30")
            connection.exec_driver_sql("SET tcp_keepalives_interval = 5")
            connection.commit()
        return connection

    def _check_file(self) -> None:
        """SQLite would go on committing to a file that has been deleted or replaced."""
        if self.path and self._file:
            with suppress(OSError):
                if os.path.samestat(self.path.stat(), self._file):
                    return
            self._disconnect()
            raise StoreError(f"{self.name} is gone: put it back")

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None


def _lock_files(path: Path) -> ExitStack:
    """Lock a file beside the store and, since that one can be deleted, the store itself."""
    with ExitStack() as locks:
        locks.enter_context(FileLock(f"{path}.lock", timeout=0, thread_local=False))
        # Elsewhere, this lock would shut out SQLite's own.
        if sys.platform == "linux":
            import fcntl

            fcntl.flock(locks.enter_context(path.open("ab")), fcntl.LOCK_EX | fcntl.LOCK_NB)
        return locks.pop_all()


def _make_durable(connection: sqlite3.Connection, _: object) -> None:
    if connection.execute("SELECT 1 FROM sqlite_master").fetchall():
        connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = FULL")
