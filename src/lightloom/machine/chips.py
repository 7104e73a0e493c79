"""Accelerators, and the machines that they are sold in."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import log, prod
from typing import Any, Literal, NamedTuple

from lightloom.machine.catalogue import Sourced, look_up, read_catalogue
from lightloom.machine.networks import Network, Switch, Tiers, Torus, divisors
from lightloom.machine.rack import most_cubic_boxes
from lightloom.machine.shapes import Dims, Shape
from lightloom.units import GBPS


class Efficiency(NamedTuple):
    """What a chip and its links achieve in one machine, as the settings of that name say."""

    scale_up: float | None = None
    scale_up_latency: float | None = None
    scale_up_ramp: float | None = None
    scale_out: float | None = None
    scale_out_latency: float | None = None
    scale_out_ramp: float | None = None
    compute: float | None = None


@dataclass(frozen=True, slots=True)
class Chip:
    """Peak rates are for dense matrices, and bandwidths are one way."""

    bf16_tflops: float
    memory_gb: float
    memory_gb_per_s: float
    scale_up_gb_per_s: float
    """All of its links inside a domain or a slice."""
    scale_out_gbps: float = 400.0
    domain_chips: int = 8
    torus_axes: int = 0
    """0 if a switch joins the chips of a domain."""
    eight_bit_tflops: float | None = None
    four_bit_tflops: float | None = None
    family: str = ""
    """Whose fitted constants it takes. With none, it takes the pooled ones. `a/b` refines `a`."""
    devices: int = 1
    """How many devices a framework sees in it."""
    int8_tops: float | None = None
    """Where that differs from its rate in FP8."""
    efficiency: Efficiency = field(default=Efficiency(), repr=False)
    """Where a figure is None, the fitted constants give it."""
    # What follows has no bearing on its speed.
    name: str = field(default="", compare=False)
    spellings: tuple[str, ...] = field(default=(), compare=False)
    source: str = field(default="", compare=False)
    slowest_nic_gbps: float | None = field(default=None, compare=False)
    """In the runs that the step model was fitted to, if any had a slower NIC than its own."""
    usd: Sourced | None = field(default=None, compare=False)
    watts: Sourced | None = field(default=None, compare=False)

    @property
    def memory_bytes(self) -> float:
        """Makers say GB, and mean GiB."""
        return 2**30 * self.memory_gb

    @property
    def scale_up_bytes_per_s(self) -> float:
        return 1e9 * self.scale_up_gb_per_s

    def tflops(self, bits: int) -> float:
        """A chip that lacks a narrow format computes in the next wider one."""
        eight_bit = self.eight_bit_tflops or self.bf16_tflops
        return {16: self.bf16_tflops, 8: eight_bit, 4: self.four_bit_tflops or eight_bit}[bits]

    def figure(self, what: Literal["usd", "watts"]) -> Sourced:
        """Its own price or power, or else that of the catalogue's chip nearest to it in speed."""
        own: Sourced | None = getattr(self, what)
        if own:
            return own
        known = (chip for chip in reversed(CHIPS.values()) if getattr(chip, what))
        nearest = min(known, key=lambda chip: abs(log(chip.bf16_tflops / self.bf16_tflops)))
        value = nearest.figure(what).value
        source = f"none is known: that of {nearest.name}, the nearest in speed"
        return Sourced(value, value / 2, value * 2, source, placeholder=True)

    def network(self, chips: int, slices: int | None = None, shape: Shape | None = None) -> Network:
        """So many chips as sold: in so many `slices`, or else in the fewest equal domains."""
        fewest = next(count for count in divisors(chips) if chips // count <= self.domain_chips)
        together = chips // (slices or fewest)
        domain: Network = Switch(together, self.scale_up_bytes_per_s)
        if self.torus_axes:
            domain = self._torus(together, shape)
        return Tiers(domain, chips // together, self.scale_out_gbps * GBPS)

    def _torus(self, chips: int, shape: Shape | None) -> Torus:
        """Only whole cubes of 4x4x4 close their rings, or on a flat torus, sides of 16."""
        dims: Dims
        if shape:
            dims = shape.dims
        elif self.torus_axes == 2:
            short = max(side for side in divisors(chips) if side * side <= chips)
            dims = (1, short, chips // short)
        else:
            cube = 1 if chips % 64 else 4
            x, y, z = most_cubic_boxes(chips // cube**3)[0]
            dims = (x * cube, y * cube, z * cube)
        cubes = self.torus_axes == 3 and not prod(dims) % 64 and min(dims) >= 4
        x_lit, y_lit, z_lit = (2.0 if cubes or side >= 16 else 2 - 2 / side for side in dims)
        port = self.scale_up_bytes_per_s / (2 * self.torus_axes)
        return Torus(dims, (x_lit, y_lit, z_lit), port, twisted=bool(shape and shape.twisted))


def chip_of(entry: Mapping[str, Any]) -> Chip:
    """From an entry of `catalogue/chips.toml`, or one like it."""
    sourced = {key: Sourced(**entry[key]) for key in ("usd", "watts") if entry.get(key)}
    return Chip(**{**entry, **sourced, "spellings": tuple(entry.get("spellings", ()))})


CHIPS = {entry["name"]: chip_of(entry) for entry in read_catalogue("chips")["chips"]}


def find_chip(name: str, own: Mapping[str, Chip] | None = None) -> Chip:
    chips = {**CHIPS, **(own or {})}
    spellings = {other: usual for usual, chip in chips.items() for other in chip.spellings}
    return look_up(name, "chip", chips, spellings)
