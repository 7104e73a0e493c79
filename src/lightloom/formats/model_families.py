"""The families of models whose `config.json` is understood, with the defaults of `transformers`.

`benchmarks/step_configs.py` asks `transformers` for the counts that the tests expect of each.
"""

from dataclasses import replace
from typing import Any

from lightloom.formats import model_parts as parts
from lightloom.formats.model_keys import Family, ModelConfig, Rule

_BASIC = ("layers", "hidden", "heads", "kv_heads", "head_dim", "ffn", "vocab")
_RULES = ("full", "routed", "recurrence", "amend")


def _family(*basic: int, **more: Any) -> Family:
    """A `kv_heads` of 0 is `heads`, a `head_dim` is `hidden` / `heads`, an `ffn` 4 x `hidden`."""
    rules = {name: more.pop(name) for name in _RULES if name in more}
    sizes = dict(zip(_BASIC, basic, strict=True)) | {"gated_mlp": True, "tied_embeddings": False}
    return Family(sizes | more, **rules)


def _experts(experts: int, top_k: int, moe_ffn: int | None = None, **more: Any) -> dict[str, Any]:
    """With no `moe_ffn`, an expert is as wide as `ffn`."""
    return {"experts": experts, "top_k": top_k} | ({"moe_ffn": moe_ffn} if moe_ffn else {}) | more


def _latent(query_rank: int, key_rank: int = 512, *dims: int) -> dict[str, Any]:
    names = ("query_rank", "key_rank", "plain_dim", "rotary_dim", "value_dim")
    return dict(zip(names, (query_rank, key_rank, *(dims or (128, 64, 128))), strict=True))


def _every(period: int, *keys: str) -> Rule:
    """The last layer of each period."""
    return lambda c, index: not (index + 1) % (c.size(period, *keys) or 1)


def _jamba(kind: str, period: int, offset: int) -> Rule:
    return lambda c, index: (
        index % (c.size(period, f"{kind}_layer_period") or 1)
        == c.size(offset, f"{kind}_layer_offset")
    )


def _among(key: str, otherwise: Rule, first: int = 0) -> Rule:
    """The layers that a key lists, if it is there."""
    return lambda c, index: (
        otherwise(c, index) if (listed := c.listed(key)) is None else index + first in listed
    )


def _without_rotation(c: ModelConfig, index: int) -> object:
    if rotated := c.listed("no_rope_layers"):
        return not rotated[index % len(rotated)]
    return _every(4, "no_rope_layer_interval")(c, index)


def _qwen_window(c: ModelConfig) -> int:
    return c.size(False, "use_sliding_window") and c.size(4096, "sliding_window")


def _qwen_routed(c: ModelConfig, index: int) -> object:
    dense = c.listed("mlp_only_layers") or ()
    return index not in dense and _every(1, "decoder_sparse_step")(c, index)


def _ernie_routed(c: ModelConfig, index: int) -> object:
    key = "moe_layer_end_index"
    last = index if c.keys.get(key) == -1 else c.size(index, key)
    return c["dense_layers"] <= index <= last and _every(1, "moe_layer_interval")(c, index)


def _falcon_kv_heads(c: ModelConfig) -> int:
    one = c.size(True, "multi_query") and not c.size(False, "new_decoder_architecture")
    return 1 if one else c.size(0, "num_kv_heads")


_TIED: dict[str, Any] = {"tied_embeddings": True}
_PLAIN: dict[str, Any] = {"gated_mlp": False}
_QWEN: dict[str, Any] = {
    "window": _qwen_window,
    "full": lambda c, index: index < c.size(c["windows_from"], "max_window_layers"),
    "windows_from": 28,
}
_QWEN_NEXT: dict[str, Any] = {
    "full": _every(4, "full_attention_interval"),
    "recurrence": parts.gated_delta,
    "output_gate": True,
}
_GEMMA4: dict[str, Any] = _TIED | {
    "full": lambda c, index: not (index + 1) % 6,
    "ends_full": True,
    "amend": parts.gemma4,
}
_DEEPSEEK = _experts(256, 8, 2048, shared_experts=1, dense_layers=3)
_GLM_EXPERTS = _experts(128, 8, 1408, shared_experts=1, dense_layers=1)
_LLAMA_SIZES = (32, 4096, 32, 0, 0, 11008)
_MISTRAL_SIZES = (32, 4096, 32, 8, 0, 14336)

FAMILIES = {
    "afmoe": _family(
        *(32, 2048, 16, 0, 128, 6144, 200192),
        **_experts(64, 6, 1408, shared_experts=2, dense_layers=1),
        window=1024,
        full=_every(4, "global_attn_every_n_layers"),
        output_gate=True,
    ),
    "apertus": _family(32, 4096, 32, 0, 0, 14336, 131072, **_PLAIN),
    "arcee": _family(32, 2560, 32, 0, 0, 18432, 32000, **_PLAIN),
    "bamba": _family(
        *(*_MISTRAL_SIZES, 128000),
        full=_among("attn_layer_indices", lambda c, index: False),
        recurrence=parts.mamba2,
        state=256,
        groups=1,
    ),
    "bloom": _family(2, 64, 8, 0, 0, 0, 250880, **_PLAIN, **_TIED),
    "cohere": _family(40, 8192, 64, 0, 0, 22528, 256000, **_TIED),
    "cohere2": _family(
        *(40, 8192, 64, 0, 0, 22528, 256000),
        **_TIED,
        window=4096,
        full=_every(4, "sliding_window_pattern"),
    ),
    "dbrx": _family(24, 2048, 16, 1, 0, 3584, 32000, **_experts(4, 1)),
    "deepseek_v2": _family(
        *(*_LLAMA_SIZES, 102400),
        **_latent(1536),
        **_experts(64, 0, 1407, shared_experts=2, dense_layers=0),
    ),
    "deepseek_v3": _family(61, 7168, 128, 0, 0, 18432, 129280, **_latent(1536), **_DEEPSEEK),
    "deepseek_v32": _family(
        *(61, 7168, 128, 0, 0, 18432, 129280),
        **_latent(1536) | _DEEPSEEK,
        index_heads=64,
        amend=parts.indexed,
    ),
    "deepseek_v4": _family(
        *(43, 4096, 64, 1, 512, 0, 129280),
        **_experts(256, 6, 2048, shared_experts=1),
        window=128,
        query_rank=1024,
        index_heads=64,
        own_kinds=True,
        amend=parts.deepseek4,
    ),
    "ernie4_5": _family(18, 1024, 16, 2, 128, 3072, 103424, **_TIED),
    "ernie4_5_moe": _family(
        *(28, 2560, 20, 4, 0, 12288, 103424),
        **_TIED | _experts(64, 6, 1536, shared_experts=2, dense_layers=1),
        routed=_ernie_routed,
    ),
    "exaone": _family(*_MISTRAL_SIZES, 102400),
    "exaone4": _family(
        32, 4096, 32, 32, 0, 16384, 102400, window=4096, full=_every(4, "sliding_window_pattern")
    ),
    "falcon": _family(32, 4544, 71, 0, 0, 0, 65024, **_PLAIN, **_TIED, kv_heads=_falcon_kv_heads),
    "falcon_h1": _family(
        *(*_MISTRAL_SIZES, 128000),
        recurrence=parts.mamba2,
        state=256,
        groups=1,
        mamba_width=lambda c: c.size(1024, "mamba_d_ssm"),
        side_by_side=True,
    ),
    "gemma": _family(28, 3072, 16, 16, 256, 24576, 256000, **_TIED),
    "gemma2": _family(26, 2304, 8, 4, 256, 9216, 256000, **_TIED, window=4096, full=_every(2)),
    "gemma3": _family(
        *(26, 2304, 8, 4, 256, 9216, 262208),
        **_TIED,
        window=4096,
        full=_every(6, "sliding_window_pattern"),
    ),
    "gemma4": _family(
        *(30, 2304, 8, 4, 256, 9216, 262144),
        **_GEMMA4 | _experts(0, 0),
        moe_ffn=0,
        routed=lambda c, index: c.size(False, "enable_moe_block"),
        window=512,
        layer_input=lambda c: c.size(256, "hidden_size_per_layer_input"),
        layer_vocab=lambda c: c.size(262144, "vocab_size_per_layer_input"),
    ),
    "gemma4_unified": _family(30, 2304, 8, 4, 256, 9216, 262144, **_GEMMA4, window=1024),
    "glm": _family(40, 4096, 32, 2, 128, 13696, 151552),
    "glm4_moe": _family(46, 4096, 96, 8, 0, 10944, 151552, **_GLM_EXPERTS),
    "glm4_moe_lite": _family(
        *(47, 2048, 20, 0, 0, 10240, 154880),
        **_latent(768, 512, 192, 64, 256),
        **_experts(64, 4, 1536, shared_experts=1, dense_layers=1),
    ),
    "glm_moe_dsa": _family(
        *(78, 6144, 64, 0, 0, 12288, 154880),
        **_latent(2048, 512, 192, 64, 256) | _DEEPSEEK,
        index_heads=32,
        amend=parts.indexed,
    ),
    # Its code comes with the model, and is that of `glm` under other keys.
    "chatglm": _family(
        *(28, 4096, 32, 0, 128, 13696, 65024),
        kv_heads=lambda c: c.size(0, "multi_query_attention") * c.size(1, "multi_query_group_num"),
    ),
    "gpt2": _family(12, 768, 12, 0, 0, 0, 50257, **_PLAIN, **_TIED, positions=1024),
    "gpt_bigcode": _family(
        12, 768, 12, 0, 0, 0, 50257, **_PLAIN | _TIED, positions=1024, kv_heads=_falcon_kv_heads
    ),
    "gpt_neox": _family(44, 6144, 64, 0, 0, 24576, 50432, **_PLAIN),
    "gpt_oss": _family(
        36, 2880, 64, 8, 64, 2880, 201088, **_experts(128, 4), window=128, full=_every(2)
    ),
    "gptj": _family(28, 4096, 16, 0, 0, 0, 50400, **_PLAIN),
    "granitemoe": _family(*_LLAMA_SIZES, 32000, **_experts(8, 2)),
    "granitemoehybrid": _family(
        *(*_LLAMA_SIZES, 32000),
        **_experts(8, 2, shared_ffn=1024),
        recurrence=parts.mamba2,
        state=256,
        groups=1,
        amend=lambda c, index, layer: replace(layer, ffn=c["shared_ffn"]),
    ),
    "granitemoeshared": _family(*_LLAMA_SIZES, 32000, **_experts(8, 2, shared_ffn=0)),
    "hunyuan_v1_dense": _family(*_LLAMA_SIZES, 290943),
    "hunyuan_v1_moe": _family(
        *_LLAMA_SIZES, 290943, **_experts(1, 1, shared_ffn=lambda c: c["ffn"])
    ),
    "internlm3": _family(48, 4096, 32, 2, 128, 10240, 128512),
    "jamba": _family(
        *(*_MISTRAL_SIZES, 65536),
        **_experts(16, 2),
        routed=_jamba("expert", 2, 1),
        full=_jamba("attn", 8, 4),
        recurrence=parts.mamba,
        state=16,
    ),
    "kimi_linear": _family(
        *(27, 2304, 32, 0, 0, 9216, 163840),
        **_latent(0) | _experts(256, 8, 1024, shared_experts=1, dense_layers=1),
        full=_among("linear_attn_config.full_attn_layers", lambda c, i: i and not i % 4, first=1),
        recurrence=parts.kimi_delta,
    ),
    "lfm2": _family(
        *(32, 2560, 32, 8, 0, 0, 65536),
        **_TIED,
        ffn=parts.lfm2_ffn,
        full=_among("full_attn_idxs", _every(1)),
        recurrence=parts.short_convolution,
    ),
    "lfm2_moe": _family(
        *(32, 2048, 32, 8, 0, 7168, 65536),
        **_TIED | _experts(32, 4, 1792, dense_layers=2),
        recurrence=parts.short_convolution,
    ),
    "llama": _family(*_LLAMA_SIZES, 32000),
    "llama4": _family(
        *(48, 5120, 40, 8, 128, 0, 202048),
        **_experts(16, 1),
        ffn=lambda c: c.size(16384, "intermediate_size_mlp"),
        moe_ffn=lambda c: c.size(8192, "intermediate_size"),
        shared_ffn=lambda c: c["moe_ffn"],
        routed=_among("moe_layers", _every(1, "interleave_moe_layer_step")),
        window=lambda c: c.size(8192, "attention_chunk_size"),
        chunked=True,
        full=_without_rotation,
    ),
    "mamba": _family(
        *(32, 768, 0, 0, 0, 0, 50280),
        **_TIED,
        recurrence=parts.mamba,
        state=16,
        mamba_width=lambda c: c.size(0, "intermediate_size"),
        lone_blocks=True,
    ),
    "mamba2": _family(
        64, 4096, 0, 0, 0, 0, 32768, recurrence=parts.mamba2, state=128, groups=8, lone_blocks=True
    ),
    "minicpm3": _family(62, 2560, 40, 0, 0, 6400, 73448, **_TIED | _latent(768, 256, 64, 32, 0)),
    "minimax": _family(
        *(*_MISTRAL_SIZES, 32000),
        **_experts(8, 2),
        full=lambda c, index: not index % 2,
        recurrence=parts.lightning,
    ),
    "minimax_m2": _family(62, 3072, 48, 8, 128, 1536, 200064, **_experts(256, 8)),
    "ministral3": _family(34, 4096, 32, 8, 128, 14336, 131072, window=0),
    "mistral": _family(*_MISTRAL_SIZES, 32000, window=4096),
    "mistral4": _family(
        *(36, 4096, 32, 0, 0, 12288, 131072),
        **_latent(1024, 256, 64, 64, 128),
        **_experts(128, 4, 2048, shared_experts=1, dense_layers=0),
    ),
    "mixtral": _family(*_MISTRAL_SIZES, 32000, **_experts(8, 2), window=0),
    "nemotron": _family(32, 6144, 48, 0, 0, 24576, 256000, **_PLAIN),
    "nemotron_h": _family(
        *(0, 4096, 32, 8, 128, 21504, 131072),
        **_PLAIN | _experts(8, 2, 7688, shared_ffn=7688, moe_hidden=0),
        recurrence=parts.mamba2,
        state=128,
        groups=8,
        mamba_width=lambda c: c.size(128, "mamba_num_heads") * c.size(64, "mamba_head_dim"),
        lone_blocks=True,
    ),
    "olmo": _family(*_LLAMA_SIZES, 50304),
    "olmo3": _family(*_LLAMA_SIZES, 50304, window=4096, full=_every(4)),
    "olmo_hybrid": _family(
        32, 3840, 30, 0, 0, 11008, 100352, full=_every(4), recurrence=parts.olmo_delta
    ),
    "olmoe": _family(16, 2048, 16, 0, 0, 2048, 50304, **_experts(64, 8)),
    "opt": _family(12, 768, 12, 0, 0, 3072, 50272, **_PLAIN | _TIED, positions=2048),
    "phi": _family(24, 2048, 32, 0, 0, 8192, 51200, **_PLAIN),
    "phi3": _family(32, 3072, 32, 0, 0, 8192, 32064, window=0),
    "phimoe": _family(32, 4096, 32, 8, 0, 6400, 32064, **_experts(16, 2), window=0),
    "qwen2": _family(32, 4096, 32, 32, 0, 22016, 151936, **_QWEN),
    "qwen2_moe": _family(
        *(24, 2048, 16, 16, 0, 5632, 151936),
        **_experts(60, 4, 1408, shared_ffn=5632),
        routed=_qwen_routed,
        window=_qwen_window,
        full=lambda c, index: index % 2 or index >= c.size(28, "max_window_layers"),
    ),
    "qwen2_vl": _family(80, 8192, 64, 8, 0, 29568, 152064, **_QWEN | {"windows_from": 80}),
    "qwen3": _family(32, 4096, 32, 32, 128, 22016, 151936, **_QWEN),
    "qwen3_5": _family(32, 4096, 16, 4, 256, 12288, 248320, **_QWEN_NEXT),
    "qwen3_5_moe": _family(
        40, 2048, 16, 2, 256, 0, 248320, **_QWEN_NEXT | _experts(256, 8, 512, shared_ffn=512)
    ),
    "qwen3_moe": _family(
        *(24, 2048, 32, 4, 0, 6144, 151936),
        **_experts(128, 8, 768),
        routed=_qwen_routed,
        window=_qwen_window,
    ),
    "qwen3_next": _family(
        *(48, 2048, 16, 2, 256, 5632, 151936),
        **_QWEN_NEXT | _experts(512, 10, 512, shared_ffn=512),
        routed=_qwen_routed,
    ),
    "qwen3_vl_moe": _family(
        24, 2048, 16, 16, 0, 5632, 151936, **_TIED | _experts(60, 4, 1408), routed=_qwen_routed
    ),
    "seed_oss": _family(64, 4096, 80, 8, 128, 27648, 155136),
    "smollm3": _family(
        *(36, 2048, 16, 4, 0, 11008, 128256),
        **_TIED,
        window=lambda c: c.size(False, "use_sliding_window") and c.size(0, "sliding_window"),
        full=lambda c, index: not _without_rotation(c, index),
    ),
    "solar_open": _family(
        48, 4096, 64, 8, 128, 0, 196608, **_experts(128, 8, 1280, shared_experts=1)
    ),
    "stablelm": _family(32, 2560, 32, 32, 0, 6912, 50304),
    "starcoder2": _family(30, 3072, 24, 2, 0, 12288, 49152, **_PLAIN | _TIED, window=0),
}

_ALIKE = {
    "falcon_mamba": "mamba",
    "glm4": "glm",
    "granite": "llama",
    "kimi_k2": "deepseek_v3",
    "ministral": "mistral",
    "olmo2": "olmo",
    "qwen2_5_vl": "qwen2_vl",
    "qwen3_vl": "qwen3",
}
FAMILIES |= {name: FAMILIES[like] for name, like in _ALIKE.items()}
