import pytest

from lightloom.api.simulate import simulate
from lightloom.machine.spec import ClusterSpec
from tests.support import geometry_of

ONE_SERVER_JOBS = {"submit": [0], "duration": [200_000], "chips": [4]}
BRIEF = {"compare.warmup": "3d", "compare.period": "6d"}


def break_even(racks=3, settings=None, jobs=ONE_SERVER_JOBS, **options):
    settings = BRIEF | {"cluster.spare_servers": 0} | (settings or {})
    return simulate(jobs=jobs, racks=racks, break_even=True, settings=settings, **options)


@pytest.fixture(scope="module")
def answers():
    return {answer.comm_share: answer for answer in break_even().break_even}


# On two ports of six, a job takes 1 + 2 x comm_share times as long: 3.6, 4.8 and nearly 6 racks.
@pytest.mark.parametrize(("share", "racks"), [(0.1, 4), (0.3, 5), (0.5, 6)])
def test_the_racks_lie_on_either_side_of_equal_capacity(answers, share, racks):
    assert answers[share].photonic.racks == 3
    found = {m.fabric: (m.too_small.racks, m.enough.racks) for m in answers[share].baselines}
    assert found == {"switched": (2, 3), "static": (racks - 1, racks), "ocs": (racks - 1, racks)}


def test_the_premiums_are_priced_at_those_two_counts(answers):
    static = answers[0.3].baselines[1]
    # A port and its transceiver, 4 spare lasers a rack, and standby modules for 5% of servers.
    ours = 48 * 60_000 + 3 * 128 * 50 + 3 * 96 * (520 + 659) + 3 * 4 * 1_500 + 2 * 659
    for premium, racks in ((static.premium_at_least, 4), (static.premium_at_most, 5)):
        theirs = racks * 16 * 60_000 + geometry_of(ClusterSpec("static", racks)).fibers * 50
        # 1x2x2 racks have four faces that lead to another rack, and 1x1x5 two.
        transceivers = racks * {4: 4, 5: 2}[racks] * 16
        theirs += transceivers * 659
        assert premium.usd == pytest.approx((theirs - ours) / 48)
        watts = (racks * 16 - 48) * 1_600 + (transceivers - 288) * 12
        assert premium.watts == pytest.approx(watts / 48)


def test_the_tolerances_are_accepted_and_change_nothing(answers):
    loose = {"break_even.served_tolerance": 1, "break_even.wait_tolerance": "9d"}
    assert break_even(settings=loose).break_even == list(answers.values())


def test_the_most_capable_control_is_the_one_that_counts():
    dark = {"lasers.p": 0.5, "lasers.window": "2d", "rings.swing_k": 0}
    result = break_even(4, dark, fabrics="switched,photonic", controls="ideal,reactive")
    assert result.break_even[2].baselines[0].enough.racks < 4


def test_a_baseline_that_needs_too_many_racks_gets_only_a_lower_bound():
    static = break_even(2, {"break_even.max_growth": 1}).break_even[1].baselines[1]
    assert (static.too_small.racks, static.enough, static.premium_at_most) == (2, None, None)


@pytest.mark.parametrize(("chips", "rows"), [(64, 3), (65, 0)])
def test_jobs_that_are_all_large_still_get_an_answer(chips, rows):
    result = break_even(1, jobs=ONE_SERVER_JOBS | {"chips": [chips]})
    assert len(result.break_even) == rows
    assert any("no break-even" in warning for warning in result.warnings) == (not rows)
