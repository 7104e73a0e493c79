"""`lightloom inference`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from lightloom.cli.answers import print_answer
from lightloom.cli.options import Chart, Column, Decimal, Force, Json, ScenarioFile, pairs

if TYPE_CHECKING:
    from lightloom.api.inference import ServingPlans, ServingPredictions

app = typer.Typer()


@app.command()
def predict(
    runs: Annotated[Path, Argument(help="A table of runs: a machine, model, plan and load each.")],
    scenario: ScenarioFile = None,
    measured: Annotated[
        Path | None, Option(help="Runs of the same form, with their results, to calibrate on.")
    ] = None,
    column: Column = None,
    decimal: Decimal = None,
    json: Json = False,
) -> None:
    """Predict the rate and the token times of serving runs."""
    from lightloom.api.inference import predict_inference

    columns = pairs(column, "--column")
    result = predict_inference(runs, scenario, measured=measured, columns=columns, decimal=decimal)
    print_answer(result, _print_predictions, json)


@app.command()
def plan(
    scenario: ScenarioFile = None,
    *,
    model: Annotated[str, Option(help="A name, such as llama3-70b, or a config.json.")],
    design: Annotated[str, Option(help="One of compare's, such as hgx-h100.")],
    requests: Annotated[Path | None, Option(help="A log with each request's tokens.")] = None,
    input_tokens: Annotated[int | None, Option(help="In a prompt, if there is no log.")] = None,
    output_tokens: Annotated[int | None, Option(help="In an answer.")] = None,
    ttft: Annotated[str, Option(help="The most for the first token, in the mean.")] = "2s",
    tpot: Annotated[str, Option(help="The most for each later token, in the mean.")] = "50ms",
    most_chips: Annotated[int, Option(help="The most that a plan may have.")] = 256,
    top: Annotated[int, Option(help="How many plans to show.")] = 10,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change one setting.")
    ] = None,
    column: Column = None,
    decimal: Decimal = None,
    chart: Chart = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Find the cheapest ways to serve a model within targets for the first and later tokens."""
    from lightloom.api.inference import plan_inference

    result = plan_inference(
        scenario,
        model=model,
        design=design,
        requests=requests,
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        ttft=ttft,
        tpot=tpot,
        most_chips=most_chips,
        top=top,
        settings=pairs(settings, "--set"),
        columns=pairs(column, "--column"),
        decimal=decimal,
        chart=chart,
        force=force,
    )
    print_answer(result, _print_plans, json)


def _speeds(rate: float, ttft_s: float | None, tpot_s: float) -> list[str | None]:
    first = None if ttft_s is None else f"{ttft_s:,.2f} s"
    return [f"{rate:,.0f}", first, f"{1e3 * tpot_s:,.1f} ms"]


_SPEEDS = ("output tokens/s", "first token", "later tokens")


def _print_predictions(result: "ServingPredictions") -> None:
    from lightloom.report.console import print_table, say

    compared = result.median_error is not None
    rows = [
        [run.id, *_speeds(run.output_tokens_per_s, run.ttft_s, run.tpot_s)]
        + [None if run.error is None else f"{run.error:+.1%}"] * compared
        for run in result.runs
    ]
    print_table(["run", *_SPEEDS, *["error"] * compared], rows)
    if calibrated := sum(run.calibrated for run in result.runs):
        say(f"Calibrated on your measurements: {calibrated:,} of {len(result.runs):,} runs.")
    if compared:
        say(f"Median error, in the rate or else in later tokens: {result.median_error:.1%}.")


def _print_plans(result: "ServingPlans") -> None:
    from lightloom.report.console import print_table, say
    from lightloom.units import format_duration

    say(
        f"{result.model} in {result.precision} under {result.framework}, on {result.design} "
        f"({result.chip}, ${result.usd_per_chip_hour:,.2f} a chip-hour to own). Requests have "
        f"{result.input_tokens:,.0f} tokens in and {result.output_tokens:,.0f} out. These are the "
        f"cheapest of {result.considered:,} plans, each at the highest load that gives the first "
        f"token within {format_duration(result.ttft_s)} and later ones within "
        f"{format_duration(result.tpot_s)}, in the mean."
    )
    say()
    names = ["chips", "workers", "tp", "pp", "attention_dp", "ep"]
    names += ["shape"] if result.plans[0].shape else []
    rows = [
        [
            *(getattr(at, name) for name in names),
            f"{at.prefill_workers} x {at.prefill_chips // at.prefill_workers}"
            if at.prefill_workers
            else None,
            f"{at.concurrency:,}",
            *_speeds(at.output_tokens_per_s, at.ttft_s, at.tpot_s),
            f"{at.usd_per_million_tokens:,.3f}",
        ]
        for at in result.plans
    ]
    print_table([*names, "prefill", "users", *_SPEEDS, "$ a million"], rows, align="r")
