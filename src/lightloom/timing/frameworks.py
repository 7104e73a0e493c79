"""What each training framework does, and which splits of a model it accepts.

Checked against the sources of Megatron-LM 0.20, torchtitan and MaxText, as of August 2026.
"""

from dataclasses import dataclass, replace
from typing import Literal

from lightloom.machine.catalogue import folded
from lightloom.machine.chips import Chip
from lightloom.timing.models import Model
from lightloom.timing.plans import Sharding, Split


@dataclass(frozen=True, slots=True)
class Engine:
    """What a framework's code does, and what its runs are taken to use where they do not say."""

    name: str = ""
    """Whose fitted constants it takes. `a/b` refines `a`."""
    fused_attention: bool = True
    compiled: bool = False
    """Whether a step is one program, which the host launches once."""
    recomputes_last: bool = False
    """Whether recomputing a layer repeats its last product, whose result nothing needs."""
    offloads: bool = False
    """Whether activations that do not fit go to the host, unless a run says that it recomputes."""
    overlaps_data: bool = True
    """Whether gradients start to move before the last backward pass ends."""
    gradient_bytes: int = 2
    """Kept and sent for each weight."""
    optimizer_bytes: int = 12
    """Adam keeps a copy of each weight and two moments, in 32 bits."""
    sharding: Sharding = Sharding.zero1
    seq_parallel: bool = True
    most_vp: int = 1
    # What follows limits the plans that are offered, and not the runs that are predicted.
    shardings: tuple[Sharding, ...] = (Sharding.none, Sharding.zero1, Sharding.zero3)
    pipelines: Literal["none", "plain", "interleaved", "uneven"] = "uneven"
    """Each allows those before it. Uneven stages need a layout."""
    splits_context: bool = True
    launcher: Literal["", "megatron", "torchtitan", "maxtext"] = ""
    """Whose arguments describe its plans."""


_FSDP = (Sharding.none, Sharding.zero3)
_POOLED = Engine(most_vp=4)
_POOLED_ON_TPU = Engine(compiled=True, sharding=Sharding.zero3)
_MEGATRON = Engine(
    "megatron/core",
    recomputes_last=True,
    offloads=True,
    gradient_bytes=4,
    most_vp=4,
    launcher="megatron",
)
# Megatron Core replaced this code, so they share no constants. It trained in fp16, whose gradients
# stay in 16 bits.
_MEGATRON_2022 = Engine(
    "megatron-2022",
    fused_attention=False,
    overlaps_data=False,
    recomputes_last=True,
    sharding=Sharding.none,
    seq_parallel=False,
    shardings=(Sharding.none, Sharding.zero1),
    pipelines="interleaved",
    splits_context=False,
)
_COMPOSER = Engine(
    "fsdp/composer",
    sharding=Sharding.zero3,
    shardings=_FSDP,
    pipelines="none",
    splits_context=False,
)
_ENGINES = {
    "megatron": _MEGATRON,
    "nemo": _MEGATRON,
    "megascale": replace(_MEGATRON, name="megatron/core/megascale"),
    "composer": _COMPOSER,
    "llmfoundry": _COMPOSER,
    # Its shard of the weights is the optimizer's copy, so those 2 bytes are not kept twice.
    "torchtitan": Engine(
        "fsdp/torchtitan",
        gradient_bytes=4,
        optimizer_bytes=10,
        sharding=Sharding.zero3,
        shardings=_FSDP,
        pipelines="interleaved",
        launcher="torchtitan",
    ),
    # Its pipelines hold every micro-batch's activations at once, which is not modelled.
    "maxtext": Engine(
        "maxtext",
        compiled=True,
        sharding=Sharding.zero3,
        shardings=_FSDP,
        pipelines="none",
        launcher="maxtext",
    ),
    "nanotron": Engine(
        "nanotron",
        gradient_bytes=4,
        shardings=(Sharding.none, Sharding.zero1),
        pipelines="plain",
        splits_context=False,
    ),
}


def engine_of(framework: str, chip: Chip, model: Model) -> Engine:
    """A release's number is ignored. A framework that is not known gets the pooled constants."""
    name = folded(framework)
    # Megatron got fused attention and gated MLPs in 2023, along with the H100.
    early = chip.family == "A100" and not model.gated_mlp
    if early and name.startswith(("megatronlm", "megatrondeepspeed")):
        return _MEGATRON_2022
    pooled = _POOLED_ON_TPU if chip.family.startswith("TPU") else _POOLED
    return next((engine for start, engine in _ENGINES.items() if name.startswith(start)), pooled)


def divides_layers(model: Model, seq_len: int, tp: int, cp: int) -> bool:
    """Whether each of `tp x cp` chips gets a whole share of every layer and of the sequence."""
    # A ring evens out its causal work by giving each chip two pieces of the sequence.
    if seq_len % (tp * (2 * cp if cp > 1 else 1)):
        return False
    for layer in model.kinds:
        attention, scan = layer.attention, layer.recurrence
        if layer.ffn % tp or (attention and (attention.heads % tp or attention.kv_heads % tp)):
            return False
        if scan and (scan.groups % tp or scan.heads % (tp * cp)):
            return False
        if scan and scan.groups % (tp * cp) and tp * cp % scan.groups:
            return False
    return True


def stages_allowed(engine: Engine, layers: int, pp: int) -> bool:
    if engine.pipelines == "none":
        return pp == 1
    return pp <= layers and (engine.pipelines == "uneven" or not layers % pp)


def groups_nest(engine: Engine, split: Split) -> bool:
    """Whether the groups of experts, of context and of shards lie inside each other as needed."""
    tp, cp, _, _, ep, shards = split
    of_replicas = split.expert_split // tp
    if Sharding.zero1 in engine.shardings:
        return shards == 1 or not shards % of_replicas
    # On a mesh, the axes of context and of experts also shard the weights.
    return (ep == 1 or not ep % tp) and not shards % (cp * of_replicas)
