"""The answer of `compare`, on one screen."""

import math
from collections.abc import Callable, Iterator
from dataclasses import fields, replace

from lightloom.report.comparison import describe
from lightloom.report.console import print_table, say
from lightloom.report.designs import print_bills
from lightloom.scenario.costs import HourlyCost
from lightloom.studies import advice
from lightloom.studies.paired import Estimate
from lightloom.studies.results import DesignResult, Purchase
from lightloom.studies.worth import UNLISTED
from lightloom.twin.results import unit_of
from lightloom.units import format_duration


def print_purchase(result: Purchase) -> None:
    say(result.verdict)
    for condition in result.conditions:
        say(f"- {condition.words} Try --set {condition.set}")
    if result.rent and result.seeds > 1:
        say(advice.renting(result.rent, result.leader))
    for sentence in (*on_worth(result), *result.assumes):
        say(sentence)
    say()
    header = ["design", "chips", "$ million", "MW", "capacity in chips", "$ a useful chip-hour"]
    print_table(
        [*header, f"{result.ranked_by} against {result.leader}"],
        [
            [
                each.name + " *" * bool(each.cannot_win),
                f"{each.chips:,}",
                f"{each.usd / 1e6:,.2f}",
                f"{each.megawatts:,.2f}",
                interval(each.capacity_chips, "{:,.0f}".format),
                interval(each.usd_per_chip_hour, "{:,.3f}".format),
                interval(advice.gap(each, result.ranked_by == "capacity"), "{:+z,.1%}".format),
            ]
            for each in result.designs
        ],
    )
    if served := result.designs[0].services:
        say()
        costs = [
            [each.name, *(interval(at.interval, "{:,.3f}".format) for at in each.services)]
            for each in result.designs
        ]
        print_table(["$ a million output tokens", *(at.model for at in served)], costs)
    say()
    for each in result.designs:
        if each.cannot_win:
            say(f"* {each.name} cannot win: {each.cannot_win}.")
    for each in result.designs:
        for sentence in choices_of(each):
            say(sentence)
    if result.premium_part and result.premiums:
        part = UNLISTED[result.premium_part]
        say()
        header = [f"{result.premium_for} costs the same as", f"with {part.a_name} at, $ {part.per}"]
        rows = [[each.against, interval(each.usd, "{:z,.0f}".format)] for each in result.premiums]
        print_table(header, rows)
        say("It surely wins below the low end of a bracket. Below zero, it loses even if free.")
    say()
    print_bills({each.name: each.bill for each in result.designs})
    say()
    print_table(["$ an hour, for each chip", *(at.name for at in result.designs)], hourly(result))
    say()
    _print_waits(result.designs)
    say()
    say(
        f"Measured on {measured_on(result)}, under {result.control} control, on up to "
        f"{result.seeds} seed{'s' * (result.seeds > 1)}. Capacity is in chips of "
        f"{unit_of(result.recorded_on, result.recorded_chip)}, the machine that recorded the jobs: "
        "its chip-hours that a design gets through in an hour, with the queue kept full. So the "
        "waits show which sizes a design holds back, and not what users would see. In brackets "
        "are 95% intervals for chance alone."
    )


def measured_on(result: Purchase) -> str:
    """The jobs that count, and the faults."""
    given, left = result.input, result.left_out_jobs
    words = describe(replace(given, replayed=given.replayed - left))
    share = f"{result.left_out_share:.1%} of the work"
    jobs = f"{left:,} more job{'s' * (left > 1)}"
    return words + f", leaving out {jobs} as too large ({share})" * bool(left)


def hourly(result: Purchase) -> list[list[str]]:
    """A row for each part of the cost of owning a chip, and a column for each design."""
    return [
        [part, *(f"{getattr(at.usd_per_hour, part) / at.chips:,.3f}" for at in result.designs)]
        for part in (*(each.name for each in fields(HourlyCost)), "total")
    ]


def on_worth(result: Purchase) -> Iterator[str]:
    """An unlisted part's worth against the leader, and against the same design without it."""
    if not (result.premium_for and result.premium_part and result.premiums) or result.seeds == 1:
        return
    (own, *others), seller = result.premiums, result.premium_for
    part = UNLISTED[result.premium_part]
    for each in (*(at for at in others if at.against == result.leader), own):
        opening = f"Against {part.baseline}, " * (each is own)
        sentence = f"{opening}{advice.worth(seller, each.against, each.usd, part)}."
        yield f"{sentence} {advice.worth_rests_on(each)}".strip()
    for design in (at for at in result.designs if at.name != seller):
        if design.unpriced_part and design.most_usd:
            its = UNLISTED[design.unpriced_part]
            yield f"{advice.worth(design.name, result.leader, design.most_usd, its)}."


def choices_of(design: DesignResult) -> Iterator[str]:
    for tuned, words in ((True, "Tuned for"), (False, "Not tuned, as you set them for")):
        if chosen := [at for at in design.choices if at.tuned == tuned]:
            settings = (f"{at.setting} = {str(at.value).lower()}" for at in chosen)
            yield f"{words} {design.name}: {', '.join(settings)}."


def interval(figure: Estimate, show: Callable[[float], str]) -> str:
    mean, low, high = (
        show(each) if math.isfinite(each) else "no limit"
        for each in (figure.mean, figure.low, figure.high)
    )
    return mean if low == high else f"{mean} ({low} to {high})"


def _print_waits(designs: list[DesignResult]) -> None:
    rows: dict[tuple[int, int], dict[str, str]] = {}
    for design in designs:
        for size in design.waits_by_size:
            row = rows.setdefault((size.least_chips, size.most_chips), {})
            row[design.name] = format_duration(size.wait_s.mean)
    print_table(
        ["wait in a full queue, by chips", *(design.name for design in designs)],
        [
            [
                f"{most:,}" if least == most else f"{least:,} to {most:,}",
                *(row.get(design.name) for design in designs),
            ]
            for (least, most), row in sorted(rows.items())
        ],
    )
