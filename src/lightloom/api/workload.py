"""Gathering the jobs and faults that a scenario names."""

from dataclasses import dataclass
from math import prod
from os import PathLike, fspath

from lightloom.api.skipped import left_out
from lightloom.errors import InputError
from lightloom.formats.cells import shown
from lightloom.formats.faults import FAULT_COLUMNS, read_faults
from lightloom.formats.jobs import JOB_COLUMNS, read_jobs
from lightloom.formats.table import ReadOptions, Source, check_columns
from lightloom.records import FaultTrace, JobTrace
from lightloom.scenario import Scenario
from lightloom.seeds import stream
from lightloom.twin.model_timing import check_models
from lightloom.twin.replay import Workload
from lightloom.twin.results import SYNTHETIC_LLM, Inputs
from lightloom.twin.synthetic import llm_jobs, random_faults, synthetic_jobs
from lightloom.units import format_duration


@dataclass(frozen=True, slots=True)
class LoadedWorkload:
    """A workload, where it came from, and what its user should know of it."""

    workload: Workload
    inputs: Inputs
    warnings: list[str]


def load_workload(
    scenario: Scenario, jobs: Source | None = None, faults: Source | None = None, llm: bool = False
) -> LoadedWorkload:
    """Read or generate the traces. `jobs` and `faults` take the place of the scenario's files.

    Synthetic jobs have TPU v4's sizes, or with `llm`, an LLM cluster's.
    """
    jobs = scenario.jobs.file if jobs is None else jobs
    faults = scenario.faults.file if faults is None else faults
    if faults is None:
        faults = "synthetic" if jobs is None else "none"
    tables = scenario.tables
    options = ReadOptions(tables.columns, tables.date_format, tables.decimal)
    check_columns(options, JOB_COLUMNS, FAULT_COLUMNS)
    warnings: list[str] = []
    fault_trace = _faults(scenario, faults, options, warnings)
    job_trace = _jobs(scenario, jobs, options, warnings, llm)
    warnings += check_models(scenario.training, job_trace.jobs)
    inputs = Inputs(
        replayed=len(job_trace.jobs),
        skipped=sum(job_trace.skipped.values()),
        skipped_reasons=job_trace.skipped,
        jobs=SYNTHETIC_LLM if llm and jobs is None else _name(jobs),
        faults=_name(faults),
    )
    return LoadedWorkload(Workload(job_trace.jobs, fault_trace), inputs, warnings)


def _jobs(
    scenario: Scenario, source: Source | None, options: ReadOptions, warnings: list[str], llm: bool
) -> JobTrace:
    if source is None:
        if scenario.jobs.size_scale != 1:
            raise InputError("--size-scale scales the jobs of a file: pass --jobs, or leave it out")
        cluster = scenario.cluster
        pod_chips = cluster.racks * prod(cluster.rack_shape)
        return (llm_jobs if llm else synthetic_jobs)(scenario.synthetic, pod_chips, cluster.pods)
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
    if isinstance(source, str) and source.lower() in ("none", "synthetic"):
        if population:
            warnings.append("--population has no effect without a fault trace")
        if source.lower() == "none":
            return None
        settings = scenario.synthetic
        random = stream(settings.seed, "synthetic faults")
        return random_faults(settings.server_rate_per_day, settings.server_repair, random)
    trace = read_faults(source, options, population, scenario.faults.repair)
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
