"""The time of a training step: computing, the pipeline's bubble, and exposed communication.

Every quantity is an array with a row for each plan, and is for one device unless it says otherwise.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lightloom.arrays import Floats
from lightloom.timing.gains import NO_GAINS, Gains
from lightloom.timing.plans import FLOWS, Columns, Recompute, Sharding

VALUE_BYTES = 2
"""Activations and weights travel in 16 bits, whatever the matrices are multiplied in."""

_ROWS = {flow: row for row, flow in enumerate(FLOWS)}


class StepTime(NamedTuple):
    """Seconds of a step. The last five are the communication that computing does not hide."""

    compute: Floats
    bubble: Floats
    tensor: Floats
    context: Floats
    expert: Floats
    pipeline: Floats
    data: Floats

    @property
    def exposed(self) -> Floats:
        return self.tensor + self.context + self.expert + self.pipeline + self.data

    @property
    def total(self) -> Floats:
        return self.compute + self.bubble + self.exposed


class Messages(NamedTuple):
    """The bytes of one collective of each kind."""

    tensor: Floats
    context: Floats
    expert: Floats
    pipeline: Floats
    dense_weights: Floats
    expert_weights: Floats


@dataclass(frozen=True)
class Steps:
    """Steps to time: a `MeanLayer`, a plan, an engine, a device's rates and its `flow_costs`."""

    model: Columns
    plan: Columns
    engine: Columns
    device: Columns
    costs: Floats
    gains: Gains = NO_GAINS

    @cached_property
    def tokens(self) -> Floats:
        """In a micro-batch."""
        return self.plan.micro_batch * self.plan.seq_len / self.plan.cp

    @cached_property
    def micro_batches(self) -> Floats:
        """A last one that is not full counts as its share."""
        return np.ceil(self.plan.global_batch / self.plan.dp) / self.plan.micro_batch

    @cached_property
    def stage_layers(self) -> Floats:
        return np.ceil(self.model.layers / self.plan.pp)

    @cached_property
    def outside_split(self) -> Floats:
        """What divides the activations between the tensor-parallel blocks."""
        return np.where(self.plan.seq_parallel, self.plan.tp, 1)

    @cached_property
    def messages(self) -> Messages:
        model, plan = self.model, self.plan
        activations = VALUE_BYTES * self.tokens * model.hidden
        keys = 2 * VALUE_BYTES * model.key_width / np.minimum(plan.tp, model.kv_heads)
        # A recurrence trades its share of the sequence for a share of the heads, and back.
        context = keys * plan.cp + VALUE_BYTES * model.scan_width / plan.tp
        first_stage = model.vocab * model.hidden + model.table_weights
        embeddings = np.where(plan.pp > 1, first_stage, model.embedding_weights)
        return Messages(
            tensor=activations,
            context=context * self.tokens,
            expert=VALUE_BYTES * self.tokens * model.routed_hidden / plan.tp,
            pipeline=activations / plan.tp,
            dense_weights=VALUE_BYTES
            * (self.stage_layers * model.dense_weights + embeddings)
            / plan.tp,
            expert_weights=VALUE_BYTES
            * self.stage_layers
            * model.expert_weights
            / plan.expert_split,
        )

    @cached_property
    def _flops(self) -> Floats:
        return self.device.flops * self.gains.compute

    def streams(self, level: Sharding) -> NDArray[np.bool_]:
        """Whether what `level` shards stays so during the step. A pipeline keeps it whole."""
        streams: NDArray[np.bool_] = (self.plan.sharding >= level) & (self.plan.pp == 1)
        return streams

    def time(self, fitted: Columns) -> StepTime:
        model, plan, sizes = self.model, self.plan, self.messages
        layers, batches = self.stage_layers, self.micro_batches
        full = plan.recompute == Recompute.full
        again = full + fitted.selective_share * (plan.recompute == Recompute.selective)
        again = again + fitted.partial_share * (plan.recompute == Recompute.partial)
        products_s, attention_s, others_s = self._layer_s(fitted, again)
        layer_s = products_s + attention_s + others_s

        def wire_s(flow: str, message: Floats, pieces: Floats | float = 1.0) -> Floats:
            return self._wire_s(fitted, flow, message, pieces)

        # A pass has two tensor collectives and two all-to-alls. With sequence parallelism each of
        # the first is a gather and a scatter, and the backward pass gathers its inputs again.
        passes = 2.0 + full
        tensor_s = np.where(
            plan.seq_parallel,
            (4 * passes + 2) * wire_s("tensor_gather", sizes.tensor),
            2 * passes * wire_s("tensor_reduce", sizes.tensor),
        )
        tensor_s = _exposed(model.size * tensor_s, products_s, fitted.tensor_overlap)
        # Keys and values go round in each pass, and their gradients come back.
        context_s = (passes + 1) * wire_s("context", sizes.context)
        context_s = _exposed(context_s, attention_s, fitted.stream_overlap)
        expert_s = 2 * passes * wire_s("expert", sizes.expert)
        expert_s = _exposed(expert_s, layer_s, fitted.expert_overlap)

        # Where the host launches work more slowly than the device does it, the device waits.
        launch_s = model.size * (fitted.host_s + fitted.host_tensor_s * (plan.tp > 1))
        launch_s = launch_s + fitted.host_expert_s * model.expert_share
        launch_s = (3 + again) * launch_s * (1 - self.engine.compiled)
        busy_s = layer_s + tensor_s + context_s + expert_s
        idle_s = _smooth_max(busy_s, launch_s) - busy_s

        # The last stage also has the logits. Where layers do not divide evenly, it gets fewer.
        head_s = self._head_s(fitted)
        spare_layers = np.minimum(layers * plan.pp - model.layers, np.ceil(layers / plan.vp))
        stage_s = layers * layer_s + np.maximum(head_s - spare_layers * layer_s, 0)
        work_s = layers * layer_s + head_s
        pipeline_s = 2 * plan.vp * wire_s("pipeline", sizes.pipeline)
        pipeline_s = _exposed(pipeline_s, work_s, fitted.pipeline_overlap)
        filling_s = layers * (busy_s + idle_s) + pipeline_s
        held = sizes.dense_weights / plan.shards + sizes.expert_weights / plan.expert_shards
        once_s = held / VALUE_BYTES * fitted.optimizer_bytes / self.device.memory_bytes_per_s
        once_s = once_s + fitted.step_start_s
        # Every chip waits for the slowest.
        devices = plan.tp * plan.cp * plan.dp * plan.pp
        waiting = 1 + fitted.straggling * np.log2(devices)
        slices = self.costs[:, [_ROWS["shards"], _ROWS["replicas"]], -1].prod(axis=1)
        waiting = waiting + fitted.slice_straggling * np.log2(slices) * self.engine.compiled
        return StepTime(
            compute=batches * (waiting * stage_s + layers * idle_s) + once_s,
            bubble=(plan.pp - 1) / plan.vp * filling_s,
            tensor=batches * layers * tensor_s,
            context=batches * layers * context_s,
            expert=batches * layers * expert_s,
            pipeline=batches * pipeline_s,
            data=self._data_s(fitted, work_s),
        )

    def _layer_s(self, fitted: Columns, again: Floats) -> tuple[Floats, Floats, Floats]:
        """A micro-batch's passes through a layer: products, attention, and memory-bound work."""
        model, plan, device, tokens = self.model, self.plan, self.device, self.tokens
        memory = device.memory_bytes_per_s
        fused = self.engine.fused_attention

        narrow = 1 - fitted.narrow_gain * (1 - device.flops / device.narrow_flops)
        rate = self._flops * fitted.matrix_efficiency / narrow
        # Experts get uneven and changing loads, which costs most where they are narrow.
        uneven = (
            1 + fitted.narrow_expert / np.maximum(model.moe_ffn, 1)
        ) / fitted.expert_efficiency
        routed = tokens * model.routed_weights * uneven
        flops = 2 * (tokens * model.dense_weights + routed) / plan.tp
        # Small matrices lose by reading and writing their operands, and by each start.
        inner = model.mlp_matrices * (model.dense_width + model.routed_width) / plan.tp
        outer = (
            4 * model.size * model.hidden + 2 * (model.head_width + model.routed_hidden) / plan.tp
        )
        operands = tokens * (inner + outer)
        operands = operands + model.dense_weights / plan.tp
        operands = operands + model.expert_weights / plan.expert_split
        pass_s = flops / rate + VALUE_BYTES * operands * fitted.matrix_traffic / memory
        last = model.hidden * model.dense_width + model.routed_weights / model.mlp_matrices
        last = last / (model.dense_weights + model.routed_weights)
        repeated = again * (1 - last * (1 - self.engine.recomputes_last))
        products_s = (3 + repeated) * (pass_s + 4 * model.size * fitted.kernel_s)

        # Fused attention skips the masked half, and always works its scores out again.
        scores = tokens * model.scores / plan.tp
        core_s = tokens * model.mixing_flops / (plan.tp * self._flops * fitted.attention_efficiency)
        recomputed = plan.recompute > np.where(fused, Recompute.selective, Recompute.none)
        attention_s = np.where(
            fused,
            core_s * (3.5 + recomputed * again),
            (2 * core_s + scores * fitted.score_bytes / memory) * (3 + recomputed),
        )

        moved = model.size * model.hidden * fitted.hidden_bytes / self.outside_split
        moved = moved + (inner + model.scan_width / plan.tp) * fitted.mlp_bytes
        moved = moved + model.routed_hidden * fitted.routing_bytes / plan.tp
        return products_s, attention_s, (3 + again) * tokens * moved / memory

    def _head_s(self, fitted: Columns) -> Floats:
        logits, device = self.tokens * self.model.vocab / self.plan.tp, self.device
        products_s = 6 * self.model.hidden / (self._flops * fitted.matrix_efficiency)
        return logits * (products_s + fitted.logit_bytes / device.memory_bytes_per_s)

    def _data_s(self, fitted: Columns, work_s: Floats) -> Floats:
        """Exposed traffic of weights and gradients. `work_s` is a micro-batch's computing."""
        plan, sizes, layers = self.plan, self.messages, self.stage_layers
        wider = self.engine.gradient_bytes / VALUE_BYTES
        gather_s = scatter_s = reduce_s = np.zeros(1)
        for kind, size, shards in (
            ("", sizes.dense_weights, plan.shards),
            ("expert_", sizes.expert_weights, plan.expert_shards),
        ):
            if size.any():
                gather_s = gather_s + self._wire_s(fitted, f"{kind}shards", size, layers)
                scatter_s = scatter_s + self._wire_s(fitted, f"{kind}shards", size * wider, layers)
                reduced = size * wider / shards
                reduce_s = reduce_s + self._wire_s(fitted, f"{kind}replicas", reduced, layers)
        # Sharded gradients are scattered after each micro-batch, and sharded weights are gathered
        # for each of its passes. The rest moves once, behind the first and the last micro-batch.
        weights, gradients = self.streams(Sharding.zero3), self.streams(Sharding.zero2)
        each_s = 2 * gather_s * weights + scatter_s * gradients
        once_s = gather_s * ~weights + scatter_s * ~gradients + reduce_s
        # An interleaved stage finishes its chunks' gradients over a whole round of the pipeline.
        rounds = 1 + (np.minimum(plan.pp, self.micro_batches) - 1) * (1 - 1 / plan.vp)
        streaming_s = self.micro_batches * _exposed(each_s, work_s, fitted.stream_overlap)
        overlap = fitted.data_overlap * self.engine.overlaps_data
        return streaming_s + _exposed(once_s, work_s * rounds, overlap)

    def _wire_s(self, fitted: Columns, flow: str, size: Floats, pieces: Floats | float) -> Floats:
        cost = self.costs[:, _ROWS[flow]].T
        if flow == "expert":
            # A token crosses to a domain once, however many of its experts are there.
            domains, routes = cost[-1], np.maximum(self.model.top_k, 1)
            cost = cost.copy()
            cost[2] *= domains * (1 - (1 - 1 / domains) ** routes) / routes
        return collective_s(fitted, FLOWS[flow], cost, size, pieces, self.gains)


def collective_s(
    fitted: Columns,
    collective: str,
    cost: Floats,
    size_bytes: Floats,
    pieces: Floats | float = 1.0,
    gains: Gains | Columns = NO_GAINS,
) -> Floats:
    """A collective of `size_bytes` at this `Cost`, sent in `pieces`."""
    inner, inner_hops, outer, outer_hops, domains = cost
    efficiency, outer_efficiency = fitted.link_efficiency, fitted.outer_efficiency
    if collective == "all_reduce":
        efficiency = efficiency * fitted.reduce_gain * gains.inner_reduce
        outer_efficiency = outer_efficiency * gains.outer_reduce
    else:
        efficiency, outer_efficiency = efficiency * gains.inner, outer_efficiency * gains.outer
    if collective == "all_to_all":
        efficiency = efficiency * fitted.all_to_all_gain
        outer_efficiency = outer_efficiency * fitted.outer_all_to_all_gain
    if collective != "send":
        outer_efficiency = outer_efficiency / (1 + fitted.congestion * np.log2(domains))
    inner_s, outer_s = size_bytes * inner / efficiency, size_bytes * outer / outer_efficiency
    waiting_s = pieces * (fitted.start_s + inner_hops * fitted.hop_s) * (inner + outer > 0)
    waiting_s = waiting_s * gains.inner_latency
    usual_s = gains.usual_ramp * fitted.ramp * np.sqrt(inner_s * waiting_s)
    inner_s = inner_s + usual_s + _ramp_s(inner_s, gains.inner_ramp * waiting_s)
    waiting_s = waiting_s + pieces * outer_hops * fitted.outer_hop_s * gains.outer_latency
    outer_s = outer_s + _ramp_s(outer_s, gains.outer_ramp * waiting_s)
    seconds: Floats = np.maximum(inner_s, outer_s) + waiting_s
    return seconds


def _ramp_s(bytes_s: Floats, most_s: Floats) -> Floats:
    """Filling a pipeline, whose chunks grow with the message until its buffers are full."""
    return most_s * np.tanh(2 * bytes_s / np.maximum(most_s, 1e-30))


def _smooth_max(one: Floats, other: Floats) -> Floats:
    """Neither of two streams of work is even, so together they take a little over the longer."""
    return np.sqrt(np.hypot(one * one, other * other))


def _exposed(traffic_s: Floats, work_s: Floats, overlap: Floats) -> Floats:
    """Work hides up to `overlap` of the traffic that fits beside it. More traffic never helps."""
    beside_s = traffic_s + work_s - _smooth_max(traffic_s, work_s)
    return np.maximum(traffic_s - overlap * beside_s, 0)
