"""A slice's own torus, apart from any hardware."""

from typing import NamedTuple

Lit = tuple[float, float, float]
"""Usable ports a chip on each axis."""


class Link(NamedTuple):
    """Port `a_port` at position `a`, joined to `b_port` at `b`, the next position on `axis`."""

    a: int
    a_port: int
    b: int
    b_port: int
    axis: int
