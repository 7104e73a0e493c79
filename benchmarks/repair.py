"""Bounded work in placement and repair, and how often a broken slice had a wiring after all.

    python -m benchmarks.repair [refusal | clearing | racks | misses]

Times are CPU time. Each side of a ratio runs in a new process, with nothing remembered. `misses`
takes a few minutes, and the others under one.
"""

import asyncio
import json
import random
import sys
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from itertools import combinations, islice
from multiprocessing import get_context
from pathlib import Path
from statistics import fmean

from benchmarks.server import Client, started
from lightloom.control import events
from lightloom.control.controller import Controller
from lightloom.machine.parts import Part
from lightloom.machine.spec import ClusterSpec
from lightloom.scenario import Scenario
from lightloom.seeds import stream
from lightloom.twin.synthetic import random_faults, synthetic_jobs
from lightloom.units import DAY_S
from tests.control.histories import SMALL_RACKS, verdicts
from tests.twin.helpers import run

RACKS = 64
CREATIONS = 50
HISTORIES, EVENTS = 40, 150


def met(name: str, ours_s: float, theirs_s: float, most: float) -> bool:
    print(
        f"{name}: {ours_s * 1e3:,.1f} ms against {theirs_s * 1e3:,.1f} ms, "
        f"ratio {ours_s / theirs_s:.1f} (target: at most {most})"
    )
    return ours_s <= most * theirs_s


def afresh(work: Callable[..., float], *arguments: object) -> float:
    context = get_context("forkserver")
    context.set_forkserver_preload(["lightloom.twin.replay", "tests.control.histories"])
    with ProcessPoolExecutor(1, context) as pool:
        return pool.submit(work, *arguments).result()


def send(controller: Controller, event: events.Event) -> bool:
    """Handle an event and answer for the devices. Say whether any slice changed."""
    changes = list(controller.handle(event).changes)
    for action, each in changes:
        if action in ("placed", "repaired", "moved"):
            changes += controller.handle(events.Wired(each.name, each.generation)).changes
    return bool(changes)


def ask(controller: Controller, chips: int, servers: tuple[int, ...] | None = None) -> bool:
    request, name = controller.request_for(chips), str(len(controller.slices))
    assert request
    return send(controller, events.Allocate(name, request, servers=servers, explain=False))


def refusal() -> bool:
    """Over HTTP, with four servers of each rack taken, so that no rack can wire the other 12."""

    def hard(taken: tuple[int, ...]) -> bool:
        free = tuple(server for server in range(16) if server not in taken)
        return not ask(Controller(ClusterSpec(racks=1)), 48, free)

    choices = list(combinations(range(16), 4))
    random.Random(0).shuffle(choices)
    patterns = list(islice(filter(hard, choices), RACKS))
    with started("-m", "lightloom", "serve", "--racks", str(RACKS), "--port") as (port, pid):
        refused_s, created_s = asyncio.run(_refuse(port, pid, patterns))
    return met("a refused 48 chips, over creating 4x4x4", refused_s, created_s, 20)


async def _refuse(port: int, pid: int, patterns: list[tuple[int, ...]]) -> tuple[float, float]:
    client = await Client().connect(port)

    def cpu_s() -> float:
        threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
        return sum(int(each.read_text().split()[0]) for each in threads) / 1e9

    async def put(name: str, expect: int, **body: object) -> float:
        before_s = cpu_s()
        await client.ask("PUT", f"/v1/slices/{name}", expect, json.dumps(body))
        return cpu_s() - before_s

    times_s = []
    for _ in range(CREATIONS):
        times_s.append(await put("cube", 201, shape="4x4x4"))
        await client.ask("DELETE", "/v1/slices/cube", 204)
    for rack, taken in enumerate(patterns):
        for server in taken:
            await put(f"r{rack}s{server}", 201, shape="2x2x1", servers=[f"r{rack}.s{server}"])
    refused_s = await put("hard", 409, shape="3x4x4")
    client.writer.close()
    return refused_s, sorted(times_s)[CREATIONS // 2]


def clearing() -> bool:
    """Fill the racks with slices of one size, fail half the servers, and time their return."""
    sizes = {
        chips: [
            fmean(afresh(_clear, racks, chips, seed) for seed in range(draws))
            for racks, draws in ((RACKS, 2), (8, 8))
        ]
        for chips in (4, 16, 64)
    }
    results = [met(f"64 racks over 8, slices of {n}", *both, 12) for n, both in sizes.items()]
    return all(results)


def _clear(racks: int, chips: int, seed: int) -> float:
    controller, draw = Controller(ClusterSpec(racks=racks)), random.Random(seed)
    while ask(controller, chips):
        pass
    slots = controller.geometry.rack_slots
    down = [rack * slots + at for rack in range(racks) for at in draw.sample(range(16), 8)]
    draw.shuffle(down)
    for server in down:
        send(controller, events.PartDown(str(server), Part("server", server)))
    draw.shuffle(down)
    start_s = time.process_time()
    for server in down:
        send(controller, events.PartUp(str(server)))
    taken_s = time.process_time() - start_s
    assert {each.state for each in controller.slices.values()} == {"ready"}
    return taken_s


def racks() -> bool:
    """The same synthetic jobs on 1,024 chips, with each server failing every 50 days for a day."""
    return met("racks of 8x8x4", afresh(_replay, "8x8x4", 4), afresh(_replay, "4x4x4", 16), 10)


def _replay(rack_shape: str, count: int) -> float:
    jobs = synthetic_jobs(Scenario().synthetic, 1024, 1).jobs
    faults = random_faults(0.02, DAY_S, stream(0, "faults"))
    start_s = time.process_time()
    run("photonic", jobs, faults, count, {"cluster.rack_shape": rack_shape})
    return time.process_time() - start_s


def misses() -> bool:
    """On racks of eight servers, where the exact program can judge every broken slice."""
    found: Counter[str] = Counter()
    for spec in SMALL_RACKS:
        for seed in range(100, 100 + HISTORIES):
            found += verdicts(spec, seed, EVENTS)
    rate = (found["missed"] + found["undecided"]) / found.total()
    print(f"broken slices: {dict(found)}; missed or undecided: {rate:.2%} (target: under 1%)")
    return rate < 0.01


if __name__ == "__main__":
    parts = {"refusal": refusal, "clearing": clearing, "racks": racks, "misses": misses}
    if not set(sys.argv[1:]) <= set(parts):
        sys.exit(__doc__)
    results = [parts[name]() for name in sys.argv[1:] or parts]
    sys.exit(not all(results))
