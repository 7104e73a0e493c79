"""One visit to one device: read it, write only the difference, and read it back.

What a write reports is never believed. Only a read says what a device holds.
"""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from itertools import chain

from lightloom.drivers.device import CrossConnect, Device, DeviceError, Faulty, Status

# The second write deletes what the first left invalid, or makes again what the first deleted.
_MOST_WRITES = 2


@dataclass(slots=True)
class Visit:
    """How a device stood at the last read."""

    unread: str | None = None
    """Why its state is not known."""
    lacking: dict[CrossConnect, str] = field(default_factory=dict)
    """Intended connections that are not working, and why."""
    faulty: dict[CrossConnect, str] = field(default_factory=dict)
    """Those of `lacking` that the hardware cannot make, with the device's reasons."""
    leftover: list[CrossConnect] = field(default_factory=list)
    """Our connections that it should not have."""
    written: list[CrossConnect] = field(default_factory=list)
    writes: int = 0
    error: str | None = None

    @property
    def problem(self) -> str | None:
        """What is wrong, with the driver's own words, which are for the operator alone."""
        if self.unread or not (self.lacking or self.leftover):
            return self.unread
        stuck = (f"{a} is still connected to {b}" for _, a, b in self.leftover)
        first = next(chain(self.lacking.values(), stuck))
        return f"{first} ({self.error})" if self.error else first

    def problem_at(self, ports: Set[str]) -> str | None:
        """The same, for some of the device's ports."""
        lacking = {each: why for each, why in self.lacking.items() if ports & {*each[1:]}}
        leftover = [each for each in self.leftover if ports & {*each[1:]}]
        return Visit(self.unread, lacking, leftover=leftover, error=self.error).problem


def converge(device: Device, intent: Set[CrossConnect], prefix: str) -> Visit:
    """Make our connections, whose names begin with `prefix`, those of `intent`."""
    visit = Visit()
    try:
        found = device.read()
        while found != dict.fromkeys(intent, "connected"):
            remove, add = _difference(found, intent, prefix)
            if visit.writes == _MOST_WRITES or not (remove or add):
                _judge(visit, found, intent, prefix)
                break
            visit.writes += 1
            visit.written += remove + add
            try:
                device.apply(remove, add)
            except DeviceError as error:
                visit.error = str(error)
            found = device.read()
    except DeviceError as error:
        visit.unread = str(error) or "it cannot be read"
    return visit


def _difference(
    found: Mapping[CrossConnect, Status], intent: Set[CrossConnect], prefix: str
) -> tuple[list[CrossConnect], list[CrossConnect]]:
    if not found:
        return [], list(intent)
    remove = [
        each
        for each, status in found.items()
        if (each not in intent or status == "failed") and each.name.startswith(prefix)
    ]
    if not intent:
        return remove, []
    # Writing to a port that is someone else's could replace their connection.
    foreign = {port for each in found if not each.name.startswith(prefix) for port in each[1:]}
    # To delete and create one name in one write may be taken as no change at all.
    going = {each.name for each in remove}
    add = [
        each
        for each in intent
        if each not in found and each.name not in going and foreign.isdisjoint(each[1:])
    ]
    return remove, add


def _judge(
    visit: Visit, found: Mapping[CrossConnect, Status], intent: Set[CrossConnect], prefix: str
) -> None:
    others = [each for each in found if each not in intent]
    visit.leftover = [each for each in others if each.name.startswith(prefix)]
    holders = {port: each for each in others for port in each[1:]}
    for each in intent:
        if port := next((port for port in each[1:] if port in holders), None):
            whose = "an old" if holders[port].name.startswith(prefix) else "someone else's"
            visit.lacking[each] = f"port {port} is held by {whose} connection"
        elif isinstance(status := found.get(each), Faulty):
            visit.faulty[each] = status.reason
            visit.lacking[each] = f"{each.a} to {each.b} has failed: {status.reason}"
        elif status != "connected":
            visit.lacking[each] = f"{each.a} to {each.b} is {status or 'missing'}"
