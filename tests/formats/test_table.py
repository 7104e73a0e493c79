import gzip
from datetime import UTC, datetime

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lightloom import limits
from lightloom.errors import InputError
from lightloom.formats.demand import read_demand
from lightloom.formats.documents import read_json, read_text
from lightloom.formats.table import ReadOptions, parse_date, read_table

MOMENT = datetime(2025, 4, 25, 13, 30, tzinfo=UTC).timestamp()


def column(*cells, heading="x", **options):
    return read_table({heading: cells}, {"x": ()}, ReadOptions(**options))


@pytest.mark.parametrize(
    "text",
    [
        "2025-04-25T13:30:00Z",
        "2025-04-25 15:30:00+02:00",
        "2025-04-25 13:30:00 UTC",
        "2025/04/25 13:30:00.000",
        "25/04/2025 13:30",
        "4/25/25 1:30 PM",
        "25-Apr-2025 13:30",
        "April 25th, 2025 at 1:30 pm",
        "Fri, 25 Apr 2025 08:30:00 -0500",
        "Fri Apr 25 13:30:00 2025",
    ],
)
def test_a_date_reads_the_same_in_each_spelling(text):
    assert parse_date(text) == MOMENT


@given(
    st.lists(st.datetimes(datetime(1971, 1, 1), datetime(2060, 1, 1)), min_size=1, max_size=5),
    st.sampled_from(["%d/%m/%Y %H:%M:%S", "%m/%d/%y %I:%M:%S %p", "%a %d.%m.%Y %H:%M:%S.%f"]),
)
def test_dates_are_read_as_written_or_refused_and_never_guessed(moments, form):
    cells = [moment.strftime(form) for moment in moments]
    expected = [datetime.strptime(cell, form).replace(tzinfo=UTC).timestamp() for cell in cells]
    expected = pytest.approx(expected, abs=1e-5, rel=0)
    assert column(*cells, date_format=form).times("x").seconds == expected
    if all(m.day <= 12 for m in moments) and any(m.day != m.month for m in moments):
        with pytest.raises(InputError, match="--date-format"):
            column(*cells).times("x")
    else:
        assert column(*cells).times("x").seconds == expected


def test_a_format_for_the_day_serves_dates_with_a_time_too():
    assert parse_date("04/25/2025 13:30", date_format="%m/%d/%Y") == MOMENT


def test_a_caller_can_tell_dates_from_bare_numbers():
    dates, numbers = column("2025-04-25T13:30:00.493Z").times("x"), column("1.5").times("x")
    assert (dates.dated, dates.seconds[0]) == (True, MOMENT + 0.493)
    assert (numbers.dated, numbers.seconds[0]) == (False, 1.5)


@pytest.mark.parametrize(
    ("cells", "remedy"),
    [
        (["25/04/2025", "04/26/2025"], "day first, like the rest"),
        (["20250425"], "%Y%m%d"),
        (["45750.3", "45772.5", "45778"], r"\(days\)"),
        (["1745587800000"], r"\(ms\)"),
        (["2025-04-25 13:30 PST"], "--date-format"),
    ],
)
def test_a_time_in_doubt_is_refused_with_the_remedy(cells, remedy):
    with pytest.raises(InputError, match=remedy):
        column(*cells).times("x")


def test_the_remedies_for_times_in_doubt_work():
    assert column("202504251330", date_format="%Y%m%d%H%M").times("x").seconds == [MOMENT]
    assert column("20250425", date_format="%s").times("x").seconds == [20_250_425]
    assert column("1745587800000", heading="x (ms)").times("x").seconds == [MOMENT]


def test_durations_are_read_in_each_spelling():
    cells = ["5400", "01:30:00", "0-01:30:00", "0 days 01:30:00", "1,5 h", "90min", "PT1H30M"]
    assert column(*cells).durations("x").tolist() == [5400] * 7
    assert column("1.5", "90min", heading="x_hours").durations("x").tolist() == [5400] * 2
    with pytest.raises(InputError, match="01:30:00"):
        column("01:30").durations("x")
    with pytest.raises(InputError, match="unit in 'x \\(months\\)'"):
        column("2", heading="x (months)").durations("x")


@pytest.mark.parametrize(
    ("cells", "decimal", "values"),
    [
        (["1,234", "0,5"], None, [1.234, 0.5]),
        (["1,234", "0.5"], None, [1234, 0.5]),
        (["1.234", "1.234.567"], None, [1234, 1_234_567]),
        (["1 234,5", "\N{MINUS SIGN}2e3"], None, [1234.5, -2000]),
        (["1'234.5", "12,34,567"], None, [1234.5, 1_234_567]),
        (["1,234"], ",", [1.234]),
        (["1,234"], ".", [1234]),
        ([1.234, "1.234"], ",", [1.234, 1234]),
    ],
)
def test_numbers_take_the_decimal_mark_that_is_proved_or_given(cells, decimal, values):
    assert column(*cells, decimal=decimal).numbers("x").tolist() == values


@pytest.mark.parametrize("text", ["x;y\n1.234;1\n", 'x,y\n"1,234",1\n', "x;y\n1,5;1\n2.5;1\n"])
def test_a_number_in_doubt_is_refused_naming_the_option(saved, text):
    with pytest.raises(InputError, match="--decimal"):
        read_table(saved(text), {"x": (), "y": ()}).numbers("x")


def test_one_column_settles_the_decimal_mark_of_another(saved):
    table = read_table(saved("x\ty\n1.234\t0,5\n"), {"x": (), "y": ()})
    assert table.numbers("x").tolist() == [1234]


def test_rows_keep_their_numbers_past_quoted_line_breaks_and_skips(saved):
    table = read_table(saved('x,y\n,"a\nb"\n\nfew,c\n'), {"x": (), "y": ()})
    table.skip(table.blank("x"), "no x")
    with pytest.raises(InputError, match="row 5, x: 'few'"):
        table.numbers("x")
    assert table.skipped == {"no x": 1}


@pytest.mark.parametrize(
    "text", ["0,1.5\n\n2,3\n", "0;1,5\n;\n2;3\n", "  0  1.5\n\n  2  3\n", "0\t1,5\t\n\n2\t3\t\n"]
)
def test_a_grid_needs_no_header(saved, text):
    assert read_demand(saved(text)).matrices.tolist() == [[[0, 1.5], [2, 3]]]


@pytest.mark.parametrize("source", [7, {"x": "abc"}, {"x": [1], "y": []}, "absent.csv", ".", "\0"])
def test_what_is_no_table_is_refused(source):
    with pytest.raises(InputError):
        read_table(source, {"x": ()})


@pytest.mark.parametrize(
    "content",
    ["x\n" + "\n" * 10_000_001, "x" + ",y" * 20_000 + "\n1, 2\n", "x" + " y" * 20_000],
    ids=["rows", "columns", "spaced columns"],
)
def test_a_table_past_a_limit_is_refused(saved, content):
    with pytest.raises(InputError, match="past the limit"):
        read_table(saved(content), {"x": ()})


def test_a_sheet_with_a_stray_far_cell_is_refused_before_it_fills_memory(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "x", 1
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(InputError, match="cells in a sheet"):
        read_table(tmp_path / "far.xlsx", {"x": ()})


def test_the_limit_on_size_counts_unpacked_bytes(saved):
    with pytest.raises(InputError, match="limit of 1,000 bytes"):
        read_text(saved(gzip.compress(b"0" * 2000)), limits.Limit("bytes", 1000))


@pytest.mark.parametrize("depth", [65, 100_000])
def test_json_past_the_limit_on_nesting_is_refused(saved, depth):
    assert read_json(saved("[" * 64 + "]" * 64))
    with pytest.raises(InputError, match="64 levels"):
        read_json(saved("[" * depth + "]" * depth))


def test_broken_json_is_refused_with_its_place(saved):
    with pytest.raises(InputError, match="line 2, column 6"):
        read_json(saved('{\n"a": }'))
