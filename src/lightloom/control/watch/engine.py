"""The watch as a running object.

    watch = LinkWatch(settings, ["gpu00", "gpu01"])
    turn = watch.step(now, lanes, faults)     # turn.started, turn.ended, turn.failures
    watch.holds.held, watch.risks(), watch.standby(), watch.replacements()

It reads no clock, file, socket or random state. A round costs in proportion to its readings, the
links in trouble and the holds.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

import numpy as np

from lightloom.arrays import Floats
from lightloom.control.watch.advice import Replacement, replacement
from lightloom.control.watch.holds import Grounds, Holds
from lightloom.control.watch.links import NEVER, End, LinkHistory, end_of
from lightloom.control.watch.rounds import Failure, HostFault, LinkRisk, Round
from lightloom.control.watch.settings import WatchSettings
from lightloom.errors import LightloomError
from lightloom.optics.guard import Guard
from lightloom.optics.triage.engine import Forecaster, Triage
from lightloom.optics.triage.history import FaultHistory
from lightloom.optics.triage.modules import CLOCK_SKEW_S
from lightloom.optics.triage.settings import TriageSettings
from lightloom.records import Lane
from lightloom.units import DAY_S, HOUR_S

# A storm is at least this many links, and this share of all, turning bad within this time.
_STORM_LINKS, _STORM_SHARE, _STORM_S = 5, 0.2, HOUR_S
_STEERING_CREDIT = 10.0


class LinkWatch:
    """A name that a reading brings is a new host, unless it is one of the `switches`.

    `cables` joins ends, so that a switch's readings count for the host beyond. `links` is how many
    ends there are in all, if some send no readings. `standby` is the number of standby modules.
    A `forecaster` may be given the chances of only some hosts. Time starts with the first `step`.
    """

    def __init__(
        self,
        settings: WatchSettings,
        hosts: Sequence[str] = (),
        *,
        switches: Iterable[str] = (),
        cables: Iterable[tuple[End, End]] = (),
        links: int = 0,
        standby: int = 0,
        forecaster: Forecaster | None = None,
    ) -> None:
        self.settings, self.now_s = settings, NEVER
        self.holds = Holds(settings)
        self.holds.size(len(hosts))
        chosen = TriageSettings(standby, settings.horizon, epsilon=settings.epsilon)
        self.triage = Triage(hosts, chosen, lambda *_: self._chances(None))
        """Links' faults, modules' wear, and the standby modules."""
        self.other_faults = FaultHistory(len(hosts))
        self.steering = Guard(_STEERING_CREDIT, settings.epsilon)
        self.links: dict[End, LinkHistory] = {}
        self.turned: dict[End, float] = {}
        """The links that lately turned bad, and when."""
        self.due: dict[str, float] = {}
        """The hosts that may be worth a hold, and when each was last heard of."""
        self.forecaster = forecaster or (lambda _, chances: chances)
        self._switches, self._fewest_links = frozenset(switches), links
        self._peers = {near: far for ends in cables for near, far in (ends, ends[::-1])}
        self._ill: defaultdict[str, dict[End, LinkHistory]] = defaultdict(dict)
        self._steered_by: Floats | None = None

    @property
    def next_s(self) -> float:
        """When the first hold runs out, which needs a step even if nothing else happens."""
        return min((hold.expires_s for hold in self.holds.held.values()), default=math.inf)

    def step(
        self, now: float, lanes: Iterable[Lane] = (), faults: Iterable[HostFault] = ()
    ) -> Round:
        """Take what is new, in any order, and decide. A reading without a time was taken `now`."""
        before_s, self.now_s = self.now_s, self.triage.advance(now)
        now, turn = self.other_faults.advance(self.now_s), Round()
        self.holds.advance(before_s, now)
        readings, faults = self._sorted(lanes, turn), list(faults)
        self.add_hosts([end[0] for _, end, _ in readings] + [fault.host for fault in faults])
        downs, renewed = self._read(readings, turn)
        self.turned = {end: at_s for end, at_s in self.turned.items() if at_s > now - _STORM_S}
        links = max(len(self.links), self._fewest_links)
        storm = self.turned if len(self.turned) >= max(_STORM_LINKS, _STORM_SHARE * links) else {}
        turn.storm = len(storm)
        for end, time_s, swapped in downs:
            for host in self._hosts_of(end):
                foretells = (
                    not swapped and end not in storm and time_s >= now - self.settings.max_age
                )
                turn.failures.append(self._fail(HostFault(host, True), end[1], time_s, foretells))
        for fault in faults:
            turn.failures.append(self._fail(fault, None, now, True))
            self.due[fault.host] = now
        for end in storm:
            # So a link that stays bad turns bad again, and the storm lasts as long as its cause.
            self.links[end].rises.clear()
            self.links[end].signs.clear()
        for host in renewed:
            self.triage.history.forget(self.triage.numbers[host])
        stormy = {host for end in storm for host in self._hosts_of(end)}
        for host, hold in list(self.holds.held.items()):
            if host in renewed or (host in stormy and hold.since_s > now - _STORM_S):
                left = self._seen(host, NEVER)
                self.holds.cut(host, now, left.until_s if left else NEVER)
        turn.started, turn.ended, turn.waiting = self.holds.decide(now, *self._grounds(stormy))
        self.due = {host: self.due[host] for host in turn.waiting}
        return turn

    def overrule(self, host: str, now: float, until: float) -> Round:
        """End a host's hold, and start none before `until`."""
        self.holds.overruled[host] = until
        self.holds.cut(host, max(now, self.now_s))
        return self.step(now)

    def risks(self) -> Floats | None:
        """For steering: each host's chance of a fault within the horizon, as `triage.servers`
        orders them. None means that placement should go on as it would without the watch.
        """
        chances = self._chances(self.other_faults)
        unsure = chances is not None and not np.isfinite(chances).all()
        refused = self.steering.review(0.5, stale=chances is None, unsure=unsure)
        self._steered_by = None if refused else chances
        return self._steered_by

    def standby(self) -> list[str]:
        """Move the standby modules as their guard allows, and return the hosts that have one."""
        if self.now_s == NEVER:
            raise LightloomError("the watch has no time yet; give it a step first")
        self.triage.refresh(self.now_s)
        return self.triage.hot_spares(self.now_s)

    def link_risks(self) -> list[LinkRisk]:
        """The links with a sign of trouble within the probation, the riskiest first."""
        found = []
        for link in {end: x for ill in self._ill.values() for end, x in ill.items()}.values():
            if signs := link.recent(self.now_s - self.settings.probation):
                worst = max(signs, key=lambda sign: sign.per_day)
                state: Literal["suspect", "held", "probation"] = "suspect"
                if self.holds.held.keys() & self._hosts_of((link.host, link.port)):
                    state = "held" if link.recent(link.time_s) else "probation"
                risk = -math.expm1(-worst.per_day * self.settings.horizon / DAY_S)
                found.append(
                    LinkRisk(link.host, link.port, state, risk, bool(link.dark), worst.reason)
                )
        return sorted(found, key=lambda each: (-each.risk, each.host, each.port))

    def replacements(self, since: float = NEVER) -> list[Replacement]:
        """What to replace on each link that has shown trouble since then, the latest first."""
        found = (
            replacement(link, self.links.get(self._peers.get(end, ("", ""))), since)
            for end, link in self.links.items()
        )
        return sorted(filter(None, found), key=lambda each: (-each.last_seen, each.host, each.port))

    def add_hosts(self, names: Iterable[str]) -> None:
        """Take in those of these hosts that are new."""
        known = self.triage.numbers
        if new := [x for x in dict.fromkeys(names) if x not in known and x not in self._switches]:
            self.triage.add(new)
            self.other_faults.grow(len(new))
            self.holds.size(len(known))
            self._steered_by = None

    def index(self, link: LinkHistory) -> None:
        """Take in a link that is new, restored or changed."""
        end = link.host, link.port
        self.links[end] = link
        if link.signs:
            for host in self._hosts_of(end) or [link.host]:
                self._ill[host][end] = link

    def _sorted(self, lanes: Iterable[Lane], turn: Round) -> list[tuple[float, End, list[Lane]]]:
        """Gather each link's lanes of one moment and one collector, the earliest first."""
        groups = defaultdict[tuple[float, End, str], list[Lane]](list)
        for lane in lanes:
            time_s = self.now_s if lane.time is None else lane.time
            if not lane.host:
                turn.skipped["no host"] += 1
            elif not time_s <= self.now_s + CLOCK_SKEW_S:
                turn.skipped["dated in the future"] += 1
            else:
                groups[time_s, end_of(lane), lane.collector].append(lane)
        found = [(time_s, end, group) for (time_s, end, _), group in groups.items()]
        return sorted(found, key=lambda reading: reading[0])

    def _hosts_of(self, end: End) -> list[str]:
        peer = self._peers.get(end, end)
        names = (end[0],) if peer[0] == end[0] else (end[0], peer[0])
        return [name for name in names if name in self.triage.numbers]

    def _read(
        self, readings: Sequence[tuple[float, End, list[Lane]]], turn: Round
    ) -> tuple[list[tuple[End, float, bool]], set[str]]:
        """Return the link-downs, with whether a swap explains each, and hosts with a new module."""
        downs, renewed, worn = [], set[str](), dict[End, list[Lane]]()
        settings = self.settings
        for time_s, end, lanes in readings:
            link = self.links.get(end) or LinkHistory(*end)
            if time_s <= link.read_s.get(lanes[0].collector, NEVER):
                turn.skipped["not later than the link's last reading"] += len(lanes)
                continue
            serial = lanes[0].serial or link.serial
            if swapped := link.serial not in (None, serial):
                renewed.update(self._hosts_of(end))
                link.renew()
                if peer := self.links.get(self._peers.get(end, end)):
                    peer.renew()
            link.serial = serial
            was_ill = bool(link.signs and link.recent(time_s - settings.probation))
            if down := link.read(lanes, time_s, settings):
                downs.append((end, time_s, swapped))
                if swapped:
                    link.renew()
            if link.wear_is_due(lanes, time_s):
                link.wear_s = time_s
                worn.setdefault(end, []).extend(lanes)
            if not was_ill and (down or (link.signs and link.recent(time_s))):
                self.turned[end] = time_s
            self.index(link)
            if time_s >= self.now_s - settings.max_age:
                for host in self._hosts_of(end):
                    self.due[host] = max(time_s, self.due.get(host, NEVER))
        if worn:
            self._read_wear(worn)
        return downs, renewed

    def _read_wear(self, worn: Mapping[End, Sequence[Lane]]) -> None:
        lanes = (lane for group in worn.values() for lane in group)
        self.triage.observe(lanes, self.now_s, lambda lane: self._hosts_of(end_of(lane)))
        for end, group in worn.items():
            link, module = self.links[end], self.triage.modules.at(group[-1])
            if module and (lane := module.worst(link.wear_s)):
                # A laser that is sure to wear out within the horizon fails once in it.
                per_day = -math.expm1(-lane.hazard) * DAY_S / self.settings.horizon
                was_ill = bool(link.signs)
                link.note("module", per_day, link.wear_s, lane.reason)
                if link.signs and not was_ill:
                    self.turned[end] = link.wear_s
                self.index(link)

    def _fail(self, fault: HostFault, port: str | None, time_s: float, foretells: bool) -> Failure:
        """Book a fault. A job is stopped once, however many of a host's links fail together."""
        number, standby = self.triage.numbers[fault.host], False
        history = self.triage.history if fault.of_link else self.other_faults
        first = foretells and not (history.counts[number] and history.last_s[number] == self.now_s)
        if foretells and fault.of_link:
            standby = self.triage.fault(fault.host, self.now_s).protected
        elif first:
            history.record(number, self.now_s)
        if first:
            # Steering loses the share of hosts that it called riskier; chance loses a half.
            loss, risks = 0.5, self._steered_by
            if risks is not None and self.steering.headroom >= 0.5:
                loss = (1 + float(np.sign(risks - risks[number]).mean())) / 2
            self.steering.settle(0.5, loss)
        held = self.holds.fault(fault.host, time_s, priced=first)
        return Failure(fault.host, port, time_s, held, standby)

    def _seen(self, host: str, fresh_s: float) -> Grounds | None:
        """The thresholds that pay for a hold, on those of a host's links that were read lately."""
        settings = self.settings
        found = [
            Grounds(sign.per_day, sign.time_s + settings.probation, link.port, sign.reason)
            for link in self._ill.get(host, {}).values()
            for sign in link.recent(self.now_s - settings.probation, seen=True)
            if link.time_s >= fresh_s and sign.per_day > settings.break_even_per_day
        ]
        return max(found)._replace(until_s=max(x.until_s for x in found)) if found else None

    def _foreseen(self, host: str, since_s: float) -> list[Grounds]:
        """Each link's worst forecast. Its signs have a common cause, so they are not added."""
        return [
            max(Grounds(sign.per_day, sign.time_s, link.port, sign.reason) for sign in signs)
            for link in self._ill.get(host, {}).values()
            if (signs := link.recent(since_s, seen=False))
        ]

    def _grounds(self, stormy: set[str]) -> tuple[dict[str, Grounds], dict[str, Grounds]]:
        """The hosts that thresholds would hold, and those that forecasts would."""
        settings, now = self.settings, self.now_s
        fresh_s, past_s = now - settings.max_age, now - settings.probation
        for host, ill in list(self._ill.items()):
            self._ill[host] = {end: link for end, link in ill.items() if link.recent(past_s)}
            if not self._ill[host]:
                del self._ill[host]
        if not (hosts := [host for host, heard_s in self.due.items() if heard_s >= fresh_s]):
            return {}, {}
        numbers = np.array([self.triage.numbers[host] for host in hosts])
        # The host that takes a held one's place has the background rate too.
        past = self.triage.history.excess(numbers, now, DAY_S)
        past += self.other_faults.excess(numbers, now, DAY_S)
        rates, seen, signs = past * [host not in stormy for host in hosts], {}, {}
        for at, host in enumerate(hosts):
            if host in self._ill:
                signs[host] = self._foreseen(host, fresh_s)
                rates[at] += sum(each.per_day for each in signs[host])
                if grounds := self._seen(host, fresh_s):
                    seen[host] = grounds
        chances, foreseen = self.forecaster(now, -np.expm1(-rates)), {}
        if chances is None or chances.shape != rates.shape or not np.isfinite(chances).all():
            self.holds.guard.review(0, stale=chances is None, unsure=True)
            return seen, {}
        for at in np.flatnonzero(chances > -math.expm1(-settings.break_even_per_day)).tolist():
            host = hosts[at]
            own = Grounds(past[at], 0, None, f"past faults foretell {past[at]:.2g} more in a day")
            worst = max([own, *signs.get(host, ())], key=lambda each: each.per_day)
            until_s = min(self.due[host], now) + settings.probation
            foreseen[host] = worst._replace(per_day=float(rates[at]), until_s=until_s)
        return seen, foreseen

    def _chances(self, other_faults: FaultHistory | None) -> Floats | None:
        """Of a link's fault within the horizon, or with `other_faults`, of any."""
        now, horizon_s, numbers = self.now_s, self.settings.horizon, self.triage.numbers
        histories = [h for h in (self.triage.history, other_faults) if h and h.totals.faults]
        hazards = sum((h.hazards(now, horizon_s) for h in histories), np.zeros(len(numbers)))
        for host in self._ill.keys() & numbers.keys():
            for link in self._ill[host].values():
                signs = link.recent(now - self.settings.probation)
                worst = max((sign.per_day for sign in signs), default=0.0)
                hazards[numbers[host]] += worst * horizon_s / DAY_S
        return self.forecaster(now, -np.expm1(-hazards) if hazards.any() else None)
