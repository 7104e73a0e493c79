"""The time of a training step, and the plans that make it shortest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike, fspath
from pathlib import Path

import numpy as np

from lightloom import checks
from lightloom.api.scenario import ScenarioSource, resolve_scenario
from lightloom.api.skipped import left_out
from lightloom.errors import InputError
from lightloom.formats.model_config import read_model
from lightloom.formats.runs import RUN_COLUMNS, read_runs
from lightloom.formats.table import ReadOptions, Source, check_columns
from lightloom.machine.networks import Network
from lightloom.scenario import Scenario
from lightloom.scenario.scope import Use, refuse_inert
from lightloom.scenario.setups import IDEAL, set_up
from lightloom.timing.arguments import arguments, layout
from lightloom.timing.models import Model
from lightloom.timing.plans import MODELLED_CHIPS
from lightloom.timing.runs import Timed, TrainingRun, corrections
from lightloom.timing.search import TimedPlan, Training, plans_of
from lightloom.timing.serving import ServingRun
from lightloom.twin.vacant import slices_of


@dataclass(frozen=True, slots=True)
class PredictedRun:
    """`error` is the predicted time over the measured one, less 1. `memory_gb` is a device's."""

    id: str
    step_s: float
    exposed_share: float
    measured_s: float | None
    error: float | None
    calibrated: bool
    memory_gb: float


@dataclass(frozen=True, slots=True)
class StepPredictions:
    """`mean_error` is the mean size of the errors, over the runs that have a measured time."""

    runs: list[PredictedRun]
    mean_error: float | None
    warnings: list[str]


@dataclass(frozen=True, slots=True)
class StepPlan:
    """`seconds` says where the step's time goes, and `shape` which slice of a torus it needs.

    `layout` is Megatron's text for the stages, where they are uneven. `arguments` are the words
    that give the plan to its framework.
    """

    tp: int
    pp: int
    dp: int
    cp: int
    ep: int
    step_s: float
    exposed_share: float
    mfu: float
    vp: int
    micro_batch: int
    dp_sharding: str
    fsdp_group: int
    recompute: str
    shape: str | None
    memory_gb: float
    seconds: dict[str, float]
    global_batch: int
    layout: str | None
    arguments: list[str]


@dataclass(frozen=True, slots=True)
class StepPlans:
    """The quickest plans first. With no `design`, the chips are in the machine that is sold."""

    plans: list[StepPlan]
    model: str
    params: float
    active_params: float
    flops_per_token: float
    framework: str
    chip: str
    chips: int
    design: str | None
    seq_len: int
    global_batch: int
    considered: int
    fitting: int
    warnings: list[str]


def predict_steps(
    runs: Source,
    scenario: ScenarioSource = None,
    *,
    measured: Source | None = None,
    columns: Mapping[str, str] | None = None,
    date_format: str | None = None,
    decimal: str | None = None,
) -> StepPredictions:
    """Predict the step time of each row of `runs`. A `step_s` there is only compared with.

    Each of the `measured` runs corrects the rows with its model and accelerator. The `scenario`
    may declare chips of your own.
    """
    options = ReadOptions(columns or {}, date_format, decimal)
    check_columns(options, RUN_COLUMNS)
    chips = resolve_scenario(scenario, {}).training.own_chips
    table = read_runs(runs, options, chips)
    time, needed = Timed(table.runs).predict()
    warnings = left_out("the runs", table.skipped) + _doubts(table.runs, needed.tolist())
    factors: Sequence[float | None] = [None] * len(table.runs)
    if measured is not None:
        given = read_runs(measured, options, chips)
        if not (known := [run for run in given.runs if run.step_s]):
            raise InputError("--measured has no run with a step_s: add that column")
        untimed = {"no step_s": len(given.runs) - len(known)}
        warnings += left_out("--measured", given.skipped | untimed)
        ratios = np.array([run.step_s for run in known]) / Timed(known).predict()[0].total
        factors = corrections(table.runs, known, ratios)
        alone = [run for run, factor in zip(table.runs, factors, strict=True) if factor is None]
        warnings += about_runs(alone, "--measured has no run of the same model and accelerator")
    predicted = []
    totals_s, exposed_s = time.total.tolist(), time.exposed.tolist()
    for at, (run, factor) in enumerate(zip(table.runs, factors, strict=True)):
        step_s, share = totals_s[at] * (factor or 1), exposed_s[at] / totals_s[at]
        error = step_s / run.step_s - 1 if run.step_s else None
        gigabytes = float(needed[at]) / 1e9
        predicted.append(
            PredictedRun(run.id, step_s, share, run.step_s, error, bool(factor), gigabytes)
        )
    errors = [abs(run.error) for run in predicted if run.error is not None]
    return StepPredictions(predicted, sum(errors) / len(errors) if errors else None, warnings)


def _doubts(runs: list[TrainingRun], needed: list[float]) -> list[str]:
    full = [run for run, size in zip(runs, needed, strict=True) if size > run.memory_bytes]
    uneven = [run for run in runs if run.model.layers % run.plan.split.pp]
    unknown = [run for run in runs if run.stated.framework and not run.engine.name]
    return [
        *about_runs(full, "the plan needs more memory than the chip has, unless some is offloaded"),
        *about_runs(uneven, "the layers do not divide evenly among the pipeline's stages"),
        *about_runs(unknown, "the framework is not known, so the pooled constants apply"),
    ]


def about_runs(runs: Sequence[TrainingRun | ServingRun], doubt: str) -> list[str]:
    ids = ", ".join(run.id[:40] for run in runs[:3])
    more = f" and {len(runs) - 3:,} more" if len(runs) > 3 else ""
    return [f"{doubt}: {ids}{more}"] if runs else []


def plan_steps(
    scenario: ScenarioSource = None,
    *,
    model: str | PathLike[str],
    chips: int,
    design: str | None = None,
    chip: str | None = None,
    seq_len: int | None = None,
    global_batch: int | None = None,
    top: int = 10,
    settings: Mapping[str, object] | None = None,
) -> StepPlans:
    """Find the `top` plans that fit in memory, for a model on so many chips of a design.

    `model` is a name, or the path of a Hugging Face `config.json`. `design` is one of `compare`'s;
    with none, the chips are in the servers or slices that they are sold in. `chip`, `seq_len` and
    `global_batch` stand for the settings of those names under `training`.
    """
    chips, top = checks.whole(chips, "--chips", 1, MODELLED_CHIPS), checks.whole(top, "--top", 1)
    given = {"chip": chip, "seq_len": seq_len, "global_batch": global_batch}
    changes = {f"training.{name}": value for name, value in given.items() if value is not None}
    base = resolve_scenario(scenario, {"settings": {**(settings or {}), **changes}})
    setup = set_up(base, design or IDEAL)
    # A product has its own chip, so `chip` is refused with one, as its setting is.
    use, keys = Use("step plan", by_model=True), [*(settings or {}), *changes]
    refuse_inert(keys, "the setting", [(use, [setup])], base)
    if not design and (idle := [key for key in keys if not key.startswith("training.")]):
        raise InputError(f"--set {idle[0]} would change nothing here: it applies to a --design")
    job = setup.scenario.training.job(model_named(base, model), chips)
    job = replace(job, chip=setup.scenario.chip_as_run())
    networks = slices_of(setup, chips) if design else [(None, job.chip.network(chips))]
    plans = plans_of(job)
    plans.require_fit(fspath(model))
    found = [
        _described(job, timed, shape, network)
        for shape, network in networks
        for timed in plans.best(network, top)
    ]
    best: dict[tuple[int, ...], StepPlan] = {}
    for plan in sorted(found, key=lambda plan: plan.step_s):
        best.setdefault((plan.tp, plan.pp, plan.dp, plan.cp, plan.ep), plan)
    shown, warnings = list(best.values())[:top], []
    if any(plan.global_batch != job.global_batch for plan in shown):
        warnings.append(
            f"no plan that fits divides {job.global_batch:,} sequences among its replicas, so the"
            f" batch is rounded up, to {shown[0].global_batch:,} in the first plan"
        )
    return StepPlans(
        plans=shown,
        model=fspath(model),
        params=job.model.params,
        active_params=job.model.active_params,
        flops_per_token=job.model.flops_per_token(job.seq_len),
        framework=job.framework,
        chip=setup.scenario.training.chip,
        chips=chips,
        design=design and setup.name,
        seq_len=job.seq_len,
        global_batch=job.global_batch,
        considered=plans.considered,
        fitting=plans.fitting,
        warnings=warnings,
    )


def model_named(scenario: Scenario, model: str | PathLike[str]) -> Model:
    if isinstance(model, str) and not model.lower().endswith(".json") and "/" not in model:
        return scenario.training.find_model(model)
    path = Path(model)
    return read_model(path / "config.json" if path.is_dir() else path)


def _described(job: Training, timed: TimedPlan, shape: str | None, network: Network) -> StepPlan:
    plan, split = timed.plan, timed.plan.split
    flops = plan.global_batch * job.seq_len * job.model.flops_per_token(job.seq_len)
    return StepPlan(
        *(split.tp, split.pp, split.dp, split.cp, split.ep, timed.step_s, timed.exposed_share),
        mfu=flops / (timed.step_s * job.chips * 1e12 * job.chip.tflops(job.bits)),
        vp=plan.vp,
        micro_batch=plan.micro_batch,
        dp_sharding=plan.sharding.name,
        fsdp_group=split.shards,
        recompute=plan.recompute.name,
        shape=shape,
        memory_gb=timed.memory_bytes / 1e9,
        seconds=timed.seconds,
        global_batch=plan.global_batch,
        layout=layout(job.model, plan),
        arguments=arguments(job, plan, network),
    )
