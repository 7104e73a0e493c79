"""What the studies find. The fields are keys of the JSON output."""

from dataclasses import dataclass, field

from lightloom.machine.spec import FabricName
from lightloom.scenario import Control
from lightloom.studies.cost import BillLine
from lightloom.studies.paired import Estimate
from lightloom.twin.results import Comparison, Hardware, Inputs, Premium, Summary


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
    """Every fabric, with one assumption changed. The first has none."""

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


@dataclass(frozen=True, slots=True)
class SizeWait:
    """The mean time in a full queue of the jobs that asked for `least_chips` to `most_chips`."""

    least_chips: int
    most_chips: int
    jobs: int
    """Over all seeds. Those still waiting at the end count, with their waits so far."""
    wait_s: Estimate


@dataclass(frozen=True, slots=True)
class Choice:
    """A setting that a buyer is free to choose. One that the user has set is not `tuned`."""

    setting: str
    value: object
    tuned: bool


@dataclass(frozen=True, slots=True)
class DesignResult:
    """One design's capacity and cost. `chips` counts those of spare servers too."""

    name: str
    fabric: FabricName
    chips: int
    capacity_chips: Estimate
    """Chip-hours of the trace that it gets through in an hour, when there is always more."""
    usd_per_chip_hour: Estimate
    cost_over_leader: Estimate
    """That cost, over the lowest of any design that may win, compared seed by seed."""
    cannot_win: str | None
    """The reason, if there is one."""
    choices: list[Choice]
    hardware: Hardware
    bill: list[BillLine]
    measured_s: float
    """The time measured under each seed."""
    waits_by_size: list[SizeWait]


@dataclass(frozen=True, slots=True)
class InterposerPremium:
    """The whole price of a server's interposer at which a useful chip-hour costs a rival's."""

    against: str
    usd: Estimate


@dataclass(frozen=True, slots=True)
class Placeholder:
    """A setting of cost that nobody gave, and that changes the verdict within a plausible range."""

    setting: str
    value: float
    changes_at: float
    """The nearest value that gives another verdict."""
    then: str
    """How the verdict differs there."""


@dataclass(frozen=True, slots=True)
class Purchase:
    """The answer of `compare`. `best` is None if it is too close to call, or if none can win."""

    best: str | None
    verdict: str
    rests_on: list[Placeholder]
    designs: list[DesignResult]
    premiums: list[InterposerPremium]
    premium_for: str | None
    """The design whose premiums those are."""
    left_out_share: float
    """Of the work, in jobs too large for this cluster."""
    control: Control
    seeds: int
    input: Inputs
    warnings: list[str]
    assumes: list[str] = field(default_factory=list)
    """In sentences, what the verdict takes for granted about the work. No interval covers it."""
