"""One fixed torus for each pod, from which a slice gets a box. Nothing is repaired in place."""

from lightloom.fabrics.hardware import Fallible, Needed
from lightloom.fabrics.torus import TorusFabric
from lightloom.machine.parts import Part
from lightloom.machine.placement import Hold, Placement
from lightloom.machine.rack import bits
from lightloom.machine.shapes import Shape, SliceRequest
from lightloom.machine.spec import ClusterSpec, Equipment
from lightloom.machine.state import ClusterState
from lightloom.slices.legal import rack_grids
from lightloom.slices.place import in_one_server
from lightloom.slices.static import BoxFinder


class Static(TorusFabric):
    name = "static"
    summary = "one fixed torus"
    equipment = Equipment(torus=True)

    def __init__(self, spec: ClusterSpec) -> None:
        super().__init__(spec)
        self._boxes = BoxFinder(self.geometry)

    def _joins_racks_as(self, shape: Shape) -> bool:
        grids, torus = rack_grids(self.geometry.rack, shape), self.geometry.static_torus
        return not shape.twisted and any(all(map(int.__le__, grid, torus)) for grid in grids)

    def _place_plain(
        self,
        state: ClusterState,
        request: SliceRequest,
        stitch: bool = True,
        avoid: tuple[Hold, ...] = (),
    ) -> Placement | None:
        if request.chips < self.geometry.server_chips:
            return super()._place_plain(state, request, stitch, avoid)
        return self._boxes.place(state, request, avoid)

    def _place(self, state: ClusterState, request: SliceRequest, stitch: bool) -> Placement | None:
        return in_one_server(state, request)

    def room_taken(self, state: ClusterState, placement: Placement) -> tuple[int, ...]:
        """In place of racks, the free servers that a box touches: a snug one leaves more room."""
        servers, _, pod_chips, _ = super().room_taken(state, placement)
        return servers, self._boxes.touching(state, placement.holds) if servers else 0, pod_chips

    def fallible_links(self) -> list[Fallible]:
        long = {Part("fiber", lead) for lead in self._long_leads()}
        return [
            Fallible(parts, (*causes, "transceiver", "transceiver") if parts[0] in long else causes)
            for parts, causes in super().fallible_links()
        ]

    def needs(self) -> list[Needed]:
        count = self.geometry.racks * len(self._long_leads())
        return [*super().needs(), Needed("transceiver", "transceivers between racks", count)]

    def _long_leads(self) -> list[int]:
        """Those that lead to another rack, which is too far for copper."""
        layout, torus = self.geometry.rack, self.geometry.static_torus
        return [at for at in bits(layout.leads) if torus[layout.strand_places[at][1]] > 1]
