"""Where a new slice would go. Nothing here takes any hardware."""

from collections.abc import Callable, Iterable

from lightloom.control.events import Allocate
from lightloom.control.notices import Notices
from lightloom.control.steering import Steering
from lightloom.fabrics import Fabric
from lightloom.fabrics.refusal import NoFit
from lightloom.machine.placement import Placement, holds_of, without
from lightloom.machine.state import ClusterState


class Finder:
    """It reads the Controller's own state and notices."""

    def __init__(self, fabric: Fabric, state: ClusterState, notices: Notices) -> None:
        self.steering: Steering | None = None
        self._fabric, self._state, self._notices = fabric, state, notices
        # The sum of the slices' sizes, and of their squares.
        self._chips = self._squares = 0

    def count(self, chips: int) -> None:
        """Note a slice that has come or, with a negative size, gone."""
        self._chips += chips
        self._squares += chips * abs(chips)

    def place(self, event: Allocate) -> Placement | None:
        state = self._open_to(event)
        found = self._fabric.place(state, event.request, True, event.avoid)
        if found and self.steering:
            return self.steering.placed(state, event.request, found, event.avoid, self._typical())
        return found

    def explain(self, event: Allocate) -> NoFit:
        return self._fabric.explain(self._open_to(event).without(event.avoid), event.request)

    def glance(self, event: Allocate) -> Placement | None:
        """Where `event` would put its slice, if that takes no long search."""
        if event.avoid or event.request.servers:
            return None
        state = self._open_to(event)
        found = self._fabric.glance(state, event.request)
        if found and self.steering:
            return self.steering.placed(state, event.request, found, (), self._typical())
        return found

    def search(self, event: Allocate) -> Callable[[], Placement | NoFit]:
        """The whole search, on a copy of the cluster, so that it can run while events go on."""
        fabric, request = self._fabric, event.request
        state = self._open_to(event).without(event.avoid)
        if servers := request.servers:
            return lambda: fabric.join(state, servers) or fabric.explain_join(state, servers)
        steering, typical_chips = self.steering, self._typical()

        def search() -> Placement | NoFit:
            found = fabric.place(state, request)
            if found and steering:
                return steering.placed(state, request, found, (), typical_chips)
            return found or fabric.explain(state, request)

        return search

    def is_vacant(self, placement: Placement) -> bool:
        """Whether a new slice could still have what a search found."""
        return self._state.without(self._notices.room()).is_intact(placement.holds)

    def _typical(self) -> float:
        return self._squares / (self._chips or 1)

    def _open_to(self, event: Allocate) -> ClusterState:
        state = self._state if event.servers is None else self._only_on(event.servers)
        return state.without(self._notices.room()) if self._notices.announced else state

    def _only_on(self, servers: Iterable[int]) -> ClusterState:
        """A copy of the state, in which the chips of every other server are taken."""
        geometry, size = self._fabric.geometry, self._fabric.geometry.server_chips
        chips = [server * size + chip for server in servers for chip in range(size)]
        everything = [(rack, geometry.rack.all_chips, 0) for rack in range(geometry.racks)]
        state = self._state.copy()
        for rack, others, _ in without(everything, holds_of(geometry, chips, ())):
            state.take([(rack, others & geometry.rack.ordinary_chips, 0)])
            # A spare server that is taken would count as one that stands in already.
            if spares := others & (state.standby[rack] | state.free[rack]):
                state.block(rack, state.blocked_chips[rack] | spares, state.blocked_strands[rack])
        return state
