"""`lightloom calibrate`."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from lightloom.cli.answers import print_answer
from lightloom.cli.options import Column, Decimal, Json, pairs
from lightloom.errors import InputError

if TYPE_CHECKING:
    from lightloom.api.calibrate import CalibratedCollective, CalibratedRun, Calibration

app = typer.Typer()


@app.command("calibrate")
def calibrate(
    files: Annotated[
        list[Path],
        Argument(
            help="Output of nccl-tests' all_reduce_perf, or tables of training runs with a step_s. "
            "One may be a scenario's .toml, for a design of your own."
        ),
    ],
    design: Annotated[str, Option(help="The one that they ran on, such as hgx-h100.")],
    chips: Annotated[
        int | None, Option(help="The ranks of a test whose output does not list them.")
    ] = None,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change one setting.")
    ] = None,
    column: Column = None,
    decimal: Decimal = None,
    json: Json = False,
) -> None:
    """Fit a design's links and arithmetic to your measurements, and show the errors."""
    from lightloom.api import calibrate as api

    scenarios = [file for file in files if file.suffix.lower() == ".toml"]
    if len(scenarios) > 1:
        raise InputError(f"{scenarios[0]} and {scenarios[1]} are both scenarios: give one")
    result = api.calibrate(
        [file for file in files if file not in scenarios],
        scenarios[0] if scenarios else None,
        design=design,
        chips=chips,
        settings=pairs(settings, "--set"),
        columns=pairs(column, "--column"),
        decimal=decimal,
    )
    print_answer(result, _print_calibration, json)


def _print_calibration(result: "Calibration") -> None:
    from lightloom.report.console import print_table, say
    from lightloom.timing.calibration import LARGE_BYTES

    times = ["measured", "error before", "after"]
    if tests := result.collectives:
        rows = [[at.chips, at.domains, _size(at.bytes), *_cells(at, 1e6, "us")] for at in tests]
        print_table(["chips", "domains", "AllReduce of", *times], rows, align="r")
        large = [at for at in tests if at.bytes >= LARGE_BYTES]
        say(f"Mean error{' from 64 MiB up' * bool(large)}: {_mean_errors(large or tests)}.")
        say()
    if result.runs:
        print_table(["run", *times], [[run.id, *_cells(run, 1, "s")] for run in result.runs])
        say(f"Mean error of a step: {_mean_errors(result.runs)}.")
        say()
    print_table(
        [f"setting of {result.design}", "before", "after"],
        [
            [at.setting, *(_figure(at.setting, value) for value in (at.before, at.after))]
            for at in result.settings
        ],
    )
    say()
    say(
        f"To use these in compare, simulate or size, pass --recorded-on {result.design}, and each "
        "file as --measured."
    )
    for sentence in result.carries_over:
        say(sentence)


def _cells(row: "CalibratedCollective | CalibratedRun", scale: float, unit: str) -> list[str]:
    errors = (f"{each / row.measured_s - 1:+.1%}" for each in (row.before_s, row.after_s))
    return [f"{row.measured_s * scale:,.{1 if scale > 1 else 3}f} {unit}", *errors]


def _mean_errors(rows: "Sequence[CalibratedCollective | CalibratedRun]") -> str:
    before = fmean(abs(row.before_s / row.measured_s - 1) for row in rows)
    after = fmean(abs(row.after_s / row.measured_s - 1) for row in rows)
    return f"{before:.1%} before, and {after:.1%} after, on the times that were fitted to"


def _size(size_bytes: int) -> str:
    power = min((size_bytes.bit_length() - 1) // 10, 3)
    return f"{size_bytes / 1024**power:.4g} {('B', 'KiB', 'MiB', 'GiB')[power]}"


def _figure(setting: str, value: float | None) -> str | None:
    if value is None:
        return None
    return f"{float(f'{1e6 * value:.3g}'):g}us" if setting.endswith("latency") else f"{value:.3g}"
