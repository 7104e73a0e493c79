"""A sweep of Philly on two local processes, against the same sweep in one.

    python -m benchmarks.sweep DATA

Both are wall time of the whole command, so the machine must be otherwise idle.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

TARGET = 1.6


def wall_s(data: Path, workers: int) -> float:
    words = "sweep --vary jobs.comm_share=0.1,0.3,0.5 --racks 12 --seeds 3 --population 400"
    traces = ["--jobs", data / "jobs/philly.csv", "--faults", data / "faults/infinitehbd.json"]
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "lightloom", *words.split(), *traces, "--out", out]
        start_s = time.perf_counter()
        subprocess.run([*command, "--workers", str(workers)], check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start_s


def main(data: Path) -> int:
    one_s, two_s = wall_s(data, 1), wall_s(data, 2)
    print(f"one process {one_s:.1f} s, two {two_s:.1f} s")
    print(f"speed-up: {one_s / two_s:.2f} (target: at least {TARGET})")
    return int(one_s / two_s < TARGET)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])) if len(sys.argv) == 2 else __doc__)
