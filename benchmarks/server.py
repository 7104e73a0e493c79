"""The server's rate against a bare FastAPI route that commits one SQLite row, and repair times.

The targets are half the bare rate by CPU time for slices of 1 to 32 chips, and a third for whole
racks, with 64 racks and 32 clients. Each client creates a slice and deletes it, over and over; a
PUT and a DELETE each count as one request. Both servers are Uvicorn processes, with SQLite in WAL
mode and `synchronous = FULL`, and take turns under one load.
"""

import asyncio
import json
import os
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import median, quantiles

CLIENTS = 32
ROUNDS = 15
REQUESTS = 640
MIX = ("1x1x1", "1x1x2", "2x2x1", "2x2x2", "2x2x4", "2x4x4")
LOADS = (("1 to 32 chips", MIX, 1 / 2), ("whole racks", ("4x4x4",), 1 / 3))
TOKEN = "benchmark"
MORPHLUX_REPAIR_S = 1.2


def bare_server(port: int) -> None:
    import uvicorn
    from fastapi import FastAPI
    from pydantic import BaseModel

    class Body(BaseModel):
        shape: str

    app, db = FastAPI(), sqlite3.connect("bare.db", isolation_level=None)
    db.execute("PRAGMA journal_mode = WAL")
    db.execute("PRAGMA synchronous = FULL")
    db.execute("CREATE TABLE rows (name TEXT PRIMARY KEY, shape TEXT)")

    @app.put("/v1/slices/{name}", status_code=201)
    async def put(name: str, body: Body) -> Body:
        db.execute("INSERT INTO rows VALUES (?, ?)", (name, body.shape))
        return body

    @app.delete("/v1/slices/{name}", status_code=204)
    async def delete(name: str) -> None:
        db.execute("DELETE FROM rows WHERE name = ?", (name,))

    uvicorn.run(app, port=port, log_level="error", timeout_keep_alive=600)


@contextmanager
def started(*command: str) -> Iterator[tuple[int, int]]:
    """Run a server whose last argument is its port. Give the port and the process's id."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w") as log:
        environment = {**os.environ, "LIGHTLOOM_TOKEN": TOKEN}
        words = [sys.executable, *command, str(port)]
        process = subprocess.Popen(words, cwd=folder, env=environment, stdout=log, stderr=log)
        try:
            while True:
                assert process.poll() is None, Path(log.name).read_text()
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            yield port, process.pid
        finally:
            process.terminate()
            process.wait()


class Client:
    """Just enough HTTP, so that the load costs far less than either server."""

    async def connect(self, port: int, token: str = TOKEN) -> "Client":
        self._token = token
        self._reader, self.writer = await asyncio.open_connection("127.0.0.1", port)
        return self

    async def ask(self, method: str, path: str, expect: int | None, body: str = "") -> bytes:
        self.writer.write(
            f"{method} {path} HTTP/1.1\r\nHost: localhost\r\n"
            f"Authorization: Bearer {self._token}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        head = await self._reader.readuntil(b"\r\n\r\n")
        length = head.partition(b"content-length: ")[2].partition(b"\r")[0]
        content = await self._reader.readexactly(int(length or 0))
        self.status = int(head[9:12])
        assert expect in (None, self.status), (head, content)
        return content


async def load(port: int, shapes: Sequence[str]) -> None:
    async def work(number: int) -> None:
        client = await Client().connect(port)
        for turn in range(REQUESTS // CLIENTS // 2):
            body = json.dumps({"shape": shapes[(number + turn) % len(shapes)]})
            await client.ask("PUT", f"/v1/slices/c{number}", 201, body)
            await client.ask("DELETE", f"/v1/slices/c{number}", 204)
        client.writer.close()

    await asyncio.gather(*map(work, range(CLIENTS)))


def cpu_s(pid: int) -> float:
    """From the scheduler's count for each thread, as /proc/PID/stat has only hundredths."""
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def rates(port: int, pid: int, shapes: Sequence[str]) -> tuple[float, float]:
    """Requests a second, and a second of the server's CPU."""
    wall_s, before_s = time.monotonic(), cpu_s(pid)
    asyncio.run(load(port, shapes))
    return REQUESTS / (time.monotonic() - wall_s), REQUESTS / (cpu_s(pid) - before_s)


async def repair_times(port: int, shape: str) -> list[float]:
    """From sending a server's fault to the answer that its slice is ready again, durably."""
    client, times_s = await Client().connect(port), []
    made = json.loads(await client.ask("PUT", "/v1/slices/a", 201, json.dumps({"shape": shape})))
    for turn in range(15):
        server = made["chips"][4 * turn % len(made["chips"])]["id"].rpartition(".")[0]
        before_s = time.monotonic()
        answer = await client.ask("PUT", f"/v1/faults/{server}", 201)
        times_s.append(time.monotonic() - before_s)
        assert [each["state"] for each in json.loads(answer)["slices"]] == ["ready"]
        await client.ask("DELETE", f"/v1/faults/{server}", 204)
        made = json.loads(await client.ask("GET", "/v1/slices/a", 200))
    await client.ask("DELETE", "/v1/slices/a", 204)
    client.writer.close()
    return times_s


def main() -> int:
    missed = False
    with (
        started(str(Path(__file__).resolve()), "bare") as bare,
        started("-m", "lightloom", "serve", "--racks", "64", "--port") as ours,
    ):
        for name, shapes, target in LOADS:
            first, *rounds = [
                (rates(*ours, shapes), rates(*bare, shapes)) for _ in range(ROUNDS + 1)
            ]
            wall = median(our[0] / its[0] for our, its in rounds)
            low, cpu, high = quantiles(our[1] / its[1] for our, its in rounds)
            our_ms, bare_ms = (median(1e3 / each[at][1] for each in rounds) for at in (0, 1))
            missed |= cpu < target
            print(
                f"{name}: {our_ms:.2f} ms of CPU a request against {bare_ms:.2f}; ratio of rates "
                f"{cpu:.2f} (quartiles {low:.2f} to {high:.2f}; target {target:.2f}), "
                f"{first[0][1] / first[1][1]:.2f} in the first round, {wall:.2f} by the clock"
            )
        for shape in ("2x2x2", "2x4x4", "4x4x4", "8x8x8"):
            times_s = asyncio.run(repair_times(ours[0], shape))
            print(
                f"fault to repair, {shape}: median {median(times_s) * 1e3:.0f} ms, "
                f"longest {max(times_s) * 1e3:.0f} ms"
            )
        print(f"Simulated devices switch at once. Morphlux's hardware took {MORPHLUX_REPAIR_S} s.")
    return int(missed)


if __name__ == "__main__":
    if sys.argv[1:2] == ["bare"]:
        bare_server(int(sys.argv[2]))
    else:
        sys.exit(main())
