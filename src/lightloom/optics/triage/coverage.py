"""What a backtest's faults add up to, for the forecast and for the policies beside it."""

from collections.abc import Sequence
from dataclasses import dataclass

from lightloom.optics.guard import Handover, by_reason
from lightloom.optics.triage.backtest import Scored
from lightloom.optics.triage.engine import Triage
from lightloom.records import FaultTrace


@dataclass(frozen=True, slots=True)
class Coverage:
    """The faults that hit a server with a standby module, and the recovery time that this saved."""

    faults: int
    covered: float
    covered_fraction: float | None
    recovery_saved_s: float


@dataclass(frozen=True, slots=True)
class Backtest:
    """The guarded forecast's coverage after the warm-up, beside other policies'.

    `chance` is the expectation for spares placed at random, `deployed` is the even spread that
    the guard held as its shadow, and `stale` keeps the first ranking for ever. The halves part at
    the middle of the whole trace. `balance` and `credit` are in faults.
    """

    faults: int
    covered: int
    covered_fraction: float
    recovery_saved_s: float
    recovery_without_spares_s: float
    chance: Coverage
    deployed: Coverage
    stale: Coverage
    first_half: Coverage
    second_half: Coverage
    population: int
    spares: int
    balance: float
    credit: float
    handovers: dict[Handover, int]
    warnings: list[str]


def score(
    trace: FaultTrace,
    scored: Sequence[Scored],
    triage: Triage,
    hot_s: float,
    cold_s: float,
    warnings: list[str],
) -> Backtest:
    """A fault takes `hot_s` to recover from beside a standby module, and `cold_s` elsewhere."""
    spares = int(triage.settings.spares)

    def coverage(among: Sequence[Scored], covered: float) -> Coverage:
        fraction = covered / len(among) if among else None
        return Coverage(len(among), covered, fraction, covered * (cold_s - hot_s))

    middle_s = (trace.start_s + trace.end_s) / 2
    early = [fault for fault in scored if fault.time_s < middle_s]
    late = scored[len(early) :]
    covered = sum(fault.protected for fault in scored)
    return Backtest(
        faults=len(scored),
        covered=covered,
        covered_fraction=covered / len(scored),
        recovery_saved_s=covered * (cold_s - hot_s),
        recovery_without_spares_s=len(scored) * cold_s,
        chance=coverage(scored, len(scored) * spares / trace.population),
        deployed=coverage(scored, sum(fault.protected_if_deployed for fault in scored)),
        stale=coverage(scored, sum(fault.protected_if_stale for fault in scored)),
        first_half=coverage(early, sum(fault.protected for fault in early)),
        second_half=coverage(late, sum(fault.protected for fault in late)),
        population=trace.population,
        spares=spares,
        balance=triage.guard.balance,
        credit=float(triage.guard.credit),
        handovers=by_reason(triage.guard.handovers),
        warnings=warnings,
    )
