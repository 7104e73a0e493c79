"""`lightloom faults`."""

from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from lightloom.cli.answers import print_answer
from lightloom.cli.options import Json
from lightloom.cli.remote import OPERATORS, Url, when

if TYPE_CHECKING:
    from lightloom.api.operator import FaultList, OutageEnd

app = typer.Typer(epilog=OPERATORS)


@app.command("list")
def list_(url: Url = None, json: Json = False) -> None:
    """List the open faults, and what became of the slices that they hit."""
    from lightloom.api.operator import list_faults

    print_answer(list_faults(url=url), _print_faults, json)


@app.command("open")
def open_(
    part: Annotated[str, Argument(help="A host name, or a part such as r0.s1.c2 or r0.w12.p0.")],
    id: Annotated[str | None, Option(help="A name for the fault. Default: the part's.")] = None,
    url: Url = None,
    json: Json = False,
) -> None:
    """Mark a part down, and repair the slices on it."""
    from lightloom.api.operator import open_fault

    print_answer(open_fault(part, id=id, url=url), _print_faults, json)


@app.command()
def clear(
    id: Annotated[str, Argument(help="The fault's name.")], url: Url = None, json: Json = False
) -> None:
    """End a fault."""
    from lightloom.api.operator import clear_fault

    print_answer(clear_fault(id, url=url), _print_end, json)


def _print_faults(result: "FaultList") -> None:
    from lightloom.report.console import say

    for fault in result.faults:
        part = f"{fault.kind} {fault.part}" + (f" ({fault.host})" if fault.host else "")
        reason = f" {fault.reason}." if fault.reason else ""
        say(f"Fault {fault.id}: {part} is down since {when(fault.since)}.{reason}")
        for hit in fault.hits:
            swap = f", with {', '.join(hit.joined)} in place of {', '.join(hit.left)}"
            fate = "deleted" if hit.action == "released" else hit.action
            say(f"  {hit.tenant}/{hit.name} is {fate}{swap if hit.joined else ''}.")
    if not result.faults:
        say("There are no open faults.")


def _print_end(result: "OutageEnd") -> None:
    from lightloom.report.console import say

    say(f"Fault {result.name} is over." + " Slices are still being rewired." * result.rewiring)
