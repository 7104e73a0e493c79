"""The verdict under other assumptions, from as few replays as will settle it.

Each design keeps the choices and the periods that it was measured with. One that is far behind is
given the most that it could do, and is replayed only if that would put it in contention.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from statistics import fmean

from lightloom.errors import InputError
from lightloom.scenario import Control
from lightloom.studies import verdict
from lightloom.studies.assumptions import Assumption
from lightloom.studies.capacity import Measured
from lightloom.studies.contest import LOOKS, Contest, Figures
from lightloom.studies.designs import Design
from lightloom.studies.levers import Case, Lever, Turn
from lightloom.studies.runner import Runner, Trial
from lightloom.twin.replay import Workload

# The time to simulate, over that which the comparison spent: on the designs that every case needs,
# and on the others. It is counted in simulated time so that every machine gives the same report.
_EFFORT_ON_MAIN, _EFFORT_ON_OTHERS = 5.5, 2.0
# Equal designs are this many times their interval's reach apart about once in 500 looks, or less.
_CLEAR = 2


class OverBudgetError(Exception):
    """Some replays would take the report past its share of time."""


class Replays:
    """Measures changed designs, within a budget."""

    def __init__(self, contest: Contest, runner: Runner) -> None:
        self.contest, self.runner = contest, runner
        self.main = [*contest.ranked[:2], *filter(None, [contest.offer])]
        """The leader, the runner-up and the offer."""
        self._until_s = runner.full_queue_s + sum(
            each.effort_s * (_EFFORT_ON_MAIN if name in self.main else _EFFORT_ON_OTHERS)
            for name, each in contest.entrants.items()
        )

    def measure(
        self, designs: Sequence[Design], workload: Workload, control: Control, seeds: int
    ) -> list[Measured]:
        found = [Measured(at, self.contest.entrants[at.name].measured.periods) for at in designs]
        trials = [
            Trial(scenario, workload, at.design.fabric, control, scenario.run.seed + n, at.periods)
            for at in found
            for scenario in [at.design.scenario]
            for n in range(seeds)
        ]
        needed_s = sum(trial.full_queue_s for trial in self.runner.unknown(trials))
        if needed_s and self.runner.full_queue_s + needed_s > self._until_s:
            raise OverBudgetError
        results = iter(self.runner.capacities(trials))
        return [replace(each, seeds=[next(results) for _ in range(seeds)]) for each in found]


class WhatIf:
    """Adds cases to the levers of assumptions."""

    def __init__(self, replays: Replays, precision: float) -> None:
        self._replays, self._contest, self._precision = replays, replays.contest, precision
        self.warnings: list[str] = []

    def try_value(self, assumption: Assumption, value: float) -> None:
        try:
            self._add(assumption, value)
        except OverBudgetError:
            assumption.lever.untried.append(value)

    def narrow(self, assumption: Assumption) -> None:
        """Halve the bracket round the first change of verdict on each side, if there is one."""
        lever = assumption.lever
        if lever.unit in ("choice", "chips"):
            return
        for turn in {at.value > lever.as_set: at for at in reversed(lever.turns)}.values():
            ends = (turn.held, turn.value)
            middle = math.sqrt(math.prod(ends)) if all(ends) else fmean(ends)
            with suppress(OverBudgetError):
                self._add(assumption, float(f"{middle:.2g}"))

    def _add(self, assumption: Assumption, value: float) -> None:
        lever = assumption.lever
        if value in (lever.as_set, *(case.value for case in lever.cases)):
            return
        self._replays.runner.stage = f"what if: {lever.name.lower()}"
        try:
            lever.cases.append(self._case(assumption, value))
        except InputError as error:
            self.warnings.append(f"the report leaves out a case of {lever.name.lower()}: {error}")
            return
        lever.cases.sort(key=lambda case: case.value)
        lever.turns = _turns(lever, self._contest)

    def _case(self, assumption: Assumption, value: float) -> Case:
        """On the verdict's own seeds, or on fewer if those leave no doubt."""
        contest, workload = self._contest, self._contest.work.workload
        if assumption.faults:
            workload = replace(workload, faults=assumption.faults(value))
        designs = {name: contest.entrants[name].design for name in contest.in_play}
        changed = {
            name: design.changed(assumption.settings(design.scenario, value))
            for name, design in designs.items()
            if assumption.touches(design)
        }
        worse = assumption.more_is_worse and value > assumption.lever.as_set
        needed = {name for name in changed if name in self._replays.main or not assumption.bounded}
        for seeds in (*(look for look in LOOKS if look < contest.seeds), contest.seeds):
            figures = {
                name: self._at_best(name, seeds, gains=name in changed and not worse)
                for name in designs
            }
            while True:
                chosen = [design for name, design in changed.items() if name in needed]
                measured = self._replays.measure(chosen, workload, contest.control, seeds)
                for each in measured:
                    name = each.design.name
                    figures[name] = replace(figures[name], capacities=each.capacities)
                outcome = contest.judge(figures)
                if not (more := set(outcome.ruling.contenders) & (changed.keys() - needed)):
                    break
                needed |= more
            if self._is_settled(figures, outcome.ruling):
                break
        return Case(value, outcome, seeds, tuple(at.design.name for at in measured if at.drifts))

    def _at_best(self, name: str, seeds: int, gains: bool) -> Figures:
        """A design as it was measured or, if it `gains`, as if none of its chips lost any time."""
        entrant = self._contest.entrants[name]
        capacities = []
        for seed in entrant.measured.seeds[:seeds]:
            chips, useful = sum(seed.ledger_chips.values()), seed.ledger_chips.get("useful", 0.0)
            speed = max(seed.done_chips / useful, 1.0) if useful > 0 else 1.0
            capacities.append(chips * speed if gains else seed.done_chips)
        return replace(entrant.figures, capacities=capacities)

    def _is_settled(self, figures: dict[str, Figures], ruling: verdict.Ruling) -> bool:
        """A verdict is never said to change for want of seeds."""
        assert ruling.leader
        contest, merits = self._contest, {name: each.merits for name, each in figures.items()}
        precision = self._precision if ruling.agrees_with(contest.outcome.ruling) else 0.0
        return all(
            lead.high - lead.mean <= max(precision, abs(lead.mean) / _CLEAR)
            for lead in verdict.leads(merits, ruling.leader, contest.confidence).values()
        )


def _turns(lever: Lever, contest: Contest) -> list[Turn]:
    turns = []
    lower = [case for case in reversed(lever.cases) if case.value < lever.as_set]
    for side in (lower, [case for case in lever.cases if case.value > lever.as_set]):
        held, ruling = lever.as_set, contest.outcome.ruling
        for case in side:
            if not case.outcome.ruling.agrees_with(ruling):
                turns.append(Turn(held, case.value, case.outcome.ruling))
            held, ruling = case.value, case.outcome.ruling
    return turns
