"""Every scheduler's makespan over the lower bound, and the default's gap on Taillard's instances.

    python -m benchmarks.schedule_quality DATA
    python -m benchmarks.schedule_quality --largest

DATA holds the folder demand. Nothing is timed, so the figures repeat. It takes some minutes.
`--largest` runs the dense 256-port matrix alone, which takes some minutes more.
"""

import csv
import sys
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from statistics import fmean, geometric_mean

from lightloom.arrays import Floats
from lightloom.formats.demand import read_demand
from lightloom.optics.switching.bounds import lower_bound, port_bound
from lightloom.optics.switching.checker import check_schedule
from lightloom.optics.switching.configurations import lay_out, level
from lightloom.optics.switching.model import Switches, port_sums
from lightloom.optics.switching.plan import ALGORITHMS, DECOMPOSITIONS, DEFAULT_ALGORITHM, plan
from lightloom.optics.switching.traffic import skewed_experts, sparse_flows

DELAYS = (0.001, 0.01, 0.04)
SETUPS = list(product(("all-stop", "per-port"), (1, 4)))
TARGETS = {"all-stop": 1.05, "per-port": 1.01}

Case = tuple[str, str, float, str, int]
"""Family, instance, delay, mode and switches."""
Times = dict[Case, dict[str, float]]


def instances(data: Path) -> Iterator[tuple[str, str, Floats]]:
    """Each is scaled so that its busiest port has a load of 1."""
    found = [
        ("moe", path.stem, read_demand(path).matrices[0])
        for path in sorted((data / "demand/moe").glob("*.csv"))
    ]
    facebook = read_demand(data / "demand/facebook_pod_b.txt").matrices
    found += [("facebook", f"line {at + 1}", facebook[at]) for at in range(0, 2000, 500)]
    found += [("sparse", f"sparse {n}", sparse_flows(n, 1.0, seed=1)) for n in (16, 64, 256)]
    found += [("skewed", f"skewed {n}", skewed_experts(n, 1.0, seed=1)) for n in (16, 64, 128)]
    for family, name, demand in found:
        yield family, name, demand / port_sums(demand).max()


def largest() -> Iterator[tuple[str, str, Floats]]:
    demand = skewed_experts(256, 1.0, seed=1)
    yield "skewed", "skewed 256", demand / port_sums(demand).max()


def ours(work: Floats, switches: Switches) -> dict[str, float]:
    return {
        DEFAULT_ALGORITHM: plan(work, switches).makespan_s,
        "bound": lower_bound(work, switches),
        "plain bound": port_bound(work, switches),
    }


def baselines(work: Floats, delay_s: float) -> Iterator[tuple[Switches, str, float]]:
    """As `plan` runs them, but with one decomposition shared by all four setups."""
    setups = [Switches(delay_s, count, mode) for mode, count in SETUPS]
    for name, decompose in DECOMPOSITIONS.items():
        configurations = decompose(work, delay_s)
        for switches in setups:
            schedule = lay_out(work, level(configurations, switches), switches)
            check_schedule(work, switches, schedule)
            yield switches, name, schedule.makespan_s
    for switches in setups:
        if switches.mode == "per-port":
            yield switches, "sunflow", plan(work, switches, "sunflow").makespan_s


def compare(matrices: Iterator[tuple[str, str, Floats]]) -> Times:
    times: Times = {}
    for (family, name, work), delay_s in product(matrices, DELAYS):
        print(name, delay_s, file=sys.stderr)
        for mode, count in SETUPS:
            times[family, name, delay_s, mode, count] = ours(work, Switches(delay_s, count, mode))
        for switches, algorithm, makespan_s in baselines(work, delay_s):
            times[family, name, delay_s, switches.mode, switches.count][algorithm] = makespan_s
    return times


def report(times: Times) -> bool:
    """Print the tables, and return whether every target is met."""
    met = True
    for mode, count in SETUPS:
        cases = {case: row for case, row in times.items() if case[3:] == (mode, count)}
        print(f"\n{mode}, {count} switches, {len(cases)} cases: geometric mean (worst)")
        for algorithm in ALGORITHMS:
            for bound in ("bound", "plain bound"):
                ratios = [row[algorithm] / row[bound] for row in cases.values() if algorithm in row]
                if ratios:
                    print(
                        f"  {algorithm} / {bound}: {geometric_mean(ratios):.4f} ({max(ratios):.3f})"
                    )
        gaps = {case: row[DEFAULT_ALGORITHM] / row["bound"] for case, row in cases.items()}
        for part in (0, 2):
            for group in dict.fromkeys(case[part] for case in cases):
                ratios = [gap for case, gap in gaps.items() if case[part] == group]
                print(f"  default on {group}: {geometric_mean(ratios):.4f}")
        lead, where = max(
            (row[DEFAULT_ALGORITHM] / row[algorithm], (algorithm, *case[1:3]))
            for case, row in cases.items()
            for algorithm in ALGORITHMS[1:]
            if algorithm in row
        )
        print(f"  default over a baseline, at worst: {lead:.4f} {where} (target: at most 1.01)")
        met &= lead <= 1.01 and geometric_mean(gaps.values()) <= TARGETS[mode]
    return met


def open_shop(data: Path) -> bool:
    folder = data / "demand/open-shop"
    gaps = []
    for row in csv.DictReader((folder / "optima.csv").read_text().splitlines()):
        work = read_demand(folder / f"{row['instance']}.csv").matrices[0]
        gaps.append(plan(work, Switches(0.0), split=False).makespan_s / float(row["optimum"]) - 1)
    print(
        f"\nTaillard, {len(gaps)} instances: mean gap {fmean(gaps):.2%} (target: at most 2%), "
        f"worst {max(gaps):.2%}, {sum(gap < 1e-9 for gap in gaps)} optimal"
    )
    return fmean(gaps) <= 0.02


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    if sys.argv[1] == "--largest":
        sys.exit(not report(compare(largest())))
    folder = Path(sys.argv[1])
    sys.exit(not all([report(compare(instances(folder))), open_shop(folder)]))
