"""Gathering the designs, jobs and faults that a command's options and scenario name."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike, fspath
from typing import Any

from lightloom.api.skipped import left_out
from lightloom.errors import InputError
from lightloom.formats.cells import shown
from lightloom.formats.faults import FAULT_COLUMNS, read_faults
from lightloom.formats.jobs import JOB_COLUMNS, read_jobs
from lightloom.formats.serving_runs import read_requests
from lightloom.formats.table import ReadOptions, Source, check_columns
from lightloom.records import FaultTrace, Job, JobHistory, JobTrace
from lightloom.scenario import Control, Scenario
from lightloom.scenario.inference import DeclaredService
from lightloom.scenario.scope import LIVE, Command, Use, matches
from lightloom.scenario.setups import IDEAL, Setup, set_up
from lightloom.seeds import stream
from lightloom.slices.spares import RecordedFaults
from lightloom.twin.results import SYNTHETIC_LLM, Inputs
from lightloom.twin.services import REPLICA_LIFE_S, ServiceTiming
from lightloom.twin.steps import check_models, is_modelled
from lightloom.twin.synthetic import llm_jobs, random_faults, synthetic_jobs
from lightloom.twin.vacant import vacant
from lightloom.twin.workload import Workload
from lightloom.units import format_duration

_MADE_UP = ("none", "synthetic")
_SERVICES = "the services"
_SERVED_CHIP_S = 4_096 * REPLICA_LIFE_S
"""The work that is shuffled again and again, where there are only services."""


@dataclass(frozen=True, slots=True)
class LoadedWorkload:
    """A workload, where it came from, and what its user should know of it."""

    workload: Workload
    inputs: Inputs
    warnings: list[str]
    history: JobHistory | None
    workload_for: Callable[[Scenario, Sequence[Setup]], Workload]
    """That for designs of other sizes, with no file read again."""

    def use(self, command: Command, scenario: Scenario, controls: Collection[Control]) -> Use:
        jobs = [job for job in self.workload.jobs if job.service is None]
        modelled = {is_modelled(scenario, job) for job in jobs}
        # A job whose model is not known is timed by its share too.
        by_share = False in modelled or any(job.plan for job in jobs)
        job_file = self.inputs.jobs not in ("synthetic", SYNTHETIC_LLM, _SERVICES)
        return Use(command, controls, job_file, self.inputs.faults, by_share, True in modelled)


def has_job_file(scenario: Scenario, options: Mapping[str, Any]) -> bool:
    return options.get("jobs") is not None or scenario.jobs.file is not None


def for_replays(scenario: Scenario, options: Mapping[str, Any], compares: bool = False) -> Scenario:
    """With the defaults that depend on the command and its files, and no tenants or logins.

    A comparison is of machines as they would run, where a replay shows only what it is given.
    """
    defaults: dict[str, object] = {"faults.file": "synthetic"}
    if compares:
        defaults |= {"jobs.span_pods": True, "faults.links": True}
    if not has_job_file(scenario, options):
        defaults["jobs.profile"] = "llm" if compares else None
    elif not compares:
        defaults["faults.file"] = "none"
    changes = {key: value for key, value in defaults.items() if not scenario.is_set(key)}
    if (faults := options.get("faults")) is not None:
        is_word = isinstance(faults, str) and faults.lower() in _MADE_UP
        changes["faults.file"] = faults.lower() if is_word else None
    if served := scenario.inference.services:
        if not compares:
            raise InputError(
                "a replay has no place for [[services]], which are a share of the work in "
                "`compare`: use that, or pass --set inference.services=[]"
            )
        changes["inference.services"] = [_logged(scenario, each) for each in served]
    return scenario.changed(changes).keeping(lambda key: not matches(key, LIVE))


def _logged(scenario: Scenario, service: DeclaredService) -> DeclaredService:
    """With its log's lengths in place of the log."""
    if service.requests is None:
        return service
    lengths, _ = read_requests(service.requests, ReadOptions(decimal=scenario.tables.decimal))
    return service.model_copy(update={"requests": None, **lengths._asdict()})


def names_of(designs: str | Sequence[str] | None) -> tuple[str, ...]:
    """A path keeps its letter case and its spaces."""
    given = designs.split(",") if isinstance(designs, str) else map(str, designs or ())
    return tuple(filter(None, map(str.strip, given)))


def replayed_names(scenario: Scenario, options: Mapping[str, Any]) -> tuple[str, ...]:
    """`--design`, with the fabrics if those were asked for too, or if it names none."""
    names = names_of(options.get("designs"))
    asked = options.get("fabrics") or "run.fabrics" in (options.get("settings") or ())
    return (*scenario.run.fabrics, *names) if asked or not names else names


def load_workload(
    scenario: Scenario,
    setups: Sequence[Setup],
    recording: Setup,
    options: Mapping[str, Any],
    llm: bool = False,
) -> LoadedWorkload:
    """Read or generate the traces. Those among `options` take the place of the scenario's files.

    Synthetic jobs have TPU v4's sizes, or with `llm`, an LLM cluster's.
    """
    jobs = scenario.jobs.file if options.get("jobs") is None else options["jobs"]
    faults = scenario.faults.file or options["faults"]
    tables = scenario.tables
    reading = ReadOptions(tables.columns, tables.date_format, tables.decimal)
    check_columns(reading, JOB_COLUMNS, FAULT_COLUMNS)
    warnings: list[str] = []
    trace = _faults(scenario, faults, reading, warnings)
    only_services = scenario.inference.is_all_the_work
    if only_services and jobs is not None:
        raise InputError("the services' shares add up to 1, and leave --jobs none: lower them")
    read = None if jobs is None else _read_jobs(scenario, jobs, reading, warnings)

    def workload_for(other: Scenario, sized: Sequence[Setup]) -> Workload:
        own = [] if only_services else (read or _synthetic_jobs(other, sized, llm)).jobs
        return Workload(_replicas(other, sized, recording, own) + own, recording, trace)

    job_trace = read or JobTrace([])
    for training in {each.scenario.training for each in setups}:
        unknown = check_models(training, job_trace.jobs, recording.design.chip)
    workload = workload_for(scenario, setups)
    made_up = _SERVICES if only_services else SYNTHETIC_LLM if llm else "synthetic"
    inputs = Inputs(
        replayed=sum(job.service is None for job in workload.jobs) or len(workload.jobs),
        skipped=sum(job_trace.skipped.values()),
        skipped_reasons=job_trace.skipped,
        jobs=made_up if jobs is None else _name(jobs),
        faults=_name(faults),
        fault_period_s=trace.end_s - trace.start_s if trace else None,
        servers_down_share=RecordedFaults(trace).unavailability if trace else 0.0,
    )
    return LoadedWorkload(workload, inputs, warnings + unknown, job_trace.history, workload_for)


def _replicas(
    scenario: Scenario, setups: Sequence[Setup], recording: Setup, jobs: Sequence[Job]
) -> list[Job]:
    """Each service's share of the work, in the smallest replicas that any design has."""
    if not (shares := [each.share for each in scenario.inference.services]):
        return []
    chip_s = sum(job.chips * job.duration_s for job in jobs)
    whole = chip_s / (1 - sum(shares)) if jobs else _SERVED_CHIP_S
    found: list[Job] = []
    for number, share in enumerate(shares):
        served = (ServiceTiming(setup, recording, number) for setup in setups)
        found += min(served, key=lambda each: each.replica).replicas(share * whole)
    return found


def _synthetic_jobs(scenario: Scenario, setups: Sequence[Setup], llm: bool) -> JobTrace:
    """They are drawn for the smallest design, or for the chips that were asked for."""
    if scenario.jobs.size_scale != 1:
        raise InputError("--size-scale scales the jobs of a file: pass --jobs, or leave it out")
    geometry = vacant(set_up(scenario, IDEAL).design.scale_up).fabric.geometry
    sizes = (scenario.run.chips or geometry.chips, *(at.design.scale_up.chips for at in setups))
    pod_chips = max(min(sizes) // geometry.pods, 1)
    return (llm_jobs if llm else synthetic_jobs)(scenario.synthetic, pod_chips, geometry.pods)


def _read_jobs(
    scenario: Scenario, source: Source, options: ReadOptions, warnings: list[str]
) -> JobTrace:
    by_priority = scenario.queue.order == "priority"
    trace = read_jobs(source, options, scenario.jobs.size_scale, by_priority)
    warnings += left_out(_name(source), trace.skipped) + trace.warnings
    warnings += [
        f"the column {shown(heading)} of {_name(source)} is not used: {reason}"
        for heading, reason in trace.unused.items()
    ]
    return trace


def _faults(
    scenario: Scenario, source: Source, options: ReadOptions, warnings: list[str]
) -> FaultTrace | None:
    population = scenario.faults.population
    if isinstance(source, str) and source in _MADE_UP:
        if population:
            warnings.append("--population has no effect without a fault trace")
        if source == "none":
            return None
        settings = scenario.synthetic
        random = stream(settings.seed, "synthetic faults")
        return random_faults(settings.server_rate_per_day, settings.server_repair, random)
    faults = scenario.faults
    trace = read_faults(
        source, options, population, faults.repair, period_s=faults.period, for_rates=True
    )
    warnings += left_out(_name(source), trace.skipped) + trace.warnings
    if population is None:
        warnings.append(
            f"{_name(source)} is taken to cover only the {trace.population:,} servers that it "
            f"names, over {format_duration(trace.end_s - trace.start_s)}; if others were watched "
            "and never failed, that overstates the fault rate, so pass --population"
        )
    return trace


def _name(source: Source | None) -> str:
    if source is None:
        return "synthetic"
    return fspath(source) if isinstance(source, str | PathLike) else "a data frame"
