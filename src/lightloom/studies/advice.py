"""The answer of `compare`, in words."""

from collections.abc import Collection, Mapping, Sequence

from lightloom.scenario.designs import Compare
from lightloom.studies.assumptions import Assumption
from lightloom.studies.paired import Estimate
from lightloom.studies.results import Condition, DesignResult, Premium, Rent
from lightloom.studies.sensitivity import Case
from lightloom.studies.verdict import Ruling
from lightloom.studies.worth import UnlistedPart
from lightloom.units import YEAR_S, format_duration
from lightloom.words import listed

_MOST_SETTINGS = 4
_PROFILES = {"llm": "language-model training", "share": "jobs that hide no communication"}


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
    return f"{value:.3g}\N{MULTIPLICATION SIGN}"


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
        side = "above" if float(case.value) > case.flips_at else "below"
        where = f"{side} {shown(assumption, _threshold(assumption, case.flips_at))}"
    assumed = (
        f"{'we assume' if assumption.doubted else 'as set:'} {shown(assumption, assumption.value)}"
    )
    if assumption.value == "none":
        assumed = "none is public"
    return f"If {assumption.name} is {where} ({assumed}), {winner(case.ruling)}."


def _threshold(assumption: Assumption, flips_at: float) -> float:
    """Rounded, unless it is a part's worth, or rounding would take it past the assumed value."""
    start, rounded = assumption.value, float(f"{flips_at:.3g}")
    if isinstance(start, str) or (rounded - start) * (flips_at - start) <= 0:
        return flips_at
    return rounded


def advise(
    designs: Mapping[str, DesignResult],
    ruling: Ruling,
    unit: str,
    conditions: Sequence[Condition],
    asked: Compare,
) -> str:
    """The verdict in one paragraph, which ends with the settings that it rests on."""
    sentence = ": ".join(heading_and_reason(designs, ruling, unit, not conditions, asked))
    settings = listed(dict.fromkeys(each.setting for each in conditions), _MOST_SETTINGS)
    return sentence + (f" That rests on {settings}." if settings else "")


def heading_and_reason(
    designs: Mapping[str, DesignResult], ruling: Ruling, unit: str, firm: bool, asked: Compare
) -> tuple[str, str]:
    """For the terminal and the page alike. `unit` names the recording machine."""
    if max(each.seeds for each in designs.values()) == 1:
        return "One seed cannot rank designs", "leave out --seeds, or ask for more."
    if ruling.leader is None:
        reasons = "; ".join(f"{name}, as {each.cannot_win}" for name, each in designs.items())
        return "None of these designs can be recommended", f"not {reasons}."
    leader = designs[ruling.leader]
    rivals = [at for at in designs.values() if not at.cannot_win and at is not leader]
    cost = f"a useful chip-hour of {unit} costs {dollars(leader.usd_per_chip_hour.mean)}"
    if asked.allowance:
        cost = f"within {allowed(asked.budget_usd, asked.megawatts)}, the work of "
        cost += f"{leader.capacity_chips.mean:,.0f} chips of {unit} gets done"
    heading = _opening(leader, designs.values(), firm)
    if ruling.close and not rivals:
        parts = listed(dict.fromkeys(str(designs[name].unpriced_part) for name in ruling.close))
        heading = "There is no sure winner"
        reason = f"{cost} on {leader.name}, which leads only because {listed(ruling.close)} has "
        reason += f"no price for its {parts}."
    elif ruling.close:
        heading = f"It is too close to call between {listed(ruling.contenders)}"
        reason = f"{cost} on {leader.name}, and the difference could be chance."
    elif rivals:
        reason = f"{cost} there, and {_behind(rivals, bool(asked.allowance))}."
    else:
        heading, reason = f"{heading}, as no other here can win", f"{cost} there."
    return heading, f"{reason} {binding(leader)}" if asked.allowance else reason


def _opening(leader: DesignResult, designs: Collection[DesignResult], firm: bool) -> str:
    """Only a product is something to buy, and none has beaten a design whose price is unknown."""
    unknown = any(
        at.capacity_over_leader.high > 1 if leader.limited_by else at.most_usd.high > 0
        for at in designs
        if at.most_usd
    )
    if leader.as_sold:
        buy = "Of the designs that have a price, buy" if unknown else "Buy"
        return f"{buy} {leader.name}" + ", if our assumptions hold" * (not firm)
    best, priced = "best" if leader.limited_by else "cheapest", " that has a price" * unknown
    if leader.product:
        return f"The {best} design{priced} is {leader.name}, a variant that may not be for sale"
    if any(each.product and not each.cannot_win for each in designs):
        return f"The {best} design{priced} is {leader.name}, a layout that nobody sells"
    return f"The {best} layout{priced} is {leader.name}"


def gap(design: DesignResult, by_capacity: bool) -> Estimate:
    """The share by which a design is above the leader, in the figure that ranks them."""
    return (design.capacity_over_leader if by_capacity else design.cost_over_leader).less(1)


def _behind(rivals: Sequence[DesignResult], by_capacity: bool) -> str:
    """How far the best of those that surely lose is from the leader."""
    second = min(rivals, key=lambda each: abs(gap(each, by_capacity).mean))
    found = gap(second, by_capacity)
    ends = sorted(abs(end) for end in (found.low, found.high))
    shares = " to ".join(dict.fromkeys(f"{end:.1%}" for end in ends))
    way, best = ("less", "best") if by_capacity else ("more", "cheapest")
    return f"{shares} {way} on {second.name}, the next {best}"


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


def worth(seller: str, rival: str, usd: Estimate, part: UnlistedPart) -> str:
    """What the seller's unlisted part may cost, for its work to be cheaper than one rival's."""
    if usd.high <= 0:
        return f"{seller} costs more than {rival} even with free {part.name}s"
    if usd.low <= 0:
        limit = f", and above {dollars(usd.high)} {part.per} it loses" * (usd.high < 1e12)
        return f"{seller} may or may not beat {rival} on cost with free {part.name}s{limit}"
    return (
        f"{seller} beats {rival} on cost if its {part.name} is under {dollars(usd.low)} {part.per}"
    )


def worth_rests_on(premium: Premium) -> str:
    """The lowest and the highest that one assumption makes of a worth, if any moves it."""
    ordered, as_set = sorted(premium.conditions, key=lambda at: at.usd.mean), premium.usd.mean
    ends = [at.words for at in ordered[:1] if as_set > max(at.usd.mean, 0)]
    ends += [at.words for at in ordered[-1:] if at.usd.mean > max(as_set, 0)]
    if not ends:
        return ""
    now = f"about {dollars(as_set)}" if as_set > 0 else "nothing"
    return f"Its worth, {now}, becomes {', and '.join(ends)}."
