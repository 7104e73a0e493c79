"""The verdicts on replays and on designs, with figures made up for each case."""

from dataclasses import replace

import pytest

from lightloom.records import Job
from lightloom.studies.results import Measure, Service
from lightloom.studies.summing_up import on_chance, sentences, standings
from lightloom.studies.verdict import Ruling, rule
from tests.twin.helpers import run

PLAIN = run("ocs", [Job(0, 1, 1)])
# Seeds differ by far more than the fabrics do.
LUCK = [0.84, 0.70, 0.79, 0.71, 0.76]


def runs(fabric, gains=(0,) * 5, served=0.9):
    return [
        replace(PLAIN, fabric=fabric, seed=seed, goodput=luck + gain, served=served)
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
    ("goodput", "deviation", "words"),
    [(0.905, None, ""), (0.93, None, "+0.5 points; the rest"), (0.905, 0.01, "too close to call")],
)
def test_a_gain_that_a_measure_cannot_account_for_is_flagged(goodput, deviation, words):
    sides = Service(0.9, 1, 0, 0.01), Service(goodput, 1, 0, 0.005)
    caution = on_chance(Measure("", "", "ocs", "ideal", True, [], *sides, deviation, 0), seeds=5)
    assert words in caution
    assert bool(caution) == bool(words)


def merits(gain):
    return [luck + each for luck, each in zip(LUCK, gain, strict=True)]


@pytest.mark.parametrize(
    ("rival", "offer", "best", "offer_leads"),
    [
        ([-0.01] * 5, [0.02] * 5, "a", True),
        ([-0.01] * 5, [0.1, -0.05, 0.1, 0, 0], "a", False),
        ([-0.1, 0.05, -0.1, 0, 0], [0.02] * 5, None, True),
        ([0.03] * 5, [0.02] * 5, "b", False),
    ],
)
def test_a_tie_or_an_offer_that_loses_its_lead_is_another_answer(rival, offer, best, offer_leads):
    def ruled(rival, offer):
        return rule({"a": LUCK, "b": merits(rival), "c": merits(offer)}, ["a", "b"], "c", 0.95)

    ruling = ruled(rival, offer)
    assert (ruling.best, ruling.offer_leads) == (best, offer_leads)
    assert ruling.agrees_with(ruled([-0.2] * 5, [0.2] * 5)) == (best == "a" and offer_leads)


def test_a_tie_is_the_same_answer_until_a_leader_is_surely_beaten():
    def tie(*names):
        return Ruling(names[0], names[1:], None, False)

    assert tie("a", "b", "c").agrees_with(tie("b", "a"))
    assert not tie("a", "b", "c").agrees_with(tie("b", "c"))
    assert not tie("a", "b").agrees_with(Ruling("a", (), "a", False))
