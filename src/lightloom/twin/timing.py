"""How fast a job runs on a slice."""

from dataclasses import dataclass
from typing import Protocol

from lightloom.fabrics.interconnect import Interconnect
from lightloom.machine.shapes import SliceRequest
from lightloom.records import Job
from lightloom.scenario import Scenario
from lightloom.twin.stalls import Optics, Stalls


@dataclass(frozen=True, slots=True)
class Pace:
    """How one job runs on one slice."""

    stretch: float = 1.0
    """Its run time there with perfect optics, over the run time that the trace gives."""
    comm_share: float = 0.0
    """The share of the trace's run time that is communication at full bandwidth."""
    comm_now: float = 0.0
    """The share of its time on this slice that it spends communicating."""
    stalls: Stalls | None = None


FULL_PACE = Pace()


class JobTiming(Protocol):
    def communicates(self, job: Job) -> bool:
        """If not, the job runs at `FULL_PACE` anywhere."""

    def request(self, job: Job, offered: SliceRequest) -> SliceRequest:
        """What a job that communicates asks for, given what the fabric offers for its size."""

    def pace(self, job: Job, links: Interconnect) -> Pace:
        """The pace of a job that communicates."""

    def shrunk_pace(self, job: Job, links: Interconnect, full: Interconnect) -> Pace:
        """The pace of each replica on a smaller slice than the job's whole one, which is `full`."""


class ShareTiming:
    """A fixed share of a job's time is communication, none of which computing hides."""

    def __init__(self, scenario: Scenario, optics: Optics) -> None:
        self._scenario, self._optics = scenario, optics
        self._usual_share = scenario.jobs.comm_share
        self._known: dict[tuple[Interconnect, int], tuple[float, Pace]] = {}
        """By links and `ep`: the slowdown of communication, and the pace at the usual share."""

    def communicates(self, job: Job) -> bool:
        share = self._usual_share if job.comm_share is None else job.comm_share
        return job.chips > 1 and share > 0

    def pace(self, job: Job, links: Interconnect) -> Pace:
        ep = job.plan.ep if job.plan else 0
        slowdown, usual = self._known.get((links, ep)) or self._work_out(links, ep)
        return usual if job.comm_share is None else _pace(job.comm_share, slowdown, usual.stalls)

    def shrunk_pace(self, job: Job, links: Interconnect, full: Interconnect) -> Pace:
        return self.pace(job, links) if links.chips > 1 else FULL_PACE

    def _work_out(self, links: Interconnect, ep: int) -> tuple[float, Pace]:
        """An all-to-all is among groups of `ep` chips, or else among all."""
        group = min(ep or links.chips, links.chips)
        network, share = self._scenario.network, self._scenario.switching.all_to_all_share
        slowdown = links.allreduce_slowdown(
            network.port_bytes_per_s, network.message_bytes, network.latency
        )
        if share:
            slowdown += share * (self._optics.all_to_all_slowdown(links, group) - slowdown)
        stalls = self._optics.stalls(links, share, group)
        self._known[links, ep] = slowdown, _pace(self._usual_share, slowdown, stalls)
        return self._known[links, ep]


def _pace(comm_share: float, slowdown: float, stalls: Stalls | None) -> Pace:
    stretch = 1.0 + comm_share * (slowdown - 1.0)
    return Pace(stretch, comm_share, min(comm_share * slowdown / stretch, 1.0), stalls)
