import json
import math
import re
import subprocess
import sys

import pytest

from lightloom.studies.claims.claim import Source


@pytest.fixture(scope="module")
def claims(tmp_path_factory):
    command = [sys.executable, "-m", "lightloom", "reproduce", "--json"]
    empty = tmp_path_factory.mktemp("empty")
    printed = subprocess.run(command, cwd=empty, check=True, capture_output=True).stdout
    return {claim["claim"]: claim for claim in json.loads(printed)["claims"]}


def test_only_a_claim_that_cannot_be_checked_lacks_our_figure_and_each_says_why(claims):
    for claim in claims.values():
        assert (claim["ours"] is None) == (claim["verdict"] == "cannot be checked")
        assert claim["why"]


def test_every_simulated_headline_of_morphlux_gets_a_number(claims):
    published = {each["published"] for each in claims.values() if each["ours"] is not None}
    assert {66, 70, 1.72} <= published


@pytest.mark.parametrize(
    "claim",
    [
        "Cost of 99.999%, by spares alone",
        "Time to replace a chip",
        "Slices smaller than a rack",
        "Chips in those slices",
    ],
)
def test_a_figure_that_we_could_only_copy_gets_no_verdict(claims, claim):
    assert claims[claim]["verdict"] == "cannot be checked"


@pytest.mark.parametrize(
    ("claim", "recomputed", "within"),
    [
        ("Coverage with 4 spares", 86.3111, 1e-4),
        ("Spares for 99%", 23, 0),
        ("Ceiling at one spare per laser", 99.6697, 1e-4),
        ("Goodput gained from the larger spare pool", 9.7, 0.05),
        ("FoldFit's dwell time over the optimum, at worst", 78 / 66, 1e-9),
        ("Spares for 95%: 64 groups, each down 4.0%", 6, 0),
        ("Goodput of 3,072-chip slices, with hosts 99% available", 74.2, 1),
    ],
)
def test_figures_agree_with_those_worked_out_elsewhere(claims, claim, recomputed, within):
    assert claims[claim]["ours"] == pytest.approx(recomputed, abs=within)
    assert claims[claim]["verdict"] == "reproduced"


def test_five_nines_take_the_spare_lasers_that_the_beta_binomial_gives(claims):
    assert "Our 156 spare lasers" in claims["Cost of 99.999%, by spares alone"]["why"]


def test_the_verdict_follows_from_the_figures():
    paper = Source("paper")
    for judge, good, bad in [(paper.at_most, 1, 3), (paper.at_least, 3, 1)]:
        assert [judge("", 2, ours, "", "").verdict for ours in (good, bad)] == [
            "reproduced",
            "differs",
        ]
    assert paper.near("", 2, 2.2, 0.1, "", "").verdict == "differs"


def test_the_gain_over_pluggable_optics_is_split_into_factors_that_multiply_to_it(claims):
    claim = claims["Training per megawatt over pluggable optics, at realistic laser rates"]
    whole, power, *others = map(float, re.findall(r"(\d\.\d{3})(?= \(| from)", claim["why"]))
    assert claim["published"] == "1.03 to 1.17"
    assert len(others) == 3
    assert whole == pytest.approx(power * math.prod(others), abs=0.003)
    # The servers draw 14.3 kW each. A port draws 12 W, and the optics of 400 Gb/s 8 W or 2.7 W.
    servers_w, nics_w = 2_048 * 14_300, 16_384 * 8
    pluggable_w, optical_w = 81_920 * (12 + 8), 65_536 * (12 + 2.7) + 121 * 136
    saving = (servers_w + nics_w + pluggable_w) / (servers_w + nics_w + optical_w)
    assert power == pytest.approx(saving, abs=0.0005)
