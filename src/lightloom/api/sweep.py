"""Replaying a workload at every combination of some settings."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import product
from math import prod
from pathlib import Path
from typing import Unpack

from lightloom import limits
from lightloom.api.measured import with_measured
from lightloom.api.options import ReplayOptions, spelt_out
from lightloom.api.scenario import ScenarioSource, resolve_scenario
from lightloom.api.workload import (
    LoadedWorkload,
    for_replays,
    has_job_file,
    load_workload,
    replayed_names,
)
from lightloom.errors import InputError
from lightloom.formats.sweep_folder import SweepFolder
from lightloom.report.charts import save_chart
from lightloom.report.sweep import sweep_chart
from lightloom.scenario import Scenario
from lightloom.scenario.scope import Use, refuse_inert
from lightloom.scenario.setups import SIZE, Setup, recording_of, set_up_all
from lightloom.studies.sweep import Point, Sweep, digest_of, fill, points_of
from lightloom.studies.workers import check_workers, open_runner
from lightloom.twin.replay import Progress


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
    workers = check_workers(workers, scheduler)
    base = resolve_scenario(scenario, options)
    if not vary or any(isinstance(values, str) or not len(values) for values in vary.values()):
        raise InputError("--vary needs a setting and its values, such as cluster.racks=8,12")
    for key, given in (("jobs.file", options.get("jobs")), ("faults.file", options.get("faults"))):
        if key in vary and given is not None:
            raise InputError(f"--{key.partition('.')[0]} would override {key}: leave it out")
    replays = len(replayed_names(base, options)) * len(base.run.controls) * base.run.seeds
    limits.SWEEP_POINTS.check(prod(map(len, vary.values())) * replays, "--vary")
    base, measured = with_measured(base, replayed_names(base, options), options, vary)
    points, warnings = _lay_points(base, vary, options)
    folder = SweepFolder(Path(out))
    runner = partial(open_runner, scheduler, workers, progress=progress, patient=True)
    result = fill(folder, points, list(vary), runner, force, warnings + measured)
    if result.chart:
        save_chart(sweep_chart(result.rows, result.varied), folder.chart, force=True)
    return result


def _lay_points(
    base: Scenario, vary: Mapping[str, Sequence[object]], options: ReplayOptions
) -> tuple[list[Point], list[str]]:
    """Every replay to make. Any setting or trace that is at fault is refused before the first."""
    grid = []
    for values in product(*vary.values()):
        scenario = for_replays(
            base.changed(dict(zip(vary, values, strict=True)), "--vary"), options
        )
        grid.append((scenario, set_up_all(scenario, replayed_names(scenario, options))))
    everywhere = [each for at, setups in grid if has_job_file(at, options) for each in setups]
    loaded: dict[str, tuple[LoadedWorkload, str]] = {}
    uses: dict[tuple[str, object], Use] = {}
    points, cases = list[Point](), list[tuple[Use, Sequence[Setup]]]()
    for scenario, setups in grid:
        if (origin := _origin(scenario, setups, options)) not in loaded:
            # What is varied leaves the recording machine alone, so all points share one unit.
            named = for_replays(base, options).changed(
                {"jobs.recorded_on": scenario.jobs.recorded_on}
            )
            found = load_workload(scenario, setups, recording_of(named, everywhere), options)
            loaded[origin] = found, digest_of(found.workload)
        found, digest = loaded[origin]
        if (kind := (origin, (scenario.jobs.profile, scenario.run.controls))) not in uses:
            uses[kind] = found.use("sweep", scenario, scenario.run.controls)
        cases.append((uses[kind], setups))
        points += points_of(scenario, setups, found.workload, digest, list(vary))
        limits.SWEEP_POINTS.check(len(points), "--vary")
    refuse_inert(vary, "--vary", cases, base)
    refuse_inert(options.get("settings") or (), "--set", cases, base)
    warnings = [each for found, _ in loaded.values() for each in found.warnings]
    if not has_job_file(base, options) and vary.keys() & {*SIZE, "run.chips"}:
        warnings.append("synthetic jobs grow with the cluster: pass --jobs to hold the work fixed")
    return points, warnings


def _origin(scenario: Scenario, setups: Sequence[Setup], options: ReplayOptions) -> str:
    """All that `load_workload` reads."""
    jobs, faults = scenario.jobs, scenario.faults
    sizes = (scenario.run.chips, scenario.spec().chips, scenario.cluster.pods, jobs.span_pods)
    size = None if has_job_file(scenario, options) else (sizes, [at.design.chips for at in setups])
    files = (jobs.file, jobs.size_scale, jobs.recorded_on, scenario.tables)
    log = (faults.file, faults.population, faults.period, faults.repair)
    return repr((files, log, scenario.synthetic, scenario.queue, size))
