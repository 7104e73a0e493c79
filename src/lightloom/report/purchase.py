"""The answer of `compare`, on one screen."""

import math
import re
from collections.abc import Callable, Iterator
from itertools import groupby

from lightloom.report.comparison import describe
from lightloom.report.console import print_table, say
from lightloom.report.page.parts import DURATION, PRICE
from lightloom.studies.advice import part_of
from lightloom.studies.paired import Estimate
from lightloom.studies.results import DesignResult, Placeholder, Purchase
from lightloom.units import format_duration

_SPEED = re.compile(r"[\d.]+ Gb/s")


def print_purchase(result: Purchase) -> None:
    say(result.verdict)
    for _, turns in groupby(result.rests_on, key=lambda each: each.setting):
        say(_resting(list(turns)))
    for sentence in result.assumes:
        say(sentence)
    say()
    print_table(
        ["design", "chips", "capacity in chips", "$ a useful chip-hour", "against the leader"],
        [
            [
                each.name + " *" * bool(each.cannot_win),
                f"{each.chips:,}",
                interval(each.capacity_chips, "{:,.0f}".format),
                interval(each.usd_per_chip_hour, "{:,.3f}".format),
                interval(each.cost_over_leader, lambda times: f"{times - 1:+z,.1%}"),
            ]
            for each in result.designs
        ],
    )
    say()
    for each in result.designs:
        if each.cannot_win:
            say(f"* {each.name} cannot win: {each.cannot_win}.")
    for each in result.designs:
        for sentence in choices_of(each):
            say(sentence)
    if result.premiums:
        say()
        header = [f"{result.premium_for} costs the same as", "with an interposer at, $ a server"]
        rows = [[each.against, interval(each.usd, "{:z,.0f}".format)] for each in result.premiums]
        print_table(header, rows)
        (seller,) = (each for each in result.designs if each.name == result.premium_for)
        say(
            f"Its servers have {seller.chips // seller.hardware.servers} chips. It surely wins "
            "below the low end of a bracket. Below zero, even a free interposer loses."
        )
    say()
    _print_bills(result.designs)
    say()
    _print_waits(result.designs)
    say()
    say(
        f"Measured on {describe(result.input)}, under {result.control} control, on "
        f"{result.seeds} seed{'s' * (result.seeds > 1)}. Capacity is the chip-hours of those jobs "
        "that a design gets through in an hour, with its queue kept full; so the waits show which "
        "sizes it holds back, and not what users would see. In brackets are 95% intervals for "
        "chance alone."
    )


def _resting(turns: list[Placeholder]) -> str:
    setting, value = turns[0].setting, turns[0].value
    show = DURATION if setting == "costs.life" else PRICE
    sides = (
        f"{'Above' if at.changes_at > value else 'Below'} {show(at.changes_at)}: {at.then}."
        for at in turns
    )
    return f"That rests on a placeholder: {setting} is {show(value)}. {' '.join(sides)}"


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


def _print_bills(designs: list[DesignResult]) -> None:
    """A row for each part at each price, and a column of counts for each design."""
    counts: dict[tuple[str, str], dict[str, int]] = {}
    for design in designs:
        for line in design.bill:
            if line.usd_each is None:
                each = "no price"
            else:
                each = (
                    PRICE(line.usd_each) + " ?" * line.placeholder if line.setting else "included"
                )
            notes = _SPEED.findall(line.item)
            if line.item.endswith("for each chip"):
                notes.append("a chip's share")
            row = counts.setdefault((", ".join((part_of(line), *notes)), each), {})
            row[design.name] = row.get(design.name, 0) + line.count
    rows = [
        [*part, *(f"{row[at.name]:,}" if at.name in row else None for at in designs)]
        for part, row in counts.items()
    ]
    millions = (sum(at.count * (at.usd_each or 0.0) for at in each.bill) / 1e6 for each in designs)
    rows.append(["total, $ million", "", *map("{:,.2f}".format, millions)])
    print_table(["bill", "each", *(design.name for design in designs)], rows)
    if settings := {at.setting: None for each in designs for at in each.bill if at.placeholder}:
        say(f"? is a placeholder. Put in your own with --set: {', '.join(settings)}.")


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
