"""A model's sizes, from the `config.json` that Hugging Face's `transformers` saves beside it."""

from pathlib import Path
from typing import Any

from lightloom.errors import InputError
from lightloom.formats.documents import read_json
from lightloom.machine.catalogue import folded
from lightloom.timing.models import Model
from lightloom.timing.plans import LARGEST

_KEYS = {
    "layers": ("num_hidden_layers", "n_layer", "n_layers", "num_layers"),
    "hidden": ("hidden_size", "n_embd", "d_model", "n_embed"),
    "heads": ("num_attention_heads", "n_head", "n_heads"),
    "ffn": ("intermediate_size", "n_inner", "ffn_dim", "ffn_hidden_size"),
    "kv_heads": ("num_key_value_heads", "num_kv_heads"),
    "head_dim": ("head_dim",),
    "vocab": ("vocab_size",),
    "experts": ("num_local_experts", "n_routed_experts", "num_experts"),
    "top_k": ("num_experts_per_tok",),
    "moe_ffn": ("moe_intermediate_size",),
    "shared_ffn": ("shared_expert_intermediate_size",),
    "dense_layers": ("first_k_dense_replace",),
}
_ACTIVATIONS = ("hidden_act", "hidden_activation", "activation_function")
_LATENT = ("q_lora_rank", "kv_lora_rank", "qk_nope_head_dim", "qk_rope_head_dim", "v_head_dim")


def model_sizes(path: Path) -> dict[str, Any]:
    """The fields of `Model` that the file gives."""
    config = read_json(path)
    if isinstance(config, dict) and isinstance(config.get("text_config"), dict):
        config = config | config["text_config"]
    if not isinstance(config, dict) or config.get("is_encoder_decoder"):
        raise InputError(f"{path} is not the config.json of a decoder-only transformer")

    def size(*keys: str) -> int:
        key = next((key for key in keys if config.get(key) is not None), None)
        value = 0 if key is None else config[key]
        if type(value) not in (int, float) or not 0 <= value <= LARGEST or value % 1:
            remedy = f"write a whole number from 0 to {LARGEST:,}, without quotes"
            raise InputError(f"{path}: {key} is {str(value)[:40]!r}; {remedy}")
        return int(value)

    sizes: dict[str, Any] = {name: size(*keys) for name, keys in _KEYS.items()}
    for name in ("layers", "hidden", "heads"):
        if not sizes[name]:
            raise InputError(f"{path} gives no {_KEYS[name][0]}: pass a model's config.json")
    sizes["shared_ffn"] += size("n_shared_experts") * sizes["moe_ffn"]
    if config.get("multi_query") and not config.get("new_decoder_architecture"):
        sizes["kv_heads"] = 1
    query_rank, key_rank, plain, rotary, value = (size(key) for key in _LATENT)
    if key_rank:
        hidden, heads = sizes["hidden"], sizes["heads"]
        queries = heads * (plain + rotary)
        sizes["head_dim"] = (plain + rotary + value) // 2
        sizes["attention_weights"] = (
            ((hidden + queries) * query_rank or hidden * queries)
            + hidden * (key_rank + rotary)
            + heads * (key_rank * (plain + value) + value * hidden)
        )
    # No key says so. SiLU is used only in gated MLPs, and Gemma gates with GELU.
    hints = " ".join(folded(str(config.get(key))) for key in (*_ACTIVATIONS, "model_type"))
    sizes["gated_mlp"] = any(word in hints for word in ("silu", "swi", "glu", "gemma"))
    sizes["tied_embeddings"] = bool(config.get("tie_word_embeddings", True))
    return sizes


def read_model(path: Path) -> Model:
    return Model(**model_sizes(path), source=str(path))


def with_configs(models: object, folder: Path) -> object:
    """A scenario's models, with each `config` read. Sizes that are written beside it win."""
    if not isinstance(models, list):
        return models
    return [
        model_sizes(folder / str(entry.pop("config"))) | entry
        if isinstance(entry, dict) and "config" in entry
        else entry
        for entry in models
    ]
