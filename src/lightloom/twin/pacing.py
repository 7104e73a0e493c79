"""Fitting a job to its slice: its size, its pace and how often it checkpoints."""

from lightloom.fabrics import Fabric
from lightloom.machine.networks import Network
from lightloom.machine.placement import Placement
from lightloom.machine.shapes import SliceRequest
from lightloom.machine.state import ClusterState
from lightloom.records import Job
from lightloom.twin.elastic import Size
from lightloom.twin.fault_rates import FaultRates
from lightloom.twin.job_model import JobModel, Task
from lightloom.twin.timing import JobTiming, Pace


class Pacing:
    """Joins a `JobTiming` and the rates of faults to the `JobModel`."""

    def __init__(
        self, fabric: Fabric, model: JobModel, rates: FaultRates, timing: JobTiming
    ) -> None:
        self._fabric, self._model, self._rates, self._timing = fabric, model, rates, timing
        self._last_links: dict[SliceRequest, Network] = {}
        self._intervals_s: dict[SliceRequest, float] = {}
        """The links and the checkpoint interval of each request's last slice."""
        self._full_links: dict[SliceRequest, Network] = {}
        """The links that an elastic job's whole request gets on an empty cluster."""

    def task(self, job: Job, number: int, offered: SliceRequest) -> Task:
        """A new job, given what the fabric offers for its size."""
        communicates = self._timing.depends_on_links(job)
        request = self._timing.request(job, offered) if communicates else offered
        interval_s = self._intervals_s.get(request) or self._interval_s(request)
        return Task(job, number, request, communicates, interval_s, job.duration_s)

    def resize(self, task: Task, size: Size) -> None:
        """Change what a job asks for, between two stints."""
        if size.request is not task.request:
            task.full_request = task.full_request or task.request
            task.request, task.dropped_chips = size.request, task.job.chips - size.chips
            task.interval_s = self._interval_s(size.request)

    def plan(self, task: Task, placement: Placement | None = None) -> float:
        """How long a job will run on a slice; with none, on one like the last of its size."""
        if placement and self._rates.links_fail:
            task.interval_s = self._interval_s(task.request, self._rates.of_links(placement))
        links = None
        if task.communicates:
            if placement:
                self._last_links[task.request] = self._fabric.network(placement)
            links = self._last_links.get(task.request)
        if task.dropped_chips:
            return self._model.plan(task, self._shrunk_pace(task, links))
        return self._model.plan(
            task, self._timing.pace(task.job, links) if links else self._timing.alone
        )

    def replica_stretch(self, task: Task, placement: Placement) -> float:
        """The `Stretch` of an elastic job."""
        links = self._fabric.network(placement) if task.communicates else None
        return self._replica_pace(task, links).stretch

    def _replica_pace(self, task: Task, links: Network | None) -> Pace:
        if links is None:
            return self._timing.alone
        if (full := task.full_request or task.request) not in self._full_links:
            placement = self._fabric.place(ClusterState(self._fabric.geometry), full)
            self._full_links[full] = self._fabric.network(placement) if placement else links
        return self._timing.shrunk_pace(task.job, links, self._full_links[full])

    def _shrunk_pace(self, task: Task, links: Network | None) -> Pace:
        pace, job = self._replica_pace(task, links), task.job
        slower = job.chips / (job.chips - task.dropped_chips)
        return Pace(pace.stretch * slower, pace.comm_share * slower, pace.comm_now, pace.stalls)

    def _interval_s(self, request: SliceRequest, links_per_s: float = 0.0) -> float:
        faults_per_s = self._rates.of_chips(request.chips) + links_per_s
        interval_s = self._intervals_s[request] = self._model.interval_s(faults_per_s)
        return interval_s
