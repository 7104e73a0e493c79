"""The main job: replay jobs and faults on each fabric, and compare."""

from os import PathLike
from pathlib import Path
from typing import Unpack

from lightloom.api.options import ReplayOptions, spelt_out
from lightloom.api.scenario import ScenarioSource, resolve_scenario
from lightloom.api.workload import load_workload
from lightloom.errors import InputError
from lightloom.formats.output import check_writable
from lightloom.report.comparison import verdict
from lightloom.scenario import Scenario
from lightloom.studies.break_even import find_break_even
from lightloom.studies.findings import study
from lightloom.studies.more_spares import try_more_spares
from lightloom.twin.replay import Progress, Workload, replay
from lightloom.twin.results import Comparison, Run
from lightloom.twin.summary import summarize


@spelt_out(ReplayOptions)
def simulate(
    scenario: ScenarioSource = None,
    *,
    break_even: bool = False,
    report: str | PathLike[str] | None = None,
    force: bool = False,
    progress: Progress | None = None,
    **options: Unpack[ReplayOptions],
) -> Comparison:
    """Replay one workload on each fabric, through the Controller, and compare the results.

    `scenario` is a scenario file. `settings`, such as `{"jobs.max_wait": "3d"}`, override it, and
    the other options override both. `jobs` and `faults` are files or data frames, and `faults`
    may be "none" or "synthetic". Without `jobs`, both are synthetic. `controls` are "ideal",
    "reactive" and "predictive"; the last two add the losses of lasers, switches and rings, and a
    line on what more spare lasers would buy. `break_even` adds a search, of some dozens of
    replays, for what a `photonic` server may cost. `report` names an HTML file to write, over an
    old one only with `force`. It takes about 30 more replays, and the answer is then a `Findings`,
    which adds the page's figures. `progress` is called now and then with a label and the share of
    that replay done. Bad input raises `InputError`.
    """
    chosen = resolve_scenario(scenario, options)
    jobs, faults = options.get("jobs"), options.get("faults")
    run = chosen.run
    if break_even and ("photonic" not in run.fabrics or len(run.fabrics) < 2):
        raise InputError("--break-even needs photonic and a baseline: add them with --fabric")
    for fabric in run.fabrics:
        # Refuses a cluster that cannot be built, before any long work.
        chosen.build(fabric)
    if report is not None:
        _check_report(Path(report), force)
    loaded = load_workload(chosen, jobs, faults)
    runs = [
        replay(chosen, loaded.workload, fabric, control, each_seed, progress)
        for fabric in run.fabrics
        for control in run.controls
        for each_seed in run.each_seed
    ]
    summary = summarize(runs)
    comparison = Comparison(
        input=loaded.inputs,
        runs=runs,
        summary=summary,
        verdict=verdict(summary),
        more_spares=try_more_spares(chosen, loaded.workload, runs, progress),
        break_even=find_break_even(chosen, loaded.workload, runs, progress) if break_even else [],
        warnings=loaded.warnings + _caveats(chosen, loaded.workload, runs, break_even),
    )
    if report is None:
        return comparison
    # Altair is slow to import, and only a report needs it.
    from lightloom.report.page.render import write_page

    findings = study(chosen, loaded.workload, comparison, progress)
    write_page(findings, chosen, Path(report), force)
    return findings


def _check_report(path: Path, force: bool) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"report {path}: end the name in .html")
    check_writable(path, force)


def _caveats(
    scenario: Scenario, workload: Workload, runs: list[Run], break_even: bool
) -> list[str]:
    caveats = []
    rejected = {run.fabric: run.jobs.rejected for run in runs if run.jobs.rejected}
    if rejected:
        counts = ", ".join(f"{count:,} on {fabric}" for fabric, count in rejected.items())
        caveats.append(f"jobs whose size or shape can never fit a pod were rejected: {counts}")
    if scenario.run.seeds > 1 and workload.faults is None and scenario.run.controls == ("ideal",):
        caveats.append("seeds decide only where and when faults fall, and there are no faults")
    if scenario.early_swaps.servers and "predictive" not in scenario.run.controls:
        caveats.append("early_swaps.servers has no effect without --control predictive")
    if scenario.prediction.forecasts != "learned" and "predictive" in scenario.run.controls:
        caveats.append(f"forecasts are {scenario.prediction.forecasts}, to test the guard")
    if break_even and len(scenario.run.controls) > 1:
        caveats.append(f"break-even is for the first control, {scenario.run.controls[0]}")
    if break_even and workload.faults and scenario.run.seeds == 1:
        caveats.append("break-even rests on one seed's faults; pass --seeds before relying on it")
    if break_even and any(job.comm_share is not None for job in workload.jobs):
        caveats.append("jobs with a comm_share of their own keep it in every break-even row")
    return caveats
