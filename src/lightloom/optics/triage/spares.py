"""Standby modules behind the guard.

The loss is faults on servers without a standby module. The deployed policy spreads them evenly, and
a forecast proposes moves away from that. In one instant each move can lose at most one fault, that
of the server which gave its module up. So as many moves stand as the balance and credit cover, and
the count is looked at again after each instant that had a fault.
"""

import math
from collections.abc import Sequence

import numpy as np

from lightloom.arrays import Floats, Indices
from lightloom.optics.guard import Guard, Handover


class StandbyMoves:
    """Servers count from 0."""

    def __init__(self, servers: int, spares: int, guard: Guard) -> None:
        self.guard = guard
        self.count = min(spares, servers)
        self.deployed = np.zeros(servers, dtype=np.bool_)
        self.deployed[(2 * np.arange(self.count) + 1) * servers // max(2 * self.count, 1)] = True
        self.moves: list[tuple[int, int]] = []
        """From and to, the best first."""
        self.standing = 0
        self.doubt: Handover | None = "stale"
        self.handover: Handover | None = "stale"
        self._turns: dict[int, int] = {}

    def propose(self, chances: Floats | None) -> None:
        """Take a new forecast, or None if there is nothing fresh."""
        if chances is None:
            self.adopt([], "stale")
        elif chances.shape != self.deployed.shape or not np.isfinite(chances).all():
            self.adopt([], "unsure")
        else:
            self.adopt(self._best_moves(chances), None)
        self.review()

    def adopt(self, moves: Sequence[tuple[int, int]], doubt: Handover | None) -> None:
        """Replace the proposal. None of it stands before a review."""
        self.moves, self.doubt, self.standing = list(moves), doubt, 0
        self._turns = {server: turn for turn, move in enumerate(moves) for server in move}

    def review(self) -> None:
        """Let as many moves stand as the guard allows. Call it between instants."""
        asked = min(len(self.moves), max(math.floor(self.guard.headroom), 1))
        stale, unsure = self.doubt == "stale", self.doubt == "unsure"
        self.handover = self.guard.review(asked, stale=stale, unsure=unsure)
        self.standing = 0 if self.handover else asked

    def protects(self, server: int, moves: int | None = None) -> bool:
        """Whether `server` has a spare, or would have if `moves` moves stood."""
        moved = self._turns.get(server, math.inf) < (self.standing if moves is None else moves)
        return bool(self.deployed[server]) != moved

    def protected(self) -> list[int]:
        """The servers that have a spare."""
        held = self.deployed.copy()
        for giver, taker in self.moves[: self.standing]:
            held[giver], held[taker] = False, True
        servers: list[int] = np.flatnonzero(held).tolist()
        return servers

    def settle(self, server: int) -> None:
        """Book a fault, at most once for a server in one instant."""
        deployed_loss = not self.deployed[server]
        self.guard.settle(deployed_loss, not self.protects(server))
        self.guard.score(deployed_loss, not self.protects(server, len(self.moves)))

    def _best_moves(self, chances: Floats) -> list[tuple[int, int]]:
        """Pair the safest holders with the riskiest of the rest, for as long as that gains."""
        holders, others = np.flatnonzero(self.deployed), np.flatnonzero(~self.deployed)
        most = min(len(holders), len(others))
        givers = holders[lowest(chances[holders], most)]
        takers = others[lowest(-chances[others], most)]
        gains = chances[takers] > chances[givers]
        return list(zip(givers[gains].tolist(), takers[gains].tolist(), strict=True))


def lowest(values: Floats, count: int) -> Indices:
    """The positions of the `count` lowest values, in order; of equals, the earlier first."""
    near = np.arange(len(values))
    if 0 < count < len(values):
        near = np.flatnonzero(values <= np.partition(values, count - 1)[count - 1])
    return near[np.argsort(values[near], kind="stable")[:count]]
