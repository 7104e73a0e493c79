import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

from lightloom.errors import InputError
from lightloom.optics.rings.forecasts import MeanSlope
from lightloom.optics.rings.loops import run_dither, run_gated, run_guarded, run_thermalead
from lightloom.optics.rings.ring import Ring
from lightloom.optics.rings.scores import run_controllers, score
from lightloom.optics.rings.traces import training_trace
from tests.rings.helpers import errors_from_commands, random_walk, rms

RING, STEP_S = Ring(), 20e-6


def guarded_over_dither(temperatures_k, step_s=STEP_S):
    dither_nm = rms(run_dither(RING, temperatures_k, step_s).error_nm)
    assert dither_nm <= 1.5 * 0.08 * rms(np.diff(temperatures_k))
    return rms(run_guarded(RING, temperatures_k, step_s).error_nm) / dither_nm


def test_the_ring_passes_half_at_half_its_linewidth_and_loses_one_decibel_at_the_edge_of_lock():
    assert [RING.transmission(each) for each in (0, 0.32, -0.32)] == [1, 0.5, 0.5]
    assert 10 * math.log10(RING.transmission(RING.lock_range_nm)) == pytest.approx(-1)


@given(st.floats(-50, 50))
def test_dithering_recovers_the_signed_detuning(detuning_nm):
    assert RING.sense(detuning_nm) == pytest.approx(detuning_nm, abs=1e-9)


@pytest.mark.parametrize("step_s", [1e-6, STEP_S])
def test_every_error_follows_from_commands_that_a_lagging_heater_can_take(step_s):
    ring = Ring(heater_max_mw=4, heater_bias_mw=2.5)
    trace = training_trace(1_500, swing_k=10)
    for run in run_controllers(ring, trace, step_s).values():
        assert 0 == run.heater_mw.min() < run.heater_mw.max() <= 4 + 1e-12
        expected_nm = errors_from_commands(ring, trace, step_s, run.heater_mw)
        assert run.error_nm == pytest.approx(expected_nm, abs=2e-6)


def test_a_chip_that_warms_past_the_bias_is_lost_because_the_heater_cannot_cool():
    trace = np.repeat([0.0, 10.0], 50)
    for run in run_controllers(Ring(heater_bias_mw=1), trace, STEP_S).values():
        assert run.error_nm[-1] == pytest.approx(0.8 - 0.26)


def test_on_a_ramp_dither_trails_by_a_step_and_the_slope_forecast_does_not():
    ramp = 0.1 * np.arange(100)
    assert run_dither(RING, ramp, STEP_S).error_nm[1:] == pytest.approx(0.008)
    for run in (run_thermalead, run_gated):
        assert run(RING, ramp, STEP_S).error_nm[8:] == pytest.approx(0, abs=1e-12)


def test_the_slope_is_the_mean_over_eight_samples():
    forecast = MeanSlope()
    assert [forecast(step**2) for step in range(9)] == [None] * 7 + [49 / 7, 63 / 7]


def test_on_a_random_walk_the_raw_slope_adds_its_variance_and_the_gate_takes_most_back():
    walk = random_walk(20_000, 11)
    dither, raw, gated = (
        rms(run(RING, walk, STEP_S).error_nm) for run in (run_dither, run_thermalead, run_gated)
    )
    assert raw / dither == pytest.approx(math.sqrt(1 + 1 / 7), abs=0.01)
    assert 1 < gated / dither < 1.02


@pytest.mark.parametrize(("period", "jitter"), [(40, 0), (20, 0.02), (57, 0.02), (100, 0.02)])
def test_guarded_halves_the_error_on_training_steps(period, jitter):
    assert guarded_over_dither(training_trace(period_samples=period, jitter=jitter, seed=11)) <= 0.5


def test_guarded_halves_the_error_when_each_half_of_a_step_jitters_by_itself():
    random = np.random.default_rng(11)
    lengths = np.rint(50 * (1 + 0.02 * random.normal(size=410))).astype(int)
    load = np.repeat(5.0 * (np.arange(410) % 2), lengths)[:20_000]
    kept = math.exp(-1 / 4)
    trace = lfilter([1 - kept], [1, -kept], load) + 0.02 * random.normal(size=20_000)
    assert guarded_over_dither(trace) <= 0.5


@pytest.mark.parametrize(
    "trace",
    [
        3 * np.sin(np.arange(6_000) / 7),
        np.tile(np.repeat([0.0, 4, 1, 3], [9, 21, 9, 14]), 120),
        np.r_[training_trace(3_000, period_samples=30), training_trace(5_000, period_samples=47)],
        np.r_[np.zeros(2_000), training_trace(6_000)],
        np.round(training_trace(6_000)),
    ],
    ids=["sine", "four phases", "a new period", "idle at first", "whole degrees"],
)
def test_guarded_learns_other_rhythms(trace):
    assert guarded_over_dither(trace) <= 0.5


@pytest.mark.parametrize(("step_k", "jump_k"), [(0.001, 0), (0.05, 0), (0.05, 3)])
def test_on_a_random_walk_guarded_neither_beats_one_step_nor_loses(step_k, jump_k):
    assert 0.999 <= guarded_over_dither(random_walk(20_000, 11, step_k, jump_k)) <= 1.015


@settings(max_examples=15)
@given(cut=st.integers(1, 1_190), seed=st.integers(0, 99), step_s=st.sampled_from([1e-6, 1.0]))
def test_changing_the_future_changes_no_earlier_command(cut, seed, step_s):
    trace = training_trace(1_200, jitter=0.02, seed=seed)
    other = np.r_[trace[:cut], 20 + random_walk(1_300 - cut, seed, step_k=1)]
    before, after = (run_controllers(RING, each, step_s) for each in (trace, other))
    for name, run in before.items():
        # The command in force at the first changed sample is an earlier one too.
        assert np.array_equal(run.heater_mw[: cut + 1], after[name].heater_mw[: cut + 1])
        assert not np.array_equal(run.heater_mw[cut:], after[name].heater_mw[cut:1_200])


def test_scores_are_those_worked_by_hand():
    # 3.25 K is 0.26 nm: one sample out of lock, then a milliwatt less of heat.
    run = run_dither(RING, np.array([0, 0, 3.25, 3.25]), 0.5)
    found = score(RING, [(run, 0.5)])
    assert (found.rms_error_nm, found.peak_error_nm) == pytest.approx((0.13, 0.26))
    assert (found.unlocked_fraction, found.unlocked_s) == (0.25, 0.5)
    assert found.heater_energy_j == pytest.approx((3 * 15 + 14) * 0.5e-3)


def test_a_training_trace_is_a_square_wave_through_a_lag():
    kept = math.exp(-1 / 4)
    expected = lfilter([1 - kept], [1, -kept], np.tile(np.repeat([0, 5], 20), 50))
    assert training_trace(2_000, noise_k=0) == pytest.approx(expected)
    assert np.std(training_trace(2_000) - expected) == pytest.approx(0.02, rel=0.05)


def test_a_training_trace_has_the_jitter_and_the_busy_share_asked_for():
    load = training_trace(
        200_000, period_samples=200, busy_share=0.8, jitter=0.02, smoothing_samples=0, noise_k=0
    )
    periods = np.diff(np.flatnonzero(np.diff(load) < 0))
    assert (periods.mean(), periods.std(), load.mean()) == pytest.approx((200, 4, 4), rel=0.06)


@pytest.mark.parametrize("setting", [{"jitter": math.nan}, {"period_samples": 0}, {"samples": 1}])
def test_a_training_trace_that_cannot_be_is_refused(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        training_trace(**setting)
