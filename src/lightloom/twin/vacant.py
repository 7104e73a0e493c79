"""A design with nothing on it, where a job can have its best placement."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, lru_cache

from lightloom.errors import InputError
from lightloom.fabrics import build_fabric
from lightloom.fabrics.fabric import Grouping
from lightloom.machine.networks import Network
from lightloom.machine.shapes import Shape, SliceRequest
from lightloom.machine.spec import ScaleUp
from lightloom.machine.state import ClusterState
from lightloom.scenario.setups import Setup

WORTH_A_CHANGE = 0.01
"""A job passes over the shape or group that is easiest to place only to gain this share."""

TimeOn = Callable[[Network], float]
"""The time of some work on these links."""


class Vacant:
    """Get one from `vacant`, or from `vacant_for`."""

    def __init__(self, scale_up: ScaleUp) -> None:
        self.fabric = build_fabric(scale_up)
        self._state = ClusterState(self.fabric.geometry)
        self.links = cache(self._links)

    def _links(self, request: SliceRequest) -> Network | None:
        placement = self.fabric.place(self._state, request)
        return self.fabric.network(placement) if placement else None

    def shapes(self, request: SliceRequest) -> dict[Shape, Network]:
        """The links of each shape of a request, and then of their twisted forms."""
        shapes = list(request.shapes)
        for shape in request.shapes:
            with suppress(InputError):
                shapes.append(Shape.parse(f"{shape}-twisted"))
        exact = ((shape, self.fabric.request_for(shape)) for shape in shapes)
        return {shape: links for shape, each in exact if each and (links := self.links(each))}

    def groupings(self, request: SliceRequest, tight_chips: int) -> list[Grouping]:
        """Those that keep a job's tensor and expert groups whole, if any do."""
        ways = self.fabric.groupings(request)
        return [way for way in ways if not way.request.group_chips % tight_chips] or ways

    def quickest(
        self, request: SliceRequest, tight_chips: int, seconds: TimeOn, any_shape: bool
    ) -> SliceRequest:
        """The same chips in their quickest groups, or with their quickest shape first."""
        if ways := [way.request for way in self.groupings(request, tight_chips)]:
            return min(reversed(ways), key=lambda way: seconds(self.links_of(way)))
        if not any_shape or len(shapes := self.shapes(request)) < 2:
            return request
        times_s = {shape: seconds(links) for shape, links in shapes.items()}
        enough_s = min(times_s.values()) * (1 + WORTH_A_CHANGE)
        return request.preferring(next(at for at, time_s in times_s.items() if time_s <= enough_s))

    def links_of(self, request: SliceRequest) -> Network:
        """Of a request that is known to fit."""
        links = self.links(request)
        assert links
        return links


vacant = lru_cache(maxsize=32)(Vacant)


def vacant_for(setup: Setup, size: int | Shape) -> tuple[Vacant, SliceRequest]:
    """The design, grown if it must be to hold a job. A shape that it lacks counts as its chips."""
    chips = size.chips if isinstance(size, Shape) else size
    for grows in (False, True):
        empty = vacant((setup.holding(chips) if grows else setup).design.scale_up)
        for request in map(empty.fabric.request_for, (size, chips)):
            if request and empty.links(request):
                return empty, request
    raise InputError(f"design {setup.name} has no slice that holds {chips:,} chips")


def slices_of(setup: Setup, chips: int) -> list[tuple[str | None, Network]]:
    """The links of each slice that the design offers, with its shape if it has one."""
    empty, request = vacant_for(setup, chips)
    if request.shapes:
        return [(str(shape), links) for shape, links in empty.shapes(request).items()]
    ways = [way.request for way in empty.groupings(request, 1)] or [request]
    return [(None, links) for links in dict.fromkeys(map(empty.links_of, ways))]
