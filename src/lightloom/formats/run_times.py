"""How long each job ran, in a log whose records may be open or may contradict themselves."""

import math
import re
from contextlib import suppress
from itertools import islice

import numpy as np

from lightloom.arrays import Floats
from lightloom.errors import InputError
from lightloom.formats.cells import shown
from lightloom.formats.headers import fold, split_unit
from lightloom.formats.numbers import is_number
from lightloom.formats.table import Mask, Table
from lightloom.formats.times import parse_length
from lightloom.units import DAY_S, HOUR_S, MINUTE_S

# Databases write 0, or Slurm's NO_VAL or INFINITE, for a moment that has not come.
_UNSET = re.compile(r"(?:0|-1|429496729[45])(?:[.,]0*)?|1970-01-01.*")
_NO_DATE = re.compile(r"-?\d{0,8}(?:[.,]\d*)?|19[67]\d-.*")
_NO_LIMIT = re.compile(rf"Partition_Limit|INVALID|[0:]+|{_UNSET.pattern}", re.IGNORECASE)
_LIVE_STATES = ("RUN", "SUSP", "COMPLETING", "PEND", "REQUEUE", "RESIZ")
# The most that Slurm's OverTimeLimit can add to a limit.
_MOST_OVERTIME_S = 65_533 * MINUTE_S
# Assumed: how long an open record is believed if its limit is not known, or if it has none.
_BELIEVED_S, _BELIEVED_UNLIMITED_S = 30 * DAY_S, 90 * DAY_S
_UNITS_S = (MINUTE_S, HOUR_S, DAY_S)
IN_SECONDS = ("requested_time", "req_time", "wall_time")
"""Headings of time limits that are not Slurm's, and so do not count in minutes."""


def skip_unmeasured(table: Table, trust_duration: bool) -> list[str]:
    """Skip the jobs whose run time is not known, and mend those that start and end disprove.

    Return warnings.
    """
    for column in ("start", "end", "eligible"):
        if column in table:
            rows = zip(table.text(column), table.text("submit"), strict=True)
            unset = [bool(_UNSET.fullmatch(at)) and not _NO_DATE.fullmatch(on) for at, on in rows]
            table.overwrite(column, dict.fromkeys(np.flatnonzero(unset).tolist(), ""))
    if "duration" not in table:
        table.skip(table.blank("start"), "never ran")
        table.skip(table.blank("end"), "not finished")
        if table.bad:
            table.interval("start", "end")  # Skips the bad ones, before any column is kept.
    else:
        if "start" in table and (unstarted := table.blank("start")).any():
            table.skip(unstarted & (table.durations("duration", missing=0) == 0), "never ran")
        if "state" in table and table.bad:
            # Older releases of Slurm give such a job the moment of its cancelling as its start.
            cancelled = _in_state(table, ("CANCELLED",))
            table.skip(cancelled & (table.durations("duration", missing=0) == 0), "never ran")
        table.skip(table.blank("duration"), "no run time")
    from_slurm = table.bad or ("job" in table and table.heading("job") in ("JobID", "JobIDRaw"))
    if from_slurm or "time_limit" in table:
        table.skip(_never_closed(table), "never closed")
    # Slurm's Elapsed leaves out time suspended, and is right when the clocks change.
    comparable = all(column in table for column in ("duration", "start", "end"))
    return _reconcile(table) if comparable and not table.bad and not trust_duration else []


def run_times(table: Table) -> Floats:
    """Seconds, for each row that `skip_unmeasured` left."""
    if "duration" in table:
        return table.durations("duration")
    start, end = table.interval("start", "end")
    return end.seconds - start.seconds


def time_limits(table: Table, ran_s: Floats, warnings: list[str]) -> Floats:
    """What the scheduler was told of each run time: all 0 if the log does not say.

    A job with no limit of its own, among others that have one, may run as long as any.
    """
    limits_s = _limits(table)
    own = np.isfinite(limits_s)
    if "time_limit" in table:
        cells = table.names("time_limit")
        unread = (at for at in np.flatnonzero(np.isnan(limits_s)).tolist() if cells[at])
        for at in islice((at for at in unread if not _NO_LIMIT.fullmatch(cells[at])), 1):
            warnings.append(
                f"{table.place(at, 'time_limit')}: {shown(cells[at])} is not a length of time, so "
                "such a job counts as having no limit; write one such as 01:30:00 or 90min"
            )
    if np.isnan(limits_s).all():
        return np.zeros(len(table))
    if not table.bad and _bare_unit_s(table) == MINUTE_S and own.any():
        used = np.percentile(ran_s[own] / limits_s[own], 99)
        if used < 2 / MINUTE_S and any(map(is_number, table.text("time_limit"))):
            warnings.append(
                f"{table.name}: {table.heading('time_limit')!r} is read as minutes, and hardly a "
                "job used a thirtieth of it; if it is in seconds, end the heading with (s)"
            )
    return np.where(own, limits_s, max(limits_s[own].max(initial=0), ran_s.max()))


def _in_state(table: Table, states: tuple[str, ...]) -> Mask:
    return np.array([cell.upper().startswith(states) for cell in table.text("state")], np.bool_)


def _never_closed(table: Table) -> Mask:
    """Slurm may miss a job's end. Elapsed then grows until the export, or until it is closed."""
    is_open = np.zeros(len(table), np.bool_)
    if "end" in table:
        is_open = table.blank("end")
    elif "state" in table:
        is_open = _in_state(table, _LIVE_STATES)
    if not len(table) or not (is_open.any() or "time_limit" in table):
        return is_open
    ran_s, limit_s = run_times(table), _limits(table)
    closed_late = ran_s > 2 * limit_s + _MOST_OVERTIME_S
    sound = ~is_open & ~closed_late
    # The jobs that ended show how long this site lets one run, and how far past its limit.
    longest_s = ran_s[sound].max(initial=0)
    overtime_s = np.fmax.reduce((ran_s - limit_s)[sound], initial=HOUR_S)
    unbounded_s = np.where(np.isnan(limit_s), _BELIEVED_S, _BELIEVED_UNLIMITED_S)
    believed_s = np.where(
        np.isfinite(limit_s), 2 * limit_s + overtime_s, np.maximum(unbounded_s, 4 * longest_s)
    )
    if "state" in table and "end" in table and sound.any():
        over = (table.text("end") == "Unknown") & ~_in_state(table, _LIVE_STATES)
        believed_s = np.where(over, np.minimum(believed_s, longest_s), believed_s)
    disproved = (ran_s > believed_s) | _run_again(table, is_open, ran_s)
    return np.asarray(closed_late | (is_open & disproved))


def _limits(table: Table) -> Floats:
    """Each job's time limit: NaN if it is not known. Slurm counts a bare one in minutes."""
    if "time_limit" not in table:
        return np.full(len(table), math.nan)
    unit_s = _bare_unit_s(table)

    def seconds(cell: str) -> float:
        if cell.upper() in ("UNLIMITED", "INFINITE"):
            return math.inf
        if not is_number(cell):
            return parse_length(cell) or math.nan
        # Slurm's database writes INFINITE and NO_VAL as numbers.
        number = numbers[cell]
        return (
            math.inf if number == 2**32 - 1 else number * unit_s if 0 < number < 1e9 else math.nan
        )

    cells = table.text("time_limit")
    bare = sorted(filter(is_number, set(cells)))
    numbers = dict.fromkeys(bare, math.nan)
    with suppress(InputError):
        numbers = dict(zip(bare, table.as_numbers(bare, "time_limit").tolist(), strict=True))
    known = {cell: seconds(cell) for cell in set(cells)}
    return np.array([known[cell] for cell in cells])


def _bare_unit_s(table: Table) -> float:
    name, unit_s = split_unit(table.heading("time_limit"))
    return unit_s or (1.0 if fold(name) in map(fold, IN_SECONDS) else MINUTE_S)


def _run_again(table: Table, is_open: Mask, ran_s: Floats) -> Mask:
    """Which records go on after their job was requeued and had started again."""
    if not is_open.any() or "job" not in table or "start" not in table:
        return np.zeros(len(table), np.bool_)
    names = [table.text(column) for column in ("job", "cluster") if column in table]
    jobs = list(zip(*names, strict=True))
    if len(set(jobs)) == len(jobs):
        return np.zeros(len(table), np.bool_)
    starts_s = table.times("start", missing=-math.inf).seconds
    latest = {jobs[row]: starts_s[row] for row in np.argsort(starts_s)}
    latest_s = np.array([latest[job] for job in jobs])
    return np.asarray((starts_s < latest_s) & (latest_s + HOUR_S < starts_s + ran_s))


def _reconcile(table: Table) -> list[str]:
    """No job runs longer than from its start to its end. It may run less, if it was suspended."""
    given_s = span_s = np.full(len(table), math.nan)
    with suppress(InputError):  # Columns that cannot be read disprove nothing.
        given_s = table.durations("duration")
        start = table.times("start", math.nan, beside="end")
        end = table.times("end", math.nan, beside="start")
        span_s = end.seconds - start.seconds if start.dated == end.dated else span_s
    if not (count := int((known := span_s > 0).sum())):
        return []
    # Times may be rounded to the minute or the day.
    moments = np.concatenate([start.seconds[known], end.seconds[known]])
    slack_s = next((unit for unit in (DAY_S, MINUTE_S) if not (moments % unit).any()), 2)
    longer = known & (given_s - span_s >= slack_s)
    shorter = known & (span_s - given_s >= np.maximum(slack_s, span_s / 10))
    if start.dated and 2 * longer.sum() <= count:
        # Local times lose an hour when the clocks go back.
        longer &= np.abs(given_s - span_s - HOUR_S) >= slack_s
    wrong, how = longer, "longer than"
    if 2 * shorter.sum() > count:
        wrong, how = shorter, "shorter than"
    if not wrong.any():
        return []
    heading, first = table.heading("duration"), table.row_numbers[wrong.argmax()]
    said = (
        f"{table.name}: {heading!r} is {how} the time from {table.heading('start')!r} to "
        f"{table.heading('end')!r} for {wrong.sum():,} of {count:,} jobs, first in row {first}"
    )
    if wrong is shorter and not _in_another_unit(given_s[shorter], span_s[shorter]):
        return [f"{said}; it is used, so if it is not the run time, remove it"]
    rows = np.flatnonzero(wrong | longer).tolist()
    table.overwrite("duration", {row: f"{span_s[row]:.6f}s" for row in rows})
    if 2 * wrong.sum() > count:
        table.skip(np.isnan(span_s), "no start or end")
    return [f"{said}, so start and end decide; to use it, pass --column duration={heading}"]


def _in_another_unit(given_s: Floats, span_s: Floats) -> bool:
    """Whether the durations are bare minutes, hours or days, or were never filled in."""
    fits = (
        np.abs(given_s * unit_s - span_s) <= np.minimum(unit_s, span_s / 4) for unit_s in _UNITS_S
    )
    return not given_s.any() or any(2 * fit.sum() > len(fit) for fit in fits)
