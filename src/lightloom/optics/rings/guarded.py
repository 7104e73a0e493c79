"""The guarded loop as firmware would run it: a sample in, and a heater setting out."""

from lightloom import checks
from lightloom.optics.guard import DEFAULT_EPSILON, Handover, by_reason
from lightloom.optics.rings.floor import CREDIT_NM2, Floor
from lightloom.optics.rings.forecasts import Forecaster, Rhythm
from lightloom.optics.rings.ring import Heater, Ring
from lightloom.units import parse_duration

_TYPICAL = Ring()
# Far past any ring, and small enough that sums of its powers stay finite.
_MOST_DETUNING_NM = 1e9


class GuardedRingLoop:
    """Holds one microring on its wavelength. Call `update` once every `step`.

    It reads no clock and no device. The heater must have settled at `heater_bias_mw`, half of full
    power unless given, before the first sample. The bound on loss holds for a heater that has the
    lag and efficiency given here.

    `forecaster` replaces the built-in forecast. It is given the drift in nm at each sample, and
    returns the change that it expects by the next, or None. Bad input raises `InputError`.
    """

    def __init__(
        self,
        step: str | float,
        *,
        linewidth_nm: float = _TYPICAL.linewidth_nm,
        lock_penalty_db: float = _TYPICAL.lock_penalty_db,
        heater_nm_per_mw: float = _TYPICAL.heater_nm_per_mw,
        heater_lag: str | float = _TYPICAL.heater_lag_s,
        heater_max_mw: float = _TYPICAL.heater_max_mw,
        heater_bias_mw: float | None = None,
        epsilon: float = DEFAULT_EPSILON,
        forecaster: Forecaster | None = None,
    ) -> None:
        ring = Ring(
            linewidth_nm=linewidth_nm,
            lock_penalty_db=lock_penalty_db,
            heater_nm_per_mw=heater_nm_per_mw,
            heater_lag_s=parse_duration(heater_lag, "--heater-lag"),
            heater_max_mw=heater_max_mw,
            heater_bias_mw=heater_bias_mw,
        )
        self._heater = Heater(ring, parse_duration(step, "--step"))
        self._floor = Floor(ring, self._heater, epsilon, CREDIT_NM2)
        self._forecast = Rhythm() if forecaster is None else forecaster
        self._bias_nm = self._shift_nm = ring.bias_nm

    def update(self, detuning_nm: float) -> float:
        """Take the sensed detuning, and return the heater power in mW to hold until the next.

        The detuning is the resonance less the laser's wavelength, so positive when the ring is too
        hot. A sample that is not a finite number is refused, and changes nothing.
        """
        sensed_nm = checks.number(detuning_nm, "detuning_nm", -_MOST_DETUNING_NM, _MOST_DETUNING_NM)
        before_nm = self._shift_nm
        drift_nm = sensed_nm - (before_nm - self._bias_nm)
        self._floor.settle(drift_nm)
        self._shift_nm = self._floor.choose(self._forecast(drift_nm))
        return self._heater.command_mw(before_nm, self._shift_nm)

    @property
    def shift_nm(self) -> float:
        """How far the heater will have moved the resonance at the next sample, from being off."""
        return self._shift_nm

    @property
    def handovers(self) -> dict[Handover, int]:
        """Steps given to the dither lock so far, by reason."""
        return by_reason(self._floor.handovers)

    @property
    def trimmed(self) -> int:
        """Steps so far on which the balance covered only a part of the forecast's move."""
        return self._floor.trimmed
