"""The section of a report on what would change the answer of `compare`."""

from collections.abc import Sequence
from dataclasses import replace

from lightloom.report.page.evidence import coded
from lightloom.report.page.parts import (
    CHANGE,
    USD,
    Block,
    Cell,
    Chapter,
    Format,
    PageTable,
    Row,
    Text,
    estimated,
    with_bars,
)
from lightloom.studies import advice
from lightloom.studies.assumptions import Assumption
from lightloom.studies.comparing import Study
from lightloom.studies.paired import Estimate
from lightloom.studies.purchase import MOVES_THE_WORTH
from lightloom.studies.results import Purchase
from lightloom.studies.sensitivity import Case, Sensitivity

_MOVES_THE_GAP = 0.01


def changes(
    purchase: Purchase, done: Study, tried: Sequence[Sensitivity]
) -> tuple[Chapter, PageTable]:
    """The section, and for the download the cases that change too little to be shown in it."""
    what_if, as_set = done.what_if, done.what_if.lead(done.standings.merits)
    cases = [(each.assumption, case) for each in tried for case in each.cases]
    worths = {
        name: usd
        for name, usd in sorted(done.premiums.items(), key=lambda at: at[0] != purchase.leader)
        if any(name in case.worths for _, case in cases)
    }

    def effect(one: tuple[Assumption, Case]) -> tuple[bool, float, float]:
        case = one[1]
        moved = [
            abs(case.worths.get(name, usd).mean - usd.mean) / (abs(usd.mean) or 1.0)
            for name, usd in worths.items()
        ]
        gap = abs(case.lead.mean - as_set.mean) if case.lead and as_set else 0.0
        return what_if.flips(case), gap, max(moved, default=0.0)

    cases.sort(key=effect, reverse=True)
    rows = [Row("As set", [], lines=[f"Here {advice.winner(done.standings.ruling)}."])]
    for assumption, case in cases:
        name = f"{assumption.name[0].upper()}{assumption.name[1:]}"
        note = f"As set: {advice.shown(assumption, assumption.value)}. "
        note += coded(f"--set {assumption.setting}={assumption.spelt(case.value)}")
        flips = what_if.flips(case)
        lines = [advice.change(assumption, case)] if flips else []
        name += f": {advice.shown(assumption, case.value)}"
        rows.append(Row(name, [], note, lines, "changes the answer" * flips))
    header, columns = ["Assumption"], []
    if as_set:
        leader, second = what_if.order[:2]
        header.append(f"{purchase.ranked_by.capitalize()} of `{second}` against `{leader}`")
        columns.append(_column([as_set, *(case.lead for _, case in cases)], CHANGE))
    for rival, usd in worths.items():
        header.append(f"The {purchase.premium_part}'s worth against {coded(rival)}")
        columns.append(_column([usd, *(case.worths.get(rival) for _, case in cases)], USD))
    rows = [replace(row, cells=cells) for row, *cells in zip(rows, *columns, strict=True)]
    method = Text(
        "One assumption at a time is put at an end of its plausible range. Those that change "
        "which design wins come first, and then those that move the gap most. Each such "
        "change is what `compare` gives with the `--set` shown, every design being tuned afresh."
    )
    fine_print = Text(
        "Under each figure is its 95% interval. In each chart the dot is the figure, the bar its "
        "interval and the line zero. Where the answer stands, a price or a speed was tried by "
        "arithmetic. Anything else was replayed on one to four seeds, and its interval takes the "
        "scatter from seed to seed to be as it was measured as set. A blank is a figure that "
        "was not worked out again.",
        small=True,
    )
    shown, slight = rows[:1], list[Row]()
    for row, (flips, gap, worth) in zip(rows[1:], map(effect, cases), strict=True):
        (shown if flips or gap >= _MOVES_THE_GAP or worth > MOVES_THE_WORTH else slight).append(row)
    limits = ["the gap by less than a point"] * bool(as_set)
    limits += ["a worth by a tenth at most"] * bool(worths)
    rest = Text(
        f"Another {len(slight)} of the values tried leave the answer as it is, and move "
        f"{' and '.join(limits)}. The download has each."
    )
    table = PageTable("Assumptions, by effect", header, shown, long=True)
    blocks: list[Block] = [method, fine_print, table, *[rest] * bool(slight)]
    unshown = PageTable("Assumptions that change little", header, slight)
    return Chapter("changes", "What would change the answer", blocks), unshown


def _column(figures: Sequence[Estimate | None], form: Format) -> list[Cell]:
    return with_bars([estimated(each, form) if each else Cell() for each in figures])
