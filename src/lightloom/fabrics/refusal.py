"""Why a slice does not fit, and what would."""

from dataclasses import dataclass
from typing import Literal

from lightloom.machine.shapes import Shape

Bottleneck = Literal["chips", "contiguity", "fibers", "switch ports"]


@dataclass(frozen=True, slots=True)
class NoFit:
    """Why a shape cannot be placed now. `free_chips` is that of the roomiest pod."""

    wanted: Shape
    free_chips: int
    largest_fit: Shape | None
    bottleneck: Bottleneck

    def __str__(self) -> str:
        rest = f"{self.largest_fit} would fit" if self.largest_fit else "nothing would fit"
        return (
            f"{self.wanted} does not fit, for lack of {self.bottleneck}: "
            f"{self.free_chips} chips are free, and {rest}"
        )
