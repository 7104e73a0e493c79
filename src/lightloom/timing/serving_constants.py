"""The fitted constants of the serving model, and which of them a chip and an engine get.

`benchmarks/inference_fit.py` fits them, and writes `serving_fitted.json`.
"""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from lightloom.machine.catalogue import folded
from lightloom.timing.constants import Constant, natural, offset_keys
from lightloom.timing.plans import Columns

Offsets = Mapping[str, Mapping[str, float]]

SERVING_CONSTANTS = {
    "memory_efficiency": Constant(0.8, True, 0.5, 0.4, 0.2),  # of its bandwidth, reading weights
    "cache_efficiency": Constant(0.75, True, 0.5, 0.4, 0.4),  # and reading the cache
    "matrix_efficiency": Constant(0.7, True, 0.4, 0.4, 0.2),  # of the peak, in 16 bits
    "narrow_gain": Constant(0.85, True, 0.5, 0.3, 0.3),  # of each doubling that fewer bits promise
    "attention_efficiency": Constant(0.5, True, 0.4, 0.4, 0.3),
    "expert_efficiency": Constant(0.8, True, 0.5, 0.3, 0.3),  # of a dense product's
    "narrow_expert": Constant(500, False, 0.7),  # the width on a chip at which that halves
    "expert_reading": Constant(0.85, True, 0.5, 0.3, 0.3),  # of the rate of reading dense weights
    "sharpness": Constant(1.5, False, 0.5, 0.3),  # of the bend between reading and arithmetic
    "hidden_bytes": Constant(15, False, 0.5, 0, 0.2),  # moved for each activation of a block
    "routing_bytes": Constant(12, False, 0.5, 0, 0.4),  # and for each that is sent to an expert
    "block_s": Constant(2e-5, False, 0.4, 0.25, 0.2),  # filling and draining a block's kernels
    "routing_s": Constant(3e-5, False, 0.5, 0.25, 0.3),  # more, to route to experts
    "launch_s": Constant(3e-4, False, 0.5, 0, 0.3),  # the host's, for a block outside a graph
    "sequence_s": Constant(1e-5, False, 0.7, 0, 0.6),  # the host's, to sample and send a token
    "start_s": Constant(6e-6, False, 0.5, 0.3, 0.3),  # of a collective
    "exchange_s": Constant(3e-5, False, 0.6, 0, 0.7),  # more, for an all-to-all to agree its counts
    "outer_efficiency": Constant(0.7, True, 0.5),  # of the links between domains
    "expert_overlap": Constant(0.3, True, 0.7),  # of the all-to-all that computing can hide
    "skew": Constant(0.5, False, 0.7),  # the variance of the experts' popularity
    "imbalance": Constant(0.4, False, 0.5),  # the busiest group of experts' work beyond the mean
    "bubble": Constant(0.2, False, 0.7),  # a long pipeline's idle time, over its busy time
    "cache_share": Constant(0.85, True, 0.5, 0, 0.3),  # of the memory that the weights leave
    "narrow_cache": Constant(0.7, True, 0.7, 0, 1.5),  # of runs with narrow weights that do not say
    "most_batch": Constant(1024, False, 0.5, 0, 0.5),  # that an endless queue is allowed
    "bunching": Constant(0.45, True, 0.5, 0, 0.5),  # a batch to this power arrives together
    "request_s": Constant(0.03, False, 0.7, 0, 0.5),  # to receive and tokenize a request
    "prefill_busy": Constant(0.8, True, 0.7),  # the most of its time that a prefill worker computes
    "handover_s": Constant(0.2, False, 0.7),  # from a prefill worker to a decoder
}

ENGINES = ("trtllm", "sglang", "vllm", "jax")
_SPELLINGS = {"tensorrt": "trtllm", "nim": "trtllm"}


def serving_engine(framework: str) -> str:
    """A release's number is ignored, and so is a router in front. Empty if it is not known."""
    name, known = folded(framework), dict(zip(ENGINES, ENGINES, strict=True)) | _SPELLINGS
    return next((engine for word, engine in known.items() if word in name), "")


@cache
def fitted_offsets() -> Offsets:
    return dict(json.loads(files(__package__).joinpath("serving_fitted.json").read_bytes()))


def serving_constants(
    families: Sequence[str], engines: Sequence[str], offsets: Offsets | None = None
) -> Columns:
    """Those of each row."""
    offsets = fitted_offsets() if offsets is None else offsets
    pairs = list(zip(families, engines, strict=True))
    distinct = {pair: index for index, pair in enumerate(dict.fromkeys(pairs))}
    keys, rows = [offset_keys(*pair) for pair in distinct], [distinct[pair] for pair in pairs]
    values: dict[str, Any] = {}
    for name, constant in SERVING_CONSTANTS.items():
        sums = [sum(offsets[name].get(key, 0.0) for key in each) for each in keys]
        values[name] = natural(constant, np.array(sums))[rows]
    return Columns(**values)
