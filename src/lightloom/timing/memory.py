"""The memory that a plan needs on its fullest device, the pipeline's first."""

import numpy as np

from lightloom.arrays import Floats
from lightloom.timing.plans import Recompute, Sharding
from lightloom.timing.step import VALUE_BYTES, Steps

USABLE = 0.92
"""The share of memory left by the runtime, the buffers of collectives and fragmentation."""


def memory_bytes(steps: Steps, crowding: Floats | float = 1.0) -> Floats:
    """Activations are counted as by Korthikanti and others (MLSys 2023), section 4.

    `crowding` is the experts' weights on the fullest stage, over those of as many mean layers.
    """
    model, plan, sizes, layers = steps.model, steps.plan, steps.messages, steps.stage_layers
    engine, experts = steps.engine, crowding * sizes.expert_weights
    whole = sizes.dense_weights + experts
    shard = sizes.dense_weights / plan.shards + experts / plan.expert_shards
    gathered = np.minimum(whole, shard + 2 * whole / layers)
    weights = np.where(steps.streams(Sharding.zero3), gathered, whole)
    gradients = np.where(steps.streams(Sharding.zero2), gathered, whole)
    state = (
        weights + (gradients * engine.gradient_bytes + shard * engine.optimizer_bytes) / VALUE_BYTES
    )

    inside = 2 * model.head_width + model.mlp_matrices * (model.dense_width + model.routed_width)
    inside = VALUE_BYTES * (inside + model.routed_hidden) / plan.tp
    token = 10 * model.size * model.hidden / steps.outside_split + inside
    scores = 5 * model.scores / plan.tp * (1 - engine.fused_attention)
    kept = np.select(
        [plan.recompute == level for level in (Recompute.none, Recompute.selective)]
        + [plan.recompute == Recompute.partial],
        [token + scores, token, token / 4],
        VALUE_BYTES * model.hidden / steps.outside_split,
    )
    interleaving = np.where(plan.vp > 1, 1 + (plan.pp - 1) / (plan.pp * plan.vp), 1)
    in_flight = np.minimum(np.ceil(steps.micro_batches), plan.pp * interleaving)
    # Beside what is kept, there is either the layer being worked on, or the logits in 32 bits.
    working = np.maximum(token + scores, 4 * model.vocab / plan.tp)
    needed: Floats = state + steps.tokens * (in_flight * layers * kept + working)
    return needed
