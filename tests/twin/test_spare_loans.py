"""Small jobs on the spare server of one `photonic` rack, with times worked by hand."""

import pytest

from lightloom.records import Job
from tests.twin.helpers import by_priority, rack_faults, run

RACK = Job(0, 10_000, 64)


def small(duration_s, chips=4, submit_s=0):
    return Job(submit_s, duration_s, chips, preemptible=True)


def test_small_preemptible_jobs_share_an_idle_spare_server():
    result = by_priority("photonic", [RACK, small(5000, 2), small(5000, 1), small(5000, 1)])
    assert (result.makespan_s, result.wait_s.mean) == (10_000, 0)
    assert result.ledger_chip_s["idle"] == 4 * 5000


@pytest.mark.parametrize("job", [Job(0, 5000, 4), small(5000, 8)])
def test_no_other_job_may_borrow(job):
    settings = {"cluster.spare_servers": 2}
    assert by_priority("photonic", [RACK, job], settings=settings).makespan_s == 15_000


def test_the_default_order_lends_nothing():
    assert run("photonic", [RACK, small(5000)]).makespan_s == pytest.approx(15_000)


def test_a_repair_takes_the_spare_server_back_once_the_borrower_has_saved_its_work():
    result = by_priority("photonic", [RACK, small(5000)], rack_faults((3, 1000, 1e6)))
    rack_ends_s = 1000 + 60 + 1.2 + 300 + 10_000
    assert result.makespan_s == pytest.approx(rack_ends_s + 60 + 300 + 4000)
    assert result.ledger_chip_s["lost_work"] == 64 * 1000


def test_a_borrower_stays_if_another_spare_server_will_do():
    faults, settings = rack_faults((3, 1000, 1e6)), {"cluster.spare_servers": 2}
    result = by_priority("photonic", [RACK, small(20_000)], faults, settings=settings)
    assert result.makespan_s == 20_000


def test_a_borrower_yields_to_a_job_that_needs_the_spare_server_to_stand_in():
    jobs = [Job(0, 500, 64), small(10_000), Job(1000, 100, 64)]
    result = by_priority("photonic", jobs, rack_faults((3, 700, 1e6)))
    assert result.wait_s.mean == pytest.approx((0 + 100 + 60) / 3)
    assert result.makespan_s == pytest.approx(10_460)
