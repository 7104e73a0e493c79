"""What is held, what is down and what is free, indexed for best fit."""

from collections.abc import Iterable, Iterator
from functools import lru_cache, reduce
from operator import or_
from typing import NamedTuple

from lightloom.machine.geometry import Geometry
from lightloom.machine.placement import Hold
from lightloom.machine.rack import Rack, bits


class Stock(NamedTuple):
    """The chips and strands of a rack that are neither held nor blocked, spare ones included."""

    chips: int
    strands: int


class ClusterState:
    """Masks for each rack. A set of racks is a mask too.

    A rack calls up one spare server for each ordinary server that is out of service. New slices may
    use those, so their chips count as free. The other spare servers stand by for repairs.
    """

    def __init__(self, geometry: Geometry) -> None:
        layout, racks = geometry.rack, geometry.racks
        self.geometry = geometry
        self.held_chips = [0] * racks
        self.held_strands = [0] * racks
        self.blocked_chips = [0] * racks
        """Down or drained, whether held or not."""
        self.blocked_strands = [0] * racks
        self.free = [layout.ordinary_chips] * racks
        """Chips that a new slice could have."""
        self.whole = [layout.ordinary_chips] * racks
        """The free chips of wholly free servers."""
        self.standby = [layout.spare_chips] * racks
        """Spare chips that are not held, blocked or called up."""
        self.damaged = 0
        """The racks with an ordinary chip out of service."""
        self._unserved_strands = [0] * racks
        """Those of `blocked_strands` that end at a server which is out of service."""
        self.cut = 0
        """The racks with a dead link: any other strand that is blocked."""
        self._offered_strands = [layout.ordinary_strands] * racks
        self._ordinary_chips = layout.ordinary_chips
        self.by_free_servers = [0] * layout.servers + [(1 << racks) - 1]
        """For each count, the racks with that many wholly free servers."""
        self.with_loose_chips = 0
        """The racks with a free chip in a server that is not wholly free."""
        self.free_chips = racks * layout.chips
        self.standby_chips = geometry.chips - self.free_chips
        self.pod_free_chips = [geometry.racks_in_pod * layout.chips] * geometry.pods
        first_chips = layout.all_chips // layout.server_mask
        last_chips = first_chips << layout.server_chips - 1
        self._masks = (
            first_chips,
            last_chips,
            layout.all_chips ^ last_chips,
            layout.server_mask,
        )
        self._lists = tuple(name for name, value in vars(self).items() if type(value) is list)

    def copy(self) -> "ClusterState":
        twin = object.__new__(ClusterState)
        fields = twin.__dict__ = self.__dict__.copy()
        for name in self._lists:
            fields[name] = fields[name].copy()
        return twin

    def without(self, holds: Iterable[Hold]) -> "ClusterState":
        """A copy in which `holds` is taken too."""
        state = self.copy()
        state.take(holds)
        return state

    def offering(self, holds: Iterable[Hold]) -> "ClusterState":
        """A copy to search in, where only these of the free chips are free."""
        state, racks = self.copy(), self.geometry.racks
        state.free, state.whole = [0] * racks, [0] * racks
        state.by_free_servers = [(1 << racks) - 1] + [0] * self.geometry.rack_servers
        state.with_loose_chips = state.free_chips = 0
        state.pod_free_chips = [0] * self.geometry.pods
        for rack, chips, _ in holds:
            chips &= ~state.free[rack]
            state._flip(rack, chips, chips.bit_count())
        return state

    def confined_to(self, servers: Iterable[int]) -> "ClusterState":
        """A copy in which no other server has a chip in service. Their fibers still pass light."""
        layout, state = self.geometry.rack, self.copy()
        others = [layout.all_chips] * self.geometry.racks
        for server in servers:
            others[server // layout.slots] &= ~layout.chips_of(server % layout.slots)
        for rack, chips in enumerate(others):
            state.block(rack, self.blocked_chips[rack] | chips, self.blocked_strands[rack])
        return state

    def has_idle(self, servers: Iterable[int]) -> bool:
        """Whether no chip of these servers is held, down or drained."""
        layout = self.geometry.rack
        places = (divmod(server, layout.slots) for server in servers)
        return not any(layout.chips_of(at) & ~self.stock(rack).chips for rack, at in places)

    def take(self, holds: Iterable[Hold]) -> None:
        for rack, chips, strands in holds:
            self.held_chips[rack] |= chips
            if strands:
                self.held_strands[rack] |= strands
            if chips > self._ordinary_chips:
                self._recount(rack)
            elif lost := self.free[rack] & chips:
                self._flip(rack, lost, -lost.bit_count())

    def give(self, holds: Iterable[Hold]) -> None:
        for rack, chips, strands in holds:
            chips &= self.held_chips[rack]
            self.held_chips[rack] ^= chips
            if strands:
                self.held_strands[rack] &= ~strands
            if chips > self._ordinary_chips:
                self._recount(rack)
                continue
            if blocked := self.blocked_chips[rack]:
                chips ^= chips & blocked
            self._flip(rack, chips, chips.bit_count())

    def block(self, rack: int, chips: int, strands: int) -> None:
        """Set all that is out of service in a rack."""
        self.blocked_chips[rack] = chips
        self.blocked_strands[rack] = strands
        self.damaged = self.damaged & ~(1 << rack) | bool(chips & self._ordinary_chips) << rack
        unserved = self._unserved_strands[rack] = strands and strands & _ending_at(
            self.geometry.rack, chips
        )
        self.cut = self.cut & ~(1 << rack) | (strands != unserved) << rack
        self._recount(rack)

    def dead_links(self, rack: int) -> int:
        return self.blocked_strands[rack] ^ self._unserved_strands[rack]

    def with_no_dead_link(self) -> "ClusterState":
        """A view to search in. It shares its masks with this state, so it must not be changed."""
        view = object.__new__(ClusterState)
        view.__dict__ = self.__dict__ | {"blocked_strands": self._unserved_strands, "cut": 0}
        return view

    def free_strands(self, rack: int) -> int:
        """Strands that a new slice may use: those of a spare server only if it is called up."""
        taken = self.held_strands[rack] | self.blocked_strands[rack]
        return self._offered_strands[rack] & ~taken

    def stock(self, rack: int) -> Stock:
        """All that a repair may use."""
        taken = self.held_strands[rack] | self.blocked_strands[rack]
        return Stock(self.free[rack] | self.standby[rack], self.geometry.rack.all_strands & ~taken)

    def is_free(self, holds: Iterable[Hold]) -> bool:
        return not any(
            chips & ~self.free[rack] or strands & ~self.free_strands(rack)
            for rack, chips, strands in holds
        )

    def is_intact(self, holds: Iterable[Hold]) -> bool:
        """Whether none of `holds` is held or out of service. Spare servers count too."""
        return not any(
            chips & (self.held_chips[rack] | self.blocked_chips[rack])
            or strands & (self.held_strands[rack] | self.blocked_strands[rack])
            for rack, chips, strands in holds
        )

    def blocked_racks(self, holds: Iterable[Hold]) -> list[int]:
        """The racks in which some of `holds` is out of service."""
        return [
            rack
            for rack, chips, strands in holds
            if chips & self.blocked_chips[rack] or strands & self.blocked_strands[rack]
        ]

    def fullest_first(self, least_servers: int = 0, among: int = -1) -> Iterator[int]:
        """Racks with at least so many free servers, those with fewest first."""
        for racks in self.by_free_servers[least_servers:]:
            if racks & among:
                yield from bits(racks & among)

    def _recount(self, rack: int) -> None:
        """Work out afresh which chips of a rack are free, and which stand by."""
        layout = self.geometry.rack
        chips, strands = layout.ordinary_chips, layout.ordinary_strands
        for server in self._called_up(rack):
            chips |= layout.chips_of(server)
            strands |= layout.strands_at[server]
        self._offered_strands[rack] = strands
        usable = layout.all_chips & ~(self.held_chips[rack] | self.blocked_chips[rack])
        free, standby, before = usable & chips, usable & ~chips, self.free[rack]
        self.standby_chips += standby.bit_count() - self.standby[rack].bit_count()
        self.standby[rack] = standby
        self._flip(rack, free ^ before, free.bit_count() - before.bit_count())

    def _called_up(self, rack: int) -> list[int]:
        """Spare servers that are at work already count first, and then the healthiest."""
        layout, held, blocked = self.geometry.rack, self.held_chips[rack], self.blocked_chips[rack]
        lost, working = blocked & layout.ordinary_chips, held & layout.spare_chips & ~blocked
        if not (layout.spare_chips and layout.spec.repair_in_place):
            return []
        if lost.bit_count() <= working.bit_count():
            return []
        spares = sorted(
            range(layout.servers, layout.slots),
            key=lambda at: (
                not working & layout.chips_of(at),
                (blocked & layout.chips_of(at)).bit_count(),
            ),
        )
        return spares[: len(layout.servers_in(lost))]

    def _flip(self, rack: int, chips: int, gained: int) -> None:
        """Turn these chips from free to not, or back, and bring the indexes up to date."""
        geometry = self.geometry
        self.free_chips += gained
        self.pod_free_chips[rack // geometry.racks_in_pod] += gained
        free = self.free[rack] = self.free[rack] ^ chips
        first_chips, last_chips, other_chips, server_mask = self._masks
        size, before, flag = geometry.server_chips, self.whole[rack], 1 << rack
        # Adding one to a server's other bits carries into its last bit only if all are set.
        whole = (((free & other_chips) + first_chips & free & last_chips) >> size - 1) * server_mask
        if whole != before:
            self.by_free_servers[before.bit_count() // size] ^= flag
            self.by_free_servers[whole.bit_count() // size] ^= flag
            self.whole[rack] = whole
        if free != whole:
            self.with_loose_chips |= flag
        else:
            self.with_loose_chips &= ~flag


@lru_cache(maxsize=1 << 12)
def _ending_at(rack: Rack, chips: int) -> int:
    """The strands of the servers that are wholly among `chips`."""
    return reduce(
        or_, (rack.strands_at[at] for at in rack.servers_in(rack.whole_servers(chips))), 0
    )
