"""The verdict, in a buyer's words."""

from collections.abc import Iterable, Sequence
from typing import Literal

from lightloom.cluster.spec import FabricName
from lightloom.report.page.findings import Case, Efficiency, Measure
from lightloom.scenario import Control
from lightloom.twin.results import BreakEven, Summary
from lightloom.units import MINUTE_S

Standing = Literal["ahead of", "level with", "mixed against", "behind"]

LEVEL = 0.005
"""A difference in `goodput` or `served` below this, or within the spread over seeds, is none."""

_ALL_SERVED = 0.99
_LONGER = 1.1
_NOTICEABLE = 0.002


def _listed(words: Iterable[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last


def standing(ours: Summary, theirs: Summary) -> Standing:
    """Both figures count, since a fabric can raise its goodput by shedding work."""
    signs = set()
    for mine, other in ((ours.goodput, theirs.goodput), (ours.served, theirs.served)):
        gain = mine.mean - other.mean
        if abs(gain) >= max(LEVEL, (mine.deviation or 0) + (other.deviation or 0)):
            signs.add(gain > 0)
    if len(signs) == 1:
        return "ahead of" if True in signs else "behind"
    return "mixed against" if signs else "level with"


def standings(summaries: Sequence[Summary]) -> dict[FabricName, Standing]:
    """Where `photonic` stands against each baseline. The summaries share one control."""
    ours = next((each for each in summaries if each.fabric == "photonic"), None)
    return {each.fabric: standing(ours, each) for each in summaries if ours and each is not ours}


def headline(summaries: Sequence[Summary]) -> str:
    if found := standings(summaries):
        return f"On this workload, and before cost, photonic is {phrase(found)}."
    best = max(summaries, key=lambda each: each.goodput.mean)
    figures = (
        f"puts {best.goodput.mean:.1%} of the chip time in demand to use, and finishes "
        f"{best.served.mean:.1%} of the work"
    )
    if len(summaries) == 1:
        return f"On this workload, {best.fabric} {figures}."
    return f"On this workload, {best.fabric} has the highest goodput: it {figures}."


def moved(case: Case, as_set: Case) -> str:
    """How a case's verdict differs from the one as set; empty if it does not."""
    before = standings(as_set.summary)
    changed = {name: now for name, now in standings(case.summary).items() if now != before[name]}
    return phrase(changed) if changed else ""


def on_demand(summaries: Sequence[Summary]) -> str:
    """Whether the cluster's size lets a gain in goodput show as more work."""
    served = [each.served.mean for each in summaries]
    if len(summaries) > 1 and min(served) >= _ALL_SERVED:
        return (
            "Every fabric finishes nearly all of this work, so higher goodput frees chip time for "
            "other jobs; it does not finish more of these."
        )
    if max(served) < _ALL_SERVED:
        who = "No fabric finishes" if len(summaries) > 1 else "It does not finish"
        return f"{who} all of this work: some jobs were too large, or were given up."
    return ""


def on_money(efficiency: Sequence[Efficiency]) -> str:
    """`photonic` against the baseline that trains the most for its price."""
    ours = next((each for each in efficiency if each.fabric == "photonic"), None)
    baselines = [each for each in efficiency if each.as_replayed.photonic_premium]
    if ours is None or not baselines:
        return ""
    replayed = max(baselines, key=lambda each: each.as_replayed.per_million_usd)
    busy = max(baselines, key=lambda each: each.kept_busy.per_million_usd)
    now = ours.as_replayed.per_million_usd / replayed.as_replayed.per_million_usd
    full = ours.kept_busy.per_million_usd / busy.kept_busy.per_million_usd
    return (
        f"For each dollar, and with its interposers counted as free, photonic trains "
        f"{_more(now)} the best baseline ({replayed.fabric}) on this workload, and {_more(full)} "
        f"the best ({busy.fabric}) if the cluster is kept busy."
    )


def on_break_even(answers: Sequence[BreakEven], comm_share: float, control: Control) -> str:
    """The low end of each range, which is the one to rely on."""
    premiums = [
        f"${abs(round(low.usd, -2)):,.0f} {'less' if low.usd < 0 else 'more'} "
        f"against {match.fabric}"
        for answer in answers
        if answer.comm_share == comm_share
        for match in answer.baselines
        if (low := match.premium_at_least)
    ]
    if not premiums:
        return ""
    return (
        f"With each cluster sized for equal service under {control} control, a photonic server "
        f"breaks even if, beside a plain one, it costs {_listed(premiums)}. These are the cautious "
        "ends of ranges."
    )


def on_chance(measure: Measure) -> str:
    """A caution, where a measure's change in goodput may not be its own doing."""
    gain = measure.after.goodput - measure.before.goodput
    direct = measure.before.loss - measure.after.loss
    if abs(gain) < (measure.gain_deviation or 0):
        return "The change in goodput is within the spread over seeds."
    if abs(gain - direct) > max(abs(direct), _NOTICEABLE):
        return (
            f"Those losses account for {100 * direct:+z.1f} points; the rest comes through the "
            "queue, and may be chance."
        )
    return ""


def on_waits(summaries: Sequence[Summary]) -> str:
    """Waits are no part of a standing, so this says where they tell against the headline."""
    waits_s = {each.fabric: each.mean_wait_s.mean for each in summaries}
    quicker = [
        fabric
        for fabric, word in standings(summaries).items()
        if word != "behind" and waits_s["photonic"] > _LONGER * waits_s[fabric] + MINUTE_S
    ]
    return (
        f"Jobs wait longer on photonic than on {_listed(quicker)}, on average." if quicker else ""
    )


def on_assumptions(summaries: Sequence[Summary], cases: Sequence[Case]) -> str:
    """Whether the verdict survives the cases, and how far the lead over the best torus moves."""
    as_set, *others = cases
    found = standings(as_set.summary)
    if not others or not found:
        return ""
    opening = "The verdict"
    if found != standings(summaries):
        opening = f"Under the first seed alone, photonic is {phrase(found)}. That"
    moves = [f"{case.name}: {move}" for case in others if (move := moved(case, as_set))]
    tried = f"{len(others)} changes of assumption"
    if moves:
        sentence = f"{opening} moves under {len(moves)} of {tried} ({'; '.join(moves)})."
    else:
        sentence = f"{opening} holds under all {tried} that were tried."
    baselines = [each for each in as_set.summary if each.fabric in found]
    rival = max(baselines, key=lambda each: (each.fabric != "switched", each.goodput.mean)).fabric

    def lead(case: Case) -> float:
        goodput = {each.fabric: each.goodput.mean for each in case.summary}
        return 100 * (goodput["photonic"] - goodput[rival])

    least, most = min(cases, key=lead), max(cases, key=lead)
    return (
        f"{sentence} The lead in goodput over {rival} runs from {lead(least):+z.1f} points "
        f"({least.name}) to {lead(most):+z.1f} ({most.name})."
    )


def phrase(found: dict[FabricName, Standing]) -> str:
    order: tuple[Standing, ...] = ("ahead of", "level with", "mixed against", "behind")
    *others, last = (
        f"{word} {_listed(names)}"
        for word in order
        if (names := [name for name in found if found[name] == word])
    )
    return f"{', '.join(others)}, and {last}" if others else last


def _more(ratio: float) -> str:
    if abs(ratio - 1) < LEVEL:
        return "as much as"
    return f"{abs(ratio - 1):.0%} {'more' if ratio > 1 else 'less'} than"
