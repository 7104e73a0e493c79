"""Every box inside a rack, wired in advance and ranked by the room that it leaves."""

from functools import lru_cache
from itertools import product

from lightloom.cluster.collective import transfer_time
from lightloom.cluster.geometry import Geometry
from lightloom.cluster.placement import Wiring
from lightloom.cluster.rack import Rack, cells, remainder
from lightloom.cluster.shapes import Dims, Shape, SliceRequest
from lightloom.cluster.torus import TorusBox
from lightloom.slices.legal import boxes_of_chips, boxes_of_servers
from lightloom.slices.loose import stitch_chips
from lightloom.slices.network import Network
from lightloom.slices.stitch import stitch_servers, wire
from lightloom.slices.templates import wiring_of


@lru_cache(maxsize=1 << 16)
def server_boxes(rack: Rack, request: SliceRequest, whole: int) -> tuple[Wiring, ...]:
    """The boxes for `request` among the free servers in `whole`, the best first."""
    fitting = [
        (time, -_room(rack, whole ^ box.chip_mask), box.strand_mask.bit_count(), index, box)
        for index, (time, box) in enumerate(_wirings(rack, request))
        if not box.chip_mask & ~whole
    ]
    return tuple(each[-1] for each in sorted(fitting))


@lru_cache(maxsize=1 << 16)
def box_in_loose_chips(rack: Rack, request: SliceRequest, loose: int) -> Wiring | None:
    """A box for a request smaller than a server, in the server with the fewest chips in `loose`."""
    best, fewest = None, rack.server_chips + 1
    for server in range(rack.slots):
        pattern = loose >> server * rack.server_chips & rack.server_mask
        if request.chips <= pattern.bit_count() < fewest and (
            box := _box_in_server(rack, request, server, pattern)
        ):
            best, fewest = box, pattern.bit_count()
    return best


@lru_cache(maxsize=1 << 16)
def box_in_new_server(rack: Rack, request: SliceRequest, whole: int) -> Wiring | None:
    """The same, in whichever of the free servers in `whole` will be missed least."""
    servers = rack.servers_in(whole & rack.ordinary_chips or whole)
    server = max(servers, key=lambda at: _room(rack, whole ^ rack.chips_of(at)))
    return _box_in_server(rack, request, server, rack.server_mask)


@lru_cache(maxsize=1 << 12)
def _box_in_server(rack: Rack, request: SliceRequest, server: int, pattern: int) -> Wiring | None:
    free = pattern << server * rack.server_chips
    if server >= rack.servers:
        # A spare server stands nowhere in the torus, so it has no boxes of its own.
        return stitch_chips(rack, request.shapes[0], free, 0)
    fitting = (box for _, box in _wirings(rack, request) if not box.chip_mask & ~free)
    return next(fitting, None)


@lru_cache(maxsize=1 << 17)
def _room(rack: Rack, whole: int) -> int:
    """How much the free servers are worth: each box among them counts its size squared."""
    return sum(worth for chips, worth in _box_worths(rack) if not chips & ~whole)


@lru_cache(maxsize=1 << 12)
def _box_worths(rack: Rack) -> list[tuple[int, int]]:
    masks = [box.holds[0][1] for dims in boxes_of_servers(rack) for box in _boxes(rack, dims)]
    return [(chips, chips.bit_count() ** 2) for chips in masks]


@lru_cache(maxsize=1 << 12)
def _wirings(rack: Rack, request: SliceRequest) -> list[tuple[float, Wiring]]:
    """Each box for a request, with its AllReduce time. One box may be wired in two ways."""
    wirings = []
    turns = rack.equipment.interposers and rack.spec.turn_ports
    every = (*boxes_of_chips(rack), *boxes_of_servers(rack))
    for dims in (dims for shape in request.shapes for dims in every if Shape.of(*dims) == shape):
        boxes = _boxes(rack, dims)
        models = _turned(rack, request, boxes[0]) if turns else []
        for box in boxes:
            ways = [_shifted(rack, model, box) for model in models]
            wirings += list(filter(None, ways)) or [wiring_of(dims, box.chips(), box.routes())]
    return [(_time(way), way) for way in wirings]


def _time(wiring: Wiring) -> float:
    return round(transfer_time(wiring.dims, wiring.lit), 9)


def _turned(rack: Rack, request: SliceRequest, box: TorusBox) -> list[Wiring]:
    """A box with its idle ports turned inward: on its own fibers, and on any of the rack's.

    The interposers may make it any of the request's shapes, so it takes the fastest.
    """
    ((_, chips, own),) = box.holds
    stitch = stitch_chips if request.chips < rack.server_chips else stitch_servers
    best: dict[float, Wiring] = {}
    for strands in (own, rack.ordinary_strands):
        ways = filter(None, (stitch(rack, shape, chips, strands) for shape in request.shapes))
        if way := min(ways, key=_time, default=None):
            best.setdefault(_time(way), way)
    return list(best.values())


def _shifted(rack: Rack, model: Wiring, box: TorusBox) -> Wiring | None:
    """The links of a box at the origin, routed for one of the same sides elsewhere."""
    places = dict(zip(_boxes(rack, box.dims)[0].chips(), box.chips(), strict=True))
    chips = [places[chip] for chip in model.chips]
    ways = (
        wire(Network(rack, {0: strands}), model.dims, chips, model.routes, model.lit)
        for strands in (box.holds[0][2], rack.ordinary_strands)
    )
    return next(filter(None, ways), None)


@lru_cache(maxsize=1 << 12)
def _boxes(rack: Rack, dims: Dims) -> list[TorusBox]:
    """A box of this size at every offset, those that straddle the wrap-around included."""
    if dims in boxes_of_chips(rack):
        origins = [
            at
            for at in cells(rack.shape)
            if all(
                start + side <= room
                for start, side, room in zip(
                    remainder(at, rack.server_shape), dims, rack.server_shape, strict=True
                )
            )
        ]
    else:
        x, y, z = (
            range(0, extent if side < extent else 1, step)
            for side, extent, step in zip(dims, rack.shape, rack.server_shape, strict=True)
        )
        origins = [(at[2], at[1], at[0]) for at in product(z, y, x)]
    alone = Geometry(rack.spec, rack.equipment)
    return [TorusBox(alone, (0,), (1, 1, 1), dims, origin) for origin in origins]
