"""The report of `compare`: the answer, what would change it, and then the evidence."""

from collections import Counter

from lightloom.report.page import evidence
from lightloom.report.page.answer import answer
from lightloom.report.page.appendix import appendix
from lightloom.report.page.changes import changes
from lightloom.report.page.evidence import coded
from lightloom.report.page.parts import (
    CHANGE,
    COUNT,
    DURATION,
    FINE_USD,
    USD,
    Cell,
    Page,
    Row,
    Section,
    Table,
    Text,
    estimated,
    figure,
    with_bars,
)
from lightloom.report.purchase import choices_of
from lightloom.scenario import Scenario
from lightloom.studies.dossier import Dossier
from lightloom.studies.results import Purchase
from lightloom.twin.summary import size_class

_NOT_COMPARED = ("run.fabrics", "run.controls", "run.seeds", "cluster.fabric", "jobs.max_wait")
"""Settings that `compare` does not read."""


def purchase_page(purchase: Purchase, dossier: Dossier, scenario: Scenario) -> Page:
    ledgers = {coded(name): ledger for name, ledger in dossier.ledgers.items()}
    about = Text("Each bar is all the chips that a design buys, with its queue of jobs kept full.")
    premiums = [Row(coded(at.against), [estimated(at.usd, USD)]) for at in purchase.premiums]
    return Page(
        name=purchase.input.jobs,
        sections=[
            answer(purchase, dossier),
            changes(dossier),
            _cost(purchase, dossier),
            Section("ledger", "Where the chip time goes", [about, evidence.chip_time(ledgers)]),
            _measures(dossier),
            _waits(purchase, dossier),
            *appendix(scenario, purchase.input, purchase.warnings, _NOT_COMPARED),
        ],
        footer=f"The verdict took {purchase.seeds} seeds, under {purchase.control} control of the "
        f"optics. The rest of this report took {dossier.replays:,} more simulations.",
        unshown=[
            evidence.whole_ledger(ledgers),
            Table("Interposer price at equal cost", ["Against", "For each server"], premiums),
        ],
    )


def _cost(purchase: Purchase, dossier: Dossier) -> Section:
    designs = sorted(
        purchase.designs, key=lambda each: (bool(each.cannot_win), each.usd_per_chip_hour.mean)
    )
    overs = with_bars([estimated(each.cost_over_leader.less(1), CHANGE) for each in designs])
    rows, about = [], []
    for each, over in zip(designs, overs, strict=True):
        cells = [
            figure(each.chips, COUNT),
            estimated(each.capacity_chips, COUNT),
            estimated(each.usd_per_chip_hour, FINE_USD),
            over,
        ]
        design = dossier.contest.entrants[each.name].design
        flag = "buy" if each.name == purchase.best else "cannot win" * bool(each.cannot_win)
        note = "Its interposers are not counted" * design.unpriced
        rows.append(Row(coded(each.name), cells, note, flag=flag))
        bar = [f"It cannot win: {each.cannot_win}."] if each.cannot_win else []
        period = f"Each seed measured {DURATION(each.measured_s)}."
        about.append(
            " ".join([f"{coded(each.name)} is {design.summary}.", *bar, *choices_of(each), period])
        )
    header = ["Design", "Chips bought", "Capacity", "A useful chip-hour", "Against the leader"]
    meaning = Text(
        "Capacity is the work that a design gets through when there is always more: 3,000 means "
        "3,000 chip-hours of your jobs in an hour. The leader is the cheapest design that may "
        "win. Under each figure is its 95% interval, for chance alone."
    )
    blocks: list[Text | Table] = [
        meaning,
        Table("Cost", header, rows),
        Text("The designs:", points=about),
    ]
    blocks += [evidence.bill(each.name, each.bill) for each in designs]
    return Section("cost", "Cost, and each design's bill", [*blocks, *evidence.terms_in(blocks)])


def _measures(dossier: Dossier) -> Section:
    title = "What each measure adds"
    if not dossier.gains:
        why = "None was tried: that takes two seeds, and a design with programmable optics."
        return Section("measures", title, [Text(why)])
    skipped = Cell("not tried")
    mores = with_bars(
        [estimated(at.capacity, CHANGE) if at.capacity else skipped for at in dossier.gains]
    )
    costs = with_bars([estimated(at.cost, CHANGE) if at.cost else skipped for at in dossier.gains])
    rows = []
    for gain, more, cost in zip(dossier.gains, mores, costs, strict=True):
        if gain.cost is None:
            line = "Not tried, for want of time."
        elif gain.sure:
            line = "It lowers the cost." if gain.cost.mean < 0 else "It raises the cost."
        else:
            line = "Its effect is too small to tell from chance."
        rows.append(Row(gain.name, [more, cost], gain.meaning, [line]))
    meaning = Text(
        f"Each row is `{dossier.gains_of}` with one of its features, against itself without. "
        "Cost counts any spare servers that repair needs, and interposers only if they have a "
        "price. The measures interact, so their gains do not add up."
    )
    header = ["Measure", "Capacity", "Cost of the work"]
    return Section("measures", title, [meaning, Table("With each measure", header, rows)])


def _waits(purchase: Purchase, dossier: Dossier) -> Section:
    contest = dossier.contest
    kept = Counter(size_class(job.chips) for job in contest.work.workload.jobs)
    left_out = Counter(size_class(job.chips) for job in dossier.left_out)
    rows = []
    for most in sorted(kept | left_out):
        cells = []
        for design in purchase.designs:
            found = next((at for at in design.waits_by_size if at.most_chips == most), None)
            refused = sum(
                size_class(job.chips) == most for job in contest.entrants[design.name].unrunnable
            )
            notes = [f"{found.jobs:,} jobs"] if found else []
            notes += [f"{refused:,} rejected"] if refused else []
            if found:
                wait = found.wait_s
                figures = (wait.mean, wait.low, wait.high, DURATION.unit)
                cells.append(Cell(DURATION(wait.mean), ", ".join(notes), *figures))
            else:
                cells.append(Cell("none ran" if kept[most] else "left out", ", ".join(notes)))
        note = f"{kept[most] + left_out[most]:,} in the trace"
        note += f", {left_out[most]:,} left out as too large" if left_out[most] else ""
        rows.append(Row(evidence.sizes(most // 2 + 1, most), cells, note))
    meaning = Text(
        "The queue is kept full, so these waits show which sizes a design holds back, and not "
        "what users would see; `lightloom simulate` gives that. Jobs are drawn from the trace "
        "again and again, and counted over all seeds. A design rejects those that it can never "
        "place."
    )
    header = ["Job size", *(coded(each.name) for each in purchase.designs)]
    return Section("waits", "Waits by job size", [meaning, Table("Mean wait", header, rows)])
