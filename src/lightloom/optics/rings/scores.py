"""Comparing the controllers on one trace."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lightloom.arrays import Floats
from lightloom.optics.guard import DEFAULT_EPSILON, Handover, by_reason
from lightloom.optics.rings.floor import lock_credit_samples
from lightloom.optics.rings.forecasts import Forecaster
from lightloom.optics.rings.loops import LoopRun, run_dither, run_gated, run_guarded, run_thermalead
from lightloom.optics.rings.ring import Heater, Ring


@dataclass(frozen=True, slots=True)
class Score:
    """How one controller did. `saturated_fraction` is the time with the heater off or at full."""

    rms_error_nm: float
    peak_error_nm: float
    unlocked_fraction: float
    unlocked_s: float
    heater_energy_j: float
    mean_heater_mw: float
    saturated_fraction: float
    handovers: dict[Handover, int]
    """Steps given to the dither lock, by reason."""
    trimmed: int
    """Steps on which the balance covered only a part of the proposed move."""


@dataclass(frozen=True, slots=True)
class TimeOutOfLock:
    """Shares of a trace spent out of lock. `guarded` is never above `bound`."""

    dither: float
    guarded: float
    bound: float


def run_controllers(
    ring: Ring, temperatures_k: Floats, step_s: float, epsilon: float = DEFAULT_EPSILON
) -> dict[str, LoopRun]:
    """Run all four controllers on the same trace."""
    # First, since it is the one that can refuse `epsilon`.
    guarded = run_guarded(ring, temperatures_k, step_s, epsilon=epsilon)
    return {
        "dither": run_dither(ring, temperatures_k, step_s),
        "thermalead": run_thermalead(ring, temperatures_k, step_s),
        "gated": run_gated(ring, temperatures_k, step_s),
        "guarded": guarded,
    }


def score(ring: Ring, runs: Sequence[tuple[LoopRun, float]]) -> Score:
    """Score one controller over one or more rings, each given with its step in seconds."""
    errors_nm = np.abs(np.concatenate([run.error_nm for run, _ in runs]))
    heater_mw = np.concatenate([run.heater_mw for run, _ in runs])
    steps_s = np.concatenate([np.full(len(run.error_nm), step_s) for run, step_s in runs])
    unlocked = errors_nm > ring.lock_range_nm
    saturated = np.abs(2 * heater_mw / ring.heater_max_mw - 1) > 1 - 1e-6
    handovers: Counter[Handover] = sum((run.handovers for run, _ in runs), Counter())
    return Score(
        rms_error_nm=float(np.sqrt(np.mean(errors_nm**2))),
        peak_error_nm=float(errors_nm.max()),
        unlocked_fraction=float(unlocked.mean()),
        unlocked_s=float(steps_s[unlocked].sum()),
        heater_energy_j=float((heater_mw * steps_s).sum()) / 1e3,
        mean_heater_mw=float(heater_mw.mean()),
        saturated_fraction=float(saturated.mean()),
        handovers=by_reason(handovers),
        trimmed=sum(run.trimmed for run, _ in runs),
    )


def time_out_of_lock(
    ring: Ring,
    temperatures_k: Floats,
    step_s: float,
    forecaster: Forecaster | None = None,
    *,
    epsilon: float = DEFAULT_EPSILON,
) -> TimeOutOfLock:
    """Run the deployed lock and the guarded one, with `forecaster` in place of ours if given."""
    dither, guarded = (
        float(np.mean(np.abs(run.error_nm) > ring.lock_range_nm))
        for run in (
            run_dither(ring, temperatures_k, step_s),
            run_guarded(ring, temperatures_k, step_s, forecaster, epsilon=epsilon),
        )
    )
    credit = lock_credit_samples(Heater(ring, step_s)) / len(temperatures_k)
    return TimeOutOfLock(dither, guarded, (1 + epsilon) * dither + credit)
