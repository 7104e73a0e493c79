"""The figures that a report adds, against arithmetic and against plain replays."""

from dataclasses import replace

import pytest

from lightloom.records import Fault, FaultTrace, Job
from lightloom.scenario import Scenario
from lightloom.studies import runner as runner_module
from lightloom.studies.efficiency import rate_efficiency
from lightloom.studies.findings import replay_all
from lightloom.studies.measures import try_measures
from lightloom.studies.runner import Runner
from lightloom.studies.sensitivity import more_often, try_assumptions, well_shaped
from lightloom.studies.variants import Variants
from lightloom.twin.faults import FaultRates
from lightloom.twin.replay import Workload, replay
from lightloom.twin.summary import summarize
from lightloom.units import DAY_S, HOUR_S

ONE_SERVER = Workload([Job(0.0, 1_000.0, 4)])
FAULTS = FaultTrace(
    [Fault(f"n{at % 5}", at * HOUR_S, (at + 0.5) * HOUR_S) for at in range(1, 24)], 16, 0.0, DAY_S
)
BUSY = Workload([Job(600.0 * at, 9_000.0, 4 << at % 4) for at in range(60)], FAULTS)


def prepared(workload, **settings):
    """`cluster__racks=2` sets `cluster.racks`."""
    changes = {key.replace("__", "."): value for key, value in settings.items()}
    scenario = Scenario().changed({"cluster.racks": 2, "rings.samples": 2_000} | changes)
    variants = Variants(scenario, workload, Runner())
    return variants, replay_all(variants, None, [], break_even=False).runs


def measures(workload, **settings):
    return {each.name: each for each in try_measures(prepared(workload, **settings)[0])}


def test_turning_ports_wins_back_what_unlit_ports_cost():
    measure = measures(ONE_SERVER)["Turning ports"]
    # On two of six ports, 300 s of communication takes 900 s.
    assert measure.before.goodput == pytest.approx(1_000 / 1_600, rel=1e-3)
    assert measure.before.loss == pytest.approx(600 / 1_600, rel=1e-3)
    assert measure.after.goodput == pytest.approx(1, rel=1e-3)
    assert measure.in_verdict


def test_a_measure_that_is_set_off_is_still_tried_on():
    measure = measures(ONE_SERVER, cluster__turn_ports=False)["Turning ports"]
    assert measure.after.goodput > measure.before.goodput
    assert not measure.in_verdict


def test_spares_are_priced_with_their_measures():
    found = measures(ONE_SERVER)
    # A spare a rack: 4 chips, and 4 fibers to each of 16 servers.
    assert found["Repair in place"].usd == 2 * (4 * 15_000 + 64 * 50)
    # A pool for each of 17 servers, and one for the rack.
    assert found["More laser spares"].usd == 2 * 18 * 4 * 1_500
    assert "Early swaps" not in found


def test_each_side_of_a_measure_is_a_replay_with_that_one_change():
    settings = {"run__controls": "predictive", "early_swaps__servers": 2, "run__seeds": 2}
    settings |= {"hot_spares__refresh": "1h", "early_swaps__credit": "10h"}
    variants, _ = prepared(BUSY, run__fabrics="photonic", **settings)
    found = {each.name: each for each in try_measures(variants)}

    def goodput(control, changes):
        scenario = variants.scenario.changed(changes)
        return sum(replay(scenario, BUSY, "photonic", control, seed).goodput for seed in (0, 1)) / 2

    as_set, no_swaps = goodput("predictive", {}), goodput("predictive", {"early_swaps.servers": 0})
    bare = {"cluster.repair_in_place": False, "cluster.spare_servers": 0}
    expected = {
        "Stitching": (goodput("predictive", {"cluster.stitch": False}), as_set),
        "Repair in place": (goodput("predictive", bare), as_set),
        "Prediction": (goodput("reactive", {}), no_swaps),
        "Early swaps": (no_swaps, as_set),
    }
    for name, (before, after) in expected.items():
        assert before != after, name
        sides = found[name].before.goodput, found[name].after.goodput
        assert sides == pytest.approx((before, after)), name


def test_more_laser_spares_end_dark_channels_at_the_stress_point():
    stress = {"lasers__p": 0.05, "lasers__rho": 0.15, "lasers__window": "1h"}
    measure = measures(BUSY, lasers__more_spares=28, **stress)["More laser spares"]
    assert measure.before.loss > 0.01
    assert measure.after.loss < measure.before.loss / 10


def test_ocs_has_only_the_optical_measures_and_static_has_none():
    assert list(measures(BUSY, run__fabrics="ocs")) == [
        "Prediction",
        "More laser spares",
        "Early swaps",
    ]
    assert measures(BUSY, run__fabrics="static,switched") == {}


def test_no_replay_is_made_twice(monkeypatch):
    variants, known = prepared(BUSY, run__controls="ideal,reactive,predictive")
    made = [(variants.scenario, BUSY, run.fabric, run.control, run.seed) for run in known]

    def counted(*arguments):
        assert arguments[:5] not in made
        made.append(arguments[:5])
        return replay(*arguments)

    monkeypatch.setattr(runner_module, "replay", counted)
    try_measures(variants)
    try_assumptions(variants)
    assert len(made) == variants.runner.made <= len(known) + 36


def test_every_case_equals_a_fresh_replay_even_where_one_was_reused():
    variants, _ = prepared(BUSY, run__controls="reactive", run__seed=3)
    cases = try_assumptions(variants)
    expected = {
        "as set": ({}, FAULTS),
        "comm_share 0.1": ({"jobs.comm_share": 0.1}, FAULTS),
        "comm_share 0.5": ({"jobs.comm_share": 0.5}, FAULTS),
        "all-to-all share 0.5": ({"switching.all_to_all_share": 0.5}, FAULTS),
        "1 rack": ({"cluster.racks": 1}, FAULTS),
        "3 racks": ({"cluster.racks": 3}, FAULTS),
        "no faults": ({}, None),
        "3 times the faults": ({}, more_often(FAULTS, 3)),
        "faults of 8-chip servers": ({"faults.server_chips": 8}, FAULTS),
        "10 times lasers.p": ({"lasers.p": 0.008}, FAULTS),
    }
    assert list(cases) == list(expected)
    for name, (changes, faults) in expected.items():
        scenario, workload = variants.scenario.changed(changes), replace(BUSY, faults=faults)
        for summary in summarize(cases[name]):
            run = replay(scenario, workload, summary.fabric, "reactive", 3)
            assert summary.goodput.mean == pytest.approx(run.goodput), (name, summary.fabric)


def test_more_faults_keep_their_repair_times():
    tripled = more_often(FAULTS, 3)
    assert FaultRates(tripled, Scenario().faults, Scenario().build()).server_per_s == pytest.approx(
        3 * 23 / 16 / DAY_S
    )
    assert [fault.end_s - fault.start_s for fault in tripled.faults] == pytest.approx([1_800] * 23)


def test_long_thin_tori_are_not_well_shaped():
    assert well_shaped(40) == [1, 2, 4, 8, 12, 16, 18, 24, 27, 32, 36]


def test_a_static_torus_is_resized_to_a_box_when_jobs_span_racks():
    variants, _ = prepared(Workload([Job(0.0, 100.0, 128)]), cluster__racks=12)
    names = list(try_assumptions(variants))
    assert [name for name in names if "racks" in name] == ["8 racks", "18 racks"]


def test_a_case_that_cannot_be_built_is_a_warning_and_loses_no_other():
    variants, _ = prepared(ONE_SERVER, cluster__switch_ports=4)
    names = list(try_assumptions(variants))
    assert "3 racks" not in names
    assert "synthetic faults" in names
    (warning,) = variants.warnings
    assert "3 racks" in warning


def test_training_per_dollar_and_megawatt_match_arithmetic():
    free = {"costs__fiber_usd": 0, "costs__switch_port_usd": 0, "costs__switch_port_w": 0}
    free |= {"costs__transceiver_usd": 0, "costs__w_per_gbps": 0, "lasers__spare_usd": 0}
    variants, _ = prepared(ONE_SERVER, run__fabrics="static,photonic", **free)
    static, photonic = rate_efficiency(variants)

    def close(value):
        return pytest.approx(value, rel=2e-3)

    # Both do 4,000 chip-seconds, and static takes 1,600 s. They have 128 and 136 chips.
    assert static.as_replayed.per_megawatt == close(2.5 / (128 * 400e-6))
    assert photonic.as_replayed.per_million_usd == close(2.5 / (136 * 0.015))
    assert static.as_replayed.photonic_premium.usd == close(-8 * 15_000 / 34)
    # The spares earn nothing, and photonic does 1.6 times the work.
    assert (static.kept_busy.chips, photonic.kept_busy.chips) == close((80, 128))
    assert static.kept_busy.photonic_premium.watts == close((1.6 * 128 - 136) * 400 / 34)
