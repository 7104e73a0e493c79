"""A server's rate of faults, from its own past: a Hawkes process with two fading memories.

    rate = background + sum over past faults and memories of repeats x decay x e^(-decay x age)

The background and the repeats are learned from the whole fleet as faults arrive, by online EM, so
a fleet whose faults do not come back is soon told so.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from lightloom.arrays import Floats, Indices
from lightloom.units import DAY_S

# The most likely values on the first half of the InfiniteHBD trace. The half-lives stay fixed.
HALF_LIVES_S = (0.25 * DAY_S, 8 * DAY_S)
PRIOR_REPEATS = (0.12, 0.27)
PRIOR_BACKGROUND_PER_S = 0.0028 / DAY_S
# What each prior weighs, in faults.
_REPEATS_WEIGHT = 10.0
_BACKGROUND_WEIGHT = 0.5
_DECAY_PER_S = math.log(2) / np.array(HALF_LIVES_S)


@dataclass(slots=True)
class FleetTotals:
    """What the fleet has taught so far."""

    watched_server_s: float = 0.0
    faults: int = 0
    repeats: list[float] = field(default_factory=lambda: [0.0, 0.0])
    """The faults put down to each memory."""
    unfaded: list[float] = field(default_factory=lambda: [0.0, 0.0])
    """Each memory, summed over servers."""


class FaultHistory:
    """Servers count from 0. Time starts with the first call to `advance`, and never runs back."""

    def __init__(self, servers: int) -> None:
        self.now_s: float | None = None
        self.totals = FleetTotals()
        self.counts = np.zeros(servers, dtype=np.int64)
        self.last_s = np.zeros(servers)
        # Each memory as it stood at the server's last fault.
        self._memories = np.zeros((servers, 2))

    def grow(self, servers: int) -> None:
        """Add this many servers, which are watched from now on."""
        self.counts = np.pad(self.counts, (0, servers))
        self.last_s = np.pad(self.last_s, (0, servers))
        self._memories = np.pad(self._memories, ((0, servers), (0, 0)))

    def forget(self, server: int) -> None:
        """Let a server's past faults foretell no more, as the part that caused them is gone."""
        self._memories[server] = 0.0

    def advance(self, now_s: float) -> float:
        """Move on to `now_s`, or stay if it is in the past. Return the time reached."""
        if self.now_s is None:
            self.now_s = now_s
        elif (passed_s := now_s - self.now_s) > 0:
            totals = self.totals
            totals.watched_server_s += passed_s * len(self.counts)
            totals.unfaded = (totals.unfaded * np.exp(-_DECAY_PER_S * passed_s)).tolist()
            self.now_s = now_s
        return self.now_s

    def record(self, server: int, now_s: float) -> None:
        """Learn from one fault."""
        now_s, totals = self.advance(now_s), self.totals
        age_s = max(now_s - self.last_s[server], 0.0)
        memories = self._memories[server] * np.exp(-_DECAY_PER_S * age_s)
        rates = self.repeats() * _DECAY_PER_S * memories
        shares = rates / (rates.sum() + self.background_per_s())
        totals.repeats = (shares + totals.repeats).tolist()
        totals.unfaded = [memory + 1 for memory in totals.unfaded]
        totals.faults += 1
        self._memories[server] = memories + 1
        self.last_s[server] = now_s
        self.counts[server] += 1

    def background_per_s(self) -> float:
        """The rate of faults of a server with no past."""
        unprompted = self.totals.faults - sum(self.totals.repeats)
        prior_s = _BACKGROUND_WEIGHT / PRIOR_BACKGROUND_PER_S
        return (unprompted + _BACKGROUND_WEIGHT) / (self.totals.watched_server_s + prior_s)

    def repeats(self) -> Floats:
        """How many more faults one fault brings on the same server, through each memory."""
        seen = np.multiply(PRIOR_REPEATS, _REPEATS_WEIGHT) + self.totals.repeats
        faded = np.subtract(self.totals.faults, self.totals.unfaded)
        return np.asarray(seen / (faded + _REPEATS_WEIGHT))

    def hazards(self, now_s: float, horizon_s: float) -> Floats:
        """Each server's rate, summed over the horizon: it escapes with chance e^-hazard."""
        hazards = np.full(len(self.counts), self.background_per_s() * horizon_s)
        known = np.flatnonzero(self.counts)
        hazards[known] += self.excess(known, now_s, horizon_s)
        return hazards

    def excess(self, servers: Indices, now_s: float, horizon_s: float) -> Floats:
        """What their own past faults add to these servers' hazards."""
        ages_s = np.maximum(now_s - self.last_s[servers], 0.0)
        memories = self._memories[servers] * np.exp(-np.outer(ages_s, _DECAY_PER_S))
        return np.asarray(memories @ (self.repeats() * -np.expm1(-_DECAY_PER_S * horizon_s)))

    def rows(self) -> dict[int, list[float]]:
        """For each server with a past: its faults, the time of the last, and both memories."""
        known = np.flatnonzero(self.counts)
        table = np.column_stack([self.counts[known], self.last_s[known], self._memories[known]])
        return dict(zip(known.tolist(), table.tolist(), strict=True))

    def load(self, rows: Mapping[int, Sequence[float]]) -> None:
        """Take back what `rows` gave."""
        for server, (count, last_s, *memories) in rows.items():
            self.counts[server], self.last_s[server] = count, last_s
            self._memories[server] = memories
