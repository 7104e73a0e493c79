"""How many lasers of a pool fail in one restock window, and what that loses.

This is the model of Halley's LightReserve (arXiv 2611.04408): a window draws a hidden severity,
and lasers fail independently at that level. Spares belong to the pool and fail like the rest. A
second level gives each module a severity of its own around the pool's.
"""

from dataclasses import astuple, dataclass, replace
from typing import Literal, Self

import numpy as np
from scipy.special import betainc

from lightloom import checks, limits
from lightloom.arrays import Counts, Floats
from lightloom.errors import InputError
from lightloom.optics.lasers.beta_binomial import (
    NO_CORRELATION,
    count_distribution,
    draw_severities,
    log_count_distributions,
    severity_rule,
    shapes,
)
from lightloom.optics.lasers.modules import excess_over, sum_distribution

Loss = Literal["window", "channels"]
"""What a window that exhausts its spares loses: all of it, or only its dark channels."""

MODULE_LASERS = limits.Limit("lasers in a module", 128)
ENCLOSURES = limits.Limit("enclosures", 64)
TWO_LEVEL_LASERS = limits.Limit("lasers in a two-level pool, spares included", 500_000)
SPREAD_LASERS = limits.Limit("lasers in a pool of several enclosures, spares included", 10_000)

_CEILING_STEPS = 4_096


@dataclass(frozen=True, slots=True)
class PoolFigures:
    """Each laser fails in a window with chance `p`.

    `rho` is the correlation of two lasers in one module, and `rho_between` of two in different
    modules of one enclosure; left out, it equals `rho`. Modules are dealt evenly over
    `enclosures`, which share their spares and fail independently.
    """

    p: float
    rho: float
    module_size: int = 1
    rho_between: float | None = None
    enclosures: int = 1


@dataclass(frozen=True, slots=True)
class PoolModel(PoolFigures):
    """Figures that have been checked, and what follows from them."""

    def __post_init__(self) -> None:
        checks.number(self.p, "--p", 0, 1)
        checks.number(self.rho, "--rho", 0, 1)
        checks.number(self.shared_rho, "--rho-between", 0, 1)
        if self.shared_rho > self.rho:
            raise InputError(
                f"--rho-between {self.rho_between} is above --rho {self.rho}: lasers of one module "
                "share all that two modules do, so give at most --rho"
            )
        checks.whole(self.module_size, "--module-size", 1, MODULE_LASERS)
        checks.whole(self.enclosures, "--enclosures", 1, ENCLOSURES)

    @classmethod
    def of(cls, figures: PoolFigures) -> Self:
        return cls(*astuple(figures))

    def figures(self) -> PoolFigures:
        """The figures alone, for a result."""
        return PoolFigures(*astuple(self))

    @property
    def shared_rho(self) -> float:
        """The correlation that a larger pool does not average away."""
        return self.rho if self.rho_between is None else self.rho_between

    @property
    def module_rho(self) -> float:
        """A module's own correlation `w`, where `rho = rho_between + (1 - rho_between) w`."""
        if self.module_size == 1 or self.shared_rho == 1 or self.p in (0, 1):
            return 0.0
        return (self.rho - self.shared_rho) / (1 - self.shared_rho)

    @property
    def limit(self) -> limits.Limit:
        """The largest pool that this model is worked out for."""
        if self.enclosures > 1:
            return SPREAD_LASERS
        return limits.POOL_UNITS if self.rho_between is None else TWO_LEVEL_LASERS

    def decorrelated(self, shared_rho: float) -> "PoolModel":
        """The same lasers with `shared_rho` changed. What one module's lasers share stays."""
        if self.rho_between is None:
            return replace(self, rho=shared_rho)
        return replace(self, rho_between=shared_rho)

    def independent(self) -> "PoolModel":
        """The same lasers, if no failure said anything of another."""
        return PoolModel(self.p, 0.0, self.module_size)

    def modules_by_enclosure(self, lasers: int) -> list[tuple[int, int]]:
        """Pairs of a number of modules, and how many enclosures hold that many."""
        modules, left_over = divmod(lasers, self.module_size)
        if left_over or lasers < 1:
            raise InputError(f"{lasers:,} lasers are not whole modules of {self.module_size}")
        self.limit.check(lasers, "the pool")
        each, fuller = divmod(modules, self.enclosures)
        pairs = [(each, self.enclosures - fuller), (each + 1, fuller)]
        return [pair for pair in pairs if all(pair)]

    def variance(self, lasers: int) -> float:
        """The variance of the number that fail among `lasers`."""
        size = self.module_size
        pairs_across = sum(
            copies * modules * (modules - 1) * size**2
            for modules, copies in self.modules_by_enclosure(lasers)
        )
        within = lasers * (1 + (size - 1) * self.rho)
        return self.p * (1 - self.p) * (within + pairs_across * self.shared_rho)


@dataclass(frozen=True, slots=True)
class Losses:
    """The share of channel time that a pool loses, counted both of the paper's ways."""

    shortfall: float
    """The chance that a window has more failures than spares."""
    dark_share: float
    """The mean share of channels left without a laser."""

    def counted(self, loss: Loss) -> float:
        return self.shortfall if loss == "window" else self.dark_share


def failure_distribution(model: PoolModel, lasers: int) -> Floats:
    """The chance that exactly 0, 1, ... `lasers` of a pool fail in one window."""
    parts = [
        (_enclosure_distribution(model, modules), copies)
        for modules, copies in model.modules_by_enclosure(lasers)
    ]
    return parts[0][0] if model.enclosures == 1 else sum_distribution(parts)


def _enclosure_distribution(model: PoolModel, modules: int) -> Floats:
    lasers = modules * model.module_size
    if model.module_rho == 0:
        return count_distribution(lasers, model.p, model.shared_rho)
    chances = np.zeros(lasers + 1)
    if model.module_rho == 1:
        chances[:: model.module_size] = count_distribution(modules, model.p, model.shared_rho)
        return chances
    module_logs, log_weights = _modules_by_severity(model, lasers)
    for module, weight in zip(np.exp(module_logs), np.exp(log_weights), strict=True):
        chances += weight * sum_distribution([(module, modules)])
    return chances


def _modules_by_severity(model: PoolModel, lasers: int) -> tuple[Floats, Floats]:
    severities, log_weights = severity_rule(model.p, model.shared_rho, lasers)
    return log_count_distributions(model.module_size, severities, model.module_rho), log_weights


def losses(model: PoolModel, channels: int, spares: int) -> Losses:
    """What a pool of `channels + spares` lasers loses, on average over windows."""
    lasers = channels + spares
    if model.enclosures == 1 and 0 < model.module_rho < 1:
        [(modules, _)] = model.modules_by_enclosure(lasers)
        shortfall, dark = excess_over(spares, modules, *_modules_by_severity(model, lasers))
    else:
        tail = failure_distribution(model, lasers)[spares + 1 :]
        shortfall, dark = float(tail.sum()), float(tail[::-1].cumsum().sum())
    return Losses(min(shortfall, 1.0), min(dark / channels, 1.0))


def draw_failures(
    model: PoolModel, lasers: int, windows: int, random: np.random.Generator
) -> Counts:
    """Draw the number of failed lasers in each of `windows` windows of a pool."""
    failures = np.zeros(windows, dtype=np.int64)
    for modules, copies in model.modules_by_enclosure(lasers):
        shared = draw_severities(random, np.full((windows, copies), model.p), model.shared_rho)
        if model.module_rho == 0:
            failures += random.binomial(modules * model.module_size, shared).sum(axis=1)
        else:
            own = draw_severities(random, shared.repeat(modules, axis=1), model.module_rho)
            failures += random.binomial(model.module_size, own).sum(axis=1)
    return failures


def lost_share(failures: Counts, channels: int, spares: int, loss: Loss) -> Floats:
    """The share of each window's channel time that its `failures` lose."""
    dark = np.maximum(failures - spares, 0)
    return (dark > 0).astype(np.float64) if loss == "window" else dark / channels


def ceiling(model: PoolModel, channels: int, spares: int) -> float:
    """The coverage that ever larger pools tend to at this ratio of spares.

    It is the chance that the severity, averaged over enclosures, is at most the spares' share.
    """
    share, p, rho = spares / (channels + spares), model.p, model.shared_rho
    if p in (0, 1):
        return 1 - p
    if rho < NO_CORRELATION:
        return 0.5 if share == p else float(share > p)
    count = model.enclosures
    if rho == 1:
        lost_enclosures = spares * count // (channels + spares)
        return min(1.0, float(count_distribution(count, p, 0)[: lost_enclosures + 1].sum()))
    if count == 1:
        return float(betainc(*shapes(p, rho), share))
    # Severities are rounded to a grid whose last cell ends at the most that their sum may be.
    edges = (np.arange(_CEILING_STEPS) + 0.5) * share * count / (_CEILING_STEPS - 0.5)
    cells = np.diff(betainc(*shapes(p, rho), np.minimum(edges, 1)), prepend=0)
    total = cells
    for _ in range(count - 1):
        total = np.convolve(total, cells)[:_CEILING_STEPS]
    return min(1.0, float(total.sum()))
