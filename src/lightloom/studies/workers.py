"""The runner on Dask.

Workers get their traces in the task graph, and so need no shared disk. Unlike scattered data, a
graph's can be sent again when the worker that held it dies.
"""

import logging
import math
import pickle
import signal
import sys
import threading
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import lru_cache
from importlib.util import find_spec
from multiprocessing import resource_tracker
from queue import Empty, SimpleQueue
from typing import Any

from lightloom import checks
from lightloom.errors import InputError, LightloomError, MissingExtraError
from lightloom.scenario import Scenario
from lightloom.studies.runner import Outcomes, Result, Runner, Trial
from lightloom.twin.replay import Progress, Workload

LIVE_SETTINGS = ("server.", "devices.", "cluster.fabric")
"""No replay reads these."""

_CONNECT_S = 10
# Dask's monitors wake up to a hundred times a second, and take the interpreter from a replay each
# time. No dashboard shows what they find.
_QUIET = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "30s",
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
}


def without_live_settings(scenario: Scenario) -> Scenario:
    """So that tenants and device logins neither name a result nor travel to a worker."""
    defaults = (each for each in Scenario().settings() if each.key.startswith(LIVE_SETTINGS))
    return scenario.changed({each.key: each.value for each in defaults})


def check_workers(workers: int | None, scheduler: str | None) -> int | None:
    if workers is not None and scheduler:
        raise InputError("--workers starts local processes: leave it out with --scheduler")
    return None if workers is None else checks.whole(workers, "--workers", 1)


def has_dask() -> bool:
    return find_spec("distributed") is not None


@contextmanager
def open_runner(
    scheduler: str | None,
    workers: int | None,
    most_at_once: int,
    progress: Progress | None,
    patience_s: float = math.inf,
) -> Iterator[Runner]:
    """Reach the cluster at `scheduler`, or else start local processes: by default, one a core.

    With one worker, it is this process. A scheduler may be without workers for `patience_s`.
    """
    if workers == 1:
        yield Runner(progress)
        return
    try:
        import distributed
        from dask import config
        from dask.system import CPU_COUNT
    except ImportError:
        raise MissingExtraError("cluster") from None
    dask: Any = distributed
    with ExitStack() as stack:
        stack.enter_context(config.set(_QUIET))
        address = scheduler
        if not scheduler:
            with _ctrl_c_held():
                address = stack.enter_context(
                    dask.LocalCluster(
                        n_workers=min(workers or CPU_COUNT, most_at_once),
                        threads_per_worker=1,
                        memory_limit=None,
                        host="127.0.0.1",
                        dashboard_address="127.0.0.1:0",
                        scheduler_kwargs={"dashboard": False},
                        silence_logs=logging.CRITICAL,
                    )
                )
        try:
            client = stack.enter_context(dask.Client(address, timeout=_CONNECT_S))
        except ValueError:
            checks.refuse("--scheduler", scheduler, "write it as tcp://HOST:PORT")
        except OSError:
            raise LightloomError(f"no Dask scheduler answers at {scheduler}") from None
        yield _DaskRunner(client, progress, patience_s if scheduler else math.inf)


@contextmanager
def _ctrl_c_held() -> Iterator[None]:
    """Put Ctrl-C off until the end. Processes started meanwhile never get it.

    A terminal sends it to the workers too, and each would print a traceback. They inherit the
    block, and are stopped by this process.
    """
    if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
        yield
        return
    # Started later, the tracker would lift the block.
    resource_tracker.ensure_running()
    pressed: list[int] = []
    handler = signal.signal(signal.SIGINT, lambda number, _: pressed.append(number))
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        signal.signal(signal.SIGINT, handler)
    if pressed:
        signal.raise_signal(signal.SIGINT)


class _DaskRunner(Runner):
    def __init__(self, client: Any, progress: Progress | None, patience_s: float) -> None:
        super().__init__(progress)
        self._client, self._patience_s = client, patience_s
        self._sent: dict[int, tuple[Workload, Any]] = {}

    def outcomes(self, trials: Sequence[Trial]) -> Outcomes:
        self.tell(f"0 of {len(trials):,} replays", 0.0)
        finished: SimpleQueue[Any] = SimpleQueue()
        numbers = {}
        for number, trial in enumerate(trials):
            bare = replace(trial, workload=Workload([]))
            future = self._client.submit(_run, self._send(trial.workload), _pack(bare), pure=False)
            numbers[future] = number
            future.add_done_callback(finished.put)
        for done in range(len(trials)):
            future = self._next(finished, done / len(trials))
            try:
                outcome = future.result()
            except Exception as error:
                outcome = error
            yield numbers.pop(future), outcome
            self.tell(f"{done + 1:,} of {len(trials):,} replays", (done + 1) / len(trials))

    def _send(self, workload: Workload) -> Any:
        if id(workload) not in self._sent:
            self._sent[id(workload)] = workload, self._client.submit(bytes, _pack(workload))
        return self._sent[id(workload)][1]

    def _next(self, finished: SimpleQueue[Any], done: float) -> Any:
        staffed_s = time.monotonic()
        while True:
            try:
                return finished.get(timeout=1)
            except Empty:
                if self._client.nthreads():
                    staffed_s = time.monotonic()
                    continue
            self.tell("waiting for a worker", done)
            if time.monotonic() - staffed_s > self._patience_s:
                address = self._client.scheduler.address
                raise LightloomError(
                    f"the Dask scheduler at {address} has had no workers for "
                    f"{self._patience_s:g} s: start some, as with `dask worker {address}`"
                )


def _pack(value: object) -> bytes:
    """Dask would search a dataclass for tasks, field by field and job by job."""
    return zlib.compress(pickle.dumps(value), 1)


def _run(workload: bytes, trial: bytes) -> Result:
    bare: Trial = pickle.loads(zlib.decompress(trial))
    return replace(bare, workload=_unpack(workload)).run()


@lru_cache(maxsize=1)
def _unpack(content: bytes) -> Workload:
    workload: Workload = pickle.loads(zlib.decompress(content))
    return workload
