"""The distribution of failures, against exact arithmetic and simulation."""

import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from scipy import stats

from lightloom.optics.lasers.pool import (
    PoolModel,
    ceiling,
    draw_failures,
    failure_distribution,
    losses,
    lost_share,
)
from lightloom.seeds import stream
from tests.lasers import simulated


def exact_coverages(lasers, p, rho, most):
    """The textbook distribution function in mpmath, from 0 to `most` failures."""
    p, rho = mpmath.mpf(p), mpmath.mpf(rho)
    if rho == 1:
        return [1 - p] * (most + 1)
    a, b = (p * (1 - rho) / rho, (1 - p) * (1 - rho) / rho) if rho else (None, None)

    def chance(x):
        if rho == 0:
            return mpmath.binomial(lasers, x) * p**x * (1 - p) ** (lasers - x)
        return mpmath.binomial(lasers, x) * mpmath.beta(a + x, b + lasers - x) / mpmath.beta(a, b)

    # Gamma functions are slow, so they give only the first term and a check of the last.
    terms = [chance(0)]
    for x in range(most):
        odds = (a + x) / (b + (lasers - x - 1)) if rho else p / (1 - p)
        terms.append(terms[-1] * odds * (lasers - x) / (x + 1))
    assert abs(terms[-1] / chance(most) - 1) < 1e-45
    return np.cumsum(terms)


def grid_errors(points):
    """Relative errors of the shortfall, and the shortfalls, over a seeded grid."""
    random = stream(0, "mpmath grid")
    for index in range(points):
        p = (1e-6, 0.5, simulated.log_uniform(random, 1e-6, 0.5))[min(index % 7, 2)]
        rhos = (0, 1, 1 - 1e-9, random.random(), simulated.log_uniform(random, 1e-16, 1e-4))
        rho = (*rhos, simulated.log_uniform(random, 1e-4, 1))[index % 6]
        lasers = 10_000 if index % 11 == 0 else int(simulated.log_uniform(random, 2, 3_000))
        model = PoolModel(p, rho)
        # The code under test only picks where to look: anywhere, and at the deepest tail.
        tails = np.cumsum(failure_distribution(model, lasers)[:0:-1])[::-1]
        deepest = max(int((tails > 1e-31).sum()) - 1, 0)
        covered = exact_coverages(lasers, p, rho, deepest)
        for spares in (int(random.integers(deepest + 1)), deepest):
            exact = 1 - covered[spares]
            yield abs(losses(model, lasers - spares, spares).shortfall / exact - 1), exact


def test_shortfall_is_within_a_billionth_of_mpmath():
    with mpmath.workdps(80):
        errors, shortfalls = zip(*grid_errors(210), strict=True)
    assert max(errors) < 1e-9
    assert min(shortfalls) < 1e-30


@pytest.mark.parametrize(
    ("spares", "p", "rho", "shortfall", "figures"),
    [(4, 0.05, 1e-15, 0.03236270726, 1e-9), (8, 1e-4, 1e-6, 3.869179e-28, 1e-6)],
)
def test_a_tiny_correlation_or_tail_keeps_its_digits(spares, p, rho, shortfall, figures):
    found = losses(PoolModel(p, rho), 32, spares).shortfall
    assert found == pytest.approx(shortfall, rel=figures, abs=0)


@pytest.mark.parametrize("modules", [{}, {"module_size": 4, "rho_between": 0}, {"enclosures": 2}])
@pytest.mark.parametrize("rho", [0, 0.3, 1])
def test_lasers_that_never_or_always_fail_give_the_limits(rho, modules):
    assert losses(PoolModel(0, rho, **modules), 32, 4).shortfall == 0
    certain = losses(PoolModel(1, rho, **modules), 32, 4)
    assert (certain.shortfall, certain.dark_share) == (1, 1)
    assert draw_failures(PoolModel(1, rho, **modules), 36, 3, stream(0, "t")).tolist() == [36] * 3
    assert not draw_failures(PoolModel(0, rho, **modules), 36, 3, stream(0, "t")).any()


def test_no_correlation_is_binomial_and_full_correlation_is_all_or_nothing():
    binomial = stats.binom.pmf(range(37), 36, 0.05)
    assert failure_distribution(PoolModel(0.05, 0), 36) == pytest.approx(binomial, rel=1e-11, abs=0)
    assert failure_distribution(PoolModel(0.05, 1), 36).tolist() == [0.95, *[0] * 35, 0.05]


def exact_two_level(p, between, own, module_size, modules):
    """Expand the pool's chances as polynomials in the severity; average with the beta's moments."""

    def times(one, other):
        product = {}
        for (failed, power), left in one.items():
            for (more, higher), right in other.items():
                key = failed + more, power + higher
                product[key] = product.get(key, 0) + left * right
        return product

    odds, module = own / (1 - own), {}
    for failed in range(module_size + 1):
        scale = math.comb(module_size, failed) / math.prod(1 + i * odds for i in range(module_size))
        term = {(failed, 0): scale}
        for i in range(failed):
            term = times(term, {(0, 0): i * odds, (0, 1): 1})
        for i in range(module_size - failed):
            term = times(term, {(0, 0): 1 + i * odds, (0, 1): -1})
        module |= term
    pool = {(0, 0): 1}
    for _ in range(modules):
        pool = times(pool, module)
    odds, chances = between / (1 - between), [0] * (module_size * modules + 1)
    for (failed, power), factor in pool.items():
        chances[failed] += factor * math.prod((p + i * odds) / (1 + i * odds) for i in range(power))
    return chances


@pytest.mark.parametrize("p", ["1e-5", "0.05", "0.9"])
@pytest.mark.parametrize(
    ("between", "own"), [("0", "0.1"), ("1e-12", "1e-3"), ("0.02", "0.3"), ("0.95", "0.999")]
)
def test_two_levels_match_exact_fractions(p, between, own):
    p, between, own = Fraction(p), Fraction(between), Fraction(own)
    exact = exact_two_level(p, between, own, 4, 5)
    model = PoolModel(float(p), float(between + (1 - between) * own), 4, float(between))
    assert failure_distribution(model, 20) == pytest.approx(
        list(map(float, exact)), rel=1e-8, abs=0
    )
    for spares in (0, 4, 11, 19):
        lost, tail = losses(model, 20 - spares, spares), exact[spares + 1 :]
        dark = sum(count * chance for count, chance in enumerate(tail, 1)) / (20 - spares)
        assert lost.shortfall == pytest.approx(float(sum(tail)), rel=1e-8, abs=0)
        assert lost.dark_share == pytest.approx(float(dark), rel=1e-8, abs=0)


@pytest.mark.parametrize("enclosures", [1, 3])
def test_two_levels_agree_with_monte_carlo(enclosures):
    windows = 60_000
    failed = simulated.failed_lasers(
        stream(0, "monte carlo"), (windows, enclosures, 6 // enclosures, 8), 0.05, 0.15, 0.04
    ).sum(axis=(1, 2, 3))
    for spares in (0, 8, 16):
        lost = losses(PoolModel(0.05, 0.15, 8, 0.04, enclosures), 48 - spares, spares)
        dark = np.maximum(failed - spares, 0) / (48 - spares)
        for ours, drawn in ((lost.shortfall, dark > 0), (lost.dark_share, dark)):
            assert abs(ours - drawn.mean()) < 4 * drawn.std() / windows**0.5


@pytest.mark.parametrize(
    ("channels", "spares", "p", "rho"),
    [
        (32, 8, 0.05, 0.15),
        (9_000, 1_000, 0.01, 0.002),
        (4_000, 80, 1e-6, 0.5),
        (800, 800, 0.5, 1e-9),
    ],
)
@pytest.mark.parametrize("apart", [0, 1e-14])
def test_equal_correlations_give_the_one_level_model(channels, spares, p, rho, apart):
    # Correlations a hair apart take the two-level path, which equal ones have no need of.
    one = losses(PoolModel(p, rho), channels, spares)
    two = losses(PoolModel(p, rho + apart, 8, rho), channels, spares)
    assert two.shortfall == pytest.approx(one.shortfall, rel=1e-8, abs=0)
    assert two.dark_share == pytest.approx(one.dark_share, rel=1e-8, abs=0)


def test_independent_modules_that_fail_whole_are_binomial():
    found = losses(PoolModel(0.01, 1, 8, 0), 64, 16).shortfall
    assert found == pytest.approx(stats.binom.sf(2, 10, 0.01))


MODELS = [
    PoolModel(0.05, 0.15),
    PoolModel(0.05, 0.15, 8, 0.02),
    PoolModel(0.05, 1, 8, 0.1),
    PoolModel(0.05, 0.2, 4, 0.1, enclosures=3),
    PoolModel(0.05, 0.2, enclosures=3),
]


@pytest.mark.parametrize("model", MODELS)
def test_seeded_draws_repeat_and_lose_what_the_model_says(model):
    drawn = draw_failures(model, 40, 100_000, stream(1, "lasers"))
    assert (drawn == draw_failures(model, 40, 100_000, stream(1, "lasers"))).all()
    for loss in ("window", "channels"):
        lost = lost_share(drawn, 32, 8, loss)
        assert abs(lost.mean() - losses(model, 32, 8).counted(loss)) < 4 * lost.std() / 100_000**0.5


@pytest.mark.parametrize("model", MODELS)
def test_the_variance_is_that_of_the_distribution(model):
    spread = failure_distribution(model, 40) @ (np.arange(41) - 40 * model.p) ** 2
    assert model.variance(40) == pytest.approx(spread)


@pytest.mark.parametrize("model", MODELS)
def test_a_large_pool_nears_the_ceiling(model):
    channels = 4_800 if model.enclosures > 1 else 48_000
    coverage = 1 - losses(model, channels, channels // 6).shortfall
    assert coverage == pytest.approx(ceiling(model, 48, 8), abs=1e-3)
