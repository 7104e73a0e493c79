"""`lightloom sweep`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

import typer
from typer import Option

from lightloom.api.options import ReplayOptions
from lightloom.cli import options
from lightloom.cli.answers import print_answer

if TYPE_CHECKING:
    from lightloom.studies.sweep import Sweep

app = typer.Typer()


@app.command("sweep")
@options.takes(ReplayOptions)
def sweep(
    vary: Annotated[list[str], Option(metavar="KEY=A,B,C", help="A setting and its values.")],
    out: Annotated[Path, Option(help="The folder for results. Name it again to resume.")],
    scenario: options.ScenarioFile = None,
    *,
    scheduler: options.Scheduler = None,
    workers: options.Workers = None,
    force: Annotated[bool, Option("--force", help="Replace the folder's results.")] = False,
    json: options.Json = False,
    **chosen: Unpack[ReplayOptions],
) -> None:
    """Replay at every combination of some settings."""
    from lightloom.api import sweep as api
    from lightloom.report.progress import progress_bar

    with progress_bar() as progress:
        result = api.sweep(
            scenario,
            vary={
                key: [value.strip() for value in values.split(",")]
                for key, values in options.pairs(vary, "--vary").items()
            },
            out=out,
            scheduler=scheduler,
            workers=workers,
            force=force,
            progress=progress,
            **chosen,
        )
    print_answer(result, _print, json)
    if result.failed:
        raise typer.Exit(1)


def _print(result: "Sweep") -> None:
    from lightloom.report.console import say
    from lightloom.report.sweep import print_sweep

    print_sweep(result.rows, result.varied)
    say()
    counts = f"{len(result.rows):,} replays ({result.resumed:,} resumed, {result.failed:,} failed)"
    say(f"{counts} are in {result.results}.")
