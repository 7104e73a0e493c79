import math
from collections import Counter
from itertools import islice, takewhile

import pytest

import lightloom
from lightloom.errors import InputError
from lightloom.fabrics import build_fabric
from lightloom.records import Fault, FaultTrace, Job
from lightloom.seeds import stream
from lightloom.twin.faults import outages
from lightloom.twin.synthetic import random_faults
from tests.support import FABRICS
from tests.twin.helpers import rack_faults, run, setup_of

# Three servers of eight fail together, and one of them again later.
TRACE = FaultTrace(
    [Fault("a", 100, 150), Fault("b", 100, 110), Fault("c", 100, 900), Fault("a", 700, 700)],
    population=8,
    start_s=0,
    end_s=1000,
)


def laid(fabric, racks=2, seed=0, trace=TRACE, until_s=3000, jobs_span_s=(1e9, 2e9)):
    """Outages as (start, end, rack, server in the rack)."""
    setup = setup_of(fabric, {"cluster.racks": racks})
    built = build_fabric(setup.design.scale_up)
    geometry = built.geometry
    endless = outages(trace, setup, built, seed, jobs_span_s)
    return [
        (start_s, end_s, *divmod(part.index, geometry.rack_slots))
        for start_s, end_s, (part,), _ in takewhile(
            lambda outage: outage.start_s < until_s, endless
        )
    ]


@pytest.mark.parametrize("fabric", FABRICS)
def test_every_fabric_sees_the_same_faults_on_its_ordinary_servers(fabric):
    assert [outage for outage in laid(fabric) if outage[3] < 16] == laid("static")


def test_adding_racks_leaves_the_faults_of_the_others_alone():
    assert [outage for outage in laid("photonic", racks=5) if outage[2] < 2] == laid("photonic")


def test_seeds_move_the_faults():
    assert laid("static", seed=1) != laid("static", seed=2)


def test_the_rate_a_server_and_the_bursts_stay_as_recorded():
    found = [outage for outage in laid("static") if outage[0] >= 0]
    copies, laps = 32 // 8, 3
    assert sum(end - start for start, end, *_ in found) == pytest.approx(860 * copies * laps)
    bursts = Counter(Counter(start for start, *_ in found).values())
    assert bursts == {3: copies * laps, 1: copies * laps}


def test_spares_fail_as_often_as_other_servers():
    found = laid("photonic", racks=8, until_s=1000)
    assert sum(start >= 0 and server == 16 for start, _, _, server in found) == len(TRACE.faults)


def test_a_trace_of_this_cluster_keeps_its_clock_and_its_servers():
    trace = rack_faults((5, 100, 300), (9, 600, 650), period_s=1000)
    found = laid("static", racks=1, trace=trace, until_s=1000, jobs_span_s=(200, 800))
    assert found == [(-100, 100, 0, 5), (400, 450, 0, 9), (900, 1100, 0, 5)]


def test_overlapping_faults_take_a_chip_away_once():
    faults = rack_faults((0, 0, 100), (0, 50, 200, 1))
    result = run("switched", [Job(0, 300, 60), Job(0, 10, 60)], faults)
    assert result.ledger_chip_s["broken"] == 4 * 100 + 1 * 100


def test_a_trace_too_short_to_repeat_over_the_jobs_is_refused():
    with pytest.raises(InputError, match="faults in a replay"):
        run("static", [Job(0, 1e9, 1)], rack_faults((0, 0, 1), period_s=2))


def test_synthetic_faults_have_the_rate_and_repair_time_asked_for():
    trace = random_faults(0.01, 3600, stream(0, "test"))
    days = (trace.end_s - trace.start_s) / 86_400
    assert len(trace.faults) / trace.population / days == pytest.approx(0.01, rel=0.01)
    down_s = sum(fault.end_s - fault.start_s for fault in trace.faults)
    assert down_s / len(trace.faults) == pytest.approx(3600, rel=0.05)


@pytest.mark.parametrize(
    ("setting", "parts"),
    # A rack has 128 fibers, of which 48 wrap round through two switch ports each.
    [("faults.fiber_rate_per_day", 128), ("faults.switch_port_rate_per_day", 96)],
)
def test_links_fail_with_no_trace_of_server_faults_and_jobs_checkpoint_for_it(setting, parts):
    settings = {setting: 0.01, "faults.link_repair": "1m", "jobs.comm_share": 0}
    result = run("ocs", [Job(0, 200 * 86_400, 64)], None, 1, settings)
    assert result.faults == pytest.approx(parts * 0.01 * result.makespan_s / 86_400, rel=0.15)
    interval_s = math.sqrt(2 * 60 * 86_400 / (parts * 0.01))
    ledger = result.ledger_chip_s
    assert ledger["checkpoint"] / ledger["useful"] == pytest.approx(60 / interval_s, rel=0.03)


def test_a_job_inside_one_server_makes_no_checkpoint_for_links():
    result = run("ocs", [Job(0, 1e6, 4)], None, 1, {"faults.fiber_rate_per_day": 0.01})
    assert result.faults > 0 == result.ledger_chip_s["checkpoint"]


@pytest.mark.parametrize(("fabric", "share"), [("photonic", 0.3), ("ocs", 0)])
def test_a_share_of_server_faults_leaves_the_interposer_working(fabric, share):
    setups = [
        setup_of(fabric, {"cluster.racks": 8, "faults.interposer_survives": at}) for at in (0, 0.3)
    ]
    built = build_fabric(setups[0].design.scale_up)
    plain, sparing = (list(islice(outages(TRACE, each, built, 0, None), 3000)) for each in setups)
    assert [(*each[:2], each.parts[0].index) for each in sparing] == [
        (*each[:2], each.parts[0].index) for each in plain
    ]
    assert sum(each.parts[0].passes_light for each in sparing) / 3000 == pytest.approx(
        share, abs=0.03
    )


def struck(settings, fabric, watched_chips):
    """A year's outages of servers, each with its ordinary chips, on 576 of them."""
    setup = setup_of(fabric, {"cluster.racks": 9, "faults.server_chips": watched_chips} | settings)
    built = build_fabric(setup.design.scale_up)
    geometry, found = built.geometry, []
    trace = random_faults(0.01, 3600, stream(0, "test"))
    endless = outages(trace, setup, built, 0, None)
    for start_s, end_s, (part,), _ in takewhile(lambda each: each.start_s < 365 * 86_400, endless):
        rack, server = divmod(part.index, geometry.rack_slots)
        if server < geometry.rack_servers:
            first = rack * geometry.rack.chips + server * geometry.server_chips
            found.append((start_s, end_s, set(range(first, first + geometry.server_chips))))
    return found


@pytest.mark.parametrize("watched_chips", [4, 8])
@pytest.mark.parametrize(
    ("fabric", "settings", "server_chips"),
    [
        ("photonic", {}, 4),
        ("domains", {}, 4),
        ("domains", {"domains.chips": 8, "domains.server_chips": 8}, 8),
        ("switched", {"cluster.switched_server_chips": 8}, 8),
        ("ocs", {"cluster.server_shape": "2x2x2"}, 8),
    ],
)
def test_faults_strike_the_same_chips_and_take_the_designs_own_server(
    fabric, settings, server_chips, watched_chips
):
    plain, ours = struck({}, "static", watched_chips), struck(settings, fabric, watched_chips)
    assert len(plain) == pytest.approx(576 / watched_chips * 0.01 * 365, rel=0.15)
    for (*when, chips), (*ours_when, ours_chips) in zip(plain, ours, strict=True):
        assert (when, len(ours_chips)) == (ours_when, server_chips)
        assert chips <= ours_chips


def test_a_job_checkpoints_as_often_whatever_the_size_of_its_servers():
    trace = random_faults(0.001, 1, stream(0, "test"))
    small, large = (
        run("switched", [Job(0, 1e7, 64)], trace, 1, {"cluster.switched_server_chips": chips})
        for chips in (4, 8)
    )
    assert small.ledger_chip_s == pytest.approx(large.ledger_chip_s)


@pytest.mark.parametrize(("faults", "any_fail"), [("none", False), ("synthetic", True)])
def test_links_fail_at_published_rates_only_where_servers_may(faults, any_fail):
    jobs = {"submit": [0], "duration": [1e8], "chips": [1]}
    settings = {"faults.links": True} | ({"synthetic.server_rate_per_day": 0} if any_fail else {})
    result = lightloom.simulate(jobs=jobs, faults=faults, racks=1, fabrics="ocs", settings=settings)
    assert bool(result.runs[0].faults) == any_fail
