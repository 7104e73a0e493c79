"""What a report adds to a comparison. The fields are keys of the JSON output."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import get_args

from lightloom.cluster.spec import FabricName
from lightloom.scenario import Control
from lightloom.twin.results import Comparison, Hardware, Premium, Summary


@dataclass(frozen=True, slots=True)
class Service:
    """One side of a measure, as a mean over seeds."""

    goodput: float
    served: float
    mean_wait_s: float | None
    loss: float
    """The measure's `entries`, as a share of everything but `idle`."""


@dataclass(frozen=True, slots=True)
class Measure:
    """One fabric without a measure and with it, all else being as set."""

    name: str
    meaning: str
    fabric: FabricName
    control: Control
    in_verdict: bool
    """Whether the fabric that the verdict is about has it."""
    entries: list[str]
    """The ledger entries that it acts on directly."""
    before: Service
    after: Service
    gain_deviation: float | None
    """Of the gain in goodput, from seed to seed."""
    usd: float | None
    """What its hardware costs. None if that is part of the interposer, which has no price."""
    note: str = ""


@dataclass(frozen=True, slots=True)
class Case:
    """Every fabric, under the first seed, with one assumption changed. The first has none."""

    name: str
    summary: list[Summary]


@dataclass(frozen=True, slots=True)
class Training:
    """Useful chip time for each second: the chips that would do the same work with no loss."""

    chips: float
    per_megawatt: float
    per_million_usd: float
    photonic_premium: Premium | None
    """For a baseline, what each interposer may cost and draw before `photonic` does worse."""


@dataclass(frozen=True, slots=True)
class Efficiency:
    """What one fabric trains for its power and price. Interposers are counted as free."""

    fabric: FabricName
    hardware: Hardware
    as_replayed: Training
    """The work that it finished, over the longest replay of any fabric."""
    kept_busy: Training
    """As if more of the same work filled all idle time, spares aside, at the same goodput."""


@dataclass(frozen=True, slots=True)
class Findings(Comparison):
    """The answer of `simulate` with a report."""

    measures: list[Measure]
    sensitivity: list[Case]
    efficiency: list[Efficiency]
    extra_replays: int
    """Those made for `measures` and `sensitivity`."""


def verdict_control(controls: Iterable[Control]) -> Control:
    """The control under which fabrics are compared: the most capable real one, if any."""
    return max(controls, key=get_args(Control).index)
