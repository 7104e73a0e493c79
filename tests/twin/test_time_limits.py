import random
from dataclasses import replace

import pytest

from lightloom.records import Job
from lightloom.twin.replay import replay
from tests.support import FABRICS
from tests.twin.helpers import busy_cluster, given, run

QUIET = {"jobs.comm_share": 0}


def each_wait(design, jobs, settings):
    waits = {}
    replay(*given(design, jobs, None, settings), each_wait_s=waits)
    return [waits[number] for number in range(len(jobs))]


def textbook_easy(jobs, chips):
    """Mu'alem and Feitelson's rule (2001), by counting chips."""
    starts, running, queue, due = {}, [], [], list(range(len(jobs)))
    while due or queue:
        ends = [starts[at] + jobs[at].duration_s for at in running]
        now = min(ends + [jobs[at].submit_s for at in due[:1]])
        running = [at for at, end in zip(running, ends, strict=True) if end > now]
        if due and jobs[due[0]].submit_s == now:
            queue.append(due.pop(0))
        free, shadow, extra = chips - sum(jobs[at].chips for at in running), None, 0
        for at in list(queue):
            job = jobs[at]
            in_time = shadow is None or now + job.limit_s <= shadow
            if job.chips <= free and (in_time or job.chips <= extra):
                starts[at], free = now, free - job.chips
                extra -= 0 if in_time else job.chips
                running.append(at)
                queue.remove(at)
            elif shadow is None:
                extra = free - job.chips
                for end, size in sorted(
                    (starts[n] + jobs[n].limit_s, jobs[n].chips) for n in running
                ):
                    if extra < 0:
                        shadow, extra = end, extra + size
    return [starts[at] - job.submit_s for at, job in enumerate(jobs)]


@pytest.mark.parametrize("order", ["fifo", "priority"])
@pytest.mark.parametrize("seed", range(3))
def test_every_wait_is_that_of_the_textbooks_backfill(order, seed):
    draw, jobs = random.Random(seed), []
    for submit in sorted(draw.uniform(0, 60_000) for _ in range(250)):
        ran = draw.expovariate(1 / 900)
        size = draw.choice([1, 2, 4, 8, 16, 32, 64])
        jobs.append(Job(submit, ran, size, limit_s=ran * draw.uniform(1, 6)))
    settings = {**QUIET, "cluster.racks": 1, "queue.order": order}
    expected = textbook_easy(jobs, 64)
    assert each_wait("switched", jobs, settings) == pytest.approx(expected, abs=1e-6)
    known = [replace(job, limit_s=0) for job in jobs]
    assert each_wait("switched", known, settings) != pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("fabric", FABRICS)
def test_a_short_job_with_a_long_limit_may_not_use_the_heads_place(fabric):
    jobs = [Job(0, 1000, 32, limit_s=1000), Job(1, 100, 64), Job(2, 500, 4, limit_s=5000)]
    assert each_wait(fabric, jobs, {**QUIET, "cluster.racks": 1}) == pytest.approx([0, 999, 1098])


def test_a_limit_shrinks_with_the_run_time_on_a_faster_machine():
    jobs = [Job(0, 2000, 32, limit_s=2000), Job(1, 100, 64), Job(2, 500, 4, limit_s=1900)]
    settings = {**QUIET, "cluster.racks": 1, "jobs.speedup": 2}
    assert each_wait("switched", jobs, settings) == pytest.approx([0, 999, 0])


@pytest.mark.parametrize("order", ["fifo", "priority"])
@pytest.mark.parametrize("fabric", FABRICS)
def test_every_job_is_accounted_for_under_limits_and_heavy_faults(fabric, order):
    jobs, faults, settings = busy_cluster(3)
    jobs = [
        replace(job, limit_s=3000, priority=at % 3, preemptible=at % 2 == 0)
        for at, job in enumerate(jobs)
    ]
    counts = run(fabric, jobs, faults, 2, settings | {"queue.order": order}).jobs
    assert counts.finished + counts.abandoned + counts.rejected == len(jobs)
