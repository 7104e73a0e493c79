"""`ethtool -m`, as text or with `--json`, and Junos, whose listing has the same labels."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from lightloom.errors import InputError
from lightloom.formats.telemetry.sensors import (
    LANES,
    WHOLE_MODULE,
    Capture,
    Quantity,
    Severity,
    is_raised,
    lane_number,
    serial_number,
)

LOOKS_LIKE = re.compile(
    r"^[ \t]*(?:Identifier[ \t]+: 0x|Physical interface: "
    r"|(?:Laser (?:tx )?bias current|Module temperature)[^:\n,;]*: )",
    re.MULTILINE | re.IGNORECASE,
)

_QUANTITIES: dict[str, Quantity] = {
    "laser bias current": "bias",
    "laser tx bias current": "bias",
    "laser output power": "tx",
    "laser tx power": "tx",
    "transmit avg optical power": "tx",
    "laser rx power": "rx",
    "laser receiver power": "rx",
    "rx power": "rx",
    "receiver signal average optical power": "rx",
    "receiver signal oma": "rx",
    "rcvr signal avg optical power": "rx",
    "module temperature": "temperature",
    "module voltage": "voltage",
}
_LABEL = re.compile(
    rf"({'|'.join(_QUANTITIES)})(?: (high|low) (alarm|warning)( threshold)?)?"
    r"(?: ?\(chan(?:nel)? (\d+)\))?"
)
_POWER_OR_CURRENT = re.compile(r"(?:\d|inf) ?(?:[mu][AW]|dBm)\b", re.IGNORECASE)
_JUNOS_LANE = re.compile(r"lane (\d+)")
# These follow from what the host sends, or from the light that arrives.
_NO_FAULT = re.compile(r"tx loss of signal|loss of lock|tx data not ready|rx (?:data )?not ready")
# CMIS 5, tables 8-7 and 8-16.
_STATES = {"1": "ModuleLowPwr", "4": "ModulePwrDn", "5": "ModuleFault"}
_CODE = re.compile(r"(?:0x0*)?(\w+)(?: \((.*)\))?")

Line = tuple[str, str, str]
"""A label in lower case, its value, and its place."""


def parse_ethtool(text: str, where: str) -> list[Capture]:
    """Read one module, or several printed one after another."""
    modules: list[list[Line]] = [[]]
    for row, line in enumerate(text.split("\n"), 1):
        label, _, value = " ".join(line.split()).partition(":")
        label = label.lower().strip()
        if label in ("identifier", "physical interface"):
            modules.append([])
        modules[-1].append((label, value.strip(), f"{where}, line {row}"))
    first, *rest = map(_capture, modules)
    return [first, *rest] if first.values or first.flags or first.doubts else rest


def keep_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """ethtool 6.14 gives a reading and its limits the same key, so one would hide the other."""
    return {
        f"{key}_" if isinstance(value, dict) and "high_alarm_threshold" in value else key: value
        for key, value in pairs
    }


def parse_ethtool_json(module: Mapping[str, object], where: str) -> list[Capture]:
    """Read one module of `ethtool --json -m`, whose keys are the labels of the text."""
    return [_capture([(*line, where) for line in _json_lines(module, where)])]


def _json_lines(module: Mapping[str, object], where: str) -> Iterator[tuple[str, str]]:
    for key, value in module.items():
        label = key.replace("_", " ").strip().removesuffix(" measurement")
        unit = " mW" if _QUANTITIES.get(label) in ("tx", "rx") else ""
        if isinstance(value, dict) and label in _QUANTITIES:
            for name, limit in value.items():
                if name.endswith("_threshold"):
                    yield f"{label} {name.replace('_', ' ')}", f"{limit}{unit}"
            value = value.get("values", value.get("value"))
        if isinstance(value, list) and _LABEL.fullmatch(label):
            LANES.check(len(value), where)
            for lane, cell in enumerate(value, 1):
                yield f"{label} (chan {lane})", "" if cell is None else f"{cell}{unit}"
        elif isinstance(value, list) and re.search("bias|power", label):
            yield label, f"{value} {'mA' if 'bias' in label else 'mW'}"
        elif isinstance(value, list):
            yield label, f"[{','.join(map(str, value))}]"
        elif value is not None:
            said = module.get(f"{key}_description")
            yield label, f"{value} ({said})" if said else f"{value}{unit}"


def _capture(lines: list[Line]) -> Capture:
    capture, lane, first_lane = Capture("ethtool"), 0, None
    said: dict[str, str] = {}
    for label, value, place in lines:
        if match := _LABEL.fullmatch(label):
            _note(capture, match, lane_number(match[5] or lane or 1, place), value, place)
        elif heading := _JUNOS_LANE.fullmatch(label):
            # Junos counts lanes from 0.
            first_lane = heading[1] if first_lane is None else first_lane
            lane = lane_number(heading[1], place) + (first_lane == "0")
        elif label == "physical interface":
            capture.collector, capture.port = "junos", value.partition(",")[0] or None
        elif label in (
            "connector",
            "transceiver type",
            "transmitter technology",
            "media interface technology",
        ):
            capture.describe(value)
        elif label == "vendor sn":
            capture.serial = serial_number(value)
        elif label in ("module state", "module fault cause"):
            code = _CODE.fullmatch(value)
            named = _STATES.get(code[1]) if code and label == "module state" else None
            said[label] = named or (code and code[2]) or value
        elif _POWER_OR_CURRENT.search(value) and "threshold" not in label:
            capture.doubt(lane, label, value)
        elif value.startswith("["):
            LANES.check(value.count(",") + 1, place)
            for number, answer in enumerate(value.strip("[] ").split(","), 1):
                if is_raised(answer):
                    _note_flag(capture, number, label)
        elif is_raised(value):
            _note_flag(capture, lane, label)
    if "module state" in said:
        capture.state(said["module state"], said.get("module fault cause"))
    return capture


def _note(capture: Capture, label: re.Match[str], lane: int, value: str, place: str) -> None:
    quantity, side = _QUANTITIES[label[1]], label[2]
    severity: Severity = "alarm" if label[3] == "alarm" else "warning"
    # Power reads `x mW / y dBm`, and temperature `x degrees C / y degrees F`.
    first, _, second = value.replace("- Inf", "-inf").partition(" / ")
    cell = second if second.endswith("dBm") else first
    if label[4]:
        capture.read_limit(quantity, (side, severity), cell)
    elif side:
        if is_raised(value):
            capture.passed(lane, quantity, (side, severity))
    elif (0 if quantity in WHOLE_MODULE else lane, quantity) in capture.values:
        raise InputError(
            f"{place}: a second reading of {label[0]}; "
            "start each module with its Identifier line, or with a line such as '# port: eth0'"
        )
    else:
        capture.read(lane, quantity, cell)


def _note_flag(capture: Capture, lane: int, label: str) -> None:
    """Note a label whose value is yes. Most such labels only say what a module supports."""
    if label.startswith("rx loss of signal"):
        capture.no_signal(lane)
    elif label.startswith(("tx laser disabled", "tx disable")):
        capture.enabled[lane] = False
    elif label == "module low power alarm":
        capture.asleep = True
    elif label.endswith((" fault", " alarm", " warning")) and not _NO_FAULT.search(label):
        mild = label.endswith(" warning") or "adaptive eq" in label
        what = "a transmitter fault" if label == "tx fault" else f"its {label[:80]}"
        capture.fault(lane, what, "warning" if mild else "alarm")
