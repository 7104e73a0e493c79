"""What would change the verdict of `compare`, against arithmetic and against `compare` itself."""

import re
from statistics import median

import numpy as np
import pytest

import lightloom
from benchmarks import step_fit
from lightloom.records import Fault, FaultTrace, Job
from lightloom.scenario import Scenario
from lightloom.studies.assumptions import slower_repairs
from lightloom.studies.contest import hold_contest
from lightloom.studies.designs import choose_designs
from lightloom.studies.dossier import compile_dossier
from lightloom.studies.purchase import work_for
from lightloom.studies.runner import Runner
from lightloom.studies.sensitivity import more_often
from lightloom.studies.tipping import STEP_ERROR, interposer_turns, price_levers, step_levers
from lightloom.twin.replay import Workload
from lightloom.units import DAY_S, HOUR_S
from tests.support import ROOT

SMALL = {
    "cluster.racks": 2,
    "cluster.spare_servers": 0,
    "compare.warmup": "2d",
    "compare.period": "10d",
}
ONE_SERVER = Workload([Job(0.0, 2 * DAY_S, 4)])
FAULTS = FaultTrace(
    [Fault(f"n{at}", at * DAY_S, at * DAY_S + 6 * HOUR_S) for at in range(12)], 64, 0.0, 12 * DAY_S
)
FAULTY = Workload([Job(0.0, 2 * DAY_S, 4), Job(0.0, DAY_S, 8)], FAULTS)
TORI = ("static", "ocs", "photonic")


def held(workload, names=TORI, settings=None, seeds=3):
    scenario, runner = Scenario().changed(SMALL | (settings or {})), Runner()
    designs = choose_designs(scenario, names, None)
    work = work_for(scenario, workload, designs)
    return hold_contest(scenario, designs, work, "ideal", seeds, runner), scenario, runner


def studied(workload, *more, **options):
    contest, scenario, runner = held(workload, *more, **options)
    return compile_dossier(contest, scenario, workload.jobs, runner)


def lever_of(dossier, name):
    return next(each for each in dossier.levers if name in (each.name, each.setting))


@pytest.fixture(scope="module")
def faulty():
    return studied(FAULTY)


def test_the_verdict_differs_on_the_two_sides_of_each_price_that_is_given(faulty):
    def ruling(setting, value):
        return held(FAULTY, settings={setting: value})[0].outcome.ruling

    turns = [
        (at.setting, turn, at.as_set) for at in price_levers(faulty.contest) for turn in at.turns
    ]
    settings = {"costs.chip_usd", "costs.switch_port_usd", "costs.transceiver_usd"}
    assert settings <= {at[0] for at in turns}
    for setting, turn, as_set in turns:
        outward = 1.002 if turn.value > as_set else 0.998
        assert ruling(setting, turn.value * outward).agrees_with(turn.ruling), setting
        assert not ruling(setting, turn.value / outward).agrees_with(turn.ruling), setting


def test_a_placeholder_that_decides_the_verdict_is_named_with_its_value(cli, tmp_path):
    # Their capacities are equal, so the design with the cheaper chips wins.
    (tmp_path / "jobs.csv").write_text("submit,duration,chips\n0,86400,64\n")
    words = ["compare", "--jobs", tmp_path / "jobs.csv", "--chips", 128, "--seeds", 2]
    words += ["--workers", 1, "--control", "ideal", "--design", "ocs", "--design", "quoted"]
    words += ["--set", "compare.designs=[{name='quoted',base='ocs',costs.chip_usd=20000}]"]
    answer = cli(*words, "--json").json
    (resting,) = answer["rests_on"]
    assert (answer["best"], resting["setting"]) == ("ocs", "costs.chip_usd")
    assert (resting["value"], resting["changes_at"]) == pytest.approx((15_000, 20_000), rel=1e-4)
    marks = [at["bill"][0]["placeholder"] for at in answer["designs"]]
    assert marks == [True, False]
    out = cli(*words).out
    assert "rests on a placeholder: costs.chip_usd is $15,000. Above $20,000: " in out
    assert re.search(r"\$15,000 \? +128 +-\n", out)
    assert cli(*words, "--set", "costs.chip_usd=15001", "--json").json["rests_on"] == []


@pytest.mark.parametrize(
    ("share", "design", "settings", "said"),
    [
        ("", "static", ["jobs.comm_share=0.2"], ["spend 20% of their time communicating"]),
        ("", "static", ["jobs.profile=llm"], ["typically 12% out"]),
        ("0.5", "static", [], []),
        (
            "0.5",
            "domains",
            ["domains.chips=72"],
            ["domains has 144 chips, where the smallest design has 128"],
        ),
    ],
)
def test_the_answer_says_what_it_assumes_of_the_work(cli, tmp_path, share, design, settings, said):
    (tmp_path / "jobs.csv").write_text(f"submit,duration,chips,comm_share\n0,86400,8,{share}\n")
    words = ["compare", "--jobs", tmp_path / "jobs.csv", "--chips", 128, "--seeds", 2]
    words += ["--workers", 1, "--control", "ideal", "--design", "switched", "--design", design]
    words += [word for each in settings for word in ("--set", each)]
    assumes, out = cli(*words, "--json").json["assumes"], cli(*words).out
    assert all(text in at and at in out for text, at in zip(said, assumes, strict=True))


def test_photonic_wins_up_to_the_low_end_of_its_premium_and_loses_past_the_high_end():
    contest = held(FAULTY, ("static", "photonic"))[0]
    free, close, dear = interposer_turns(contest)
    assert [each.ruling.best for each in (free, close, dear)] == ["photonic", None, "static"]
    premium = contest.outcome.premium
    assert (close.value, dear.value) == pytest.approx((premium.low, premium.high), rel=1e-4)


def test_a_change_that_erases_the_lead_of_photonic_changes_the_answer():
    dossier = studied(ONE_SERVER, settings={"break_even.low_comm_share": 0.01})
    lever = lever_of(dossier, "jobs.comm_share")
    (turn,) = lever.plausible_turns
    assert (turn.ruling.best, turn.ruling.offer_leads) == ("static", False)
    # On two of six ports a job takes 1 + 2 x its share as long, which must pay for the switches.
    usd = {name: each.usd_per_hour for name, each in dossier.contest.figures.items()}
    assert turn.value < (usd["photonic"] / usd["static"] - 1) / 2 < turn.held < lever.as_set
    harmless = lever_of(dossier, "costs.usd_per_kwh")
    assert not harmless.plausible_turns
    assert dossier.levers.index(lever) < dossier.levers.index(harmless)


@pytest.mark.parametrize(
    ("name", "value", "settings", "faults"),
    [
        ("jobs.comm_share", 0.1, {"jobs.comm_share": 0.1}, FAULTS),
        ("How often servers fail", 4, {}, more_often(FAULTS, 4)),
        ("Mean time to repair a server", DAY_S, {}, slower_repairs(FAULTS, 4)),
        (
            "Time to save and restart",
            5,
            {"recovery.checkpoint": 300, "recovery.restart": 1_500},
            FAULTS,
        ),
        ("faults.server_chips", 8, {"faults.server_chips": 8}, FAULTS),
    ],
)
def test_a_case_is_what_compare_itself_finds_with_that_change(
    faulty, name, value, settings, faults
):
    (case,) = (each for each in lever_of(faulty, name).cases if each.value == value)
    afresh = held(Workload(FAULTY.jobs, faults), settings=settings)[0].outcome
    assert case.outcome.ruling == afresh.ruling
    assert case.outcome.lead.mean == pytest.approx(afresh.lead.mean)
    assert case.outcome.lead != faulty.contest.outcome.lead


def test_slower_repairs_start_when_they_did():
    slow = slower_repairs(FAULTS, 4).faults
    assert [(at.start_s, at.end_s) for at in slow] == [
        (n * DAY_S, (n + 1) * DAY_S) for n in range(12)
    ]


def test_a_design_far_behind_is_replayed_only_where_it_could_win(monkeypatch):
    # `turning` loses nothing to communication, which pays for its interposers only at a high share.
    designs = [
        {"name": "turning", "base": "photonic", "costs.interposer_usd": 50_000},
        {"name": "hopeless", "base": "ocs", "costs.chip_usd": 1e6},
    ]
    names = ("static", "ocs", "turning", "hopeless")
    contest, scenario, runner = held(ONE_SERVER, names, {"compare.designs": designs})
    assert contest.ranked == list(names)
    replayed, outcomes = set(), runner.outcomes

    def watched(trials):
        if "communicating" in runner.stage:
            replayed.update(trial.scenario.costs.chip_usd for trial in trials)
        return outcomes(trials)

    monkeypatch.setattr(runner, "outcomes", watched)
    lever = lever_of(compile_dossier(contest, scenario, ONE_SERVER.jobs, runner), "jobs.comm_share")
    assert lever.cases[-1].outcome.ruling.best == "turning"
    assert replayed == {15_000}


def test_the_replays_keep_to_their_budget_and_what_is_skipped_is_told():
    contest, scenario, runner = held(FAULTY, ("static", "ocs"))
    made = runner.made
    dossier = compile_dossier(contest, scenario, FAULTY.jobs, runner)
    assert 4 * made < dossier.replays < 7 * made
    assert any(lever.untried for lever in dossier.levers)
    for name in ("jobs.comm_share", "How often servers fail", "faults.server_chips"):
        assert lever_of(dossier, name).cases


def test_a_case_stops_early_only_if_fewer_seeds_leave_no_doubt():
    # With other luck, `twin` ties with `ocs`.
    twin = {"name": "twin", "base": "ocs", "run.seed": 10**6}
    settings = {"compare.designs": [twin], "compare.precision": 1e-6, "compare.period": "4d"}
    dossier = studied(FAULTY, ("ocs", "twin"), settings, seeds=10)
    assert lever_of(dossier, "How often servers fail").cases[-1].seeds == 10
    clear = studied(ONE_SERVER, ("static", "ocs"), seeds=10)
    assert lever_of(clear, "jobs.comm_share").cases[0].seeds == 8


def test_turning_ports_adds_what_unlit_ports_cost():
    gains = {each.name: each for each in studied(ONE_SERVER).gains}
    turning = gains["Turning ports"]
    assert (turning.capacity.mean, turning.cost.mean) == pytest.approx((0.6, -0.375), rel=1e-2)
    assert (turning.sure, gains["Stitching"].sure) == (True, False)


def test_an_error_in_step_time_tips_the_verdict_once_it_makes_up_the_gap_in_cost():
    assert step_levers(held(ONE_SERVER, ("static", "ocs"))[0]) == []
    contest = held(Workload([Job(0.0, DAY_S, 1)]), ("static", "ocs"), {"jobs.profile": "llm"})[0]
    (lever,) = step_levers(contest)
    gap = contest.figures["ocs"].usd_per_hour / contest.figures["static"].usd_per_hour - 1
    assert (lever.turns[-1].ruling.best, lever.turns[-1].value) == ("ocs", pytest.approx(gap, 1e-3))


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


def test_a_lone_design_gets_seeds_until_its_own_figure_is_narrow():
    jobs = {"submit": [0], "duration": [DAY_S], "chips": [32]}
    options = {"jobs": jobs, "designs": "ocs", "faults": "synthetic", "control": "ideal"}
    settings = SMALL | {"synthetic.server_rate_per_day": 0.004, "faults.links": False}
    loose, tight = (
        lightloom.compare(workers=1, settings=settings | {"compare.precision": at}, **options)
        for at in (0.5, 0.04)
    )
    capacity = tight.designs[0].capacity_chips
    assert loose.seeds == 8 < tight.seeds
    assert capacity.high - capacity.mean <= 0.04 * capacity.mean
