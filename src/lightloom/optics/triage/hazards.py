"""What its modules add to each server's hazard, kept so that a reading costs only its servers."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np

from lightloom.arrays import Floats
from lightloom.optics.triage.modules import LaneHistory, ModuleHistory, Modules


class ModuleHazards:
    """Servers count from 0. A server's sum stands until a module changes or a lane goes stale."""

    def __init__(self, modules: Modules, numbers: Mapping[str, int]) -> None:
        self._modules, self._numbers = modules, numbers
        self._keys: defaultdict[int, list[str]] = defaultdict(list)
        self._served: dict[str, list[int]] = {}
        self._sums = np.zeros(len(numbers))
        # When the oldest lane in each sum was read, or minus infinity if the sum is out of date.
        self._oldest_s = np.full(len(numbers), math.inf)
        self.update(modules.known)

    def grow(self, servers: int) -> None:
        """Add this many servers, which no module serves yet."""
        self._sums = np.pad(self._sums, (0, servers))
        self._oldest_s = np.pad(self._oldest_s, (0, servers), constant_values=math.inf)

    def update(self, keys: Iterable[str]) -> None:
        """Take note that these modules have changed, or are gone."""
        for key in keys:
            before = self._served.pop(key, [])
            for number in before:
                self._keys[number].remove(key)
            if self._modules.is_fitted(key):
                servers = self._modules.known[key].servers
                self._served[key] = [self._numbers[s] for s in servers if s in self._numbers]
            for number in self._served.get(key, ()):
                self._keys[number].append(key)
            self._oldest_s[before + self._served.get(key, [])] = -math.inf

    def sums(self, since_s: float) -> Floats:
        """Each server's hazard from lanes read since `since_s`, which never runs back."""
        for number in np.flatnonzero(self._oldest_s < since_s).tolist():
            lanes = [lane for _, lane in self.fresh(number, since_s)]
            self._sums[number] = math.fsum(lane.hazard for lane in lanes)
            self._oldest_s[number] = min((lane.time_s for lane in lanes), default=math.inf)
        return self._sums

    def fresh(self, number: int, since_s: float) -> list[tuple[ModuleHistory, LaneHistory]]:
        """A server's modules that were read since `since_s`, each with its riskiest lane."""
        modules = (self._modules.known[key] for key in self._keys.get(number, ()))
        return [(module, lane) for module in modules if (lane := module.worst(since_s))]
