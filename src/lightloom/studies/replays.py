"""The answer of `simulate`: each design's replays, and what more spare lasers would buy."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from lightloom.optics.lasers.pool import PoolModel, losses
from lightloom.records import JobHistory
from lightloom.scenario import Control, Scenario, most_capable
from lightloom.scenario.setups import Setup
from lightloom.studies.recorded import check_against_log, disagreement, recording_at
from lightloom.studies.runner import Runner, Trial
from lightloom.studies.summing_up import sentences
from lightloom.twin.results import Comparison, Inputs, MoreSpares, Run, Spared
from lightloom.twin.summary import summarize
from lightloom.twin.workload import Workload


def replay_all(
    scenario: Scenario, setups: Sequence[Setup], workload: Workload, inputs: Inputs, runner: Runner
) -> Comparison:
    """Replay on each design, under each control and seed."""
    controls, recording = scenario.run.controls, workload.recording.design
    runs = runner.replays(
        [trial for at in setups for control in controls for trial in _trials(at, workload, control)]
    )
    # More spare lasers are tried without prediction, unless that is the only real control.
    control: Control = "reactive" if "reactive" in controls else "predictive"
    with_lasers = {run.design for run in runs if run.laser_windows}
    return Comparison(
        input=inputs,
        recorded_on=recording.name,
        recorded_chip=recording.chip.name,
        runs=runs,
        summary=summarize(runs),
        verdict=sentences(runs, subject_of(setups), most_capable(controls)),
        more_spares=[
            _more_spares(setup, workload, control, runner)
            for setup in setups
            if setup.name in with_lasers and setup.scenario.lasers.more_spares
        ],
        warnings=list(_caveats(scenario, runs)),
    )


def with_check(
    result: Comparison,
    scenario: Scenario,
    setups: Sequence[Setup],
    workload: Workload,
    history: JobHistory,
    runner: Runner,
) -> Comparison:
    """Add the log's own waits. The machine that ran it is replayed too, if no design is it."""
    recording = workload.recording
    same = (recording.name, recording.design.chip)
    setup = next((at for at in setups if (at.name, at.design.chip) == same), None)
    chips = scenario.run.chips or min(at.design.scale_up.chips for at in setups)
    setup = setup or recording_at(scenario, recording, chips)
    (run,) = runner.replays(_trials(setup, workload, scenario.run.controls[0])[:1])
    check = check_against_log(workload, history, setup, run)
    return replace(result, recorded=check, warnings=result.warnings + disagreement(check))


def subject_of(setups: Sequence[Setup]) -> str | None:
    """The design that the others are baselines for, if one has interposers."""
    return next((each.name for each in setups if each.design.count("interposer")), None)


def _trials(setup: Setup, workload: Workload, control: Control) -> list[Trial]:
    return [Trial(setup, workload, control, seed) for seed in setup.scenario.run.each_seed]


def _more_spares(setup: Setup, workload: Workload, control: Control, runner: Runner) -> MoreSpares:
    lasers = setup.scenario.lasers
    # Copied without validation, since the sum may pass the bound of the setting.
    more = lasers.model_copy(update={"spares": lasers.spares + lasers.more_spares})
    richer = replace(setup, scenario=setup.scenario.model_copy(update={"lasers": more}))
    before = runner.replays(_trials(setup, workload, control))
    # A run in which no pool ran short has nothing to win back.
    dark = [run.seed for run in before if run.laser_windows and run.laser_windows.uncovered]
    after = runner.replays([Trial(richer, workload, control, seed) for seed in dark])
    after += [run for run in before if run.seed not in dark]
    assert before[0].laser_windows
    pools = before[0].laser_windows.pools
    usd = pools * lasers.more_spares * lasers.spare_usd
    spared = _spared(setup, before), _spared(richer, after)
    return MoreSpares(setup.name, setup.design.fabric, control, pools, usd, *spared)


def _spared(setup: Setup, runs: Sequence[Run]) -> Spared:
    lasers, (summary,) = setup.scenario.lasers, summarize(runs)
    return Spared(
        spares=lasers.spares,
        shortfall=losses(PoolModel(lasers.p, lasers.rho), lasers.channels, lasers.spares).shortfall,
        goodput=summary.goodput.mean,
        served=summary.served.mean,
        laser_loss=summary.losses["lasers"],
    )


def _caveats(scenario: Scenario, runs: Sequence[Run]) -> Iterator[str]:
    if rejected := {run.design: run.jobs.rejected for run in runs if run.jobs.rejected}:
        counts = ", ".join(f"{count:,} on {name}" for name, count in rejected.items())
        yield f"jobs whose size or shape can never fit were rejected: {counts}"
    if scenario.run.seeds > 1 and not any(run.faults or run.laser_windows for run in runs):
        yield "seeds decide only where and when faults fall, and there are no faults"
    if scenario.prediction.forecasts != "learned" and "predictive" in scenario.run.controls:
        yield f"forecasts are {scenario.prediction.forecasts}, to test the guard"
