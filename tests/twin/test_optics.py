from dataclasses import replace

import pytest

from lightloom.optics.rings.ring import Ring
from lightloom.optics.rings.scores import time_out_of_lock
from lightloom.optics.rings.traces import training_trace
from lightloom.records import Fault, FaultTrace, Job
from tests.support import FABRICS
from tests.twin.helpers import busy_cluster, run

NO_LOSS = {
    "lasers.p": 0,
    "switching.pod_delay": 0,
    "switching.server_delay": 0,
    "rings.swing_k": 0,
    "hot_spares.share": 0,
}
SHORT_TRACE = {"rings.samples": 2_000, "rings.training_step": "100ms"}
HARSH = SHORT_TRACE | {
    "lasers.p": 0.05,
    "lasers.rho": 0.15,
    "lasers.window": "4h",
    "switching.all_to_all_share": 0.3,
    "hot_spares.share": 0.25,
    "hot_spares.refresh": "20m",
}


def service(result):
    return replace(result, control="ideal", layers={}, laser_windows=None, held=None)


@pytest.mark.parametrize("fabric", FABRICS)
@pytest.mark.parametrize("standby", [0, 0.5])
def test_with_every_optical_loss_at_zero_reactive_equals_ideal(fabric, standby):
    jobs, faults, settings = busy_cluster(seed=1)
    settings |= NO_LOSS | {"switching.all_to_all_share": 0.3, "hot_spares.share": standby}
    ideal, reactive = (run(fabric, jobs, faults, 2, settings, 0, c) for c in ("ideal", "reactive"))
    assert ideal.ledger_chip_s["lost_work"] > 0
    assert service(reactive) == ideal


@pytest.mark.parametrize(
    ("fabric", "entries"),
    [
        ("switched", set()),
        ("static", set()),
        ("ocs", {"switching"}),
        ("photonic", {"lasers", "switching", "rings"}),
    ],
)
def test_a_fabric_pays_only_for_the_parts_that_it_has(fabric, entries):
    ledger = run(fabric, [Job(0, 2_000, 64)], settings=HARSH, control="reactive").ledger_chip_s
    assert {entry for entry in ("lasers", "switching", "rings") if ledger[entry]} == entries


@pytest.mark.parametrize("forecasts", ["learned", "harmful", "silent"])
@pytest.mark.parametrize(("fabric", "seed"), [("ocs", 0), ("photonic", 1), ("photonic", 2)])
def test_the_ledger_adds_up_and_each_layer_stays_within_its_bound(fabric, seed, forecasts):
    jobs, faults, settings = busy_cluster(seed)
    settings |= HARSH | {
        "prediction.forecasts": forecasts,
        "lasers.loss": "window" if seed == 2 else "channels",
    }
    result = run(fabric, jobs, faults, 2, settings, seed, "predictive")
    ledger = result.ledger_chip_s
    assert sum(ledger.values()) == pytest.approx(result.chips * result.makespan_s, rel=1e-9)
    assert min(ledger.values()) >= 0
    for name, layer in result.layers.items():
        assert 0 < layer.loss <= layer.bound, name
        assert layer.loss == ledger.get(name, layer.loss)
        if forecasts == "silent":
            assert layer.loss == pytest.approx(layer.shadow_loss)
    if fabric == "photonic":
        # The credit is 9 samples, of some 80 out of lock.
        assert result.layers["rings"].bound < 1.2 * result.layers["rings"].shadow_loss


def test_ring_loss_is_the_ring_loops_own_and_grows_with_the_slice():
    def unlocked(chips, control):
        result = run("photonic", [Job(0, 1e6, chips)], settings=SHORT_TRACE, control=control)
        stalled_s = result.ledger_chip_s["rings"] / chips
        # Only the 30% of its time that the job spends communicating waits for a link.
        return stalled_s / (0.3 * 1e6 + stalled_s)

    trace = training_trace(2_000, swing_k=20, period_samples=100, jitter=0.02, smoothing_samples=8)
    loop = time_out_of_lock(Ring(), trace, 1e-3)
    assert unlocked(4, "reactive") == pytest.approx(loop.dither, rel=1e-3)
    assert unlocked(4, "predictive") == pytest.approx(loop.guarded, rel=1e-3)
    assert 0 == unlocked(1, "reactive") < loop.guarded < loop.dither < unlocked(64, "reactive")


@pytest.mark.parametrize(
    ("server", "forecasts", "deployed", "guarded"),
    # The one spare of 16 starts on server 8. Harmful forecasts move it until they are found out.
    [(3, "learned", 60, 1), (3, "harmful", 60, 60), (8, "harmful", 0, 1)],
)
def test_the_spare_follows_a_server_that_keeps_failing(server, forecasts, deployed, guarded):
    faults = [
        Fault(f"r0.s{server}", day * 86_400 + 5, day * 86_400 + 9, kind="link") for day in range(60)
    ]
    settings = NO_LOSS | {"hot_spares.share": 1 / 16, "prediction.forecasts": forecasts}
    trace, jobs = FaultTrace(faults, 16, 0, 1e8), [Job(0, 1, 1), Job(60 * 86_400, 1, 1)]
    layer = run("ocs", jobs, trace, 1, settings, control="predictive").layers["hot_spares"]
    assert (layer.shadow_loss, layer.loss) == (deployed, guarded)


def test_a_training_step_that_the_trace_cannot_show_is_refused(cli):
    options = ("--racks", 1, "--fabric", "photonic", "--control", "reactive")
    outcome = cli("simulate", *options, "--set", "rings.training_step=1h")
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert "rings.samples" in outcome.err
