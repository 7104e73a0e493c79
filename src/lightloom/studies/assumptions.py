"""The assumptions behind a comparison that only a replay can vary, and the values to try."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from statistics import fmean

from lightloom.records import FaultTrace
from lightloom.scenario import Scenario
from lightloom.scenario.faults import PUBLISHED_RATES
from lightloom.studies.contest import Contest
from lightloom.studies.designs import Design
from lightloom.studies.levers import Lever
from lightloom.studies.sensitivity import (
    ALL_TO_ALL_SHARE,
    MORE_LASER_FAILURES,
    more_often,
    other_server_chips,
    synthetic_faults,
)
from lightloom.studies.variants import comm_share_matters, is_modelled
from lightloom.twin.faults import FaultRates
from lightloom.units import DAY_S, format_duration

_FAULTS, _REPAIRS, _RECOVERY, _LINKS = 4.0, 4.0, 5.0, 10.0


@dataclass(frozen=True, slots=True)
class Assumption:
    """A lever, and how to pull it. The first of `values` is the one most worth a replay."""

    lever: Lever
    values: tuple[float, ...]
    settings: Callable[[Scenario, float], Mapping[str, object]] = field(
        default=lambda scenario, value: {}
    )
    """What a value changes in one design's own scenario."""
    faults: Callable[[float], FaultTrace | None] | None = None
    touches: Callable[[Design], bool] = field(default=lambda design: True)
    more_is_worse: bool = True
    """Whether no design gains by a value above the one as set."""
    bounded: bool = True
    """Whether it only changes the time that chips lose, and not how fast they work."""
    minor: bool = False


def assumptions_of(contest: Contest, scenario: Scenario) -> list[Assumption]:
    """Those that can matter to these designs on this work, in the order in which to try them."""
    jobs, faults = list(_jobs(contest, scenario)), _faults(contest, scenario)
    found = [*jobs[:1], *faults, *jobs[1:], *_links(contest, scenario)]
    designs = [contest.entrants[name].design for name in contest.in_play]
    return [
        replace(each, lever=replace(each.lever, replayed=True), values=values)
        for each in found
        if (values := tuple(value for value in each.values if value != each.lever.as_set))
        and any(map(each.touches, designs))
    ]


def _setting(key: str) -> Callable[[Scenario, float], Mapping[str, object]]:
    return lambda _, value: {key: value}


def _jobs(contest: Contest, scenario: Scenario) -> Iterator[Assumption]:
    jobs = [job for job in contest.work.workload.jobs if job.chips > 1]
    share, ends = scenario.jobs.comm_share, scenario.break_even
    if comm_share_matters(scenario, jobs):
        meaning = "The share of a job's run time in which its chips only exchange data."
        yield Assumption(
            Lever("Time spent communicating", "jobs.comm_share", "share", share, meaning),
            (ends.low_comm_share, ends.high_comm_share),
            _setting("jobs.comm_share"),
        )
    if any(job.comm_share is None and not (job.plan and job.plan.model) for job in jobs):
        llm = scenario.jobs.profile == "llm"
        labels = {
            0.0: f"jobs that communicate {share:.0%} of the time",
            1.0: "jobs that train language models",
        }
        meaning = "Training hides most of its communication behind computing."
        yield Assumption(
            Lever("Kind of work", "jobs.profile", "choice", float(llm), meaning, labels),
            (float(not llm),),
            lambda _, value: {"jobs.profile": "llm" if value else "share"},
            more_is_worse=False,
            bounded=llm,
        )
    if not all(is_modelled(scenario, job) for job in jobs):
        key, as_set = "switching.all_to_all_share", scenario.switching.all_to_all_share
        meaning = "As a share of all communication."
        yield Assumption(
            Lever("Traffic from every chip to every other", key, "share", as_set, meaning),
            (0.0 if as_set else ALL_TO_ALL_SHARE,),
            _setting(key),
            more_is_worse=False,
            minor=True,
        )


def _faults(contest: Contest, scenario: Scenario) -> Iterator[Assumption]:
    trace = contest.work.workload.faults
    if not (trace and trace.faults):
        labels = {0.0: "no faults", 1.0: "synthetic faults"}
        yield Assumption(
            Lever("Server faults", "faults.file", "choice", 0.0, "Real servers fail.", labels),
            (1.0,),
            faults=lambda _: synthetic_faults(scenario),
        )
        return
    days = trace.population * (trace.end_s - trace.start_s) / DAY_S / len(trace.faults)
    meaning = f"As set, a server fails once in {days:,.0f} days."
    yield Assumption(
        Lever("How often servers fail", "", "times", 1.0, meaning, {0.0: "no faults"}),
        (_FAULTS, 0.0),
        faults=lambda times: more_often(trace, times) if times else None,
    )
    if repair_s := fmean(fault.end_s - fault.start_s for fault in trace.faults):
        yield Assumption(
            Lever("Mean time to repair a server", "", "duration", repair_s),
            (repair_s * _REPAIRS, repair_s / _REPAIRS),
            faults=lambda mean_s: slower_repairs(trace, mean_s / repair_s),
        )
    recovery = scenario.recovery
    meaning = (
        f"As set, a job takes {format_duration(recovery.checkpoint)} to save its work, and "
        f"{format_duration(recovery.restart)} to start again after a fault."
    )
    keys = "recovery.checkpoint, recovery.restart"
    yield Assumption(
        Lever("Time to save and restart", keys, "times", 1.0, meaning),
        (_RECOVERY, 1 / _RECOVERY),
        lambda own, times: {
            "recovery.checkpoint": own.recovery.checkpoint * times,
            "recovery.restart": own.recovery.restart * times,
            "hot_spares.restart": own.hot_spares.restart * times,
        },
    )
    key, meaning = "faults.server_chips", "The larger they were, the fewer faults a chip has."
    yield Assumption(
        Lever(
            "Size of the fault log's servers", key, "chips", scenario.faults.server_chips, meaning
        ),
        (other_server_chips(scenario),),
        _setting(key),
        more_is_worse=False,
    )


def _links(contest: Contest, scenario: Scenario) -> Iterator[Assumption]:
    trace = contest.work.workload.faults

    def links_fail(design: Design) -> bool:
        return FaultRates(trace, design.scenario.faults, design.build()).links_fail

    def link_rates(own: Scenario, times: float) -> dict[str, object]:
        rates = {at: own.faults.rate_per_day(at, trace is not None) for at in PUBLISHED_RATES}
        return {f"faults.{at}_rate_per_day": min(rate * times, 1.0) for at, rate in rates.items()}

    yield Assumption(
        Lever("How often links and switches fail", "faults.*_rate_per_day", "times", 1.0),
        (_LINKS,),
        link_rates,
        touches=links_fail,
        minor=True,
    )
    if contest.control != "ideal" and scenario.lasers.p:
        yield Assumption(
            Lever("How often lasers fail", "lasers.p", "times", 1.0),
            (MORE_LASER_FAILURES,),
            lambda own, times: {"lasers.p": min(own.lasers.p * times, 1.0)},
            touches=lambda design: design.build().equipment.circuit_switches,
            minor=True,
        )


def slower_repairs(trace: FaultTrace, times: float) -> FaultTrace:
    """The same faults, each taking so many `times` as long to mend."""
    faults = [
        replace(fault, end_s=fault.start_s + (fault.end_s - fault.start_s) * times)
        for fault in trace.faults
    ]
    return replace(trace, faults=faults)
