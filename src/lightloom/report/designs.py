"""Designs and their parts, as tables."""

from collections.abc import Mapping, Sequence

from lightloom.machine.design import PartKind
from lightloom.report.console import print_table, say
from lightloom.studies.advice import dollars


def price_of_part(part: PartKind) -> str:
    if part.usd is None:
        return "no price"
    return dollars(part.usd) + " ?" * part.placeholder if part.setting else "included"


def print_parts(parts: Sequence[PartKind]) -> None:
    print_table(
        ["part", "count", "each", "watts", "setting", "source of the price"],
        [
            [at.item, f"{at.count:,}", price_of_part(at), f"{at.watts:,.0f}", at.setting, at.source]
            for at in parts
        ],
        align="lrrrll",
    )


def print_bills(bills: Mapping[str, Sequence[PartKind]]) -> None:
    """A row for each part at each price, and a column of counts for each design."""
    counts: dict[tuple[str, str], dict[str, str]] = {}
    for name, parts in bills.items():
        for part in (each for each in parts if each.setting):
            counts.setdefault((part.item, price_of_part(part)), {})[name] = f"{part.count:,}"
    order = list(dict.fromkeys(item for item, _ in counts))
    rows = [
        [*part, *map(counts[part].get, bills)]
        for part in sorted(counts, key=lambda part: order.index(part[0]))
    ]
    totals = (sum(at.count * (at.usd or 0.0) for at in parts) for parts in bills.values())
    rows.append(["total, $ million", "", *(f"{usd / 1e6:,.2f}" for usd in totals)])
    print_table(["bill", "each", *bills], rows)
    say("? is a placeholder. `lightloom designs NAME` gives each price's source and setting.")
