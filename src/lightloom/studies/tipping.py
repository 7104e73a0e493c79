"""The prices, and the errors in step time, at which the verdict changes.

It is arithmetic on the capacities that were measured. The values that give one verdict form an
interval, as each of its conditions is linear in a price, so bisection finds the ends.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from lightloom.scenario.costs import Costs
from lightloom.studies import verdict
from lightloom.studies.advice import listed, part_of
from lightloom.studies.capacity import chip_s
from lightloom.studies.contest import Contest, Entrant, Figures
from lightloom.studies.cost import bill_of
from lightloom.studies.levers import Case, Lever, Turn, by_effect
from lightloom.studies.variants import is_modelled
from lightloom.studies.verdict import Ruling
from lightloom.units import HOUR_S

PLAUSIBLE = 2
"""A price is plausible from the one as set over this, to that times this."""

SEARCHED = 100
"""A change is looked for from a price of nothing to this many times the one as set."""

STEP_ERROR = 0.123
"""The step model's mean error on a set of measured runs that it was not fitted to: the median of
those in docs/models/training.md."""

_STEP_ERRORS_SEARCHED = (-0.9, 10.0)
_TRANSCEIVER = "costs.transceiver_usd"
_MOST_TURNS = 3
_TOLERANCE = 1e-5

_Changed = Callable[[float], Mapping[str, Figures]]
"""The figures that differ when an assumption has this value."""


def placeholders(contest: Contest) -> list[tuple[Lever, Turn]]:
    """Each placeholder that changes the verdict within its plausible range, and where it does."""
    levers = [
        _search(contest, lever, changed, _plausible(lever), _plausible(lever), most_turns=1)
        for lever, changed in (
            _prices(contest, only_placeholders=True) if contest.can_change else ()
        )
    ]
    return [(lever, turn) for lever in by_effect(levers, contest.outcome) for turn in lever.turns]


def placeholder_names(contest: Contest) -> list[str]:
    """All those in the costs of the designs, whether or not the verdict rests on them."""
    levers = (lever for name in contest.in_play for lever, _ in _priced(contest.entrants[name]))
    return list(dict.fromkeys(lever.name for lever in levers if lever.placeholder))


def price_levers(contest: Contest) -> list[Lever]:
    """Every price in the bill of a design that the verdict looks at, with energy and life."""
    levers = []
    for lever, changed in _prices(contest):
        least = lever.as_set / SEARCHED if lever.unit == "duration" else 0.0
        searched = (least, lever.as_set * SEARCHED)
        levers.append(_search(contest, lever, changed, _plausible(lever), searched))
    return levers


def interposer_turns(contest: Contest) -> list[Turn]:
    """Who wins as the offer's interposer gets dearer, starting from a price of nothing."""
    offer = contest.offer
    if offer is None:
        return []
    free, entrant = contest.figures[offer], contest.entrants[offer]

    def ruling(usd: float) -> Ruling:
        priced = _dearer(free, usd * entrant.interposers)
        figures = contest.figures | {offer: priced}
        merits = {name: figures[name].merits for name in contest.in_play}
        return verdict.rule(merits, contest.in_play, None, contest.confidence)

    def same(one: Ruling, other: Ruling) -> bool:
        return one.best == other.best and (offer in one.contenders) == (offer in other.contenders)

    most = SEARCHED * free.usd_per_hour * free.life_s / HOUR_S / entrant.interposers
    return [
        Turn(0.0, 0.0, ruling(0.0)),
        *_turns(ruling, 0.0, most, _MOST_TURNS * len(contest.in_play), same),
    ]


def step_levers(contest: Contest) -> list[Lever]:
    """For the leader and the offer: steps that take longer than modelled, on that design alone.

    Capacity is taken to fall in step with the time that the modelled jobs need.
    """
    jobs, levers = contest.work.workload.jobs, []
    for name in filter(None, (contest.outcome.ruling.leader, contest.offer)):
        scenario, figures = contest.entrants[name].design.scenario, contest.figures[name]
        share = chip_s([job for job in jobs if is_modelled(scenario, job)]) / chip_s(jobs)

        def changed(
            error: float, name: str = name, old: Figures = figures, share: float = share
        ) -> dict[str, Figures]:
            slower = [each / (1 + share * error) for each in old.capacities]
            return {name: replace(old, capacities=slower)}

        if share:
            meaning = "How much longer a training step takes than we model, on this design alone."
            lever = Lever(f"Error in the step time of `{name}`", "", "error", 0.0, meaning)
            plausible = (-STEP_ERROR, STEP_ERROR)
            levers.append(_search(contest, lever, changed, plausible, _STEP_ERRORS_SEARCHED))
    return levers


def _plausible(lever: Lever) -> tuple[float, float]:
    return lever.as_set / PLAUSIBLE, lever.as_set * PLAUSIBLE


def _prices(contest: Contest, only_placeholders: bool = False) -> Iterator[tuple[Lever, _Changed]]:
    """Designs that give one setting different values have a lever each."""
    levers: dict[tuple[str, float], Lever] = {}
    amounts: defaultdict[tuple[str, float], defaultdict[str, float]] = defaultdict(
        lambda: defaultdict(float)
    )
    for name in contest.in_play:
        for lever, amount in _priced(contest.entrants[name]):
            if lever.as_set and amount:
                key = (lever.setting, lever.as_set)
                levers.setdefault(key, lever).placeholder |= lever.placeholder
                amounts[key][name] += amount
    for key, lever in levers.items():
        if only_placeholders and not lever.placeholder:
            continue
        if sum(setting == lever.setting for setting, _ in levers) > 1:
            lever.name += f" in {listed(f'`{name}`' for name in amounts[key])}"
        if lever.setting == _TRANSCEIVER:
            for name in contest.in_play:
                amounts[key][name] = _transceivers(contest.entrants[name], lever.as_set)
        yield lever, _repricing(contest, *key, amounts[key])


def _transceivers(entrant: Entrant, usd: float) -> int:
    """Those at this price, which is also part of the price of a circuit switch's port."""
    design = entrant.design
    dearer = bill_of(design.scenario.changed({_TRANSCEIVER: usd + 1}), design.fabric)
    return sum(
        old.count
        for old, new in zip(entrant.bill, dearer, strict=True)
        if math.isclose((new.usd_each or 0.0) - (old.usd_each or 0.0), 1)
    )


def _priced(entrant: Entrant) -> Iterator[tuple[Lever, float]]:
    """Each setting of a design's cost, and the parts, dollars or kilowatts that it applies to."""
    for line in entrant.bill:
        if line.setting and line.usd_each:
            lever = Lever(f"Price of {part_of(line)}", line.setting, "usd", line.usd_each)
            yield replace(lever, placeholder=line.placeholder), line.count
    costs, usual = entrant.design.scenario.costs, Costs()
    usd = sum(line.count * (line.usd_each or 0.0) for line in entrant.bill)
    kw = sum(line.count * line.watts_each for line in entrant.bill) / 1_000
    life = Lever("Life of the hardware", "costs.life", "duration", costs.life)
    yield replace(life, placeholder=costs.life == usual.life), usd
    energy = Lever("Price of electricity", "costs.usd_per_kwh", "usd", costs.usd_per_kwh, "A kWh.")
    yield replace(energy, placeholder=costs.usd_per_kwh == usual.usd_per_kwh), kw


def _repricing(
    contest: Contest, setting: str, as_set: float, amounts: Mapping[str, float]
) -> _Changed:
    def repriced(old: Figures, amount: float, value: float) -> Figures:
        if setting == "costs.life":
            more = amount * HOUR_S * (1 / value - 1 / as_set)
            return replace(old, usd_per_hour=old.usd_per_hour + more, life_s=value)
        if setting == "costs.usd_per_kwh":
            return replace(old, usd_per_hour=old.usd_per_hour + amount * (value - as_set))
        return _dearer(old, amount * (value - as_set))

    return lambda value: {
        name: repriced(contest.figures[name], amount, value) for name, amount in amounts.items()
    }


def _dearer(old: Figures, usd: float) -> Figures:
    """A design whose every part and kilowatt is free still costs a little, so that it has merit."""
    usd_per_hour = old.usd_per_hour + usd * HOUR_S / old.life_s
    return replace(old, usd_per_hour=max(usd_per_hour, _TOLERANCE * old.usd_per_hour))


def _search(
    contest: Contest,
    lever: Lever,
    changed: _Changed,
    plausible: tuple[float, float],
    searched: tuple[float, float],
    most_turns: int = _MOST_TURNS,
) -> Lever:
    def ruling(value: float) -> Ruling:
        return contest.judge(changed(value)).ruling

    cases = [Case(end, contest.judge(changed(end)), contest.seeds) for end in plausible]
    turns = [turn for end in searched for turn in _turns(ruling, lever.as_set, end, most_turns)]
    return replace(lever, cases=cases, turns=turns)


def _turns(
    ruling: Callable[[float], Ruling],
    start: float,
    end: float,
    most: int,
    same: Callable[[Ruling, Ruling], bool] = Ruling.agrees_with,
) -> list[Turn]:
    """The changes of verdict on the way from `start` to `end`."""
    turns: list[Turn] = []
    now, last = ruling(start), ruling(end)
    while len(turns) < most and not same(last, now):
        held, beyond, found = start, end, last
        while abs(beyond - held) > _TOLERANCE * max(abs(held), _TOLERANCE):
            middle = (held + beyond) / 2
            if same(there := ruling(middle), now):
                held = middle
            else:
                beyond, found = middle, there
        turns.append(Turn(beyond, beyond, found))
        start, now = beyond, found
    return turns
