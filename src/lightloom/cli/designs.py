"""`lightloom designs`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

import typer

from lightloom.api.options import DesignOptions
from lightloom.cli import options
from lightloom.cli.answers import print_answer

if TYPE_CHECKING:
    from lightloom.api.designs import DesignList

app = typer.Typer()


@app.command("designs")
@options.takes(DesignOptions)
def designs(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME]...", help="Default: all.")
    ] = None,
    *,
    scenario: Annotated[Path | None, typer.Option(help="A scenario file.")] = None,
    json: options.Json = False,
    **chosen: Unpack[DesignOptions],
) -> None:
    """List the layouts and products. With names, list their parts, prices and sources."""
    from lightloom.api.designs import list_designs

    named = [*filter(None, (*(names or ()), chosen.get("designs")))]
    chosen["designs"] = ",".join(map(str, named))
    print_answer(list_designs(scenario, **chosen), _print_each if named else _print_all, json)


def _print_all(result: "DesignList") -> None:
    from lightloom.report.console import print_table, say

    print_table(
        ["design", "kind", "chip", "chips", "$ million", "MW", "what it is"],
        [
            [
                *(at.name, "product" if at.product else "layout", at.chip, f"{at.chips:,}"),
                *(f"{at.usd / 1e6:,.1f}", f"{at.megawatts:,.2f}", at.summary),
            ]
            for at in result.designs
        ],
        align="lllrrrl",
    )
    say()
    say("Layouts share one chip, so that only the network differs. Name a design for its parts.")


def _print_each(result: "DesignList") -> None:
    from lightloom.report.console import say
    from lightloom.report.designs import print_parts

    for at in result.designs:
        say(f"{at.name} is {at.summary}.")
        say(f"{at.chips:,} chips of {at.chip} cost ${at.usd:,.0f}, and draw {at.megawatts:.3g} MW.")
        print_parts(at.parts)
        say()
    say("? is a placeholder. Give your own with --set, for one design as NAME:setting=value.")
