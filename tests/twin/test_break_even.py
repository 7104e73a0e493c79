import pytest
from hypothesis import given
from hypothesis import strategies as st

from lightloom.api.simulate import simulate
from lightloom.cluster.spec import ClusterSpec
from lightloom.studies.break_even import bracket, well_shaped
from tests.support import geometry_of


@given(need=st.integers(0, 42), guess=st.integers(0, 50))
def test_the_search_finds_the_sizes_on_either_side_of_the_need(need, guess):
    sizes = range(1, 41)
    short = max((size for size in sizes if size < need), default=None)
    ample = min((size for size in sizes if size >= need), default=None)
    assert bracket(sizes, guess, lambda size: size >= need) == (short, ample)


def test_long_thin_tori_are_not_well_shaped():
    assert well_shaped(40) == [1, 2, 4, 8, 12, 16, 18, 24, 27, 32, 36]


def steady(chips, at_once):
    """Jobs of 10,000 s, of which `at_once` run at any time at full bandwidth."""
    count = 12 * at_once
    submits = [number * 10_000 / at_once for number in range(count)]
    return {"submit": submits, "duration": [10_000] * count, "chips": [chips] * count}


@pytest.fixture(scope="module")
def answers():
    # 31 servers are busy at full bandwidth. On two ports of six, 1 + 2 x comm_share times as many.
    result = simulate(jobs=steady(4, 31), racks=3, break_even=True)
    return {answer.comm_share: answer for answer in result.break_even}


@pytest.mark.parametrize(("share", "racks"), [(0.1, 3), (0.3, 4), (0.5, 4)])
def test_the_racks_needed_follow_littles_law(answers, share, racks):
    assert answers[share].photonic.racks == 2
    found = {m.fabric: (m.too_small.racks, m.enough.racks) for m in answers[share].baselines}
    assert found == {"switched": (1, 2), "static": (racks - 1, racks), "ocs": (racks - 1, racks)}


def test_the_premium_counts_spare_servers_and_fibers_and_rounds_against_photonic(answers):
    static = answers[0.3].baselines[1]
    ours = 34 * 60_000 + 2 * (128 + 64) * 50 + 2 * 96 * 1_000
    theirs = 48 * 60_000 + geometry_of(ClusterSpec("static", 3)).fibers * 50
    assert static.premium_at_least.usd == pytest.approx((theirs - ours) / 34)
    assert static.premium_at_least.watts == pytest.approx(((48 - 34) * 1_600 - 192 * 12) / 34)
    assert static.premium_at_most.usd > static.premium_at_least.usd


def test_static_is_not_judged_by_a_thin_torus_when_jobs_span_racks():
    result = simulate(jobs=steady(128, 3), racks=6, fabrics="static,photonic", break_even=True)
    for answer in result.break_even:
        match = answer.baselines[0]
        assert {match.too_small.racks, match.enough.racks} <= {4, 8, 12, 16}


def test_a_baseline_that_never_catches_up_gets_only_a_lower_bound():
    settings = {"break_even.max_growth": 1}
    result = simulate(jobs=steady(4, 31), racks=2, break_even=True, settings=settings)
    static = result.break_even[1].baselines[1]
    assert (static.too_small.racks, static.enough, static.premium_at_most) == (2, None, None)
