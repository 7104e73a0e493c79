"""`ocs` with a programmable optical interposer in each server, as in Morphlux.

The interposers turn idle ports into a slice, stitch scattered servers together, and put a spare
server in a failed one's place.
"""

from collections.abc import Iterator, Sequence

from lightloom.fabrics.hardware import Needed
from lightloom.fabrics.ocs import Ocs
from lightloom.fabrics.refusal import Bottleneck
from lightloom.machine.networks import CircuitEnds
from lightloom.machine.parts import Part, part_name
from lightloom.machine.placement import InRack, Placement, joined
from lightloom.machine.pools import Pool, shared_out
from lightloom.machine.rack import bits, remainder
from lightloom.machine.shapes import SliceRequest
from lightloom.machine.spec import Equipment, SliceShapes
from lightloom.machine.state import ClusterState, Stock
from lightloom.slices.join import join_servers
from lightloom.slices.loose import LOOSE_SERVERS
from lightloom.slices.place import in_one_rack, in_one_server, in_the_first_rack, on_loose_chips
from lightloom.slices.racks import has_intact_racks, repair_racks
from lightloom.slices.repair import is_narrow, mend_in_place, narrow, rearrange

_Way = tuple[bool, SliceShapes]
_PLAIN: _Way = (False, "cubic")
_WAYS_ACROSS_RACKS: list[_Way] = [(True, "cubic"), (False, "flat"), (False, "thin")]


class Photonic(Ocs):
    name = "photonic"
    summary = "a circuit-switched torus with a programmable optical interposer in each server"
    equipment = Equipment(torus=True, circuit_switches=True, interposers=True)
    without_interposers = Ocs.name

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

    def glance(self, state: ClusterState, request: SliceRequest) -> Placement | None:
        if request.chips >= self.geometry.rack.chips:
            shape = request.shapes[0]
            return self.place(state, request) if has_intact_racks(state, shape) else None
        if request.chips < self.geometry.server_chips:
            return in_one_server(state, request)
        return in_the_first_rack(state, request)

    def join(self, state: ClusterState, servers: Sequence[int]) -> Placement | None:
        """Whole racks as their torus if they can be, and any servers of one rack somehow."""
        layout = self.geometry.rack
        if not layout.spec.stitch:
            return super().join(state, servers)
        if len(servers) >= layout.servers and (racks := super().join(state, servers)):
            return racks
        rack, *others = {server // layout.slots for server in servers}
        if others or not state.has_idle(servers):
            return None
        places = [server % layout.slots for server in servers]
        # A spare server's fibers are kept for repairs, unless it is one of those asked for.
        strands = state.free_strands(rack)
        for spare in (at for at in places if at >= layout.servers):
            strands |= layout.strands_at[spare] & state.stock(rack).strands
        wiring = join_servers(layout, sum(map(layout.chips_of, places)), strands)
        return InRack(self.geometry, rack, wiring) if wiring else None

    def joinable_sets(self) -> list[tuple[int, ...]] | None:
        return None if self.geometry.spec.stitch else super().joinable_sets()

    def reroute(
        self, state: ClusterState, placement: Placement, servers: Sequence[int], may_narrow: bool
    ) -> Placement | None:
        layout = self.geometry.rack
        if not (layout.spec.repair_in_place and state.has_idle(servers)):
            return None
        if not any(remainder(placement.dims, layout.shape)):
            return repair_racks(state.confined_to(servers), placement)
        ((rack, chips, _),) = placement.holds
        stock = Stock(chips, state.stock(rack).strands)
        return mend_in_place(placement, stock) or (narrow(placement, stock) if may_narrow else None)

    def _bottleneck(self, state: ClusterState, request: SliceRequest) -> Bottleneck:
        """Where a rack has the chips, only a lack of fibers keeps them from being stitched."""
        found = super()._bottleneck(state, request)
        layout, chips = self.geometry.rack, request.chips
        usable = state.free if chips <= LOOSE_SERVERS * layout.server_chips else state.whole
        enough = chips < layout.chips and max(map(int.bit_count, usable)) >= chips
        return "fibers" if found == "contiguity" and layout.spec.stitch and enough else found

    def _repair_plain(
        self, state: ClusterState, placement: Placement, may_narrow: bool
    ) -> Placement | None:
        """Try free chips, then spare servers, then other hardware, and last fewer links."""
        layout = self.geometry.rack
        if placement.shape.chips >= layout.chips or not layout.spec.repair_in_place:
            return super()._repair_plain(state, placement, may_narrow)
        return next(filter(None, self._repairs_in_a_rack(state, placement, may_narrow)), None)

    def _repairs_in_a_rack(
        self, state: ClusterState, placement: Placement, may_narrow: bool
    ) -> Iterator[Placement | None]:
        layout, ((rack, chips, _),) = self.geometry.rack, placement.holds
        request, stock = self._request_like(placement), state.stock(rack)
        if not chips & stock.chips:
            # No circuit can be kept, so a box in any rack in use saves the spare server for free.
            empty = [(each, layout.all_chips, 0) for each in bits(state.by_free_servers[-1])]
            avoid = joined(empty, [(rack, layout.spare_chips, 0)])
            yield self._place_plain(state, request, stitch=False, avoid=avoid)
        if is_narrow(placement):
            yield self._widen_plain(state, placement)
        yield mend_in_place(placement, stock)
        yield rearrange(placement, stock)
        yield self._place_plain(state, request)
        if may_narrow:
            yield narrow(placement, stock)

    def _is_narrow_plain(self, placement: Placement) -> bool:
        return is_narrow(placement)

    def _widen_plain(self, state: ClusterState, placement: Placement) -> Placement | None:
        found = rearrange(placement, state.stock(placement.holds[0][0]))
        found = found or self._place_plain(state, self._request_like(placement))
        return None if found is None or is_narrow(found) else found

    def _circuit_ends(self, placement: Placement) -> CircuitEnds | None:
        if self.geometry.spec.turn_ports and not placement.holds[0][2]:
            return "chips"
        return super()._circuit_ends(placement)

    def laser_pools(self, channels: int, spares: int) -> list[Pool]:
        """One in each server, for its chips' links in the rack. Leads have modules, as on `ocs`."""
        geometry, size = self.geometry, self.geometry.server_chips
        return [
            Pool(
                part_name(geometry, Part("server", server)),
                shared_out([(Part("chip", server * size + n),) for n in range(size)], channels),
                spares,
            )
            for server in range(geometry.servers)
        ]

    def choices(self, spans_racks: bool) -> list[dict[str, object]]:
        """Spare servers, and how they reach a slice of several racks: by leads, or by its shape."""
        spec = self.geometry.spec
        count, way = spec.spare_servers, (spec.spare_leads, spec.slice_shapes)
        steps = [(count, way), (count - 1, way if count > 1 else _PLAIN), (count + 1, way)]
        if spans_racks and count:
            steps += [(count, other) for other in (_PLAIN, *_WAYS_ACROSS_RACKS) if other != way]
        return [
            {
                "cluster.spare_servers": n,
                "cluster.spare_leads": leads,
                "cluster.slice_shapes": shapes,
            }
            for n, (leads, shapes) in steps
            if n >= 0
        ]

    def needs(self) -> list[Needed]:
        item = "interposers, with their lasers"
        return [*super().needs(), Needed("interposer", item, self.geometry.servers)]
