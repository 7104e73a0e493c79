import json
from dataclasses import replace

import pytest

from lightloom import plan_steps, predict_steps
from lightloom.machine.chips import CHIPS
from lightloom.timing.models import MODELS
from lightloom.timing.search import Plans, Training

RUN = {"id": "a", "accelerator": "H100", "chips": 64, "layers": 32, "hidden": 4096, "heads": 32}
RUN |= {"seq_len": 2048, "global_batch": 512}
LLAMA = {"num_hidden_layers": 32, "hidden_size": 4096, "num_attention_heads": 32}
LLAMA |= {"intermediate_size": 14336, "num_key_value_heads": 8, "vocab_size": 128256}
LLAMA |= {"model_type": "llama", "tie_word_embeddings": False}


def table(*changes):
    rows = [RUN | each for each in changes]
    return {key: [row.get(key) for row in rows] for key in set().union(*rows)}


def steps_s(*changes, **options):
    return [run.step_s for run in predict_steps(table(*changes), **options).runs]


def saved(folder, *changes):
    columns = table(*changes)
    rows = [columns, *zip(*columns.values(), strict=True)]
    path = folder / "runs.csv"
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    return path


def test_predict_needs_only_eight_columns(cli, tmp_path):
    (run,) = cli("step", "predict", saved(tmp_path, {}), "--json").json["runs"]
    # 6.9B weights, at between a quarter and two thirds of the peak.
    at_peak_s = 6 * 6.9e9 * 512 * 2048 / (64 * 989e12)
    assert run["id"] == "a" and 1.5 < run["step_s"] / at_peak_s < 4
    assert 0 < run["exposed_share"] < 0.3


def test_a_measured_time_is_compared_with_and_never_used(cli, tmp_path):
    (alone,) = steps_s({})
    result = predict_steps(table({"step_s": 2 * alone}, {}))
    assert [run.step_s for run in result.runs] == [alone, alone]
    assert [run.error for run in result.runs] == [pytest.approx(-0.5), None]
    assert "Mean error: 50.0%" in cli("step", "predict", saved(tmp_path, {"step_s": 2 * alone})).out


def test_a_missing_value_gets_its_stated_default():
    spelt = {"ffn": 16384, "kv_heads": 32, "vocab": 51200, "tp": 1, "pp": 1, "dp": 64, "cp": 1}
    spelt |= {"precision": "bf16", "recompute": "none", "dp_sharding": "zero1", "micro_batch": 4}
    assert len(set(steps_s({}, spelt | {"chips_per_domain": 8}))) == 1


def test_chips_that_outnumber_the_sequences_all_get_work():
    assert len(set(steps_s({"global_batch": 2}, {"global_batch": 2, "tp": 8, "pp": 4}))) == 1


def test_frameworks_of_one_engine_share_constants_and_unknown_ones_the_pooled():
    names = ("nemo", "Megatron-Bridge 26.04", "megatron-lm", "megatron-core", "ours", "", "maxtext")
    found = steps_s(*({"framework": name, "precision": "bf16"} for name in names))
    assert len(set(found[:4])) == 1 and found[4] == found[5] and len(set(found)) == 3


def test_a_measured_run_informs_the_rows_with_its_model_and_accelerator():
    rows = [{"model": "m"}, {"model": "m", "chips": 128}]
    rows += [{"model": "other"}, {"model": "m", "accelerator": "A100"}]
    before = steps_s(*rows)
    measured = table({"model": "M", "accelerator": "H100-80GB", "step_s": 1.3 * before[0]})
    expected = [1.3 * before[0], 1.3 * before[1], *before[2:]]
    assert steps_s(*rows, measured=measured) == pytest.approx(expected)


def test_the_nearest_measured_run_counts_most():
    rows = [{"precision": "bf16"}, {"precision": "fp8"}, {"precision": "fp8", "chips": 128}]
    wide, narrow, larger = steps_s(*rows)
    measured = table(rows[0] | {"step_s": wide}, rows[1] | {"step_s": 1.2 * narrow})
    assert steps_s(rows[2], measured=measured) == [pytest.approx(1.2 * larger, rel=0.01)]


def test_memory_and_uneven_stages_only_warn():
    result = predict_steps(table({"hidden": 40960, "layers": 33, "pp": 2, "recompute": "none"}))
    assert ["memory" in result.warnings[0], "evenly" in result.warnings[1]] == [True, True]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"tp": 8, "pp": 2, "dp": 2}, "does not multiply to 64 chips"),
        ({"tp": 3}, "does not multiply"),
        ({"accelerator": "Z9000"}, "'Z9000' is not a known chip"),
        ({"ep": 8}, "no experts"),
        ({"experts": 8, "top_k": 9}, "top_k"),
        ({"precision": "fp7"}, "bf16"),
        ({"layers": 0}, "layers"),
        ({"hidden": ""}, "hidden"),
        ({"step_s": 0}, "step_s"),
        ({"fsdp_group": 5}, "fsdp_group"),
        ({"accelerator": "TPU-v5p", "slice_shape": "4x4x8"}, "slice_shape"),
    ],
)
def test_a_bad_run_gets_one_line_with_its_row_and_cause(cli, tmp_path, change, cause):
    result = cli("step", "predict", saved(tmp_path, change))
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert "row 2" in result.err and cause in result.err


def test_plans_multiply_to_the_chips_fit_and_come_quickest_first(cli):
    words = ("step", "plan", "--model", "mixtral-8x7b", "--chips", 128, "--design", "ocs")
    plans = cli(*words, "--json").json["plans"]
    assert len(plans) == 10
    assert [plan["step_s"] for plan in plans] == sorted(plan["step_s"] for plan in plans)
    for plan in plans:
        assert plan["tp"] * plan["pp"] * plan["dp"] * plan["cp"] == 128 and plan["memory_gb"] < 85.9
        assert sum(plan["seconds"].values()) == pytest.approx(plan["step_s"])
    assert "computing" in cli(*words).out


def test_predict_agrees_with_plan():
    result = plan_steps(model="llama3-70b", chips=256, chip="H100", top=3)
    model = {"layers": 80, "hidden": 8192, "heads": 64, "ffn": 28672, "gated_mlp": 1, "kv_heads": 8}
    job = {"vocab": 128256, "chips": 256, "seq_len": 4096, "global_batch": result.global_batch}
    names = ("tp", "pp", "dp", "cp", "vp", "micro_batch", "dp_sharding", "fsdp_group", "recompute")
    rows = [{name: getattr(plan, name) for name in names} for plan in result.plans]
    found = steps_s(*(model | job | row | {"framework": "megatron"} for row in rows))
    assert found == pytest.approx([plan.step_s for plan in result.plans])


@pytest.mark.parametrize("port", [1e8, 5e10])
def test_bounds_rule_out_no_plan_that_would_have_been_among_the_best(port):
    plans = Plans(Training(MODELS["qwen3-30b-a3b"], CHIPS["TPU-v5p"], 64, "megatron", 4096, 128))
    network = replace(CHIPS["TPU-v5p"], scale_up_gb_per_s=6 * port / 1e9).network(64)
    every = [timed.step_s for timed in plans.best(network, 10**6)]
    assert len(every) > 100
    assert [timed.step_s for timed in plans.best(network, 5)] == every[:5]


def test_a_design_grows_to_hold_the_job_and_a_prime_count_of_chips_has_a_plan():
    assert plan_steps(model="llama3.1-405b", chips=8192, design="switched", top=1).plans
    assert plan_steps(model="llama3-8b", chips=1031, design="ocs", top=1).plans[0].dp == 1031


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--model llama3.1-405b --chips 8", "does not fit in the memory of 8 chips"),
        ("--model llama9 --chips 8", "'llama9' is not a known model"),
        ("--model llama3-8b --chips 8 --chip Z9000", "not a known chip"),
        ("--model llama3-8b --chips 8 --design mesh", "--design"),
        ("--model llama3-8b --chips 0", "--chips"),
        ("--model missing.json --chips 8", "missing.json"),
    ],
)
def test_a_bad_request_for_plans_gets_one_line_with_the_cause(cli, words, cause):
    result = cli("step", "plan", *words.split())
    assert (result.status, result.err.count("\n")) == (2, 1) and cause in result.err


def test_own_chips_and_models_plan_as_the_catalogues_do(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(LLAMA))
    (tmp_path / "own.toml").write_text(
        '[training]\nchip = "x1"\nmodels = [{name = "ours", config = "config.json"}]\n'
        '[[training.chips]]\nname = "x1"\nlike = "H100"\nbf16_tflops = 989\nmemory_gb = 80\n'
        "memory_gb_per_s = 3350\nscale_up_gb_per_s = 450\n"
    )
    usual = plan_steps(model="llama3-8b", chips=16, chip="H100").plans
    assert plan_steps(tmp_path / "own.toml", model="ours", chips=16).plans == usual
    assert plan_steps(model=tmp_path / "config.json", chips=16, chip="H100").plans == usual
    assert steps_s({"accelerator": "x1"}, scenario=tmp_path / "own.toml") == steps_s({})
