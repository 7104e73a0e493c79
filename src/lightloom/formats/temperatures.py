"""Temperature traces: `time`, `temperature` and optionally `sensor`."""

import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from lightloom.arrays import Floats
from lightloom.errors import InputError
from lightloom.formats.cells import plain
from lightloom.formats.table import DEFAULT_OPTIONS, ReadOptions, Source, Table, read_table
from lightloom.limits import Limit
from lightloom.optics.rings.traces import SAMPLES

_UNITS = ("", "c", "degc", "celsius", "k", "kelvin", "f", "degf", "fahrenheit")
_SPELLINGS = {
    "time": ("timestamp", "datetime", "date", "elapsed", "t"),
    "temperature": [
        f"{name} {unit}"
        for name in ("temperature", "temp", "temperature gpu", "gpu temperature", "gpu temp")
        for unit in _UNITS
    ],
    "sensor": ("sensor_id", "sensor_name", "ring", "gpu_index", "gpu_id", "gpu", "chip", "channel"),
    "index": (),
}
TEMPERATURE_COLUMNS = ("time", "temperature", "sensor")

SENSORS = Limit("sensors in a trace", 10_000)
_FAHRENHEIT = re.compile(r"(?:[\W_]|deg|temp|temperature)f\W*$|fahrenheit", re.IGNORECASE)
_COLDEST, _HOTTEST = -273.15, 2_000.0


@dataclass(frozen=True, slots=True)
class SensorTrace:
    """One sensor's readings in order of time, counted from its first."""

    sensor: str | None
    times_s: Floats
    temperatures_k: Floats
    """Celsius is left as it is, since only changes of temperature matter."""


def read_temperatures(
    source: Source, options: ReadOptions = DEFAULT_OPTIONS, sensor: str | None = None
) -> tuple[list[SensorTrace], dict[str, int]]:
    """Read each sensor, or only `sensor`. Also return how many rows were skipped, by reason."""
    table = read_table(source, _SPELLINGS, options, optional=["sensor", "index"])
    table.skip(table.blank("temperature"), "no temperature")
    table.require_rows("temperatures")
    names = _sensors(table)
    if sensor is not None:
        sensor = plain(sensor)
        _keep_sensor(table, names, sensor)
        names = [sensor] * len(table)
    SAMPLES.check(len(table), table.name)
    times_s = table.times("time").seconds
    temperatures = table.numbers("temperature")
    if _FAHRENHEIT.search(table.heading("temperature")):
        temperatures = (temperatures - 32) / 1.8
    table.require(
        (temperatures >= _COLDEST) & (temperatures <= _HOTTEST),
        "temperature",
        "is not a chip's temperature; write degrees, not thousandths of one",
    )
    rows: defaultdict[str | None, list[int]] = defaultdict(list)
    for index, name in enumerate(names):
        rows[name].append(index)
    SENSORS.check(len(rows), table.name)
    traces = [_trace(table, name, at, times_s, temperatures) for name, at in rows.items()]
    return traces, table.skipped


def _sensors(table: Table) -> list[str | None]:
    column = "sensor"
    # nvidia-smi calls its GPUs `index`, which in other files only counts the rows.
    if column not in table and "index" in table and 2 * len(set(table.text("index"))) <= len(table):
        column = "index"
    if column not in table or not table.text(column).any():
        return [None] * len(table)
    names = table.text(column)
    table.require(names != "", column, "names no sensor; fill it in or remove the row")
    return list(names)


def _keep_sensor(table: Table, names: list[str | None], sensor: str) -> None:
    if sensor not in names:
        known = [repr(name) for name in dict.fromkeys(names) if name is not None]
        listed = ", ".join(known[:20]) + (", ..." if len(known) > 20 else "")
        remedy = f"choose one of {listed}" if known else "name them with --column sensor=NAME"
        raise InputError(f"--sensor {sensor!r} is not among the sensors of {table.name}: {remedy}")
    table.skip(np.array([name != sensor for name in names]), "another sensor")


def _trace(
    table: Table, sensor: str | None, rows: list[int], times_s: Floats, temperatures: Floats
) -> SensorTrace:
    if len(rows) < 2:
        of = "" if sensor is None else f" of sensor {sensor[:60]!r}"
        table.refuse(rows[0], "temperature", f"is the only reading{of}; a replay needs two or more")
    order = np.array(rows)[np.argsort(times_s[rows], kind="stable")]
    repeats = order[1:][np.diff(times_s[order]) == 0]
    if len(repeats):
        remedy = "if the file holds several sensors, name their column with --column sensor=NAME"
        table.refuse(int(repeats.min()), "time", f"comes twice; write finer times or, {remedy}")
    return SensorTrace(sensor, times_s[order] - times_s[order[0]], temperatures[order])
