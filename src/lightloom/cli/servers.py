"""`lightloom servers`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from lightloom.cli.answers import print_answer
from lightloom.cli.options import Column, DateFormat, Decimal, Json, pairs

if TYPE_CHECKING:
    from lightloom.api.servers import ServerSpares

app = typer.Typer()


@app.command()
def size(
    servers: Annotated[int | None, Option(help="Servers that the spares stand behind.")] = None,
    unavailability: Annotated[float | None, Option(help="Share of time a server is down.")] = None,
    uptime: Annotated[str | None, Option(help="Mean time that a server runs, such as 1y.")] = None,
    repair: Annotated[str | None, Option(help="Mean time to mend one, such as 5d.")] = None,
    group: Annotated[
        list[str] | None,
        Option(help="12:0.02 is 12 servers at 2%; 3x4:0.01 is 3 groups of 4 that fail together."),
    ] = None,
    faults: Annotated[Path | None, Option(help="A fault trace to take the risk from.")] = None,
    population: Annotated[int | None, Option(help="Servers that the trace watched.")] = None,
    fault_period: Annotated[str | None, Option(help="For how long, such as 90d.")] = None,
    target: Annotated[float | None, Option(help="Share of time to cover, such as 0.95.")] = None,
    spares: Annotated[int | None, Option(help="Give the coverage of this many instead.")] = None,
    column: Column = None,
    date_format: DateFormat = None,
    decimal: Decimal = None,
    json: Json = False,
) -> None:
    """Find the fewest spare servers that meet a target."""
    from lightloom.api.servers import size_servers

    result = size_servers(
        servers=servers,
        unavailability=unavailability,
        uptime=uptime,
        repair=repair,
        groups=group or (),
        faults=faults,
        population=population,
        fault_period=fault_period,
        target=target,
        spares=spares,
        columns=pairs(column, "--column"),
        date_format=date_format,
        decimal=decimal,
    )
    print_answer(result, _print_spares, json)


def _print_spares(result: "ServerSpares") -> None:
    from lightloom.report.console import print_table, say

    rows: list[tuple[str, object]] = [
        ("servers", f"{result.servers:,}"),
        ("mean unavailability", f"{result.unavailability:.3%}"),
        ("spares", result.spares if result.reachable else "unreachable"),
    ]
    if result.coverage is not None:
        rows.append(("coverage, if faults are independent", f"{result.coverage:.4%}"))
    if result.trace_coverage is not None:
        rows.append(("coverage in the trace", f"{result.trace_coverage:.4%}"))
    if result.trace_spares is not None:
        rows.append(("spares that the trace needs", result.trace_spares))
    print_table(("", "value"), rows)
    if (result.trace_spares or 0) > (result.spares or 0):
        say(f"The trace's faults come in bursts: plan for {result.trace_spares} spares.")
