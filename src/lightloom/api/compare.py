"""The main job: which design to buy."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Unpack, cast, get_args

from lightloom import checks, limits
from lightloom.api.options import WorkloadOptions, spelt_out
from lightloom.api.outputs import check_report
from lightloom.api.scenario import ScenarioSource, resolve_scenario
from lightloom.api.workload import load_workload
from lightloom.errors import InputError
from lightloom.scenario import Control
from lightloom.scenario.section import split_names
from lightloom.studies.contest import LOOKS, hold_contest
from lightloom.studies.designs import as_compared, choose_designs
from lightloom.studies.dossier import compile_dossier
from lightloom.studies.purchase import purchase_of, work_for
from lightloom.studies.results import Purchase
from lightloom.studies.workers import check_workers, has_dask, open_runner, without_live_settings
from lightloom.twin.replay import Progress

_NO_WORKERS_S = 15


@spelt_out(WorkloadOptions)
def compare(
    scenario: ScenarioSource = None,
    *,
    designs: str | Sequence[str] | None = None,
    chips: int | None = None,
    control: str = "predictive",
    seeds: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    report: str | PathLike[str] | None = None,
    force: bool = False,
    progress: Progress | None = None,
    **options: Unpack[WorkloadOptions],
) -> Purchase:
    """Measure each design's capacity and the cost of its useful chip-hour, and say which to buy.

    `designs` names built-in designs or the scenario's own; by default, all. `chips` sizes them,
    spare servers aside. Seeds are added until the intervals are narrow, unless `seeds` fixes their
    count. The work goes to the Dask cluster at `scheduler`, or else to `workers` local processes:
    by default one a core, if Dask is installed. `workers=1` stays in this process. `report` names
    an HTML file to write, over an old one only with `force`; it takes up to 8 times as long. The
    other options are those of `simulate`.
    """
    workers = check_workers(workers, scheduler)
    seeds = None if seeds is None else checks.whole(seeds, "--seeds", 1, limits.SEEDS)
    chips = None if chips is None else checks.whole(chips, "--chips", 1)
    if chips and options.get("racks") is not None:
        raise InputError("--chips and --racks both size the cluster: give one")
    if str(control).lower() not in get_args(Control):
        checks.refuse("--control", control, f"use {', '.join(get_args(Control))}")
    if report is not None:
        check_report(Path(report), force)
    base = without_live_settings(resolve_scenario(scenario, options))
    base = as_compared(base, options.get("jobs") is not None)
    chosen = choose_designs(base, cast(tuple[str, ...], split_names(designs or ())), chips)
    # Synthetic jobs are drawn for the size of the cluster.
    sized = min(chosen, key=lambda design: design.chips).scenario
    loaded = load_workload(sized, options.get("jobs"), options.get("faults"), llm=True)
    work = work_for(base, loaded.workload, chosen)
    if workers is None and not (scheduler or has_dask()):
        workers = 1
    most_at_once = len(chosen) * (seeds or LOOKS[-1])
    with open_runner(scheduler, workers, most_at_once, progress, _NO_WORKERS_S) as runner:
        under = cast(Control, control.lower())
        contest = hold_contest(base, chosen, work, under, seeds, runner)
        jobs = loaded.workload.jobs
        dossier = None if report is None else compile_dossier(contest, base, jobs, runner)
    result = purchase_of(contest, base, loaded.inputs, None if seeds else base.compare.precision)
    least = min(design.chips for design in chosen)
    notes = [f"--chips is rounded up to whole racks: {least:,} chips"] * (least > (chips or least))
    warnings = loaded.warnings + notes + result.warnings + (dossier.warnings if dossier else [])
    result = replace(result, warnings=warnings)
    if report is not None and dossier:
        # Only a report pays for importing Jinja.
        from lightloom.report.page.purchase_page import purchase_page
        from lightloom.report.page.render import write_page

        size = {"cluster.racks": sized.cluster.racks, "cluster.pods": sized.cluster.pods}
        shown = base.changed(size) if chips else base
        write_page(purchase_page(result, dossier, shown), Path(report), force)
    return result
