"""Failure logs with a known truth, drawn with NumPy alone."""

import math
from collections import Counter
from datetime import datetime, timedelta

import numpy as np

from lightloom.optics.lasers.history import FailureLog, Fleet, Watch, tally

WINDOW_S = 30 * 86_400.0
START = datetime(2024, 1, 1)


def around(random, mean, rho):
    if rho == 0:
        return mean
    mean = np.clip(mean, 1e-300, 1 - 1e-16)
    return random.beta(mean * (1 - rho) / rho, (1 - mean) * (1 - rho) / rho)


def failed_lasers(random, shape, p, rho, rho_between=None):
    """Which lasers fail, in an array of pools x windows x modules x lasers."""
    rho_between = rho if rho_between is None else rho_between
    pool = around(random, np.broadcast_to(p, shape[:2]), rho_between)
    own_rho = (rho - rho_between) / (1 - rho_between)
    module = around(random, np.repeat(pool[..., None], shape[2], axis=2), own_rho)
    return random.random(shape) < module[..., None]


def counted(random, failed):
    """The failures as a log with times spread evenly over each window, cut into windows again."""
    pools, windows, modules, lasers = failed.shape
    pool, window, module, laser = np.nonzero(failed)
    times_s = (window + random.random(len(pool))) * WINDOW_S
    module = pool * modules + module
    log = FailureLog(times_s, pool, module * lasers + laser, module, dated=False)
    return tally(log, Fleet.uniform(pools, modules * lasers), Watch(0.0, WINDOW_S, windows))


def table(random, failed):
    """The failures as a user's table."""
    pool, window, module, laser = np.nonzero(failed)
    times_s = (window + random.random(len(pool))) * WINDOW_S
    return {
        "time": [START + timedelta(seconds=int(time_s)) for time_s in times_s],
        "pool": [f"pool-{number}" for number in pool],
        "module": [f"m{number}" for number in module],
        "unit": [f"laser{number}" for number in laser],
    }


def log_uniform(random, low, high):
    return math.exp(random.uniform(math.log(low), math.log(high)))


def random_fleet(random, least_failures, most_failures, sizes=(16, 32, 64)):
    """A truth, and the shape of a year's watch that expects a number of failures in the range."""
    p, rho = log_uniform(random, 0.001, 0.05), log_uniform(random, 0.002, 0.2)
    size = int(random.choice(sizes))
    failures = log_uniform(random, least_failures, most_failures)
    pools = math.ceil(failures / (p * size * 12))
    return failures / (pools * size * 12), rho, (pools, 12, size // 8, 8)


def histogram(failed):
    size = failed.shape[2] * failed.shape[3]
    return Counter((size, count) for count in failed.sum(axis=(2, 3)).ravel().tolist())
