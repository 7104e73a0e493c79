"""Plans, read back from their arguments by the rules in each framework's source."""

import json
import shlex
from itertools import chain
from math import prod
from pathlib import Path

import pytest

from lightloom import plan_steps, predict_steps
from lightloom.formats.model_config import read_model
from lightloom.timing.models import MODELS

LINES = Path(__file__).with_name("model_configs.jsonl").read_text().splitlines()
CONFIGS = {case["name"]: case["config"] for case in map(json.loads, LINES)}
H100_BYTES = 80 * 2**30


def options_of(plan):
    pieces = (piece.split() for piece in " ".join(["", *plan.arguments]).split(" --")[1:])
    found = {name: rest[0] if rest else True for name, *rest in pieces}
    return {name: int(value) if str(value).isdigit() else value for name, value in found.items()}


def check_megatron(model, chips, plan):
    """The checks of `validate_args`, `TransformerConfig`, `parallel_state` and `schedules`."""
    said = options_of(plan)
    tp, cp, pp = (said[f"{n}-parallel-size"] for n in ("tensor-model", "context", "pipeline-model"))
    dp, rest = divmod(chips, tp * cp * pp)
    assert (tp, cp, pp, dp, rest) == (plan.tp, plan.cp, plan.pp, plan.dp, 0)
    micro_batches, rest = divmod(said["global-batch-size"], dp * said["micro-batch-size"])
    assert not rest and not said["seq-length"] % (tp * (2 * cp if cp > 1 else 1))

    (layers,) = model.cut([model.layers])
    if pattern := said.get("hybrid-layer-pattern"):
        assert not any("virtual" in name or "layout" in name for name in said)
        stages = [[k for k in stage if k in "M*"] for stage in pattern.split("|")]
        mixers = [k for k in layers if k.recurrence or k.attention]
        assert [*chain(*stages)] == ["M" if k.recurrence else "*" for k in mixers]
    elif layout := said.get("pipeline-model-parallel-layout"):
        stages = layout.split("|")
        assert "".join(stages) == f"E{'t' * model.layers}L" and all(stages)
        assert layout == plan.layout and "num-layers-per-virtual-pipeline-stage" not in said
    else:
        chunk = said.get("num-layers-per-virtual-pipeline-stage", model.layers // pp)
        assert not model.layers % (pp * chunk) and plan.layout is None
        stages = range(model.layers // chunk)
    assert len(stages) == pp * plan.vp
    assert plan.vp == 1 or (pp > 1 and not micro_batches % pp)

    ep, etp = said.get("expert-model-parallel-size", 1), said.get("expert-tensor-parallel-size", tp)
    expert_dp, rest = divmod(chips, ep * etp * pp)
    copies = said.get("num-distributed-optimizer-instances", 1)
    assert not (rest or dp * cp % copies or expert_dp % copies)
    assert ("use-distributed-optimizer" in said) == (plan.fsdp_group > 1)
    assert "sequence-parallel" in said or tp == 1
    for layer in layers:
        assert not (layer.ffn % tp or layer.experts % ep or layer.moe_ffn % etp)
        if layer.attention:
            assert not (layer.attention.heads % tp or layer.attention.kv_heads % tp)
        if layer.recurrence:
            assert not (layer.recurrence.groups % tp or layer.recurrence.heads % (tp * cp))

    # A stage's weights in 16 bits and their gradients in 32, with the optimizer's shard.
    if not pattern:
        sizes = [s.count("t") for s in stages] if layout else [chunk] * len(stages)
        chunks = model.cut(sizes)
        for held in ([*chain(*chunks[stage::pp])] for stage in range(pp)):
            dense = sum(map(model.dense_weights, held)) / tp
            experts = sum(k.experts * model.weights_of_an_expert(k) for k in held) / (ep * etp)
            sharded = dense * copies / (dp * cp) + experts * copies / expert_dp
            sharded = sharded if plan.fsdp_group > 1 else dense + experts
            whole = sharded if "use-megatron-fsdp" in said else dense + experts
            assert 6 * whole + 12 * sharded < plan.memory_gb * 1e9 < H100_BYTES


@pytest.mark.parametrize("chips", [512, 1536])
@pytest.mark.parametrize("name", MODELS)
def test_megatron_accepts_the_plans_for_every_built_in_model(name, chips):
    result = plan_steps(model=name, chips=chips, chip="H100", top=25)
    assert not result.warnings
    for plan in result.plans:
        assert plan.global_batch == result.global_batch
        check_megatron(MODELS[name], chips, plan)


@pytest.mark.parametrize(
    ("name", "chips"),
    [("llama4-maverick", 384), ("nemotron3-nano", 96), ("qwen3.5-9b", 64), ("gemma3-1b", 24)],
)
def test_megatron_accepts_every_plan_for_mixed_layers(tmp_path, name, chips):
    (path := tmp_path / "config.json").write_text(json.dumps(CONFIGS[name]))
    plans = plan_steps(model=path, chips=chips, chip="H100", top=10_000).plans
    assert len(plans) >= 20
    for plan in plans:
        check_megatron(read_model(path), chips, plan)


def test_layers_that_do_not_divide_get_a_layout():
    plan = plan_steps(model="llama3.1-405b", chips=8192, chip="H100", top=1).plans[0]
    assert plan.pp > 2 and plan.layout.count("t") == 126


def test_a_batch_that_no_plan_divides_is_rounded_up_with_a_warning():
    result = plan_steps(model="llama3-8b", chips=37, chip="H100", global_batch=100)
    assert options_of(result.plans[0])["global-batch-size"] == 111
    assert "rounded up, to 111" in result.warnings[0]
    assert plan_steps(model="llama3-8b", chips=136).global_batch == 8 * 136


def test_the_printed_arguments_can_be_pasted(cli):
    words = ("step", "plan", "--model", "deepseek-v3", "--chips", 2048, "--chip", "H100")
    words += ("--set", "training.precision=fp8")
    printed = cli(*words).out.partition("as arguments for megatron:")[2].replace("\\\n", "")
    assert shlex.split(printed) == cli(*words, "--json").json["plans"][0]["arguments"]
    assert "--fp8-format hybrid" in printed and "'E" in printed


def test_megatron_keeps_four_bytes_of_gradient_for_a_weight():
    run = {"id": "a", "accelerator": "H100", "chips": 8, "layers": 8, "hidden": 4096, "heads": 32}
    run |= {"seq_len": 1, "global_batch": 8, "vocab": 1, "framework": "megatron"}
    (found,) = predict_steps({key: [value] for key, value in run.items()}).runs
    assert found.memory_gb * 1e9 / (8 * 12 * 4096**2) == pytest.approx(6 + 12 / 8, rel=0.01)


def planned(framework, model, chips, chip):
    settings = {"training.framework": framework}
    return plan_steps(model=model, chips=chips, chip=chip, top=100, settings=settings)


@pytest.mark.parametrize("name", ["llama3.1-405b", "qwen3-30b-a3b"])
def test_torchtitan_accepts_its_plans(name):
    for plan in planned("torchtitan", name, 768, "H100").plans:
        said = {key.partition(".")[2]: value for key, value in options_of(plan).items()}
        axes = ("data_parallel_replicate", "data_parallel_shard", "context_parallel")
        axes += ("tensor_parallel", "pipeline_parallel")
        replicas, shards, cp, tp, pp = (said[f"{axis}_degree"] for axis in axes)
        assert replicas * shards * cp * tp * pp == 768 and plan.dp_sharding != "zero1"
        assert not shards * cp * tp % said["expert_parallel_degree"]
        tokens = said["num_tokens_per_microbatch_per_dp_rank"] * said.get("num_pp_microbatches", 1)
        assert not said["num_tokens_per_train_step"] % (tokens * replicas * shards)
        if pp > 1:
            assert said["pipeline_parallel_layers_per_stage"] * pp * plan.vp == MODELS[name].layers
            assert said["num_pp_microbatches"] >= pp


@pytest.mark.parametrize(("chip", "slices", "devices"), [("TPU-v6e", 2, 256), ("TPU7x", 1, 1024)])
def test_maxtext_gets_a_mesh_of_its_slices(chip, slices, devices):
    result = planned("maxtext", "mixtral-8x7b", 512, chip)
    for plan in result.plans:
        said = dict(word.split("=") for word in plan.arguments)
        mesh = [prod(int(said[key]) for key in said if key.startswith(n)) for n in ("dcn", "ici")]
        assert mesh == [slices, devices] and plan.pp == 1
        batch = float(said["per_device_batch_size"]) * slices * devices
        assert batch * int(said["gradient_accumulation_steps"]) == result.global_batch
        carrying = [key for key in said if key.split("_")[1] in ("data", "fsdp", "expert")]
        assert not batch % prod(int(said[key]) for key in carrying)
