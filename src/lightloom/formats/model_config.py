"""A model, from the `config.json` that Hugging Face's `transformers` saves beside it.

A file does not say all that its model's code does, so only known families are read.
"""

from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from lightloom.errors import InputError
from lightloom.formats.documents import read_json
from lightloom.formats.model_families import FAMILIES
from lightloom.formats.model_keys import SPELLINGS, ModelConfig
from lightloom.timing.layers import Attention, Layer, latent_attention
from lightloom.timing.models import Model, in_runs

_MOST_LAYERS = 4096
_LANGUAGE_MODEL = ("text_config", "llm_config", "language_config")
_KINDS: dict[object, str] = {
    **dict.fromkeys(("full_attention", "attention", "*", 1), "full"),
    **dict.fromkeys(("indexed_attention", "deepseek_sparse_attention"), "full"),
    **dict.fromkeys(("sliding_attention", "chunked_attention"), "window"),
    **dict.fromkeys(("linear_attention", "mamba", "conv", "hybrid", "M", 0), "recurrence"),
    **dict.fromkeys(("mlp", "dense", "-"), "mlp"),
    **dict.fromkeys(("moe", "sparse", "hash_moe", "E"), "experts"),
}
_BESIDE = (
    *("layers", "hidden", "heads", "ffn", "gated_mlp", "kv_heads", "head_dim", "vocab", "experts"),
    *("top_k", "moe_ffn", "shared_ffn", "dense_layers", "attention_weights", "tied_embeddings"),
)
_REMEDY = "give its sizes under [[training.models]] in a scenario"


def read_model(path: Path, chosen: Mapping[str, Any] | None = None) -> Model:
    """The language model, without any encoder of images or heads that predict further tokens."""
    document = read_json(path)
    try:
        c = _config(document, chosen or {})
        tables = c["hidden"] * c["positions"] + c["layers"] * c["layer_input"] * c["layer_vocab"]
        gated, tied = bool(c["gated_mlp"]), bool(c["tied_embeddings"])
        return Model(c["hidden"], c["vocab"], _layers(c), gated, tied, tables, str(path))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _config(document: Any, chosen: Mapping[str, Any]) -> ModelConfig:
    outer = document if isinstance(document, dict) else {}
    keys = next((outer[key] for key in _LANGUAGE_MODEL if isinstance(outer.get(key), dict)), outer)
    name = keys.get("model_type") or outer.get("model_type")
    if not name:
        raise InputError(f"it has no model_type; pass a model's config.json, or {_REMEDY}")
    if not (family := FAMILIES.get(str(name).strip().lower().removesuffix("_text"))):
        raise InputError(f"model_type {str(name)[:40]!r} is not a known family; {_REMEDY}")
    tied = {key: outer[key] for key in ("tie_word_embeddings",) if key in outer}
    c = ModelConfig(tied | keys, family, chosen)
    # Code that comes with a model may add parts to a known family, and keep its name.
    foreign = ["is_encoder_decoder", "add_cross_attention", "block_configs"]
    foreign += ["per_layer_config"] * ("ends_full" not in family.sizes)
    for size in ("experts", "key_rank", "index_heads", "state"):
        foreign += SPELLINGS[size] * (size not in family.sizes)
    found = [key for key in foreign if c.keys.get(key)]
    if c.size(0, "word_embed_proj_dim") not in (0, c["hidden"]):
        found.append("word_embed_proj_dim")
    if found:
        raise InputError(f"{found[0]} is not understood in a model of type {name}; {_REMEDY}")
    for size in ("hidden", "vocab", "heads"):
        if family.sizes[size] and not c[size]:
            raise InputError(f"{SPELLINGS[size][size == 'vocab']} is 0 or null; write 1 or more")
    return c


def _layers(c: ModelConfig) -> tuple[Layer, ...]:
    family, pattern = c.family, c.keys.get("hybrid_override_pattern")
    listed = c.listed("layer_types", "layers_block_type", "attn_type_list")
    if c["own_kinds"]:
        listed = None
    elif isinstance(pattern, str):
        listed = listed or list(pattern)
    if not (listed or family.sizes["layers"]):
        raise InputError("it lists no layers; write its hybrid_override_pattern")
    count = c["layers"] or len(listed or ())
    if not 1 <= count <= _MOST_LAYERS:
        raise InputError(f"num_hidden_layers is {count:,}; write 1 to {_MOST_LAYERS:,}")
    mlps = c.listed("mlp_layer_types")
    for each in (listed, mlps):
        if each and len(each) != (stated := c.size(len(each), *SPELLINGS["layers"])):
            raise InputError(f"it lists {len(each):,} layers, but num_hidden_layers is {stated:,}")
    mixers = {"full", "window", *["recurrence"] * bool(family.recurrence)}
    mixers |= {"mlp", "experts"} if c["lone_blocks"] else set()
    layers = []
    for index in range(count):
        if listed:
            kind = _kind(listed[index % len(listed)], mixers)
        elif family.full and family.full(c, index):
            kind = "full"
        else:
            kind = "recurrence" if family.recurrence else "window"
        if mlps:
            routed: object = _kind(mlps[index % len(mlps)], {"mlp", "experts"}) == "experts"
        else:
            routed = family.routed(c, index) if family.routed else index >= c["dense_layers"]
        layer = _layer(c, "full" if c["ends_full"] and index == count - 1 else kind, bool(routed))
        layers.append(family.amend(c, index, layer) if family.amend else layer)
    return in_runs(layers)


def _kind(word: object, possible: set[str]) -> str:
    if (kind := _KINDS.get(word, "")) not in possible:
        raise InputError(
            f"a layer's kind is {str(word)[:40]!r}, which is not understood; {_REMEDY}"
        )
    return kind


def _layer(c: ModelConfig, kind: str, routed: bool) -> Layer:
    attends = kind in ("full", "window") or c["side_by_side"]
    attention = _attention(c, kind == "window") if attends else None
    recurrence = c.family.recurrence(c) if c.family.recurrence and kind == "recurrence" else None
    if c["lone_blocks"]:
        if attention or recurrence:
            return Layer(1, attention, recurrence)
        routed = kind == "experts"
    ffn = c["ffn"] or 4 * c["hidden"]
    if not (routed and c["experts"] > 1):
        return Layer(1, attention, recurrence, ffn + c["experts"] * c["shared_ffn"] * routed)
    moe_ffn = c["moe_ffn"] or ffn
    shared = c["shared_ffn"] or c["shared_experts"] * moe_ffn
    return Layer(
        1, attention, recurrence, shared, c["experts"], c["top_k"], moe_ffn, c["moe_hidden"]
    )


def _attention(c: ModelConfig, windowed: bool) -> Attention:
    hidden, heads, dim = c["hidden"], c["heads"], c.head_dim
    if c["key_rank"]:
        sizes = c["query_rank"], c["key_rank"], c["plain_dim"], c["rotary_dim"]
        found = latent_attention(hidden, heads, *sizes, c["value_dim"] or hidden // heads)
    else:
        window = c["window"] * windowed
        found = Attention(heads, c["kv_heads"] or heads, dim, window, bool(window and c["chunked"]))
    if c["output_gate"]:
        found = replace(found, weights=found.projections(hidden) + hidden * heads * dim)
    return replace(found, weights=c["attention_weights"] or found.weights)


def with_configs(models: object, folder: Path) -> object:
    """A scenario's models, with each `config` read. Sizes that are written beside it win."""

    def read(entry: dict[str, Any]) -> dict[str, Any]:
        chosen = {name: entry.pop(name) for name in _BESIDE if name in entry}
        model = asdict(read_model(folder / str(entry.pop("config")), chosen))
        del model["source"]
        return model | entry

    if not isinstance(models, list):
        return models
    return [read(each) if isinstance(each, dict) and "config" in each else each for each in models]
