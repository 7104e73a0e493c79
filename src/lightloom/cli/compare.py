"""`lightloom compare`."""

from pathlib import Path
from typing import Annotated, Unpack

import typer
from typer import Option

from lightloom.api.options import PurchaseOptions
from lightloom.cli import options
from lightloom.cli.answers import print_answer

app = typer.Typer()


@app.command("compare")
@options.takes(PurchaseOptions)
def compare(
    scenario: options.ScenarioFile = None,
    *,
    control: Annotated[str, Option(help="ideal, reactive or predictive.")] = "predictive",
    seeds: Annotated[
        int | None, Option(help="Use this many. Default: 4 to 64, until the intervals are narrow.")
    ] = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    report: Annotated[
        Path | None,
        Option(metavar="FILE.html", help="Write a report, which tries more assumptions."),
    ] = None,
    force: options.Force = False,
    json: options.Json = False,
    **chosen: Unpack[PurchaseOptions],
) -> None:
    """Say which design's useful chip-hour costs least. Default: the layouts, and your own."""
    from lightloom.api import compare as api
    from lightloom.report.console import say
    from lightloom.report.progress import progress_bar
    from lightloom.report.purchase import print_purchase

    with progress_bar() as progress:
        result = api.compare(
            scenario,
            control=control,
            seeds=seeds,
            workers=workers,
            scheduler=scheduler,
            report=report,
            force=force,
            progress=progress,
            **chosen,
        )
    print_answer(result, print_purchase, json)
    if report and not json:
        say()
        say(f"The report is in {report}.")
