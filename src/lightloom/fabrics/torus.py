"""What the three tori share: legal shapes, jobs split over pods, and detours round dead links.

Each of them says how it places, repairs and widens one plain slice.
"""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence

from lightloom.fabrics.fabric import Fabric
from lightloom.fabrics.hardware import UPLINK, Fallible, Needed
from lightloom.fabrics.refusal import Bottleneck
from lightloom.machine.collective import lit_ports
from lightloom.machine.composite import AcrossPods, Detoured
from lightloom.machine.fat_tree import FatTree
from lightloom.machine.links import Link
from lightloom.machine.networks import Network, Tiers, Torus, divisors
from lightloom.machine.parts import Part
from lightloom.machine.placement import Hold, Listed, Placement, Route, joined
from lightloom.machine.rack import most_cubic_boxes, surface
from lightloom.machine.shapes import Dims, Shape, SliceRequest, request_of
from lightloom.machine.spec import ClusterSpec
from lightloom.machine.state import ClusterState
from lightloom.slices.boxes import box_servers
from lightloom.slices.detours import round_dead_links
from lightloom.slices.legal import grid_dims, legal_sizes, rack_layout, shapes_inside

_AXES_ACROSS_RACKS = {"cubic": 3, "flat": 2, "thin": 1}


class TorusFabric(Fabric):
    """A slice is a part of a server, a box of servers in a rack, or a box of whole racks."""

    def __init__(self, spec: ClusterSpec) -> None:
        super().__init__(spec)
        self.spec, self._port = spec, spec.rates.port_bytes_per_s
        self._spans_pods = spec.span_pods and spec.pods > 1
        if self._spans_pods:
            self.nics, self.most_without_nics = self.geometry.servers, spec.chips / spec.pods / 2
        self._parts: dict[int, list[SliceRequest]] = {}

    # What can be asked for

    @abstractmethod
    def _joins_racks_as(self, shape: Shape) -> bool:
        """Whether whole racks can be made into `shape`."""

    def _request_for(self, size: int | Shape, chips: int) -> SliceRequest | None:
        """A bare count of chips takes any shape of the least legal size that holds it."""
        layout, inside = self.geometry.rack, shapes_inside(self.geometry.rack)
        if isinstance(size, Shape):
            in_a_pod = chips <= self.spec.racks * layout.chips
            legal = size in inside or (in_a_pod and self._joins_racks_as(size))
            return request_of(chips, (size,)) if legal else None
        for shape in inside:
            if shape.chips >= chips:
                alike = tuple(each for each in inside if each.chips == shape.chips)
                return request_of(shape.chips, alike)
        for racks in range(-(-chips // layout.chips), self.most_chips // layout.chips + 1):
            shapes = self._shapes_of_racks(racks) if racks <= self.spec.racks else ()
            if (may_split := bool(self._parts_of(racks))) or shapes:
                return request_of(racks * layout.chips, shapes, may_split=may_split)
        return None

    def _parts_of(self, racks: int) -> list[SliceRequest]:
        """The equal slices that a job of over half a pod may be, the largest first."""
        if racks not in self._parts:
            spec, rack_chips = self.spec, self.geometry.rack.chips
            counts = divisors(racks)[1:] if self._spans_pods and 2 * racks > spec.racks else ()
            self._parts[racks] = [
                request_of(each * rack_chips, shapes)
                for each in (racks // count for count in counts if count <= spec.pods)
                if each <= spec.racks and (shapes := self._shapes_of_racks(each))
            ]
        return self._parts[racks]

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

    # Where it goes

    def place(
        self,
        state: ClusterState,
        request: SliceRequest,
        stitch: bool = True,
        avoid: tuple[Hold, ...] = (),
    ) -> Placement | None:
        """One slice with all its links; or else with detours; or else split."""
        if not request.shapes:
            found = None
        elif state.cut and self.spec.detours:
            found = round_dead_links(
                state, lambda at: self._place_plain(at, request, stitch, avoid)
            )
        else:
            found = self._place_plain(state, request, stitch, avoid)
        if found is None and request.may_split and request.chips <= state.free_chips:
            return self._split(state, request, stitch, avoid)
        return found

    def _place_plain(
        self,
        state: ClusterState,
        request: SliceRequest,
        stitch: bool = True,
        avoid: tuple[Hold, ...] = (),
    ) -> Placement | None:
        return Fabric.place(self, state, request, stitch, avoid)

    def _split(
        self, state: ClusterState, request: SliceRequest, stitch: bool, avoid: tuple[Hold, ...]
    ) -> Placement | None:
        for part in self._parts_of(request.chips // self.geometry.rack.chips):
            room = sum([free // part.chips for free in state.pod_free_chips])
            if room * part.chips < request.chips:
                continue
            parts: list[Placement] = []
            taken = avoid
            while found := self.place(state, part, stitch, taken):
                parts.append(found)
                if len(parts) * part.chips == request.chips:
                    return AcrossPods(parts)
                taken = joined(taken, found.holds)
        return None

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

    # How it is repaired

    def repair(
        self, state: ClusterState, placement: Placement, may_narrow: bool
    ) -> Placement | None:
        if isinstance(placement, AcrossPods):
            return self._each_part(
                state,
                placement,
                lambda part: bool(state.blocked_racks(part.holds)),
                lambda rest, part: self.repair(rest, part, may_narrow),
            )
        plain = placement.base if isinstance(placement, Detoured) else placement

        if not self.spec.detours:
            return self._repair_plain(state, plain, may_narrow)

        def repaired(at: ClusterState) -> Placement | None:
            return plain if at.is_intact(plain.holds) else self._repair_plain(at, plain, may_narrow)

        return round_dead_links(state, repaired) if state.cut else repaired(state)

    def _repair_plain(
        self, state: ClusterState, placement: Placement, may_narrow: bool
    ) -> Placement | None:
        return None

    def is_narrow(self, placement: Placement) -> bool:
        if isinstance(placement, AcrossPods):
            return any(map(self.is_narrow, placement.parts))
        return isinstance(placement, Detoured) or self._is_narrow_plain(placement)

    def _is_narrow_plain(self, placement: Placement) -> bool:
        return False

    def widen(self, state: ClusterState, placement: Placement) -> Placement | None:
        if isinstance(placement, AcrossPods):
            return self._each_part(state, placement, self.is_narrow, self.widen)
        if isinstance(placement, Detoured):
            return placement.base if state.is_intact(placement.base.holds) else None
        return self._widen_plain(state, placement)

    def _widen_plain(self, state: ClusterState, placement: Placement) -> Placement | None:
        return None

    @staticmethod
    def _each_part(
        state: ClusterState,
        split: AcrossPods,
        needs_it: Callable[[Placement], bool],
        change: Callable[[ClusterState, Placement], Placement | None],
    ) -> Placement | None:
        """Change the parts that need it, each with the others where they are."""
        parts = list(split.parts)
        for number, part in enumerate(split.parts):
            if needs_it(part):
                others = (hold for other in parts if other is not part for hold in other.holds)
                if (changed := change(state.without(others), part)) is None:
                    return None
                parts[number] = changed
        return AcrossPods(parts)

    # How long a collective takes there

    def network(self, placement: Placement) -> Network:
        if isinstance(placement, AcrossPods):
            slowest = max(map(self.network, placement.parts), key=lambda links: links.allreduce)
            outer_bytes_per_s = self.rates.outer_bytes_per_s / self.geometry.server_chips
            groups = self.core_groups(placement)
            return Tiers(slowest, len(placement.parts), outer_bytes_per_s, core_groups=groups)
        if isinstance(placement, Detoured):
            links = self._links(placement.base)
            return links._replace(port_bytes_per_s=self._port * placement.share)
        return self._links(placement)

    def _links(self, placement: Placement) -> Torus:
        assert placement.lit is not None
        return Torus(placement.dims, placement.lit, self._port, self.rates.latency_s)

    # Which parts can fail, and what must be bought

    def fallible_links(self) -> list[Fallible]:
        bundles = self.geometry.rack.bundles.values()
        fibers = (Part("fiber", min(each)) for bundle in bundles for each in bundle)
        return [Fallible((fiber,), ("cable",)) for fiber in fibers]

    def fallible_between_pods(self, tree: FatTree | None) -> list[Fallible]:
        servers = [Part("server", server) for server in range(self.nics)]
        return [Fallible((server,), UPLINK) for server in servers] + [
            Fallible(tuple(servers[at] for at in leaf), ("packet_switch",))
            for leaf in (tree.leaves() if tree else ())
        ]

    def needs(self) -> list[Needed]:
        return [Needed("cable", "fibers and cables of the torus", self.geometry.fibers)]
