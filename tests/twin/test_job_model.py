import math
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lightloom.machine.shapes import Shape, SliceRequest
from lightloom.records import Job
from lightloom.scenario import Scenario
from lightloom.twin.job_model import JobModel, Task
from lightloom.twin.timing import Pace
from tests.twin.helpers import rack_faults, run


@pytest.mark.parametrize(
    ("fabric", "run_s"), [("switched", 1000), ("photonic", 1000), ("static", 1600), ("ocs", 1600)]
)
def test_a_server_sized_job_communicates_three_times_as_long_on_two_ports_of_six(fabric, run_s):
    result = run(fabric, [Job(0, 1000, 4, Shape.parse("2x2x1"))], racks=8)
    assert result.makespan_s == pytest.approx(run_s, rel=1e-4)
    assert result.ledger_chip_s["useful"] == 4000
    assert result.ledger_chip_s["bandwidth"] == pytest.approx(4 * (run_s - 1000), abs=0.5)


def test_a_job_of_one_chip_does_not_communicate():
    assert run("static", [Job(5, 1000, 1, comm_share=0.9)]).makespan_s == 1000


def test_a_comm_share_in_the_trace_overrides_the_setting():
    result = run("static", [Job(0, 1000, 4, comm_share=0.5)], racks=8)
    assert result.makespan_s == pytest.approx(500 + 3 * 500, rel=1e-4)


def test_rounding_up_is_padding():
    ledger = run("ocs", [Job(0, 100, 3)], settings={"jobs.comm_share": 0}).ledger_chip_s
    assert (ledger["useful"], ledger["padding"], ledger["idle"]) == (300, 100, 6000)


def test_the_checkpoint_interval_is_youngs():
    model = JobModel(Scenario(), 1.0)
    assert model.interval_s(12e-6) == pytest.approx(math.sqrt(2 * 60 * 1e6 / 12))
    assert model.interval_s(0) == math.inf


@given(
    duration=st.integers(1, 60),
    interval=st.integers(1, 20),
    checkpoint=st.integers(1, 5),
    restart=st.integers(0, 5),
    cut=st.integers(0, 200),
)
def test_a_stint_agrees_with_stepping_through_it(duration, interval, checkpoint, restart, cut):
    seconds = ["recovery"] * restart
    for done in range(2 * duration):
        seconds += ["checkpoint"] * (checkpoint if done and done % interval == 0 else 0) + ["work"]
    model = JobModel(Scenario().changed({"recovery.checkpoint": checkpoint}), 1.0)
    task = Task(Job(0, duration, 1), 0, SliceRequest(1, ()), True, interval, duration)
    task.owed_recovery_s = restart
    assert model.plan(task, Pace(stretch=2)) == len(seconds)

    cut %= len(seconds)
    model.interrupt(task, cut, planned=False)
    spent = Counter(seconds[:cut])
    saved = spent["checkpoint"] // checkpoint * interval
    assert task.remaining_s == duration - saved / 2
    assert model.ledger.lost_work == spent["work"] - saved
    assert model.ledger.checkpoint == spent["checkpoint"]
    assert model.ledger.recovery == spent["recovery"]


def test_a_planned_move_costs_a_checkpoint_and_loses_no_work():
    model = JobModel(Scenario(), 1.0)
    task = Task(Job(0, 1000, 1), 0, SliceRequest(1, ()), False, math.inf, 1000)
    model.plan(task, Pace())
    model.interrupt(task, 400, planned=True)
    assert model.plan(task, Pace()) == 60 + 600
    assert model.ledger.lost_work == 0


# One fault in 16 servers over this period gives a rack-sized job an interval of 1,200 s.
PERIOD_S = 1200**2 / (2 * 60)
FULL_SPEED = {"jobs.comm_share": 0}


@pytest.mark.parametrize("fabric", ["switched", "static", "ocs"])
def test_a_fault_sends_a_job_back_to_its_checkpoint_and_to_the_queue(fabric):
    faults = rack_faults((3, 1500, 2500), period_s=PERIOD_S)
    result = run(fabric, [Job(0, 2000, 64)], faults, settings=FULL_SPEED)
    assert result.makespan_s == pytest.approx(2500 + 300 + 800)
    assert result.wait_s.mean == 1000
    assert {
        entry: value for entry, value in result.ledger_chip_s.items() if value
    } == pytest.approx(
        {
            "useful": 64 * 2000,
            "checkpoint": 64 * 60,
            "lost_work": 64 * 240,
            "recovery": 64 * 300,
            # No chip is of use to the one job, while the rack is short of a server.
            "idle": 64 * 1000,
        }
    )


def test_a_swap_saves_a_job_its_place_but_not_its_memory():
    faults = rack_faults((3, 1500, 5000), period_s=PERIOD_S)
    result = run("photonic", [Job(0, 2000, 64)], faults, settings=FULL_SPEED, seed=1)
    assert result.faults == 1, "under this seed the spare does not fail"
    assert result.wait_s.mean == 0
    assert result.makespan_s == pytest.approx(1500 + 1.2 + 300 + 800)
    assert result.ledger_chip_s["lost_work"] == pytest.approx(64 * 240)


def test_the_saved_work_of_an_abandoned_job_is_lost_work():
    faults = rack_faults((3, 1500, 9000), period_s=PERIOD_S)
    settings = {**FULL_SPEED, "jobs.max_wait": 100}
    result = run("static", [Job(0, 2000, 64)], faults, settings=settings)
    assert (result.jobs.abandoned, result.served, result.makespan_s) == (1, 0, 1600)
    assert result.ledger_chip_s["lost_work"] == pytest.approx(64 * (1200 + 240))


def test_a_job_that_faults_never_let_save_is_abandoned():
    faults = rack_faults((0, 50, 50), period_s=100)
    result = run("static", [Job(0, 1e4, 64)], faults, settings={"jobs.max_wait": "3650d"})
    assert result.jobs.abandoned == 1
    assert result.faults == 101
