"""FoldFit against prtpy's MULTIFIT, and the default scheduler's time and memory.

    python -m benchmarks.schedule_speed

Times are CPU time, the best of three, taken side by side.
"""

import resource
import sys
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import prtpy

from lightloom.optics.switching.foldfit import foldfit
from lightloom.optics.switching.model import MODES, Switches, port_sums
from lightloom.optics.switching.plan import plan
from lightloom.seeds import stream


def side_by_side(*jobs: Callable[[], object]) -> list[float]:
    best_s = [np.inf] * len(jobs)
    for _ in range(3):
        for at, job in enumerate(jobs):
            start_s = time.process_time()
            job()
            best_s[at] = min(best_s[at], time.process_time() - start_s)
    return best_s


def fold(channels: int) -> bool:
    sizes = np.ceil(stream(0, "demands").lognormal(10, 1, 10_000))
    theirs = partial(
        prtpy.partition,
        prtpy.partitioning.multifit,
        channels,
        sizes.tolist(),
        outputtype=prtpy.out.Sums,
    )
    ours_s, theirs_s = side_by_side(partial(foldfit, sizes, channels), theirs)
    ratio = np.bincount(foldfit(sizes, channels), sizes).max() / max(theirs())
    print(
        f"FoldFit, {channels} channels: {theirs_s / ours_s:.0f} times as fast as prtpy "
        f"(target: at least 10), makespan {ratio:.5f} of its (target: at most 1)"
    )
    return theirs_s >= 10 * ours_s and ratio <= 1


def dense(ports: int) -> np.ndarray:
    demand = stream(0, "dense").random((ports, ports))
    return demand / port_sums(demand).max()


def against_eclipse(switches: Switches) -> bool:
    work = dense(64)
    ours_s, eclipse_s = side_by_side(
        partial(plan, work, switches), partial(plan, work, switches, "eclipse")
    )
    print(
        f"64x64, {switches.mode}, delay {switches.delay_s:.1%}: {ours_s / eclipse_s:.2f} times "
        f"Eclipse's {eclipse_s:.2f} s (target: at most 2)"
    )
    return ours_s <= 2 * eclipse_s


def memory() -> bool:
    for mode in MODES:
        start_s = time.process_time()
        plan(dense(256), Switches(0.01, 1, mode))
        print(f"256x256, {mode}: {time.process_time() - start_s:.1f} s")
    peak_mib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"peak memory: {peak_mib:.0f} MiB (target: under 1024)")
    return peak_mib < 1024


if __name__ == "__main__":
    setups = [Switches(delay_s, 1, mode) for mode in MODES for delay_s in (0.001, 0.01, 0.04)]
    sys.exit(not all([fold(8), fold(64), *map(against_eclipse, setups), memory()]))
