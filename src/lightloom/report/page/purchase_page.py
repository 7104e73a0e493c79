"""The report of `compare`: the answer, what would change it, and then the evidence."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from lightloom.report.page import evidence
from lightloom.report.page.answer import answer
from lightloom.report.page.appendix import TUNED, appendix
from lightloom.report.page.changes import changes
from lightloom.report.page.evidence import coded
from lightloom.report.page.fitted import FittedFigures
from lightloom.report.page.parts import (
    CHANGE,
    DURATION,
    FINE_USD,
    SHARE,
    Cell,
    Chapter,
    Page,
    PageTable,
    Row,
    Text,
    Verbatim,
    estimated,
    figure,
    with_bars,
)
from lightloom.report.page.standings import in_order
from lightloom.report.purchase import choices_of
from lightloom.scenario.scope import Use
from lightloom.studies.comparing import Study
from lightloom.studies.measures import Gain
from lightloom.studies.results import Purchase
from lightloom.studies.sensitivity import Sensitivity
from lightloom.studies.verdict import side
from lightloom.twin.summary import size_class

_HOURLY = {
    "hardware": ("Hardware", "Its price, spread over `costs.life`"),
    "interest": ("Interest", "On what is still to be paid"),
    "support": ("Support", "Warranty, spare parts and staff"),
    "facility": ("Facility", "Space, power feeds and cooling plant"),
    "energy": ("Energy", ""),
    "total": ("Total", ""),
}


def purchase_page(
    purchase: Purchase,
    done: Study,
    tried: Sequence[Sensitivity],
    gains: Mapping[str, Sequence[Gain]],
    use: Use,
    fitted: FittedFigures,
) -> Page:
    purchase = replace(purchase, warnings=fitted.without_notes(purchase.warnings))
    names = [each.name for each in in_order(purchase)]
    ledgers = {coded(name): done.measured[name].ledger_shares for name in names}
    about = Text("Each bar is all the chips that a design buys, with its queue of jobs kept full.")
    setups = [each.setup for each in done.measured.values()]
    sources = fitted.sources(done.scenario) | {
        f"{each.name}:{at.setting}": TUNED
        for each in purchase.designs
        for at in each.choices
        if at.tuned
    }
    varied = [changes(purchase, done, tried)] if any(at.cases for at in tried) else []
    return Page(
        name=purchase.input.jobs,
        sections=[
            answer(purchase, done, tried, fitted),
            *(chapter for chapter, _ in varied),
            _cost(purchase, done),
            Chapter("ledger", "Where the chip time goes", [about, evidence.chip_time(ledgers)]),
            *(_measures(*each) for each in gains.items()),
            _waits(purchase, done),
            *appendix(done.scenario, setups, use, purchase.input, purchase.warnings, sources),
        ],
        footer=f"The verdict took up to {purchase.seeds} seeds, under {purchase.control} control. "
        f"This report took {done.ranker.bench.runner.made:,} simulations in all.",
        unshown=[*(slight for _, slight in varied), evidence.whole_ledger(ledgers)],
    )


def _cost(purchase: Purchase, done: Study) -> Chapter:
    designs, about = in_order(purchase), []
    for each in designs:
        bar = [f"It cannot win: {each.cannot_win}."] if each.cannot_win else []
        seeds = f"each of {each.seeds} seeds" if each.seeds > 1 else "one seed"
        period = f"{coded(each.name)} was measured for {DURATION(each.measured_s)} under {seeds}."
        about.append(" ".join([period, *bar, *choices_of(each)]))
    rows = [
        Row(
            name,
            [figure(getattr(at.usd_per_hour, key) / at.chips, FINE_USD) for at in designs],
            note,
        )
        for key, (name, note) in _HOURLY.items()
    ]
    header = ["Cost", *(coded(each.name) for each in designs)]
    blocks: list[Text | PageTable] = [PageTable("An hour of owning one chip", header, rows)]
    if rent := purchase.rent:
        cells = [
            figure(rent.usd_per_chip_hour, FINE_USD),
            figure(rent.usd_per_useful_chip_hour, FINE_USD),
            estimated(rent.wins_below, SHARE),
        ]
        header = ["Rented", "A chip-hour", "A useful chip-hour", "Cheaper below this use"]
        row = Row(coded(rent.design), cells, Verbatim(f"Source: {rent.source}"))
        blocks.append(PageTable(f"Rent, against owning {coded(purchase.leader)}", header, [row]))
    blocks.append(Text("How each was measured:", points=about))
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
        "Cost counts any spare servers that repair needs, and a part with no public price only "
        "if you gave one. The measures interact, so their gains do not add up."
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
        for design in in_order(purchase):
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
    header = ["Job size", *(coded(each.name) for each in in_order(purchase))]
    return Chapter("waits", "Waits by job size", [meaning, PageTable("Mean wait", header, rows)])
