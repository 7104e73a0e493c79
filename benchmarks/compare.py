"""The CPU time and memory of `compare`, beside those of release 2.

    python -m benchmarks.compare DATA [CASE ...]

DATA holds jobs/mira.csv and faults/infinitehbd.json. The cases are default, mira, readme_report and
default_report; release 2 takes over an hour for them all. Both sides use one process.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

RELEASE_2 = "26e3dda"
ROOT = Path(__file__).parents[1]
COMMAND = "from lightloom.cli.main import main; raise SystemExit(main())"
# Conditions are tried once the ranking is done, so the time of the first call is the ranking's.
TELL_RANKING = """
import importlib, time
api = importlib.import_module("lightloom.api.compare")
def told(*given, real=api.sensitivities, **named):
    print(f"ranked {time.process_time()}", flush=True)
    return real(*given, **named)
api.sensitivities = told
"""


def cases(data: Path) -> dict[str, tuple[list[str], dict[str, float]]]:
    """The options of each, and its targets."""
    mira = "--chips 6144 --column chips=node_num --size-scale 0.125 --population 400 --seeds 8"
    traces = ["--jobs", f"{data}/jobs/mira.csv", "--faults", f"{data}/faults/infinitehbd.json"]
    readme = "--chips 512 --jobs examples/jobs.csv --faults examples/server_faults.csv"
    ranked = {"ranking": 0.5, "with conditions": 1.0}
    return {
        "default": ([], ranked),
        "mira": (mira.split() + traces, ranked),
        "readme_report": ([*readme.split(), "--population", "96"], {"report": 0.4}),
        "default_report": ([], {"report": 0.25}),
    }


def cost(source: Path, options: list[str], before: str = "") -> tuple[float, float, float]:
    """CPU seconds until the ranking was done and in all, and peak MiB."""
    command = [sys.executable, "-c", before + COMMAND, "compare", "--workers", "1", *options]
    environment = os.environ | {"PYTHONPATH": str(source / "src")}
    with tempfile.TemporaryFile("w+") as output:
        child = subprocess.Popen(command, cwd=ROOT, env=environment, stdout=output)
        _, status, used = os.wait4(child.pid, 0)
        if status:
            raise SystemExit(f"compare failed in {source}")
        output.seek(0)
        all_s = used.ru_utime + used.ru_stime
        ranked_s = float(output.readline().removeprefix("ranked ")) if before else all_s
    return ranked_s, all_s, used.ru_maxrss / 1024


def main(data: Path, names: list[str]) -> int:
    missed, known = False, cases(data.resolve())
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", RELEASE_2, "src"], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        for name in names or known:
            options, targets = known[name]
            if "report" in targets:
                options = [*options, "--report", f"{folder}/report.html", "--force"]
            _, then_s, _ = cost(Path(folder), options)
            ranked_s, all_s, mib = cost(ROOT, options, TELL_RANKING)
            for what, most in targets.items():
                now_s = ranked_s if what == "ranking" else all_s
                print(
                    f"{name}, {what}: {now_s / then_s:.2f} of {then_s:.0f} s (target: at most "
                    f"{most}), in {mib:.0f} MiB (target: under 1,024)",
                    flush=True,
                )
                missed |= now_s / then_s > most or mib >= 1024
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]) if len(sys.argv) > 1 else __doc__)
