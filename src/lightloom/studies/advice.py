"""The answer of `compare`, in words."""

import math
from collections.abc import Iterable, Mapping, Sequence

from lightloom.studies.cost import BillLine
from lightloom.studies.paired import Estimate
from lightloom.studies.results import DesignResult, InterposerPremium
from lightloom.studies.verdict import Ruling

_PARTS = {
    "costs.chip_usd": "chips",
    "costs.fiber_usd": "fibers and cables",
    "costs.switch_port_usd": "circuit-switch ports",
    "costs.transceiver_usd": "transceivers",
    "costs.nic_usd": "network cards",
    "costs.packet_port_usd": "packet-switch ports",
    "costs.board_switch_usd": "switches in servers",
    "costs.rack_switch_usd": "switches in racks",
    "lasers.spare_usd": "spare lasers",
}


def part_of(line: BillLine) -> str:
    """A short name for all the lines of bills that one setting prices."""
    return _PARTS.get(line.setting) or line.item.partition(",")[0]


def listed(words: Iterable[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last


def advise(
    designs: Mapping[str, DesignResult],
    leader: str | None,
    close: Sequence[str],
    offer: tuple[str, Sequence[InterposerPremium]] | None,
    seeds: int,
) -> str:
    """`close` are those that the leader does not beat. `offer` is a design with no price yet."""
    if seeds == 1:
        return "One seed cannot rank designs: leave out --seeds, or ask for more."
    if leader is None:
        reasons = "; ".join(f"{name}, as {each.cannot_win}" for name, each in designs.items())
        return f"None of these designs can be recommended: not {reasons}."
    rivals = [each for each in designs.values() if not each.cannot_win and each.name != leader]
    if close:
        sentence = (
            f"It is too close to call between {listed([leader, *close])}: the difference in the "
            "cost of a useful chip-hour could be chance"
        )
    elif rivals:
        second = min(rivals, key=lambda each: each.cost_over_leader.mean)
        sentence = (
            f"Buy {leader}: a useful chip-hour costs {saving(second.cost_over_leader)} less than "
            f"on {second.name}, the next cheapest"
        )
    else:
        sentence = f"Buy {leader}, the only design here that can be recommended"
    if offer is None:
        return f"{sentence}."
    name, premiums = offer
    premium = next(each.usd for each in premiums if each.against == leader)
    return f"{sentence}; {_alternative(name, leader, premium)}."


def change(before: Ruling, now: Ruling, offer: str | None, quote: str = "") -> str:
    """What a buyer is told `now` that they were not told `before`. `quote` goes round names."""
    names = [f"{quote}{name}{quote}" for name in now.contenders]
    parts = []
    if not now.has_winner_of(before):
        parts.append(
            f"buy {names[0]}" if now.best else f"too close to call between {listed(names)}"
        )
    if now.offer_leads != before.offer_leads:
        name = f"{quote}{offer}{quote}"
        parts.append(
            f"{name} is the cheapest, if its interposers are free"
            if now.offer_leads
            else f"free interposers no longer make {name} surely the cheapest"
        )
    return ", and ".join(parts)


def saving(times: Estimate) -> str:
    """What the leader saves on a rival that surely costs so many `times` as much."""
    low, high = (1 - 1 / each for each in (times.low, times.high))
    return _span(f"{low:.1%}", f"{high:.1%}")


def _alternative(name: str, leader: str, premium: Estimate) -> str:
    if premium.high <= 0:
        return f"{name} would cost more than {leader} even with free interposers"
    most = f"${premium.high:,.0f}"
    if premium.low <= 0:
        above = f", but above {most} a server it does not" if premium.high < math.inf else ""
        return f"{name} may or may not beat {leader} with free interposers{above}"
    least = f"${premium.low:,.0f}"
    return f"but {name} beats {leader} if you can get its interposer for under {least} a server"


def _span(low: str, high: str) -> str:
    return low if low == high else f"{low} to {high}"
