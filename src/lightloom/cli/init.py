"""`lightloom init`."""

from pathlib import Path
from typing import Annotated

import typer

from lightloom.cli.answers import print_answer
from lightloom.cli.options import Force, Json

app = typer.Typer()


@app.command("init")
def init(
    file: Annotated[Path, typer.Argument(help="Where to write.")] = Path("scenario.toml"),
    force: Force = False,
    json: Json = False,
) -> None:
    """Write a scenario file with every setting, its meaning and its source."""
    from lightloom.api.scenario import write_scenario
    from lightloom.report.console import say

    written = write_scenario(file, force=force)
    line = f"Wrote {written.settings} settings to {file}. Next: lightloom compare {file}"
    print_answer(written, lambda _: say(line), json)
