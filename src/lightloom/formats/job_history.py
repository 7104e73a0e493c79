"""What a log says of its own queue: when each job could start, when it did, and who ran it."""

import math

import numpy as np
from numpy.typing import NDArray

from lightloom.arrays import Floats
from lightloom.errors import InputError
from lightloom.formats.table import Table, Times
from lightloom.records import JobHistory

GROUP_COLUMNS = {
    "cluster": (),
    "partition": ("partition_name", "queue_name"),
    "account": ("project",),
    "qos": (),
    "user": ("user_name", "user_id", "id_user"),
}
"""They change no replay. They show why a log's waits may differ from a replay's."""


def queue_times(table: Table, by_wait: bool, warnings: list[str]) -> tuple[Floats, Floats]:
    """When each job joined the queue, and how long it waited there: NaN if the log does not say.

    A job joins once it is eligible. Its start tells its wait, unless the user chose `by_wait`.
    """
    submit = table.times("submit")
    starts_s = eligible_s = np.full(len(table), math.nan)
    try:
        if "start" in table and not by_wait and not table.blank("start").all():
            starts_s = _moments(table, "start", submit)
        elif "wait" in table:
            unknown = np.isin(table.text("wait"), ("-1", "-1.0", "-1,0"))
            table.overwrite("wait", dict.fromkeys(np.flatnonzero(unknown).tolist(), ""))
            starts_s = submit.seconds + table.durations("wait", missing=math.nan)
    except InputError as error:
        warnings.append(f"{error}. Until then, the log's own waits are not known")
    try:
        if "eligible" in table and not table.blank("eligible").all():
            eligible_s = _moments(table, "eligible", submit)
    except InputError as error:
        warnings.append(f"{error}. Until then, waits count from submission")
    # An eligibility after the start is not that of this run.
    queued_s = np.where(eligible_s > starts_s, submit.seconds, np.fmax(submit.seconds, eligible_s))
    # Local times lose an hour when the clocks go back.
    return queued_s, np.where(starts_s >= queued_s, starts_s - queued_s, math.nan)


def job_history(table: Table, waits_s: Floats, order: NDArray[np.intp]) -> JobHistory | None:
    """Of the rows in `order`. None if no wait is known."""
    if np.isnan(waits_s).all():
        return None
    groups = {
        name: np.array(table.names(name), dtype=object)[order].tolist()
        for name in GROUP_COLUMNS
        if name in table
    }
    return JobHistory(waits_s[order].tolist(), "eligible" in table, groups)


def _moments(table: Table, column: str, submit: Times) -> Floats:
    times = table.times(column, math.nan, beside="submit")
    if times.dated != submit.dated:
        problem = "and the submit time are a date and a number; use one kind"
        table.require(table.blank(column), column, problem)
    return times.seconds
