"""Domains of chips on a fast switch, joined by a slower fat tree.

A job that a domain could hold is kept in one, and uses no uplink. A larger job takes whole servers,
in equal groups that are each inside a domain. Nothing is repaired in place: any free server of a
domain is as good as another, so a job that is hit is simply placed again.
"""

from collections import Counter
from functools import lru_cache
from math import gcd

from lightloom.fabrics.fabric import Fabric, Grouping
from lightloom.fabrics.hardware import UPLINK, Fallible, Needed
from lightloom.machine.fat_tree import FatTree
from lightloom.machine.networks import Network, Switch, Tiers, divisors
from lightloom.machine.parts import Part
from lightloom.machine.placement import Placement, Unshaped
from lightloom.machine.rack import bits
from lightloom.machine.shapes import Shape, SliceRequest, request_of
from lightloom.machine.spec import DomainSpec, Equipment
from lightloom.machine.state import ClusterState
from lightloom.slices.packing import anywhere, in_groups, in_one_domain


class Domains(Fabric):
    name = "domains"
    summary = "groups of chips on a fast switch, joined by a slower packet network"
    equipment = Equipment(uplinks=True)

    def __init__(self, spec: DomainSpec) -> None:
        super().__init__(spec)
        self._domains, self._domain_chips = spec.domains, spec.domain_chips
        self._is_flat = spec.rates.outer_bytes_per_s >= spec.rates.chip_bytes_per_s
        """With as much bandwidth between domains as inside them, any chips will do."""
        self.any_servers_do = self._is_flat or spec.domain_chips == spec.server_chips
        self.nics = self.most_chips if spec.domains > 1 else 0
        self.most_without_nics = spec.domain_chips

    def _request_for(self, size: int | Shape, chips: int) -> SliceRequest:
        if self._is_flat:
            return request_of(chips)
        if chips <= self._domain_chips:
            return request_of(chips, group_chips=chips)
        chips += -chips % self.geometry.server_chips
        return request_of(chips, group_chips=self._groups(chips)[-1])

    def groupings(self, request: SliceRequest) -> list[Grouping]:
        if self._is_flat or (chips := request.chips) <= self._domain_chips:
            return []
        return [
            Grouping(
                request_of(chips, group_chips=group),
                Tiers(self._switch(group), chips // group, self.rates.outer_bytes_per_s),
                1 - self._domain_chips % group / self._domain_chips,
            )
            for group in self._groups(chips)
        ]

    def _groups(self, chips: int) -> list[int]:
        """The sizes that the cluster has room for. Groups of one server always fit."""
        server = self.geometry.server_chips
        sizes = (servers * server for servers in divisors(chips // server))
        return [at for at in sizes if chips <= self._domain_chips // at * at * self._domains]

    def _place(self, state: ClusterState, request: SliceRequest, stitch: bool) -> Placement | None:
        chips, size = request.chips, self._domain_chips
        if self._is_flat:
            if state.cut:
                state = state.without((at, state.dead_links(at), 0) for at in bits(state.cut))
            holds = anywhere(state, chips) if chips <= state.free_chips else ()
        elif chips <= size:
            holds = in_one_domain(state, chips, size)
        else:
            best = request.best_group_chips
            holds = in_groups(state, chips, best, size) if best else ()
            holds = holds or in_groups(state, chips, request.group_chips, size)
        if not holds:
            return None
        if len(holds) > 1 or len(_parts(holds[0][1], size)) > 1:
            # A slice in several domains holds the uplinks of its chips.
            holds = tuple([(rack, held, held) for rack, held, _ in holds])
        return Unshaped(self.geometry, holds, chips)

    def network(self, placement: Placement) -> Network:
        chips = placement.dims[2]
        if self._is_flat or chips <= self._domain_chips:
            return self._switch(chips)
        parts = [at for _, held, _ in placement.holds for at in _parts(held, self._domain_chips)]
        group = gcd(*parts)
        uneven = (len(parts), min(parts)) if group * len(parts) < chips else (0, 0)
        outer, cores = self.rates.outer_bytes_per_s, self.core_groups(placement)
        return Tiers(self._switch(group), chips // group, outer, *uneven, cores)

    def _switch(self, chips: int) -> Switch:
        return Switch(chips, self.rates.chip_bytes_per_s, self.rates.latency_s)

    def behind_nic(self, nic: int) -> Part:
        return Part("switch port", nic)

    def fallible_links(self) -> list[Fallible]:
        uplinks = range(self.geometry.rack.chips if self.nics else 0)
        return [Fallible((Part("switch port", chip),), UPLINK) for chip in uplinks]

    def fallible_switches(self, tree: FatTree | None) -> list[Fallible]:
        """Leaves, and the switches inside a domain. Above the leaves, packets find another way."""
        found = [
            Fallible(tuple(Part("switch port", chip) for chip in leaf), ("packet_switch",))
            for leaf in (tree.leaves() if tree else ())
        ]
        if (servers := self._domain_chips // self.geometry.server_chips) > 1:
            found += [
                Fallible(
                    tuple(Part("server", first + at) for at in range(servers)), ("rack_switch",)
                )
                for first in range(0, self.geometry.servers, servers)
            ]
        return found

    def needs(self) -> list[Needed]:
        count, size = self._domains, self._domain_chips
        if size == self.geometry.server_chips:
            return [Needed("board_switch", "the switches inside a server", count, size)]
        return [Needed("rack_switch", "the switches and cables inside a rack", count, size)]


@lru_cache(maxsize=1 << 14)
def _parts(chips: int, domain_chips: int) -> tuple[int, ...]:
    """How many of a rack's `chips` each domain has, of those that have any."""
    return tuple(Counter(chip // domain_chips for chip in bits(chips)).values())
