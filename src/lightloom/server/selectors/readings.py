"""The readings that selectors answer, taken out of a round before the link watch would hold a host.

A pool's laser is read as a port of its server, such as `laser7`. Triage's wear model judges it.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from time import time

from lightloom.control.watch.links import NEVER, End, end_of
from lightloom.control.watch.rounds import HostFault
from lightloom.optics.triage.modules import CLOCK_SKEW_S
from lightloom.records import SWITCHED_OFF, Lane
from lightloom.server.draft import Draft
from lightloom.server.names import Names
from lightloom.server.selectors.layout import SelectorLayout, StoredPool
from lightloom.server.selectors.pools import LaserReading
from lightloom.server.watch.effects import link_part, plain
from lightloom.server.watch.stored import StoredWatch
from lightloom.units import HOUR_S

_LASER = re.compile(r"laser[ _-]?([0-9]{1,9})", re.IGNORECASE)
_WORN_HAZARD = math.log(2)
"""An even chance of failing within the horizon."""
_WEAR_EVERY_S = HOUR_S


@dataclass(slots=True)
class SelectorReadings:
    """`rest` and `faults` are for the link watch."""

    rest: list[Lane] = field(default_factory=list)
    faults: list[HostFault] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    lasers: dict[str, list[LaserReading]] = field(default_factory=dict)
    leads: dict[str, str | None] = field(default_factory=dict)
    """Why each one's own module is dark, or None if it is lit."""

    def apply(self, draft: Draft) -> None:
        for pool, readings in self.lasers.items():
            draft.pools.read(pool, readings)
        for lead, reason in self.leads.items():
            draft.standby.read(lead, reason)


class SelectorReader:
    """For one round. Posts may be far apart, so the wear in what is `posted` is judged at once."""

    def __init__(
        self,
        watch: StoredWatch,
        names: Names,
        layout: SelectorLayout,
        pieces: Mapping[str, str],
        posted: bool,
    ) -> None:
        self._watch, self._names, self._layout, self._pieces = watch, names, layout, pieces
        self._posted, self._now_s, self._found = (
            posted,
            max(time(), watch.now_s),
            SelectorReadings(),
        )

    def sort_out(self, lanes: Sequence[Lane]) -> SelectorReadings:
        found, layout, now_s = self._found, self._layout, self._now_s
        if not layout.devices:
            return SelectorReadings(list(lanes))
        ends = defaultdict[End, list[Lane]](list)
        for lane in lanes:
            ends[end_of(lane)].append(replace(lane, time=now_s) if lane.time is None else lane)
        pools = defaultdict[str, dict[int, list[Lane]]](dict)
        covered = layout.standby(self._pieces).covers.keys()
        protected = set(self._watch.triage.hot_spares(now_s) if layout.modules else ())
        for end, group in ends.items():
            server = next(iter(self._names.servers_of(group[-1])), "")
            if server in layout.pools and (named := _LASER.fullmatch(end[1])):
                pools[server].setdefault(int(named[1]), []).extend(group)
            elif not (server and self._takes_lead(end, group, server, covered, protected)):
                found.rest += group
        for name, lasers in pools.items():
            pool = layout.pool(name, self._pieces)
            for laser, group in lasers.items():
                if laser >= layout.pools[name].lasers:
                    found.skipped["of no laser in the pool"] += len(group)
                    continue
                own = [replace(x, host=name, port=f"laser{laser}", module=None) for x in group]
                if reading := self._judged(laser, own, pool):
                    found.lasers.setdefault(name, []).append(reading)
        return found

    def _takes_lead(
        self, end: End, group: list[Lane], server: str, covered: Set[str], protected: Set[str]
    ) -> bool:
        """Whether these are of a lead's dark module, for which a standby module may stand in."""
        link, found = self._watch.links.get(end), self._found
        if not (link and (covered or server in protected)):
            return False
        part = link_part(self._names, server, end[1])
        lead = self._names.part_name(part)
        latest = [lane for lane in self._latest(group) if link.had_light(lane.lane)]
        dark = next((lane for lane in latest if _is_dark(lane)), None)
        if lead not in covered:
            is_new = (
                dark and (dark.time or 0) > link.time_s and end not in self._watch.dark.values()
            )
            if not (is_new and server in protected and part.kind == "switch port"):
                return False
            found.faults.append(HostFault(server, True))
        if dark:
            found.leads[lead] = plain(f"the laser of {' '.join(end)}, lane {dark.lane}, is dark")
        elif any(_is_lit(lane) and (lane.time or 0) > link.time_s for lane in latest):
            found.leads[lead] = None
        return bool(dark)

    def _judged(self, laser: int, group: list[Lane], pool: StoredPool) -> LaserReading | None:
        modules, skipped = self._watch.triage.modules, self._found.skipped
        replaced_s = pool.replaced_s.get(laser, NEVER)
        lanes = [lane for lane in group if (lane.time or 0) > replaced_s]
        skipped["of a laser since replaced"] += len(group) - len(lanes)
        if (module := modules.at(group[-1])) and module.time_s <= replaced_s:
            module.lanes.clear()
        read_s = module.time_s if module and module.lanes else NEVER
        latest = self._latest([lane for lane in lanes if (lane.time or 0) > read_s])
        is_calm = laser not in pool.dark and all(
            lane.laser_status in ("ok", "unused") and not _is_dark(lane) for lane in latest
        )
        if is_calm and not self._posted and self._now_s < read_s + _WEAR_EVERY_S:
            return None
        skipped.update(self._watch.read_wear(lanes, self._now_s))
        if not (latest and (module := modules.at(latest[-1]))):
            return None
        time_s, histories = latest[0].time or 0.0, module.lanes.values()
        first_s = min([time_s, *(each.points[0].time_s for each in histories if each.points)])
        if any(map(_is_dark, latest)):
            was_lit = any(each.was_lit or each.points for each in histories)
            return LaserReading(laser, time_s, "dark", was_lit, "", first_s)
        if (worst := module.worst(time_s)) and worst.hazard >= _WORN_HAZARD:
            return LaserReading(laser, time_s, "worn", True, plain(worst.reason), first_s)
        return LaserReading(laser, time_s, "lit", True, "", first_s) if _is_lit(latest[0]) else None

    def _latest(self, lanes: Sequence[Lane]) -> list[Lane]:
        """Those of the last moment, unless it is stale."""
        oldest_s = self._now_s - self._watch.triage.settings.max_age_s
        fresh = [x for x in lanes if oldest_s <= (x.time or 0) <= self._now_s + CLOCK_SKEW_S]
        last_s = max((lane.time or 0 for lane in fresh), default=0)
        return [lane for lane in fresh if lane.time == last_s]


def _is_dark(lane: Lane) -> bool:
    return (lane.bias_ma == 0 or lane.tx_dark) and lane.reason != SWITCHED_OFF


def _is_lit(lane: Lane) -> bool:
    return bool(lane.bias_ma) or lane.tx_dbm is not None or lane.bias_rise_percent is not None
