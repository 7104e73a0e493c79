"""Replaying a workload at every combination of some settings."""

import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import product
from math import prod
from pathlib import Path
from typing import Unpack

from lightloom import checks, limits
from lightloom.api.options import ReplayOptions, spelt_out
from lightloom.api.scenario import ScenarioSource, resolve_scenario
from lightloom.api.workload import load_workload
from lightloom.errors import InputError
from lightloom.formats.sweep_folder import SweepFolder
from lightloom.formats.table import Source
from lightloom.report.charts import save_chart
from lightloom.report.sweep import sweep_chart
from lightloom.scenario import Scenario
from lightloom.studies.sweep import (
    LIVE_SETTINGS,
    PackedWorkload,
    Point,
    Row,
    as_cell,
    dask_runner,
    run_here,
    without_live_settings,
)
from lightloom.twin.replay import Progress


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


@spelt_out(ReplayOptions)
def sweep(
    scenario: ScenarioSource = None,
    *,
    vary: Mapping[str, Sequence[object]],
    out: str | os.PathLike[str],
    scheduler: str | None = None,
    workers: int | None = None,
    force: bool = False,
    progress: Progress | None = None,
    **options: Unpack[ReplayOptions],
) -> Sweep:
    """Replay at each combination of `vary`, such as `{"cluster.racks": [8, 12]}`, into `out`.

    The work goes to the Dask cluster at `scheduler`, or else to `workers` local processes, one a
    core by default; `workers=1` stays in this process. Points already in `out` are not run again,
    unless `force`. The other options are those of `simulate`.
    """
    if workers is not None:
        workers = checks.whole(workers, "--workers", 1)
        if scheduler:
            raise InputError("--workers starts local processes: leave it out with --scheduler")
    base = resolve_scenario(scenario, options)
    jobs, faults = options.get("jobs"), options.get("faults")
    warnings: list[str] = []
    points = [(point.key(), point) for point in _points(base, vary, jobs, faults, warnings)]
    folder = SweepFolder(Path(out))
    figures = {} if force else folder.open(dict(points), force)
    resumed = len(figures)
    todo = {key: point for key, point in points if key not in figures}
    errors: dict[str, str] = {}
    here = not todo or workers == 1
    with nullcontext(run_here) if here else dask_runner(scheduler, workers, len(todo)) as run:
        if force:
            # Old points are dropped only once there is somewhere to make new ones.
            folder.open(todo, force)
        for done, (key, outcome) in enumerate(run(todo), 1):
            if isinstance(outcome, BaseException):
                errors[key] = str(outcome) or type(outcome).__name__
            else:
                folder.keep(key, outcome)
                figures[key] = outcome
            if progress:
                progress(f"{done:,} of {len(todo):,} replays", done / len(todo))

    rows: list[Row] = [
        {**point.varied, "fabric": point.fabric, "control": point.control, "seed": point.seed}
        | figures.get(key, {})
        | {"error": errors.get(key)}
        for key, point in points
    ]
    folder.write_results(rows)
    if figures:
        save_chart(sweep_chart(rows, list(vary)), folder.chart, force=True)
    if len({each["release"] for each in figures.values()}) > 1:
        warnings.append("the points come from different releases: pass --force to redo them all")
    warnings += [f"a replay failed: {error}" for error in errors.values()]
    return Sweep(
        varied=list(vary),
        rows=rows,
        resumed=resumed,
        failed=len(errors),
        results=str(folder.results),
        chart=str(folder.chart) if figures else None,
        warnings=list(dict.fromkeys(warnings)),
    )


def _points(
    base: Scenario,
    vary: Mapping[str, Sequence[object]],
    jobs: Source | None,
    faults: Source | None,
    warnings: list[str],
) -> list[Point]:
    """Every replay to make. Any setting or trace that is at fault is refused before the first."""
    if not vary or any(isinstance(values, str) or not len(values) for values in vary.values()):
        raise InputError("--vary needs a setting and its values, such as cluster.racks=8,12")
    for key, given in (("jobs.file", jobs), ("faults.file", faults)):
        if key in vary and given is not None:
            raise InputError(f"--{key.partition('.')[0]} would override {key}: leave it out")
    if live := [key for key in vary if key.startswith(LIVE_SETTINGS)]:
        remedy = "compare fabrics with --fabric" if live[0] == "cluster.fabric" else "leave it out"
        raise InputError(f"--vary {live[0]} would change no replay: {remedy}")
    base, run = without_live_settings(base), base.run
    replays = len(run.fabrics) * len(run.controls) * run.seeds
    limits.SWEEP_POINTS.check(prod(map(len, vary.values())) * replays, "--vary")
    workloads: dict[str, PackedWorkload] = {}
    points: list[Point] = []
    for values in product(*vary.values()):
        scenario = base.changed(dict(zip(vary, values, strict=True)), "--vary")
        cells = {entry.key: as_cell(entry.value) for entry in scenario.settings()}
        varied, run = {key: cells[key] for key in vary}, scenario.run
        origin = _workload_origin(scenario, synthetic=jobs is None and not scenario.jobs.file)
        if origin not in workloads:
            loaded = load_workload(scenario, jobs, faults)
            workloads[origin] = PackedWorkload.of(loaded.workload)
            warnings += loaded.warnings
        for fabric in run.fabrics:
            scenario.build(fabric)
            points += [
                Point(varied, scenario, workloads[origin], fabric, control, seed)
                for control, seed in product(run.controls, run.each_seed)
            ]
        limits.SWEEP_POINTS.check(len(points), "--vary")
    if jobs is None and not base.jobs.file and vary.keys() & {"cluster.racks", "cluster.pods"}:
        warnings.append("synthetic jobs grow with the cluster: pass --jobs to hold the work fixed")
    return points


def _workload_origin(scenario: Scenario, synthetic: bool) -> str:
    """The settings that `load_workload` reads."""
    jobs, faults, cluster = scenario.jobs, scenario.faults, scenario.cluster
    size = (cluster.racks, cluster.pods, cluster.rack_shape) if synthetic else None
    files = (jobs.file, jobs.size_scale, faults.file, faults.population, scenario.tables)
    return repr((files, scenario.synthetic, size))
