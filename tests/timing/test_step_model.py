"""The step model's counts, against arithmetic by hand, and its times, against measurements."""

import csv
import json
from dataclasses import replace
from importlib.resources import files

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import step_fit
from lightloom.formats.runs import read_runs
from lightloom.machine.chips import CHIPS
from lightloom.machine.networks import Switch, Tiers, Torus
from lightloom.timing.constants import CONSTANTS, constants_for
from lightloom.timing.memory import memory_bytes
from lightloom.timing.models import MODELS, transformer
from lightloom.timing.plans import Columns, Recompute, Sharding
from lightloom.timing.runs import Stated, Timed, run_of

GPT = transformer(layers=8, hidden=1024, heads=16, vocab=32_000)
EXPERTS = transformer(8, 1024, 16, vocab=32_000, experts=8, top_k=2, moe_ffn=512)


def one_run(model=GPT, chip="H100", chips=8, seq_len=2048, global_batch=32, **said):
    return run_of("run", "", model, CHIPS[chip], Stated(chips, seq_len, global_batch, **said), None)


@pytest.fixture(scope="module")
def measured(data):
    return step_fit.read_measured(data / "measured")


@pytest.mark.parametrize(
    ("name", "billions"),
    [
        *(("gpt3-175b", 174.6), ("llama2-7b", 6.74), ("llama2-70b", 69.0), ("llama3.2-1b", 1.24)),
        *(("llama3-8b", 8.03), ("llama3-70b", 70.6), ("llama3.1-405b", 405.9)),
        *(("mistral-7b", 7.24), ("mixtral-8x7b", 46.7), ("mixtral-8x22b", 141)),
        *(("qwen3-30b-a3b", 30.5), ("qwen3-235b-a22b", 235), ("deepseek3-671b", 671)),
    ],
)
def test_the_catalogue_has_the_weights_that_the_makers_state(name, billions):
    assert MODELS[name].params / 1e9 == pytest.approx(billions, rel=0.005)


def test_operation_counts_agree_with_the_sources_own(data):
    path, checked = data / "measured/training_runs.csv", 0
    for run, row in zip(read_runs(path).runs, step_fit.table(path), strict=True):
        model = run.model
        if "nonstandard_attention" in row["flags"]:
            model = MODELS.get(row["model"]) if "TPU" in row["accelerator"] else None
        if model and run.step_s and row["tflops_per_chip"]:
            theirs = float(row["tflops_per_chip"]) * 1e12 * run.step_s * run.stated.chips
            theirs /= run.plan.global_batch * run.plan.seq_len
            theirs /= 4 / 3 if "tflops_count_recompute" in row["flags"] else 1
            # Some sources count the masked half of attention, and some do not.
            ours = [model.flops_per_token(run.plan.seq_len, causal) for causal in (True, False)]
            assert min(abs(each / theirs - 1) for each in ours) < 0.05, row["id"]
            checked += 1
    assert checked > 430


def test_the_chips_have_the_published_peaks(data):
    with (data / "measured/chips.csv").open() as file:
        for row in csv.DictReader(file):
            chip = CHIPS[row["chip"].removesuffix("-SXM")]
            assert chip.bf16_tflops == pytest.approx(float(row["bf16_tflops"]), rel=0.03)
            assert chip.memory_gb_per_s == pytest.approx(float(row["hbm_GBps"]), rel=0.03)


def moved_bytes(run):
    """What each part of a step sends through a chip's ports, on a switch too slow to hide any."""
    chip = replace(run.chip, scale_up_gb_per_s=1e-12)
    steps = Timed(
        [replace(run, chip=chip, network=Switch(run.stated.chips, chip.scale_up_bytes_per_s))]
    ).steps
    fitted = constants_for([""], [""])
    perfect = dict.fromkeys(("link_efficiency", "reduce_gain", "all_to_all_gain"), 1.0)
    time = steps.time(Columns(**{name: getattr(fitted, name) for name in CONSTANTS} | perfect))
    return {name: pytest.approx(each[0] * 1e-3, rel=1e-4) for name, each in time._asdict().items()}


ACTIVATIONS = 2048 * 1024 * 2
WEIGHTS = 2 * (8 * 12 * 1024**2 + 2 * 32_000 * 1024)


@pytest.mark.parametrize(
    ("part", "said", "count"),
    [
        # Sequences, layers, collectives a layer, and what a ring sends of the message.
        ("tensor", {"tp": 8, "seq_parallel": False}, 32 * 8 * 4 * 2 * 7 / 8 * ACTIVATIONS),
        ("tensor", {"tp": 8, "seq_parallel": True}, 32 * 8 * 10 * 7 / 8 * ACTIVATIONS),
        (
            "tensor",
            {"tp": 8, "seq_parallel": False, "recompute": Recompute.full},
            32 * 8 * 6 * 2 * 7 / 8 * ACTIVATIONS,
        ),
        ("context", {"cp": 8}, 32 * 8 * 3 * 7 / 8 * 2 * ACTIVATIONS),
        ("expert", {"model": EXPERTS, "ep": 8}, 4 * 8 * 4 * 7 / 8 * 2 * ACTIVATIONS),
        ("pipeline", {"pp": 4, "vp": 2}, 16 * 2 * 2 * ACTIVATIONS),
        ("data", {"dp_sharding": Sharding.none}, 2 * 7 / 8 * WEIGHTS),
        ("data", {"dp_sharding": Sharding.zero1}, 2 * 7 / 8 * WEIGHTS),
        ("data", {"dp_sharding": Sharding.zero3}, 4 * 3 * 7 / 8 * WEIGHTS),
        ("data", {"fsdp_group": 4}, 4 * 3 * 3 / 4 * WEIGHTS + 2 * 1 / 2 * WEIGHTS / 4),
    ],
)
def test_bytes_moved_are_those_of_a_count_by_hand(part, said, count):
    assert moved_bytes(one_run(micro_batch=1, **said))[part] == count


@pytest.mark.parametrize("vp", [1, 2])
def test_the_bubble_is_the_share_of_narayanan_and_others(vp):
    run = one_run(transformer(8, 8192, 64, vocab=1), chips=4, global_batch=512, pp=4, vp=vp)
    time, _ = Timed([run]).predict()
    assert time.bubble / time.compute == pytest.approx(3 / (512 * vp), rel=0.05)


def test_activations_take_the_memory_of_korthikanti_and_others():
    def needed(micro_batch):
        said = {"framework": "megatron-lm", "tp": 8, "recompute": Recompute.none}
        run = one_run(MODELS["gpt3-175b"], "A100-80GB", micro_batch=micro_batch, **said)
        return memory_bytes(Timed([run]).steps)[0]

    layer = 2048 * 12288 * (10 + 24 / 8 + 5 * 96 * 2048 / (12288 * 8))
    assert needed(2) - needed(1) == pytest.approx(96 * layer, rel=0.02)


NETWORKS = [
    lambda rate: Switch(64, rate),
    lambda rate: Tiers(Switch(8, rate), 8, rate / 12),
    lambda rate: Torus((4, 4, 4), (2, 2, 2), rate / 6),
]
SIZES = st.sampled_from([1, 2, 4])


@given(
    st.sampled_from(NETWORKS),
    st.sampled_from(["megatron", "maxtext", "torchtitan", "other"]),
    st.fixed_dictionaries(
        dict.fromkeys(("tp", "cp", "pp", "ep", "vp", "micro_batch"), SIZES)
        | {"dp_sharding": st.sampled_from(Sharding), "recompute": st.sampled_from(Recompute)}
    ),
)
def test_more_bandwidth_never_slows_a_step_and_little_enough_does(network, framework, said):
    run = one_run(EXPERTS, chips=64, global_batch=256, framework=framework, **said)
    rates = np.geomspace(1e6, 1e14, 60)
    steps_s = Timed([replace(run, network=network(rate)) for rate in rates]).predict()[0].total
    assert (np.diff(steps_s) <= 1e-12 * steps_s[1:]).all()
    assert steps_s[0] > 100 * steps_s[-1]


def test_the_script_gives_the_constants_that_are_shipped(data, measured):
    links = step_fit.Collectives(step_fit.table(data / "measured/collectives.csv")).fit()
    shipped = json.loads(files("lightloom.timing").joinpath("fitted.json").read_text())
    runs = [run for run, _ in measured][:652]
    ratios = step_fit.ratios(runs, shipped)
    assert step_fit.ratios(runs, step_fit.fit_steps(measured, links)) == pytest.approx(ratios, 0.01)
    predicted_s = Timed(runs).predict()[0].total
    assert np.array([run.step_s for run in runs]) / predicted_s == pytest.approx(ratios)


@pytest.mark.parametrize("name", ["megatron-sc21", "llm-foundry", "vtrain-multi"])
def test_a_data_set_that_is_left_out_is_predicted_within_a_tenth(data, measured, name):
    links = step_fit.Collectives(step_fit.table(data / "measured/collectives.csv")).fit()
    offsets = step_fit.fit_steps([each for each in measured if each[1]["dataset"] != name], links)
    runs = [run for run, row in measured if row["dataset"] == name]
    assert np.abs(1 / step_fit.ratios(runs, offsets) - 1).mean() < 0.1
