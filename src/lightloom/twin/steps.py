"""What the step model says of a job: which training it is, and how long a step takes."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from lightloom.errors import InputError
from lightloom.machine.chips import Chip
from lightloom.machine.networks import Network, Switch, Tiers, Torus
from lightloom.records import Job, JobPlan
from lightloom.scenario import Scenario
from lightloom.scenario.training import TrainingSettings
from lightloom.timing.plans import MODELLED_CHIPS
from lightloom.timing.runs import whole_split
from lightloom.timing.search import Training, best_plan, plans_of

_TYPICAL_MODEL, _TYPICAL_CHIPS = "llama3-8b", 8
_BOUNDLESS = 1e18


class StepSpeed(NamedTuple):
    step_s: float
    exposed_share: float


StepTable = dict[tuple[Training, Network], StepSpeed]
"""The plan searches made so far. Replays add to it, and pass it on."""


def step_speed(table: StepTable, training: Training, links: Network) -> StepSpeed:
    """Under the best plan for these links."""
    if (key := (training, _as_searched(links, bool(training.model.experts)))) not in table:
        plan = best_plan(*key)
        table[key] = StepSpeed(plan.step_s, plan.exposed_share)
    return table[key]


def _as_searched(links: Network, all_to_all: bool = True) -> Network:
    """Less what no plan depends on. A count of uneven parts is rounded up to a power of two."""
    if isinstance(links, Torus):
        return links._replace(crosses_switch=False, circuit_ends=None)
    if isinstance(links, Tiers):
        spanned = links.spanned and 1 << (links.spanned - 1).bit_length()
        groups = links.core_groups if all_to_all else 1
        return links._replace(
            domain=_as_searched(links.domain), spanned=spanned, core_groups=groups
        )
    return links


@lru_cache(maxsize=256)
def typical_speedup(chip: Chip, recorded: Chip) -> float:
    """How many times as fast one chip trains a typical model as another, memory and links aside."""
    if chip == recorded:
        return 1.0
    settings = TrainingSettings()
    job = settings.job(settings.find_model(_TYPICAL_MODEL), _TYPICAL_CHIPS)
    here_s, there_s = (
        best_plan(
            replace(job, chip=replace(each, memory_gb=_BOUNDLESS)), Switch(job.chips, _BOUNDLESS, 0)
        ).step_s
        for each in (chip, recorded)
    )
    return there_s / here_s


def is_modelled(scenario: Scenario, job: Job) -> bool:
    """Whether the step model times a job, and not its share of time spent communicating."""
    profiled = scenario.jobs.profile == "llm" and job.comm_share is None
    return profiled or bool(job.plan and job.plan.model)


@lru_cache(maxsize=4096)
def trainings(
    settings: TrainingSettings, plan: JobPlan | None, chips: int, recorded: Chip
) -> tuple[Training, Training] | None:
    """A job's training here and as recorded; with no `plan`, the profile's. None if it has none."""
    MODELLED_CHIPS.check(chips, "--jobs")
    if plan is None:
        names = [rung.model for rung in settings.profile_models if rung.chips <= chips]
        for name in reversed(names):
            job = settings.job(settings.find_model(name), chips)
            if plans_of(replace(job, chip=recorded)).fitting:
                return trainings(settings, JobPlan(name), chips, recorded)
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
    here = replace(settings.job(model, chips), fixed=fixed, ep=plan.ep or None)
    there = replace(here, chip=recorded)
    for training in (here, there):
        plans_of(training).require_fit(f"{plan.model}, on {training.chip.name},")
    return here, there


def check_models(settings: TrainingSettings, jobs: Iterable[Job], recorded: Chip) -> list[str]:
    """Refuse a job that could not train as it says, and warn of models that are not known."""
    unknown: Counter[str] = Counter()
    for (plan, chips), count in Counter((job.plan, job.chips) for job in jobs if job.plan).items():
        if plan.model and trainings(settings, plan, chips, recorded) is None:
            unknown[plan.model] += count
    if not unknown:
        return []
    names = ", ".join(repr(name[:40]) for name, _ in unknown.most_common(3))
    return [
        f"{unknown.total():,} jobs name a model that is not known, such as {names}, so they are "
        "timed by comm_share: use a name of the catalogue, or add it under training.models"
    ]
