"""The public loop, closed round a ring that is written here and hears only its commands."""

import math

import numpy as np
import pytest

import lightloom
from lightloom.optics.rings.traces import training_trace
from tests.rings.helpers import random_walk, rms

TRAINING = training_trace(2_000, jitter=0.02)


def hold(loop, temperatures_k, step_s=20e-6, nm_per_mw=0.26, lag_s=8e-6, bias_mw=15.0, off_nm=0.0):
    """Each sample's detuning, and the command that answers it."""
    warmth_mw, errors_nm, commands_mw = bias_mw, [], []
    for rise_k in temperatures_k - temperatures_k[0]:
        errors_nm.append(off_nm + 0.08 * rise_k + nm_per_mw * (warmth_mw - bias_mw))
        commands_mw.append(loop.update(errors_nm[-1]))
        warmth_mw += (commands_mw[-1] - warmth_mw) * (1 - math.exp(-step_s / lag_s))
    return np.array(errors_nm), np.array(commands_mw)


def dither(step="20us"):
    return lightloom.GuardedRingLoop(step, forecaster=lambda _: None)


def test_it_holds_a_ring_as_ring_replay_says_that_it_would():
    figures = {"heater_nm_per_mw": 0.2, "heater_lag": "15us", "heater_max_mw": 6, "epsilon": 0.05}
    loop = lightloom.GuardedRingLoop("20us", heater_bias_mw=4, **figures)
    errors_nm, commands_mw = hold(loop, TRAINING, nm_per_mw=0.2, lag_s=15e-6, bias_mw=4)
    trace = {"time": 20e-6 * np.arange(len(TRAINING)), "temperature": TRAINING}
    replayed = lightloom.replay_ring(trace, heater_bias_mw=4, **figures).controllers["guarded"]
    assert rms(errors_nm) == pytest.approx(replayed.rms_error_nm, rel=1e-4)
    assert (loop.handovers, loop.trimmed) == (
        replayed.handovers,
        pytest.approx(replayed.trimmed, abs=1),
    )
    assert 0 <= commands_mw.min() < commands_mw.max() <= 6


def test_a_ring_that_starts_too_hot_gets_less_heat_and_is_on_resonance_a_step_later():
    loop = lightloom.GuardedRingLoop("8us")
    errors_nm, commands_mw = hold(loop, np.zeros(3), step_s=8e-6, off_nm=0.26)
    # It needs 1 mW less. In one time constant a heater goes 1 - 1/e of the way.
    assert commands_mw == pytest.approx([15 - 1 / (1 - 1 / math.e), 14, 14])
    assert errors_nm == pytest.approx([0.26, 0, 0])


@pytest.mark.parametrize("efficiency", [0.8, 1.2])
@pytest.mark.parametrize("lag", [0.8, 1.2])
def test_it_still_gains_on_a_heater_that_is_a_fifth_off_its_figures(efficiency, lag):
    real = {"nm_per_mw": 0.26 * efficiency, "lag_s": 8e-6 * lag}
    for trace, most in ((TRAINING, 0.6), (random_walk(1_000, 0), 1.01)):
        ours, theirs = lightloom.GuardedRingLoop("20us"), dither()
        assert rms(hold(ours, trace, **real)[0]) < most * rms(hold(theirs, trace, **real)[0])


def test_a_bad_sample_is_refused_and_changes_nothing():
    loops = dither(), dither()
    for bad in (math.nan, -math.inf, 1e300, None, "0.1"):
        with pytest.raises(lightloom.InputError, match="detuning_nm is"):
            loops[0].update(bad)
        assert loops[0].update(0.01) == loops[1].update(0.01)
    assert loops[0].handovers == {"stale": 5, "unsure": 0, "error": 0, "balance": 0}


@pytest.mark.parametrize(
    "options", [{"step": 0}, {"step": "soon"}, {"heater_bias_mw": 31}, {"epsilon": 0}]
)
def test_a_bad_figure_is_refused_by_name(options):
    with pytest.raises(lightloom.InputError, match=min(options).replace("_", "-")):
        lightloom.GuardedRingLoop(**{"step": "20us"} | options)
