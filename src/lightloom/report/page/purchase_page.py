"""The report of `compare`: the answer, what would change it, and then the evidence."""

from collections import Counter
from collections.abc import Mapping, Sequence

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
    Cell,
    Chapter,
    Page,
    PageTable,
    Row,
    Text,
    estimated,
    figure,
    with_bars,
)
from lightloom.report.purchase import choices_of
from lightloom.scenario.scope import Use
from lightloom.studies.comparing import Study
from lightloom.studies.measures import Gain
from lightloom.studies.results import Purchase
from lightloom.studies.sensitivity import Sensitivity
from lightloom.studies.verdict import side
from lightloom.twin.results import unit_of
from lightloom.twin.summary import size_class


def purchase_page(
    purchase: Purchase,
    done: Study,
    tried: Sequence[Sensitivity],
    gains: Mapping[str, Sequence[Gain]],
    use: Use,
) -> Page:
    ledgers = {coded(name): each.ledger_shares for name, each in done.measured.items()}
    about = Text("Each bar is all the chips that a design buys, with its queue of jobs kept full.")
    setups = [each.setup for each in done.measured.values()]
    tuned = {
        f"{each.name}:{at.setting}" for each in purchase.designs for at in each.choices if at.tuned
    }
    return Page(
        name=purchase.input.jobs,
        sections=[
            answer(purchase, done, tried),
            *([changes(done, tried)] if tried else []),
            _cost(purchase, done),
            Chapter("ledger", "Where the chip time goes", [about, evidence.chip_time(ledgers)]),
            *(_measures(*each) for each in gains.items()),
            _waits(purchase, done),
            *appendix(done.scenario, setups, use, purchase.input, purchase.warnings, tuned),
        ],
        footer=f"The verdict took up to {purchase.seeds} seeds, under {purchase.control} control "
        f"of the optics. This report took {done.ranker.bench.runner.made:,} simulations in all.",
        unshown=[evidence.whole_ledger(ledgers)],
    )


def _cost(purchase: Purchase, done: Study) -> Chapter:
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
        design = done.measured[each.name].setup.design
        flag = "cheapest" if each.name == purchase.best else "cannot win" * bool(each.cannot_win)
        note = "Its interposers are not counted" * design.unpriced
        rows.append(Row(coded(each.name), cells, note, flag=flag))
        bar = [f"It cannot win: {each.cannot_win}."] if each.cannot_win else []
        period = f"Each of {each.seeds} seeds measured {DURATION(each.measured_s)}."
        about.append(
            " ".join([f"{coded(each.name)} is {design.summary}.", *bar, *choices_of(each), period])
        )
    header = ["Design", "Chips bought", "Capacity", "A useful chip-hour", "Against the leader"]
    unit = unit_of(purchase.recorded_on, purchase.recorded_chip)
    meaning = Text(
        "Capacity is the work that a design gets through when there is always more: 3,000 means "
        f"that in an hour it does 3,000 chip-hours of {unit}. The leader is the cheapest design "
        "that may win. Under each figure is its 95% interval, for chance alone."
    )
    blocks: list[Text | PageTable] = [
        meaning,
        PageTable("Cost", header, rows),
        Text("The designs:", points=about),
    ]
    if served := designs[0].services:
        costs = [
            Row(coded(each.name), [estimated(at.interval, FINE_USD) for at in each.services])
            for each in designs
        ]
        header = ["Design", *(at.model for at in served)]
        blocks.insert(2, PageTable("A million output tokens", header, costs))
    blocks += [evidence.bill(done.measured[each.name].setup.design) for each in designs]
    return Chapter("cost", "Cost, and each design's bill", [*blocks, *evidence.terms_in(blocks)])


def _measures(name: str, gains: Sequence[Gain]) -> Chapter:
    mores = with_bars([estimated(each.capacity, CHANGE) for each in gains])
    costs = with_bars([estimated(each.cost, CHANGE) for each in gains])
    lines = (
        "Its effect is too small to tell from chance.",
        "It raises the cost.",
        "It lowers the cost.",
    )
    rows = [
        Row(gain.name, [more, cost], gain.meaning, [lines[side(gain.cost)]])
        for gain, more, cost in zip(gains, mores, costs, strict=True)
    ]
    meaning = Text(
        f"Each row is `{name}` with one of its features, against itself without. "
        "Cost counts any spare servers that repair needs, and interposers only if they have a "
        "price. The measures interact, so their gains do not add up."
    )
    header = ["Measure", "Capacity", "Cost of the work"]
    table = PageTable("With each measure", header, rows)
    return Chapter("measures", "What each measure adds", [meaning, table])


def _waits(purchase: Purchase, done: Study) -> Chapter:
    work = done.ranker.bench.work
    rejected = {
        name: Counter(size_class(job.chips) for job in done.ranker.unrunnable(each.setup))
        for name, each in done.measured.items()
    }
    kept = Counter(size_class(job.chips) for job in work.workload.jobs)
    left_out = Counter(size_class(job.chips) for job in work.left_out)
    rows = []
    for most in sorted(kept | left_out):
        cells = []
        for design in purchase.designs:
            found = next((at for at in design.waits_by_size if at.most_chips == most), None)
            refused = rejected[design.name][most]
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
    return Chapter("waits", "Waits by job size", [meaning, PageTable("Mean wait", header, rows)])
