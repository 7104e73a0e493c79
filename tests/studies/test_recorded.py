import json
from pathlib import Path

import pytest

import lightloom
from lightloom.errors import InputError

SACCT = Path(__file__).parents[2] / "examples" / "sacct.txt"
HOUR = 3600


def check(jobs, **options):
    return lightloom.simulate(jobs=jobs, **{"chips": 64, "designs": "switched", **options}).recorded


def in_turn(count, chips, **columns):
    """Jobs of an hour that all came at once, and that the site ran one at a time."""
    starts = [HOUR * number for number in range(count)]
    same = {"submit": 0, "duration": HOUR, "chips": chips}
    return {name: [cell] * count for name, cell in same.items()} | {"start": starts} | columns


def causes(jobs, **options):
    return " ".join(check(jobs, **options).causes)


def test_a_log_with_no_starts_has_no_check_and_no_chart(tmp_path):
    jobs = {"submit": [0], "duration": [10], "chips": [4]}
    assert check(jobs) is None
    with pytest.raises(InputError, match="no starts or waits"):
        check(jobs, chart=tmp_path / "check.svg")


def test_the_logs_waits_and_use_are_those_worked_out_by_hand():
    jobs = {"submit": [0, 0, 10], "start": [0, 100, 50], "duration": [100, 50, 100]}
    found = check(jobs | {"chips": [40, 48, 4]})
    assert (found.wait_s.mean, found.wait_s.p50) == pytest.approx((140 / 3, 40))
    assert found.peak_chips == 52
    assert [(at.most_chips, at.wait_s.mean) for at in found.waits_by_size] == [(4, 40), (64, 50)]
    work = 40 * 100 + 48 * 50 + 4 * 100
    for busy in (found.busy_chips, found.replayed.busy_chips):
        assert sum(busy) * found.bin_s == pytest.approx(work, rel=1e-3)
    assert [found.busy_chips[int(at / found.bin_s)] for at in (20, 70, 120)] == [40, 44, 52]
    assert [found.replayed.busy_chips[int(at / found.bin_s)] for at in (20, 120)] == [44, 48]


def test_the_check_is_of_the_machine_that_ran_the_jobs_whatever_is_replayed():
    found = check(in_turn(5, 64), designs="hgx-b200", recorded_on="hgx-h100")
    assert (found.replayed.design, found.replayed.chips) == ("hgx-h100", 64)
    assert found.replayed.wait_s.mean == pytest.approx(2 * HOUR)
    assert (found.differences, found.causes) == ([], [])


def test_a_wrong_size_is_named_either_way():
    assert "at most 64 chips in use" in causes(in_turn(5, 64), chips=512)
    at_once = in_turn(5, 64) | {"start": [0] * 5}
    assert "pass --chips 320" in causes(at_once)


def test_a_quota_is_told_from_a_group_that_has_none():
    jobs = in_turn(9, 8, account=["capped"] * 8 + ["free"], partition=list("ababababa"))
    jobs["chips"][-1], jobs["start"][-1] = 56, 0
    found = check(jobs).causes
    assert "account was at the most that it ever used, as 'capped' was with 8 in use" in found[0]
    # Job k of the eight waits k hours, and the cluster is full only in the first.
    assert found[0].startswith(f"For {21 / 28:.0%} of the recorded waiting")
    assert not any("--chips" in cause for cause in found)


def test_priorities_show_as_jobs_that_overtake_their_like():
    jobs = in_turn(10, 32, time_limit=["2h"] * 10)
    assert "overtaken" not in causes(jobs, chips=512)
    assert "90% of jobs were overtaken" in causes(jobs | {"start": jobs["start"][::-1]}, chips=512)


def test_a_real_logs_hours_of_waiting_are_set_against_the_replays_none(data):
    options = {"columns": {"chips": "NNodes"}, "chips": 1024, "designs": "switched"}
    result = lightloom.simulate(jobs=data / "jobs/sacct_phillips.txt", **options)
    assert result.recorded.wait_s.mean == pytest.approx(4.7 * HOUR, rel=0.02)
    assert "more than twice" in result.warnings[-1]
    assert "partition" in " ".join(result.recorded.causes)


def test_the_command_shows_the_example_beside_its_replay(cli, tmp_path):
    words = f"simulate --jobs {SACCT} --chips 384 --design hgx-h100 --recorded-on hgx-h100".split()
    shown = cli(*words, "--chart", str(tmp_path / "check.svg")).out
    assert "from eligibility" in shown
    assert "within a factor of two" in shown
    assert "Chips in use" in (tmp_path / "check.svg").read_text()
    recorded = json.loads(cli(*words, "--json").out)["recorded"]
    assert (recorded["peak_chips"], set(recorded["wait_s"])) == (384, {"mean", "p50", "p99"})
