import numpy as np
import pytest
from scipy.stats import betabinom

from lightloom.optics.lasers.outlook import PoolOutlook, Refit, refit

P, RHO, LASERS = 0.04, 0.05, 36
SHAPES = P * (1 - RHO) / RHO, (1 - P) * (1 - RHO) / RHO


def failure_times(pools):
    """For each pool and laser, when in the window it fails, or a time past 1."""
    random = np.random.default_rng(0)
    severities = random.beta(*SHAPES, (pools, 1))
    return np.where(random.random((pools, LASERS)) < severities, random.random((pools, LASERS)), 9)


def test_a_new_pool_lasts_as_the_beta_binomial_says():
    found = PoolOutlook(Refit(P, RHO), LASERS, 4, 0).chance(0)
    assert found == pytest.approx(betabinom.cdf(4, LASERS, *SHAPES))


@pytest.mark.parametrize("failed", [0, 1, 3])
def test_the_chance_in_mid_window_is_that_of_drawn_pools_with_the_same_past(failed):
    times = failure_times(60_000)
    alike = times[(times < 0.4).sum(1) == failed]
    outlook = PoolOutlook(Refit(P, RHO), LASERS - failed, 4 - failed, failed)
    assert outlook.chance(0.4) == pytest.approx(((alike < 1).sum(1) <= 4).mean(), abs=0.025)
    end = outlook.safe_until(0.4, 0.995)
    assert ((alike < end).sum(1) <= 4).mean() == pytest.approx(0.995, abs=0.004)


@pytest.mark.parametrize("watched", [0.3, 1.0])
def test_a_refit_finds_the_figures_of_a_whole_window_from_a_part_of_one(watched):
    pools = [(watched, (watched - row[row < watched]).tolist()) for row in failure_times(4_000)]
    found = refit(pools, LASERS, 0.0008, 0.01)
    assert (found.p, found.rho) == (pytest.approx(P, rel=0.06), pytest.approx(RHO, rel=0.15))
    assert found.p_interval[0] < P < found.p_interval[1]
    assert found.pool_windows == pytest.approx(4_000 * watched)


def test_few_failures_move_the_given_figures_only_where_they_rule_them_out():
    early = refit([(0.001, [0.0])] + [(0.001, [])] * 30, LASERS, 0.0008, 0.01)
    assert (early.p, early.rho, early.failures) == (0.0008, 0.01, 1)
    # With none struck of 3,000 pool-windows, the rule of three bounds the chance.
    assert refit([(100.0, [])] * 30, LASERS, P, RHO).p == pytest.approx(3 / 3_000, rel=0.01)
