"""Remembering what was worked out from a slice's layout, as jobs poll and layouts come back."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from lightloom.server.state import HeldSlice

_Value = TypeVar("_Value")

_MOST_CHIPS = 16_384


class ByLayout(Generic[_Value]):
    """`make` may look only at sides, chips and routes. It is for one thread."""

    def __init__(self, make: Callable[[HeldSlice], _Value]) -> None:
        self._make = make
        self._known = OrderedDict[Hashable, tuple[_Value, int]]()
        self._chips = 0

    def __call__(self, held: HeldSlice) -> _Value:
        record, size = held.record, len(held.record.chips)
        routes = tuple(record.routes), tuple(record.routes.values())
        key = held.sides, record.dims, record.twisted, tuple(record.chips), routes
        if not (found := self._known.pop(key, None)):
            found = self._make(held), size
            self._chips += size
        self._known[key] = found
        while self._chips > _MOST_CHIPS:
            self._chips -= self._known.popitem(last=False)[1][1]
        return found[0]
