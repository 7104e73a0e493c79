"""`lightloom reproduce`."""

from collections import Counter
from typing import TYPE_CHECKING

import typer

from lightloom.cli.answers import print_answer
from lightloom.cli.options import Json, Seed

if TYPE_CHECKING:
    from lightloom.api.reproduce import Reproduction

app = typer.Typer()


@app.command("reproduce")
def reproduce(seed: Seed = 0, json: Json = False) -> None:
    """Set both papers' figures beside ours."""
    from lightloom.api import reproduce as api

    result = api.reproduce(seed=seed)
    print_answer(result, _print_claims, json)


def _figure(value: float | str | None) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return f"{value:,.0f}" if abs(value) >= 1_000 else f"{value:.4g}"


def _print_claims(result: "Reproduction") -> None:
    from lightloom.report.console import print_table, say

    notes = list(dict.fromkeys(claim.why for claim in result.claims))
    print_table(
        ("source", "claim", "unit", "verdict", "published", "ours", "note"),
        [
            (
                *(claim.source, claim.claim, claim.unit, claim.verdict),
                *(_figure(claim.published), _figure(claim.ours), notes.index(claim.why) + 1),
            )
            for claim in result.claims
        ],
        align="llll",
    )
    say()
    for number, note in enumerate(notes, 1):
        say(f"{number:>2}. {note}")
    say()
    verdicts = Counter(claim.verdict for claim in result.claims)
    say("; ".join(f"{verdict}: {count}" for verdict, count in verdicts.items()).capitalize())
