"""`lightloom serve`."""

import sys
from typing import Annotated, Unpack

import typer
from typer import Option

from lightloom.api.options import ClusterOptions
from lightloom.cli.answers import print_answer
from lightloom.cli.options import Json, ScenarioFile, takes

app = typer.Typer()


@app.command("serve")
@takes(ClusterOptions)
def serve(
    scenario: ScenarioFile = None,
    *,
    db: Annotated[
        str, Option(metavar="URL", help="A SQLite file, or postgresql://USER@HOST/DATABASE.")
    ] = "lightloom.db",
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int | None, Option(help="0 takes any free one. Default: 8470.")] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show device writes; change neither devices nor store.")
    ] = False,
    simulate_missing: Annotated[
        bool,
        Option("--simulate-missing", help="Simulate devices that were real at the last start."),
    ] = False,
    json: Json = False,
    **options: Unpack[ClusterOptions],
) -> None:
    """Run the live controller. LIGHTLOOM_TOKEN sets the operator's token."""
    from lightloom.api import serve as api
    from lightloom.report.console import say
    from lightloom.wire import DEFAULT_PORT

    def describe(serving: api.Serving) -> None:
        say(f"Listening on {serving.url}")
        if serving.token:
            say(f"Operator's token: {serving.token}")
        say(f"Store: {serving.db}, with {serving.slices:,} slice{'s' * (serving.slices != 1)}")
        say(f"Devices: {serving.devices:,}, of which {serving.simulated_devices:,} simulated")
        if serving.dry_run:
            say("This is a dry run: neither the devices nor the store will be changed.")

    def announce(serving: api.Serving) -> None:
        print_answer(serving, describe, json)
        sys.stdout.flush()

    def show_write(line: str) -> None:
        # One call for the whole line, since several devices' threads write at once.
        print(f"{line}\n", end="", file=sys.stderr if json else sys.stdout, flush=True)

    api.serve(
        scenario,
        db=db,
        host=host,
        port=DEFAULT_PORT if port is None else port,
        dry_run=dry_run,
        simulate_missing=simulate_missing,
        on_ready=announce,
        on_write=show_write,
        **options,
    )
