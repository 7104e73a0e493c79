"""What every format is read into: a module's readings, limits, flags and state."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, get_args

from lightloom import limits
from lightloom.formats.cells import BLANKS, refuse, shown
from lightloom.records import Lane, LaneStatus

OfLink = Literal["link_downs", "pre_fec_ber", "uncorrected_errors"]
Quantity = Literal["bias", "tx", "rx", "temperature", "voltage", OfLink]
Severity = Literal["alarm", "warning"]
Bound = tuple[str, Severity]
"""`low` or `high`, and how bad it is to pass."""

LANES = limits.Limit("lanes in a module", 256)
# Collectors write no light as -inf, -99 or -40 dBm, which is one count of the sensor.
NO_LIGHT_DBM = -40.0
# EOS and IOS go no lower than this.
SWITCH_FLOOR_DBM = -30.0
POSSIBLE: dict[Quantity, tuple[float, float]] = {
    "bias": (0.0, 10_000.0),
    "tx": (-math.inf, 40.0),
    "rx": (-math.inf, 40.0),
    "temperature": (-273.0, 300.0),
    "voltage": (0.0, 100.0),
    "link_downs": (0.0, 2.0**63),
    "pre_fec_ber": (0.0, 1.0),
    "uncorrected_errors": (0.0, 2.0**63),
}
NAMES: dict[Quantity, tuple[str, str]] = {
    "bias": ("bias", "mA"),
    "tx": ("transmit power", "dBm"),
    "rx": ("receive power", "dBm"),
    "temperature": ("temperature", "C"),
    "voltage": ("voltage", "V"),
    "link_downs": ("count of link-downs", ""),
    "pre_fec_ber": ("error rate", ""),
    "uncorrected_errors": ("count of uncorrected errors", ""),
}
_NUMBER = re.compile(r"(?is)([-+]?(?:inf(?:inity)?|(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?)) ?(.*)")
_NO_SERIAL = re.compile(r"[0\s.?_*-]*|unspecified|not available", re.IGNORECASE)
_COPPER = re.compile(r"copper|passive|twinax|\bCR\d?\b", re.IGNORECASE)
_LONG_UNITS = {"degrees C": "C", "Volts": "V"}
WHOLE_MODULE: tuple[Quantity, ...] = ("temperature", "voltage")
OF_LINK: tuple[Quantity, ...] = get_args(OfLink)


class ModuleFlag(NamedTuple):
    """What a module has raised. A fault has no `quantity`, and no reading disproves it."""

    lane: int
    status: LaneStatus
    what: str
    quantity: Quantity | None = None
    bound: Bound | None = None


@dataclass(frozen=True, slots=True)
class Origin:
    """Where and when a capture was taken, for formats that do not say."""

    host: str | None = None
    port: str | None = None
    time: float | None = None


@dataclass(slots=True)
class Capture:
    """One module at one time. Values and flags go by lane, and lane 0 is the whole module."""

    collector: str
    host: str | None = None
    port: str | None = None
    module: str | None = None
    serial: str | None = None
    time: float | None = None
    other_ports: tuple[str, ...] = ()
    values: dict[tuple[int, Quantity], float] = field(default_factory=dict)
    limits: dict[Quantity, dict[Bound, float]] = field(default_factory=dict)
    flags: list[ModuleFlag] = field(default_factory=list)
    enabled: dict[int, bool] = field(default_factory=dict)
    """The lanes that are known to be switched on, or off. Lane 0 is the port."""
    asleep: bool = False
    """In its low-power state, in which a module is dark on purpose."""
    copper: bool = False
    """A cable with no sensors, which may read as zeros."""
    doubts: list[tuple[int | None, str]] = field(default_factory=list)
    """What was there and not understood, with the lane whose health it leaves open."""

    def put(self, lane: int, quantity: Quantity, value: float | None) -> None:
        if value is not None:
            self.values[lane, quantity] = value

    def read(self, lane: int, quantity: Quantity, cell: object, scale: float = 1) -> None:
        """Note a reading as a device wrote it. `scale` of its units make one of ours."""
        lane = 0 if quantity in WHOLE_MODULE + OF_LINK else lane
        self.put(lane, quantity, self._value(lane, quantity, cell, scale))

    def read_limit(self, quantity: Quantity, bound: Bound, cell: object, scale: float = 1) -> None:
        """Note a limit as a device wrote it."""
        if (value := self._value(None, quantity, cell, scale)) is not None:
            self.limits.setdefault(quantity, {})[bound] = value

    def _value(
        self, lane: int | None, quantity: Quantity, cell: object, scale: float
    ) -> float | None:
        text = "" if cell is None else str(cell).strip()
        if text in BLANKS:
            return None
        if match := _NUMBER.fullmatch(text):
            if _LONG_UNITS.get(match[2], match[2]) in ("", NAMES[quantity][1]):
                return float(match[1]) / scale
            if match[2] == "mW" and quantity in ("tx", "rx") and float(match[1]) >= 0:
                return dbm(float(match[1]))
        self.doubt(lane, NAMES[quantity][0] + " limit" * (lane is None), text)
        return None

    def describe(self, *words: object) -> None:
        """Note what the module says that it is."""
        self.copper = self.copper or any(_COPPER.search(str(word)) for word in words)

    def doubt(self, lane: int | None, label: str, cell: object) -> None:
        self.doubts.append((lane, f"{label[:80]} {shown(cell)} is not understood"))

    def fault(self, lane: int, what: str, status: LaneStatus = "alarm") -> None:
        self.flags.append(ModuleFlag(lane, status, what))

    def passed(self, lane: int, quantity: Quantity, bound: Bound) -> None:
        """Note the flag that a reading has passed one of the module's limits."""
        what = f"a {bound[0]} {NAMES[quantity][0]} {bound[1]}"
        lane = 0 if quantity in WHOLE_MODULE else lane
        self.flags.append(ModuleFlag(lane, bound[1], what, quantity, bound))

    def no_signal(self, lane: int) -> None:
        self.flags.append(ModuleFlag(lane, "no_light", "loss of signal", "rx", ("low", "warning")))

    def state(self, state: object, cause: object = None) -> None:
        """Note the state of a CMIS module, such as `ModuleReady`, and the cause of a fault."""
        self.asleep = bool(re.search("low ?p(?:owe|w)r|pwr ?dn", str(state), re.IGNORECASE))
        if "fault" in str(state).lower():
            known = cause and not re.match("no fault|none|n/a|reserved", str(cause), re.IGNORECASE)
            self.fault(0, "a module fault" + (f" ({str(cause)[:80]})" if known else ""))


def placed(lanes: Iterable[Lane], origin: Origin, fallback: str) -> list[Lane]:
    """Fill in what `origin` knows, and give every module a name."""
    filled = []
    for lane in lanes:
        host, port = lane.host or origin.host, lane.port or origin.port
        time = origin.time if lane.time is None else lane.time
        module = lane.module or port or lane.serial or host or fallback
        filled.append(replace(lane, host=host, port=port, time=time, module=module))
    return filled


def number(cell: object, place: str) -> float | None:
    """A number that places a capture, such as its time; None if the device gave none."""
    text = "" if cell is None else str(cell).strip()
    if text in BLANKS:
        return None
    if not (match := _NUMBER.fullmatch(text)) or match[2]:
        refuse(place, text, "is not a number; capture the module again")
    return float(match[1])


def is_raised(cell: object) -> bool:
    """Whether a flag is set, in any tool's spelling."""
    return str(cell).strip().lower() in ("true", "on", "yes", "1")


def lane_number(digits: object, place: str) -> int:
    """A lane's number as a device wrote it."""
    if not re.fullmatch("[0-9]{1,9}", str(digits)):
        refuse(place, digits, "is not a lane; capture the module again")
    LANES.check(lane := int(str(digits)), place)
    return lane


def serial_number(cell: object) -> str | None:
    """A serial number, or None for the blanks and zeros of a module that has none."""
    text = "" if cell is None else str(cell).strip()
    return None if text in BLANKS or _NO_SERIAL.fullmatch(text) else text


def dbm(milliwatts: float) -> float:
    return 10 * math.log10(milliwatts) if milliwatts > 0 else -math.inf
