"""A small comparison in which chance matters, and how often its verdict holds. See also
benchmarks/intervals.py."""

from lightloom.api.workload import load_workload
from lightloom.scenario import Scenario
from lightloom.scenario.setups import recording_of, set_up_all
from lightloom.studies.capacity import Bench, work_for
from lightloom.studies.comparing import study
from lightloom.studies.purchase import purchase_of
from lightloom.studies.ranking import Ranker

SCENARIO = Scenario().changed(
    {
        "faults.file": "synthetic",
        "cluster.racks": 2,
        "cluster.spare_servers": 0,
        "cluster.stitch": False,
        "cluster.repair_in_place": False,
        "synthetic.jobs": 200,
        "synthetic.median_duration": "1d",
        "synthetic.duration_sigma": 0.5,
        "synthetic.server_rate_per_day": 0.004,
        "synthetic.server_repair": "2d",
        "compare.precision": 0.02,
    }
)
SETUPS = set_up_all(SCENARIO, ["ocs"])
LOADED = load_workload(SCENARIO, SETUPS, recording_of(SCENARIO), {})
WORK = work_for(SCENARIO, LOADED.workload, SETUPS)
OTHER_LUCK = 10**9


def compared(runner, first_seed, names, seeds=None):
    """`twin` is `ocs` with other random numbers."""
    twin = {"name": "twin", "base": "ocs", "run.seed": first_seed + OTHER_LUCK}
    scenario = SCENARIO.changed({"run.seed": first_seed, "compare.designs": [twin]})
    done = study(scenario, Ranker(names, Bench(WORK, "ideal", runner), seeds))
    return purchase_of(done, [], LOADED.inputs)


def figures(answer):
    ocs, photonic = answer.designs
    return {
        "capacity of ocs": ocs.capacity_chips,
        "cost of photonic": photonic.usd_per_chip_hour,
        "cost of photonic over ocs": photonic.cost_over_leader,
        "premium": answer.premiums[0].usd,
    }


def held(runner, truth, repeats):
    """For each figure, the share of repeats whose interval holds its value in `truth`."""
    answers = [compared(runner, 10_000 + 100 * n, ("ocs", "photonic")) for n in range(repeats)]
    return {
        name: sum(at.low <= value.mean <= at.high for at in found) / repeats
        for name, value in figures(truth).items()
        for found in [[figures(answer)[name] for answer in answers]]
    }


def too_close(runner, repeats):
    answers = (compared(runner, 10_000 + 100 * n, ("ocs", "twin")) for n in range(repeats))
    return sum(answer.best is None for answer in answers) / repeats
