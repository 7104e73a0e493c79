"""How fast a model is served, and the cheapest ways to serve it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike, fspath
from pathlib import Path

import numpy as np

from lightloom import checks
from lightloom.api.outputs import check_outputs
from lightloom.api.scenario import ScenarioSource, resolve_scenario
from lightloom.api.skipped import left_out
from lightloom.api.step import about_runs, model_named
from lightloom.errors import InputError
from lightloom.formats.serving_runs import (
    REQUEST_COLUMNS,
    SERVING_COLUMNS,
    USUAL_TOKENS,
    read_requests,
    read_serving_runs,
)
from lightloom.formats.table import ReadOptions, Source, check_columns
from lightloom.scenario.inference import DeclaredService
from lightloom.scenario.scope import Use, refuse_inert
from lightloom.scenario.setups import set_up
from lightloom.timing.layers import LARGEST
from lightloom.timing.serving import Served, ServingRun
from lightloom.timing.serving_calibration import calibrations, slopes
from lightloom.timing.serving_pass import Lengths
from lightloom.timing.serving_plans import MOST_CHIPS, Deployment, Deployments
from lightloom.twin.services import worker_slices
from lightloom.units import HOUR_S, parse_duration


@dataclass(frozen=True, slots=True)
class PredictedServing:
    """`error` is the predicted rate over the measured one, less 1; with no rate, that of `tpot_s`.

    The rate is over all the run's chips. `ttft_s` is None where no prompt is prefilled.
    """

    id: str
    output_tokens_per_s: float
    ttft_s: float | None
    tpot_s: float
    error: float | None
    calibrated: bool


@dataclass(frozen=True, slots=True)
class ServingPredictions:
    """`median_error` is the median size of the errors, over the runs that have one."""

    runs: list[PredictedServing]
    median_error: float | None
    warnings: list[str]


@dataclass(frozen=True, slots=True)
class ServingPlan:
    """`chips` is `workers x tp x pp x attention_dp + prefill_chips`. The load is over them all.

    `shape` is the slice of a torus that a worker needs. The cost is that of output tokens.
    """

    chips: int
    tp: int
    pp: int
    ep: int
    attention_dp: int
    workers: int
    prefill_workers: int
    prefill_chips: int
    shape: str | None
    concurrency: int
    output_tokens_per_s: float
    ttft_s: float
    tpot_s: float
    usd_per_million_tokens: float


@dataclass(frozen=True, slots=True)
class ServingPlans:
    """The cheapest plans first. `ttft_s` and `tpot_s` are the targets."""

    plans: list[ServingPlan]
    model: str
    design: str
    chip: str
    framework: str
    precision: str
    input_tokens: float
    output_tokens: float
    ttft_s: float
    tpot_s: float
    usd_per_chip_hour: float
    considered: int
    warnings: list[str]


def predict_inference(
    runs: Source,
    scenario: ScenarioSource = None,
    *,
    measured: Source | None = None,
    columns: Mapping[str, str] | None = None,
    decimal: str | None = None,
) -> ServingPredictions:
    """Predict the rate and the token times of each row of `runs`. Its own are only compared with.

    Each of the `measured` runs corrects the rows with its model, accelerator and framework. The
    `scenario` may declare chips and models of your own.
    """
    options = ReadOptions(columns or {}, None, decimal)
    check_columns(options, SERVING_COLUMNS)
    own = resolve_scenario(scenario, {}).training
    table = read_serving_runs(runs, options, own.own_chips, own.find_model)
    warnings = left_out("the runs", table.skipped) + _doubts(table.runs)
    warnings += about_runs(table.assumed, f"a missing length is taken as {USUAL_TOKENS} tokens")
    found = np.array(Served(table.runs).predict()).T
    factors = np.full_like(found, np.nan)
    if measured is not None:
        given = read_serving_runs(measured, options, own.own_chips, own.find_model)
        if not (known := [run for run in given.runs if not np.isnan(run.measured).all()]):
            raise InputError("--measured has no output_tokens_per_s, ttft_s or tpot_s: add one")
        warnings += left_out(
            "--measured", given.skipped | {"no result": len(given.runs) - len(known)}
        )
        ratios = np.array([run.measured for run in known]) / np.array(Served(known).predict()).T
        factors = calibrations(table.runs, slopes(table.runs), known, slopes(known), ratios)
        alone = [run for run, at in zip(table.runs, factors, strict=True) if np.isnan(at[0])]
        warnings += about_runs(alone, "--measured has no run of that model, chip and framework")
    predicted = []
    found *= np.nan_to_num(factors, nan=1.0)
    for run, figures, factor in zip(table.runs, found.tolist(), factors[:, 0], strict=True):
        rate, ttft_s, tpot_s = figures
        ratios_ = (rate / run.measured[0], tpot_s / run.measured[2])
        error = next((each - 1 for each in ratios_ if not math.isnan(each)), None)
        first_s = None if run.load == "decode" else ttft_s
        predicted.append(
            PredictedServing(run.id, rate, first_s, tpot_s, error, not np.isnan(factor))
        )
    errors = [abs(run.error) for run in predicted if run.error is not None]
    return ServingPredictions(predicted, float(np.median(errors)) if errors else None, warnings)


def _doubts(runs: list[ServingRun]) -> list[str]:
    full = [run for run in runs if run.worker.weight_bytes > run.worker.chip.memory_bytes]
    too_large = about_runs(full, "the model does not fit in its chips' memory")
    if len(full) == len(runs):
        raise InputError(f"{too_large[0]}; use more chips or fewer bits")
    unknown = [run for run in runs if run.framework and not run.worker.engine]
    return too_large + about_runs(unknown, "the framework is not known, so pooled constants apply")


def plan_inference(
    scenario: ScenarioSource = None,
    *,
    model: str | PathLike[str],
    design: str,
    requests: Source | None = None,
    input_tokens: float | None = None,
    output_tokens: float | None = None,
    ttft: str | float = "2s",
    tpot: str | float = "50ms",
    most_chips: int = MOST_CHIPS,
    top: int = 10,
    settings: Mapping[str, object] | None = None,
    columns: Mapping[str, str] | None = None,
    decimal: str | None = None,
    chart: str | PathLike[str] | None = None,
    force: bool = False,
) -> ServingPlans:
    """Find the `top` cheapest ways to serve a model on a design, with up to `most_chips` each.

    `model` is a name, or the path of a Hugging Face `config.json`. `ttft` and `tpot` are the most
    that the first token and each later one may take, in the mean. Requests are those of a log, or
    have `input_tokens` and `output_tokens`. `chart` draws cost against a user's speed.
    """
    top, most_chips = checks.whole(top, "--top", 1), checks.whole(most_chips, "--most-chips", 1)
    first_s, later_s = (
        checks.positive(parse_duration(value, option), option)
        for value, option in ((ttft, "--ttft"), (tpot, "--tpot"))
    )
    check_outputs([requests, model, scenario], force, chart=chart)
    base = resolve_scenario(scenario, {"settings": settings or {}})
    setup = set_up(base, design)
    refuse_inert(settings or (), "--set", [(Use("inference plan"), [setup])], base)
    options = ReadOptions(columns or {}, None, decimal)
    lengths, warnings = _lengths(requests, input_tokens, output_tokens, options)
    declared = DeclaredService.model_construct(
        None, model=fspath(model), ttft=first_s, tpot=later_s, **lengths._asdict()
    )
    serving, chip = setup.scenario.inference, setup.scenario.chip_as_run()
    service = serving.service(declared, model_named(base, model))
    shapes = worker_slices(setup, most_chips)
    if not shapes:
        checks.refuse("--most-chips", most_chips, f"{setup.name} has no slice so small")
    search = Deployments(service, chip, list(shapes), list(shapes), most_chips)
    usd_per_chip_hour = setup.usd_per_hour / setup.design.scale_up.chips
    usd = 1e6 * usd_per_chip_hour / HOUR_S
    plans = [_described(at, shapes[at.worker.network], usd) for at in search.best()[:top]]
    for part in (each for each in setup.design.parts if each.usd is None):
        warnings.append(f"the {part.item} have no price, so cost nothing: set {part.setting}")
    if chart is not None:
        from lightloom.report.charts import save_chart
        from lightloom.report.serving_chart import serving_chart

        curves = [
            [(speed, usd / rate) for speed, rate in search.frontier(at)] for at in (False, True)
        ]
        chosen = 1 / plans[0].tpot_s, plans[0].usd_per_million_tokens
        save_chart(serving_chart(service, setup.name, curves, chosen), Path(chart), force)
    return ServingPlans(
        *(plans, service.name, setup.name, chip.name, serving.framework, serving.precision),
        *(lengths.input_tokens, lengths.output_tokens, first_s, later_s, usd_per_chip_hour),
        considered=len(search),
        warnings=warnings,
    )


def _lengths(
    requests: Source | None, prompt: object, answer: object, options: ReadOptions
) -> tuple[Lengths, list[str]]:
    if (prompt is None, answer is None) != (requests is not None,) * 2:
        raise InputError("give either --requests, or both --input-tokens and --output-tokens")
    if requests is None:
        if options.columns or options.decimal:
            raise InputError("--column and --decimal say how to read --requests, and there is none")
        given = ((prompt, "--input-tokens"), (answer, "--output-tokens"))
        return Lengths(*(checks.number(*each, 1, LARGEST) for each in given)), []
    check_columns(options, REQUEST_COLUMNS)
    lengths, skipped = read_requests(requests, options)
    return lengths, left_out("--requests", skipped)


def _described(found: Deployment, shape: str | None, usd: float) -> ServingPlan:
    at, users = found.worker, found.batch * found.workers
    if found.prefill_workers:
        users += found.output_tokens_per_s / at.lengths.output_tokens * found.ttft_s
    return ServingPlan(
        *(found.chips, at.tp, at.pp, at.ep, at.attention_dp, found.workers),
        *(found.prefill_workers, found.prefill_chips, shape, max(round(users), 1)),
        *(found.output_tokens_per_s, found.ttft_s, found.tpot_s, usd / found.tokens_per_chip_s),
    )
