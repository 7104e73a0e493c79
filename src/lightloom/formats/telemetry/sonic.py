"""SONiC's STATE_DB, with the draft tables for external lasers (ELS), and its command line."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping

from lightloom.errors import InputError
from lightloom.formats.cells import BLANKS, shown
from lightloom.formats.telemetry.sensors import (
    WHOLE_MODULE,
    Bound,
    Capture,
    Quantity,
    is_raised,
    lane_number,
    number,
    serial_number,
)
from lightloom.formats.telemetry.status import judge
from lightloom.formats.times import parse_date
from lightloom.records import EXTERNAL_LASER, LaneStatus

PREFIX = "TRANSCEIVER_"
LOOKS_LIKE = re.compile(
    r"^[ \t]*(Ethernet[\w/-]+):(?: SFP EEPROM .*| Transceiver status .*|[ \t]*)$", re.MULTILINE
)

Row = Mapping[str, object]

# Field names with the lane's number taken out.
_QUANTITIES: dict[str, Quantity] = {
    "txbias": "bias",
    "txpower": "tx",
    "rxpower": "rx",
    "temp": "temperature",
    "temperature": "temperature",
    "vcc": "voltage",
    "voltage": "voltage",
    "laser_bias_current": "bias",
    "laser_bias": "bias",
    "bias": "bias",
    "optical_power": "tx",
}
_FAULTS = {
    "txfault": "a transmitter fault",
    "fault_flag": "a transmitter fault",
    "module_firmware_fault": "a firmware fault",
    "datapath_firmware_fault": "a fault of the data path's firmware",
}
_LANE = re.compile(r"(?<=^[tr]x)(\d+)|(?:_lane)?(?<!\d)(\d+)$")
_BOUND = re.compile(
    r"(.+?)(?:(high|low|h|l)(alarm|warn)(?:ing)?|_(alarm|warn)(?:ing)?_(high|low))(?:_flag)?"
)
_SOUND = re.compile(r"0+|false|ok|unplugged|no (?:alarm|fault|warning).*", re.IGNORECASE)
_LIKE_A_READING = re.compile(r"bias|power|\d ?(?:mA|dBm|mW)")
_STATE_TABLES = ("DOM_SENSOR", "DOM_FLAG", "STATUS", "STATUS_FLAG", "STATUS_SW")
# The command line's labels, less spaces and the lane, where they are not the database's names.
_LABELS = {
    "vendorsn": "serial",
    "txfaultflag": "txfault",
    "txdisablestatus": "txdisable",
    "rxlossofsignalflag": "rxlos",
    "currentmodulestate": "module_state",
    "reasonofenteringthemodulefaultstate": "module_fault_cause",
    "modulefirmwarefault": "module_firmware_fault",
    "datapathfirmwarefault": "datapath_firmware_fault",
    "cmisstate(sw)": "cmis_state",
    "laneenable": "enable",
    "faultcode": "fault_code",
    "warningcode": "warning_code",
    "lanebias": "txbias",
    "lanepower": "txpower",
}
_LABEL_LANE = re.compile(r"(?:\(lane|on(?:media|host)?lane)?(\d+)\)?")


def parse_sonic(document: Mapping[str, object], where: str) -> list[Capture]:
    """Read each port's transceiver, and each external laser once, however many ports it feeds."""
    ports: defaultdict[str, dict[str, dict[str, object]]] = defaultdict(dict)
    for key, row in document.items():
        table, bar, port = key.removeprefix(PREFIX).partition("|")
        if key.startswith(PREFIX) and bar:
            for name, cell in _unwrapped(row, f"{where}, {shown(key)}").items():
                # Some platforms keep an external laser's fields in the transceiver's own rows.
                kind = "ELS_" if name.startswith("els_") and "ELS_" not in table else ""
                ports[port].setdefault(kind + table, {})[name.removeprefix("els_")] = cell
    captures = []
    lasers: dict[object, Capture] = {}
    for port in sorted(ports, key=lambda name: (len(name), name)):
        tables, place = ports[port], f"{where}, {shown(port)}"
        module, laser = (_capture(tables, kind, port, place) for kind in ("", "ELS_"))
        if "DOM_SENSOR" in tables or module.flags:
            captures.append(module)
        if "ELS_DOM_SENSOR" in tables or laser.flags:
            laser.module = EXTERNAL_LASER + port
            # Without a serial, only its identical readings tell that a laser is shared.
            first = lasers.setdefault(laser.serial or frozenset(laser.values.items()), laser)
            if first is laser or _shows_another_fault(laser, first):
                captures.append(laser)
            else:
                first.other_ports += (port,)
                first.values = laser.values | first.values
                first.enabled = laser.enabled | first.enabled
                first.flags += [flag for flag in laser.flags if flag not in first.flags]
                first.doubts += [doubt for doubt in laser.doubts if doubt not in first.doubts]
    return captures


def _shows_another_fault(laser: Capture, first: Capture) -> bool:
    """A port may read another bank of the lasers, whose lanes have the same numbers."""
    if laser.values == first.values:
        return False
    known = {lane.lane: lane.status for lane in judge(first)[0]}
    return any(
        lane.status not in ("ok", known.get(lane.lane, lane.status)) for lane in judge(laser)[0]
    )


def parse_sonic_text(text: str, where: str) -> list[Capture]:
    """Read `show interfaces transceiver eeprom --dom`, and `status` if it is there too."""
    dumps: list[defaultdict[str, dict[str, str]]] = [defaultdict(dict)]
    pieces = LOOKS_LIKE.split(text)
    for port, body in zip(pieces[1::2], pieces[2::2], strict=True):
        fields = dict(_field(line) for line in body.split("\n") if ":" in line)
        fields = {key: cell for key, cell in fields.items() if key[1]}
        if any(name in dumps[-1].get(f"{PREFIX}{table}|{port}", ()) for table, name in fields):
            dumps.append(defaultdict(dict))
        if fields:
            dumps[-1].setdefault(f"{PREFIX}DOM_SENSOR|{port}", {})
        for (table, name), cell in fields.items():
            dumps[-1][f"{PREFIX}{table}|{port}"][name] = cell
    return [capture for dump in dumps for capture in parse_sonic(dump, where)]


def _field(line: str) -> tuple[tuple[str, str], str]:
    """The table and field that a line shows, and its value. The field is empty if none is read."""
    label, _, cell = line.partition(":")
    label = "".join(label.lower().split())
    kind, label = "els_" * label.startswith("els"), label.removeprefix("els")
    lane = found[1] if (found := _LABEL_LANE.search(label)) else ""
    stem = _LABEL_LANE.sub("", label)
    name = _LABELS.get(stem, stem.removesuffix("flag"))
    if name == "serial":
        return ("INFO", kind + name), cell.strip()
    if name in _QUANTITIES or (lane and cell.rstrip().endswith(("mA", "dBm", "mW"))):
        # A module with one lane does not number it.
        lane = lane or ("" if _QUANTITIES[name] in WHOLE_MODULE else "1")
        return ("DOM_SENSOR", kind + name + lane), cell.strip()
    if stem in _LABELS or _BOUND.fullmatch(name):
        table = "STATUS" if stem in _LABELS or stem.endswith("flag") else "DOM_THRESHOLD"
        return (table, kind + name + lane), cell.strip()
    return ("", ""), ""


def _unwrapped(row: object, place: str) -> Row:
    """`redis-dump` wraps a row, and its `expireat` less its `ttl` is the time of the dump."""
    if isinstance(row, dict) and isinstance(fields := row.get("value"), dict):
        expiry, life = (number(row.get(key), f"{place}, {key}") for key in ("expireat", "ttl"))
        known = expiry is not None and life is not None and 0 < expiry - life < 1e11
        return {**fields, "dumped": (expiry or 0) - (life or 0) if known else None}
    if not isinstance(row, dict):
        raise InputError(f"{place}: not a row of fields; dump STATE_DB again as JSON")
    return row


def _capture(tables: Mapping[str, Row], kind: str, port: str, place: str) -> Capture:
    sensors, info = tables.get(f"{kind}DOM_SENSOR", {}), tables.get(f"{kind}INFO", {})
    serial = serial_number(info.get("serial", info.get("serialnum")))
    capture = Capture("sonic", port=port, serial=serial, time=_time(sensors, place))
    capture.describe(*info.values())
    for name, cell in sensors.items():
        stem, lane = _split(name, place)
        quantity = _QUANTITIES.get(stem)
        # A lane's own voltage is the drop across its laser, which the supply's limits do not fit.
        if quantity and (quantity in WHOLE_MODULE) == (lane == 0):
            capture.read(lane, quantity, cell)
        elif lane and _LIKE_A_READING.search(f"{stem} {cell}") and not _BOUND.fullmatch(stem):
            capture.doubt(lane, name, cell)
    if kind and (0, "temperature") not in capture.values:
        capture.read(0, "temperature", sensors.get("laser_temperature"))
    # Older releases keep the limits in the sensors' row.
    for name, cell in (*sensors.items(), *tables.get(f"{kind}DOM_THRESHOLD", {}).items()):
        quantity, bound = _bound(_split(name, place)[0])
        if quantity and bound and str(cell).lower() not in ("true", "false"):
            capture.read_limit(quantity, bound, cell)
    for table in _STATE_TABLES:
        for name, cell in (row := tables.get(kind + table, {})).items():
            if name == "module_state":
                capture.state(cell, row.get("module_fault_cause"))
            elif table != "DOM_SENSOR" or str(cell).lower() == "true":
                _note_state(capture, *_split(name, place), str(cell).strip())
    return capture


def _note_state(capture: Capture, stem: str, lane: int, cell: str) -> None:
    quantity, bound = _bound(stem)
    if cell in BLANKS:
        return
    if stem in ("enable", "lane_enable"):
        capture.enabled[lane] = is_raised(cell)
    elif stem in ("error", "fault_code", "warning_code") and not _SOUND.fullmatch(cell):
        status: LaneStatus = "warning" if stem == "warning_code" else "alarm"
        capture.fault(lane, f"the {stem.replace('_', ' ')} {shown(cell)}", status)
    elif (stem, cell) == ("cmis_state", "FAILED"):
        capture.fault(0, "a failure to start")
    elif not is_raised(cell):
        return
    elif stem == "txdisable":
        capture.enabled[lane] = False
    elif stem == "rxlos":
        capture.no_signal(lane)
    elif stem in _FAULTS:
        capture.fault(lane, _FAULTS[stem])
    elif stem == "warning_flag":
        capture.fault(lane, "a warning", "warning")
    elif quantity and bound:
        capture.passed(lane, quantity, bound)
    elif bound:
        capture.fault(lane, stem[:80], bound[1])


def _split(name: str, place: str) -> tuple[str, int]:
    """Part `tx3bias` into `txbias` and 3. A field of the whole module has lane 0."""
    name = name.lower()
    if not (match := _LANE.search(name)):
        return name, 0
    return name[: match.start()] + name[match.end() :], lane_number(match[1] or match[2], place)


def _bound(stem: str) -> tuple[Quantity | None, Bound | None]:
    """The limit that a field names, and its quantity if that is one which is read."""
    if not (match := _BOUND.fullmatch(stem)):
        return None, None
    side = "high" if (match[2] or match[5]).startswith("h") else "low"
    return _QUANTITIES.get(match[1]), (side, "alarm" if "alarm" in match.group(3, 4) else "warning")


def _time(sensors: Row, place: str) -> float | None:
    """`last_update_time` is in UTC."""
    written = str(sensors.get("last_update_time")).strip()
    if written in BLANKS:
        dumped = sensors.get("dumped")
        return dumped if isinstance(dumped, float) and math.isfinite(dumped) else None
    return parse_date(written, f"{place}, last_update_time")
