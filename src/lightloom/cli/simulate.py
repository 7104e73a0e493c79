"""`lightloom simulate`."""

from pathlib import Path
from typing import Annotated, Unpack

import typer
from typer import Option

from lightloom.api.options import ReplayOptions
from lightloom.cli import options
from lightloom.cli.answers import print_answer

app = typer.Typer()


@app.command("simulate")
@options.takes(ReplayOptions)
def simulate(
    scenario: options.ScenarioFile = None,
    *,
    report: Annotated[
        Path | None,
        Option(metavar="FILE.html", help="Write a report."),
    ] = None,
    chart: options.Chart = None,
    force: options.Force = False,
    json: options.Json = False,
    **chosen: Unpack[ReplayOptions],
) -> None:
    """Replay jobs and faults as they happened, and show waits and where the chip time went."""
    from lightloom.api import simulate as api
    from lightloom.report.comparison import print_comparison
    from lightloom.report.console import say
    from lightloom.report.progress import progress_bar

    with progress_bar() as progress:
        result = api.simulate(
            scenario,
            report=report,
            chart=chart,
            force=force,
            progress=progress,
            **chosen,
        )
    print_answer(result, print_comparison, json)
    if report and not json:
        say()
        say(f"The report is in {report}.")
