"""Keeping new jobs off held hosts, in Kubernetes or Slurm. No running job is ever touched.

    scheduler = open_scheduler(kubeconfig=path)    # or in_cluster=True, or slurm=True
    risks = risk_levels(watch.triage.servers, watch.risks())
    found = reconcile(scheduler, {host: hold.reason, ...}, risks, acted)
    acted = found.held                             # store it, and overrule each of found.ended
    release_all(scheduler)                         # needs no server and no store

What is ours is known from the scheduler alone, so each call also clears up after a crash. Store a
hold before it is passed here, and store that it has ended before it is left out.
"""

from pathlib import Path

from lightloom.drivers.holding.reconcile import (
    Reconciled,
    Scheduler,
    SchedulerAwayError,
    reconcile,
    release_all,
    risk_levels,
)
from lightloom.errors import InputError, MissingExtraError

__all__ = [
    "Reconciled",
    "Scheduler",
    "SchedulerAwayError",
    "open_scheduler",
    "reconcile",
    "release_all",
    "risk_levels",
]


def open_scheduler(
    *, kubeconfig: Path | None = None, in_cluster: bool = False, slurm: bool = False
) -> Scheduler:
    """Give exactly one: no default cluster is looked for. This asks nothing of the scheduler."""
    if (kubeconfig is not None) + in_cluster + slurm != 1:
        raise InputError("name one scheduler: --kubeconfig FILE, --in-cluster or --slurm")
    if slurm:
        from lightloom.drivers.holding.slurm import SlurmScheduler

        return SlurmScheduler()
    try:
        from lightloom.drivers.holding.kubernetes import KubernetesScheduler
    except ImportError:
        raise MissingExtraError("server") from None
    return KubernetesScheduler(kubeconfig)
