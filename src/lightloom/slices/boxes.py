"""Every box inside a rack, ranked by its bandwidth and the room that it leaves."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import product
from math import prod

from lightloom.machine.collective import transfer_time
from lightloom.machine.geometry import Geometry
from lightloom.machine.placement import Wiring
from lightloom.machine.rack import Rack, cells, divided, index_of, remainder
from lightloom.machine.shapes import Dims, Shape, SliceRequest
from lightloom.machine.torus import TorusBox
from lightloom.slices.legal import boxes_of_chips, boxes_of_servers
from lightloom.slices.loose import stitch_chips
from lightloom.slices.network import Network
from lightloom.slices.stitch import stitch_fastest, wire
from lightloom.slices.templates import wiring_of


class _Offer:
    """One way to wire one box. Its circuits are routed only once it is wanted."""

    def __init__(self, box: TorusBox, models: list[Wiring], model: Wiring | None) -> None:
        self._box, self._models, self._model = box, models, model
        ((_, self.chips, self.own_strands),) = box.holds
        assert box.lit is not None
        self.time = _time(model) if model else round(transfer_time(box.dims, box.lit), 9)

    @cached_property
    def wiring(self) -> Wiring | None:
        """With no model, it is the plain box, for use only where no model can be routed."""
        box = self._box
        if self._model:
            return _shifted(self._model, box)
        if any(_shifted(model, box) for model in self._models):
            return None
        return wiring_of(box.dims, box.chips(), box.routes())


def box_servers(rack: Rack) -> list[tuple[int, ...]]:
    """The servers of every box of whole servers that is a part of a rack."""
    boxes = (box for dims in boxes_of_servers(rack) for box in _boxes(rack, dims))
    return [tuple(rack.servers_in(box.holds[0][1])) for box in boxes]


def server_boxes(rack: Rack, request: SliceRequest, whole: int) -> Iterator[Wiring]:
    """The boxes for `request` among the free servers in `whole`, the best first."""
    return (offer.wiring for offer in _ranked(rack, request, whole) if offer.wiring)


@lru_cache(maxsize=1 << 16)
def _ranked(rack: Rack, request: SliceRequest, whole: int) -> tuple[_Offer, ...]:
    def rank(offer: _Offer) -> tuple[float, int, int]:
        return offer.time, -_room(rack, whole ^ offer.chips), offer.own_strands.bit_count()

    return tuple(
        sorted((each for each in _offers(rack, request) if not each.chips & ~whole), key=rank)
    )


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
    fitting = (offer.wiring for offer in _offers(rack, request) if not offer.chips & ~free)
    return next(filter(None, fitting), None)


@lru_cache(maxsize=1 << 17)
def _room(rack: Rack, whole: int) -> int:
    """How much the free servers are worth: each box among them counts its size squared."""
    at_server, by_worth = _box_sets(rack)
    lost = 0
    for chips, boxes in at_server:
        if not whole & chips:
            lost |= boxes
    return sum(worth * (boxes & ~lost).bit_count() for worth, boxes in by_worth.items())


@lru_cache(maxsize=32)
def _box_sets(rack: Rack) -> tuple[list[tuple[int, int]], dict[int, int]]:
    """As masks over all boxes of servers: those at each server's chips, and those of each worth."""
    at_server, by_worth = [0] * rack.servers, defaultdict[int, int](int)
    boxes = ((dims, at) for dims in boxes_of_servers(rack) for at in _origins(rack, dims))
    for number, (dims, origin) in enumerate(boxes):
        by_worth[prod(dims) ** 2] |= 1 << number
        grid, (wide, deep, high) = rack.server_grid, divided(origin, rack.server_shape)
        for x, y, z in cells(divided(dims, rack.server_shape)):
            at_server[index_of(remainder((x + wide, y + deep, z + high), grid), grid)] |= (
                1 << number
            )
    return [(rack.chips_of(at), each) for at, each in enumerate(at_server)], by_worth


@lru_cache(maxsize=1 << 12)
def _offers(rack: Rack, request: SliceRequest) -> list[_Offer]:
    """Each box for a request. One box may be wired in several ways."""
    offers = []
    turns = rack.equipment.interposers and rack.spec.turn_ports
    every = (*boxes_of_chips(rack), *boxes_of_servers(rack))
    for dims in (dims for shape in request.shapes for dims in every if Shape.of(*dims) == shape):
        boxes = _boxes(rack, dims)
        models = _turned(rack, request, boxes[0]) if turns else []
        offers += [_Offer(box, models, model) for box in boxes for model in (*models, None)]
    return offers


def _time(wiring: Wiring) -> float:
    return round(transfer_time(wiring.dims, wiring.lit), 9)


def _turned(rack: Rack, request: SliceRequest, box: TorusBox) -> list[Wiring]:
    """A box with its idle ports turned inward: on its own fibers, and on any of the rack's.

    The interposers may make it any of the request's shapes, so it takes the fastest.
    """
    ((_, chips, own),) = box.holds
    best: dict[float, Wiring] = {}
    for strands in (own, rack.ordinary_strands):
        if request.chips < rack.server_chips:
            ways = [stitch_chips(rack, shape, chips, strands) for shape in request.shapes]
            way = min(filter(None, ways), key=_time, default=None)
        else:
            way = stitch_fastest(rack, request.shapes, chips, strands)
        if way:
            best.setdefault(_time(way), way)
    return list(best.values())


@lru_cache(maxsize=1 << 12)
def _shifted(model: Wiring, box: TorusBox) -> Wiring | None:
    """The links of a box at the origin, routed for one of the same sides elsewhere."""
    rack = box.geometry.rack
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
    alone = Geometry(rack.spec, rack.equipment)
    return [TorusBox(alone, (0,), (1, 1, 1), dims, origin) for origin in _origins(rack, dims)]


def _origins(rack: Rack, dims: Dims) -> list[Dims]:
    if dims in boxes_of_chips(rack):
        return [
            at
            for at in cells(rack.shape)
            if all(
                start + side <= room
                for start, side, room in zip(
                    remainder(at, rack.server_shape), dims, rack.server_shape, strict=True
                )
            )
        ]
    x, y, z = (
        range(0, extent if side < extent else 1, step)
        for side, extent, step in zip(dims, rack.shape, rack.server_shape, strict=True)
    )
    return [(at[2], at[1], at[0]) for at in product(z, y, x)]
