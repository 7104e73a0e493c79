"""The sections of the report of `simulate` that took further replays."""

from collections.abc import Sequence

from lightloom.report.comparison import matching_racks, premium_range
from lightloom.report.page.evidence import coded
from lightloom.report.page.parts import (
    CHANGE,
    SHARE,
    USD,
    WATTS,
    Cell,
    Row,
    Section,
    Table,
    Text,
    estimated,
    figure,
    with_bars,
)
from lightloom.studies import paired
from lightloom.studies.results import Findings
from lightloom.studies.summing_up import SummingUp
from lightloom.twin.results import BreakEven


def assumptions(findings: Findings, words: SummingUp) -> Section:
    rows = [
        Row(
            case.name,
            [figure(at.goodput.mean, SHARE, SHARE(at.served.mean)) for at in case.summary],
            f"{words.subject} is now {move}" if move else "",
            flag="changes the answer" * bool(move),
        )
        for case in findings.sensitivity
        for move in [words.moves.get(case.name)]
    ]
    meaning = Text(
        "Each row replays the same jobs with one assumption changed. `comm_share` is the share of "
        "a job's time spent communicating, and the all-to-all share is the part of that in which "
        "every chip sends to every other. A smaller cluster rejects jobs that no longer fit. A "
        "difference counts only if its 95% interval over the seeds excludes zero, so with one "
        "seed none does."
    )
    header = ["Case", *(coded(each.fabric) for each in findings.sensitivity[0].summary)]
    table = Table("Goodput, and under it the work served", header, rows)
    return Section("changes", "What would change these figures", [meaning, table])


def measures(findings: Findings, words: SummingUp, seeds: int) -> Section:
    title = "What each measure adds"
    if not findings.measures:
        why = "None was replayed. They belong to `ocs` and `photonic`."
        return Section("measures", title, [Text(why)])
    gains = []
    for each in findings.measures:
        gain = each.after.goodput - each.before.goodput
        if each.gain_deviation is None:
            gains.append(Cell(CHANGE(gain), "", gain, gain, gain, CHANGE.unit))
        else:
            gains.append(estimated(paired.from_moments(gain, each.gain_deviation, seeds), CHANGE))
    rows = []
    for each, gained in zip(findings.measures, with_bars(gains), strict=True):
        before, after = each.before, each.after
        part = "Part of" if each.in_verdict else "Not part of"
        lines = [
            f"Goodput goes from {SHARE(before.goodput)} to {SHARE(after.goodput)}, and the losses "
            f"that it acts on from {before.loss:.2%} to {after.loss:.2%}. "
            + words.cautions[each.name],
            each.note,
        ]
        cost = Cell("the interposers") if each.usd is None else figure(each.usd, USD)
        note = f"{each.meaning} {part} the figures above; tried under {each.control} control."
        rows.append(Row(each.name, [gained, cost], note, [*filter(None, lines)]))
    meaning = Text(
        f"Each is `{findings.measures[0].fabric}` replayed without the measure and with it. The "
        "measures interact, so their gains do not add up. Any change also reorders the queue, "
        "which moves goodput by chance; with several seeds, a gain has its 95% interval under it."
    )
    table = Table("With each measure", ["Measure", "Gain in goodput", "Its hardware"], rows)
    return Section("measures", title, [meaning, table])


def break_even(answers: Sequence[BreakEven], control: str) -> list[Section]:
    rows = [
        Row(
            coded(match.fabric),
            [
                Cell(premium_range(match, lambda premium: USD(round(premium.usd, -2)))),
                Cell(premium_range(match, lambda premium: WATTS(premium.watts))),
                Cell(matching_racks(match), f"for {answer.photonic.racks} of `photonic`"),
            ],
            f"`comm_share` {answer.comm_share:g}",
        )
        for answer in answers
        for match in answer.baselines
    ]
    meaning = Text(
        "Each other fabric is given the racks that get through as much work as `photonic`, with "
        f"the queue kept full, under {control} control. The dollars and watts are how much more "
        "than a plain server each `photonic` server may then cost and draw. Racks come whole, so "
        "both neighbouring counts are priced. Below zero, it must cost less than a plain one."
    )
    table = Table("Break-even", ["Against", "Dollars", "Watts", "Its racks"], rows)
    return [Section("break-even", "Break-even", [meaning, table])] if rows else []
