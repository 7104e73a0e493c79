"""Failures summed over modules, which are independent once the pool's severity is known."""

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

from lightloom.arrays import Floats

# Chances this far below the largest are dropped from a convolution, to keep it short.
_NEGLIGIBLE = 1e-80
# A severity is skipped if a bound on what it adds is this many powers of e below the largest.
_SKIP_BELOW = 60.0


def sum_distribution(parts: list[tuple[Floats, int]]) -> Floats:
    """The distribution of a sum of independent counts: so many copies of each distribution.

    Convolution is direct. It only adds positive terms, so a far tail keeps its digits.
    """
    total = (0, np.ones(1))
    for chances, copies in parts:
        power = (0, chances)
        while copies:
            copies, odd = divmod(copies, 2)
            if odd:
                total = _convolve(total, power)
            if copies:
                power = _convolve(power, power)
    first, kept = total
    whole = np.zeros(1 + sum((len(chances) - 1) * copies for chances, copies in parts))
    whole[first : first + len(kept)] = kept
    return whole


def _convolve(one: tuple[int, Floats], other: tuple[int, Floats]) -> tuple[int, Floats]:
    chances = np.convolve(one[1], other[1])
    kept = np.flatnonzero(chances > _NEGLIGIBLE)
    return one[0] + other[0] + int(kept[0]), chances[kept[0] : kept[-1] + 1]


def excess_over(
    spares: int, modules: int, module_logs: Floats, log_weights: Floats
) -> tuple[float, float]:
    """The chance that more than `spares` lasers fail, and the mean number beyond `spares`.

    `module_logs` has one module's log distribution at each severity. Each is tilted until the
    pool's mean sits at `spares`. A short Fourier transform then gives the chances near there at
    full precision, however far into the tail that is, and the tilt is taken out again.
    """
    module_size = module_logs.shape[1] - 1
    failed = np.arange(module_size + 1)
    edge = spares + 0.5
    tilt, tilted, log_norm = _tilt_to_mean(module_logs, edge / modules)
    # Chernoff's bound on the side of the edge that does not hold the mean.
    log_bound = modules * log_norm - tilt * edge
    mostly_covered = tilt >= 0
    largest = (log_weights + np.where(mostly_covered, log_bound, 0)).max()
    needed = log_weights + log_bound > largest - _SKIP_BELOW

    far_chance, far_distance = np.zeros((2, len(tilt)))
    if needed.any():
        variance = modules * (tilted[needed] @ (failed - edge / modules) ** 2).max()
        reach = int(10 * variance**0.5) + 24 * module_size
        counts = np.arange(max(0, spares - reach), min(modules * module_size, spares + reach) + 1)
        length = next_fast_len(len(counts), real=True)
        wrapped = irfft(rfft(tilted[needed], length) ** modules, length)[:, counts % length]
        beyond = np.where(mostly_covered[needed, None], counts > edge, counts < edge)
        untilt = log_bound[needed, None] - np.abs(tilt[needed, None] * (counts - edge))
        chances = np.maximum(wrapped, 0) * np.exp(untilt) * beyond
        far_chance[needed] = chances.sum(axis=1)
        far_distance[needed] = chances @ np.abs(counts - spares)

    mean_excess = modules * (np.exp(module_logs) @ failed) - spares
    weights = np.exp(log_weights)
    return (
        float(weights @ np.where(mostly_covered, far_chance, 1 - far_chance)),
        float(weights @ np.where(mostly_covered, far_distance, mean_excess + far_distance)),
    )


def _tilt_to_mean(logs: Floats, mean: float) -> tuple[Floats, Floats, Floats]:
    """Bisect each row's exponential tilt. Return it, the tilted rows, and their log norms."""
    failed = np.arange(logs.shape[1])
    tilt, step = np.zeros(len(logs)), 512.0
    while True:
        raised = logs + tilt[:, None] * failed
        top = raised.max(axis=1)
        tilted = np.exp(raised - top[:, None])
        if step < 1e-5:
            norm = tilted.sum(axis=1)
            return tilt, tilted / norm[:, None], top + np.log(norm)
        tilt -= step * np.sign(tilted @ (failed - mean))
        step /= 2
