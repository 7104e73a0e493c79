"""A simulated switch or interposer, which behaves as the Open Compute model says."""

import json
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from lightloom.drivers.device import CrossConnect, DeviceError, Status


class SimulatedDevice:
    """Connections in memory. A write takes `delay_s`."""

    def __init__(self, delay_s: float = 0.0) -> None:
        self.blocking = delay_s > 0
        self.connections: dict[CrossConnect, Status] = {}
        self._delay_s = delay_s

    def read(self) -> Mapping[CrossConnect, Status]:
        return self.connections.copy()

    def apply(self, remove: Sequence[CrossConnect], add: Sequence[CrossConnect]) -> None:
        if self._delay_s:
            time.sleep(self._delay_s)
        connections = self.connections
        for gone in remove:
            connections.pop(gone, None)
        if not add:
            return
        lit = {port for each in connections if connections[each] != "failed" for port in each[1:]}
        for new in add:
            if new.a in lit or new.b in lit:
                connections.setdefault(new, "failed")
            else:
                connections[new] = "connected"
                lit.add(new.a)
                lit.add(new.b)

    def close(self) -> None:
        pass


class SimulatedInFile(SimulatedDevice):
    """Connections in a file, so that they outlive the server. Deleting it is a cold boot."""

    def __init__(self, path: Path, delay_s: float = 0.0) -> None:
        super().__init__(delay_s)
        self.blocking = True
        self._path = path

    def read(self) -> Mapping[CrossConnect, Status]:
        try:
            rows = json.loads(self._path.read_bytes())
            self.connections = {CrossConnect(name, a, b): status for name, a, b, status in rows}
        except FileNotFoundError:
            self.connections = {}
        except (OSError, ValueError, TypeError) as error:
            raise DeviceError(f"{self._path} cannot be read: {error}") from error
        return super().read()

    def apply(self, remove: Sequence[CrossConnect], add: Sequence[CrossConnect]) -> None:
        self.read()
        super().apply(remove, add)
        rows = [(*each, status) for each, status in self.connections.items()]
        draft = self._path.with_suffix(".part")
        try:
            draft.write_text(json.dumps(rows))
            draft.replace(self._path)
        except OSError as error:
            raise DeviceError(f"{self._path} cannot be written: {error.strerror}") from error
