"""The answers of the laser commands. Each field is a key of the JSON output."""

from dataclasses import dataclass

from lightloom.optics.lasers.cost import CostPlan
from lightloom.optics.lasers.fit import Interval
from lightloom.optics.lasers.pool import Loss, PoolFigures


@dataclass(frozen=True, slots=True)
class EnclosureSpread:
    """The same pool over a number of enclosures."""

    enclosures: int
    coverage: float
    """With the spares of the main answer."""
    ceiling: float
    spares: int | None
    """The least that meet the target, if there is one and it can be reached."""


@dataclass(frozen=True, slots=True)
class LaserSizing:
    """Spares for a pool, and what they cover.

    If the target is not `reachable`, `spares` is None and the figures are for `max_spares`.
    """

    reachable: bool
    spares: int | None
    coverage: float
    """The share of windows with no more failures than spares."""
    shortfall: float
    """One minus `coverage`, computed directly."""
    dark_share: float
    """The mean share of channels without a laser."""
    ceiling: float
    """The coverage that ever larger pools tend to at this ratio of spares."""
    rho_needed: float | None
    """If unreachable, the largest `rho` (with modules, `rho_between`) at which `max_spares` would
    do. None if not even 0 would."""
    spare_modules: int | None
    max_spares: int | None
    """The most spares that were considered."""
    spares_past_max: int | None
    """If unreachable, what the target would take with no cap."""
    independent_spares: int | None
    independent_coverage: float
    """What these spares would cover if failures were independent."""
    spread: list[EnclosureSpread]
    channels: int
    target: float | None
    loss: Loss
    model: PoolFigures
    warnings: list[str]

    @property
    def spares_shown(self) -> int:
        """The count that the figures are for."""
        return self.spares if self.spares is not None else self.max_spares or 0


@dataclass(frozen=True, slots=True)
class LaserCosts:
    """The cheapest way to a target, and every other way that was priced, the cheapest first."""

    reachable: bool
    spares: int | None
    rho: float | None
    """The `rho` (with modules, `rho_between`) that the cheapest plan pays for."""
    cost: float | None
    spares_alone_cost: float | None
    plans: list[CostPlan]
    channels: int
    target: float
    loss: Loss
    model: PoolFigures
    warnings: list[str]


@dataclass(frozen=True, slots=True)
class CountRow:
    """How many pool-windows had this many failures, and how many each model expects."""

    failures: int
    observed: int
    fitted: float
    independent: float


@dataclass(frozen=True, slots=True)
class LaserFit:
    """What a failure log says of p and rho. Intervals are at 95%.

    `rho` is None if the log cannot tell it; `p_interval` then holds whatever rho is.
    """

    p: float
    rho: float | None
    p_interval: Interval
    rho_interval: Interval
    rho_between: float | None
    rho_between_interval: Interval | None
    log_likelihood: float | None
    independence_p_value: float | None
    """Small if failures are correlated."""
    module_effect_p_value: float | None
    """Small if lasers of one module are more alike than lasers of one pool."""
    shape_p_value: float | None
    """Small if the counts do not follow the fitted distribution."""
    drift_p_value: float | None
    """Small if the rate changes over time."""
    sizing: LaserSizing | None
    """Spares for the target, at the estimate."""
    pessimistic_sizing: LaserSizing | None
    """The same, at the worst values within the intervals."""
    unit: str
    failures: int
    pools: int
    windows: int
    pool_windows: int
    window_s: float
    start: str | float
    """A date in UTC, or seconds if the log has bare numbers."""
    end: str | float
    skipped: dict[str, int]
    counts: list[CountRow]
    warnings: list[str]
