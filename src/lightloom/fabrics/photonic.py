"""`ocs` with a programmable optical interposer in each server, as in Morphlux.

The interposers turn idle ports into a slice, stitch scattered servers together, and put a spare
server in a failed one's place.
"""

from collections.abc import Iterator

from lightloom.cluster.placement import Placement
from lightloom.cluster.rack import bits
from lightloom.cluster.shapes import SliceRequest
from lightloom.cluster.spec import PORTS_PER_CHIP, Equipment
from lightloom.cluster.state import ClusterState
from lightloom.fabrics.interconnect import CircuitEnds
from lightloom.fabrics.ocs import LOOSE_SERVERS, Ocs
from lightloom.fabrics.refusal import Bottleneck
from lightloom.slices.place import in_one_rack, in_one_server, on_loose_chips
from lightloom.slices.repair import give_spares_back, leave_racks, mend_in_place, owes


class Photonic(Ocs):
    name = "photonic"
    summary = "a circuit-switched torus with a programmable optical interposer in each server"
    equipment = Equipment(torus=True, circuit_switches=True, interposers=True)

    def _place(self, state: ClusterState, request: SliceRequest, stitch: bool) -> Placement | None:
        geometry = self.geometry
        stitch = stitch and geometry.spec.stitch
        if request.chips < geometry.server_chips:
            found = in_one_server(state, request)
        else:
            found = in_one_rack(state, request, stitch)
        if found is None and stitch and request.chips <= LOOSE_SERVERS * geometry.server_chips:
            return on_loose_chips(state, request)
        return found

    def _bottleneck(self, state: ClusterState, request: SliceRequest) -> Bottleneck:
        """Where a rack has the chips, only a lack of fibers keeps them from being stitched."""
        found, layout, chips = (
            super()._bottleneck(state, request),
            self.geometry.rack,
            request.chips,
        )
        usable = state.free if chips <= LOOSE_SERVERS * layout.server_chips else state.whole
        enough = chips < layout.chips and max(map(int.bit_count, usable)) >= chips
        return "fibers" if found == "contiguity" and layout.spec.stitch and enough else found

    def repair(
        self, state: ClusterState, placement: Placement, may_narrow: bool
    ) -> Placement | None:
        """Try free chips, then spare servers, then other hardware, and last fewer links."""
        if not self.geometry.spec.repair_in_place:
            return super().repair(state, placement, may_narrow)
        if placement.shape.chips >= self.geometry.rack.chips:
            return leave_racks(state, placement, in_place=True)
        return next(filter(None, self._repairs_in_a_rack(state, placement, may_narrow)), None)

    def _repairs_in_a_rack(
        self, state: ClusterState, placement: Placement, may_narrow: bool
    ) -> Iterator[Placement | None]:
        layout, ((rack, chips, _),) = self.geometry.rack, placement.holds
        request = self._request_like(placement)
        if not chips & ~state.blocked_chips[rack]:
            # No circuit can be kept, so a box in any rack in use saves the spare server for free.
            empty = tuple((each, layout.all_chips, 0) for each in bits(state.by_free_servers[-1]))
            yield self.place(state, request, stitch=False, avoid=empty)
        yield mend_in_place(state, placement, rack)
        yield self.place(state, request)
        for width in range(PORTS_PER_CHIP - 1, 0, -1) if may_narrow else ():
            yield mend_in_place(state, placement, rack, width)

    def may_improve(self, placement: Placement) -> bool:
        return owes(placement)

    def improve(self, state: ClusterState, placement: Placement, rack: int) -> Placement | None:
        return give_spares_back(state, placement, rack)

    def _circuit_ends(self, placement: Placement) -> CircuitEnds | None:
        if self.geometry.spec.turn_ports and not placement.holds[0][2]:
            return "chips"
        return super()._circuit_ends(placement)
