"""The verdicts on replays and on designs, with figures made up for each case."""

from dataclasses import replace

import pytest

from lightloom.records import Job
from lightloom.studies.summing_up import sentences, standings
from lightloom.studies.verdict import rule
from tests.twin.helpers import run

PLAIN = run("ocs", [Job(0, 1, 1)])
# Seeds differ by far more than the fabrics do.
LUCK = [0.84, 0.70, 0.79, 0.71, 0.76]


def runs(fabric, gains=(0,) * 5, served=0.9):
    return [
        replace(PLAIN, design=fabric, seed=seed, goodput=luck + gain, served=served)
        for seed, (luck, gain) in enumerate(zip(LUCK, gains, strict=False))
    ]


@pytest.mark.parametrize(
    ("ours", "standing", "words"),
    [
        (runs("photonic", [0.01, 0.012, 0.009, 0.011, 0.01]), "ahead of", "is ahead:"),
        (runs("photonic", served=0.95), "ahead of", "is ahead:"),
        (runs("photonic", [-0.1] * 5), "behind", "is behind:"),
        (runs("photonic", [0.1, -0.05, 0.1, 0, 0]), "too close to call against", "too close"),
        (runs("photonic"), "too close to call against", "too close"),
        (runs("photonic", [0.1] * 5, served=0.8), "mixed against", "is mixed:"),
    ],
)
def test_terminal_and_report_judge_a_gap_seed_by_seed_and_alike(ours, standing, words):
    assert standings(runs("ocs") + ours, "photonic", "ideal") == {"ocs": standing}
    assert words in sentences(runs("ocs") + ours, "photonic", "ideal")[0]


def test_one_seed_ranks_nothing_however_wide_the_gap():
    both = runs("ocs", [-0.4]) + runs("photonic", [0])
    assert standings(both, "photonic", "ideal") == {}
    figures, caution = sentences(both, "photonic", "ideal")
    assert "had 84.0% goodput to 44.0%" in figures
    assert "One seed ranks nothing" in caution and "lightloom compare" in caution


@pytest.mark.parametrize(
    ("gains", "best", "close"),
    [([-0.01] * 5, "a", ()), ([-0.1, 0.05, -0.1, 0, 0], None, ("b",)), ([0.03] * 5, "b", ())],
)
def test_a_design_is_best_only_if_it_is_ahead_seed_by_seed(gains, best, close):
    ruling = rule({"a": LUCK, "b": [at + gain for at, gain in zip(LUCK, gains, strict=True)]}, 0.95)
    assert (ruling.best, ruling.close) == (best, close)


def test_a_design_that_stopped_on_lucky_seeds_is_judged_on_those_alone():
    assert rule({"a": [0.9, 0.9, 0.5, 0.5], "b": [0.8, 0.8]}, 0.95).best == "a"
