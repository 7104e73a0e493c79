"""The best plans that a framework accepts and that fit in memory, for a model on a network."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, product
from math import gcd

import numpy as np
from numpy.typing import NDArray

from lightloom import limits
from lightloom.arrays import Floats
from lightloom.errors import InputError
from lightloom.machine.chips import Chip
from lightloom.machine.networks import Cost, Network, divisors
from lightloom.timing.constants import constants_for
from lightloom.timing.frameworks import (
    Engine,
    divides_layers,
    engine_of,
    groups_nest,
    stages_allowed,
)
from lightloom.timing.gains import gains_of
from lightloom.timing.mean_layer import mean_layer
from lightloom.timing.memory import USABLE, memory_bytes
from lightloom.timing.models import Model
from lightloom.timing.plans import (
    FLOWS,
    Columns,
    Plan,
    Recompute,
    Sharding,
    Split,
    chunk_layers,
    flow_costs,
)
from lightloom.timing.step import Steps, StepTime

SPLITS = limits.Limit("ways to split one job over its chips", 50_000)

_MICRO_BATCHES = (1, 2, 3, 4, 8, 16, 32)
_CHUNKS = (1, 2, 3, 4, 5, 6, 7, 8)
_SHARD_GROUPS = (8, 64)
"""Besides all the replicas: enough to stay inside a server, or a rack."""
_FEWEST_TOKENS = 256
"""Of a sequence, on one chip."""
_FIRST_ROUND = 12
_OPTIONS = ("micro_batch", "vp", "sharding", "recompute")


@dataclass(frozen=True, slots=True)
class Training:
    """A job, less its network. `fixed` is the `tp`, `cp`, `dp` and `pp` that it must use."""

    model: Model
    chip: Chip
    chips: int
    framework: str
    seq_len: int
    global_batch: int
    bits: int = 16
    fixed: tuple[int, ...] | None = None
    ep: int | None = None


@dataclass(frozen=True, slots=True)
class TimedPlan:
    plan: Plan
    seconds: dict[str, float]
    """By the fields of `StepTime`."""
    memory_bytes: float

    @property
    def step_s(self) -> float:
        return sum(self.seconds.values())

    @property
    def exposed_share(self) -> float:
        return 1 - (self.seconds["compute"] + self.seconds["bubble"]) / self.step_s


class Plans:
    """Every plan of a job. Which of them fit in memory does not depend on the network."""

    def __init__(self, job: Training) -> None:
        self.job, self._engine = job, engine_of(job.framework, job.chip, job.model)
        self._fitted = constants_for([job.chip.family], [self._engine.name])
        self._splits = list(islice(_splits(job, self._engine), SPLITS.most + 1))
        SPLITS.check(len(self._splits), f"this model on {job.chips:,} chips")
        self._sizes = Columns(self._splits)
        self._model = Columns([mean_layer(job.model, job.seq_len)])
        self._split, self._options = self._combinations()
        self.considered = len(self._split)
        needed = memory_bytes(self._steps(np.arange(self.considered)), self._crowding())
        self.least_bytes = float(needed.min(initial=np.inf))
        fits = needed <= USABLE * job.chip.memory_bytes
        # A batch is rounded up to suit the replicas only where nothing else will do.
        if (exact := fits & (job.global_batch % self._sizes.dp == 0)[self._split]).any():
            fits = exact
        self.fitting = int(fits.sum())
        # Plans come in pairs, and the second recomputes. It is never the quicker of the two.
        fits[1::2] &= ~fits[::2]
        self._split, self._options = self._split[fits], self._options[fits]
        self._needed = needed[fits]
        # No network beats one that takes no time, which bounds each plan from below.
        self._bound_s = self._steps(np.arange(len(self._split))).time(self._fitted).total
        self._order = np.argsort(self._bound_s, kind="stable")

    def require_fit(self, name: str) -> None:
        if not self.fitting:
            job = self.job
            plan = "the plan given" if job.fixed or job.ep else "any plan"
            cause = "none suits its sizes"
            if self.considered:
                cause = (
                    f"it needs at least {self.least_bytes / 1e9:,.0f} GB a chip, "
                    f"and {USABLE * job.chip.memory_bytes / 1e9:,.0f} are usable"
                )
            raise InputError(
                f"{name} does not fit in the memory of {job.chips:,} chips under {plan}: {cause}; "
                "use more chips, or larger ones"
            )

    def best(self, network: Network, count: int = 1) -> list[TimedPlan]:
        """The quickest plans, each with a different `tp`, `cp`, `dp`, `pp` or `ep`."""
        found: dict[tuple[int, ...], TimedPlan] = {}
        waiting, best, splits = self._order, [], _FIRST_ROUND
        while len(waiting):
            # Time the splits with the lowest bounds, and drop the plans that cannot beat them.
            firsts = np.sort(np.unique(self._split[waiting], return_index=True)[1])
            now = np.isin(self._split[waiting], self._split[waiting[firsts[:splits]]])
            seen = set()
            for timed in self._timed(waiting[now], network):
                seen.add(key := timed.plan.split[:5])
                if len(seen) > count:
                    break
                if key not in found or timed.step_s < found[key].step_s:
                    found[key] = timed
            best = sorted(found.values(), key=lambda timed: timed.step_s)[:count]
            waiting, splits = waiting[~now], 2 * splits
            if len(best) == count:
                waiting = waiting[self._bound_s[waiting] < best[-1].step_s]
        return best

    def _timed(self, plans: NDArray[np.intp], network: Network) -> Iterator[TimedPlan]:
        """The best of these plans for each split, in its best layout, the quickest first."""
        splits, which = np.unique(self._split[plans], return_inverse=True)
        costs = flow_costs(network, [self._splits[at] for at in splits])[which]
        plans = np.repeat(plans, network.layouts)
        time = self._steps(plans, costs.reshape(-1, *costs.shape[2:])).time(self._fitted)
        order = np.argsort(time.total, kind="stable")
        job = self.job
        for row in order[np.sort(np.unique(self._split[plans[order]], return_index=True)[1])]:
            micro_batch, vp, sharding, recompute = self._options[plans[row]].tolist()
            split = self._splits[self._split[plans[row]]]
            plan = Plan(
                *(split, job.seq_len, -(-job.global_batch // split.dp) * split.dp, micro_batch, vp),
                *(Sharding(sharding), Recompute(recompute), self._engine.seq_parallel, job.bits),
            )
            seconds = {name: float(getattr(time, name)[row]) for name in StepTime._fields}
            yield TimedPlan(plan, seconds, float(self._needed[plans[row]]))

    def _combinations(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Each plan's split, and its `_OPTIONS`."""
        job, engine = self.job, self._engine
        least = Recompute.none if engine.fused_attention else Recompute.selective
        chunks = _CHUNKS if engine.pipelines in ("interleaved", "uneven") else (1,)
        options = np.array([*product(_MICRO_BATCHES, chunks, engine.shardings)])
        micro_batch, vp, sharding = options.T
        pp, dp, shards = (
            getattr(self._sizes, n).astype(int)[:, None] for n in ("pp", "dp", "shards")
        )
        batch, stage = -(-job.global_batch // dp), -(-job.model.layers // pp)
        # Only the chunks with the embedding and with the loss may be left without a layer.
        chunked = (stage % vp == 0) & ((stage > vp) | (stage * pp - job.model.layers <= 2))
        interleaves = (pp > 1) & chunked & (batch % (pp * micro_batch) == 0)
        sound = (batch % micro_batch == 0) & ((vp == 1) | interleaves)
        sound &= (sharding == Sharding.none) == (shards == 1)
        if Sharding.zero1 in engine.shardings:
            sound &= (sharding != Sharding.zero3) | (pp == 1)
        if engine.launcher == "torchtitan" and not job.fixed:
            sound &= batch >= pp * micro_batch
        if engine.launcher == "maxtext" and not job.fixed:
            sound &= micro_batch % job.chip.devices == 0
        split, option = np.nonzero(sound)
        recompute = np.tile((least, Recompute.full), len(split))
        return split.repeat(2), np.column_stack((options[option].repeat(2, axis=0), recompute))

    def _crowding(self) -> Floats | float:
        """For each plan, as `memory_bytes` takes it."""
        model = self.job.model
        if len({(layer.experts, layer.moe_ffn) for layer in model.kinds}) == 1:
            return 1.0
        pp, vp = self._sizes.pp[self._split].astype(int), self._options[:, 1]
        pipelines, which = np.unique(pp * (len(_CHUNKS) + 1) + vp, return_inverse=True)
        found = [_crowding(model, *divmod(each, len(_CHUNKS) + 1)) for each in pipelines.tolist()]
        return np.array(found)[which]

    def _steps(self, plans: NDArray[np.intp], costs: Floats | None = None) -> Steps:
        job, chip, split = self.job, self.job.chip, self._split[plans]
        names = (*Split._fields, "expert_split", "expert_shards")
        plan = Columns(
            **{name: getattr(self._sizes, name)[split] for name in names},
            **dict(zip(_OPTIONS, self._options[plans].T, strict=True)),
            seq_len=job.seq_len,
            global_batch=job.global_batch,
            seq_parallel=self._engine.seq_parallel,
        )
        device = Columns(
            flops=1e12 * chip.bf16_tflops,
            narrow_flops=1e12 * chip.tflops(job.bits),
            memory_bytes_per_s=1e9 * chip.memory_gb_per_s,
        )
        if costs is None:
            costs = np.array([[Cost()] * len(FLOWS)])
        return Steps(self._model, plan, Columns([self._engine]), device, costs, gains_of(chip))


def _crowding(model: Model, pp: int, vp: int) -> float:
    """The experts' weights on the stage that has most, over those of as many mean layers."""
    ends = np.cumsum([0, *(layer.count for layer in model.kinds)])
    weights = [each.count * each.experts * model.weights_of_an_expert(each) for each in model.kinds]
    cuts = np.cumsum([0, *chunk_layers(model.layers, pp, vp)])
    chunks = np.diff(np.interp(cuts, ends, np.cumsum([0.0, *weights])))
    mean = sum(weights) / model.layers * -(-model.layers // pp)
    return float(chunks.reshape(vp, pp).sum(axis=0).max() / (mean or 1))


def _splits(job: Training, engine: Engine) -> Iterator[Split]:
    """What a job says that it ran with is not held to the framework's rules."""
    experts = gcd(*(layer.experts for layer in job.model.kinds)) or 1
    width = gcd(*(layer.moe_ffn for layer in job.model.kinds))
    given = bool(job.fixed or job.ep)
    for tp, cp, dp, pp in [job.fixed] if job.fixed else _products(job, engine):
        fewer = (group for group in _SHARD_GROUPS if not cp * dp % group)
        groups = {1, cp * dp, *fewer}
        for ep in divisors(gcd(tp * cp * dp, experts)):
            if job.ep in (None, ep) and (given or not width % (tp // gcd(tp, ep))):
                splits = (Split(tp, cp, dp, pp, ep, shards) for shards in groups)
                yield from (split for split in splits if given or groups_nest(engine, split))


def _products(job: Training, engine: Engine) -> list[tuple[int, ...]]:
    longest = job.seq_len // _FEWEST_TOKENS if engine.splits_context else 1
    found: list[tuple[int, ...]] = [
        (tp, cp, job.chips // (tp * cp * pp), pp)
        for tp in divisors(gcd(job.chips, job.seq_len))
        for cp in divisors(gcd(job.chips // tp, job.seq_len))
        if (cp == 1 or cp <= longest) and divides_layers(job.model, job.seq_len, tp, cp)
        for pp in divisors(job.chips // (tp * cp))
        if stages_allowed(engine, job.model.layers, pp)
    ]
    # A replica without a sequence would idle, which a prime count of chips may leave no way round.
    return [each for each in found if each[2] <= job.global_batch] or found


def even_batch(sequences: int, chips: int) -> int:
    """About so many sequences, in a count that the widest data parallelism divides."""
    replicas = chips
    while replicas > sequences and not replicas % 2:
        replicas //= 2
    return replicas * max(round(sequences / replicas), 1)


@lru_cache(maxsize=64)
def plans_of(job: Training) -> Plans:
    return Plans(job)


@lru_cache(maxsize=1 << 14)
def best_plan(job: Training, network: Network) -> TimedPlan:
    """Of a job that fits."""
    return plans_of(job).best(network)[0]
