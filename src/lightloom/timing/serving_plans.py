"""The plans that serve most tokens for each chip, when requests arrive at random.

Every plan is timed at once. Its load is the highest at which the mean times meet the targets.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import gcd, inf

import numpy as np
from numpy.typing import NDArray

from lightloom.arrays import Floats
from lightloom.errors import InputError
from lightloom.machine.chips import Chip
from lightloom.machine.networks import Network, Switch, divisors
from lightloom.timing.models import Model
from lightloom.timing.plans import Columns
from lightloom.timing.serving import Speeds, batched, decode_s, prefill_worker, prefilled
from lightloom.timing.serving_constants import serving_constants
from lightloom.timing.serving_pass import Lengths, Passes, Precision, ServingWorker
from lightloom.units import format_duration

WORKER_CHIPS = (1, 2, 4, 8, 16, 32, 64)
MOST_CHIPS = 256
"""Of a plan, with its prefill workers."""

_MOST_STAGES = 8
_POOLS = [each for each in product(range(1, 9), repeat=2) if gcd(*each) == 1]
"""Counts of prefill workers and of decoders."""
_MOST_WEIGHTS = 0.92
"""Of a chip's memory. Activations and the engine need the rest."""
_LEAST_BATCH = 1 / 64
"""In the mean. Long prompts queue unless a worker is often idle."""
_HALVINGS, _CURVE_POINTS = 14, 40


@dataclass(frozen=True, slots=True)
class Service:
    """A model, its requests, and the mean times within which to answer them."""

    name: str
    model: Model
    lengths: Lengths
    ttft_s: float
    tpot_s: float
    precision: Precision
    engine: str


@dataclass(frozen=True, slots=True)
class Deployment:
    """`workers` that decode, and any that only prefill, at their highest load."""

    worker: ServingWorker
    workers: int
    prefill_workers: int
    prefill_chips: int
    batch: float
    output_tokens_per_s: float
    ttft_s: float
    tpot_s: float

    @property
    def chips(self) -> int:
        return self.workers * self.worker.chips + self.prefill_chips

    @property
    def tokens_per_chip_s(self) -> float:
        return self.output_tokens_per_s / self.chips

    def link_share(self) -> float:
        """The share of a token's time that perfect links would save."""
        worker = self.worker
        passes = Passes([worker, replace(worker, network=Switch(worker.chips, inf, 0))])
        here_s, ideal_s = decode_s(passes, _constants(worker), np.full(2, self.batch))
        return float(1 - ideal_s / here_s)


def _constants(worker: ServingWorker) -> Columns:
    return serving_constants([worker.chip.family], [worker.engine])


def _workers(service: Service, chip: Chip, network: Network) -> Iterator[ServingWorker]:
    """Attention is copied only beside experts, where that is more than having two workers."""
    model = service.model
    heads = gcd(
        *(at.heads for layer in model.kinds for at in (layer.attention, layer.recurrence) if at)
    )
    for pp in (each for each in divisors(network.chips) if each <= min(_MOST_STAGES, model.layers)):
        stage = network.chips // pp
        dealt = gcd(stage, model.experts or 1)
        for tp in divisors(stage) if model.experts else (stage,):
            for ep in sorted({1, dealt} if tp == stage else {dealt}) if not heads % tp else ():
                given = (service.lengths, service.precision, service.engine)
                yield ServingWorker(model, chip, network, *given, tp, pp, stage // tp, ep)


def _fitting(workers: list[ServingWorker]) -> list[ServingWorker]:
    """Those with room for the weights, and for a whole request in each copy of attention."""
    workers = [at for at in workers if at.weight_bytes <= _MOST_WEIGHTS * at.chip.memory_bytes]
    room = Passes(workers).most_sequences(_constants(workers[0])) if workers else ()
    return [at for at, most in zip(workers, room, strict=True) if most > 2 * at.attention_dp]


class Deployments:
    """Every plan whose decoders have one of `networks`, and prefill workers one of `offered`."""

    def __init__(
        self,
        service: Service,
        chip: Chip,
        networks: Sequence[Network],
        offered: Sequence[Network],
        most_chips: int = MOST_CHIPS,
    ) -> None:
        every = [worker for network in networks for worker in _workers(service, chip, network)]
        self._service, self._workers = service, _fitting(every)
        if not self._workers:
            least = min(every, key=lambda worker: worker.weight_bytes)
            raise InputError(
                f"{service.name} does not fit on up to {least.chips} x {chip.name}: its weights "
                f"take {least.weight_bytes / 2**30:,.0f} of a chip's {chip.memory_gb:g} GB, and "
                "requests need a cache; use fewer bits, shorter requests, or more or larger chips"
            )
        self._fitted = _constants(self._workers[0])
        pools: list[tuple[float, ...]] = [(0, 1, 0, 0, 0)]
        pools += [(*pool, *each) for each in self._prefillers(offered) for pool in _POOLS]
        table = [
            (index, decoders, count, count * size, latency_s, work_s)
            for index, worker in enumerate(self._workers)
            for count, decoders, size, latency_s, work_s in pools
            if decoders * worker.chips + count * size <= most_chips
        ]
        self._table = np.array(table).T
        self._passes = Passes(self._workers, self._table[0].astype(int))
        self._room = self._passes.most_sequences(self._fitted)
        self._chips = self._table[1] * self._passes.plan.chips + self._table[3]

    def __len__(self) -> int:
        return len(self._chips)

    def _prefillers(self, offered: Sequence[Network]) -> list[tuple[int, float, float]]:
        """The chips and times of the thriftiest one, and of those that are quicker than that."""
        workers = _fitting([prefill_worker(self._workers[0], network) for network in offered])
        if not workers:
            return []
        times = np.array(prefilled(Passes(workers), self._fitted)).T.tolist()
        kept: list[tuple[int, float, float]] = []
        found = ((worker.chips, *own) for worker, own in zip(workers, times, strict=True))
        for chips, latency_s, work_s in sorted(found, key=lambda each: each[0] * each[2]):
            if not kept or latency_s < 0.8 * kept[-1][1]:
                kept.append((chips, latency_s, work_s))
        return kept

    def _speeds(self, batch: Floats) -> Speeds:
        """With a mean `batch` on each decoder. A prompt queues for prefill, and then for memory."""
        passes, fitted, lengths = self._passes, self._fitted, self._service.lengths
        _, decoders, prefillers, _, latency_s, work_s = self._table
        (rate, first_s, tpot_s), prefill = batched(passes, fitted, batch, fitted.bunching)
        apart, answer = prefillers > 0, lengths.output_tokens
        tpot_s = np.where(apart, decode_s(passes, fitted, batch), tpot_s)
        rate = np.where(apart, decoders * batch / tpot_s, rate)
        first_s = np.where(apart, latency_s + fitted.request_s + fitted.handover_s, first_s)
        servers = np.maximum(prefillers, 1)
        busy = rate / answer * np.where(apart, work_s, prefill.work_s) / servers
        latency_s = np.where(apart, latency_s, prefill.latency_s)
        first_s += latency_s * _queue(busy, servers, lengths.input_spread)
        first_s += answer * tpot_s * _queue(batch / self._room, self._room, lengths.output_spread)
        return Speeds(rate, first_s, tpot_s)

    def _most_batch(self) -> Floats:
        plan = self._passes.plan
        return np.minimum(self._room, self._fitted.most_batch * plan.attention_dp * plan.pp)

    def _meets(self, speeds: Speeds) -> NDArray[np.bool_]:
        return (speeds.ttft_s <= self._service.ttft_s) & (speeds.tpot_s <= self._service.tpot_s)

    def best(self, or_idle: bool = False) -> list[Deployment]:
        """Those that meet the targets, best first: of each worker, alone and with prefill apart.

        If none does, `or_idle` gives the workers with one request at a time, in place of an error.
        """
        low, high = np.full(len(self), _LEAST_BATCH), self._most_batch()
        for _ in range(_HALVINGS):
            middle = np.sqrt(low * high)
            met = self._meets(self._speeds(middle))
            low, high = np.where(met, middle, low), np.where(met, high, middle)
        speeds = self._speeds(batch := np.where(low < 1, low, np.floor(low)))
        if not (met := self._meets(speeds)).any():
            if not or_idle:
                raise InputError(self._binding(speeds))
            met, speeds = self._table[2] == 0, self._speeds(batch := np.ones(len(self)))
        found: dict[object, Deployment] = {}
        order = np.argsort(-speeds.output_tokens_per_s / self._chips, kind="stable")
        for row in order[met[order]]:
            index, decoders, count, chips = map(int, self._table[:4, row])
            at = self._workers[index]
            if (key := (at.tp, at.pp, at.attention_dp, at.ep, count > 0)) not in found:
                figures = (float(each[row]) for each in (batch, *speeds))
                found[key] = Deployment(at, decoders, count, chips, *figures)
        return list(found.values())

    def _binding(self, idle: Speeds) -> str:
        service = self._service
        first, later = (format_duration(each) for each in (service.ttft_s, service.tpot_s))
        missed = [
            f"{name} of {target} binds, as the quickest plan takes {format_duration(times.min())}"
            for name, target, times, most_s in (
                ("ttft", first, idle.ttft_s, service.ttft_s),
                ("tpot", later, idle.tpot_s, service.tpot_s),
            )
            if times.min() > most_s
        ]
        if not missed:
            least = format_duration(idle.ttft_s[idle.tpot_s <= service.tpot_s].min())
            missed = [f"ttft of {first} binds, as plans with a tpot of {later} take {least}"]
        return f"no plan for {service.name} meets the targets: {'; '.join(missed)}; allow longer"

    def frontier(self, apart: bool) -> list[tuple[float, float]]:
        """Tokens a second for a user and for a chip, of the unbeaten plans within `ttft_s`."""
        points = []
        for power in np.linspace(0, 1, _CURVE_POINTS):
            rate, ttft_s, tpot_s = self._speeds(np.floor(self._most_batch() ** power))
            kept = (ttft_s <= self._service.ttft_s) & ((self._table[2] > 0) == apart)
            points.append(np.array([1 / tpot_s, rate / self._chips])[:, kept])
        speed, rate = np.hstack(points)
        order = np.lexsort((-rate, -speed))
        record = np.diff(np.maximum.accumulate(rate[order]), prepend=0) > 0
        return list(zip(speed[order][record].tolist(), rate[order][record].tolist(), strict=True))


def _queue(busy: Floats, servers: Floats, spread: float) -> Floats:
    """The mean wait of random arrivals, over the time of service.

    It is Pollaczek and Khinchine's for one server, and Sakasegawa's approximation for more.
    """
    busy = np.minimum(busy, 1 - 1e-12)
    wait: Floats = busy ** (np.sqrt(2 * servers + 2) - 1) / (servers * (1 - busy))
    return wait * (1 + spread) / 2
