"""`lightloom step`."""

import re
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from lightloom.cli.answers import print_answer
from lightloom.cli.options import Column, DateFormat, Decimal, Json, ScenarioFile, pairs

if TYPE_CHECKING:
    from lightloom.api.step import StepPlans, StepPredictions

app = typer.Typer()


@app.command()
def predict(
    runs: Annotated[Path, Argument(help="A table of runs: a machine, a model and a plan in each.")],
    scenario: ScenarioFile = None,
    measured: Annotated[
        Path | None, Option(help="Runs of the same form, with their step_s, to calibrate on.")
    ] = None,
    column: Column = None,
    date_format: DateFormat = None,
    decimal: Decimal = None,
    json: Json = False,
) -> None:
    """Predict the step time of training runs."""
    from lightloom.api.step import predict_steps

    result = predict_steps(
        runs,
        scenario,
        measured=measured,
        columns=pairs(column, "--column"),
        date_format=date_format,
        decimal=decimal,
    )
    print_answer(result, _print_predictions, json)


@app.command()
def plan(
    scenario: ScenarioFile = None,
    *,
    model: Annotated[str, Option(help="A name, such as llama3-70b, or a config.json.")],
    chips: Annotated[int, Option(help="How many chips train it.")],
    design: Annotated[
        str | None, Option(help="One of compare's. Default: the machine that the chip is sold in.")
    ] = None,
    chip: Annotated[str | None, Option(help="Such as H100 or TPU-v5p. Default: A100-80GB.")] = None,
    seq_len: Annotated[int | None, Option(help="Tokens in a sequence. Default: 4096.")] = None,
    global_batch: Annotated[
        int | None, Option(help="Sequences in a step. Default: by the count of chips.")
    ] = None,
    top: Annotated[int, Option(help="How many plans to show.")] = 10,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change one setting.")
    ] = None,
    json: Json = False,
) -> None:
    """Find the quickest plans that fit in memory, and where their time goes."""
    from lightloom.api.step import plan_steps

    result = plan_steps(
        scenario,
        model=model,
        chips=chips,
        design=design,
        chip=chip,
        seq_len=seq_len,
        global_batch=global_batch,
        top=top,
        settings=pairs(settings, "--set"),
    )
    print_answer(result, _print_plans, json)


def _print_predictions(result: "StepPredictions") -> None:
    from lightloom.report.console import print_table, say

    header = ["run", "step", "exposed communication", "memory"]
    rows: list[list[str | None]] = [
        [run.id, f"{run.step_s:.4g} s", f"{run.exposed_share:.1%}", f"{run.memory_gb:,.0f} GB"]
        for run in result.runs
    ]
    if result.mean_error is not None:
        header += ["measured", "error"]
        for row, run in zip(rows, result.runs, strict=True):
            row += (
                [f"{run.measured_s:.4g} s", f"{run.error:+.1%}"] if run.measured_s else [None] * 2
            )
    print_table(header, rows)
    if calibrated := sum(run.calibrated for run in result.runs):
        say(f"Calibrated on your measurements: {calibrated:,} of {len(result.runs):,} runs.")
    if result.mean_error is not None:
        say(f"Mean error: {result.mean_error:.1%}.")


def _print_plans(result: "StepPlans") -> None:
    from lightloom.report.console import print_table, print_text, say

    where = f"design {result.design}" if result.design else "the machine that they are sold in"
    weights = f"{result.params / 1e9:,.1f}B weights"
    if result.active_params < result.params:
        weights += f", {result.active_params / 1e9:,.1f}B active"
    say(
        f"{result.model} ({weights}) on {result.chips:,} x {result.chip},"
        f" in {where}. A step is {result.global_batch:,} sequences of {result.seq_len:,} tokens."
        f" Of {result.considered:,} plans, {result.fitting:,} fit in memory."
    )
    say()
    names = ["tp", "cp", "ep", "pp", "vp", "dp", "micro_batch", "dp_sharding", "recompute"]
    names += ["shape"] if result.plans[0].shape else []
    rows = [
        [
            *(getattr(plan, name) for name in names),
            *(f"{plan.memory_gb:,.0f} GB", f"{plan.step_s:.4g} s", f"{plan.mfu:.1%}"),
        ]
        for plan in result.plans
    ]
    print_table([*names, "memory", "step", "of peak"], rows, align="r")
    say()
    best = result.plans[0]
    labels = {"compute": "computing", "bubble": "the pipeline's bubble"}
    parts = [
        (labels.get(name, f"exposed {name} traffic"), f"{each:.3g} s", f"{each / best.step_s:.1%}")
        for name, each in best.seconds.items()
        if each
    ]
    print_table(("the first plan's step", "time", "share"), parts)
    if best.arguments:
        say()
        say(f"The first plan, as arguments for {result.framework}:")
        # Not wrapped, so that it can be pasted into a script.
        print_text("  " + re.sub(r" (?=--|\w+=)", " \\\\\n  ", shlex.join(best.arguments)) + "\n")
