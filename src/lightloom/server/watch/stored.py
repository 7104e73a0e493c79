"""The watch, kept in the store a link and a module at a time, so that a round is a small write."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import from_json, to_json

from lightloom.control.watch import saved
from lightloom.control.watch.engine import LinkWatch
from lightloom.control.watch.holds import Grounds, Hold
from lightloom.control.watch.links import NEVER, End, LinkHistory, end_of
from lightloom.control.watch.rounds import HostFault, Round
from lightloom.formats.cabling import LinkTable
from lightloom.optics.triage.snapshot import plain_module
from lightloom.records import Lane
from lightloom.scenario import Scenario
from lightloom.server.names import Names
from lightloom.units import HOUR_S
from lightloom.wire import LinkReading

CORE = "watch"
_TRIAGE, _MODULE, _LINK = "triage", "triage module ", "watch link "
# A healthy link is stored this often, and keeps fewer readings to show than one in trouble.
_HEALTHY_EVERY_S, _HEALTHY_READINGS, _ILL_READINGS = 2 * HOUR_S, 12, 96

HostsOf = Callable[[Lane], list[str] | None]
"""The hosts that a reading bears on: none for a link between switches, and None for a stranger."""


@dataclass(slots=True)
class KeptLink:
    link: LinkHistory
    hosts: list[str]
    readings: list[LinkReading] = field(default_factory=list)


_KEPT = TypeAdapter(KeptLink)


class StoredWatch(LinkWatch):
    """`pieces` gives what to store. On a fabric, its hosts are the servers, by their own names."""

    def __init__(self, names: Names, scenario: Scenario, cables: LinkTable, now: float) -> None:
        servers = names.servers if names.wired else []
        standby = round(scenario.hot_spares.share * len(servers))
        super().__init__(scenario.watch_settings(), servers, cables=cables.cables, standby=standby)
        max_age_s = scenario.server.telemetry_max_age
        self.triage.settings = replace(self.triage.settings, max_age_s=max_age_s)
        self.dark: dict[str, End] = {}
        """The links for which a fault was opened, by its id."""
        self.kept: dict[End, KeptLink] = {}
        self._wired, self._started_s = names.wired, now
        self._marks: dict[End, object] = {}
        self._changed, self._troubled = set[End](), set[End]()
        self._may_start, self._withheld = True, dict[str, float]()
        self._lasers_read = set[str]()

    def load(self, pieces: Mapping[str, str], holds: Iterable[Hold]) -> None:
        """Carry on from the store, which may be empty."""
        if _TRIAGE not in pieces:
            self.now_s = self.other_faults.advance(self.triage.advance(self._started_s))
            return
        triage = from_json(pieces[_TRIAGE])
        for piece in (from_json(text) for name, text in pieces.items() if name.startswith(_MODULE)):
            triage["modules"][piece["key"]] = piece["module"]
            if piece["place"]:
                triage["occupants"][piece["place"]] = piece["key"]
            if (serial := piece["module"]["serial"]) and piece["key"] != f"serial {serial}":
                triage["shared_serials"].append(serial)
        core = from_json(pieces[CORE]) if CORE in pieces else self._from_triage(triage)
        if not self._wired:
            super().add_hosts(core["hosts"])
        self.dark = {name: tuple(end) for name, end in core.pop("dark").items()}
        saved.restore(self, core | {"triage": triage, "holds": [], "links": []})
        self.holds.held = {hold.host: hold for hold in holds}
        for name, text in pieces.items():
            if name.startswith(_LINK):
                kept = _KEPT.validate_python(from_json(text))
                self.kept[end := (kept.link.host, kept.link.port)] = kept
                self.index(kept.link)
                self._has_changed(end)
        self.turned = {end: at_s for end, at_s in self.turned.items() if end in self.links}
        self._changed.clear()

    def take(
        self,
        now: float,
        lanes: Sequence[Lane],
        hosts_of: HostsOf,
        faults: Iterable[HostFault],
        may_start: bool,
    ) -> Round:
        """Take a step. Unless it `may_start` holds, it only renews and ends them."""
        read = defaultdict[End, list[Lane]](list)
        for lane in lanes:
            read[end_of(lane)].append(lane)
        known, strangers, named = list[Lane](), 0, list[str]()
        for end, group in read.items():
            if (hosts := hosts_of(group[-1])) is None:
                strangers += len(group)
                continue
            if end not in self.kept:
                self.kept[end] = KeptLink(LinkHistory(*end), hosts)
                self.index(self.kept[end].link)
            self.kept[end].hosts = hosts
            known += group
            named += hosts
        super().add_hosts(named)
        self._may_start, self._withheld = may_start, {}
        turn = self.step(now, known, [each for each in faults if each.host in self.triage.numbers])
        self.due |= self._withheld
        if strangers:
            turn.skipped["of no server in the cluster"] = strangers
        for end in (read.keys() & self.kept.keys()) | self._troubled:
            if self._has_changed(end):
                most = _ILL_READINGS if end in self._troubled else _HEALTHY_READINGS
                _remember(self.kept[end], read.get(end, ()), self.now_s, most)
        return turn

    def read_wear(self, lanes: Sequence[Lane], now: float) -> dict[str, int]:
        """Follow the wear of lasers that bear on no host. Return what was left out, and why."""
        skipped = self.triage.observe(lanes, now, lambda _: ())
        self._lasers_read |= self.triage.modules.changed
        return skipped

    def add_hosts(self, names: Iterable[str]) -> None:
        """A reading's own name for its host may be a switch's, so `take` says which are hosts."""

    def dark_links(self) -> dict[End, LinkHistory]:
        """Those that had light and have none, unless a storm explains it."""
        links = ((end, self.links[end]) for end in {*self._troubled, *self.dark.values()})
        return {end: x for end, x in links if x.dark and x.signs.keys() & {"laser", "dark"}}

    def pieces(self) -> dict[str, str | None]:
        """What has changed since the last call: the core first, and then the links in trouble."""
        core = saved.save(self, with_healthy=False) | {"dark": self.dark}
        found: dict[str, Any] = {_TRIAGE: core.pop("triage"), CORE: core}
        del core["holds"], core["links"]
        urgent = {*self._troubled, *self.dark.values()}
        for end in sorted(self._changed, key=lambda end: end not in urgent):
            found[_piece_name(_LINK, repr(end))] = self.kept[end]
        modules = self.triage.modules
        for key in sorted(modules.changed | self._lasers_read):
            found[_piece_name(_MODULE, key)] = (module := modules.known.get(key)) and {
                "key": key,
                "place": module.place if modules.is_fitted(key) else None,
                "module": plain_module(module),
            }
        self._changed, modules.changed, self._lasers_read = set(), set(), set()
        return {name: piece and to_json(piece).decode() for name, piece in found.items()}

    def _has_changed(self, end: End) -> bool:
        """Note whether a link is in trouble, and whether it must be stored again."""
        link = self.links[end]
        if ill := bool(link.signs and link.recent(self.now_s - self.settings.probation)):
            self._troubled.add(end)
        else:
            self._troubled.discard(end)
        when = link.time_s if ill else link.time_s // _HEALTHY_EVERY_S
        mark = when, link.serial, link.lit, link.dark, sum(link.counters.values()), len(link.signs)
        if changed := mark != self._marks.get(end):
            self._marks[end] = mark
            self._changed.add(end)
        return changed

    def _from_triage(self, triage: dict[str, Any]) -> dict[str, Any]:
        """A store of schema 0002 or earlier has triage alone, and its faults were no link's."""
        fresh = saved.save(self)
        own = {"other_fleet": triage["fleet"], "other_faults": triage["faults"], "dark": {}}
        watched = {"watched_server_s": triage["fleet"]["watched_server_s"]}
        triage |= {"fleet": watched, "faults": {}}
        return {**fresh, **own, "now_s": triage["now_s"]}

    def _hosts_of(self, end: End) -> list[str]:
        kept = self.kept.get(end)
        return [host for host in kept.hosts if host in self.triage.numbers] if kept else []

    def _grounds(self, stormy: set[str]) -> tuple[dict[str, Grounds], dict[str, Grounds]]:
        found = super()._grounds(stormy)
        for grounds in () if self._may_start else found:
            for host in grounds.keys() - self.holds.held.keys():
                self._withheld[host] = self.due[host]
                del grounds[host]
        return found


def guard_balance(pieces: Mapping[str, str]) -> float:
    """The balance of the standby modules' guard, as it is stored."""
    return float(from_json(pieces[_TRIAGE])["balance"]) if _TRIAGE in pieces else 0.0


def _piece_name(kind: str, key: str) -> str:
    # A key holds a device's own text, which may be too long for an index, or hold a NUL.
    return kind + sha256(key.encode()).hexdigest()[:32]


def _remember(kept: KeptLink, lanes: Iterable[Lane], now_s: float, most: int) -> None:
    """Add each moment's worst lane, and thin the readings where they are closest together."""
    moments, readings = defaultdict[float, list[Lane]](list), kept.readings
    for lane in lanes:
        moments[now_s if lane.time is None else lane.time].append(lane)
    after_s = readings[-1].time if readings else NEVER
    times = sorted(time_s for time_s in moments if after_s < time_s <= kept.link.time_s)
    for time_s in times[:: -(len(times) // most + 1)][::-1]:
        group = moments[time_s]
        readings.append(
            LinkReading(
                time_s,
                max((x.pre_fec_ber for x in group if x.pre_fec_ber is not None), default=None),
                min((x.rx_dbm for x in group if x.rx_dbm is not None), default=None),
                min((x.tx_dbm for x in group if x.tx_dbm is not None), default=None),
                max((x.bias_ma for x in group if x.bias_ma is not None), default=None),
                max((x.link_downs for x in group if x.link_downs is not None), default=None),
            )
        )
    while len(readings) > most:
        # Gaps count for less the older they are, so the distant past fades out.
        gaps = [
            (later.time - earlier.time) / (readings[-1].time - earlier.time + HOUR_S)
            for earlier, later in zip(readings, readings[2:], strict=False)
        ]
        old = readings[-1].time - readings[0].time > 7 * 24 * HOUR_S
        del readings[0 if old else 1 + gaps.index(min(gaps))]
