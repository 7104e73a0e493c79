"""How fast a job runs on a slice, against the machine that recorded its run time.

There it had its best placement. A job with a model takes the ratio of its best steps. Any other
computes faster by the chip's speed-up, and sends the same bytes over the links that it has here.
A service's replica takes the ratio of the tokens that a chip makes, under the best plans.
"""

from dataclasses import dataclass, replace
from functools import cache, partial

from lightloom.machine.chips import Efficiency
from lightloom.machine.networks import Network
from lightloom.machine.shapes import Shape, SliceRequest, request_of
from lightloom.records import Job, JobPlan
from lightloom.scenario.setups import Setup
from lightloom.timing.gains import AchievedLinks
from lightloom.timing.search import Training
from lightloom.twin.services import ServiceTiming
from lightloom.twin.stalls import Optics, Stalls
from lightloom.twin.steps import StepTable, step_speed, trainings, typical_speedup
from lightloom.twin.vacant import WORTH_A_CHANGE, TimeOn, vacant, vacant_for


@dataclass(frozen=True, slots=True)
class Pace:
    """How one job runs on one slice."""

    stretch: float = 1.0
    """Its run time there with perfect optics, over the run time that the trace gives."""
    comm_share: float = 0.0
    """The share of the trace's run time that was communication."""
    comm_now: float = 0.0
    """The share of its time on this slice that it spends communicating."""
    stalls: Stalls | None = None


FULL_PACE = Pace()


def speedup_of(setup: Setup, recording: Setup) -> float:
    """Of the computing of a job that has no model."""
    chips = (
        replace(each.design.chip, efficiency=Efficiency(compute=each.scenario.efficiency.compute))
        for each in (setup, recording)
    )
    return setup.scenario.jobs.speedup or typical_speedup(*chips)


class JobTiming:
    """One design's paces. `alone` is that of a job whose links do not matter."""

    def __init__(self, setup: Setup, recording: Setup, optics: Optics, steps: StepTable) -> None:
        self._scenario = scenario = setup.scenario
        self._recording, self._optics, self._steps = recording, optics, steps
        self._vacant = vacant(setup.design.scale_up)
        self._usual_share, self._profiled = scenario.jobs.comm_share, scenario.jobs.profile == "llm"
        self.alone = Pace(1 / speedup_of(setup, recording))
        self._chips = scenario.chip_as_run(), recording.scenario.chip_as_run()
        self._here, self._there = (AchievedLinks(at, recording.design.chip) for at in self._chips)
        self._trainings = cache(self._as_run)
        self._services = cache(partial(ServiceTiming, setup, recording))
        self._requests: dict[object, SliceRequest] = {}
        self._recorded = cache(self._as_recorded)
        self._modelled: dict[object, Pace] = {}
        self._by_share: dict[object, tuple[float, Pace]] = {}
        """The slowdown of communication, and the pace at the usual share."""

    def depends_on_links(self, job: Job) -> bool:
        if job.service is not None or self._training(job):
            return True
        return (
            job.chips > 1 and (self._usual_share if job.comm_share is None else job.comm_share) > 0
        )

    def request(self, job: Job, offered: SliceRequest) -> SliceRequest:
        """What such a job asks for, given what the fabric offers for its size."""
        key = (offered, job.chips, job.shape, job.plan, job.comm_share, job.service)
        if key not in self._requests:
            self._requests[key] = self._choose(job, offered)
        return self._requests[key]

    def pace(self, job: Job, links: Network) -> Pace:
        """The pace of such a job."""
        if job.service is not None:
            if (links, job.service) not in self._modelled:
                self._modelled[links, job.service] = self._of_service(job.service, links)
            return self._modelled[links, job.service]
        if both := self._training(job):
            if (key := (links, job.plan, job.chips, job.shape)) not in self._modelled:
                self._modelled[key] = self._of_model(job, links, *both)
            return self._modelled[key]
        slowdown, usual = self._by_share.get((links, job.plan, job.shape)) or self._of_share(
            job, links
        )
        return (
            usual if job.comm_share is None else self._mix(job.comm_share, slowdown, usual.stalls)
        )

    def shrunk_pace(self, job: Job, links: Network, full: Network) -> Pace:
        """The pace of each replica on a smaller slice than the job's whole one, which is `full`.

        A replica keeps its plan, so none is searched for. Its traffic feels the new links.
        """
        if not self._training(job):
            return self.pace(job, links) if links.chips > 1 else self.alone
        pace = self.pace(job, full)
        if links.chips == 1:
            return Pace(pace.stretch * (1 - pace.comm_now))
        here, whole = (
            self._here.scaled(each).allreduce / (1 - 1 / each.chips) for each in (links, full)
        )
        comm = pace.comm_now * here / whole
        step = 1 - pace.comm_now + comm
        return Pace(pace.stretch * step, pace.comm_share, comm / step, self._optics.stalls(links))

    def _training(self, job: Job) -> tuple[Training, Training] | None:
        if job.plan and job.plan.model:
            return self._trainings(job.plan, job.chips)
        if self._profiled and job.comm_share is None:
            return self._trainings(None, job.chips)
        return None

    def _as_run(self, plan: JobPlan | None, chips: int) -> tuple[Training, Training] | None:
        both = trainings(self._scenario.training, plan, chips, self._recording.design.chip)
        here, there = self._chips
        return both and (replace(both[0], chip=here), replace(both[1], chip=there))

    def _seconds(self, training: Training | None, achieved: AchievedLinks) -> TimeOn:
        if training:
            return lambda links: step_speed(self._steps, training, links).step_s
        return lambda links: achieved.allreduce_s(links, self._scenario.network.message_bytes)

    def _choose(self, job: Job, offered: SliceRequest) -> SliceRequest:
        """Its quickest groups if they are free, or else those with which a domain does most."""
        both, tight = self._training(job), _tight_chips(job.plan)
        seconds = self._seconds(both[0] if both else None, self._here)
        if served := job.service is not None:
            seconds, tight = lambda links: self.pace(job, links).stretch, job.chips
        any_shape = served or (bool(both) and not job.shape)
        best = self._vacant.quickest(offered, tight, seconds, any_shape)
        costs = {
            way.request.group_chips: self.pace(job, way.links).stretch / way.fill
            for way in self._vacant.groupings(offered, tight)
            if not best.group_chips % way.request.group_chips
        }
        enough = min(costs.values(), default=0) * (1 + WORTH_A_CHANGE)
        least = next((group for group, cost in costs.items() if cost <= enough), best.group_chips)
        return (
            best
            if least == best.group_chips
            else request_of(best.chips, (), least, best.group_chips)
        )

    def _as_recorded(self, size: int | Shape, tight: int, training: Training | None) -> Network:
        empty, request = vacant_for(self._recording, size)
        any_shape = bool(training) and isinstance(size, int)
        seconds = self._seconds(training, self._there)
        return empty.links_of(empty.quickest(request, tight, seconds, any_shape))

    def _of_model(self, job: Job, links: Network, here: Training, there: Training) -> Pace:
        recorded = self._recorded(job.shape or job.chips, _tight_chips(job.plan), there)
        now, then = step_speed(self._steps, here, links), step_speed(self._steps, there, recorded)
        stretch = self._scenario.training.step_scale * now.step_s / then.step_s
        stalls = self._optics.stalls(links) if job.chips > 1 else None
        return Pace(stretch, then.exposed_share, now.exposed_share, stalls)

    def _of_service(self, number: int, links: Network) -> Pace:
        service = self._services(number)
        stretch, share = service.stretch(found := service.on(links)), found.link_share()
        stalls = self._optics.stalls(links) if links.chips > 1 else None
        return Pace(stretch, share * stretch, share, stalls)

    def _of_share(self, job: Job, links: Network) -> tuple[float, Pace]:
        """An all-to-all is among groups of `ep` chips, or else among all."""
        # A slice that is rounded up, or has shrunk, is set against one of its own size.
        size = job.shape if job.shape and job.shape.chips == links.chips else links.chips
        recorded = self._recorded(size, _tight_chips(job.plan), None)
        now_s = self._seconds(None, self._here)(links)
        slowdown = now_s / self._seconds(None, self._there)(recorded)
        stalls = self._optics.stalls(links)
        group = min((job.plan and job.plan.ep) or links.chips, links.chips)
        if share := self._scenario.switching.all_to_all_share:
            there = Optics(self._recording, self._scenario.switching.all_to_all_bytes, "ideal")
            then_s = self._there.all_to_all_s(there.all_to_all_s, recorded, group)
            now_s = self._here.all_to_all_s(self._optics.all_to_all_s, links, group)
            times = now_s / then_s if then_s else 1.0
            slowdown += share * (times - slowdown)
            stalls = self._optics.stalls(links, share / then_s if then_s else 0.0, group)
        known = slowdown, self._mix(self._usual_share, slowdown, stalls)
        self._by_share[links, job.plan, job.shape] = known
        return known

    def _mix(self, comm_share: float, slowdown: float, stalls: Stalls | None) -> Pace:
        """Computing hides none of the communication."""
        computing = self.alone.stretch
        stretch = computing + comm_share * (slowdown - computing)
        return Pace(stretch, comm_share, min(comm_share * slowdown / stretch, 1.0), stalls)


def _tight_chips(plan: JobPlan | None) -> int:
    return plan.tight_chips if plan else 1
