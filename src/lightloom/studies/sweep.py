"""Replays at every combination of some settings, kept in a folder from which a sweep resumes."""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from importlib.metadata import version
from itertools import product

from lightloom.formats.sweep_folder import SweepFolder
from lightloom.scenario import Scenario
from lightloom.scenario.migration import as_version_1
from lightloom.scenario.scope import replayed_settings
from lightloom.scenario.setups import Setup
from lightloom.scenario.whole import split_setting
from lightloom.studies.runner import Runner, Trial
from lightloom.twin.results import Run
from lightloom.twin.workload import Workload

Cell = str | int | float | bool | None
Row = dict[str, Cell]


@dataclass(frozen=True, slots=True)
class Sweep:
    """One row for each replay, as in the Parquet file. A row that failed has only its `error`."""

    varied: list[str]
    rows: list[Row]
    resumed: int
    failed: int
    results: str
    chart: str | None
    warnings: list[str]


@dataclass(frozen=True, slots=True)
class Point:
    """One replay. `varied` has the settings that tell it from the others."""

    varied: Mapping[str, Cell]
    trial: Trial
    key: str
    former_key: str
    """Its name, and the one that it had in version 1."""


def points_of(
    scenario: Scenario,
    setups: Sequence[Setup],
    workload: Workload,
    digest: str,
    keys: Sequence[str],
) -> Iterator[Point]:
    """The replays of one combination. `digest` is the workload's, and `keys` were varied."""
    by_name = {each.name: each.scenario for each in setups}
    varied = {
        given: _as_cell(by_name.get(names[0] if names else "", scenario).value(key))
        for given in keys
        for names, key in [split_setting(given)]
    }
    recorded, before = _named(workload.recording), as_version_1(scenario)
    for setup in setups:
        named = _named(setup)
        for control, seed in product(scenario.run.controls, setup.scenario.run.each_seed):
            key = _hashed([named, recorded, digest, control, seed])
            former_key = _hashed([before, digest.split()[0], setup.name, control, seed])
            is_plain = not (scenario.of_designs or setup.recipe.settings or scenario.run.chips)
            trial = Trial(setup, workload, control, seed)
            yield Point(varied, trial, key, former_key if is_plain else key)


def fill(
    folder: SweepFolder,
    points: Sequence[Point],
    varied: list[str],
    open_runner: Callable[[int], AbstractContextManager[Runner]],
    force: bool,
    warnings: list[str],
) -> Sweep:
    """Make the points that the folder lacks; with `force`, all. The runner is told how many."""
    figures = {} if force else folder.resume({point.key: point.former_key for point in points})
    resumed = len(figures)
    todo = {point.key: point.trial for point in points if point.key not in figures}
    keys, errors = list(todo), {}
    with open_runner(len(todo)) if todo else nullcontext(Runner()) as runner:
        if force:
            # Old points are dropped only once there is somewhere to make new ones.
            folder.clear()
        for number, outcome in runner.outcomes(list(todo.values())):
            key = keys[number]
            if isinstance(outcome, Run):
                figures[key] = _figures(outcome)
                folder.keep(key, figures[key])
            else:
                errors[key] = str(outcome) or type(outcome).__name__
    rows: list[Row] = [
        {
            **point.varied,
            "design": point.trial.setup.name,
            "fabric": point.trial.setup.design.fabric,
            "control": point.trial.control,
            "seed": point.trial.seed,
        }
        | figures.get(point.key, {})
        | {"error": errors.get(point.key)}
        for point in points
    ]
    folder.write_results(rows)
    if any(each["release"] != version("lightloom") for each in figures.values()):
        warnings.append("some points come from another release: pass --force to redo them all")
    warnings += [f"a replay failed: {error}" for error in errors.values()]
    return Sweep(
        varied=varied,
        rows=rows,
        resumed=resumed,
        failed=len(errors),
        results=str(folder.results),
        chart=str(folder.chart) if figures else None,
        warnings=list(dict.fromkeys(warnings)),
    )


def digest_of(workload: Workload) -> str:
    digest = hashlib.sha256()
    for job in workload.jobs:
        fields = (job.submit_s, job.duration_s, job.chips, str(job.shape), job.comm_share)
        digest.update(repr((*fields, *job.plan) if job.plan else fields).encode())
        if any(policies := (job.priority, job.preemptible, job.min_chips)):
            digest.update(repr(policies).encode())
    if trace := workload.faults:
        watch = (trace.population, trace.start_s, trace.end_s)
        faults = ((at.server, at.start_s, at.end_s, at.chip) for at in trace.faults)
        digest.update(repr((watch, *faults)).encode())
    # Version 1 kept no fault's class and no time limit, so those come after the digest that it had.
    links = [n for n, at in enumerate(trace.faults) if at.kind == "link"] if trace else []
    limits_s = [job.limit_s for job in workload.jobs]
    later = [each for each in (links, limits_s * any(limits_s)) if each]
    return " ".join([digest.hexdigest(), *map(_hashed, later)])


def _named(setup: Setup) -> object:
    """Defaults are left out, so that a setting added by a later release changes no name."""
    usual, given = Scenario(), replayed_settings(setup).items()
    return setup.design.fabric, {key: str(at) for key, at in given if at != usual.value(key)}


def _hashed(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:32]


def _figures(run: Run) -> Row:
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


def _as_cell(value: object) -> Cell:
    """A setting's value as a table holds it."""
    if isinstance(value, Sequence) and not isinstance(value, str):
        return ("x" if all(isinstance(each, int) for each in value) else "+").join(map(str, value))
    return value if isinstance(value, str | int | float | None) else str(value)
