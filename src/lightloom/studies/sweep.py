"""Replays at every combination of some settings, kept in a folder from which a sweep resumes."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import astuple, dataclass
from functools import lru_cache
from importlib.metadata import version
from itertools import product
from math import prod

from lightloom import limits
from lightloom.errors import InputError
from lightloom.formats.sweep_folder import SweepFolder
from lightloom.scenario import Scenario
from lightloom.studies.runner import Runner, Trial
from lightloom.studies.workers import LIVE_SETTINGS, without_live_settings
from lightloom.twin.replay import Workload
from lightloom.twin.results import Run

Cell = str | int | float | bool | None
Row = dict[str, Cell]

# These choose which replays are made, or say where the traces came from, and change no replay.
_NOT_OF_A_REPLAY = ("run.", "tables.", "compare.", "jobs.file", "faults.file")
# Stored scenarios hold these, and their points were named when these were the defaults.
_FORMER_DEFAULTS = {
    "costs.switch_port_usd": 1_000,
    "faults.fiber_rate_per_day": 0,
    "faults.switch_port_rate_per_day": 0,
}


@dataclass(frozen=True, slots=True)
class Sweep:
    """One row for each replay, as in the Parquet file. A row that failed has only its `error`."""

    varied: list[str]
    rows: list[Row]
    resumed: int
    failed: int
    results: str
    chart: str | None
    warnings: list[str]


@dataclass(frozen=True, slots=True)
class Point:
    """One replay. `varied` has the settings that tell it from the others, and `key` names it."""

    varied: Mapping[str, Cell]
    trial: Trial
    key: str


def lay_points(
    base: Scenario,
    vary: Mapping[str, Sequence[object]],
    load: Callable[[Scenario], Workload],
    jobs_given: bool,
    warnings: list[str],
) -> list[Point]:
    """Every replay to make. Any setting or trace that is at fault is refused before the first."""
    if not vary or any(isinstance(values, str) or not len(values) for values in vary.values()):
        raise InputError("--vary needs a setting and its values, such as cluster.racks=8,12")
    if idle := [key for key in vary if key.startswith((*LIVE_SETTINGS, "compare."))]:
        remedy = "compare fabrics with --fabric" if idle[0] == "cluster.fabric" else "leave it out"
        raise InputError(f"--vary {idle[0]} would change no replay: {remedy}")
    base, run = without_live_settings(base), base.run
    replays = len(run.fabrics) * len(run.controls) * run.seeds
    limits.SWEEP_POINTS.check(prod(map(len, vary.values())) * replays, "--vary")
    workloads: dict[str, tuple[Workload, str]] = {}
    points: list[Point] = []
    for values in product(*vary.values()):
        scenario = base.changed(dict(zip(vary, values, strict=True)), "--vary")
        cells = {entry.key: _as_cell(entry.value) for entry in scenario.settings()}
        varied, run = {key: cells[key] for key in vary}, scenario.run
        origin = _workload_origin(scenario, synthetic=not (jobs_given or scenario.jobs.file))
        if origin not in workloads:
            workloads[origin] = (workload := load(scenario)), _digest(workload)
        workload, digest = workloads[origin]
        for fabric in run.fabrics:
            scenario.build(fabric)
            for control, seed in product(run.controls, run.each_seed):
                trial = Trial(scenario, workload, fabric, control, seed)
                points.append(Point(varied, trial, _key(trial, digest)))
        limits.SWEEP_POINTS.check(len(points), "--vary")
    if not (jobs_given or base.jobs.file) and vary.keys() & {"cluster.racks", "cluster.pods"}:
        warnings.append("synthetic jobs grow with the cluster: pass --jobs to hold the work fixed")
    return points


def fill(
    folder: SweepFolder,
    points: Sequence[Point],
    varied: list[str],
    open_runner: Callable[[int], AbstractContextManager[Runner]],
    force: bool,
    warnings: list[str],
) -> Sweep:
    """Make the points that the folder lacks; with `force`, all. The runner is told how many."""
    figures = {} if force else folder.resume({point.key for point in points})
    resumed = len(figures)
    todo = {point.key: point.trial for point in points if point.key not in figures}
    keys, errors = list(todo), {}
    with open_runner(len(todo)) if todo else nullcontext(Runner()) as runner:
        if force:
            # Old points are dropped only once there is somewhere to make new ones.
            folder.clear()
        for number, outcome in runner.outcomes(list(todo.values())):
            key = keys[number]
            if isinstance(outcome, Run):
                figures[key] = _figures(outcome)
                folder.keep(key, figures[key])
            else:
                errors[key] = str(outcome) or type(outcome).__name__
    rows: list[Row] = [
        {
            **point.varied,
            **{name: getattr(point.trial, name) for name in ("fabric", "control", "seed")},
        }
        | figures.get(point.key, {})
        | {"error": errors.get(point.key)}
        for point in points
    ]
    folder.write_results(rows)
    if len({each["release"] for each in figures.values()}) > 1:
        warnings.append("the points come from different releases: pass --force to redo them all")
    warnings += [f"a replay failed: {error}" for error in errors.values()]
    return Sweep(
        varied=varied,
        rows=rows,
        resumed=resumed,
        failed=len(errors),
        results=str(folder.results),
        chart=str(folder.chart) if figures else None,
        warnings=list(dict.fromkeys(warnings)),
    )


def _workload_origin(scenario: Scenario, synthetic: bool) -> str:
    """The settings that `load_workload` reads."""
    jobs, faults, cluster = scenario.jobs, scenario.faults, scenario.cluster
    size = (cluster.racks, cluster.pods, cluster.rack_shape) if synthetic else None
    files = (jobs.file, jobs.size_scale, faults.file, faults.population, scenario.tables)
    return repr((files, scenario.synthetic, scenario.queue, size))


def _digest(workload: Workload) -> str:
    digest = hashlib.sha256()
    for job in workload.jobs:
        fields = (job.submit_s, job.duration_s, job.chips, str(job.shape), job.comm_share)
        digest.update(repr((*fields, *job.plan) if job.plan else fields).encode())
        if any(policies := (job.priority, job.preemptible, job.min_chips)):
            digest.update(repr(policies).encode())
    if trace := workload.faults:
        watch = (trace.population, trace.start_s, trace.end_s)
        digest.update(repr((watch, *map(astuple, trace.faults))).encode())
    return digest.hexdigest()


def _key(trial: Trial, digest: str) -> str:
    """A name for all that decides the result. Defaults are left out, so that a setting added by a
    later release changes no name.
    """
    defaults = _defaults()
    # Under `faults.links`, a rate of 0 is no longer the same as none.
    former = defaults if trial.scenario.faults.links else defaults | _FORMER_DEFAULTS
    changed = {
        entry.key: str(entry.value)
        for entry in trial.scenario.settings()
        if entry.value not in (defaults[entry.key], former[entry.key])
        and not entry.key.startswith(_NOT_OF_A_REPLAY)
    }
    content = [changed, digest, trial.fabric, trial.control, trial.seed]
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:32]


def _figures(run: Run) -> Row:
    return {
        "chips": run.chips,
        "makespan_s": run.makespan_s,
        "offered_load": run.offered_load,
        "goodput": run.goodput,
        "served": run.served,
        "wait_mean_s": run.wait_s.mean,
        "wait_p50_s": run.wait_s.p50,
        "wait_p99_s": run.wait_s.p99,
        "finished": run.jobs.finished,
        "abandoned": run.jobs.abandoned,
        "rejected": run.jobs.rejected,
        **{f"{entry}_chip_s": value for entry, value in run.ledger_chip_s.items()},
        "release": version("lightloom"),
    }


@lru_cache(maxsize=1)
def _defaults() -> dict[str, object]:
    return {entry.key: entry.value for entry in Scenario().settings()}


def _as_cell(value: object) -> Cell:
    """A setting's value as a table holds it."""
    if isinstance(value, Sequence) and not isinstance(value, str):
        return ("x" if all(isinstance(each, int) for each in value) else "+").join(map(str, value))
    return value if isinstance(value, str | int | float | None) else str(value)
