"""Inventories: which host each server is, and which optical modules serve it.

A row with only `server` and `host` names the server's own host. A row that adds `port`, `module`
or `serial` gives one module to the server; its `host` is where the module sits, which may be a
switch that many servers share.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from lightloom.formats.cells import shown
from lightloom.formats.table import DEFAULT_OPTIONS, ReadOptions, Source, read_table
from lightloom.records import Lane

_SPELLINGS = {
    "server": ("server_id", "server_name", "position", "slot"),
    "host": ("host_name", "node", "node_name", "node_id"),
    "port": ("interface", "ifname", "port_name"),
    "module": ("module_id", "module_name", "transceiver"),
    "serial": ("serial_number", "serial_no", "sn", "vendor_sn"),
}
INVENTORY_COLUMNS = tuple(_SPELLINGS)

_FABRIC_NAME = re.compile(r"r[0-9]+\.s[0-9]+", re.IGNORECASE)

Key = tuple[str, str, str]
"""A column, the host (or nothing, for any host) and the cell, without regard to letter case."""


@dataclass(frozen=True, slots=True)
class Inventory:
    """Servers in the file's order. Whether they exist in a cluster is for the caller to check."""

    servers: tuple[str, ...] = ()
    hosts: dict[str, str] = field(default_factory=dict)
    """Each server's own host name, where the file gives one."""
    owners: dict[Key, str] = field(default_factory=dict)
    skipped: dict[str, int] = field(default_factory=dict)

    def server_named(self, name: str) -> str | None:
        """The server that has this name or this host name."""
        folded = name.casefold()
        return self.owners.get(("server", "", folded)) or self.owners.get(("host", "", folded))

    def servers_of(self, lane: Lane) -> list[str]:
        """The servers that a lane serves: one or none, but an external laser may feed several."""
        found = (self._server_at(lane, port) for port in (lane.port, *lane.other_ports))
        return list(dict.fromkeys(filter(None, found)))

    def _server_at(self, lane: Lane, at: str | None) -> str | None:
        """The place counts for more than the serial, since modules move and inventories lag."""
        host, port, module, serial = (
            (name or "").casefold() for name in (lane.host, at, lane.module, lane.serial)
        )
        keys = (
            ("port", host, port),
            ("host", "", host),
            ("serial", "", serial),
            ("module", host, module),
            ("module", "", module),
        )
        return next((self.owners[key] for key in keys if key in self.owners), None)


def read_inventory(source: Source, options: ReadOptions = DEFAULT_OPTIONS) -> Inventory:
    """Read an inventory, refusing one that gives a host, a port or a module to two servers."""
    table = read_table(source, _SPELLINGS, options, optional=["port", "module", "serial"])
    table.require_rows("servers")
    servers, hosts, ports, modules, serials = map(table.names, _SPELLINGS)
    owners: dict[Key, str] = {}
    own_hosts: dict[str, str] = {}
    users: defaultdict[tuple[str, str], set[str]] = defaultdict(set)

    def claim(row: int, column: str, host: str, name: str, server: str) -> None:
        owner = owners.setdefault((column, host.casefold(), name.casefold()), server)
        if owner != server:
            table.refuse(row, column, f"already belongs to {shown(owner)}; give it to one server")

    rows = list(zip(servers, hosts, ports, modules, serials, strict=True))
    for row, (server, host, port, module, serial) in enumerate(rows):
        if not server:
            table.refuse(row, "server", "names no server; write one, such as r3.s5")
        if not host and (port or not (module or serial)):
            table.refuse(row, "host", "names no host; fill it in or remove the row")
        spelt = server.lower() if _FABRIC_NAME.fullmatch(server) else server
        server = servers[row] = owners.setdefault(("server", "", server.casefold()), spelt)
        users["host", host.casefold()].add(server)
        users["module", module.casefold()].add(server)
        if port:
            claim(row, "port", host, port, server)
        elif module:
            claim(row, "module", host, module, server)
        elif not serial:
            claim(row, "host", "", host, server)
            if own_hosts.setdefault(server, host).casefold() != host.casefold():
                problem = f"is a second host for {shown(server)}; remove one, or give its port"
                table.refuse(row, "host", problem)
        if serial:
            claim(row, "serial", "", serial, server)

    # A host or a module that only one server's rows name identifies that server.
    unshared: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for server, host, module in zip(servers, hosts, modules, strict=True):
        if module and len(users["module", module.casefold()]) == 1:
            owners.setdefault(("module", "", module.casefold()), server)
        if host and len(users["host", host.casefold()]) == 1:
            unshared[server].setdefault(host.casefold(), host)
    for server, names in unshared.items():
        if server not in own_hosts and len(names) == 1:
            [(folded, own_hosts[server])] = names.items()
            owners["host", "", folded] = server
    return Inventory(tuple(dict.fromkeys(servers)), own_hosts, owners, table.skipped)
