"""The floor, judged against a separate run of the dither lock, not by the guard's own books."""

import math
from itertools import count

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lightloom.optics.guard import Guard
from lightloom.optics.rings import floor as floor_module
from lightloom.optics.rings.floor import CREDIT_NM2, Floor, lock_credit_samples
from lightloom.optics.rings.loops import run_dither, run_guarded
from lightloom.optics.rings.ring import Heater, Ring
from lightloom.optics.rings.scores import time_out_of_lock
from lightloom.optics.rings.traces import training_trace
from tests.rings.helpers import random_walk

# Each takes the step and the true next change of drift.
HARMFUL = {
    "confident and wrong": lambda step, truth: -math.copysign(1, truth),
    "slightly wrong": lambda step, truth: -0.01 * truth,
    "huge": lambda step, truth: 1e300 * (-1) ** step,
    "NaN": lambda step, truth: math.nan if step % 7 == 0 else truth,
    "infinite": lambda step, truth: math.inf if step % 7 == 0 else truth,
    "silent": lambda step, truth: None if step % 50 > 30 else 1.9 * truth,
    "good, then turning": lambda step, truth: truth if step < 200 else -50 * truth - 5,
    "good, with slips": lambda step, truth: truth + 0.2 * (step > 150 and step % 40 == 0),
}
TRACES = {
    "training": lambda seed: training_trace(500, swing_k=10, jitter=0.02, seed=seed),
    "walk": lambda seed: random_walk(500, seed, step_k=1.5),
    "past the heater": lambda seed: training_trace(500, swing_k=150, seed=seed),
    "heavy tails": lambda seed: np.cumsum(np.random.default_rng(seed).standard_cauchy(500)),
    "still": lambda seed: np.zeros(500),
}


def clairvoyant(harm, ring, temperatures_k):
    changes, steps = np.diff(ring.drift_nm(temperatures_k)).tolist(), count()
    return lambda _: harm(step := next(steps), changes[step])


def excess(ring, temperatures_k, step_s, errors_nm, epsilon=0.01):
    """The most that each loss ever passes 1 + epsilon of dither's, in credits."""
    dither_nm = run_dither(ring, temperatures_k, step_s).error_nm
    squared = np.cumsum(errors_nm**2 - (1 + epsilon) * dither_nm**2)
    ours, theirs = (np.abs(each) > ring.lock_range_nm for each in (errors_nm, dither_nm))
    unlocked = np.cumsum(ours - (1 + epsilon) * theirs)
    return squared.max() / CREDIT_NM2, unlocked.max() / lock_credit_samples(Heater(ring, step_s))


def harmed(harm, ring, temperatures_k, step_s, epsilon=0.01):
    forecaster = clairvoyant(HARMFUL[harm], ring, temperatures_k)
    run = run_guarded(ring, temperatures_k, step_s, forecaster, epsilon=epsilon)
    return excess(ring, temperatures_k, step_s, run.error_nm, epsilon)


@pytest.mark.parametrize("harm", HARMFUL)
@settings(max_examples=60)
@given(
    trace=st.sampled_from(list(TRACES)),
    seed=st.integers(0, 999),
    step_s=st.sampled_from([2e-7, 1e-6, 8e-6, 1.0]),
    bias_mw=st.sampled_from([0, 1, 15, 30]),
    epsilon=st.sampled_from([0.001, 0.01, 0.5]),
)
def test_no_forecast_takes_either_loss_past_the_bound(harm, trace, seed, step_s, bias_mw, epsilon):
    ring = Ring(heater_bias_mw=bias_mw)
    assert max(harmed(harm, ring, TRACES[trace](seed), step_s, epsilon)) <= 1


@pytest.mark.parametrize("harm", ["confident and wrong", "huge", "good, then turning"])
def test_the_bound_breaks_without_the_balance(harm, monkeypatch):
    case = harm, Ring(), TRACES["training"](1), 20e-6
    assert harmed(*case)[0] <= 1
    monkeypatch.setattr(Guard, "headroom", 1e30)
    assert harmed(*case)[0] > 100


def test_a_forecast_cannot_spend_its_savings_in_error_on_time_out_of_lock(monkeypatch):
    case = "good, with slips", Ring(), training_trace(6_000, period_samples=20), 1e-3
    assert max(harmed(*case)) <= 1
    monkeypatch.setattr(floor_module, "lock_credit_samples", lambda heater: 1e30)
    squared, unlocked = harmed(*case)
    assert squared <= 1
    assert unlocked > 5


def ambush(ring, step_s, error_for, credit_nm2=CREDIT_NM2, lead_nm=-5.0):
    """Make a move and fall silent, twice, while the chip answers each move with its worst."""
    floor, heater = Floor(ring, Heater(ring, step_s), 0.01, credit_nm2), Heater(ring, step_s)
    drifts_nm, errors_nm, shadow_nm = [0.0], [0.0], ring.bias_nm
    for step in range(300):
        shift_nm = floor.choose(None if step % 150 else lead_nm)
        shadow_nm = heater.toward(shadow_nm, ring.bias_nm - drifts_nm[-1])
        drifts_nm.append(error_for(shift_nm - shadow_nm) - (shadow_nm - ring.bias_nm))
        errors_nm.append(drifts_nm[-1] + shift_nm - ring.bias_nm)
        floor.settle(drifts_nm[-1])
    return excess(ring, np.array(drifts_nm) / ring.drift_nm_per_k, step_s, np.array(errors_nm))


@pytest.mark.parametrize("step_s", [5e-7, 2e-6, 8e-6, 1.0])
def test_a_heater_that_cannot_cool_after_a_handover_uses_the_whole_credit_and_no_more(step_s):
    # With the heater off the offset can only fade, and an error of offset / epsilon costs most.
    squared, _ = ambush(Ring(heater_bias_mw=0), step_s, lambda offset_nm: offset_nm / 0.01)
    assert 0.99 < squared <= 1


def test_a_ring_held_at_the_edge_of_lock_through_a_handover_stays_within_the_credit(monkeypatch):
    # With the other checks out of the way, only the price of a handover refuses the second move.
    monkeypatch.setattr(Guard, "score", lambda *errors: None)
    ring = Ring(heater_bias_mw=0)
    _, unlocked = ambush(ring, 1e-6, lambda _: ring.lock_range_nm - 1e-9, credit_nm2=1e4)
    assert 0.8 < unlocked <= 1


@pytest.mark.parametrize(("lead", "reason"), [(None, "stale"), (math.nan, "unsure")])
def test_without_a_forecast_guarded_is_dither_and_says_why(lead, reason):
    trace = TRACES["past the heater"](0)
    run = run_guarded(Ring(), trace, 1e-6, lambda _: lead)
    assert run.error_nm == pytest.approx(run_dither(Ring(), trace, 1e-6).error_nm, abs=1e-9)
    assert run.handovers == {reason: 499}


def test_the_credit_for_lock_is_about_sixteen_lags_and_nine_steps():
    # 7.8 nm fades to a femtometre in ln(7.8e6) = 15.87 time constants.
    credits = [lock_credit_samples(Heater(Ring(), step_s)) for step_s in (1e-6, 20e-6, 1e-3)]
    assert credits == [135, 15, 9]


def test_time_out_of_lock_falls_with_our_forecast_and_is_bounded_with_a_harmful_one():
    ring, trace = Ring(), training_trace(4_000, swing_k=10, jitter=0.02)
    ours = time_out_of_lock(ring, trace, 20e-6)
    harmful = time_out_of_lock(ring, trace, 20e-6, lambda drift_nm: 1.0)
    # Only the first sample after each edge, at 0.177 nm, is past 0.163: two in 40.
    assert ours.dither == harmful.dither == pytest.approx(0.05, abs=0.001)
    assert ours.guarded < ours.dither / 2
    assert harmful.guarded <= harmful.bound == pytest.approx(1.01 * ours.dither + 15 / 4_000)
