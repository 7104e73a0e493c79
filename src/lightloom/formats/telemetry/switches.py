"""`show interfaces transceiver` on Arista's EOS and Cisco's IOS, IOS XE and NX-OS.

EOS and IOS rule their tables, so one reader takes the columns from the headings, whatever their
order. NX-OS prints a block for each lane.
"""

import re
from collections.abc import Mapping

from lightloom.formats.cells import BLANKS
from lightloom.formats.telemetry.ports import join_lanes
from lightloom.formats.telemetry.sensors import (
    SWITCH_FLOOR_DBM,
    WHOLE_MODULE,
    Bound,
    Capture,
    ModuleFlag,
    Quantity,
    lane_number,
    serial_number,
)

RULED = re.compile(r"^[ \t]*+Port[ \t]++(?:(?:Lane|Channel)[ \t]++)?\(.*+\n\s*+---", re.MULTILINE)
NXOS = re.compile(
    r"^[ \t]*+(?:transceiver is (?:not )?present|SFP (?:Detail )?Diagnostics)", re.MULTILINE
)

# What a heading or a label holds: the first pattern that it has decides.
_QUANTITIES: dict[str, Quantity] = {
    "temp": "temperature",
    "volt": "voltage",
    "current": "bias",
    "tx ?power|transmit power": "tx",
    "rx ?power|receive power": "rx",
}
_MARKS: dict[str, Bound] = {
    "++": ("high", "alarm"),
    "--": ("low", "alarm"),
    "+": ("high", "warning"),
    "-": ("low", "warning"),
}
_BOUND = re.compile(r"(high|low) ?(alarm|warn)", re.IGNORECASE)
_PORT = re.compile(r"[A-Za-z][A-Za-z-]*\d[\d/:.]*")
_OTHER_COMMAND = re.compile(r"[#>] ?sh|^\s*(?:Port|Interface) |\d is [a-z]")
# A value, what the converter read if that differs, a unit, and a mark for a limit that is passed.
_CELL = re.compile(
    r"((?:\d+ days?, )?\S+?)(?: *\([-\d. ]*\))?"
    r"(?: +(?:C|V|W|mA|dBm|ago))?(?: *(\+\+?|--?))?(?: +|$)"
)
_NXOS_PORT = re.compile(rf"({_PORT.pattern})(?: sfp is .*)?")
_NXOS_ROW = re.compile(
    r"(?:Optical )?(Temperature|Voltage|Current|[TR]x Power)[ :]++(?!Alarms)(.+)"
)
_NXOS_NOTE = re.compile(r"(serial number is|lane number|\w+ fault count)[ :=]*(\S*).*", re.I)
_EOS_KEYS: dict[str, Quantity] = {
    "temperature": "temperature",
    "voltage": "voltage",
    "txBias": "bias",
    "txPower": "tx",
    "rxPower": "rx",
}
_LONGEST_LINE = 400

Cell = tuple[str, str]


def parse_ruled(text: str, where: str) -> list[Capture]:
    """Read the summary, or the `detail` form, which has a table for each quantity."""
    lines = [line[:_LONGEST_LINE].expandtabs() for line in text.split("\n") if line.strip()]
    captures: list[Capture] = []
    latest: dict[str, Capture] = {}
    headings: list[str] = []
    for at, line in enumerate(lines):
        if at and line.lstrip().startswith("---"):
            ours = RULED.match(f"{lines[at - 1]}\n{line}")
            headings = _headings(lines[max(at - 3, 0) : at], line) if ours else []
        elif _OTHER_COMMAND.search(line):
            headings = []
        elif headings and _PORT.fullmatch(port := line.split()[0]):
            cells = _cells(line)
            row = dict(zip(headings, cells, strict=False))
            given = row.get("lane", row.get("channel", ("", "")))[0]
            lane = max(lane_number(given, where), 1) if given.isdigit() else 1
            if port not in latest or _has_already(latest[port], lane, headings):
                captures.append(Capture("switch", port=port))
                latest[port] = captures[-1]
            if len(cells) == len(headings):
                _note_row(latest[port], lane, row)
            else:
                latest[port].doubt(lane, "the row", " ".join(line.split()))
    return join_lanes(captures)


def _headings(above: list[str], ruler: str) -> list[str]:
    """Join the words that stand over each run of dashes. Only the last line starts over `Port`."""
    runs = [run.span() for run in re.finditer("-+", ruler)]
    headings = [""] * len(runs)
    for line in above:
        if line is above[-1] or not line[: runs[0][0] + 4].strip():
            for word in re.finditer(r"\S+", line):
                overlaps = [min(end, word.end()) - max(start, word.start()) for start, end in runs]
                headings[overlaps.index(max(overlaps))] += f" {word[0].lower()}"
    return [heading.strip() for heading in headings]


def _cells(line: str) -> list[Cell]:
    return _CELL.findall(" ".join(line.split()))


def _quantity(heading: str) -> Quantity | None:
    if _BOUND.search(heading):
        return None
    return next((name for key, name in _QUANTITIES.items() if re.search(key, heading)), None)


def _bound(heading: str) -> Bound | None:
    if not (match := _BOUND.search(heading)):
        return None
    return match[1].lower(), "alarm" if match[2].lower() == "alarm" else "warning"


def _has_already(capture: Capture, lane: int, headings: list[str]) -> bool:
    quantities = set(map(_quantity, headings)) - {None}
    return any(
        (0 if name in WHOLE_MODULE else lane, name) in capture.values
        for name in quantities - set(WHOLE_MODULE) or (quantities if lane == 1 else ())
    )


def _note_row(capture: Capture, lane: int, row: Mapping[str, Cell]) -> None:
    """A limit is of the reading to its left."""
    quantity = None
    for heading, (value, mark) in row.items():
        if (bound := _bound(heading)) and quantity:
            capture.read_limit(quantity, bound, value)
        elif quantity := _quantity(heading):
            _note(capture, lane, quantity, _in(value, "mW" * ("(mw)" in heading)), mark)
        elif re.search(r"\((?:dbm|ma)\)", heading):
            capture.doubt(lane, heading, value)


def _note(capture: Capture, lane: int, quantity: Quantity, value: object, mark: str = "") -> None:
    capture.read(lane, quantity, value)
    reading = capture.values.get((lane, quantity))
    if mark and reading is None and quantity in ("bias", "tx"):
        capture.fault(lane, "a reading that is out of its range", _MARKS[mark][1])
    elif mark:
        capture.passed(lane, quantity, _MARKS[mark])
    if quantity in ("tx", "rx") and reading == SWITCH_FLOOR_DBM:
        capture.flags.append(ModuleFlag(lane, "no_light", "no light", quantity, ("low", "warning")))


def parse_nxos(text: str, where: str) -> list[Capture]:
    """Read `show interface transceiver details`."""
    captures, lane = [Capture("switch")], 1
    for line in (line.strip()[:_LONGEST_LINE] for line in text.split("\n")):
        capture = captures[-1]
        if port := _NXOS_PORT.fullmatch(line):
            captures.append(Capture("switch", port=port[1]))
            lane = 1
        elif line.startswith("type is "):
            capture.describe(line)
        elif line.endswith("is not present"):
            captures[-1] = Capture("switch")
        elif note := _NXOS_NOTE.fullmatch(line):
            if note[1].lower() == "serial number is":
                capture.serial = serial_number(note[2])
            elif note[1].lower() == "lane number":
                lane = max(lane_number(note[2], where), 1)
            elif note[2].strip("0"):
                capture.fault(lane, f"a count of {note[2][:20]} transmitter faults", "warning")
        elif (row := _NXOS_ROW.fullmatch(line)) and (quantity := _quantity(row[1].lower())):
            (value, mark), *limits = _cells(row[2])
            _note(capture, lane, quantity, value, mark)
            if len(limits) == len(_MARKS):
                # The columns are in the order of _MARKS.
                for bound, (limit, _) in zip(_MARKS.values(), limits, strict=True):
                    capture.read_limit(quantity, bound, limit)
            elif limits:
                capture.doubt(lane, "the row", " ".join(line.split()))
    return [capture for capture in captures if capture.port or capture.values]


def parse_eos_json(document: Mapping[str, Mapping[str, object]], where: str) -> list[Capture]:
    """Read `show interfaces transceiver`, with `detail` or `dom`. An empty port has no fields."""
    captures = []
    for port, fields in document["interfaces"].items():
        capture = Capture("switch", port=port)
        if not isinstance(fields, dict) or fields.keys() <= {"displayName"}:
            continue
        capture.serial = serial_number(fields.get("vendorSn"))
        capture.describe(fields.get("mediaType"))
        if isinstance(time := fields.get("updateTime"), int | float) and 1e9 < time < 1e11:
            capture.time = float(time)
        for key, quantity in _EOS_KEYS.items():
            parameter = _part(_part(fields, "parameters"), key)
            unit = parameter.get("unit") or ""
            channels = _part(parameter, "channels") or {"-": fields.get(key)}
            for channel, value in channels.items():
                # `-` is the whole module, or its only lane.
                if value is not None and (channel != "-" or len(channels) == 1):
                    lane = 1 if channel == "-" else lane_number(channel, where) + ("0" in channels)
                    _note(capture, lane, quantity, _in(value, unit))
            limits = _part(parameter, "threshold") or _part(_part(fields, "details"), key)
            for name, limit in limits.items():
                if _BOUND.fullmatch(name) and (bound := _bound(name)):
                    capture.read_limit(quantity, bound, _in(limit, unit))
        captures.append(capture)
    return join_lanes(captures)


def _in(value: object, unit: object) -> object:
    return value if value is None or str(value) in BLANKS else f"{value} {unit}"


def _part(fields: Mapping[str, object], key: str) -> Mapping[str, object]:
    return part if isinstance(part := fields.get(key), dict) else {}
