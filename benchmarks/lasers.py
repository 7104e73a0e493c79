"""The laser fit against surpyval's and SciPy's, and sizing against itself at ten times the pool.

    python -m benchmarks.lasers DATA

DATA holds failure-logs/titan_gpus.csv. Times are CPU time, the best of several rounds. Each fit
starts from the same 14,400 counts. Ours includes both intervals; the peers give estimates alone.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy import optimize, stats
from surpyval.univariate import pooled_rate as surpyval_module

from lightloom.api.lasers import fit_lasers, size_lasers
from lightloom.optics.lasers import beta_binomial
from lightloom.optics.lasers.fit import fit_one_level

POOL_SIZE = 32
Shapes = tuple[float, float]


def cpu_s(work: Callable[[], object], rounds: int) -> float:
    times_s = []
    for _ in range(rounds):
        beta_binomial._gauss_jacobi.cache_clear()
        start_s = time.process_time()
        work()
        times_s.append(time.process_time() - start_s)
    return min(times_s)


def ours(counts: np.ndarray) -> Shapes:
    tallied = enumerate(np.bincount(counts).tolist())
    fit = fit_one_level({(POOL_SIZE, failed): count for failed, count in tallied if count})
    return beta_binomial.shapes(fit.p, fit.rho)


def surpyval(counts: np.ndarray) -> Shapes:
    """The estimate inside `pooled_rate(method="MLE")`, spared that function's bootstrap."""
    family, trials = surpyval_module._Binomial, np.full(len(counts), float(POOL_SIZE))
    location, log_shape, _ = surpyval_module._mle(family, counts.astype(float), trials)
    return family.params(location, log_shape)


def scipy(counts: np.ndarray) -> Shapes:
    bounds = {"n": (POOL_SIZE, POOL_SIZE), "a": (0.01, 10), "b": (1, 1_000)}

    def seeded(*arguments: object, **options: object) -> object:
        return optimize.differential_evolution(*arguments, **options, rng=0)

    found = stats.fit(stats.betabinom, counts, bounds, optimizer=seeded).params
    return found.a, found.b


def compare_fits(data: Path) -> bool:
    log = data / "failure-logs/titan_gpus.csv"

    def whole() -> object:
        return fit_lasers(log, pools=600, pool_size=POOL_SIZE, window="30d", start="2016-01-01")

    rows = whole().counts
    counts = np.repeat([row.failures for row in rows], [row.observed for row in rows])
    times_s, heights = {}, {}
    for fit in (ours, surpyval, scipy):
        heights[fit] = stats.betabinom.logpmf(counts, POOL_SIZE, *fit(counts)).sum()
        times_s[fit] = cpu_s(lambda fit=fit: fit(counts), 10 if fit is ours else 2)
        print(f"{fit.__name__:9} {times_s[fit] * 1e3:9.1f} ms, log-likelihood {heights[fit]:.8f}")
    peer_s, whole_s = min(times_s[surpyval], times_s[scipy]), cpu_s(whole, 3)
    print(f"fit: {peer_s / times_s[ours]:.0f} times as fast as the faster peer (target: 10)")
    print(f"with the file read and checked: {whole_s * 1e3:.0f} ms, {peer_s / whole_s:.0f} times")
    # SciPy's own log-likelihood, which judges all three, rounds at about this size.
    return peer_s >= 10 * times_s[ours] and heights[ours] >= max(heights.values()) - 1e-8


def compare_sizes() -> bool:
    met = True
    for name, model in {
        "stress point": {"p": 0.05, "rho": 0.15},
        "Titan's fit": {"p": 0.0072, "rho": 0.0132},
        "two levels": {"p": 0.05, "rho": 0.15, "module_size": 8, "rho_between": 0.02},
    }.items():
        small_s, large_s = (
            cpu_s(lambda n=n, model=model: size_lasers(channels=n, target=0.999, **model), 7)
            for n in (10_000, 100_000)
        )
        print(
            f"size, {name}: {small_s * 1e3:.1f} ms for 10,000 channels, {large_s * 1e3:.1f} ms for "
            f"100,000: {large_s / small_s:.1f} times (target: at most 15)"
        )
        met &= large_s <= 15 * small_s
    return met


if __name__ == "__main__":
    sys.exit(0 if compare_sizes() & compare_fits(Path(sys.argv[1])) else 1)
