"""Workers under load, in the mean: continuous batching, and prefill apart from decoding."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from lightloom.arrays import Floats
from lightloom.machine.networks import Network
from lightloom.timing.plans import Columns
from lightloom.timing.serving_constants import Offsets, serving_constants
from lightloom.timing.serving_pass import CHUNK_TOKENS, Passes, ServingWorker

Load = Literal["offline", "closed", "batch", "steady", "decode"]

_ROUNDS = 10


class Speeds(NamedTuple):
    output_tokens_per_s: Floats
    ttft_s: Floats
    tpot_s: Floats


class Prefill(NamedTuple):
    """A prompt's time from start to end, and what it adds to a worker's work."""

    latency_s: Floats
    work_s: Floats


def _stretch(passes: Passes, fitted: Columns) -> Floats:
    return 1 + fitted.bubble * (1 - 1 / passes.plan.pp)


def decode_s(passes: Passes, fitted: Columns, batch: Floats) -> Floats:
    """A token's time, with no prompts about. A pipeline has a part of the batch in each stage."""
    lane = np.maximum(batch / passes.plan.pp, 1)
    return passes.seconds(fitted, lane, 0 * lane) * _stretch(passes, fitted)


def batched(
    passes: Passes, fitted: Columns, batch: Floats, bunching: Floats
) -> tuple[Speeds, Prefill]:
    """A worker that starts a request whenever one ends, and prefills it beside the others.

    While a request makes its answer, each of the others is replaced once.
    """
    prompt, answer = passes.lengths.input_tokens, np.maximum(passes.lengths.output_tokens, 1)
    lane = np.maximum(batch / passes.plan.pp, 1)
    together = lane**bunching
    chunk = np.minimum(together * prompt, CHUNK_TOKENS * passes.plan.attention_dp)
    chunk = np.maximum(np.maximum(chunk, lane * prompt / answer), 1)
    plain_s = decode_s(passes, fitted, batch)
    mixed_s = passes.seconds(fitted, lane, chunk) * _stretch(passes, fitted)
    work_s = prompt / chunk * (mixed_s - plain_s)
    stay_s = answer * plain_s + lane * work_s
    alone_s = np.maximum(prompt / chunk, 1) * mixed_s
    first_s = np.maximum((together + 1) / 2 * prompt / chunk * mixed_s, alone_s)
    tpot_s = np.maximum((stay_s - first_s) / np.maximum(answer - 1, 1), plain_s)
    speeds = Speeds(batch * answer / stay_s, first_s + fitted.request_s, tpot_s)
    return speeds, Prefill(alone_s, work_s * lane / np.maximum(batch, 1))


def prefilled(passes: Passes, fitted: Columns) -> Prefill:
    """On a worker that does nothing else."""
    prompt, copies = np.maximum(passes.lengths.input_tokens, 1), passes.plan.attention_dp
    none, piece = 0 * prompt, np.minimum(prompt, CHUNK_TOKENS)
    full_s = passes.seconds(fitted, none, CHUNK_TOKENS * copies) * _stretch(passes, fitted)
    return Prefill(
        passes.seconds(fitted, none, piece) * prompt / piece,
        full_s * prompt / (CHUNK_TOKENS * copies * passes.plan.pp * fitted.prefill_busy),
    )


def prefill_worker(decoder: ServingWorker, network: Network) -> ServingWorker:
    """As such workers are run: experts dealt among all the chips, each with its own prompts."""
    chips, experts = network.chips, decoder.model.experts
    tp, copies = (1, chips) if experts else (chips, 1)
    ep = max(min(copies, experts), 1)
    return replace(decoder, network=network, tp=tp, pp=1, attention_dp=copies, ep=ep)


@dataclass(frozen=True, slots=True)
class ServingRun:
    """A row of a table of runs. `measured` has the fields of `Speeds`, with NaN for a gap."""

    id: str
    model_name: str
    framework: str
    worker: ServingWorker
    workers: int
    prefiller: ServingWorker | None
    prefill_workers: int
    load: Load
    concurrency: float
    """With 0, as many as fit."""
    measured: tuple[float, float, float]


class Served:
    """Runs as arrays, to be timed under any constants."""

    def __init__(self, runs: Sequence[ServingRun]) -> None:
        self.families = [run.worker.chip.family for run in runs]
        self.engines = [run.worker.engine for run in runs]
        self._runs, self._loads = Columns(runs), np.array([run.load for run in runs])
        self._passes = Passes([run.worker for run in runs])
        self._prefillers = Passes([run.prefiller or run.worker for run in runs])

    def predict(self, offsets: Offsets | None = None) -> Speeds:
        return self.speeds(serving_constants(self.families, self.engines, offsets))

    def speeds(self, fitted: Columns) -> Speeds:
        passes, runs, loads = self._passes, self._runs, self._loads
        room = np.maximum(passes.most_sequences(fitted), 1)
        allowed = fitted.most_batch * passes.plan.attention_dp * passes.plan.pp
        users = np.where(
            runs.concurrency > 0, runs.concurrency, np.minimum(room, allowed) * runs.workers
        )
        # These loads give the batch that ran, where the others give the users who wait for it.
        room = np.where(np.isin(loads, ("steady", "decode")), np.inf, room)
        workers = np.minimum(runs.workers, users)
        batch = np.minimum(users / workers, room)
        bunching = np.where(np.isin(loads, ("offline", "batch")), 1.0, fitted.bunching)
        (rate, ttft_s, tpot_s), _ = batched(passes, fitted, batch, bunching)
        answer = np.maximum(passes.lengths.output_tokens, 1)
        queued_s = (users / workers - batch) * answer / rate
        found = np.array([rate * workers, ttft_s + queued_s, tpot_s])
        if (alone := loads == "decode").any():
            step_s = decode_s(passes, fitted, batch)
            found = np.where(alone, [batch * workers / step_s, step_s, step_s], found)
        if (apart := (runs.prefill_workers > 0) & ~alone).any():
            found = np.where(apart, self._apart(fitted, users, room, answer), found)
        return Speeds(*found)

    def _apart(self, fitted: Columns, users: Floats, room: Floats, answer: Floats) -> Speeds:
        """Users go round between the prefill workers' queue and the decoders, by Little's law."""
        workers, prefill = self._runs.workers, prefilled(self._prefillers, fitted)
        each_s = prefill.work_s / np.maximum(self._runs.prefill_workers, 1)
        first_s = prefill.latency_s + fitted.request_s + fitted.handover_s
        batch = np.minimum(users / workers, room)
        for _ in range(_ROUNDS):
            tpot_s = decode_s(self._passes, fitted, batch)
            # The root of: users = rate x (stay_s + latency_s x busy / (1 - busy) / 2).
            stay_s = first_s + answer * tpot_s
            square, linear = each_s * (stay_s - prefill.latency_s / 2), stay_s + users * each_s
            rate = 2 * users / (linear + np.sqrt(linear**2 - 4 * square * users))
            rate = np.minimum(rate, room * workers / (answer * tpot_s))
            batch = rate * answer * tpot_s / workers
        return Speeds(rate * answer, users / rate - answer * tpot_s, tpot_s)
