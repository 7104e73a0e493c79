"""One pass of a served model: a token for each running sequence, and some tokens of prompts.

Each kind of kernel takes about the longer of its reading and its arithmetic. Kernels and
collectives then run in turn, as each needs the result of the last.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from lightloom.arrays import Floats
from lightloom.machine.chips import Chip
from lightloom.machine.networks import Collective, Cost, Network
from lightloom.timing.constants import constants_for
from lightloom.timing.gains import gains_of
from lightloom.timing.layers import Layer
from lightloom.timing.models import Model
from lightloom.timing.plans import Columns
from lightloom.timing.step import collective_s

CHUNK_TOKENS = 8_192
"""The most tokens of prompts that a copy of attention takes in a pass."""
_WEIGHT_BYTES = {16: 2.0, 8: 1.0, 4: 4.5 / 8}
"""Four bits come with a scale of eight for each sixteen weights."""
_LEAST_FREE = 0.03
"""Of a chip's memory. A run whose weights leave less is timed as if they left this."""


class Precision(NamedTuple):
    """Bits of the weights, and of the cache: 0 if that is not known."""

    bits: int = 16
    cache_bits: int = 0
    weights_only: bool = False
    """Whether the products are in 16 bits all the same."""
    integers: bool = False


class Lengths(NamedTuple):
    """Mean tokens of a request, and each count's variance over the square of its mean."""

    input_tokens: float
    output_tokens: float
    input_spread: float = 0.0
    output_spread: float = 0.0


class _Needs(NamedTuple):
    """Of a model, over all its layers. Cache is a sequence's, on one chip; flops are a token's."""

    hidden: float
    layers: float
    blocks: float
    latent_layers: float
    expert_layers: float
    experts: float
    top_k: float
    expert_width: float
    dense_weights: float
    expert_weights: float
    head_weights: float
    embedding_weights: float
    prompt_flops: float
    decode_flops: float
    read_values: float
    held_values: float
    state_bytes: float


@lru_cache(maxsize=4096)
def _needs(model: Model, tp: int, lengths: Lengths) -> _Needs:
    prompt, answer = lengths.input_tokens, lengths.output_tokens
    # A long answer stays for longer, and a long prompt has more of the prompts' tokens.
    context = max(round(prompt + answer * (1 + lengths.output_spread) / 2), 1)
    held, typical = context + round(answer / 2), max(round(prompt * (1 + lengths.input_spread)), 1)

    def decoding(layer: Layer) -> float:
        """Latent attention multiplies every head by the whole cached vector."""
        flops, at = layer.mixing_flops(context, causal=False), layer.attention
        return flops * (at.cached / at.head_dim if at and at.latent and at.cached else 1)

    state_bytes = model.cache_bytes(context, 0, tp)
    read, kept = (model.cache_bytes(tokens, 1, tp) - state_bytes for tokens in (context, held))
    return _Needs(
        *(model.hidden, model.layers, model.total(lambda layer: layer.blocks)),
        model.total(lambda layer: bool(layer.attention and layer.attention.latent)),
        model.total(lambda layer: bool(layer.experts)),
        *(max(model.experts, 1), max(layer.top_k for layer in model.kinds)),
        max(max(layer.moe_ffn for layer in model.kinds), 1),
        model.total(model.dense_weights),
        model.total(lambda layer: layer.experts * model.weights_of_an_expert(layer)),
        *(model.vocab * model.hidden, model.embedding_weights),
        *(model.total(lambda layer: layer.mixing_flops(typical)), model.total(decoding)),
        *(read, kept, state_bytes),
    )


@dataclass(frozen=True)
class ServingWorker:
    """A copy of a model, in `pp` stages of `attention_dp` copies of attention on `tp` chips each.

    A stage's experts are dealt among `ep` groups of its chips.
    """

    model: Model
    chip: Chip
    network: Network
    lengths: Lengths
    precision: Precision
    engine: str
    tp: int = 1
    pp: int = 1
    attention_dp: int = 1
    ep: int = 1
    eager: bool = False
    """Whether even decoding launches its kernels one by one, and not as a graph."""

    @property
    def chips(self) -> int:
        return self.tp * self.pp * self.attention_dp

    @cached_property
    def needs(self) -> _Needs:
        return _needs(self.model, self.tp, self.lengths)

    @property
    def dense_bits(self) -> int:
        """Checkpoints with experts in 4 bits keep their other, fewer weights wider."""
        return max(self.precision.bits, 8 if self.model.experts else 4)

    @property
    def dense_bytes(self) -> float:
        return self.needs.dense_weights * _WEIGHT_BYTES[self.dense_bits] / self.tp

    @property
    def expert_bytes(self) -> float:
        stage = self.tp * self.attention_dp
        return self.needs.expert_weights * _WEIGHT_BYTES[self.precision.bits] / stage

    @property
    def weight_bytes(self) -> float:
        """On each chip."""
        embeddings = 2 * self.needs.embedding_weights / self.tp
        return (self.dense_bytes + self.expert_bytes + embeddings) / self.pp

    def gain(self, bits: int) -> float:
        """The peak rate of products of such weights, over that in 16 bits."""
        chip, precision = self.chip, self.precision
        peak = (precision.integers and chip.int8_tops) or chip.tflops(bits)
        return 1.0 if precision.weights_only else peak / chip.bf16_tflops

    def cost(self, collective: Collective, size: int, stride: int = 1) -> Cost:
        ways = range(self.network.layouts)
        return min(self.network.cost(collective, size, stride, way) for way in ways)


class Passes:
    """Many workers as arrays. `rows` picks a worker for each row."""

    def __init__(self, workers: Sequence[ServingWorker], rows: Any = slice(None)) -> None:
        def table(values: Sequence[object]) -> Floats:
            picked: Floats = np.array(values, dtype=np.float64)[rows].T
            return picked

        self.plan = Columns(workers, rows)
        self.model = Columns([each.needs for each in workers], rows)
        self.chip = Columns([each.chip for each in workers], rows)
        self.lengths = Columns([each.lengths for each in workers], rows)
        self.precision = Columns([each.precision for each in workers], rows)
        self._gains = table(
            [(at.gain(at.dense_bits), at.gain(at.precision.bits)) for at in workers]
        )
        self._tensor = table([at.cost("all_reduce", at.tp) for at in workers])
        self._experts = table([at.cost("all_to_all", at.chips // at.pp) for at in workers])
        self._stages = table([at.cost("send", at.pp, at.chips // at.pp) for at in workers])
        # The links are those of training. Engines start their collectives with their own kernels.
        links = constants_for([each.chip.family for each in workers], [""] * len(workers))
        shared = ("link_efficiency", "reduce_gain", "all_to_all_gain", "ramp", "hop_s")
        self._links = {name: getattr(links, name)[rows] for name in (*shared, "outer_hop_s")}
        self._link_gains = Columns([gains_of(each.chip) for each in workers], rows)

    def _value_bytes(self, fitted: Columns) -> Floats:
        usual = 2 - fitted.narrow_cache * (self.precision.bits < 16)
        return np.where(self.precision.cache_bits > 0, self.precision.cache_bits / 8, usual)

    def sequence_bytes(self, fitted: Columns) -> Floats:
        """On each chip that holds it, with room for its whole answer."""
        held = self.model.held_values * self._value_bytes(fitted) + self.model.state_bytes
        return np.maximum(held / self.plan.pp, 1)

    def most_sequences(self, fitted: Columns) -> Floats:
        """That a worker has the memory for."""
        memory = self.chip.memory_bytes
        free = np.maximum(memory - self.plan.weight_bytes, _LEAST_FREE * memory)
        return self.plan.attention_dp * free * fitted.cache_share / self.sequence_bytes(fitted)

    def seconds(self, fitted: Columns, sequences: Floats, prompt_tokens: Floats) -> Floats:
        """Through every stage. All copies of attention wait for the busiest."""
        plan, model = self.plan, self.model
        copies, tokens = plan.attention_dp, sequences + prompt_tokens
        decoded = np.maximum(sequences / copies, np.minimum(sequences, 1))
        whole = np.minimum(np.minimum(self.lengths.input_tokens, CHUNK_TOKENS), prompt_tokens)
        prompted = np.maximum(prompt_tokens / copies, whole)
        own, bandwidth = decoded + prompted, 1e9 * self.chip.memory_gb_per_s
        reading, peak = bandwidth * fitted.memory_efficiency, 1e12 * self.chip.bf16_tflops
        dense_rate, expert_rate = peak * fitted.matrix_efficiency * self._gains**fitted.narrow_gain
        width = model.expert_width * plan.ep / (plan.tp * copies)
        expert_rate *= fitted.expert_efficiency * width / (width + fitted.narrow_expert)

        def longer(one: Floats, other: Floats) -> Floats:
            """Two things that go on at once never overlap wholly."""
            power = 1 + fitted.sharpness
            return (one**power + other**power) ** (1 / power)

        dense_s = longer(
            plan.dense_bytes / reading, 2 * model.dense_weights * own / plan.tp / dense_rate
        )
        head_s = longer(1 / reading, decoded / (peak * fitted.matrix_efficiency))
        dense_s += 2 * model.head_weights / plan.tp * head_s
        attending = peak * fitted.attention_efficiency * plan.tp
        cache = model.read_values * self._value_bytes(fitted) + 2 * model.state_bytes
        attention_s = prompted * model.prompt_flops / attending + decoded * longer(
            cache / (bandwidth * fitted.cache_efficiency), model.decode_flops / attending
        )
        routed = tokens * model.top_k / plan.ep * (1 + fitted.imbalance * (1 - 1 / plan.ep))
        flops = 2 * model.expert_weights / model.experts * routed * plan.ep / (plan.tp * copies)
        experts_s = longer(
            plan.expert_bytes
            * self._experts_read(fitted, tokens)
            / (reading * fitted.expert_reading),
            flops / expert_rate,
        )
        # Norms and residuals are repeated on each chip of a tensor group.
        moved = own * model.blocks * fitted.hidden_bytes
        moved += routed * model.expert_layers * fitted.routing_bytes
        busy_s = dense_s + attention_s + experts_s + moved * model.hidden / bandwidth
        # Latent attention has twice the kernels.
        blocks = model.blocks + model.latent_layers
        total_s: Floats = busy_s + blocks * fitted.block_s + model.expert_layers * fitted.routing_s
        total_s += self._traffic_s(fitted, own, tokens, busy_s)
        launched = (prompt_tokens > 0) | (plan.eager > 0)
        total_s = longer(total_s, launched * (blocks + model.expert_layers) * fitted.launch_s)
        total_s += decoded * fitted.sequence_s
        return total_s

    def _experts_read(self, fitted: Columns, tokens: Floats) -> Floats:
        """The share of its experts that the busiest chip reads. Their popularity is a gamma."""
        model, groups = self.model, self.plan.ep
        chance, others = model.top_k / model.experts, np.maximum(tokens - 1, 0)
        used = 1 - (1 - chance) * (1 + fitted.skew * chance * others) ** (-1 / fitted.skew)
        variance = used * (1 - used) * (groups - 1) / model.experts
        share: Floats = np.minimum(used + np.sqrt(2 * np.log(groups) * variance), 1)
        return share

    def _traffic_s(self, fitted: Columns, own: Floats, tokens: Floats, busy_s: Floats) -> Floats:
        plan, model = self.plan, self.model
        links = Columns(
            **self._links,
            start_s=fitted.start_s,
            outer_efficiency=fitted.outer_efficiency,
            outer_all_to_all_gain=1.0,
            congestion=0.0,
        )
        wire_s = partial(collective_s, links, gains=self._link_gains)
        # With one copy of attention every chip has every token, and an AllReduce sums the experts.
        exchanges, size = model.expert_layers * (plan.attention_dp > 1), 2 * model.hidden * own
        total_s = (model.blocks - exchanges) * wire_s("all_reduce", self._tensor, size)
        total_s += (plan.pp - 1) * wire_s("send", self._stages, size / plan.tp)
        # A token goes once to each chip with any of its experts: out narrow, and back in 16 bits.
        reached = 1 - (1 - 1 / plan.ep) ** model.top_k
        size = tokens * reached * model.hidden * (1 + self.precision.bits / 16)
        exchange_s = 2 * exchanges * wire_s("all_to_all", self._experts, size)
        total_s += 2 * exchanges * fitted.exchange_s
        return total_s + exchange_s - fitted.expert_overlap * np.minimum(exchange_s, busy_s)
