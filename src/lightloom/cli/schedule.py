"""`lightloom schedule`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from lightloom.cli.answers import print_answer
from lightloom.cli.options import Chart, Column, DateFormat, Decimal, Force, Json, Seed, pairs

app = typer.Typer()

Matrix = Annotated[Path, Argument(help="A square matrix, a src,dst,bytes list, or a NumPy file.")]
Rate = Annotated[float, Option(help="One link's speed, in the matrix's unit per second.")]
Delay = Annotated[str | None, Option(help="Time to set up a circuit, such as 10ms.")]
Preset = Annotated[str | None, Option(help="A known switch's delay; see `schedule presets`.")]
Switches = Annotated[int, Option(help="Parallel switches. Each port has a link to each.")]
Mode = Annotated[str, Option(help="per-port, or all-stop if any change halts every circuit.")]
Effort = Annotated[int, Option(help="Steps of search. More may give a shorter schedule.")]
Index = Annotated[int | None, Option(help="Which matrix of a series, from 0.")]


@app.command("plan")
def plan(
    matrix: Matrix,
    rate: Rate,
    delay: Delay = None,
    preset: Preset = None,
    switches: Switches = 1,
    mode: Mode = "per-port",
    algorithm: Annotated[
        str, Option(help="lightloom, birkhoff, solstice, eclipse, spectra, sunflow, or all.")
    ] = "lightloom",
    split: Annotated[bool, Option(help="Let a demand use several circuits.")] = True,
    effort: Effort = 600,
    seed: Seed = 0,
    index: Index = None,
    out: Annotated[Path | None, Option(help="Write the circuits as CSV.")] = None,
    chart: Chart = None,
    force: Force = False,
    column: Column = None,
    date_format: DateFormat = None,
    decimal: Decimal = None,
    json: Json = False,
) -> None:
    """Schedule a demand matrix, and bound how far from optimal that is."""
    from lightloom.api.schedule import plan_schedule
    from lightloom.report.schedule_tables import print_plan

    result = plan_schedule(
        matrix,
        rate=rate,
        delay=delay,
        preset=preset,
        switches=switches,
        mode=mode,
        algorithm=algorithm,
        split=split,
        effort=effort,
        seed=seed,
        index=index,
        out=out,
        chart=chart,
        force=force,
        columns=pairs(column, "--column"),
        date_format=date_format,
        decimal=decimal,
    )
    print_answer(result, lambda plan: print_plan(plan, written=out is not None), json)


@app.command("fold")
def fold(
    matrix: Matrix,
    rate: Rate,
    channels: Annotated[int, Option(help="Identical channels to pack the demands onto.")],
    index: Index = None,
    column: Column = None,
    date_format: DateFormat = None,
    decimal: Decimal = None,
    json: Json = False,
) -> None:
    """Pack whole demands onto channels by FoldFit, which ignores delay and ports."""
    from lightloom.api.schedule import fold_schedule
    from lightloom.report.schedule_tables import print_fold

    result = fold_schedule(
        matrix,
        rate=rate,
        channels=channels,
        index=index,
        columns=pairs(column, "--column"),
        date_format=date_format,
        decimal=decimal,
    )
    print_answer(result, print_fold, json)


@app.command("replay")
def replay(
    series: Annotated[
        Path, Argument(help="A flattened matrix a line, a step,src,dst,bytes list, or NumPy.")
    ],
    rate: Rate,
    delay: Delay = None,
    preset: Preset = None,
    switches: Switches = 1,
    mode: Mode = "per-port",
    forecast: Annotated[
        Path | None, Option(help="Your forecast of each matrix. Default: learned from the past.")
    ] = None,
    keep_circuits: Annotated[
        bool, Option(help="The deployed policy leaves its last circuits standing.")
    ] = True,
    epsilon: Annotated[float, Option(help="The share of extra loss that the guard allows.")] = 0.01,
    effort: Effort = 0,
    seed: Seed = 0,
    limit: Annotated[int | None, Option(help="Replay only the first so many matrices.")] = None,
    column: Column = None,
    date_format: DateFormat = None,
    decimal: Decimal = None,
    json: Json = False,
) -> None:
    """Schedule a series of matrices, and measure what a guarded forecast saves."""
    from lightloom.api.schedule import replay_schedule
    from lightloom.report.progress import progress_bar
    from lightloom.report.schedule_tables import print_replay

    with progress_bar() as progress:
        result = replay_schedule(
            series,
            rate=rate,
            delay=delay,
            preset=preset,
            switches=switches,
            mode=mode,
            forecast=forecast,
            keep_circuits=keep_circuits,
            epsilon=epsilon,
            effort=effort,
            seed=seed,
            limit=limit,
            columns=pairs(column, "--column"),
            date_format=date_format,
            decimal=decimal,
            progress=progress,
        )
    print_answer(result, print_replay, json)


@app.command("generate")
def generate(
    pattern: Annotated[str, Argument(help="ring, all-to-all, experts or sparse.")],
    ports: Annotated[int, Option(help="Ports on the switch.")],
    size: Annotated[float, Option(help="Each port's buffer, in any unit.")] = 1e9,
    skew: Annotated[float, Option(help="Zipf exponent of the experts' popularity.")] = 1.0,
    seed: Seed = 0,
    out: Annotated[Path | None, Option(help="Write the matrix here. Default: print it.")] = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Make a synthetic demand matrix, as CSV."""
    from lightloom.api.schedule import generate_demand
    from lightloom.report.console import print_text
    from lightloom.report.schedule_tables import matrix_text

    matrix = generate_demand(
        pattern, ports=ports, size=size, skew=skew, seed=seed, out=out, force=force
    )
    text = f"Wrote {out}.\n" if out else matrix_text(matrix)
    print_answer({"matrix": matrix.tolist()}, lambda _: print_text(text), json)


@app.command("presets")
def presets(json: Json = False) -> None:
    """List the delays of known switches, link bring-up included."""
    from dataclasses import asdict

    from lightloom.optics.switching.model import PRESETS
    from lightloom.report.schedule_tables import print_presets

    listed = [{"name": n, "delay_s": p.delay_s, **asdict(p)} for n, p in PRESETS.items()]
    print_answer({"presets": listed}, lambda _: print_presets(), json)
