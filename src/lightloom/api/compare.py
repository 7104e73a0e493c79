"""The main job: which design to buy."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Unpack

from lightloom import checks, limits
from lightloom.api.measured import with_measured
from lightloom.api.options import PurchaseOptions, spelt_out
from lightloom.api.outputs import check_report
from lightloom.api.scenario import ScenarioSource, resolve_scenario
from lightloom.api.workload import for_replays, has_job_file, load_workload, names_of
from lightloom.scenario import Scenario
from lightloom.scenario.replay import control_named
from lightloom.scenario.scope import refuse_inert
from lightloom.scenario.setups import recording_of, set_up_to_buy, usual_designs
from lightloom.studies.capacity import Bench, Work, work_for
from lightloom.studies.comparing import sensitivities, study
from lightloom.studies.measures import gains_of
from lightloom.studies.purchase import purchase_of
from lightloom.studies.ranking import LOOKS, Ranker
from lightloom.studies.rent import check_rent
from lightloom.studies.results import Purchase
from lightloom.studies.workers import check_workers, open_runner
from lightloom.twin.replay import Progress


@spelt_out(PurchaseOptions)
def compare(
    scenario: ScenarioSource = None,
    *,
    control: str = "predictive",
    seeds: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    report: str | PathLike[str] | None = None,
    force: bool = False,
    progress: Progress | None = None,
    **options: Unpack[PurchaseOptions],
) -> Purchase:
    """Measure each design's capacity and the cost of its useful chip-hour, and say which is least.

    `designs` names layouts, products or the scenario's own; by default, all but the products.
    With a `budget` or `megawatts`, each is as large as they allow, and the most capacity wins.
    `rent` is a cloud's price for a chip-hour of the recording machine.
    Seeds are added until the intervals are narrow, unless `seeds` fixes their count. The work goes
    to the Dask cluster at `scheduler`, or else to `workers` local processes, by default one a
    core. `workers=1` stays in this process. `report` names an HTML file to write, over an old one
    only with `force`. The other options are those of `simulate`, but faults are synthetic unless
    they are given.
    """
    workers = check_workers(workers, scheduler)
    seeds = None if seeds is None else checks.whole(seeds, "--seeds", 1, limits.SEEDS)
    under = control_named(control)
    if report is not None:
        check_report(Path(report), force)
    given = for_replays(resolve_scenario(scenario, options), options, compares=True)
    names = names_of(options.get("designs")) or usual_designs(given)
    base, measured = with_measured(given, names, options)
    setups = set_up_to_buy(base, names)
    recording = recording_of(base, setups if has_job_file(base, options) else ())
    loaded = load_workload(base, setups, recording, options, llm=True)
    use = loaded.use("compare", base, [under])
    refuse_inert(options.get("settings") or (), "--set", [(use, setups)], base)
    check_rent(base, setups, recording)
    work = work_for(base, loaded.workload, setups)

    def work_of(other: Scenario) -> Work:
        sized = set_up_to_buy(other, names)
        return work_for(other, loaded.workload_for(other, sized), sized)

    most_at_once = len(setups) * (seeds or LOOKS[1])
    with open_runner(scheduler, workers, most_at_once, progress) as runner:
        done = study(base, Ranker(names, Bench(work, under, runner), seeds, work_of))
        tried = sensitivities(done, doubted=True)
        if report is not None:
            others, gains = sensitivities(done, doubted=False), gains_of(done)
    result = purchase_of(done, tried, loaded.inputs)
    asked, least = base.run.chips, min(each.design.scale_up.chips for each in setups)
    notes = [f"--chips is rounded up to whole racks or domains: {least:,} chips"]
    notes *= least > (asked or least) and not base.compare.allowance
    result = replace(result, warnings=loaded.warnings + measured + notes + result.warnings)
    if report is not None:
        # Only a report pays for importing Jinja.
        from lightloom.report.page.fitted import FittedFigures
        from lightloom.report.page.purchase_page import purchase_page
        from lightloom.report.page.render import write_page

        fitted = FittedFigures(given, measured)
        page = purchase_page(result, done, tried + others, gains, use, fitted)
        write_page(page, Path(report), force)
    return result
