"""Links that fail, degrade and flap, and what the watch makes of them in a replay."""

import math
from dataclasses import replace

import pytest

from lightloom.records import Fault, FaultTrace, Job
from lightloom.scenario.migration import as_version_1, from_version_1
from lightloom.studies.sweep import digest_of
from lightloom.twin.replay import replay
from lightloom.units import DAY_S, HOUR_S
from tests.twin.helpers import busy_cluster, given, run

PLAIN = {"jobs.comm_share": 0, "hot_spares.share": 0}
DESIGNS = ["switched", "static", "ocs", "photonic", "hgx8", "nvl72"]
WARNED = PLAIN | {"faults.warning_share": 1, "faults.warning": "5d", "watch.job_chips": 4_096}


def log_of(*faults, population=16):
    return FaultTrace(list(faults), population, 0.0, 1e9)


def logged(design, jobs, faults, settings, control):
    steps = []
    return replay(*given(design, jobs, faults, settings), control, log=steps), steps


def stops(result):
    return sum(row.interruptions for row in result.by_size)


@pytest.mark.parametrize("control", ["ideal", "reactive", "predictive"])
@pytest.mark.parametrize(
    ("kind", "share", "restart_s"),
    [("link", 1, 60), ("link", 0, 300), ("gpu", 1, 300), ("other", 1, 300), (None, 1, 300)],
)
def test_a_standby_module_helps_only_with_a_modules_fault(kind, share, restart_s, control):
    faults = log_of(Fault("r0.s0", 100, 1e6, kind=kind))
    settings = PLAIN | {"hot_spares.share": share}
    result = run("photonic", [Job(0, 1000, 4)], faults, 1, settings, control=control)
    assert result.ledger_chip_s["recovery"] / 4 == pytest.approx(restart_s + 1.2)
    assert any(result.use.down_chips) == (restart_s == 300)


@pytest.mark.parametrize(("part", "helped"), [("transceiver", True), ("switch_port", False)])
def test_a_standby_module_takes_over_from_a_transceiver_and_not_from_a_port(part, helped):
    def result(share):
        settings = PLAIN | {"hot_spares.share": share, f"faults.{part}_rate_per_day": 0.002}
        return run("ocs", [Job(0, 60 * DAY_S, 64)], None, 1, settings)

    bare, covered = result(0), result(1)
    assert stops(bare) > 3
    if helped:
        assert covered.ledger_chip_s["recovery"] == pytest.approx(64 * 61.2 * stops(covered))
    else:
        assert covered.ledger_chip_s == bare.ledger_chip_s


def test_by_size_counts_the_faults_that_stopped_each_class_of_job():
    faults = log_of(Fault("r0.s0", 100, 200), Fault("r0.s3", 2_000, 2_100))
    result = run("ocs", [Job(0, 5_000, 64), Job(9e4, 1, 3), Job(9e4, 1, 4)], faults, 1, PLAIN)
    rows = [(row.chips, row.jobs, row.interruptions) for row in result.by_size]
    assert rows == [(4, 2, 0), (64, 1, 2)]


def test_links_flap_at_the_rate_set_and_each_flap_stops_the_job():
    settings = PLAIN | {"faults.flap_rate_per_day": 0.05, "jobs.max_restarts": 1_000}
    result = run("hgx8", [Job(0, 300 * DAY_S, 64)], None, 1, settings)
    expected = 64 * 0.05 * result.makespan_s / DAY_S
    # Bursts of a geometric five have nine times the variance of single flaps.
    assert abs(result.faults - expected) < 3 * math.sqrt(9 * expected)
    assert stops(result) == result.faults and not any(result.use.down_chips)
    assert not stops(run("hgx8", [Job(0, 30 * DAY_S, 8)] * 8, None, 1, settings))


def test_thresholds_move_a_job_off_a_link_that_flaps_on_ocs_and_leave_it_on_domains():
    settings = PLAIN | {"faults.flap_rate_per_day": 5e-4, "watch.job_chips": 4_096}
    jobs = [Job(0, 300 * DAY_S, 128)]
    for design, saves in (("ocs", True), ("hgx8", False)):
        ideal, held = (run(design, jobs, None, 4, settings, 0, c) for c in ("ideal", "reactive"))
        assert ideal.held is None and held.held.holds > 2
        assert stops(held) < 0.6 * stops(ideal) if saves else stops(held) == stops(ideal)


@pytest.mark.parametrize("design", ["ocs", "photonic"])
def test_a_link_that_degrades_is_drained_before_it_fails(design):
    faults = log_of(Fault("r0.s0", 20 * DAY_S, 20.1 * DAY_S, kind="link"), population=64)
    jobs, settings = [Job(0, 30 * DAY_S, 64)], WARNED | {"cluster.racks": 4, "watch.budget": 0.1}
    settings["lasers.p"] = 0
    since_s = {}
    for control in ("reactive", "predictive"):
        result, steps = logged(design, jobs, faults, settings, control)
        assert (stops(result), result.held.faults) == (0, 1)
        assert result.ledger_chip_s["lost_work"] == 0 < result.ledger_chip_s["recovery"]
        assert all(lane.time <= step.now_s for step in steps for lane in step.lanes)
        ended = [each for step in steps for each in step.turn.ended if each[0].host == "r0.s0"]
        ((hold, end_s),) = ended
        assert end_s == pytest.approx(20.1 * DAY_S), "the new module ends the hold"
        since_s[control] = hold.since_s
    assert since_s["predictive"] < since_s["reactive"] < 20 * DAY_S
    sudden = settings | {"faults.warning_share": 0}
    assert stops(logged(design, jobs, faults, sudden, "predictive")[0]) == 1


def test_on_domains_a_held_host_keeps_its_job_and_gets_no_new_one():
    faults = log_of(Fault("r0.s0", 20 * DAY_S, 21 * DAY_S, kind="link"))
    stays = run("hgx8", [Job(0, 30 * DAY_S, 32)], faults, 1, WARNED, 0, "reactive")
    assert (stops(stays), stays.held.faults) == (1, 1)
    late = [Job(0, 1, 1), Job(20 * DAY_S - 60, DAY_S, 32)]
    ideal, held = (run("hgx8", late, faults, 1, WARNED, 0, c) for c in ("ideal", "reactive"))
    assert (stops(ideal), stops(held)) == (1, 0)


def test_the_share_of_failures_that_warn_is_as_set_and_as_many_links_recover():
    settings = PLAIN | {"faults.warning_share": 0.3, "faults.nic_rate_per_day": 0.002}
    settings |= {"cluster.racks": 64, "faults.warning": "6h", "watch.budget": 1}
    result, steps = logged(
        "hgx8", [Job(0, 1, 1), Job(40 * DAY_S, 1, 1)], None, settings, "reactive"
    )
    ill = {(at.host, at.port) for step in steps for at in step.lanes if at.pre_fec_ber > 1e-8}
    recovered = sum(port.endswith("b") for _, port in ill)
    error = math.sqrt(0.21 / result.faults)
    assert (len(ill) - recovered) / result.faults == pytest.approx(0.3, abs=3 * error)
    assert 0.75 < recovered / (len(ill) - recovered) <= 1.1


@pytest.mark.parametrize("part", ["nic", "packet_switch"])
def test_the_network_between_pods_stops_only_jobs_that_span_them(part):
    settings = PLAIN | {"cluster.pods": 2, "jobs.span_pods": True}
    settings[f"faults.{part}_rate_per_day"] = 0.01 if part == "nic" else 0.3
    across = run("ocs", [Job(0, 60 * DAY_S, 128)], None, 1, settings)
    assert stops(across) == across.faults > 5 and across.ledger_chip_s["checkpoint"]
    inside = run("ocs", [Job(0, 60 * DAY_S, 64)] * 2, None, 1, settings)
    assert inside.faults > 5 and not stops(inside)


@pytest.mark.parametrize("design", ["switched", "ocs", "hgx8"])
def test_prediction_keeps_large_jobs_off_a_server_that_keeps_failing(design):
    faults = log_of(*(Fault("r0.s1", (n + 0.2) * DAY_S, (n + 0.3) * DAY_S) for n in range(30)))
    faults = replace(faults, population=64)
    jobs = [Job(day * DAY_S, 8 * HOUR_S, 128) for day in range(30)]

    def stopped(control, forecasts="learned"):
        settings = PLAIN | {"prediction.forecasts": forecasts}
        return stops(run(design, jobs, faults, 4, settings, 0, control))

    assert stopped("predictive") == 1
    assert stopped("reactive") == stopped("predictive", "silent") >= 15


@pytest.mark.parametrize("forecasts", ["learned", "harmful"])
@pytest.mark.parametrize("design", DESIGNS)
def test_with_holds_every_chip_second_is_booked_and_the_budget_kept(design, forecasts):
    jobs, faults, settings = busy_cluster(seed=3)
    faults = replace(faults, faults=[replace(at, kind="link") for at in faults.faults])
    settings |= WARNED | {"faults.warning": "1h", "faults.flap_rate_per_day": 0.05}
    settings |= {"cluster.racks": 2, "prediction.forecasts": forecasts, "watch.probation": "2h"}
    result, steps = logged(design, jobs, faults, settings | {"watch.budget": 0.1}, "predictive")
    assert min(result.ledger_chip_s.values()) >= 0 < result.held.holds
    held, servers = 0, result.chips / (8 if design == "hgx8" else 4)
    for step in steps:
        held += len(step.turn.started) - len(step.turn.ended)
        assert 0 <= held <= 0.1 * servers


def test_early_swaps_of_version_1_open_and_keep_the_names_of_their_sweeps():
    scenario = from_version_1({"early_swaps.servers": 4, "early_swaps.credit": "1h"}, "old.toml")
    assert as_version_1(scenario) == {"early_swaps.servers": "4", "early_swaps.credit": "3600.0"}


def test_a_sweep_tells_apart_logs_that_differ_only_in_their_links_faults():
    def digest(kind):
        return digest_of(given("ocs", [Job(0, 1, 1)], log_of(Fault("a", 1, 2, kind=kind)))[1])

    assert digest(None) == digest("gpu") == digest("link").split()[0] != digest("link")
