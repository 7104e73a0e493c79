"""`lightloom telemetry`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from lightloom.cli.answers import print_answer
from lightloom.cli.options import Column, DateFormat, Decimal, Force, Json, pairs

if TYPE_CHECKING:
    from lightloom.api.telemetry import Readings

app = typer.Typer()


@app.command("read")
def read(
    files: Annotated[
        list[Path],
        typer.Argument(help="From ethtool -m, mlxlink -m, gnmic, a switch or an exporter; tables."),
    ],
    host: Annotated[str | None, Option(help="The host of readings that name none.")] = None,
    port: Annotated[str | None, Option(help="The port of readings that name none.")] = None,
    time: Annotated[str | None, Option(help="The date and time of readings without one.")] = None,
    out: Annotated[Path | None, Option(help="Write the lanes as a CSV table.")] = None,
    force: Force = False,
    column: Column = None,
    date_format: DateFormat = None,
    decimal: Decimal = None,
    json: Json = False,
) -> None:
    """Show each lane's bias, power, temperature and status, and its link's counters."""
    from lightloom.api.telemetry import read_telemetry

    result = read_telemetry(
        files,
        host=host,
        port=port,
        time=time,
        out=out,
        force=force,
        columns=pairs(column, "--column"),
        date_format=date_format,
        decimal=decimal,
    )
    print_answer(result, lambda readings: _print_readings(readings, out), json)


def _print_readings(result: "Readings", out: Path | None) -> None:
    from lightloom.formats.clock import time_text
    from lightloom.report.console import print_table, say

    lanes = result.lanes
    if out or not lanes:
        say(f"Wrote {len(lanes):,} readings to {out}." if out else "No lane has a reading.")
        return
    columns: list[tuple[str, str, list[object]]] = [
        ("host", "l", [lane.host for lane in lanes]),
        ("port", "l", [lane.port for lane in lanes]),
        (
            "module",
            "l",
            [x.module if x.module not in (x.port, x.serial) else None for x in lanes],
        ),
        ("serial", "l", [lane.serial for lane in lanes]),
        ("time", "l", [None if x.time is None else time_text(x.time) for x in lanes]),
        ("lane", "r", [lane.lane for lane in lanes]),
        ("bias mA", "r", [_figure(lane.bias_ma, 3) for lane in lanes]),
        ("rise %", "r", [_figure(lane.bias_rise_percent, 2) for lane in lanes]),
        ("tx dBm", "r", [_figure(lane.tx_dbm, 2) for lane in lanes]),
        ("rx dBm", "r", [_figure(lane.rx_dbm, 2) for lane in lanes]),
        ("temp C", "r", [_figure(lane.temperature_c, 1) for lane in lanes]),
        ("link downs", "r", [lane.link_downs for lane in lanes]),
        ("pre-FEC BER", "r", [_figure(lane.pre_fec_ber, 1, "e") for lane in lanes]),
        ("uncorrected", "r", [lane.uncorrected_errors for lane in lanes]),
        ("status", "l", [lane.status for lane in lanes]),
        ("reason", "l", [lane.reason for lane in lanes]),
    ]
    filled = [column for column in columns if any(cell is not None for cell in column[2])]
    header, align, cells = zip(*filled, strict=True)
    print_table(header, zip(*cells, strict=True), "".join(align))


def _figure(value: float | None, places: int, form: str = "f") -> str | None:
    return None if value is None else f"{value:.{places}{form}}"
