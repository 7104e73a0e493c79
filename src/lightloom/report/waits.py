"""A job that is given up stops waiting, so its wait is the limit's and not the cluster's."""

from collections.abc import Sequence
from statistics import fmean

from lightloom.twin.results import Run

GIVEN_UP = "given up"
"""In place of a 99th percentile that falls among those jobs."""


def any_given_up(runs: Sequence[Run]) -> bool:
    """Whether the mean wait is only a lower bound."""
    return any(run.jobs.abandoned for run in runs)


def tail_given_up(runs: Sequence[Run]) -> bool:
    """A percentile is interpolated, so one such job among a hundred is enough."""
    counts = (run.jobs for run in runs)
    return any(100 * at.abandoned > max(at.finished + at.abandoned - 1, 0) for at in counts)


def at_least(wait: str, bound: bool) -> str:
    return f"\N{GREATER-THAN OR EQUAL TO} {wait}" if bound else wait


def why_given_up(runs: Sequence[Run]) -> list[str]:
    """What explains waits that are not known, if there are any."""
    designs: dict[str, list[Run]] = {}
    for run in runs:
        designs.setdefault(run.design, []).append(run)
    worst = max(designs.values(), key=lambda own: fmean(run.jobs.abandoned for run in own))
    if not any_given_up(worst):
        return []
    count, load = max(run.jobs.abandoned for run in worst), worst[0].offered_load
    seeds = "up to " * (len({run.jobs.abandoned for run in worst}) > 1)
    return [
        f"The jobs ask for {load:.0%} of the chip time of {worst[0].design}"
        f"{', which is more than it has' * (load > 1)}. There, {seeds}{count:,} "
        f"{'was' if count == 1 else 'were'} given up, after waiting for jobs.max_wait or after "
        "too many faults. So the waits shown are lower bounds."
    ]
