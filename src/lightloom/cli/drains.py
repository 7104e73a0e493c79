"""`lightloom drains`."""

from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from lightloom.cli.answers import print_answer
from lightloom.cli.options import Json
from lightloom.cli.remote import OPERATORS, Url, Wait, when

if TYPE_CHECKING:
    from lightloom.api.operator import DrainList, OutageEnd

app = typer.Typer(epilog=OPERATORS)

Server = Annotated[str, Argument(help="Such as r0.s1, or its host name.")]
Owner = Annotated[str | None, Option(help="Whose drain it is. Default: operator.")]


@app.command("list")
def list_(url: Url = None, json: Json = False) -> None:
    """List the drained servers, and what still depends on each."""
    from lightloom.api.operator import list_drains

    print_answer(list_drains(url=url), _print_drains, json)


@app.command()
def start(
    server: Server, owner: Owner = None, wait: Wait = None, url: Url = None, json: Json = False
) -> None:
    """Move a server's work away, and keep it empty. --wait waits until it is."""
    from lightloom.api.operator import drain_server

    print_answer(drain_server(server, owner=owner, wait=wait, url=url), _print_drains, json)


@app.command()
def end(server: Server, owner: Owner = None, url: Url = None, json: Json = False) -> None:
    """End a drain. The server may be used again once every owner's has ended."""
    from lightloom.api.operator import undrain_server

    print_answer(undrain_server(server, owner=owner, url=url), _print_end, json)


def _print_drains(result: "DrainList") -> None:
    from lightloom.report.console import say

    for drain in result.drains:
        state = "empty" if drain.empty else "draining: do not switch it off yet"
        owners = f" Drained by {' and '.join(drain.owners)}." * (drain.owners != ["operator"])
        say(f"{drain.host} ({drain.server}) is {state}.{owners}")
        for each in drain.slices:
            uses = "has chips on it" if each.holds == "chips" else "has circuits through it"
            plan = f"is {each.state}"
            if each.state == "ready":
                plan = "cannot leave" + (f", as {each.hindrance}" if each.hindrance else "")
            if each.move:
                plan = f"is to move by {when(each.move.deadline)}"
            say(f"  {each.tenant}/{each.name} {uses}, and {plan}.")
    if not result.drains:
        say("No server is drained.")


def _print_end(result: "OutageEnd") -> None:
    from lightloom.report.console import say

    others = " and ".join(result.drained_by)
    state = f"is still drained by {others}" if others else "may be used again"
    say(f"{result.name} {state}." + " Slices are still being rewired." * result.rewiring)
