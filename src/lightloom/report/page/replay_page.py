"""The report of `simulate`: how the trace ran on each design. It does not say what to buy."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from lightloom.records import Job
from lightloom.report.comparison import describe
from lightloom.report.page import evidence
from lightloom.report.page.appendix import appendix
from lightloom.report.page.evidence import coded
from lightloom.report.page.fitted import FittedFigures
from lightloom.report.page.log_check import likeness, log_check
from lightloom.report.page.parts import (
    COUNT,
    DURATION,
    SHARE,
    Block,
    Cell,
    Chapter,
    Format,
    Page,
    PageTable,
    Plot,
    Row,
    Text,
    Verbatim,
    figure,
    wait_cell,
)
from lightloom.report.waits import ShownWait, given_up_share, wait_over, why_given_up
from lightloom.scenario import Scenario, most_capable
from lightloom.scenario.scope import Use
from lightloom.scenario.setups import Setup
from lightloom.studies.replays import subject_of
from lightloom.studies.summing_up import sum_up
from lightloom.twin.results import Comparison, Run, Spread, Summary, unit_of
from lightloom.twin.summary import size_class

_CHIP_SECONDS = Format("{:,.0f}".format, "chip-seconds")
_LOAD = Format("{:.0%}".format, "share")


def replay_page(
    replayed: Comparison,
    scenario: Scenario,
    setups: Sequence[Setup],
    jobs: Sequence[Job],
    use: Use,
    fitted: FittedFigures,
) -> Page:
    replayed = replace(replayed, warnings=fitted.without_notes(replayed.warnings))
    control, several = most_capable(scenario.run.controls), len(scenario.run.controls) > 1
    runs = [run for run in replayed.runs if run.control == control]
    optical = {run.design for run in replayed.runs if run.layers}
    # Control changes nothing on a design with no optics, so that is shown once.
    named = {
        coded(each.design) + f", {each.control}" * (several and each.design in optical): each
        for each in replayed.summary
    }
    ledgers = {name: {"useful": at.goodput.mean, **at.losses} for name, at in named.items()}
    about = Text(
        "Each bar is all the chip time in demand: everything but the time when a chip was free "
        "and no job wanted it."
    )
    return Page(
        name=replayed.input.jobs,
        sections=[
            _verdict(replayed, setups, named, scenario, fitted),
            *([log_check(replayed.recorded)] if replayed.recorded else []),
            Chapter("ledger", "Where the chip time went", [about, evidence.chip_time(ledgers)]),
            _use(list({run.design: run for run in reversed(runs)}.values())[::-1]),
            _waits(runs, jobs),
            *appendix(
                scenario, setups, use, replayed.input, replayed.warnings, fitted.sources(scenario)
            ),
        ],
        footer=f"It took {len(replayed.runs):,} replays.",
        unshown=[evidence.whole_ledger(ledgers), _replays(replayed.runs)],
    )


def _verdict(
    replayed: Comparison,
    setups: Sequence[Setup],
    named: dict[str, Summary],
    scenario: Scenario,
    fitted: FittedFigures,
) -> Chapter:
    summaries, rows = {each.name: each.design.summary for each in setups}, []
    for name, each in named.items():
        own = [at for at in replayed.runs if (at.design, at.control) == (each.design, each.control)]
        cells = [
            figure(each.offered_load, _LOAD),
            _spread(each.goodput, SHARE),
            _spread(each.served, SHARE),
            _wait(wait_over(own, "mean"), each.mean_wait_s),
            _wait(wait_over(own, "p99"), each.p99_wait_s),
            figure(each.unfinished_jobs, COUNT),
        ]
        rows.append(Row(name, cells, f"{each.chips:,} chips: {summaries[each.design]}"))
    seeds, control = scenario.run.seeds, most_capable(scenario.run.controls)
    headline, points = sum_up(replayed, subject_of(setups), control)
    title = f"Mean and standard deviation over {seeds} seeds" if seeds > 1 else "One seed"
    header = [
        "Design",
        "Load",
        "Goodput",
        "Served",
        "Mean wait",
        "1 in 100 waits over",
        "Jobs not done",
    ]
    optics = "taken to be perfect" if control == "ideal" else f"under {control} control"
    blocks: list[Text | PageTable] = [
        Text(
            "A replay shows how a trace would have run. `lightloom compare` ranks designs by cost.",
            "This page does not say what to buy.",
        ),
        *map(Text, why_given_up(replayed.runs)),
        *([likeness(replayed.recorded)] if replayed.recorded else []),
        PageTable(title, header, rows),
        *fitted.blocks(),
        Text(
            f"Optics are {optics}. " * any(each.design.count("spare_laser") for each in setups)
            + "This is a simulation, and not a test of the machines.",
            points=points + ["Read the warnings near the end."] * bool(replayed.warnings),
        ),
    ]
    unit = unit_of(replayed.recorded_on, replayed.recorded_chip)
    given = f"Simulated on {describe(replayed.input)}. Run times are taken to be those of {unit}."
    source = Text(Verbatim(given), small=True)
    return Chapter("verdict", headline, [*blocks, *evidence.terms_in(blocks), source])


def _spread(found: Spread, form: Format) -> Cell:
    note = f"\N{PLUS-MINUS SIGN} {form(found.deviation)}" if found.deviation else ""
    return figure(found.mean, form, note)


def _wait(wait: ShownWait, found: Spread) -> Cell:
    return _spread(found, DURATION) if wait.is_known else wait_cell(wait)


def _use(runs: Sequence[Run]) -> Chapter:
    longest_s = max(run.makespan_s for run in runs) or 1.0
    chips = max(run.chips for run in runs)
    queue = max(max(run.use.queued_chips, default=0) for run in runs) or 1.0

    def plot(run: Run, what: str, values: Sequence[float], top: float) -> Plot:
        steps = [
            (min(number * run.use.bin_s, run.makespan_s) / longest_s, value / top)
            for number, value in enumerate(values, 1)
        ]
        return Plot(f"`{run.design}`: {what}", f"{top:,.0f} chips", DURATION(longest_s), steps)

    blocks: list[Block] = [Text("From the first job's submission, under the first seed.")]
    blocks += [
        [
            plot(run, "chips held by jobs", run.use.busy_chips, chips),
            plot(run, "chips that waiting jobs ask for", run.use.queued_chips, queue),
        ]
        for run in runs
    ]
    return Chapter("use", "Use over time", blocks)


def _waits(runs: Sequence[Run], jobs: Sequence[Job]) -> Chapter:
    """Every job that is not rejected has a wait, so the rest of its class were."""
    designs = list(dict.fromkeys(run.design for run in runs))
    means, tails = [], []
    for most, count in sorted(Counter(size_class(job.chips) for job in jobs).items()):
        mean_cells, tail_cells = [], []
        for design in designs:
            sizes = (at for run in runs if run.design == design for at in run.waits_by_size)
            if not (found := [at for at in sizes if at.most_chips == most]):
                mean_cells.append(Cell("rejected", f"all {count:,}"))
                tail_cells.append(Cell("rejected"))
                continue
            queued = found[0].jobs
            note = f"{queued:,} jobs" + f", {count - queued:,} rejected" * (queued < count)
            lost = max(given_up_share([at]) for at in found)
            mean_s, tail_s = (
                fmean(getattr(at.wait_s, key) for at in found) for key in ("mean", "p99")
            )
            mean_cells.append(wait_cell(ShownWait("mean", mean_s, lost), note))
            tail_cells.append(wait_cell(ShownWait("p99", tail_s, lost)))
        name = evidence.sizes(most // 2 + 1, most)
        means.append(Row(name, mean_cells, f"{count:,} in the trace"))
        tails.append(Row(name, tail_cells))
    meaning = Text(
        "The overall mean can hide a design that lets small jobs through by holding large ones "
        "up. A job that was given up counts with the time that it had waited, which is less than "
        "it needed. A design rejects those that it can never place."
    )
    header = ["Job size", *map(coded, designs)]
    tables = [
        PageTable("Mean wait", header, means),
        PageTable("1 in 100 waits over", header, tails),
    ]
    return Chapter("waits", "Waits by job size", [meaning, *tables])


def _replays(runs: Sequence[Run]) -> PageTable:
    rows = [
        Row(
            f"{run.design}, {run.control}, seed {run.seed}",
            [
                figure(run.goodput, SHARE),
                figure(run.served, SHARE),
                *(figure(at, DURATION) for at in (run.makespan_s, run.wait_s.mean, run.wait_s.p99)),
                *(figure(chip_s, _CHIP_SECONDS) for chip_s in run.ledger_chip_s.values()),
            ],
        )
        for run in runs
    ]
    figures = ["goodput", "served", "makespan", "mean wait", "p99 wait", *runs[0].ledger_chip_s]
    return PageTable("Each replay", ["Replay", *figures], rows)
