"""One end of a link: what its readings have shown, and the signs of trouble in them.

No public data pairs links' telemetry with their failures, so every constant here is assumed.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from lightloom.control.watch.settings import WatchSettings
from lightloom.optics.triage.modules import ALARM_PER_YEAR
from lightloom.records import EXTERNAL_LASER, SWITCHED_OFF, Lane
from lightloom.units import DAY_S, HOUR_S, YEAR_S

End = tuple[str, str]
"""A host or a switch, and its port."""
Cause = Literal["laser", "dark", "flaps", "uncorrected", "fec", "module", "tx", "rx", "ber"]
THRESHOLDS: frozenset[Cause] = frozenset(("laser", "dark", "flaps", "uncorrected", "fec"))
"""The causes that the deployed policy acts on. The rest are forecasts."""

NEVER = -1e18
# Faults a day: the least that counts as a sign, and those of a link that loses data or is dark.
_LEAST_PER_DAY, _LOSSY_PER_DAY, _DARK_PER_DAY = 0.002, 4.0, 1_000.0
_USUAL_S, _STEADY_S = 3 * DAY_S, 12 * HOUR_S
_LEAST_BER, _NOISE_DECADES = 1e-9, 0.5
_FAINT_DBM, _NOISE_DB, _FALLEN_DB = -20.0, 1.0, 2.0
# Wear takes weeks, and fitting it is the dearest part of a round.
_WEAR_EVERY_S = 6 * HOUR_S
_MOST_RISES = 32
# A link's lights are bits of a number. Each lane has three: its bias, and light out and in.
_BIAS, _TX, _RX = 1, 2, 4


@dataclass(frozen=True, slots=True)
class Sign:
    """Trouble that a reading at `time_s` showed, and the faults a day that it foretells."""

    per_day: float
    time_s: float
    reason: str


@dataclass(slots=True)
class LevelDrift:
    """A level that is worse when higher, beside its own usual value and its own jitter."""

    first_s: float
    time_s: float
    last: float
    before: float
    usual: float
    best: float
    mark: float
    """Where it stood at `marked_s`, when it last grew clearly worse."""
    marked_s: float = NEVER
    jitter: float = 0.0
    readings: int = 1

    def add(self, time_s: float, level: float) -> None:
        if (passed_s := time_s - self.time_s) <= 0:
            return
        # A level stands until the next, so a link may report only when it changes.
        weight = max(passed_s / (time_s - self.first_s), -math.expm1(-passed_s / _USUAL_S))
        self.usual += weight * (self.last - self.usual)
        self.best = min(self.best, self.usual)
        if self.readings > 1:
            bend = abs(level - 2 * self.last + self.before) / 2
            self.jitter += (bend - self.jitter) / min(self.readings - 1, 32)
        self.time_s, self.before, self.last = time_s, self.last, level
        self.readings += 1

    def judge(self, limit: float, noise: float) -> float:
        """Faults a day: the rise that two readings show, less noise, over the margin left."""
        level = min(self.last, self.before)
        rise = level - self.usual - max(noise, 3 * self.jitter)
        if rise <= 0 or level > self.mark + noise / 2:
            self.mark, self.marked_s = level, self.time_s
        steady = self.time_s - self.marked_s > _STEADY_S
        return 0.0 if steady else rise / max(limit - level, noise)


@dataclass(slots=True)
class LinkHistory:
    """Its size is bounded, however many readings it takes."""

    host: str
    port: str
    serial: str | None = None
    time_s: float = NEVER
    wear_s: float = NEVER
    """When the wear model last saw it."""
    read_s: dict[str, float] = field(default_factory=dict)
    counters: dict[str, int] = field(default_factory=dict)
    """Like `read_s`, for each collector, since two do not count alike."""
    rises: dict[Cause, list[tuple[float, int]]] = field(default_factory=dict)
    drifts: dict[Cause, LevelDrift] = field(default_factory=dict)
    signs: dict[Cause, Sign] = field(default_factory=dict)
    lit: int = 0
    dark: int = 0

    @property
    def counts_downs(self) -> bool:
        return any(f"flaps {collector}" in self.counters for collector in self.read_s)

    def read(self, lanes: Sequence[Lane], time_s: float, settings: WatchSettings) -> bool:
        """Take one collector's lanes of one moment. Return whether the link went down."""
        self.read_s[lanes[0].collector], self.time_s = time_s, max(time_s, self.time_s)
        downs = self._rise("flaps", lanes[0].collector, [lane.link_downs for lane in lanes])
        errors = self._rise(
            "uncorrected", lanes[0].collector, [lane.uncorrected_errors for lane in lanes]
        )
        if downs:
            count = self._in_a_day("flaps", time_s, downs)
            if count >= settings.flaps or self.recent(time_s - settings.probation, seen=True):
                reason = f"{count:,} link-down{'s' * (count > 1)} in a day"
                self.signs["flaps"] = Sign(count, time_s, reason)
        if errors:
            count = self._in_a_day("uncorrected", time_s, errors)
            if count >= settings.uncorrected_errors:
                reason = f"{count:,} uncorrected errors in a day"
                self.signs["uncorrected"] = Sign(_LOSSY_PER_DAY, time_s, reason)
        self._read_light(lanes, time_s, settings)
        self._read_errors(lanes, time_s, settings)
        return downs > 0

    def wear_is_due(self, lanes: Sequence[Lane], time_s: float) -> bool:
        """Whether the wear model should see this reading."""
        flagged = any(lane.laser_status in ("warning", "alarm") for lane in lanes)
        if not flagged and "module" not in self.signs and time_s < self.wear_s + _WEAR_EVERY_S:
            return False
        return flagged or any(lane.bias_ma or lane.bias_rise_percent is not None for lane in lanes)

    def note(self, cause: Cause, per_day: float, time_s: float, reason: str) -> None:
        """Replace a forecast."""
        if per_day >= _LEAST_PER_DAY:
            self.signs[cause] = Sign(per_day, time_s, reason)
        else:
            self.signs.pop(cause, None)

    def recent(self, since_s: float, seen: bool | None = None) -> list[Sign]:
        """Its signs since then: all, or only the thresholds that were `seen`, or only the rest."""
        return [
            sign
            for cause, sign in self.signs.items()
            if sign.time_s >= since_s and seen in (None, cause in THRESHOLDS)
        ]

    def had_light(self, lane: int) -> bool:
        """Whether a lane's own laser has been read lit, since its module was new."""
        return bool(self.lit >> 3 * lane & (_BIAS | _TX))

    def has_fallen(self, cause: Cause) -> bool:
        """Whether its light, `tx` or `rx`, is well under the best that it has had."""
        drift = self.drifts.get(cause)
        return drift is not None and min(drift.last, drift.before) - drift.best >= _FALLEN_DB

    def renew(self) -> None:
        """Forget all but the counters, which belong to the port and outlive a module."""
        self.rises, self.drifts, self.signs = {}, {}, {}
        self.lit, self.dark, self.wear_s = 0, 0, NEVER

    def _rise(self, cause: Cause, collector: str, values: Sequence[int | None]) -> int:
        if not (given := [value for value in values if value is not None]):
            return 0
        key, count = f"{cause} {collector}", max(given)
        before, self.counters[key] = self.counters.get(key, count), count
        return max(count - before, 0)

    def _in_a_day(self, cause: Cause, time_s: float, rise: int) -> int:
        kept = [each for each in self.rises.get(cause, ()) if each[0] >= time_s - DAY_S]
        if len(kept) >= _MOST_RISES:
            kept[:2] = [(kept[0][0], kept[0][1] + kept[1][1])]
        self.rises[cause] = [*kept, (time_s, rise)]
        return sum(count for _, count in self.rises[cause])

    def _drift(self, cause: Cause, time_s: float, level: float) -> LevelDrift:
        if cause in self.drifts:
            self.drifts[cause].add(time_s, level)
        else:
            self.drifts[cause] = LevelDrift(time_s, time_s, level, level, level, level, level)
        return self.drifts[cause]

    def _read_light(self, lanes: Sequence[Lane], time_s: float, settings: WatchSettings) -> None:
        for lane in lanes:
            shift, blind = 3 * lane.lane, lane.status in ("no_light", "unused")
            on = _BIAS * bool(lane.bias_ma) | _TX * (lane.tx_dbm is not None)
            on |= _RX * (lane.rx_dbm is not None)
            off = _BIAS * (lane.bias_ma == 0) | _TX * lane.tx_dark | _RX * blind
            if lane.reason == SWITCHED_OFF:
                self.lit &= ~(7 << shift)
            else:
                self.lit |= on << shift
            self.dark = (self.dark | off << shift) & ~(on << shift) & self.lit
            if (gone := self.dark >> shift & 7) == _RX:
                reason = f"lane {lane.lane} received light, and now has none"
                self.signs["dark"] = Sign(_DARK_PER_DAY, time_s, reason)
            elif gone:
                reason = f"the laser of lane {lane.lane} was lit, and is now dark"
                self.signs["laser"] = Sign(_DARK_PER_DAY, time_s, reason)
        sides: tuple[tuple[Cause, str, list[float]], ...] = (
            ("tx", "transmit", [lane.tx_dbm for lane in lanes if lane.tx_dbm is not None]),
            ("rx", "receive", [lane.rx_dbm for lane in lanes if lane.rx_dbm is not None]),
        )
        for cause, side, levels in sides:
            if levels:
                drift = self._drift(cause, time_s, -min(levels))
                per_day = drift.judge(drift.best + settings.light_margin_db, _NOISE_DB)
                if -drift.last <= _FAINT_DBM:
                    per_day = max(per_day, ALARM_PER_YEAR * DAY_S / YEAR_S)
                if per_day > 0 or cause in self.signs:
                    reason = f"{side} power is {-drift.last:.1f} dBm"
                    fall = f", down from {-drift.best:.1f}" * (drift.last > drift.best + _NOISE_DB)
                    self.note(cause, per_day, time_s, reason + fall)

    def _read_errors(self, lanes: Sequence[Lane], time_s: float, settings: WatchSettings) -> None:
        if not (rates := [lane.pre_fec_ber for lane in lanes if lane.pre_fec_ber is not None]):
            return
        if not (rate := max(rates)) and not any(lane.rx_dbm is not None for lane in lanes):
            # A dead link has no errors either. Without light to tell, the last rate stands.
            rate = 10 ** self.drifts["ber"].last if "ber" in self.drifts else 0.0
        if rate >= settings.pre_fec_ber:
            reason = f"an error rate of {rate:.1e}, past what FEC corrects"
            self.signs["fec"] = Sign(_LOSSY_PER_DAY, time_s, reason)
        drift = self._drift("ber", time_s, math.log10(max(rate, _LEAST_BER)))
        per_day = drift.judge(math.log10(settings.pre_fec_ber), _NOISE_DECADES)
        if per_day > 0 or "ber" in self.signs:
            self.note("ber", per_day, time_s, f"the error rate has risen to {rate:.1e}")


def end_of(lane: Lane) -> End:
    """An external laser shares a port with the engine that it feeds, so it goes by its own name."""
    external = (lane.module or "").startswith(EXTERNAL_LASER)
    return lane.host or "", (lane.module if external else lane.port or lane.module) or ""
