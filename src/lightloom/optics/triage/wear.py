"""Laser wear: the rise of a lane's bias current over its own first reading, and where it leads."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lightloom.arrays import Floats
from lightloom.units import DAY_S

MOST_POINTS = 32

# All that follows is assumed, since no public log pairs modules' telemetry with their failures.
# Before any reading, a laser's slope (percent a day) has one of these spreads, with these odds.
# So a few noisy readings close together prove nothing, and a steep rise is still believed.
_SLOPE_SPREADS = (0.003, 0.03, 0.3, 3.0)
_SLOPE_ODDS = (0.99, 0.009, 0.0009, 0.0001)
_NOISE_PERCENT = 0.5
_NOISE_WEIGHT = 2
# Wear does not keep its pace: the rise to come is uncertain by this share.
_PACE_SPREAD = 0.25
# Warming raises bias, by up to about this much a kelvin.
_PERCENT_PER_K = 1.0
_FEWEST_RECENT = 4


class TrendPoint(NamedTuple):
    """The mean of `readings` neighbouring readings. `level` is mA, or 100 plus a given rise."""

    time_s: float
    level: float
    temperature_c: float | None
    readings: int = 1


def add_point(points: list[TrendPoint], point: TrendPoint) -> None:
    """Append, and keep the list short by merging the closest pair. The newest stays exact."""
    points.append(point)
    if len(points) > MOST_POINTS:
        at = min(range(MOST_POINTS - 1), key=lambda i: points[i + 1].time_s - points[i].time_s)
        early, late = points[at : at + 2]
        readings = early.readings + late.readings

        def mean(first: float, second: float) -> float:
            return first + (second - first) * late.readings / readings

        temperature_c = None
        if early.temperature_c is not None and late.temperature_c is not None:
            temperature_c = mean(early.temperature_c, late.temperature_c)
        time_s, level = mean(early.time_s, late.time_s), mean(early.level, late.level)
        points[at : at + 2] = [TrendPoint(time_s, level, temperature_c, readings)]


@dataclass(frozen=True, slots=True)
class Trend:
    """A lane's rise so far, less what temperature explains, and the slope that fits it."""

    rise_percent: float
    noise_percent: float = _NOISE_PERCENT
    fitted_per_day: float = 0.0
    fitted_variance: float = 1e12

    def slope_per_day(self) -> float:
        """The expected slope, in percent a day."""
        return sum(odds * slope for odds, slope, _ in self._slopes())

    def chance_of_reaching(self, limit_percent: float, horizon_s: float) -> float:
        """The chance that the rise is past `limit_percent` now or at the horizon."""
        margin, days = limit_percent - self.rise_percent, horizon_s / DAY_S
        if margin <= 0:
            return 1.0
        chance = 0.0
        for odds, slope, variance in self._slopes():
            unsure = self.noise_percent**2 + (variance + (_PACE_SPREAD * slope) ** 2) * days**2
            chance += odds * math.erfc((margin - slope * days) / math.sqrt(2 * unsure)) / 2
        return min(chance, 1.0)

    def _slopes(self) -> list[tuple[float, float, float]]:
        """The posterior of the slope: a mixture of normals, each as odds, mean and variance."""
        logs, normals = [], []
        for odds, spread in zip(_SLOPE_ODDS, _SLOPE_SPREADS, strict=True):
            total = spread**2 + self.fitted_variance
            logs.append(math.log(odds) - (self.fitted_per_day**2 / total + math.log(total)) / 2)
            trust = spread**2 / total
            normals.append((trust * self.fitted_per_day, trust * self.fitted_variance))
        weights = [math.exp(log - max(logs)) for log in logs]
        return [
            (weight / sum(weights), *normal)
            for weight, normal in zip(weights, normals, strict=True)
        ]


def fit_trend(points: list[TrendPoint], new_level: float | None = None) -> Trend:
    """Fit a line. The rise counts from `new_level` if that is known, or from the first point."""
    base = new_level or points[0].level
    if len(points) == 1:
        return Trend(100 * (points[0].level / base - 1))
    days = np.array([point.time_s - points[0].time_s for point in points]) / DAY_S
    rises = 100 * (np.array([point.level for point in points]) / base - 1)
    days -= days.mean()
    if not days @ days > 0:
        return Trend(float(rises[-1]))
    warming = _warming(points)
    # What a line in time cannot explain of the temperature tells its effect on bias.
    apart = warming - warming.mean() - days * (days @ warming) / (days @ days)
    ridge = (_NOISE_PERCENT / _PERCENT_PER_K) ** 2
    rises -= warming * (apart @ rises) / (apart @ apart + ridge)
    whole = _line(days, rises)
    count = len(points) // 3
    if count >= _FEWEST_RECENT and days[-1] > days[-count]:
        # Wear-out speeds up, and the whole history would hide that.
        recent = _line(days[-count:], rises[-count:])
        if recent.fitted_per_day > whole.fitted_per_day + 2 * math.sqrt(recent.fitted_variance):
            return recent
    return whole


def _warming(points: list[TrendPoint]) -> Floats:
    """Kelvin over the first point. A point without a temperature takes the mean."""
    known = [point.temperature_c for point in points if point.temperature_c is not None]
    usual = sum(known) / max(len(known), 1)
    filled = [usual if point.temperature_c is None else point.temperature_c for point in points]
    return np.array([temperature_c - filled[0] for temperature_c in filled])


def _line(days: Floats, rises: Floats) -> Trend:
    days = days - days.mean()
    slope = days @ rises / (days @ days)
    misses = rises - rises.mean() - slope * days
    noise = (misses @ misses + _NOISE_WEIGHT * _NOISE_PERCENT**2) / (len(days) - 2 + _NOISE_WEIGHT)
    return Trend(float(rises[-1]), math.sqrt(noise), float(slope), float(noise / (days @ days)))
