"""The hosts that are held, within the budget and behind the guard.

The loss is in host-seconds: time held, and a price for each fault on a host that was not held.
Whatever the deployed policy would hold is held, so a forecast can lose only the time of the holds
that it adds. Each of those is a lease, and the guard must cover all that is left of every lease
before one starts or is renewed. So the bound holds however long the next round takes to come.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from lightloom.control.watch.links import NEVER
from lightloom.control.watch.settings import WatchSettings
from lightloom.optics.guard import Guard


@dataclass(frozen=True, slots=True)
class Hold:
    """A host that new jobs should avoid. `port` is None if its past faults are the reason."""

    host: str
    port: str | None
    reason: str
    per_day: float
    since_s: float
    seen_until_s: float = NEVER
    """Until when the deployed policy holds it."""
    foreseen_until_s: float = NEVER

    @property
    def expires_s(self) -> float:
        return max(self.seen_until_s, self.foreseen_until_s)


class Grounds(NamedTuple):
    """Why a host should be held, and until when."""

    per_day: float
    until_s: float
    port: str | None
    reason: str


@dataclass(slots=True)
class HoldTally:
    """Faults, and what the watch and the deployed policy made of them."""

    faults: int = 0
    avoided: int = 0
    held_s: float = 0.0
    deployed_avoided: int = 0
    deployed_held_s: float = 0.0


class Holds:
    """Call `advance`, then `fault` for each fault, then `decide`."""

    def __init__(self, settings: WatchSettings) -> None:
        self.settings = settings
        self.guard = Guard(0.0, settings.epsilon)
        self.held: dict[str, Hold] = {}
        self.overruled: dict[str, float] = {}
        self.tally = HoldTally()
        self.budget = 1

    def size(self, hosts: int) -> None:
        """Fit the budget and the guard's credit to the number of hosts."""
        self.budget = max(int(self.settings.budget * hosts + 1e-9), 1)
        self.guard.credit = self.settings.credit * self.budget

    def advance(self, from_s: float, to_s: float) -> None:
        """Book the time that has passed."""
        holds = self.held.values()
        held_s = sum(max(min(hold.expires_s, to_s) - from_s, 0) for hold in holds)
        deployed_s = sum(max(min(hold.seen_until_s, to_s) - from_s, 0) for hold in holds)
        self.tally.held_s += held_s
        self.tally.deployed_held_s += deployed_s
        self.guard.settle(deployed_s, held_s)

    def fault(self, host: str, time_s: float, priced: bool) -> bool:
        """Count a fault, and say whether its host was held before it."""
        hold = self.held.get(host)
        held = hold is not None and hold.since_s < time_s <= hold.expires_s
        deployed = hold is not None and hold.since_s < time_s <= hold.seen_until_s
        self.tally.faults += 1
        self.tally.avoided += held
        self.tally.deployed_avoided += deployed
        price = self.settings.fault_host_s * priced
        self.guard.settle(price * (not deployed), price * (not held))
        return held

    def cut(self, host: str, now_s: float, seen_until_s: float = NEVER) -> None:
        """Take back a host's grounds, but for thresholds that stand until `seen_until_s`."""
        if hold := self.held.get(host):
            self.held[host] = replace(
                hold,
                seen_until_s=min(hold.seen_until_s, max(seen_until_s, now_s)),
                foreseen_until_s=min(hold.foreseen_until_s, now_s),
            )

    def decide(
        self, now_s: float, seen: Mapping[str, Grounds], foreseen: Mapping[str, Grounds]
    ) -> tuple[list[Hold], list[tuple[Hold, float]], list[str]]:
        """Return the holds that start, those that end and when, and the hosts past the budget."""
        before, waiting = self.held, []
        self.overruled = {host: end for host, end in self.overruled.items() if end > now_s}
        # One that runs out at this very moment may be renewed without a break.
        unbroken = {host: hold for host, hold in before.items() if hold.expires_s >= now_s}
        held = {host: hold for host, hold in before.items() if hold.expires_s > now_s}

        def extend(host: str, grounds: Grounds, seen: bool) -> None:
            why = host, grounds.port, grounds.reason, grounds.per_day
            old = held.get(host) or unbroken.get(host) or Hold(*why, now_s)
            if seen:
                until_s = max(old.seen_until_s, grounds.until_s)
                held[host] = Hold(*why, old.since_s, until_s, old.foreseen_until_s)
            elif old.seen_until_s > now_s:
                held[host] = replace(old, foreseen_until_s=grounds.until_s)
            else:
                held[host] = Hold(*why, old.since_s, old.seen_until_s, grounds.until_s)

        deployed = {host for host, hold in held.items() if hold.seen_until_s > now_s}
        for host, grounds in self._worst_first(seen, now_s):
            if host in deployed or len(deployed) < self.budget:
                deployed.add(host)
                extend(host, grounds, seen=True)
            else:
                waiting.append(host)
        if (over := len(held) - self.budget) > 0:
            weakest = sorted(held, key=lambda host: (host in deployed, held[host].per_day, host))
            for host in weakest[:over]:
                del held[host]
        leased_s = sum(max(hold.foreseen_until_s - now_s, 0) for hold in held.values())
        for host, grounds in self._worst_first(foreseen, now_s):
            from_s = max(held[host].foreseen_until_s if host in held else NEVER, now_s)
            if host not in held and len(held) >= self.budget:
                waiting.append(host)
            elif (more_s := grounds.until_s - from_s) > 0 and not self.guard.review(
                leased_s + more_s
            ):
                leased_s += more_s
                extend(host, grounds, seen=False)
        self.held = held
        started = [hold for host, hold in held.items() if host not in unbroken]
        ended = [
            (hold, min(hold.expires_s, now_s))
            for host, hold in before.items()
            if host not in held or host not in unbroken
        ]
        return started, ended, [host for host in dict.fromkeys(waiting) if host not in held]

    def _worst_first(
        self, wanted: Mapping[str, Grounds], now_s: float
    ) -> list[tuple[str, Grounds]]:
        found = [
            (host, grounds)
            for host, grounds in wanted.items()
            if host not in self.overruled and grounds.until_s > now_s
        ]
        return sorted(found, key=lambda pair: (-pair[1].per_day, pair[0]))
