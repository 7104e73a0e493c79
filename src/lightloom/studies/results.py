"""What `compare` finds. The fields are keys of the JSON output."""

from dataclasses import dataclass
from typing import Literal

from lightloom.machine.design import PartKind
from lightloom.machine.spec import FabricName
from lightloom.scenario import Control
from lightloom.scenario.allowance import Binding
from lightloom.scenario.costs import HourlyCost
from lightloom.studies.paired import Estimate
from lightloom.twin.results import Inputs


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
class ServiceCost:
    """Of output tokens. `interval` is that cost with its bounds, for chance alone."""

    model: str
    usd_per_million_tokens: float
    interval: Estimate
    replica_chips: int


@dataclass(frozen=True, slots=True)
class DesignResult:
    """One design's capacity and cost. `chips` counts those of spare servers too."""

    name: str
    fabric: FabricName
    product: bool
    as_sold: bool
    """False for a layout, and for a product with other chips, domains, optics or core."""
    chip: str
    chips: int
    usd: float
    megawatts: float
    limited_by: Binding | None
    """With a budget or a limit of power: the one that its next size up would pass."""
    usd_per_hour: HourlyCost
    capacity_chips: Estimate
    """Chip-hours of the recording machine that it does in an hour, when there is always more."""
    capacity_per_megawatt: Estimate
    usd_per_chip_hour: Estimate
    cost_over_leader: Estimate
    """That cost, over the leader's, compared seed by seed."""
    capacity_over_leader: Estimate
    cannot_win: str | None
    """The reason, if there is one."""
    unpriced_part: str | None
    most_usd: Estimate | None
    """A part of it that has no price, and the price of one at which it costs as the leader does."""
    choices: list[Choice]
    bill: tuple[PartKind, ...]
    seeds: int
    measured_s: float
    """The time measured under each seed."""
    waits_by_size: list[SizeWait]
    services: list[ServiceCost]


@dataclass(frozen=True, slots=True)
class Condition:
    """An input that the user did not give, and that changes the verdict within its range."""

    setting: str
    flips_at: float
    then: str | None
    """The design that is best past `flips_at`; None if it is too close to call."""
    set: str
    """An argument for `--set` that gives that answer."""
    value: float | None
    """As assumed. None is a price that nobody knows."""
    words: str


@dataclass(frozen=True, slots=True)
class WorthCondition:
    """The same for an unlisted part's worth, which is `usd` under `set`."""

    setting: str
    usd: Estimate
    set: str
    words: str


@dataclass(frozen=True, slots=True)
class Premium:
    """The whole price of one unlisted part at which a useful chip-hour costs a rival's."""

    against: str
    usd: Estimate
    conditions: list[WorthCondition]
    """The first rival, which is the same design without that part, and the leader have them."""


@dataclass(frozen=True, slots=True)
class Placeholder:
    """A setting of cost among the conditions, with the verdict that it changes to in words."""

    setting: str
    value: float
    changes_at: float
    then: str


@dataclass(frozen=True, slots=True)
class Rent:
    """The cheapest way to rent the same work, against owning the leader."""

    design: str
    usd_per_chip_hour: float
    source: str
    usd_per_useful_chip_hour: float
    wins_below: Estimate
    """The share of the leader's capacity that must be used for owning to pay. It may exceed 1."""
    dearest_usd_per_chip_hour: float
    dearest_wins_below: float
    """The same at the highest published rent."""


@dataclass(frozen=True, slots=True)
class Purchase:
    """The answer of `compare`. `best` is None if it is too close to call, or if none can win."""

    best: str | None
    verdict: str
    leader: str
    """The design that the others are set against: the best on average, sure or not."""
    ranked_by: Literal["cost", "capacity"]
    budget_usd: float | None
    limit_megawatts: float | None
    rent: Rent | None
    conditions: list[Condition]
    """The nearest to flipping first."""
    rests_on: list[Placeholder]
    assumes: list[str]
    """In sentences, what the verdict takes for granted about the work. No interval covers it."""
    recorded_on: str
    recorded_chip: str
    """The design in whose chips capacity is counted, and its chip."""
    designs: list[DesignResult]
    premiums: list[Premium]
    premium_for: str | None
    premium_part: str | None
    """The design whose premiums those are, and its part that has no public price."""
    left_out_jobs: int
    left_out_share: float
    """Those of `input` that are too large for this cluster, and their share of the work."""
    control: Control
    seeds: int
    """The most that any design had."""
    input: Inputs
    warnings: list[str]
