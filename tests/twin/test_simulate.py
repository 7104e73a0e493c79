import statistics

import pandas as pd
import pytest

from lightloom.api.simulate import simulate
from lightloom.scenario import Synthetic
from lightloom.twin.synthetic import SLICE_MIX, synthetic_jobs
from tests.support import FABRICS

SMALL = ("--racks", 2, "--set", "synthetic.jobs=150", "--set", "synthetic.server_rate_per_day=0.02")


@pytest.fixture
def jobs(tmp_path):
    path = tmp_path / "jobs.csv"
    path.write_text("submit,duration,chips\n0,1000,4\n50,100,0\n")
    return path


def test_without_a_trace_the_comparison_says_that_it_is_synthetic(cli):
    outcome = cli("simulate", *SMALL)
    assert outcome.status == 0
    assert "150 synthetic jobs" in outcome.out
    assert "synthetic faults" in outcome.out
    assert all(f"Against {fabric}, photonic" in outcome.out for fabric in FABRICS[:3])


def test_a_trace_meets_no_faults_unless_asked_and_skipped_rows_are_told(cli, jobs):
    outcome = cli("simulate", "--racks", 1, "--jobs", jobs, "--json")
    answer = outcome.json
    assert (answer["input"]["replayed"], answer["input"]["skipped"]) == (1, 1)
    assert "no chips" in outcome.err
    assert [(run["fabric"], run["chips"]) for run in answer["runs"]] == [
        *((fabric, 64) for fabric in FABRICS[:3]),
        ("photonic", 68),
    ]
    assert all(run["ledger_chip_s"]["checkpoint"] == 0 for run in answer["runs"])


def test_the_verdict_names_the_loss_that_makes_the_difference():
    frame = pd.DataFrame({"submit": [0], "duration": [1000], "shape": ["2x2x1"]})
    sentence, _ = simulate(jobs=frame, racks=1, fabrics=["static", "photonic"]).verdict
    assert "had 100.0% goodput to 62.5%" in sentence
    assert "unlit links" in sentence


def test_seeds_repeat_exactly_and_are_summarized(cli):
    command = ("simulate", *SMALL, "--fabric", "photonic", "--json")
    answer = cli(*command, "--seeds", 3).json
    assert cli(*command, "--seed", 2).json["runs"] == answer["runs"][2:]
    goodputs = [run["goodput"] for run in answer["runs"]]
    assert len(set(goodputs)) == 3
    assert answer["summary"][0]["goodput"] == pytest.approx(
        {"mean": statistics.mean(goodputs), "deviation": statistics.stdev(goodputs)}
    )


def test_options_override_settings_which_override_the_file(cli, jobs):
    path = jobs.with_name("scenario.toml")
    path.write_text('[cluster]\nracks = 9\npods = 5\n[jobs]\nfile = "jobs.csv"')
    changes = ("--set", "cluster.pods=2", "--set", "cluster.racks=7", "--racks", 3)
    answer = cli("simulate", path, *changes, "--fabric", "ocs", "--json").json
    assert answer["runs"][0]["chips"] == 2 * 3 * 64


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (("--jobs", "absent.csv"), "absent.csv"),
        (("--faults", "absent.csv"), "absent.csv"),
        (("absent.toml",), "absent.toml"),
        (("--fabric", "mesh"), "photonic"),
        (("--control", "psychic"), "ideal"),
        (("--column", "size=gpus"), "chips"),
        (("--size-scale", "nan"), "nan"),
        (("--seeds", "0"), "seeds"),
        (("--set", "racks"), "name=value"),
        (("--set", "cluster.server_shape=3x2x1"), "server"),
        (("--design", "mesh"), "hgx-h100"),
    ],
)
def test_bad_input_gets_one_line_and_no_answer(cli, words, named):
    outcome = cli("simulate", *words)
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert named in outcome.err


def test_synthetic_jobs_offer_the_load_asked_for():
    trace = synthetic_jobs(Synthetic(jobs=2_000, load=0.5), pod_chips=512, pods=2).jobs
    asked = sum(job.chips * job.duration_s for job in trace)
    assert asked / (1024 * trace[-1].submit_s) == pytest.approx(0.5, rel=0.01)
    assert max(job.chips for job in trace) == 512


def test_the_embedded_slice_mix_is_the_published_one(data):
    table = pd.read_csv(data / "jobs/tpu_v4_slice_mix.csv")
    assert table.groupby("chips").percent.sum().to_dict() == pytest.approx(SLICE_MIX)


def test_with_optics_the_screen_shows_shadows_and_what_more_spares_cost(cli):
    options = ("--fabric", "static,ocs,photonic", "--control", "reactive,predictive")
    outcome = cli(
        "simulate",
        *SMALL,
        *options,
        "--set=faults.flap_rate_per_day=0.05",
        "--set=watch.job_chips=4096",
    )
    assert outcome.status == 0
    text = " ".join(outcome.out.split())
    assert "On ocs, with the same spares" in text
    assert f"photonic, 8 spare lasers a pool in place of 4 cost ${2 * 17 * 4 * 1_500:,}" in text
    assert "More spares: on ocs" not in text
    assert "Holds on ocs under reactive control" in text
    assert "On static" not in text


def test_an_urgent_job_displaces_a_preemptible_one_only_under_the_order_of_priority(cli, jobs):
    jobs.write_text("submit,duration,chips,priority,preemptible\n0,10000,64,,yes\n1000,100,64,1,\n")
    command = ("simulate", "--racks", 1, "--fabric", "switched", "--jobs", jobs, "--json")
    ranked, plain = cli(*command, "--set", "queue.order=priority"), cli(*command)
    assert (ranked.json["runs"][0]["makespan_s"], ranked.err) == (10_460, "")
    assert plain.json["runs"][0]["makespan_s"] == 10_100
    assert "queue.order=priority" in plain.err


def test_an_elastic_job_that_loses_a_server_goes_on_with_60_chips(cli, jobs, tmp_path):
    jobs.write_text("submit,duration,chips,min_chips\n0,6000,64,32\n")
    (faults := tmp_path / "faults.csv").write_text("server,start,end\nr0.s3,1000,100000000\n")
    files = ("--jobs", jobs, "--faults", faults, "--population", 16)
    (run,) = cli("simulate", "--racks", 1, "--fabric", "switched", *files, "--json").json["runs"]
    assert run["makespan_s"] == pytest.approx(1000 + 300 + 6400)
    assert run["use"]["busy_chips"][-1] == 60
