"""Run the live controller."""

import os
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import Unpack

from lightloom import checks, wire
from lightloom.api.options import ClusterOptions, spelt_out
from lightloom.api.scenario import ScenarioSource, resolve_scenario
from lightloom.api.skipped import left_out
from lightloom.errors import MissingExtraError

_EXTRA = (
    *("alembic", "fastapi", "filelock", "grpc", "ncclient", "prometheus_client"),
    *("psycopg", "pygnmi", "sqlalchemy", "structlog", "uvicorn"),
)


@dataclass(frozen=True, slots=True)
class Serving:
    """A running server. `token` is the operator's if it was made up, and otherwise None."""

    url: str
    token: str | None
    db: str
    dry_run: bool
    slices: int
    devices: int
    simulated_devices: int
    warnings: list[str]


@spelt_out(ClusterOptions)
def serve(
    scenario: ScenarioSource = None,
    *,
    db: str | PathLike[str] = "lightloom.db",
    host: str = "127.0.0.1",
    port: int = wire.DEFAULT_PORT,
    dry_run: bool = False,
    simulate_missing: bool = False,
    on_ready: Callable[[Serving], None] | None = None,
    on_write: Callable[[str], None] | None = None,
    **options: Unpack[ClusterOptions],
) -> Serving:
    """Serve the HTTP API until SIGINT or SIGTERM, logging to standard error.

    `db` is a SQLite file or a PostgreSQL URL. Port 0 takes any free one. The operator's token is
    `LIGHTLOOM_TOKEN`, or else is made up. `on_ready` is called once requests are being answered.
    A dry run changes neither devices nor store, and tells `on_write` of each write that it skips.
    A device that was real at the last start must still be, unless `simulate_missing` is given.
    """
    if not all(map(find_spec, _EXTRA)):
        raise MissingExtraError("server")
    if port not in range(65_536):
        checks.refuse("--port", port, "use 1 to 65535, or 0 for any free one")
    given = wire.bearer_token()
    chosen = resolve_scenario(scenario, options, "serve")
    folder = Path(scenario).parent if isinstance(scenario, str | PathLike) else Path()
    token = given or secrets.token_hex(24)

    from lightloom.server.run import LiveServer

    show_write = (on_write or (lambda _: None)) if dry_run else None
    server = LiveServer(
        chosen,
        os.fspath(db),
        (host, int(port)),
        token,
        folder,
        show_write,
        simulate_missing=simulate_missing,
    )
    parts = server.writer.parts
    serving = Serving(
        url=server.url,
        token=None if given else token,
        db=parts.store.database.name,
        dry_run=dry_run,
        slices=len(server.writer.state.slices),
        devices=len(parts.devices),
        simulated_devices=parts.simulated_devices,
        warnings=left_out("the inventory", parts.names.inventory.skipped) + server.warnings,
    )
    server.run_until_stopped(lambda: on_ready(serving) if on_ready else None)
    return serving
