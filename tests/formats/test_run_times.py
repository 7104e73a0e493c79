"""Logs whose records are open, contradict themselves, or number their resources."""

import json
from pathlib import Path

import pytest

from lightloom.errors import InputError
from lightloom.formats.jobs import read_jobs
from lightloom.formats.table import ReadOptions

CASES = Path(__file__).parent / "cases"
RUNAWAY = (CASES / "runaway.txt").read_text()
DAY = 86_400


def work(trace):
    return sum(job.chips * job.duration_s for job in trace.jobs)


def durations(trace):
    return [job.duration_s for job in trace.jobs]


def without(text, *names):
    rows = [line.split("|") for line in text.splitlines()]
    kept = [at for at, name in enumerate(rows[0]) if name not in names]
    return "".join("|".join(row[at] for at in kept) + "\n" for row in rows)


@pytest.mark.parametrize(
    "text",
    [
        RUNAWAY,
        without(RUNAWAY, "Timelimit"),
        without(RUNAWAY, "End"),
        without(RUNAWAY, "State"),
        without(RUNAWAY, "End", "Timelimit"),
        RUNAWAY.replace("|12:00:00|", "|UNLIMITED|").replace("1-00:00:00", "Partition_Limit"),
        RUNAWAY.replace("Timelimit", "TimelimitRaw").replace("|12:00:00|", "|720|"),
        RUNAWAY.replace("149-", "3-"),
        RUNAWAY.replace("Unknown|149-23", "2025-06-05T08:00:00|149-23"),
        without(RUNAWAY, "Timelimit").replace("149-18:26:20|RUNNING", "9-18:26:20|CANCELLED"),
        "".join('"' + row.replace("|", '","') + '"\n' for row in RUNAWAY.splitlines()),
    ],
    ids=range(11),
)
def test_records_that_slurm_never_closed_are_skipped_and_a_running_job_is_kept(saved, text):
    trace = read_jobs(saved(text))
    assert (work(trace), trace.skipped) == (1_527_968, {"job step": 4, "never closed": 2})


def test_long_jobs_are_kept_where_the_site_allows_them(saved):
    rows = [
        "1|2025-01-01T00:00:00|2025-01-02T00:00:00|1-00:00:00|01:00:00|COMPLETED",
        "2|2025-01-01T00:00:00|Unknown|20:00:00|01:00:00|RUNNING",
        "3|2025-01-01T00:00:00|Unknown|60-00:00:00|UNLIMITED|RUNNING",
        "4|2025-01-01T00:00:00|Unknown|200-00:00:00|365-00:00:00|RUNNING",
    ]
    text = "JobID|Submit|End|Elapsed|Timelimit|State|AllocTRES\n"
    assert len(read_jobs(saved(text + "".join(f"{r}|gres/gpu=1\n" for r in rows))).jobs) == 4


def test_a_record_left_open_when_its_job_was_requeued_is_skipped(saved):
    text = (
        "JobID|Submit|Start|End|Elapsed|AllocTRES\n"
        "7|2025-01-01T00:00:00|2025-01-01T00:00:00|Unknown|9-00:00:00|gres/gpu=1\n"
        "7|2025-01-02T00:00:00|2025-01-02T00:00:00|Unknown|8-00:00:00|gres/gpu=1\n"
    )
    assert durations(read_jobs(saved(text))) == [8 * DAY]


def test_sacct_json_gives_the_limits_in_minutes(saved):
    def job(number, elapsed, limit):
        times = {"submission": 1_700_000_000, "start": 1_700_000_000, "end": 0}
        return {
            "job_id": number,
            "time": times | {"elapsed": elapsed, "limit": limit},
            "tres": {"allocated": [{"type": "gres", "name": "gpu", "count": 1}]},
        }

    endless = {"set": False, "infinite": True, "number": 0}
    jobs = [job(1, 9 * DAY, 60), job(2, DAY, {"number": 1440}), job(3, 40 * DAY, endless)]
    assert durations(read_jobs(saved(json.dumps({"jobs": jobs})))) == [DAY, 40 * DAY]


def test_a_duration_that_includes_the_wait_gives_way_to_start_and_end(cli):
    assert work(read_jobs(CASES / "kalos.csv")) == 472_225
    outcome = cli("simulate", "--racks", 1, "--fabric", "ocs", "--jobs", CASES / "kalos.csv")
    assert "start and end decide; to use it, pass --column duration=duration" in outcome.err
    assert work(read_jobs(CASES / "kalos.csv", ReadOptions({"duration": "duration"}))) == 1_117_647


@pytest.mark.parametrize(
    ("given", "expected", "warned"),
    [
        ((600, 7201, 1800), [600, 7201, 1800], False),
        ((600, 3000, 1800), [600, 3000, 1800], False),
        ((300, 3000, 900), [300, 3000, 900], True),
        ((600, 9000, 1800), [600, 7200, 1800], True),
        ((10, 120, 30), [600, 7200, 1800], True),
        ((600_000, 7_200_000, 1_800_000), [600, 7200, 1800], True),
        ((0, 0, 0), [600, 7200, 1800], True),
    ],
    ids=["rounded", "suspended", "shorter", "one longer", "minutes", "ms", "not filled in"],
)
def test_start_and_end_overrule_only_the_durations_that_they_disprove(
    saved, given, expected, warned
):
    text = "submit,start,end,duration,chips\n0,7,607,{},1\n1,9,7209,{},1\n2,5,1805,{},1\n"
    trace = read_jobs(saved(text.format(*given)))
    assert (durations(trace), bool(trace.warnings)) == (expected, warned)


def test_rounded_times_and_a_change_of_the_clocks_disprove_nothing(saved):
    rows = ["2025-10-26 01:30,2025-10-26 01:40,4200", "2025-10-27 01:30,2025-10-27 01:31,110"]
    text = "submit,start,end,duration,chips\n" + "".join(f"2025-10-25,{r},1\n" for r in rows)
    assert durations(read_jobs(saved(text))) == [4200, 110]


def test_a_log_whose_jobs_have_no_length_says_so(cli, saved):
    path = saved("submit,duration,chips\n0,0,4\n10,0,8\n")
    outcome = cli("simulate", "--racks", 1, "--fabric", "ocs", "--jobs", path)
    assert "every job has a run time of 0" in outcome.err


@pytest.mark.parametrize(
    "gap",
    [
        *("^|^", "~|~", "_|_", "-|-", "|#|", "#|", "|;", " | ", "@@", "::", ";;", ",,", "--", "=="),
        *("  ", ", ", '","', '"', "'", "\\t", "\\", "\N{SECTION SIGN}", "\x01", "\x1e", "<END>"),
        *("XXX", "__", "-", "=", "/", ".", "*", "#", "$$", "[|]", "%", "+", ",", ":", " "),
    ],
)
@pytest.mark.parametrize("trailing", [False, True])
def test_any_delimiter_gives_the_same_jobs(saved, gap, trailing):
    for text, chip_seconds in (
        ((CASES / "delim-caret-pipe.txt").read_text().replace("^|^", "|"), 116_754),
        (RUNAWAY, 1_527_968),
    ):
        text = text.replace("\n", "|" * trailing + "\n").replace("|", gap)
        assert work(read_jobs(saved(text))) == chip_seconds


@pytest.mark.parametrize(
    ("name", "numbers", "chip_seconds"),
    [("tres-supercloud.csv", "1001+1002", 65_300), ("tres-slurmdb.tsv", "1001", 233_600)],
)
def test_numbered_resources_are_refused_with_an_option_that_works(name, numbers, chip_seconds):
    with pytest.raises(InputError, match="sacctmgr show tres") as refusal:
        read_jobs(CASES / name)
    assert str(refusal.value).endswith(f"--column chips=tres_alloc:{numbers}")
    trace = read_jobs(CASES / name, ReadOptions({"chips": f"tres_alloc:{numbers}"}))
    assert work(trace) == chip_seconds


@pytest.mark.parametrize(("numbers", "message"), [("1001+1003", "same chips"), ("7", "1001, 1003")])
def test_resources_that_are_counted_twice_or_are_not_there_are_refused(numbers, message):
    with pytest.raises(InputError, match=message):
        read_jobs(CASES / "tres-slurmdb.tsv", ReadOptions({"chips": f"tres_alloc:{numbers}"}))


def test_a_database_writes_zero_for_a_start_or_an_end_that_has_not_come(saved):
    text = (CASES / "tres-slurmdb.tsv").read_text().replace("1700005405", "0")
    trace = read_jobs(saved(text), ReadOptions({"chips": "tres_alloc:1001"}))
    assert trace.skipped == {"never ran": 1, "not finished": 1}
