"""Synthetic chip temperatures, in kelvin from an arbitrary zero, one for each step of the loop."""

import math
from itertools import accumulate

import numpy as np

from lightloom import checks
from lightloom.arrays import Floats
from lightloom.limits import Limit
from lightloom.seeds import stream

SAMPLES = Limit("temperature samples in a replay", 2_000_000)


def training_trace(
    samples: int = 20_000,
    *,
    swing_k: float = 5.0,
    period_samples: float = 40.0,
    busy_share: float = 0.5,
    jitter: float = 0.0,
    smoothing_samples: float = 4.0,
    noise_k: float = 0.02,
    seed: int = 0,
) -> Floats:
    """A chip that rests and computes by turns: a square wave through a first-order lag, with noise.

    Each training step's length is drawn afresh, with a standard deviation of `jitter` periods.
    """
    SAMPLES.check(samples, "the training trace")
    for name, value, least, most in (
        ("samples", samples, 2, SAMPLES.most),
        ("swing_k", swing_k, 0, 1_000),
        ("period_samples", period_samples, 2, SAMPLES.most),
        ("busy_share", busy_share, 0, 1),
        ("jitter", jitter, 0, 1),
        ("smoothing_samples", smoothing_samples, 0, SAMPLES.most),
        ("noise_k", noise_k, 0, 1_000),
    ):
        checks.number(value, f"the training trace's {name}", least, most)
    # No step is under one sample long, so this many always cover the trace.
    spread = jitter * stream(seed, "training steps").standard_normal(samples)
    periods = np.maximum(period_samples * (1 + spread), 1.0)
    edges = np.cumsum(np.outer(periods, [1 - busy_share, busy_share]))
    load_k = swing_k * (np.searchsorted(edges, np.arange(samples), side="right") % 2)
    kept = math.exp(-1 / smoothing_samples) if smoothing_samples else 0.0
    smooth_k = accumulate(load_k.tolist(), lambda now, load: load + kept * (now - load))
    noise = stream(seed, "temperature noise").standard_normal(samples)
    return np.fromiter(smooth_k, np.float64, samples) + noise_k * noise
