"""A model as the step model sees it: so many copies of its mean layer."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from lightloom.timing.layers import Attention, Layer
from lightloom.timing.models import Model


class MeanLayer(NamedTuple):
    """Widths are values for one token. The last group is of the whole model."""

    dense_weights: float
    expert_weights: float
    routed_weights: float
    """Of the experts that a token is sent to."""
    dense_width: float
    routed_width: float
    routed_hidden: float
    """What a token sends to its experts."""
    expert_share: float
    head_width: float
    """Queries and keys, or half of all that a recurrence works with."""
    key_width: float
    scan_width: float
    """What a recurrence reads and writes."""
    mixing_flops: float
    scores: float
    """Masked ones included."""
    size: float
    """1 for attention and an MLP, and half of that for either alone."""

    layers: int
    hidden: int
    vocab: int
    embedding_weights: int
    table_weights: int
    mlp_matrices: int
    kv_heads: int
    top_k: int
    moe_ffn: int


@lru_cache(maxsize=1024)
def mean_layer(model: Model, seq_len: int) -> MeanLayer:
    def mean(each: Callable[[Layer], float]) -> float:
        return model.total(each) / model.layers

    def attending(each: Callable[[Attention], float]) -> float:
        return mean(lambda layer: each(layer.attention) if layer.attention else 0)

    key_width = attending(lambda each: each.kv_heads * each.head_dim)
    scan_width = mean(lambda layer: 3 * layer.recurrence.width if layer.recurrence else 0)
    kv_heads = [layer.attention.kv_heads for layer in model.kinds if layer.attention]
    return MeanLayer(
        dense_weights=mean(model.dense_weights),
        expert_weights=mean(lambda layer: layer.experts * model.weights_of_an_expert(layer)),
        routed_weights=mean(lambda layer: layer.top_k * model.weights_of_an_expert(layer)),
        dense_width=mean(lambda layer: layer.ffn),
        routed_width=mean(lambda layer: layer.top_k * layer.moe_ffn),
        routed_hidden=mean(lambda layer: layer.top_k * (layer.moe_hidden or model.hidden)),
        expert_share=mean(lambda layer: layer.experts > 0),
        head_width=attending(lambda each: each.heads * each.head_dim) + key_width + scan_width,
        key_width=key_width,
        scan_width=scan_width,
        mixing_flops=mean(lambda layer: layer.mixing_flops(seq_len)),
        scores=attending(lambda each: each.heads * seq_len),
        size=mean(lambda layer: layer.blocks / 2),
        layers=model.layers,
        hidden=model.hidden,
        vocab=model.vocab,
        embedding_weights=model.embedding_weights,
        table_weights=model.table_weights,
        mlp_matrices=model.mlp_matrices,
        kv_heads=min(kv_heads, default=1),
        top_k=max(layer.top_k for layer in model.kinds),
        moe_ffn=max(layer.moe_ffn for layer in model.kinds),
    )
