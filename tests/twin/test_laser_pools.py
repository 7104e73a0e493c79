import math
from pathlib import Path

import pytest

from lightloom.records import Job
from lightloom.scenario import Scenario
from lightloom.twin.laser_pools import LaserPools
from tests.support import geometry_of
from tests.twin.helpers import rack_faults, run

STRESS = {"lasers.p": 0.05, "lasers.rho": 0.15, "lasers.window": "100s"}
LASERS_ALONE = {"rings.swing_k": 0, "switching.pod_delay": 0, "switching.server_delay": 0}
STRESS_POINT = Path(__file__).parents[2] / "examples/stress_point.toml"


def stressed(fabric, jobs, faults=None, **settings):
    chosen = STRESS | LASERS_ALONE | {f"lasers.{key}": value for key, value in settings.items()}
    return run(fabric, jobs, faults, settings=chosen, control="reactive")


def test_at_the_stress_point_uncovered_windows_agree_with_lasers_size(cli):
    pool = ("--channels", 32, "--p", 0.05, "--rho", 0.15, "--json")
    shortfall = cli("lasers", "size", *pool, "--spares", 4).json["shortfall"]
    options = ("--fabric", "photonic", "--control", "reactive", "--json")
    answer = cli("simulate", STRESS_POINT, *options).json
    drawn = answer["runs"][0]["laser_windows"]
    assert drawn["pools"] == 12 * (17 + 1)
    assert drawn["windows"] > 50_000
    error = math.sqrt(shortfall * (1 - shortfall) / drawn["windows"])
    assert drawn["uncovered"] / drawn["windows"] == pytest.approx(shortfall, abs=3 * error)

    (more,) = answer["more_spares"]
    assert more["usd"] == 12 * 18 * 19 * 1_500
    assert (more["after"]["spares"], more["before"]["spares"]) == (23, 4)
    assert more["after"]["shortfall"] < 0.01
    assert more["after"]["laser_loss"] < more["before"]["laser_loss"] / 5


@pytest.mark.parametrize(
    ("fabric", "chips", "pools"),
    [
        ("static", 64, 0),
        ("ocs", 4, 0),
        ("ocs", 64, 1),
        ("photonic", 1, 0),
        ("photonic", 4, 1),
        ("photonic", 64, 17),
    ],
)
def test_a_slice_runs_only_while_every_pool_that_it_uses_is_covered(fabric, chips, pools):
    result = stressed(fabric, [Job(0, 100_000, chips)], loss="window")
    lit = 1 - result.ledger_chip_s["lasers"] / chips / result.makespan_s
    # Halley's coverage with 4 spares.
    assert lit == pytest.approx(0.863111**pools, rel=0.1 if pools else 0)


def test_dark_channels_slow_communication_alone():
    # Every laser of a pool fails or none does, so dark channels stop a job as a lost window does.
    assert (
        stressed("photonic", [Job(0, 9_000, 4)], rho=1, p=0.5).makespan_s
        == stressed("photonic", [Job(0, 9_000, 4)], rho=1, p=0.5, loss="window").makespan_s
        > 12_000
    )
    # A quarter of a large pool fails, so 300 s of communication take 400 s.
    result = stressed("photonic", [Job(0, 1000, 4)], rho=0, p=0.25, spares=0, channels=4_096)
    assert result.makespan_s == pytest.approx(1100, abs=5)


def test_a_job_that_stays_in_the_dark_is_abandoned():
    result = stressed("photonic", [Job(0, 1000, 4), Job(0, 1000, 1)], p=1, window="1h")
    assert (result.jobs.finished, result.jobs.abandoned) == (1, 1)
    assert result.ledger_chip_s["lasers"] == pytest.approx(4 * 7 * 86_400)


def test_a_fault_takes_only_the_work_that_was_done_while_lit():
    fault = rack_faults((0, 20_000, 20_001))
    result = stressed("photonic", [Job(0, 30_000, 4)], fault, loss="window")
    assert result.ledger_chip_s["lost_work"] / 4 == pytest.approx(0.863 * 20_000, rel=0.08)


def test_a_stall_is_the_same_whether_read_forward_or_back():
    scenario = Scenario().changed(STRESS | {"cluster.racks": 64})
    pools = LaserPools(scenario, geometry_of(scenario.spec()), 0, 1e4)
    holds = [(3, 0xFF, 0), (9, 0xF0, 0)]
    stall_s, _ = pools.stall_s(holds, 0.3, 1234.5, 7000)
    assert stall_s > 0
    back_s, _ = pools.stall_s(holds, 0.3, 1234.5, math.inf, 1234.5 + 7000 + stall_s)
    assert back_s == pytest.approx(stall_s)


def test_too_many_windows_are_refused_before_any_is_drawn(cli):
    options = ("--racks", 1024, "--set", "lasers.window=1m", "--set", "synthetic.load=0.01")
    outcome = cli("simulate", "--fabric", "photonic", "--control", "reactive", *options)
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert "lasers.window" in outcome.err
