"""Slurm's exports and archived logs give the jobs and faults that they hold, or a refusal."""

import bz2
import gzip
import io
import json
import lzma
import random
import tarfile
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import pytest

from lightloom.errors import InputError
from lightloom.formats.faults import read_faults
from lightloom.formats.jobs import read_jobs
from lightloom.formats.table import ReadOptions

CASES = Path(__file__).parent / "cases"
MARCH = 1_740_787_200  # 2025-03-01 00:00 UTC
HEADER, *ROWS = (CASES / "sacct_joined_months.txt").read_text().splitlines(keepends=True)[:4]
EVENTS = (CASES / "events_cluster_row.txt").read_text()
SWF = "{} 0 5 {} 4 -1 -1 4 200 -1 1 1 1 -1 1 -1 -1 -1\n"


def stamp(seconds):
    return f"{datetime.fromtimestamp(MARCH + seconds, UTC):%Y-%m-%dT%H:%M:%S}"


def triples(trace):
    return [(job.submit_s - MARCH, job.duration_s, job.chips) for job in trace.jobs]


def spans(trace):
    return [(fault.server, fault.start_s - MARCH, fault.end_s - MARCH) for fault in trace.faults]


THREE = [(0, 3600, 8), (3600, 3600, 4), (7200, 3600, 2)]


@pytest.mark.parametrize(
    ("name", "skipped"),
    [
        ("events_cluster_row.txt", {"event of the cluster itself": 1}),
        ("events_quote_refused.txt", {}),
    ],
)
def test_node_events_give_their_three_faults(cli, name, skipped):
    trace = read_faults(CASES / name, population=16)
    assert ([fault.server for fault in trace.faults], trace.skipped) == (
        ["gpu01", "gpu02", "gpu03"],
        skipped,
    )
    words = "servers size --servers 8 --target 0.99 --population 16 --json --faults"
    assert cli(*words.split(), CASES / name).json["unavailability"] == pytest.approx(0.01875)


def test_names_cut_short_are_refused():
    with pytest.raises(InputError, match=r"'a3-ultra-nodes\+' .*cut short.*--parsable2"):
        read_faults(CASES / "events_cut_names.txt")


@pytest.mark.parametrize(
    ("name", "skipped"),
    [
        ("sacct_joined_months.txt", {"repeated record": 1}),
        ("sacct_newline_in_name.txt", {}),
        ("sacct_invalid_elapsed.txt", {"invalid run time": 1}),
    ],
)
def test_sacct_gives_three_jobs_of_fourteen_chip_hours(name, skipped):
    trace = read_jobs(CASES / name)
    assert (triples(trace), trace.skipped) == (THREE, skipped)


@pytest.mark.parametrize(
    ("name", "sizes", "skipped"),
    [
        ("cancelled.swf", [4], {"never ran": 1, "no run time": 1}),
        ("negative_run_time.swf", [4, 2], {"negative run time": 1}),
    ],
)
def test_an_archived_log_keeps_the_jobs_that_ran(name, sizes, skipped):
    trace = read_jobs(CASES / name)
    assert ([job.chips for job in trace.jobs], trace.skipped) == (sizes, skipped)


@pytest.mark.parametrize(
    ("good", "bad", "read"),
    [(1, 10, True), (1, 11, False), (99, 11, True), (98, 11, False), (0, 1, False)],
)
@pytest.mark.parametrize("form", ["swf", "sacct", "json"])
def test_over_ten_and_over_a_tenth_of_bad_records_cost_the_file(saved, form, good, bad, read):
    runs = list(enumerate([-7] * bad + [60] * good, 1))
    text = {
        "swf": "".join(SWF.format(*run) for run in runs),
        "sacct": "JobID|Submit|ElapsedRaw|AllocTRES\n"
        + "".join(f"{job}|{stamp(0)}|{run}|gres/gpu=1\n" for job, run in runs),
        "json": json.dumps({"jobs": [json_job(job, 0, run, 1) for job, run in runs]}),
    }[form]
    if read:
        trace = read_jobs(saved(text))
        assert (len(trace.jobs), sum(trace.skipped.values())) == (good, bad)
    else:
        with pytest.raises(InputError, match=r"input\.csv, (row|job) [12]\b"):
            read_jobs(saved(text))


def test_joined_exports_keep_requeued_runs_and_the_longest_record_of_each(saved):
    first = f"JobID|Submit|Start|Elapsed|AllocTRES\n7|{stamp(0)}|{stamp(0)}|00:10:00|gres/gpu=8\n"
    second = (
        f"AllocTRES;JobID;Submit;Start;Elapsed;State\ngres/gpu=8;7;{stamp(0)};{stamp(0)};01:00:00;NODE_FAIL\n"
        f"gres/gpu=8;7;{stamp(3600)};{stamp(3700)};00:30:00;COMPLETED\n"
    )
    trace = read_jobs(saved(first + second))
    assert triples(trace) == [(0, 3600, 8), (3600, 1800, 8)]
    assert trace.skipped == {"repeated header": 1, "repeated record": 1}
    with pytest.raises(InputError, match=r"row 3: .*AllocTRES.*same --format"):
        read_jobs(saved(first + "JobID|Submit|Start|Elapsed\n"))


@pytest.mark.parametrize("name", [HEADER.strip(), "x\n" + HEADER + "y", f"a|{ROWS[0][4:]}b"])
def test_a_name_that_holds_a_header_or_a_records_end_gives_no_other_jobs(saved, name):
    with suppress(InputError):
        assert (
            triples(read_jobs(saved(HEADER + "".join(ROWS).replace("|b|", f"|{name}|")))) == THREE
        )


@pytest.mark.parametrize("at", range(4))
def test_a_record_cut_short_is_counted_and_its_steps_are_no_jobs(saved, at):
    rows = [ROWS[0].replace("1|a", "9.batch|batch"), *ROWS[:at], "9|d|2025-03-01T0\n", *ROWS[at:]]
    trace = read_jobs(saved(HEADER + "".join(rows)))
    assert (triples(trace), trace.skipped) == (THREE, {"damaged record": 1, "job step": 1})


def test_unix_times_short_numbers_and_jobs_cancelled_in_the_queue(saved):
    text = (
        f"JobID|Submit|Start|Elapsed|State|NNodes\n1|{MARCH}|{MARCH}|00:01:00|FAILED|1.50K\n"
        f"2|{MARCH}|{MARCH}|00:00:00|CANCELLED by 7|64\n"
    )
    trace = read_jobs(saved(text), ReadOptions({"chips": "NNodes"}))
    assert (triples(trace), trace.skipped) == ([(0, 60, 1536)], {"never ran": 1})


@pytest.mark.parametrize(
    "text",
    [
        "Job ID|Job Name|Submit|Start|End|Elapsed|N Nodes|Alloc TRES\n" + "".join(ROWS + ROWS[:1]),
        HEADER + "|||||||\n".join(ROWS) + "Total|||||03:00:00|3|\n",
        HEADER + "".join(f"job-{row}" for row in ROWS),
        f"job_id|submit|elapsed|gpus\n1|{stamp(0)}|3600|8\nb|{stamp(3600)}|1h|4\n3|{stamp(7200)}|60m|2\n",
    ],
    ids=["headings", "total", "other ids", "typed"],
)
def test_an_edited_export_or_a_typed_table_gives_the_same_jobs(saved, text):
    assert triples(read_jobs(saved(text))) == THREE


def json_job(job, submit, elapsed, gpus, number=lambda value: value):
    times = {"submission": MARCH + submit, "start": MARCH + submit if elapsed else 0}
    allocated = [
        {"type": "mem", "name": "", "count": 2**40},
        {"type": "gres", "name": "gpu", "count": gpus},
        {"type": "gres", "name": "gpu:h100", "count": gpus},
        {"type": "gres", "name": "gpumem", "count": 2**36},
    ]
    return {
        "job_id": job,
        "time": {key: number(value) for key, value in (times | {"elapsed": elapsed}).items()},
        "state": {"current": ["COMPLETED"]},
        "tres": {"allocated": allocated if elapsed else [], "requested": allocated},
        "steps": [{"time": {"elapsed": 5}}],
    }


@pytest.mark.parametrize("number", [int, lambda n: {"set": True, "infinite": False, "number": n}])
def test_sacct_json_gives_the_same_jobs_even_if_joined(saved, number):
    jobs = [json_job(job, *row, number) for job, row in enumerate([*THREE, (9, 0, 64)], 1)]
    text = json.dumps({"meta": {}, "jobs": jobs[:2]}, indent=1) + json.dumps({"jobs": jobs[1:]})
    trace = read_jobs(saved(text))
    assert (triples(trace), trace.skipped) == (THREE, {"repeated record": 1, "never ran": 1})


def test_events_expand_host_lists_and_skip_what_is_no_fault(saved):
    rows = [
        f"a|gpu[01-02],x|{stamp(0)}|Unknown|DOWN|r|u",
        f"a|gpu[01-02],x|{stamp(0)}|{stamp(50)}|DOWN|r|u",
        f"a|gpu03|{stamp(0)}|{stamp(99)}|IDLE~|Powered down|u",
        f"a|gpu04|{stamp(9)}|{stamp(5)}|DOWN|r|u",
        f"b|x|{stamp(10)}|{stamp(60)}|DRAIN|r|u",
    ]
    trace = read_faults(
        saved("Cluster|NodeName|TimeStart|TimeEnd|State|Reason|User\n" + "\n".join(rows))
    )
    assert spans(trace) == [("a/gpu01", 0, 50), ("a/gpu02", 0, 50), ("a/x", 0, 50), ("b/x", 10, 60)]
    assert trace.skipped == {
        "node powered down": 1,
        "repeated record": 1,
        "end before the start": 1,
    }


def test_aligned_events_are_read_while_no_name_or_time_is_cut(saved):
    def aligned(widths):
        rows = [line.split("|")[:-1] for line in EVENTS.splitlines()]
        rows.insert(1, ["-" * width for width in widths])
        cut = (zip(row, widths, strict=True) for row in rows)
        return "".join(
            "".join(f"{c if len(c) <= w else c[: w - 1] + '+':>{w}} " for c, w in row) + "\n"
            for row in cut
        )

    trace = read_faults(saved(aligned([10, 15, 19, 19, 6, 12, 10])))
    assert trace == read_faults(CASES / "events_cluster_row.txt")
    with pytest.raises(InputError, match=r"cut short.*--parsable2"):
        read_faults(saved(aligned([10, 15, 12, 19, 6, 12, 10])))


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ((CASES / "pbs_accounting.log").read_text(), "PBS"),
        ("Job Id: 7.demo\n    Job_Name = a\n", "PBS"),
        ('"JOB_FINISH" "10.1" 1764583200 7 1000 33554434 8 1764579600 "a ""b"""\n', "LSF"),
        ("JOBID   USER    STAT  QUEUE\n7  u1  DONE  q\n", "LSF"),
        (
            "# Version: 8.1.9\nall.q:n1:g:u1:a:7:sge:0:1764579600:1764579601:1764583200"
            + ":0" * 34,
            "SGE",
        ),
        ("=" * 62 + "\nqname        all.q\n", "SGE"),
    ],
)
def test_another_schedulers_log_is_named_with_what_to_export(saved, text, name):
    with pytest.raises(InputError, match=f"{name}.*not read; export a CSV table"):
        read_jobs(saved(text))


@pytest.mark.parametrize("packer", [gzip, lzma, bz2])
def test_a_packed_file_is_read_and_a_damaged_one_or_an_archive_is_named(saved, packer):
    packed = packer.compress((HEADER + "".join(ROWS)).encode())
    assert triples(read_jobs(saved(packed))) == THREE
    with pytest.raises(InputError, match="damaged or cut short"):
        read_jobs(saved(packed[:-9]))
    with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w") as tar:
        tar.add(CASES / "cancelled.swf", "log")
    with pytest.raises(InputError, match="a tar archive"):
        read_jobs(saved(packer.compress(archive.getvalue())))


DELIMITERS = ["|", "|", "|", ",", ";", "\t", "||", "^|^", "<SEP>", "\x1f", ":", " "]
SCRAPS = [
    *"\"'\\\n\n\r\t |,;:#=[]-+é\N{LINE SEPARATOR}a7",
    *("Total", "Unknown", "None", "12.batch", "gpu01", "01:00:00", "gres/gpu=64", "JobID", "DOWN"),
    stamp(5),
]


def exported(chance, records, free):
    """Records as Slurm prints them, with the columns in any order and any text in `free` ones."""
    gap, columns = (
        chance.choice(DELIMITERS),
        [*records[0], *chance.sample(free, chance.randint(1, 3))],
    )
    if chance.random() < 0.7:
        chance.shuffle(columns)

    def text():
        scraps = chance.choices([*SCRAPS, *[gap] * 4], k=chance.choice([0, 1, 2, 4, 9]))
        return "".join(scraps)

    rows = [[record[name] if name in record else text() for name in columns] for record in records]
    end = chance.choice(["\n", gap + "\n"])
    return "".join(gap.join(row) + end for row in [columns, *rows])


def some_jobs(chance):
    jobs = [(60 * job, chance.randint(1, 59), chance.choice([1, 8, 16])) for job in range(4)]
    records = [
        {
            "JobID": str(100 + submit),
            "Submit": stamp(submit),
            "Start": stamp(submit + 1),
            "Elapsed": f"00:00:{run:02}",
            "State": chance.choice(["COMPLETED", "CANCELLED by 7"]),
            "AllocTRES": f"cpu=8,gres/gpu={chips},node=1",
        }
        for submit, run, chips in jobs
    ]
    return jobs, exported(chance, records, ["JobName", "Comment", "SubmitLine", "WorkDir"])


def some_faults(chance):
    faults = [(f"gpu{chance.randrange(9):02}", 60 * at, 60 * at + 99) for at in range(4)]
    records = [
        {"Cluster": "c", "NodeName": node, "TimeStart": stamp(start), "TimeEnd": stamp(end)}
        | {"State": "DOWN*", "User": "root(0)"}
        for node, start, end in faults
    ]
    return faults, exported(chance, records, ["Reason", "Extra", "InstanceType"])


@pytest.mark.parametrize(
    ("write", "read"),
    [
        (some_jobs, lambda at: triples(read_jobs(at))),
        (some_faults, lambda at: spans(read_faults(at))),
    ],
    ids=["jobs", "faults"],
)
def test_any_free_text_gives_the_same_records_or_a_refusal(saved, write, read, rounds=500):
    refused = 0
    for seed in range(rounds):
        expected, text = write(random.Random(seed))
        try:
            assert read(saved(text)) == expected, text
        except InputError as error:
            assert "\n" not in str(error)
            refused += 1
    # Most columns are shuffled, which often leaves a field between two free ones.
    assert refused < rounds / 3


@pytest.mark.parametrize("gap", ["|", ",", ";", "\t", "||", "<SEP>"])
def test_the_documented_columns_are_read_whatever_the_free_text(saved, gap):
    chance = random.Random(gap)
    scraps = [scrap for scrap in SCRAPS if scrap not in ("7", "12.batch", stamp(5))] + [gap] * 4
    for _ in range(40):
        text = "".join(chance.choices(scraps, k=8))
        jobs = (HEADER + "".join(ROWS)).replace("|", gap).replace(f"{gap}b{gap}", gap + text + gap)
        assert triples(read_jobs(saved(jobs))) == THREE, text
        events = EVENTS.replace("|", gap).replace("Xid 79", text)
        assert read_faults(saved(events)).faults == read_faults(saved(EVENTS)).faults, text
