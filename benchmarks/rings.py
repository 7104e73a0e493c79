"""The four ring controllers on synthetic traces: the tables of docs/models/rings.md.

The forecaster was tuned on seeds from 1,000 up. Pass loop steps, such as `20us`, to run only those.
"""

import sys
from collections.abc import Callable
from functools import partial

import numpy as np

from lightloom.arrays import Floats
from lightloom.optics.rings.ring import Ring
from lightloom.optics.rings.scores import run_controllers
from lightloom.optics.rings.traces import training_trace
from lightloom.seeds import stream
from lightloom.units import parse_duration

SEEDS = range(1, 6)
SAMPLES = 20_000
MOST_DITHER_OVER_DRIFT = 1.5


def random_walk(*, jumps: bool, seed: int) -> Floats:
    """Steps of 0.05 K, and with `jumps` one of about 3 K in every 500 samples."""
    random = stream(seed, "random walk")
    changes_k = 0.05 * random.standard_normal(SAMPLES)
    if jumps:
        changes_k += 3 * random.standard_normal(SAMPLES) * (random.random(SAMPLES) < 1 / 500)
    return np.cumsum(changes_k)


# Each with the most that guarded's RMS error may be, over dither's.
TRACES: dict[str, tuple[Callable[..., Floats], float]] = {
    "Period 40": (training_trace, 0.5),
    **{
        f"Period {period}, jitter": (
            partial(training_trace, period_samples=period, jitter=0.02),
            0.5,
        )
        for period in (20, 40, 60, 80, 100)
    },
    "Random walk": (partial(random_walk, jumps=False), 1.015),
    "Random walk, jumps": (partial(random_walk, jumps=True), 1.015),
}


def rms(values: Floats) -> float:
    return float(np.sqrt(np.mean(values**2)))


def main() -> int:
    ring, missed = Ring(), False
    for step in sys.argv[1:] or ["20us", "1us"]:
        print(f"\nstep {step}: dither in nm, over drift (worst); the rest over dither (mean)")
        print("| trace | dither | over drift | thermalead | gated | guarded | worst seed |")
        for name, (make, target) in TRACES.items():
            rows = []
            for seed in SEEDS:
                trace = make(seed=seed)
                runs = run_controllers(ring, trace, parse_duration(step))
                dither, *others = (rms(run.error_nm) for run in runs.values())
                drift = rms(np.diff(ring.drift_nm(trace)))
                rows.append([dither, dither / drift, *(other / dither for other in others)])
            mean, worst = np.mean(rows, axis=0), np.max(rows, axis=0)
            ratios = " | ".join(f"{each:.3f}" for each in (worst[1], *mean[2:], worst[-1]))
            miss = worst[-1] > target or worst[1] > MOST_DITHER_OVER_DRIFT
            print(f"| {name} | {mean[0]:.4f} | {ratios} |{' missed' * int(miss)}", flush=True)
            missed |= bool(miss)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
