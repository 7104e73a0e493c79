"""The section of a report on what would change the answer of `compare`."""

from collections.abc import Iterator, Sequence

from lightloom.report.page.evidence import coded
from lightloom.report.page.parts import (
    CHANGE,
    COUNT,
    DURATION,
    PRICE,
    USD,
    Block,
    Cell,
    Format,
    Row,
    Section,
    Table,
    Text,
    estimated,
    figure,
    with_bars,
)
from lightloom.studies.advice import change, listed
from lightloom.studies.contest import Contest, Outcome
from lightloom.studies.dossier import Dossier
from lightloom.studies.levers import Lever, Turn
from lightloom.studies.tipping import PLAUSIBLE, SEARCHED, STEP_ERROR
from lightloom.studies.verdict import Ruling

_TITLE = "What would change the answer"


def value_of(lever: Lever, value: float) -> str:
    if value in lever.labels:
        return lever.labels[value]
    match lever.unit:
        case "usd":
            return PRICE(value)
        case "duration":
            return DURATION(value)
        case "share":
            return f"{value:.0%}"
        case "error":
            return f"{abs(value):.1%} {'slower' if value > 0 else 'faster'}"
        case "chips":
            return f"{value:g} chips"
    return f"{value:g}\N{MULTIPLICATION SIGN}"


def turn_line(lever: Lever, turn: Turn, contest: Contest) -> str:
    """Where the verdict changes, and to what."""
    then = change(contest.outcome.ruling, turn.ruling, contest.offer, "`") or "as set again"
    value = value_of(lever, turn.value)
    if lever.unit in ("choice", "chips"):
        return f"With {value}: {then}."
    if lever.replayed:
        return f"{'With' if turn.value in lever.labels else 'At'} {value}: {then}."
    if lever.unit == "error":
        return f"At {value}, and beyond: {then}."
    return f"{'Above' if turn.value > lever.as_set else 'Below'} {value}: {then}."


def changes(dossier: Dossier) -> Section:
    contest = dossier.contest
    if not contest.can_change:
        why = "Nothing was tried: that takes two seeds, and two designs that could be bought."
        return Section("changes", _TITLE, [Text(why)])
    blocks: list[Block] = [
        Text(
            "One assumption is changed at a time, and the verdict is made again by the same rule. "
            "Those that change the answer within their range come first; then they are in order "
            "of how far they move the costs toward another answer."
        ),
        Text(
            f"A price's range is from {1 / PLAUSIBLE:g} to {PLAUSIBLE} times that as set, and a "
            f"change is looked for from nothing to {SEARCHED} times. In each chart the dot is the "
            "figure as set, the bar is how far it moves over the range, and the line is zero. "
            "Simulated cases also move by chance; their intervals follow. "
            "4\N{MULTIPLICATION SIGN} means four times the value as set."
            + " Below $0, even a free interposer is not surely worth having."
            * bool(contest.offer),
            small=True,
        ),
        _ranking(dossier),
    ]
    if dossier.interposer:
        blocks.append(_interposer(dossier.interposer, contest))
    if any(lever.unit == "error" for lever in dossier.levers):
        blocks.append(
            Text(
                "These jobs are timed by a model of a training step. On published runs that it "
                f"was not fitted to, it is typically {STEP_ERROR:.0%} out, and further for "
                "mixtures of experts. An error that all designs share changes nothing. How much "
                "of it differs between designs has not been measured, so the table takes it all "
                "to fall on one.",
                "The error in step time.",
            )
        )
    if any(lever.replayed and lever.cases for lever in dossier.levers):
        note = (
            "Each design keeps the choices that were tuned for the assumptions as set, as it "
            "would once bought. To tune it afresh, run `lightloom compare` with the change."
        )
        blocks += [_cases(dossier), Text(note, small=True)]
    return Section("changes", _TITLE, blocks)


def _margins(contest: Contest) -> list[str]:
    """The headings of what `_figures` gives."""
    names = [coded(name) for name in contest.ranked]
    headings = [f"Extra cost of {names[1]} over {names[0]}"] if contest.outcome.lead else []
    return headings + ["Most to pay for an interposer"] * bool(contest.outcome.premium)


def _figures(outcome: Outcome) -> Iterator[tuple[float, Format]]:
    if outcome.lead:
        yield outcome.lead.mean, CHANGE
    if outcome.premium:
        yield outcome.premium.low, USD


def _ranking(dossier: Dossier) -> Table:
    contest, levers = dossier.contest, dossier.levers
    columns = []
    for place, (as_set, form) in enumerate(_figures(contest.outcome)):
        cells = []
        for lever in levers:
            found = [as_set, *([*_figures(at.outcome)][place][0] for at in lever.cases)]
            low, high = min(found), max(found)
            cell = Cell(form.span(low, high), "", as_set, low, high, form.unit)
            cells.append(cell if lever.cases else Cell("not tried"))
        columns.append(with_bars(cells))
    rows = [
        Row(
            lever.name,
            cells,
            _range(lever),
            list(_lines(lever, contest)),
            "changes the answer" if lever.plausible_turns else "",
        )
        for lever, *cells in zip(levers, *columns, strict=True)
    ]
    return Table("Assumptions, by effect", ["Assumption", *_margins(contest)], rows, long=True)


def _range(lever: Lever) -> str:
    low, high = (value_of(lever, end) for end in lever.span)
    if lever.unit == "error":
        return f"{lever.meaning} The model's measured error is {STEP_ERROR:.1%}."
    as_set = f"As set: {value_of(lever, lever.as_set)}{', a placeholder' * lever.placeholder}."
    words = [] if lever.unit == "times" else [as_set]
    if lever.cases and lever.unit != "choice":
        words.append(f"Range: {low} to {high}.")
    return " ".join([*words, lever.meaning, lever.setting and coded(lever.setting)]).strip()


def _lines(lever: Lever, contest: Contest) -> Iterator[str]:
    outside = [turn for turn in lever.turns if turn not in lever.plausible_turns]
    nearest = {turn.value > lever.as_set: turn for turn in reversed(outside)}.values()
    for turn in (*lever.plausible_turns, *nearest):
        line = turn_line(lever, turn, contest)
        if lever.replayed and lever.unit not in ("choice", "chips"):
            ends = (value_of(lever, end) for end in sorted((turn.held, turn.value)))
            line += f" The change lies between {listed(ends)}."
        yield line if turn in lever.plausible_turns else f"{line} That is outside the range."
    if lever.cases and not lever.turns:
        tried = listed(value_of(lever, case.value) for case in lever.cases)
        yield f"No change found at {tried}." if lever.replayed else "No change found."
    if lever.untried:
        untried = listed(value_of(lever, value) for value in lever.untried)
        yield f"Not tried, for want of time: {untried}. To see it, run `compare` with that change."


def _winner(ruling: Ruling) -> str:
    names = listed(map(coded, ruling.contenders))
    return f"Buy {names}" if ruling.best else f"Too close to call between {names}"


def _interposer(turns: Sequence[Turn], contest: Contest) -> Table:
    rows = []
    for turn, after in zip(turns, [*turns[1:], None], strict=True):
        prices = USD.span(turn.value, after.value) if after else f"{USD(turn.value)} or more"
        rows.append(Row(prices, [Cell(_winner(turn.ruling))]))
    title = f"Once you have a price for the interposer of `{contest.offer}`"
    return Table(title, ["Price, for each server", "Answer"], rows, wordy=True)


def _cases(dossier: Dossier) -> Table:
    contest = dossier.contest

    def row(name: str, outcome: Outcome, seeds: int, note: str) -> Row:
        cells = [estimated(outcome.lead, CHANGE)] if outcome.lead else []
        cells += [figure(outcome.premium.low, USD)] if outcome.premium else []
        return Row(name, [*cells, figure(seeds, COUNT)], note)

    as_set = contest.outcome
    rows = [row("As set", as_set, contest.seeds, f"{_winner(as_set.ruling)}.")]
    for lever in dossier.levers:
        for case in lever.cases if lever.replayed else ():
            then = change(as_set.ruling, case.outcome.ruling, contest.offer, "`")
            note = f"Now {then}." if then else "The same answer."
            if case.unsettled:
                note += (
                    f" Rough, as the queue of {listed(map(coded, case.unsettled))} had not settled."
                )
            name = f"{lever.name}: {value_of(lever, case.value)}"
            rows.append(row(name, case.outcome, case.seeds, note))
    header = ["Case", *_margins(contest), "Seeds"]
    return Table("Each case that was simulated", header, rows, long=True)
