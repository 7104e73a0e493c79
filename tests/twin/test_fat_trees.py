"""Linear and co-packaged optics, and a circuit core."""

import math

import pytest

from lightloom.records import Job, JobPlan
from lightloom.scenario import Scenario
from lightloom.scenario.setups import set_up
from lightloom.units import DAY_S
from tests.twin.helpers import run, setup_of

# 8 leaves of 4 NICs, each a group of half a server's rails, under a core.
SMALL = {"run.chips": 64, "domains.radix": 16, "domains.rails": 1, "domains.scale_out_gbps": 400}
CIRCUIT = SMALL | {"domains.core": "circuit"}


def b200(optics, core):
    own = {"hgx-b200:domains.optics": optics, "hgx-b200:domains.core": core}
    return set_up(Scenario().changed({"run.chips": 16_384, **own}), "hgx-b200").design


@pytest.mark.parametrize(
    ("optics", "core", "switches", "transceivers", "circuit_switches"),
    # NVIDIA's SuperPOD of 16,384 has 512 leaves, 512 spines, 256 in its core and 49,152 cables.
    [
        ("pluggable", "packet", 1_280, 2 * 49_152, 0),
        ("linear", "packet", 1_280, 2 * 49_152, 0),
        ("copackaged", "packet", 1_280, 16_384, 0),
        ("pluggable", "circuit", 1_024, 2 * 49_152 - 256 * 64, 121),
        ("copackaged", "circuit", 1_024, 16_384, 121),
    ],
)
def test_each_end_of_a_link_has_one_source_of_light(
    optics, core, switches, transceivers, circuit_switches
):
    design, pools = b200(optics, core), switches * (optics == "copackaged")
    counts = {"packet_switch": switches, "transceiver": transceivers, "cable": 49_152}
    counts |= {"circuit_switch": circuit_switches, "laser_module": 4 * pools}
    counts |= {"optical_engine": 8 * pools, "spare_laser": 4 * pools}
    assert {kind: design.count(kind) for kind in counts} == counts
    assert design.unpriced == (optics == "linear")


@pytest.mark.parametrize(("optics", "watts"), [("linear", 8.5), ("copackaged", 5.4)])
def test_the_optics_of_a_switch_draw_what_is_published_for_800_gbps(optics, watts):
    ends = 1_280 * 64 + 16_384 * (optics == "linear")
    saved = b200("pluggable", "packet").watts - b200(optics, "packet").watts
    assert saved / (ends / 2) == pytest.approx(16 - watts, abs=0.05)


def test_a_tree_of_one_switch_has_no_core_to_replace():
    assert setup_of("hgx8", CIRCUIT | {"run.chips": 16}).design.count("circuit_switch") == 0


def test_rings_get_circuits_at_the_start_and_then_run_as_on_packets():
    packet, circuit = (
        run("hgx8", [Job(0, 1_000, 64)], settings=each, control="reactive").makespan_s
        for each in (SMALL, CIRCUIT)
    )
    assert circuit - packet == pytest.approx(0.047)


@pytest.mark.parametrize(("delay_s", "scheduled"), [(1.0, False), (1e-4, True)])
def test_an_all_to_all_is_forwarded_or_scheduled_whichever_is_quicker(delay_s, scheduled):
    def times(settings):
        settings = settings | {"switching.all_to_all_share": 1, "switching.pod_delay": delay_s}
        job = Job(0, 1e4, 64, comm_share=1)
        return run("hgx8", [job], settings=settings, control="reactive").makespan_s

    # Round a ring of 8 groups a byte takes 2 hops on average, where 7 in 8 would take one.
    direct_s = 256e6 * 7 / 8 / 50e9
    expected = 1 + 2 * delay_s / direct_s if scheduled else 2 / (7 / 8)
    assert times(CIRCUIT) / times(SMALL) == pytest.approx(expected, rel=0.01)


def test_experts_that_stay_in_one_group_lose_nothing_to_a_circuit_core():
    job, share = Job(0, 1e4, 64, plan=JobPlan(ep=8)), {"switching.all_to_all_share": 1}
    packet, circuit = (run("hgx8", [job], settings=at | share) for at in (SMALL, CIRCUIT))
    assert circuit.makespan_s == packet.makespan_s


@pytest.mark.parametrize(
    ("settings", "chips", "per_day"),
    [
        (CIRCUIT | {"faults.circuit_switch_rate_per_day": 0.2}, 32, 0.2),
        (CIRCUIT | {"faults.circuit_switch_rate_per_day": 0.2}, 8, 0),
        (SMALL | {"faults.transceiver_rate_per_day": 0.005}, 32, 2 * 32 * 0.005),
        (
            SMALL | {"faults.transceiver_rate_per_day": 0.005, "domains.optics": "copackaged"},
            32,
            0.16,
        ),
        # Each of its four leaves has two engines.
        (
            SMALL | {"faults.optical_engine_rate_per_day": 0.02, "domains.optics": "copackaged"},
            32,
            0.16,
        ),
    ],
)
def test_a_job_is_stopped_by_the_parts_that_it_uses(settings, chips, per_day):
    settings = settings | {"faults.link_repair": "1m"}
    result = run("hgx8", [Job(0, 2_000 * DAY_S, chips, comm_share=0)], settings=settings)
    expected = per_day * result.makespan_s / DAY_S
    assert result.by_size[0].interruptions == pytest.approx(expected, abs=3 * math.sqrt(expected))


def test_between_pods_a_failed_laser_stops_only_a_job_that_is_split():
    settings = {"cluster.pods": 2, "jobs.span_pods": True, "domains.optics": "copackaged"}
    settings |= {"lasers.p": 0.5, "lasers.spares": 0}
    whole, split = (
        run("ocs", [Job(0, 60 * DAY_S, chips, comm_share=0)], settings=settings, control="reactive")
        for chips in (64, 128)
    )
    assert whole.by_size[0].interruptions == 0 < split.by_size[0].interruptions
    assert split.makespan_s < 61 * DAY_S
