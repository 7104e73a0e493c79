"""Runs that really happened, or might: their defaults, their predicted times, and calibration."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil, gcd, prod

import numpy as np
from numpy.typing import NDArray

from lightloom.arrays import Floats
from lightloom.errors import InputError
from lightloom.machine.catalogue import folded
from lightloom.machine.chips import Chip
from lightloom.machine.networks import Network, divisors
from lightloom.machine.shapes import Shape
from lightloom.timing.constants import constants_for
from lightloom.timing.frameworks import Engine, engine_of
from lightloom.timing.mean_layer import mean_layer
from lightloom.timing.memory import memory_bytes
from lightloom.timing.models import Model
from lightloom.timing.plans import Columns, Plan, Recompute, Sharding, Split, flow_costs
from lightloom.timing.step import Steps, StepTime

_BUSY_ACTIVATIONS = 8192 * 4096
"""Tokens times width that keep a device busy, which sets the default micro-batch."""
_SERVER_CHIPS = 8
_ANOTHER_ENGINE = 25
"""In calibration, the square of the doublings of a plan that count as much."""
_CLEARLY_OVER = 1.5
"""Frameworks save memory in ways that are not counted, so a default changes only past this."""


@dataclass(frozen=True, slots=True)
class Stated:
    """What a table says of a run's machine and plan. None is an empty cell."""

    chips: int
    seq_len: int
    global_batch: int
    framework: str = ""
    slices: int | None = None
    chips_per_domain: int | None = None
    slice_shape: Shape | None = None
    devices_per_chip: int | None = None
    scaleout_gbps_per_chip: float | None = None
    micro_batch: int | None = None
    tp: int | None = None
    pp: int | None = None
    dp: int | None = None
    cp: int | None = None
    ep: int | None = None
    vp: int | None = None
    dp_sharding: Sharding | None = None
    fsdp_group: int | None = None
    seq_parallel: bool | None = None
    recompute: Recompute | None = None
    bits: int | None = None
    integers: bool = False
    """Whether its 8 bits are int8, which some chips multiply faster than FP8."""


@dataclass(frozen=True, slots=True)
class TrainingRun:
    """One run, with every default filled in. `step_s` is its measured time, if it has one."""

    id: str
    model_name: str
    model: Model
    chip: Chip
    engine: Engine
    network: Network
    plan: Plan
    stated: Stated
    step_s: float | None = None

    @property
    def devices_per_chip(self) -> int:
        return self.stated.devices_per_chip or 1

    @property
    def flops(self) -> float:
        return 1e12 * self.chip.bf16_tflops / self.devices_per_chip

    @property
    def narrow_flops(self) -> float:
        own = self.stated.integers and self.chip.int8_tops
        return 1e12 * (own or self.chip.tflops(self.plan.bits)) / self.devices_per_chip

    @property
    def memory_bytes(self) -> float:
        return self.chip.memory_bytes / self.devices_per_chip

    @property
    def memory_bytes_per_s(self) -> float:
        return 1e9 * self.chip.memory_gb_per_s / self.devices_per_chip


def run_of(
    id: str, name: str, model: Model, chip: Chip, said: Stated, step_s: float | None
) -> TrainingRun:
    """Fill in the defaults, but for those that `fit_to_memory` gives."""
    engine = engine_of(said.framework, chip, model)
    sharding = engine.sharding if said.dp_sharding is None else said.dp_sharding
    if said.dp_sharding is None and said.fsdp_group:
        sharding = Sharding.zero3
    if not said.devices_per_chip:
        by_chips = (
            said.dp and prod(filter(None, (said.tp, said.cp, said.dp, said.pp))) == said.chips
        )
        said = replace(said, devices_per_chip=1 if by_chips else chip.devices)
    network = _network(chip, said)
    split = _split(model, said, sharding)
    batch = ceil(said.global_batch / split.dp)
    micro_batch = min(said.micro_batch or _micro_batch(model, engine, said, split, batch), batch)
    vp = said.vp or min(engine.most_vp, ceil(model.layers / split.pp))
    # These two publish their benchmarks in 8 bits, wherever the chip has them.
    narrow = folded(said.framework).startswith(("megatronbridge", "nemo"))
    recompute = Recompute.none if engine.fused_attention else Recompute.selective
    plan = Plan(
        split,
        said.seq_len,
        said.global_batch,
        micro_batch,
        vp if split.pp > 1 else 1,
        sharding,
        recompute if said.recompute is None else said.recompute,
        engine.seq_parallel if said.seq_parallel is None else said.seq_parallel,
        said.bits or (8 if narrow else 16),
    )
    return TrainingRun(id, name, model, chip, engine, network, plan, said, step_s)


def _network(chip: Chip, said: Stated) -> Network:
    shape, chips = said.slice_shape, said.chips
    slices = said.slices or (chips // shape.chips if shape else None)
    if said.slices and chips % said.slices:
        raise InputError(f"{chips:,} chips do not make {said.slices:,} equal slices")
    if shape and shape.chips * (slices or 1) != chips:
        raise InputError(f"{chips:,} chips are not {slices or 1:,} x a slice_shape of {shape}")
    machine = replace(
        chip,
        domain_chips=said.chips_per_domain or chip.domain_chips,
        scale_out_gbps=said.scaleout_gbps_per_chip or chip.scale_out_gbps,
    )
    return machine.network(chips, slices if chip.torus_axes else None, shape)


def _split(model: Model, said: Stated, sharding: Sharding) -> Split:
    devices = said.chips * (said.devices_per_chip or 1)
    given = said.tp, said.cp, said.dp, said.pp
    if not (any(given) or said.fsdp_group) and devices > said.global_batch:
        # Replicas alone would leave chips without a sequence.
        rest = devices // gcd(devices, said.global_batch)
        tp = gcd(rest, _SERVER_CHIPS)
        pp = max(size for size in divisors(rest // tp) if size <= model.layers)
        given = tp, rest // (tp * pp), None, pp
    split = whole_split(model, devices, *given, said.ep)
    if sharding == Sharding.none:
        return split
    replicas = split.cp * split.dp
    if not said.fsdp_group:
        # Slices each keep a copy, as the network between them is slow.
        return split._replace(shards=replicas // gcd(replicas, said.slices or 1))
    if replicas % said.fsdp_group:
        raise InputError(f"fsdp_group {said.fsdp_group:,} does not divide cp x dp = {replicas:,}")
    return split._replace(shards=said.fsdp_group)


def whole_split(model: Model, devices: int, *given: int | None) -> Split:
    """Check `tp`, `cp`, `dp`, `pp` and `ep`. Those left out are 1, but one takes the rest."""
    sizes = dict(zip(("tp", "cp", "dp", "pp"), given[:4], strict=True))
    stated = {name: size for name, size in sizes.items() if size}
    product, rest = prod(stated.values()), [n for n in ("dp", "tp", "pp") if n not in stated]
    if devices % product or (product != devices and not rest):
        plan = " x ".join(f"{name} {size:,}" for name, size in stated.items())
        raise InputError(f"{plan} is {product:,}, which does not multiply to {devices:,} chips")
    split = Split(**stated, **dict.fromkeys(rest[:1], devices // product), ep=given[4] or 1)
    if split.ep > 1 and split.ep > model.experts:
        raise InputError(f"ep is {split.ep:,}, but the model has {model.experts or 'no'} experts")
    if (stage := split.tp * split.cp * split.dp) % split.ep:
        raise InputError(f"ep {split.ep:,} does not divide tp x cp x dp = {stage:,}")
    return split


def _micro_batch(model: Model, engine: Engine, said: Stated, split: Split, batch: int) -> int:
    if split.pp > 1:
        return 1
    if engine.sharding == Sharding.zero3:
        return batch
    busy = _BUSY_ACTIVATIONS * split.tp * split.cp / (said.seq_len * model.hidden)
    return next((size for size in divisors(batch) if size >= busy), batch)


def fit_to_memory(runs: list[TrainingRun]) -> list[TrainingRun]:
    """Where a run is clearly too large as it stands, shard and then recompute, if it may."""
    for remedy in (_sharded, _recomputing):
        steps = Timed(runs, layouts=False).steps
        over = memory_bytes(steps) > _CLEARLY_OVER * steps.device.memory_bytes
        runs = [remedy(run) if full else run for run, full in zip(runs, over, strict=True)]
    return runs


def _sharded(run: TrainingRun) -> TrainingRun:
    split = run.plan.split
    if run.stated.dp_sharding is not None or split.tp * split.pp * split.ep > 1:
        return run
    split = _split(run.model, run.stated, Sharding.zero3)
    return replace(run, plan=replace(run.plan, split=split, sharding=Sharding.zero3))


def _recomputing(run: TrainingRun) -> TrainingRun:
    if run.stated.recompute is not None or run.engine.offloads:
        return run
    return replace(run, plan=replace(run.plan, recompute=Recompute.full))


class Timed:
    """Runs as `Steps`, with a row for each way to lay each one out on its network."""

    def __init__(self, runs: Sequence[TrainingRun], layouts: bool = True) -> None:
        counts = [run.network.layouts if layouts else 1 for run in runs]
        self.rows = rows = np.repeat(np.arange(len(runs)), counts)
        self.families = [runs[row].chip.family for row in rows.tolist()]
        self.engines = [runs[row].engine.name for row in rows.tolist()]
        self._firsts = np.cumsum(counts) - counts
        costs = [
            cost
            for run in (runs if layouts else ())
            for cost in flow_costs(run.network, [run.plan.split], run.devices_per_chip)[0]
        ]
        model = Columns([mean_layer(run.model, run.plan.seq_len) for run in runs], rows)
        plan = Columns([run.plan for run in runs], rows)
        engine = Columns([run.engine for run in runs], rows)
        self.steps = Steps(model, plan, engine, Columns(runs, rows), np.array(costs))

    def best_rows(self, total_s: Floats) -> NDArray[np.intp]:
        best: NDArray[np.intp] = np.lexsort((total_s, self.rows))[self._firsts]
        return best

    def predict(self) -> tuple[StepTime, Floats]:
        """Each run's time in its best layout, and the bytes of memory that it needs."""
        time = self.steps.time(constants_for(self.families, self.engines))
        best = self.best_rows(time.total)
        return StepTime(*(part[best] for part in time)), memory_bytes(self.steps)[best]


def corrections(
    runs: Sequence[TrainingRun], known: Sequence[TrainingRun], ratios: Floats
) -> list[float | None]:
    """A factor for each run, from the `known` runs of its model and chip; None if it has none.

    `ratios` are their measured times over their predicted ones. The factor is a geometric mean, in
    which a known run counts for less the more its plan differs.
    """
    alike: defaultdict[object, list[int]] = defaultdict(list)
    for index, run in enumerate(known):
        alike[_kind(run)].append(index)
    engines = np.array([run.engine.name for run in known])
    places = np.array([_place(run) for run in known])
    factors: list[float | None] = []
    for run in runs:
        if not (near := alike.get(_kind(run))):
            factors.append(None)
            continue
        apart = np.square(places[near] - _place(run)).sum(axis=1)
        apart += _ANOTHER_ENGINE * (engines[near] != run.engine.name)
        weights = 1 / (0.01 + apart) ** 2
        factors.append(float(np.exp(np.average(np.log(ratios[near]), weights=weights))))
    return factors


def _kind(run: TrainingRun) -> object:
    """A run that names no model is matched by its sizes."""
    return folded(run.model_name) or run.model, run.chip


def _place(run: TrainingRun) -> Floats:
    plan, model = run.plan, run.model
    sizes = (*plan.split[:5], plan.micro_batch, plan.seq_len, plan.bits**4, model.params**4)
    return np.array([*np.log2(np.array(sizes, dtype=float)), plan.recompute, plan.sharding])
