"""Damaged files get an answer or a one-line refusal, never a crash."""

import gzip
import io
import math
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lightloom.errors import InputError
from lightloom.formats.demand import read_demand
from lightloom.formats.failure_log import read_failure_log, read_fleet
from lightloom.formats.faults import read_faults
from lightloom.formats.hostlist import expand_hosts
from lightloom.formats.jobs import read_jobs
from lightloom.formats.scenario_file import read_scenario
from lightloom.formats.table import ReadOptions, parse_date
from lightloom.formats.temperatures import read_temperatures
from lightloom.machine.parts import parse_part
from lightloom.machine.shapes import Shape
from lightloom.scenario import Scenario
from lightloom.units import parse_duration
from tests.support import geometry_of

CASES = Path(__file__).parent / "cases"
TABLE = (
    b"submit,duration,chips,shape,comm_share\n25/04/2025 1:30 PM,1h,8,2x2x2,30%\n1/5/25,9.5,4,,\n"
)
EVENT = '{"node_id": "a", "event_time": %s, "event_type": "fault_%s"}'
FLEET = b"pool,size,start,end\na,8,2024-01-01,2025-01-01\nb,16,2024-02-01,\n"
SCENARIO = b"""version = 1
[cluster]
racks = 12
rack_shape = "4x4x4"
[run]
fabrics = ["ocs"]
[jobs]
file = "jobs.csv"
[lasers]
p = 0.05
window = "1h"
[[server.tenants]]
name = "a"
token_sha256 = "%s"
""" % (b"a" * 64)
PIECES = [bytes([byte]) for byte in b',;|\t "\n\r-.:/=#%0159eTx[{\0\xff'] + [
    word.encode()
    for word in ("", "nan", "inf", "1e999", "9" * 30, "9" * 5000, "None", "Total", "²", "٣")
]
EDITS = st.lists(
    st.tuples(st.integers(0, 9999), st.integers(0, 12), st.sampled_from(PIECES)), max_size=4
)
OPTIONS = st.builds(
    ReadOptions,
    date_format=st.sampled_from([None, None, "%d/%m/%Y", "%s", "%d%d", "%"]),
    decimal=st.sampled_from([None, None, ".", ","]),
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("damaged")


@pytest.fixture(scope="module")
def samples(folder):
    book, workbook = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["submit", "duration", "chips"])
    book.active.append([0, 1, 2])
    book.save(workbook)
    duckdb.sql("SELECT 0 submit, 1 duration, 2 chips").write_parquet(str(folder / "sound"))
    array, archive = io.BytesIO(), io.BytesIO()
    np.save(array, np.eye(2))
    np.savez_compressed(archive, np.eye(2))
    return {
        "matrix": b"GB,a,b,c\na,0,1.5,3\nb,4,0,2\nc,6,1,0\n",
        "list": b"step,src,dst,bytes\n0,0,1,1.5\n1,1,2,30\n",
        "series": b"0 1.5 2 0\n0 3 4 0\n",
        "npy": array.getvalue(),
        "npz": archive.getvalue(),
        "log": b"time,pool,module,unit\n2024-03-01 07:21,a,m1,2\n2024-04-13,b,m2,1\n",
        "temperatures": b"time_ms,sensor,temp\n0,a,55.5\n1,a,56\n0,b,40\n2,b,41\n",
        "table": TABLE,
        "gzip": gzip.compress(TABLE, mtime=0),
        "sacct": (CASES / "sacct_awkward.txt").read_bytes(),
        "swf": (CASES / "no_header.swf").read_bytes(),
        "workbook": workbook.getvalue(),
        "parquet": (folder / "sound").read_bytes(),
        "faults": b"server;start;end;chip\na;1,5;20;1\nb;3;;\n",
        "events": f"[{EVENT % (1.5, 'start')}, {EVENT % (2, 'end')}]".encode(),
    }


def damaged(content, edits):
    for at, length, piece in edits:
        at %= len(content) + 1
        content = content[:at] + piece + content[at + length :]
    return content


def answer(read, content, edits, options, folder, name="damaged"):
    (folder / name).write_bytes(damaged(content, edits))
    try:
        return read(folder / name, options)
    except InputError as error:
        assert "damaged" in str(error) and "\n" not in str(error)
        return None


@pytest.mark.parametrize("kind", ["table", "gzip", "sacct", "swf", "workbook", "parquet"])
@given(edits=EDITS, options=OPTIONS)
def test_damaged_jobs_are_sound_or_refused(samples, folder, kind, edits, options):
    if trace := answer(read_jobs, samples[kind], edits, options, folder):
        assert trace.jobs
        for job in trace.jobs:
            assert math.isfinite(job.submit_s) and 0 <= job.duration_s < math.inf and job.chips >= 1


@pytest.mark.parametrize("kind", ["faults", "events"])
@settings(max_examples=300)
@given(edits=EDITS, options=OPTIONS)
def test_damaged_faults_are_sound_or_refused(samples, folder, kind, edits, options):
    if trace := answer(read_faults, samples[kind], edits, options, folder):
        for fault in trace.faults:
            assert trace.start_s <= fault.start_s <= fault.end_s <= trace.end_s < math.inf


@pytest.mark.parametrize("kind", ["matrix", "list", "series", "npy", "npz"])
@given(edits=EDITS, options=OPTIONS)
def test_damaged_demand_is_sound_or_refused(samples, folder, kind, edits, options):
    if demand := answer(read_demand, samples[kind], edits, options, folder, f"damaged.{kind}"):
        steps, rows, columns = demand.matrices.shape
        assert steps >= 1 and rows == columns == len(demand.labels or range(rows))
        assert np.isfinite(demand.matrices).all() and (demand.matrices >= 0).all()


@given(edits=EDITS, options=OPTIONS)
def test_a_damaged_fleet_is_sound_or_refused(folder, edits, options):
    if table := answer(read_fleet, FLEET, edits, options, folder):
        assert len(table.pools) == len(table.fleet.sizes) and (table.fleet.sizes >= 1).all()
        assert (table.fleet.starts_s <= table.fleet.ends_s).all()


@given(edits=EDITS, options=OPTIONS)
def test_a_damaged_failure_log_is_sound_or_refused(samples, folder, edits, options):
    fleet = read_fleet({"pool": ["a", "b"], "size": [8, 16]})

    def read(path, options):
        return read_failure_log(path, fleet, options, module_size=4)

    if table := answer(read, samples["log"], edits, options, folder):
        assert np.isfinite(table.log.times_s).all() and set(table.log.pools) <= {0, 1}


@given(edits=EDITS, options=OPTIONS)
def test_damaged_temperatures_are_sound_or_refused(samples, folder, edits, options):
    if found := answer(read_temperatures, samples["temperatures"], edits, options, folder):
        for trace in found[0]:
            assert trace.times_s[0] == 0 and (np.diff(trace.times_s) > 0).all()
            assert len(trace.times_s) >= 2 and np.isfinite(trace.temperatures_k).all()


@settings(max_examples=300)
@given(edits=EDITS)
def test_a_damaged_scenario_is_sound_or_refused(folder, edits):
    if scenario := answer(lambda path, _: read_scenario(path), SCENARIO, edits, None, folder):
        assert scenario.cluster.racks >= 1 and 0 <= scenario.lasers.p <= 1


@pytest.mark.parametrize(
    ("parse", "text", "sound"),
    [
        (parse_duration, b"1h 30.5m", lambda seconds: 0 <= seconds < math.inf),
        (parse_date, b"25 Apr 2025 1:30 PM +02:00", math.isfinite),
        (Shape.parse, b"4x4x8-twisted", lambda shape: shape.chips >= 1),
        (expand_hosts, b"n[01-04,07]x,gpu3", lambda hosts: len(set(hosts)) == len(hosts)),
        (partial(parse_part, geometry_of(Scenario().spec())), b"r10.s1-s3.f0", bool),
    ],
    ids=["duration", "date", "shape", "hosts", "part"],
)
@given(edits=EDITS)
def test_a_damaged_option_is_sound_or_refused(parse, text, sound, edits):
    try:
        value = parse(damaged(text, edits).decode(errors="replace"))
    except InputError as error:
        assert "\n" not in str(error)
    else:
        assert sound(value)


@given(
    st.lists(
        st.lists(st.sampled_from(["1", "0", "", "NA", "Total", "# x"]), min_size=3, max_size=3)
    )
)
def test_every_row_is_a_job_or_is_counted(folder, rows):
    path = folder / "rows.csv"
    path.write_text("submit,duration,chips\n1,1,1\n" + "\n".join(map(",".join, rows)))
    try:
        trace = read_jobs(path)
    except InputError as error:
        assert ", row " in str(error)
    else:
        assert len(trace.jobs) + sum(trace.skipped.values()) == 1 + sum(map(any, rows))
