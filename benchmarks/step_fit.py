"""Fit the step model's constants to published measurements, and judge it on those left out.

python -m benchmarks.step_fit DATA            the errors in the manual
python -m benchmarks.step_fit DATA --write    rewrite fitted.json

DATA holds the folder `measured`.
"""

import argparse
import csv
import json
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

import lightloom.timing
from lightloom.formats.runs import read_runs
from lightloom.machine.chips import find_chip
from lightloom.machine.shapes import Shape
from lightloom.timing.constants import (
    CONSTANTS,
    DENSE_CONSTANTS,
    EXPERT_CONSTANTS,
    LINK_CONSTANTS,
    natural,
)
from lightloom.timing.fitting import KINDS, fit, row_offsets
from lightloom.timing.plans import Columns
from lightloom.timing.runs import Timed, corrections
from lightloom.timing.step import collective_s

SET_WEIGHT = 20
"""Runs of one data set resemble each other, so a set counts as no more than this many."""
SWEEP_SAMPLE = 240
NOISY = "ultrascale"
UNFIT = {"mfu_le_5", "known_regression", "nonstandard_attention"}
"""Runs with these flags are predicted and judged, but not fitted to."""
OUTER = ("outer_efficiency", "outer_hop_s", "congestion")
"""Few collectives span domains, so the steps fit these constants afresh."""
COLLECTIVES = {"all_gather": "gather", "reduce_scatter": "gather"}


def table(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def values_of(offsets, families, engines):
    found = row_offsets(offsets, families, engines)
    return {name: natural(CONSTANTS[name], offset) for name, offset in found.items()}


def set_weights(labels):
    counts = Counter(labels)
    return np.array([min(1, SET_WEIGHT / counts[label]) for label in labels])


class Collectives:
    """Those of a megabyte and more, which is what training sends."""

    def __init__(self, rows):
        self.rows = rows = [row for row in rows if float(row["bytes"]) >= 2**20]
        self.families, costs, sizes = [], [], []
        for row in rows:
            chip, ranks = find_chip(row["accelerator"]), int(row["ranks"])
            shape = Shape.parse(row["network"].split()[1]) if chip.torus_axes else None
            if "400G" in row["network"]:
                chip = replace(chip, scale_out_gbps=400)
            network = chip.network(shape.chips if shape else ranks, shape=shape)
            costs.append(network.cost(COLLECTIVES.get(row["op"], row["op"]), ranks))
            sizes.append(float(row["bytes"]))
            self.families.append(chip.family)
        self.costs, self.sizes = np.array(costs).T, np.array(sizes)
        self.measured_s = np.array([float(row["time_us"]) / 1e6 for row in rows])
        self.ops = np.array([row["op"] for row in rows])
        self.engines = [""] * len(rows)

    def predict(self, fitted):
        kinds = ("all_reduce", "all_to_all", "gather")
        *times, rest = (collective_s(fitted, kind, self.costs, self.sizes) for kind in kinds)
        return np.select([self.ops == kind for kind in kinds[:2]], times, rest), slice(None)

    def fit(self):
        weights = set_weights([(row["dataset"], row["accelerator"]) for row in self.rows])
        # These reach as little as 3% of their network's rate, which tells of a fault in it.
        weights *= [row["network"] != "nvlink8+scaleout" for row in self.rows]
        outer = {name: CONSTANTS[name] for name in CONSTANTS if name in OUTER}
        arguments = (self.families, self.engines, self.predict, self.measured_s, weights)
        return fit(LINK_CONSTANTS | outer, {}, *arguments)

    def errors(self, offsets):
        fitted = Columns(**values_of(offsets, self.families, self.engines))
        return self.predict(fitted)[0] / self.measured_s - 1


def read_measured(folder):
    """Each run with its row. Where a source gives only operations a second, they give the time."""
    found = []
    for name in ("training_runs.csv", "training_sweeps.csv"):
        for run, row in zip(read_runs(folder / name).runs, table(folder / name), strict=True):
            if run.step_s is None:
                plan = run.plan
                flops = plan.global_batch * plan.seq_len
                flops *= run.model.flops_per_token(plan.seq_len, causal=False)
                step_s = flops / (float(row["tflops_per_chip"]) * 1e12 * run.stated.chips)
                run = replace(run, step_s=step_s)
            found.append((run, row))
    return found


def label(run, row):
    return row["dataset"], "experts" if run.model.experts > 1 else "dense"


def fit_steps(measured, links):
    """Dense models first. What scatters more comes later, and moves only constants of its own."""
    noisy = [each for each in measured if each[1]["dataset"] == NOISY]
    sound = [each for each in measured if each[1]["dataset"] != NOISY]
    offsets = {name: links[name] for name in LINK_CONSTANTS}
    for constants, kind in ((DENSE_CONSTANTS, "dense"), (EXPERT_CONSTANTS, "experts")):
        offsets = fit_runs(constants, [each for each in sound if label(*each)[1] == kind], offsets)
    return fit_runs(DENSE_CONSTANTS, noisy, offsets, ["engine"]) if noisy else offsets


def fit_runs(constants, measured, fixed, kinds=KINDS):
    by_set = defaultdict(list)
    for run, row in measured:
        if UNFIT.isdisjoint(row["flags"].split(";")):
            by_set[label(run, row)].append(run)
    random = np.random.default_rng(0)
    chosen = [
        (key, runs[index])
        for key, runs in by_set.items()
        for index in random.permutation(len(runs))[:SWEEP_SAMPLE]
    ]
    timed = Timed([run for _, run in chosen])

    def predict(fitted):
        total_s = timed.steps.time(fitted).total
        rows = timed.best_rows(total_s)
        return total_s[rows], rows

    measured_s = np.array([run.step_s for _, run in chosen])
    weights = set_weights([(key, run.chip.family) for key, run in chosen])
    return fit(constants, fixed, timed.families, timed.engines, predict, measured_s, weights, kinds)


def ratios(runs, offsets):
    """Measured times over predicted ones."""
    timed = Timed(runs)
    total_s = timed.steps.time(Columns(**values_of(offsets, timed.families, timed.engines))).total
    return np.array([run.step_s for run in runs]) / total_s[timed.best_rows(total_s)]


def recipe(run):
    """All that a run chooses, but for its count of replicas and its batch."""
    plan, split = run.plan, run.plan.split
    sizes = (split.tp, split.cp, split.pp, split.ep, plan.micro_batch, plan.seq_len)
    return run.model, run.stated.framework, sizes, plan.recompute, plan.bits


def calibrated_errors(runs, found, alike=lambda run: None):
    """With the first run of each model, chip and `alike` known, the errors of the others."""
    firsts = {}
    for index, run in enumerate(runs):
        firsts.setdefault((run.model_name, run.chip, alike(run)), index)
    known = list(firsts.values())
    factors = np.array(corrections(runs, [runs[index] for index in known], found[known]))
    return np.delete(factors / found - 1, known)


def mean(errors):
    return f"{np.abs(errors).mean():.1%}" if len(errors) else "-"


def report_steps(measured, links, offsets):
    known = "One run of each model | One of each recipe"
    print(f"| Data set | Models | Runs | Fitted | Left out | {known} |")
    for name in sorted({row["dataset"] for _, row in measured}):
        without = fit_steps([each for each in measured if each[1]["dataset"] != name], links)
        for kind in ("dense", "experts"):
            if runs := [run for run, row in measured if label(run, row) == (name, kind)]:
                found = ratios(runs, without)
                errors = (
                    1 / ratios(runs, offsets) - 1,
                    1 / found - 1,
                    calibrated_errors(runs, found),
                    calibrated_errors(runs, found, recipe),
                )
                print(f"| `{name}` | {kind} | {len(runs):,} |", " | ".join(map(mean, errors)), "|")


def report_collectives(rows, offsets):
    print("| Data set | Collectives | Fitted | Left out |")
    for name in sorted({row["dataset"] for row in rows}):
        own = Collectives([row for row in rows if row["dataset"] == name])
        without = Collectives([row for row in rows if row["dataset"] != name]).fit()
        errors = mean(own.errors(offsets)), mean(own.errors(without))
        print(f"| `{name}` | {len(own.rows)} |", " | ".join(errors), "|")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    folder = arguments.data / "measured"
    collectives = table(folder / "collectives.csv")
    measured, links = read_measured(folder), Collectives(collectives).fit()
    offsets = fit_steps(measured, links)
    if arguments.write:
        lines = (f"{json.dumps(name)}: {json.dumps(own)}" for name, own in offsets.items())
        path = Path(lightloom.timing.__file__).with_name("fitted.json")
        path.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    else:
        report_collectives(collectives, links)
        report_steps(measured, links, offsets)


if __name__ == "__main__":
    main()
