"""The twin's speed: against a bare SimPy queue, at ten times the size, and fabric by fabric.

    python -m benchmarks.replay DATA

DATA holds jobs/philly.csv and faults/infinitehbd.json. Times are CPU time, without reading files.
Every replay is cold: it runs in a process of its own, with nothing cached.
"""

import multiprocessing
import random
import resource
import sys
import time
from collections.abc import Callable, Generator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import simpy

from lightloom.api.workload import load_workload
from lightloom.fabrics import FABRICS
from lightloom.formats.faults import read_faults
from lightloom.formats.jobs import read_jobs
from lightloom.records import Fault, FaultTrace, Job
from lightloom.scenario import Scenario
from lightloom.studies.capacity import chip_s
from lightloom.twin.replay import Workload, replay
from lightloom.units import DAY_S

RACKS, LARGE_RACKS = 8, 128
ROUNDS = 3


def bare_simpy(jobs: list[Job]) -> None:
    """First come, first served, on a counter of free chips."""
    world = simpy.Environment(jobs[0].submit_s)
    free = simpy.Container(world, RACKS * 64, init=RACKS * 64)

    def life(job: Job) -> Generator[simpy.Event, None, None]:
        yield free.get(job.chips)
        yield world.timeout(job.duration_s)
        yield free.put(job.chips)

    def arrivals() -> Generator[simpy.Event, None, None]:
        for job in jobs:
            yield world.timeout(job.submit_s - world.now)
            world.process(life(job))

    world.process(arrivals())
    world.run()


def twin(workload: Workload, racks: int, fabric: str = "photonic") -> None:
    replay(Scenario().changed({"cluster.racks": racks}), workload, fabric)


def large_jobs() -> Workload:
    """The synthetic jobs of 8 to 2,048 chips and their faults, at the usual load on 128 racks."""
    scenario = Scenario().changed({"cluster.racks": LARGE_RACKS, "synthetic.jobs": 6_000})
    whole = load_workload(scenario).workload
    jobs = [job for job in whole.jobs if 8 <= job.chips <= 2_048]
    sooner = chip_s(jobs) / chip_s(whole.jobs)
    return replace(whole, jobs=[replace(job, submit_s=job.submit_s * sooner) for job in jobs])


def open_faults(count: int) -> None:
    """One job on 8 racks, while so many faults of the same 64 servers begin and none ends."""
    faults = [Fault(f"n{at % 64}", at, 1e8) for at in range(count)]
    twin(Workload([Job(0, 30_000, 1)], FaultTrace(faults, 128, 0, 1e9)), RACKS)


def tenfold(jobs: list[Job]) -> list[Job]:
    """Ten copies, each up to a day late, so that they share no instant and their peaks coincide."""
    draw = random.Random(0)
    delays_s = [draw.uniform(0, DAY_S) for _ in range(10)]
    copies = [replace(job, submit_s=job.submit_s + late_s) for late_s in delays_s for job in jobs]
    return sorted(copies, key=lambda job: job.submit_s)


def _timed(work: Callable[[], None]) -> tuple[float, float]:
    start_s = time.process_time()
    work()
    return time.process_time() - start_s, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def cold(work: Callable[..., None], *given: object, rounds: int = ROUNDS) -> tuple[float, float]:
    """The least CPU time and peak MiB, over rounds that each have a fresh process."""
    found = []
    for _ in range(rounds):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            found.append(fresh.submit(_timed, partial(work, *given)).result())
    return min(found)


def main(data: Path) -> int:
    jobs = read_jobs(data / "jobs/philly.csv").jobs
    philly = Workload(jobs, read_faults(data / "faults/infinitehbd.json", population=400))
    (twin_s, peak_mib), (simpy_s, _) = cold(twin, philly, RACKS), cold(bare_simpy, jobs)
    large_s, _ = cold(twin, replace(philly, jobs=tenfold(jobs)), 10 * RACKS, rounds=1)
    fabrics_s = {name: cold(twin, large_jobs(), LARGE_RACKS, name)[0] for name in FABRICS}
    few_s, many_s = (cold(open_faults, count)[0] for count in (8_000, 20_000))
    print(f"twin {twin_s:.2f} s, SimPy {simpy_s:.2f} s, twin at ten times the size {large_s:.1f} s")
    ocs_s = fabrics_s.pop("ocs")
    print(f"ocs on {LARGE_RACKS} racks {ocs_s:.2f} s, 8,000 open faults {few_s:.2f} s")
    figures = [
        ("twin over SimPy", twin_s / simpy_s, 3),
        ("peak memory on Philly, MiB", peak_mib, 1024),
        ("ten times the jobs and racks, over Philly", large_s / twin_s, 12),
        *((f"{name} over ocs", each_s / ocs_s, 4) for name, each_s in fabrics_s.items()),
        ("20,000 open faults over 8,000", many_s / few_s, 3),
    ]
    for name, figure, most in figures:
        print(f"{name}: {figure:.1f} (target: at most {most})")
    return int(any(figure > most for _, figure, most in figures))


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])) if len(sys.argv) == 2 else __doc__)
