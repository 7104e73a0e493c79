import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lightloom.optics.guard import Guard
from lightloom.optics.switching import replay
from lightloom.optics.switching.model import MODES, Switches
from lightloom.optics.switching.replay import replay_series
from lightloom.optics.switching.traffic import all_to_all

DELAY_S = 0.5
CREDIT_S = 2 * DELAY_S
SHIFTS = [np.roll(np.eye(4), by, axis=1) * 3 for by in range(4)]
HARMS = ("wrong", "nan", "silent", "turning", "baiting", "misshapen")


def harmful(kind, series):
    def forecast(history):
        step = len(history)
        right, wrong = series[step], np.roll(series[step], 1, axis=1)
        repeats = step and np.array_equal(history[-1], right)
        return {
            "wrong": wrong,
            "nan": right * np.nan,
            "silent": None,
            "turning": right if step < len(series) // 3 else wrong,
            # Right just often enough to win back trust, and wrong whenever that costs.
            "baiting": wrong if repeats else right,
            "misshapen": -np.ones((2, 2)),
        }[kind]

    return forecast


def excess_s(series, kind, switches):
    """How far the loss passes the bound at its worst, worked out from the makespans."""
    result = replay_series(series, switches, harmful(kind, series))
    best_s = result.cold_s - DELAY_S
    allowed_s = 1.01 * (result.deployed_s - best_s).cumsum() + CREDIT_S
    return ((result.guarded_s - best_s).cumsum() - allowed_s).max()


@settings(max_examples=60)
@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(1, 3)), min_size=4, max_size=14),
    st.sampled_from(HARMS),
    st.builds(Switches, st.just(DELAY_S), st.integers(1, 2), st.sampled_from(MODES)),
    st.booleans(),
)
def test_no_forecast_loses_more_than_one_percent_and_two_delays(runs, kind, switches, noisy):
    noise = np.random.default_rng(0).random((4, 4, 4)) * noisy
    series = [SHIFTS[which] + noise[which] for which, length in runs for _ in range(length)]
    assert excess_s(series, kind, switches) <= 1e-9


@pytest.mark.parametrize("mode", MODES)
def test_the_bound_fails_once_the_balance_is_taken_out(monkeypatch, mode):
    class NoBalance(Guard):
        def review(self, worst_regret, **doubts):
            return super().review(-np.inf, **doubts)

    series = [SHIFTS[step // 2 % 4] for step in range(1, 60)]
    switches = Switches(DELAY_S, 1, mode)
    series.insert(0, series[0])
    assert excess_s(series, "baiting", switches) <= 1e-9
    monkeypatch.setattr(replay, "Guard", NoBalance)
    assert excess_s(series, "baiting", switches) > 5 * DELAY_S


@pytest.mark.parametrize(("mode", "count"), [(mode, count) for mode in MODES for count in (1, 3)])
def test_a_perfect_forecast_saves_exactly_one_delay_a_matrix(mode, count):
    series = list(np.random.default_rng(1).random((6, 5, 5)) * 4)
    result = replay_series(
        series, Switches(DELAY_S, count, mode), lambda past: series[len(past)], keep_circuits=False
    )
    assert result.deployed_s == pytest.approx(result.cold_s)
    assert result.cold_s - result.guarded_s == pytest.approx([DELAY_S] * 6)


@pytest.mark.parametrize("mode", MODES)
def test_on_steady_traffic_leaving_circuits_up_saves_as_much_as_a_forecast(mode):
    result = replay_series([all_to_all(6, 6)] * 5, Switches(DELAY_S, 1, mode))
    assert result.deployed_s == pytest.approx([7.5, 7, 7, 7, 7])
    assert result.guarded_s == pytest.approx(result.deployed_s)


def test_the_default_forecast_learns_a_cycle_of_phases():
    result = replay_series(SHIFTS[:3] * 8, Switches(DELAY_S))
    assert result.deployed_s == pytest.approx([3.5] * 24)
    assert result.guarded_s[6:] == pytest.approx([3] * 18)


def test_changing_the_future_changes_nothing_earlier():
    series = list(np.random.default_rng(2).random((12, 4, 4)))
    one, other = (replay_series(series[:8] + end, Switches(0.1)) for end in (series[8:], SHIFTS))
    assert one.guarded_s[:8].tolist() == other.guarded_s[:8].tolist()


def test_handovers_are_counted_by_reason():
    series = [SHIFTS[0], np.zeros((4, 4)), SHIFTS[1]]
    for kind, reason in (("silent", "stale"), ("nan", "unsure")):
        result = replay_series(series, Switches(DELAY_S), harmful(kind, series))
        assert result.handovers == {reason: 3}
