"""Estimates, intervals and checks, on real and simulated logs."""

import math
from datetime import timedelta

import numpy as np
import pytest
from scipy import optimize, stats
from scipy.special import roots_jacobi

from lightloom.api.lasers import fit_lasers, size_lasers
from lightloom.optics.lasers.fit import fit_one_level, fit_two_level
from lightloom.seeds import stream
from tests.lasers import simulated

YEAR = {"window": "30d", "start": "2024-01-01", "end": "2024-12-26"}
SHAPE = (150, 12, 4, 8)
DROP = stats.chi2.ppf(0.95, 1) / 2


def fit_year(log, **options):
    return fit_lasers(log, **{"pools": 150, "pool_size": 32, **YEAR, **options})


def year_log(p=0.01, rho=0.02, rho_between=None):
    random = stream(0, "year")
    return simulated.table(random, simulated.failed_lasers(random, SHAPE, p, rho, rho_between))


def warned(fit, words):
    return any(words in warning for warning in fit.warnings)


def scipy_height(histogram, p, rho):
    sizes, failed = np.array(list(histogram)).T
    logs = stats.betabinom.logpmf(failed, sizes, p * (1 - rho) / rho, (1 - p) * (1 - rho) / rho)
    return logs @ list(histogram.values())


def highest(height, low, high):
    options = {"bounds": (low, high), "method": "bounded", "options": {"xatol": 1e-10}}
    return -optimize.minimize_scalar(lambda x: -height(x), **options).fun


def test_titan_gives_the_known_rate_and_correlation(cli, data):
    log = data / "failure-logs/titan_gpus.csv"
    options = "--pools 600 --pool-size 32 --window 30d --start 2016-01-01 --json"
    outcome = cli("lasers", "fit", log, *options.split())
    fit = outcome.json
    assert fit["p"] == pytest.approx(0.007203, abs=5e-7)
    assert fit["rho"] == pytest.approx(0.013245, abs=5e-7)
    assert fit["failures"] + sum(fit["skipped"].values()) == 3_998
    assert "drifts" in outcome.err
    assert "Tuesdays" in outcome.err


def test_the_peak_and_both_intervals_are_where_scipy_puts_them():
    random = stream(0, "unequal pools")
    histogram = simulated.histogram(simulated.failed_lasers(random, (20, 12, 2, 8), 0.02, 0.05))
    histogram += simulated.histogram(simulated.failed_lasers(random, (5, 12, 8, 8), 0.02, 0.05))
    fit = fit_one_level(histogram)
    peak = highest(lambda p: highest(lambda r: scipy_height(histogram, p, r), 1e-4, 0.5), 1e-3, 0.1)
    assert fit.log_likelihood == pytest.approx(peak, abs=1e-6)
    assert scipy_height(histogram, fit.p, fit.rho) == pytest.approx(peak, abs=1e-6)
    for p, rho in zip(fit.p_interval, fit.rho_interval, strict=True):
        along_rho = highest(lambda r, p=p: scipy_height(histogram, p, r), 1e-4, 0.5)
        along_p = highest(lambda p, rho=rho: scipy_height(histogram, p, rho), 1e-3, 0.1)
        assert [peak - along_rho, peak - along_p] == pytest.approx([DROP, DROP], abs=1e-4)


def test_intervals_hold_the_truth_93_to_97_times_in_100():
    random, held = stream(0, "intervals"), []
    for _ in range(1_000):
        p, rho, shape = simulated.random_fleet(random, 30, 1_000)
        fit = fit_one_level(simulated.histogram(simulated.failed_lasers(random, shape, p, rho)))
        (p_low, p_high), (rho_low, rho_high) = fit.p_interval, fit.rho_interval
        held.append([p_low <= p <= p_high, rho_low <= rho <= rho_high])
    assert np.mean(held, axis=0) == pytest.approx([0.95, 0.95], abs=0.02)


def test_independent_failures_are_called_correlated_about_once_in_20():
    random = stream(0, "independent")
    logs = (simulated.failed_lasers(random, (30, 12, 4, 8), 0.03, 0) for _ in range(300))
    fits = [fit_one_level(simulated.histogram(failed)) for failed in logs]
    assert 0.02 < np.mean([fit.independence_p_value < 0.05 for fit in fits]) < 0.08


def test_correlation_at_either_limit_is_fitted_as_the_limit():
    apart = fit_one_level({(8, 0): 90, (8, 1): 10})
    assert (apart.rho, apart.rho_interval[0], apart.independence_p_value) == (0, 0, 1)
    assert apart.p == pytest.approx(10 / 800)
    together = fit_one_level({(8, 0): 90, (8, 8): 10})
    assert (together.rho, together.rho_interval[1]) == (1, 1)
    assert together.p == pytest.approx(0.1)


def test_pools_of_one_give_the_exact_binomial_interval():
    fit = fit_one_level({(1, 0): 90, (1, 1): 10})
    assert fit.rho is None
    assert fit.p_interval == pytest.approx(tuple(stats.binomtest(10, 100).proportion_ci()))


def test_the_two_level_peak_and_intervals_are_where_scipy_puts_them():
    random = stream(0, "two levels")
    failed = simulated.failed_lasers(random, (60, 12, 3, 4), 0.05, 0.2, 0.06)
    counted = simulated.counted(random, failed)
    fit = fit_two_level(counted, 4, fit_one_level(counted.histogram()))
    rows, counts = np.unique(np.sort(failed.sum(axis=3).reshape(-1, 3)), axis=0, return_counts=True)

    def height(p, rho, between):
        scale, own = (1 - between) / between, (1 - rho) / (rho - between)
        nodes, weights = roots_jacobi(8, (1 - p) * scale - 1, p * scale - 1)
        mean = (nodes[:, None] + 1) / 2
        module = stats.betabinom.pmf(np.arange(5), 4, mean * own, (1 - mean) * own)
        return counts @ np.log(weights / weights.sum() @ module[:, rows].prod(axis=2))

    best = [fit.p, fit.rho, fit.rho_between]

    def climb(fixed):
        def depth(logs):
            return -height(*(fixed.get(at, best[at] * math.exp(logs[at])) for at in range(3)))

        return -optimize.minimize(depth, [0, 0, 0], bounds=[(-0.3, 0.3)] * 3).fun

    assert fit.log_likelihood == pytest.approx(climb({}), abs=1e-4)
    for at, interval in enumerate([fit.p_interval, fit.rho_interval, fit.rho_between_interval]):
        drops = [fit.log_likelihood - climb({at: end}) for end in interval]
        assert drops == pytest.approx([DROP, DROP], abs=1e-3)


def test_a_two_level_log_shows_its_module_effect_and_a_flat_one_does_not():
    fit = fit_year(year_log(0.02, 0.1, 0.02), module_size=8)
    assert (fit.rho, fit.rho_between) == pytest.approx((0.1, 0.02), rel=0.3)
    assert fit.module_effect_p_value < 1e-6
    assert fit_year(year_log(), module_size=8).module_effect_p_value > 0.05


def test_a_log_that_follows_the_model_draws_no_warning():
    assert fit_year(year_log()).warnings == []


@pytest.mark.parametrize("failures", [0, 1])
@pytest.mark.parametrize("module_size", [None, 8])
def test_a_log_with_under_two_failures_only_bounds_p(failures, module_size):
    log = {"time": ["2024-03-01"] * failures, "pool": ["a"] * failures, "module": ["m"] * failures}
    fit = fit_year(log, channels=32, target=0.9, module_size=module_size)
    assert (fit.rho, fit.sizing, fit.rho_interval) == (None, None, (0, 1))
    assert stats.binom.cdf(failures, 150 * 12, fit.p_interval[1]) == pytest.approx(0.05)
    assert warned(fit, "rho cannot be told from this log")
    assert fit.pessimistic_sizing.reachable


def test_spares_follow_at_the_estimate_and_at_the_pessimistic_end():
    goal = {"channels": 256, "target": 0.9999}
    fit = fit_year(year_log(), **goal)
    assert fit.sizing.spares == size_lasers(p=fit.p, rho=fit.rho, **goal).spares
    worst = size_lasers(p=fit.p_interval[1], rho=fit.rho_interval[1], **goal)
    assert fit.pessimistic_sizing.spares == worst.spares > fit.sizing.spares


def test_a_rising_rate_is_reported():
    fit = fit_year(year_log(p=np.linspace(0.005, 0.015, 12)))
    assert warned(fit, "drifts over time")


def test_rare_large_bursts_over_a_quiet_background_do_not_fit_a_beta():
    p = np.full(SHAPE[:2], 0.01)
    p[np.arange(12), np.arange(12)] = 0.6
    assert warned(fit_year(year_log(p, 0)), "beta shape fits badly")


@pytest.mark.parametrize(("every_days", "words"), [(7, "Mondays"), (10, "36 days")])
def test_dates_that_cluster_on_maintenance_days_are_reported(every_days, words):
    log = year_log()
    days = [(time - simulated.START).days for time in log["time"]]
    log["time"] = [simulated.START + timedelta(day - day % every_days) for day in days]
    fit = fit_year(log)
    assert warned(fit, "maintenance days")
    assert warned(fit, words)


def test_one_day_of_catching_up_is_reported():
    log = year_log(rho=0)
    log["time"][::7] = [simulated.START + timedelta(100)] * len(log["time"][::7])
    assert warned(fit_year(log), "maintenance days")


def swapped_modules():
    """Modules fail independently, and the log lists all 8 lasers of each."""
    random = stream(0, "swaps")
    swaps = simulated.table(random, simulated.failed_lasers(random, (150, 12, 4, 1), 0.02, 0))
    log = {name: [cell for cell in cells for _ in range(8)] for name, cells in swaps.items()}
    return log | {"unit": list(range(8)) * len(swaps["unit"])}, len(swaps["unit"])


def test_whole_modules_logged_as_lasers_are_reported():
    log, _ = swapped_modules()
    fit = fit_year(log)
    assert fit.rho > 0.1
    assert warned(fit, "use --unit module")
    assert warned(fit_year({"time": log["time"], "pool": log["pool"]}), "use --unit module")


def test_counting_modules_removes_the_false_correlation():
    log, swaps = swapped_modules()
    fit = fit_year(log, unit="module", pool_size=4, module_size=8, channels=32, target=0.9999)
    assert (fit.failures, fit.rho_interval[0]) == (swaps, 0)
    assert not warned(fit, "whole modules")
    modules = size_lasers(channels=4, p=fit.p, rho=fit.rho, target=0.9999).spares
    assert fit.sizing.spares == 8 * modules
