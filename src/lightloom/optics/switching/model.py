"""The problem and its answer.

`work` is always a square matrix of seconds: how long each source must send to each destination
over one link. Every port has one link to each of the parallel switches.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from lightloom import checks, limits
from lightloom.arrays import Floats, Indices

Mode = Literal["per-port", "all-stop"]
MODES: tuple[Mode, ...] = ("per-port", "all-stop")

RESIDUE = 1e-10
"""What is left of a demand, as a share of it, is rounding error below this."""


@dataclass(frozen=True, slots=True)
class Switches:
    """Identical switches in parallel. An all-stop one halts every circuit to change any."""

    delay_s: float
    count: int = 1
    mode: Mode = "per-port"

    def __post_init__(self) -> None:
        checks.number(self.delay_s, "--delay in seconds", 0, 1e9)
        checks.whole(self.count, "--switches", 1, limits.SWITCHES)
        if self.mode not in MODES:
            checks.refuse("--mode", self.mode, "use per-port or all-stop")


@dataclass(frozen=True, slots=True)
class SwitchPreset:
    """A known switch. Traffic waits for the light to move, and then for the link to come up."""

    switching_s: float
    link_up_s: float
    source: str

    @property
    def delay_s(self) -> float:
        return self.switching_s + self.link_up_s


PRESETS = {
    "silicon-photonic": SwitchPreset(7e-6, 0.0, "quoted; assumes burst-mode receivers"),
    "mems-quoted": SwitchPreset(
        25e-3, 0.0, "top of 10 to 25 ms quoted; assumes burst-mode receivers"
    ),
    "mems-measured": SwitchPreset(
        47e-3, 0.0, "MixNet measured 41 to 47 ms; assumes burst-mode receivers"
    ),
    "mems-transceiver": SwitchPreset(47e-3, 5.7, "MixNet's measurement with ordinary transceivers"),
}


@dataclass(frozen=True, slots=True)
class Configuration:
    """Sources joined to destinations, no port twice, for a time."""

    src: Indices
    dst: Indices
    duration_s: float


@dataclass(frozen=True, slots=True)
class Search:
    """How hard a planner tries. Effort is counted in steps, never in time, so results repeat."""

    effort: int
    random: np.random.Generator
    bound_s: float
    split: bool = True
    """Whether a demand may be served in several circuits."""

    def is_done(self, makespan_s: float, steps: float) -> bool:
        """Whether the effort is spent, or the bound so near that a search would gain nothing."""
        near_enough = 1 / max(self.effort, 1_000)
        return steps >= self.effort or makespan_s <= self.bound_s * (1 + near_enough)

    def sooner_by(self, saved_s: float) -> Self:
        return replace(self, bound_s=self.bound_s - saved_s)


Row = tuple[int, int, int, float, float]
"""One circuit: switch, source, destination, start and end."""


@dataclass(frozen=True, slots=True)
class Schedule:
    """Circuits, a column each. One carries traffic from start to end, after the delay."""

    switch: Indices
    src: Indices
    dst: Indices
    start_s: Floats
    end_s: Floats

    @classmethod
    def from_rows(cls, rows: Iterable[Row] | Floats) -> Self:
        table = np.array(rows if isinstance(rows, np.ndarray) else list(rows), dtype=np.float64)
        table = table.reshape(-1, 5)
        table = table[np.lexsort((table[:, 1], table[:, 0], table[:, 3]))]
        switch, src, dst = table[:, :3].T.astype(np.intp)
        return cls(switch, src, dst, table[:, 3], table[:, 4])

    def rows(self) -> list[Row]:
        """The circuits, in order of their start."""
        columns = (self.switch, self.src, self.dst, self.start_s, self.end_s)
        return list(zip(*(column.tolist() for column in columns), strict=True))

    def __len__(self) -> int:
        return len(self.src)

    @property
    def makespan_s(self) -> float:
        return float(self.end_s.max(initial=0.0))


def port_sums(matrix: NDArray[np.float64 | np.bool_]) -> Floats:
    """Row sums, then column sums: the sending ports, then the receiving ones."""
    return np.concatenate((matrix.sum(1, dtype=np.float64), matrix.sum(0, dtype=np.float64)))


def port_needs(work: Floats, delay_s: float) -> Floats:
    """How long each port is busy on one switch, if each of its demands gets one circuit."""
    return port_sums(work) + delay_s * port_sums(work > 0)
