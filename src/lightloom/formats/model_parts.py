"""The parts that only some families of models have, sized from a `config.json`."""

from dataclasses import replace
from math import ceil

from lightloom.errors import InputError
from lightloom.formats.model_keys import ModelConfig
from lightloom.timing.layers import Attention, Layer, Recurrence


def mamba(c: ModelConfig) -> Recurrence:
    hidden, state = c["hidden"], c["state"]
    width = c["mamba_width"] or hidden * c.size(2, "mamba_expand", "expand")
    kernel = c.size(4, "mamba_d_conv", "conv_kernel")
    ranks = [key for key in ("mamba_dt_rank", "time_step_rank") if c.keys.get(key) != "auto"]
    rank = c.size(ceil(hidden / 16), *ranks)
    weights = width * (3 * hidden + kernel + 2 * rank + 3 * state)
    return Recurrence(weights, width, width, width, width * state, width * kernel, mamba=True)


def mamba2(c: ModelConfig) -> Recurrence:
    hidden, state, groups = c["hidden"], c["state"], c["groups"]
    heads = c.size(128, "mamba_n_heads", "mamba_num_heads", "num_heads")
    width = c["mamba_width"] or hidden * c.size(2, "mamba_expand", "expand")
    mixed = width + 2 * groups * state
    recent = mixed * c.size(4, "mamba_d_conv", "conv_kernel")
    weights = hidden * (2 * width + mixed + heads) + recent
    return Recurrence(weights, width, heads, groups, width * state, recent, mamba=True)


def gated_delta(c: ModelConfig) -> Recurrence:
    """The linear attention of Qwen3-Next."""
    key_heads, heads = c.size(16, "linear_num_key_heads"), c.size(32, "linear_num_value_heads")
    key_dim, value_dim = c.size(128, "linear_key_head_dim"), c.size(128, "linear_value_head_dim")
    return _delta(c, key_heads, heads, key_dim, value_dim)


def olmo_delta(c: ModelConfig) -> Recurrence:
    key_heads = c.size(0, "linear_num_key_heads") or c["heads"]
    heads = c.size(0, "linear_num_value_heads") or c["heads"]
    key_dim = c.size(0, "linear_key_head_dim") or 3 * c["hidden"] // (4 * key_heads)
    return _delta(c, key_heads, heads, key_dim, c.size(0, "linear_value_head_dim") or 2 * key_dim)


def _delta(c: ModelConfig, key_heads: int, heads: int, key_dim: int, value_dim: int) -> Recurrence:
    width = heads * value_dim
    mixed = 2 * key_heads * key_dim + width
    recent = mixed * c.size(4, "linear_conv_kernel_dim")
    weights = c["hidden"] * (mixed + 2 * width + 2 * heads) + recent
    return Recurrence(weights, width, key_heads, key_heads, width * key_dim, recent)


def kimi_delta(c: ModelConfig) -> Recurrence:
    heads = c.size(32, "linear_attn_config.num_heads", "linear_num_heads")
    dim = c.size(128, "linear_attn_config.head_dim", "linear_head_dim")
    kernel = c.size(4, "linear_attn_config.short_conv_kernel_size", "linear_conv_kernel_dim")
    hidden, width = c["hidden"], heads * dim
    weights = hidden * (4 * width + heads) + 2 * dim * (hidden + width) + 3 * width * kernel
    return Recurrence(weights, width, heads, heads, width * dim, 3 * width * kernel)


def lightning(c: ModelConfig) -> Recurrence:
    """The linear attention of MiniMax-01."""
    heads, width = c["heads"], c["heads"] * c.head_dim
    return Recurrence(5 * c["hidden"] * width, width, heads, heads, width * c.head_dim)


def short_convolution(c: ModelConfig) -> Recurrence:
    hidden, recent = c["hidden"], c["hidden"] * c.size(3, "conv_L_cache")
    return Recurrence(4 * hidden * hidden + recent, hidden, hidden, hidden, 0, recent)


def lfm2_ffn(c: ModelConfig) -> int:
    ffn = c.size(12288, "block_ff_dim", "intermediate_size")
    if not c.size(True, "block_auto_adjust_ff_dim"):
        return ffn
    factor, step = c.keys.get("block_ffn_dim_multiplier", 1), c.size(256, "block_multiple_of") or 1
    if factor is None:
        return 2 * ffn // 3
    if not isinstance(factor, int | float) or not 0 < factor < 1000:
        raise InputError(f"block_ffn_dim_multiplier is {str(factor)[:40]!r}; write a number")
    return step * ceil(int(factor * (2 * ffn // 3)) / step)


def gemma4(c: ModelConfig, index: int, layer: Layer) -> Layer:
    """Full layers have wider heads, and the last layers may read the cache of earlier ones."""
    attention, hidden = layer.attention, c["hidden"]
    assert attention
    full, keys_are_values = not attention.window, c.size(False, "attention_k_eq_v")
    dim, kv_heads = attention.head_dim, attention.kv_heads
    if isinstance(table := c.keys.get("per_layer_config"), dict):
        own = {at.lstrip("0") or "0": each for at, each in table.items()}.get(str(index), {})
        if not isinstance(own, dict) or own.keys() - {"head_dim", "num_key_value_heads"}:
            raise InputError(f"per_layer_config has {str(own)[:60]}, which is not understood")
        sizes = ModelConfig(own, c.family, {})
        dim, kv_heads = sizes.size(dim, "head_dim"), sizes.size(kv_heads, "num_key_value_heads")
    elif full:
        dim = c.size(512, "global_head_dim")
        kv_heads = keys_are_values * c.size(0, "num_global_key_value_heads") or kv_heads
    borrows = index >= c["layers"] - c.size(0, "num_kv_shared_layers")
    projected = 0 if borrows else 1 if full and keys_are_values else 2
    weights = hidden * dim * (2 * attention.heads + projected * kv_heads)
    cached = 0 if borrows else None
    return replace(
        layer,
        attention=replace(
            attention, kv_heads=kv_heads, head_dim=dim, weights=weights, cached=cached
        ),
        ffn=c["ffn"] * (2 if borrows and c.size(False, "use_double_wide_mlp") else 1),
        other_weights=3 * hidden * c["layer_input"],
    )


def indexed(c: ModelConfig, index: int, layer: Layer) -> Layer:
    """DeepSeek's sparse attention. A layer with no index uses the picks of the one before."""
    attention, pattern = layer.attention, c.keys.get("index_topk_pattern")
    assert attention
    kinds = pattern if isinstance(pattern, str) else c.listed("indexer_types", "index_topk_pattern")
    since = max(index + 1 - c.size(2, "index_skip_topk_offset"), 0)
    attention = replace(attention, pooling=1, picks=c.size(2048, "index_topk"))
    shares = since % (c.size(1, "index_topk_freq") or 1)
    if not (kinds[index % len(kinds)] in ("S", "shared") if kinds else shares):
        heads, dim = c["index_heads"], c.size(128, "index_head_dim")
        weights = attention.weights + c["query_rank"] * heads * dim + c["hidden"] * (heads + dim)
        attention = replace(attention, weights=weights, index_heads=heads, index_dim=dim)
    return replace(layer, attention=attention)


def deepseek4(c: ModelConfig, index: int, layer: Layer) -> Layer:
    """One shared key that is also the value, a window, and pooled entries for all the rest."""
    hidden, heads, dim, rank = c["hidden"], c["heads"], c.head_dim, c["query_rank"]
    sparse, heavy = "compressed_sparse_attention", "heavily_compressed_attention"
    kinds = c.listed("layer_types", "compress_ratios")
    kind = kinds[index % len(kinds)] if kinds else sparse if index > 1 and index % 2 else heavy
    weights = (hidden + heads * dim) * rank + hidden * dim
    weights += (heads * dim + c.size(8, "o_groups") * hidden) * c.size(1024, "o_lora_rank")
    attention = Attention(heads, heads, dim, c["window"], weights=weights, cached=dim, latent=True)
    if kind in (heavy, 128):
        pooling = c.size(128, "compress_rate_hca", f"compress_rates.{heavy}")
        attention = replace(attention, weights=weights + 2 * hidden * dim, pooling=pooling)
    elif kind in (sparse, 4):
        index_heads, index_dim = c["index_heads"], c.size(128, "index_head_dim")
        weights += 4 * hidden * (dim + index_dim) + index_heads * (rank * index_dim + hidden)
        attention = replace(
            attention,
            weights=weights,
            pooling=c.size(4, "compress_rate_csa", f"compress_rates.{sparse}"),
            picks=c.size(512, "index_topk"),
            index_heads=index_heads,
            index_dim=index_dim,
        )
    elif kind not in ("sliding_attention", 0):
        raise InputError(f"a layer's kind is {str(kind)[:40]!r}, which is not understood")
    streams = c.size(4, "hc_mult")
    return replace(
        layer, attention=attention, other_weights=2 * (2 + streams) * streams**2 * hidden
    )
