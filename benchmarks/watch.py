"""The cost of the watch's rounds, and the memory of its replay.

Run it from the project's root: python -m benchmarks.watch
"""

import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from time import process_time

from lightloom.control.watch.engine import LinkWatch
from lightloom.records import Lane
from lightloom.scenario import Scenario

PORTS, EVERY_S, ROUNDS = 8, 300, 6
REPLAYED_LINKS = 400


def readings(links: int, turn: int) -> list[Lane]:
    """One link in a thousand degrades and flaps."""
    noise = random.Random(turn)
    return [
        Lane(
            f"gpu{link // PORTS}",
            f"ib{link % PORTS}",
            serial=f"SN{link}",
            time=turn * EVERY_S,
            bias_ma=noise.gauss(50, 0.1),
            tx_dbm=noise.gauss(1, 0.1),
            rx_dbm=noise.gauss(-2, 0.1),
            pre_fec_ber=10 ** (noise.gauss(-8, 0.2) + turn % 6 * (link % 1_000 == 0)),
            link_downs=turn * (link % 1_000 == 0),
        )
        for link in range(links)
    ]


def round_times() -> tuple[list[float], list[float]]:
    """At each size, the median round of every link, and of one link. The sizes take turns."""
    sizes = (10_000, 100_000)
    watches = [LinkWatch(Scenario().watch_settings()) for _ in sizes]
    full, single = ([], []), ([], [])
    for turn in range(ROUNDS):
        for at, (links, watch) in enumerate(zip(sizes, watches, strict=True)):
            lanes, start = readings(links, turn), process_time()
            watch.step(turn * EVERY_S, lanes)
            full[at].append(process_time() - start)
            if turn == 0:
                # No link is in trouble yet.
                for second in range(1, 200):
                    start = process_time()
                    watch.step(second, [Lane("gpu1", "ib1", rx_dbm=-2)])
                    single[at].append(process_time() - start)
    return [median(times[1:]) for times in full], [median(times) for times in single]


def replay_peak_mib(turns: int) -> float:
    """The command's peak memory, on one table that lists each link's whole history in turn."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "links.csv")
        with path.open("w") as file:
            file.write("seconds,host,port,rx_dbm,pre_fec_ber,link_downs\n")
            for link in range(REPLAYED_LINKS):
                where, flaps = f"gpu{link // PORTS},ib{link % PORTS}", link % 100 == 0
                for turn in range(turns):
                    file.write(f"{turn * 3_600},{where},-2.1,1e-8,{turn // 9 * flaps}\n")
        command = [sys.executable, "-m", "lightloom", "watch", "replay", str(path), "--json"]
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    print(f"{turns * REPLAYED_LINKS:,} rows: {usage.ru_utime + usage.ru_stime:.1f} s")
    return usage.ru_maxrss / 1_024


def main() -> int:
    # A child's peak starts from its parent's size, so the replays go first.
    peaks = [replay_peak_mib(turns) for turns in (150, 1_500)]
    full, single = round_times()
    results = (
        ("Peak MiB of a replay, with ten times the history", peaks, 1.1),
        ("Seconds for a round of 100,000 links, against 10,000", full, 12),
        ("Seconds for a round of one link among them", single, 2),
    )
    for what, (small, large), most in results:
        print(
            f"{what}: {large:.3g} against {small:.3g}, {large / small:.2f} times (at most {most})"
        )
    return int(any(large > most * small for _, (small, large), most in results))


if __name__ == "__main__":
    sys.exit(main())
