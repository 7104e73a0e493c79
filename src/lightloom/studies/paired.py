"""Intervals from seeds. Under one seed every design meets the same jobs and the same faults, so
two designs are always compared seed by seed, on the seeds that both have.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import covariance, fmean, stdev, variance

from scipy.special import stdtrit

CONFIDENCE = 0.95


@dataclass(frozen=True, slots=True)
class Estimate:
    """A figure with its 95% interval. An end that the seeds do not bound is infinite."""

    mean: float
    low: float
    high: float

    def less(self, amount: float) -> "Estimate":
        return Estimate(self.mean - amount, self.low - amount, self.high - amount)

    def over(self, amount: float) -> "Estimate":
        return Estimate(self.mean / amount, self.low / amount, self.high / amount)


def estimate(values: Sequence[float], confidence: float = CONFIDENCE) -> Estimate:
    """Student's interval. One seed bounds nothing."""
    mean, seeds = fmean(values), len(values)
    reach = (
        _quantile(seeds, confidence) * stdev(values) / math.sqrt(seeds) if seeds > 1 else math.inf
    )
    return Estimate(mean, mean - reach, mean + reach)


def difference(
    ours: Sequence[float], theirs: Sequence[float], confidence: float = CONFIDENCE
) -> Estimate:
    return estimate([a - b for a, b in zip(ours, theirs, strict=False)], confidence)


def ratio(
    ours: Sequence[float], theirs: Sequence[float], confidence: float = CONFIDENCE
) -> Estimate:
    """Of the means of two figures that are never negative.

    The interval is Fieller's (1954): every `r` for which `difference(ours, r x theirs)` may be 0.
    """
    ours, theirs = ours[: len(theirs)], theirs[: len(ours)]
    seeds, top, bottom = len(ours), fmean(ours), fmean(theirs)
    if not bottom:
        return Estimate(math.inf, math.inf if top and seeds > 1 else 0.0, math.inf)
    mean = top / bottom
    if seeds < 2:
        return Estimate(mean, 0.0, math.inf)
    # With r = mean + x, the bounds solve a x^2 + 2 b x - c = 0.
    weight = _quantile(seeds, confidence) ** 2 / seeds
    rest = [a - mean * b for a, b in zip(ours, theirs, strict=True)]
    a = bottom**2 - weight * variance(theirs)
    b, c = weight * covariance(rest, theirs), weight * variance(rest)
    root = math.sqrt(max(b * b + a * c, 0.0))
    if a > 0:
        return Estimate(mean, max(mean - (b + root) / a, 0.0), mean + (root - b) / a)
    bounded = b < 0 < b * b + a * c
    return Estimate(mean, max(mean - c / (root - b), 0.0) if bounded else 0.0, math.inf)


def excess(
    ours: Sequence[float], theirs: Sequence[float], confidence: float = CONFIDENCE
) -> Estimate:
    """The share by which our mean is above theirs."""
    return ratio(ours, theirs, confidence).less(1)


def _quantile(seeds: int, confidence: float) -> float:
    return float(stdtrit(seeds - 1, (1 + confidence) / 2))
