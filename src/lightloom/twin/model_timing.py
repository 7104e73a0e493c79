"""Jobs that are timed by a model: each gets its best plan on its slice, and its best shape.

A recorded run time is taken to be that of the reference design: `switched`, with the reference
chip at its own bandwidth. Elsewhere it is scaled by the ratio of the step times.
"""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache

from lightloom.errors import InputError
from lightloom.fabrics import Fabric
from lightloom.fabrics.interconnect import Interconnect
from lightloom.machine.networks import Switch
from lightloom.machine.shapes import Shape, SliceRequest
from lightloom.machine.state import ClusterState
from lightloom.records import Job, JobPlan
from lightloom.scenario import Scenario
from lightloom.scenario.training import TrainingSettings
from lightloom.timing.plans import MODELLED_CHIPS
from lightloom.timing.runs import whole_split
from lightloom.timing.search import Training, best_plan, plans_of
from lightloom.twin.stalls import Optics
from lightloom.twin.timing import Pace, ShareTiming

_WORTH_A_SHAPE = 0.01
"""A job passes over the first choice of shape or group only to gain this share of a step."""


@dataclass(slots=True)
class _Kind:
    """Jobs with one model, plan and size, and what has been worked out for them."""

    training: Training
    recorded: Training
    request: SliceRequest | None = None
    paces: dict[Interconnect, Pace] = field(default_factory=dict)


class ModelTiming:
    """A job with no model, from its row or from the profile, is timed by its `comm_share`."""

    def __init__(self, scenario: Scenario, fabric: Fabric, optics: Optics) -> None:
        self._settings, self._fabric, self._optics = scenario.training, fabric, optics
        self._network, self._port = scenario.network, scenario.network.port_bytes_per_s
        self._profiled = scenario.jobs.profile == "llm"
        self._shares = ShareTiming(scenario, optics)
        self._kinds: dict[tuple[JobPlan | None, int], _Kind | None] = {}
        self._groups: dict[object, SliceRequest | None] = {}

    def communicates(self, job: Job) -> bool:
        if (kind := self._kind(job)) is None:
            return self._shares.communicates(job)
        # A lone chip has a pace of its own only if it is not the reference chip.
        return job.chips > 1 or kind.training.chip is not kind.recorded.chip

    def request(self, job: Job, offered: SliceRequest) -> SliceRequest:
        if job.chips > self._fabric.geometry.server_chips and (
            grouped := self._grouped(job, offered)
        ):
            return grouped
        if job.shape or (kind := self._kind(job)) is None:
            return offered
        kind.request = kind.request or self._by_speed(kind.training, offered)
        return kind.request

    def pace(self, job: Job, links: Interconnect) -> Pace:
        if (kind := self._kind(job)) is None:
            return self._shares.pace(job, links)
        if (pace := kind.paces.get(links)) is None:
            here = best_plan(kind.training, links.network(self._port))
            there = best_plan(
                kind.recorded, Switch(job.chips, kind.recorded.chip.scale_up_bytes_per_s)
            )
            stalls = self._optics.stalls(links) if job.chips > 1 else None
            pace = Pace(here.step_s / there.step_s, there.exposed_share, here.exposed_share, stalls)
            kind.paces[links] = pace
        return pace

    def shrunk_pace(self, job: Job, links: Interconnect, full: Interconnect) -> Pace:
        """A replica keeps its plan, so none is searched for. Its traffic feels the new links."""
        if self._kind(job) is None:
            return self._shares.shrunk_pace(job, links, full)
        pace, network = self.pace(job, full), self._network
        if links.chips == 1:
            return Pace(pace.stretch * (1 - pace.comm_now))
        allreduce = (network.port_bytes_per_s, network.message_bytes, network.latency)
        comm = pace.comm_now * links.allreduce_slowdown(*allreduce)
        comm /= full.allreduce_slowdown(*allreduce)
        step = 1 - pace.comm_now + comm
        return Pace(pace.stretch * step, pace.comm_share, comm / step, self._optics.stalls(links))

    def _kind(self, job: Job) -> _Kind | None:
        plan = job.plan if job.plan and job.plan.model else None
        if not (plan or (self._profiled and job.comm_share is None)):
            return None
        if (key := (plan, job.chips)) not in self._kinds:
            found = trainings(self._settings, *key)
            self._kinds[key] = _Kind(*found) if found else None
        return self._kinds[key]

    def _by_speed(self, training: Training, offered: SliceRequest) -> SliceRequest:
        """The same request, with its quickest shape first. The others remain, should none fit."""
        if len(choices := slice_choices(self._fabric, offered)) < 2:
            return offered
        steps_s = {
            shape: best_plan(training, links.network(self._port)).step_s
            for shape, links in choices.items()
        }
        enough_s = min(steps_s.values()) * (1 + _WORTH_A_SHAPE)
        first = next(shape for shape, step_s in steps_s.items() if step_s <= enough_s)
        assert first
        return offered.preferring(first)

    def _grouped(self, job: Job, offered: SliceRequest) -> SliceRequest | None:
        """The groups with which a domain does most work, of those that keep the job's own whole."""
        if (key := (offered, job.chips, job.plan, job.comm_share)) not in self._groups:
            ways = self._fabric.groupings(offered)
            tight = job.plan.tight_chips if job.plan else 1
            ways = [way for way in ways if not way.request.group_chips % tight] or ways
            costs = {way.request: self.pace(job, way.links).stretch / way.fill for way in ways}
            enough = min(costs.values(), default=0) * (1 + _WORTH_A_SHAPE)
            self._groups[key] = next((way for way, cost in costs.items() if cost <= enough), None)
        return self._groups[key]


def slice_choices(fabric: Fabric, request: SliceRequest) -> dict[Shape | None, Interconnect]:
    """The links of each shape of a request on an empty cluster, and then of their twisted forms."""
    shapes: list[Shape | None] = list(request.shapes) or [None]
    for shape in request.shapes:
        with suppress(InputError):
            shapes.append(Shape.parse(f"{shape}-twisted"))
    empty, choices = ClusterState(fabric.geometry), {}
    for each in shapes:
        exact = request if each is None else fabric.request_for(each)
        if exact and (placement := fabric.place(empty, exact)):
            choices[each] = fabric.interconnect(placement)
    return choices


@lru_cache(maxsize=4096)
def trainings(
    settings: TrainingSettings, plan: JobPlan | None, chips: int
) -> tuple[Training, Training] | None:
    """A job's training here and as recorded; with no `plan`, the profile's. None if it has none."""
    recorded = settings.as_recorded()
    MODELLED_CHIPS.check(chips, "--jobs")
    if plan is None:
        names = [rung.model for rung in settings.profile_models if rung.chips <= chips]
        for name in reversed(names):
            if plans_of(recorded.job(settings.find_model(name), chips)).fitting:
                return trainings(settings, JobPlan(name), chips)
        return None
    try:
        model = settings.find_model(plan.model)
    except InputError:
        return None
    try:
        split = whole_split(model, chips, *plan[1:])
    except InputError as error:
        raise InputError(f"a job of {plan.model} on {chips:,} chips: {error}") from None
    fixed = split[:4] if any(plan[1:5]) else None
    there = replace(recorded.job(model, chips), fixed=fixed, ep=plan.ep or None)
    here = there
    if settings != recorded:
        here = replace(there, chip=settings.job(model, chips).chip)
    for training in (here, there):
        plans_of(training).require_fit(plan.model)
    return here, there


def check_models(settings: TrainingSettings, jobs: Iterable[Job]) -> list[str]:
    """Refuse a job that could not train as it says, and warn of models that are not known."""
    unknown: Counter[str] = Counter()
    for (plan, chips), count in Counter((job.plan, job.chips) for job in jobs if job.plan).items():
        if plan.model and trainings(settings, plan, chips) is None:
            unknown[plan.model] += count
    if not unknown:
        return []
    names = ", ".join(repr(name[:40]) for name, _ in unknown.most_common(3))
    return [
        f"{unknown.total():,} jobs name a model that is not known, such as {names}, so they are "
        "timed by comm_share: use a name of the catalogue, or add it under training.models"
    ]
