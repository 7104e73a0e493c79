"""Designs that are tuned and measured side by side, and the verdict on any figures for them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from lightloom.records import Job
from lightloom.scenario import Control, Scenario
from lightloom.studies import paired, verdict
from lightloom.studies.capacity import Measured, Work, measure, periods_for
from lightloom.studies.cost import BillLine, bill_of
from lightloom.studies.designs import Design
from lightloom.studies.paired import Estimate
from lightloom.studies.results import Choice
from lightloom.studies.runner import Runner
from lightloom.studies.tuning import TUNING_SEEDS, tune
from lightloom.studies.verdict import Ruling
from lightloom.units import HOUR_S, format_duration

LOOKS = (8, 16, 32, 64)
"""The counts of seeds after which a comparison may stop."""

# Stopping when an interval happens to be narrow makes it too narrow, which this makes up for.
_CONFIDENCE_WITH_LOOKS = 0.97
# A gap of many points need not be known to one. By chance alone, equal designs are this many times
# their interval's reach apart about once in a million looks.
_GAP_OVER_REACH = 5


@dataclass(frozen=True, slots=True)
class Figures:
    """All that a verdict takes from one design."""

    capacities: Sequence[float]
    usd_per_hour: float
    life_s: float

    @property
    def merits(self) -> list[float]:
        """Useful chip-hours for a dollar."""
        return [capacity / self.usd_per_hour for capacity in self.capacities]


@dataclass(frozen=True, slots=True)
class Entrant:
    """A design as it was tuned and measured."""

    measured: Measured
    figures: Figures
    choices: list[Choice]
    bill: list[BillLine]
    interposers: int
    unrunnable: Sequence[Job]
    flaw: str | None
    """What is wrong with it on this work, whatever its price."""
    bar: str | None
    """Why it cannot win, if it cannot."""
    effort_s: float
    """The time that was simulated to tune and measure it."""

    @property
    def design(self) -> Design:
        return self.measured.design


@dataclass(frozen=True, slots=True)
class Outcome:
    """A verdict, with the margins by which it holds."""

    ruling: Ruling
    lead: Estimate | None
    """How much more the runner-up costs than the leader, both being those of the contest itself."""
    overtaken: float
    """How much more the contest's leader costs than this verdict's, if that is another design."""
    offer_lead: float | None
    """How much more this verdict's leader costs than the offer with free interposers."""
    premium: Estimate | None
    """The price of an interposer at which those two cost the same."""


class Contest:
    """The entrants after so many seeds, by name."""

    def __init__(
        self, entrants: Mapping[str, Entrant], work: Work, control: Control, confidence: float
    ) -> None:
        self.entrants, self.work = entrants, work
        self.control, self.confidence = control, confidence
        self.figures = {name: each.figures for name, each in entrants.items()}
        self.seeds = len(next(iter(self.figures.values())).capacities)
        self.may_win = [name for name, each in entrants.items() if not each.bar]
        merit = {name: fmean(each.merits) for name, each in self.figures.items()}
        self.ranked = sorted(self.may_win, key=lambda name: -merit[name])
        self.seller = max(
            (name for name, each in entrants.items() if each.interposers),
            key=lambda name: (name == entrants[name].design.fabric, merit[name]),
            default=None,
        )
        """The design whose premiums are given: the built-in one with interposers, or the best."""
        seller = entrants[self.seller] if self.seller else None
        self.offer = self.seller if seller and seller.bar and not seller.flaw else None
        """The seller, if only a price keeps it from winning."""
        self.outcome = self.judge({})

    @property
    def in_play(self) -> list[str]:
        """The designs that the verdict looks at."""
        return [*self.ranked, *filter(None, [self.offer])]

    @property
    def can_change(self) -> bool:
        """Whether there is a verdict, and another that could take its place."""
        return self.seeds > 1 and bool(self.may_win) and len(self.in_play) > 1

    def judge(self, changed: Mapping[str, Figures]) -> Outcome:
        """The verdict if some designs had other figures."""
        figures = self.figures | dict(changed)
        merits = {name: figures[name].merits for name in self.in_play}
        ruling = verdict.rule(merits, self.may_win, self.offer, self.confidence)
        lead = offer_lead = premium = None
        overtaken = 0.0
        if ruling.leader and ruling.leader != self.ranked[0]:
            overtaken = paired.excess(merits[ruling.leader], merits[self.ranked[0]]).mean
        if len(self.ranked) > 1:
            lead = paired.excess(merits[self.ranked[0]], merits[self.ranked[1]], self.confidence)
        if self.offer and ruling.leader:
            offer_lead = paired.excess(merits[self.offer], merits[ruling.leader]).mean
            premium = self.premium(figures[self.offer], figures[ruling.leader])
        return Outcome(ruling, lead, overtaken, offer_lead, premium)

    def premium(self, free: Figures, rival: Figures) -> Estimate:
        """The interposer's price at which the seller, `free` without one, equals a rival."""
        assert self.seller
        usd_each = free.life_s / HOUR_S / self.entrants[self.seller].interposers
        times = paired.ratio(free.capacities, rival.capacities, self.confidence)
        ends = (times.mean, times.low, times.high)
        return Estimate(*((at * rival.usd_per_hour - free.usd_per_hour) * usd_each for at in ends))

    def is_narrow(self, precision: float) -> bool:
        """Whether each gap to the leader, or a lone design's own figure, is known well enough."""
        merits = {name: each.merits for name, each in self.figures.items()}
        leader = self.outcome.ruling.leader or verdict.leader_of(merits)
        if leads := verdict.leads(merits, leader, self.confidence).values():
            return all(
                lead.high - lead.mean <= max(precision, abs(lead.mean) / _GAP_OVER_REACH)
                for lead in leads
            )
        alone = paired.estimate(merits[leader], self.confidence)
        return alone.high - alone.mean <= precision * alone.mean


def hold_contest(
    scenario: Scenario,
    designs: Sequence[Design],
    work: Work,
    control: Control,
    seeds: int | None,
    runner: Runner,
) -> Contest:
    """Measure on `seeds` seeds, or else on more and more until the intervals are narrow."""
    jobs = work.workload.jobs
    periods = periods_for(scenario, jobs, max(design.chips for design in designs))
    few = min(seeds or TUNING_SEEDS, TUNING_SEEDS)
    tuned = []
    for design in designs:
        before_s = runner.full_queue_s
        chosen, choices = tune(design, work.workload, control, periods, few, runner)
        tuning_s = runner.full_queue_s - before_s
        tuned.append((Measured(chosen, periods), choices, _unrunnable(design, jobs), tuning_s))
    confidence = paired.CONFIDENCE if seeds else _CONFIDENCE_WITH_LOOKS
    for count in (seeds,) if seeds else LOOKS:
        runner.stage = f"{count} seed{'s' * (count > 1)}"
        measure([each[0] for each in tuned], work.workload, control, range(count), runner)
        entrants = {each[0].design.name: _entrant(*each) for each in tuned}
        contest = Contest(entrants, work, control, confidence)
        if contest.is_narrow(scenario.compare.precision):
            break
    return contest


def _entrant(
    measured: Measured, choices: list[Choice], unrunnable: Sequence[Job], tuning_s: float
) -> Entrant:
    design, periods = measured.design, measured.periods
    fabric, span_s = design.build(), periods.warmup_s + periods.measured_s
    flaw = bar = _flaw(measured, unrunnable, span_s)
    if fabric.is_ideal:
        bar = "it is an ideal bound, which cannot be bought"
    elif design.unpriced and not flaw:
        bar = "its interposer has no price, and counts as free; set costs.interposer_usd"
    return Entrant(
        measured=measured,
        figures=Figures(measured.capacities, design.usd_per_hour, design.scenario.costs.life),
        choices=choices,
        bill=bill_of(design.scenario, design.fabric),
        interposers=fabric.bill().interposers,
        unrunnable=unrunnable,
        flaw=flaw,
        bar=bar,
        effort_s=tuning_s + span_s * len(measured.seeds),
    )


def _unrunnable(design: Design, jobs: Sequence[Job]) -> list[Job]:
    fabric = design.build()
    sizes = {job.shape or job.chips for job in jobs}
    refused = {size for size in sizes if fabric.request_for(size) is None}
    return [job for job in jobs if (job.shape or job.chips) in refused] if refused else []


def _flaw(measured: Measured, unrunnable: Sequence[Job], span_s: float) -> str | None:
    if unrunnable:
        example = unrunnable[0].shape or f"{unrunnable[0].chips:,} chips"
        return f"it cannot run {len(unrunnable):,} of the jobs, such as one of {example}"
    if measured.drifts:
        period = format_duration(span_s)
        return f"its queue had not settled after {period}, so its capacity is not known"
    return None if any(measured.capacities) else "it gets no work done"
