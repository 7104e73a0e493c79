"""The four controllers, each in a closed loop with a ring of its own.

Every loop fixes the heater's next shift first, and only then meets the next temperature.
"""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from lightloom.arrays import Floats
from lightloom.optics.guard import DEFAULT_EPSILON, Guard, Handover
from lightloom.optics.rings.floor import CREDIT_NM2, Floor
from lightloom.optics.rings.forecasts import Forecaster, MeanSlope, Rhythm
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
    credit_nm2: float = CREDIT_NM2,
) -> LoopRun:
    """Act on `forecaster`, a new `Rhythm` unless given, as far as the floor allows."""
    heater, bias_nm = Heater(ring, step_s), ring.bias_nm
    floor = Floor(ring, heater, epsilon, credit_nm2)
    forecast = Rhythm() if forecaster is None else forecaster
    drifts_nm = ring.drift_nm(temperatures_k)
    shifts_nm, sensed_nm = [bias_nm], 0.0
    for drift_nm in drifts_nm[1:].tolist():
        shift_nm = floor.choose(forecast(sensed_nm))
        shifts_nm.append(shift_nm)
        sensed_nm = ring.sense(drift_nm + shift_nm - bias_nm) - (shift_nm - bias_nm)
        floor.settle(sensed_nm)
    return _record(ring, heater, drifts_nm, shifts_nm, floor.handovers, floor.trimmed)


def _run_unguarded(
    ring: Ring, temperatures_k: Floats, step_s: float, forecast: Forecaster, gate: Guard | None
) -> LoopRun:
    heater, bias_nm = Heater(ring, step_s), ring.bias_nm
    drifts_nm = ring.drift_nm(temperatures_k)
    shifts_nm, sensed_nm = [bias_nm], 0.0
    for drift_nm in drifts_nm[1:].tolist():
        lead_nm = forecast(sensed_nm)
        refused = gate is not None and gate.review(0.0, stale=lead_nm is None)
        aim_nm = bias_nm - sensed_nm - (0.0 if refused or lead_nm is None else lead_nm)
        shift_nm = heater.toward(shifts_nm[-1], aim_nm)
        shifts_nm.append(shift_nm)
        change_nm = ring.sense(drift_nm + shift_nm - bias_nm) - (shift_nm - bias_nm) - sensed_nm
        sensed_nm += change_nm
        if gate is not None and lead_nm is not None:
            gate.score(change_nm**2, (change_nm - lead_nm) ** 2)
    return _record(ring, heater, drifts_nm, shifts_nm, gate.handovers if gate else Counter())


def _record(
    ring: Ring,
    heater: Heater,
    drifts_nm: Floats,
    shifts_nm: list[float],
    handovers: Counter[Handover],
    trimmed: int = 0,
) -> LoopRun:
    shifts = np.array(shifts_nm)
    heater_mw = heater.commands_nm(shifts) / ring.heater_nm_per_mw
    return LoopRun(drifts_nm + shifts - ring.bias_nm, heater_mw, handovers, trimmed)
