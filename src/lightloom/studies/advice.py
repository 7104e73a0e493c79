"""The answer of `compare`, in words."""

from collections.abc import Iterable, Mapping, Sequence

from lightloom.scenario.designs import Compare
from lightloom.studies.assumptions import Assumption
from lightloom.studies.paired import Estimate
from lightloom.studies.results import Condition, DesignResult, Rent
from lightloom.studies.sensitivity import Case
from lightloom.studies.verdict import Ruling
from lightloom.studies.worth import UnlistedPart
from lightloom.units import YEAR_S, format_duration

_NAMED_CONDITIONS = 3
_PROFILES = {"llm": "language-model training", "share": "jobs that hide no communication"}


def listed(words: Iterable[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last


def dollars(usd: float) -> str:
    digits = 0 if abs(usd) >= 10 or not usd else 3
    return f"{'-' * (round(usd, digits) < 0)}${abs(usd):,.{digits}f}"


def shown(assumption: Assumption, value: float | str) -> str:
    if isinstance(value, str):
        return _PROFILES.get(value, value)
    match assumption.unit:
        case "usd":
            return dollars(value)
        case "duration":
            return f"{value / YEAR_S:.3g} years" if value > YEAR_S else format_duration(value)
        case "share":
            return f"{100 * value:.3g}%"
        case "chips":
            return f"{value:g} chips"
    return f"{value:.3g} times"


def winner(ruling: Ruling) -> str:
    if ruling.best:
        return f"{ruling.best} wins"
    if ruling.leader:
        return f"it is too close to call between {listed(ruling.contenders)}"
    return "no design can be recommended"


def change(assumption: Assumption, case: Case) -> str:
    """Where an assumption changes the verdict, and to what."""
    if case.flips_at in (None, case.value) or assumption.unit == "chips":
        where = shown(assumption, case.value)
    else:
        assert case.flips_at is not None
        above = float(case.value) > case.flips_at
        where = (
            f"{'above' if above else 'below'} {shown(assumption, float(f'{case.flips_at:.3g}'))}"
        )
    assumed = f"we assume {shown(assumption, assumption.value)}"
    if assumption.value == "none":
        assumed = "none is public"
    return f"If {assumption.name} is {where} ({assumed}), {winner(case.ruling)}."


def advise(
    designs: Mapping[str, DesignResult],
    ruling: Ruling,
    unit: str,
    conditions: Sequence[Condition],
    asked: Compare,
) -> str:
    """`unit` names the recording machine."""
    if max(each.seeds for each in designs.values()) == 1:
        return "One seed cannot rank designs: leave out --seeds, or ask for more."
    if ruling.leader is None:
        reasons = "; ".join(f"{name}, as {each.cannot_win}" for name, each in designs.items())
        return f"None of these designs can be recommended: not {reasons}."
    leader = designs[ruling.leader]
    rivals = [at for at in designs.values() if not at.cannot_win and at is not leader]
    cost = f"a useful chip-hour of {unit} costs {dollars(leader.usd_per_chip_hour.mean)}"
    if asked.allowance:
        cost = f"within {allowed(asked.budget_usd, asked.megawatts)}, the work of "
        cost += f"{leader.capacity_chips.mean:,.0f} chips of {unit} gets done"
    start = opening(leader, rivals, conditions, leader.name)
    if ruling.close and not rivals:
        sentence = f"There is no sure winner: {leader.name} leads only because "
        parts = listed(dict.fromkeys(str(designs[name].unpriced_part) for name in ruling.close))
        sentence += f"{listed(ruling.close)} has no price for its {parts}. On it, {cost}."
    elif ruling.close:
        sentence = f"It is too close to call between {listed(ruling.contenders)}: "
        sentence += f"{cost} on {leader.name}, and the difference could be chance."
    elif rivals and asked.allowance:
        second = max(rivals, key=lambda each: each.capacity_over_leader.mean)
        sentence = f"{start}: {cost} there, and "
        sentence += f"{less(second.capacity_over_leader)} less on {second.name}, the next best."
    elif rivals:
        second = min(rivals, key=lambda each: each.cost_over_leader.mean)
        sentence = f"{start}: {cost} there, and "
        sentence += f"{more(second.cost_over_leader)} more on {second.name}, the next cheapest."
    else:
        sentence = f"{start}, as no other here can win: {cost} there."
    if asked.allowance:
        sentence += f" {binding(leader)}"
    settings = list(dict.fromkeys(each.setting for each in conditions))
    if (rest := len(settings) - _NAMED_CONDITIONS) > 1:
        settings[_NAMED_CONDITIONS:] = [f"{rest} more"]
    return sentence + (f" That rests on {listed(settings)}." if settings else "")


def opening(
    leader: DesignResult, rivals: Sequence[DesignResult], conditions: Sequence[Condition], name: str
) -> str:
    """Only a product is something to buy."""
    priced = " that has a price" * any(each.value is None for each in conditions)
    if leader.product:
        return f"Buy {name}" + ", if our assumptions hold" * bool(conditions)
    best = "best" if leader.limited_by else "cheapest"
    if any(each.product for each in rivals):
        return f"The {best} design{priced} is {name}, a layout that nobody sells"
    return f"The {best} layout{priced} is {name}"


def allowed(budget_usd: float | None, megawatts: float | None) -> str:
    limits = [dollars(budget_usd)] if budget_usd else []
    return listed([*limits, f"{megawatts:g} MW"] if megawatts else limits)


def binding(design: DesignResult) -> str:
    """Which limit sets the size of a design that has one."""
    limit = "The budget" if design.limited_by == "budget" else "Power"
    return (
        f"{limit} limits {design.name} to {design.chips:,} chips, which cost "
        f"{dollars(design.usd)} and draw {design.megawatts:.3g} MW."
    )


def renting(rent: Rent, owned: str) -> str:
    """When a cloud is cheaper than owning the design named `owned`."""
    whose = "your quote" if rent.source == "yours" else "the least published rent"
    offer = f"Renting {rent.design} at ${rent.usd_per_chip_hour:,.2f} a chip-hour, {whose},"
    if (below := rent.wins_below).low >= 1:
        sentence = f"{offer} is cheaper than owning {owned}, however busy that is."
    else:
        ends = (f"{min(end, 1):.0%}" for end in (below.low, below.high))
        sentence = f"{offer} is cheaper if you would use under {' to '.join(dict.fromkeys(ends))} "
        sentence += f"of {owned}'s capacity over its life."
    if rent.dearest_usd_per_chip_hour > rent.usd_per_chip_hour:
        sentence += (
            f" At the highest, ${rent.dearest_usd_per_chip_hour:,.2f}, the share is "
            f"{min(rent.dearest_wins_below, 1):.0%}. Give your own quote with --rent."
        )
    return sentence


def more(times: Estimate) -> str:
    """How much dearer a rival is that surely costs so many `times` as much."""
    return " to ".join(dict.fromkeys(f"{end - 1:.1%}" for end in (times.low, times.high)))


def less(times: Estimate) -> str:
    """How much less a rival does that surely does only so many `times` as much."""
    return " to ".join(dict.fromkeys(f"{1 - end:.1%}" for end in (times.high, times.low)))


def worth(seller: str, rival: str, usd: Estimate, part: UnlistedPart) -> str:
    """What the seller's unlisted part may cost, against one rival."""
    if usd.high <= 0:
        return f"{seller} costs more than {rival} even with free {part.name}s"
    if usd.low <= 0:
        limit = f", and above {dollars(usd.high)} {part.per} it loses" * (usd.high < 1e12)
        return f"{seller} may or may not beat {rival} with free {part.name}s{limit}"
    return f"{seller} beats {rival} if its {part.name} costs under {dollars(usd.low)} {part.per}"
