"""Correcting the serving model by a user's own runs, as a Gaussian process on its errors.

Two runs are out together as far as they rest on the same constants, so a lone user's run corrects
latencies, and a full server's corrects arithmetic. Part of an error is common to all the runs of a
model, chip and engine, and part is shared only with runs of a like plan and load.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from lightloom.arrays import Floats
from lightloom.machine.catalogue import folded
from lightloom.timing.plans import Columns
from lightloom.timing.serving import Served, ServingRun
from lightloom.timing.serving_constants import SERVING_CONSTANTS, serving_constants

# Deviations of logarithms: of a constant, of the common error, of the local one, and of a repeat.
_CONSTANT, _COMMON, _LOCAL, _REPEAT = 0.25, 0.08, 0.12, 0.02
_REACH = 2.0
"""The doublings, of a plan's sizes or of the load, over which the local error changes."""
_MOST_KNOWN = 500


def slopes(runs: Sequence[ServingRun]) -> Floats:
    """For each run, figure and constant: the power of the constant with which the figure moves."""
    served = Served(runs)
    fitted = serving_constants(served.families, served.engines)
    values = {name: getattr(fitted, name) for name in SERVING_CONSTANTS}
    moved = [served.speeds(Columns(**values | {name: 0.9 * values[name]})) for name in values]
    powers: Floats = np.log(np.array(moved) / np.array(served.speeds(fitted))).T / np.log(0.9)
    return powers


def calibrations(
    runs: Sequence[ServingRun],
    run_slopes: Floats,
    known: Sequence[ServingRun],
    known_slopes: Floats,
    ratios: Floats,
) -> Floats:
    """Factors for each run's `Speeds`, from `known` runs of its model, chip and engine, or NaN.

    `ratios` are their measured figures over their predicted ones. One stands in for a missing one.
    """
    rate, first, token = np.log(ratios).T
    rate, token = np.where(np.isnan(rate), -token, rate), np.where(np.isnan(token), -rate, token)
    gaps = np.nan_to_num([rate, np.where(np.isnan(first), token, first), token])
    factors, kinds = np.full((len(runs), 3), np.nan), _by_kind(runs)
    for kind, given in _by_kind(known).items():
        given, asked = given[:: len(given) // _MOST_KNOWN + 1], kinds.get(kind, [])
        every = [*(known[at] for at in given), *(runs[at] for at in asked)]
        places, count = np.array([_place(run) for run in every]), len(given)
        apart = sum(np.square(side[:, None] - side[:count]) for side in places.T)
        for figure, gap in enumerate(gaps[:, given]):
            moves = np.vstack([known_slopes[given, figure], run_slopes[asked, figure]])
            # A gap far beyond the model's usual error is of the whole set-up.
            together = _COMMON**2 + (gap.mean() ** 2 / _CONSTANT) ** 2
            together += _CONSTANT**2 * moves @ moves[:count].T
            together += _LOCAL**2 * np.exp(-np.sqrt(apart) / _REACH)
            weights = np.linalg.solve(together[:count] + _REPEAT**2 * np.eye(count), gap)
            factors[asked, figure] = np.exp(together[count:] @ weights)
    return factors


def _by_kind(runs: Sequence[ServingRun]) -> dict[object, list[int]]:
    """A run that names no model is matched by its sizes."""
    found: defaultdict[object, list[int]] = defaultdict(list)
    for index, run in enumerate(runs):
        worker = run.worker
        model = folded(run.model_name) or worker.model
        found[model, worker.chip, worker.engine or folded(run.framework)].append(index)
    return found


def _place(run: ServingRun) -> Floats:
    at = run.worker
    plan = (at.tp, at.pp, at.attention_dp, at.ep, at.precision.bits**2, 1 + 3 * bool(run.prefiller))
    load = (*at.lengths[:2], run.concurrency / run.workers or 1_024)
    return np.log2(np.maximum([*plan, *load], 1.0))
