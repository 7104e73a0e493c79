"""Seeded replays with every queue policy at work, checked after each event."""

import random
from collections import Counter
from dataclasses import replace

import pytest

from lightloom.control.audit import audit
from lightloom.control.controller import Controller
from lightloom.fabrics import FABRICS
from lightloom.records import Job, JobPlan
from lightloom.twin.lifecycle import Lifecycle
from tests.support import geometry_of
from tests.twin.helpers import busy_cluster, run, setup_of


def mixed_cluster(seed, count=36):
    """The faults of `busy_cluster`, and more jobs of every kind than two racks can hold."""
    _, faults, settings = busy_cluster(seed)
    draw, jobs = random.Random(seed), []
    for submit_s in sorted(100 * draw.randrange(3 * count) for _ in range(count)):
        chips = draw.choice([1, 2, 3, 4, 4, 12, 16, 32, 64, 64, 128])
        job = Job(submit_s, draw.choice([0, 30, 777, 5000, 9000, 9000]), chips)
        job.priority, job.preemptible = draw.randrange(3), draw.random() < 0.6
        job.min_chips = draw.choice([0, 1, chips // 2])
        job.plan = draw.choice([None, None, JobPlan(tp=2)])
        jobs.append(job)
    settings |= {"queue.order": "priority", "cluster.pods": 1 + seed % 2, "jobs.span_pods": True}
    return jobs, faults, settings | {"cluster.spare_servers": 1 + seed % 2}


@pytest.fixture
def seen(monkeypatch):
    """Checks every event and every start, and counts what happened."""
    counts = Counter()
    handle, start, displace = Controller.handle, Lifecycle.start, Lifecycle.displace

    def audited(controller, event):
        decision = handle(controller, event)
        # The checker is slow, and would say the same again of what it has just passed.
        given = [
            (each.placement, each.request, each.state in ("broken", "unwiring"))
            for each in controller.slices.values()
        ] + list(controller.outages.faults.values())
        if given != passed:
            assert audit(controller) == [], event
            passed[:] = given
        return decision

    def started(jobs, task, placed, run_s):
        working = task.job.chips - task.dropped_chips
        assert (task.job.min_chips or task.job.chips) <= working <= len(placed.placement.chips())
        if task.job.plan:
            assert task.dropped_chips % task.job.plan.tp == 0
        if task in jobs.loans.borrowers:
            geometry = jobs.controller.geometry
            (server,) = {chip // geometry.server_chips for chip in placed.placement.chips()}
            assert task.job.preemptible
            assert server % geometry.rack_slots >= geometry.rack_servers
            counts["lent"] += 1
        counts["shrunk"] += working < task.job.chips
        counts["grown"] += working > sizes.get(task, working)
        sizes[task] = working
        start(jobs, task, placed, run_s)

    def displaced(jobs, task):
        outranked = any(each.job.priority > task.job.priority for each in jobs.waiting.values())
        assert task.job.preemptible
        assert outranked or task in jobs.loans.borrowers
        counts["displaced"] += 1
        displace(jobs, task)

    sizes, passed = {}, []
    monkeypatch.setattr(Controller, "handle", audited)
    monkeypatch.setattr(Lifecycle, "start", started)
    monkeypatch.setattr(Lifecycle, "displace", displaced)
    return counts


@pytest.mark.parametrize("fabric", FABRICS)
def test_the_checker_passes_every_event_and_all_work_is_accounted_for(fabric, seen):
    for seed, control in enumerate(("ideal", "predictive")):
        jobs, faults, settings = mixed_cluster(seed)
        result = run(fabric, jobs, faults, 2 // settings["cluster.pods"], settings, seed, control)
        ledger, counts = result.ledger_chip_s, result.jobs
        assert counts.finished + counts.abandoned + counts.rejected == len(jobs)
        assert sum(ledger.values()) == pytest.approx(result.chips * result.makespan_s)
        assert min(ledger.values()) > -1e-6
        asked_chip_s = sum(job.chips * job.duration_s for job in jobs)
        assert ledger["useful"] == pytest.approx(result.served * asked_chip_s)
    geometry = geometry_of(setup_of(fabric).design.scale_up)
    assert min(seen["displaced"], seen["shrunk"], seen["grown"]) > 0
    assert bool(seen["lent"]) == (geometry.rack_slots > geometry.rack_servers)


@pytest.mark.parametrize("fabric", FABRICS)
def test_the_orders_agree_where_no_job_has_a_priority(fabric):
    jobs, faults, settings = busy_cluster(3)
    by_priority = run(fabric, jobs, faults, 2, settings | {"queue.order": "priority"})
    assert by_priority == run(fabric, jobs, faults, 2, settings)


@pytest.mark.parametrize("fabric", FABRICS)
def test_the_default_order_ignores_priorities(fabric):
    jobs, faults, settings = busy_cluster(4)
    ranked = [replace(job, priority=at % 5, preemptible=True) for at, job in enumerate(jobs)]
    assert run(fabric, ranked, faults, 2, settings) == run(fabric, jobs, faults, 2, settings)
