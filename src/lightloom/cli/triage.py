"""`lightloom triage`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from lightloom.cli.answers import print_answer
from lightloom.cli.options import Column, DateFormat, Decimal, Json, Seed, pairs
from lightloom.units import format_duration

if TYPE_CHECKING:
    from lightloom.api.triage import Ranking
    from lightloom.optics.triage.coverage import Backtest

app = typer.Typer()

Spares = Annotated[int, Option(help="How many servers can have a standby module.")]


@app.command("rank")
def rank(
    spares: Spares,
    files: Annotated[list[Path] | None, Argument(help="Telemetry, in any format.")] = None,
    faults: Annotated[Path | None, Option(help="Past faults: server, start and end.")] = None,
    inventory: Annotated[Path | None, Option(help="Which modules serve which server.")] = None,
    population: Annotated[int | None, Option(help="How many servers were watched.")] = None,
    horizon: Annotated[str, Option(help="How far ahead to look.")] = "7d",
    now: Annotated[
        str | None,
        Option(
            help="Rank as of a date, a time such as 2000h, or 'now'. Default: the newest input."
        ),
    ] = None,
    max_age: Annotated[str, Option(help="Telemetry older than this is stale.")] = "3d",
    worn_percent: Annotated[float, Option(help="The rise in bias of a worn-out laser.")] = 10.0,
    module_failure_rate: Annotated[
        float, Option(help="Failures a year of a module with no sign of trouble.")
    ] = 0.01,
    top: Annotated[int, Option(min=1, help="Rows to print; JSON has them all.")] = 20,
    column: Column = None,
    date_format: DateFormat = None,
    decimal: Decimal = None,
    json: Json = False,
) -> None:
    """Rank modules and servers by their chance of failing, and place standby modules."""
    from lightloom.api.triage import rank_risks

    result = rank_risks(
        files or (),
        spares=spares,
        faults=faults,
        inventory=inventory,
        population=population,
        horizon=horizon,
        now=now,
        max_age=max_age,
        worn_percent=worn_percent,
        module_failure_rate=module_failure_rate,
        columns=pairs(column, "--column"),
        date_format=date_format,
        decimal=decimal,
    )
    print_answer(result, lambda ranking: _print_ranking(ranking, top), json)


@app.command("backtest")
def backtest(
    faults: Annotated[Path, Argument(help="A fault table, or InfiniteHBD's JSON.")],
    population: Annotated[int, Option(help="How many servers were watched.")],
    spares: Spares,
    refresh: Annotated[str, Option(help="How often standby modules move.")] = "1d",
    warmup: Annotated[str, Option(help="How long to learn before counting.")] = "30d",
    hot_recovery: Annotated[str, Option(help="Recovery time with a standby module.")] = "1min",
    cold_recovery: Annotated[str, Option(help="Recovery time without one.")] = "30min",
    credit: Annotated[
        float | None, Option(help="The guard's credit in faults. Default: 20, or --spares if more.")
    ] = None,
    shuffle: Annotated[
        bool, Option("--shuffle", help="Give each fault to a random server, as a control.")
    ] = False,
    seed: Seed = 0,
    column: Column = None,
    date_format: DateFormat = None,
    decimal: Decimal = None,
    json: Json = False,
) -> None:
    """Replay a fault trace, and count the faults that hit a server with a standby module."""
    from lightloom.api.triage import backtest_triage

    result = backtest_triage(
        faults,
        population=population,
        spares=spares,
        refresh=refresh,
        warmup=warmup,
        hot_recovery=hot_recovery,
        cold_recovery=cold_recovery,
        credit=credit,
        shuffle=shuffle,
        seed=seed,
        columns=pairs(column, "--column"),
        date_format=date_format,
        decimal=decimal,
    )
    print_answer(result, _print_backtest, json)


def _print_ranking(result: "Ranking", top: int) -> None:
    from lightloom.formats.clock import time_text
    from lightloom.report.console import print_table, say

    since = "" if result.now_s is None else f" of {time_text(result.now_s)}"
    say(f"Risk is the chance of a fault within {format_duration(result.horizon_s)}{since}.")
    if result.handover:
        say(f"The forecast is {result.handover}, so standby modules are spread evenly.")
    say()
    servers = [
        (place, risk.server, _percent(risk.risk), "yes" if risk.hot_spare else "", risk.reason)
        for place, risk in enumerate(result.servers, 1)
        if place <= top or risk.hot_spare
    ]
    print_table(("", "server", "risk", "standby module", "reason"), servers, "rlrll")
    # A module without a host stands for itself, and is in the table above.
    listed = [risk for risk in result.modules if risk.host or risk.servers != [risk.module]]
    modules = [
        (place, risk.host, risk.module, risk.serial, _percent(risk.risk), risk.reason)
        for place, risk in enumerate(listed[:top], 1)
    ]
    if modules:
        say()
        print_table(("", "host", "module", "serial", "risk", "reason"), modules, "rlllrl")
    if hidden := len(result.servers) - len(servers) + len(listed) - len(modules):
        say(f"\n{hidden:,} more rows: use --top or --json.")


def _print_backtest(result: "Backtest") -> None:
    from lightloom.report.console import print_table, say

    say(f"{result.spares:,} standby modules among {result.population:,} servers.\n")
    rows = [
        (
            name,
            f"{share.faults:,}",
            f"{share.covered:,.0f}",
            "-" if share.covered_fraction is None else f"{share.covered_fraction:.1%}",
            format_duration(share.recovery_saved_s),
        )
        for name, share in (
            ("forecast", result),
            ("  first half", result.first_half),
            ("  second half", result.second_half),
            ("stale ranking", result.stale),
            ("even spread", result.deployed),
            ("chance", result.chance),
        )
    ]
    print_table(("policy", "faults", "protected", "share", "recovery saved"), rows)
    handovers = ", ".join(f"{reason} {count:,}" for reason, count in result.handovers.items())
    unaided = format_duration(result.recovery_without_spares_s)
    say(f"\nRecovery takes {unaided} with no standby modules.")
    say(f"Guard: balance {result.balance:+.1f} faults; handovers: {handovers}.")


def _percent(chance: float | None) -> str | None:
    if chance is None:
        return None
    return f"{chance:.1%}" if chance >= 0.01 else f"{chance:.3%}"
