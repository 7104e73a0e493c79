"""How large a cluster must be for its jobs to start soon enough."""

from os import PathLike
from pathlib import Path
from typing import Unpack

from lightloom import checks, limits
from lightloom.api.measured import with_measured
from lightloom.api.options import SizeOptions, spelt_out
from lightloom.api.outputs import check_outputs
from lightloom.api.scenario import ScenarioSource, resolve_scenario
from lightloom.api.workload import for_replays, has_job_file, load_workload, names_of
from lightloom.errors import InputError
from lightloom.scenario.replay import control_named
from lightloom.scenario.scope import refuse_inert
from lightloom.scenario.setups import recording_of, set_up_all
from lightloom.studies.recorded import check_against_log, disagreement, peak_chips, recording_at
from lightloom.studies.runner import Trial
from lightloom.studies.sizing import Sizing, size_all
from lightloom.studies.workers import check_workers, open_runner
from lightloom.twin.replay import Progress
from lightloom.units import parse_duration

_GROWTHS = (0.1, 20)
_SEEDS = 3


@spelt_out(SizeOptions)
def size(
    scenario: ScenarioSource = None,
    *,
    wait: str | float,
    growth: float = 1.0,
    control: str = "ideal",
    seeds: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    chart: str | PathLike[str] | None = None,
    force: bool = False,
    progress: Progress | None = None,
    **options: Unpack[SizeOptions],
) -> Sizing:
    """Find the smallest cluster of each design on which 95% of the jobs start within `wait`.

    `jobs` is the log, and `growth` multiplies its count of jobs. Every job must also run. `chips`
    is the size of the cluster that ran the log, for `recorded`, which sets the log's own waits
    beside a replay's; by default it is the most that the log had in use. `seeds` is 3 by default,
    or 1 where nothing is left to chance. `chart` names a file to draw the waits in, over an old
    one only with `force`. `workers` and `scheduler` are as in `compare`, and the other options as
    in `simulate`.
    """
    wait_s, growth = parse_duration(wait, "--wait"), checks.number(growth, "--growth", *_GROWTHS)
    workers = check_workers(workers, scheduler)
    under = control_named(control)
    chosen = for_replays(resolve_scenario(scenario, options), options)
    if not has_job_file(chosen, options):
        raise InputError("a size follows from when jobs arrive: pass your log with --jobs")
    if not (names := names_of(options.get("designs"))):
        raise InputError("say what to size: pass --design with one of `lightloom designs`")
    check_outputs([options.get("jobs"), options.get("faults")], force, chart=chart)
    if seeds is not None:
        chosen = chosen.changed({"run.seeds": checks.whole(seeds, "--seeds", 1, limits.SEEDS)})
    elif not chosen.is_set("run.seeds"):
        by_chance = growth != 1 or chosen.faults.file != "none" or under != "ideal"
        chosen = chosen.changed({"run.seeds": _SEEDS if by_chance else 1})
    chosen, measured = with_measured(chosen, names, options)
    setups = set_up_all(chosen, names)
    recording = recording_of(chosen, setups)
    loaded = load_workload(chosen, setups, recording, options)
    workload, history = loaded.workload, loaded.history
    limits.ROWS.check(len(workload.jobs) * growth, "--growth")
    use = loaded.use("size", chosen, [under])
    refuse_inert(options.get("settings") or (), "--set", [(use, setups)], chosen)
    if not history and (options.get("chips") or options.get("racks")):
        raise InputError(
            "--chips and --racks give the size of the log's own cluster, to check its waits, and "
            "this log has no starts or waits: leave them out"
        )

    check = None
    with open_runner(scheduler, workers, len(setups) * chosen.run.seeds, progress) as runner:
        designs, caveats = size_all(setups, workload, wait_s, growth, under, runner)
        if history:
            chips = chosen.run.chips or chosen.is_set("cluster.racks") * chosen.spec().chips
            setup = recording_at(chosen, recording, chips or peak_chips(workload, history) or 1)
            runner.stage = "the log's own cluster"
            (run,) = runner.replays([Trial(setup, workload, under, chosen.run.seed)])
            check = check_against_log(workload, history, setup, run)
    result = Sizing(
        input=loaded.inputs,
        recorded_on=recording.name,
        recorded_chip=recording.design.chip.name,
        wait_s=wait_s,
        growth=growth,
        seeds=chosen.run.seeds,
        designs=designs,
        recorded=check,
        warnings=loaded.warnings + measured + caveats + (disagreement(check) if check else []),
    )
    if chart is not None:
        from lightloom.report.charts import save_chart
        from lightloom.report.wait_charts import sizing_chart

        save_chart(sizing_chart(result), Path(chart), force)
    return result
