"""What is held, what is down and what is free, indexed for best fit."""

from collections.abc import Iterable, Iterator

from lightloom.cluster.geometry import Geometry
from lightloom.cluster.placement import Hold
from lightloom.cluster.rack import bits


class ClusterState:
    """Masks for each rack. A set of racks is a mask too."""

    def __init__(self, geometry: Geometry) -> None:
        layout, racks = geometry.rack, geometry.racks
        self.geometry = geometry
        self.held_chips = [0] * racks
        self.held_strands = [0] * racks
        self.blocked_chips = [0] * racks
        """Down or drained, whether held or not."""
        self.blocked_strands = [0] * racks
        self.free = [layout.ordinary_chips] * racks
        """Ordinary chips that are neither held nor blocked."""
        self.whole = [layout.ordinary_chips] * racks
        """The free chips of wholly free servers."""
        self.standby = [layout.all_chips ^ layout.ordinary_chips] * racks
        """Spare chips that are neither held nor blocked."""
        self.by_free_servers = [0] * layout.servers + [(1 << racks) - 1]
        """For each count, the racks with that many wholly free servers."""
        self.with_loose_chips = 0
        """The racks with a free chip in a server that is not wholly free."""
        self.free_chips = racks * layout.chips
        self.standby_chips = geometry.chips - self.free_chips
        self.pod_free_chips = [geometry.spec.racks * layout.chips] * geometry.spec.pods
        first_chips = layout.ordinary_chips // layout.server_mask
        last_chips = first_chips << layout.server_chips - 1
        self._masks = (
            first_chips,
            last_chips,
            layout.ordinary_chips ^ last_chips,
            layout.server_mask,
        )

    def copy(self) -> "ClusterState":
        twin = object.__new__(ClusterState)
        twin.__dict__ = {
            name: value.copy() if type(value) is list else value
            for name, value in self.__dict__.items()
        }
        return twin

    def without(self, holds: Iterable[Hold]) -> "ClusterState":
        """A copy in which `holds` is taken too."""
        state = self.copy()
        state.take(holds)
        return state

    def take(self, holds: Iterable[Hold]) -> None:
        for rack, chips, strands in holds:
            self.held_chips[rack] |= chips
            if strands:
                self.held_strands[rack] |= strands
            if lost := self.free[rack] & chips:
                self._flip(rack, lost, -lost.bit_count())
            if lost != chips:
                self._set_standby(rack, self.standby[rack] & ~chips)

    def give(self, holds: Iterable[Hold]) -> None:
        ordinary = self.geometry.rack.ordinary_chips
        for rack, chips, strands in holds:
            chips &= self.held_chips[rack]
            self.held_chips[rack] ^= chips
            if strands:
                self.held_strands[rack] &= ~strands
            if blocked := self.blocked_chips[rack]:
                chips ^= chips & blocked
            if chips > ordinary:
                self._set_standby(rack, self.standby[rack] | chips & ~ordinary)
                chips &= ordinary
            self._flip(rack, chips, chips.bit_count())

    def block(self, rack: int, chips: int, strands: int) -> None:
        """Set all that is out of service in a rack."""
        layout = self.geometry.rack
        self.blocked_chips[rack] = chips
        self.blocked_strands[rack] = strands
        usable = layout.all_chips & ~(self.held_chips[rack] | chips)
        free, before = usable & layout.ordinary_chips, self.free[rack]
        self._set_standby(rack, usable ^ free)
        self._flip(rack, free ^ before, free.bit_count() - before.bit_count())

    def free_strands(self, rack: int) -> int:
        """Strands that a new slice may use, which leaves out the spares' fibers."""
        taken = self.held_strands[rack] | self.blocked_strands[rack]
        return self.geometry.rack.ordinary_strands & ~taken

    def is_free(self, holds: Iterable[Hold]) -> bool:
        return not any(
            chips & ~self.free[rack] or strands & ~self.free_strands(rack)
            for rack, chips, strands in holds
        )

    def blocked_racks(self, holds: Iterable[Hold]) -> list[int]:
        """The racks in which some of `holds` is out of service."""
        return [
            rack
            for rack, chips, strands in holds
            if chips & self.blocked_chips[rack] or strands & self.blocked_strands[rack]
        ]

    def pod_mask(self, pod: int) -> int:
        racks = self.geometry.spec.racks
        return (1 << racks) - 1 << pod * racks

    def fullest_first(self, least_servers: int = 0, among: int = -1) -> Iterator[int]:
        """Racks with at least so many free servers, those with fewest first."""
        for racks in self.by_free_servers[least_servers:]:
            if racks & among:
                yield from bits(racks & among)

    def _set_standby(self, rack: int, chips: int) -> None:
        self.standby_chips += chips.bit_count() - self.standby[rack].bit_count()
        self.standby[rack] = chips

    def _flip(self, rack: int, chips: int, gained: int) -> None:
        """Turn these chips from free to not, or back, and bring the indexes up to date."""
        geometry = self.geometry
        self.free_chips += gained
        self.pod_free_chips[rack // geometry.spec.racks] += gained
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
