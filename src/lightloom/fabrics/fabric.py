"""What every fabric answers, so that nothing above it needs to know which one it has."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar, NamedTuple

from lightloom.fabrics.hardware import Fallible, Needed
from lightloom.fabrics.refusal import Bottleneck, NoFit
from lightloom.machine.fat_tree import LASER_GBPS, FatTree
from lightloom.machine.geometry import Geometry
from lightloom.machine.links import Link
from lightloom.machine.networks import Network
from lightloom.machine.parts import Part
from lightloom.machine.placement import Hold, Listed, Placement, Route
from lightloom.machine.pools import Pool, shared_out
from lightloom.machine.shapes import Dims, Shape, SliceRequest
from lightloom.machine.spec import ClusterSpec, Equipment, ScaleUp
from lightloom.machine.state import ClusterState


class Grouping(NamedTuple):
    """A request, the worst links that it may get, and the share of an empty cluster it can fill."""

    request: SliceRequest
    links: Network
    fill: float


class Fabric(ABC):
    """One cluster's hardware, and the rules of its use. What is held or down is passed in.

    A fabric gives the abstract methods. The rest default to a fabric that repairs nothing in
    place and offers the queue no short cuts.
    """

    name: ClassVar[str]
    summary: ClassVar[str]
    """What it is, as in "`name` is ..."."""
    equipment: ClassVar[Equipment] = Equipment()
    is_ideal: ClassVar[bool] = False
    """Whether it is only a bound on what could be built, and so can never be the one to buy."""
    without_interposers: ClassVar[str] = ""
    """If it has any, the fabric that it would be with none."""
    nics = 0
    """How many join it to a fat tree."""
    most_without_nics = math.inf
    """A job of up to so many chips never uses them."""
    any_servers_do = False
    """Whether a slice is as well off on any servers, in whichever racks."""

    def __init__(self, spec: ScaleUp) -> None:
        self.geometry, self.rates = Geometry(spec, self.equipment), spec.rates
        alone = isinstance(spec, ClusterSpec) and not spec.span_pods
        self.most_chips = spec.chips // (self.geometry.pods if alone else 1)
        """No job can have more."""

    # What can be asked for

    def request_for(self, size: int | Shape) -> SliceRequest | None:
        """What to look for when `size` is asked for, or None if it could never be given."""
        chips = size.chips if isinstance(size, Shape) else size
        return self._request_for(size, chips) if 0 < chips <= self.most_chips else None

    @abstractmethod
    def _request_for(self, size: int | Shape, chips: int) -> SliceRequest | None:
        """The same, for a size of so many `chips`, which is within `most_chips`."""

    def groupings(self, request: SliceRequest) -> list[Grouping]:
        """Other ways to ask for the same chips, the easiest to place first, if there are any."""
        return []

    # Where it goes

    def place(
        self,
        state: ClusterState,
        request: SliceRequest,
        stitch: bool = True,
        avoid: tuple[Hold, ...] = (),
    ) -> Placement | None:
        """Find hardware outside `avoid`, without taking it. `stitch=False` skips slow searches."""
        if request.chips > state.free_chips:
            return None
        if avoid:
            fenced = sum([(state.free[rack] & held).bit_count() for rack, held, _ in avoid])
            if request.chips > state.free_chips - fenced:
                return None
            state = state.without(avoid)
        return self._place(state, request, stitch)

    @abstractmethod
    def _place(self, state: ClusterState, request: SliceRequest, stitch: bool) -> Placement | None:
        """The same, on any hardware that is free in `state`."""

    def glance(self, state: ClusterState, request: SliceRequest) -> Placement | None:
        """What `place` gives, or None if finding that out might take a long search."""
        return self.place(state, request)

    def room_taken(self, state: ClusterState, placement: Placement) -> tuple[int, ...]:
        """The free servers and empty racks that a slice breaks into, and its pod's free chips.

        Last is what it takes off the squares of its racks' free chips, which is more in an emptier
        rack. Of two places, one that is higher in none of these leaves as much room.
        """
        geometry, layout, holds = self.geometry, self.geometry.rack, placement.holds
        whole_chips = sum((chips & state.whole[at]).bit_count() for at, chips, _ in holds)
        servers = -(-whole_chips // layout.server_chips)
        racks = sum(state.by_free_servers[-1] >> at & 1 for at, _, _ in holds)
        if self.any_servers_do:
            racks, squares, in_a_pod = 0, 0, self.most_chips < geometry.chips
        else:
            in_a_pod = placement.shape.chips >= layout.chips
            free = [(state.free[at], chips) for at, chips, _ in holds]
            squares = sum(at.bit_count() ** 2 - (at & ~own).bit_count() ** 2 for at, own in free)
        pod_chips = in_a_pod * state.pod_free_chips[holds[0][0] // geometry.racks_in_pod]
        return servers, racks, pod_chips, squares

    def explain(self, state: ClusterState, request: SliceRequest) -> NoFit:
        """Explain a request that `place` has refused."""
        free = max(state.pod_free_chips)
        wanted = request.shapes[0] if request.shapes else Shape.of(1, 1, request.chips)
        largest = self._largest_fit(state, min(free, request.chips))
        bottleneck = "chips" if free < request.chips else self._bottleneck(state, request)
        return NoFit(wanted, free, largest, bottleneck)

    def _largest_fit(self, state: ClusterState, most_chips: int) -> Shape | None:
        for size in self._sizes(most_chips):
            request = self.request_for(size)
            if request and request.chips == size and (placement := self.place(state, request)):
                return placement.shape
        return None

    def _sizes(self, most_chips: int) -> Sequence[int]:
        """The sizes up to `most_chips` that may be legal, the largest first."""
        return range(most_chips, 0, -1)

    def _bottleneck(self, state: ClusterState, request: SliceRequest) -> Bottleneck:
        return "contiguity"

    def join(self, state: ClusterState, servers: Sequence[int]) -> Placement | None:
        """Wire exactly these servers, at the best bandwidth left, without taking them."""
        chips = len(servers) * self.geometry.server_chips
        request = self.request_for(chips)
        if not request or request.chips != chips:
            return None
        return self.place(state.confined_to(servers), request)

    def explain_join(self, state: ClusterState, servers: Sequence[int]) -> NoFit:
        """Explain servers that `join` has refused."""
        bottleneck: Bottleneck = "chips"
        if state.has_idle(servers):
            alone = self.join(ClusterState(self.geometry), servers)
            bottleneck = "fibers" if alone else "contiguity"
        wanted = Shape.of(1, 1, len(servers) * self.geometry.server_chips)
        return NoFit(wanted, max(state.pod_free_chips), None, bottleneck)

    def joinable_sets(self) -> list[tuple[int, ...]] | None:
        """The parts of a rack that `join` takes, as servers. None is any servers at all."""
        return None

    def room_after(self, state: ClusterState, freed: tuple[Hold, ...]) -> float:
        """The most chips of any request that freeing this hardware could have made room for."""
        return math.inf

    def servers_in_a_rack(self, request: SliceRequest) -> int:
        """Wholly free servers that a rack needs to be of use to `place` with `stitch=False`."""
        return 0

    def restore(
        self, dims: Dims, twisted: bool, chips: Sequence[int], routes: Mapping[Link, Route]
    ) -> Placement:
        """The placement that was stored as these chips and routes."""
        return Listed(self.geometry, dims, chips, routes, None)

    # How it is repaired. In `state`, the slice's own hardware has been given back.

    def repair(
        self, state: ClusterState, placement: Placement, may_narrow: bool
    ) -> Placement | None:
        """A placement off all that is down or drained. None leaves the slice to be requeued."""
        return None

    def reroute(
        self, state: ClusterState, placement: Placement, servers: Sequence[int], may_narrow: bool
    ) -> Placement | None:
        """The same for a slice that must keep its servers, and its shape."""
        return None

    def is_narrow(self, placement: Placement) -> bool:
        """Whether a slice has less bandwidth than a new one of its shape would be given."""
        return False

    def widen(self, state: ClusterState, placement: Placement) -> Placement | None:
        """A placement for a narrow slice with all its bandwidth, if there is one now."""
        return None

    # How long a collective takes there

    @abstractmethod
    def network(self, placement: Placement) -> Network:
        """The links of a slice, as far as they decide the time of its collectives."""

    def core_groups(self, placement: Placement) -> int:
        """How many groups of the fat tree a circuit core joins for a slice. 1 needs no circuit."""
        if not self.rates.core_group_nics:
            return 1
        size = self.rates.core_group_nics * self.geometry.chips // self.nics
        stride, groups = self.geometry.chip_stride, set[int]()
        for rack, chips, _ in placement.holds:
            first, last = (rack * stride + at.bit_length() - 1 for at in (chips & -chips, chips))
            groups.update(range(first // size, last // size + 1))
        return len(groups)

    # Which parts can fail, besides chips and servers

    def fallible_links(self) -> list[Fallible]:
        """Those of the first rack. Every rack has the same."""
        return []

    def fallible_switches(self, tree: FatTree | None) -> list[Fallible]:
        """Those of the whole cluster, whose `nics` are on `tree`."""
        return []

    def fallible_between_pods(self, tree: FatTree | None) -> list[Fallible]:
        """What joins a slice across pods, each as the servers that it cuts off from `tree`."""
        return []

    def behind_nic(self, nic: int) -> Part:
        """What loses its way to the fat tree with the link of one of the `nics`."""
        return Part("server", nic)

    def fallible_core(self, tree: FatTree | None) -> list[Fallible]:
        """The switches of a circuit core, over which the NICs' circuits are dealt in turn."""
        count = tree.circuit_switches if tree else 0
        dealt = (map(self.behind_nic, range(first, self.nics, count)) for first in range(count))
        return [Fallible(tuple(parts), ("circuit_switch",)) for parts in dealt]

    def tree_pools(self, tree: FatTree | None, spares: int) -> list[Pool]:
        """One for each co-packaged switch. Above the leaves, packets find another way."""
        if not (tree and (channels := tree.in_a_switch(LASER_GBPS))):
            return []
        pools, between_pods = [], not self.equipment.uplinks
        for number, leaf in enumerate(tree.leaves()):
            ports: list[tuple[Part, ...]] = [(self.behind_nic(nic),) for nic in leaf]
            feeds = shared_out(ports + [()] * (tree.radix - len(leaf)), channels)
            pools.append(Pool(f"leaf{number}", feeds, spares, between_pods=between_pods))
        nothing = ((),) * channels
        return pools + [Pool(f"spine{n}", nothing, spares) for n in range(sum(tree.switches[1:]))]

    def laser_pools(self, channels: int, spares: int) -> list[Pool]:
        """Its own, besides those of the fat tree. No end of a link has a pluggable module too."""
        return []

    # What must be bought

    def choices(self, spans_racks: bool) -> list[dict[str, object]]:
        """Settings that a buyer is free to choose: those to start from, then one step away.

        `spans_racks` is whether slices of several racks matter to the work.
        """
        return [{}]

    def needs(self) -> list[Needed]:
        """Its parts, besides chips and the fat tree."""
        return [Needed("ideal_network", "a chip's share of the network", self.geometry.chips)]
