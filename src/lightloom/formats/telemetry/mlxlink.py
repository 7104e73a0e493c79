"""NVIDIA's `mlxlink -m -c`, as text or with `--json`."""

import re
from collections.abc import Mapping

from lightloom.errors import InputError
from lightloom.formats.cells import shown
from lightloom.formats.telemetry.sensors import (
    LANES,
    OF_LINK,
    WHOLE_MODULE,
    Capture,
    Quantity,
    is_raised,
    serial_number,
)

LOOKS_LIKE = re.compile(
    r"^[ \t]*(?:(?:Module|Physical Counters and BER) Info[ \t]*$"
    r"|(?:Bias Current \[mA\]|Temperature \[C\]|Link Down Counter|Raw Physical BER)[ \t]*:)",
    re.MULTILINE,
)

# Each field's quantity, and how many of its units make one of ours.
_FIELDS: dict[str, tuple[Quantity, float]] = {
    "Temperature [C]": ("temperature", 1),
    "Voltage [mV]": ("voltage", 1000),
    "Bias Current [mA]": ("bias", 1),
    "Rx Power Current [dBm]": ("rx", 1),
    "Tx Power Current [dBm]": ("tx", 1),
    "Link Down Counter": ("link_downs", 1),
    "Raw Physical BER": ("pre_fec_ber", 1),
    "Effective Physical Errors": ("uncorrected_errors", 1),
}
_SECTIONS = ("Operational Info", "Module Info", "Physical Counters and BER Info")
# The least rate that the register holds, which stands for no errors.
_NO_ERRORS = "15E-255"
_SERIAL, _STATE, _NO_SIGNAL = "Vendor Serial Number", "Module State", "Rx LOS [per lane]"
_FAULTS = {
    "Tx Fault [per lane]": "a transmitter fault",
    "Module FW Fault": "a firmware fault",
    "DataPath FW Fault": "a fault of the data path's firmware",
}
_LABELS = {*_SECTIONS, *_FIELDS, *_FAULTS, _SERIAL, _STATE, _NO_SIGNAL, "State", "Cable Type"}
_OTHER_READING = re.compile(r"(?:Bias|[RT]x Power).*\[(?:[mu][AW]|dBm)\]")
_READINGS = re.compile(r"([^\[\]]*)(?:\[([^\[\].]*(?:\.\d+)?)\.\.([^\[\]]*)\])?")


def parse_mlxlink_text(text: str, where: str) -> list[Capture]:
    """Read one module, or several printed one after another."""
    modules: list[dict[str, str]] = [{}]
    for line in text.split("\n"):
        label, _, value = (part.strip() for part in line.partition(":"))
        if label == _SECTIONS[0] or label in modules[-1]:
            modules.append({})
        if label in _LABELS or _OTHER_READING.match(label):
            modules[-1][label] = value
    return [_capture(fields, where) for fields in modules if fields.keys() - {*_SECTIONS, "State"}]


def parse_mlxlink_json(document: Mapping[str, object], where: str) -> list[Capture]:
    """Refuse the output of a run that failed: it may hold values that were never read."""
    status = document.get("status")
    if isinstance(status, dict) and status.get("code") not in (0, "0"):
        raise InputError(
            f"{where}: mlxlink failed with status {shown(status.get('code'))}, "
            f"{shown(status.get('message', ''))}; mend that and run it again"
        )
    output: object = document
    for key in ("result", "output"):
        output = output.get(key) if isinstance(output, dict) else None
    parts = [output.get(name) for name in _SECTIONS] if isinstance(output, dict) else []
    if not any(isinstance(part, dict) for part in parts[1:]):
        raise InputError(f"{where}: mlxlink's output has no Module Info; run it with -m -c")
    fields = (field for part in parts if isinstance(part, dict) for field in part.items())
    return [_capture({label: _as_text(value) for label, value in fields}, where)]


def _as_text(value: object) -> str:
    if isinstance(value, dict) and isinstance(value.get("values"), list):
        return ",".join(map(str, value["values"]))
    return str(value)


def _capture(fields: Mapping[str, str], where: str) -> Capture:
    capture = Capture("mlxlink", serial=serial_number(fields.get(_SERIAL)))
    for label, (quantity, scale) in _FIELDS.items():
        text = fields.get(label, "").strip().replace(_NO_ERRORS, "0")
        match = _READINGS.fullmatch(text)
        if not match or (quantity in WHOLE_MODULE + OF_LINK and "," in match[1]):
            capture.doubt(0, label, text)
            continue
        for lane, cell in _by_lane(match[1], f"{where}, {label}"):
            capture.read(lane, quantity, cell, scale)
        for side, cell in (("low", match[2]), ("high", match[3])):
            capture.read_limit(quantity, (side, "alarm"), cell, scale)
    for label, text in fields.items():
        if label not in _FIELDS and _OTHER_READING.match(label) and re.search(r"\d", text):
            capture.doubt(0, label, text)
    for label in (*_FAULTS, _NO_SIGNAL):
        for lane, cell in _by_lane(fields.get(label, ""), f"{where}, {label}"):
            if is_raised(cell) and label == _NO_SIGNAL:
                capture.no_signal(lane)
            elif is_raised(cell):
                capture.fault(lane if "lane" in label else 0, _FAULTS[label])
    capture.describe(fields.get("Cable Type"))
    capture.state(fields.get(_STATE))
    if fields.get("State") == "Disable":
        capture.enabled[0] = False
    return capture


def _by_lane(text: str, place: str) -> list[tuple[int, str]]:
    LANES.check(text.count(",") + 1, place)
    return list(enumerate(text.split(","), 1))
