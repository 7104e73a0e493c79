"""Run the live controller."""

import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from time import time
from typing import TYPE_CHECKING, Any, Unpack

from lightloom import checks, wire
from lightloom.api.options import ClusterOptions, spelt_out
from lightloom.api.scenario import ScenarioSource, resolve_scenario
from lightloom.api.skipped import left_out
from lightloom.errors import InputError, LightloomError, MissingExtraError
from lightloom.scenario import Scenario

if TYPE_CHECKING:
    from lightloom.drivers.holding import Scheduler
    from lightloom.server.run import LiveServer
    from lightloom.server.watch.outside import Surroundings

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
    wired: bool = True
    acts_on: str | None = None
    """Where the watch's holds take effect, or None if it only advises."""
    found: list[str] = field(default_factory=list)
    """What Prometheus has, in words."""


@spelt_out(ClusterOptions)
def serve(
    scenario: ScenarioSource = None,
    *,
    db: str | PathLike[str] = "lightloom.db",
    host: str = "127.0.0.1",
    port: int = wire.DEFAULT_PORT,
    dry_run: bool = False,
    simulate_missing: bool = False,
    prometheus: str | None = None,
    kubeconfig: str | PathLike[str] | None = None,
    in_cluster: bool = False,
    slurm: bool = False,
    act: bool = False,
    on_ready: Callable[[Serving], None] | None = None,
    on_write: Callable[[str], None] | None = None,
    **options: Unpack[ClusterOptions],
) -> Serving:
    """Serve the HTTP API until SIGINT or SIGTERM, logging to standard error.

    `db` is a SQLite file or a PostgreSQL URL. Port 0 takes any free one. The operator's token is
    `LIGHTLOOM_TOKEN`, or else is made up. `on_ready` is called once requests are being answered.
    A dry run changes neither devices nor store, and tells `on_write` of each write that it skips.
    A device that was real at the last start must still be, unless `simulate_missing` is given.
    The watch only advises, unless it is to `act`: each hold is then a drain, or the scheduler's.
    """
    chosen = resolve_scenario(scenario, options, "serve")
    scheduler = chosen_scheduler(kubeconfig, in_cluster, slurm)
    if dry_run and act and scheduler:
        raise InputError("--dry-run changes nothing, and --act changes nodes: give one")
    with surroundings(chosen, prometheus, scheduler, act, wired=True) as (around, found):
        return run_server(
            chosen,
            db,
            (host, port),
            around,
            found,
            on_ready,
            folder=Path(scenario).parent if isinstance(scenario, str | PathLike) else Path(),
            show_write=(on_write or (lambda _: None)) if dry_run else None,
            simulate_missing=simulate_missing,
        )


def require_server() -> None:
    if not all(map(find_spec, _EXTRA)):
        raise MissingExtraError("server")


def chosen_scheduler(
    kubeconfig: str | PathLike[str] | None, in_cluster: bool, slurm: bool
) -> "Scheduler | None":
    if kubeconfig is None and not (in_cluster or slurm):
        return None
    from lightloom.drivers.holding import open_scheduler

    file = None if kubeconfig is None else Path(kubeconfig)
    return open_scheduler(kubeconfig=file, in_cluster=in_cluster, slurm=slurm)


@contextmanager
def surroundings(
    scenario: Scenario, url: str | None, scheduler: "Scheduler | None", act: bool, wired: bool
) -> Iterator[tuple["Surroundings", list[str]]]:
    """With them, what Prometheus has. One that is away may come back, so the server starts."""
    require_server()
    from lightloom.drivers.prometheus import PrometheusReader
    from lightloom.server.watch.outside import Surroundings

    if url is None:
        yield Surroundings(wired, None, scheduler, act), []
        return
    with PrometheusReader(url, scenario.prometheus) as reader:
        try:
            found = reader.survey(time()).lines()
        except LightloomError as error:
            found = [f"Nothing new is held yet: {error}"]
        yield Surroundings(wired, reader.latest, scheduler, act), found


def run_server(
    scenario: Scenario,
    db: str | PathLike[str],
    address: tuple[str, int],
    around: "Surroundings",
    found: list[str],
    on_ready: Callable[[Serving], None] | None,
    on_made: Callable[["LiveServer"], None] = lambda _: None,
    **options: Any,
) -> Serving:
    """The `options` are `LiveServer`'s."""
    from lightloom.server.run import LiveServer

    (host, port), given = address, wire.bearer_token()
    if port not in range(65_536):
        checks.refuse("--port", port, "use 1 to 65535, or 0 for any free one")
    token = given or secrets.token_hex(24)
    server = LiveServer(scenario, os.fspath(db), (host, int(port)), token, around=around, **options)
    on_made(server)
    parts = server.writer.parts
    serving = Serving(
        url=server.url,
        token=None if given else token,
        db=parts.store.database.name,
        dry_run=parts.dry_run,
        slices=len(server.writer.state.slices),
        devices=len(parts.devices),
        simulated_devices=parts.simulated_devices,
        warnings=left_out("the inventory", parts.names.inventory.skipped) + server.warnings,
        wired=around.wired,
        acts_on=around.acts_on,
        found=found,
    )
    server.run_until_stopped(lambda: on_ready(serving) if on_ready else None)
    return serving
