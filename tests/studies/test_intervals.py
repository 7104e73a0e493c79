"""The stopping rule, on seeds that are drawn again and again from one long run of real replays."""

import random
from dataclasses import replace

import pytest

from lightloom.studies.runner import Runner
from tests.studies.small_comparison import compared, held, too_close

POOL, REPEATS = 200, 150


class Resampled(Runner):
    """A seed past the pool stands for a random one of it, so the pool's mean is the truth."""

    def __init__(self):
        super().__init__()
        self._pool = {}

    def capacities(self, trials):
        found = []
        for trial in trials:
            seed = trial.seed if trial.seed < POOL else random.Random(trial.seed).randrange(POOL)
            key = (trial.setup.design.fabric, seed, trial.periods)
            if key not in self._pool:
                self._pool[key] = replace(trial, seed=seed).run({})
            found.append(self._pool[key])
        return found


@pytest.fixture(scope="module")
def runner():
    return Resampled()


def test_intervals_hold_a_long_runs_value_at_least_nine_times_in_ten(runner):
    truth = compared(runner, 0, ("ocs", "photonic"), seeds=POOL)
    shares = held(runner, truth, REPEATS)
    assert min(shares.values()) >= 0.9, shares
    assert max(shares.values()) < 1, "intervals that never miss are too wide to be of use"


def test_designs_that_differ_only_in_their_random_numbers_are_too_close_to_call(runner):
    assert too_close(runner, REPEATS) >= 0.9
