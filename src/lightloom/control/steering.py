"""Giving the safest servers to the largest slices, wherever that costs no fit.

A fault stops a whole slice, so a risky server does harm in proportion to the slice that has it. The
fabric first finds a place as it always does. It is then asked again, with the riskiest servers
fenced off or, for a small slice in a crowded cluster, with little else on offer. The new place is
taken only if it is as fast, and leaves as much room for others.
"""

from collections.abc import Callable, Iterable, Sequence
from operator import le

import numpy as np

from lightloom.arrays import Floats
from lightloom.errors import InputError
from lightloom.fabrics import Fabric
from lightloom.machine.placement import Hold, Placement, joined
from lightloom.machine.shapes import SliceRequest
from lightloom.machine.state import ClusterState

_STANDS_OUT = 1.25
"""A server is risky at so many times the risk of the safest."""


class Steering:
    """One ranking of a cluster's servers. It never changes, so a search may take it along."""

    def __init__(self, fabric: Fabric, by_server: Sequence[float] | Floats) -> None:
        self._fabric, layout = fabric, fabric.geometry.rack
        risks, servers = np.asarray(by_server, dtype=float), fabric.geometry.servers
        if risks.shape != (servers,):
            raise InputError(f"{risks.size} risks were given: give one for each of {servers}")
        least = risks.min()
        risky = np.flatnonzero(risks > _STANDS_OUT * least)
        risky = risky[np.argsort(-risks[risky], kind="stable")]
        self.risky = [
            (server // layout.slots, layout.chips_of(server % layout.slots), excess)
            for server, excess in zip(risky.tolist(), (risks[risky] - least).tolist(), strict=True)
        ]
        """The rack, the chips and the excess risk of each, the riskiest first."""
        self._chips: dict[int, int] = {}
        for rack, chips, _ in self.risky:
            self._chips[rack] = self._chips.get(rack, 0) | chips

    def placed(
        self,
        state: ClusterState,
        request: SliceRequest,
        usual: Placement,
        avoid: tuple[Hold, ...],
        typical_chips: float,
    ) -> Placement:
        """`typical_chips` is the size of the slice that the average chip at work is in."""
        if 4 * request.chips <= typical_chips and state.free_chips < 2 * typical_chips:
            return self._riskier(state, request, usual, avoid)
        if not self._touches(usual.holds):
            return usual
        state_outside = state.without(avoid) if avoid else state
        return self._safer(
            state_outside,
            usual,
            state_outside.free,
            state_outside.free_chips - request.chips,
            lambda fence: self._fabric.place(state_outside, request, False, fence),
        )

    def repaired(self, state: ClusterState, old: Placement, usual: Placement) -> Placement:
        """A slice keeps the risky servers that it has, and takes no more if it need not."""
        if not self._touches(usual.holds):
            return usual
        others = list(map(int.__or__, state.free, state.standby))
        for rack, chips, _ in old.holds:
            others[rack] &= ~chips
        return self._safer(
            state,
            usual,
            others,
            state.free_chips + state.standby_chips,
            lambda fence: self._fabric.repair(state.without(fence), old, may_narrow=False),
        )

    def _safer(
        self,
        state: ClusterState,
        usual: Placement,
        offered: list[int],
        slack_chips: int,
        find: Callable[[tuple[Hold, ...]], Placement | None],
    ) -> Placement:
        """Fence off as many of the riskiest servers as can be done without, found by halving."""
        fence = [(at, free, 0) for at, chips, _ in self.risky if (free := offered[at] & chips)]
        del fence[max(slack_chips // state.geometry.server_chips, 0) :]
        own = {rack: chips for rack, chips, _ in usual.holds}
        used = (n for n, (rack, chips, _) in enumerate(fence) if own.get(rack, 0) & chips)
        best, enough, too_many = usual, next(used, len(fence)), len(fence) + 1
        count = len(fence)
        while enough < count:
            found = find(joined(fence[:count]))
            if found and self._is_as_good(state, found, usual):
                best, enough = min(best, found, key=self._risk), count
            else:
                too_many = count
            count = (enough + too_many) // 2
        return best

    def _riskier(
        self, state: ClusterState, request: SliceRequest, usual: Placement, avoid: tuple[Hold, ...]
    ) -> Placement:
        """Offer the riskiest free servers, and make up the rest from the usual place."""
        free = state.free
        if not any(free[rack] & chips for rack, chips in self._chips.items()):
            return usual
        fenced = {rack: chips for rack, chips, _ in avoid}
        layout, offer, missing = state.geometry.rack, list[Hold](), request.chips
        for rack, chips, _ in self.risky:
            if missing > 0 and free[rack] & chips and (chips := chips & ~fenced.get(rack, 0)):
                offer.append((rack, chips & free[rack], 0))
                missing -= (chips & free[rack]).bit_count()
        if not offer:
            return usual
        if self._fabric.any_servers_do:
            for rack, chips, _ in usual.holds if missing > 0 else ():
                for server in layout.servers_in(chips & ~self._chips.get(rack, 0)):
                    if missing > 0:
                        offer.append((rack, chips & layout.chips_of(server), 0))
                        missing -= offer[-1][1].bit_count()
        elif request.chips > layout.server_chips:
            offer = [(rack, free[rack] & ~fenced.get(rack, 0), 0) for rack, _, _ in offer]
        found = self._fabric.place(state.offering(offer), request, False, avoid)
        if found and self._risk(found) > self._risk(usual):
            return found if self._is_as_good(state, found, usual) else usual
        return usual

    def _touches(self, holds: Iterable[Hold]) -> bool:
        risky = self._chips
        return any(rack in risky and chips & risky[rack] for rack, chips, _ in holds)

    def _risk(self, placement: Placement) -> float:
        own = {rack: chips for rack, chips, _ in placement.holds}
        return sum(excess for rack, chips, excess in self.risky if own.get(rack, 0) & chips)

    def _is_as_good(self, state: ClusterState, found: Placement, usual: Placement) -> bool:
        fabric = self._fabric
        return (
            all(map(le, fabric.room_taken(state, found), fabric.room_taken(state, usual)))
            and fabric.network(found).allreduce <= fabric.network(usual).allreduce
        )
