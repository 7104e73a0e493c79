"""`lightloom watch`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from lightloom.cli import watch_run
from lightloom.cli.answers import print_answer
from lightloom.cli.options import Chart, Column, DateFormat, Decimal, Force, Json, pairs
from lightloom.units import format_duration

if TYPE_CHECKING:
    from lightloom.api.watch import WatchReplay

app = typer.Typer()
app.add_typer(watch_run.app)


@app.command("replay")
def replay(
    files: Annotated[
        list[Path] | None, Argument(help="Telemetry with hosts and times, in any format.")
    ] = None,
    prometheus: Annotated[
        str | None, Option(metavar="URL", help="Read this Prometheus in place of files.")
    ] = None,
    since: Annotated[
        str | None, Option(help="From how long ago, or from what date. Default: 14d.")
    ] = None,
    until: Annotated[str | None, Option(help="Likewise. Default: now.")] = None,
    links: Annotated[
        Path | None, Option(help="A table of switch, port, host or peer, and peer_port.")
    ] = None,
    scenario: Annotated[Path | None, Option(help="A scenario file with the settings.")] = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Change one setting, such as watch.job_chips."),
    ] = None,
    top: Annotated[int, Option(min=1, help="Rows to print; JSON has them all.")] = 20,
    column: Column = None,
    date_format: DateFormat = None,
    decimal: Decimal = None,
    chart: Chart = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Show what the watch would have held in the past, at what cost, and what to replace."""
    from lightloom.api.watch import replay_watch

    result = replay_watch(
        files or (),
        prometheus=prometheus,
        since=since,
        until=until,
        links=links,
        scenario=scenario,
        settings=pairs(settings, "--set"),
        columns=pairs(column, "--column"),
        date_format=date_format,
        decimal=decimal,
        chart=chart,
        force=force,
        tell=lambda text: print(text, file=sys.stderr),
    )
    print_answer(result, lambda result: _print_replay(result, top), json)


def _print_replay(result: "WatchReplay", top: int) -> None:
    from lightloom.formats.clock import time_text
    from lightloom.report.console import print_table, say

    say(
        f"Links: {result.links:,}, on hosts: {result.hosts:,}, from {time_text(result.start)} "
        f"for {format_duration(result.end - result.start)}. Failures: {result.failures:,}. "
        f"Most hosts held at once: {result.budget:,}.\n"
    )
    policies = [
        (
            name,
            f"{score.avoided:,}",
            f"{score.held_host_hours:,.1f}",
            f"{score.avoided * result.failure_host_hours - score.held_host_hours:+,.1f}",
        )
        for name, score in (("watch", result), ("thresholds", result.thresholds))
    ]
    print_table(("policy", "failures on held hosts", "host-hours held", "gain, at most"), policies)
    say(
        f"\nThe gain is in host-hours, at {result.failure_host_hours:,.1f} for a failure. It is an "
        "upper bound, like the count: a hold leaves running jobs where they are, so it helps only "
        "if they end or move within its lead time."
    )
    for storm in result.storms[:top]:
        say(
            f"Storm at {time_text(storm.start)}: {storm.links:,} links turned bad together, and "
            "none was held for it. Look at their switch, or at the monitoring."
        )
    holds = [
        (
            hold.host,
            hold.port,
            time_text(hold.start),
            "open" if hold.end is None else format_duration(hold.end - hold.start),
            None if hold.lead_s is None else format_duration(hold.lead_s),
            hold.failures,
            hold.reason,
        )
        for hold in result.holds[-top:]
    ]
    if holds:
        say()
        header = ("held", "port", "from", "for", "lead time", "failures", "reason")
        print_table(header, holds, "lllrrrl")
    where = {"near": "this module", "far": "the far module", "between": "the fiber"}
    parts = [(x.host, x.port, x.serial, where[x.end], x.reason) for x in result.replace[:top]]
    if parts:
        say()
        print_table(("host", "port", "serial", "replace", "why"), parts, "lllll")
    uplinks = [
        (
            f"{x.switch} {x.port}",
            f"{x.peer} {x.peer_port}",
            "yes" if x.can_spare else "no",
            f"{x.left:,} of {x.uplinks:,}",
            x.reason,
        )
        for x in result.uplinks
    ]
    if uplinks:
        say()
        print_table(("leaf", "to", "can spare it", "uplinks left", "why"), uplinks, "lllrl")
    if hidden := len(result.holds) - len(holds) + len(result.replace) - len(parts):
        say(f"\n{hidden:,} earlier rows: use --top or --json.")
