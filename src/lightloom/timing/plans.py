"""How a training step is spread over chips, and the traffic that follows from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from math import gcd, lcm
from typing import Any, NamedTuple

import numpy as np

from lightloom import limits
from lightloom.arrays import Floats
from lightloom.machine.networks import Collective, Cost, Network

MODELLED_CHIPS = limits.Limit("chips that train one model", 2**20)

PRECISION_BITS = {
    **dict.fromkeys(("bf16", "fp16", "bfloat16", "float16", "ampbf16", "ampfp16"), 16),
    **dict.fromkeys(("fp8", "fp8cs", "fp8ds", "fp8mx", "mxfp8", "ampfp8", "int8"), 8),
    **dict.fromkeys(("fp4", "nvfp4", "mxfp4"), 4),
}


class Sharding(IntEnum):
    """What data-parallel replicas divide: the optimizer's state, gradients too, or weights too."""

    none = 0
    zero1 = 1
    zero2 = 2
    zero3 = 3


class Recompute(IntEnum):
    """What the backward pass works out again: attention, about half of each layer, or all."""

    none = 0
    selective = 1
    partial = 2
    full = 3


class Split(NamedTuple):
    """Group sizes, from the innermost out. `ep` lies inside the first three."""

    tp: int = 1
    cp: int = 1
    dp: int = 1
    pp: int = 1
    ep: int = 1
    shards: int = 1
    """Chips that divide one copy of the state, among the `cp x dp` that hold the same weights."""

    @property
    def expert_split(self) -> int:
        """Chips that divide a layer's experts. Where `ep` is too few, `tp` cuts each expert."""
        return lcm(self.ep, self.tp)

    @property
    def expert_shards(self) -> int:
        return self.shards // gcd(self.shards, self.expert_split // self.tp)


@dataclass(frozen=True, slots=True)
class Plan:
    """All that a job chooses. Batches are in sequences."""

    split: Split
    seq_len: int
    global_batch: int
    micro_batch: int = 1
    vp: int = 1
    sharding: Sharding = Sharding.none
    recompute: Recompute = Recompute.none
    seq_parallel: bool = True
    bits: int = 16

    def __getattr__(self, name: str) -> int:
        if name == "split":
            raise AttributeError(name)
        return int(getattr(self.split, name))


def chunk_layers(layers: int, pp: int, vp: int) -> list[int]:
    """The layers in each chunk of a pipeline. Chunk `i` is on stage `i % pp`.

    Where they do not divide, the last chunk gives up layers for the logits, then the first ones.
    """
    most = -(-layers // (pp * vp))
    spare = most * pp * vp - layers
    last = min(spare, most)
    return [most - (index < spare - last) for index in range(pp * vp - 1)] + [most - last]


FLOWS: dict[str, Collective] = {
    "tensor_reduce": "all_reduce",
    "tensor_gather": "gather",
    "context": "gather",
    "expert": "all_to_all",
    "pipeline": "send",
    "shards": "gather",
    "replicas": "all_reduce",
    "expert_shards": "gather",
    "expert_replicas": "all_reduce",
}


def flow_costs(network: Network, splits: Sequence[Split], devices_per_chip: int = 1) -> Floats:
    """For each split and each of the network's layouts, the `Cost` of each of `FLOWS`."""
    # Splits have most of their groups in common, so the network is asked once about each.
    groups: dict[tuple[Collective, tuple[int, int]], int] = {}
    rows = [
        [
            groups.setdefault(group, len(groups))
            for group in zip(FLOWS.values(), _groups(split), strict=True)
        ]
        for split in splits
    ]
    costs = np.empty((len(groups), network.layouts, len(Cost._fields)))
    for row, (collective, (size, stride)) in enumerate(groups):
        # The devices of one chip share its links, unless they want the same data.
        sharing = gcd(stride, devices_per_chip)
        together = gcd(size, devices_per_chip // sharing)
        chips, apart = max(size // together, 1), stride // sharing
        costs[row] = [network.cost(collective, chips, apart, at) for at in range(network.layouts)]
        if devices_per_chip > 1:
            costs[row, :, [0, 2]] *= sharing * (together if collective == "all_to_all" else 1)
    return np.take(costs, rows, axis=0).swapaxes(1, 2)


def _groups(split: Split) -> tuple[tuple[int, int], ...]:
    """The size and the stride of the groups of each of `FLOWS`."""
    tp, cp, dp, pp, ep, shards = split
    stage, experts, expert_shards = tp * cp * dp, split.expert_split, split.expert_shards
    return (
        *((tp, 1), (tp, 1), (cp, tp), (ep, experts // ep), (pp, stage)),
        *((shards, tp), (cp * dp // shards, tp * shards)),
        *((expert_shards, experts), (stage // experts // expert_shards, experts * expert_shards)),
    )


class Columns:
    """The fields of some records as arrays, so that many plans are timed at once."""

    def __init__(self, records: Sequence[object] = (), rows: Any = slice(None), **given: Any):
        """`rows` picks a record for each row. A single record stands for every row."""
        self._records, self._rows = records, rows
        vars(self).update(given)

    def __getattr__(self, name: str) -> Floats:
        values = np.array([getattr(record, name) for record in self._records], dtype=np.float64)
        rows: Floats = values[self._rows]
        vars(self)[name] = rows
        return rows
