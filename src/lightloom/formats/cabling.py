"""A table of links, and whether a switch can do without one of them.

    cabling = read_cabling(path)
    watch = LinkWatch(settings, cabling.hosts, switches=cabling.switches, cables=cabling.cables)
    cabling.advice(watch.link_risks())

Each row has `switch` and `port`, then the far end: a `host` or a `peer` switch, and `peer_port`.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from lightloom.control.watch.links import End
from lightloom.control.watch.rounds import LinkRisk
from lightloom.formats.table import DEFAULT_OPTIONS, ReadOptions, Source, read_table

_SPELLINGS = {
    "switch": ("switch_name", "leaf"),
    "port": ("switch_port", "interface"),
    "host": ("host_name", "node"),
    "peer": ("peer_switch", "spine"),
    "peer_port": ("remote_port", "far_port"),
}
_KEPT_SHARE = 0.75
"""Of a leaf's uplinks. It is assumed."""


@dataclass(frozen=True, slots=True)
class UplinkAdvice:
    """A troubled link between switches. `switch` is its leaf, or the end that would miss it most.

    `left` of that switch's `uplinks` would still work without this link, those that are dark, and
    those that it can spare before this one.
    """

    switch: str
    port: str
    peer: str
    peer_port: str
    reason: str
    uplinks: int
    left: int
    can_spare: bool


@dataclass(frozen=True, slots=True)
class LinkTable:
    """The first end of each cable is a switch's. A leaf is a switch with a link to a host."""

    cables: tuple[tuple[End, End], ...] = ()
    switches: frozenset[str] = frozenset()

    @property
    def hosts(self) -> list[str]:
        return sorted({far[0] for _, far in self.cables} - self.switches)

    def advice(self, risks: Sequence[LinkRisk]) -> list[UplinkAdvice]:
        """For each of these links that joins two switches, in their order."""
        leaves = {near[0] for near, far in self.cables if far[0] not in self.switches}
        trunks = {end: ends for ends in self.cables if ends[1][0] in self.switches for end in ends}
        uplinks, found = Counter(switch for switch, _ in trunks), []
        troubled = [(trunks[end], x) for x in risks if (end := (x.host, x.port)) in trunks]
        dark = {ends for ends, risk in troubled if risk.dark}
        lost = Counter(switch for ends in dark for switch, _ in ends)
        left = {switch: count - lost[switch] for switch, count in uplinks.items()}
        reasons = {ends: f"{x.host} {x.port}: {x.reason}" for ends, x in reversed(troubled)}
        for ends in dict.fromkeys(ends for ends, _ in troubled):
            after = {switch: left[switch] - (ends not in dark) for switch, _ in ends}
            near, far = sorted(
                ends, key=lambda e: (e[0] not in leaves, after[e[0]] / uplinks[e[0]])
            )
            count, kept = uplinks[near[0]], after[near[0]]
            if spare := kept >= _KEPT_SHARE * count:
                left |= after
            found.append(UplinkAdvice(*near, *far, reasons[ends], count, kept, spare))
        return found


def read_cabling(source: Source, options: ReadOptions = DEFAULT_OPTIONS) -> LinkTable:
    """Names are spelt as in the readings. A link between switches may be listed from both ends."""
    table = read_table(source, _SPELLINGS, options, optional=["host", "peer"])
    table.require_rows("links")
    rows = list(zip(*map(table.names, _SPELLINGS), strict=True))
    switches = frozenset(name for switch, _, _, peer, _ in rows for name in (switch, peer) if name)
    peers, cables = dict[End, End](), []
    for row, (switch, port, host, peer, peer_port) in enumerate(rows):
        for column, cell in (("switch", switch), ("port", port), ("peer_port", peer_port)):
            if not cell:
                table.refuse(row, column, "is empty; fill it in or remove the row")
        if bool(host) == bool(peer):
            table.refuse(row, "switch", "needs one far end; give either a host or a peer switch")
        if host in switches:
            table.refuse(row, "host", "is also a switch; put it under peer")
        near, far = (switch, port), (host or peer, peer_port)
        if peers.get(near) != far:
            if near in peers or far in peers:
                column = "port" if near in peers else "peer_port"
                table.refuse(row, column, "already has a link; give each port one")
            peers[near], peers[far] = far, near
            cables.append((near, far))
    return LinkTable(tuple(cables), switches)
