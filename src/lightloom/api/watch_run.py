"""Run the link watch on a cluster whose jobs Slurm or Kubernetes places."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from os import PathLike

from lightloom import wire
from lightloom.api.scenario import ScenarioSource, resolve_scenario
from lightloom.api.serve import Serving, chosen_scheduler, run_server, surroundings
from lightloom.errors import InputError, LightloomError


@dataclass(frozen=True, slots=True)
class ReleasedNodes:
    """Those that bore a hold or a mark of risk of ours."""

    scheduler: str
    released: list[str]


def run_watch(
    scenario: ScenarioSource = None,
    *,
    prometheus: str | None = None,
    kubeconfig: str | PathLike[str] | None = None,
    in_cluster: bool = False,
    slurm: bool = False,
    act: bool = False,
    settings: Mapping[str, object] | None = None,
    db: str | PathLike[str] = "lightloom-watch.db",
    host: str = "127.0.0.1",
    port: int = wire.DEFAULT_PORT,
    on_ready: Callable[[Serving], None] | None = None,
) -> Serving:
    """As `serve`, for a cluster with nothing to wire. With no `prometheus`, post its telemetry."""
    chosen = resolve_scenario(scenario, {"settings": settings}, "watch run")
    scheduler = chosen_scheduler(kubeconfig, in_cluster, slurm)
    if act and not scheduler:
        raise InputError("--act needs a scheduler: give --kubeconfig FILE, --in-cluster or --slurm")
    with surroundings(chosen, prometheus, scheduler, act, wired=False) as (around, found):
        return run_server(chosen, db, (host, port), around, found, on_ready)


def release_holds(
    *, kubeconfig: str | PathLike[str] | None = None, in_cluster: bool = False, slurm: bool = False
) -> ReleasedNodes:
    """Take every taint, drain, label and weight of the watch's off the nodes, with no server."""
    from lightloom.drivers.holding import open_scheduler, release_all

    scheduler = chosen_scheduler(kubeconfig, in_cluster, slurm) or open_scheduler()
    found = release_all(scheduler)
    if found.failed:
        host, why = min(found.failed.items())
        raise LightloomError(
            f"released: {len(found.released):,}; not released: {len(found.failed):,}, "
            f"such as {host!r} ({why}). Run this again"
        )
    return ReleasedNodes(scheduler.name, sorted(found.released))
