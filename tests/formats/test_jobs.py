import gzip
from datetime import UTC, datetime, timedelta
from pathlib import Path

import duckdb
import openpyxl
import pandas as pd
import pytest

from lightloom.errors import InputError
from lightloom.formats.faults import FAULT_COLUMNS
from lightloom.formats.jobs import JOB_COLUMNS, read_jobs
from lightloom.formats.table import ReadOptions, check_columns
from lightloom.machine.shapes import Shape

CASES = Path(__file__).parent / "cases"
CLEAN = "submit,duration,chips\n2025-04-03 08:00:00,1250.5,8\n2025-04-25 13:30:00,66,1024\n"
MOMENTS = [datetime(2025, 4, 3, 8), datetime(2025, 4, 25, 13, 30)]
FIRST, SECOND = (moment.replace(tzinfo=UTC).timestamp() for moment in MOMENTS)
JOBS = [(FIRST, 1250.5, 8), (SECOND, 66, 1024)]
HEADER, *ROWS = CLEAN.splitlines(keepends=True)


def triples(trace):
    return [(job.submit_s, job.duration_s, job.chips) for job in trace.jobs]


@pytest.mark.parametrize(
    ("content", "skipped"),
    [
        (CLEAN, 0),
        (CLEAN.replace("submit", "Submitted On"), 0),
        ("Jobs of April\n" + CLEAN, 1),
        ("Jobs of April,,\n,,\n" + CLEAN, 1),
        ("Jobs; April; 2025\n\n" + CLEAN, 1),
        (CLEAN.replace("\n", "\n\n,,\n"), 0),
        (CLEAN + "Total,1316.5,1032\n", 1),
        (CLEAN + ",1316.5,1032\n", 1),
        (CLEAN + "# by hand\n(2 rows)\nExported on Monday\n", 3),
        (HEADER + ROWS[1] + HEADER + ROWS[0], 1),
        ("\ufeff" + CLEAN.replace("\n", "\r\n"), 0),
        (CLEAN.replace("\n", "\r"), 0),
        (CLEAN.replace("\n", ",\n"), 0),
        (CLEAN.replace(",", "\t"), 0),
        (CLEAN.replace(",", " | "), 0),
        (CLEAN.replace(" ", "T").replace(",", "   "), 0),
        ("sep=;\n" + CLEAN.replace(",", ";"), 0),
        (CLEAN.replace(HEADER, "Submit Time,RUN_TIME (s),Num GPUs\n"), 0),
        (CLEAN.replace("1250.5", '"1,250.5"').replace("1024", '"1,024"'), 0),
        ("submit;duration;chips\n03.04.2025 08:00;1.250,5;8\n25.04.2025 13:30;66;1.024\n", 0),
        (gzip.compress(CLEAN.encode()), 0),
    ],
)
def test_an_untidy_table_gives_the_clean_jobs_and_counts_what_is_left_out(saved, content, skipped):
    trace = read_jobs(saved(content))
    assert triples(trace) == JOBS
    assert sum(trace.skipped.values()) == skipped


def test_a_workbook_gives_the_clean_jobs_from_whichever_sheet_holds_them(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Jobs")
    for row in (["April"], [], ["submit", "duration", "chips"], [MOMENTS[0], 1250.5, 8]):
        sheet.append(row)
    sheet.append([MOMENTS[1], timedelta(seconds=66), 1024])
    book.save(path := tmp_path / "jobs.xlsx")
    assert triples(read_jobs(path)) == JOBS
    assert triples(read_jobs(path, ReadOptions(decimal=",", date_format="%d/%m/%Y"))) == JOBS
    sheet.append([MOMENTS[1], "soon", 1])
    book.save(path)
    with pytest.raises(InputError, match="sheet 'Jobs', row 6, duration: 'soon'"):
        read_jobs(path)
    book.copy_worksheet(sheet)
    book.save(path)
    with pytest.raises(InputError, match="both hold"):
        read_jobs(path)


@pytest.mark.parametrize("clock", ["TIMESTAMP", "TIMESTAMPTZ", "TIMESTAMP_NS"])
def test_parquet_gives_the_clean_jobs_and_its_name_is_no_glob(tmp_path, clock):
    duckdb.sql(
        f"SELECT a::{clock} submit, to_milliseconds(b) duration, c::DECIMAL(9, 3) chips"
        " FROM (VALUES"
        " ('2025-04-03 08:00:00+00', 1250500, 8), ('2025-04-25 13:30:00+00', 66000, 1024),"
        " ('2025-04-25 13:30:00+00', NULL, 1)) t(a, b, c)"
    ).write_parquet(str(tmp_path / "plain"))
    trace = read_jobs((tmp_path / "plain").rename(tmp_path / "it's [a]*.parquet"))
    assert triples(trace) == JOBS
    assert trace.skipped == {"no run time": 1}


def test_tables_in_memory_give_the_clean_jobs():
    columns = {"submit": MOMENTS, "duration": [1250.5, 66], "chips": [8, 1024]}
    frame = pd.DataFrame(columns)
    typed = frame.assign(
        submit=frame.submit.dt.tz_localize("UTC").dt.tz_convert("+02:00"),
        duration=pd.to_timedelta(frame.duration, unit="s"),
    )
    arrays = {name: typed[name].to_numpy() for name in typed} | {"submit": frame.submit.values}
    for source in (columns, frame, typed, arrays):
        assert triples(read_jobs(source)) == JOBS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("April\n" + HEADER + "2025-04-03,60\n" + ROWS[1], "row 3: .* has 2 cells"),
        (CLEAN + "2025-04-26,1,5,8\n", "row 4: .* has 4 cells"),
        (CLEAN + "\n\n2025-04-26,-5,8\n", "row 6, duration: '-5' is negative"),
        (CLEAN + "2025-04-26,5,-8\n", "row 4, chips: '-8' is negative"),
        (CLEAN + "2025-04-26,5,2.5\n", "row 4, chips: '2.5' is not a whole"),
        (CLEAN + "2025-04-26,1e999,2\n", "row 4, duration: '1e999'"),
        (CLEAN + "2025-02-30,5,2\n", "row 4, submit: '2025-02-30' is not a date"),
        (CLEAN + '2025-04-26,"5,2\n' + ROWS[0], "row 4: a quote"),
        (HEADER + "03/04/2025,5,2\n", "row 2, submit: '03/04/2025' .*--date-format"),
        ("submit,duration,chips,chips\n0,1,2,3\n", "two columns are named 'chips'"),
        ("submit,duration,size\n0,1,2\n", "'size'.*--column chips="),
        ("submit,chips\n0,1\n", "--column duration="),
        ("submit,duration,chips,shape\n0,1,4,2x2x2\n", "not the size of this row's shape"),
        ("submit,duration,chips,comm_share\n0,1,4,30\n", "'30' is not a share"),
        ("JobID  Elapsed\n------ -------\n1 00:01:00\n", "sacct -P"),
        (HEADER, "no jobs"),
        ("\n", "empty"),
        (CLEAN.encode("utf-16"), "save it as UTF-8"),
        (gzip.compress(CLEAN.encode())[:-9], "cut short"),
    ],
)
def test_bad_input_is_refused_in_one_line_that_names_the_cause(saved, content, message):
    with pytest.raises(InputError, match=r"input\.csv.*" + message) as refusal:
        read_jobs(saved(content))
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize("shape", ["0x4x4", "-4x4x4", "4x4x"])
def test_a_bad_shape_is_refused_by_name(saved, shape):
    with pytest.raises(InputError, match=f"row 2, shape: .*'{shape}'"):
        read_jobs(saved(f"submit,duration,shape\n0,1,{shape}\n"))


def test_shape_and_share_are_optional_in_each_row(saved):
    path = saved("submit,duration,chips,shape,comm_share\n0,1,,4x2x2,30%\n0,1,3,,\n")
    assert [(job.chips, job.shape, job.comm_share) for job in read_jobs(path).jobs] == [
        (16, Shape.of(2, 2, 4), 0.3),
        (3, None, None),
    ]
    assert read_jobs(path, size_scale=0.5).jobs[0].shape is None


def test_sizes_are_scaled_then_rounded_up_and_ties_keep_their_order():
    source = {"submit": [5, 5, 5], "duration": [1, 1, 1], "chips": [100, 1, 101]}
    assert [job.chips for job in read_jobs(source, size_scale=0.07).jobs] == [7, 1, 8]


@pytest.mark.parametrize("scale", [0, -1, float("nan"), float("inf"), 1e308])
def test_a_senseless_scale_is_refused(saved, scale):
    with pytest.raises(InputError):
        read_jobs(saved(CLEAN), size_scale=scale)


def test_a_job_whose_name_looks_like_a_note_is_a_job(saved):
    content = "name,submit,duration,chips\nmean teacher,0,1,1\n# 7,1,1,1\nname,2,1,1\n"
    assert len(read_jobs(saved(content)).jobs) == 3


def test_start_and_end_stand_in_for_a_duration(saved):
    trace = read_jobs(saved("submit,start,end,gpus\n0,10,70,2\n1,,,2\n2,5,,2\n"))
    assert triples(trace) == [(0, 60, 2)]
    assert trace.skipped == {"never ran": 1, "not finished": 1}


def test_a_column_for_another_reader_is_ignored_and_one_for_none_is_refused(saved):
    options = ReadOptions({"server": "host", "start": "went_down"})
    check_columns(options, JOB_COLUMNS, FAULT_COLUMNS)
    assert triples(read_jobs(saved(CLEAN), options)) == JOBS
    with pytest.raises(InputError, match=r"'server=host'.*chips"):
        check_columns(options, JOB_COLUMNS)
    with pytest.raises(InputError, match="no column 'nodes'"):
        read_jobs(saved(CLEAN), ReadOptions({"chips": "nodes"}))


@pytest.mark.parametrize("line_end", ["\n", "|\n"])
def test_awkward_sacct_output_gives_its_three_jobs(saved, line_end):
    text = (CASES / "sacct_awkward.txt").read_text("utf-8").replace("pretrain", '"pre')
    path = saved(text.replace("\n", line_end))
    trace = read_jobs(path)
    assert [job[1:] for job in triples(trace)] == [(3600, 8), (93_784, 1), (90, 16)]
    assert trace.skipped == {"job step": 1, "never ran": 1, "no chips": 1}
    assert len(read_jobs(path, ReadOptions({"chips": "NNodes"})).jobs) == 4


def test_typed_gpus_add_up_and_gpu_memory_is_no_gpu(saved):
    tres = '"gres/gpu:a100=2,gres/gpu:h100=4,gres/gpumem=80"'
    assert triples(read_jobs(saved(f"Submit,Elapsed,AllocTRES\n0,00:01:00,{tres}\n"))) == [
        (0, 60, 6)
    ]


@pytest.mark.parametrize("extra", ["", " 7 any text"])
def test_swf_is_known_by_content_and_extra_fields_are_ignored(saved, extra):
    text = (CASES / "no_header.swf").read_text().replace("\n", extra + "\n")
    trace = read_jobs(saved(text, "trace.txt"))
    assert triples(trace) == [(0, 600, 4), (60, 120.5, 16)]
    assert trace.skipped == {"no run time": 1}


def test_swf_size_falls_back_on_the_processors_requested(saved):
    row = "1 0 5 600 -1 -1 -1 32 900 -1 1 1 1 -1 1 -1 -1 -1\n"
    assert triples(read_jobs(saved("; Note\n" + row))) == [(0, 600, 32)]
    assert read_jobs(saved("2 0 5\n" + row)).skipped == {"damaged record": 1}
    with pytest.raises(InputError, match=r"row 1: .* 3 fields"):
        read_jobs(saved("2 0 5\n", "log.swf"))


def test_philly_holds_its_known_work(data):
    jobs = read_jobs(data / "jobs/philly.csv").jobs
    assert len(jobs) == 82_247
    assert sum(job.chips * job.duration_s for job in jobs) == 3_521_082_502
    assert jobs == sorted(jobs, key=lambda job: job.submit_s)


@pytest.mark.parametrize(
    ("name", "columns", "count"),
    [
        ("itp_cluster03.csv", {}, 3_011),
        ("mira.csv", {"chips": "node_num"}, 22_508),
        ("nasa_ipsc.swf.gz", {}, 18_239),
        ("sacct_phillips.txt", {"chips": "NNodes"}, 4_285 - 239),  # Less those never given a node
    ],
)
def test_every_job_of_a_public_trace_is_read(data, name, columns, count):
    assert len(read_jobs(data / "jobs" / name, ReadOptions(columns)).jobs) == count


def test_a_trace_without_gpus_names_the_column_to_use(data):
    with pytest.raises(InputError, match="--column chips=node_num"):
        read_jobs(data / "jobs/mira.csv")
