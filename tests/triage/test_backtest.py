from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import minimize

from lightloom.api.triage import backtest_triage
from lightloom.formats.faults import read_faults
from lightloom.optics.triage import history
from lightloom.optics.triage.backtest import replay_faults
from lightloom.optics.triage.engine import Triage
from lightloom.optics.triage.settings import TriageSettings
from lightloom.records import Fault, FaultTrace

DAY = 86_400
EXAMPLE = Path(__file__).parents[2] / "examples" / "telemetry" / "faults.csv"


@pytest.fixture(scope="module")
def trace(data):
    return data / "faults" / "infinitehbd.json"


def test_twenty_spares_protect_28_percent_of_real_faults(cli, trace):
    words = "--population 400 --spares 20 --refresh 1d --warmup 30d --json"
    result = cli("triage", "backtest", trace, *words.split()).json
    halves = result["first_half"], result["second_half"]
    assert result["faults"] == sum(f.start_s >= 30 * DAY for f in read_faults(trace).faults)
    assert result["covered_fraction"] >= 0.28
    assert result["chance"]["covered_fraction"] == pytest.approx(0.05)
    assert result["stale"]["covered_fraction"] < 0.1
    assert sum(half["covered"] for half in halves) == result["covered"]
    assert min(half["covered_fraction"] for half in halves) > 0.25


def test_with_names_drawn_at_random_the_result_falls_to_chance(trace):
    runs = [
        backtest_triage(trace, population=400, spares=20, shuffle=True, seed=n) for n in range(8)
    ]
    # Three standard errors of 8 x 573 draws at 5%.
    assert np.mean([run.covered_fraction for run in runs]) == pytest.approx(0.05, abs=0.01)


def test_the_parameters_are_the_most_likely_on_the_first_half_alone(trace):
    read = read_faults(trace)
    middle = read.end_s / 2 / DAY
    early = [fault for fault in read.faults if fault.start_s / DAY < middle]
    days, names = np.array([f.start_s / DAY for f in early]), np.array([f.server for f in early])
    ages = days[:, None] - days
    earlier = (names[:, None] == names) & (ages > 0)

    def fit(half_lives):
        fading = [(earlier * 2 ** (-abs(ages) / h)).sum(1) * np.log(2) / h for h in half_lives]
        rates = np.array([np.ones(len(days)), *fading])
        exposure = [400 * middle, *((1 - 2 ** ((days - middle) / h)).sum() for h in half_lives)]
        return minimize(
            lambda x: np.exp(x) @ exposure - np.log(np.exp(x) @ rates).sum(), [-6, -2, -2]
        )

    fits = {pair: fit(pair) for pair in product((0.125, 0.25, 0.5, 1, 2), (4, 8, 16, 32, 64))}
    best = min(fits, key=lambda pair: fits[pair].fun)
    assert tuple(days * DAY for days in best) == history.HALF_LIVES_S
    chosen = [history.PRIOR_BACKGROUND_PER_S * DAY, *history.PRIOR_REPEATS]
    assert chosen == pytest.approx(np.exp(fits[best].x), rel=0.05)


def test_the_chances_add_up_to_the_servers_that_failed_in_the_second_half(trace):
    read = read_faults(trace, population=400)
    names = list(dict.fromkeys(fault.server for fault in read.faults))
    triage = Triage(names + [str(n) for n in range(400 - len(names))], TriageSettings(20))
    triage.advance(0)
    chances, failed = [], []
    for start in range(0, int(read.end_s) - 7 * DAY, 7 * DAY):
        week = [fault for fault in read.faults if start <= fault.start_s < start + 7 * DAY]
        if start >= read.end_s / 2:
            chances += triage.chances(start).tolist()
            failed += np.isin(triage.servers, [fault.server for fault in week]).tolist()
        for fault in week:
            triage.fault(fault.server, fault.start_s)
    chances, failed = np.array(chances), np.array(failed)
    for group in (chances < 0.05, chances >= 0.05):
        assert failed[group].mean() == pytest.approx(chances[group].mean(), rel=0.35)


def random_faults(chance, count, first_day, prefix=""):
    starts = np.sort(chance.integers(first_day * 4, (first_day + 50) * 4, count)) * DAY / 4
    servers = chance.zipf(1.4, count) % 15
    return [
        Fault(f"{prefix * (server % 2)}{server}", start, start + chance.exponential(20 * DAY))
        for server, start in zip(servers.tolist(), starts.tolist(), strict=True)
    ]


@pytest.mark.parametrize("seed", range(10))
def test_changing_the_future_never_changes_an_earlier_action(seed):
    chance = np.random.default_rng(seed)
    past = random_faults(chance, 80, 0)

    def actions(future, repair_s):
        forecasts = []

        def spy(now, ours):
            if now < past[-1].start_s:
                forecasts.append(None if ours is None else ours.tolist())
            return ours

        faults = [replace(fault, end_s=fault.end_s + repair_s) for fault in past] + future
        whole = FaultTrace(faults, 40, 0, max(fault.end_s for fault in faults))
        scored, _ = replay_faults(whole, TriageSettings(4), DAY, 5 * DAY, forecaster=spy)
        return [fault for fault in scored if fault.time_s < 50 * DAY], forecasts

    scored, forecasts = actions([], 0)
    assert {fault.protected for fault in scored} == {True, False}
    assert actions(random_faults(chance, 200, 50, prefix="!"), 99 * DAY) == (scored, forecasts)


def test_a_fault_is_learned_only_at_the_next_refresh():
    days = np.array([0.5, 1.2, 2.0, 2.1, 2.2, 2.9, 3.5])
    faults = {"server": list("aabbbbb"), "start": days * DAY, "end": days * DAY + 60}
    result = backtest_triage(
        faults, population=1000, spares=1, warmup="1d", hot_recovery="1min", cold_recovery="11min"
    )
    # The spare is on a for days 1 and 2, and on b for day 3.
    assert (result.faults, result.covered, result.stale.covered) == (6, 2, 1)
    assert (result.recovery_saved_s, result.recovery_without_spares_s) == (1200, 6 * 660)
    assert result.chance.covered == pytest.approx(6 / 1000)


@pytest.mark.parametrize(("spares", "share"), [(0, 0), (16, 1)])
def test_no_spares_protect_nothing_and_one_each_protects_all(spares, share):
    result = backtest_triage(EXAMPLE, population=16, spares=spares, warmup=0)
    assert (result.faults, result.covered_fraction) == (12, share)


@pytest.mark.parametrize(
    "words",
    [
        "--spares -1",
        "--spares 17",
        "--population 2",
        "--population 99999999",
        "--refresh 0",
        "--refresh nan",
        "--warmup 1y",
        "--hot-recovery 2h",
        "--credit nan",
    ],
)
def test_a_bad_option_is_named(cli, words):
    usual = "--population", 16, "--spares", 2, "--warmup", "1d"
    outcome = cli("triage", "backtest", EXAMPLE, *usual, *words.split())
    assert (outcome.status, outcome.out) == (2, "")
    assert words.split()[0].removeprefix("--") in outcome.err
