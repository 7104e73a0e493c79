"""What a million tokens of each service cost on a design."""

from lightloom.records import Job
from lightloom.scenario.setups import Setup
from lightloom.studies.capacity import Bench, chip_s
from lightloom.studies.paired import Estimate
from lightloom.studies.results import ServiceCost
from lightloom.twin.services import ServiceTiming
from lightloom.twin.stalls import Optics
from lightloom.twin.timing import JobTiming
from lightloom.twin.vacant import vacant_for
from lightloom.units import HOUR_S


def service_costs(bench: Bench, setup: Setup, usd_per_chip_hour: Estimate) -> list[ServiceCost]:
    """All work bears the cluster's cost, lost time included, by its time in its best placement."""
    if not (declared := setup.scenario.inference.services):
        return []
    recording, jobs = bench.work.workload.recording, bench.work.sizes_on(setup)
    optics = Optics(setup, setup.scenario.switching.all_to_all_bytes, "ideal")
    timing = JobTiming(setup, recording, optics, bench.runner.steps)

    def stretch(job: Job) -> float:
        if not timing.depends_on_links(job):
            return timing.alone.stretch
        empty, offered = vacant_for(setup, job.shape or job.chips)
        return timing.pace(job, empty.links_of(timing.request(job, offered))).stretch

    mean = sum(stretch(job) * chip_s([job]) for job in jobs) / chip_s(jobs)
    costs = []
    for number, each in enumerate(declared):
        served = ServiceTiming(setup, recording, number)
        millions = served.recorded_tokens_per_chip_s * HOUR_S / 1e6
        usd = usd_per_chip_hour.over(millions * mean / served.stretch(served.best))
        costs.append(ServiceCost(each.model, usd.mean, usd, served.best.worker.chips))
    return costs
