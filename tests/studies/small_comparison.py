"""A small comparison in which chance matters, and how often its verdict holds. See also
benchmarks/intervals.py."""

from lightloom.api.workload import load_workload
from lightloom.scenario import Scenario
from lightloom.studies.contest import hold_contest
from lightloom.studies.designs import choose_designs
from lightloom.studies.purchase import purchase_of, work_for

SCENARIO = Scenario().changed(
    {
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
LOADED = load_workload(SCENARIO)
OTHER_LUCK = 10**9


def compared(runner, first_seed, names, seeds=None):
    """`twin` is `ocs` with other random numbers."""
    twin = {"name": "twin", "base": "ocs", "run.seed": first_seed + OTHER_LUCK}
    scenario = SCENARIO.changed({"run.seed": first_seed, "compare.designs": [twin]})
    designs = choose_designs(scenario, names, None)
    work = work_for(scenario, LOADED.workload, designs)
    contest = hold_contest(scenario, designs, work, "ideal", seeds, runner)
    return purchase_of(contest, scenario, LOADED.inputs, None)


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
