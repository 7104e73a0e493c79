"""Priorities and preemption, with times worked by hand: 60 s to checkpoint, 300 s to restart."""

import pytest

from lightloom.fabrics import FABRICS
from lightloom.records import Job
from lightloom.twin.capacity import Periods
from lightloom.twin.lifecycle import Lifecycle
from tests.twin.helpers import by_priority, rack_faults, run, sustained


def low(submit_s, duration_s, chips, priority=0):
    return Job(submit_s, duration_s, chips, priority=priority, preemptible=True)


def high(submit_s, duration_s, chips, priority=5):
    return Job(submit_s, duration_s, chips, priority=priority)


@pytest.fixture
def victims(monkeypatch):
    """When each job was displaced, and its place in the trace."""
    found, displace = [], Lifecycle.displace

    def noted(jobs, task):
        found.append((jobs.now_s, task.number))
        displace(jobs, task)

    monkeypatch.setattr(Lifecycle, "displace", noted)
    return found


@pytest.mark.parametrize("fabric", ["switched", "static", "ocs", "photonic"])
def test_a_displaced_job_pays_a_checkpoint_and_a_restart_and_loses_no_work(fabric):
    result = by_priority(fabric, [low(0, 10_000, 64), high(1000, 100, 64)])
    ledger = result.ledger_chip_s
    assert result.makespan_s == 10_460
    assert (ledger["checkpoint"], ledger["recovery"]) == (64 * 60, 64 * 300)
    assert (ledger["useful"], ledger["lost_work"]) == (64 * 10_100, 0)
    assert result.wait_s.mean == (60 + 100) / 2


def test_the_highest_priority_goes_first_and_ties_keep_their_order():
    jobs = [Job(0, 100, 64), Job(1, 1000, 64), high(2, 10, 64, 0.5), high(3, 20, 64, 0.5)]
    assert by_priority("switched", jobs).wait_s.mean == (0 + 129 + 98 + 107) / 4
    assert run("switched", jobs).wait_s.mean == (0 + 99 + 1098 + 1107) / 4


@pytest.mark.parametrize("first", [Job(0, 10_000, 64), low(0, 10_000, 64, 5), low(0, 1050, 64)])
def test_a_job_stays_if_it_is_not_preemptible_or_not_lower_or_about_to_end(first, victims):
    result = by_priority("switched", [first, high(1000, 100, 64)])
    assert (result.makespan_s, victims) == (first.duration_s + 100, [])


def test_nothing_is_displaced_until_that_lets_the_job_start(victims):
    jobs = [Job(0, 3000, 16), low(0, 10_000, 48), high(1000, 100, 64)]
    assert by_priority("switched", jobs).makespan_s == 10_460
    assert victims == [(3000, 1)]


def test_nothing_is_displaced_for_a_job_that_would_give_up_first(victims):
    jobs = [low(0, 10_000, 64), high(1000, 100, 64)]
    result = by_priority("switched", jobs, settings={"jobs.max_wait": 30})
    assert (result.jobs.abandoned, victims) == (1, [])


@pytest.mark.parametrize(
    ("sizes", "wanted", "displaced"),
    [
        ([60, 4], 4, [1]),
        ([12, 12, 16, 24], 16, [2]),
        ([8, 16, 40], 20, [0, 1]),
        ([4, 52], 12, [0]),
        ([32, 32], 32, [1]),
    ],
)
def test_the_fewest_chips_are_displaced(sizes, wanted, displaced, victims):
    by_priority("switched", [*(low(0, 9000, chips) for chips in sizes), high(1000, 100, wanted)])
    assert sorted(victims) == [(1000, number) for number in displaced]


def test_the_lowest_priority_is_displaced_though_it_is_larger(victims):
    by_priority("switched", [low(0, 9000, 4, 1), low(0, 9000, 60), high(1000, 100, 4)])
    assert victims == [(1000, 1)]


def test_on_a_torus_only_the_jobs_of_the_rack_that_can_be_cleared_are_displaced(victims):
    jobs = [Job(0, 9000, 32), low(0, 9000, 16), low(0, 9000, 16), low(0, 9000, 32)]
    by_priority("ocs", [*jobs, high(1000, 100, 64)], racks=2)
    assert victims == [(1000, 3)]


def test_jobs_that_arrive_together_each_wait_for_one_checkpoint(victims):
    jobs = [low(0, 9000, 16)] * 4 + [high(1000, 100, 16)] * 3
    result = by_priority("switched", jobs)
    assert [at_s for at_s, _ in victims] == [1000] * 3
    assert result.wait_s.mean == pytest.approx((3 * 60 + 3 * 100) / 7)


def test_a_lower_job_cannot_take_the_place_that_is_being_cleared():
    jobs = [low(0, 10_000, 32), high(1000, 100, 64), Job(1010, 500, 32)]
    result = by_priority("switched", jobs)
    assert result.wait_s.mean == pytest.approx((100 + 60 + 150) / 3)
    assert result.ledger_chip_s["reserved"] == 32 * 60


def test_a_higher_job_takes_the_place_that_is_being_cleared():
    jobs = [low(0, 10_000, 64), high(1000, 500, 64), high(1030, 100, 64, 9)]
    assert by_priority("switched", jobs).wait_s.mean == (600 + 160 + 30) / 3


def test_backfill_does_not_count_on_the_end_of_a_job_that_the_head_will_displace(victims):
    jobs = [Job(0, 1000, 16), low(0, 90_000, 32), high(10, 100, 64), Job(20, 50_000, 16)]
    by_priority("switched", [*jobs, Job(30, 500, 16)])
    assert victims == [(1000, 1)]


@pytest.mark.parametrize(("duration_s", "first"), [(100, (1000, 1)), (8000, (5000, 1))])
def test_a_job_behind_the_head_displaces_only_if_it_ends_in_time(duration_s, first, victims):
    jobs = [Job(0, 5000, 32), low(0, 9000, 32), high(500, 10, 64, 9), high(1000, duration_s, 32)]
    by_priority("switched", jobs)
    assert victims[0] == first


def test_a_job_that_has_done_nothing_yields_at_once_and_for_nothing():
    result = by_priority("switched", [low(0, 1000, 64), high(0, 100, 64)])
    assert (result.makespan_s, result.ledger_chip_s["recovery"]) == (1100, 0)


def test_a_job_that_is_still_restarting_has_nothing_to_save():
    jobs = [low(0, 10_000, 64), high(1000, 100, 64), high(1200, 100, 64)]
    assert by_priority("switched", jobs).makespan_s == 1300 + 300 + 9000


def test_a_fault_before_the_checkpoint_is_written_loses_the_work():
    jobs = [low(0, 10_000, 64), high(1000, 100, 64)]
    result = by_priority("switched", jobs, rack_faults((0, 1030, 1040)))
    assert result.makespan_s == 1040 + 100 + 300 + 10_000
    assert result.ledger_chip_s["lost_work"] == 64 * 1000
    assert result.ledger_chip_s["checkpoint"] == 64 * 30


def test_a_job_hit_by_a_fault_displaces_a_lower_one_to_get_going(victims):
    jobs = [high(0, 10_000, 60), low(0, 5000, 4)]
    result = by_priority("switched", jobs, rack_faults((0, 1000, 1e6)))
    assert victims == [(1000, 1)]
    assert result.makespan_s == (1060 + 300 + 10_000) + 300 + 4000


@pytest.mark.parametrize("fabric", FABRICS)
def test_a_stream_of_urgent_jobs_leaves_all_the_work_done(fabric):
    jobs = [low(0, 5000, 64), *(high(1000 * at, 100, 64) for at in range(1, 5))]
    result = by_priority(fabric, jobs)
    assert result.ledger_chip_s["useful"] == pytest.approx(64 * 5400)
    assert result.makespan_s == pytest.approx(5000 + 4 * 460)


def test_capacity_counts_the_work_of_displaced_jobs_once(victims):
    jobs = [low(0, 3000, 32), low(0, 2000, 16), high(0, 100, 64)]
    settings = {"cluster.racks": 1, "queue.order": "priority"}
    found = sustained("switched", jobs, None, settings, Periods(1e4, 1e6))
    assert found.done_chips == pytest.approx(found.admitted_chips, rel=0.01)
    assert len(victims) > 100
