"""Passing faults and drains between Slurm's nodes and the cluster's servers.

Each side ends only what it began. Here that is a fault named `slurm-SERVER`, or a drain whose owner
is `slurm`. In Slurm it is a state whose reason begins with our mark. A hold of the link watch
is neither side's: as a drain of the server, it would stop the job that runs there.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Literal, NamedTuple

from lightloom import wire
from lightloom.client import Client
from lightloom.drivers import slurm_commands as commands
from lightloom.drivers.slurm_commands import MARK, Node

Step = tuple[str, Callable[[], object]]
"""What is to be done, in words, and the doing of it."""

JOBS_SLICE = re.compile(r"operator/slurm-([0-9]+)")
_OWNER = "slurm"
_FAULT = f"{MARK}fault "
_NOT_EMPTY = " (do not switch it off: a Lightloom slice still depends on it)"


class _Closure(NamedTuple):
    state: Literal["DOWN", "DRAIN", "FAIL"]
    reason: str


def from_slurm(
    client: Client, cluster: wire.ClusterView, nodes: Mapping[str, Node]
) -> Iterator[Step]:
    """What makes the cluster follow Slurm's own downs and drains."""
    for rack in cluster.racks:
        faults = {fault.id for fault in rack.faults}
        for server in (each for each in rack.servers if each.host in nodes):
            host, name, node = server.host, server.name, nodes[server.host]
            fault, down, drained = _fault_id(server), _slurm_downed(node), _slurm_drained(node)
            if down and fault not in faults:
                yield f"{host} is down in Slurm", partial(client.open_fault, fault, name)
            elif fault in faults and not down:
                yield f"{host} is up in Slurm", partial(client.end, "faults", fault)
            if drained and _OWNER not in server.drained_by:
                yield f"{host} is drained in Slurm", partial(client.drain, name, _OWNER)
            elif _OWNER in server.drained_by and not drained:
                yield f"{host} is resumed in Slurm", partial(client.end, "drains", name, _OWNER)


def to_slurm(cluster: wire.ClusterView, nodes: Mapping[str, Node]) -> Iterator[Step]:
    """What makes Slurm follow the cluster's own faults, drains, spare servers and other slices."""
    for rack in cluster.racks:
        standby = _on_standby(rack)
        for server in (each for each in rack.servers if each.host in nodes):
            node = nodes[server.host]
            # Slurm resumes no node that has registered badly. Nor is an administrator's FAIL ours.
            failing = "fail" in node.flags and not node.reason.endswith(_NOT_EMPTY)
            if _slurm_downed(node) or "invalid_reg" in node.flags or failing:
                continue
            closure = (
                _drain(server, node.reason.removesuffix(_NOT_EMPTY))
                if _slurm_drained(node)
                else _closure(rack, server, server.name in standby)
            )
            if closure or not node.held_by_watch:
                yield from _steps(server.host, node, closure)


def _slurm_downed(node: Node) -> bool:
    """A node that fails while we have it drained keeps our reason."""
    return "down" in node.flags and not node.reason.startswith(_FAULT)


def _slurm_drained(node: Node) -> bool:
    """Slurm drains a node that registers badly, but 22.05 leaves it any reason that it had."""
    ours = node.reason.startswith(MARK) or node.held_by_watch
    drained = bool(node.flags & {"drain", "fail"}) and not ours
    return drained or "invalid_reg" in node.flags


def _steps(host: str, node: Node, closure: _Closure | None) -> Iterator[Step]:
    closed = node.flags & {"down", "drain", "fail"}
    if closed and (not closure or ("down" in closed and closure.state != "DOWN")):
        yield f"{host} is resumed", partial(commands.set_node, host, "RESUME")
    if closure and not (closure.state.lower() in closed and node.reason == closure.reason):
        words = f"{host} is set to {closure.state}: {closure.reason.removeprefix(MARK)}"
        yield words, partial(commands.set_node, host, *closure)


def _closure(rack: wire.RackView, server: wire.ServerView, standby: bool) -> _Closure | None:
    """Why Slurm may not use a server, if it is for a cause that began here."""
    for fault in rack.faults:
        on_it = fault.part == server.name or fault.part.startswith(f"{server.name}.")
        if on_it and fault.id != _fault_id(server):
            return _Closure("DOWN", f"{_FAULT}{fault.id} on {fault.part}")
    if set(server.drained_by) - {_OWNER}:
        return _drain(server, f"{MARK}drained")
    for holder in filter(None, server.chips):
        if not JOBS_SLICE.fullmatch(holder):
            # Every user of Slurm can read a reason, and tenants are not to learn of each other.
            which = f"slice {holder}" if holder.startswith("operator/") else "a tenant's slice"
            return _Closure("DRAIN", f"{MARK}in use by {which}")
    return _Closure("DRAIN", f"{MARK}spare server on standby") if standby else None


def _drain(server: wire.ServerView, reason: str) -> _Closure:
    """Slurm calls a node `drained`, and so safe to switch off, once it has no job of its own.

    FAIL keeps jobs off it too, and the one becomes the other with no moment of service between.
    """
    if server.empty or any(JOBS_SLICE.fullmatch(holder or "") for holder in server.chips):
        return _Closure("DRAIN", reason)
    return _Closure("FAIL", reason + _NOT_EMPTY)


def _on_standby(rack: wire.RackView) -> set[str]:
    """One spare server stands in for each server that is out, and those at work go first."""
    out = sum(server.state != "up" for server in rack.servers if not server.spare)
    spares = [server for server in rack.servers if server.spare and server.state == "up"]
    spares.sort(key=lambda server: not any(server.chips))
    return {server.name for server in spares[out:]}


def _fault_id(server: wire.ServerView) -> str:
    return f"slurm-{server.name}"
