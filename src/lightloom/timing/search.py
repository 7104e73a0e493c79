"""The best plans that fit in memory, for a model on a network."""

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
from lightloom.timing.constants import constants_for, engine_of
from lightloom.timing.memory import USABLE, memory_bytes
from lightloom.timing.models import Model
from lightloom.timing.plans import FLOWS, Columns, Plan, Recompute, Sharding, Split, flow_costs
from lightloom.timing.step import Steps, StepTime

SPLITS = limits.Limit("ways to split one job over its chips", 50_000)

_MICRO_BATCHES = (1, 2, 3, 4, 8, 16, 32)
_CHUNKS = (1, 2, 4, 8)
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
        self._splits = list(islice(_splits(job), SPLITS.most + 1))
        SPLITS.check(len(self._splits), f"this model on {job.chips:,} chips")
        self._sizes = Columns(self._splits)
        self._split, self._options = self._combinations()
        self.considered = len(self._split)
        needed = memory_bytes(self._steps(np.arange(self.considered)))
        self.least_bytes = float(needed.min(initial=np.inf))
        fits = needed <= USABLE * job.chip.memory_bytes
        self._split, self._options = self._split[fits], self._options[fits]
        self._needed, self.fitting = needed[fits], int(fits.sum())
        # No network beats one that takes no time, which bounds each plan from below.
        self._bound_s = self._steps(np.arange(self.fitting)).time(self._fitted).total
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
            for timed in self._timed(waiting[now], network):
                key = timed.plan.split[:5]
                if key not in found or timed.step_s < found[key].step_s:
                    found[key] = timed
            best = sorted(found.values(), key=lambda timed: timed.step_s)[:count]
            waiting, splits = waiting[~now], 2 * splits
            if len(best) == count:
                waiting = waiting[self._bound_s[waiting] < best[-1].step_s]
        return best

    def _timed(self, plans: NDArray[np.intp], network: Network) -> Iterator[TimedPlan]:
        """The best of these plans for each split, in its best layout."""
        splits, which = np.unique(self._split[plans], return_inverse=True)
        layouts = range(network.layouts)
        costs = np.array(
            [[flow_costs(network, self._splits[at], layout) for layout in layouts] for at in splits]
        )
        plans = np.repeat(plans, len(layouts))
        time = self._steps(plans, np.concatenate(costs[which])).time(self._fitted)
        order = np.argsort(time.total, kind="stable")
        job = self.job
        for row in order[np.unique(self._split[plans[order]], return_index=True)[1]]:
            micro_batch, vp, sharding, recompute = self._options[plans[row]].tolist()
            plan = Plan(
                self._splits[self._split[plans[row]]],
                *(job.seq_len, job.global_batch, micro_batch, vp),
                *(Sharding(sharding), Recompute(recompute), self._engine.seq_parallel, job.bits),
            )
            seconds = {name: float(getattr(time, name)[row]) for name in StepTime._fields}
            yield TimedPlan(plan, seconds, float(self._needed[plans[row]]))

    def _combinations(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Each plan's split, and its `_OPTIONS`."""
        least = Recompute.none if self._engine.fused_attention else Recompute.selective
        shardings = (Sharding.none, Sharding.zero1, Sharding.zero3)
        options = np.array([*product(_MICRO_BATCHES, _CHUNKS, shardings, (least, Recompute.full))])
        micro_batch, vp, sharding, _ = options.T
        sizes, layers = self._sizes, self.job.model.layers
        pp, shards = sizes.pp[:, None], sizes.shards[:, None]
        batch = np.ceil(self.job.global_batch / sizes.dp)[:, None]
        interleaves = (pp > 1) & (np.ceil(layers / pp) >= vp) & (batch >= pp * micro_batch)
        sound = (batch % micro_batch == 0) & ((vp == 1) | interleaves)
        sound &= (sharding == Sharding.none) == (shards == 1)
        sound &= (sharding != Sharding.zero3) | (pp == 1)
        split, option = np.nonzero(sound)
        return split, options[option]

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
        return Steps(Columns([job.model]), plan, Columns([self._engine]), device, costs)


def _splits(job: Training) -> Iterator[Split]:
    model = job.model
    for tp, cp, dp, pp in [job.fixed] if job.fixed else _products(job):
        stage = tp * cp * dp
        for ep in divisors(gcd(stage, model.experts if model.expert_share else 1)):
            if job.ep in (None, ep):
                fewer = (group for group in _SHARD_GROUPS if not cp * dp % group)
                for shards in {1, cp * dp, *fewer}:
                    yield Split(tp, cp, dp, pp, ep, shards)


def _products(job: Training) -> list[tuple[int, ...]]:
    found: list[tuple[int, ...]] = [
        (tp, cp, job.chips // (tp * cp * pp), pp)
        for tp in divisors(gcd(job.chips, job.model.heads))
        for cp in divisors(gcd(job.chips // tp, job.seq_len))
        for pp in divisors(job.chips // (tp * cp))
        if pp <= job.model.layers and (cp == 1 or job.seq_len // cp >= _FEWEST_TOKENS)
    ]
    # A replica without a sequence would idle, which a prime count of chips may leave no way round.
    return [each for each in found if each[2] <= job.global_batch] or found


@lru_cache(maxsize=64)
def plans_of(job: Training) -> Plans:
    return Plans(job)


@lru_cache(maxsize=1 << 14)
def best_plan(job: Training, network: Network) -> TimedPlan:
    """Of a job that fits."""
    return plans_of(job).best(network)[0]
