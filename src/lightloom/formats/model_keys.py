"""The keys of a Hugging Face `config.json`, and what one family of models makes of them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from lightloom.errors import InputError
from lightloom.timing.layers import LARGEST, Layer, Recurrence

SPELLINGS = {
    "layers": ("num_hidden_layers", "n_layer", "n_layers", "num_layers"),
    "hidden": ("hidden_size", "n_embd", "d_model", "n_embed"),
    "heads": ("num_attention_heads", "n_head", "n_heads"),
    "kv_heads": ("num_key_value_heads", "num_kv_heads", "attn_config.kv_n_heads"),
    "head_dim": ("head_dim", "attention_head_dim", "kv_channels"),
    "ffn": (
        *("block_ff_dim", "intermediate_size", "n_inner", "ffn_dim", "ffn_hidden_size"),
        "ffn_config.ffn_hidden_size",
    ),
    "vocab": ("padded_vocab_size", "vocab_size"),
    "tied_embeddings": ("tie_embedding", "tie_word_embeddings"),
    "positions": ("n_positions", "max_position_embeddings"),
    "window": ("sliding_window",),
    "experts": (
        *("num_local_experts", "n_routed_experts", "num_experts", "moe_num_experts"),
        "ffn_config.moe_num_experts",
    ),
    "top_k": (
        *("num_experts_per_tok", "num_experts_per_token", "top_k_experts", "moe_k", "moe_topk"),
        "ffn_config.moe_top_k",
    ),
    "moe_ffn": ("moe_intermediate_size",),
    "moe_hidden": ("moe_latent_size",),
    "shared_ffn": (
        *("shared_expert_intermediate_size", "moe_shared_expert_intermediate_size"),
        "shared_intermediate_size",
    ),
    "shared_experts": ("n_shared_experts", "num_shared_experts", "moe_num_shared_experts"),
    "dense_layers": ("first_k_dense_replace", "num_dense_layers", "moe_layer_start_index"),
    "query_rank": ("q_lora_rank",),
    "key_rank": ("kv_lora_rank",),
    "plain_dim": ("qk_nope_head_dim",),
    "rotary_dim": ("qk_rope_head_dim",),
    "value_dim": ("v_head_dim",),
    "index_heads": ("index_n_heads",),
    "state": ("mamba_d_state", "ssm_state_size", "state_size"),
    "groups": ("mamba_n_groups", "n_groups"),
}
"""Our name for each size, and the keys that give it."""

Rule = Callable[["ModelConfig", int], object]
"""Whether something holds of the layer with this index."""


@dataclass(frozen=True, slots=True)
class Family:
    """`sizes` has the default of each size that the family reads, or how to work it out.

    The rules apply where a file does not list its layers. A layer without `full` attention has the
    family's recurrence, or else its window. `amend` adds what only this family has.
    """

    sizes: Mapping[str, int | Callable[["ModelConfig"], int]]
    full: Rule | None = None
    routed: Rule | None = None
    recurrence: Callable[["ModelConfig"], Recurrence] | None = None
    amend: Callable[["ModelConfig", int, Layer], Layer] | None = None


class ModelConfig:
    """A file's keys, with those of its tables as `table.key`. Sizes in `chosen` win over them."""

    def __init__(self, keys: Mapping[str, Any], family: Family, chosen: Mapping[str, Any]) -> None:
        self.family, self.keys, self._chosen = family, dict(keys), chosen
        for table, inner in keys.items():
            if isinstance(inner, dict):
                self.keys |= {f"{table}.{key}": value for key, value in inner.items()}

    def __getitem__(self, name: str) -> int:
        """A size by our name for it. It is 0 if the family has no such thing."""
        if name in self._chosen:
            return _whole(name, self._chosen[name])
        default = self.family.sizes.get(name)
        if default is None:
            return 0
        return default(self) if callable(default) else self.size(default, *SPELLINGS.get(name, ()))

    def size(self, default: int, *keys: str) -> int:
        """The value of the first of these keys that has one. `null` is 0, and not the default."""
        for key in keys:
            if (value := self.keys.get(key)) is not None:
                return _whole(key, value)
        return 0 if any(key in self.keys for key in keys) else default

    def listed(self, *keys: str) -> list[Any] | None:
        for key in keys:
            if (value := self.keys.get(key)) is not None:
                if not isinstance(value, list) or any(isinstance(v, list | dict) for v in value):
                    raise InputError(f"{key} is {str(value)[:40]!r}; write a plain list")
                return value
        return None

    @property
    def head_dim(self) -> int:
        return self["head_dim"] or self["hidden"] // max(self["heads"], 1)


def _whole(key: str, value: Any) -> int:
    # Hunyuan repeats a size for each layer.
    if isinstance(value, list) and value and value.count(value[0]) == len(value):
        value = value[0]
    if not isinstance(value, int | float) or not 0 <= value <= LARGEST or value % 1:
        remedy = f"write a whole number from 0 to {LARGEST:,}, or true or false, without quotes"
        raise InputError(f"{key} is {str(value)[:40]!r}; {remedy}")
    return int(value)
