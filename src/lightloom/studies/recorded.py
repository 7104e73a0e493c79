"""The twin beside the log: the waits and the use that were recorded, and those of a replay."""

import math
from collections import defaultdict
from dataclasses import asdict

import numpy as np

from lightloom.arrays import Floats
from lightloom.records import JobHistory
from lightloom.scenario import Scenario
from lightloom.scenario.setups import Setup
from lightloom.studies.wait_causes import LoggedJobs, likely_causes
from lightloom.twin.results import Difference, Recorded, Replayed, Run
from lightloom.twin.summary import waits, waits_by_size
from lightloom.twin.workload import Workload
from lightloom.units import format_duration

FIGURES = {"mean": "mean wait", "p50": "median wait", "p99": "p99 wait"}

_TOLERATED = 2.0
_SCHEDULER_S = 60.0
"""A real scheduler takes up to about this long to start a job that has room."""
_MOST_BINS = 400


def recording_at(scenario: Scenario, recording: Setup, chips: int) -> Setup:
    """The machine that ran the jobs, at this size, with the scenario's queue.

    A chip on an ideal network has taken no setting of the scenario so far.
    """
    queue = {key: scenario.value(key) for key in ("queue.order", "jobs.max_wait")}
    return recording.changed({"run.chips": chips, **queue})


def peak_chips(workload: Workload, history: JobHistory) -> int:
    """The most that the log had in use at once."""
    return LoggedJobs.of(workload.jobs, history).use().peak


def check_against_log(workload: Workload, history: JobHistory, setup: Setup, run: Run) -> Recorded:
    """`run` is the replay of `workload` on `setup`, which stands for the log's own cluster."""
    log, chips = LoggedJobs.of(workload.jobs, history), setup.design.scale_up.chips
    by_chips: defaultdict[int, list[float]] = defaultdict(list)
    for size, wait_s in zip(log.chips.tolist(), log.waits_s.tolist(), strict=True):
        by_chips[size].append(wait_s)
    recorded, use = waits(by_chips.values()), log.use()
    ours = asdict(run.wait_s)
    differences = [
        Difference(figure, wait_s, ours[figure])
        for figure, wait_s in asdict(recorded).items()
        if _differ(wait_s, ours[figure])
    ]
    span_s = max(run.makespan_s, use.times_s[-1]) or 1.0
    bin_s = run.use.bin_s * math.ceil(span_s / _MOST_BINS / run.use.bin_s)
    edges_s = np.minimum(np.arange(math.ceil(span_s / bin_s) + 1) * bin_s, span_s)
    own_s = np.minimum(np.arange(len(run.use.busy_chips) + 1) * run.use.bin_s, run.makespan_s)
    return Recorded(
        jobs=len(log.chips),
        from_eligibility=history.from_eligibility,
        wait_s=recorded,
        waits_by_size=waits_by_size(by_chips),
        peak_chips=use.peak,
        bin_s=bin_s,
        busy_chips=_means(use.times_s, use.chips[:-1], edges_s),
        replayed=Replayed(
            setup.name,
            chips,
            run.wait_s,
            run.waits_by_size,
            _means(own_s, np.array(run.use.busy_chips), edges_s),
        ),
        differences=differences,
        causes=list(likely_causes(log, workload.jobs, chips, run, differences)),
    )


def disagreement(check: Recorded) -> list[str]:
    """The warning, if the replay is far from the log."""
    figures = "; ".join(
        f"{FIGURES[each.figure]} {format_duration(each.replayed_s)} against "
        f"{format_duration(each.recorded_s)} recorded"
        for each in check.differences
    )
    return [f"the replay differs from the log by more than twice: {figures}"] * bool(figures)


def _differ(one_s: float, other_s: float) -> bool:
    shorter_s, longer_s = sorted((one_s, other_s))
    return longer_s > max(_TOLERATED * shorter_s, shorter_s + _SCHEDULER_S)


def _means(times_s: Floats, levels: Floats, edges_s: Floats) -> list[float]:
    """Of a count that has each level from one time to the next, between each pair of edges."""
    totals = np.concatenate([[0.0], np.cumsum(levels * np.diff(times_s))])
    means = np.diff(np.interp(edges_s, times_s, totals)) / np.diff(edges_s)
    return [max(round(mean, 2), 0.0) for mean in means.tolist()]
