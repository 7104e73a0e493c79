"""Replaying jobs and faults as they happened."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Unpack

from lightloom.api.measured import with_measured
from lightloom.api.options import ReplayOptions, spelt_out
from lightloom.api.outputs import check_outputs, check_report
from lightloom.api.scenario import ScenarioSource, resolve_scenario
from lightloom.api.workload import for_replays, has_job_file, load_workload, replayed_names
from lightloom.errors import InputError
from lightloom.scenario.scope import refuse_inert
from lightloom.scenario.setups import recording_of, set_up_all
from lightloom.studies.replays import replay_all, with_check
from lightloom.studies.runner import Runner
from lightloom.twin.replay import Progress
from lightloom.twin.results import Comparison


@spelt_out(ReplayOptions)
def simulate(
    scenario: ScenarioSource = None,
    *,
    report: str | PathLike[str] | None = None,
    chart: str | PathLike[str] | None = None,
    force: bool = False,
    progress: Progress | None = None,
    **options: Unpack[ReplayOptions],
) -> Comparison:
    """Replay one workload on each design, through the Controller, and account for the chip time.

    `scenario` is a scenario file. `settings`, such as `{"jobs.max_wait": "3d"}`, override it, and
    the other options override both. `designs` are layouts, products or the scenario's own, and
    `recorded_on` is the one whose run times the jobs give. `jobs` and `faults` are files or data
    frames, and `faults` may be "none" or "synthetic". Without `jobs`, both are synthetic.
    `controls` are "ideal", "reactive" and "predictive"; the last two add the losses of lasers,
    switches and rings, and a line on what more spare lasers would buy. Where the jobs have starts
    or waits, `recorded` sets them beside the replay's, and `chart` names a file to draw that in.
    `report` names an HTML file. Either is written over an old one only with `force`.
    `progress` is called now and then with a label and the share done. Bad input raises
    `InputError`. To rank designs, use `compare`.
    """
    given = for_replays(resolve_scenario(scenario, options), options)
    names = replayed_names(given, options)
    chosen, measured = with_measured(given, names, options)
    setups = set_up_all(chosen, names)
    if report is not None:
        check_report(Path(report), force)
    check_outputs([options.get("jobs"), options.get("faults")], force, chart=chart)
    recording = recording_of(chosen, setups if has_job_file(chosen, options) else ())
    loaded = load_workload(chosen, setups, recording, options)
    use = loaded.use("simulate", chosen, chosen.run.controls)
    refuse_inert(options.get("settings") or (), "--set", [(use, setups)], chosen)
    if chart is not None and not loaded.history:
        raise InputError(
            "--chart draws a log beside its replay, and these jobs have no starts or waits: "
            "give the log a start column, or use --report"
        )
    runner = Runner(progress)
    result = replay_all(chosen, setups, loaded.workload, loaded.inputs, runner)
    if loaded.history:
        result = with_check(result, chosen, setups, loaded.workload, loaded.history, runner)
    result = replace(result, warnings=loaded.warnings + measured + result.warnings)
    if chart is not None and result.recorded:
        from lightloom.report.charts import save_chart
        from lightloom.report.wait_charts import recorded_chart

        save_chart(recorded_chart(result.recorded), Path(chart), force)
    if report is not None:
        # Only a report pays for importing Jinja.
        from lightloom.report.page.fitted import FittedFigures
        from lightloom.report.page.render import write_page
        from lightloom.report.page.replay_page import replay_page

        fitted = FittedFigures(given, measured)
        page = replay_page(result, chosen, setups, loaded.workload.jobs, use, fitted)
        write_page(page, Path(report), force)
    return result
