"""Repairs while tenants send hard requests and telemetry streams in, and the cost of a post.

Run it from the project's root: python -m benchmarks.server_load

Each of 64 racks but the first has 4 fibers down. Each of 8 tenants, with a quota of 64 chips, keeps
two requests under way for 48 or 64 chips. Every request names another 12 servers of each rack, so
that no answer is remembered and nearly every search uses up its budget. A collector posts without
a pause. The operator fails and clears the servers of a 4x4x4 slice in turn. Idle and loaded spells
alternate, so that both meet the same machine.
"""

import asyncio
import hashlib
import json
import random
import sys
import time
from collections import Counter
from itertools import count
from statistics import median, quantiles

from benchmarks.server import Client, cpu_s, started
from lightloom.machine.parts import part_name
from lightloom.scenario import Scenario

REPAIR_TARGET = 10
POST_TARGET = 2
TENANTS = [f"t{number}" for number in range(8)]
HARD: list[dict[str, object]] = [{"shape": "4x4x3"}, {"chips": 48}, {"shape": "4x4x4"}]
SPELLS, REPAIRS = 5, 60
SERVERS = [f"r{rack}.s{server}" for rack in range(64) for server in range(16)]
SERVE = ("-m", "lightloom", "serve", "--racks", "64", "--set", "server.log_level=error")


def readings(modules: range, time_s: float) -> str:
    rows = (f"{SERVERS[n % len(SERVERS)]},eth{n},S{n},{time_s:.3f},{40 + n % 7}" for n in modules)
    return "\n".join(["host,port,serial,time,bias_ma", *rows])


async def prepare(client: Client, dice: random.Random) -> None:
    await client.ask("PUT", "/v1/slices/rack0", 201, json.dumps({"shape": "4x4x4"}))
    fabric = Scenario().build()
    links = [part_name(fabric.geometry, each.parts[0]) for each in fabric.fallible_links()]
    fibers = [name.removeprefix("r0.") for name in links if ".f" in name and "s16" not in name]
    for rack in range(1, 64):
        for fiber in dice.sample(fibers, 4):
            await client.ask("PUT", f"/v1/faults/r{rack}.{fiber}", 201)
    client.writer.close()


async def ask_hard(
    port: int,
    tenant: str,
    name: str,
    seen: Counter[int],
    stop: asyncio.Event,
) -> None:
    client, dice = await Client().connect(port, tenant), random.Random(f"{tenant} {name}")
    while not stop.is_set():
        racks = (SERVERS[first : first + 16] for first in range(16, len(SERVERS), 16))
        body = dice.choice(HARD) | {"servers": [x for rack in racks for x in dice.sample(rack, 12)]}
        await client.ask("PUT", f"/v1/slices/{name}", None, json.dumps(body))
        assert client.status in (201, 403, 409), client.status
        seen[client.status] += 1
        if client.status == 201:
            await client.ask("DELETE", f"/v1/slices/{name}", 204)
    client.writer.close()


async def stream(port: int, seen: Counter[int], stop: asyncio.Event) -> None:
    client = await Client().connect(port)
    for turn in count():
        if stop.is_set():
            break
        first = 64 * turn % 8_192
        await client.ask(
            "POST", "/v1/telemetry", 200, readings(range(first, first + 64), time.time())
        )
        seen[200] += 1
    client.writer.close()


async def repairs(port: int) -> list[float]:
    client, times_s = await Client().connect(port), []
    for turn in range(REPAIRS):
        chips = json.loads(await client.ask("GET", "/v1/slices/rack0", 200))["chips"]
        server = chips[4 * turn % len(chips)]["id"].rpartition(".")[0]
        await asyncio.sleep(0.02)
        before_s = time.monotonic()
        answer = await client.ask("PUT", f"/v1/faults/{server}", 201)
        times_s.append(time.monotonic() - before_s)
        assert [each["state"] for each in json.loads(answer)["slices"]] == ["ready"]
        await client.ask("DELETE", f"/v1/faults/{server}", 204)
    client.writer.close()
    return times_s


async def under_load(port: int) -> float:
    await prepare(await Client().connect(port), random.Random(0))
    idle_s, loaded_s, seen = list[float](), list[float](), Counter[int]()
    await repairs(port)
    for spell in range(SPELLS):
        idle_s += await repairs(port)
        stop = asyncio.Event()
        async with asyncio.TaskGroup() as load:
            load.create_task(stream(port, seen, stop))
            for tenant in TENANTS:
                for name in "ab":
                    load.create_task(ask_hard(port, tenant, f"{name}{spell}", seen, stop))
            await asyncio.sleep(0.5)
            loaded_s += await repairs(port)
            stop.set()
    for name, times_s in (("idle", idle_s), ("under load", loaded_s)):
        print(
            f"{len(times_s)} repairs, {name}: median {median(times_s) * 1e3:.1f} ms, "
            f"99th percentile {quantiles(times_s, n=100)[-1] * 1e3:.1f} ms"
        )
    print(f"the load's answers, by status: {dict(sorted(seen.items()))}")
    return quantiles(loaded_s, n=100)[-1] / median(idle_s)


async def post_cost_s(port: int, pid: int) -> float:
    """The server's CPU time for a post of one line."""
    client, before_s = await Client().connect(port), cpu_s(pid)
    for module in range(50):
        await client.ask(
            "POST", "/v1/telemetry", 200, readings(range(module, module + 1), time.time())
        )
    client.writer.close()
    return (cpu_s(pid) - before_s) / 50


async def posts(few: tuple[int, int], many: tuple[int, int]) -> float:
    for (port, _), modules in ((few, 1_024), (many, 32_768)):
        client = await Client().connect(port)
        await client.ask("POST", "/v1/telemetry", 200, readings(range(modules), time.time() - 60))
        client.writer.close()
    rounds = [(await post_cost_s(*few), await post_cost_s(*many)) for _ in range(7)]
    few_ms, many_ms = (1e3 * median(each) for each in zip(*rounds, strict=True))
    print(
        f"a post of one line: {few_ms:.1f} ms of CPU with 1,024 modules, {many_ms:.1f} with 32,768"
    )
    return median(large / small for small, large in rounds)


def main() -> int:
    entry = '{{name = "{}", token_sha256 = "{}", max_chips = 64, may_name_servers = true}}'
    tenants = ", ".join(entry.format(x, hashlib.sha256(x.encode()).hexdigest()) for x in TENANTS)
    with started(*SERVE, "--set", f"server.tenants=[{tenants}]", "--port") as (port, _):
        repair = asyncio.run(under_load(port))
    print(
        f"99th percentile under load, over the idle median: {repair:.1f} (at most {REPAIR_TARGET})"
    )
    with started(*SERVE, "--port") as few, started(*SERVE, "--port") as many:
        post = asyncio.run(posts(few, many))
    print(f"cost with 32 times the modules: {post:.2f} times (at most {POST_TARGET})")
    return int(repair > REPAIR_TARGET or post > POST_TARGET)


if __name__ == "__main__":
    sys.exit(main())
