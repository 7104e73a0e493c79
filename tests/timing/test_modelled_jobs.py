"""Jobs that the twin times by a model."""

import math
from dataclasses import replace

import pytest

import lightloom
from benchmarks.step_fit import table
from lightloom.machine.shapes import Shape
from lightloom.records import Job, JobPlan
from lightloom.scenario import Scenario, Synthetic
from lightloom.twin.synthetic import llm_jobs
from tests.support import FABRICS
from tests.twin.helpers import busy_cluster, run

LLAMA = JobPlan("llama3-8b")


def makespan_s(fabric, job, racks=1, **settings):
    settings = {key.replace("__", "."): value for key, value in settings.items()}
    return run(fabric, [job], None, racks, settings).makespan_s


def simulate(**columns):
    jobs = {"submit": [0], "duration": [1000], "chips": [8]} | {k: [v] for k, v in columns.items()}
    return lightloom.simulate(jobs=jobs, racks=1, fabrics="ocs")


def test_a_recorded_time_is_the_time_on_switched_and_elsewhere_scales_with_the_step():
    job = Job(0, 1000, 8, Shape.parse("2x2x2"), plan=LLAMA)
    assert makespan_s("switched", job) == pytest.approx(1000)
    switched, ocs = (
        lightloom.plan_steps(model="llama3-8b", chips=8, design=design).plans[0].step_s
        for design in ("switched", "ocs")
    )
    assert makespan_s("ocs", job) == pytest.approx(1000 * ocs / switched)
    assert 1000 <= makespan_s("photonic", job) < makespan_s("ocs", job)


@pytest.mark.parametrize("fabric", FABRICS)
def test_bandwidth_counts(fabric):
    job = Job(0, 1000, 8, plan=LLAMA._replace(tp=8))
    times_s = [makespan_s(fabric, job, network__port_bytes_per_s=g * 1e9) for g in (5, 50, 900)]
    assert times_s[0] > 1.5 * times_s[1] > 1.5 * 1.02 * times_s[2]


@pytest.mark.parametrize("design", ["ocs", "hgx8"])
def test_latency_counts(design):
    job = Job(0, 1000, 8, plan=LLAMA._replace(tp=8))
    assert makespan_s(design, job, network__latency="1ms") > 1.2 * makespan_s(design, job)


def test_a_job_that_beats_its_record_books_no_negative_loss():
    settings = {"training.chip": "H100", "jobs.recorded_on": "A100-80GB"}
    result = run(
        "ocs",
        [Job(0, 1000, 8, plan=LLAMA), Job(0, 1000, 1, plan=JobPlan("llama3.2-1b"))],
        settings=settings,
    )
    assert result.makespan_s < 600
    assert min(result.ledger_chip_s.values()) >= 0 and result.goodput <= 1


def test_a_job_takes_the_shape_that_suits_it_unless_it_names_one():
    job = Job(0, 1000, 128, plan=JobPlan("qwen3-30b-a3b", dp=128, ep=128))
    plain, twisted, free = (
        makespan_s("ocs", replace(job, shape=shape), 2, network__port_bytes_per_s=5e9)
        for shape in (Shape.parse("4x4x8"), Shape.parse("4x4x8-twisted"), None)
    )
    assert free == twisted < 0.9 * plain


def test_the_profile_gives_a_model_to_jobs_that_have_no_timing_of_their_own():
    assert makespan_s("ocs", Job(0, 1000, 8), jobs__profile="llm") == makespan_s(
        "ocs", Job(0, 1000, 8, plan=LLAMA)
    )
    own = Job(0, 1000, 4, comm_share=0.5)
    assert makespan_s("ocs", own, jobs__profile="llm") == makespan_s("ocs", own) > 1900


def test_the_profile_steps_down_to_a_model_that_fits():
    small = {"training__chip": "TPU-v5e", "jobs__profile": "llm"}
    assert makespan_s("ocs", Job(0, 1000, 8), **small) == makespan_s(
        "ocs", Job(0, 1000, 8, plan=JobPlan("llama3.2-1b")), **small
    )


@pytest.mark.parametrize("fabric", FABRICS)
def test_the_ledger_adds_up_under_the_profile_with_faults_and_odd_sizes(fabric):
    jobs, faults, settings = busy_cluster(3)
    result = run(fabric, jobs, faults, 2, settings | {"jobs.profile": "llm"}, control="reactive")
    ledger = result.ledger_chip_s
    assert math.fsum(ledger.values()) == pytest.approx(result.chips * result.makespan_s)
    assert min(ledger.values()) >= 0 and ledger["useful"] > 0


def test_a_job_table_gives_the_model_and_the_plan():
    result = simulate(model="Llama-3.1-8B", tp=4, dp=2)
    expected_s = makespan_s("ocs", Job(0, 1000, 8, plan=LLAMA._replace(tp=4)))
    assert (result.runs[0].makespan_s, result.warnings) == (expected_s, [])


@pytest.mark.parametrize(
    ("columns", "words"), [({"model": "resnet50"}, "'resnet50'"), ({"tp": 8}, "needs a model")]
)
def test_a_table_with_no_known_model_is_timed_as_before_with_a_warning(columns, words):
    result = simulate(**columns)
    assert result.runs[0].makespan_s == simulate().runs[0].makespan_s
    assert words in result.warnings[0]


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"model": "llama3-8b", "tp": 2, "pp": 1, "dp": 2}, "does not multiply to 8 chips"),
        ({"model": "llama3.1-405b"}, "does not fit"),
        ({"model": "llama3-8b", "tp": -2}, "negative"),
    ],
)
def test_a_job_that_could_not_train_is_refused(columns, cause):
    with pytest.raises(lightloom.InputError, match=cause):
        simulate(**columns)


def test_a_sweep_tells_jobs_with_a_plan_from_those_without(tmp_path):
    jobs, options = {"submit": [0], "duration": [1000], "chips": [8]}, {"racks": 1, "workers": 1}
    names = set()
    for at, columns in enumerate(({}, {"model": [""]}, {"model": ["llama3-8b"]})):
        out, vary = tmp_path / str(at), {"jobs.max_wait": ["1d"]}
        lightloom.sweep(vary=vary, jobs=jobs | columns, fabrics="ocs", out=out, **options)
        names |= {file.name for file in (out / "points").iterdir()}
        assert len(names) == (1, 1, 2)[at]


def test_the_llm_mix_has_the_chip_hours_of_the_acme_clusters(data):
    clusters, jobs = table(data / "measured/job_sizes.csv")[:2], llm_jobs(Synthetic(), 4096, 1).jobs
    busy = [float(each["mean_busy_gpus"]) for each in clusters]
    for least in (64, 256):
        shares = [float(each[f"gpu_hour_share_jobs_ge_{least}"]) for each in clusters]
        chip_s = [job.chips * job.duration_s for job in jobs]
        ours = sum(each for each, job in zip(chip_s, jobs, strict=True) if job.chips >= least)
        theirs = (shares[0] * busy[0] + shares[1] * busy[1]) / sum(busy)
        assert ours / sum(chip_s) == pytest.approx(theirs, abs=0.001)


def test_compare_credits_a_design_with_a_faster_chip():
    fast = {"name": "fast", "base": "switched", "training.chip": "H100"}
    scenario = Scenario().changed({"compare.designs": [fast], "compare.period": "20d"})
    options = {"chips": 128, "seeds": 1, "workers": 1, "faults": "none"}
    result = lightloom.compare(scenario, designs=["switched", "fast"], **options)
    usual, quick = (design.capacity_chips.mean for design in result.designs)
    assert "synthetic LLM" in result.input.jobs
    assert 100 < usual <= 128 and 1.5 < quick / usual < 989 / 312
