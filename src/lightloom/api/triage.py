"""Rank what will fail next, and test the ranking on a fault trace."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from time import time as clock
from typing import Literal

import numpy as np

from lightloom import checks, limits
from lightloom.api.link_troubles import link_troubles
from lightloom.api.skipped import left_out
from lightloom.api.telemetry import gather, source_list
from lightloom.arrays import Floats
from lightloom.errors import InputError
from lightloom.formats.cells import shown
from lightloom.formats.clock import on_one_clock, parse_moment
from lightloom.formats.faults import FAULT_COLUMNS, read_faults
from lightloom.formats.inventory import INVENTORY_COLUMNS, Inventory, read_inventory
from lightloom.formats.table import ReadOptions, Source, check_columns
from lightloom.formats.telemetry import TELEMETRY_COLUMNS, Origin
from lightloom.optics.guard import Handover
from lightloom.optics.triage.backtest import replay_faults, shuffled
from lightloom.optics.triage.coverage import Backtest, score
from lightloom.optics.triage.engine import ModuleRisk, ServerRisk, Triage
from lightloom.optics.triage.settings import TriageSettings
from lightloom.records import Fault, Lane
from lightloom.units import format_duration, parse_duration


@dataclass(frozen=True, slots=True)
class Ranking:
    """Servers and modules, the riskiest first. A risk is the chance of failing in the horizon.

    `policy` is `forecast`, or `deployed` if the spares are spread evenly, for `handover`'s reason.
    """

    now_s: float | None
    """Since 1970 UTC if the input has dates. None if it has no times at all."""
    horizon_s: float
    policy: Literal["forecast", "deployed"]
    handover: Handover | None
    hot_spares: list[str]
    servers: list[ServerRisk]
    modules: list[ModuleRisk]
    warnings: list[str]


def rank_risks(
    telemetry: Source | Sequence[Source] = (),
    *,
    spares: int,
    faults: Source | None = None,
    inventory: Source | None = None,
    population: int | None = None,
    horizon: str | float = "7d",
    now: str | float | date | None = None,
    max_age: str | float = "3d",
    worn_percent: float = 10.0,
    module_failure_rate: float = 0.01,
    columns: Mapping[str, str] | None = None,
    date_format: str | None = None,
    decimal: str | None = None,
) -> Ranking:
    """Rank modules and servers by their risk within `horizon`, and place standby modules.

    `now` is the newest time in the input unless given; `"now"` is the clock's. Nothing later is
    used. Without an `inventory`, a module serves its host, or stands for itself if it has none.
    """
    settings = TriageSettings(
        spares,
        parse_duration(horizon, "--horizon"),
        parse_duration(max_age, "--max-age"),
        worn_percent,
        module_failure_rate,
    )
    options = ReadOptions(columns or {}, date_format, decimal)
    check_columns(options, TELEMETRY_COLUMNS, FAULT_COLUMNS, INVENTORY_COLUMNS)
    sources = source_list(telemetry)
    if not sources and faults is None and inventory is None:
        raise InputError("nothing to rank: give telemetry files, --faults, or both")
    if now == "now":
        now = clock()
    now_s = None if now is None else parse_moment(now, "--now", date_format)
    readings = gather(sources, options, Origin())
    lanes, warnings = readings.lanes, readings.warnings
    trace = None if faults is None else read_faults(faults, options, repair_s=0)
    stock = None if inventory is None else read_inventory(inventory, options)
    warnings += left_out("the faults", trace.skipped if trace else {})
    warnings += left_out("the inventory", stock.skipped if stock else {})
    lanes, trace, now_s = on_one_clock(lanes, trace, now_s, warnings)
    at_s = now_s or 0.0
    past = [fault for fault in trace.faults if fault.start_s <= at_s] if trace else []
    lanes = [lane for lane in lanes if lane.time is None or lane.time <= at_s]

    def servers_of(lane: Lane) -> list[str]:
        if stock:
            return stock.servers_of(lane)
        return [lane.host or lane.serial or lane.module or ""]

    if stock:
        past = _in_inventory(past, lanes, stock, warnings)
        servers = list(stock.servers)
    else:
        servers = sorted({*(fault.server for fault in past), *(servers_of(x)[0] for x in lanes)})
    if past and not stock and population is None:
        warnings.append(
            "without --population or --inventory, servers that never failed are not counted, "
            "so the risks are too high"
        )
    unnamed = _unnamed(servers, population)
    if not servers:
        raise InputError("nothing to rank: no reading or fault names a server by then; check --now")
    links = link_troubles(lanes, at_s, settings, servers_of, warnings)
    spared = np.array([links[x][0] if x in links else 1.0 for x in servers + unnamed])

    def with_links(_: float, chances: Floats | None) -> Floats | None:
        return 1 - spared * (1 - (0.0 if chances is None else chances)) if links else chances

    triage = Triage(servers + unnamed, settings, with_links)
    triage.advance(min(trace.start_s, at_s) if trace else at_s)
    for fault in past:
        triage.fault(fault.server, fault.start_s)
    unused = triage.observe(lanes, at_s, servers_of)
    warnings += left_out("the trends", unused)
    if unused:
        warnings.append(
            "a trend needs each reading's module, lane and time; see that they are given"
        )
    triage.refresh(at_s)
    if spares > len(triage.servers):
        warnings.append(f"there are more standby modules than the {len(triage.servers):,} servers")
    hidden = set(unnamed)
    ranked = [r for r in triage.server_risks(at_s) if r.hot_spare or r.server not in hidden]
    for at, risk in enumerate(ranked):
        if risk.server in links:
            chance, reason = links[risk.server]
            reason += f"; {risk.reason}" * (risk.risk is not None)
            ranked[at] = replace(risk, risk=risk.risk or 1 - chance, reason=reason)
    ranked.sort(key=lambda risk: (-(risk.risk or 0), not risk.hot_spare))
    return Ranking(
        now_s,
        settings.horizon_s,
        "deployed" if triage.handover else "forecast",
        triage.handover,
        [risk.server for risk in ranked if risk.hot_spare],
        ranked,
        triage.module_risks(at_s),
        warnings,
    )


def backtest_triage(
    faults: Source,
    *,
    population: int,
    spares: int,
    refresh: str | float = "1d",
    warmup: str | float = "30d",
    hot_recovery: str | float = "1min",
    cold_recovery: str | float = "30min",
    credit: float | None = None,
    shuffle: bool = False,
    seed: int = 0,
    columns: Mapping[str, str] | None = None,
    date_format: str | None = None,
    decimal: str | None = None,
) -> Backtest:
    """Replay a fault trace with no look-ahead, moving standby modules every `refresh`.

    A fault takes `hot_recovery` on a server with a standby module, and `cold_recovery` elsewhere.
    `shuffle` gives each fault to a server drawn at random, which should bring chance's result.
    """
    refresh_s, warmup_s = parse_duration(refresh, "--refresh"), parse_duration(warmup, "--warmup")
    hot_s = parse_duration(hot_recovery, "--hot-recovery")
    cold_s = parse_duration(cold_recovery, "--cold-recovery")
    if refresh_s < 1:
        checks.refuse("--refresh", refresh, "use a second or more, such as 1d")
    if hot_s > cold_s:
        raise InputError(
            f"--hot-recovery {hot_recovery!r} is longer than --cold-recovery: swap them"
        )
    population, seed = checks.whole(population, "--population", 1), checks.whole(seed, "--seed")
    spares = checks.whole(spares, "--spares")
    settings = TriageSettings(spares, credit=credit)
    options = ReadOptions(columns or {}, date_format, decimal)
    check_columns(options, FAULT_COLUMNS)
    trace = read_faults(faults, options, population, repair_s=0)
    if spares > trace.population:
        checks.refuse("--spares", spares, f"use at most the {trace.population:,} servers watched")
    if shuffle:
        trace = shuffled(trace, seed)
    scored, triage = replay_faults(trace, settings, refresh_s, warmup_s, seed)
    if not scored:
        last = format_duration(trace.faults[-1].start_s - trace.start_s)
        raise InputError(f"--warmup {warmup!r} leaves no fault, as the last is {last} in: use less")
    merged = sum(fault.start_s >= trace.start_s + warmup_s for fault in trace.faults) - len(scored)
    skipped = Counter(trace.skipped) + Counter({"second fault of a server at one instant": merged})

    return score(trace, scored, triage, hot_s, cold_s, left_out("the faults", skipped))


def _in_inventory(
    faults: Sequence[Fault], lanes: Sequence[Lane], stock: Inventory, warnings: list[str]
) -> list[Fault]:
    """Give faults their servers' names, and warn of what the inventory lacks."""
    strays = {
        "servers with faults": {f.server for f in faults if not stock.server_named(f.server)},
        "modules": {
            " ".join(filter(None, (lane.host, lane.module)))
            for lane in lanes
            if not stock.servers_of(lane)
        },
    }
    warnings += [
        f"{what} that are not in the inventory count toward no server's risk: "
        f"{len(names):,}, such as {shown(min(names))}"
        for what, names in strays.items()
        if names
    ]
    return [replace(f, server=name) for f in faults if (name := stock.server_named(f.server))]


def _unnamed(servers: Sequence[str], population: int | None) -> list[str]:
    """Stand-ins for the servers that were watched and that no file names."""
    if population is None:
        return []
    population = checks.whole(population, "--population", 0, limits.POPULATION)
    if population < len(servers):
        raise InputError(
            f"--population {population}: the input names {len(servers):,} servers; "
            "give the number of servers watched, which is at least that"
        )
    return [f"(unnamed {number})" for number in range(1, population - len(servers) + 1)]
