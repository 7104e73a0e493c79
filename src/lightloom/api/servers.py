"""Sizing spare servers."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from lightloom import checks, limits
from lightloom.api.skipped import left_out
from lightloom.errors import InputError
from lightloom.formats.faults import FAULT_COLUMNS, read_faults
from lightloom.formats.table import ReadOptions, Source, check_columns
from lightloom.slices.spares import IndependentFaults, RecordedFaults, RiskGroups, least_spares
from lightloom.units import parse_duration

_GROUP = re.compile(r"(\d{1,9})(?:\s*x\s*(\d{1,9}))?\s*[:@]\s*(\d*\.?\d+(?:e-?\d+)?)\s*(%?)")


@dataclass(frozen=True, slots=True)
class ServerSpares:
    """Spares for `servers` servers. `spares` is None if no number within the limit would do.

    With a trace, `trace_coverage` is what it really gives those spares, and `trace_spares` is what
    it needs for the target. Either is None where the trace watched too few servers to tell.
    """

    servers: int
    unavailability: float
    target: float | None
    reachable: bool
    spares: int | None
    coverage: float | None
    shortfall: float | None
    trace_coverage: float | None
    trace_spares: int | None
    warnings: list[str]


def size_servers(
    *,
    servers: int | None = None,
    unavailability: float | None = None,
    uptime: str | float | None = None,
    repair: str | float | None = None,
    groups: str | Sequence[str] = (),
    faults: Source | None = None,
    population: int | None = None,
    fault_period: str | float | None = None,
    target: float | None = None,
    spares: int | None = None,
    columns: Mapping[str, str] | None = None,
    date_format: str | None = None,
    decimal: str | None = None,
) -> ServerSpares:
    """Find the fewest spare servers that meet `target`, or the coverage of `spares`.

    Give the risk in one way: `unavailability`; mean `uptime` and `repair`; a trace of `faults`
    among `population` servers over `fault_period`, with `repair` for those with no end;
    or `groups`, each like
    "12:0.02" (12 servers) or "3x4:0.01" (3 groups of 4 that fail together). Spares fail singly,
    at the servers' mean unavailability.
    """
    if (target is None) == (spares is None):
        raise InputError("give either --target, such as 0.95, or --spares")
    target = None if target is None else checks.target_share(target)
    spares = None if spares is None else checks.whole(spares, "--spares")
    servers = None if servers is None else checks.whole(servers, "--servers", 1)
    if (population, fault_period) != (None, None) and faults is None:
        raise InputError("--population and --fault-period describe a trace: give --faults too")
    timed = uptime is not None or (repair is not None and faults is None)
    if [unavailability is not None, timed, bool(groups), faults is not None].count(True) != 1:
        raise InputError("give one of --unavailability, --uptime with --repair, --group, --faults")
    recorded = None
    warnings: list[str] = []
    if faults is not None:
        options = ReadOptions(columns or {}, date_format, decimal)
        recorded, warnings = _read_trace(faults, population, repair, fault_period, options)
        unavailability = recorded.unavailability
    elif timed:
        unavailability = _share_down(uptime, repair)
    if unavailability is None:
        risks = [_parse_group(text) for text in ([groups] if isinstance(groups, str) else groups)]
    elif servers is None:
        raise InputError("give --servers: how many servers the spares stand behind")
    else:
        risks = [RiskGroups(servers, checks.number(unavailability, "--unavailability", 0, 1))]
    total = sum(each.count * each.size for each in risks)
    if servers not in (None, total):
        raise InputError(f"--servers is {servers}, but the groups hold {total}: leave it out")
    limits.SERVERS.check(total + (spares or 0), "--servers")
    mean = sum(each.count * each.size * each.unavailability for each in risks) / total

    model = IndependentFaults(risks, mean)
    if target is not None:
        spares = least_spares(model.shortfall, target, limits.SERVERS.most - total)
    shortfall = None if spares is None else model.shortfall(spares)
    trace_coverage = trace_spares = None
    if recorded:
        room = recorded.population - total
        if spares is not None and spares <= room:
            trace_coverage = 1 - recorded.shortfall(total, spares)
        if target is not None:
            trace_spares = least_spares(partial(recorded.shortfall, total), target, room)
        if trace_coverage is None or (target is not None and trace_spares is None):
            warnings.append(
                f"the trace watched {recorded.population:,} servers, too few to hold "
                f"{total:,} and their spares, so it cannot check this answer"
            )
    return ServerSpares(
        servers=total,
        unavailability=mean,
        target=target,
        reachable=spares is not None,
        spares=spares,
        coverage=None if shortfall is None else 1 - shortfall,
        shortfall=shortfall,
        trace_coverage=trace_coverage,
        trace_spares=trace_spares,
        warnings=warnings,
    )


def _share_down(uptime: str | float | None, repair: str | float | None) -> float:
    if uptime is None or repair is None:
        raise InputError("--uptime and --repair go together: give both")
    up_s, down_s = parse_duration(uptime, "--uptime"), parse_duration(repair, "--repair")
    if not up_s:
        checks.refuse("--uptime", uptime, "use the mean time that a server runs, such as 1y")
    return down_s / (up_s + down_s)


def _parse_group(text: str) -> RiskGroups:
    match = _GROUP.fullmatch(text.strip().lower())
    if not match or not int(match[1]) or not int(match[2] or 1):
        raise InputError(f"--group {text!r} cannot be read: write it as 12:0.02 or 3x4:0.01")
    share = float(match[3]) / (100 if match[4] else 1)
    checks.number(share, f"the risk of --group {text!r}", 0, 1)
    return RiskGroups(int(match[1]), share, int(match[2] or 1))


def _read_trace(
    source: Source,
    population: int | None,
    repair: str | float | None,
    period: str | float | None,
    options: ReadOptions,
) -> tuple[RecordedFaults, list[str]]:
    check_columns(options, FAULT_COLUMNS)
    population = None if population is None else checks.whole(population, "--population", 1)
    repair_s = None if repair is None else parse_duration(repair, "--repair")
    period_s = None if period is None else parse_duration(period, "--fault-period")
    trace = read_faults(
        source, options, population, repair_s, "--repair 4h", period_s=period_s, for_rates=True
    )
    if trace.end_s <= trace.start_s:
        raise InputError("--faults covers no length of time: give a longer trace")
    warnings = left_out("the faults", trace.skipped) + trace.warnings
    if population is None:
        warnings.append(
            f"only the {trace.population:,} servers that failed are counted, which overstates "
            "the risk: pass --population with the number watched"
        )
    return RecordedFaults(trace), warnings
