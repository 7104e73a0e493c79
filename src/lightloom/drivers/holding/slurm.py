"""Holds as Slurm's drains, and risks as its node weights.

Slurm gives jobs the lightest nodes first. A weight of ours is the node's own plus a large number
that stands for the risk, so one write sets it, and it can be put back with nothing remembered.
"""

from collections.abc import Callable
from typing import Literal, TypeVar

from lightloom.drivers import slurm_commands as commands
from lightloom.drivers.holding.reconcile import NodeMarks, RiskLevel, SchedulerAwayError
from lightloom.drivers.slurm_commands import MARK, WATCH_MARK, Node
from lightloom.errors import LightloomError

_Fact = TypeVar("_Fact")
_Listing = Callable[[str | None], dict[str, _Fact]]

_CLOSED = frozenset(("down", "drain", "fail"))
_ROOM = 10_000_000
_ADDED: dict[RiskLevel, int] = {"elevated": 371 * _ROOM, "high": 372 * _ROOM}


class SlurmScheduler:
    """It runs `sinfo` and `scontrol`, which find the cluster as they do in this environment."""

    name = "Slurm"

    def nodes(self) -> dict[str, NodeMarks]:
        nodes, weights = _read(commands.nodes), _read(commands.weights)
        return {
            host: NodeMarks(node.held_by_watch, _risk(weights.get(host, 0)), False, _closer(node))
            for host, node in nodes.items()
        }

    def hold(self, host: str, reason: str | None) -> None:
        # Slurm has no conditional write, so look again just before it.
        node = _one(commands.nodes, host)
        if reason is None and node.held_by_watch:
            # RESUME would also bring back a node that has gone down meanwhile.
            commands.set_node(host, "UNDRAIN")
        elif reason is not None and not node.flags & _CLOSED:
            line = "".join(c if c.isprintable() and c != '"' else " " for c in reason[:200])
            commands.set_node(host, "DRAIN", WATCH_MARK + line)

    def steer(self, host: str, risk: RiskLevel | None) -> None:
        weight = _one(commands.weights, host)
        own = weight % _ROOM if _risk(weight) else weight
        if risk and own >= _ROOM:
            raise LightloomError(f"its own weight is {own:,}; steering needs one under {_ROOM:,}")
        commands.set_weight(host, own + (_ADDED[risk] if risk else 0))


def _read(command: _Listing[_Fact], host: str | None = None) -> dict[str, _Fact]:
    try:
        return command(host)
    except LightloomError as error:
        raise SchedulerAwayError(str(error)) from None


def _one(command: _Listing[_Fact], host: str) -> _Fact:
    """Slurm would expand a name such as `gpu[0-9]`, but lists no node under it."""
    if (fact := _read(command, host).get(host)) is None:
        raise LightloomError(f"Slurm has no node {host!r}")
    return fact


def _risk(weight: int) -> RiskLevel | None:
    return next((name for name, added in _ADDED.items() if 0 <= weight - added < _ROOM), None)


def _closer(node: Node) -> Literal["administrator", "bridge"] | None:
    if node.held_by_watch or not node.flags & _CLOSED:
        return None
    return "bridge" if node.reason.startswith(MARK) else "administrator"
