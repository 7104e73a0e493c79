"""The guard, applied to a heater that has state. docs/models/rings.md has the argument.

A model of the dither lock runs in the shadow. The offset is the real heater's shift less the
shadow's, so the two rings' errors differ by exactly the offset, whatever the temperature does.
Two guards price it: one in squared error, and one in samples out of lock.
"""

import math
from collections import Counter

from lightloom import checks
from lightloom.optics.guard import Guard, Handover
from lightloom.optics.rings.ring import Heater, Ring

CREDIT_NM2 = 1e-4
"""The squared error of one sample that is 10 pm off resonance."""

_SPARE_SAMPLES = 8
# A lag never quite ends, so an offset of under a femtometre is taken as none.
_LEAST_OFFSET_NM = 1e-6
# Longer than a training step, so that one mistimed edge does not cause a handover.
_ERROR_MEMORY = 512


def lock_credit_samples(heater: Heater) -> int:
    """The credit for time out of lock: the longest handover, and a few samples to start on."""
    return _SPARE_SAMPLES + _samples_apart(heater.most_nm, heater)


def _samples_apart(offset_nm: float, heater: Heater) -> int:
    """The most samples for which an offset lasts, if a handover follows at once."""
    if abs(offset_nm) < _LEAST_OFFSET_NM:
        return 0
    return 1 + int(math.log(abs(offset_nm) / _LEAST_OFFSET_NM) / heater.rate)


class Floor:
    """Call `choose` before each sample and `settle` after it."""

    def __init__(self, ring: Ring, heater: Heater, epsilon: float, credit_nm2: float) -> None:
        epsilon = checks.number(epsilon, "--epsilon", 1e-9, 1)
        self._heater = heater
        self._bias_nm, self._lock_range_nm = ring.bias_nm, ring.lock_range_nm
        self._error_guard = Guard(credit_nm2, epsilon, memory=_ERROR_MEMORY)
        self._lock_guard = Guard(lock_credit_samples(heater), epsilon)
        # For every error e and offset x, (e + x)^2 - (1 + epsilon) e^2 <= (1 + 1 / epsilon) x^2.
        # After a handover x shrinks by `kept` a step or faster, which sums to the divisor.
        self._price = (1 + 1 / epsilon) / (heater.taken * (1 + heater.kept))
        self._shift_nm = self._shadow_nm = ring.bias_nm
        self._drift_nm = 0.0
        self._lead_nm = math.nan
        self.trimmed = 0

    @property
    def handovers(self) -> Counter[Handover]:
        """Steps given to the dither lock, by reason."""
        return self._error_guard.handovers + self._lock_guard.handovers

    def choose(self, lead_nm: float | None) -> float:
        """Return the heater's next shift, given the forecast change of drift."""
        heater, aim_nm = self._heater, self._bias_nm - self._drift_nm
        self._shadow_nm = shadow_nm = heater.toward(self._shadow_nm, aim_nm)
        if lead_nm is None or not math.isfinite(lead_nm):
            self._lead_nm = math.nan
            self._error_guard.review(math.nan, stale=lead_nm is None)
            return self._move(shadow_nm)
        self._lead_nm = min(max(float(lead_nm), -heater.most_nm), heater.most_nm)
        wanted_nm = heater.toward(self._shift_nm, aim_nm - self._lead_nm) - shadow_nm
        # A hair under the limit, so that rounding cannot take the move past it.
        covered_nm = 0.999 * math.sqrt(max(self._error_guard.headroom, 0.0) / self._price)
        allowed_nm = min(max(wanted_nm, -covered_nm), covered_nm)
        offset_nm = heater.toward(self._shift_nm, shadow_nm + allowed_nm) - shadow_nm
        if self._error_guard.review(self._price * offset_nm**2) or self._lock_guard.review(
            _samples_apart(offset_nm, heater)
        ):
            return self._move(shadow_nm)
        self.trimmed += allowed_nm != wanted_nm
        return self._move(shadow_nm + offset_nm)

    def settle(self, drift_nm: float) -> None:
        """Book the sample at which the drift was sensed as `drift_nm`."""
        change_nm, self._drift_nm = drift_nm - self._drift_nm, drift_nm
        deployed_nm = abs(drift_nm + self._shadow_nm - self._bias_nm)
        actual_nm = abs(drift_nm + self._shift_nm - self._bias_nm)
        self._error_guard.settle(deployed_nm**2, actual_nm**2)
        self._error_guard.score(change_nm**2, (change_nm - self._lead_nm) ** 2)
        self._lock_guard.settle(deployed_nm > self._lock_range_nm, actual_nm > self._lock_range_nm)

    def _move(self, aim_nm: float) -> float:
        shift_nm = self._heater.toward(self._shift_nm, aim_nm)
        apart = abs(shift_nm - self._shadow_nm) >= _LEAST_OFFSET_NM
        self._shift_nm = shift_nm if apart else self._shadow_nm
        return self._shift_nm
