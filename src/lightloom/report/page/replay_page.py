"""The report of `simulate`: how the trace ran on each fabric. It does not say what to buy."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from lightloom.fabrics import FABRICS
from lightloom.records import Job
from lightloom.report.comparison import describe
from lightloom.report.page import evidence, replay_studies
from lightloom.report.page.appendix import appendix
from lightloom.report.page.evidence import coded
from lightloom.report.page.parts import (
    COUNT,
    DURATION,
    SHARE,
    Block,
    Cell,
    Format,
    Page,
    Plot,
    Row,
    Section,
    Table,
    Text,
    Verbatim,
    figure,
)
from lightloom.scenario import Scenario, most_capable
from lightloom.studies.cost import bill_of
from lightloom.studies.results import Findings
from lightloom.studies.summing_up import SummingUp
from lightloom.twin.results import Run, Spread, Summary
from lightloom.twin.summary import size_class

_CHIP_SECONDS = Format("{:,.0f}".format, "chip-seconds")


def replay_page(
    findings: Findings, words: SummingUp, scenario: Scenario, jobs: Sequence[Job]
) -> Page:
    control, several = most_capable(scenario.run.controls), len(scenario.run.controls) > 1
    runs = [run for run in findings.runs if run.control == control]
    optical = {run.fabric for run in findings.runs if run.layers}
    # Control changes nothing on a fabric with no optics, so that is shown once.
    named = {
        coded(each.fabric) + f", {each.control}" * (several and each.fabric in optical): each
        for each in findings.summary
    }
    ledgers = {name: {"useful": at.goodput.mean, **at.losses} for name, at in named.items()}
    about = Text(
        "Each bar is all the chip time in demand: everything but the time when a chip was free "
        "and no job wanted it."
    )
    bills: list[Block] = [Text("For what the work costs on each, use `lightloom compare`.")]
    bills += [evidence.bill(name, bill_of(scenario, name)) for name in scenario.run.fabrics]
    return Page(
        name=findings.input.jobs,
        sections=[
            _verdict(findings, words, named, scenario),
            replay_studies.assumptions(findings, words),
            Section("cost", "Each fabric's bill", bills),
            *replay_studies.break_even(findings.break_even, control),
            Section("ledger", "Where the chip time went", [about, evidence.chip_time(ledgers)]),
            _use([run for run in runs if run.seed == scenario.run.seed]),
            replay_studies.measures(findings, words, scenario.run.seeds),
            _waits(runs, jobs),
            *appendix(scenario, findings.input, findings.warnings),
        ],
        footer=f"Replays: {len(findings.runs)} for the verdict, and {findings.extra_replays} more "
        "for the measures and assumptions.",
        unshown=[evidence.whole_ledger(ledgers), _replays(findings.runs)],
    )


def _verdict(
    findings: Findings, words: SummingUp, named: dict[str, Summary], scenario: Scenario
) -> Section:
    def spread(found: Spread, form: Format) -> Cell:
        note = "" if found.deviation is None else f"\N{PLUS-MINUS SIGN} {form(found.deviation)}"
        return figure(found.mean, form, note)

    rows = [
        Row(
            name,
            [
                spread(each.goodput, SHARE),
                spread(each.served, SHARE),
                spread(each.mean_wait_s, DURATION),
                spread(each.p99_wait_s, DURATION),
                figure(each.unfinished_jobs, COUNT),
                figure(each.chips, COUNT),
            ],
            FABRICS[each.fabric].summary,
        )
        for name, each in named.items()
    ]
    seeds, control = scenario.run.seeds, most_capable(scenario.run.controls)
    title = f"Mean and standard deviation over {seeds} seeds" if seeds > 1 else "One seed"
    header = [
        "Fabric",
        "Goodput",
        "Served",
        "Mean wait",
        "1 in 100 waits over",
        "Jobs not done",
        "Chips",
    ]
    optics = "taken to be perfect" if control == "ideal" else f"under {control} control"
    blocks: list[Text | Table] = [
        Text(
            "A replay shows how a trace would have run. `lightloom compare` ranks designs by cost.",
            "This page does not say what to buy.",
        ),
        Table(title, header, rows),
        Text(
            f"Optics are {optics}. Nothing here was measured on optical hardware.",
            points=words.points + ["Read the warnings near the end."] * bool(findings.warnings),
        ),
    ]
    source = Text(Verbatim(f"Simulated on {describe(findings.input)}."), small=True)
    return Section("verdict", words.headline, [*blocks, *evidence.terms_in(blocks), source])


def _use(runs: Sequence[Run]) -> Section:
    longest_s = max(run.makespan_s for run in runs) or 1.0
    chips = max(run.chips for run in runs)
    queue = max(max(run.use.queued_chips, default=0) for run in runs) or 1.0

    def plot(run: Run, what: str, values: Sequence[float], top: float) -> Plot:
        steps = [
            (min(number * run.use.bin_s, run.makespan_s) / longest_s, value / top)
            for number, value in enumerate(values, 1)
        ]
        return Plot(f"`{run.fabric}`: {what}", f"{top:,.0f} chips", DURATION(longest_s), steps)

    blocks: list[Block] = [Text("From the first job's submission, under the first seed.")]
    blocks += [
        [
            plot(run, "chips held by jobs", run.use.busy_chips, chips),
            plot(run, "chips that waiting jobs ask for", run.use.queued_chips, queue),
        ]
        for run in runs
    ]
    return Section("use", "Use over time", blocks)


def _waits(runs: Sequence[Run], jobs: Sequence[Job]) -> Section:
    """Every job that is not rejected has a wait, so the rest of its class were."""
    fabrics = list(dict.fromkeys(run.fabric for run in runs))
    means, tails = [], []
    for most, count in sorted(Counter(size_class(job.chips) for job in jobs).items()):
        mean_cells, tail_cells = [], []
        for fabric in fabrics:
            sizes = (at for run in runs if run.fabric == fabric for at in run.waits_by_size)
            if not (found := [at for at in sizes if at.most_chips == most]):
                mean_cells.append(Cell("rejected", f"all {count:,}"))
                tail_cells.append(Cell("rejected"))
                continue
            queued = found[0].jobs
            note = f"{queued:,} jobs" + f", {count - queued:,} rejected" * (queued < count)
            mean_cells.append(figure(fmean(at.wait_s.mean for at in found), DURATION, note))
            tail_cells.append(figure(fmean(at.wait_s.p99 for at in found), DURATION))
        name = evidence.sizes(most // 2 + 1, most)
        means.append(Row(name, mean_cells, f"{count:,} in the trace"))
        tails.append(Row(name, tail_cells))
    meaning = Text(
        "The overall mean can hide a fabric that lets small jobs through by holding large ones "
        "up. A job that was given up counts with the time that it waited. A fabric rejects those "
        "that it can never place."
    )
    header = ["Job size", *map(coded, fabrics)]
    tables = [Table("Mean wait", header, means), Table("1 in 100 waits over", header, tails)]
    return Section("waits", "Waits by job size", [meaning, *tables])


def _replays(runs: Sequence[Run]) -> Table:
    rows = [
        Row(
            f"{run.fabric}, {run.control}, seed {run.seed}",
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
    return Table("Each replay", ["Replay", *figures], rows)
