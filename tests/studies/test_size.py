import math
from pathlib import Path

import numpy as np
import pytest

import lightloom
from lightloom.errors import InputError
from lightloom.records import Job
from lightloom.studies.growth import grown
from lightloom.studies.size_trials import wait_p95

SACCT = Path(__file__).parents[2] / "examples" / "sacct.txt"
HOUR, DAY = 3600, 86400
H100 = {"designs": "hgx-h100", "recorded_on": "hgx-h100"}


def size(jobs, wait, **options):
    return lightloom.size(jobs=jobs, wait=wait, **{**H100, "workers": 1, **options})


def at_once(count, chips):
    return {"submit": [0] * count, "duration": [HOUR] * count, "chips": [chips] * count}


def erlang_servers(load, wait_h):
    for servers in range(math.floor(load) + 1, 170):
        full = load**servers / math.factorial(servers) / (1 - load / servers)
        queued = full / (full + sum(load**busy / math.factorial(busy) for busy in range(servers)))
        if queued * math.exp((load - servers) * wait_h) <= 0.05:
            break
    return servers


@pytest.mark.parametrize(("load", "growth"), [(12, 1), (8, 2.5)])
def test_poisson_jobs_of_one_server_need_the_servers_that_erlang_gives(load, growth):
    random, count = np.random.default_rng(0), round(5000 / growth)
    jobs = {
        "submit": random.exponential(HOUR / load, count).cumsum().round(),
        "duration": random.exponential(HOUR, count).round(),
        "chips": [8] * count,
    }
    (found,) = size(jobs, "15min", growth=growth, seeds=1).designs
    exact = erlang_servers(load * growth, 0.25)
    assert abs(found.chips / 8 - exact) <= 1
    assert found.chips_low <= 8 * exact <= found.chips_high
    assert len(found.tried) <= 11
    assert found.load == pytest.approx(8 * load * growth / found.chips, rel=0.06)


@pytest.mark.parametrize(("wait", "rounds"), [("0s", 1), ("1h", 2), ("150min", 3), ("99h", 95)])
def test_a_burst_needs_the_servers_that_start_95_of_its_100_jobs_in_time(wait, rounds):
    (found,) = size(at_once(100, 8), wait).designs
    assert found.chips == 8 * math.ceil(95 / rounds)


def test_a_design_is_sold_in_whole_units_and_priced_as_designs_prices_it():
    (found,) = size(at_once(20, 4), 0, designs="gb200-nvl72").designs
    (listed,) = lightloom.list_designs(designs="gb200-nvl72", chips=144).designs
    assert found.chips == 144
    assert found.usd == pytest.approx(sum(part.count * part.usd for part in listed.parts))


def test_one_large_job_among_many_must_still_fit_and_its_wait_is_given():
    jobs = {"submit": [0, 600, *range(DAY, 99 * DAY, DAY)], "duration": [HOUR] * 100}
    (found,) = size(jobs | {"chips": [1, 200] + [1] * 98}, 0).designs
    assert (found.chips, found.largest.most_chips, found.largest.wait_s.mean) == (200, 200, 3000)


def test_a_design_that_can_never_place_a_shape_has_no_size():
    jobs = {"submit": [0], "duration": [10], "shape": ["4x4x8-twisted"]}
    result = size(jobs, 0, designs="static,ocs")
    assert [each.chips for each in result.designs] == [None, 128]
    assert "static cannot place" in result.warnings[0]


def test_faults_call_for_more_chips():
    jobs = {"submit": range(0, 200 * HOUR, HOUR), "duration": [HOUR] * 200, "chips": [64] * 200}
    often = {"synthetic.server_rate_per_day": 0.05}
    assert size(jobs, "1h").designs[0].chips == 64
    assert size(jobs, "1h", faults="synthetic", settings=often, seeds=1).designs[0].chips > 64


@pytest.mark.parametrize(("growth", "days"), [(0.5, 30), (1.3, 30), (4, 30), (2, 67)])
def test_growth_multiplies_jobs_and_work_and_keeps_their_hours(growth, days):
    random = np.random.default_rng(1)
    times = np.sort(random.integers(days, size=2000) * DAY + random.uniform(9, 17, 2000) * HOUR)
    jobs = [Job(at, random.lognormal(8, 1), 8) for at in times.tolist()]
    more = grown(jobs, growth, 0)
    assert len(more) == pytest.approx(2000 * growth, abs=1)
    work, more_work = (sum(job.duration_s for job in each) for each in (jobs, more))
    assert more_work == pytest.approx(work * growth, rel=0.02)
    assert all(9 <= job.submit_s % DAY / HOUR <= 17 for job in more)
    assert len({job.submit_s for job in more}) > (1 - 2 / days) * len(more)
    assert growth < 1 or set(times) <= {job.submit_s for job in more}


def test_the_interval_holds_the_true_percentile_though_waits_come_in_spells():
    random, true = np.random.default_rng(2), -math.log(0.05)
    found = [wait_p95([np.repeat(random.exponential(size=400), 20)]) for _ in range(200)]
    assert 0.9 <= np.mean([each.low <= true <= each.high for each in found]) < 1


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"jobs": None}, "--jobs"),
        ({"designs": None}, "--design"),
        ({"recorded_on": None}, "--recorded-on"),
        ({"wait": "soon"}, "--wait"),
        ({"growth": 0}, "--growth"),
        ({"chips": 64}, "no starts or waits"),
        ({"settings": {"jobs.max_wait": "1h"}}, "would change nothing"),
    ],
)
def test_bad_input_is_refused_by_name(options, words):
    with pytest.raises(InputError, match=words):
        size(**{"jobs": at_once(1, 8), "wait": "1h", **options})


def test_the_command_sizes_the_example_and_checks_the_twin_beside_it(cli, tmp_path):
    words = ["size", "--design", "gb200-nvl72", "--jobs", SACCT, "--recorded-on", "hgx-h100"]
    words += ["--wait", "2h", "--workers", 1]
    result = cli(*words, "--json").json
    (found,) = result["designs"]
    assert found["wait_p95_s"]["low"] <= found["wait_p95_s"]["mean"] <= 2 * HOUR
    assert not next(at for at in found["tried"] if at["chips"] == found["chips"] - 72)["enough"]
    assert result["recorded"]["replayed"]["chips"] == 384
    shown = cli(*words, "--chips", 1024, "--chart", tmp_path / "size.svg").out
    assert f"gb200-nvl72     {found['chips']}" in shown
    assert "pass --chips 384" in shown
    assert f"gb200-nvl72: {found['chips']}" in (tmp_path / "size.svg").read_text()
