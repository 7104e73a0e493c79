"""Which ports a device can join at all, and refusing a map of ports that needs more."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple, Protocol, runtime_checkable

from lightloom.drivers.device import Device, DeviceError
from lightloom.errors import InputError

Sides = tuple[Sequence[str], Sequence[str]]
"""Two sets of ports, where any of the first may have to be joined to any of the second."""


@dataclass(frozen=True, slots=True)
class PortGroup:
    """One of the Open Compute model's `port-groups`."""

    name: str
    as_input: bool = True
    as_output: bool = True
    peers: frozenset[str] | None = None
    """Its `connection-groups`, or None if the device gives none for any group."""

    def why_not_to(self, other: "PortGroup") -> str | None:
        """Why no connection can have its input in this group and its output in `other`."""
        if not self.as_input:
            return f"group {self.name!r} has only outputs"
        if not other.as_output:
            return f"group {other.name!r} has only inputs"
        if self.peers is not None and other.name not in self.peers:
            return f"the connection-groups of {self.name!r} do not list {other.name!r}"
        return None


@dataclass(frozen=True, slots=True)
class PortRules:
    """What a device says of its ports, by its own names. What it leaves unsaid is allowed."""

    two_way: bool
    groups: Mapping[str, PortGroup | None]
    """For every port, or else empty."""

    def why_not_from(self, source: str, target: str) -> str | None:
        """Why no connection can have this input and this output."""
        first, second = self.groups.get(source), self.groups.get(target)
        return first.why_not_to(second) if first and second else None

    def lacks(self, port: str) -> bool:
        return bool(self.groups) and port not in self.groups

    def why_not(self, a: str, b: str) -> str | None:
        """Why two ports can have no duplex link."""
        if missing := next(filter(self.lacks, (a, b)), None):
            return f"it has no port {missing!r}"
        there, back = self.why_not_from(a, b), self.why_not_from(b, a)
        return (there and back) if self.two_way else (there or back)


@runtime_checkable
class Restricted(Protocol):
    """A device that can be asked which of its ports it can join."""

    def port_rules(self) -> PortRules:
        """A failed read raises `DeviceError`."""


class PortMap(NamedTuple):
    """A device, with its own name for each of the fabric's ports."""

    name: str
    device: Device
    ports: Mapping[str, str]
    joins: Sequence[Sides]


def refuse_forbidden(maps: Sequence[PortMap]) -> None:
    """Ask all devices at once, so that those that do not answer cost one timeout in all."""
    with ThreadPoolExecutor(len(maps) or 1, "device") as threads:
        found = list(threads.map(_objection, maps))
    if wrong := [(each.name, why) for each, why in zip(maps, found, strict=True) if why]:
        (name, why), *rest = wrong
        more = f" (and {len(rest):,} more)" if rest else ""
        raise InputError(f"devices.real, for {name}{more}: {why}; correct the names or the cabling")


def _objection(port_map: PortMap) -> str | None:
    _, device, ports, joins = port_map
    if not isinstance(device, Restricted):
        return None
    try:
        rules = device.port_rules()
    except DeviceError:
        # The reconciler reports a device that is away, and a dry run checks each write again.
        return None
    finally:
        device.close()
    for ours, theirs in ports.items():
        if rules.lacks(theirs):
            some = f"{len(rules.groups):,} ports, such as {min(rules.groups)!r}"
            return f"it has {some}, and none is {theirs!r} ({ours})"
    for sides in joins:
        # The ports of one group are alike, so the first on each side speaks for the rest.
        near, far = ({rules.groups.get(ports[port]): port for port in side[::-1]} for side in sides)
        for a, b in product(near.values(), far.values()):
            if why := rules.why_not(ports[a], ports[b]):
                return f"it cannot join {ports[a]!r} ({a}) to {ports[b]!r} ({b}), as {why}"
    return None
