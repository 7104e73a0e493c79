"""What received light, error rates and flaps add to the risks of a ranking."""

import math
import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from lightloom.control.watch.engine import LinkWatch
from lightloom.control.watch.links import End, end_of
from lightloom.optics.triage.modules import ServersOf
from lightloom.optics.triage.settings import TriageSettings
from lightloom.records import Lane
from lightloom.scenario import Scenario
from lightloom.units import DAY_S

_OF_THE_MODULE = ("module", "laser")
"""Signs that triage counts for itself."""


def link_troubles(
    lanes: Sequence[Lane],
    now_s: float,
    settings: TriageSettings,
    servers_of: ServersOf,
    warnings: list[str],
) -> dict[str, tuple[float, str]]:
    """For each server with a link in trouble, its chance of being spared, and the worst reason."""
    named = [x if x.host else replace(x, host=x.serial or x.module or "-") for x in lanes]
    last = {end_of(name): lane for name, lane in zip(named, lanes, strict=True)}
    # Nothing is held on a ranking's word, so no storm may hide a link from it.
    watch = LinkWatch(Scenario().watch_settings(), links=sys.maxsize)
    watch.step(now_s, named)
    found = defaultdict[str, list[tuple[float, str]]](list)
    for end, link in watch.links.items():
        signs = [
            (sign.per_day, ": ".join(filter(None, (link.port, sign.reason))))
            for cause, sign in link.signs.items()
            if cause not in _OF_THE_MODULE and sign.time_s >= now_s - settings.max_age_s
        ]
        for server in servers_of(last[end]) if signs else ():
            found[server].append(max(signs))
    times = defaultdict[End, set[float | None]](set)
    for lane in named:
        if lane.link_downs is not None or lane.uncorrected_errors is not None:
            times[end_of(lane)].add(lane.time)
    if once := sum(
        len(times[end]) == 1 and any(watch.links[end].counters.values()) for end in times
    ):
        warnings.append(
            f"links whose link_downs or uncorrected_errors were read only once: {once:,}. "
            "A counter tells nothing until a second reading shows it rise"
        )
    days = settings.horizon_s / DAY_S
    return {
        server: (math.exp(-days * sum(per_day for per_day, _ in signs)), max(signs)[1])
        for server, signs in found.items()
    }
