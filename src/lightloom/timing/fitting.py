"""The one fitter: of the shipped constants to published runs, and of a machine to its own."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from copy import deepcopy

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

from lightloom.arrays import Floats
from lightloom.timing.constants import CONSTANTS, Constant, natural, offset_keys
from lightloom.timing.plans import Columns

NOISE = 0.04
"""The error past which a run counts as an outlier, and pulls less."""
REFINING = 0.7
"""The spread among the kinds of one family or engine, over that among families or engines."""
KINDS = ("pooled", "chip", "engine")

Offsets = dict[str, dict[str, float]]
"""For each constant, by the keys of `offset_keys`."""
Rows = NDArray[np.intp] | slice


def row_offsets(
    offsets: Offsets,
    families: Sequence[str],
    engines: Sequence[str],
    names: Iterable[str] = CONSTANTS,
) -> dict[str, Floats]:
    """Each constant's offset in each row. One that `offsets` lacks is at its prior."""
    keys_of_rows = list(map(offset_keys, families, engines))
    return {
        name: np.array(
            [sum(offsets.get(name, {}).get(key, 0.0) for key in keys) for keys in keys_of_rows]
        )
        for name in names
    }


def fit(
    constants: Mapping[str, Constant],
    fixed: Offsets,
    families: Sequence[str],
    engines: Sequence[str],
    predict: Callable[[Columns], tuple[Floats, Rows]],
    measured_s: Floats,
    weights: Floats,
    kinds: Collection[str] = KINDS,
    noise: float = NOISE,
) -> Offsets:
    """Add offsets of these `kinds` to the `fixed` ones, by robust least squares on log times.

    Each is drawn toward 0 by its spread. `predict` takes the constants of each row, and gives the
    times and the rows that they are of.
    """
    keys, masks, spreads = [], [], []
    keys_of_rows = list(map(offset_keys, families, engines))
    for key in sorted({key for keys in keys_of_rows for key in keys}):
        mask, kind = [key in keys for keys in keys_of_rows], key.split()[0]
        for name, (_, _, *by_kind) in constants.items():
            if kind in kinds and (spread := by_kind[KINDS.index(kind)]):
                keys.append((name, key))
                masks.append(mask)
                spreads.append(spread * (REFINING if "/" in key else 1))
    design = np.array(masks).T * spreads
    own = {name: np.array([key[0] == name for key in keys]) for name in constants}
    every = {**CONSTANTS, **constants}
    base, scale = row_offsets(fixed, families, engines, every), np.sqrt(weights)

    def offsets_at(point: Floats) -> dict[str, Floats]:
        return base | {name: base[name] + design[:, own[name]] @ point[own[name]] for name in own}

    def misfit(offsets: dict[str, Floats]) -> tuple[Floats, Rows]:
        values = {name: natural(every[name], offset) for name, offset in offsets.items()}
        seconds, rows = predict(Columns((), **values))
        error = np.log(seconds / measured_s) / noise
        return scale * np.sign(error) * np.sqrt(4 * np.log1p(error**2 / 4)), rows

    def jacobian(point: Floats) -> Floats:
        """A row depends only on its own constants, so one nudge of each gives every slope."""
        here = offsets_at(point)
        at, rows = misfit(here)
        slopes = design[rows].copy()
        for name in constants:
            nudged = misfit(here | {name: here[name] + 1e-5})[0]
            slopes[:, own[name]] *= ((nudged - at) / 1e-5)[:, None]
        return np.vstack([slopes, np.eye(len(keys))])

    def residuals(point: Floats) -> Floats:
        return np.concatenate([misfit(offsets_at(point))[0], point])

    point = least_squares(residuals, np.zeros(len(keys)), jacobian, ftol=1e-4).x
    offsets = defaultdict(dict, deepcopy(fixed))
    for (name, key), offset in zip(keys, point * spreads, strict=True):
        if key == "pooled" or abs(offset) >= 5e-4:
            offsets[name][key] = round(float(offset), 3)
    return dict(offsets)
