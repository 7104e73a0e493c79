"""Accelerators, and the machines that they are sold in."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import prod

from lightloom.machine.networks import Network, Switch, Tiers, Torus, divisors
from lightloom.machine.rack import most_cubic_boxes
from lightloom.machine.shapes import Dims, Shape
from lightloom.machine.spec import PORTS_PER_CHIP
from lightloom.timing.catalogue import look_up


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
    source: str = ""
    devices: int = 1
    """How many devices a framework sees in it."""

    @property
    def port_bytes_per_s(self) -> float:
        return 1e9 * self.scale_up_gb_per_s / (2 * self.torus_axes or PORTS_PER_CHIP)

    def tflops(self, bits: int) -> float:
        """A chip that lacks a narrow format computes in the next wider one."""
        eight_bit = self.eight_bit_tflops or self.bf16_tflops
        return {16: self.bf16_tflops, 8: eight_bit, 4: self.four_bit_tflops or eight_bit}[bits]

    def network(self, chips: int, slices: int | None = None, shape: Shape | None = None) -> Network:
        """So many chips as sold: in so many `slices`, or else in the fewest equal domains."""
        fewest = next(count for count in divisors(chips) if chips // count <= self.domain_chips)
        together = chips // (slices or fewest)
        domain = self._torus(together, shape) if self.torus_axes else Switch(together)
        outer_ports = self.scale_out_gbps * 1e9 / 8 / self.port_bytes_per_s
        return Tiers(domain, chips // together, outer_ports)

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
        return Torus(dims, (x_lit, y_lit, z_lit), bool(shape and shape.twisted))


_NVIDIA = "NVIDIA's specifications, second-hand"
_CONFIGURATOR = "NVIDIA's aiconfigurator (Apache-2.0)"
_GOOGLE = "Google Cloud's TPU pages (CC-BY-4.0); 8-bit rates from JAX's scaling book (MIT)"
_UNCHECKED = "the figures that differ are not checked against a source"
_A100 = Chip(312, 80, 2039, 300, 200, family="A100", source="TPU v4 (ISCA 2023)")
_H100 = Chip(989, 80, 3350, 450, 400, 8, 0, 1978, family="H100", source=_CONFIGURATOR)
_B200 = Chip(2250, 180, 7700, 900, 800, 8, 0, 4500, 9000, "B200", _CONFIGURATOR)
_GB200 = Chip(2450, 186, 8000, 900, 800, 72, 0, 4900, 9800, "B200", _NVIDIA)

CHIPS = {
    "A100-40GB": replace(
        _A100, memory_gb=40, memory_gb_per_s=1555, source=f"as A100-80GB; {_UNCHECKED}"
    ),
    "A100-80GB": _A100,
    "H100": _H100,
    "H100-500W-HBM2e": replace(
        _H100,
        memory_gb=96,
        memory_gb_per_s=2400,
        family="H100/500W",
        source=f"as H100; {_UNCHECKED}",
    ),
    "H200": replace(_H100, memory_gb=141, memory_gb_per_s=4800, source=_NVIDIA),
    "B200": _B200,
    "B300": replace(
        _B200,
        memory_gb=270,
        four_bit_tflops=14_000,
        family="B200/B300",
        source=f"as B200; {_UNCHECKED}",
    ),
    "GB200": _GB200,
    "GB300": replace(_GB200, memory_gb=279, four_bit_tflops=15_000, family="B200/B300"),
    "TPU-v4": Chip(275, 32, 1200, 300, 50, 4096, 3, None, None, "TPU/v4", "TPU v4 (ISCA 2023)"),
    "TPU-v5e": Chip(
        197, 16, 810, 180, 25, 256, 2, 394, None, "TPU/v5e", "JAX's scaling book (MIT)"
    ),
    "TPU-v5p": Chip(459, 95, 2765, 600, 50, 8960, 3, 918, None, "TPU/v5p", _GOOGLE),
    "TPU-v6e": Chip(918, 32, 1638, 400, 100, 256, 2, 1836, None, "TPU/v6e", _GOOGLE),
    "TPU7x": Chip(2307, 192, 7380, 600, 100, 9216, 3, 4614, None, "TPU/7x", _GOOGLE, 2),
}

_SPELLINGS = {
    **dict.fromkeys(("A100", "A100-SXM", "A100-SXM4-80GB"), "A100-80GB"),
    **dict.fromkeys(("H100-80GB", "H100-SXM", "H100-SXM5", "H100-80GB-HBM3"), "H100"),
    **dict.fromkeys(("TPU-v7x", "TPU-v7", "Ironwood"), "TPU7x"),
    **{name.removeprefix("TPU-"): name for name in CHIPS},
    "A100-SXM4-40GB": "A100-40GB",
    "Trillium": "TPU-v6e",
}


def find_chip(name: str, own: Mapping[str, Chip] | None = None) -> Chip:
    return look_up(name, "chip", {**CHIPS, **(own or {})}, _SPELLINGS)
