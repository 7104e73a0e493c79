import json
import random

import pytest

from lightloom.control.watch.engine import LinkWatch
from lightloom.control.watch.rounds import HostFault
from lightloom.control.watch.saved import restore, save
from lightloom.records import SWITCHED_OFF, Lane
from tests.watch.fleet import DAY, HOUR, Fleet, settings, silent


@pytest.mark.parametrize(("chips", "per_day"), [(1_024, 0.45), (16_384, 0.028125)])
def test_a_hold_pays_when_the_jobs_loss_passes_the_chips_held(chips, per_day):
    # 8 chips x 1,440 minutes, over the job's chips x 25 minutes.
    assert settings(job_chips=chips).break_even_per_day == pytest.approx(per_day)


@pytest.mark.parametrize(("chips", "held"), [(8, []), (1_024, ["h1"]), (16_384, ["h0", "h1"])])
def test_larger_jobs_hold_on_less_evidence(chips, held):
    fleet = Fleet(job_chips=chips)
    fleet.run(h0={"link_downs": 1}, h1={"link_downs": 3})
    assert fleet.held == held


def test_a_hold_ends_after_a_clean_probation_and_a_flap_starts_that_again():
    fleet = Fleet(forecaster=silent, flaps=3)
    fleet.flap("h0", times=3)
    start = fleet.now
    assert [risk.state for risk in fleet.watch.link_risks()] == ["held"]
    fleet.run(20)
    assert [risk.state for risk in fleet.watch.link_risks()] == ["probation"]
    assert fleet.flap("h0").failures[0].held
    fleet.run(20)
    fleet.flap("h0")
    fleet.run(23)
    ((hold, end),) = fleet.run().ended
    assert (hold.since_s, end) == (start, start + (21 + 21 + 24) * HOUR)
    assert fleet.watch.holds.tally.held_s == end - start


def test_a_hold_runs_out_when_readings_stop():
    fleet = Fleet()
    fleet.flap("h0", times=2)
    assert fleet.watch.next_s == fleet.now + DAY
    assert [end for _, end in fleet.watch.step(fleet.now + 9 * DAY).ended] == [fleet.now + DAY]
    assert fleet.watch.holds.tally.held_s == DAY


def test_a_new_serial_number_releases_at_once_though_the_swap_took_the_link_down():
    fleet = Fleet(job_chips=16_384)
    fleet.run(h0={"serial": "old"})
    fleet.flap("h0", times=5)
    fleet.run(h0={"serial": None})
    assert fleet.held == ["h0"]
    turn = fleet.run(h0={"serial": "new", "link_downs": 7})
    assert [end for _, end in turn.ended] == [fleet.now]
    fleet.run(5)
    assert (fleet.held, fleet.watch.replacements()) == ([], [])


def test_a_new_module_leaves_the_hold_of_another_link_of_the_host():
    watch = LinkWatch(settings())
    for now, serial, downs in ((0, "a", 0), (60, "a", 4), (120, "b", 4)):
        lanes = [Lane("h", "p", serial=serial, link_downs=downs), Lane("h", "q", link_downs=downs)]
        watch.step(now, lanes)
    assert [(hold.port, hold.since_s) for hold in watch.holds.held.values()] == [("q", 60)]


def test_an_operator_overrules_for_the_stated_time():
    fleet = Fleet()
    fleet.run(h0={"pre_fec_ber": 1e-3})
    turn = fleet.watch.overrule("h0", fleet.now + 60, until=fleet.now + 5 * HOUR)
    assert [end for _, end in turn.ended] == [fleet.now + 60]
    assert fleet.watch.holds.tally.deployed_held_s == 60
    fleet.run(4)
    assert fleet.held == []
    fleet.run()
    assert fleet.held == ["h0"]


def test_stale_readings_start_nothing_even_when_fresh_ones_follow_on_another_link():
    watch = LinkWatch(settings(job_chips=16_384))
    old = [Lane("h", "p", time=at, link_downs=at, pre_fec_ber=1e-3) for at in range(9)]
    assert watch.step(2 * HOUR, old).started == []
    assert watch.step(2 * HOUR + 1, [Lane("h", "q", link_downs=0)]).started == []
    assert watch.step(2 * HOUR + 2, [Lane("h", "p", pre_fec_ber=1e-3)]).started


def test_the_budget_goes_to_the_worst_and_the_next_waits_for_room():
    fleet = Fleet(100, budget=0.02)
    turn = fleet.run(h1={"link_downs": 2}, h2={"link_downs": 9}, h3={"link_downs": 5})
    assert (fleet.held, turn.waiting) == (["h2", "h3"], ["h1"])
    fleet.watch.overrule("h2", fleet.now, fleet.now + DAY)
    assert fleet.held == ["h1", "h3"]


def test_a_threshold_takes_the_room_of_a_forecast():
    fleet = Fleet(budget=0)
    fleet.run(2, h0={"pre_fec_ber": 1e-5})
    assert fleet.held == ["h0"]
    fleet.flap("h1", times=2)
    assert fleet.held == ["h1"]


def test_a_reset_a_gap_and_a_first_count_are_no_failures():
    watch = LinkWatch(settings())
    for now, count in enumerate((50, None, 50, 0, None, 0, 1)):
        lanes = [Lane("h", "p", lane=lane, link_downs=count, rx_dbm=-2) for lane in (1, 2)]
        assert len(watch.step(now, lanes).failures) == (now == 6)


def test_two_collectors_counts_are_not_compared():
    watch = LinkWatch(settings())
    for now in range(6):
        assert not watch.step(
            now, [Lane("h", "p", collector="ab"[now % 2], link_downs=now % 2)]
        ).failures


def test_uncorrected_errors_hold_once_they_pass_the_threshold():
    fleet = Fleet()
    fleet.run(h0={"uncorrected_errors": 1_000})
    fleet.run(h0={"uncorrected_errors": 1_009})
    assert fleet.held == []
    fleet.run(h0={"uncorrected_errors": 1_010})
    assert fleet.held == ["h0"]


def test_steady_errors_and_noise_hold_nothing():
    watch, noise = LinkWatch(settings(budget=1)), random.Random(1)
    for hour in range(200):
        lanes = [
            Lane(
                f"h{n}",
                "p",
                rx_dbm=noise.gauss(-n, 0.4),
                pre_fec_ber=10 ** noise.gauss(-5 - n / 2, 0.3),
            )
            for n in range(12)
        ]
        assert not watch.step(hour * HOUR, lanes).started


@pytest.mark.parametrize("hours", [12, 72, 240])
@pytest.mark.parametrize("level", ["pre_fec_ber", "rx_dbm"])
def test_a_link_that_degrades_is_held_before_it_fails_and_thresholds_miss_it(level, hours):
    fleet = Fleet()
    for hour in range(hours):
        value = 10 ** (-10 + 6 * hour / hours) if level == "pre_fec_ber" else -2 - 7 * hour / hours
        fleet.run(h0={level: value})
    fleet.flap("h0")
    tally = fleet.watch.holds.tally
    assert (fleet.ever_held, tally.avoided, tally.deployed_avoided) == (["h0"], 1, 0)


def test_an_error_rate_that_rose_and_then_stayed_is_let_go():
    fleet = Fleet()
    fleet.run(40, h0={"pre_fec_ber": 1e-5})
    assert (fleet.ever_held, fleet.held) == (["h0"], [])


@pytest.mark.parametrize(("rx_dbm", "held"), [(None, ["h0"]), (-2.0, [])])
def test_no_errors_count_as_clean_only_with_light(rx_dbm, held):
    fleet = Fleet()
    fleet.run(h0={"pre_fec_ber": 1e-3, "rx_dbm": rx_dbm})
    fleet.run(50, h0={"pre_fec_ber": 0.0})
    assert fleet.held == held


@pytest.mark.parametrize(
    ("change", "part"),
    [
        ({"tx_dbm": None, "tx_dark": True, "status": "no_light"}, "module"),
        ({"rx_dbm": None, "status": "no_light"}, "fiber"),
        ({"tx_dbm": None, "tx_dark": True, "status": "unused", "reason": SWITCHED_OFF}, None),
    ],
)
def test_light_that_goes_out_is_a_fault_unless_the_port_was_shut(change, part):
    fleet = Fleet()
    fleet.run(h0={"tx_dbm": 0.0})
    fleet.run(h0=change)
    assert [each.part for each in fleet.watch.replacements()] == [part] * bool(part)
    assert [risk.host for risk in fleet.watch.link_risks() if risk.dark] == fleet.held
    assert fleet.held == ["h0"] * bool(part)


def test_faint_light_counts_for_the_link_and_its_host():
    watch = LinkWatch(settings(), ["a", "b"])
    watch.step(0, [Lane("a", "p", rx_dbm=-25), Lane("b", "p", rx_dbm=-2)])
    # 52 faults a year, for a week.
    assert watch.link_risks()[0].risk == pytest.approx(0.631, abs=0.001)
    assert watch.risks().tolist() == pytest.approx([0.631, 0], abs=0.001)


def test_a_laser_that_wears_out_is_listed_and_gets_the_standby_module():
    watch = LinkWatch(settings(), ["a", "b", "c"], standby=1)
    for day in range(30):
        watch.step(day * DAY, [Lane("a", "p", bias_ma=50 + day / 5), Lane("b", "p", bias_ma=50)])
    assert [(x.host, x.part, x.end) for x in watch.replacements()] == [("a", "module", "near")]
    assert watch.standby() == ["a"]
    failures = watch.step(30 * DAY, faults=[HostFault("a"), HostFault("a", True)]).failures
    assert [failure.standby for failure in failures] == [False, True]


def test_faults_of_any_kind_steer_and_only_links_faults_move_standby_modules():
    watch = LinkWatch(settings(), ["a", "b", "c"], standby=1)
    watch.step(0)
    assert watch.risks() is None
    for day in (1, 2):
        watch.step(day * DAY, faults=[HostFault("c")])
    assert (watch.risks().argmax(), watch.standby()) == (2, ["b"])


@pytest.mark.parametrize(("far_tx", "found"), [(0, ("fiber", "between")), (-5, ("module", "far"))])
def test_a_switchs_readings_hold_the_host_beyond_and_tell_the_end(far_tx, found):
    watch = LinkWatch(settings(), ["h"], switches=["leaf"], cables=[(("h", "p"), ("leaf", "1"))])
    for hour in range(30):
        ill = hour > 26
        lanes = [
            Lane("leaf", "1", tx_dbm=0, rx_dbm=-2 - 5 * ill),
            Lane("h", "p", tx_dbm=far_tx * ill),
        ]
        watch.step(hour * HOUR, lanes)
    assert list(watch.holds.held) == ["h"]
    assert [(x.part, x.end) for x in watch.replacements() if x.host == "leaf"] == [found]


@pytest.mark.parametrize("chips", [1_024, 16_384])
def test_a_storm_of_flaps_on_two_links_in_five_holds_none_of_them(chips):
    fleet = Fleet(50, job_chips=chips)
    fleet.run(h49={"pre_fec_ber": 1e-3})
    for _ in range(6):
        assert fleet.flap(*(f"h{n}" for n in range(20)), times=4).storm == 20
    fleet.run(30)
    assert fleet.ever_held == fleet.held == ["h49"]


def test_four_links_are_no_storm():
    fleet = Fleet(5)
    assert not fleet.flap("h0", "h1", "h2", "h3", times=2).storm
    assert len(fleet.held) == 4


def test_a_link_that_stays_bad_after_a_storm_is_held():
    fleet = Fleet(10)
    fleet.run(5, **{f"h{n}": {"pre_fec_ber": 1e-3} for n in range(8)})
    assert fleet.ever_held == []
    fleet.run(3, **{f"h{n}": {"pre_fec_ber": 1e-10} for n in range(1, 8)})
    assert fleet.ever_held == ["h0"]


def test_holds_from_the_first_minutes_of_a_storm_are_taken_back():
    watch = LinkWatch(settings(budget=1), links=20)
    watch.step(0, [Lane(f"h{n}", "p", link_downs=0) for n in range(8)])
    held = []
    for n in range(8):
        watch.step(60 + n, [Lane(f"h{n}", "p", link_downs=5)])
        held.append(len(watch.holds.held))
    assert held == [1, 2, 3, 4, 0, 0, 0, 0]


def test_a_watch_restored_at_every_round_acts_as_one_that_ran_on():
    chosen, noise = settings(budget=0.3, job_chips=4_096), random.Random(2)
    steady, saved, downs, started = LinkWatch(chosen, standby=2), None, [0] * 10, 0
    for hour in range(0, 240, 4):
        downs = [count + (noise.random() < 0.05) for count in downs]
        lanes = [
            Lane(
                f"h{n}",
                "p",
                None,
                f"{n}.{hour // (90 + n)}",
                link_downs=downs[n],
                bias_ma=50 + hour * n / 200,
                rx_dbm=-hour * n / 200,
            )
            for n in range(10)
        ]
        faults = [HostFault(f"h{noise.randrange(10)}")] * (noise.random() < 0.2)
        revived = LinkWatch(chosen, standby=2)
        if saved:
            restore(revived, json.loads(saved))
        turns = [watch.step(hour * HOUR, lanes, faults) for watch in (steady, revived)]
        if hour == 100:
            for watch in (steady, revived):
                watch.overrule(min(watch.holds.held), hour * HOUR, 130 * HOUR)
        assert turns[0] == turns[1]
        assert steady.standby() == revived.standby()
        saved, started = json.dumps(save(revived), allow_nan=False), started + len(turns[0].started)
    assert started > 3
    assert json.loads(saved) == save(steady)


def test_the_small_form_keeps_holds_and_leaves_healthy_links_out():
    fleet = Fleet()
    fleet.flap("h0", times=2)
    plain, watch = save(fleet.watch, with_healthy=False), LinkWatch(settings())
    restore(watch, plain)
    assert (watch.holds.held, list(watch.links)) == (fleet.watch.holds.held, [("h0", "p")])
