"""Read the health of optical modules."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import UTC, date, datetime
from os import PathLike
from pathlib import Path

from lightloom.api.outputs import check_outputs
from lightloom.api.skipped import left_out
from lightloom.errors import InputError
from lightloom.formats.clock import is_date, parse_moment
from lightloom.formats.output import csv_text, write_file
from lightloom.formats.table import ReadOptions, Source, check_columns
from lightloom.formats.telemetry import TELEMETRY_COLUMNS, Origin, read_telemetry_source
from lightloom.records import Lane


@dataclass(frozen=True, slots=True)
class Readings:
    """Every lane read, in the sources' order, and what was left out for each reason."""

    lanes: list[Lane]
    skipped: dict[str, int]
    warnings: list[str]


def read_telemetry(
    telemetry: Source | Sequence[Source],
    *,
    host: str | None = None,
    port: str | None = None,
    time: str | float | date | None = None,
    out: str | PathLike[str] | None = None,
    force: bool = False,
    columns: Mapping[str, str] | None = None,
    date_format: str | None = None,
    decimal: str | None = None,
) -> Readings:
    """Read the output of `ethtool -m`, `mlxlink -m`, gnmic, a switch or an exporter, or tables.

    `host`, `port` and `time` place the readings that do not say. `out` names a CSV file to write,
    over an old one only with `force`. It reads back to the same lanes.
    """
    options = ReadOptions(columns or {}, date_format, decimal)
    check_columns(options, TELEMETRY_COLUMNS)
    time_s = None if time is None else parse_moment(time, "--time", date_format)
    if not (sources := source_list(telemetry)):
        raise InputError("no telemetry: give at least one file")
    check_outputs(sources, force, out=out)
    readings = gather(sources, options, Origin(host, port, time_s))
    if out is not None:
        write_file(Path(out), _as_csv(readings.lanes), force)
    return readings


def source_list(sources: Source | Sequence[Source]) -> list[Source]:
    """One source, or several, as a list."""
    return (
        [sources] if isinstance(sources, str) or not isinstance(sources, Sequence) else [*sources]
    )


def gather(sources: Sequence[Source], options: ReadOptions, origin: Origin) -> Readings:
    """Read each source, and join the results."""
    parts = [read_telemetry_source(source, options, origin) for source in sources]
    skipped = sum((part.skipped for part in parts), Counter[str]())
    warnings = [warning for part in parts for warning in part.warnings]
    lanes = [lane for part in parts for lane in part.lanes]
    return Readings(lanes, dict(skipped), warnings + left_out("the telemetry", skipped))


def _as_csv(lanes: Sequence[Lane]) -> str:
    names = [field.name for field in fields(Lane)]
    dated = all(lane.time is None or is_date(lane.time) for lane in lanes)

    def cell(name: str, value: object) -> object:
        if name == "time" and dated and isinstance(value, float):
            return datetime.fromtimestamp(value, UTC).isoformat()
        return " ".join(value) if isinstance(value, tuple) else value

    header = ["time_s" if name == "time" and not dated else name for name in names]
    return csv_text(header, ([cell(name, getattr(lane, name)) for name in names] for lane in lanes))
