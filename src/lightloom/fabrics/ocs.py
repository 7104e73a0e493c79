"""Racks joined by optical circuit switches, as in TPU v4.

A slice is a box in one rack, or any whole racks of a pod. A repair moves a small slice, and swaps
one rack of a large one.
"""

import math
from collections.abc import Mapping, Sequence

from lightloom.fabrics.fabric import Fabric
from lightloom.fabrics.hardware import Fallible, Needed
from lightloom.fabrics.refusal import Bottleneck
from lightloom.fabrics.torus import TorusFabric
from lightloom.machine.fat_tree import FatTree
from lightloom.machine.links import Link
from lightloom.machine.networks import CircuitEnds, Torus
from lightloom.machine.parts import Part
from lightloom.machine.placement import Hold, Patched, Placement, Route
from lightloom.machine.rack import bits, cells, divided, index_of, remainder
from lightloom.machine.shapes import Dims, Shape, SliceRequest
from lightloom.machine.spec import Equipment
from lightloom.machine.state import ClusterState
from lightloom.machine.torus import TorusBox
from lightloom.slices.legal import grid_dims, rack_grids
from lightloom.slices.loose import LOOSE_SERVERS
from lightloom.slices.place import in_one_rack, in_one_server
from lightloom.slices.racks import on_whole_racks, repair_racks


class Ocs(TorusFabric):
    name = "ocs"
    summary = "racks joined by optical circuit switches"
    equipment = Equipment(torus=True, circuit_switches=True)

    def _joins_racks_as(self, shape: Shape) -> bool:
        layout = self.geometry.rack
        # A switch joins like places of two faces, so a twist must shift by whole racks.
        if shape.twisted and any(shape.dims[0] % side for side in layout.shape):
            return False
        return bool(rack_grids(layout, shape))

    def _place_plain(
        self,
        state: ClusterState,
        request: SliceRequest,
        stitch: bool = True,
        avoid: tuple[Hold, ...] = (),
    ) -> Placement | None:
        if request.chips >= self.geometry.rack.chips:
            # Racks can be struck out without a copy of the state.
            return on_whole_racks(state, request.shapes[0], avoid)
        return Fabric.place(self, state, request, stitch, avoid)

    def _place(self, state: ClusterState, request: SliceRequest, stitch: bool) -> Placement | None:
        if request.chips < self.geometry.server_chips:
            return in_one_server(state, request)
        return in_one_rack(state, request, stitch=False)

    def _bottleneck(self, state: ClusterState, request: SliceRequest) -> Bottleneck:
        trial, leads = state.copy(), self.geometry.rack.leads
        trial.blocked_strands = [strands & ~leads for strands in state.blocked_strands]
        if self.place(trial, request, False) and not self.place(state, request, False):
            return "switch ports"
        return super()._bottleneck(state, request)

    def room_after(self, state: ClusterState, freed: tuple[Hold, ...]) -> float:
        """A slice lies within one rack, or takes whole ones."""
        geometry, rack = self.geometry, freed[0][0]
        free_chips = state.free[rack].bit_count()
        if len(freed) > 1 or free_chips >= geometry.rack.chips:
            return math.inf
        loose_chips = min(free_chips, LOOSE_SERVERS * geometry.server_chips)
        return max(state.whole[rack].bit_count(), loose_chips)

    def servers_in_a_rack(self, request: SliceRequest) -> int:
        return min(request.chips, self.geometry.rack.chips) // self.geometry.server_chips

    def restore(
        self, dims: Dims, twisted: bool, chips: Sequence[int], routes: Mapping[Link, Route]
    ) -> Placement:
        geometry, layout = self.geometry, self.geometry.rack
        if any(remainder(dims, layout.shape)):
            return super().restore(dims, twisted, chips, routes)
        # Whole racks get their grid back, so that one of them can still be swapped.
        grid = divided(dims, layout.shape)
        corners = [chips[index_of(grid_dims(layout, at), dims)] for at in cells(grid)]
        racks = tuple(chip // geometry.chip_stride for chip in corners)
        base = TorusBox(geometry, racks, grid, dims, twisted=twisted)
        return Patched(base, dict(enumerate(chips)), routes)

    def _repair_plain(
        self, state: ClusterState, placement: Placement, may_narrow: bool
    ) -> Placement | None:
        whole_racks = placement.shape.chips >= self.geometry.rack.chips
        repaired = repair_racks(state, placement) if whole_racks else None
        return repaired or self._place_plain(state, self._request_like(placement))

    def _request_like(self, placement: Placement) -> SliceRequest:
        request = self.request_for(placement.shape)
        assert request
        return request

    def _links(self, placement: Placement) -> Torus:
        assert placement.lit is not None
        crosses_switch = bool(placement.holds[0][2] & self.geometry.rack.leads)
        return Torus(
            *(placement.dims, placement.lit, self._port, self.rates.latency_s, placement.twisted),
            *(crosses_switch, self._circuit_ends(placement)),
        )

    def _circuit_ends(self, placement: Placement) -> CircuitEnds | None:
        """Between servers of a rack, a circuit crosses the same fibers as forwarded data would."""
        return "racks" if len(placement.holds) > 1 else None

    def fallible_links(self) -> list[Fallible]:
        ports = (Part("switch port", lead) for lead in bits(self.geometry.rack.leads))
        ends = [Fallible((port,), ("circuit_port", "transceiver")) for port in ports]
        return super().fallible_links() + ends

    def fallible_switches(self, tree: FatTree | None) -> list[Fallible]:
        built = self.geometry
        return [
            Fallible(
                tuple(
                    Part("switch port", rack * built.strand_stride + lead)
                    for rack in built.pod_racks(pod)
                    for lead in leads
                ),
                ("circuit_switch",),
            )
            for pod in range(self.spec.pods)
            for leads in built.rack.switch_leads
        ]

    def needs(self) -> list[Needed]:
        built, ports = self.geometry, self.geometry.switch_ports
        switches = built.pods * len(built.rack.switch_leads)
        size = ports // switches
        return [
            *super().needs(),
            Needed("circuit_switch", f"circuit switches of {size} ports", switches, size),
            Needed("circuit_port", "ports of the circuit switches", ports, included=True),
            Needed("transceiver", "transceivers on those ports", ports, included=True),
        ]
