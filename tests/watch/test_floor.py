"""The bounds, with losses worked out from the holds that the watch announces."""

import random

import numpy as np
import pytest

from lightloom.control.watch.engine import LinkWatch
from lightloom.control.watch.rounds import HostFault
from lightloom.optics.guard import Guard
from lightloom.records import Lane
from tests.watch.fleet import DAY, HOUR, settings, silent

HOSTS = [f"h{number}" for number in range(20)]
BUDGET, CREDIT, FAULT = 4, 4 * 7 * DAY, 1_024 * 25 * 60 / 8
FORECASTS = {
    "learned": None,
    "harmful": lambda _, chances: None if chances is None else 1 - chances,
    "turning": lambda now, chances: chances if now < 20 * DAY else 1 - chances,
    "silent": silent,
    "nan": lambda _, chances: chances * np.nan,
}


def losses(forecaster, seed):
    """Host-seconds lost up to each round. Rounds come unevenly, and flaps come in runs."""
    watch = LinkWatch(settings(budget=0.2), HOSTS, forecaster=forecaster)
    noise, downs, sick = random.Random(seed), dict.fromkeys(HOSTS, 0), HOSTS[0]
    now, closed, since, found = 0, 0.0, {}, []
    while now < 90 * DAY:
        now += noise.choice((1, 2, 6, 6, 40)) * HOUR
        sick = noise.choice(HOSTS) if noise.random() < 0.05 else sick
        flapped = noise.random() < 0.2 and bool(found)
        downs[sick] += flapped
        turn = watch.step(now, [Lane(host, "p", link_downs=downs[host]) for host in HOSTS])
        ends = {hold.host: end for hold, end in turn.ended}
        closed += FAULT * (flapped and not (sick in since and ends.get(sick, now) >= now))
        closed += sum(end - since.pop(host) for host, end in ends.items())
        since |= {hold.host: now for hold in turn.started}
        assert len(since) <= BUDGET
        found.append(closed + sum(now - start for start in since.values()))
    return np.array(found), watch.holds.tally


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("name", FORECASTS)
def test_no_forecast_loses_more_than_thresholds_and_the_credit(name, seed):
    (deployed, alone), (actual, tally) = losses(silent, seed), losses(FORECASTS[name], seed)
    assert (actual <= 1.01 * deployed + CREDIT).all()
    assert (tally.deployed_avoided, tally.deployed_held_s) == (alone.avoided, alone.held_s)
    assert alone.avoided > 0
    if name in ("silent", "nan"):
        assert (actual == deployed).all()


def test_harmful_forecasts_come_near_the_bound_and_pass_it_without_the_balance(monkeypatch):
    deployed = losses(silent, 0)[0]
    assert (losses(FORECASTS["harmful"], 0)[0] - 1.01 * deployed).max() > 0.9 * CREDIT
    monkeypatch.setattr(Guard, "review", lambda *_, **__: None)
    assert (losses(FORECASTS["harmful"], 0)[0] - 1.01 * deployed).max() > 5 * CREDIT


@pytest.mark.parametrize("name", ["learned", "harmful", "silent", "nan"])
def test_steering_stops_when_faults_land_on_the_hosts_that_it_called_safe(name):
    watch, loss = LinkWatch(settings(job_chips=1), HOSTS, forecaster=FORECASTS[name]), 0.0
    watch.step(0, faults=[HostFault("h3")])
    for count in range(1, 200):
        risks = watch.risks()
        loss += 0.5 if risks is None else np.mean(risks > risks[3]) + np.mean(risks == risks[3]) / 2
        watch.step(count * HOUR, faults=[HostFault("h3")])
        assert loss <= 1.01 * 0.5 * (count + 1) + 10
    assert (loss < 10) == (name == "learned")
