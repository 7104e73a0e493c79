import math
import random

import numpy as np
import pytest
import simpy

from lightloom.errors import InvariantError
from lightloom.machine.shapes import SliceRequest
from lightloom.records import Job
from lightloom.twin.job_model import Task
from lightloom.twin.ledger import Ledger
from lightloom.twin.waiting import WaitingLine
from tests.support import FABRICS
from tests.twin.helpers import busy_cluster, rack_faults, run


@pytest.mark.parametrize("fabric", FABRICS)
def test_waits_of_one_chip_jobs_agree_with_a_simpy_queue(fabric):
    draw = random.Random(1)
    submits = sorted(draw.uniform(0, 20_000) for _ in range(2_000))
    jobs = [Job(submit, draw.expovariate(1 / 800), 1) for submit in submits]
    world, waits = simpy.Environment(), []
    chips = simpy.Resource(world, 64)

    def life(job):
        yield world.timeout(job.submit_s)
        with chips.request() as turn:
            yield turn
            waits.append(world.now - job.submit_s)
            yield world.timeout(job.duration_s)

    for job in jobs:
        world.process(life(job))
    world.run()

    result = run(fabric, jobs)
    assert np.mean(waits) > 1_000
    assert result.wait_s.mean == pytest.approx(np.mean(waits), rel=1e-9)
    assert [result.wait_s.p50, result.wait_s.p99] == pytest.approx(np.percentile(waits, [50, 99]))
    assert result.makespan_s == pytest.approx(world.now - submits[0])


@pytest.mark.parametrize("fabric", FABRICS)
def test_only_a_job_that_ends_in_time_may_use_the_heads_place(fabric):
    jobs = [Job(0, 1000, 32), Job(1, 100, 64), Job(2, 5000, 4), Job(3, 500, 4)]
    result = run(fabric, jobs, settings={"jobs.comm_share": 0})
    assert result.wait_s.mean == pytest.approx((0 + 999 + 1098 + 0) / 4)
    assert result.ledger_chip_s["reserved"] == pytest.approx(32 * 999 - 4 * 500)


@pytest.mark.parametrize("fabric", FABRICS)
def test_a_long_job_starts_at_once_outside_the_heads_place(fabric):
    jobs = [Job(0, 1000, 64), Job(0, 2000, 32), Job(1, 100, 64), Job(2, 5000, 4)]
    result = run(fabric, jobs, racks=2, settings={"jobs.comm_share": 0})
    assert (result.wait_s.mean, result.makespan_s) == pytest.approx((999 / 4, 5002))


def test_a_job_that_ends_in_time_only_at_full_bandwidth_does_not_hold_up_the_head():
    jobs = [Job(0, 1000, 1), Job(1, 100, 64, comm_share=0), Job(2, 900, 4)]
    assert run("static", jobs).wait_s.mean == pytest.approx((0 + 999 + 1098) / 3)


@pytest.mark.parametrize("fabric", FABRICS)
def test_a_stream_of_small_jobs_cannot_starve_a_large_one(fabric):
    jobs = [Job(10 * number, 100, 1) for number in range(300)]
    jobs.insert(1, Job(5, 10, 64))
    assert run(fabric, jobs, settings={"jobs.max_wait": 200}).jobs.abandoned == 0


def test_a_job_too_large_for_the_healthy_hardware_holds_nobody_up():
    jobs = [Job(0, 10, 64), Job(1, 50_000, 4)]
    result = run("switched", jobs, rack_faults((0, 0, 1e6)), settings={"jobs.max_wait": 1000})
    assert (result.jobs.finished, result.jobs.abandoned) == (1, 1)
    assert result.wait_s.mean == 1000 / 2


def test_shed_work_lowers_served_and_is_charged_to_idle_time():
    result = run("ocs", [Job(0, 100, 1), Job(0, 10, 65)])
    assert result.jobs.rejected == 1
    assert result.ledger_chip_s["turned_away"] == 650
    assert result.served == result.goodput == pytest.approx(100 / 750)


def test_a_trace_of_which_nothing_fits_is_an_answer():
    result = run("static", [Job(7, 10, 65)])
    assert (result.makespan_s, result.goodput, result.served) == (0, 0, 0)


@pytest.mark.parametrize("fabric", FABRICS)
@pytest.mark.parametrize("seed", range(10))
def test_every_job_and_chip_second_is_accounted_for_under_heavy_faults(fabric, seed):
    jobs, faults, settings = busy_cluster(seed)
    result = run(fabric, jobs, faults, 2, settings, seed)
    ledger, counts = result.ledger_chip_s, result.jobs
    assert sum(ledger.values()) == pytest.approx(result.chips * result.makespan_s, rel=1e-9)
    assert min(ledger.values()) >= 0
    assert counts.finished + counts.abandoned + counts.rejected == len(jobs)
    asked = sum(job.chips * job.duration_s for job in jobs)
    assert result.served == pytest.approx(ledger["useful"] / asked)


def test_a_ledger_that_does_not_add_up_is_refused():
    with pytest.raises(InvariantError):
        Ledger(useful=600, idle=400).close(1000.001, 0)


@pytest.mark.parametrize("seed", range(4))
def test_a_line_finds_the_job_that_a_plain_search_finds(seed):
    draw, request = random.Random(seed), SliceRequest(1, ())
    line, plain = WaitingLine(request), {}
    ranks = [(draw.randrange(3), number) for number in range(300)]
    for rank in draw.choices(ranks, k=900) + [None] * 300:
        if rank := rank or (plain and draw.choice(list(plain))):
            if rank in plain:
                line.remove(plain.pop(rank))
            else:
                run_s = draw.randrange(200)
                plain[rank] = Task(Job(0, run_s, 1), 0, request, False, math.inf, run_s, rank)
                line.add(plain[rank], run_s)
        limit = draw.randrange(9)
        short = [rank for rank, task in plain.items() if task.remaining_s <= limit]
        assert line.first is plain.get(min(plain, default=None))
        assert line.first_within(limit) is plain.get(min(short, default=None))


def test_use_over_time_shows_the_chips_at_work_and_the_queue():
    use = run("switched", [Job(0, 1000, 64), Job(0, 3000, 16)]).use
    edge = round(1000 / use.bin_s)
    assert 200 <= len(use.busy_chips) <= 400
    assert (use.busy_chips[edge - 2], use.busy_chips[edge + 1], use.busy_chips[-1]) == (64, 16, 16)
    assert (use.queued_jobs[0], use.queued_chips[0], use.queued_jobs[edge + 1]) == (1, 16, 0)


def test_use_over_time_keeps_its_area_when_a_replay_outlasts_its_trace():
    result = run("switched", [Job(0, 100, 60)] * 50, rack_faults((0, 0, 1e6)))
    use = result.use
    assert 200 <= len(use.busy_chips) <= 400
    assert (set(use.busy_chips), set(use.down_chips)) == ({60}, {4})
    assert sum(use.queued_jobs) * use.bin_s == pytest.approx(100 * 49 * 50 / 2, rel=2e-3)


def test_waits_are_given_for_each_class_of_size():
    classes = run("switched", [Job(0, 100, 64), Job(0, 5, 3), Job(40, 5, 4)]).waits_by_size
    found = [(each.least_chips, each.most_chips, each.jobs, each.wait_s.mean) for each in classes]
    assert found == [(3, 4, 2, 80), (33, 64, 1, 0)]


@pytest.mark.parametrize("fabric", ["ocs", "photonic"])
def test_holding_departures_back_changes_no_reservation(fabric, monkeypatch):
    def one_by_one(controller, request, ends, now_s):
        free_chips = controller.state.free_chips
        for end_s, number, turn, task in sorted(ends):
            if turn == task.turn:
                free_chips += task.request.chips
                yield end_s, free_chips, [str(number)]

    jobs, faults, settings = busy_cluster(seed=3)
    quick = run(fabric, jobs, faults, 3, settings)
    monkeypatch.setattr("lightloom.twin.reservation._departures", one_by_one)
    assert run(fabric, jobs, faults, 3, settings) == quick


@pytest.mark.parametrize("fabric", FABRICS)
def test_a_job_that_can_never_start_leaves_idle_time_idle(fabric):
    jobs, faults = [Job(1e5 * day, 5e4, 16) for day in range(5)], rack_faults((0, 0, 1e7))
    settings = {"cluster.spare_servers": 0}
    alone = run(fabric, jobs, faults, 1, settings)
    beside = run(fabric, [Job(0, 60, 64), *jobs], faults, 1, settings)
    assert beside.jobs.abandoned == 1
    assert [beside.ledger_chip_s[entry] for entry in ("fragmented", "broken", "spare")] == [0] * 3
    assert beside.goodput == pytest.approx(alone.goodput, abs=0.002)
