"""Plain tables: one row for each lane at each time."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import cast, get_args

import numpy as np

from lightloom.errors import InputError
from lightloom.formats.cells import BLANKS, ReadOptions, shown
from lightloom.formats.headers import find_header, fold, missing_column
from lightloom.formats.numbers import parse_numbers
from lightloom.formats.sheets import Sheet
from lightloom.formats.table import Table
from lightloom.formats.telemetry.sensors import (
    LANES,
    OF_LINK,
    POSSIBLE,
    Capture,
    Quantity,
    dbm,
    serial_number,
)
from lightloom.formats.telemetry.status import judge_lane
from lightloom.records import Lane, LaneStatus
from lightloom.units import parse_duration


def _with_units(names: str, *units: str) -> tuple[str, ...]:
    return tuple(f"{name}_{unit}" for unit in ("", *units) for name in names.split())


_ELAPSED = ("hours", "days", "minutes", "seconds")
SPELLINGS = {
    "host": ("host_name", "node", "node_name", "server", "device", "switch"),
    "port": ("interface", "ifname", "port_name"),
    "module": ("module_id", "module_name", "transceiver", "unit", "laser"),
    "serial": ("serial_number", "serial_no", "sn", "vendor_sn"),
    "time": ("timestamp", "datetime", "date", *_ELAPSED),
    "lane": ("channel", "lane_number"),
    "bias_ma": _with_units("bias bias_current tx_bias laser_bias laser_bias_current", "ma", "ua"),
    "tx_dbm": _with_units("tx_power tx output_power transmit_power", "dbm", "mw", "uw"),
    "rx_dbm": _with_units("rx_power rx input_power receive_power", "dbm", "mw", "uw"),
    "temperature_c": _with_units("temperature temp module_temperature", "c", "f"),
    "bias_rise_percent": _with_units("bias_rise increase bias_increase", "percent", "pct"),
    "bias_limit_ma": ("bias_high_alarm",),
    "tx_limit_dbm": ("tx_low_alarm",),
    "link_downs": ("link_down_counter", "link_down_count", "link_downed", "link_flaps", "flaps"),
    "pre_fec_ber": ("raw_ber", "raw_physical_ber"),
    "uncorrected_errors": (
        *("uncorrectable_errors", "fec_uncorrectable_blocks", "effective_physical_errors"),
    ),
    "collector": (),
    "status": (),
    "laser_status": (),
    "reason": (),
    "tx_dark": (),
    "other_ports": (),
}
TELEMETRY_COLUMNS = tuple(SPELLINGS)

_READINGS: dict[str, Quantity] = {
    "bias_ma": "bias",
    "tx_dbm": "tx",
    "rx_dbm": "rx",
    "temperature_c": "temperature",
}
MEASURED = ("bias_ma", "tx_dbm", "rx_dbm", "bias_rise_percent", *OF_LINK)
_FLAGGED: dict[str, LaneStatus] = {
    **dict.fromkeys(("alarm", "fault", "faulty", "failed", "critical", "error"), "alarm"),
    **dict.fromkeys(("warning", "warn"), "warning"),
}
# The units that a column may be in, ours first.
_CURRENT, _POWER = ("ma", "ua", "a"), ("dbm", "mw", "uw")
_UNITS = {
    "bias_ma": _CURRENT,
    "bias_limit_ma": _CURRENT,
    "tx_dbm": _POWER,
    "rx_dbm": _POWER,
    "tx_limit_dbm": _POWER,
    "temperature_c": ("c", "f"),
    "bias_rise_percent": ("%", "percent"),
}
_OTHER_SPELLINGS = {"degc": "c", "celsius": "c", "degf": "f", "fahrenheit": "f"}
_UNIT_MARKS = str.maketrans("\N{GREEK SMALL LETTER MU}", "u", "\N{DEGREE SIGN} ")
_CELL_UNIT = re.compile(r"(?<=[\d.,])\s?([^\d.,\s]+)$")
_HEADING_UNIT = re.compile(r"[(\[]([^()\[\]]*)[)\]]$")
_NO_LIGHT = ("-inf", "-infinity", "-\N{INFINITY}")
_MOST_RISE_PERCENT = 10_000


def has_readings(sheets: Sequence[Sheet], options: ReadOptions) -> bool:
    """Whether some row names a column of readings."""
    try:
        header = find_header(sheets, SPELLINGS, options, optional=SPELLINGS)
    except InputError:
        return False
    return not header.positions.keys().isdisjoint(MEASURED)


def parse_table(
    sheets: Sequence[Sheet], options: ReadOptions
) -> tuple[list[Lane], dict[str, int], list[str]]:
    """Return the lanes, the rows left out, and warnings."""
    header = find_header(sheets, SPELLINGS, options, optional=SPELLINGS)
    if not (measured := [name for name in MEASURED if name in header.positions]):
        raise InputError(
            f"{missing_column(header, 'bias_ma')}; "
            "or give the output of ethtool -m, mlxlink -m, gnmic or a switch's transceiver listing"
        )
    table = Table(header, options)
    if "status" in table:
        # A lane that Lightloom wrote out as dark has a status and no number.
        measured.append("status")
    table.skip(np.logical_and.reduce([table.blank(name) for name in measured]), "no reading")
    table.require_rows("readings")
    warnings = []
    lanes = table.whole_numbers("lane", missing=1) if "lane" in table else np.ones(len(table), int)
    if "lane" in table:
        problem = f"is not a lane; count from 1 to at most {LANES.most}"
        table.require((lanes >= 0) & (lanes <= LANES.most), "lane", problem)
        if lanes.min() == 0:
            lanes = lanes + ~table.blank("lane")
            warnings.append(f"{table.name}: lanes count from 0 there, and from 1 here")
    numbers = {name: _numbers(table, name, options) for name in _UNITS}
    of_link = {name: _of_link(table, name) for name in OF_LINK if name in table}
    hosts, ports, modules, serials, collectors = (
        _names(table, name) for name in ("host", "port", "module", "serial", "collector")
    )
    found, said = [], _names(table, "status")
    for row, (lane, time) in enumerate(zip(lanes.tolist(), _times(table), strict=True)):
        where = hosts[row], ports[row], modules[row], serial_number(serials[row])
        capture = Capture(collectors[row] or "table", *where, time)
        for name, quantity in _READINGS.items():
            capture.put(lane, quantity, numbers[name][row])
        for quantity, values in of_link.items():
            capture.put(lane, quantity, values[row])
        # A module that does not measure a quantity has zero for its limit.
        capture.read_limit("bias", ("high", "alarm"), numbers["bias_limit_ma"][row] or None)
        capture.read_limit("tx", ("low", "alarm"), numbers["tx_limit_dbm"][row])
        if flagged := _FLAGGED.get(str(said[row]).lower()):
            capture.fault(lane, f"the status {said[row]}", flagged)
        record, rise = judge_lane(capture, lane), numbers["bias_rise_percent"][row]
        found.append(record if rise is None else replace(record, bias_rise_percent=rise))
    if "status" in table and "laser_status" in table:
        found = _as_judged(table, found)
    return found, table.skipped, warnings


def _as_judged(table: Table, lanes: list[Lane]) -> list[Lane]:
    """Keep the verdicts in a table that Lightloom wrote, which rest on limits that it lacks."""
    for column in ("status", "laser_status"):
        known = np.array([cell.lower() in get_args(LaneStatus) for cell in table.text(column)])
        table.require(known, column, f"is not one of {', '.join(get_args(LaneStatus))}; mend it")
    columns = (_names(table, name) for name in TELEMETRY_COLUMNS[-5:])
    return [
        replace(
            lane,
            status=cast(LaneStatus, str(status).lower()),
            laser_status=cast(LaneStatus, str(laser_status).lower()),
            reason=reason,
            tx_dark=lane.tx_dark or str(dark).lower() == "true",
            other_ports=tuple((others or "").split()),
        )
        for lane, status, laser_status, reason, dark, others in zip(lanes, *columns, strict=True)
    ]


def _names(table: Table, column: str) -> list[str | None]:
    # A column of numbered units comes out of a data frame as 101.0.
    return [re.sub(r"^(\d+)[.,]0$", r"\1", cell) or None for cell in table.names(column)]


def _of_link(table: Table, column: Quantity) -> list[float | None]:
    if column == "pre_fec_ber":
        values = table.shares(column, missing=0).tolist()
    else:
        counts = table.whole_numbers(column, missing=0)
        table.require(counts >= 0, column, "is negative; write a count from 0 up")
        values = counts.tolist()
    return [None if gap else x for x, gap in zip(values, table.blank(column), strict=True)]


def _times(table: Table) -> list[float | None]:
    if "time" not in table or table.blank("time").all():
        return [None] * len(table)
    if (unit := fold(table.heading("time"))) in _ELAPSED:
        seconds = table.numbers("time", math.nan).clip(-1e100, 1e100) * parse_duration(f"1{unit}")
        table.require(~(np.abs(seconds) > 1e11), "time", "is thousands of years; mend it")
    else:
        seconds = table.times("time", math.nan).seconds
    return [None if math.isnan(time) else time for time in seconds.tolist()]


def _unit(text: str) -> str:
    unit = text.casefold().translate(_UNIT_MARKS)
    return _OTHER_SPELLINGS.get(unit, unit)


def _heading_unit(table: Table, column: str) -> str:
    heading, units = table.heading(column), _UNITS[column]
    if bracketed := _HEADING_UNIT.search(heading):
        if _unit(bracketed[1]) not in units:
            raise InputError(
                f"{table.name}, row {table.header.row_number}: the unit in {shown(heading)} "
                f"is not known; write one of {', '.join(units)}"
            )
        return _unit(bracketed[1])
    last_word = _unit(re.split(r"[\W_]", heading)[-1])
    return next(
        (u for u in units if last_word == u or (len(u) > 1 and last_word.endswith(u))), units[0]
    )


def _numbers(table: Table, column: str, options: ReadOptions) -> list[float | None]:
    """A column in our unit. A cell may name its own unit, and a power may be `-inf`."""
    values: list[float | None] = [None] * len(table)
    if column not in table:
        return values
    usual, rows, cells, units = _heading_unit(table, column), [], [], []
    for row, cell in enumerate(table.text(column)):
        if _UNITS[column] is _POWER and _unit(cell).removesuffix("dbm") in _NO_LIGHT:
            values[row] = -math.inf
        elif cell not in BLANKS:
            named = _CELL_UNIT.search(cell)
            known = named if named and _unit(named[1]) in _UNITS[column] else None
            rows.append(row)
            cells.append(cell[: known.start()] if known else cell)
            units.append(_unit(known[1]) if known else usual)
    decimal = options.decimal
    if not decimal and not {"ua", "uw"} & set(units):
        # No reading runs to thousands, so 6,750 mA can only have a decimal comma.
        decimal = "," if any("," in cell for cell in cells) else "."
    separator = table.header.sheet.separator
    parsed = parse_numbers(
        cells, lambda at: table.place(rows[at], column), decimal, separator=separator
    )
    least, most = POSSIBLE[_READINGS[column]] if column in _READINGS else (-100, _MOST_RISE_PERCENT)
    for row, value, unit in zip(rows, parsed.tolist(), units, strict=True):
        converted = values[row] = _converted(value, unit)
        if not least <= converted <= most and not (column == "tx_limit_dbm" and converted < 0):
            table.refuse(row, column, "is impossible; mend it, or give the unit in the heading")
    return values


def _converted(value: float, unit: str) -> float:
    match unit:
        case "mw" | "uw":
            return dbm(value / (1 if unit == "mw" else 1000)) if value >= 0 else math.nan
        case "ua":
            return value / 1000
        case "a":
            return value * 1000
        case "f":
            return (value - 32) / 1.8
        case _:
            return value
