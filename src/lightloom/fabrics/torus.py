"""What the three tori share: legal shapes, and links that run between neighbours."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence

from lightloom.cluster.collective import lit_ports
from lightloom.cluster.links import Link
from lightloom.cluster.placement import Listed, Placement, Route
from lightloom.cluster.rack import most_cubic_boxes, surface
from lightloom.cluster.shapes import Dims, Shape, SliceRequest, request_of
from lightloom.cluster.state import ClusterState
from lightloom.fabrics.fabric import Fabric
from lightloom.fabrics.interconnect import Interconnect, TorusLinks
from lightloom.fabrics.refusal import Bottleneck
from lightloom.slices.boxes import box_servers
from lightloom.slices.legal import grid_dims, legal_sizes, rack_layout, shapes_inside

_AXES_ACROSS_RACKS = {"cubic": 3, "flat": 2, "thin": 1}


class TorusFabric(Fabric):
    """A slice is a part of a server, a box of servers in a rack, or a box of whole racks."""

    @abstractmethod
    def _joins_racks_as(self, shape: Shape) -> bool:
        """Whether whole racks can be made into `shape`."""

    def _request_for(self, size: int | Shape, chips: int) -> SliceRequest | None:
        """A bare count of chips takes any shape of the least legal size that holds it."""
        layout, inside = self.geometry.rack, shapes_inside(self.geometry.rack)
        if isinstance(size, Shape):
            legal = size in inside or self._joins_racks_as(size)
            return request_of(chips, (size,)) if legal else None
        for shape in inside:
            if shape.chips >= chips:
                alike = tuple(each for each in inside if each.chips == shape.chips)
                return request_of(shape.chips, alike)
        for racks in range(-(-chips // layout.chips), self.geometry.spec.racks + 1):
            if shapes := self._shapes_of_racks(racks):
                return request_of(racks * layout.chips, shapes)
        return None

    def _shapes_of_racks(self, racks: int) -> tuple[Shape, ...]:
        shapes = {
            Shape.of(*grid_dims(self.geometry.rack, grid))
            for box in most_cubic_boxes(racks)
            for grid in Shape(box).orientations()
        }
        legal = list(filter(self._joins_racks_as, shapes))
        layout, most = self.geometry.rack, _AXES_ACROSS_RACKS[self.geometry.spec.slice_shapes]
        wanted = [shape for shape in legal if 3 - rack_layout(layout, shape)[0].count(1) <= most]
        return tuple(sorted(wanted or legal, key=lambda shape: (surface(shape.dims), shape.dims)))

    def _sizes(self, most_chips: int) -> Sequence[int]:
        return legal_sizes(self.geometry, most_chips)

    def _bottleneck(self, state: ClusterState, request: SliceRequest) -> Bottleneck:
        trial = state.copy()
        trial.blocked_strands = [0] * self.geometry.racks
        trial.held_strands = [0] * self.geometry.racks
        return "fibers" if self.place(trial, request, stitch=False) else "contiguity"

    def joinable_sets(self) -> list[tuple[int, ...]] | None:
        empty = ClusterState(self.geometry)
        return [box for box in box_servers(self.geometry.rack) if self.join(empty, box)]

    def restore(
        self, dims: Dims, twisted: bool, chips: Sequence[int], routes: Mapping[Link, Route]
    ) -> Placement:
        return Listed(self.geometry, dims, chips, routes, lit_ports(dims, routes))

    def interconnect(self, placement: Placement) -> Interconnect:
        assert placement.lit is not None
        return TorusLinks(placement.dims, placement.lit)
