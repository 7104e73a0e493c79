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
LARGEST = 2**26
"""The most of any size of a model or a plan."""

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


def flow_costs(network: Network, split: Split, layout: int, devices_per_chip: int = 1) -> Floats:
    """A row for each of `FLOWS`, with the fields of its `Cost`."""
    tp, cp, dp, pp, ep, shards = split
    stage, experts, expert_shards = tp * cp * dp, split.expert_split, split.expert_shards
    groups = (
        *((tp, 1), (tp, 1), (cp, tp), (ep, experts // ep), (pp, stage)),
        *((shards, tp), (cp * dp // shards, tp * shards)),
        *((expert_shards, experts), (stage // experts // expert_shards, experts * expert_shards)),
    )
    costs = np.empty((len(FLOWS), len(Cost._fields)))
    for row, (collective, (size, stride)) in enumerate(zip(FLOWS.values(), groups, strict=True)):
        # The devices of one chip share its links, unless they want the same data.
        sharing = gcd(stride, devices_per_chip)
        together = gcd(size, devices_per_chip // sharing)
        costs[row] = network.cost(collective, max(size // together, 1), stride // sharing, layout)
        if devices_per_chip > 1:
            costs[row, [0, 2]] *= sharing * (together if collective == "all_to_all" else 1)
    return costs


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
