"""Check a schedule against the rules of the switch. It shares no logic with any planner."""

from collections.abc import Collection

import numpy as np

from lightloom.arrays import Floats, Indices
from lightloom.errors import InvariantError
from lightloom.optics.switching.model import Schedule, Switches

Connection = tuple[int, int, int]
"""A switch, a source and a destination."""


def check_schedule(
    work: Floats, switches: Switches, schedule: Schedule, standing: Collection[Connection] = ()
) -> None:
    """Raise `InvariantError` unless all demand is served, no port is shared and delays are paid.

    A circuit in `standing` was set up beforehand, so it may start at time zero.
    """
    start, end = schedule.start_s, schedule.end_s
    slack_s = 1e-12 * schedule.makespan_s

    def require(sound: np.typing.NDArray[np.bool_], which: Indices, problem: str) -> None:
        if not sound.all():
            at = which[sound.argmin()]
            raise InvariantError(
                f"the circuit {schedule.src[at]} to {schedule.dst[at]} on switch "
                f"{schedule.switch[at]} at {start[at]:g} s {problem}"
            )

    everyone = np.arange(len(schedule))
    require(np.isfinite(end) & (start >= 0) & (end >= start), everyone, "has impossible times")
    ranges = (schedule.switch, switches.count), (schedule.src, len(work)), (schedule.dst, len(work))
    for numbers, count in ranges:
        require((numbers >= 0) & (numbers < count), everyone, "uses hardware that is not there")

    ready = np.zeros(len(schedule), dtype=np.bool_)
    for at in np.flatnonzero(start <= slack_s).tolist() if standing else ():
        ready[at] = (schedule.switch[at], schedule.src[at], schedule.dst[at]) in standing
    setup = np.where(ready, start, start - switches.delay_s)
    require(setup >= -slack_s, everyone, "starts before the first delay is paid")

    for port in (schedule.src, schedule.dst):
        order = np.lexsort((end, start, port, schedule.switch))
        before, after = order[:-1], order[1:]
        apart = (port[before] != port[after]) | (schedule.switch[before] != schedule.switch[after])
        require(apart | (start[after] >= end[before] - slack_s), after, "shares a port")
        require(apart | (setup[after] >= end[before] - slack_s), after, "has not paid the delay")

    if switches.mode == "all-stop" and switches.delay_s > slack_s:
        for switch in np.unique(schedule.switch):
            order = everyone[schedule.switch == switch]
            order = order[np.argsort(start[order])]
            lit_until = np.concatenate(([-np.inf], np.maximum.accumulate(end[order])))
            earlier = np.searchsorted(start[order], start[order] - slack_s)
            dark = lit_until[earlier] <= setup[order] + slack_s
            require(dark, order, "is set up while the all-stop switch carries traffic")

    served, circuits = np.zeros(work.shape), np.zeros(work.shape)
    np.add.at(served, (schedule.src, schedule.dst), end - start)
    np.add.at(circuits, (schedule.src, schedule.dst), 1)
    # Times are doubles, so each circuit's length is known only to the last places of its end.
    allowed = 1e-9 * work + circuits * 1e-15 * schedule.makespan_s
    for src, dst in np.argwhere(np.abs(served - work) > allowed)[:1].tolist():
        raise InvariantError(
            f"the demand {src} to {dst} needs {work[src, dst]:g} s and gets {served[src, dst]:g} s"
        )
