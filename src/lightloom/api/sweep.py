"""Replaying a workload at every combination of some settings."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Unpack

from lightloom.api.options import ReplayOptions, spelt_out
from lightloom.api.scenario import ScenarioSource, resolve_scenario
from lightloom.api.workload import load_workload
from lightloom.errors import InputError
from lightloom.formats.sweep_folder import SweepFolder
from lightloom.report.charts import save_chart
from lightloom.report.sweep import sweep_chart
from lightloom.scenario import Scenario
from lightloom.studies.sweep import Sweep, fill, lay_points
from lightloom.studies.workers import check_workers, open_runner
from lightloom.twin.replay import Progress, Workload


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
    jobs, faults = options.get("jobs"), options.get("faults")
    for key, given in (("jobs.file", jobs), ("faults.file", faults)):
        if key in vary and given is not None:
            raise InputError(f"--{key.partition('.')[0]} would override {key}: leave it out")
    warnings: list[str] = []

    def load(varied: Scenario) -> Workload:
        loaded = load_workload(varied, jobs, faults)
        warnings.extend(loaded.warnings)
        return loaded.workload

    points = lay_points(base, vary, load, jobs is not None, warnings)
    folder = SweepFolder(Path(out))
    runner = partial(open_runner, scheduler, workers, progress=progress)
    result = fill(folder, points, list(vary), runner, force, warnings)
    if result.chart:
        save_chart(sweep_chart(result.rows, result.varied), folder.chart, force=True)
    return result
