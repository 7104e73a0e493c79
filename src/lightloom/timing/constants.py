"""The fitted constants of the step model, and which of them a chip and a framework get.

Each has a pooled value. Some also differ by the chip's family, or by the framework's engine.
`benchmarks/step_fit.py` fits them, and writes `fitted.json`.
"""

import json
from functools import lru_cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from lightloom.arrays import Floats
from lightloom.timing.plans import Columns


class Constant(NamedTuple):
    """`prior` is where the fit starts. Spreads are deviations of its logarithm, or of its logit."""

    prior: float
    is_share: bool = False
    spread: float = 1.0
    family_spread: float = 0.0
    engine_spread: float = 0.0


LINK_CONSTANTS = {
    "link_efficiency": Constant(0.8, True, 1, 0.7),  # of a link's rate, in a long gather
    "reduce_gain": Constant(1.0, False, 0.3, 0.1),  # an AllReduce's, over that
    "all_to_all_gain": Constant(1.0, False, 0.3, 0.1),
    "ramp": Constant(0.5, False, 1, 0.5),  # how slowly a message of middling size nears that rate
    "start_s": Constant(1e-5, False, 1, 0.3),  # of any collective
    "hop_s": Constant(1e-6, False, 1, 0.3),
}
"""Fitted to the times of collectives."""

DENSE_CONSTANTS = {
    "matrix_efficiency": Constant(0.8, True, 0.7, 0.6, 0.25),  # of the peak, for large matrices
    "matrix_traffic": Constant(0.7, False, 0.7, 0.2),  # passes over operands that are not hidden
    "kernel_s": Constant(5e-6, False, 0.7),  # filling and draining the chip, for each product
    "narrow_gain": Constant(0.8, True, 1, 0.7, 0.7),  # of what a narrow format's peak promises
    "attention_efficiency": Constant(0.55, True, 0.7, 0.5, 0.5),
    "score_bytes": Constant(10, False, 0.7),  # moved for each score in a pass, if not fused
    "hidden_bytes": Constant(25, False, 0.7, 0, 0.4),  # norms and residuals, for each activation
    "mlp_bytes": Constant(4, False, 0.5, 0, 0.4),
    "logit_bytes": Constant(16, False, 0.7, 0, 0.5),
    "optimizer_bytes": Constant(40, False, 0.5, 0, 0.4),
    "selective_share": Constant(0.1, True, 0.7, 0, 0.7),  # of the forward pass, run again
    "partial_share": Constant(0.5, True, 0.7),
    "host_s": Constant(5e-4, False, 0.3, 0, 0.3),  # launching one pass of one layer
    "host_tensor_s": Constant(1e-4, False, 0.7, 0, 0.7),  # more, with tensor collectives
    "step_start_s": Constant(0.01, False, 1, 0, 0.5),
    "tensor_overlap": Constant(0.4, True, 1, 0, 1.2),  # the most that computing can hide
    "pipeline_overlap": Constant(0.5, True, 1, 0, 1.2),
    "stream_overlap": Constant(0.8, True, 1, 0, 1.2),  # of weights or keys that are fetched ahead
    "data_overlap": Constant(0.7, True, 1, 0, 1.5),  # of what moves once in a step
    "outer_efficiency": Constant(0.8, True, 0.5, 0.3, 0.6),  # of the network between domains
    "outer_hop_s": Constant(5e-6, False, 0.7, 0, 0.7),
    "congestion": Constant(0.1, False, 1, 0.3, 0.7),  # its slowing, each time the domains double
    "straggling": Constant(0.005, False, 0.7, 0, 0.5),  # waiting, each time the chips double
    "slice_straggling": Constant(0.01),  # more, each time the slices of a compiled step double
}
"""Fitted to the steps of dense models."""

EXPERT_CONSTANTS = {
    "routing_bytes": Constant(12, False, 1, 0, 0.7),  # sorting tokens for their experts
    "expert_efficiency": Constant(0.8, True, 0.7, 0, 0.4),  # what uneven experts leave of it
    "narrow_expert": Constant(1000, False, 1, 0, 0.7),  # the width at which that halves
    "host_expert_s": Constant(5e-4, False, 1, 0, 0.7),  # more launching
    "expert_overlap": Constant(0.4, True, 1, 0, 1.0),
    "outer_all_to_all_gain": Constant(0.6, True),  # of the outer efficiency
}
"""Fitted last, to the steps of mixtures of experts, which scatter far more."""

CONSTANTS = LINK_CONSTANTS | DENSE_CONSTANTS | EXPERT_CONSTANTS


def natural(constant: Constant, offset: Floats) -> Floats:
    """The value that lies `offset` from the prior, in its logarithm or its logit."""
    if constant.is_share:
        return 1 / (1 + (1 / constant.prior - 1) * np.exp(-offset))
    return constant.prior * np.exp(offset)


def offset_keys(family: str, engine: str) -> list[str]:
    """The offsets that add up to the constants of this family and engine."""
    keys = ["pooled"]
    for kind, name in (("chip", family), ("engine", engine)):
        parts = name.split("/") if name else []
        keys += [f"{kind} {'/'.join(parts[: depth + 1])}" for depth in range(len(parts))]
    return keys


@lru_cache(maxsize=1)
def _fitted() -> dict[str, dict[str, float]]:
    """For each constant, offsets from its prior: the pooled one, and those to add to that."""
    return dict(json.loads(files(__package__).joinpath("fitted.json").read_bytes()))


def constants_for(families: list[str], engines: list[str]) -> Columns:
    """The fitted constants of each row."""
    pairs = list(zip(families, engines, strict=True))
    distinct = {pair: index for index, pair in enumerate(dict.fromkeys(pairs))}
    values = np.array([_values(*pair) for pair in distinct])[[distinct[pair] for pair in pairs]]
    return Columns(**dict(zip(CONSTANTS, values.T, strict=True)))


@lru_cache(maxsize=256)
def _values(family: str, engine: str) -> list[Floats]:
    keys = offset_keys(family, engine)
    return [
        natural(constant, np.array(sum(_fitted()[name].get(key, 0.0) for key in keys)))
        for name, constant in CONSTANTS.items()
    ]
