"""`lightloom slurm`."""

import signal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

import typer
from typer import Argument, Option

from lightloom.api.options import ClusterOptions
from lightloom.cli.answers import print_answer
from lightloom.cli.export import Inventory
from lightloom.cli.options import (
    Column,
    DateFormat,
    Decimal,
    Force,
    Json,
    ScenarioFile,
    pairs,
    takes,
)
from lightloom.cli.remote import OPERATORS, Url

if TYPE_CHECKING:
    from lightloom.api.slurm import SlurmSetup, SlurmSync

app = typer.Typer()


@app.command()
@takes(ClusterOptions)
def setup(
    scenario: ScenarioFile = None,
    *,
    out: Annotated[Path, Option(help="A folder that slurmctld and every node see at this path.")],
    fabric: Annotated[str | None, Option(help="Default: photonic.")] = None,
    inventory: Inventory = None,
    slurm_version: Annotated[
        str | None, Option(help="Such as 24.11. Default: the installed one.")
    ] = None,
    wait: Annotated[
        str, Option(metavar="DURATION", help="How long a job waits for its slice.")
    ] = "5m",
    force: Force = False,
    column: Column = None,
    date_format: DateFormat = None,
    decimal: Decimal = None,
    json: Json = False,
    **options: Unpack[ClusterOptions],
) -> None:
    """Write Slurm's nodes, partitions, topology and hooks for the cluster."""
    from lightloom.api.slurm import setup_slurm

    result = setup_slurm(
        scenario,
        out=out,
        fabric=fabric,
        inventory=inventory,
        slurm_version=slurm_version,
        wait=wait,
        force=force,
        columns=pairs(column, "--column"),
        date_format=date_format,
        decimal=decimal,
        **options,
    )
    print_answer(result, _print_setup, json)


@app.command(epilog=OPERATORS)
def sync(
    folder: Annotated[Path, Argument(help="The folder that `slurm setup` wrote.")],
    every: Annotated[
        str | None,
        Option(metavar="DURATION", help="Go on until stopped, with a pass at least this often."),
    ] = None,
    notice: Annotated[
        str,
        Option(
            metavar="DURATION",
            help="How long a job that cannot be requeued may hold up the drain of another node.",
        ),
    ] = "30m",
    url: Url = None,
    json: Json = False,
) -> None:
    """Give each of Slurm's jobs its slice, and pass faults and drains both ways."""
    from lightloom.api.slurm import sync_slurm

    last = None

    def show(result: "SlurmSync") -> None:
        """A pass that only repeats the last one is left out of the log."""
        nonlocal last
        if result != last:
            print_answer(result, _print_sync, json)
        last = result

    if every is not None:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    sync_slurm(folder, every=every, notice=notice, url=url, on_pass=show)


def _print_setup(result: "SlurmSetup") -> None:
    from lightloom.report.console import say

    say(f"Wrote {', '.join(result.files)} in {result.folder}, for Slurm {result.slurm_version}.")
    say(f"Link job_submit.lua and {result.files[-1]} beside slurm.conf, and add to it:")
    say(f"Include {result.folder}/lightloom.conf")


def _print_sync(result: "SlurmSync") -> None:
    from lightloom.report.console import say

    for change in result.changes:
        say(change)
    if not (result.changes or result.warnings):
        say("Slurm and Lightloom agree.")
