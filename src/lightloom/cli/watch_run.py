"""`lightloom watch run`, `release` and `demo`."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from lightloom.cli.answers import print_answer
from lightloom.cli.options import Json, ScenarioFile, pairs
from lightloom.cli.serve import (
    Act,
    Db,
    InCluster,
    Kubeconfig,
    ListenOn,
    Port,
    PrometheusUrl,
    Slurm,
    announce,
)

if TYPE_CHECKING:
    from lightloom.api.watch_run import ReleasedNodes

app = typer.Typer()


@app.command("run")
def run(
    scenario: ScenarioFile = None,
    prometheus: PrometheusUrl = None,
    kubeconfig: Kubeconfig = None,
    in_cluster: InCluster = False,
    slurm: Slurm = False,
    act: Act = False,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Change one setting, such as watch.job_chips."),
    ] = None,
    db: Db = "lightloom-watch.db",
    host: ListenOn = "127.0.0.1",
    port: Port = None,
    json: Json = False,
) -> None:
    """Watch a cluster's links, with a dashboard. LIGHTLOOM_TOKEN sets the operator's token."""
    from lightloom.api.watch_run import run_watch
    from lightloom.wire import DEFAULT_PORT

    run_watch(
        scenario,
        prometheus=prometheus,
        kubeconfig=kubeconfig,
        in_cluster=in_cluster,
        slurm=slurm,
        act=act,
        settings=pairs(settings, "--set"),
        db=db,
        host=host,
        port=DEFAULT_PORT if port is None else port,
        on_ready=partial(announce, json=json),
    )


@app.command("release")
def release(
    kubeconfig: Kubeconfig = None,
    in_cluster: InCluster = False,
    slurm: Slurm = False,
    json: Json = False,
) -> None:
    """Take all of the watch's taints, drains, labels and weights off. It needs no server."""
    from lightloom.api.watch_run import release_holds
    from lightloom.report.console import say

    def describe(result: "ReleasedNodes") -> None:
        say(f"Released in {result.scheduler}: {', '.join(result.released) or 'nothing was held'}.")

    print_answer(
        release_holds(kubeconfig=kubeconfig, in_cluster=in_cluster, slurm=slurm), describe, json
    )


@app.command("demo")
def demo(
    every: Annotated[str, Option(help="The time between its 50 rounds.")] = "1s",
    repeat: Annotated[bool, Option("--repeat", help="Go on until it is interrupted.")] = False,
    port: Port = None,
    json: Json = False,
) -> None:
    """Show the loop and the dashboard on a synthetic fleet."""
    from lightloom.api.watch_demo import demo_watch
    from lightloom.wire import DEFAULT_PORT

    demo_watch(
        every=every,
        repeat=repeat,
        port=DEFAULT_PORT if port is None else port,
        on_ready=partial(announce, json=json),
        tell=partial(typer.echo, err=json),
    )
