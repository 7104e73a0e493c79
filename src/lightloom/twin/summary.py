"""Waits gathered over jobs, and runs over seeds."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, groupby
from statistics import fmean, stdev

import numpy as np

from lightloom.twin.results import Run, SizeInterruptions, SizeWaits, Spread, Summary, Waits


def waits(groups: Iterable[list[float]]) -> Waits:
    waits_s = np.array([*chain.from_iterable(groups)] or [0.0])
    return Waits(float(waits_s.mean()), *np.percentile(waits_s, [50, 99]).tolist())


def size_class(chips: int) -> int:
    """The most chips of the class that a job is in. Classes end at powers of two."""
    return 1 << (chips - 1).bit_length()


def waits_by_size(
    waits_s: Mapping[int, list[float]], given_up: Mapping[int, int] | None = None
) -> list[SizeWaits]:
    """Pool the waits of each size of job into classes: 1, 2, 3 to 4, 5 to 8, and so on."""
    classes = []
    for most, group in groupby(sorted(waits_s), size_class):
        sizes = list(group)
        groups = [waits_s[chips] for chips in sizes]
        lost = sum((given_up or {}).get(chips, 0) for chips in sizes)
        classes.append(SizeWaits(most // 2 + 1, most, sum(map(len, groups)), waits(groups), lost))
    return classes


def by_size(classes: Iterable[SizeWaits], stops: Mapping[int, int]) -> list[SizeInterruptions]:
    """Pool the interruptions of each size of job into the same classes."""
    pooled = Counter[int]()
    for chips, count in stops.items():
        pooled[size_class(chips)] += count
    return [SizeInterruptions(at.most_chips, at.jobs, pooled[at.most_chips]) for at in classes]


def summarize(runs: Sequence[Run]) -> list[Summary]:
    """One summary for each design and control, in the order of `runs`."""
    groups: dict[tuple[str, str], list[Run]] = {}
    for run in runs:
        groups.setdefault((run.design, run.control), []).append(run)
    return [_summary(group) for group in groups.values()]


def _summary(runs: list[Run]) -> Summary:
    first = runs[0]
    shares = [_loss_shares(run) for run in runs]
    losses = {entry: fmean(share[entry] for share in shares) for entry in shares[0]}
    return Summary(
        design=first.design,
        fabric=first.fabric,
        control=first.control,
        chips=first.chips,
        offered_load=first.offered_load,
        goodput=_spread([run.goodput for run in runs]),
        served=_spread([run.served for run in runs]),
        mean_wait_s=_spread([run.wait_s.mean for run in runs]),
        p99_wait_s=_spread([run.wait_s.p99 for run in runs]),
        unfinished_jobs=fmean(run.jobs.abandoned + run.jobs.rejected for run in runs),
        losses=dict(sorted(losses.items(), key=lambda loss: -loss[1])),
    )


def wanted_chip_s(run: Run) -> float:
    """Everything but `idle`, which losses are shares of. It is 1 for a run that has none."""
    return sum(value for entry, value in run.ledger_chip_s.items() if entry != "idle") or 1.0


def _loss_shares(run: Run) -> dict[str, float]:
    total, entries = wanted_chip_s(run), run.ledger_chip_s.items()
    return {entry: value / total for entry, value in entries if entry not in ("useful", "idle")}


def _spread(values: list[float]) -> Spread:
    return Spread(fmean(values), stdev(values) if len(values) > 1 else None)
