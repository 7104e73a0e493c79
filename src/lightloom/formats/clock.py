"""Times of readings and faults, which are either dates or counts from the start of a test."""

from dataclasses import replace
from datetime import UTC, date, datetime

from lightloom.errors import InputError
from lightloom.formats.telemetry import parse_time
from lightloom.records import FaultTrace, Lane
from lightloom.units import HOUR_S, YEAR_S

_EARLIEST_DATE_S, _LATEST_DATE_S = 10 * YEAR_S, 8_000 * YEAR_S


def parse_moment(value: str | float | date, option: str, date_format: str | None) -> float:
    """Seconds, from an option that holds a date or a time since the start."""
    if isinstance(value, date):
        return parse_time(value.isoformat(), option)
    return parse_time(value, option, date_format)


def is_date(time_s: float) -> bool:
    """Whether a time counts from 1970, and not from the start of a test."""
    return _EARLIEST_DATE_S <= time_s < _LATEST_DATE_S


def time_text(time_s: float) -> str:
    """A time as a date, or as hours from the start."""
    if not is_date(time_s):
        return f"{time_s / HOUR_S:,.6g} h"
    return f"{datetime.fromtimestamp(time_s, UTC):%Y-%m-%d %H:%M:%S}Z"


def on_one_clock(
    lanes: list[Lane], trace: FaultTrace | None, now_s: float | None, warnings: list[str]
) -> tuple[list[Lane], FaultTrace | None, float | None]:
    """Return the input and the present. Times without a date are taken to end at the last date."""
    times = [lane.time for lane in lanes if lane.time is not None]
    ends = [*times, trace.end_s] if trace else times
    if not ends:
        return lanes, trace, now_s
    newest_s = max(ends)
    if now_s is not None and is_date(now_s) != is_date(newest_s):
        raise InputError(
            f"--now is {time_text(now_s)} and the input ends at {time_text(newest_s)}: "
            "give a date for dated input, and a length of time such as 2000h for the rest"
        )
    if is_date(newest_s) and not is_date(min(ends)):
        warnings.append(
            f"some times have no date, so they are taken to end at {time_text(newest_s)}"
        )
        shift_s = newest_s - max((time for time in times if not is_date(time)), default=0.0)
        lanes = [
            lane
            if lane.time is None or is_date(lane.time)
            else replace(lane, time=lane.time + shift_s)
            for lane in lanes
        ]
        if trace and not is_date(trace.end_s):
            shift_s = newest_s - trace.end_s
            moved = [
                replace(fault, start_s=fault.start_s + shift_s, end_s=fault.end_s + shift_s)
                for fault in trace.faults
            ]
            trace = replace(trace, faults=moved, start_s=trace.start_s + shift_s, end_s=newest_s)
    return lanes, trace, newest_s if now_s is None else now_s
