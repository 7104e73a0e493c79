"""What replays find. The fields are the keys of the JSON output."""

from dataclasses import dataclass

from lightloom.machine.spec import FabricName
from lightloom.scenario import Control


@dataclass(frozen=True, slots=True)
class JobCounts:
    finished: int
    abandoned: int
    rejected: int


@dataclass(frozen=True, slots=True)
class Waits:
    """Each job's whole time in the queue. Abandoned jobs count; rejected ones never queue."""

    mean: float
    p50: float
    p99: float


@dataclass(frozen=True, slots=True)
class SizeWaits:
    """The waits of the jobs that asked for `least_chips` to `most_chips`."""

    least_chips: int
    most_chips: int
    jobs: int
    wait_s: Waits
    given_up: int = 0
    """Of those jobs. Each counts with the time that it had waited by then."""


@dataclass(frozen=True, slots=True)
class UseOverTime:
    """Means over bins of `bin_s` from the first submission. The last bin ends at the makespan."""

    bin_s: float
    busy_chips: list[float]
    """Held by a slice, whatever it was doing."""
    down_chips: list[float]
    queued_jobs: list[float]
    queued_chips: list[float]


@dataclass(frozen=True, slots=True)
class LayerLoss:
    """What a guarded layer lost, and what the deployed policy lost in its shadow, in one run."""

    unit: str
    loss: float
    shadow_loss: float
    bound: float
    """The most that the guard lets `loss` be, whatever the forecasts."""


@dataclass(frozen=True, slots=True)
class LaserWindows:
    """The restock windows that a run drew, over all pools, and those short of spares."""

    pools: int
    windows: int
    uncovered: int


@dataclass(frozen=True, slots=True)
class HeldHosts:
    """The watch's holds. A held host's job may still be running, or the host be down already."""

    holds: int
    host_hours: float
    faults: int
    """Those that fell on a held host."""


@dataclass(frozen=True, slots=True)
class SizeInterruptions:
    """The jobs of over half of `chips` and up to `chips`, and how often faults stopped them."""

    chips: int
    jobs: int
    interruptions: int


@dataclass(frozen=True, slots=True)
class Run:
    """One replay. `chips` counts spares too."""

    design: str
    fabric: FabricName
    control: Control
    seed: int
    chips: int
    makespan_s: float
    offered_load: float
    """Chip time asked for, over the chip time between the first submission and the last."""
    goodput: float
    """`useful` over everything but `idle`."""
    served: float
    """The share of the work that was finished."""
    ledger_chip_s: dict[str, float]
    jobs: JobCounts
    wait_s: Waits
    faults: int
    waits_by_size: list[SizeWaits]
    """In classes that end at powers of two, the smallest first."""
    by_size: list[SizeInterruptions]
    use: UseOverTime
    layers: dict[str, LayerLoss]
    """Of `switching`, `rings`, `spare_lasers` and `hot_spares`, those that this run has."""
    laser_windows: LaserWindows | None
    held: HeldHosts | None
    """None under `ideal` control, which holds nothing."""


@dataclass(frozen=True, slots=True)
class Spread:
    """A figure's mean over seeds, and its standard deviation if there were several."""

    mean: float
    deviation: float | None


@dataclass(frozen=True, slots=True)
class Summary:
    """The runs of one design and control, over all seeds."""

    design: str
    fabric: FabricName
    control: Control
    chips: int
    offered_load: float
    goodput: Spread
    served: Spread
    mean_wait_s: Spread
    p99_wait_s: Spread
    unfinished_jobs: float
    losses: dict[str, float]
    """Each loss as a share of everything but `idle`, the largest first."""


SYNTHETIC_LLM = "synthetic LLM mix"


@dataclass(frozen=True, slots=True)
class Inputs:
    """What was replayed. `skipped` counts rows of the job trace that were left out."""

    replayed: int
    skipped: int
    skipped_reasons: dict[str, int]
    jobs: str
    faults: str
    """Where each came from: a file, `a data frame`, `synthetic`, `SYNTHETIC_LLM` or `none`."""
    fault_period_s: float | None
    servers_down_share: float
    """The time for which the faults were watched, and the mean share of servers down in it."""


@dataclass(frozen=True, slots=True)
class Spared:
    """A design's service with so many spare lasers in each pool, as a mean over seeds."""

    spares: int
    shortfall: float
    """The chance that a pool's window is short of spares, from the model."""
    goodput: float
    served: float
    laser_loss: float
    """The `lasers` entry, as a share of everything but `idle`."""


@dataclass(frozen=True, slots=True)
class MoreSpares:
    """What more spare lasers buy on one design, with the control unchanged."""

    design: str
    fabric: FabricName
    control: Control
    pools: int
    usd: float
    before: Spared
    after: Spared


@dataclass(frozen=True, slots=True)
class Replayed:
    """The log's jobs in the twin of the machine that ran them, under the first seed."""

    design: str
    chips: int
    wait_s: Waits
    waits_by_size: list[SizeWaits]
    busy_chips: list[float]


@dataclass(frozen=True, slots=True)
class Difference:
    """A figure of the waits, `mean`, `p50` or `p99`, that is over twice or under half the log's."""

    figure: str
    recorded_s: float
    replayed_s: float


@dataclass(frozen=True, slots=True)
class Recorded:
    """What the log itself says of the `jobs` whose waits it gives, beside their replay."""

    jobs: int
    from_eligibility: bool
    wait_s: Waits
    waits_by_size: list[SizeWaits]
    peak_chips: int
    bin_s: float
    busy_chips: list[float]
    """Means over bins of `bin_s` from the first submission, as the replay's are."""
    replayed: Replayed
    differences: list[Difference]
    causes: list[str]
    """What the log shows that could explain the differences, if there are any."""


@dataclass(frozen=True, slots=True)
class Comparison:
    """The answer of `simulate`."""

    input: Inputs
    recorded_on: str
    recorded_chip: str
    """The design whose run times the jobs give, and its chip."""
    runs: list[Run]
    summary: list[Summary]
    verdict: list[str]
    more_spares: list[MoreSpares]
    warnings: list[str]
    recorded: Recorded | None = None
    """None if the log has no starts or waits."""


def unit_of(recorded_on: str, recorded_chip: str) -> str:
    """The recording machine, in words."""
    return f"{recorded_on} ({recorded_chip})"
