"""The answer of `simulate`, and the further studies that its report shows."""

from dataclasses import fields

from lightloom.studies.break_even import find_break_even
from lightloom.studies.efficiency import rate_efficiency
from lightloom.studies.measures import try_measures
from lightloom.studies.more_spares import spares_control, try_more_spares
from lightloom.studies.results import Case, Findings
from lightloom.studies.runner import Trial
from lightloom.studies.sensitivity import try_assumptions
from lightloom.studies.summing_up import SummingUp, sentences, sum_up
from lightloom.studies.variants import Variants, follows_comm_share
from lightloom.twin.results import Comparison, Inputs, Run
from lightloom.twin.summary import summarize


def replay_all(
    variants: Variants, inputs: Inputs, warnings: list[str], break_even: bool
) -> Comparison:
    """Replay on each fabric, under each control and seed."""
    scenario, run = variants.scenario, variants.scenario.run
    runs = variants.runner.replays(
        [
            Trial(scenario, variants.workload, fabric, control, seed)
            for fabric in run.fabrics
            for control in run.controls
            for seed in run.each_seed
        ]
    )
    with_lasers = dict.fromkeys(each.fabric for each in runs if each.laser_windows)
    more_spares = [
        try_more_spares(variants, fabric, spares_control(scenario))
        for fabric in with_lasers
        if scenario.lasers.more_spares
    ]
    answers = find_break_even(variants) if break_even else []
    return Comparison(
        input=inputs,
        runs=runs,
        summary=summarize(runs),
        verdict=sentences(runs, variants.subject, variants.control),
        more_spares=more_spares,
        break_even=answers,
        warnings=warnings + _caveats(variants, runs, break_even) + variants.warnings,
    )


def study(variants: Variants, comparison: Comparison) -> tuple[Findings, SummingUp]:
    """Add to the `comparison` that `variants` gave."""
    made, warned = variants.runner.made, len(variants.warnings)
    measures, cases = try_measures(variants), try_assumptions(variants)
    known = {field.name: getattr(comparison, field.name) for field in fields(comparison)}
    known["warnings"] = comparison.warnings + variants.warnings[warned:]
    findings = Findings(
        **known,
        measures=measures,
        sensitivity=[Case(name, summarize(runs)) for name, runs in cases.items()],
        efficiency=rate_efficiency(variants),
        extra_replays=variants.runner.made - made,
    )
    return findings, sum_up(findings, cases, variants)


def _caveats(variants: Variants, runs: list[Run], break_even: bool) -> list[str]:
    scenario, caveats = variants.scenario, []
    rejected = {run.fabric: run.jobs.rejected for run in runs if run.jobs.rejected}
    if rejected:
        counts = ", ".join(f"{count:,} on {fabric}" for fabric, count in rejected.items())
        caveats.append(f"jobs whose size or shape can never fit a pod were rejected: {counts}")
    if scenario.run.seeds > 1 and not any(run.faults or run.laser_windows for run in runs):
        caveats.append("seeds decide only where and when faults fall, and there are no faults")
    if scenario.early_swaps.servers and "predictive" not in scenario.run.controls:
        caveats.append("early_swaps.servers has no effect without --control predictive")
    if scenario.prediction.forecasts != "learned" and "predictive" in scenario.run.controls:
        caveats.append(f"forecasts are {scenario.prediction.forecasts}, to test the guard")
    if break_even and not all(follows_comm_share(scenario, job) for job in variants.workload.jobs):
        caveats.append(
            "jobs with a model or a comm_share of their own keep it in every break-even row"
        )
    return caveats
