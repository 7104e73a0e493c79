"""Keeping a slice under each of Slurm's jobs, and both sides agreed on each node.

A pass reads both sides afresh and mends the difference, so no event can be missed, and either side
or this process may restart at any time.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial

from lightloom import wire
from lightloom.client import Client, RefusedError, UnavailableError
from lightloom.errors import LightloomError
from lightloom.slurm import commands, nodes
from lightloom.slurm.commands import Job
from lightloom.slurm.nodes import JOBS_SLICE, Step
from lightloom.slurm.spool import READY, Spool

_OUR_PARTITION = re.compile(r"pod[0-9]+")


class Sync:
    """`tell` is given a line for each change that is made, and `warn` for each that fails."""

    def __init__(
        self,
        client: Client,
        spool: Spool,
        tell: Callable[[str], None],
        warn: Callable[[str], None],
    ) -> None:
        self._client, self._spool, self._tell, self._warn = client, spool, tell, warn
        # These only save repeating work on running jobs; losing them is harmless.
        self._described: dict[str, int] = {}
        self._comments: dict[str, str] = {}

    def run_once(self) -> None:
        client, spool = self._client, self._spool
        asks = spool.asks()
        cluster, known = client.cluster(), commands.nodes()
        if self._take(nodes.from_slurm(client, spool, cluster, known)):
            cluster = client.cluster()
        self._take(nodes.to_slurm(spool, cluster, known))
        jobs = {
            number: job
            for number, job in commands.jobs().items()
            if _OUR_PARTITION.fullmatch(job.partition)
        }
        spool.forget_all_but(jobs, asks)
        self._described = {job: at for job, at in self._described.items() if job in jobs}
        self._comments = {job: text for job, text in self._comments.items() if job in jobs}
        if self._take(self._deletions(cluster, jobs)):
            cluster = client.cluster()
        self._take(self._wirings(cluster, jobs, asks))

    def _take(self, steps: Iterable[Step]) -> bool:
        """Say whether there were any. One that fails does not hold up the rest."""
        steps = list(steps)
        for words, step in steps:
            try:
                if step() is not _UNCHANGED:
                    self._tell(words)
            except UnavailableError:
                raise
            except LightloomError as error:
                self._warn(f"{words}, but: {error}")
        return bool(steps)

    def _deletions(self, cluster: wire.ClusterView, jobs: Mapping[str, Job]) -> Iterator[Step]:
        for job, (summary, hosts) in _slices(cluster).items():
            if summary.state != "unwiring" and not (job in jobs and jobs[job].hosts == hosts):
                why = "has other nodes now" if job in jobs else "has stopped"
                self._described.pop(job, None)
                yield f"job {job} {why}: unwired", partial(self._client.delete, summary.name)

    def _wirings(
        self, cluster: wire.ClusterView, jobs: Mapping[str, Job], asks: set[str]
    ) -> Iterator[Step]:
        slices = _slices(cluster)
        leaving = {
            host for each, hosts in slices.values() if each.state == "unwiring" for host in hosts
        }
        for job, (summary, _) in slices.items():
            if job not in jobs or summary.state == "unwiring":
                continue
            stale = self._described.get(job) != summary.generation
            if summary.state == "broken":
                yield f"job {job}'s slice is broken", partial(self._give_up, job, job in asks)
            elif summary.state == "ready" and (stale or job in asks):
                yield f"job {job}'s slice is ready", partial(self._refresh, job, job in asks)
        for job in jobs:
            if job not in slices and not jobs[job].hosts & leaving:
                yield f"job {job} is wired", partial(self._wire, job, jobs[job], job in asks)

    def _wire(self, job: str, allocation: Job, asked: bool) -> object:
        request = wire.SliceBody(servers=sorted(allocation.hosts), best_effort=True)
        try:
            slice_ = self._client.put(f"slurm-{job}", request)
        except RefusedError as error:
            why = f"its nodes cannot be wired: {error}"
            if asked:
                self._spool.answer(job, why)
            if asked or self._comment(job, why):
                self._warn(f"job {job}: {why}")
            return _UNCHANGED
        if job in self._comments:
            self._comment(job, "it is wired again")
        self._hand_over(job, slice_, asked)
        return slice_

    def _refresh(self, job: str, asked: bool) -> None:
        self._hand_over(job, self._client.get(f"slurm-{job}"), asked)

    def _hand_over(self, job: str, slice_: wire.WiredSlice, asked: bool) -> None:
        if slice_.state == "ready":
            self._spool.describe(job, slice_)
            self._described[job] = slice_.generation
            if asked:
                self._spool.answer(job, READY)

    def _give_up(self, job: str, asked: bool) -> object:
        slice_ = self._client.get(f"slurm-{job}")
        why = f"its slice broke: {slice_.reason}"
        if slice_.state != "broken":
            return _UNCHANGED
        if asked:
            self._spool.answer(job, why)
        elif self._comment(job, why):
            commands.requeue(job)
        else:
            return _UNCHANGED
        return slice_

    def _comment(self, job: str, text: str) -> bool:
        """Say whether it is news."""
        if self._comments.get(job) == text:
            return False
        commands.comment(job, text)
        self._comments[job] = text
        return True


_UNCHANGED = object()
"""What a step returns if it has nothing new to tell."""


def _slices(cluster: wire.ClusterView) -> dict[str, tuple[wire.SliceSummary, set[str]]]:
    """Each job's slice, and its hosts."""
    found: dict[str, tuple[wire.SliceSummary, set[str]]] = {}
    for rack in cluster.racks:
        for summary in rack.slices:
            key = f"{summary.tenant}/{summary.name}"
            if match := JOBS_SLICE.fullmatch(key):
                _, hosts = found.setdefault(match[1], (summary, set()))
                hosts.update(server.host for server in rack.servers if key in server.chips)
    return found
