"""Domains of chips on a fast switch, joined by a slower fat tree.

A job that a domain could hold is kept in one, and uses no uplink. A larger job takes whole servers,
in equal groups that are each inside a domain. Nothing is repaired in place: any free server of a
domain is as good as another, so a job that is hit is simply placed again.
"""

from collections import Counter
from dataclasses import replace
from functools import lru_cache
from math import ceil, gcd, prod
from typing import ClassVar

from lightloom.errors import InputError
from lightloom.fabrics.fabric import Fabric, Grouping, Preset
from lightloom.fabrics.hardware import Bill, Cause, Demand, Fallible, network_choices
from lightloom.fabrics.interconnect import Interconnect, PacketLinks, TieredLinks
from lightloom.machine.fat_tree import FatTree
from lightloom.machine.networks import divisors
from lightloom.machine.parts import Part
from lightloom.machine.placement import Placement, Unshaped
from lightloom.machine.rack import bits
from lightloom.machine.shapes import Shape, SliceRequest, request_of
from lightloom.machine.spec import PORTS_PER_CHIP, ClusterSpec, Equipment
from lightloom.machine.state import ClusterState
from lightloom.slices.packing import anywhere, in_groups, in_one_domain

_RACK_CHIPS = 64
"""Small domains share a rack, up to so many chips."""
_CHIPS_TO_A_TRAY = 8
"""A domain of several servers has a switch for every so many chips, as NVL72 has nine."""
_UPLINK: tuple[Cause, ...] = ("nic", "transceiver", "fiber", "transceiver")


class Domains(Fabric):
    name = "domains"
    summary = "groups of chips on a fast switch, joined by a slower packet network"
    equipment = Equipment(uplinks=True)
    presets: ClassVar = {
        "hgx8": Preset(
            "servers of 8 chips on a fast switch, joined by a slower packet network",
            {"domains.chips": 8, "domains.server_chips": 8},
        ),
        "nvl72": Preset(
            "racks of 72 chips on a fast switch, joined by a slower packet network",
            {"domains.chips": 72, "domains.server_chips": 4},
        ),
    }

    def __init__(self, spec: ClusterSpec) -> None:
        super().__init__(spec)
        packets, chips = spec.packets, self.geometry.chips
        self._domain_chips = packets.domain_chips
        ends = chips if chips > packets.domain_chips else 0
        self._tree = FatTree(ends, packets.radix, packets.oversubscription, packets.rails)
        self._inside = PORTS_PER_CHIP * packets.port_gbps / packets.scale_up_gbps
        self._is_flat = packets.scale_out_gbps / packets.oversubscription >= packets.scale_up_gbps
        """With as much bandwidth between domains as inside them, any chips will do."""

    def _laid_out(self, spec: ClusterSpec) -> ClusterSpec:
        """The same chips, rounded up to whole domains. They are all one pod."""
        size, server, rails = (
            spec.packets.domain_chips,
            spec.packets.server_chips,
            spec.packets.rails,
        )
        if size % server:
            raise InputError(
                f"a domain of {size} chips is not made of whole servers of {server}: "
                "change domains.chips or domains.server_chips"
            )
        if server % rails:
            raise InputError(
                f"domains.rails is {rails}, but a server's {server} chips must be shared equally "
                "among the rails: use a count that divides them, or 1"
            )
        count = ceil(spec.pods * spec.racks * prod(spec.rack_shape) / size)
        in_rack = max(each for each in divisors(count) if each == 1 or each * size <= _RACK_CHIPS)
        return replace(
            spec,
            pods=1,
            racks=count // in_rack,
            rack_shape=(1, 1, in_rack * size),
            switched_server_chips=server,
        )

    def _request_for(self, size: int | Shape, chips: int) -> SliceRequest:
        if self._is_flat:
            return request_of(chips)
        if chips <= self._domain_chips:
            return request_of(chips, group_chips=chips)
        chips += -chips % self.geometry.server_chips
        groups = self._groups(chips)
        # The largest that the cluster has room for. Groups of one server always fit.
        return next(
            request_of(chips, group_chips=group)
            for group in reversed(groups)
            if chips <= self._fill(group) * self.geometry.chips + 0.5
        )

    def groupings(self, request: SliceRequest) -> list[Grouping]:
        if self._is_flat or (chips := request.chips) <= self._domain_chips:
            return []
        return [
            Grouping(request_of(chips, (), group), self._links(chips, group), self._fill(group))
            for group in self._groups(chips)
            if group <= request.group_chips
            and chips <= self._fill(group) * self.geometry.chips + 0.5
        ]

    def _groups(self, chips: int) -> list[int]:
        server = self.geometry.server_chips
        return [n * server for n in divisors(chips // server) if n * server <= self._domain_chips]

    def _fill(self, group_chips: int) -> float:
        return 1 - self._domain_chips % group_chips / self._domain_chips

    def _place(self, state: ClusterState, request: SliceRequest, stitch: bool) -> Placement | None:
        chips, size = request.chips, self._domain_chips
        if self._is_flat:
            if state.cut:
                state = state.without((at, state.dead_links(at), 0) for at in bits(state.cut))
            holds = anywhere(state, chips) if chips <= state.free_chips else ()
        elif chips <= size:
            holds = in_one_domain(state, chips, size)
        else:
            holds = in_groups(state, chips, request.group_chips, size)
        if not holds:
            return None
        if len(holds) > 1 or _together(holds[0][1], size) < chips:
            # A slice in several domains holds the uplinks of its chips.
            holds = tuple([(rack, held, held) for rack, held, _ in holds])
        return Unshaped(self.geometry, holds, chips)

    def interconnect(self, placement: Placement) -> Interconnect:
        """Where domains hold unequal parts of it, the largest groups that none of them cuts."""
        groups = [_together(held, self._domain_chips) for _, held, _ in placement.holds]
        return self._links(placement.dims[2], gcd(*groups))

    def _links(self, chips: int, group_chips: int) -> Interconnect:
        if self._is_flat or group_chips == chips:
            return PacketLinks(chips, self._inside)
        inside = PacketLinks(group_chips, self._inside)
        return TieredLinks(inside, chips // group_chips, self.spec.packets.outer_ports)

    def fallible_links(self) -> list[Fallible]:
        uplinks = range(self.geometry.rack.chips if self._tree.ends else 0)
        return [Fallible((Part("switch port", chip),), _UPLINK) for chip in uplinks]

    def fallible_switches(self) -> list[Fallible]:
        """Leaves, and the switches inside a domain. Above the leaves, packets find another way."""
        found = [
            Fallible(tuple(Part("switch port", chip) for chip in leaf), ("packet_switch",))
            for leaf in self._tree.leaves()
        ]
        if (servers := self._domain_chips // self.geometry.server_chips) > 1:
            trays: tuple[Cause, ...] = ("packet_switch",)
            trays *= ceil(self._domain_chips / _CHIPS_TO_A_TRAY)
            found += [
                Fallible(tuple(Part("server", first + at) for at in range(servers)), trays)
                for first in range(0, self.geometry.servers, servers)
            ]
        return found

    def choices(self, demand: Demand) -> list[dict[str, object]]:
        if not self._tree.ends:
            return []
        return network_choices(self.spec.packets, demand.largest_chips > self._domain_chips)

    def bill(self) -> Bill:
        built = self.geometry
        on_board = built.chips if self._domain_chips == built.server_chips else 0
        return Bill(
            built.chips,
            built.servers,
            board_switched_chips=on_board,
            rack_switched_chips=built.chips - on_board,
            fat_tree=self._tree,
        )


@lru_cache(maxsize=1 << 14)
def _together(chips: int, domain_chips: int) -> int:
    """The greatest common divisor of how many of a rack's `chips` each domain has."""
    return gcd(*Counter(chip // domain_chips for chip in bits(chips)).values())
