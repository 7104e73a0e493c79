"""The state of the watch as plain data, for a store."""

from dataclasses import dataclass
from typing import Any, Literal

from pydantic import TypeAdapter

from lightloom.control.watch.engine import LinkWatch
from lightloom.control.watch.holds import Hold, HoldTally
from lightloom.control.watch.links import End, LinkHistory
from lightloom.optics.triage.history import FleetTotals


@dataclass(frozen=True, slots=True)
class SavedWatch:
    """Hosts go by name, so that a cluster can grow."""

    version: Literal[1]
    now_s: float
    hosts: list[str]
    holds: list[Hold]
    overruled: dict[str, float]
    due: dict[str, float]
    turned: list[tuple[End, float]]
    tally: HoldTally
    balances: tuple[float, float]
    """Of the guards of holds and of steering."""
    other_fleet: FleetTotals
    other_faults: dict[str, list[float]]
    triage: Any
    links: list[LinkHistory]


_PLAIN = TypeAdapter(SavedWatch)


def save(watch: LinkWatch, *, with_healthy: bool = True) -> Any:
    """A copy that JSON can hold, from which `restore` gives a watch that acts the same.

    Without the healthy links and the modules' wear it is small enough to store at every round.
    Those then start afresh: their counters and levels are learned again from the next reading.
    """
    hosts, holds = watch.triage.servers, watch.holds
    saved = SavedWatch(
        1,
        watch.now_s,
        list(hosts),
        list(holds.held.values()),
        holds.overruled,
        watch.due,
        list(watch.turned.items()),
        holds.tally,
        (holds.guard.balance, watch.steering.balance),
        watch.other_faults.totals,
        {hosts[number]: row for number, row in watch.other_faults.rows().items()},
        watch.triage.snapshot(with_modules=with_healthy),
        [link for link in watch.links.values() if with_healthy or link.signs or link.rises],
    )
    return _PLAIN.dump_python(saved, mode="json")


def restore(watch: LinkWatch, plain: object) -> None:
    """Carry on from what `save` gave, in a new watch, whose settings and hosts may differ."""
    saved = _PLAIN.validate_python(plain)
    watch.add_hosts(saved.hosts)
    watch.triage.load_snapshot(saved.triage)
    numbers, holds, others = watch.triage.numbers, watch.holds, watch.other_faults
    watch.now_s, watch.turned = saved.now_s, dict(saved.turned)
    watch.due = {host: heard_s for host, heard_s in saved.due.items() if host in numbers}
    holds.held = {hold.host: hold for hold in saved.holds}
    holds.overruled, holds.tally = saved.overruled, saved.tally
    holds.guard.balance, watch.steering.balance = saved.balances
    others.now_s, others.totals = watch.triage.history.now_s, saved.other_fleet
    others.load({numbers[host]: row for host, row in saved.other_faults.items() if host in numbers})
    for link in saved.links:
        watch.index(link)
