"""The columns `priority`, `preemptible` and `min_chips`."""

import json

import pytest

from lightloom.errors import InputError
from lightloom.formats.cells import ReadOptions
from lightloom.formats.jobs import read_jobs
from lightloom.records import JobPlan

SACCT = """JobID|JobName|Priority|Comment|Submit|Elapsed|AllocTRES
1|a|4294901759|b|2025-01-01T00:00:00|00:10:00|gres/gpu=4
2|c|10|d|2025-01-01T00:01:00|00:10:00|gres/gpu=8
"""


@pytest.fixture
def table(tmp_path):
    def write(text):
        path = tmp_path / "jobs.csv"
        path.write_text(text)
        return path

    return write


def column(heading, *cells):
    return "\n".join([f"submit,duration,chips,{heading}", *(f"0,10,64,{cell}" for cell in cells)])


def test_yes_and_no_are_read_as_people_write_them(table):
    yes, no = ["true", "TRUE", "Yes", " y", "1", "1.0"], ["False", "no", "N", "0", "", "N/A"]
    jobs = read_jobs(table(column("Preemptible", *yes, *no)), by_priority=True).jobs
    assert [job.preemptible for job in jobs] == [True] * 6 + [False] * 6


def test_a_data_frame_may_hold_booleans():
    frame = {"submit": [0, 1], "duration": [5, 5], "chips": [4, 4], "preemptible": [True, False]}
    assert [job.preemptible for job in read_jobs(frame, by_priority=True).jobs] == [True, False]


def test_a_priority_is_any_number_and_a_blank_is_zero(table):
    jobs = read_jobs(table(column("priority", 3, -1, "", 0.25)), by_priority=True).jobs
    assert [job.priority for job in jobs] == [3, -1, 0, 0.25]


@pytest.mark.parametrize(
    ("heading", "cell", "words"),
    [
        ("priority", "high", "row 2, priority: 'high'"),
        ("preemptible", "maybe", "row 2, preemptible: 'maybe' is neither yes nor no"),
        ("min_chips", 65, "row 2, min_chips: '65' is more than this job's chips"),
        ("min_chips", -4, "is negative"),
        ("min_chips", 2.5, "is not a whole number"),
    ],
)
def test_a_cell_that_cannot_be_used_is_named(table, heading, cell, words):
    with pytest.raises(InputError, match=words):
        read_jobs(table(column(heading, cell)), by_priority=True)


def test_the_default_order_reads_any_priorities_as_none_and_says_so(table):
    trace = read_jobs(table(column("Priority,preemptible,Priority", "high,maybe,1")))
    assert trace.jobs == read_jobs(table(column("note", "a"))).jobs
    assert list(trace.unused) == ["Priority", "preemptible"]


def test_a_chosen_column_gives_the_priority(table):
    path, options = table(column("qos", 7)), ReadOptions({"priority": "qos"})
    assert read_jobs(path, options, by_priority=True).jobs[0].priority == 7
    assert "queue.order=priority" in read_jobs(path, options).unused["qos"]


def test_slurm_gives_priorities_as_text_and_as_json(table):
    jobs = read_jobs(table(SACCT), by_priority=True).jobs
    assert [job.priority for job in jobs] == [4294901759, 10]
    job = {
        "job_id": 1,
        "priority": {"set": True, "infinite": False, "number": 12},
        "time": {"submission": 1_700_000_000, "start": 1_700_000_001, "elapsed": 60},
        "tres": {"allocated": [{"type": "gres", "name": "gpu", "count": 4}]},
    }
    assert read_jobs(table(json.dumps({"jobs": [job]})), by_priority=True).jobs[0].priority == 12


@pytest.mark.parametrize(("scale", "least"), [(1, [33, 0, 0]), (0.5, [17, 0, 0]), (2, [66, 0, 0])])
def test_the_fewest_chips_scale_and_all_of_them_means_a_fixed_size(table, scale, least):
    jobs = read_jobs(table(column("min_chips", 33, "", 64)), size_scale=scale).jobs
    assert [job.min_chips for job in jobs] == least


def test_a_plan_without_a_model_gives_an_elastic_job_its_replicas(table):
    trace = read_jobs(table(column("min_chips,tp,pp", "32,4,2")))
    assert (trace.jobs[0].plan, trace.unused) == (JobPlan(tp=4, pp=2), {})
