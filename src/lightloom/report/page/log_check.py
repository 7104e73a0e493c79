"""The section of a replay's report that sets the user's own log beside it."""

from lightloom.report import recorded
from lightloom.report.page.parts import (
    DURATION,
    Block,
    Cell,
    Chapter,
    PageTable,
    Plot,
    Row,
    Text,
    Verbatim,
    wait_cell,
)
from lightloom.twin.results import Recorded

_HEADER = [
    f"{figure}, {side}" for figure in ("Mean", "Median", "1 in 100") for side in ("log", "replay")
]


def likeness(check: Recorded) -> Text:
    """For the first screen: whether the replay resembles the cluster that it stands for."""
    log, replay, *_ = recorded.wait_rows(check)[-1].waits
    means = f"The mean wait was {log} in the log, and {replay} in its replay."
    return Text(
        f"{means} {recorded.finding(check)}",
        "Against your log.",
        [Verbatim(each) for each in check.causes],
    )


def log_check(check: Recorded) -> Chapter:
    rows = [
        Row(
            "All jobs" if row.name == "all" else f"{row.name} chip{'s' * (row.name != '1')}",
            [wait_cell(at) if at else Cell("none") for at in row.waits],
            f"{row.jobs:,} in the log",
        )
        for row in recorded.wait_rows(check)
    ]
    series = recorded.use_series(check)
    top = max(*map(max, series.values()), 1.0)
    plots = [
        Plot(
            f"Chips in use in the {side}",
            f"{top:,.0f} chips",
            DURATION(check.bin_s * len(chips)),
            [(number / len(chips), at / top) for number, at in enumerate(chips, 1)],
        )
        for side, chips in series.items()
    ]
    blocks: list[Block] = [
        Text(Verbatim(recorded.introduction(check))),
        plots,
        PageTable("Waits in the log and in its replay", ["Job size", *_HEADER], rows),
    ]
    return Chapter("recorded", recorded.TITLE, blocks)
