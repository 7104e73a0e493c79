"""Each module's history, which follows its serial number, and its risk at the last reading."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from lightloom.optics.triage.settings import TriageSettings
from lightloom.optics.triage.wear import Trend, TrendPoint, add_point, fit_trend
from lightloom.records import EXTERNAL_LASER, SWITCHED_OFF, Lane
from lightloom.units import DAY_S, MINUTE_S, YEAR_S, format_duration

ServersOf = Callable[[Lane], Sequence[str]]
"""Names the servers that a lane serves."""

# Assumed: failures a year with an alarm or a warning raised, and how many times its usual rate a
# module fails at as a margin runs out. A margin starts to count inside these distances.
ALARM_PER_YEAR = 52.0
_WARNING_PER_YEAR = 1.0
_RATE_AT_LIMIT = 10.0
_NEAR_BIAS_PERCENT = 20.0
_NEAR_POWER_DB = 3.0
# The hazard of a laser that is already worn out: a chance of 1 to 13 places, yet a finite number.
_CERTAIN = 30.0
CLOCK_SKEW_S = 5 * MINUTE_S


@dataclass(slots=True)
class LaneHistory:
    """One lane as one collector sees it. `hazard` and `reason` are as of `time_s`."""

    time_s: float
    points: list[TrendPoint] = field(default_factory=list)
    was_lit: bool = False
    hazard: float = 0.0
    reason: str = ""


@dataclass(slots=True)
class ModuleHistory:
    """A module, and the place where it was last read."""

    host: str | None
    port: str | None
    module: str | None
    serial: str | None
    time_s: float
    servers: list[str] = field(default_factory=list)
    left: str | None = None
    """The place where it was before this one."""
    lanes: dict[str, LaneHistory] = field(default_factory=dict)

    @property
    def place(self) -> str:
        return _place(self)

    def worst(self, since_s: float) -> LaneHistory | None:
        """The riskiest lane in use. Lanes share a package, so their risks are not added."""
        lanes = (lane for lane in self.lanes.values() if lane.hazard and lane.time_s >= since_s)
        return max(lanes, key=lambda lane: lane.hazard, default=None)


@dataclass(slots=True)
class Modules:
    """Every module seen, by serial number or else by place."""

    known: dict[str, ModuleHistory] = field(default_factory=dict)
    occupants: dict[str, str] = field(default_factory=dict)
    """The module now in each place."""
    shared_serials: set[str] = field(default_factory=set)
    """Serials in two places at once, as the ends of an active cable are."""
    changed: set[str] = field(default_factory=set)
    """The modules that the last `observe` read, moved, displaced or split."""

    def is_fitted(self, key: str) -> bool:
        return key in self.known and self.occupants.get(self.known[key].place) == key

    def fitted(self) -> list[ModuleHistory]:
        """The modules that nothing has replaced."""
        return [self.known[key] for key in self.occupants.values()]

    def at(self, lane: Lane) -> ModuleHistory | None:
        """The module that is now where a reading was taken."""
        return self.known.get(self.occupants.get(_place(lane), ""))

    def observe(
        self, lanes: Iterable[Lane], now_s: float, servers_of: ServersOf, settings: TriageSettings
    ) -> dict[str, int]:
        """Take readings in any order, and return how many were left out for each reason."""
        skipped: Counter[str] = Counter()
        self.changed = set()
        read: dict[int, tuple[LaneHistory, Lane]] = {}
        optical = (lane for lane in lanes if not lane.counters_only)
        timed = [(now_s if lane.time is None else lane.time, lane) for lane in optical]
        for time_s, lane in sorted(timed, key=lambda pair: pair[0]):
            if time_s > now_s + CLOCK_SKEW_S:
                skipped["dated in the future"] += 1
                continue
            module = self._find(lane, time_s, settings.max_age_s)
            measure = "mA" if lane.bias_rise_percent is None else "rise"
            key = f"{lane.lane} {measure} {lane.collector}"
            history = module.lanes.setdefault(key, LaneHistory(-math.inf))
            if time_s <= history.time_s:
                skipped["not later than the lane's last reading"] += 1
                continue
            if time_s >= module.time_s:
                module.time_s, module.servers = time_s, list(servers_of(lane))
            history.time_s = time_s
            rise = lane.bias_rise_percent
            level = lane.bias_ma if rise is None else 100 + rise
            if level and level > 0 and lane.status != "unused":
                add_point(history.points, TrendPoint(time_s, level, lane.temperature_c))
            history.was_lit |= lane.tx_dbm is not None
            read[id(history)] = history, lane
        for history, lane in read.values():
            history.hazard, reason = _judge(history, lane, settings)
            history.reason = f"lane {lane.lane}: {reason}"
        return dict(skipped)

    def _find(self, lane: Lane, time_s: float, max_age_s: float) -> ModuleHistory:
        place = _place(lane)
        key = f"at {place}" if lane.serial is None else f"serial {lane.serial}"
        seen = self.known.get(key)
        if lane.serial and seen and seen.place != place:
            apart_s = abs(time_s - seen.time_s)
            if apart_s == 0 or (seen.left == place and apart_s < max_age_s):
                self._split(key, lane.serial)
            elif time_s > seen.time_s:
                if self.occupants.get(seen.place) == key:
                    del self.occupants[seen.place]
                seen.left = seen.place
                seen.host, seen.port, seen.module = lane.host, lane.port, lane.module
        if lane.serial in self.shared_serials:
            key = f"{key} at {place}"
        if key not in self.known:
            self.known[key] = ModuleHistory(lane.host, lane.port, lane.module, lane.serial, time_s)
        module, occupant = self.known[key], self.occupants.get(place)
        self.changed.add(key)
        if module.place == place and (not occupant or self.known[occupant].time_s <= time_s):
            self.changed.add(occupant or key)
            self.occupants[place] = key
        return module

    def _split(self, key: str, serial: str) -> None:
        """Track a serial by place from now on. A history that mixed two places is dropped."""
        self.shared_serials.add(serial)
        module = self.known.pop(key)
        new_key = f"{key} at {module.place}"
        self.changed |= {key, new_key}
        if module.left:
            module = replace(module, lanes={}, left=None)
        self.known[new_key] = module
        if self.occupants.get(module.place) == key:
            self.occupants[module.place] = new_key


def _place(item: Lane | ModuleHistory) -> str:
    # An external laser shares its port with the optical engine that it feeds.
    external = (item.module or "").startswith(EXTERNAL_LASER)
    # Every switch has an Ethernet0, so without a host a port does not show a replacement.
    return repr((item.host or item.serial, item.port or item.module, external))


def _judge(history: LaneHistory, lane: Lane, settings: TriageSettings) -> tuple[float, str]:
    """Return a lane's hazard over the horizon, and its largest cause."""
    years = settings.horizon_s / YEAR_S
    off = lane.status == "unused" or lane.bias_ma == 0
    went_dark = (history.points and off) or (history.was_lit and lane.tx_dark)
    if went_dark and lane.reason != SWITCHED_OFF:
        return ALARM_PER_YEAR * years, "its laser was lit, and is now dark"
    if lane.status == "unused":
        return 0.0, "unused"
    wear_hazard, spent, trend_text = _wear(history, lane, settings)
    margins = [(spent, trend_text)]
    if lane.bias_ma and lane.bias_limit_ma:
        room = 100 * (1 - lane.bias_ma / lane.bias_limit_ma)
        text = f"bias of {lane.bias_ma:g} mA against a limit of {lane.bias_limit_ma:g}"
        margins.append((1 - room / _NEAR_BIAS_PERCENT, text))
    if lane.tx_dbm is not None and lane.tx_limit_dbm is not None:
        text = f"transmit power of {lane.tx_dbm:g} dBm against a limit of {lane.tx_limit_dbm:g}"
        margins.append((1 - (lane.tx_dbm - lane.tx_limit_dbm) / _NEAR_POWER_DB, text))
    spent, margin_text = max(margins, key=lambda margin: margin[0])
    sudden = settings.module_failures_per_year * _RATE_AT_LIMIT ** min(max(spent, 0), 1)
    flagged = {"ok": 0.0, "warning": _WARNING_PER_YEAR}.get(lane.laser_status, ALARM_PER_YEAR)
    causes = [
        (sudden * years, margin_text),
        (wear_hazard, trend_text),
        (flagged * years, lane.reason or lane.laser_status),
    ]
    return sum(hazard for hazard, _ in causes), max(causes, key=lambda cause: cause[0])[1]


def _wear(history: LaneHistory, lane: Lane, settings: TriageSettings) -> tuple[float, float, str]:
    """The hazard of wearing out, the share of its rise spent by the horizon, and the story."""
    points, given = history.points, lane.bias_rise_percent is not None
    if not points or (len(points) == 1 and not given):
        return 0.0, 0.0, "no margin is thin, and there is no bias trend yet"
    trend, limit = fit_trend(points, 100.0 if given else None), settings.worn_percent
    chance = trend.chance_of_reaching(limit, settings.horizon_s)
    hazard = _CERTAIN if chance > -math.expm1(-_CERTAIN) else -math.log1p(-chance)
    ahead = trend.rise_percent + max(trend.slope_per_day(), 0) * settings.horizon_s / DAY_S
    span_s = points[-1].time_s - points[0].time_s
    return hazard, max(ahead / limit, 0), _describe(trend, span_s, limit)


def _describe(trend: Trend, span_s: float, limit_percent: float) -> str:
    text = f"bias {trend.rise_percent:+.1f}%" + (f" in {format_duration(span_s)}" * (span_s > 0))
    margin, slope = limit_percent - trend.rise_percent, trend.slope_per_day()
    if margin <= 0:
        return f"{text}, past the {limit_percent:g}% of a worn laser"
    if slope * 2 * YEAR_S / DAY_S > margin:
        wait = format_duration(margin / slope * DAY_S)
        return f"{text}, on course for {limit_percent:g}% in {wait}"
    return text
