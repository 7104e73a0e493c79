"""The four controllers, each in a closed loop with a ring of its own.

Every loop fixes the heater's next shift first, and only then meets the next temperature.
"""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from lightloom.arrays import Floats
from lightloom.optics.guard import DEFAULT_EPSILON, Guard, Handover
from lightloom.optics.rings.forecasts import Forecaster, MeanSlope
from lightloom.optics.rings.guarded import GuardedRingLoop
from lightloom.optics.rings.ring import Heater, Ring


@dataclass(frozen=True, slots=True)
class LoopRun:
    """What one controller did, sample by sample. The ring starts on resonance."""

    error_nm: Floats
    heater_mw: Floats
    """The command in force during the step that ends at each sample."""
    handovers: Counter[Handover] = field(default_factory=Counter)
    trimmed: int = 0
    """Steps on which the balance covered only a part of the proposed move."""


def run_dither(ring: Ring, temperatures_k: Floats, step_s: float) -> LoopRun:
    """The deployed lock: move the heater by the sensed detuning, driving it through its lag."""
    return _run_unguarded(ring, temperatures_k, step_s, lambda _: 0.0, None)


def run_thermalead(ring: Ring, temperatures_k: Floats, step_s: float) -> LoopRun:
    """Halley's raw forecast: the dither lock, a step early along the mean slope."""
    return _run_unguarded(ring, temperatures_k, step_s, MeanSlope(), None)


def run_gated(ring: Ring, temperatures_k: Floats, step_s: float) -> LoopRun:
    """Halley's gated forecast: used only while its recent error is the smaller. No balance."""
    return _run_unguarded(ring, temperatures_k, step_s, MeanSlope(), Guard(credit=0.0))


def run_guarded(
    ring: Ring,
    temperatures_k: Floats,
    step_s: float,
    forecaster: Forecaster | None = None,
    *,
    epsilon: float = DEFAULT_EPSILON,
) -> LoopRun:
    """`GuardedRingLoop`, with `forecaster` in place of its own if given."""
    loop = GuardedRingLoop(
        step_s,
        linewidth_nm=ring.linewidth_nm,
        lock_penalty_db=ring.lock_penalty_db,
        heater_nm_per_mw=ring.heater_nm_per_mw,
        heater_lag=ring.heater_lag_s,
        heater_max_mw=ring.heater_max_mw,
        heater_bias_mw=ring.heater_bias_mw,
        epsilon=epsilon,
        forecaster=forecaster,
    )
    errors_nm, heater_mw, bias_nm = [0.0], [ring.bias_mw], ring.bias_nm
    for drift_nm in ring.drift_nm(temperatures_k)[1:].tolist():
        heater_mw.append(loop.update(ring.sense(errors_nm[-1])))
        errors_nm.append(drift_nm + loop.shift_nm - bias_nm)
    handovers = +Counter(loop.handovers)
    return LoopRun(np.array(errors_nm), np.array(heater_mw), handovers, loop.trimmed)


def _run_unguarded(
    ring: Ring, temperatures_k: Floats, step_s: float, forecast: Forecaster, gate: Guard | None
) -> LoopRun:
    heater, bias_nm = Heater(ring, step_s), ring.bias_nm
    errors_nm, heater_mw, shift_nm, sensed_nm = [0.0], [ring.bias_mw], bias_nm, 0.0
    for drift_nm in ring.drift_nm(temperatures_k)[1:].tolist():
        lead_nm = forecast(sensed_nm)
        refused = gate is not None and gate.review(0.0, stale=lead_nm is None)
        aim_nm = bias_nm - sensed_nm - (0.0 if refused or lead_nm is None else lead_nm)
        before_nm, shift_nm = shift_nm, heater.toward(shift_nm, aim_nm)
        heater_mw.append(heater.command_mw(before_nm, shift_nm))
        errors_nm.append(drift_nm + shift_nm - bias_nm)
        change_nm = ring.sense(errors_nm[-1]) - (shift_nm - bias_nm) - sensed_nm
        sensed_nm += change_nm
        if gate is not None and lead_nm is not None:
            gate.score(change_nm**2, (change_nm - lead_nm) ** 2)
    return LoopRun(np.array(errors_nm), np.array(heater_mw), gate.handovers if gate else Counter())
