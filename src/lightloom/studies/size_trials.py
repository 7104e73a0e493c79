"""One size of one design: its replays, and the wait that 95% of the jobs stay within."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from statistics import fmean

import numpy as np

from lightloom.arrays import Floats
from lightloom.studies.paired import Estimate, estimate
from lightloom.studies.runner import Trial
from lightloom.twin.ledger import Ledger
from lightloom.twin.replay import replay
from lightloom.twin.results import Run, SizeWaits
from lightloom.twin.steps import StepTable
from lightloom.twin.summary import size_class, waits

LATE_SHARE = 0.05
"""Of the jobs, those that may wait longer than was asked."""

_PARTS = 10


@dataclass(frozen=True, slots=True)
class WaitedRun(Run):
    """A replay, with each job's wait in the order of the trace. A rejected job's is infinite."""

    each_wait_s: Floats


@dataclass(frozen=True, slots=True)
class WaitsTrial(Trial):
    def run(self, steps: StepTable, progress: Callable[[float], None] = lambda _: None) -> Run:
        found: dict[int, float] = {}
        given = (self.setup, self.workload, self.control, self.seed)
        run = replay(*given, steps, progress, each_wait_s=found)
        each_wait_s = np.full(len(self.workload.jobs), math.inf)
        each_wait_s[list(found)] = list(found.values())
        own = {each.name: getattr(run, each.name) for each in fields(run)}
        return WaitedRun(**own, each_wait_s=each_wait_s)


@dataclass(frozen=True, slots=True)
class TriedSize:
    """The jobs of all seeds together, on `chips`, spare servers aside."""

    chips: int
    enough: bool
    """Whether 95% of the jobs waited no longer than was asked, and every job ran."""
    wait_p95_s: Estimate
    late_share: float
    unfinished_jobs: float
    load: float
    """The chip time that jobs held, over that between the first submission and the last."""
    largest: SizeWaits | None
    """The class of the largest jobs, unless they were rejected."""


def tried_size(trials: Sequence[Trial], runs: Sequence[Run], wait_s: float) -> TriedSize:
    """Sum up the seeds of one size."""
    each = [run.each_wait_s for run in runs if isinstance(run, WaitedRun)]
    waits_s, p95 = np.concatenate(each), wait_p95(each)
    chips = np.array([job.chips for trial in trials for job in trial.workload.jobs])
    in_class = chips > size_class(int(chips.max())) // 2
    largest = None
    if np.isfinite(waits_s[in_class]).all():
        sizes = int(chips[in_class].min()), int(chips.max())
        count = round(in_class.sum() / len(runs))
        largest = SizeWaits(*sizes, count, waits([waits_s[in_class].tolist()]))
    unfinished = fmean(run.jobs.rejected + run.jobs.abandoned for run in runs)
    return TriedSize(
        chips=trials[0].setup.design.scale_up.chips,
        enough=p95.mean <= wait_s and not unfinished,
        wait_p95_s=p95,
        late_share=float(np.mean(waits_s > wait_s)),
        unfinished_jobs=unfinished,
        load=fmean(map(_load, trials, runs)),
        largest=largest,
    )


def _load(trial: Trial, run: Run) -> float:
    jobs = trial.workload.jobs
    span_s = jobs[-1].submit_s - jobs[0].submit_s or run.makespan_s
    held_chip_s = run.chips * run.makespan_s - Ledger(**run.ledger_chip_s).outside_slices
    return held_chip_s / (trial.setup.design.scale_up.chips * span_s) if span_s else 0.0


def wait_p95(each_seed_s: Sequence[Floats]) -> Estimate:
    """The 95th percentile, with an interval for another log of the same kind.

    Late jobs come in spells, and every seed meets the same ones. So the log is cut into parts, the
    share of late jobs in each gives that share an interval, and its ends are turned back into waits
    (Woodruff, 1952). The interval is taken on the share's logarithm, since it is skewed.
    """
    waits_s = np.concatenate(each_seed_s)

    def exceeded_by(share: float) -> float:
        return float(np.quantile(waits_s, max(1 - share, 0.0), method="inverted_cdf"))

    p95_s = exceeded_by(LATE_SHARE)
    parts = np.concatenate([np.arange(len(each)) * _PARTS // len(each) for each in each_seed_s])
    counts = np.bincount(parts)
    late = estimate((np.bincount(parts, waits_s > p95_s)[counts > 0] / counts[counts > 0]).tolist())
    factor = math.exp(min(late.high / late.mean - 1, 10)) if late.mean else 1.0
    return Estimate(p95_s, exceeded_by(LATE_SHARE * factor), exceeded_by(LATE_SHARE / factor))
