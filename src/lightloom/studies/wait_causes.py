"""What a log shows that could explain why its waits are not those of its replay.

The twin has one queue, no quotas, and no downtime that it is not given. Each test here looks for
the trace of something else. It finds a likely cause, and proves none.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lightloom.arrays import Floats
from lightloom.formats.cells import shown
from lightloom.records import Job, JobHistory
from lightloom.twin.results import Difference, Run
from lightloom.units import MINUTE_S, format_duration

Rows = NDArray[np.intp]

_SIZE_SLACK = 0.05
"""A log's peak may miss the cluster's size by this share: nodes are down, and records overlap."""
_NOTABLE = 0.1
"""The share of the waiting, or of the jobs, from which a cause is worth naming."""
_MOSTLY = 0.5
_MOST_GROUPS, _MOST_SIZES = 20, 64
_OWN_NODES = {"cluster": "is a machine of its own", "partition": "may have nodes of its own"}


@dataclass(frozen=True, slots=True)
class ChipsInUse:
    """The count from each time until the next. It is 0 from the last."""

    times_s: Floats
    chips: Floats

    @property
    def peak(self) -> int:
        return int(self.chips.max())

    def at(self, times_s: Floats) -> Floats:
        """The first of its own times is no later than any of these."""
        return self.chips[np.searchsorted(self.times_s, times_s, "right") - 1]


@dataclass(frozen=True, slots=True)
class LoggedJobs:
    """The jobs whose waits are known, in order, with times from the first submission of all."""

    queued_s: Floats
    waits_s: Floats
    runs_s: Floats
    limits_s: Floats
    chips: NDArray[np.int64]
    groups: dict[str, NDArray[np.object_]]
    from_eligibility: bool

    @classmethod
    def of(cls, jobs: Sequence[Job], history: JobHistory) -> "LoggedJobs":
        waits_s = np.array(history.waits_s)
        known = ~np.isnan(waits_s)
        return cls(
            np.array([job.submit_s for job in jobs])[known] - jobs[0].submit_s,
            waits_s[known],
            np.array([job.duration_s for job in jobs])[known],
            np.array([job.limit_s for job in jobs])[known],
            np.array([job.chips for job in jobs])[known],
            {name: np.array(cells, dtype=object)[known] for name, cells in history.groups.items()},
            history.from_eligibility,
        )

    def use(self, rows: Rows | slice = slice(None)) -> ChipsInUse:
        starts_s, chips = self.queued_s[rows] + self.waits_s[rows], self.chips[rows]
        moments_s = np.concatenate([[0.0], starts_s, starts_s + self.runs_s[rows]])
        # Rounded, so that a job that starts as another ends does not overlap it.
        times_s, at = np.unique(moments_s.round(3), return_inverse=True)
        changes = np.bincount(at, np.concatenate([[0], chips, -chips]))
        return ChipsInUse(times_s, np.cumsum(changes, dtype=np.float64))

    def waited_s(self, rows: Rows, times_s: Floats, least: Floats, most: Floats) -> float:
        """The time that these jobs waited while their size was over `least` and up to `most`."""
        sizes, total_s = self.chips[rows], 0.0
        if len(np.unique(sizes)) > _MOST_SIZES:
            sizes = (2 ** (np.ceil(4 * np.log2(sizes)) / 4)).astype(np.int64)
        for size in np.unique(sizes):
            holds = ((least < size) & (size <= most))[:-1]
            so_far_s = np.concatenate([[0.0], np.cumsum(holds * np.diff(times_s))])
            own = rows[sizes == size]
            spans_s = (self.queued_s[own], self.queued_s[own] + self.waits_s[own])
            before_s, after_s = (np.interp(at_s, times_s, so_far_s).sum() for at_s in spans_s)
            total_s += after_s - before_s
        return total_s


def likely_causes(
    log: LoggedJobs, jobs: Sequence[Job], chips: int, run: Run, differences: Sequence[Difference]
) -> Iterator[str]:
    """Sentences, the likeliest first. `run` is the replay, on a cluster of `chips`."""
    if not differences:
        return
    use = log.use()
    longer = any(each.recorded_s > each.replayed_s for each in differences)
    shorter = any(each.recorded_s < each.replayed_s for each in differences)
    if shorter and use.peak > (1 + _SIZE_SLACK) * chips:
        yield (
            f"The log has up to {use.peak:,} chips in use at once, and the replay has {chips:,}. "
            f"If the cluster had so many, pass --chips {use.peak}. If not, the log's times or "
            "sizes make jobs overlap that did not."
        )
    if longer and use.peak < (1 - _SIZE_SLACK) * chips:
        yield (
            f"The log had at most {use.peak:,} chips in use at once, and the replay has {chips:,}. "
            f"If that was all of the cluster, pass --chips {use.peak}."
        )
    if longer:
        yield from _ceilings(log, use)
        everyone, none = np.arange(len(log.chips)), np.zeros(len(use.chips))
        room_s = log.waited_s(everyone, use.times_s, none, use.peak - use.chips)
        if (share := room_s / (log.waits_s.sum() or 1)) > _MOSTLY:
            yield (
                f"For {share:.0%} of the recorded waiting, enough chips stood free for the job. "
                "That points to quotas, reservations, down nodes, or jobs that the log lacks."
            )
    yield from _uneven_queues(log)
    if (share := _overtaken(log)) > _NOTABLE:
        yield (
            f"{share:.0%} of jobs were overtaken by a later one of the same size and time limit, "
            "so the site went by priorities or fair share, and not first come, first served."
        )
    if lost := run.jobs.rejected + run.jobs.abandoned:
        yield f"The replay rejected or abandoned {lost:,} of the jobs, all of which the log ran."
    if shorter and run.faults:
        yield "The replay adds faults to run times that already hold the cluster's own."
    if unknown := len(jobs) - len(log.chips):
        yield f"The log gives no wait for {unknown:,} of the {len(jobs):,} jobs."
    if longer and not log.from_eligibility:
        yield "The log has no Eligible column, so its waits include holds and dependencies."
    if longer and not log.limits_s.any():
        yield "The log has no time limits, so the replay backfills by the true run times."


def _groups(log: LoggedJobs, column: str) -> Iterator[tuple[str, Rows]]:
    """Those that waited most, if there are several."""
    names, at = np.unique(log.groups[column], return_inverse=True)
    if len(names) > 1:
        for number in np.argsort(-np.bincount(at, log.waits_s), kind="stable")[:_MOST_GROUPS]:
            if names[number]:
                yield names[number], np.flatnonzero(at == number)


def _ceilings(log: LoggedJobs, use: ChipsInUse) -> Iterator[str]:
    """Jobs that waited while the cluster had room, and their group was at the most it ever had."""
    found = []
    for column in log.groups:
        capped = []
        for name, rows in _groups(log, column):
            own = log.use(rows)
            below_peak = own.peak - own.at(use.times_s)
            waited_s = log.waited_s(rows, use.times_s, below_peak, use.peak - use.chips)
            capped.append((waited_s, name, own.peak))
        share = sum(waited_s for waited_s, _, _ in capped) / (log.waits_s.sum() or 1)
        if share > _NOTABLE:
            found.append((share, column, *max(capped)[1:]))
    for share, column, name, peak in sorted(found, reverse=True)[:2]:
        yield (
            f"For {share:.0%} of the recorded waiting, the cluster had room, but the job's "
            f"{column} was at the most that it ever used, as {shown(name)} was with {peak:,} "
            f"in use. Each {column} {_OWN_NODES.get(column, 'may have a quota')}."
        )


def _uneven_queues(log: LoggedJobs) -> Iterator[str]:
    for column in ("cluster", "partition", "qos"):
        means = sorted(
            (log.waits_s[rows].mean(), name)
            for name, rows in (_groups(log, column) if column in log.groups else ())
            if len(rows) >= _NOTABLE / 2 * len(log.chips)
        )
        if means and means[-1][0] > 2 * means[0][0] + MINUTE_S:
            low, high = (
                f"{format_duration(s)} in {shown(name)}" for s, name in (means[0], means[-1])
            )
            yield f"The replay has one queue, but mean waits by {column} run from {low} to {high}."
            return


def _overtaken(log: LoggedJobs) -> float:
    """The share of jobs that started after a later one that no backfill could tell from them."""
    if not log.limits_s.any():
        return 0.0
    order = np.lexsort((log.limits_s, log.chips))
    starts_s = (log.queued_s + log.waits_s)[order]
    edges = (np.diff(log.chips[order]) != 0) | (np.diff(log.limits_s[order]) != 0)
    count = sum(
        int((alike_s > np.minimum.accumulate(alike_s[::-1])[::-1] + MINUTE_S).sum())
        for alike_s in np.split(starts_s, np.flatnonzero(edges) + 1)
    )
    return count / len(order)
