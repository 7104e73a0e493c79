import math
from dataclasses import replace

import pytest
from scipy.stats import binom

import lightloom
from lightloom.control.audit import audit
from lightloom.control.controller import Controller
from lightloom.control.events import Allocate, PartDown
from lightloom.errors import InputError
from lightloom.machine.parts import Part, parse_part
from lightloom.machine.shapes import request_of
from lightloom.records import Job, JobPlan
from lightloom.studies.claims import llama3
from lightloom.twin.clock import Twin
from tests.twin.helpers import busy_cluster, given, run, setup_of

HGX = {"domains.chips": 8, "domains.server_chips": 8}
LLM = {"jobs.profile": "llm"}


def cluster(racks, **settings):
    changes = {f"domains.{key}": value for key, value in settings.items()}
    return Controller(setup_of("domains", {"cluster.racks": racks, **changes}).design.scale_up)


def domains_of(controller, name, chips):
    decision = controller.handle(Allocate(name, controller.request_for(chips)))
    assert audit(controller) == []
    size = controller.geometry.domain_chips
    return sorted({chip // size for _, got in decision.changes for chip in got.placement.chips()})


@pytest.mark.parametrize(
    ("racks", "domain", "chips"),
    [(1, 72, 72), (9, 72, 576), (64, 72, 4_104), (2, 8, 128), (1, 24, 72), (5, 384, 384)],
)
def test_it_has_the_chips_of_the_racks_rounded_up_to_whole_domains(racks, domain, chips):
    assert run("domains", [Job(0, 1, 1)], None, racks, {"domains.chips": domain}).chips == chips


@pytest.mark.parametrize("timing", [{}, LLM])
def test_only_a_job_across_domains_feels_the_outer_network(timing):
    def makespans_s(chips):
        networks = [(800, 1), (100, 1), (100, 4)]
        return [
            run("domains", [Job(0, 1_000, chips)], None, 4, timing | settings).makespan_s
            for gbps, ratio in networks
            for settings in [{"domains.scale_out_gbps": gbps, "domains.oversubscription": ratio}]
        ]

    assert makespans_s(64) == [pytest.approx(1_000)] * 3
    fast, slow, thin = makespans_s(256)
    assert fast < slow < thin


def test_an_allreduce_over_two_servers_by_hand():
    # In one port's time: 7/8 over six ports inside, and half of an eighth over a quarter outside.
    full, inside, outside = 15 / 16 / 6, 7 / 8 / 6, 1 / 2 / 8 / 0.25
    slowdown = (outside + (inside + outside)) / 2 / full
    result = run("domains", [Job(0, 1_000, 16)], None, 1, HGX | {"domains.scale_out_gbps": 100})
    assert result.makespan_s == pytest.approx(700 + 300 * slowdown, rel=1e-3)


def test_half_the_bandwidth_inside_a_domain_doubles_its_communication():
    result = run("domains", [Job(0, 1_000, 16)], None, 1, {"domains.scale_up_gbps": 1_200})
    assert result.makespan_s == pytest.approx(700 + 2 * 300, rel=1e-3)


@pytest.mark.parametrize("timing", [{}, LLM])
def test_with_equal_tiers_and_no_link_faults_it_is_switched(timing):
    jobs, faults, _ = busy_cluster(1)
    settings = timing | {"domains.chips": 8, "domains.scale_out_gbps": 2_400}
    ours, ideal = (run(fabric, jobs, faults, 4, settings) for fabric in ("domains", "switched"))
    assert ours.faults > 0
    assert replace(ours, design="switched", fabric="switched") == ideal


def test_it_nears_switched_as_the_tiers_near_each_other():
    settings = HGX | {"domains.scale_out_gbps": 2_399}
    assert run("domains", [Job(0, 1_000, 64)], None, 1, settings).makespan_s == pytest.approx(
        1_000, rel=1e-4
    )


def test_groups_of_64_in_domains_of_72_have_the_binomial_capacity():
    jobs = {"submit": [0], "duration": [86_400], "chips": [64]}
    settings = {
        "synthetic.server_rate_per_day": 0.00404,
        "synthetic.server_repair": "5d",
        "recovery.checkpoint": "1ms",
        "recovery.restart": 0,
        "faults.links": False,
    }
    answer = lightloom.compare(
        jobs=jobs,
        faults="synthetic",
        designs="nvl72",
        chips=72 * 32,
        seeds=6,
        workers=1,
        settings=settings,
    )
    (design,) = answer.designs
    # A domain holds a group while 16 of its 18 servers are up.
    expected = 32 * 64 * binom.cdf(2, 18, 0.02)
    assert design.chips == 72 * 32
    assert design.capacity_chips.low <= expected <= design.capacity_chips.high < 32 * 64


def test_a_domain_holds_a_group_of_64_until_it_loses_a_third_server():
    for servers, fits in ((2, True), (3, False)):
        controller = cluster(1)
        for server in range(servers):
            controller.handle(PartDown(str(server), Part("server", server)))
        assert bool(domains_of(controller, "a", 64)) == fits


def test_small_jobs_fill_one_domain_before_they_break_into_another():
    controller = cluster(1, chips=8, server_chips=4)
    placed = [domains_of(controller, str(at), chips) for at, chips in enumerate([1, 4, 2, 1, 8, 3])]
    assert placed == [[0], [0], [0], [0], [1], [2]]


def test_a_job_that_one_domain_could_hold_waits_for_one():
    controller = cluster(2)
    assert [domains_of(controller, name, 48) for name in "abc"] == [[0], [1], []]


@pytest.mark.parametrize(
    ("job", "group"),
    [
        (Job(0, 1, 256, plan=JobPlan(ep=64)), 64),
        (Job(0, 1, 144), 72),
        # With little to send, it takes groups that leave none of a domain idle.
        (Job(0, 1, 256, comm_share=0.001), 4),
        (Job(0, 1, 256, comm_share=0.9), 64),
    ],
)
def test_a_large_job_takes_the_groups_with_which_a_domain_does_most(job, group):
    jobs = Twin(*given("domains", [job]), "ideal", 0, {}, 1).jobs
    jobs.submit(job, 0)
    assert jobs.running["0"].request.group_chips == group


@pytest.mark.parametrize("timing", [{}, LLM])
def test_a_job_of_128_is_quicker_on_racks_of_72_than_on_servers_of_8(timing):
    settings = timing | {"domains.scale_out_gbps": 100}
    hgx8, nvl72 = (run(name, [Job(0, 1_000, 128)], None, 2, settings) for name in ("hgx8", "nvl72"))
    assert nvl72.makespan_s < 0.99 * hgx8.makespan_s


def test_uneven_parts_are_timed_as_they_lie():
    controller = cluster(2)
    (placed,) = controller.handle(Allocate("a", request_of(128, group_chips=8))).changes
    links = controller.fabric.network(placed[1].placement)
    assert (links.chips, links.spanned, links.least_chips) == (128, 2, 56)


def test_a_dead_uplink_stops_only_a_job_across_domains():
    for chips, actions in ((8, []), (16, ["broken"])):
        controller = cluster(1, chips=8, server_chips=8)
        domains_of(controller, "a", chips)
        decision = controller.handle(PartDown("f", parse_part(controller.geometry, "r0.s0.n3")))
        assert [action for action, _ in decision.changes] == actions


def test_a_server_with_a_dead_uplink_is_kept_for_jobs_that_need_none():
    controller = cluster(1, chips=8, server_chips=8)
    controller.handle(PartDown("f", parse_part(controller.geometry, "r0.s0.n3")))
    assert domains_of(controller, "large", 56) == [1, 2, 3, 4, 5, 6, 7]
    assert domains_of(controller, "small", 8) == [0]


@pytest.mark.parametrize(
    ("cause", "parts"),
    # 144 chips on 3 leaves of 64, and 9 switches in each domain.
    [("transceiver", 2 * 144), ("nic", 144), ("fiber", 144), ("packet_switch", 3 + 2 * 9)],
)
def test_each_part_fails_at_its_rate_and_a_job_checkpoints_for_it(cause, parts):
    per_day = 1 / parts
    settings = {f"faults.{cause}_rate_per_day": per_day, "faults.link_repair": "1s"}
    result = run("domains", [Job(0, 400 * 86_400, 144, comm_share=0)], None, 2, settings)
    assert result.faults == pytest.approx(result.makespan_s / 86_400, rel=0.15)
    ledger = result.ledger_chip_s
    assert ledger["recovery"] == pytest.approx(144 * 300 * result.faults, rel=0.02)
    assert ledger["checkpoint"] / ledger["useful"] == pytest.approx(
        math.sqrt(30 / 86_400), rel=0.03
    )


def test_llama_3_loses_what_youngs_formula_says_of_its_interruptions():
    result = llama3.training(0)
    between_s = 54 * 86_400 / 419
    interval_s = math.sqrt(2 * 60 * between_s)
    lost = 60 / interval_s + (interval_s / 2 + 300) / between_s
    assert 54 * 86_400 / result.makespan_s == pytest.approx(1 / (1 + lost), abs=0.015)


def test_the_llama_3_counts_are_the_published_ones(data):
    text = (data / "measured/reliability.csv").read_text()
    for kind, count in (
        ("unexpected", llama3.INTERRUPTIONS),
        ("switch or cable", llama3.OF_CABLES),
        ("NIC", llama3.OF_NICS),
    ):
        assert f"Llama 3,{llama3.CHIPS},{kind} interruptions,{count},per {llama3.DAYS} days" in text


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cluster.fabric": "domains"}, "can only be replayed"),
        ({"domains.chips": 6}, "whole servers of 4"),
        ({"domains.rails": 3}, "domains.rails is 3"),
    ],
)
def test_a_domain_that_cannot_be_built_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        lightloom.simulate(fabrics="domains", settings=settings)
