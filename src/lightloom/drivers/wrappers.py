"""Layers over any driver: the fabric's names for its ports, and a dry run."""

from collections.abc import Callable, Mapping, Sequence

from lightloom.drivers.batches import RejectedError
from lightloom.drivers.device import CrossConnect, Device, Status
from lightloom.drivers.port_rules import Restricted


def owned(owner: str, a: str, b: str) -> CrossConnect:
    """Our connection between two ports. Its name holds nothing that a tenant chose."""
    a, b = sorted((a, b))
    return CrossConnect(f"{owner}_{a}_{b}", a, b)


class Renamed:
    """A device, seen with the fabric's port names. `ports` gives the device's own for each.

    Where the device keeps no names, a connection is ours if both of its ports are the fabric's.
    """

    def __init__(self, device: Device, ports: Mapping[str, str], owner: str) -> None:
        self.blocking = device.blocking
        self._device = device
        self._theirs = ports
        self._ours = {theirs: ours for ours, theirs in ports.items()}
        self._owner = owner
        self._as_read: dict[CrossConnect, CrossConnect] = {}

    def read(self) -> Mapping[CrossConnect, Status]:
        found = self._device.read()
        self._as_read = {self._translated(each): each for each in found}
        return {ours: found[theirs] for ours, theirs in self._as_read.items()}

    def apply(self, remove: Sequence[CrossConnect], add: Sequence[CrossConnect]) -> None:
        self._device.apply(
            [self._as_read[each] for each in remove],
            [CrossConnect(name, self._theirs[a], self._theirs[b]) for name, a, b in add],
        )

    def close(self) -> None:
        self._device.close()

    def _translated(self, found: CrossConnect) -> CrossConnect:
        a, b = sorted(self._ours.get(port, f"device port {port}") for port in found[1:])
        if not found.name and found.a in self._ours and found.b in self._ours:
            return owned(self._owner, a, b)
        return CrossConnect(found.name, a, b)


class DryRun:
    """A device that is read but never written. Writes are shown, and then seem to have worked.

    A connection that the device's own rules forbid is refused, as the device would refuse it.
    """

    def __init__(self, name: str, device: Device, show: Callable[[str], None]) -> None:
        self.blocking = device.blocking
        self._name = name
        self._device = device
        self._show = show
        self._removed: set[CrossConnect] = set()
        self._added: dict[CrossConnect, Status] = {}
        self._refused: set[CrossConnect] = set()

    def read(self) -> Mapping[CrossConnect, Status]:
        found = self._device.read()
        return {each: found[each] for each in found if each not in self._removed} | self._added

    def apply(self, remove: Sequence[CrossConnect], add: Sequence[CrossConnect]) -> None:
        device, refusal = self._device, None
        rules = device.port_rules() if add and isinstance(device, Restricted) else None
        for gone in remove:
            self._show(f"{self._name}: disconnect {gone.a} from {gone.b}")
            self._removed.add(gone)
            self._added.pop(gone, None)
        for new in add:
            if why := rules and rules.why_not(new.a, new.b):
                refusal = f"cannot connect {new.a} to {new.b}, as {why}"
                # The reconciler tries again and again.
                if new not in self._refused:
                    self._refused.add(new)
                    self._show(f"{self._name}: {refusal}")
            else:
                self._show(f"{self._name}: connect {new.a} to {new.b}")
                self._added[new] = "connected"
        if refusal:
            raise RejectedError(refusal)

    def close(self) -> None:
        self._device.close()
