"""Replay past readings through the link watch."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from lightloom.api.outputs import check_outputs
from lightloom.api.skipped import left_out
from lightloom.api.telemetry import source_list
from lightloom.control.watch.advice import Replacement
from lightloom.control.watch.engine import LinkWatch
from lightloom.control.watch.replay import PastHold, Storm, WatchLog, sweeps
from lightloom.control.watch.rounds import Failure
from lightloom.errors import InputError
from lightloom.formats.clock import is_date, time_text
from lightloom.formats.table import ReadOptions, Source, check_columns
from lightloom.formats.telemetry import TELEMETRY_COLUMNS
from lightloom.formats.telemetry.history import in_time_order
from lightloom.scenario import Scenario
from lightloom.units import HOUR_S


@dataclass(frozen=True, slots=True)
class ThresholdScore:
    """What thresholds alone make of the same readings, within the same budget."""

    avoided: int
    held_host_hours: float


@dataclass(frozen=True, slots=True)
class WatchReplay:
    """A failure is a rise of `link_downs`, and is `avoided` if its host was held before that.

    A hold leaves running jobs where they are, so `avoided` is an upper bound. Times are seconds,
    since 1970 UTC if the readings have dates.
    """

    failures: int
    avoided: int
    held_host_hours: float
    thresholds: ThresholdScore
    failure_host_hours: float
    """What a failure under a job costs, as hours of one host: the price that holds must beat."""
    holds: list[PastHold]
    replace: list[Replacement]
    storms: list[Storm]
    hosts: int
    links: int
    budget: int
    start: float
    end: float
    warnings: list[str]


def replay_watch(
    telemetry: Source | Sequence[Source],
    *,
    settings: Mapping[str, object] | None = None,
    columns: Mapping[str, str] | None = None,
    date_format: str | None = None,
    decimal: str | None = None,
    chart: str | PathLike[str] | None = None,
    force: bool = False,
) -> WatchReplay:
    """Say what the watch would have held, with no look-ahead, and what to replace.

    The readings need hosts and times, and may come in any order. `settings` are those of `watch`.
    """
    chosen = Scenario().changed(settings or {}).watch_settings()
    for key in settings or ():
        if not key.startswith("watch.") and key != "prediction.epsilon":
            raise InputError(f"{key} has no effect on this replay: set those of watch")
    options = ReadOptions(columns or {}, date_format, decimal)
    check_columns(options, TELEMETRY_COLUMNS)
    if not (sources := source_list(telemetry)):
        raise InputError("no telemetry: give at least one file")
    check_outputs(sources, force, chart=chart)
    watch, log, skipped, warnings = LinkWatch(chosen), WatchLog(), Counter[str](), list[str]()
    start_s, drawn = None, list[Failure]()
    for turn in sweeps(watch, in_time_order(sources, options, skipped, warnings)):
        start_s = watch.now_s if start_s is None else start_s
        log.add(watch.now_s, turn)
        skipped.update(turn.skipped)
        if chart is not None:
            drawn += turn.failures
    if start_s is None:
        raise InputError(
            "no reading has both a host and a time: give a table those columns, "
            "or put the lines '# host: NAME' and '# time: DATE' above each capture"
        )
    if is_date(start_s) != is_date(watch.now_s):
        raise InputError(
            f"the readings run from {time_text(start_s)} to {time_text(watch.now_s)}: "
            "give all of them dates, or none"
        )
    tally = watch.holds.tally
    result = WatchReplay(
        tally.faults,
        tally.avoided,
        tally.held_s / HOUR_S,
        ThresholdScore(tally.deployed_avoided, tally.deployed_held_s / HOUR_S),
        chosen.fault_host_s / HOUR_S,
        log.holds,
        watch.replacements(),
        log.storms,
        len(watch.triage.servers),
        len(watch.links),
        watch.holds.budget,
        start_s,
        watch.now_s,
        warnings + left_out("the telemetry", skipped) + _caveats(watch, log),
    )
    if chart is not None:
        from lightloom.report.charts import save_chart
        from lightloom.report.watch_chart import watch_chart

        save_chart(watch_chart(log, drawn, start_s, watch.now_s), Path(chart), force)
    return result


def _caveats(watch: LinkWatch, log: WatchLog) -> list[str]:
    found = []
    if blind := sum(not link.counts_downs for link in watch.links.values()):
        found.append(
            f"{blind:,} of {len(watch.links):,} links have no link_downs, "
            "so their failures are not counted"
        )
    if log.waiting:
        found.append(
            f"the budget kept {len(log.waiting):,} of the hosts from a hold for a time, "
            f"such as {min(log.waiting)!r}; see watch.budget"
        )
    if refused := watch.holds.guard.handovers["balance"]:
        found.append(
            f"forecasts spent their credit, so the guard refused {refused:,} of their holds "
            "or renewals; see watch.credit"
        )
    return found
