"""Small replays, built by hand."""

import random

from lightloom.records import Fault, FaultTrace, Job
from lightloom.scenario import Scenario
from lightloom.scenario.setups import recording_of, set_up
from lightloom.twin.capacity import sustain
from lightloom.twin.replay import replay
from lightloom.twin.workload import Workload


def setup_of(design, settings=None):
    return set_up(Scenario().changed(settings or {}), design)


def given(design, jobs, faults=None, settings=None):
    """A design and a workload, as a replay takes them."""
    scenario = Scenario().changed(settings or {})
    return set_up(scenario, design), Workload(jobs, recording_of(scenario), faults)


def run(design, jobs, faults=None, racks=1, settings=None, seed=0, control="ideal"):
    settings = {"cluster.racks": racks, **(settings or {})}
    return replay(*given(design, jobs, faults, settings), control, seed)


def sustained(design, jobs, faults, settings, periods, control="ideal"):
    return sustain(*given(design, jobs, faults, settings), control, 0, periods)


def by_priority(fabric, jobs, faults=None, racks=1, settings=None):
    """A replay under the order of priority, of jobs that do not communicate."""
    chosen = {"queue.order": "priority", "jobs.comm_share": 0, **(settings or {})}
    return run(fabric, jobs, faults, racks, chosen)


def rack_faults(*faults, period_s=1e8):
    """A trace of one rack, from (server number, start, end) and optionally a chip."""
    named = [Fault(f"r0.s{server}", *rest) for server, *rest in faults]
    return FaultTrace(named, 16, 0.0, period_s)


def busy_cluster(seed):
    """Jobs, heavy faults and settings for two racks a pod, with many events at one instant."""
    draw = random.Random(seed)
    sizes = [1, 1, 2, 3, 4, 8, 12, 16, 32, 64, 128, 200]
    submits = sorted(100 * draw.randrange(300) for _ in range(80))
    jobs = [Job(submit, draw.choice([0, 100, 777, 5000]), draw.choice(sizes)) for submit in submits]
    starts = sorted(100 * draw.randrange(400) for _ in range(30))
    faults = [
        Fault(
            f"n{draw.randrange(20)}", at, at + draw.choice([0, 500, 8000]), draw.choice([None, 1])
        )
        for at in starts
    ]
    chosen = {
        "cluster.pods": draw.choice([1, 2]),
        "cluster.spare_servers": draw.choice([0, 1, 2]),
        "jobs.max_wait": "3h",
        "faults.fiber_rate_per_day": 0.05,
        "faults.switch_port_rate_per_day": 0.02,
        "faults.link_repair": "1h",
    }
    return jobs, FaultTrace(faults, 20, 0, 50_000), chosen
