"""`lightloom slices`. The token comes from the environment, where `ps` cannot show it."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from lightloom.cli.answers import print_answer
from lightloom.cli.options import Json
from lightloom.cli.remote import Url, Wait, when

if TYPE_CHECKING:
    from lightloom.api.slices import Slice, SliceDeletion, SliceList, SliceRefusal

app = typer.Typer(epilog="LIGHTLOOM_TOKEN holds your token.")

Name = Annotated[str, Argument(help="The slice's name.")]
Tenant = Annotated[str | None, Option(help="Whose slices, if the token is the operator's.")]


@app.command("list")
def list_(url: Url = None, tenant: Tenant = None, json: Json = False) -> None:
    """List the slices that your token may see."""
    from lightloom.api.slices import list_slices

    result = list_slices(url=url, tenant=tenant)
    print_answer(result, _print_list, json)


@app.command()
def show(
    name: Name,
    hosts: Annotated[bool, Option("--hosts", help="Print only its hosts, one a line.")] = False,
    wait: Wait = None,
    url: Url = None,
    tenant: Tenant = None,
    json: Json = False,
) -> None:
    """Show a slice's state and chips. --wait waits until it is ready."""
    from lightloom.api.slices import show_slice

    result = show_slice(name, wait=wait, url=url, tenant=tenant)
    print_answer(result, partial(_print_slice, hosts=hosts), json)


@app.command()
def create(
    name: Name,
    shape: Annotated[str | None, Option(help="Such as 2x4x4.")] = None,
    chips: Annotated[int | None, Option(help="A count, rounded up to a legal size.")] = None,
    servers: Annotated[
        list[str] | None, Option(help="Use only these, such as r0.s0,r0.s1 or node[01-04].")
    ] = None,
    best_effort: Annotated[
        bool, Option("--best-effort", help="Join exactly --servers, at the best bandwidth left.")
    ] = False,
    notice: Annotated[
        str | None,
        Option(metavar="DURATION", help="Announce a move, and wait this long for `slices move`."),
    ] = None,
    wait: Wait = None,
    url: Url = None,
    tenant: Tenant = None,
    json: Json = False,
) -> None:
    """Ask for a slice. --wait waits until it fits and is ready."""
    from lightloom.api.slices import create_slice

    result = create_slice(
        name,
        shape=shape,
        chips=chips,
        servers=servers,
        best_effort=best_effort,
        notice=notice,
        wait=wait,
        url=url,
        tenant=tenant,
    )
    print_answer(result, partial(_print_created, name=name), json)


@app.command()
def move(
    name: Name, wait: Wait = None, url: Url = None, tenant: Tenant = None, json: Json = False
) -> None:
    """Let an announced move start, once the job has saved its work. --wait waits for `ready`."""
    from lightloom.api.slices import move_slice

    result = move_slice(name, wait=wait, url=url, tenant=tenant)
    print_answer(result, partial(_print_created, name=name), json)


@app.command()
def delete(
    name: Name,
    missing_ok: Annotated[
        bool, Option("--missing-ok", help="It is no error if there is no such slice.")
    ] = False,
    wait: Wait = None,
    url: Url = None,
    tenant: Tenant = None,
    json: Json = False,
) -> None:
    """Delete a slice. --wait waits until its chips are free."""
    from lightloom.api.slices import delete_slice

    result = delete_slice(name, missing_ok=missing_ok, wait=wait, url=url, tenant=tenant)
    print_answer(result, partial(_print_deleted, name=name), json)


def _summary(result: "Slice") -> str:
    hosts = f"{len(result.hosts):,} host{'s' * (len(result.hosts) != 1)}"
    move = result.move and f" It is to move by {when(result.move.deadline)}: {result.move.reason}."
    return (
        (
            f"Slice {result.name} is {result.state}: {result.shape} on {hosts}, "
            f"with {len(result.circuits):,} circuits, in generation {result.generation}."
        )
        + f" Dead links to route round: {len(result.dead_links):,}." * bool(result.dead_links)
        + f" It has {result.bandwidth_share:.0%} of full bandwidth."
        * bool(result.best_effort or result.dead_links)
        + (f" Reason: {result.reason}." if result.reason else "")
        + (move or "")
    )


def _print_list(result: "SliceList") -> None:
    from lightloom.report.console import print_table, say

    if result.slices:
        rows = [
            (each.name, each.tenant, each.shape, each.state, each.generation, len(each.hosts))
            for each in result.slices
        ]
        print_table(("Slice", "Tenant", "Shape", "State", "Generation", "Hosts"), rows, "llll")
    else:
        say("There are no slices.")


def _print_slice(result: "Slice", hosts: bool) -> None:
    from lightloom.report.console import print_table, say

    if hosts:
        say("\n".join(result.hosts))
    else:
        say(_summary(result))
        rows = [(chip.id, chip.host, *chip.at) for chip in result.chips]
        print_table(("Chip", "Host", "x", "y", "z"), sorted(rows, key=lambda row: row[2:]), "ll")


def _print_created(result: "Slice | SliceRefusal", name: str) -> None:
    from lightloom.api.slices import Slice
    from lightloom.report.console import say

    if isinstance(result, Slice):
        say(_summary(result))
    else:
        say(f"Slice {name} was not made: {result.reason}.")


def _print_deleted(result: "SliceDeletion", name: str) -> None:
    from lightloom.report.console import say

    say(f"Slice {name} is {result.state}.")
