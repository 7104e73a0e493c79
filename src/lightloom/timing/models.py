"""Decoder-only transformers, dense or with experts: their weights and their operations."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from lightloom.errors import InputError
from lightloom.machine.catalogue import look_up

GPT_VOCAB = 51_200


@dataclass(frozen=True, slots=True)
class Model:
    """A size that is left at 0 gets GPT's, which the comment beside it gives."""

    layers: int
    hidden: int
    heads: int
    ffn: int = 0  # 4 x hidden, or 8/3 x hidden if gated
    gated_mlp: bool = False
    kv_heads: int = 0  # heads
    head_dim: int = 0  # hidden / heads
    vocab: int = 0  # GPT_VOCAB
    experts: int = 0  # none
    top_k: int = 0  # 2
    moe_ffn: int = 0  # ffn
    shared_ffn: int = 0
    """The width of the experts that every token visits."""
    dense_layers: int = 0
    """Layers without experts, in a model that has them."""
    attention_weights: int = 0  # four plain projections
    """In one layer. Latent attention has fewer than its heads suggest."""
    tied_embeddings: bool = False
    source: str = ""

    def __post_init__(self) -> None:
        def default(name: str, value: int) -> None:
            object.__setattr__(self, name, getattr(self, name) or value)

        if min(self.layers, self.hidden, self.heads) < 1:
            raise InputError("a model's layers, hidden and heads must each be 1 or more")
        default("ffn", 8 * self.hidden // 3 if self.gated_mlp else 4 * self.hidden)
        default("kv_heads", self.heads)
        default("head_dim", max(self.hidden // self.heads, 1))
        default("vocab", GPT_VOCAB)
        default("attention_weights", 2 * self.hidden * (self.query_width + self.key_width))
        if self.experts > 1:
            default("top_k", 2)
            default("moe_ffn", self.ffn)
            if self.top_k > self.experts:
                raise InputError(f"top_k is {self.top_k}, but there are {self.experts} experts")
        if self.dense_layers > self.layers:
            raise InputError(f"dense_layers is {self.dense_layers}, of {self.layers} layers")

    @property
    def query_width(self) -> int:
        return self.heads * self.head_dim

    @property
    def key_width(self) -> int:
        return self.kv_heads * self.head_dim

    @property
    def mlp_matrices(self) -> int:
        return 3 if self.gated_mlp else 2

    @property
    def expert_share(self) -> float:
        """The share of layers with experts. The widths and weights below are a layer's mean."""
        return 1 - self.dense_layers / self.layers if self.experts > 1 else 0.0

    @property
    def dense_width(self) -> float:
        return self.ffn + self.expert_share * (self.shared_ffn - self.ffn)

    @property
    def routes(self) -> float:
        """The experts that a token is sent to."""
        return self.expert_share * self.top_k

    @property
    def dense_weights(self) -> float:
        router = self.expert_share * self.experts
        return self.attention_weights + self.hidden * (
            self.mlp_matrices * self.dense_width + router
        )

    @property
    def weights_of_an_expert(self) -> int:
        return self.mlp_matrices * self.hidden * self.moe_ffn

    @property
    def expert_weights(self) -> float:
        return self.expert_share * self.experts * self.weights_of_an_expert

    @property
    def embedding_weights(self) -> int:
        return self.vocab * self.hidden * (1 if self.tied_embeddings else 2)

    @property
    def params(self) -> float:
        return self.layers * (self.dense_weights + self.expert_weights) + self.embedding_weights

    def flops_per_token(self, seq_len: int, causal: bool = True) -> float:
        """Forward and backward, without recomputation. `causal` leaves out the masked half."""
        weights = self.dense_weights + self.routes * self.weights_of_an_expert
        scores = seq_len * self.query_width * (1 if causal else 2)
        return 6 * (self.layers * (weights + scores) + self.vocab * self.hidden)


_LLAMA = "The Llama 3 Herd of Models (arXiv 2407.21783)"
_CONFIG = "its config.json"
_MIXTRAL = Model(32, 4096, 32, 14336, True, 8, 128, 32000, 8, 2, source=_CONFIG)
_DEEPSEEK = Model(61, 7168, 128, 18432, True, 128, 160, 129280, 256, 8, 2048, 2048, 3, 187_105_280)

MODELS = {
    "gpt3-175b": Model(96, 12288, 96, vocab=50257, tied_embeddings=True, source="arXiv 2005.14165"),
    "llama2-7b": Model(32, 4096, 32, 11008, True, 32, 128, 32000, source=_CONFIG),
    "llama2-70b": Model(80, 8192, 64, 28672, True, 8, 128, 32000, source=_CONFIG),
    "llama3.2-1b": Model(
        16, 2048, 32, 8192, True, 8, 64, 128256, tied_embeddings=True, source=_CONFIG
    ),
    "llama3-8b": Model(32, 4096, 32, 14336, True, 8, 128, 128256, source=_LLAMA),
    "llama3-70b": Model(80, 8192, 64, 28672, True, 8, 128, 128256, source=_LLAMA),
    "llama3.1-405b": Model(126, 16384, 128, 53248, True, 8, 128, 128256, source=_LLAMA),
    "mistral-7b": Model(32, 4096, 32, 14336, True, 8, 128, 32000, source=_CONFIG),
    "mixtral-8x7b": _MIXTRAL,
    "mixtral-8x22b": Model(56, 6144, 48, 16384, True, 8, 128, 32768, 8, 2, source=_CONFIG),
    "qwen3-30b-a3b": Model(48, 2048, 32, 6144, True, 4, 128, 151936, 128, 8, 768, source=_CONFIG),
    "qwen3-235b-a22b": Model(
        94, 4096, 64, 12288, True, 4, 128, 151936, 128, 8, 1536, source=_CONFIG
    ),
    # Its keys have 192 dimensions and its values 128.
    "deepseek3-671b": replace(_DEEPSEEK, source=_CONFIG),
}

_SPELLINGS = {
    "llama3.1-8b": "llama3-8b",
    "llama3.1-70b": "llama3-70b",
    "llama3.3-70b": "llama3-70b",
    "llama3-405b": "llama3.1-405b",
    "gpt-175b": "gpt3-175b",
    "deepseek-v3": "deepseek3-671b",
}


def find_model(name: str, own: Mapping[str, Model] | None = None) -> Model:
    return look_up(name, "model", {**MODELS, **(own or {})}, _SPELLINGS)
