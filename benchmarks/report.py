"""`compare --report` against the same `compare` without it.

    python -m benchmarks.report [OPTION]...

The options go to both, as `--chips 512 --seeds 3`. Each runs in one process, and is timed by the
CPU time of the whole command.
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

TARGET = 8


def cpu_s(*options: str | Path) -> float:
    command = [sys.executable, "-m", "lightloom", "compare", "--workers", "1", *options]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main(options: list[str]) -> int:
    with tempfile.TemporaryDirectory() as folder:
        plain_s, report_s = cpu_s(*options), cpu_s(*options, "--report", Path(folder, "r.html"))
    print(f"compare {plain_s:.1f} s, with a report {report_s:.1f} s")
    print(f"ratio: {report_s / plain_s:.2f} (target: at most {TARGET})")
    return int(report_s / plain_s > TARGET)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
