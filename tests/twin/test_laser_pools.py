import math

import pytest
from scipy.stats import betabinom

from lightloom.records import Job
from lightloom.units import DAY_S
from tests.twin.helpers import rack_faults, run

STRESS = {"lasers.p": 0.05, "lasers.rho": 0.15}
LASERS_ALONE = {"rings.swing_k": 0, "switching.pod_delay": 0, "switching.server_delay": 0}
COPACKAGED = {"run.chips": 256, "domains.optics": "copackaged", "domains.scale_out_gbps": 400}
YEAR_JOB = [Job(0, 360 * DAY_S, 128)]


def stressed(design, jobs, control="reactive", seed=0, settings=None, **lasers):
    chosen = STRESS | LASERS_ALONE | {f"lasers.{key}": value for key, value in lasers.items()}
    chosen |= (COPACKAGED if design == "hgx8" else {}) | (settings or {})
    return run(design, jobs, settings=chosen, control=control, seed=seed)


def stops(result):
    return sum(size.interruptions for size in result.by_size)


@pytest.mark.parametrize(("design", "pools"), [("photonic", 17), ("hgx8", 8 + 4)])
def test_the_share_of_short_windows_agrees_with_lasers_size(cli, design, pools):
    pool = ("--channels", 32, "--p", 0.05, "--rho", 0.15, "--json")
    shortfall = cli("lasers", "size", *pool, "--spares", 4).json["shortfall"]
    jobs = [Job(0, 1, 1), Job(300 * DAY_S - 2, 1, 1)]
    drawn = stressed(design, jobs, window="1d").laser_windows
    assert (drawn.pools, drawn.windows) == (pools, pytest.approx(300 * pools, abs=pools))
    error = math.sqrt(shortfall * (1 - shortfall) / drawn.windows)
    assert drawn.uncovered / drawn.windows == pytest.approx(shortfall, abs=3 * error)


@pytest.mark.parametrize(
    ("design", "chips", "lasers"),
    # A laser of a switch lights two ports, and one server's job uses no switch.
    [("ocs", 64, 0), ("photonic", 1, 0), ("photonic", 8, 64), ("hgx8", 8, 0), ("hgx8", 128, 64)],
)
def test_each_laser_that_a_job_uses_stops_it_when_it_fails(design, chips, lasers):
    result = stressed(design, [Job(0, 900 * DAY_S, chips)], rho=0, spares=16)
    expected = lasers * 0.05 * result.makespan_s / (30 * DAY_S)
    assert stops(result) == pytest.approx(expected, abs=3 * math.sqrt(expected))
    assert bool(result.ledger_chip_s["lasers"]) == bool(lasers)
    assert result.ledger_chip_s["lost_work"] == 0


def test_chips_are_down_for_as_long_as_their_channels_are_dark():
    jobs = [Job(0, 1, 1), Job(400 * DAY_S, 1, 1)]
    result = stressed("photonic", jobs, window="1d", channels=4, spares=1, p=0.2)
    # A laser has failed by a share t of the window with t times the window's severity.
    a, b = 0.2 * 0.85 / 0.15, 0.8 * 0.85 / 0.15
    dark = sum(betabinom.pmf(n, 5, a, b) * n * (n - 1) / 2 / (n + 1) for n in range(2, 6))
    down = result.use.down_chips
    assert sum(down) / len(down) == pytest.approx(17 * dark, rel=0.1)


def test_a_job_whose_lasers_never_last_until_its_checkpoint_is_abandoned():
    result = stressed("photonic", [Job(0, 1e6, 4)], p=1, spares=0, window="1m", channels=1)
    assert (result.jobs.finished, result.jobs.abandoned) == (0, 1)


def test_a_pool_with_too_few_spare_lasers_keeps_a_job_on_every_chip_from_running():
    jobs, patient = [Job(0, 90 * DAY_S, 256, comm_share=0)], {"jobs.max_wait": "60d"}
    few, many = (stressed("hgx8", jobs, settings=patient, spares=n) for n in (0, 64))
    assert (few.jobs.abandoned, many.jobs.finished) == (1, 1)
    assert many.makespan_s < 93 * DAY_S


@pytest.mark.parametrize("forecasts", ["learned", "harmful", "silent"])
def test_only_a_true_warning_saves_work_and_a_false_one_stays_within_the_bound(forecasts):
    settings = {"faults.warning_share": 1, "prediction.forecasts": forecasts}
    reactive, predictive = (
        stressed("hgx8", YEAR_JOB, control, settings=settings, spares=23)
        for control in ("reactive", "predictive")
    )
    layer = predictive.layers["spare_lasers"]
    assert layer.loss <= layer.bound
    if forecasts == "learned":
        assert stops(predictive) < stops(reactive) / 3
        assert predictive.makespan_s < reactive.makespan_s
    else:
        assert stops(predictive) == pytest.approx(stops(reactive), rel=0.3)
        assert (layer.loss > layer.shadow_loss) == (forecasts == "harmful")


def test_with_no_faults_lasers_fail_only_if_their_rate_is_given():
    def windows(faults, settings):
        return run("photonic", [Job(0, 9, 4)], faults, 1, settings, 0, "reactive").laser_windows

    assert windows(None, {}) is None
    assert windows(None, {"lasers.p": 0.01}) and windows(rack_faults((0, 5, 6)), {})


def test_too_many_windows_are_refused_before_any_is_drawn(cli):
    options = ("--racks", 256, "--set", "lasers.window=1m", "--set", "synthetic.load=0.01")
    outcome = cli("simulate", "--fabric", "photonic", "--control", "reactive", *options)
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert "lasers.window" in outcome.err
