"""One mistyped date must not spread a log's faults over years."""

import pytest

from lightloom.formats.faults import read_faults
from lightloom.units import DAY_S


def log(path, years):
    rows = (
        f"n{at},{year}-03-{at + 1:02} 00:00,{year}-03-{at + 1:02} 12:00\n"
        for at, year in enumerate(years)
    )
    path.write_text("server,start,end\n" + "".join(rows))
    return path


@pytest.mark.parametrize("year", [2015, 2035])
@pytest.mark.parametrize(
    "command", ["compare --chips 64", "simulate --racks 1", "servers size --servers 8 --spares 1"]
)
def test_a_row_that_is_years_from_the_rest_is_named_with_its_date(cli, tmp_path, command, year):
    faults = log(tmp_path / "faults.csv", [2025] * 5 + [year] + [2025] * 14)
    outcome = cli(*command.split(), "--faults", faults)
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    for words in ("row 7", f"{year}-03-06", "--fault-period 20d"):
        assert words in outcome.err


@pytest.mark.parametrize("year", [2015, 2035])
def test_with_the_period_given_the_stray_row_is_counted_as_skipped(cli, tmp_path, year):
    faults = log(tmp_path / "faults.csv", [2025] * 5 + [year] + [2025] * 14)
    words = (
        "simulate",
        "--racks",
        1,
        "--fabric",
        "switched",
        "--faults",
        faults,
        "--population",
        50,
    )
    outcome = cli(*words, "--fault-period", "20d")
    # 19 servers of 50 are each down for half a day.
    assert "0.95% of servers down, over 20 d" in outcome.out
    assert "outside --fault-period" in outcome.err


def test_a_short_log_is_not_judged_and_a_quiet_end_can_be_added(tmp_path):
    assert len(read_faults(log(tmp_path / "a.csv", [2015, 2025]), for_rates=True).faults) == 2
    trace = read_faults(log(tmp_path / "b.csv", [2025] * 3), period_s=90 * DAY_S)
    assert (len(trace.faults), trace.end_s - trace.start_s) == (3, 90 * DAY_S)
