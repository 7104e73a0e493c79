"""Spares and their cost, against the paper and brute force."""

import math

import numpy as np
import pytest
from scipy import stats

from lightloom.api.lasers import cost_lasers, size_lasers
from lightloom.errors import InputError
from lightloom.optics.lasers.answers import worst_case
from lightloom.optics.lasers.pool import PoolModel
from lightloom.optics.lasers.sizing import Goal, least_spares
from lightloom.seeds import stream
from tests.lasers.simulated import log_uniform

STRESS = {"channels": 32, "p": 0.05, "rho": 0.15}


def scipy_loss(channels, spares, p, rho, loss="window"):
    dark = np.arange(1, channels + 1)
    shapes = p * (1 - rho) / rho, (1 - p) * (1 - rho) / rho
    chances = stats.betabinom.pmf(spares + dark, channels + spares, *shapes)
    return chances.sum() if loss == "window" else chances @ dark / channels


def test_four_spares_cover_what_the_paper_says():
    assert size_lasers(**STRESS, spares=4).coverage == pytest.approx(0.863111, abs=5e-7)


def test_two_nines_take_23_spares_where_independence_claims_5():
    answer = size_lasers(**STRESS, target=0.99)
    assert (answer.reachable, answer.spares, answer.independent_spares) == (True, 23, 5)


def test_the_ceiling_at_one_spare_a_laser_is_the_papers():
    assert size_lasers(**STRESS, spares=32).ceiling == pytest.approx(0.996697, abs=5e-7)


def test_five_nines_by_spares_alone_cost_what_the_paper_says():
    assert size_lasers(**STRESS, target=0.99999).spares == 156
    costs = cost_lasers(**STRESS, target=0.99999, spare_price=1_500, halving_price=1e9)
    assert (costs.spares, costs.cost, costs.spares_alone_cost) == (156, 234_000, 234_000)


def test_going_from_4_to_23_spares_gives_most_of_the_papers_goodput():
    before, after = (size_lasers(**STRESS, spares=spares).coverage for spares in (4, 23))
    assert round(65.2 * (after / before - 1), 1) == 9.7


@pytest.mark.parametrize("loss", ["window", "channels"])
def test_the_spares_found_are_the_least_that_scipy_accepts(loss):
    random = stream(0, "least spares")
    for _ in range(60):
        channels = int(log_uniform(random, 1, 2_000))
        p, rho = log_uniform(random, 1e-4, 0.4), log_uniform(random, 1e-4, 0.2)
        allowed = log_uniform(random, 1e-6, 0.6)
        spares = least_spares(PoolModel(p, rho), Goal(channels, 1 - allowed, loss))
        assert scipy_loss(channels, spares, p, rho, loss) <= allowed
        assert spares == 0 or scipy_loss(channels, spares - 1, p, rho, loss) > allowed


def test_a_target_met_exactly_is_met():
    assert size_lasers(channels=1, p=0.1, rho=0, target=0.999).spares == 2


@pytest.mark.parametrize(("cap", "spares"), [(23, 23), (22, None), (0, None)])
def test_the_cap_itself_is_allowed(cap, spares):
    assert size_lasers(**STRESS, target=0.99, max_spares=cap).spares == spares


def test_past_the_cap_the_answer_is_the_correlation_that_would_do():
    answer = size_lasers(**STRESS, target=0.99999, max_spares=32)
    assert (answer.reachable, answer.spares, answer.spares_past_max) == (False, None, 156)
    assert answer.shortfall == pytest.approx(scipy_loss(32, 32, 0.05, 0.15))
    assert 0.9999e-5 < scipy_loss(32, 32, 0.05, answer.rho_needed) <= 1e-5


def test_no_correlation_is_offered_where_independence_fails_too():
    assert size_lasers(**STRESS, target=0.99, max_spares=4).rho_needed is None


@pytest.mark.parametrize(("p", "rho"), [(0.05, 1), (1, 0.1), (1, 0)])
def test_a_pool_that_fails_whole_is_unreachable_at_any_size(p, rho):
    assert not size_lasers(channels=32, p=p, rho=rho, target=0.99).reachable


def test_with_modules_spares_are_the_fewest_whole_modules():
    pool = {**STRESS, "module_size": 8, "rho_between": 0.02}
    answer = size_lasers(**pool, target=0.9999)
    assert answer.spares == 8 * answer.spare_modules
    assert answer.coverage >= 0.9999 > size_lasers(**pool, spares=answer.spares - 8).coverage
    assert size_lasers(**STRESS, module_size=8, rho_between=0.15, target=0.99).spares == 24


def test_with_modules_the_correlation_needed_is_that_between_them():
    pool = {**STRESS, "module_size": 8, "target": 0.99999, "max_spares": 39}
    needed = size_lasers(**pool, rho_between=0.1).rho_needed
    assert size_lasers(**pool, rho_between=needed).spares == 32
    assert not size_lasers(**pool, rho_between=needed * 1.001).reachable


def test_the_rest_of_a_last_module_counts_as_spares():
    answer = size_lasers(channels=30, p=1e-4, rho=0, module_size=8, target=0.99)
    assert (answer.spares, answer.spare_modules) == (2, 0)
    assert "count as spares" in answer.warnings[0]


def test_more_enclosures_need_fewer_spares():
    spread = size_lasers(**STRESS, module_size=8, rho_between=0.1, target=0.9999).spread
    assert [row.enclosures for row in spread] == [1, 2, 4, 8]
    assert spread[0].spares > spread[1].spares >= spread[2].spares >= spread[3].spares
    assert spread[0].ceiling < spread[1].ceiling < spread[2].ceiling


def test_the_worst_correlation_is_not_always_the_highest():
    goal, highest = Goal(32, 0.98), PoolModel(0.01, 1)
    assert least_spares(highest, goal) == 0
    assert least_spares(worst_case(highest, 0, goal, None), goal) > 3


@pytest.mark.parametrize(
    ("halving_price", "floor"), [(500, 0), (4_000, 0), (4_000, 0.03), (6e4, 0)]
)
def test_no_correlation_on_a_fine_grid_is_cheaper(halving_price, floor):
    prices = {"spare_price": 1_500, "halving_price": halving_price, "rho_floor": floor}
    best = cost_lasers(**STRESS, target=0.9999, **prices)
    grid = [
        1_500 * least_spares(PoolModel(0.05, rho), Goal(32, 0.9999))
        + halving_price * math.log2(0.15 / rho)
        for rho in np.geomspace(floor or 1e-4, 0.15, 400).tolist()
    ]
    assert min(grid) * 0.99 < best.cost <= min(grid)
    assert best.rho >= floor
    assert scipy_loss(32, best.spares, 0.05, best.rho) <= 1e-4


def test_a_wide_range_of_spares_is_narrowed_to_the_cheapest():
    pool = {"channels": 1_000, "p": 0.05, "rho": 0.15, "target": 0.999}
    best = cost_lasers(**pool, spare_price=100, halving_price=9_000)
    for rho in np.geomspace(1e-3, 0.15, 150).tolist():
        spares = least_spares(PoolModel(0.05, rho), Goal(1_000, 0.999))
        assert best.cost <= 100 * spares + 9_000 * math.log2(0.15 / rho)


def test_the_cheapest_quote_wins():
    quotes = {0: 50_000, 0.05: 3_000, 0.1: 2_900}
    best = cost_lasers(**STRESS, target=0.99, spare_price=1_000, quotes=quotes)
    spares = next(k for k in range(99) if scipy_loss(32, k, 0.05, 0.05) <= 0.01)
    assert (best.rho, best.spares, best.cost) == (0.05, spares, 1_000 * spares + 3_000)
    assert {plan.rho: plan.cost for plan in best.plans}[0] == 55_000


def test_no_plan_goes_past_the_cap():
    prices = {"spare_price": 1, "halving_price": 1e6}
    capped = cost_lasers(**STRESS, target=0.99, max_spares=10, **prices)
    assert (capped.spares, capped.spares_alone_cost) == (10, None)
    assert not cost_lasers(**STRESS, target=0.99, max_spares=4, **prices).reachable


@pytest.mark.parametrize(
    "bad", [{"channels": 3.5}, {"channels": "32"}, {"p": None}, {"rho": True}, {"loss": "dark"}]
)
def test_python_callers_get_the_same_checks(bad):
    with pytest.raises(InputError, match=f"--{next(iter(bad))}"):
        size_lasers(**{**STRESS, "spares": 4, **bad})
