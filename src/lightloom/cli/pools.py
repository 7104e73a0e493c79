"""`lightloom pools`."""

from time import time
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from lightloom.cli.answers import print_answer
from lightloom.cli.options import Json
from lightloom.cli.remote import OPERATORS, Url, when

if TYPE_CHECKING:
    from lightloom.api.operator import LaserPoolList

app = typer.Typer(epilog=OPERATORS)


@app.command("list")
def list_(
    top: Annotated[int, Option(help="How many pools to list.")] = 20,
    url: Url = None,
    json: Json = False,
) -> None:
    """List the laser pools that are least likely to last, and when to restock each."""
    from lightloom.api.operator import list_pools

    print_answer(list_pools(top=top, url=url), _print_pools, json)


@app.command()
def restock(
    server: Annotated[str, Argument(help="Such as r0.s1, or its host name.")],
    laser: Annotated[
        list[int] | None, Option(help="A new laser's number. Default: all failed or worn ones.")
    ] = None,
    url: Url = None,
    json: Json = False,
) -> None:
    """Say that a server's pool has new lasers."""
    from lightloom.api.operator import restock_pool

    print_answer(restock_pool(server, lasers=laser or None, url=url), _print_pools, json)


def _print_pools(result: "LaserPoolList") -> None:
    from lightloom.report.console import print_table, say

    if not result.pools:
        say("No laser pool is driven: name their selectors in devices.selectors.")
        return
    rows = [
        (
            each.host,
            ", ".join(map(str, each.failed)),
            ", ".join(map(str, each.worn)),
            str(each.spare_lasers),
            # Rounded down, as none is certain.
            f"{min(int(1e4 * each.chance_to_last), 9_999) / 100:.2f}%"
            if each.watched_since
            else "never read",
            "now" if (by := each.restock_by or each.next_restock) <= time() else when(by),
        )
        for each in result.pools
    ]
    header = "Host", "Failed", "Worn", "Spare lasers", "Chance to last", "Restock by"
    print_table(header, rows, "lllrrl")
    fit = result.fit
    say(
        f"After {fit.failures:,} failure{'s' * (fit.failures != 1)} in {fit.pool_windows:,.1f} "
        f"pool-windows, p is taken as {fit.p:.2g} and rho as {fit.rho:.2g}."
    )
