"""`size` against one replay of the same log, and against Erlang's formula.

    python -m benchmarks.size DATA

Times are CPU time in one process. Both sides read the log, and the replay is on the size that was
found. Erlang's cases are Poisson jobs of one server, with exponential run times of an hour.
A larger cluster needs a longer log, or the log's own luck moves the answer by more than a server.
"""

import math
import sys
import time
from pathlib import Path

import numpy as np

import lightloom

TARGET = 12
EXAMPLE = Path(__file__).parents[1] / "examples/sacct.txt"
HOUR_S = 3_600
LOGS = 4
ON_H100: dict[str, object] = {"designs": "hgx-h100", "recorded_on": "hgx-h100"}


def replays_taken(wait: str, **log: object) -> float:
    given = ON_H100 | log
    start_s = time.process_time()
    (found,) = lightloom.size(wait=wait, workers=1, **given).designs
    size_s, replays_s = time.process_time() - start_s, []
    for _ in range(2):
        start_s = time.process_time()
        lightloom.simulate(chips=found.chips, **given)
        replays_s.append(time.process_time() - start_s)
    ratio = size_s / min(replays_s)
    print(f"{Path(str(log['jobs'])).name}: {found.chips:,} chips, ", end="")
    print(f"{len(found.tried)} sizes tried, {size_s:.1f} s, {ratio:.1f} replays")
    return ratio


def erlang_servers(load: float, wait_h: float) -> int:
    """The fewest servers of an M/M/c queue on which at most 5% of jobs wait longer."""
    servers, blocked = 0, 1.0
    while True:
        servers += 1
        blocked = load * blocked / (servers + load * blocked)
        if servers > load:
            queued = blocked / (1 - load / servers * (1 - blocked))
            if queued * math.exp(-(servers - load) * wait_h) <= 0.05:
                return servers


def against_erlang(load: float, wait_h: float, count: int, growth: float) -> bool:
    exact, errors, covered = erlang_servers(load * growth, wait_h), [], 0
    for seed in range(LOGS):
        random = np.random.default_rng(seed)
        jobs = {
            "submit": random.exponential(HOUR_S / load, count).cumsum().round(3),
            "duration": random.exponential(HOUR_S, count).round(3),
            "chips": [8] * count,
        }
        given = ON_H100 | {"growth": growth, "seeds": 1}
        (found,) = lightloom.size(jobs=jobs, wait=wait_h * HOUR_S, workers=1, **given).designs
        errors.append(found.chips // 8 - exact)
        covered += found.chips_low <= 8 * exact <= (found.chips_high or math.inf)
    print(
        f"Erlang, load {load:g} x {growth:g}, wait {wait_h:g} h, {count:,} jobs: {exact} servers; "
        f"errors from {min(errors):+} to {max(errors):+}; "
        f"the interval holds it in {covered} of {LOGS}"
    )
    return max(map(abs, errors)) <= 1


def main(data: Path) -> int:
    # A process pays once for its imports, and for the ratio of two chips' speeds.
    lightloom.size(jobs=EXAMPLE, wait="2h", workers=1, **ON_H100)
    mira = {"jobs": data / "jobs/mira.csv", "columns": {"chips": "node_num"}, "size_scale": 0.125}
    ratios = [
        replays_taken("2h", jobs=EXAMPLE),
        replays_taken("2h", jobs=data / "jobs/philly.csv"),
        replays_taken("1d", **mira),
    ]
    print(f"most replays: {max(ratios):.1f} (target: at most {TARGET})")
    agrees = [against_erlang(10, 0.25, 10_000, 1), against_erlang(20, 0.25, 40_000, 1.5)]
    return int(max(ratios) > TARGET or not all(agrees))


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])) if len(sys.argv) == 2 else __doc__)
