"""From dated failures to counts for each pool and restock window, the quiet ones included."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from lightloom import limits
from lightloom.arrays import Counts, Floats
from lightloom.errors import InputError
from lightloom.units import DAY_S, YEAR_S, format_duration

POOLS = limits.Limit("pools in a fleet", 1_000_000)
WINDOWS = limits.Limit("restock windows in a log", 100_000)
FITTED_UNITS = limits.Limit("units in a pool that is fitted", 100_000)

# Bare times below this count from the start of the watch; larger ones are Unix times.
_LATEST_RELATIVE_S = 10 * YEAR_S
# A silence in which this many failures were due shows that the log had ended.
_SILENCE_FAILURES = 5.0


@dataclass(frozen=True, slots=True)
class Fleet:
    """Each pool's size in units, and its time in service. An unknown end of that is infinite."""

    sizes: Counts
    starts_s: Floats
    ends_s: Floats

    @classmethod
    def uniform(cls, pools: int, size: int) -> "Fleet":
        return cls(np.full(pools, size), np.full(pools, -math.inf), np.full(pools, math.inf))


@dataclass(frozen=True, slots=True)
class FailureLog:
    """One entry for each failure. `pools` index the fleet.

    `units` and `modules` are numbers that tell things apart across the whole fleet. A failure
    whose unit is not known has a number of its own.
    """

    times_s: Floats
    pools: Counts
    units: Counts
    modules: Counts | None
    dated: bool

    def only(self, kept: Counts) -> "FailureLog":
        modules = None if self.modules is None else self.modules[kept]
        return FailureLog(
            self.times_s[kept], self.pools[kept], self.units[kept], modules, self.dated
        )


@dataclass(frozen=True, slots=True)
class Watch:
    """The whole restock windows that a log covers."""

    start_s: float
    window_s: float
    windows: int

    @property
    def end_s(self) -> float:
        return self.start_s + self.windows * self.window_s

    def position(self, times_s: Floats) -> Floats:
        """Times in windows from the start, rounded so that a boundary stays a boundary."""
        return np.round((times_s - self.start_s) / self.window_s, 9)


def choose_watch(
    log: FailureLog, fleet: Fleet, window_s: float, start_s: float | None, end_s: float | None
) -> tuple[Watch, list[str]]:
    """Lay windows from `start_s` to `end_s`, and say what was assumed or left out.

    A missing end of the watch comes from the fleet's dates, or else from the failures.
    """
    notes = []
    if start_s is None and np.isfinite(fleet.starts_s).all():
        start_s = float(fleet.starts_s.min())
    if end_s is None and np.isfinite(fleet.ends_s).all():
        end_s = float(fleet.ends_s.max())
    if not len(log.times_s) and (start_s is None or end_s is None):
        raise InputError("the log has no failures to tell its span by: give --start and --end")
    if start_s is None:
        first_s = float(log.times_s.min())
        if log.dated or not 0 <= first_s < _LATEST_RELATIVE_S:
            start_s = first_s - first_s % min(DAY_S, window_s)
            notes.append(
                "the watch is taken to begin with the first failure; if it began earlier, "
                "p is overstated: give --start"
            )
        else:
            start_s = 0.0
    span = Watch(start_s, window_s, 0).position(
        np.array([log.times_s.max() if end_s is None else end_s])
    )[0]
    WINDOWS.check(span, f"--window {format_duration(window_s)}")
    windows = math.floor(span)
    if end_s is None:
        if span < 0:
            raise InputError("--start is after the last failure: mend it, or give --end too")
        moments = len(np.unique(log.times_s[log.times_s >= start_s]))
        if windows and moments / span * (windows + 1 - span) > _SILENCE_FAILURES:
            notes.append(
                "the log seems to stop partway through its last window, which is left out; "
                "give --end if the watch went on"
            )
        else:
            windows += 1
            if windows - span > 0.01 * windows:
                notes.append(
                    "the watch is taken to end with the window of the last failure; "
                    "give --end, since p depends on it"
                )
    elif span < 1:
        raise InputError(
            f"the watch is shorter than one window of {format_duration(window_s)}: "
            "check --start, --end and --window"
        )
    elif span > windows:
        rest = format_duration((span - windows) * window_s)
        notes.append(f"the last {rest} of the watch do not fill a window, and are left out")
    return Watch(start_s, window_s, windows), notes


@dataclass(frozen=True, slots=True)
class Tally:
    """A log cut into pool-windows: one pool, over one window that it served in full."""

    watch: Watch
    fleet: Fleet
    first_windows: Counts
    """Each pool's first whole window."""
    end_windows: Counts
    """One past each pool's last."""
    log: FailureLog
    """The failures that count."""
    cells: Counts
    """For each of those, its index among the pool-windows that had a failure."""
    cell_pools: Counts
    cell_windows: Counts
    cell_failures: Counts
    skipped: dict[str, int]

    def pool_windows(self) -> dict[int, int]:
        """How many pool-windows there are of each size."""
        sizes, which = np.unique(self.fleet.sizes, return_inverse=True)
        served = np.bincount(which, self.end_windows - self.first_windows).astype(np.int64)
        return {int(size): int(count) for size, count in zip(sizes, served, strict=True) if count}

    def histogram(self) -> dict[tuple[int, int], int]:
        """How many pool-windows had each size and number of failures."""
        sizes = self.fleet.sizes[self.cell_pools].tolist()
        found = Counter(zip(sizes, self.cell_failures.tolist(), strict=True))
        struck = Counter(sizes)
        for size, count in self.pool_windows().items():
            found[size, 0] = count - struck[size]
        return dict(+found)

    def module_patterns(self, module_size: int) -> tuple[Counts, Counts]:
        """Each kind of pool-window, as how many modules lost 0, 1, ... lasers, and its count."""
        assert self.log.modules is not None
        struck, failures = np.unique(
            np.column_stack([self.cells, self.log.modules]), axis=0, return_counts=True
        )
        rows = np.zeros((len(self.cell_pools), module_size + 1), dtype=np.int64)
        np.add.at(rows, (struck[:, 0], failures), 1)
        rows[:, 0] = self.fleet.sizes[self.cell_pools] // module_size - rows.sum(axis=1)
        patterns, counts = np.unique(rows, axis=0, return_counts=True)
        quiet = {size: count for (size, failed), count in self.histogram().items() if not failed}
        quiet_rows = np.zeros((len(quiet), module_size + 1), dtype=np.int64)
        quiet_rows[:, 0] = [size // module_size for size in quiet]
        return np.vstack([patterns, quiet_rows]), np.array([*counts, *quiet.values()])

    def by_window(self, per_pool: Floats) -> Floats:
        """Sum a figure over the pools in service, for each window."""
        length = self.watch.windows + 1
        joined = np.bincount(self.first_windows, per_pool, length)
        left = np.bincount(self.end_windows, per_pool, length)
        return np.cumsum(joined - left, dtype=np.float64)[:-1]


def tally(log: FailureLog, fleet: Fleet, watch: Watch) -> Tally:
    """Count each unit once a window: it is restocked only at the window's end."""
    first = np.ceil(watch.position(fleet.starts_s)).clip(0, watch.windows).astype(np.int64)
    end = np.floor(watch.position(fleet.ends_s)).clip(first, watch.windows).astype(np.int64)
    if (first == end).all():
        raise InputError(
            "no pool is in service for a whole window of the watch: "
            "check the fleet's dates, --start, --end and --window"
        )
    windows = np.floor(watch.position(log.times_s)).clip(-1, watch.windows).astype(np.int64)
    watched = (windows >= 0) & (windows < watch.windows)
    served = (windows >= first[log.pools]) & (windows < end[log.pools])
    in_order = np.flatnonzero(served)[np.argsort(log.times_s[served], kind="stable")]
    keys = log.units[in_order] * watch.windows + windows[in_order]
    kept = in_order[np.unique(keys, return_index=True)[1]]
    skipped = Counter(
        {
            "outside the windows watched": int((~watched).sum()),
            "pool not in service for the whole window": int((watched & ~served).sum()),
            "unit already failed in that window": len(in_order) - len(kept),
        }
    )
    struck, cells, failures = np.unique(
        log.pools[kept] * watch.windows + windows[kept], return_inverse=True, return_counts=True
    )
    cell_pools, cell_windows = np.divmod(struck, watch.windows)
    counted = log.only(kept)
    return Tally(
        watch, fleet, first, end, counted, cells, cell_pools, cell_windows, failures, dict(+skipped)
    )
