"""Many replays, in this process or on Dask workers.

Workers get their traces in the task graph, and so need no shared disk. Unlike scattered data, a
graph's can be sent again when the worker that held it dies.
"""

import hashlib
import json
import logging
import pickle
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import astuple, dataclass
from functools import lru_cache, partial
from importlib.metadata import version
from typing import Any

from lightloom.cluster.spec import FabricName
from lightloom.errors import InputError, LightloomError, MissingExtraError
from lightloom.scenario import Control, Scenario
from lightloom.twin.replay import Workload, replay

Cell = str | int | float | bool | None
Row = dict[str, Cell]

LIVE_SETTINGS = ("server.", "devices.", "cluster.fabric")
"""No replay reads these."""

# These choose which replays are made, or say where the traces came from, and change no replay.
_NOT_OF_A_REPLAY = ("run.", "tables.", "jobs.file", "faults.file")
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


@dataclass(frozen=True, slots=True)
class PackedWorkload:
    """A workload ready to travel, and a digest of its content."""

    content: bytes
    digest: str

    @classmethod
    def of(cls, workload: Workload) -> "PackedWorkload":
        digest = hashlib.sha256()
        for job in workload.jobs:
            fields = (job.submit_s, job.duration_s, job.chips, str(job.shape), job.comm_share)
            digest.update(repr(fields).encode())
        if trace := workload.faults:
            watch = (trace.population, trace.start_s, trace.end_s)
            digest.update(repr((watch, *map(astuple, trace.faults))).encode())
        return cls(zlib.compress(pickle.dumps(workload), 1), digest.hexdigest())


@dataclass(frozen=True, slots=True)
class Point:
    """One replay of a sweep. `varied` has the settings that tell it from the others."""

    varied: Mapping[str, Cell]
    scenario: Scenario
    workload: PackedWorkload
    fabric: FabricName
    control: Control
    seed: int

    def key(self) -> str:
        """A name for all that decides the result. Defaults are left out, so that a setting added
        by a later release changes no name.
        """
        defaults = _defaults()
        changed = {
            entry.key: str(entry.value)
            for entry in self.scenario.settings()
            if entry.value != defaults[entry.key] and not entry.key.startswith(_NOT_OF_A_REPLAY)
        }
        content = [changed, self.workload.digest, self.fabric, self.control, self.seed]
        return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:32]


Outcomes = Iterator[tuple[str, Row | BaseException]]
"""Each point's key, with its figures or what went wrong, as they finish."""


def without_live_settings(scenario: Scenario) -> Scenario:
    """So that tenants and device logins neither name a point nor travel to a worker."""
    return scenario.changed(
        {key: value for key, value in _defaults().items() if key.startswith(LIVE_SETTINGS)}
    )


def run_here(points: Mapping[str, Point]) -> Outcomes:
    for key, point in points.items():
        try:
            yield key, _measure(point.workload.content, *_arguments(point))
        except Exception as error:
            yield key, error


@contextmanager
def dask_runner(
    scheduler: str | None, workers: int | None, replays: int
) -> Iterator[Callable[[Mapping[str, Point]], Outcomes]]:
    """Reach the cluster at `scheduler`, or else start local processes: by default, one a core."""
    try:
        import distributed
        from dask import config
        from dask.system import CPU_COUNT
    except ImportError:
        raise MissingExtraError("cluster") from None
    dask: Any = distributed
    with ExitStack() as stack:
        stack.enter_context(config.set(_QUIET))
        address = scheduler or stack.enter_context(
            dask.LocalCluster(
                n_workers=min(workers or CPU_COUNT, replays),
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
            raise InputError(f"--scheduler {scheduler!r}: write it as tcp://HOST:PORT") from None
        except OSError:
            raise LightloomError(f"no Dask scheduler answers at {scheduler}") from None
        yield partial(_run_on_dask, client, dask.as_completed)


def _run_on_dask(client: Any, as_completed: Any, points: Mapping[str, Point]) -> Outcomes:
    contents = {point.workload.digest: point.workload.content for point in points.values()}
    sent = {digest: client.submit(bytes, content) for digest, content in contents.items()}
    keys = {
        client.submit(_measure, sent[point.workload.digest], *_arguments(point), pure=False): key
        for key, point in points.items()
    }
    for future in as_completed(keys):
        try:
            outcome = future.result()
        except Exception as error:
            outcome = error
        yield keys[future], outcome


def _arguments(point: Point) -> tuple[Scenario, FabricName, Control, int]:
    return point.scenario, point.fabric, point.control, point.seed


def _measure(
    content: bytes, scenario: Scenario, fabric: FabricName, control: Control, seed: int
) -> Row:
    run = replay(scenario, _unpack(content), fabric, control, seed)
    return {
        "chips": run.chips,
        "makespan_s": run.makespan_s,
        "offered_load": run.offered_load,
        "goodput": run.goodput,
        "served": run.served,
        "wait_mean_s": run.wait_s.mean,
        "wait_p50_s": run.wait_s.p50,
        "wait_p99_s": run.wait_s.p99,
        "finished": run.jobs.finished,
        "abandoned": run.jobs.abandoned,
        "rejected": run.jobs.rejected,
        **{f"{entry}_chip_s": value for entry, value in run.ledger_chip_s.items()},
        "release": version("lightloom"),
    }


@lru_cache(maxsize=1)
def _unpack(content: bytes) -> Workload:
    workload: Workload = pickle.loads(zlib.decompress(content))
    return workload


@lru_cache(maxsize=1)
def _defaults() -> dict[str, object]:
    return {entry.key: entry.value for entry in Scenario().settings()}


def as_cell(value: object) -> Cell:
    """A setting's value as a table holds it."""
    if isinstance(value, Sequence) and not isinstance(value, str):
        return ("x" if all(isinstance(each, int) for each in value) else "+").join(map(str, value))
    return value if isinstance(value, str | int | float | None) else str(value)
