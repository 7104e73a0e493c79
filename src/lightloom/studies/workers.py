"""The runner on several processes: this machine's, or a Dask cluster's.

Workers get their traces with their tasks, and so need no shared disk.
"""

import math
import multiprocessing
import os
import pickle
import signal
import threading
import time
import zlib
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any

from lightloom import checks
from lightloom.errors import InputError, LightloomError, MissingExtraError
from lightloom.studies.runner import Outcomes, Result, Runner, Trial
from lightloom.twin.replay import Progress
from lightloom.twin.steps import StepTable
from lightloom.twin.workload import Workload

_CONNECT_S, _NO_WORKERS_S = 10, 15


def check_workers(workers: int | None, scheduler: str | None) -> int | None:
    if workers is not None and scheduler:
        raise InputError("--workers starts local processes: leave it out with --scheduler")
    return None if workers is None else checks.whole(workers, "--workers", 1)


@contextmanager
def open_runner(
    scheduler: str | None,
    workers: int | None,
    most_at_once: int,
    progress: Progress | None,
    patient: bool = False,
) -> Iterator[Runner]:
    """Reach the cluster at `scheduler`, or else start local processes: by default, one a core.

    With one worker, it is this process. Only if `patient` may a scheduler long lack workers.
    """
    if scheduler:
        with _dask_client(scheduler) as client:
            yield _DaskRunner(client, progress, math.inf if patient else _NO_WORKERS_S)
        return
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    if (workers := min(workers or cores or 1, most_at_once)) == 1:
        yield Runner(progress)
        return
    others = set(multiprocessing.active_children())
    with ProcessPoolExecutor(workers, initializer=_follow_parent) as pool:
        try:
            # They start now, before a progress bar's thread does.
            pool.submit(int).result()
            yield _PoolRunner(pool, workers, progress)
        except BrokenExecutor:
            raise LightloomError(
                "a worker process died, perhaps for want of memory: try --workers 1"
            ) from None
        except BaseException:
            for worker in set(multiprocessing.active_children()) - others:
                worker.kill()
            raise


def _follow_parent() -> None:
    """A terminal sends Ctrl-C to workers too, but it is the parent's to act on."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def end_with(parent: Any) -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=end_with, args=[multiprocessing.parent_process()], daemon=True).start()


def _dask_client(scheduler: str) -> Any:
    try:
        import distributed
    except ImportError:
        raise MissingExtraError("cluster") from None
    dask: Any = distributed
    try:
        return dask.Client(scheduler, timeout=_CONNECT_S)
    except ValueError:
        checks.refuse("--scheduler", scheduler, "write it as tcp://HOST:PORT")
    except OSError:
        raise LightloomError(f"no Dask scheduler answers at {scheduler}") from None


class _PoolRunner(Runner):
    """It hands out few trials at a time, so that later ones get the plans that earlier found."""

    def __init__(self, pool: Any, workers: int, progress: Progress | None) -> None:
        super().__init__(progress)
        self._pool, self._at_once = pool, workers + 1
        self._sent: dict[int, tuple[Workload, Any]] = {}

    def outcomes(self, trials: Sequence[Trial]) -> Outcomes:
        self.tell(f"0 of {len(trials):,} replays", 0.0)
        finished: SimpleQueue[Any] = SimpleQueue()
        waiting, numbers = enumerate(trials), dict[Any, int]()
        for done in range(len(trials)):
            for number, trial in islice(waiting, self._at_once - len(numbers)):
                numbers[future := self._submit(trial)] = number
                future.add_done_callback(finished.put)
            future = self._next(finished, done / len(trials))
            try:
                outcome, steps = future.result()
                self.steps.update(steps)
            except BrokenExecutor:
                raise
            except Exception as error:
                outcome = error
            yield numbers.pop(future), outcome
            self.tell(f"{done + 1:,} of {len(trials):,} replays", (done + 1) / len(trials))

    def _submit(self, trial: Trial) -> Any:
        workload = trial.workload
        if id(workload) not in self._sent:
            self._sent[id(workload)] = workload, self._send(_pack(workload))
        bare = replace(trial, workload=Workload([], workload.recording))
        return self._pool.submit(_run, self._sent[id(workload)][1], _pack((bare, self.steps)))

    def _send(self, workload: bytes) -> Any:
        return workload

    def _next(self, finished: SimpleQueue[Any], done: float) -> Any:
        return finished.get()


class _DaskRunner(_PoolRunner):
    def __init__(self, client: Any, progress: Progress | None, patience_s: float) -> None:
        # A cluster may gain workers at any time, so it gets every trial at once.
        super().__init__(client, 2**30, progress)
        self._patience_s = patience_s

    def _send(self, workload: bytes) -> Any:
        """Unlike scattered data, a task's can be sent again when the worker that held it dies."""
        return self._pool.submit(bytes, workload)

    def _next(self, finished: SimpleQueue[Any], done: float) -> Any:
        staffed_s = time.monotonic()
        while True:
            try:
                return finished.get(timeout=1)
            except Empty:
                if self._pool.nthreads():
                    staffed_s = time.monotonic()
                    continue
            self.tell("waiting for a worker", done)
            if time.monotonic() - staffed_s > self._patience_s:
                address = self._pool.scheduler.address
                raise LightloomError(
                    f"the Dask scheduler at {address} has had no workers for "
                    f"{self._patience_s:g} s: start some, as with `dask worker {address}`"
                )


def _pack(value: object) -> bytes:
    """Dask would search a dataclass for tasks, field by field and job by job."""
    return zlib.compress(pickle.dumps(value), 1)


def _run(workload: bytes, task: bytes) -> tuple[Result, StepTable]:
    """The result, and the plans that were new."""
    bare, steps = pickle.loads(zlib.decompress(task))
    known = len(steps)
    result = replace(bare, workload=_unpack(workload)).run(steps)
    return result, dict(islice(steps.items(), known, None))


@lru_cache(maxsize=1)
def _unpack(content: bytes) -> Workload:
    workload: Workload = pickle.loads(zlib.decompress(content))
    return workload
