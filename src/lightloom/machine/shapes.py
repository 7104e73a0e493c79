"""The shape of a slice, as a tenant writes it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import permutations
from math import prod
from weakref import WeakValueDictionary

from lightloom.errors import InputError

Dims = tuple[int, int, int]

_SHAPE = re.compile(r"(\d{1,6})x(\d{1,6})(?:x(\d{1,6}))?([-_]?(?:twisted|t))?")


@dataclass(frozen=True, slots=True)
class Shape:
    """A torus of chips. Axis order does not matter, so `dims` is always ascending."""

    dims: Dims
    twisted: bool = False

    @classmethod
    def of(cls, x: int, y: int, z: int, twisted: bool = False) -> "Shape":
        short, middle, long = sorted((x, y, z))
        return cls((short, middle, long), twisted)

    @classmethod
    def parse(cls, text: str) -> "Shape":
        """Read `2x4x4`, `2x2` or `4x4x8-twisted`."""
        spelt = re.sub(r"\s*[x*\N{MULTIPLICATION SIGN}]\s*", "x", text.strip().lower())
        match = _SHAPE.fullmatch(spelt.replace(" t", "t"))
        sides = [int(side or 1) for side in match.groups()[:3]] if match else [0]
        if not match or 0 in sides:
            raise InputError(f"shape {text!r} is not three sides of 1 or more: write it as 2x4x4")
        shape = cls.of(sides[0], sides[1], sides[2], twisted=bool(match[4]))
        short, middle, long = shape.dims
        if shape.twisted and (long != 2 * short or middle not in (short, long)):
            raise InputError(f"shape {text!r} cannot twist: use n x n x 2n or n x 2n x 2n")
        return shape

    @property
    def chips(self) -> int:
        return prod(self.dims)

    def orientations(self) -> list[Dims]:
        """Every distinct order of the axes, the ascending one first."""
        return sorted({(x, y, z) for x, y, z in permutations(self.dims)})

    def __str__(self) -> str:
        return "x".join(map(str, self.dims)) + ("-twisted" if self.twisted else "")


@dataclass(frozen=True, slots=True, eq=False, weakref_slot=True)
class SliceRequest:
    """What a tenant will take: `chips` chips, in any of `shapes`, the first preferred.

    A packet network has no shapes. Get one from `request_of`: equal requests are then one object,
    which compares and hashes by identity.
    """

    chips: int
    shapes: tuple[Shape, ...]
    servers: tuple[int, ...] = ()
    """A best-effort slice has all of these and never any other, in whatever shape joins them."""
    group_chips: int = 1
    """Its chips come in groups of so many, each inside one domain."""
    best_group_chips: int = 0
    """A multiple of that, which it takes if it can."""
    may_split: bool = False
    """Whether equal slices, in any pods, will do in place of one."""

    def preferring(self, shape: Shape) -> "SliceRequest":
        shapes = tuple(dict.fromkeys((shape, *self.shapes)))
        return request_of(self.chips, shapes, may_split=self.may_split)


_IN_USE: WeakValueDictionary[tuple[object, ...], SliceRequest] = WeakValueDictionary()


def best_effort_request(servers: Iterable[int], server_chips: int) -> SliceRequest:
    distinct = tuple(sorted(set(servers)))
    return SliceRequest(len(distinct) * server_chips, (), distinct)


def request_of(
    chips: int,
    shapes: tuple[Shape, ...] = (),
    group_chips: int = 1,
    best_group_chips: int = 0,
    may_split: bool = False,
) -> SliceRequest:
    rest = (group_chips, best_group_chips, may_split)
    return _IN_USE.setdefault((chips, shapes, *rest), SliceRequest(chips, shapes, (), *rest))
