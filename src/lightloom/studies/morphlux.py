"""Morphlux's experiments, against the paper's baseline and against our best-fit one.

The paper's baseline is aligned first fit: one orientation, at offsets that are multiples of the
box, in the first rack with room.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from statistics import fmean
from typing import Literal

from lightloom.control.controller import Controller
from lightloom.control.events import Allocate, PartDown
from lightloom.fabrics import build_fabric
from lightloom.machine.networks import Switch, Torus, allreduce_s
from lightloom.machine.parts import Part
from lightloom.machine.placement import Placement
from lightloom.machine.rack import cells, divided, remainder
from lightloom.machine.shapes import Shape, SliceRequest
from lightloom.machine.spec import PORTS_PER_CHIP, ClusterSpec, FabricName, LinkRates
from lightloom.machine.state import ClusterState
from lightloom.machine.torus import TorusBox
from lightloom.scenario import Scenario
from lightloom.seeds import stream
from lightloom.slices.legal import legal_sizes

Policy = Literal["aligned first fit", "best fit", "stitched"]

SHAPES = tuple(map(Shape.parse, ("1x1x2", "2x2x1", "2x2x2", "2x2x4", "2x4x4", "4x4x4")))
_TENANT_SIZES = (4, 8, 16, 32)
# Who fills the pod, and who then tries to use what is freed.
_TRIALS: tuple[tuple[Policy, Policy], ...] = (
    ("aligned first fit", "aligned first fit"),
    ("aligned first fit", "best fit"),
    ("aligned first fit", "stitched"),
    ("best fit", "best fit"),
    ("best fit", "stitched"),
)


@dataclass(frozen=True, slots=True)
class Bandwidth:
    """One shape on one baseline, and what `photonic` gains over it."""

    shape: str
    baseline: FabricName
    dark_ports: float
    """The share of the baseline slice's ports that carry nothing."""
    allreduce_speedup: float
    training_speedup: dict[float, float]
    """By `comm_share`, which is the share of time spent communicating at full bandwidth."""


@dataclass(frozen=True, slots=True)
class Fragmentation:
    """A rack's index is 1 - its largest placeable slice / its free chips."""

    filled_by: Policy
    placed_by: Policy
    mean_index: float
    worst_index: float
    refused: float
    """The share of 32-chip requests refused, of one to each rack with 32 or more free chips."""
    requests: int
    refused_of_capacity: float
    """The same, of as many requests as the pods have free chips for, wherever those chips are."""


@dataclass(frozen=True, slots=True)
class BlastRadius:
    """What one chip fault does to a slice, in a pod with a free rack."""

    shape: str
    fabric: FabricName
    chips_replaced: float
    circuits_changed: float


def bandwidth(comm_shares: tuple[float, ...] = (0.1, 0.3, 0.5)) -> list[Bandwidth]:
    """Bandwidth and training throughput by slice size. `static` is the paper's baseline."""
    rows = []
    baselines: tuple[FabricName, ...] = ("static", "ocs")
    for baseline in baselines:
        for shape in SHAPES:
            theirs, ours = (
                with_slice(ClusterSpec(fabric), shape).slices["slice"].placement
                for fabric in (baseline, "photonic")
            )
            slow, fast = _slowdown(theirs), _slowdown(ours)
            dark = 1 - 2 * len(theirs.circuits()) / shape.chips / PORTS_PER_CHIP
            training = {
                share: (1 - share + share * slow) / (1 - share + share * fast)
                for share in comm_shares
            }
            rows.append(Bandwidth(str(shape), baseline, dark, slow / fast, training))
    return rows


def fragmentation(free_share: float, pods: int = 10, seed: int = 0) -> list[Fragmentation]:
    """Fill pods with slices of 4 to 32 chips, free `free_share` at random, and judge each rack."""
    rows, pod_seeds = [], range(seed * pods, (seed + 1) * pods)
    for filler, placer in _TRIALS:
        racks = [rack for each in pod_seeds for rack in _churned(filler, free_share, each)]
        indices = [
            1 - _largest(rack, placer) / rack.free_chips for rack in racks if rack.free_chips
        ]
        refusals = [
            _POLICIES[placer](rack, _request_of(rack, 32)) is None
            for rack in racks
            if rack.free_chips >= 32
        ]
        refused = fmean(refusals) if refusals else 0.0
        placed = sum(_fill(rack.copy(), placer, 32) for rack in racks)
        unused = 1 - placed / (sum(rack.free_chips for rack in racks) // 32 * 32)
        mean, worst = fmean(indices), max(indices)
        rows.append(Fragmentation(filler, placer, mean, worst, refused, len(refusals), unused))
    return rows


def blast_radius() -> list[BlastRadius]:
    """Fail each chip of a slice in turn. On `static` the whole slice must be placed again."""
    rows = []
    fabrics: tuple[FabricName, ...] = ("static", "ocs", "photonic")
    for shape in SHAPES[1:]:
        for fabric in fabrics:
            chips, circuits = [], []
            for position in range(shape.chips):
                controller = with_slice(ClusterSpec(fabric, racks=2), shape)
                slice_ = controller.slices["slice"]
                before = slice_.placement
                controller.handle(PartDown("fault", Part("chip", before.chip(position))))
                kept = slice_.placement if slice_.state != "broken" else None
                stayed = sum(map(int.__eq__, before.chips(), kept.chips())) if kept else 0
                chips.append(shape.chips - stayed)
                circuits.append(len(set(before.circuits()) - set(kept.circuits() if kept else ())))
            rows.append(BlastRadius(str(shape), fabric, fmean(chips), fmean(circuits)))
    return rows


def tpu_goodput(slice_chips: int, availability: float, trials: int = 400, seed: int = 0) -> float:
    """The mean share of an `ocs` pod that such slices fill, with hosts down at random."""
    geometry = build_fabric(ClusterSpec("ocs")).geometry
    chance, layout, placed = stream(seed, "hosts down"), geometry.rack, 0
    for _ in range(trials):
        state = ClusterState(geometry)
        for server in (chance.random(geometry.servers) > availability).nonzero()[0].tolist():
            rack, number = divmod(server, layout.slots)
            state.block(rack, state.blocked_chips[rack] | layout.chips_of(number), 0)
        placed += _fill(state, "best fit", slice_chips)
    return placed / trials / geometry.chips


def _fill(state: ClusterState, policy: Policy, size: int) -> int:
    """Place slices of one size until none fits, and return the chips placed."""
    placed, request = 0, _request_of(state, size)
    while placement := _POLICIES[policy](state, request):
        state.take(placement.holds)
        placed += size
    return placed


def with_slice(spec: ClusterSpec, shape: Shape) -> Controller:
    """A cluster that holds one slice, named `slice`."""
    controller = Controller(spec)
    controller.handle(Allocate("slice", _request_of(controller.state, shape)))
    return controller


def _slowdown(placement: Placement) -> float:
    """Of an AllReduce, against one with every port at work."""
    assert placement.lit
    rates, message_bytes = LinkRates(), Scenario().network.message_bytes
    links = Torus(placement.dims, placement.lit, rates.port_bytes_per_s)
    full = Switch(links.chips, rates.chip_bytes_per_s)
    return allreduce_s(links, message_bytes) / allreduce_s(full, message_bytes)


_fabric = lru_cache(maxsize=8)(build_fabric)


def _request_of(state: ClusterState, size: int | Shape) -> SliceRequest:
    request = _fabric(state.geometry.spec).request_for(size)
    assert request is not None
    return request


def _aligned_first_fit(state: ClusterState, request: SliceRequest) -> Placement | None:
    layout = state.geometry.rack
    dims = next(
        dims
        for dims in request.shapes[0].orientations()
        if remainder(dims, layout.server_shape) == (0, 0, 0)
    )
    for rack in range(state.geometry.racks):
        for x, y, z in cells(divided(layout.shape, dims)) if state.free[rack] else ():
            origin = (x * dims[0], y * dims[1], z * dims[2])
            box = TorusBox(state.geometry, (rack,), (1, 1, 1), dims, origin)
            if state.is_free(box.holds):
                return box
    return None


_POLICIES: dict[Policy, Callable[[ClusterState, SliceRequest], Placement | None]] = {
    "aligned first fit": _aligned_first_fit,
    "best fit": lambda state, request: _fabric(state.geometry.spec).place(state, request, False),
    "stitched": lambda state, request: _fabric(state.geometry.spec).place(state, request),
}


@lru_cache(maxsize=64)
def _churned(policy: Policy, free_share: float, seed: int) -> list[ClusterState]:
    """Each rack of a pod that was filled and then partly freed, as a cluster of its own."""
    state = ClusterState(build_fabric(ClusterSpec("photonic")).geometry)
    chance, slices = stream(seed, "tenants"), []
    sizes, total = list(_TENANT_SIZES), state.free_chips
    while sizes:
        size = int(chance.choice(sizes))
        if placement := _POLICIES[policy](state, _request_of(state, size)):
            state.take(placement.holds)
            slices.append(placement)
        else:
            sizes.remove(size)
    while state.free_chips < free_share * total:
        state.give(slices.pop(int(chance.integers(len(slices)))).holds)
    alone = build_fabric(replace(state.geometry.spec, racks=1)).geometry
    racks = [ClusterState(alone) for _ in state.held_chips]
    for rack, chips, strands in zip(racks, state.held_chips, state.held_strands, strict=True):
        rack.take([(0, chips, strands)])
    return racks


def _largest(rack: ClusterState, policy: Policy) -> int:
    sizes = legal_sizes(rack.geometry, rack.free_chips)
    return next(size for size in sizes if _POLICIES[policy](rack, _request_of(rack, size)))
