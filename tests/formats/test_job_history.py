import json
import math

import pytest

from lightloom.formats.cells import ReadOptions
from lightloom.formats.jobs import read_jobs

SACCT = """\
JobID|Partition|Submit|Eligible|Start|Elapsed|Timelimit|AllocTRES
1|a|2026-03-02T08:00:00|2026-03-02T10:00:00|2026-03-02T10:00:30|01:00:00|02:00:00|gres/gpu=8
2|b|2026-03-02T09:00:00|2026-03-02T09:00:00|2026-03-02T09:10:00|00:30:00|1-00:00:00|gres/gpu=4
3|b|2026-03-02T11:00:00|Unknown|2026-03-02T11:00:05|00:30:00|Partition_Limit|gres/gpu=2
4|a|2026-03-02T12:00:00|2026-03-02T15:00:00|2026-03-02T12:01:00|00:30:00|UNLIMITED|gres/gpu=1
"""


@pytest.fixture
def read(tmp_path):
    def reading(text, name="jobs.txt", **columns):
        (tmp_path / name).write_text(text)
        return read_jobs(tmp_path / name, ReadOptions(columns))

    return reading


def test_a_job_joins_the_queue_and_starts_to_wait_when_it_is_eligible(read):
    trace = read(SACCT)
    assert [job.chips for job in trace.jobs] == [4, 8, 2, 1]
    assert [job.submit_s % 86400 / 3600 for job in trace.jobs] == [9, 10, 11, 12]
    assert trace.history.waits_s == [600, 30, 5, 60]
    assert trace.history.groups == {"partition": ["b", "a", "b", "a"]}


def test_a_job_with_no_limit_of_its_own_has_the_longest(read):
    trace = read(SACCT)
    assert [job.limit_s for job in trace.jobs] == [86400, 7200, 86400, 86400]
    assert not trace.warnings


def test_json_gives_the_same(read):
    times = {"submission": 1_700_000_000, "eligible": 1_700_000_100, "start": 1_700_000_130}
    job = {
        "job_id": 1,
        "partition": "a",
        "time": {**times, "elapsed": 60, "limit": {"set": True, "number": 5}},
        "tres": {"allocated": [{"type": "gres", "name": "gpu", "count": 8}]},
    }
    trace = read(json.dumps({"jobs": [job]}))
    assert (trace.jobs[0].submit_s, trace.jobs[0].limit_s) == (1_700_000_100, 300)
    assert (trace.history.waits_s, trace.history.groups["partition"]) == ([30], ["a"])


def test_swf_gives_waits_and_requested_seconds(read):
    rows = ["1 0 25 100 4 -1 -1 4 900 -1 1 7", "2 5 -1 100 4 -1 -1 4 600 -1 1 8"]
    trace = read("".join(f"{row} -1 -1 -1 -1 -1 -1\n" for row in rows), "log.swf")
    assert [job.limit_s for job in trace.jobs] == [900, 600]
    assert trace.history.waits_s == pytest.approx([25, math.nan], nan_ok=True)
    assert trace.history.groups == {"user": ["7", "8"]}


@pytest.mark.parametrize(
    ("heading", "cell", "limit_s"),
    [
        ("time_limit", "90", 5400),
        ("wall_time", "5400.0", 5400),
        ("Time limit (h)", "1,5", 5400),
        ("requested_time", "01:30:00", 5400),
        ("timelimit", "4294967295", 3000),
        ("time_limit", "", 0),
    ],
)
def test_a_limit_is_read_in_its_headings_unit(read, heading, cell, limit_s):
    trace = read(f"submit;duration;chips;{heading}\n0;3000;4;{cell}\n")
    assert (trace.jobs[0].limit_s, trace.warnings) == (limit_s, [])


def test_limits_that_look_like_seconds_get_a_warning(read):
    (warning,) = read("submit,duration,chips,time_limit\n0,3000,4,3600\n").warnings
    assert "end the heading with (s)" in warning


def test_a_start_tells_the_wait_unless_a_column_of_waits_is_chosen(read):
    text = "submit,start,held (min),duration,chips\n0,50,2,10,4\n"
    assert read(text).history.waits_s == [50]
    assert read(text, wait="held (min)").history.waits_s == [120]


@pytest.mark.parametrize("heading", ["wait", "start", "eligible", "time_limit"])
def test_a_column_that_cannot_be_read_is_named_and_costs_no_job(read, heading):
    trace = read(f"submit,duration,chips,{heading}\n7,10,4,soon\n")
    assert (trace.jobs[0].submit_s, trace.history) == (7, None)
    assert f"row 2, {heading}: 'soon'" in trace.warnings[0]
