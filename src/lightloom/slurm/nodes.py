"""Passing faults and drains between Slurm's nodes and the cluster's servers.

Each side ends only what it began. Here that is a fault named `slurm-SERVER`, or a drain noted in
the spool. In Slurm it is a state whose reason bears our mark.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Literal, NamedTuple

from lightloom import wire
from lightloom.client import Client
from lightloom.slurm import commands
from lightloom.slurm.commands import MARK, Node
from lightloom.slurm.spool import Spool

Step = tuple[str, Callable[[], object]]
"""What is to be done, in words, and the doing of it."""

JOBS_SLICE = re.compile(r"operator/slurm-([0-9]+)")
_FAULT = "fault "


class _Closure(NamedTuple):
    state: Literal["DOWN", "DRAIN"]
    reason: str


def from_slurm(
    client: Client, spool: Spool, cluster: wire.ClusterView, nodes: Mapping[str, Node]
) -> Iterator[Step]:
    """What makes the cluster follow Slurm's own downs and drains."""
    noted = spool.drains()

    def drain(server: str) -> None:
        spool.note_drain(server, True)
        client.drain(server)

    for rack in cluster.racks:
        faults = {fault.id for fault in rack.faults}
        for server in (each for each in rack.servers if each.host in nodes):
            host, name, node = server.host, server.name, nodes[server.host]
            fault = _fault_id(server)
            # A node that fails while we have it drained keeps our reason.
            down = node.down and not node.reason.startswith(MARK + _FAULT)
            if down and fault not in faults:
                yield f"{host} is down in Slurm", partial(client.open_fault, fault, name)
            elif fault in faults and not down:
                yield f"{host} is up in Slurm", partial(client.end, "faults", fault)
            if node.drained and not node.reason.startswith(MARK):
                if name not in rack.drains:
                    yield f"{host} is drained in Slurm", partial(drain, name)
            elif name in noted and name in rack.drains:
                yield f"{host} is resumed in Slurm", partial(client.end, "drains", name)
            elif name in noted:
                spool.note_drain(name, False)


def to_slurm(spool: Spool, cluster: wire.ClusterView, nodes: Mapping[str, Node]) -> Iterator[Step]:
    """What makes Slurm follow the cluster's own faults, drains, spare servers and other slices."""
    noted = spool.drains()
    for rack in cluster.racks:
        standby = _on_standby(rack)
        for server in (each for each in rack.servers if each.host in nodes):
            closure = _closure(rack, server, server.name in noted, server.name in standby)
            yield from _steps(server.host, nodes[server.host], closure)


def _steps(host: str, node: Node, closure: _Closure | None) -> Iterator[Step]:
    ours, our_fault = node.reason.startswith(MARK), node.reason.startswith(MARK + _FAULT)
    if (node.down and not our_fault) or (node.drained and not ours):
        return
    closed = node.down or node.drained
    if closed and (not closure or (node.down and closure.state == "DRAIN")):
        yield f"{host} is resumed", partial(commands.set_node, host, "RESUME")
    if closure and not (closed and node.reason == MARK + closure.reason):
        words = f"{host} is set to {closure.state}: {closure.reason}"
        yield words, partial(commands.set_node, host, *closure)


def _closure(
    rack: wire.RackView, server: wire.ServerView, drained_by_slurm: bool, standby: bool
) -> _Closure | None:
    """Why Slurm may not use a server, if it is for a cause that began here."""
    for fault in rack.faults:
        on_it = fault.part == server.name or fault.part.startswith(f"{server.name}.")
        if on_it and fault.id != _fault_id(server):
            return _Closure("DOWN", f"{_FAULT}{fault.id} on {fault.part}")
    if server.name in rack.drains and not drained_by_slurm:
        return _Closure("DRAIN", "drained")
    for holder in filter(None, server.chips):
        if not JOBS_SLICE.fullmatch(holder):
            return _Closure("DRAIN", f"in use by slice {holder}")
    return _Closure("DRAIN", "spare server on standby") if standby else None


def _on_standby(rack: wire.RackView) -> set[str]:
    """One spare server stands in for each server that is out, and those at work go first."""
    out = sum(server.state != "up" for server in rack.servers if not server.spare)
    spares = [server for server in rack.servers if server.spare and server.state == "up"]
    spares.sort(key=lambda server: not any(server.chips))
    return {server.name for server in spares[out:]}


def _fault_id(server: wire.ServerView) -> str:
    return f"slurm-{server.name}"
