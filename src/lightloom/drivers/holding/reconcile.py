"""Bringing a scheduler to the holds and risks that are wanted."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

import numpy as np

from lightloom.arrays import Floats
from lightloom.errors import LightloomError

RiskLevel = Literal["elevated", "high"]

# The least chance of a fault, and the least multiple of the fleet's median. Both are assumed.
_LEVELS: dict[RiskLevel, tuple[float, float]] = {"elevated": (0.01, 2), "high": (0.1, 5)}


class SchedulerAwayError(LightloomError):
    """The scheduler could not be read. Some writes may have been made; the next call finds them."""


@dataclass(frozen=True, slots=True)
class NodeMarks:
    """What a node bears of ours."""

    held: bool = False
    risk: str | None = None
    half_done: bool = False
    """A hold or a release takes two writes, and only one was made."""
    closed_by: Literal["administrator", "bridge"] | None = None
    """Whose drain takes the one place that Slurm has for a reason."""


class Scheduler(Protocol):
    """`name` is `Kubernetes` or `Slurm`. A write that is refused raises `LightloomError`."""

    name: str

    def nodes(self) -> dict[str, NodeMarks]:
        """Every node that it knows. It only reads, so it serves while advising too."""

    def hold(self, host: str, reason: str | None) -> None:
        """Hold a node that it knows, or with no reason, release it."""

    def steer(self, host: str, risk: RiskLevel | None) -> None:
        """Mark a node that it knows as one to use last, or put it back as it was."""


@dataclass(slots=True)
class Reconciled:
    """What the scheduler showed after the writes."""

    held: set[str] = field(default_factory=set)
    """The wanted holds that it bears: the next call's `acted`."""
    ended: set[str] = field(default_factory=set)
    """Holds that an administrator ended or took over. Overrule them, or they are made again."""
    unknown: set[str] = field(default_factory=set)
    """Hosts to hold that it does not know."""
    closed: set[str] = field(default_factory=set)
    """Hosts to hold that someone else has drained. They are held once that ends."""
    released: set[str] = field(default_factory=set)
    """Hosts whose hold or mark of risk this call took off."""
    failed: dict[str, str] = field(default_factory=dict)
    """Hosts whose write was refused or did not read back, and why. The next call tries again."""


def reconcile(
    scheduler: Scheduler,
    holds: Mapping[str, str],
    risks: Mapping[str, RiskLevel],
    acted: Collection[str] = (),
) -> Reconciled:
    """Make the scheduler bear these holds, each with its reason, these risks, and no more of ours.

    `acted` are the hosts whose present hold an earlier call saw in force; one that is now gone was
    ended by someone else. A hold keeps its first reason. If nothing differs, nothing is written.
    """
    before, found = scheduler.nodes(), Reconciled()
    found.unknown = holds.keys() - before.keys()
    for host in holds.keys() & before.keys():
        node = before[host]
        if host in acted and not node.held and node.closed_by != "bridge":
            found.ended.add(host)
        elif node.closed_by:
            found.closed.add(host)
    wanted = holds.keys() - found.unknown - found.ended - found.closed

    def wrong(nodes: Mapping[str, NodeMarks]) -> tuple[list[str], list[str]]:
        return (
            [h for h, node in nodes.items() if node.half_done or node.held != (h in wanted)],
            [h for h, node in nodes.items() if node.risk != risks.get(h)],
        )

    to_hold, to_steer = wrong(before)
    # Releases go first, and if one fails no hold is added, so that the budget is never passed.
    to_hold.sort(key=wanted.__contains__)
    for at, host in enumerate(to_hold + to_steer):
        try:
            if at >= len(to_hold):
                scheduler.steer(host, risks.get(host))
            elif host not in wanted:
                scheduler.hold(host, None)
            elif stuck := [h for h in found.failed if h not in wanted and before[h].held]:
                found.failed[host] = f"it waits until {stuck[0]!r} can be released"
            else:
                scheduler.hold(host, holds[host])
        except SchedulerAwayError:
            raise
        except LightloomError as error:
            found.failed.setdefault(host, str(error))
    after = scheduler.nodes() if to_hold or to_steer else before
    for hosts in wrong(after):
        for host in hosts:
            found.failed.setdefault(host, f"{scheduler.name} does not show what was written")
    for host, node in after.items():
        was = before.get(host, node)
        if node.held and host in wanted:
            found.held.add(host)
        elif (was.held and not node.held) or (was.risk and not node.risk):
            found.released.add(host)
    return found


def release_all(scheduler: Scheduler) -> Reconciled:
    """Take every hold and mark of ours off every node. See `released` and `failed`."""
    return reconcile(scheduler, {}, {})


def risk_levels(hosts: Sequence[str], chances: Floats | None) -> dict[str, RiskLevel]:
    """The hosts whose chance of a fault stands out from the fleet's. With no chances, none does."""
    if chances is None or not len(chances):
        return {}
    usual = float(np.quantile(chances, 0.5, method="lower"))
    return {
        hosts[at]: level
        for level, (least, times) in _LEVELS.items()
        for at in np.flatnonzero(chances >= max(least, times * usual)).tolist()
    }
