"""Halley's machine in the twin: what it is worth, why, and what it costs to simulate.

    python -m benchmarks.copackaged table    the designs of examples/halley.toml, tuned and measured
    python -m benchmarks.copackaged cpu      a co-packaged replay's CPU time over a pluggable one's
    python -m benchmarks.copackaged split    the gain of `reproduce`, on more seeds

All are on `hgx-b200` at 16,384 chips, with the synthetic LLM mix and synthetic faults.
"""

import sys
from dataclasses import fields, replace
from pathlib import Path

from benchmarks.prediction import synthetic_faults
from benchmarks.replay import cold
from lightloom.api.scenario import resolve_scenario
from lightloom.api.workload import for_replays, load_workload
from lightloom.scenario import Control, Scenario
from lightloom.scenario.setups import recording_of, set_up, set_up_all
from lightloom.studies.capacity import Bench, work_for
from lightloom.studies.claims.halley_machine import CHIPS, PRODUCT, RATES, STRESS, split
from lightloom.studies.paired import Estimate, estimate, ratio
from lightloom.studies.ranking import Ranker
from lightloom.studies.runner import Runner
from lightloom.studies.worth import premium
from lightloom.twin.capacity import Periods
from lightloom.twin.replay import replay
from lightloom.twin.synthetic import llm_jobs
from lightloom.twin.workload import Workload
from lightloom.units import DAY_S

MOST_CPU = 1.5
EXAMPLE = Path(__file__).parents[1] / "examples/halley.toml"
SEEDS, PERIODS = range(8), Periods(5 * DAY_S, 15 * DAY_S)


def shown(figure: Estimate, form: str) -> str:
    return f"{figure.mean:{form}} ({figure.low:{form}} to {figure.high:{form}})"


def table() -> bool:
    """As `compare` measures them, but over fewer days, and with no search for conditions."""
    usual = for_replays(resolve_scenario(EXAMPLE, {}), {}, compares=True)
    names = [PRODUCT, *(each.name for each in usual.compare.designs)]
    setups = set_up_all(usual, names)
    workload = load_workload(usual, setups, recording_of(usual), {}, llm=True).workload
    bench = Bench(
        replace(work_for(usual, workload, setups), periods=PERIODS), "predictive", Runner()
    )
    for scenario in (usual, usual.changed(STRESS)):
        print(f"lasers.p = {scenario.lasers.p}, lasers.rho = {scenario.lasers.rho}")
        sold = None
        for each in map(Ranker(names, bench, 2).tuned, set_up_all(scenario, names)):
            bench.replay([(each, len(SEEDS))])
            sold, design = sold or each, each.setup.design
            work = ratio(each.capacities, sold.capacities).over(
                design.watts / sold.setup.design.watts
            )
            spares = design.count("laser_module") and each.setup.scenario.lasers.spares
            cost = shown(each.cost_over(sold), ".3f")
            if design.unpriced:
                cost = f"the same at ${shown(premium(each, sold, 0.95), ',.0f')} a transceiver"
            print(
                f"  {each.name}: ${design.usd / 1e6:.0f} million, {design.watts / 1e6:.2f} MW, "
                f"{spares} spare lasers; capacity a megawatt "
                f"{shown(estimate(each.capacities).over(design.watts / 1e6), '.1f')}, "
                f"which is {shown(work, '.3f')} of pluggable's; cost {cost}",
                flush=True,
            )
    return True


def replayed(settings: dict[str, object], control: Control) -> None:
    scenario = Scenario().changed({"run.chips": CHIPS, "faults.links": True})
    sold = set_up(scenario, PRODUCT)
    jobs = llm_jobs(scenario.synthetic.model_copy(update={"jobs": 20_000}), CHIPS, 1).jobs
    replay(sold.changed(settings), Workload(jobs, sold, synthetic_faults(0)), control)


def cpu() -> bool:
    """Steering slows both replays alike, so `reactive` is the harder test."""
    copackaged: dict[str, object] = {"domains.optics": "copackaged"}
    ratios = []
    for control in ("reactive", "predictive"):
        pluggable_s = cold(replayed, {}, control)[0]
        for name, settings in (
            ("co-packaged", copackaged),
            ("with a circuit core", copackaged | {"domains.core": "circuit"}),
            ("at the stress point", copackaged | STRESS),
        ):
            ratios.append(cold(replayed, settings, control)[0] / pluggable_s)
            print(f"{control}, {name}: {ratios[-1]:.2f} times {pluggable_s:.1f} s", flush=True)
    print(f"target: at most {MOST_CPU}")
    return max(ratios) <= MOST_CPU


def gains() -> bool:
    for rates in RATES:
        print(rates)
        found = split(rates, SEEDS)
        for cause in (each.name for each in fields(found)):
            times = getattr(found, cause)
            print(
                f"  {cause}:",
                f"{times:.4f}" if cause == "power" else shown(times, ".4f"),
                flush=True,
            )
    return True


if __name__ == "__main__":
    chosen = {"table": table, "cpu": cpu, "split": gains}.get(" ".join(sys.argv[1:]))
    sys.exit(int(not chosen()) if chosen else __doc__)
