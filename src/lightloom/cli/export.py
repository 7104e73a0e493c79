"""`lightloom export`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

import typer
from typer import Option

from lightloom.api.options import ClusterOptions
from lightloom.cli.answers import print_answer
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

if TYPE_CHECKING:
    from lightloom.api.export import Export

app = typer.Typer()

Inventory = Annotated[Path | None, Option(help="A table with the columns server and host.")]
Out = Annotated[Path | None, Option(help="Write this file. Default: standard output.")]


@app.command()
@takes(ClusterOptions)
def slurm(
    scenario: ScenarioFile = None,
    *,
    fabric: Annotated[str | None, Option(help="Default: photonic.")] = None,
    inventory: Inventory = None,
    out: Out = None,
    force: Force = False,
    column: Column = None,
    date_format: DateFormat = None,
    decimal: Decimal = None,
    json: Json = False,
    **options: Unpack[ClusterOptions],
) -> None:
    """Write the cluster as Slurm's topology.yaml."""
    from lightloom.api.export import export_slurm

    result = export_slurm(
        scenario,
        fabric=fabric,
        inventory=inventory,
        out=out,
        force=force,
        columns=pairs(column, "--column"),
        date_format=date_format,
        decimal=decimal,
        **options,
    )
    print_answer(result, _print_export, json)


@app.command()
@takes(ClusterOptions)
def gke(
    scenario: ScenarioFile = None,
    *,
    slices: Annotated[
        list[str] | None,
        Option("--slice", metavar="NAME=SHAPE", help="A slice to place. Default: each pod whole."),
    ] = None,
    partition: Annotated[
        list[str] | None, Option(metavar="RACK=ID", help="GKE's partition id for a rack.")
    ] = None,
    accelerator: Annotated[str, Option(help="The type of each slice.")] = "tpu7x",
    inventory: Inventory = None,
    out: Out = None,
    force: Force = False,
    column: Column = None,
    date_format: DateFormat = None,
    decimal: Decimal = None,
    json: Json = False,
    **options: Unpack[ClusterOptions],
) -> None:
    """Place slices of whole racks, and write them as GKE Slice resources."""
    from lightloom.api.export import export_gke

    result = export_gke(
        scenario,
        slices=pairs(slices, "--slice"),
        partitions=pairs(partition, "--partition"),
        accelerator=accelerator,
        inventory=inventory,
        out=out,
        force=force,
        columns=pairs(column, "--column"),
        date_format=date_format,
        decimal=decimal,
        **options,
    )
    print_answer(result, _print_export, json)


def _print_export(result: "Export") -> None:
    from lightloom.report.console import print_text, say

    if result.file:
        say(f"Wrote {result.file}.")
    else:
        print_text(result.text)
