"""The section of a report on what would change the answer of `compare`."""

from collections.abc import Sequence
from dataclasses import replace

from lightloom.report.page.evidence import coded
from lightloom.report.page.parts import (
    CHANGE,
    USD,
    Cell,
    Chapter,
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
from lightloom.studies.sensitivity import Case, Sensitivity
from lightloom.studies.worth import unlisted_of


def changes(done: Study, tried: Sequence[Sensitivity]) -> Chapter:
    what_if, as_set = done.what_if, done.what_if.lead(done.standings.merits)
    worth = next(iter(done.premiums.values()), None)

    def effect(one: tuple[Assumption, Case]) -> tuple[bool, float]:
        lead = one[1].lead
        return what_if.flips(one[1]), abs(lead.mean - as_set.mean) if lead and as_set else 0.0

    rows = [Row("As set", [], lines=[f"Here {advice.winner(done.standings.ruling)}."])]
    figures: list[tuple[Estimate | None, Estimate | None]] = [(as_set, worth)]
    cases = [(each.assumption, case) for each in tried for case in each.cases]
    for assumption, case in sorted(cases, key=effect, reverse=True):
        name = f"{assumption.name[0].upper()}{assumption.name[1:]}"
        note = f"As set: {advice.shown(assumption, assumption.value)}. "
        note += coded(f"--set {assumption.setting}={assumption.spelt(case.value)}")
        flips = what_if.flips(case)
        lines = [advice.change(assumption, case)] if flips else []
        name += f": {advice.shown(assumption, case.value)}"
        rows.append(Row(name, [], note, lines, "changes the answer" * flips))
        figures.append((case.lead, case.worth))
    header, columns = ["Assumption"], []
    if as_set:
        header.append("Extra cost of `{1}` over `{0}`".format(*what_if.order))
        columns.append(with_bars([estimated(at, CHANGE) if at else Cell() for at, _ in figures]))
    if worth and done.seller:
        part = unlisted_of(done.seller.setup.design).a_name.capitalize()
        header.append(f"{part}'s worth against {coded(next(iter(done.premiums)))}")
        columns.append(with_bars([estimated(at, USD) if at else Cell() for _, at in figures]))
    rows = [replace(row, cells=cells) for row, *cells in zip(rows, *columns, strict=True)]
    method = Text(
        "One assumption at a time is put at an end of its plausible range. Those that change "
        "which design is cheapest come first, and then those that move the gap most. Each such "
        "change is what `compare` gives with the `--set` shown, every design being tuned afresh."
    )
    fine_print = Text(
        "Under each figure is its 95% interval. In each chart the dot is the figure, the bar its "
        "interval and the line zero. Where the answer stands, a price or a speed was tried by "
        "arithmetic. Anything else was replayed on one to four seeds, and its interval takes the "
        "scatter from seed to seed to be as it was measured as set.",
        small=True,
    )
    table = PageTable("Assumptions, by effect", header, rows, long=True)
    return Chapter("changes", "What would change the answer", [method, fine_print, table])
