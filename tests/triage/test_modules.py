import json
import math
from dataclasses import replace

import numpy as np
import pytest

from lightloom.optics.triage.engine import Triage
from lightloom.optics.triage.settings import TriageSettings
from lightloom.optics.triage.wear import MOST_POINTS
from lightloom.records import SWITCHED_OFF, Lane

DAY = 86_400
HOSTS = list("abcdef")
SETTINGS = TriageSettings(spares=1)
QUIET = -math.expm1(-0.01 * 7 / 365.25)


def series(biases, step_s=DAY, first=0, **fields):
    fields = {"host": "a", "port": "eth0", "serial": "S"} | fields
    return [Lane(time=n * step_s, bias_ma=bias, **fields) for n, bias in enumerate(biases, first)]


def ranked(lanes):
    triage, now = Triage(HOSTS, SETTINGS), max(lane.time for lane in lanes)
    triage.observe(lanes, now)
    return triage.module_risks(now)


def risk(lanes):
    [module] = ranked(lanes)
    return module.risk


RISING = 1 + 0.003 * np.arange(30)


def test_a_lane_is_judged_against_its_own_history():
    assert risk(series(6 * RISING)) == pytest.approx(risk(series(266 * RISING)))
    assert risk(series(6 * RISING)) > 0.7
    steady = series([266] * 30) + series([130] * 30, lane=2)
    assert risk(steady) == pytest.approx(QUIET, rel=0.01)


def test_ten_percent_more_bias_is_worn_out_and_less_bias_is_not():
    assert risk(series([50, 52, 55.1])) == pytest.approx(1)
    assert risk(series(50 / RISING)) == pytest.approx(QUIET, rel=0.05)


def test_two_collectors_never_make_one_trend():
    lanes = series([50] * 9, collector="ethtool") + series([100] * 2, first=9, collector="sonic")
    assert risk(lanes) < 2 * QUIET


@pytest.mark.parametrize("step_s", [60, 3600, DAY])
def test_noise_is_not_a_trend_however_often_it_is_read(step_s):
    chance = np.random.default_rng(1)
    risks = [risk(series(chance.normal(50, 0.15, count), step_s)) for count in range(2, 60)]
    assert max(risks) < 0.01


def test_bias_that_follows_temperature_is_not_wear():
    temperatures = [40] * 12 + [55] * 8
    lanes = series([50 * (1 + 0.008 * (temperature - 40)) for temperature in temperatures])
    assert risk(lanes) == pytest.approx(1)
    told = [replace(x, temperature_c=c) for x, c in zip(lanes, temperatures, strict=True)]
    assert risk(told) < 2 * QUIET


def test_wear_that_starts_late_is_seen_through_a_long_quiet_history():
    assert risk(series([50] * 60 + list(50 * RISING))) > 0.5


def test_a_long_history_takes_bounded_room_and_keeps_its_trend():
    triage = Triage(HOSTS, SETTINGS)
    triage.observe(series(np.linspace(50, 54, 2001), step_s=3600), 2000 * 3600)
    [module] = triage.snapshot()["modules"].values()
    assert [len(lane[1]) for lane in module["lanes"].values()] == [MOST_POINTS]
    story = triage.module_risks(2000 * 3600)[0].reason
    assert float(story.split()[3].rstrip("%")) == pytest.approx(8, abs=0.3)


def test_history_follows_a_module_when_it_moves():
    lanes = series(50 * RISING[:28]) + series(50 * RISING[28:], first=28, host="e", port="eth3")
    [module] = ranked(lanes)
    assert (module.servers, module.risk) == (["e"], risk(series(50 * RISING)))


def test_a_new_module_in_the_same_port_starts_afresh():
    [module] = ranked(series(50 * RISING) + series([70], first=30, serial="T"))
    assert (module.serial, module.risk) == ("T", pytest.approx(QUIET))


@pytest.mark.parametrize("lag_s", [0, 5])
def test_two_ends_of_a_cable_with_one_serial_stay_apart(lag_s):
    far = [replace(lane, time=lane.time + lag_s) for lane in series([8] * 5, host="b")]
    modules = ranked(series([6] * 5) + far)
    assert sorted(module.host for module in modules) == ["a", "b"]
    assert max(module.risk for module in modules) < 2 * QUIET


def test_thin_margins_warnings_and_alarms_rank_in_that_order():
    cases = [
        {"status": "no_light"},
        {"bias_limit_ma": 55},
        {"tx_dbm": -4.8, "tx_limit_dbm": -5},
        {"laser_status": "warning"},
        {"laser_status": "alarm"},
    ]
    risks = [risk(series([50], **case)) for case in cases]
    assert risks[0] == pytest.approx(QUIET)
    assert risks == sorted(set(risks))


def test_a_lane_that_goes_dark_is_a_risk_unless_it_was_switched_off_or_never_lit():
    dark = series([0], first=1, status="unused")
    assert risk(series([50]) + dark) > 0.5
    assert risk([*series([50]), replace(dark[0], reason=SWITCHED_OFF)]) is None
    assert risk(dark) is None


def test_stale_telemetry_gives_the_spares_back_to_the_even_spread():
    triage = Triage(HOSTS, SETTINGS)
    triage.observe(series(50 * RISING), 29 * DAY)
    triage.refresh(29 * DAY)
    assert (triage.hot_spares(29 * DAY), triage.handover) == (["a"], None)
    triage.refresh(33 * DAY)
    assert (triage.hot_spares(33 * DAY), triage.handover) == (["d"], "stale")
    triage.fault("f", 33 * DAY)
    triage.refresh(90 * DAY)
    assert (triage.hot_spares(90 * DAY), triage.handover) == (["f"], None)


def test_readings_sent_twice_or_from_the_future_are_counted_and_change_nothing():
    triage, lanes = Triage(HOSTS, SETTINGS), series([50, 51, 90])
    assert triage.observe(lanes[1::-1], DAY) == {}
    before = triage.snapshot()
    assert sorted(triage.observe(lanes, DAY).values()) == [1, 2]
    assert triage.snapshot() == before


@pytest.mark.parametrize("seed", range(4))
def test_an_object_restored_at_every_step_acts_like_one_that_never_stopped(seed):
    chance, settings = np.random.default_rng(seed), TriageSettings(2, credit=2)
    steady, restored, now = Triage(HOSTS, settings), Triage(HOSTS, settings), 0.0
    for _ in range(200):
        now += float(chance.choice([0, DAY / 3]))
        host, kind = str(chance.choice(HOSTS)), chance.integers(3)
        lane = Lane(host, "eth0", serial=f"S{chance.integers(8)}", bias_ma=chance.normal(50, 1))
        stored = json.dumps(restored.snapshot(), allow_nan=False)
        restored = Triage.restore(json.loads(stored), HOSTS, settings)
        seen = []
        for triage in (steady, restored):
            if kind == 0:
                answer = triage.fault(host, now)
            else:
                answer = triage.observe([lane], now) if kind == 1 else triage.refresh(now)
            seen.append((answer, triage.server_risks(now), triage.module_risks(now), triage.guard))
        assert seen[0] == seen[1]


def test_history_and_balance_survive_when_racks_are_added():
    triage = Triage(HOSTS, SETTINGS)
    triage.fault("b", 0)
    triage.refresh(DAY)
    triage.fault("b", 2 * DAY)
    grown = Triage.restore(triage.snapshot(), list("xyz") + HOSTS + list("uvw"), SETTINGS)
    assert grown.guard.balance == pytest.approx(1.02)
    assert len(grown.hot_spares(3 * DAY)) == 1
    grown.refresh(3 * DAY)
    assert grown.hot_spares(3 * DAY) == ["b"]
