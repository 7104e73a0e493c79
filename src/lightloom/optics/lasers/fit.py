"""Maximum likelihood for p and rho, with 95% profile-likelihood intervals."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.special import betaincinv, chdtrc, chdtri, expit, gammaln, logit

from lightloom.arrays import Counts, Floats
from lightloom.limits import Limit
from lightloom.optics.lasers.beta_binomial import log_count_distributions, severity_rule
from lightloom.optics.lasers.history import Tally

Interval = tuple[float, float]
Histogram = Mapping[tuple[int, int], int]
"""How many pool-windows had each size and number of failures."""

TWO_LEVEL_FITTED = Limit("lasers in a pool that is fitted at two levels", 4_096)

# An interval holds the values whose best log-likelihood is within this of the peak.
_DROP = float(chdtri(1, 0.05)) / 2
# Searches run over log odds. Past this, a share counts as 0 or 1.
_EDGE = 30.0


@dataclass(frozen=True, slots=True)
class Fit:
    """Estimates and their intervals. `rho` is None if the log cannot tell it."""

    p: float
    p_interval: Interval
    rho: float | None
    rho_interval: Interval
    log_likelihood: float | None = None
    independence_p_value: float | None = None
    rho_between: float | None = None
    rho_between_interval: Interval | None = None
    module_effect_p_value: float | None = None


class _OneLevel:
    """The log-likelihood as a sum over draws from Polya's urn, whose cost ignores the log's length.

    With `odds = rho / (1 - rho)`, x failures among n have a chance in proportion to the product of
    `p + i odds` for i < x and `1 - p + i odds` for i < n - x, over that of `1 + i odds` for i < n.
    """

    def __init__(self, histogram: Histogram) -> None:
        sizes, failed = np.array(list(histogram)).T
        weights = np.array(list(histogram.values()), dtype=np.float64)

        def more_than(counts: Counts) -> Floats:
            above: Floats = np.bincount(counts, weights)[:0:-1].cumsum(dtype=np.float64)[::-1]
            return above

        groups = [more_than(failed), more_than(sizes - failed), -more_than(sizes)]
        lengths = [len(group) for group in groups]
        self._times = np.concatenate(groups)
        self._draws = np.concatenate([np.arange(float(length)) for length in lengths])
        self._slopes = np.repeat([1.0, -1.0, 0.0], lengths)
        self._bases = np.repeat([0.0, 1.0, 1.0], lengths)
        self._p_times, self._odds_times = self._times * self._slopes, self._times * self._draws
        ways = gammaln(sizes + 1) - gammaln(failed + 1) - gammaln(sizes - failed + 1)
        self._constant = float(weights @ ways)

    def _factors(self, p_logit: float, rho_logit: float) -> Floats:
        p = 1 / (1 + math.exp(-p_logit))
        factors: Floats = self._bases + self._slopes * p + self._draws * math.exp(rho_logit)
        return factors

    def at(self, p_logit: float, rho_logit: float) -> float:
        return self._constant + float(self._times @ np.log(self._factors(p_logit, rho_logit)))

    def rho_score(self, p_logit: float, rho_logit: float) -> float:
        score = float((self._odds_times / self._factors(p_logit, rho_logit)).sum())
        return score * (1 + math.exp(rho_logit))

    def best_p(self, rho_logit: float) -> float:
        def score(p_logit: float) -> float:
            slope = float((self._p_times / self._factors(p_logit, rho_logit)).sum())
            return slope / math.cosh(p_logit / 2) ** 2

        return _summit(score, -_EDGE, _EDGE)

    def best_rho(self, p_logit: float) -> float:
        return _summit(lambda rho_logit: self.rho_score(p_logit, rho_logit), -_EDGE, _EDGE)

    def profile_p(self, p_logit: float) -> float:
        return self.at(p_logit, self.best_rho(p_logit))

    def profile_rho(self, rho_logit: float) -> float:
        return self.at(self.best_p(rho_logit), rho_logit)


def _summit(slope: Callable[[float], float], low: float, high: float) -> float:
    """Where a function with this slope, rising and then falling, is highest."""
    if slope(low) <= 0:
        return low
    if slope(high) >= 0:
        return high
    return float(brentq(slope, low, high, xtol=1e-10))


def _share(log_odds: float) -> float:
    return float(log_odds > 0) if abs(log_odds) >= _EDGE else float(expit(log_odds))


def _interval(profile: Callable[[float], float], best: float, peak: float) -> Interval:
    """Step out from the log odds `best` each way, until `profile` has dropped far enough."""

    def margin(log_odds: float) -> float:
        # The root of the drop is nearly straight, so its crossing takes few steps to find.
        return math.sqrt(_DROP) - math.sqrt(max(peak - profile(log_odds), 0))

    def end(edge: float) -> float:
        inner, stride = best, math.copysign(0.25, edge)
        while inner != edge:
            outer = min(max(inner + stride, -_EDGE), _EDGE)
            if margin(outer) < 0:
                return _share(float(brentq(margin, inner, outer, xtol=1e-6)))
            inner, stride = outer, 3 * stride
        return _share(edge)

    return end(-_EDGE), end(_EDGE)


def _boundary_p_value(gain: float, parameters: int = 1) -> float:
    """A likelihood-ratio test of correlations at 0, their boundary (Self and Liang, 1987).

    For two parameters this is the bound that holds however their estimates are correlated.
    """
    if gain < 1e-6:
        return 1.0
    fewer = chdtrc(parameters - 1, 2 * gain) if parameters > 1 else 0.0
    return float(fewer + chdtrc(parameters, 2 * gain)) / 2


def fit_one_level(histogram: Histogram) -> Fit:
    """Fit a beta-binomial to pool-windows of any sizes."""
    shared = [(size, failed, count) for (size, failed), count in histogram.items() if size > 1]
    failures = sum(failed * count for _, failed, count in shared)
    survivors = sum((size - failed) * count for size, failed, count in shared)
    if failures < 2 or survivors < 2:
        return _bound_p(histogram)
    likelihood = _OneLevel(histogram)
    # Pools of unequal size can give two peaks, so a scan chooses the one to climb.
    scan = [-_EDGE, *np.arange(-14.0, 7.0, 2.0).tolist(), _EDGE]
    heights = [likelihood.profile_rho(rho_logit) for rho_logit in scan]
    top = int(np.argmax(heights))
    rho_logit = _summit(
        lambda rho_logit: likelihood.rho_score(likelihood.best_p(rho_logit), rho_logit),
        scan[max(top - 1, 0)],
        scan[min(top + 1, len(scan) - 1)],
    )
    if all(failed in (0, size) for size, failed in histogram):
        rho_logit = _EDGE
    p_logit = likelihood.best_p(rho_logit)
    peak = likelihood.at(p_logit, rho_logit)
    return Fit(
        p=_share(p_logit),
        p_interval=_interval(likelihood.profile_p, p_logit, peak),
        rho=_share(rho_logit),
        rho_interval=_interval(likelihood.profile_rho, rho_logit, peak),
        log_likelihood=peak,
        independence_p_value=_boundary_p_value(peak - heights[0]),
    )


def _bound_p(histogram: Histogram) -> Fit:
    """Clopper and Pearson's exact bounds, on pool-windows, so that they hold whatever rho is.

    A pool has some failure with a chance of at least p, and fails whole with one of at most p.
    """
    total = sum(histogram.values())
    struck = sum(count for (_, failed), count in histogram.items() if failed)
    wiped = sum(count for (size, failed), count in histogram.items() if failed == size)
    tail = 0.025 if wiped and struck < total else 0.05
    low = float(betaincinv(wiped, total - wiped + 1, tail)) if wiped else 0.0
    high = float(betaincinv(struck + 1, total - struck, 1 - tail)) if struck < total else 1.0
    failures = sum(failed * count for (_, failed), count in histogram.items())
    p = failures / sum(size * count for (size, _), count in histogram.items())
    return Fit(p, (min(low, p), max(high, p)), None, (0.0, 1.0))


class _TwoLevel:
    """The log-likelihood of failures by module, averaged over the pool's severity.

    Row i of `patterns` says how many modules lost 0, 1, ... lasers in `counts[i]` pool-windows.
    """

    def __init__(self, patterns: Counts, counts: Counts) -> None:
        self._patterns, self._counts = patterns.astype(np.float64), counts.astype(np.float64)
        self._module_size = patterns.shape[1] - 1
        self._lasers = int(patterns.sum(axis=1).max()) * self._module_size

    def at(self, p: float, rho_between: float, module_rho: float) -> float:
        almost_one = float(expit(_EDGE))
        severities, log_weights = severity_rule(p, min(rho_between, almost_one), self._lasers)
        modules = log_count_distributions(
            self._module_size, severities, min(module_rho, almost_one)
        )
        logs = self._patterns @ modules.T + log_weights
        top = logs.max(axis=1)
        return float(self._counts @ (top + np.log(np.exp(logs - top[:, None]).sum(axis=1))))


def fit_two_level(counted: Tally, module_size: int, one_level: Fit) -> Fit:
    """Fit both correlations. `one_level` is the fit of the same log without its modules."""
    TWO_LEVEL_FITTED.check(int(counted.fleet.sizes.max()), "--module-size")
    if one_level.rho is None:
        return replace(one_level, rho_between_interval=(0.0, 1.0))
    patterns, counts = counted.module_patterns(module_size)
    likelihood = _TwoLevel(patterns, counts)
    failures = float(counts @ patterns @ np.arange(module_size + 1))
    # A correlation is searched as log(1 + odds / knee): straight near 0, which it may reach, and
    # logarithmic above the least value that the log can tell from 0.
    knee = max(one_level.p, 1 / failures) / 4
    p_bounds, rho_bounds = (-_EDGE, _EDGE), (0.0, 20 - math.log(knee))

    def correlation(searched: float) -> float:
        odds = knee * math.expm1(searched)
        return odds / (1 + odds)

    def searched(rho: float) -> float:
        return min(math.log1p(rho / max(1 - rho, 1e-12) / knee), rho_bounds[1])

    def climb(
        height: Callable[..., float], start: list[float], bounds: list[Interval]
    ) -> tuple[float, list[float]]:
        def depth(point: Floats) -> float:
            return -height(*point.tolist()) / failures

        found = minimize(depth, start, method="SLSQP", bounds=bounds, tol=1e-7 / failures)
        return -float(found.fun) * failures, found.x.tolist()

    def free(p_logit: float, between: float, own: float) -> float:
        return likelihood.at(float(expit(p_logit)), correlation(between), correlation(own))

    flat = [float(logit(one_level.p)), searched(one_level.rho), 0.0]
    starts = [flat, [flat[0], flat[1] / 2, searched(max(one_level.rho, 0.1))]]
    peak, best = max(climb(free, start, [p_bounds, rho_bounds, rho_bounds]) for start in starts)
    p_logit, between, own = (0.0 if abs(value) < 1e-9 else value for value in best)
    rho_between = correlation(between)
    rho = rho_between + (1 - rho_between) * correlation(own)

    def profile_p(fixed: float) -> float:
        return climb(lambda *rest: free(fixed, *rest), [between, own], [rho_bounds] * 2)[0]

    def profile_between(fixed: float) -> float:
        def height(p_logit: float, own: float) -> float:
            return likelihood.at(float(expit(p_logit)), _share(fixed), correlation(own))

        return climb(height, [p_logit, own], [p_bounds, rho_bounds])[0]

    def profile_rho(fixed: float) -> float:
        total = float(expit(fixed))

        def height(p_logit: float, between: float) -> float:
            shared = min(correlation(between), total)
            return likelihood.at(float(expit(p_logit)), shared, (total - shared) / (1 - shared))

        most = searched(total)
        return climb(height, [p_logit, min(between, most)], [p_bounds, (0.0, most)])[0]

    def around(profile: Callable[[float], float], share: float) -> Interval:
        return _interval(profile, float(np.clip(logit(share), -_EDGE, _EDGE)), peak)

    failed_share = failures / float(counts @ patterns.sum(axis=1)) / module_size
    return Fit(
        p=_share(p_logit),
        p_interval=_interval(profile_p, p_logit, peak),
        rho=rho,
        rho_interval=around(profile_rho, rho),
        log_likelihood=peak,
        independence_p_value=_boundary_p_value(peak - likelihood.at(failed_share, 0, 0), 2),
        rho_between=rho_between,
        rho_between_interval=around(profile_between, rho_between),
        module_effect_p_value=_boundary_p_value(peak - free(*flat)),
    )
