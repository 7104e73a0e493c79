"""Decoder-only language models, as lists of layers: their weights, operations and cache."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain, groupby, islice, repeat

from lightloom.errors import InputError
from lightloom.machine.catalogue import look_up
from lightloom.timing.layers import Attention, Layer, latent_attention

GPT_VOCAB = 51_200


@dataclass(frozen=True)
class Model:
    """`kinds` are its layers, in order."""

    hidden: int
    vocab: int
    kinds: tuple[Layer, ...]
    gated_mlp: bool = True
    tied_embeddings: bool = False
    table_weights: int = 0
    """Of tables besides the vocabulary's that are only looked up, such as learned positions."""
    source: str = field(default="", compare=False)

    def __hash__(self) -> int:
        """Models are keys of caches, and a hash of every layer would be slow."""
        return hash((self.hidden, self.vocab, self.kinds[0]))

    def total(self, each: Callable[[Layer], float]) -> float:
        return sum(layer.count * each(layer) for layer in self.kinds)

    @cached_property
    def layers(self) -> int:
        return sum(layer.count for layer in self.kinds)

    @cached_property
    def experts(self) -> int:
        return max(layer.experts for layer in self.kinds)

    @property
    def mlp_matrices(self) -> int:
        return 3 if self.gated_mlp else 2

    def dense_weights(self, layer: Layer) -> int:
        """Those of a layer that every token uses."""
        mixing = layer.attention.projections(self.hidden) if layer.attention else 0
        mixing += layer.recurrence.weights if layer.recurrence else 0
        widths = self.mlp_matrices * layer.ffn + layer.experts + 2 * layer.moe_hidden
        return mixing + self.hidden * widths + layer.other_weights

    def weights_of_an_expert(self, layer: Layer) -> int:
        return self.mlp_matrices * (layer.moe_hidden or self.hidden) * layer.moe_ffn

    @property
    def embedding_weights(self) -> int:
        return self.vocab * self.hidden * (1 if self.tied_embeddings else 2) + self.table_weights

    @cached_property
    def params(self) -> float:
        experts = self.total(lambda layer: layer.experts * self.weights_of_an_expert(layer))
        return self.total(self.dense_weights) + experts + self.embedding_weights

    @cached_property
    def active_params(self) -> float:
        """All but the experts that a token is not sent to."""
        experts = self.total(lambda layer: layer.top_k * self.weights_of_an_expert(layer))
        return self.total(self.dense_weights) + experts + self.embedding_weights

    def flops_per_token(self, seq_len: int, causal: bool = True) -> float:
        """Forward and backward, without recomputation. `causal` leaves out the masked half."""
        multiplied = self.active_params - self.embedding_weights + self.vocab * self.hidden
        return 6 * multiplied + 3 * self.total(lambda layer: layer.mixing_flops(seq_len, causal))

    def cut(self, sizes: Iterable[int]) -> list[list[Layer]]:
        """Its layers one by one, in pieces of these sizes."""
        layers = chain.from_iterable(repeat(layer, layer.count) for layer in self.kinds)
        return [list(islice(layers, size)) for size in sizes]

    def cache_bytes(self, tokens: int, value_bytes: float = 2, tp: int = 1) -> float:
        """The keys, values and recurrent state of a sequence, on each of `tp` chips."""

        def kept(layer: Layer) -> float:
            cache = layer.attention.cache_values(tokens, tp) if layer.attention else 0
            state = layer.recurrence.state_bytes if layer.recurrence else 0
            return value_bytes * cache + state / tp

        return self.total(kept)


def in_runs(layers: Iterable[Layer]) -> tuple[Layer, ...]:
    """Single layers, with like neighbours joined."""
    return tuple(replace(layer, count=len(list(run))) for layer, run in groupby(layers))


def transformer(
    layers: int,
    hidden: int,
    heads: int,
    ffn: int = 0,
    gated_mlp: bool = False,
    kv_heads: int = 0,
    head_dim: int = 0,
    vocab: int = 0,
    experts: int = 0,
    top_k: int = 0,
    moe_ffn: int = 0,
    shared_ffn: int = 0,
    dense_layers: int = 0,
    attention_weights: int = 0,
    tied_embeddings: bool = False,
    attention: Attention | None = None,
    source: str = "",
) -> Model:
    """One kind of attention throughout, and any experts after `dense_layers`. 0 means GPT's."""
    if min(layers, hidden, heads) < 1:
        raise InputError("a model's layers, hidden and heads must each be 1 or more")
    if dense_layers > layers:
        raise InputError(f"dense_layers is {dense_layers}, of {layers} layers")
    ffn = ffn or (8 * hidden // 3 if gated_mlp else 4 * hidden)
    attention = attention or Attention(
        heads, kv_heads or heads, head_dim or max(hidden // heads, 1), weights=attention_weights
    )
    dense = dense_layers if experts > 1 else layers
    kinds = [Layer(dense, attention, ffn=ffn)] if dense else []
    if dense < layers:
        routed = (experts, top_k or 2, moe_ffn or ffn)
        kinds.append(Layer(layers - dense, attention, None, shared_ffn, *routed))
    return Model(hidden, vocab or GPT_VOCAB, tuple(kinds), gated_mlp, tied_embeddings, 0, source)


_CONFIG = "its config.json"
_llama3 = partial(transformer, source="The Llama 3 Herd of Models (arXiv 2407.21783)")
_published = partial(transformer, source=_CONFIG)
_GPT_OSS = tuple(Layer(1, Attention(64, 8, 64, w), None, 0, 128, 4, 2880) for w in (128, 0))

MODELS = {
    "gpt3-175b": transformer(
        96, 12288, 96, vocab=50257, tied_embeddings=True, source="arXiv 2005.14165"
    ),
    "gpt-oss-120b": Model(2880, 201088, _GPT_OSS * 18, source=_CONFIG),
    "llama2-7b": _published(32, 4096, 32, 11008, True, 32, 128, 32000),
    "llama2-70b": _published(80, 8192, 64, 28672, True, 8, 128, 32000),
    "llama3.2-1b": _published(16, 2048, 32, 8192, True, 8, 64, 128256, tied_embeddings=True),
    "llama3-8b": _llama3(32, 4096, 32, 14336, True, 8, 128, 128256),
    "llama3-70b": _llama3(80, 8192, 64, 28672, True, 8, 128, 128256),
    "llama3.1-405b": _llama3(126, 16384, 128, 53248, True, 8, 128, 128256),
    "mistral-7b": _published(
        32, 4096, 32, 14336, True, vocab=32000, attention=Attention(32, 8, 128, window=4096)
    ),
    "mixtral-8x7b": _published(32, 4096, 32, 14336, True, 8, 128, 32000, 8, 2),
    "mixtral-8x22b": _published(56, 6144, 48, 16384, True, 8, 128, 32768, 8, 2),
    "qwen3-30b-a3b": _published(48, 2048, 32, 6144, True, 4, 128, 151936, 128, 8, 768),
    "qwen3-235b-a22b": _published(94, 4096, 64, 12288, True, 4, 128, 151936, 128, 8, 1536),
    "deepseek3-671b": _published(
        *(61, 7168, 128, 18432, True, 0, 0, 129280, 256, 8, 2048, 2048, 3),
        attention=latent_attention(7168, 128, 1536, 512, 128, 64, 128),
    ),
}

_SPELLINGS = {
    "llama3.1-8b": "llama3-8b",
    "llama3.1-70b": "llama3-70b",
    "llama3.3-70b": "llama3-70b",
    "llama3-405b": "llama3.1-405b",
    "gpt-175b": "gpt3-175b",
    **dict.fromkeys(("deepseek-v3", "deepseek-v3.1", "deepseek-r1"), "deepseek3-671b"),
}


def find_model(name: str, own: Mapping[str, Model] | None = None) -> Model:
    return look_up(name, "model", {**MODELS, **(own or {})}, _SPELLINGS)
