"""What a trace cannot tell about a ring."""

import numpy as np

from lightloom.arrays import Floats
from lightloom.optics.rings.ring import Ring
from lightloom.units import format_duration

_SLOWEST_LOOP_S = 0.01
_FEWEST_SAMPLES = 1_000
_MOST_ROUNDING_SHARE = 0.05
_MOST_UNEVEN_SHARE = 0.01


def typical_step_s(times_s: Floats) -> float:
    """The median time between samples, to six figures so that rounding in the times is lost."""
    return float(f"{np.median(np.diff(times_s)):.6g}")


def too_slow(ring: Ring, step_s: float) -> bool:
    """Whether a real loop would take many steps between two samples."""
    return step_s > max(_SLOWEST_LOOP_S, 100 * ring.heater_lag_s)


def resolution_k(temperatures_k: Floats) -> float | None:
    """The step of a sensor whose rounding is a real part of the trace's changes, or else None."""
    gaps_k = np.diff(np.unique(temperatures_k))
    if not len(gaps_k):
        return None
    # Each reading's rounding has a variance of gap^2 / 12, and a change holds two readings.
    share = gaps_k.min() ** 2 / 6 / max(np.mean(np.diff(temperatures_k) ** 2), 1e-300)
    return float(gaps_k.min()) if share > _MOST_ROUNDING_SHARE else None


def coarseness(ring: Ring, temperatures_k: Floats, step_s: float) -> dict[str, str]:
    """Why the trace is too coarse to rank the controllers: a sentence for each kind of reason."""
    reasons = {}
    if too_slow(ring, step_s):
        reasons["slow"] = (
            f"samples are {format_duration(step_s)} apart and the heater responds in "
            f"{format_duration(ring.heater_lag_s)}, so a real loop would correct many times "
            "between two of them"
        )
    if (step_k := resolution_k(temperatures_k)) is not None:
        reasons["rounded"] = (
            f"temperatures move in steps of {step_k:.3g} K, which is "
            f"{step_k * ring.drift_nm_per_k:.3g} nm, so part of each error is the sensor's rounding"
        )
    return reasons


def other_caveats(times_s: Floats, temperatures_k: Floats) -> dict[str, str]:
    """What else weakens the comparison: a sentence for each kind of reason."""
    caveats = {}
    if len(times_s) < _FEWEST_SAMPLES:
        caveats["short"] = (
            f"{len(times_s):,} samples are too few to learn a rhythm from; "
            f"record at least {_FEWEST_SAMPLES:,}"
        )
    if not np.ptp(temperatures_k):
        caveats["still"] = "the temperature never changes, so the controllers cannot differ"
    step_s = typical_step_s(times_s)
    uneven = float(np.mean(np.abs(np.diff(times_s) - step_s) > step_s / 2))
    if uneven > _MOST_UNEVEN_SHARE:
        caveats["uneven"] = (
            f"{uneven:.0%} of the gaps between samples are far from the usual "
            f"{format_duration(step_s)}; the loop still takes one equal step for each"
        )
    return caveats
