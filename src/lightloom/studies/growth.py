"""A log with more demand, or less: more jobs of the same kinds, at the same times of day."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from lightloom.arrays import Floats
from lightloom.records import Job
from lightloom.seeds import stream
from lightloom.units import DAY_S

_LEAST_PERIODS = 8


def grown(jobs: list[Job], growth: float, seed: int) -> list[Job]:
    """`growth` times the jobs, and the work. Those of the log keep their times.

    A copy moves to a nearby week or day. So it keeps the log's rhythm and trend, and does not
    arrive together with its original, which would add bursts that the log does not have.
    """
    if growth == 1:
        return jobs
    random = stream(seed, "growth of the demand")
    times_s = np.array([job.submit_s for job in jobs])
    first_s, last_s = times_s[0], times_s[-1]
    # A few early or late jobs must not make the log look longer than it is.
    bulk_s = float(np.ptp(np.percentile(times_s, [1, 99])))
    longest_s = bulk_s / max(_LEAST_PERIODS, 2 * growth) or 1.0
    period_s = next(each for each in (7 * DAY_S, DAY_S, longest_s) if each <= longest_s)
    phase = random.random()

    def swapped(at_s: Floats, length_s: float, copy: int) -> tuple[Floats, NDArray[np.bool_]]:
        """Periods trade places in pairs. Also gives which times are then still in the log."""
        periods = np.floor((at_s - first_s) / length_s + phase).astype(np.int64)
        to_s = at_s + ((periods ^ copy) - periods) * length_s
        return to_s, (first_s <= to_s) & (to_s <= last_s)

    # Every so many in order of work, as a random draw could miss the few jobs that hold most.
    by_work = np.argsort([job.chips * job.duration_s for job in jobs], kind="stable")
    found = []
    for copy in range(math.ceil(growth)):
        counts = np.floor(np.arange(len(jobs) + 1) * min(growth - copy, 1) + random.random())
        far_s, paired = swapped(times_s, period_s, copy)
        # At the log's ends a week may have no partner, so its days trade places among themselves.
        near_s, inside = swapped(times_s, min(period_s, DAY_S), copy)
        inside &= ~swapped(near_s, period_s, copy)[1]
        moved_s = np.where(paired, far_s, np.where(inside, near_s, times_s))
        found += [
            replace(jobs[at], submit_s=float(moved_s[at])) if copy else jobs[at]
            for at in np.sort(by_work[np.diff(counts) > 0]).tolist()
        ]
    return sorted(found, key=lambda job: job.submit_s) or jobs[:1]
