"""`lightloom risks`."""

from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from lightloom.cli.answers import print_answer
from lightloom.cli.options import Json
from lightloom.cli.remote import OPERATORS, Url

if TYPE_CHECKING:
    from lightloom.api.operator import RiskList

app = typer.Typer()


@app.command("risks", epilog=OPERATORS)
def risks(
    top: Annotated[int, Option(help="How many servers to list.")] = 20,
    url: Url = None,
    json: Json = False,
) -> None:
    """List the servers of a running controller that are most likely to fail."""
    from lightloom.api.operator import list_risks

    print_answer(list_risks(top=top, url=url), _print_risks, json)


def _print_risks(result: "RiskList") -> None:
    from lightloom.report.console import print_table
    from lightloom.units import format_duration

    header = (
        "Host",
        "Server",
        f"Risk in {format_duration(result.horizon_s)}",
        "Standby module",
        "Why",
    )
    rows = [
        (
            each.host,
            each.server,
            "unknown" if each.risk is None else f"{each.risk:.1%}",
            "belongs here" if each.hot_spare else "no",
            each.reason,
        )
        for each in result.risks
    ]
    print_table(header, rows, "llrll")
