"""Tell the formats apart, and split a log into its captures.

Lines such as `# host: node7`, `# port: eth0` and `# time: 2026-03-01T12:00Z` place the capture
below them, and each holds until it is given again.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import PurePath
from typing import Any

from lightloom import limits
from lightloom.errors import InputError
from lightloom.formats.bad_records import BadRecords
from lightloom.formats.cells import DEFAULT_OPTIONS, ReadOptions, plain, refuse, shown
from lightloom.formats.documents import is_json, parse_json_stream
from lightloom.formats.numbers import is_number
from lightloom.formats.sheets import Sheet, text_sheets
from lightloom.formats.sources import Source, open_sheets
from lightloom.formats.telemetry import ethtool, exporters, mlxlink, sonic, switches
from lightloom.formats.telemetry.openconfig import parse_openconfig
from lightloom.formats.telemetry.ports import shut_in_json, shut_in_text, switch_off
from lightloom.formats.telemetry.sensors import Capture, Origin, placed
from lightloom.formats.telemetry.status import judge
from lightloom.formats.telemetry.tables import has_readings, parse_table
from lightloom.formats.times import parse_date
from lightloom.records import Lane
from lightloom.units import parse_duration

_RECORD_CELLS = limits.Limit("records times keys in JSON telemetry", 20_000_000)
_NOWHERE = Origin()
STAMP = re.compile(r"^#[ \t]*(host|port|time)[ \t]*[:=](.*)\n?", re.MULTILINE | re.IGNORECASE)
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
# What a tool prints in place of a module. Error lines that follow one another are of one port.
_FAILURE = re.compile(
    r"(?:^[ \t]*+(?:Cannot get module EEPROM|netlink error|-E- ).*+\n?)++"
    r"|^[ \t]*+(?P<hex>Offset[ \t]++Values?)[ \t]*$",
    re.MULTILINE | re.IGNORECASE,
)
_FAILED = "capture that failed"
_MOST_WARNINGS = 20
_LATEST_S = 1e11


_TextReader = Callable[[str, str], list[Capture]]
_TEXT_READERS: list[tuple[re.Pattern[str], _TextReader]] = [
    (exporters.LOOKS_LIKE, exporters.parse_exposition),
    (mlxlink.LOOKS_LIKE, mlxlink.parse_mlxlink_text),
    (ethtool.LOOKS_LIKE, ethtool.parse_ethtool),
    (switches.NXOS, switches.parse_nxos),
    (switches.RULED, switches.parse_ruled),
    (sonic.LOOKS_LIKE, sonic.parse_sonic_text),
]


@dataclass(slots=True)
class Telemetry:
    """Lanes in the source's order, and how many rows or modules were left out for each reason."""

    lanes: list[Lane] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)


def read_telemetry_source(
    source: Source, options: ReadOptions = DEFAULT_OPTIONS, origin: Origin = _NOWHERE
) -> Telemetry:
    """Read a file of any format, or a table in memory."""
    sheets = open_sheets(source, options.decimal, exporters.is_exposition)
    text = sheets[0].text
    if is_json(text) or STAMP.search(text) or is_capture(plain(_COLOUR.sub("", text))):
        return parse_telemetry(text, sheets[0].name, options, origin)
    log = _Log(options, PurePath(sheets[0].name).stem)
    log.add_table(sheets, origin)
    return log.found


def parse_telemetry(
    text: str,
    where: str = "the telemetry",
    options: ReadOptions = DEFAULT_OPTIONS,
    origin: Origin = _NOWHERE,
) -> Telemetry:
    """Read text of any format. `where` names it in messages."""
    limits.DOCUMENT_BYTES.check(len(text), where)
    text = plain(_COLOUR.sub("", text))
    blocks = list(_blocks(text, where, origin, options))
    if not blocks:
        raise InputError(f"{where}: empty; give a capture or a table of readings")
    log = _Log(options, PurePath(where).stem)
    for body, name, block_origin in blocks:
        log.add_text(body, name, block_origin, alone=len(blocks) == 1)
    return log.finished(where)


def parse_time(value: str | float, what: str, date_format: str | None = None) -> float:
    """Seconds, from a date, a number of seconds, or a length of time such as `2000h`."""
    text = str(value).strip()
    try:
        seconds = parse_duration(text, what)
    except InputError:
        seconds = math.inf if is_number(text) else parse_date(text, what, date_format)
    if not seconds <= _LATEST_S:
        refuse(what, text, "is out of range; give a date, or seconds from 0 up")
    return seconds


def _blocks(
    text: str, where: str, origin: Origin, options: ReadOptions
) -> Iterator[tuple[str, str, Origin]]:
    """Yield each capture's text, its name in messages, and its origin."""
    start, line, owed = 0, 1, False
    for stamp in (*STAMP.finditer(text), None):
        body = text[start : stamp.start() if stamp else len(text)]
        name = where if line == 1 else f"{where}, capture below line {line - 1}"
        next_port = stamp is not None and stamp[1].lower() == "port"
        if any(row.strip() and not row.startswith("#") for row in body.split("\n")):
            yield body, name, origin
            owed = False
        elif owed and (next_port or not stamp):
            # The tool wrote only to its standard error.
            yield "", name, origin
        owed |= next_port
        if stamp:
            line += body.count("\n")
            origin = stamped(origin, stamp[1].lower(), stamp[2], f"{where}, line {line}", options)
            start, line = stamp.end(), line + 1


def stamped(origin: Origin, key: str, value: object, place: str, options: ReadOptions) -> Origin:
    """`origin` with its `host`, `port` or `time` as a stamp gives it."""
    text = str(value).strip()
    if key == "time":
        return replace(origin, time=parse_time(text, f"{place}, time", options.date_format))
    return (
        replace(origin, host=text or None) if key == "host" else replace(origin, port=text or None)
    )


def is_capture(text: str) -> bool:
    """Whether it is a tool's output as text, as opposed to a table or JSON."""
    return bool(_FAILURE.search(text)) or any(look.search(text) for look, _ in _TEXT_READERS)


class _Log:
    """Gathers the captures and tables of one source, and counts the captures that are bad."""

    def __init__(self, options: ReadOptions, name: str) -> None:
        self.found = Telemetry()
        self._options, self._name = options, name
        self._bad, self._good = BadRecords(), 0

    def finished(self, where: str) -> Telemetry:
        found = self.found
        found.skipped += self._bad.check(self._good)
        if not self._good:
            found.warnings.append(f"{where}: no module there reports optical readings")
        if (more := len(found.warnings) - _MOST_WARNINGS) > 0:
            found.warnings[_MOST_WARNINGS:] = [f"{where}: {more:,} more warnings of this kind"]
        return found

    def add_table(self, sheets: Sequence[Sheet], origin: Origin) -> None:
        lanes, skipped, warnings = parse_table(sheets, self._options)
        self.found.lanes += placed(lanes, origin, self._name)
        self.found.skipped.update(skipped)
        self.found.warnings += warnings
        self._good += 1

    def add_text(self, text: str, where: str, origin: Origin, alone: bool) -> None:
        failures = list(_FAILURE.finditer(text))
        rest = _FAILURE.sub("", text) if failures else text
        reader = next((read for look, read in _TEXT_READERS if look.search(text)), None)
        if is_json(rest):
            self._add_json(rest, where, origin, alone)
        elif reader:
            captures = self._tried(partial(reader, text, where))
            switch_off(captures, shut_in_text(text))
            self._add_captures(captures, where, origin)
        elif not failures:
            sheets = text_sheets(where, text, self._options.decimal)
            if text and (alone or has_readings(sheets, self._options)):
                self.add_table(sheets, origin)
            else:
                self._bad.add(
                    _FAILED, f"{where}: {shown(text.strip())} is no capture; take it again"
                )
        for failure in failures:
            if failure["hex"]:
                problem = "the module is dumped as hex; use a newer ethtool, without 'hex on'"
                self._bad.add("module dumped as hex", f"{where}: {problem}")
            else:
                said = failure[0].strip().partition("\n")[0][:200]
                self._bad.add(_FAILED, f"{where}: the capture failed with {said!r}; take it again")

    def _add_json(self, text: str, where: str, origin: Origin, alone: bool) -> None:
        pairs = ethtool.keep_repeated_keys if '"identifier"' in text else None
        try:
            documents = parse_json_stream(text, where, pairs=pairs)
        except InputError as error:
            if alone:
                raise
            return self._bad.add(_FAILED, error)
        items: list[object] = []
        for document in documents:
            if isinstance(document, dict) and len(documents) == 1:
                for key in ("host", "port", "time"):
                    if isinstance(value := document.get(key), str | int | float):
                        origin = stamped(origin, key, value, where, self._options)
            inner = document.get("lanes", [document]) if isinstance(document, dict) else document
            if isinstance(document, dict) and isinstance(document.get("result"), list):
                inner = document["result"]  # EOS's API answers each command in turn.
            items += inner if isinstance(inner, list) else [inner]
        if any(map(_json_reader, items)):
            reads = [partial(_json_reader(item) or _no_module, item, where) for item in items]
            captures = [capture for read in reads for capture in self._tried(read)]
            switch_off(captures, shut_in_json(items))
            return self._add_captures(captures, where, origin)
        if any(items) and all(map(_is_record, items)):
            sheets = _record_sheets(items, where, self._options)
            if text.lstrip().startswith("[") or has_readings(sheets, self._options):
                return self.add_table(sheets, origin)
        captures = self._tried(lambda: parse_openconfig(items, where) or _no_module(items, where))
        return self._add_captures(captures, where, origin)

    def _tried(self, read: Callable[[], list[Capture]]) -> list[Capture]:
        try:
            return read()
        except InputError as error:
            self._bad.add(_FAILED, error)
            return []

    def _add_captures(self, captures: list[Capture], where: str, origin: Origin) -> None:
        for number, capture in enumerate(captures, 1):
            lanes, warnings = judge(capture)
            port = capture.port or origin.port
            place = f"{where}, {shown(port)}" if port else where
            if capture.doubts and not lanes:
                problem = f"{place}: {capture.doubts[0][1]}; capture the module again"
                self._bad.add("module that is not understood", problem)
                continue
            self._good += 1
            if not lanes:
                self.found.skipped["module without optical readings"] += 1
            name = f"{self._name} {number}" if len(captures) > 1 else self._name
            self.found.lanes += placed(lanes, origin, name)
            self.found.warnings += [f"{place}: {warning}" for warning in warnings]


def _json_reader(item: object) -> Callable[[Any, str], list[Capture]] | None:
    """The reader of a document that describes modules by itself, as an update does not."""
    if not isinstance(item, dict):
        return None
    if "identifier_description" in item or "laser_tx_bias_current" in item:
        return ethtool.parse_ethtool_json
    if "result" in item or isinstance(item.get("status"), dict):
        return mlxlink.parse_mlxlink_json
    if isinstance(item.get("interfaces"), dict) and "interface" not in item["interfaces"]:
        return switches.parse_eos_json
    if any(key.startswith(sonic.PREFIX) for key in item):
        return sonic.parse_sonic
    # The states of ports hold no module, and are no failure.
    states = any(key.startswith(("interfaceStatuses", "PORT|", "PORT_TABLE")) for key in item)
    return (lambda *_: []) if states else None


def _no_module(_: object, where: str) -> list[Capture]:
    raise InputError(
        f"{where}: no optical readings in this JSON; give the JSON of ethtool -m, mlxlink -m, "
        "SONiC's STATE_DB, gnmic or Arista's EOS, or a list of records with bias_ma"
    )


def _is_record(row: object) -> bool:
    return (
        isinstance(row, dict)
        and row.keys().isdisjoint(("updates", "component"))
        and not any(isinstance(value, dict) for value in row.values())
    )


def _record_sheets(rows: list[Any], where: str, options: ReadOptions) -> list[Sheet]:
    headings = dict.fromkeys(key for row in rows for key in row)
    limits.COLUMNS.check(len(headings), where)
    _RECORD_CELLS.check(len(headings) * len(rows), where)
    columns = {key: [_cell(row.get(key)) for row in rows] for key in headings}
    return [replace(sheet, name=where) for sheet in open_sheets(columns, options.decimal)]


def _cell(value: object) -> object:
    return " ".join(map(str, value)) if isinstance(value, list) else value
