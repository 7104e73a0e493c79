"""Fit the serving model's constants to published runs, and judge it on origins that are left out.

python -m benchmarks.inference_fit DATA            the errors in the manual
python -m benchmarks.inference_fit DATA --write    rewrite serving_fitted.json

DATA holds the folder `measured`.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path

import numpy as np

import lightloom.timing
from benchmarks.step_fit import set_weights, table
from lightloom.formats.serving_runs import read_serving_runs
from lightloom.formats.table import DEFAULT_OPTIONS
from lightloom.timing.fitting import fit
from lightloom.timing.models import find_model
from lightloom.timing.serving import Served
from lightloom.timing.serving_calibration import calibrations, slopes
from lightloom.timing.serving_constants import SERVING_CONSTANTS

NOISE = 0.12
"""Runs of one plan on different days differ by about this much."""
WEIGHTS = np.array([1.0, 0.1, 1.0])
"""Of the rate, the first token and later ones. The first depends much on how a test starts."""
UNTUNED = ("argonne", "dstack")
"""Their software of 2024 is fitted as an engine of its own, which no prediction uses."""


def origin(row):
    name = row["dataset"]
    if name.startswith(("trtllm", "nim", "aiconfigurator")):
        return "NVIDIA"
    return "SemiAnalysis" if name.startswith("inferencex") else name


def read(data):
    path = data / "measured" / "inference_runs.csv"
    runs = read_serving_runs(path, DEFAULT_OPTIONS, {}, find_model).runs
    pairs = zip(runs, table(path), strict=True)
    return [(run, row) for run, row in pairs if "doubt_" not in row["flags"]]


def fit_runs(measured):
    served, figures = (
        Served([run for run, _ in measured]),
        np.array([r.measured for r, _ in measured]),
    )
    engines = ["untuned" if row["dataset"] in UNTUNED else at.worker.engine for at, row in measured]
    weights = WEIGHTS * ~np.isnan(figures)
    # A median gap between tokens misses the pauses for prompts, so it is no mean.
    weights[:, 2] *= ["tpot_is_median_itl" not in row["flags"] for _, row in measured]
    weights /= weights.sum(axis=1, keepdims=True)
    weights *= set_weights([(row["dataset"], run.worker.chip.family) for run, row in measured])[
        :, None
    ]
    rows, columns = np.nonzero(weights)

    def predict(fitted):
        return np.array(served.speeds(fitted))[columns, rows], rows

    arguments = (served.families, engines, predict, figures[rows, columns], weights[rows, columns])
    offsets = fit(SERVING_CONSTANTS, {}, *arguments, noise=NOISE)
    return {
        name: {key: offset for key, offset in own.items() if key != "engine untuned"}
        for name, own in offsets.items()
    }


def predicted(runs, offsets):
    return np.array(Served(runs).predict(offsets)).T


def left_out(measured, group=origin):
    """Each run's figures, by constants that were fitted without its group."""
    groups, found = np.array([group(row) for _, row in measured]), np.empty((len(measured), 3))
    for name in sorted(set(groups)):
        offsets = fit_runs([each for each in measured if group(each[1]) != name])
        runs = [run for run, row in measured if group(row) == name]
        found[groups == name] = predicted(runs, offsets)
    return found


def errors(runs, found):
    """In the rate or, where a run gives none, in a token's time."""
    rate, _, token = (found / [run.measured for run in runs] - 1).T
    return np.where(np.isnan(rate), token, rate)


def calibrated_errors(measured, found):
    """Of the other runs of an origin, model, chip and engine, with each one known in turn.

    A run's errors are thinned to 20, evenly, so that large groups count no more than their runs.
    """
    groups, result = defaultdict(list), np.full((len(measured), 20), np.nan)
    for index, (run, row) in enumerate(measured):
        groups[origin(row), run.model_name, run.worker.chip, run.worker.engine].append(index)
    for own in (each for each in groups.values() if len(each) > 1):
        runs, each = [measured[index][0] for index in own], []
        ratios, moves = [run.measured for run in runs] / found[own], slopes(runs)
        for at, known in enumerate(runs):
            factors = calibrations(runs, moves, [known], moves[[at]], ratios[[at]])
            each.append(errors(runs, found[own] * factors))
        for place, index in enumerate(own):
            others = np.delete(np.array(each)[:, place], place)
            result[index] = others[np.linspace(0, len(others) - 1, 20).round().astype(int)]
    return result


def within(found, share=50):
    sizes = np.abs(found[~np.isnan(found)])
    return f"{np.percentile(sizes, share):.1%}" if len(sizes) else "-"


def report_errors(measured, found):
    runs, origins = [run for run, _ in measured], np.array([origin(row) for _, row in measured])
    fitted, unseen = errors(runs, predicted(runs, fit_runs(measured))), errors(runs, found)
    after, each = calibrated_errors(measured, found), found / [run.measured for run in runs] - 1
    groups = {name: origins == name for name in sorted(set(origins))}
    print(
        "| Origin | Runs | Fitted | Left out | Nine in ten | One run known | Token | First token |"
    )
    for name, own in (groups | {"All tuned": ~np.isin(origins, UNTUNED)}).items():
        cells = (within(fitted[own]), within(unseen[own]), within(unseen[own], 90))
        cells += (within(after[own]), within(each[own, 2]), within(each[own, 1]))
        print(f"| {name} | {own.sum()} |", " | ".join(cells), "|")


def network_gains(measured, found):
    """Of the rate of a chip, as measured and as predicted."""
    rates = {run.id: (run.measured[0], at[0]) for (run, _), at in zip(measured, found, strict=True)}
    gains = {
        name: np.divide(rates[f"nvlink-or-pcie-{fast}"], rates[f"nvlink-or-pcie-{slow}"])
        for name, fast, slow in (
            ("NVLink over PCIe, tp 2", 3, 5),
            ("NVLink over PCIe, pp 2", 2, 4),
            ("tp 2 x pp 2 over tp 4, with NVLink in pairs", 7, 8),
        )
    }
    for speed in (25, 50):
        each = np.log(list(domain_gains(measured, found, 1 / speed)))
        gains[f"GB200 NVL72 over B200, at {speed} tokens/s a user"] = np.exp(each.mean(axis=0))
    return gains


def domain_gains(measured, found, tpot_s):
    """For each engine, precision and lengths, the best runs that were measured within `tpot_s`."""
    best = defaultdict(dict)
    for (run, row), figures in zip(measured, found, strict=True):
        if row["dataset"] == "inferencex-disagg" and run.measured[2] <= tpot_s:
            own = best[run.framework, run.worker.precision, run.worker.lengths]
            rates = (run.measured[0] / int(row["chips"]), figures[0] / int(row["chips"]))
            own[row["accelerator"]] = max(own.get(row["accelerator"], rates), rates)
    return (
        np.divide(at["GB200"], at["B200"]) for at in best.values() if {"GB200", "B200"} <= set(at)
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    measured = read(arguments.data)
    if arguments.write:
        lines = (f"{json.dumps(k)}: {json.dumps(own)}" for k, own in fit_runs(measured).items())
        path = Path(lightloom.timing.__file__).with_name("serving_fitted.json")
        path.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    else:
        found = left_out(measured)
        report_errors(measured, found)
        print("| Gain | Measured | Left out |")
        for name, (really, unseen) in network_gains(measured, found).items():
            print(f"| {name} | {really:.2f} | {unseen:.2f} |")


if __name__ == "__main__":
    main()
