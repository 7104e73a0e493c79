"""Keeping a slice under each of Slurm's jobs, and both sides agreed on each node.

A pass reads both sides afresh and mends the difference, so no event can be missed, and either side
or this process may restart at any time.
"""

import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import UTC, datetime
from functools import partial

from lightloom import wire
from lightloom.client import Client, RefusedError, UnavailableError
from lightloom.drivers import slurm_commands as commands
from lightloom.drivers.slurm_commands import Allocation
from lightloom.errors import LightloomError
from lightloom.slurm import nodes
from lightloom.slurm.nodes import JOBS_SLICE, Step
from lightloom.slurm.spool import READY, Spool

_OUR_PARTITION = re.compile(r"pod[0-9]+")
_REWIRED = "its slice was rewired, so its work must start again"
_UNCHANGED = object()
"""What a step returns if it has nothing new to tell."""


class Sync:
    """`tell` is given a line for each change that is made, and `warn` for each that fails.

    A job that cannot be requeued may hold up a drain for `notice_s`.
    """

    def __init__(
        self,
        client: Client,
        spool: Spool,
        notice_s: float,
        tell: Callable[[str], None],
        warn: Callable[[str], None],
    ) -> None:
        self._client, self._spool, self._tell, self._warn = client, spool, tell, warn
        self._notice_s = notice_s
        # This only saves reading each slice at each pass; losing it is harmless.
        self._seen: dict[str, tuple[int, wire.AnnouncedMove | None]] = {}

    def run_once(self) -> None:
        client, spool = self._client, self._spool
        asks = spool.asks()
        cluster, known = client.cluster(), commands.nodes()
        if self._take(nodes.from_slurm(client, cluster, known)):
            cluster, known = client.cluster(), commands.nodes()
        self._take(nodes.to_slurm(cluster, known))
        jobs = {
            job.number: job
            for job in commands.allocations()
            if _OUR_PARTITION.fullmatch(job.partition)
        }
        spool.forget_all_but(jobs, asks)
        self._seen = {job: seen for job, seen in self._seen.items() if job in jobs}
        if self._take(self._deletions(cluster, jobs)):
            cluster = client.cluster()
        self._take(self._wirings(cluster, jobs, asks))
        self._take(self._releases(cluster, jobs))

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

    def _deletions(
        self, cluster: wire.ClusterView, jobs: Mapping[str, Allocation]
    ) -> Iterator[Step]:
        for number, (summary, hosts) in _slices(cluster).items():
            job = jobs.get(number)
            # Slurm frees a stopped job's nodes one by one, while the rest write its checkpoint.
            needed = job and (job.hosts == hosts or job.state == "COMPLETING")
            if not needed and summary.state != "unwiring":
                why = "has other nodes now" if job else "has stopped"
                self._spool.forget(number)
                words = f"job {job.address if job else number} {why}: unwired"
                yield words, partial(self._client.delete, summary.name)

    def _wirings(
        self, cluster: wire.ClusterView, jobs: Mapping[str, Allocation], asks: set[str]
    ) -> Iterator[Step]:
        slices, moves = _slices(cluster), self._moves(cluster)
        live = {number: job for number, job in jobs.items() if job.state != "COMPLETING"}
        leaving = {
            host
            for number, (each, hosts) in slices.items()
            if each.state == "unwiring" or number not in live
            for host in hosts
        }
        for number, job in live.items():
            name, starting = f"job {job.address}", job.state == "CONFIGURING"
            summary, _ = slices.get(number, (None, None))
            told = None if starting else self._spool.generation(number)
            move = moves.get(number)
            if told and (not summary or summary.state == "unwiring"):
                yield self._stopping(job, "its slice was deleted")
            elif not summary:
                if not job.hosts & leaving:
                    outages = _outages(cluster, job.hosts)
                    yield f"{name} is wired", partial(self._wire, job, number in asks, outages)
            elif summary.state == "broken":
                yield f"{name}'s slice is broken", partial(self._give_up, job)
            elif told and told != summary.generation and job.can_requeue:
                yield self._stopping(job, _REWIRED)
            elif move and not starting and (job.can_requeue or self._end_s(move) <= time.time()):
                yield self._stopping(job, f"its circuits must move: {move.reason}")
            elif summary.state == "ready" and (
                number in asks or self._seen.get(number) != (summary.generation, move)
            ):
                yield f"{name}'s slice is ready", partial(self._wire, job, number in asks, set())

    def _releases(
        self, cluster: wire.ClusterView, jobs: Mapping[str, Allocation]
    ) -> Iterator[Step]:
        """A job that was held has another try when a fault or a drain in its way ends."""

        def release(address: str) -> object:
            released = commands.release(address)
            self._spool.note_refusal(address, ())
            return released or _UNCHANGED

        allocated = {job.address for job in jobs.values()}
        for address, outages in self._spool.refusals().items():
            if address not in allocated and outages - _outages(cluster):
                yield f"job {address} is released", partial(release, address)

    def _moves(self, cluster: wire.ClusterView) -> dict[str, wire.AnnouncedMove]:
        """Only a drain moves a best-effort slice."""
        drained = any(rack.drains for rack in cluster.racks)
        return {
            match[1]: each.move
            for page in (self._client.pages(wire.Drains, "drains") if drained else ())
            for drain in page.drains
            for each in drain.slices
            if each.move and (match := JOBS_SLICE.fullmatch(f"{each.tenant}/{each.name}"))
        }

    def _end_s(self, move: wire.AnnouncedMove) -> float:
        """Slices ask for twice the notice, so that a job's circuits stay lit while it stops."""
        return move.deadline - self._notice_s

    def _wire(self, job: Allocation, asked: bool, outages: set[str]) -> object:
        """Make the job's slice, or read it if it exists, and tell the job what is new."""
        request = wire.SliceBody(
            servers=sorted(job.hosts), best_effort=True, notice=f"{2 * self._notice_s:.0f}s"
        )
        try:
            slice_ = self._client.put(f"slurm-{job.number}", request)
        except RefusedError as error:
            why = f"its nodes cannot be wired: {error}"
            if error.problem.status != 409:
                # The site's settings are at fault, and the job waits for them to be mended.
                commands.tell(job, why)
            elif job.state != "CONFIGURING":
                self._take([self._stopping(job, why)])
                return _UNCHANGED
            elif asked:
                self._spool.note_refusal(job.address, outages)
                self._spool.answer(job.number, why)
            self._warn(f"job {job.address}: {why}")
            return _UNCHANGED
        if slice_.state == "ready":
            self._hand_over(job, slice_, asked)
        return slice_

    def _hand_over(self, job: Allocation, slice_: wire.WiredSlice, asked: bool) -> None:
        told = self._spool.generation(job.number)
        rewired = job.state != "CONFIGURING" and told not in (None, slice_.generation)
        if rewired and job.can_requeue:
            # It has happened since this pass began, and the next will see it.
            return
        self._spool.describe(job.number, slice_)
        if asked:
            self._spool.answer(job.number, READY)
        elif rewired:
            commands.tell(job, _REWIRED)
            commands.interrupt(job)
        elif move := slice_.move:
            end = datetime.fromtimestamp(self._end_s(move), UTC)
            commands.tell(job, f"it will be stopped by {end:%F %T} UTC: {move.reason}")
        elif self._seen.get(job.number, (0, None))[1]:
            commands.tell(job, "it need not stop after all")
        self._seen[job.number] = slice_.generation, slice_.move

    def _give_up(self, job: Allocation) -> object:
        """A job that has yet to start waits, as its slice may come back."""
        slice_ = self._client.get(f"slurm-{job.number}")
        why = f"its slice broke: {slice_.reason}"
        if slice_.state != "broken":
            return _UNCHANGED
        if job.state == "CONFIGURING":
            return commands.tell(job, why) or _UNCHANGED
        self._take([self._stopping(job, why)])
        return _UNCHANGED

    def _stopping(self, job: Allocation, why: str) -> Step:
        fate = "requeued" if job.can_requeue else "cancelled"

        def stop() -> None:
            commands.tell(job, f"{fate}, as {why}")
            commands.stop(job)

        return f"job {job.address} is {fate}, as {why}", stop


def _outages(cluster: wire.ClusterView, hosts: frozenset[str] | None = None) -> set[str]:
    """The open faults and drains, or those in the racks of `hosts`."""
    return {
        outage
        for rack in cluster.racks
        if hosts is None or any(server.host in hosts for server in rack.servers)
        for outage in (*(f"fault:{fault.id}" for fault in rack.faults), *rack.drains)
    }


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
