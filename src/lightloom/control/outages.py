"""Which parts are down or drained, through any overlap of faults."""

from collections.abc import Iterable

from lightloom.cluster.parts import Part, footprint
from lightloom.cluster.placement import Hold
from lightloom.cluster.shapes import SliceRequest
from lightloom.cluster.state import ClusterState
from lightloom.control.events import Drain, PartDown, PartUp, Undrain
from lightloom.errors import InputError
from lightloom.fabrics import Fabric


class Outages:
    """The open faults and drains of a cluster."""

    def __init__(self, fabric: Fabric) -> None:
        geometry = fabric.geometry
        self._place = fabric.place
        self.faults: dict[str, Part] = {}
        self.drains: set[int] = set()
        self._geometry = geometry
        # For each rack, what each cause puts out of service: a fault by name, a drain by server.
        self._causes: list[dict[str | int, Hold]] = [{} for _ in range(geometry.racks)]
        self._empty_cluster = ClusterState(geometry)
        self._fits: dict[SliceRequest, bool] = {}

    def apply(
        self, event: PartDown | PartUp | Drain | Undrain, state: ClusterState
    ) -> tuple[Part, int] | None:
        """Record `event` here and in `state`. Return its part and rack, or None for no news."""
        cause: str | int
        if isinstance(event, PartDown):
            if self.faults.setdefault(event.fault, event.part) != event.part:
                raise InputError(f"fault {event.fault!r} names another part: use a new id")
            cause, part = event.fault, event.part
        elif isinstance(event, PartUp):
            if event.fault not in self.faults:
                return None
            cause, part = event.fault, self.faults.pop(event.fault)
        else:
            cause, part = event.server, Part("server", event.server)
            (self.drains.add if isinstance(event, Drain) else self.drains.discard)(event.server)
        hold = footprint(self._geometry, part)
        rack, causes = hold[0], self._causes[hold[0]]
        if (cause in causes) == isinstance(event, PartDown | Drain):
            return None
        if causes.pop(cause, None) is None:
            causes[cause] = hold
        chips = strands = 0
        for _, lost_chips, lost_strands in causes.values():
            chips |= lost_chips
            strands |= lost_strands
        state.block(rack, chips, strands)
        self._empty_cluster.block(rack, chips, strands)
        self._fits.clear()
        return part, rack

    def breaks(self, holds: Iterable[Hold]) -> bool:
        """Whether a fault, and not only a drain, touches `holds`."""
        return any(
            isinstance(cause, str) and bool(chips & lost_chips or strands & lost_strands)
            for rack, chips, strands in holds
            for cause, (_, lost_chips, lost_strands) in self._causes[rack].items()
        )

    def fits(self, request: SliceRequest) -> bool:
        """Whether `request` fits what is in service, with no slice in the way."""
        if request not in self._fits:
            self._fits[request] = self._place(self._empty_cluster, request) is not None
        return self._fits[request]
