"""Replaying jobs and faults as they happened."""

from os import PathLike
from pathlib import Path
from typing import Unpack

from lightloom.api.options import ReplayOptions, spelt_out
from lightloom.api.outputs import check_report
from lightloom.api.scenario import ScenarioSource, resolve_scenario
from lightloom.api.workload import load_workload
from lightloom.errors import InputError
from lightloom.studies.findings import replay_all, study
from lightloom.studies.runner import Runner
from lightloom.studies.variants import Variants
from lightloom.twin.replay import Progress
from lightloom.twin.results import Comparison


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
    """Replay one workload on each fabric, through the Controller, and account for the chip time.

    `scenario` is a scenario file. `settings`, such as `{"jobs.max_wait": "3d"}`, override it, and
    the other options override both. `jobs` and `faults` are files or data frames, and `faults`
    may be "none" or "synthetic". Without `jobs`, both are synthetic. `controls` are "ideal",
    "reactive" and "predictive"; the last two add the losses of lasers, switches and rings, and a
    line on what more spare lasers would buy. `break_even` adds what a `photonic` server may cost,
    from each fabric's capacity. `report` names an HTML file to write, over an old one only with
    `force`. It takes about 30 more replays a seed, and the answer is then a `Findings`, which adds
    the page's figures. `progress` is called now and then with a label and the share done. Bad
    input raises `InputError`. To rank designs, use `compare`.
    """
    chosen = resolve_scenario(scenario, options)
    # Building refuses a cluster that cannot be built, before any long work.
    built = [chosen.build(fabric) for fabric in chosen.run.fabrics]
    if break_even and not (len(built) > 1 and any(each.equipment.interposers for each in built)):
        raise InputError("--break-even needs photonic and a baseline: add them with --fabric")
    if report is not None:
        check_report(Path(report), force)
    loaded = load_workload(chosen, options.get("jobs"), options.get("faults"))
    variants = Variants(chosen, loaded.workload, Runner(progress))
    comparison = replay_all(variants, loaded.inputs, loaded.warnings, break_even)
    if report is None:
        return comparison
    # Only a report pays for importing Jinja.
    from lightloom.report.page.render import write_page
    from lightloom.report.page.replay_page import replay_page

    findings, summing_up = study(variants, comparison)
    write_page(replay_page(findings, summing_up, chosen, loaded.workload.jobs), Path(report), force)
    return findings
