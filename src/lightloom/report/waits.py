"""A job that is given up stops waiting, so its wait is the limit's and not the cluster's."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from lightloom.twin.results import Run, SizeWaits
from lightloom.units import format_duration

# The share of the jobs that lie beyond each percentile.
_BEYOND = {"p50": 0.5, "p99": 0.01}


@dataclass(frozen=True, slots=True)
class ShownWait:
    """`figure` is `mean`, `p50` or `p99`, of jobs of which the share `given_up` were."""

    figure: str
    seconds: float
    given_up: float = 0.0

    @property
    def is_known(self) -> bool:
        """Otherwise `seconds` is only a lower bound."""
        return not self.given_up or self.given_up < _BEYOND.get(self.figure, 0.0)

    def __str__(self) -> str:
        if self.is_known:
            return format_duration(self.seconds)
        at_least = f"\N{GREATER-THAN OR EQUAL TO} {format_duration(self.seconds)}"
        return at_least if self.figure == "mean" else "given up"


def given_up_share(classes: Iterable[SizeWaits]) -> float:
    counts = [(each.given_up, each.jobs) for each in classes]
    return sum(count for count, _ in counts) / (sum(jobs for _, jobs in counts) or 1)


def wait_over(runs: Sequence[Run], figure: str) -> ShownWait:
    """The mean over seeds, which is not known if any seed's is not."""
    seconds = fmean(getattr(run.wait_s, figure) for run in runs)
    return ShownWait(figure, seconds, max(given_up_share(run.waits_by_size) for run in runs))


def why_given_up(runs: Sequence[Run]) -> list[str]:
    """What explains waits that are not known, if there are any."""
    worst = max(runs, key=lambda run: run.jobs.abandoned)
    count, load = worst.jobs.abandoned, worst.offered_load
    alike = all(run.jobs.abandoned == count for run in runs if run.design == worst.design)
    return [
        f"The jobs ask for {load:.0%} of the chip time of {worst.design}"
        f"{', which is more than it has' * (load > 1)}. There, {'up to ' * (not alike)}{count:,} "
        f"{'was' if count == 1 else 'were'} given up, after waiting for jobs.max_wait or after "
        "too many faults. So the waits shown are lower bounds."
    ] * bool(count)
