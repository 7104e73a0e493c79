"""One fixed torus for each pod, from which a slice gets a box. Nothing is repaired in place."""

from lightloom.cluster.placement import Placement
from lightloom.cluster.shapes import Shape, SliceRequest
from lightloom.cluster.spec import Equipment
from lightloom.cluster.state import ClusterState
from lightloom.fabrics.torus import TorusFabric
from lightloom.slices.legal import rack_grids
from lightloom.slices.place import in_one_server
from lightloom.slices.static import place_in_torus


class Static(TorusFabric):
    name = "static"
    summary = "one fixed torus"
    equipment = Equipment(torus=True)

    def _joins_racks_as(self, shape: Shape) -> bool:
        grids, torus = rack_grids(self.geometry.rack, shape), self.geometry.static_torus
        return not shape.twisted and any(all(map(int.__le__, grid, torus)) for grid in grids)

    def _place(self, state: ClusterState, request: SliceRequest, stitch: bool) -> Placement | None:
        if request.chips < self.geometry.server_chips:
            return in_one_server(state, request)
        return place_in_torus(state, request)
