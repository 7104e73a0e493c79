"""Which parts are down or drained, through any overlap of faults."""

from collections import Counter
from collections.abc import Container, Iterable

from lightloom.control.events import Drain, Outage, PartDown, PartUp
from lightloom.errors import InputError
from lightloom.fabrics import Fabric
from lightloom.machine.parts import Part, footprint
from lightloom.machine.placement import Hold
from lightloom.machine.shapes import SliceRequest
from lightloom.machine.state import ClusterState


class Outages:
    """The open faults and drains of a cluster."""

    def __init__(self, fabric: Fabric) -> None:
        geometry = fabric.geometry
        self._place = fabric.place
        self.faults: dict[str, Part] = {}
        self.drains: set[int] = set()
        self._geometry = geometry
        # For each rack, how many faults name each footprint, and the footprints of its drains.
        self._faulty: list[Counter[Hold]] = [Counter() for _ in range(geometry.racks)]
        self._drained: list[Counter[Hold]] = [Counter() for _ in range(geometry.racks)]
        self._down: list[tuple[int, int]] = [(0, 0)] * geometry.racks
        """The chips and strands of each rack that faults, and not only drains, have taken."""
        self._empty_cluster = ClusterState(geometry)
        self._fits: dict[SliceRequest, int | None] = {}
        """The racks in which each request was found to fit, as a mask, or None if it did not."""

    def apply(self, event: Outage, state: ClusterState) -> tuple[Part, int] | None:
        """Record `event` here and in `state`. Return its part and rack, or None for no news."""
        part = self._record(event)
        if part is None:
            return None
        hold = footprint(self._geometry, part)
        rack, begins = hold[0], isinstance(event, PartDown | Drain)
        causes = (self._faulty if isinstance(event, PartDown | PartUp) else self._drained)[rack]
        causes[hold] += 1 if begins else -1
        if causes[hold] == begins:
            if not begins:
                del causes[hold]
            down = self._down[rack] = _union(self._faulty[rack])
            chips, strands = _union([(rack, *down), *self._drained[rack]])
            state.block(rack, chips, strands)
            self._empty_cluster.block(rack, chips, strands)
            # Less hardware spoils only a fit in this rack, and more changes only a refusal.
            self._fits = {
                request: racks
                for request, racks in self._fits.items()
                if (not (racks or 0) >> rack & 1 if begins else racks is not None)
            }
        return part, rack

    def _record(self, event: Outage) -> Part | None:
        if isinstance(event, PartUp):
            return self.faults.pop(event.fault, None)
        if isinstance(event, PartDown):
            news = event.fault not in self.faults
            if self.faults.setdefault(event.fault, event.part) != event.part:
                raise InputError(f"fault {event.fault!r} names another part: use a new id")
            return event.part if news else None
        if (event.server in self.drains) == isinstance(event, Drain):
            return None
        self.drains ^= {event.server}
        return Part("server", event.server)

    def breaks(self, holds: Iterable[Hold]) -> bool:
        """Whether a fault, and not only a drain, touches `holds`."""
        down = self._down
        return any(
            chips & down[rack][0] or strands & down[rack][1] for rack, chips, strands in holds
        )

    def idle_drained_chips(self, state: ClusterState) -> int:
        """Those of drained servers that are up, and in no slice."""
        layout, count = self._geometry.rack, 0
        for server in self.drains:
            rack, place = divmod(server, layout.slots)
            gone = state.held_chips[rack] | self._down[rack][0]
            count += (layout.chips_of(place) & ~gone).bit_count()
        return count

    def impose(self, state: ClusterState, but: Container[int] = ()) -> None:
        """Block all that is down or drained in `state`, except for the drains of `but`."""
        holds = [[(rack, *down)] for rack, down in enumerate(self._down)]
        for server in (each for each in self.drains if each not in but):
            hold = footprint(self._geometry, Part("server", server))
            holds[hold[0]].append(hold)
        for rack, blocked in enumerate(map(_union, holds)):
            if blocked != (state.blocked_chips[rack], state.blocked_strands[rack]):
                state.block(rack, *blocked)

    def fits(self, request: SliceRequest) -> bool:
        """Whether `request` fits what is in service, with no slice in the way."""
        if request not in self._fits:
            found = self._place(self._empty_cluster, request)
            self._fits[request] = sum(1 << hold[0] for hold in found.holds) if found else None
        return self._fits[request] is not None


def touches(holds: Iterable[Hold], hardware: Hold) -> bool:
    """Whether any of `holds` has a chip or a strand of `hardware`."""
    rack, chips, strands = hardware
    return any(
        at == rack and (chips & its_chips or strands & its_strands)
        for at, its_chips, its_strands in holds
    )


def _union(holds: Iterable[Hold]) -> tuple[int, int]:
    chips = strands = 0
    for _, lost_chips, lost_strands in holds:
        chips |= lost_chips
        strands |= lost_strands
    return chips, strands
