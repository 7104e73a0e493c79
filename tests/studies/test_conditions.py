"""What a verdict rests on, against `compare` itself."""

import re
from statistics import median

import numpy as np
import pytest

import lightloom
from benchmarks import step_fit
from lightloom.studies import runner
from lightloom.studies.assumptions import STEP_ERROR
from lightloom.units import DAY_S
from tests.support import ROOT

BRIEF = {"compare.warmup": "1d", "compare.period": "4d"}
CASES = {
    "layouts": {"designs": "static,photonic,hgx8,nvl72", "chips": 128, "seeds": 3},
    "products": {
        "designs": "hgx-h100,hgx-b200,gb200-nvl72",
        "chips": 144,
        "recorded_on": "hgx-h100",
    },
    "budget": {
        "designs": "hgx-h100,hgx-b200,gb200-nvl72",
        "budget": "7.5M",
        "recorded_on": "hgx-h100",
        "seeds": 2,
    },
    "training": {"designs": "ocs,hgx8", "chips": 128, "settings": {"jobs.profile": "llm"}},
    "one rival": {"designs": "photonic,nvl72", "chips": 128, "seeds": 4},
}


def compare(sizes=(4, 8, 16, 32), settings=None, **options):
    jobs = {"submit": [0] * len(sizes), "duration": [DAY_S] * len(sizes), "chips": list(sizes)}
    options = {"control": "ideal", "workers": 1} | options
    return lightloom.compare(jobs=jobs, settings=BRIEF | (settings or {}), **options)


def again(options, argument):
    key, _, value = argument.partition("=")
    return compare(**options | {"settings": options.get("settings", {}) | {key: value}})


@pytest.fixture
def without_conditions(monkeypatch):
    """From when it is called, `compare` only ranks."""
    return lambda: monkeypatch.setattr("lightloom.api.compare.sensitivities", lambda *_, **__: [])


@pytest.mark.parametrize("case", CASES)
def test_each_conditions_set_gives_the_answer_that_it_promises(case, without_conditions):
    answer = compare(**CASES[case])
    assert answer.conditions
    without_conditions()
    for condition in answer.conditions:
        assert again(CASES[case], condition.set).best == condition.then != answer.best, condition
        assert condition.set.startswith(f"{condition.setting}=")


def test_the_verdict_differs_on_the_two_sides_of_a_price_that_is_named(without_conditions):
    options = CASES["products"] | {"seeds": 3}
    answer = compare(**options)
    prices = [each for each in answer.conditions if each.setting.endswith("chip_usd")]
    assert {each.setting for each in prices} <= {each.setting for each in answer.rests_on}
    assert prices
    without_conditions()
    for each in prices:
        past = 1e-3 if each.flips_at > each.value else -1e-3
        before, after = (f"{each.setting}={each.flips_at * (1 + at)}" for at in (-past, past))
        assert again(options, before).best != each.then == again(options, after).best


def test_what_the_user_supplied_is_no_condition():
    options = CASES["products"] | {"seeds": 2}
    first = compare(**options).conditions[0]
    settings = {first.setting: first.value}
    assert first.setting not in {
        at.setting for at in compare(**options, settings=settings).conditions
    }


def test_conditions_stand_in_the_first_lines(cli, tmp_path):
    (tmp_path / "jobs.csv").write_text("submit,duration,chips\n0,86400,4\n0,86400,16\n")
    words = f"compare --jobs {tmp_path}/jobs.csv --chips 128 --design static --design hgx8"
    words = f"{words} --faults none --seeds 2 --workers 1".split()
    conditions, lines = cli(*words, "--json").json["conditions"], cli(*words).out.splitlines()
    assert conditions[0]["setting"] in lines[0] and "cheapest layout" in lines[0]
    assert [line.split()[-1] for line in lines[1 : 1 + len(conditions)]] == [
        each["set"] for each in conditions
    ]


def test_a_design_whose_only_rival_has_no_price_is_no_sure_winner(without_conditions):
    options = {"designs": "photonic,ocs", "chips": 128, "sizes": [4], "faults": "none", "seeds": 2}
    answer = compare(**options)
    assert answer.best is None and "no price" in answer.verdict
    assert [each.then for each in answer.conditions] == ["photonic", "ocs"]
    # Whole racks gain nothing from an interposer, so one that draws power loses even if free.
    hot = {"costs.interposer_w": 500}
    assert compare(**options | {"sizes": [64]}, settings=hot).best == "ocs"


def test_the_interposers_worth_is_against_its_own_torus_first_and_has_conditions():
    options = {
        "designs": "photonic,nvl72",
        "chips": 128,
        "sizes": [4],
        "faults": "none",
        "seeds": 2,
    }
    own, rival = compare(**options).premiums
    assert (own.against, rival.against) == ("ocs", "nvl72")
    # Only the leader buys these switches.
    (dear,) = (each for each in rival.conditions if each.set == "costs.rack_switch_usd=4000")
    assert again(options, dear.set).premiums[1].usd.mean == pytest.approx(dear.usd.mean)
    by_set = {each.set: each.usd.mean for each in own.conditions}
    # On two ports of six, a share s makes a job 1 + 2 s times as long.
    assert by_set["jobs.comm_share=0.1"] / own.usd.mean == pytest.approx(0.2 / 0.6, rel=1e-2)
    for argument, usd in by_set.items():
        assert again(options, argument).premiums[0].usd.mean == pytest.approx(usd)


@pytest.fixture
def replays(monkeypatch):
    made, sustain = [], runner.sustain
    monkeypatch.setattr(runner, "sustain", lambda *given: made.append(given) or sustain(*given))
    return made


def test_a_clear_loser_is_measured_least_and_a_price_takes_no_replay(replays, without_conditions):
    known = {"jobs.comm_share": 0.3, "faults.rate_scale": 1, "faults.link_rate_scale": 1}
    dear = [{"name": "dear", "base": "static", "costs.chip_usd": 16_000}]
    known |= {"compare.designs": dear, "nvl72:costs.rack_switch_usd": 90_000}
    known |= {"domains.scale_out_gbps": 200, "domains.oversubscription": 1}
    answer = compare(designs="static,dear,nvl72", chips=128, settings=known)
    assert [each.seeds for each in answer.designs] == [8, 8, 4]
    made = len(replays)
    without_conditions()
    compare(designs="static,dear,nvl72", chips=128, settings=known)
    assert answer.conditions and len(replays) == 2 * made


def test_a_lone_design_gets_seeds_until_its_own_figure_is_narrow():
    settings = {"synthetic.server_rate_per_day": 0.004, "compare.precision": 0.05}
    answer = compare([64], settings, designs="ocs", chips=256)
    capacity = answer.designs[0].capacity_chips
    assert answer.seeds > 8 and (capacity.high / capacity.mean < 1.05 or answer.warnings)


def test_the_report_says_what_turning_ports_adds(tmp_path):
    options = {"designs": "photonic,ocs", "chips": 128, "faults": "none", "seeds": 2}
    compare([4], report=tmp_path / "r.html", **options)
    # On two ports of six, 30% of communication makes a job 1.6 times as long.
    assert re.search(r"Turning ports.*?\+60\.0%", (tmp_path / "r.html").read_text(), re.DOTALL)


def test_the_step_error_is_the_median_of_those_measured(data):
    manual = (ROOT / "docs/models/training.md").read_text()
    rows = re.findall(r"^\| `(\S+)` \| (dense|experts) \|[^|]+\|[^|]+\| ([\d.]+)%", manual, re.M)
    assert median(float(row[2]) for row in rows) == pytest.approx(100 * STEP_ERROR)
    # The set that is the median is measured again.
    name, kind, _ = sorted(rows, key=lambda row: float(row[2]))[len(rows) // 2]
    measured = step_fit.read_measured(data / "measured")
    links = step_fit.Collectives(step_fit.table(data / "measured/collectives.csv")).fit()
    offsets = step_fit.fit_steps([at for at in measured if at[1]["dataset"] != name], links)
    runs = [run for run, row in measured if step_fit.label(run, row) == (name, kind)]
    error = np.abs(1 / step_fit.ratios(runs, offsets) - 1).mean()
    assert error == pytest.approx(STEP_ERROR, abs=0.003)
