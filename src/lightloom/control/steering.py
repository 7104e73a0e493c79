"""Giving the safest servers to the largest slices, wherever that costs no fit.

A fault stops a whole slice, so a risky server does harm in proportion to the slice that has it. The
fabric first finds a place as it always does. It is then asked again, with the riskiest servers
fenced off or, for a small slice in a crowded cluster, with little else on offer. The new place is
taken only if it is as fast, and leaves as much room for others.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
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

_Risky = tuple[int, int, float]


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
        self._in_rack: defaultdict[int, list[tuple[int, float]]] = defaultdict(list)
        self._in_pod: defaultdict[int, list[_Risky]] = defaultdict(list)
        for rack, chips, excess in self.risky:
            self._chips[rack] = self._chips.get(rack, 0) | chips
            self._in_rack[rack].append((chips, excess))
            self._in_pod[rack // fabric.geometry.racks_in_pod].append((rack, chips, excess))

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
        near = self._near(usual)
        fence = [(at, free, 0) for at, chips, _ in near if (free := offered[at] & chips)]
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

    def _near(self, placement: Placement) -> list[_Risky]:
        """Those of its pod, if it is in one, so that more pods do not make a search dearer."""
        racks = self._fabric.geometry.racks_in_pod
        first, *others = {rack // racks for rack, _, _ in placement.holds}
        return self.risky if others else self._in_pod.get(first, [])

    def _riskier(
        self, state: ClusterState, request: SliceRequest, usual: Placement, avoid: tuple[Hold, ...]
    ) -> Placement:
        """Offer the riskiest free servers, or their racks, and make up the rest from `usual`."""
        free, layout, any_servers_do = state.free, state.geometry.rack, self._fabric.any_servers_do
        usable = {at: free[at] for at, chips in self._chips.items() if free[at] & chips}
        if usable and not any_servers_do:
            empty, least = state.by_free_servers[-1], min(request.chips, layout.chips)
            kept = 0 if empty >> usual.holds[0][0] & 1 else empty
            usable = {
                rack: chips
                for rack, chips in usable.items()
                if chips.bit_count() >= least and not kept >> rack & 1
            }
        if not usable:
            return usual
        for rack, chips, _ in avoid:
            if rack in usable:
                usable[rack] &= ~chips
        offer = [(at, own, 0) for at, chips, _ in self.risky if (own := chips & usable.get(at, 0))]
        if not offer:
            return usual
        if any_servers_do:
            offer += [
                (rack, chips & layout.chips_of(server), 0)
                for rack, chips, _ in usual.holds
                for server in layout.servers_in(chips & ~self._chips.get(rack, 0))
            ]
        elif request.chips > layout.server_chips:
            racks = dict.fromkeys(rack for rack, _, _ in (*offer, *usual.holds))
            offer = [(rack, usable.get(rack, free[rack]), 0) for rack in racks]
        sizes = accumulate(chips.bit_count() for _, chips, _ in offer)
        del offer[1 + sum(size < request.chips for size in sizes) :]
        found = self._fabric.place(state.offering(offer), request, False, avoid)
        if found and self._risk(found) > self._risk(usual):
            return found if self._is_as_good(state, found, usual) else usual
        return usual

    def _touches(self, holds: Iterable[Hold]) -> bool:
        risky = self._chips
        return any(rack in risky and chips & risky[rack] for rack, chips, _ in holds)

    def _risk(self, placement: Placement) -> float:
        risky = self._in_rack
        holds = [(risky[rack], own) for rack, own, _ in placement.holds if rack in risky]
        return math.fsum([excess for each, own in holds for chips, excess in each if own & chips])

    def _is_as_good(self, state: ClusterState, found: Placement, usual: Placement) -> bool:
        fabric = self._fabric
        return all(map(le, fabric.room_taken(state, found), fabric.room_taken(state, usual))) and (
            fabric.any_servers_do
            or fabric.network(found).allreduce <= fabric.network(usual).allreduce
        )
