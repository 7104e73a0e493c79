"""Signs that a log departs from the fitted model, or was kept in a way that fakes correlation."""

import calendar
import math
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtrc, chdtrc, pdtrc

from lightloom.arrays import Floats
from lightloom.optics.lasers.history import FailureLog, Tally, Watch
from lightloom.optics.lasers.pool import PoolModel, failure_distribution
from lightloom.units import DAY_S, MINUTE_S

SIGNIFICANT = 0.01
"""A check of the model warns below this p-value."""

_DATES_SIGNIFICANT = 0.001
_LEAST_EXPECTED = 5.0
_MOST_PERIODS = 12
_BLOCK_DAYS = 28
_AT_ONCE_S = 10 * MINUTE_S
_EPOCH_WEEKDAY = calendar.THURSDAY


def count_table(counted: Tally, model: PoolModel) -> tuple[Floats, Floats]:
    """How many pool-windows had 0, 1, ... failures, and how many the model expects."""
    pool_windows = counted.pool_windows()
    observed, expected = np.zeros((2, max(pool_windows) + 1))
    for (_, failed), count in counted.histogram().items():
        observed[failed] += count
    for size, count in pool_windows.items():
        expected[: size + 1] += count * failure_distribution(model, size)
    return observed, expected


def shape_p_value(observed: Floats, expected: Floats) -> float:
    """Pearson's test of the counts, together with a test of the worst window.

    Pearson's test lumps the tail, and the tail is what spares are bought for.
    """
    worst = int(np.flatnonzero(observed)[-1])
    p_values = [-math.expm1(-expected[worst:].sum())]
    bins = _runs(expected, _LEAST_EXPECTED)
    if len(bins) > 3:
        seen, due = np.add.reduceat(observed, bins), np.add.reduceat(expected, bins)
        p_values.append(float(chdtrc(len(bins) - 3, ((seen - due) ** 2 / due).sum())))
    return min(1.0, len(p_values) * min(p_values))


def _runs(amounts: Floats, least: float) -> list[int]:
    """Where runs start that each sum to `least`. What is left over joins the last."""
    starts, total = [0], 0.0
    for index, amount in enumerate(amounts.tolist()):
        total += amount
        if total >= least:
            starts.append(index + 1)
            total = 0.0
    return starts[:-1] or [0]


@dataclass(frozen=True, slots=True)
class Drift:
    """Whether the failure rate differs between periods of the watch."""

    p_value: float
    rates: list[float]
    """The share of units that failed in a window, for each period in order."""


def drift(counted: Tally, model: PoolModel) -> Drift | None:
    """Test for a trend, and for any difference between periods. None if the log is too short.

    Variances are the fitted model's, so bursts within pools are not taken for drift.
    """
    sizes = counted.fleet.sizes
    variances = {size: model.variance(size) for size in np.unique(sizes).tolist()}
    units = counted.by_window(sizes.astype(np.float64))
    variance = counted.by_window(np.array([variances[size] for size in sizes.tolist()]))
    failures = np.bincount(counted.cell_windows, counted.cell_failures, counted.watch.windows)
    # What a window is worth in independent failures. A period needs enough to be near normal.
    worth = np.where(units > 0, (model.p * units) ** 2 / np.maximum(variance, 1e-300), 0)
    periods = _runs(worth, max(2 * _LEAST_EXPECTED, 0.999 * worth.sum() / _MOST_PERIODS))
    if len(periods) < 2:
        return None
    units, variance, failed = (
        np.add.reduceat(each, periods) for each in (units, variance, failures)
    )
    rates, precision = failed / units, units**2 / variance
    offsets = rates - np.average(rates, weights=precision)
    order = np.arange(len(rates)) - np.average(np.arange(len(rates)), weights=precision)
    trend = chdtrc(1, (precision @ (order * offsets)) ** 2 / (precision @ order**2))
    uneven = chdtrc(len(rates) - 1, precision @ offsets**2)
    return Drift(min(1.0, 2 * float(min(trend, uneven))), rates.tolist())


def maintenance_days(log: FailureLog, watch: Watch) -> str | None:
    """Describe how the dates cluster across pools, if they do.

    A pool counts once a day, so that a real burst in one pool is no evidence.
    """
    log = log.only(np.flatnonzero((log.times_s >= watch.start_s) & (log.times_s < watch.end_s)))
    first_day = math.floor(watch.start_s / DAY_S)
    span = math.ceil(watch.end_s / DAY_S) - first_day
    if span < 14 or not len(log.times_s):
        return None
    days = (log.times_s // DAY_S).astype(np.int64) - first_day
    pool_days = np.unique(log.pools * span + days)
    daily, total = np.bincount(pool_days % span, minlength=span), len(pool_days)

    # Each day is compared with its own four weeks, so that a slow change in rate does not count.
    block = np.arange(span) // _BLOCK_DAYS
    block_days = np.bincount(block)[block]
    block_total = np.bincount(block, daily)[block]
    usual = block_total / block_days

    weekday = (np.arange(span) + first_day + _EPOCH_WEEKDAY) % 7
    seen, due = np.bincount(weekday, daily), np.bincount(weekday, usual)
    top = int((seen - due).argmax())
    chance = 7 * bdtrc(int(seen[top]) - 1, total, due[top] / total)
    stands_out = seen[top] > min(1.5 * due[top], 1.25 * np.sort(seen)[-2])
    if stands_out and chance < _DATES_SIGNIFICANT:
        name = f"{calendar.day_name[top]}s" if log.dated else "one day of the week"
        return f"{(weekday[days] == top).mean():.0%} of failures fall on {name}"

    used, due_used = int((daily > 0).sum()), float((1 - (1 - 1 / block_days) ** block_total).sum())
    spread = math.sqrt(max(min(due_used, total - due_used), 1))
    if used < 0.7 * due_used and due_used - used > 4 * spread:
        return f"all failures fall on {used:,} days, where chance would use about {due_used:,.0f}"

    busy = (daily > 3 * usual) & (
        span * pdtrc(np.maximum(daily - 1, 0), usual) < _DATES_SIGNIFICANT
    )
    if daily[busy].sum() >= 0.1 * total:
        share = busy[days].mean()
        return f"{share:.0%} of failures fall on {busy.sum():,} of {span:,} days"
    return None


def whole_modules(log: FailureLog, module_size: int | None) -> str | None:
    """Describe the failures that take a whole module at once, if they are a real share.

    Without `module_size`, a module is as large as the burst size that holds most failures.
    """
    if not len(log.times_s):
        return None
    groups = log.pools if log.modules is None else log.modules
    order = np.lexsort((log.times_s, groups))
    apart = (np.diff(groups[order]) != 0) | (np.diff(log.times_s[order]) > _AT_ONCE_S)
    bursts = np.bincount(np.concatenate([[0], np.cumsum(apart)]))
    failures_by_size = np.bincount(bursts, bursts, (module_size or 0) + 1)
    if module_size is None:
        # Pairs are common by chance, unless the log shows that a module holds no more.
        smallest = 4
        if log.modules is not None:
            named = log.modules[np.unique(log.units, return_index=True)[1]]
            smallest = min(max(int(np.bincount(named).max()), 2), smallest)
        if len(failures_by_size) <= smallest:
            return None
        module_size = smallest + int(failures_by_size[smallest:].argmax())
    share = failures_by_size[module_size] / len(order)
    once = failures_by_size[module_size] == module_size
    if module_size < 2 or share < 0.05 or (once and module_size < 4):
        return None
    where = "pool" if log.modules is None else "module"
    return f"{share:.0%} of failures come {module_size} at once from one {where}"
