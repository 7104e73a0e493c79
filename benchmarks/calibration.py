"""Calibrate on every other size of an AllReduce, and judge the rest from 64 MiB up.

python -m benchmarks.calibration DATA

DATA holds the folder `measured`. Each half of the sizes is fitted to in turn.
"""

import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.step_fit import table
from lightloom.formats.nccl_tests import read_nccl_tests
from lightloom.machine.chips import Efficiency, find_chip
from lightloom.timing.calibration import LARGE_BYTES, AllReduces, TimedAllReduce, fit_links

MOST_ERROR = 0.1


def held_out_errors(chip, ranks, times_s):
    """Of each large size: with no calibration, and fitted to the other half."""
    rows, errors = [TimedAllReduce(chip.network(ranks), *row) for row in sorted(times_s)], []
    for known, rest in ((rows[::2], rows[1::2]), (rows[1::2], rows[::2])):
        large = AllReduces([at for at in rest if at.size_bytes >= LARGE_BYTES], chip.family)
        both = Efficiency(), Efficiency(**fit_links(known, chip))
        errors.append([large.predict_s(each) / large.measured_s - 1 for each in both])
    return np.abs(np.hstack(errors))


def of_output(path):
    (test,) = read_nccl_tests(path.read_text(), path.name).tests
    return held_out_errors(find_chip(path.name.partition("_")[0]), test.chips, test.times_s)


def of_curves(path):
    curves = defaultdict(list)
    for row in (at for at in table(path) if at["op"] == "all_reduce"):
        chip = replace(find_chip(row["accelerator"]), scale_out_gbps=400)
        key = chip, int(row["ranks"]), row["dataset"], row["accelerator"]
        curves[key].append((int(row["bytes"]), float(row["time_us"]) / 1e6))
    return [held_out_errors(*key[:2], rows) for key, rows in curves.items() if len(rows) > 3]


def main(data):
    files = {at.stem: of_output(at) for at in sorted((data / "measured/nccl-tests").iterdir())}
    curves = of_curves(data / "measured/collectives.csv")
    print("| Test | Sizes | Mean before | Mean after | Worst after | Past 10% |")
    for name, (before, after) in (files | {f"{len(curves)} others": np.hstack(curves)}).items():
        errors = f"{before.mean():.1%} | {after.mean():.1%} | {after.max():.1%}"
        print(f"| {name} | {len(after)} | {errors} | {(after > MOST_ERROR).sum()} |")
    return int(any(after.max() > MOST_ERROR for _, after in files.values()))


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])) if len(sys.argv) == 2 else __doc__)
