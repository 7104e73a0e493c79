import gzip
import random
import runpy
import shutil
from collections import Counter
from dataclasses import asdict
from datetime import UTC, datetime

import pytest

import lightloom
from lightloom.formats.cells import DEFAULT_OPTIONS
from lightloom.formats.telemetry import history
from tests.support import ROOT

EXAMPLE = ROOT / "examples/watch/links.csv"
HEADER, *ROWS = EXAMPLE.read_text().splitlines(keepends=True)
START = datetime(2026, 3, 2, tzinfo=UTC).timestamp()


@pytest.fixture(scope="module")
def whole():
    return lightloom.replay_watch(EXAMPLE)


@pytest.fixture
def in_pieces(monkeypatch):
    monkeypatch.setattr(history, "_PIECE_CHARACTERS", 5_000)


def test_the_example_is_what_its_script_writes(tmp_path):
    runpy.run_path(shutil.copy(EXAMPLE.with_name("make_links.py"), tmp_path))
    assert (tmp_path / "links.csv").read_text() == EXAMPLE.read_text()


def test_the_example_gives_what_its_script_planted(cli):
    found = cli("watch", "replay", EXAMPLE, "--json").json
    # Three flaps each on two hosts, one without warning, and six in the storm.
    assert (found["failures"], found["avoided"], found["thresholds"]["avoided"]) == (13, 6, 2)
    first, second, idle = found["holds"]
    assert [hold["host"] for hold in found["holds"]] == ["gpu01", "gpu04", "gpu03"]
    assert first["start"] + first["lead_s"] == START + 40 * 3_600
    assert second["start"] + second["lead_s"] == START + 92 * 3_600
    assert (first["end"], idle["end"], idle["lead_s"]) == (START + 50 * 3_600, None, None)
    held_s = sum((hold["end"] or found["end"]) - hold["start"] for hold in found["holds"])
    assert found["held_host_hours"] == held_s / 3_600
    # From the second flap to the swap, and to a day after the third.
    assert found["thresholds"]["held_host_hours"] == (50 - 42) + (100 + 24 - 98)
    assert [(x["host"], x["part"]) for x in found["replace"]] == [("gpu04", "fiber")]
    assert [storm["links"] for storm in found["storms"]] == [6]


def test_the_answer_says_that_it_is_an_upper_bound_and_draws_a_chart(cli, tmp_path):
    outcome = cli("watch", "replay", EXAMPLE, "--chart", tmp_path / "watch.svg")
    assert "upper bound" in outcome.out
    assert "lead time" in outcome.out
    assert "gpu04" in (tmp_path / "watch.svg").read_text()


@pytest.mark.parametrize("rows", [200, 205, 500, 800])
def test_it_never_looks_ahead(whole, tmp_path, rows):
    (tmp_path / "part.csv").write_text(HEADER + "".join(ROWS[:rows]))
    part = lightloom.replay_watch(tmp_path / "part.csv")
    begun = [(hold.host, hold.start) for hold in whole.holds if hold.start <= part.end]
    assert [(hold.host, hold.start) for hold in part.holds] == begun


def test_order_pieces_and_packing_change_nothing(whole, tmp_path, in_pieces):
    rows = [row.replace(",", ";") for row in random.Random(0).sample(ROWS, len(ROWS))]
    header = HEADER.replace(",", ";")
    (tmp_path / "a.csv").write_text(header + "".join(rows[:500]) + "\n\n", newline="\r\n")
    (tmp_path / "b.gz").write_bytes(gzip.compress((header + "".join(rows[500:])).encode()))
    assert len(list(history._parts(tmp_path / "b.gz", DEFAULT_OPTIONS))) > 3
    assert asdict(lightloom.replay_watch([tmp_path / "b.gz", tmp_path / "a.csv"])) == asdict(whole)


def test_a_bad_cell_in_a_late_piece_is_named_by_its_row(cli, tmp_path, in_pieces):
    rows = [*ROWS[:898], ROWS[898].rpartition(",")[0] + ",many\n", *ROWS[899:]]
    (tmp_path / "bad.csv").write_text("Our links\n" + HEADER + "".join(rows))
    outcome = cli("watch", "replay", tmp_path / "bad.csv")
    assert outcome.status == 2
    assert "row 901, link_downs" in outcome.err


@pytest.mark.parametrize("silent", [range(0, 900), range(1_000, 1_900)])
def test_a_piece_is_read_as_a_part_of_its_file(tmp_path, in_pieces, silent):
    # Alone, some pieces would have no reading, and others the times of a spreadsheet's dates.
    rows = [f"{20 * row},h,{'N/A' if row in silent else row}\n" for row in range(3_000)]
    (path := tmp_path / "links.csv").write_text(
        "time,host,link_downs\n" + "".join(rows[::-1] if silent[0] else rows[:2_000])
    )
    skipped, whole = Counter(), lightloom.read_telemetry(path)
    lanes = list(history.in_time_order([path], DEFAULT_OPTIONS, skipped, []))
    assert (lanes, +skipped) == (sorted(whole.lanes, key=lambda lane: lane.time), whole.skipped)


def test_a_log_of_captures_reads_the_same_in_pieces(tmp_path, in_pieces):
    capture = "Module Info\nRx Power Current [dBm] : -2,-3\nLink Down Counter : {}\n"
    log = "".join(
        f"# time: {hour}h\n" + "".join(f"# host: h{n}\n{capture.format(hour)}" for n in range(7))
        for hour in range(60)
    )
    (path := tmp_path / "mlxlink.log").write_text("# port: ib0\n" + log)
    assert len(list(history._parts(path, DEFAULT_OPTIONS))) > 3
    lanes = list(history.in_time_order([path], DEFAULT_OPTIONS, Counter(), []))
    assert lanes == lightloom.read_telemetry(path).lanes


def test_a_storm_is_seen_whole_though_hosts_are_read_one_after_another():
    rows = [
        (sweep * 300 + n, f"h{n}", 5 * sweep * (n < 20)) for sweep in range(5) for n in range(50)
    ]
    table = dict(zip(("seconds", "host", "link_downs"), zip(*rows, strict=True), strict=True))
    found = lightloom.replay_watch(table, settings={"watch.budget": 1})
    assert (found.failures, found.holds, len(found.storms)) == (80, [], 1)


def test_links_without_the_counter_are_pointed_out(tmp_path):
    table = {"hours": [0, 1], "host": ["a", "a"], "rx_dbm": [-2, -2]}
    found = lightloom.replay_watch(table, chart=tmp_path / "empty.svg")
    assert "1 of 1 links have no link_downs" in found.warnings[0]


@pytest.mark.parametrize(
    ("table", "settings", "message"),
    [
        ({"host": ["a"], "link_downs": [1]}, {}, "both a host and a time"),
        ({"time": [0, 2e9], "host": ["a", "a"], "link_downs": [1, 1]}, {}, "dates, or none"),
        (EXAMPLE, {"watch.budget": 2}, "watch.budget"),
        (EXAMPLE, {"cluster.racks": 2}, "it applies to `serve`"),
    ],
)
def test_bad_input_is_refused(table, settings, message):
    with pytest.raises(lightloom.InputError, match=message):
        lightloom.replay_watch(table, settings=settings)
