"""A running pool's chance of lasting, by figures that are refitted to the failures seen so far.

Given a window's severity `s`, a laser fails at an evenly drawn time, so it fails within a share `f`
of the window with chance `f s`. That relates a part of a window to the whole.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import bdtr, softmax

from lightloom.optics.lasers.beta_binomial import severity_rule
from lightloom.optics.lasers.fit import Interval, fit_one_level

ENOUGH_FAILURES = 10
_EDGE = 1e-9


@dataclass(frozen=True, slots=True)
class Refit:
    """`p` and `rho` for a whole window, with the 95% intervals that the failures allow."""

    p: float
    rho: float
    failures: int = 0
    pool_windows: float = 0.0
    p_interval: Interval = (0.0, 1.0)
    rho_interval: Interval = (0.0, 1.0)


def refit(
    pools: Sequence[tuple[float, Sequence[float]]], lasers: int, p: float, rho: float
) -> Refit:
    """Each pool is how long it has been watched and how long ago each failure was, in windows.

    With under `ENOUGH_FAILURES`, the given `p` and `rho` move only as far as into the intervals.
    """
    longest = max((watched for watched, _ in pools), default=0.0)
    if longest <= 0:
        return Refit(p, rho)
    # Equal spans of at most a window are laid back from now, so that the latest failures count.
    span, histogram = longest / math.ceil(longest), Counter[tuple[int, int]]()
    for watched, ages in pools:
        spans = round(watched / span)
        struck = Counter(at for age in ages if (at := int(age / span * (1 - _EDGE))) < spans)
        histogram.update((lasers, min(failed, lasers)) for failed in struck.values())
        histogram[lasers, 0] += spans - len(struck)
    fit = fit_one_level(+histogram)
    failures = sum(failed * count for (_, failed), count in histogram.items())

    def whole_p(of_span: float) -> float:
        return min(of_span / span, 1.0)

    def chosen(given: float, best: float | None, interval: Interval) -> float:
        enough = best is not None and failures >= ENOUGH_FAILURES
        return best or 0.0 if enough else min(max(given, interval[0]), interval[1])

    p_interval = whole_p(fit.p_interval[0]), whole_p(fit.p_interval[1])
    p = chosen(p, whole_p(fit.p), p_interval)

    def whole_rho(of_span: float) -> float:
        return min(of_span * (1 - span * p) / (span * max(1 - p, _EDGE)), 1.0)

    rho_interval = whole_rho(fit.rho_interval[0]), whole_rho(fit.rho_interval[1])
    rho = chosen(rho, fit.rho and whole_rho(fit.rho), rho_interval)
    return Refit(p, rho, failures, histogram.total() * span, p_interval, rho_interval)


@dataclass(frozen=True, slots=True)
class PoolOutlook:
    """A pool with `sound` lasers, `spare` more than it needs, which lost `failed` this window."""

    figures: Refit
    sound: int
    spare: int
    failed: int

    def chance(self, start: float, end: float = 1.0) -> float:
        """That no channel goes dark by `end`, as seen at `start`. Both are shares of the window."""
        if self.spare < 0:
            return 0.0
        p, rho = min(max(self.figures.p, _EDGE), 1 - _EDGE), min(self.figures.rho, 1 - _EDGE)
        severities, logs = severity_rule(p, rho, self.sound + self.failed)
        logs = logs + self.failed * np.log(severities) + self.sound * np.log1p(-start * severities)
        each = np.minimum((end - start) * severities / (1 - start * severities), 1.0)
        return min(float(softmax(logs) @ bdtr(self.spare, self.sound, each)), 1.0)

    def safe_until(self, start: float, target: float) -> float:
        """The last share of the window that it reaches from `start` with the chance `target`."""
        if self.spare < 0:
            return start
        if self.chance(start) >= target:
            return 1.0
        return float(brentq(lambda end: self.chance(start, end) - target, start, 1.0))
