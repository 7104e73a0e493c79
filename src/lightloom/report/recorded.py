"""The log beside its replay: the sentences, table and series that every output shows."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from lightloom.report.console import print_table, say
from lightloom.report.waits import ShownWait, given_up_share
from lightloom.studies.recorded import FIGURES
from lightloom.twin.results import Recorded, Waits
from lightloom.units import format_duration
from lightloom.words import listed

TITLE = "The log beside its replay"
WAIT_HEADER = [f"{name} {side}" for name in ("mean", "median", "p99") for side in ("log", "replay")]
"""Of the figures of a `WaitRow`."""

_BARS, _WIDTH = " ▁▂▃▄▅▆▇█", 64


class WaitRow(NamedTuple):
    """The waits of one class of size. A side that has no such job has None."""

    name: str
    jobs: int
    waits: list[ShownWait | None]

    @property
    def waits_s(self) -> list[float | None]:
        return [each.seconds if each else None for each in self.waits]


def introduction(check: Recorded) -> str:
    since = "eligibility" if check.from_eligibility else "submission"
    return (
        f"The log's own waits, from {since}, beside a replay on {check.replayed.chips:,} chips of "
        f"{check.replayed.design}. The log had at most {check.peak_chips:,} in use at once."
    )


def wait_rows(check: Recorded) -> list[WaitRow]:
    """The smallest jobs first, and last a row for all."""

    def figures(log: Waits, replay: Waits | None, given_up: float) -> list[ShownWait | None]:
        return [
            ShownWait(name, getattr(side, name), share) if side else None
            for name in FIGURES
            for side, share in ((log, 0.0), (replay, given_up))
        ]

    classes = check.replayed.waits_by_size
    replayed = {each.most_chips: (each.wait_s, given_up_share([each])) for each in classes}
    rows = [
        WaitRow(
            f"{each.least_chips:,} to " * (each.least_chips < each.most_chips)
            + f"{each.most_chips:,}",
            each.jobs,
            figures(each.wait_s, *replayed.get(each.most_chips, (None, 0.0))),
        )
        for each in check.waits_by_size
    ]
    whole = figures(check.wait_s, check.replayed.wait_s, given_up_share(classes))
    return [*rows, WaitRow("all", check.jobs, whole)]


def finding(check: Recorded) -> str:
    """How far the replay's waits can be trusted. `check.causes` follow it."""
    if not check.differences:
        return (
            "Over all jobs, the replay's mean, median and p99 waits are within a factor of two of "
            "the log's, or within a minute. That is a likeness, and no forecast."
        )
    figures = [FIGURES[each.figure].removesuffix(" wait") for each in check.differences]
    named = f"{listed(figures)} {'waits differ' if figures[1:] else 'wait differs'}"
    causes = "Likely causes:" if check.causes else "The log shows no cause."
    return f"The {named} by more than twice, so take the replay's waits as rough. {causes}"


def use_series(check: Recorded) -> dict[str, list[float]]:
    """The mean chips in use in each bin of `check.bin_s`. Both have the same bins."""
    return {"log": check.busy_chips, "replay": check.replayed.busy_chips}


def print_recorded(check: Recorded) -> None:
    say(introduction(check))
    say()
    rows = [[row.name, f"{row.jobs:,}", *row.waits] for row in wait_rows(check)]
    print_table(["chips", "jobs", *WAIT_HEADER], rows)
    say()
    series = use_series(check)
    top = max(max(map(max, series.values())), 1)
    span = format_duration(check.bin_s * len(check.busy_chips))
    say(f"Chips in use over {span}, from 0 to {top:,.0f}:")
    for name, chips in series.items():
        say(f"{name:<7}{_bars(chips, top)}")
    say()
    say(finding(check))
    for cause in check.causes:
        say(f"- {cause}")


def _bars(values: Sequence[float], top: float) -> str:
    width = min(_WIDTH, len(values))
    parts = (
        values[at * len(values) // width : (at + 1) * len(values) // width] for at in range(width)
    )
    return "".join(_BARS[round(fmean(part) / top * (len(_BARS) - 1))] for part in parts)
