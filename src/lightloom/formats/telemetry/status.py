"""The one way that a module's readings, limits, flags and state become a status for each lane."""

import math
from collections.abc import Iterable, Mapping
from itertools import pairwise

from lightloom.formats.telemetry.sensors import (
    NAMES,
    NO_LIGHT_DBM,
    OF_LINK,
    POSSIBLE,
    SWITCH_FLOOR_DBM,
    WHOLE_MODULE,
    Bound,
    Capture,
    ModuleFlag,
    Quantity,
)
from lightloom.records import SWITCHED_OFF, Lane, LaneStatus

Finding = tuple[LaneStatus, str]

_RISING: tuple[Bound, ...] = (
    ("low", "alarm"),
    ("low", "warning"),
    ("high", "warning"),
    ("high", "alarm"),
)
_WORST_FIRST: tuple[LaneStatus, ...] = ("alarm", "no_light", "warning", "ok")
_OF_THE_LASER: tuple[Quantity | None, ...] = ("bias", "tx", *WHOLE_MODULE, None)
# What a register of all ones reads as, and how far listings round it.
_FULL_SCALE: dict[Quantity, tuple[float, float]] = {
    "bias": (131.07, 0.031),
    "tx": (8.1647, 0.036),
    "rx": (8.1647, 0.036),
    "voltage": (6.5535, 0.05),
}
# No module works at a temperature outside these, though its register goes from -128 to 128.
_BELIEVED = POSSIBLE | {"temperature": (-100.0, 127.0), "voltage": (0.0, 6.5)}


def judge(capture: Capture) -> tuple[list[Lane], list[str]]:
    """One record for each lane that has a reading or a fault, and warnings about the capture."""
    module = _Module(capture)
    faulty = {flag.lane for flag in capture.flags if flag.quantity is None}
    numbers = (module.by_lane.keys() | faulty) - {0}
    if numbers:
        numbers |= {lane for lane, _ in capture.doubts if lane}
    elif faulty or any(quantity in OF_LINK for _, quantity in capture.values):
        numbers = {1}
    warnings = [text for _, text in capture.doubts]
    if wrong := sorted({flag.lane for flag in module.disproved if flag.status != "no_light"}):
        warnings.append(
            f"the flags of lane{'s' * (len(wrong) > 1)} {', '.join(map(str, wrong))} contradict "
            "the module's readings and limits, so the readings decide"
        )
    return [module.lane(number) for number in sorted(numbers)], warnings


def judge_lane(capture: Capture, number: int) -> Lane:
    """The record of one lane, even if it has no reading."""
    return _Module(capture).lane(number)


class _Module:
    """A capture, with the limits and flags that can be believed."""

    def __init__(self, capture: Capture) -> None:
        self.capture = capture
        self.limits = {name: found for name, found in capture.limits.items() if _in_order(found)}
        # A module raises its flags by its own limits, so they are no better than those.
        flags = [
            flag
            for flag in capture.flags
            if flag.quantity in self.limits or flag.quantity not in capture.limits
        ]
        self.disproved = {flag for flag in flags if self._is_within_limit(flag)}
        # ethtool 6.14 prints the flag of one lane under others, so one wrong flag spoils its kind.
        spoilt = {flag.what for flag in self.disproved if flag.status != "no_light"}
        self.flags: dict[int, list[ModuleFlag]] = {}
        for flag in flags:
            if flag not in self.disproved and flag.what not in spoilt:
                self.flags.setdefault(flag.lane, []).append(flag)
        self.low_flag_misplaced = any(
            flag.what in spoilt and flag.quantity != "rx" and flag.what.startswith("a low")
            for flag in self.disproved
        )
        self.by_lane: dict[int, dict[Quantity, float]] = {}
        for (lane, quantity), value in capture.values.items():
            self.by_lane.setdefault(lane, {})[quantity] = value
        self.last_lit = max(
            (at for at, read in self.by_lane.items() if read.get("bias")), default=0
        )

    def _is_within_limit(self, flag: ModuleFlag) -> bool:
        if not (flag.lane and flag.quantity and flag.bound):
            return False
        limits = self.limits.get(flag.quantity, {})
        limit = limits.get(flag.bound, math.nan)
        if flag.status == "no_light":
            limit = limits.get(flag.bound, limits.get(("low", "alarm"), math.nan))
        value = self.capture.values.get((flag.lane, flag.quantity), math.nan)
        return value < limit if flag.bound[0] == "high" else value > limit

    def lane(self, number: int) -> Lane:
        capture = self.capture
        enabled = capture.enabled.get(number) if capture.enabled.get(0, True) else False
        values, unsure, garbled = self._readings(number, enabled)
        tx_dark, rx_dark = values.get("tx", 0) <= NO_LIGHT_DBM, values.get("rx", 0) <= NO_LIGHT_DBM
        tx_dbm = None if tx_dark else values.get("tx")
        rx_dbm = None if rx_dark else values.get("rx")
        dark = (None, SWITCH_FLOOR_DBM) if capture.collector == "switch" else (None,)
        off = values.get("bias") == 0 and tx_dbm in dark
        status: LaneStatus
        laser_status: LaneStatus
        laser: list[Finding]
        far: list[Finding]
        if garbled:
            laser, far, reason = [], unsure, None
        elif enabled is False or (capture.asleep and (off or tx_dark)):
            laser, far, reason = self._findings(number, (None,), {}), [], SWITCHED_OFF
        elif off and rx_dbm in dark and not self._should_be_lit(number, enabled, values):
            laser, far, reason = self._findings(number, (None,), {}), unsure, "no bias and no light"
        else:
            laser, reason = self._findings(number, _OF_THE_LASER, values), None
            far = unsure + ([] if rx_dark else self._findings(number, ("rx",), values))
            if enabled and (off or (tx_dark and "tx" not in capture.limits)):
                laser.append(("alarm", "the laser is enabled, and dark"))
            elif off:
                laser.append(("no_light", "the laser draws no current"))
            elif tx_dark and "tx" not in capture.limits:
                # With no limits to go by, this may be a cable that does not measure it.
                far.append(("no_light", "no light from the transmitter, or it is not measured"))
            if rx_dark:
                far.append(("no_light", "no light at the receiver"))
            far += self._notes(number)
        if not (laser or far):
            status = laser_status = "unused" if reason else "ok"
        else:
            status, laser_status = _worst(laser + far), _worst(laser)
            findings = sorted(laser + far, key=lambda found: _WORST_FIRST.index(found[0]))
            reason = "; ".join(text for _, text in findings)
        tx_limit_dbm = self.limits.get("tx", {}).get(("low", "alarm"), -math.inf)
        bias_limit_ma = self.limits.get("bias", {}).get(("high", "alarm"), 0.0)
        return Lane(
            host=capture.host,
            port=capture.port,
            module=capture.module,
            serial=capture.serial,
            time=capture.time,
            lane=number,
            bias_ma=values.get("bias"),
            tx_dbm=tx_dbm,
            rx_dbm=rx_dbm,
            temperature_c=values.get("temperature"),
            status=status,
            reason=reason or None,
            collector=capture.collector,
            bias_limit_ma=bias_limit_ma if 0 < bias_limit_ma < math.inf else None,
            tx_limit_dbm=tx_limit_dbm if NO_LIGHT_DBM < tx_limit_dbm < math.inf else None,
            laser_status=laser_status,
            tx_dark=tx_dark,
            other_ports=capture.other_ports,
            link_downs=_count(values.get("link_downs")),
            pre_fec_ber=values.get("pre_fec_ber"),
            uncorrected_errors=_count(values.get("uncorrected_errors")),
        )

    def _readings(
        self, number: int, enabled: bool | None
    ) -> tuple[dict[Quantity, float], list[Finding], bool]:
        """What can be believed, the doubts, and whether the whole page of diagnostics is wrong."""
        capture = self.capture
        given = self.by_lane.get(0, {}) | self.by_lane.get(number, {})
        read = {quantity: given[quantity] for quantity in POSSIBLE if quantity in given}
        full = {
            q for q, (top, within) in _FULL_SCALE.items() if abs(read.get(q, 0) - top) <= within
        }
        # A module that answers has power. But a cable has no sensors, nor need one that is off.
        unpowered = read.get("voltage") == 0 and not (read.get("temperature") or read.get("bias"))
        excused = capture.copper or capture.asleep or enabled is False or "tx" not in read
        blank = unpowered and not excused and not self._findings(number, (None,), {})
        if blank or (len(full) > 1 and full != {"tx", "rx"}):
            how = "zero, even the supply's" if blank else "at the top of their scales"
            text = f"the readings are impossible, and left out: they are {how}"
            return {q: read[q] for q in OF_LINK if q in read}, [("warning", text)], True
        values = {q: x for q, x in read.items() if _BELIEVED[q][0] <= x <= _BELIEVED[q][1]}
        texts = [text for at, text in capture.doubts if at in (0, number)]
        if len(values) < len(read):
            wrong = (_said(q, read[q]) for q in read if q not in values)
            texts += [f"{said} is impossible, and left out" for said in wrong]
        if read.get("bias") == _FULL_SCALE["bias"][0] and "bias" not in self.limits:
            texts.append(f"{_said('bias', read['bias'])} is the top of its scale")
        return values, [("warning", text) for text in texts], False

    def _should_be_lit(
        self, number: int, enabled: bool | None, values: Mapping[Quantity, float]
    ) -> bool:
        """Whether a lane that is dark both ways has failed, as opposed to not being there."""
        flagged = any(
            flag.quantity in ("bias", "tx") and flag.status != "no_light"
            for flag in self.flags.get(number, ())
        )
        if enabled or flagged or (self.low_flag_misplaced and number < self.last_lit):
            return True
        # A module that is too hot shuts all its lasers down. A port that is up needs one lit.
        hot = _worst(self._findings(0, WHOLE_MODULE, values)) == "alarm"
        return not self.last_lit and (hot or self.capture.enabled.get(0, False))

    def _findings(
        self, number: int, about: tuple[Quantity | None, ...], values: Mapping[Quantity, float]
    ) -> list[Finding]:
        """The worst that is known of each quantity, and each fault if `about` has None."""
        if not (self.limits or self.flags):
            return []
        found: dict[str, Finding] = {}

        def note(subject: str, status: LaneStatus, text: str) -> None:
            if subject not in found or _worst([found[subject], (status, "")]) != found[subject][0]:
                found[subject] = status, text

        for quantity in filter(None, about):
            value = values.get(quantity, math.nan)
            for (side, severity), limit in self.limits.get(quantity, {}).items():
                if value > limit if side == "high" else value < limit:
                    text = f"{_said(quantity, value)} is past its {side} {severity} of {limit:g}"
                    note(quantity, severity, text)
        for flag in (*self.flags.get(number, ()), *self.flags.get(0, ())):
            if flag.quantity in about:
                note(flag.quantity or flag.what, flag.status, f"the module flags {flag.what}")
        return list(found.values())

    def _notes(self, number: int) -> list[Finding]:
        """What was set aside."""
        if not (self.disproved or self.capture.limits):
            return []
        notes = sorted(
            f"the module flags {flag.what}, which its reading disproves"
            for flag in self.disproved
            if flag.lane == number
        )
        if mute := [NAMES[name][0] for name in self.capture.limits if name not in self.limits]:
            which = f"limits of {', '.join(mute)}" if self.limits else "all limits"
            notes.append(f"{which} are equal or out of order, and not used")
        return [("ok", note) for note in notes]


def _in_order(found: Mapping[Bound, float]) -> bool:
    """An alarm may equal its warning, but every low limit must be under every high one."""
    given = [(bound[0], found[bound]) for bound in _RISING if bound in found]
    return all(
        low < high or (low == high and side == next_side)
        for (side, low), (next_side, high) in pairwise(given)
    )


def _worst(findings: Iterable[Finding]) -> LaneStatus:
    return min((status for status, _ in findings), key=_WORST_FIRST.index, default="ok")


def _said(quantity: Quantity, value: float) -> str:
    name, unit = NAMES[quantity]
    return f"{name} {value:g} {unit}".rstrip()


def _count(value: float | None) -> int | None:
    return None if value is None else int(value)
