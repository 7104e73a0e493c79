"""A year of 131,072 chips under `predictive` control, against a year of 4,096.

    python -m benchmarks.scale [SHARE]

Both are `photonic`, with synthetic jobs and faults at the same rate for each pod. SHARE runs only
that part of the year. An event is a job's arrival or end, a fault or a repair. Times are CPU time.
"""

import math
import resource
import sys
import time

from lightloom.api.workload import load_workload
from lightloom.scenario import Scenario
from lightloom.scenario.setups import recording_of, set_up
from lightloom.twin.replay import replay
from lightloom.twin.synthetic import SLICE_MIX
from lightloom.units import DAY_S, YEAR_S

PODS = 32
POD_CHIPS = 4_096
JOBS = 1_000_000


def scenario_of(pods: int, share: float) -> Scenario:
    """The default mix and load, with run times such that `JOBS` keep `PODS` busy for a year."""
    synthetic = Scenario().synthetic
    mean_chips = sum(chips * part for chips, part in SLICE_MIX.items()) / sum(SLICE_MIX.values())
    mean_s = synthetic.load * PODS * POD_CHIPS * YEAR_S / JOBS / mean_chips
    return Scenario().changed(
        {
            "cluster.pods": pods,
            "synthetic.jobs": round(share * JOBS * pods / PODS),
            "synthetic.median_duration": mean_s / math.exp(synthetic.duration_sigma**2 / 2),
        }
    )


def event_cost_s(pods: int, share: float) -> float:
    scenario = scenario_of(pods, share)
    setup = set_up(scenario, "photonic")
    workload = load_workload(
        scenario, [setup], recording_of(scenario), {"faults": "synthetic"}
    ).workload
    start_s = time.process_time()
    run = replay(setup, workload, "predictive")
    cpu_s = time.process_time() - start_s
    events = 2 * (len(workload.jobs) + run.faults)
    print(
        f"{pods * POD_CHIPS:,} chips, {run.makespan_s / DAY_S:.0f} days, {len(workload.jobs):,} "
        f"jobs, {run.faults:,} faults, served {run.served:.1%}: {cpu_s:.1f} s, "
        f"{1e6 * cpu_s / events:.0f} us an event",
        flush=True,
    )
    return cpu_s / events


def main(share: float = 1.0) -> int:
    # The first run pays for the ring loops, which would otherwise flatter the ratio.
    event_cost_s(1, min(share, 0.1))
    small_s = event_cost_s(1, share)
    large_s = event_cost_s(PODS, share)
    figures = [
        ("cost of an event, large over small", large_s / small_s, 2),
        ("peak memory, GiB", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20, 4),
    ]
    for name, figure, most in figures:
        print(f"{name}: {figure:.2f} (target: at most {most})")
    return int(any(figure > most for _, figure, most in figures))


if __name__ == "__main__":
    sys.exit(main(*map(float, sys.argv[1:2])))
