"""Replay a fault trace through triage, with no look-ahead."""

from dataclasses import dataclass, replace

from lightloom import limits, seeds
from lightloom.optics.triage.engine import Forecaster, Triage
from lightloom.optics.triage.settings import TriageSettings
from lightloom.optics.triage.spares import lowest
from lightloom.records import FaultTrace

FORECASTS = limits.Limit("servers times refreshes in a backtest", 10_000_000_000)


@dataclass(frozen=True, slots=True)
class Scored:
    """One fault after the warm-up, and which policies had protected its server."""

    time_s: float
    server: str
    protected: bool
    protected_if_deployed: bool
    protected_if_stale: bool


def replay_faults(
    trace: FaultTrace,
    settings: TriageSettings,
    refresh_s: float,
    warmup_s: float,
    seed: int = 0,
    forecaster: Forecaster | None = None,
) -> tuple[list[Scored], Triage]:
    """Refresh at the end of the warm-up and every `refresh_s` after, from earlier faults only.

    The stale ranking is the first one, kept for ever. Faults of one server at one instant are one.
    """
    refreshes = min(len(trace.faults), (trace.end_s - trace.start_s) / refresh_s + 1)
    FORECASTS.check(refreshes * trace.population, "--refresh")
    triage = Triage([str(place) for place in range(trace.population)], settings, forecaster)
    # A trace does not say where its servers stand, and their sorted names would leak which ones
    # fail later. So each takes a place at random when it first appears.
    free = iter(seeds.stream(seed, "triage places").permutation(trace.population).tolist())
    places: dict[str, str] = {}
    triage.advance(trace.start_s)
    begin_s, last_tick = trace.start_s + warmup_s, -1.0
    stale: set[str] = set()
    scored = []
    for fault in trace.faults:
        tick = (fault.start_s - begin_s) // refresh_s
        if tick >= 0 > last_tick:
            stale = _first_ranking(triage, begin_s)
            triage.guard.balance = 0.0
            triage.guard.handovers.clear()
        if tick > last_tick:
            # Of the refreshes between two faults, only the last has any effect.
            triage.refresh(begin_s + tick * refresh_s)
            last_tick = tick
        if fault.server not in places:
            places[fault.server] = str(next(free))
        place = places[fault.server]
        outcome = triage.fault(place, fault.start_s)
        if tick >= 0 and not outcome.repeated:
            covers = outcome.protected, outcome.protected_if_deployed, place in stale
            scored.append(Scored(fault.start_s, fault.server, *covers))
    return scored, triage


def shuffled(trace: FaultTrace, seed: int) -> FaultTrace:
    """The same times, each on a server drawn at random: a trace with nothing to learn."""
    draws = seeds.stream(seed, "triage shuffle").integers(trace.population, size=len(trace.faults))
    pairs = zip(trace.faults, draws.tolist(), strict=True)
    return replace(trace, faults=[replace(fault, server=str(draw)) for fault, draw in pairs])


def _first_ranking(triage: Triage, now_s: float) -> set[str]:
    chances = triage.chances(now_s)
    if chances is None:
        return set(triage.hot_spares(now_s))
    return {triage.servers[place] for place in lowest(-chances, int(triage.settings.spares))}
