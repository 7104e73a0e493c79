"""A Controller's state as plain records, which hold results and depend on no algorithm."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from lightloom.control.decisions import SliceState, Tenancy
from lightloom.control.lasers import PoolRecord
from lightloom.errors import InputError
from lightloom.fabrics import Fabric
from lightloom.machine.composite import Detoured
from lightloom.machine.links import Link
from lightloom.machine.parts import Part
from lightloom.machine.placement import Hold, Route
from lightloom.machine.shapes import Dims, Shape, best_effort_request


@dataclass(frozen=True, slots=True)
class SliceRecord:
    """All there is to know of one slice."""

    name: str
    tenant: str
    state: SliceState
    generation: int
    dims: Dims
    twisted: bool
    chips: Sequence[int]
    routes: Mapping[Link, Route]
    retiring: tuple[Hold, ...]
    best_effort: bool = False
    dead: Mapping[Link, Route] = field(default_factory=dict)
    """The links that it does without, and the routes that they will have again."""

    @classmethod
    def of(cls, slice_: Tenancy) -> "SliceRecord":
        placement = slice_.placement
        dead = sorted(placement.dead) if isinstance(placement, Detoured) else ()
        return cls(
            slice_.name,
            slice_.tenant,
            slice_.state,
            slice_.generation,
            placement.dims,
            placement.twisted,
            placement.chips(),
            placement.routes(),
            slice_.retiring,
            bool(slice_.request.servers),
            {link: placement.route(link) for link in dead},
        )


@dataclass(frozen=True, slots=True)
class SavedCluster:
    """What `Controller.restore` takes."""

    slices: Sequence[SliceRecord] = ()
    faults: Mapping[str, Part] = field(default_factory=dict)
    drains: Sequence[int] = ()
    notified: Sequence[str] = ()
    """The slices that want notice of a move."""
    announced: Sequence[str] = ()
    pools: Mapping[str, PoolRecord] = field(default_factory=dict)
    """Those that are left out are as they were built."""


def restored_slice(fabric: Fabric, record: SliceRecord) -> Tenancy:
    shape = Shape.of(*record.dims, record.twisted)
    request = fabric.request_for(shape)
    if record.best_effort:
        size = fabric.geometry.server_chips
        request = best_effort_request((chip // size for chip in record.chips), size)
    if request is None:
        raise InputError(
            f"stored slice {record.name!r} is {shape}, which this cluster cannot hold: "
            "use the settings that it was made with"
        )
    routes = {**record.routes, **record.dead}
    placement = fabric.restore(record.dims, record.twisted, record.chips, routes)
    return Tenancy(
        record.name,
        record.tenant,
        request,
        Detoured(placement, record.dead) if record.dead else placement,
        record.state,
        record.generation,
        record.retiring,
    )
