"""A plan in its framework's own words, to add to those that describe the model and the data."""

from math import gcd

from lightloom.machine.networks import Network, Tiers
from lightloom.timing.frameworks import engine_of
from lightloom.timing.layers import Layer
from lightloom.timing.models import Model
from lightloom.timing.plans import Plan, Recompute, Sharding, chunk_layers
from lightloom.timing.search import Training


def arguments(job: Training, plan: Plan, network: Network) -> list[str]:
    """Empty for a framework whose arguments are not known."""
    match engine_of(job.framework, job.chip, job.model).launcher:
        case "megatron":
            return _flags(_megatron(job, plan))
        case "torchtitan":
            recompute = f"activation-checkpoint:{plan.recompute.name}"
            return [*_flags(_torchtitan(job.model, plan)), recompute]
        case "maxtext":
            slices = network.domains if isinstance(network, Tiers) else 1
            return [f"{key}={value}" for key, value in _maxtext(job, plan, slices).items()]
    return []


def layout(model: Model, plan: Plan) -> str | None:
    """Megatron's text for uneven chunks: `E` is the embedding, `t` a layer and `L` the loss."""
    chunks = chunk_layers(model.layers, plan.pp, plan.vp)
    return None if len(set(chunks)) == 1 else f"E{'|'.join('t' * size for size in chunks)}L"


def _flags(options: dict[str, object]) -> list[str]:
    """True is a bare flag. What is false or missing is left out."""
    words = []
    for name, value in options.items():
        if value is not False and value is not None:
            words += [f"--{name}"] if value is True else [f"--{name}", str(value)]
    return words


def _megatron(job: Training, plan: Plan) -> dict[str, object]:
    model, (tp, cp, dp, pp, ep, shards) = job.model, plan.split
    options: dict[str, object] = {
        "tensor-model-parallel-size": tp,
        "sequence-parallel": tp > 1,
        "context-parallel-size": cp,
        "pipeline-model-parallel-size": pp,
    }
    if any(layer.recurrence and layer.recurrence.mamba for layer in model.kinds):
        # Its hybrid models take their stages from their pattern, and refuse a layout.
        chunks = model.cut(chunk_layers(model.layers, pp, plan.vp))
        options["hybrid-layer-pattern"] = "|".join("".join(map(_letters, c)) for c in chunks)
    elif uneven := layout(model, plan):
        options["pipeline-model-parallel-layout"] = uneven
    elif plan.vp > 1:
        options["num-layers-per-virtual-pipeline-stage"] = model.layers // (pp * plan.vp)
    attentions = [layer.attention for layer in model.kinds if layer.attention]
    if cp > 1 and any(each.window or each.picks for each in attentions):
        options["cp-comm-type"] = "all_gather"
    if model.experts:
        options["expert-model-parallel-size"] = ep
        options["expert-tensor-parallel-size"] = plan.split.expert_split // ep
        options |= {"moe-token-dispatcher-type": "alltoall", "moe-grouped-gemm": True}
    options |= {
        "seq-length": plan.seq_len,
        "micro-batch-size": plan.micro_batch,
        "global-batch-size": plan.global_batch,
        "use-distributed-optimizer": shards > 1,
        "num-distributed-optimizer-instances": 1 < shards < cp * dp and cp * dp // shards,
        "overlap-grad-reduce": cp * dp > 1,
        "overlap-param-gather": shards > 1,
        "tp-comm-overlap": 1 < tp <= job.chip.domain_chips,
    }
    if plan.sharding == Sharding.zero3:
        options |= {
            "use-megatron-fsdp": True,
            "data-parallel-sharding-strategy": "optim_grads_params",
            "megatron-fsdp-main-grads-dtype": "fp32",
            "ckpt-format": "fsdp_dtensor",
        }
    if plan.recompute == Recompute.full:
        options["recompute-granularity"] = "full"
        options |= {"recompute-method": "uniform", "recompute-num-layers": 1}
    rate = job.chip.tflops(plan.bits)
    fp4, narrow = rate > job.chip.tflops(8), rate > job.chip.bf16_tflops
    formats = {"fp4-format": fp4 and "e2m1", "fp8-format": narrow and not fp4 and "hybrid"}
    return options | {"bf16": True} | formats


def _letters(layer: Layer) -> str:
    mlp = "E" if layer.experts else "-" * bool(layer.ffn)
    return "M" * bool(layer.recurrence) + "*" * bool(layer.attention) + mlp


def _torchtitan(model: Model, plan: Plan) -> dict[str, object]:
    tp, cp, dp, pp, ep, shards = plan.split
    split: dict[str, object] = {
        "data_parallel_replicate_degree": cp * dp // shards,
        "data_parallel_shard_degree": shards // cp,
        "tensor_parallel_degree": tp,
        "context_parallel_degree": cp,
        "expert_parallel_degree": ep,
        "pipeline_parallel_degree": pp,
    }
    if pp > 1:
        split |= {
            "pipeline_parallel_schedule": "Interleaved1F1B" if plan.vp > 1 else "1F1B",
            "pipeline_parallel_layers_per_stage": model.layers // (pp * plan.vp),
            "pipeline_parallel_first_stage_less_layers": 0,
            "pipeline_parallel_last_stage_less_layers": 0,
            "num_pp_microbatches": plan.global_batch // (dp * plan.micro_batch),
        }
    return {f"parallelism.{name}": value for name, value in split.items()} | {
        "training.max_context_length": plan.seq_len,
        "training.num_tokens_per_microbatch_per_dp_rank": plan.micro_batch * plan.seq_len,
        "training.num_tokens_per_train_step": plan.global_batch * plan.seq_len,
    }


def _maxtext(job: Training, plan: Plan, slices: int) -> dict[str, object]:
    """Its axis of experts also carries data. A chip's devices share its shard of the weights."""
    tp, cp, dp, _, _, shards = plan.split
    experts, devices = plan.split.expert_split // tp, job.chip.devices
    axes = {"data": cp * dp // shards, "fsdp": shards * devices // (cp * experts)}
    options: dict[str, object] = {}
    for axis, size in (axes | {"expert": experts, "context": cp, "tensor": tp}).items():
        across = gcd(size, slices)
        slices //= across
        if across > 1 or axis == "data":
            options[f"dcn_{axis}_parallelism"] = across
        options[f"ici_{axis}_parallelism"] = size // across
    return options | {
        "max_target_length": plan.seq_len,
        "per_device_batch_size": plan.micro_batch / (tp * cp * devices),
        "gradient_accumulation_steps": plan.global_batch // (dp * plan.micro_batch),
        "remat_policy": plan.recompute.name,
    }
