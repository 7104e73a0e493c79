"""A server's round over 16,384 links in a real Prometheus, beside fetching and parsing alone.

Run it from the project's root: python -m benchmarks.prometheus [LINKS]
"""

import asyncio
import gc
import json
import os
import random
import resource
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from time import process_time
from unittest.mock import patch

import httpx

from lightloom.drivers.holding import risk_levels
from lightloom.drivers.prometheus import PrometheusReader
from lightloom.scenario import Scenario
from lightloom.server.watch.outside import Surroundings
from tests.server.support import Running
from tests.watch.servers import prometheus

LINKS = int(sys.argv[1]) if sys.argv[1:] else 16_384
PORTS, LANES, START = 8, 4, 1_780_000_200
# Seconds after the start. With one sample in a window there is least to parse for each reading.
SCRAPES = (0, 301, 361, 421, 481, 541)
ROUNDS = {
    "the first, which fits every laser's wear": 0,
    "one sample in the window": 301,
    "a scrape a minute": 541,
}


def samples():
    """As mlxlink_exporter gives them. One link in a thousand flaps."""
    noise = random.Random(0)
    for link in range(LINKS):
        place = {
            "instance": f"gpu{link // PORTS}:9880",
            "job": "mlxlink",
            "device": f"mlx5_{link % PORTS}",
            "port": "1",
            "pci_addr": f"0000:{link % PORTS:02x}:00.0",
        }
        for turn, after_s in enumerate(SCRAPES):
            rows = [
                ("link_down_total", {}, turn * (link % 1_000 == 0)),
                ("raw_physical_ber", {}, f"{10 ** noise.gauss(-8, 0.2):.0e}"),
                ("effective_physical_errors_total", {}, 0),
                ("module_temperature_celsius", {}, 50),
                ("module_info", {"serial_number": f"SN{link}"}, 1),
                ("collector_up", {}, 1),
            ]
            for lane in ({"lane": str(number)} for number in range(LANES)):
                rows += [
                    ("module_bias_current_amperes", lane, round(noise.gauss(0.05, 1e-4), 6)),
                    ("module_tx_power_dbm", lane, round(noise.gauss(1, 0.1), 3)),
                    ("module_rx_power_dbm", lane, round(noise.gauss(-2, 0.1), 3)),
                ]
            for name, labels, value in rows:
                yield f"mlxlink_{name}", place | labels, value, START + after_s


def main() -> int:
    scenario, worst, asked = Scenario(), 0.0, []
    with (
        tempfile.TemporaryDirectory() as folder,
        prometheus(Path(folder), samples()) as server,
        PrometheusReader(server.url, scenario.prometheus) as reader,
        httpx.Client(trust_env=False, timeout=120) as plain,
        patch("lightloom.server.watch.watcher.time", lambda: now_s),
        ExitStack() as running,
    ):
        now_s = START
        live = Running(Path(folder) / "store.db", around=Surroundings(wired=False))
        running.callback(live.stop)
        watcher, loop = live.server.watcher, live.server._tasks[0].get_loop()

        def clock() -> float:
            """CPU time, ours and Prometheus's."""
            ticks = Path(f"/proc/{server.process.pid}/stat").read_text().split()[13:15]
            return process_time() + sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")

        assert reader.survey(START).links == LINKS
        reader._http.event_hooks = {"request": [asked.append]}
        for name, after_s in ROUNDS.items():
            asked.clear()
            start = clock()
            lanes = reader.latest(START + after_s).lanes
            read_s = clock() - start
            now_s = START + after_s
            asyncio.run_coroutine_threadsafe(watcher.round(lanes), loop).result()
            risk_levels(watcher.standing.hosts, watcher.standing.chances)
            round_s = clock() - start
            assert len(lanes) == LINKS * LANES
            del lanes
            # The watch's objects must not slow the baseline's collections of garbage.
            gc.freeze()
            start = clock()
            for request in asked:
                json.loads(plain.send(request).content)
            plain_s = clock() - start
            gc.unfreeze()
            worst = max(worst, round_s / plain_s)
            print(
                f"{name}: {round_s:.1f} s, of which reading {read_s:.1f} s; "
                f"fetching and parsing {plain_s:.1f} s; ratio {round_s / plain_s:.2f}"
            )
    peak_mib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1_024
    print(f"worst ratio {worst:.2f}, target 3; peak {peak_mib:.0f} MiB, target 1,024")
    assert len(watcher.writer.state.holds) == len(range(0, LINKS, 1_000))
    return int(worst > 3 or peak_mib > 1_024)


if __name__ == "__main__":
    sys.exit(main())
