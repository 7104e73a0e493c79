"""`lightloom size`."""

from typing import Annotated, Unpack

import typer
from typer import Option

from lightloom.api.options import SizeOptions
from lightloom.cli import options
from lightloom.cli.answers import print_answer

app = typer.Typer()


@app.command("size")
@options.takes(SizeOptions)
def size(
    scenario: options.ScenarioFile = None,
    *,
    wait: Annotated[str, Option(help="95% of the jobs must start within this, such as 2h.")],
    growth: Annotated[float, Option(help="Multiply the count of jobs by this.")] = 1.0,
    control: Annotated[str, Option(help="ideal, reactive or predictive.")] = "ideal",
    seeds: Annotated[
        int | None, Option(help="Replays of each size. Default: 3 with growth or faults, or 1.")
    ] = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    chart: options.Chart = None,
    force: options.Force = False,
    json: options.Json = False,
    **chosen: Unpack[SizeOptions],
) -> None:
    """Find the smallest cluster of each --design on which the --jobs of a log start soon enough."""
    from lightloom.api import size as api
    from lightloom.report.progress import progress_bar
    from lightloom.report.sizing import print_sizing

    with progress_bar() as progress:
        result = api.size(
            scenario,
            wait=wait,
            growth=growth,
            control=control,
            seeds=seeds,
            workers=workers,
            scheduler=scheduler,
            chart=chart,
            force=force,
            progress=progress,
            **chosen,
        )
    print_answer(result, print_sizing, json)
