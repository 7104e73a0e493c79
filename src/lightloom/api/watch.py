"""Replay past readings through the link watch."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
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
from lightloom.formats.cabling import LinkTable, UplinkAdvice, read_cabling
from lightloom.formats.clock import is_date, parse_moment, time_text
from lightloom.formats.scenario_file import read_scenario
from lightloom.formats.table import ReadOptions, Source, check_columns
from lightloom.formats.telemetry import TELEMETRY_COLUMNS
from lightloom.formats.telemetry.history import in_time_order
from lightloom.records import Lane
from lightloom.scenario import Scenario
from lightloom.scenario.prometheus import Prometheus
from lightloom.scenario.scope import refuse_unread
from lightloom.units import HOUR_S, format_duration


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
    uplinks: list[UplinkAdvice]
    """The links between switches that are in trouble at the end, given a table of links."""
    storms: list[Storm]
    hosts: int
    links: int
    budget: int
    start: float
    end: float
    warnings: list[str]


def replay_watch(
    telemetry: Source | Sequence[Source] = (),
    *,
    prometheus: str | None = None,
    since: str | float | date | None = None,
    until: str | float | date | None = None,
    links: Source | None = None,
    scenario: str | PathLike[str] | None = None,
    settings: Mapping[str, object] | None = None,
    columns: Mapping[str, str] | None = None,
    date_format: str | None = None,
    decimal: str | None = None,
    chart: str | PathLike[str] | None = None,
    force: bool = False,
    tell: Callable[[str], object] | None = None,
) -> WatchReplay:
    """Say what the watch would have held, with no look-ahead, and what to replace.

    The readings need hosts and times, and may come in any order. Or they come from the address
    `prometheus`, between `since` and `until`: each a date, or a length of time before now. `tell`
    is then given a few lines on what was found, before the long part.
    """
    whole = (read_scenario(Path(scenario)) if scenario else Scenario()).changed(settings or {})
    chosen, sources = whole.watch_settings(), source_list(telemetry)
    for key in settings or ():
        refuse_unread([key], "watch replay")
        if key.startswith("prometheus.") and not prometheus:
            raise InputError(f"--set {key} has no effect on files: it applies to --prometheus")
    options = ReadOptions(columns or {}, date_format, decimal)
    check_columns(options, TELEMETRY_COLUMNS)
    if bool(sources) == bool(prometheus):
        raise InputError("give either files of telemetry, or --prometheus URL")
    if sources and (since, until) != (None, None):
        raise InputError("--since and --until are for --prometheus: leave them out")
    check_outputs([*sources, *(x for x in (links, scenario) if x is not None)], force, chart=chart)
    links = whole.watch.links if links is None else links
    cabling = LinkTable() if links is None else read_cabling(links)
    watch = LinkWatch(chosen, cabling.hosts, switches=cabling.switches, cables=cabling.cables)
    log, skipped, warnings = WatchLog(), Counter[str](), list[str]()
    if prometheus:
        span = _span(since, until, date_format)
        lanes = _history(prometheus, whole.prometheus, *span, skipped, warnings, tell)
    else:
        lanes = in_time_order(sources, options, skipped, warnings)
    start_s, drawn = None, list[Failure]()
    for turn in sweeps(watch, lanes):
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
        cabling.advice(watch.link_risks()),
        log.storms,
        len(watch.triage.servers),
        len(watch.links),
        watch.holds.budget,
        start_s,
        watch.now_s,
        warnings + left_out("the telemetry", skipped) + _caveats(watch, log, cabling),
    )
    if chart is not None:
        from lightloom.report.charts import save_chart
        from lightloom.report.watch_chart import watch_chart

        save_chart(watch_chart(log, drawn, start_s, watch.now_s), Path(chart), force)
    return result


def _span(
    since: str | float | date | None, until: str | float | date | None, date_format: str | None
) -> tuple[float, float]:
    now = time.time()

    def moment(value: str | float | date, what: str) -> float:
        if is_date(seconds := parse_moment(value, what, date_format)):
            return min(seconds, now)
        return now - seconds

    start, end = moment("14d" if since is None else since, "--since"), moment(until or 0, "--until")
    if start >= end:
        raise InputError("--since is not before --until, or now: give an earlier time, such as 14d")
    return start, end


def _history(
    url: str,
    settings: Prometheus,
    start: float,
    end: float,
    skipped: Counter[str],
    warnings: list[str],
    tell: Callable[[str], object] | None,
) -> Iterator[Lane]:
    from lightloom.drivers.prometheus import PrometheusReader

    with PrometheusReader(url, settings) as reader:
        survey = reader.survey(end, start)
        if not survey.links:
            raise InputError(survey.lines()[0])
        if tell:
            tell("\n".join(survey.lines()))
        if step := reader.fitting_step(survey, start, end):
            warnings.append(
                f"each link was read once in {format_duration(step)}, so failures that are closer "
                "count as one; see prometheus.step"
            )
        lanes = reader.history(start, end, skipped, step)
        if not (first := next(lanes, None)):
            raise InputError(
                f"{reader.name} has no reading from {time_text(start)} to {time_text(end)}: "
                "give an earlier --since"
            )
        yield first
        yield from lanes


def _caveats(watch: LinkWatch, log: WatchLog, cabling: LinkTable) -> list[str]:
    found = []
    if unread := [ends for ends in cabling.cables if watch.links.keys().isdisjoint(ends)]:
        found.append(
            f"{len(unread):,} of the table's {len(cabling.cables):,} links have no readings at "
            f"either end, such as {' '.join(unread[0][0])!r}; spell them as the readings do"
        )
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
