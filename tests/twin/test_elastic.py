"""Jobs with `min_chips`, with times worked by hand."""

import pytest

from lightloom.records import Fault, FaultTrace, Job, JobPlan
from lightloom.timing.search import best_plan
from lightloom.twin.capacity import Periods
from lightloom.twin.elastic import replica_chips
from tests.twin.helpers import rack_faults, run, sustained

NO_SPARES = {"jobs.comm_share": 0, "cluster.spare_servers": 0}
FOR_GOOD = rack_faults((3, 1000, 1e8))
# With one fault in 2e6 s, Young's interval is 16,000 s on 15 servers, and 15,492 s on 16.
FOR_A_WHILE = rack_faults((3, 1000, 5000), period_s=2e6)


def elastic(duration_s=10_000, chips=64, least=32, **more):
    return Job(0, duration_s, chips, min_chips=least, **more)


@pytest.mark.parametrize("order", ["fifo", "priority"])
@pytest.mark.parametrize(
    ("fabric", "plan", "held", "working"),
    [
        ("switched", None, 60, 60),
        ("switched", JobPlan(tp=4, pp=2), 56, 56),
        ("domains", None, 56, 56),
        ("static", None, 48, 48),
        ("ocs", None, 48, 48),
        ("photonic", None, 48, 48),
        ("ocs", JobPlan(tp=8, pp=4), 32, 32),
    ],
)
def test_a_job_that_loses_a_server_goes_on_smaller_and_slower(fabric, plan, held, working, order):
    settings = NO_SPARES | {"queue.order": order, "domains.chips": 8, "domains.server_chips": 8}
    result = run(fabric, [elastic(plan=plan)], FOR_GOOD, settings=settings)
    ledger = result.ledger_chip_s
    assert result.makespan_s == pytest.approx(1000 + 300 + 10_000 * 64 / working)
    assert (ledger["useful"], ledger["lost_work"]) == pytest.approx((640_000, 64_000))
    assert ledger["recovery"] == held * 300
    assert (ledger["padding"], ledger["bandwidth"]) == pytest.approx((0, 0), abs=1e-6)


def test_chips_of_a_smaller_slice_that_make_no_whole_replica_are_padding():
    job = elastic(chips=60, least=20, plan=JobPlan(tp=10))
    result = run("ocs", [job], FOR_GOOD, settings=NO_SPARES)
    assert result.makespan_s == pytest.approx(1300 + 10_000 * 60 / 40)
    assert result.ledger_chip_s["padding"] == pytest.approx((48 - 40) * 15_000)


@pytest.mark.parametrize(("plan", "chips"), [(None, 140), (JobPlan(tp=8), 136)])
def test_across_domains_a_job_drops_more_to_keep_its_groups_whole(plan, chips):
    """Two domains of 72 that have lost a server hold 72 and 68 chips, or in 8s, 72 and 64."""
    settings = {"domains.chips": 72, "domains.server_chips": 4}
    faults = FaultTrace([Fault("n", 1000, 1e8)], 36, 0, 1e8)
    result = run("domains", [elastic(chips=144, plan=plan)], faults, 2, settings)
    assert result.use.busy_chips[-1] == chips


def test_a_job_keeps_its_size_if_there_is_free_hardware():
    result = run("switched", [elastic(chips=60)], FOR_GOOD)
    assert result.makespan_s == 1300 + 10_000


def test_a_job_waits_below_its_minimum_and_goes_on_with_what_is_mended():
    faults = rack_faults((3, 1000, 1e8), (4, 1000, 2000))
    result = run("switched", [elastic(least=60)], faults)
    assert result.makespan_s == pytest.approx(2000 + 300 + 10_000 * 64 / 60)


def test_a_job_does_not_start_small_on_a_cluster_that_is_merely_busy():
    assert run("switched", [Job(0, 500, 4), elastic()]).makespan_s == 10_500


def test_a_job_starts_small_if_the_healthy_hardware_could_not_hold_it():
    result = run("switched", [elastic()], rack_faults((3, 0, 1e8)))
    assert result.makespan_s == pytest.approx(10_000 * 64 / 60)


def test_a_job_that_loses_one_chip_drops_only_that():
    result = run("switched", [elastic(least=1)], rack_faults((3, 1000, 1e8, 0)))
    assert result.makespan_s == pytest.approx(1300 + 10_000 * 64 / 63)


def test_a_job_finds_its_size_among_hundreds():
    down = [Fault(f"r{at // 16}.s{at % 16}", 0, 1e12) for at in range(25)]
    result = run("switched", [elastic(chips=256, least=1)], FaultTrace(down, 64, 0, 1e12), 4)
    assert result.makespan_s == pytest.approx(10_000 * 256 / 156)


def test_replicas_are_taken_back_at_the_next_checkpoint():
    result = run("switched", [elastic(30_000)], FOR_A_WHILE)
    ledger = result.ledger_chip_s
    assert result.makespan_s == pytest.approx(1300 + 16_000 + 60 + 300 + 15_000)
    assert (ledger["checkpoint"], ledger["recovery"]) == pytest.approx((64 * 60, 124 * 300))
    assert ledger["useful"] == pytest.approx(64 * 30_000)


def test_replicas_are_not_taken_back_if_the_restart_would_cost_more():
    result = run("switched", [elastic(18_000)], FOR_A_WHILE)
    assert result.makespan_s == pytest.approx(1300 + 18_000 * 64 / 60 + 60)


def test_replicas_are_not_taken_back_from_another_job():
    result = run("switched", [elastic(30_000), Job(6000, 20_000, 4)], FOR_A_WHILE)
    assert result.makespan_s == pytest.approx(1300 + 32_000 + 60)


@pytest.mark.parametrize(("order", "makespan_s"), [("fifo", 32_660 + 100), ("priority", 33_360)])
def test_replicas_are_not_taken_back_from_a_waiting_job_that_goes_first(order, makespan_s):
    jobs = [elastic(30_000), Job(0, 25_000, 64), Job(6000, 100, 68, priority=1)]
    faults = FaultTrace(FOR_A_WHILE.faults, 32, 0, 1e6)
    result = run("switched", jobs, faults, 2, {"queue.order": order})
    assert result.makespan_s == pytest.approx(makespan_s)


def test_replicas_are_taken_back_if_the_waiting_job_then_starts_sooner():
    jobs = [elastic(30_000), Job(6000, 100, 64, priority=1)]
    result = run("switched", jobs, FOR_A_WHILE, settings={"queue.order": "priority"})
    assert result.makespan_s == pytest.approx(32_660 + 100)


@pytest.mark.parametrize(
    ("plan", "chips"),
    [
        (None, 1),
        (JobPlan("llama3-8b"), 1),
        (JobPlan(tp=2, cp=2, pp=4), 16),
        (JobPlan(dp=8), 8),
        (JobPlan(tp=2, pp=2, ep=8), 16),
        (JobPlan(dp=16, pp=2, ep=8), 16),
    ],
)
def test_a_replica_follows_from_the_plan(plan, chips):
    assert replica_chips(elastic(plan=plan)) == chips


def test_a_job_with_a_model_shrinks_in_proportion_and_searches_no_new_plan():
    job = elastic(plan=JobPlan("llama3-8b", tp=4))
    assert run("switched", [job]).makespan_s == pytest.approx(10_000)
    searches = best_plan.cache_info().misses
    assert run("switched", [job], FOR_GOOD).makespan_s == pytest.approx(1300 + 10_000 * 64 / 60)
    assert best_plan.cache_info().misses == searches


def test_a_job_with_a_model_feels_the_unlit_ports_of_a_smaller_slice():
    job = elastic(plan=JobPlan("llama3-8b", tp=4))
    whole_s = run("static", [job]).makespan_s
    assert run("static", [job], FOR_GOOD).makespan_s > 1300 + whole_s * 64 / 48 * 1.001


def capacity(fabric, jobs, faults=None, **settings):
    settings = {"cluster.racks": 1, "jobs.comm_share": 0} | settings
    return sustained(fabric, jobs, faults, settings, Periods(2000, 6000))


def test_capacity_counts_a_shrunk_job_at_the_chips_that_it_has():
    assert capacity("switched", [elastic()], FOR_GOOD).done_chips == pytest.approx(60)


def test_capacity_counts_the_work_of_a_lent_spare_server():
    jobs = [Job(0, 700, 4, preemptible=True)]
    assert capacity("photonic", jobs, **{"queue.order": "priority"}).done_chips == pytest.approx(68)
    assert capacity("photonic", jobs).done_chips == pytest.approx(64)
