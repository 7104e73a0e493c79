import math
from fractions import Fraction
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lightloom.errors import InputError
from lightloom.optics.guard import Guard

# Each takes the step, and the outcome that it is meant not to know.
FORECASTS = {
    "right": lambda step, truth: truth,
    "confident and wrong": lambda step, truth: 1 - truth,
    "NaN": lambda step, truth: math.nan,
    "silent": lambda step, truth: None,
    "good, then turning": lambda step, truth: truth if step < 40 else 1 - truth,
    "wrong when it counts": lambda step, truth: truth if step % 5 else 1 - truth,
}


class NoBalance(Guard):
    headroom = 1e30


def play(guard, forecast, steps):
    """Guess a bit for a stake, where the deployed policy says 0. Return the worst excess loss.

    The recent error is not weighted by the stake, so only the balance stands in the way of harm.
    """
    deployed = actual = Fraction(0)
    excess = []
    for step, (truth, stake) in enumerate(steps):
        guess = forecast(step, truth)
        refused = guard.review(0 if guess is None else stake * guess, stale=guess is None)
        action = 0 if refused else guess
        guard.settle(stake * truth, stake * abs(truth - action))
        guard.score(truth, math.nan if guess is None else abs(truth - guess))
        deployed += Fraction(stake * truth)
        actual += Fraction(stake * abs(truth - action))
        excess.append(actual - (1 + Fraction(guard.epsilon)) * deployed - Fraction(guard.credit))
    return max(excess)


@pytest.mark.parametrize("forecast", FORECASTS)
@given(
    seed=st.integers(0, 9_999),
    credit=st.sampled_from([0, 1, 10]),
    epsilon=st.sampled_from([0, 0.01, 0.5]),
    most_balance=st.sampled_from([0, 5, math.inf]),
)
def test_loss_never_passes_the_bound_at_any_step(forecast, seed, credit, epsilon, most_balance):
    random = Random(seed)
    steps = [(random.randrange(2), 10 * random.random() ** 4) for _ in range(80)]
    guard = Guard(credit, epsilon, most_balance=most_balance)
    assert play(guard, FORECASTS[forecast], steps) <= 1e-9


@pytest.mark.parametrize(
    "forecast", ["confident and wrong", "good, then turning", "wrong when it counts"]
)
def test_the_bound_breaks_without_the_balance(forecast):
    steps = [(1, 0.1) if step % 5 else (0, 10) for step in range(200)]
    assert play(Guard(credit=1), FORECASTS[forecast], steps) <= 0
    assert play(NoBalance(credit=1), FORECASTS[forecast], steps) > 1


def test_a_good_forecast_is_never_held_back():
    guard = Guard(credit=1)
    play(guard, FORECASTS["right"], [(step % 2, 1) for step in range(100)])
    assert not guard.handovers
    assert guard.balance == pytest.approx(50 * 1.01)


def test_each_handover_is_counted_under_its_first_reason():
    guard = Guard(credit=1)
    assert guard.review(1) is None
    assert guard.review(1.001) == guard.review(math.inf) == "balance"
    guard.score(deployed_error=1, forecast_error=2)
    assert guard.review(2) == "error"
    assert guard.review(2, unsure=True) == guard.review(math.nan) == "unsure"
    assert guard.review(2, stale=True, unsure=True) == "stale"
    assert guard.handovers == {"stale": 1, "unsure": 2, "error": 1, "balance": 2}


def test_a_spent_credit_is_earned_back_by_the_deployed_policy():
    guard = Guard(credit=1, epsilon=0.25)
    guard.settle(0, 1)
    reasons = []
    for _ in range(5):
        reasons.append(guard.review(1))
        guard.settle(1, 1)
    assert reasons == ["balance"] * 4 + [None]


def test_a_forecast_that_mends_is_trusted_again():
    guard = Guard(credit=1, memory=2)
    guard.score(0, 8)
    seen = []
    for _ in range(3):
        guard.score(1, 0)
        seen.append((guard.excess_error, guard.review(0)))
    assert seen == [(3, "error"), (0.5, "error"), (-0.75, None)]


@pytest.mark.parametrize("error", [math.nan, math.inf])
def test_a_forecast_that_is_not_finite_leaves_no_mark(error):
    guard = Guard(credit=1)
    guard.score(1, error)
    assert guard.excess_error == 0


@pytest.mark.parametrize("losses", [(1, math.nan), (math.nan, 1), (math.inf, 1), (1, math.inf)])
def test_a_loss_that_is_not_finite_shuts_the_predictor_out(losses):
    guard = Guard(credit=1)
    guard.settle(*losses)
    assert guard.review(0.5) == "balance"


def test_savings_past_the_cap_are_dropped():
    guard = Guard(credit=1, most_balance=2)
    guard.settle(100, 0)
    assert (guard.review(3), guard.review(3.1)) == (None, "balance")


@given(st.lists(st.integers(-1000, 1000), max_size=50))
def test_with_a_resolution_the_recent_error_is_that_of_a_shift_register(differences):
    guard, register = Guard(credit=0, memory=32, resolution=1), 0
    for difference in differences:
        guard.score(1000, 1000 + difference)
        register += difference - (register >> 5)
        assert guard.excess_error == register


@pytest.mark.parametrize("name", ["credit", "epsilon", "memory", "most_balance"])
@pytest.mark.parametrize("value", [-1, math.nan])
def test_a_setting_that_would_void_the_bound_is_refused(name, value):
    with pytest.raises(InputError, match=name):
        Guard(**{"credit": 1, name: value})
