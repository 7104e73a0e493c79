"""The kinds of layer that models are made of. Norms and biases are too small to count."""

from dataclasses import dataclass, fields

from lightloom.errors import InputError

LARGEST = 2**26
"""The most of any size of a model or a plan."""

_STATE_BYTES = 4
"""A recurrence adds to its state at every token, so it is kept in 32 bits."""


def _check(part: "Attention | Recurrence | Layer", *needed: str) -> None:
    for field in fields(part):
        value, least = getattr(part, field.name), int(field.name in needed)
        most = LARGEST**2 if field.name.endswith(("weights", "state")) else LARGEST
        if isinstance(value, int) and not least <= value <= most:
            raise InputError(f"{field.name} is {value:,}; write {least} to {most:,}")


def _mean_seen(tokens: float, most: float) -> float:
    """The keys that a query sees, over a sequence, if it sees those before it up to `most`."""
    seen = min(most or tokens, tokens)
    return seen - seen * seen / (2 * tokens)


@dataclass(frozen=True, slots=True)
class Attention:
    """Full, windowed, latent or sparse. Where keys and values differ, `head_dim` is their mean."""

    heads: int
    kv_heads: int
    head_dim: int
    window: int = 0
    """The latest tokens that a query sees. With neither this nor `pooling`, it sees all."""
    chunked: bool = False
    """Whether the window starts afresh each time it is full."""
    weights: int = 0
    """Unless given, those of four plain projections."""
    cached: int | None = None
    """Values kept for a token. Unless given, a key and a value for each of `kv_heads`."""
    latent: bool = False
    """Whether all heads read the same cached values, so that no split of heads divides them."""
    pooling: int = 0
    """Besides its window, a query sees an entry for each so many tokens."""
    picks: int = 0
    """The most entries that it sees, if an index picks them."""
    index_heads: int = 0
    index_dim: int = 0

    def __post_init__(self) -> None:
        _check(self, "heads", "kv_heads", "head_dim")

    def projections(self, hidden: int) -> int:
        return self.weights or 2 * hidden * self.head_dim * (self.heads + self.kv_heads)

    def flops(self, tokens: int, causal: bool = True) -> float:
        """Of scores and their values, forward, for the mean token of a sequence."""
        entries = tokens / self.pooling if self.pooling else 0
        window = min(self.window or (0 if self.pooling else tokens), tokens)
        if not causal:
            keys = window + min(self.picks or entries, entries)
        elif self.chunked and window:
            rest = tokens % window
            keys = ((tokens - rest) * window + rest * rest) / (2 * tokens)
        else:
            keys = window and _mean_seen(tokens, window)
            keys += entries and _mean_seen(entries, self.picks)
        index = self.index_heads * self.index_dim * entries * (1 if causal else 2)
        return 4 * self.heads * self.head_dim * keys + index

    def cache_values(self, tokens: int, tp: int = 1) -> float:
        """What a sequence keeps on each of `tp` chips that divide the heads."""
        entries = tokens / self.pooling if self.pooling else 0
        window = min(self.window or (0 if self.pooling else tokens), tokens)
        each = 2 * self.kv_heads * self.head_dim if self.cached is None else self.cached
        split = 1 if self.latent else min(tp, self.kv_heads)
        return (window + entries) * each / split + entries * self.index_dim


def latent_attention(
    hidden: int, heads: int, query_rank: int, key_rank: int, plain: int, rotary: int, value: int
) -> Attention:
    """DeepSeek-V2's. A key has `plain` and `rotary` dimensions. A `query_rank` of 0 is none."""
    queries = heads * (plain + rotary)
    weights = (hidden + queries) * query_rank or hidden * queries
    weights += hidden * (key_rank + rotary) + heads * (key_rank * (plain + value) + value * hidden)
    head_dim = (plain + rotary + value) // 2
    return Attention(heads, heads, head_dim, weights=weights, cached=key_rank + rotary, latent=True)


@dataclass(frozen=True, slots=True)
class Recurrence:
    """Mamba, linear attention or a short convolution. What it keeps does not grow with length."""

    weights: int
    width: int
    heads: int
    """Tensor and context parallelism together divide these."""
    groups: int
    """Of heads that share their keys. Tensor parallelism divides these."""
    state: int = 0
    recent: int = 0
    """Values that its convolution keeps of the last tokens."""
    mamba: bool = False

    def __post_init__(self) -> None:
        _check(self, "weights", "width", "heads", "groups")

    @property
    def flops(self) -> int:
        """Forward, a token writes the state and reads it. Chunked kernels do a little more."""
        return 4 * self.state

    @property
    def state_bytes(self) -> int:
        return _STATE_BYTES * self.state + 2 * self.recent


@dataclass(frozen=True, slots=True)
class Layer:
    """`count` like layers in a row. Each part may be missing."""

    count: int = 1
    attention: Attention | None = None
    recurrence: Recurrence | None = None
    ffn: int = 0
    """The width of the MLP that every token visits, or of all the shared experts."""
    experts: int = 0
    top_k: int = 0
    moe_ffn: int = 0
    moe_hidden: int = 0
    """What the experts read and write, if it is projected from the hidden size."""
    other_weights: int = 0
    """Of any other products that every token goes through."""

    def __post_init__(self) -> None:
        _check(self, "count", *(("top_k", "moe_ffn") if self.experts else ()))
        if self.top_k > self.experts:
            raise InputError(f"top_k is {self.top_k}, but there are {self.experts} experts")
        if not self.blocks:
            raise InputError("a layer needs attention, a recurrence, an ffn or experts")

    @property
    def blocks(self) -> int:
        """Those that add to the hidden state in turn. Each needs a tensor collective."""
        return bool(self.attention or self.recurrence) + bool(self.ffn or self.experts)

    def mixing_flops(self, tokens: int, causal: bool = True) -> float:
        """Forward, those of a token that use no weights."""
        attending = self.attention.flops(tokens, causal) if self.attention else 0
        return attending + (self.recurrence.flops if self.recurrence else 0)
