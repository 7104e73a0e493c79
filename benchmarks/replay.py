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
from collections.abc import Callable, Generator, Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import simpy

from lightloom.fabrics import FABRICS
from lightloom.formats.faults import read_faults
from lightloom.formats.jobs import read_jobs
from lightloom.records import Fault, FaultTrace, Job
from lightloom.scenario import Scenario
from lightloom.seeds import stream
from lightloom.studies.capacity import chip_s
from lightloom.twin.synthetic import SLICE_MIX, random_faults
from lightloom.units import DAY_S
from tests.twin.helpers import run

RACKS, LARGE_RACKS = 8, 128
ROUNDS = 3

Traces = tuple[list[Job], FaultTrace]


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


def twin(traces: Traces, racks: int, fabric: str = "photonic") -> None:
    run(fabric, *traces, racks)


def large_jobs(sizes: Mapping[int, float]) -> Traces:
    """Jobs of 8 to 2,048 chips by these weights, and otherwise the synthetic scenario's."""
    scenario, draw = Scenario().changed({"cluster.racks": LARGE_RACKS}), random.Random(0)
    weights = {chips: weight for chips, weight in sizes.items() if 8 <= chips <= 2_048}
    drawn = draw.choices(list(weights), list(weights.values()), k=5_000)
    median_s, sigma = scenario.synthetic.median_duration, scenario.synthetic.duration_sigma
    jobs = [Job(0, median_s * draw.lognormvariate(0, sigma), chips) for chips in drawn]
    span_s = chip_s(jobs) / (scenario.synthetic.load * 64 * LARGE_RACKS)
    for job, submit_s in zip(jobs, sorted(draw.uniform(0, span_s) for _ in jobs), strict=True):
        job.submit_s = submit_s
    rates = scenario.synthetic.server_rate_per_day, scenario.synthetic.server_repair
    return jobs, random_faults(*rates, stream(0, "synthetic faults"))


def over_ocs(mix: str, sizes: Mapping[int, float]) -> list[tuple[str, float, int]]:
    times_s = {name: cold(twin, large_jobs(sizes), LARGE_RACKS, name)[0] for name in FABRICS}
    ocs_s = times_s.pop("ocs")
    return [
        (f"{name} over ocs ({ocs_s:.2f} s), {mix}", at / ocs_s, 2 if name == "domains" else 4)
        for name, at in times_s.items()
    ]


def open_faults(count: int) -> None:
    """One job on 8 racks, while so many faults of the same 64 servers begin and none ends."""
    faults = [Fault(f"n{at % 64}", at, 1e8) for at in range(count)]
    twin(([Job(0, 30_000, 1)], FaultTrace(faults, 128, 0, 1e9)), RACKS)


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
    philly = (jobs, read_faults(data / "faults/infinitehbd.json", population=400))
    (twin_s, peak_mib), (simpy_s, _) = cold(twin, philly, RACKS), cold(bare_simpy, jobs)
    large_s, _ = cold(twin, (tenfold(jobs), philly[1]), 10 * RACKS, rounds=1)
    few_s, many_s = (cold(open_faults, count)[0] for count in (8_000, 20_000))
    print(f"twin {twin_s:.2f} s, SimPy {simpy_s:.2f} s, twin at ten times the size {large_s:.1f} s")
    figures = [
        ("twin over SimPy", twin_s / simpy_s, 2.5),
        ("peak memory on Philly, MiB", peak_mib, 1024),
        ("ten times the jobs and racks, over Philly", large_s / twin_s, 12),
        *over_ocs("powers of two", {8 << power: 1 for power in range(9)}),
        *over_ocs("TPU v4's sizes", SLICE_MIX),
        ("20,000 open faults over 8,000", many_s / few_s, 3),
    ]
    for name, figure, most in figures:
        print(f"{name}: {figure:.1f} (target: at most {most})")
    return int(any(figure > most for _, figure, most in figures))


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])) if len(sys.argv) == 2 else __doc__)
