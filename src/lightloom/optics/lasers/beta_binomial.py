"""The beta-binomial, written in its mean `p` and correlation `rho`.

The usual shapes, `a = p(1-rho)/rho` and `b = (1-p)(1-rho)/rho`, grow without bound as rho nears 0,
and differences of their log-gammas then lose every digit. Nothing here takes such a difference.
"""

from functools import lru_cache

import numpy as np
from scipy.linalg import eigvalsh_tridiagonal

from lightloom.arrays import Floats

# Below this, a severity differs from its mean by less than any pool can show.
NO_CORRELATION = 1e-20
# Long arrays are worked in blocks that stay in the processor's cache.
_BLOCK = 4_096
_LOG_LEAST = -750.0


def shapes(p: float, rho: float) -> tuple[float, float]:
    """The shapes of the beta with mean `p` and correlation `rho`, both strictly inside 0 to 1."""
    return p * (1 - rho) / rho, (1 - p) * (1 - rho) / rho


def count_distribution(units: int, p: float, rho: float) -> Floats:
    """The chance that exactly 0, 1, ... `units` fail, each to nearly full relative precision."""
    if rho == 1 or p in (0, 1) or units == 0:
        chances = np.zeros(units + 1)
        chances[0] += 1 - p
        chances[-1] += p
        return chances
    odds = rho / (1 - rho)

    def log_ratios(failed: Floats) -> Floats:
        """From Polya's urn: the log of the chance of one more failure, over that of `failed`."""
        rest = units - 1 - failed
        return np.log((p + failed * odds) / (1 - p + rest * odds) * ((rest + 1) / (failed + 1)))

    # A chance that falls steadily, and is already below the least float, ends the work early.
    blocks, height, peak = [], 0.0, 0.0
    for first in range(0, units, _BLOCK):
        blocks.append(log_ratios(np.arange(first, min(first + _BLOCK, units), dtype=np.float64)))
        height += float(blocks[-1].sum())
        peak = max(peak, height)
        if height < peak + _LOG_LEAST and 1 - p >= odds:
            break
    steps = np.concatenate(blocks)
    chances = np.zeros(units + 1)
    logs = chances[: len(steps) + 1]
    np.cumsum(steps, out=logs[1:])
    # Summed again outward from the mode, the terms that matter carry no large partial sum's error.
    if mode := int(logs.argmax()):
        logs[mode] = 0
        np.cumsum(steps[mode:], out=logs[mode + 1 :])
        logs[:mode] = -np.cumsum(steps[:mode][::-1])[::-1]
    np.exp(logs, out=logs)
    logs /= logs.sum()
    return chances


def log_count_distributions(units: int, severities: Floats, rho: float) -> Floats:
    """The log of `count_distribution` for a few units: one row for each mean, with rho below 1."""
    before = np.arange(units)
    added = before * (rho / (1 - rho))
    logs = np.zeros((len(severities), units + 1))
    logs[:, 1:] += np.log(severities[:, None] + added).cumsum(axis=1)
    logs[:, :-1] += np.log(1 - severities[:, None] + added).cumsum(axis=1)[:, ::-1]
    logs[:, 1:] += np.log((units - before) / (before + 1)).cumsum()
    logs -= np.log1p(added).sum()
    return logs


def severity_rule(p: float, rho: float, lasers: int) -> tuple[Floats, Floats]:
    """Severities and log weights that average, over the beta, any chance in a pool of `lasers`.

    Such a chance is a polynomial of degree `lasers` in the severity, so Gauss's rule is exact with
    half as many nodes. In a large pool its terms of degree d fall as exp(-d^2 / 2 lasers), and far
    fewer nodes reach rounding error.
    """
    if rho < NO_CORRELATION:
        return np.array([p]), np.zeros(1)
    return _gauss_jacobi(p, rho, min(lasers // 2 + 1, 32 * (2 + int(lasers**0.5 / 7))))


@lru_cache(maxsize=64)
def _gauss_jacobi(p: float, rho: float, nodes: int) -> tuple[Floats, Floats]:
    # SciPy's `roots_jacobi` overflows for shapes past about a thousand, so the recurrence is built
    # from the beta's canonical moments, which all lie between 0 and 1.
    a, b = shapes(p, rho)
    order = np.arange(nodes)
    odd_total, even_total = a + b + 2 * order, a + b + 2 * order + 1
    moments = np.column_stack([(a + order) / odd_total, (order + 1) / even_total]).ravel()
    rests = np.column_stack([(b + order) / odd_total, (a + b + order) / even_total]).ravel()
    chain = np.concatenate([[0, moments[0]], rests[:-1] * moments[1:]])
    diagonal = chain[:-1:2] + chain[1::2]
    beside = np.sqrt(chain[1:-2:2] * chain[2:-1:2])
    severities = eigvalsh_tridiagonal(diagonal, beside)
    # Christoffel's sum keeps the digits of tiny weights, which eigenvectors would lose.
    previous, current, squares = np.zeros(nodes), np.ones(nodes), np.ones(nodes)
    with np.errstate(over="ignore", invalid="ignore"):
        back = 0.0
        for centre, forward in zip(diagonal.tolist(), beside.tolist(), strict=False):
            previous, current = (
                current,
                ((severities - centre) * current - back * previous) / forward,
            )
            squares += current * current
            back = forward
    kept = np.isfinite(squares)
    log_weights = -np.log(squares[kept] * (1 / squares[kept]).sum())
    return np.clip(severities[kept], 1e-300, 1 - 1e-16), log_weights


def draw_severities(random: np.random.Generator, means: Floats, rho: float) -> Floats:
    """Draw one severity around each of `means`."""
    if rho < NO_CORRELATION:
        return means
    if rho == 1:
        return (random.random(means.shape) < means).astype(np.float64)
    scale, least = (1 - rho) / rho, np.finfo(np.float64).tiny
    drawn = random.beta(np.maximum(means * scale, least), np.maximum((1 - means) * scale, least))
    return np.where((means == 0) | (means == 1), means, drawn)
