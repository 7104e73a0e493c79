"""The one way that a module's readings, limits, flags and state become a status for each lane."""

import math
from collections.abc import Iterable, Mapping
from itertools import pairwise

from lightloom.formats.telemetry.sensors import (
    NAMES,
    NO_LIGHT_DBM,
    OF_LINK,
    POSSIBLE,
    WHOLE_MODULE,
    Bound,
    Capture,
    Flag,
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


def judge(capture: Capture) -> tuple[list[Lane], list[str]]:
    """One record for each lane that has a reading or a fault, and warnings about the capture."""
    module = _Module(capture)
    faulty = {flag.lane for flag in capture.flags if flag.quantity is None}
    numbers = ({lane for lane, _ in capture.values} | faulty) - {0}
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
        self.flags: dict[int, list[Flag]] = {}
        for flag in flags:
            if flag not in self.disproved and flag.what not in spoilt:
                self.flags.setdefault(flag.lane, []).append(flag)
        self.low_flag_misplaced = any(
            flag.what in spoilt and flag.quantity != "rx" and flag.what.startswith("a low")
            for flag in self.disproved
        )
        lit = (lane for (lane, name), value in capture.values.items() if name == "bias" and value)
        self.last_lit = max(lit, default=0)

    def _is_within_limit(self, flag: Flag) -> bool:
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
        values: dict[Quantity, float] = {}
        unsure: list[Finding] = [("warning", t) for at, t in capture.doubts if at in (0, number)]
        for quantity, (least, most) in POSSIBLE.items():
            value = capture.values.get((number, quantity), capture.values.get((0, quantity)))
            if value is not None and least <= value <= most:
                values[quantity] = value
            elif value is not None:
                unsure.append(("warning", f"{_said(quantity, value)} is impossible, and left out"))
        tx_dark, rx_dark = (values.get(side, 0) <= NO_LIGHT_DBM for side in ("tx", "rx"))
        tx_dbm = None if tx_dark else values.get("tx")
        rx_dbm = None if rx_dark else values.get("rx")
        off = values.get("bias") == 0 and tx_dbm is None
        enabled = capture.enabled.get(number) if capture.enabled.get(0, True) else False
        status: LaneStatus
        laser_status: LaneStatus
        if enabled is False or (capture.asleep and (off or tx_dark)):
            laser, far, reason = self._findings(number, (None,), {}), [], SWITCHED_OFF
        elif off and rx_dbm is None and not self._should_be_lit(number, enabled, values):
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
        if reason and not laser + far:
            status, laser_status = "unused", "unused"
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

    def _should_be_lit(
        self, number: int, enabled: bool | None, values: Mapping[Quantity, float]
    ) -> bool:
        """Whether a lane that is dark both ways has failed, as opposed to not being there."""
        flagged = any(flag.quantity in ("bias", "tx") for flag in self.flags.get(number, ()))
        if enabled or flagged or (self.low_flag_misplaced and number < self.last_lit):
            return True
        # A module that is too hot shuts all its lasers down. A port that is up needs one lit.
        hot = _worst(self._findings(0, WHOLE_MODULE, values)) == "alarm"
        return not self.last_lit and (hot or self.capture.enabled.get(0, False))

    def _findings(
        self, number: int, about: tuple[Quantity | None, ...], values: Mapping[Quantity, float]
    ) -> list[Finding]:
        """The worst that is known of each quantity, and each fault if `about` has None."""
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
