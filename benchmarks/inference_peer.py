"""aiconfigurator's side of `benchmarks.inference`, which runs this under another interpreter."""

import json
import sys
import time
from pathlib import Path

from aiconfigurator.cli.api import cli_default, cli_estimate


def estimate(arguments):
    try:
        found = cli_estimate(**arguments)
    except Exception as error:  # It has no tables for that run, or finds that it does not fit.
        print(arguments["model_path"], arguments["system_name"], str(error)[:90], file=sys.stderr)
        return None
    return found.ttft / 1e3, found.tpot / 1e3


def search_s(arguments):
    start = time.process_time()
    cli_default(**arguments)
    return time.process_time() - start


if __name__ == "__main__":
    path = Path(sys.argv[1])
    asked = json.loads(path.read_text())
    answers = [list(map(estimate, asked["runs"])), list(map(search_s, asked["searches"]))]
    path.write_text(json.dumps(answers))
