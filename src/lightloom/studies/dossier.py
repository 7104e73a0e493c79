"""All that the report of `compare` adds to its answer, the most telling replays first."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from statistics import fmean

from lightloom.records import Job
from lightloom.scenario import Control, Scenario
from lightloom.studies import paired
from lightloom.studies.assumptions import assumptions_of
from lightloom.studies.contest import LOOKS, Contest, Entrant
from lightloom.studies.levers import Lever, Turn, by_effect
from lightloom.studies.measures import MEANINGS
from lightloom.studies.paired import Estimate
from lightloom.studies.runner import Runner
from lightloom.studies.tipping import interposer_turns, price_levers, step_levers
from lightloom.studies.verdict import side
from lightloom.studies.what_if import OverBudgetError, Replays, WhatIf


@dataclass(frozen=True, slots=True)
class Gain:
    """One design with a measure, against the same without it. None if there was no time for it."""

    name: str
    meaning: str
    capacity: Estimate | None = None
    """The share by which it raises capacity."""
    cost: Estimate | None = None
    """The share by which it raises the cost of a useful chip-hour, with the parts that it needs."""
    sure: bool = False


@dataclass(frozen=True, slots=True)
class Dossier:
    contest: Contest
    levers: list[Lever]
    """Ranked by effect."""
    interposer: list[Turn]
    """Who wins from each price of the offer's interposer upward."""
    gains_of: str | None
    gains: list[Gain]
    ledgers: dict[str, dict[str, float]]
    """For each design, the share of its chips under each entry."""
    left_out: list[Job]
    replays: int
    """Those made for the report alone."""
    warnings: list[str]


def compile_dossier(
    contest: Contest, scenario: Scenario, jobs: list[Job], runner: Runner
) -> Dossier:
    """`jobs` are all those of the trace."""
    made, replays = runner.made, Replays(contest, runner)
    what_if = WhatIf(replays, scenario.compare.precision)
    assumptions = assumptions_of(contest, scenario) if contest.can_change else []
    main = [each for each in assumptions if not each.minor]
    for each in main:
        what_if.try_value(each, each.values[0])
    subject = _subject(contest)
    gains = list(_gains(replays, subject)) if subject and contest.seeds > 1 else []
    for each in main if contest.outcome.ruling.best else ():
        what_if.narrow(each)
    # The first value of a minor assumption ranks with the second of a main one.
    rest = [(at, value) for at in assumptions for value in at.values[0 if at.minor else 1 :]]
    for each, value in rest:
        what_if.try_value(each, value)
    for each in assumptions:
        what_if.narrow(each)
    levers = [each.lever for each in assumptions]
    if contest.can_change:
        levers += price_levers(contest) + step_levers(contest)
    return Dossier(
        contest=contest,
        levers=by_effect(levers, contest.outcome),
        interposer=interposer_turns(contest) if contest.can_change else [],
        gains_of=subject.design.name if subject else None,
        gains=gains,
        ledgers={name: _ledger(each) for name, each in contest.entrants.items()},
        left_out=[job for job in jobs if job.chips > contest.work.most_chips],
        replays=runner.made - made,
        warnings=what_if.warnings,
    )


def _ledger(entrant: Entrant) -> dict[str, float]:
    ledgers = [seed.ledger_chips for seed in entrant.measured.seeds]
    chips = sum(ledgers[0].values())
    return {entry: fmean(each[entry] for each in ledgers) / chips for entry in ledgers[0]}


def _subject(contest: Contest) -> Entrant | None:
    """The design with interposers, or else one with circuit switches."""
    optical = (
        name
        for name, at in contest.entrants.items()
        if at.design.build().equipment.circuit_switches
    )
    name = contest.seller or next(optical, None)
    return contest.entrants[name] if name else None


def _without(
    entrant: Entrant, control: Control
) -> Iterator[tuple[str, Mapping[str, object], Control]]:
    """Each measure that the design has, with the settings and the control that take it away."""
    scenario = entrant.design.scenario
    cluster = scenario.cluster
    if entrant.interposers and cluster.turn_ports:
        yield "Turning ports", {"cluster.turn_ports": False}, control
    if entrant.interposers and cluster.stitch:
        yield "Stitching", {"cluster.stitch": False}, control
    if entrant.interposers and cluster.repair_in_place:
        bare = {"cluster.spare_servers": 0, "cluster.spare_leads": False}
        yield "Repair in place", {"cluster.repair_in_place": False, **bare}, control
    if control == "predictive":
        yield "Prediction", {}, "reactive"
        if scenario.early_swaps.servers:
            yield "Early swaps", {"early_swaps.servers": 0}, control


def _gains(replays: Replays, entrant: Entrant) -> Iterator[Gain]:
    contest = replays.contest
    seeds = min(contest.seeds, LOOKS[0])
    capacities, merits = entrant.figures.capacities[:seeds], entrant.figures.merits[:seeds]
    for name, settings, control in _without(entrant, contest.control):
        replays.runner.stage = f"without {name.lower()}"
        design = entrant.design.changed(settings)
        try:
            (bare,) = replays.measure([design], contest.work.workload, control, seeds)
        except OverBudgetError:
            yield Gain(name, MEANINGS[name])
            continue
        usd = design.usd_per_hour
        more = paired.excess(capacities, bare.capacities)
        cost = paired.excess([each / usd for each in bare.capacities], merits)
        yield Gain(name, MEANINGS[name], more, cost, bool(side(cost)))
