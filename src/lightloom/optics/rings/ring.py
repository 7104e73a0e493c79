"""A microring and its heater. Shifts and detunings are in nm of wavelength, positive when hot."""

import math
from dataclasses import astuple, dataclass, replace

from lightloom import checks
from lightloom.arrays import Floats
from lightloom.errors import InputError

# How far the dither swings to each side of the resonance, in linewidths.
_DITHER_SWING = 0.05


@dataclass(frozen=True, slots=True)
class RingFigures:
    """The first four defaults are the typical ring of Halley (arXiv 2611.04408)."""

    drift_nm_per_k: float = 0.08
    linewidth_nm: float = 0.64
    """The resonance's full width at half its height."""
    heater_nm_per_mw: float = 0.26
    heater_lag_s: float = 8e-6
    heater_max_mw: float = 30.0
    heater_bias_mw: float | None = None
    """The power that holds the ring at the first temperature; half the most, unless given.

    A heater only heats, so this is all the room that it has when the chip warms up.
    """
    lock_penalty_db: float = 1.0
    """A ring that loses more light than this is out of lock."""


@dataclass(frozen=True, slots=True)
class Ring(RingFigures):
    """How a ring with these figures behaves."""

    def __post_init__(self) -> None:
        for option, value, least, most in (
            ("--drift-nm-per-k", self.drift_nm_per_k, 1e-6, 10),
            ("--linewidth-nm", self.linewidth_nm, 1e-4, 100),
            ("--heater-nm-per-mw", self.heater_nm_per_mw, 1e-4, 100),
            ("--heater-lag", self.heater_lag_s, 0, 1_000),
            ("--heater-max-mw", self.heater_max_mw, 1e-3, 10_000),
            ("--heater-bias-mw", self.heater_bias_mw or 0, 0, self.heater_max_mw),
            ("--lock-penalty-db", self.lock_penalty_db, 1e-3, 30),
        ):
            checks.number(value, option, least, most)

    def figures(self) -> RingFigures:
        """The figures alone, for a result, with the bias filled in."""
        return RingFigures(*map(float, astuple(replace(self, heater_bias_mw=self.bias_mw))))

    @property
    def bias_mw(self) -> float:
        """The heater's power at the first sample."""
        return self.heater_max_mw / 2 if self.heater_bias_mw is None else self.heater_bias_mw

    @property
    def bias_nm(self) -> float:
        """The heater's shift at the first sample."""
        return self.bias_mw * self.heater_nm_per_mw

    @property
    def lock_range_nm(self) -> float:
        """The detuning at which the Lorentzian has lost `lock_penalty_db`."""
        return self.linewidth_nm / 2 * math.sqrt(10 ** (self.lock_penalty_db / 10) - 1)

    def transmission(self, detuning_nm: float) -> float:
        """The share of the light that reaches the drop port: a Lorentzian."""
        half_widths = 2 * detuning_nm / self.linewidth_nm
        return 1 / (1 + half_widths * half_widths)

    def sense(self, detuning_nm: float) -> float:
        """Recover the signed detuning from the light at the two ends of a dither swing.

        The reciprocal of a Lorentzian is a parabola, so its slope is in proportion to the detuning.
        """
        swing_nm = _DITHER_SWING * self.linewidth_nm
        above = self.transmission(detuning_nm + swing_nm)
        below = self.transmission(detuning_nm - swing_nm)
        return (1 / above - 1 / below) * self.linewidth_nm / (16 * _DITHER_SWING)

    def drift_nm(self, temperatures_k: Floats) -> Floats:
        """How far the chip's temperature has moved the resonance since the first sample."""
        drift_nm: Floats = self.drift_nm_per_k * (temperatures_k - temperatures_k[0])
        return drift_nm


class Heater:
    """A first-order lag, whose command is held for one step and lies between off and full power."""

    __slots__ = ("_most_mw", "_nm_per_mw", "kept", "most_nm", "rate", "taken")

    def __init__(self, ring: Ring, step_s: float) -> None:
        if not 1e-6 * ring.heater_lag_s < step_s < math.inf:
            raise InputError(
                f"the loop's step is {step_s:g} s: use a --step above a millionth of --heater-lag"
            )
        self._most_mw, self._nm_per_mw = float(ring.heater_max_mw), ring.heater_nm_per_mw
        self.most_nm = ring.heater_max_mw * ring.heater_nm_per_mw
        self.rate = step_s / ring.heater_lag_s if ring.heater_lag_s else math.inf
        """Time constants in a step."""
        self.kept = math.exp(-self.rate)
        """The share of its shift that the heater keeps for a step once it is switched off."""
        self.taken = -math.expm1(-self.rate)

    def toward(self, shift_nm: float, aim_nm: float) -> float:
        """The shift nearest to `aim_nm` that some command reaches from `shift_nm` in one step."""
        coolest_nm = self.kept * shift_nm
        return min(max(aim_nm, coolest_nm), coolest_nm + self.taken * self.most_nm)

    def command_mw(self, before_nm: float, shift_nm: float) -> float:
        """The power that takes the shift from `before_nm` to `shift_nm` in one step."""
        settled_nm = (shift_nm - self.kept * before_nm) / self.taken
        return min(max(settled_nm / self._nm_per_mw, 0.0), self._most_mw)
