"""The period over which a fault log watched its servers, on which every rate from it rests."""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import replace
from math import ceil

from lightloom.errors import InputError
from lightloom.records import Fault, FaultTrace
from lightloom.units import DAY_S, format_duration

_ENOUGH_TO_TELL = 20
"""Among so many faults at a steady rate, a gap of half the period comes once in 30,000 logs."""


def refuse_gap(trace: FaultTrace, place_of: Callable[[Fault], str]) -> None:
    """One mistyped year would spread the faults so thinly that nearly none is left."""
    faults, period_s = trace.faults, trace.end_s - trace.start_s
    for after in range(1, len(faults)) if len(faults) >= _ENOUGH_TO_TELL else ():
        if (gap_s := faults[after].start_s - faults[after - 1].start_s) > period_s / 2:
            early, rest_d = after <= len(faults) / 2, ceil((period_s - gap_s) / DAY_S)
            raise InputError(
                f"{place_of(faults[after - early])} is {format_duration(gap_s)} "
                f"{'before the next' if early else 'after the last'} fault, which is over half of "
                "the log's period: correct it, or give the time that the servers were watched, "
                f"as in --fault-period {rest_d}d"
            )


def watched_for(trace: FaultTrace, period_s: float) -> FaultTrace:
    """The stretch of that length in which most faults start. The others are counted as skipped."""
    starts_s = [fault.start_s for fault in trace.faults]

    def within(first: int) -> int:
        return bisect_right(starts_s, starts_s[first] + period_s) - first

    first = max(range(len(starts_s)), key=within)
    kept = trace.faults[first : first + within(first)]
    start_s = trace.start_s if kept[-1].start_s <= trace.start_s + period_s else starts_s[first]
    end_s, left_out = start_s + period_s, len(starts_s) - len(kept)
    return replace(
        trace,
        faults=[replace(fault, end_s=min(fault.end_s, end_s)) for fault in kept],
        start_s=start_s,
        end_s=end_s,
        skipped=trace.skipped | ({"fault outside --fault-period": left_out} if left_out else {}),
    )
