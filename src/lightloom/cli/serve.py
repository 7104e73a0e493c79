"""`lightloom serve`."""

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

import typer
from typer import Option

from lightloom.api.options import ClusterOptions
from lightloom.cli.answers import print_answer
from lightloom.cli.options import Json, ScenarioFile, takes

if TYPE_CHECKING:
    from lightloom.api.serve import Serving

Db = Annotated[
    str, Option(metavar="URL", help="A SQLite file, or postgresql://USER@HOST/DATABASE.")
]
ListenOn = Annotated[str, Option(help="The address to listen on.")]
Port = Annotated[int | None, Option(help="0 takes any free one. Default: 8470.")]
PrometheusUrl = Annotated[str | None, Option(metavar="URL", help="Read links' metrics from here.")]
Kubeconfig = Annotated[Path | None, Option(metavar="FILE", help="Hold nodes in this Kubernetes.")]
InCluster = Annotated[bool, Option("--in-cluster", help="Likewise, by the pod's service account.")]
Slurm = Annotated[bool, Option("--slurm", help="Hold nodes in Slurm.")]
Act = Annotated[bool, Option("--act", help="Taint or drain the held hosts. Default: only advise.")]

app = typer.Typer()


def announce(serving: "Serving", json: bool) -> None:
    print_answer(serving, _describe, json)
    sys.stdout.flush()


def _describe(serving: "Serving") -> None:
    from lightloom.report.console import say

    say(f"Listening on {serving.url}")
    if serving.token:
        say(f"Operator's token: {serving.token}")
    slices = f", with {serving.slices:,} slice{'s' * (serving.slices != 1)}"
    say(f"Store: {serving.db}{slices * serving.wired}")
    if serving.wired:
        say(f"Devices: {serving.devices:,}, of which {serving.simulated_devices:,} simulated")
    for line in serving.found:
        say(line)
    say(f"Watch: acting on {serving.acts_on}" if serving.acts_on else "Watch: only advising")
    if serving.dry_run:
        say("This is a dry run: neither the devices nor the store will be changed.")


@app.command("serve")
@takes(ClusterOptions)
def serve(
    scenario: ScenarioFile = None,
    *,
    db: Db = "lightloom.db",
    host: ListenOn = "127.0.0.1",
    port: Port = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show device writes; change neither devices nor store.")
    ] = False,
    simulate_missing: Annotated[
        bool,
        Option("--simulate-missing", help="Simulate devices that were real at the last start."),
    ] = False,
    prometheus: PrometheusUrl = None,
    kubeconfig: Kubeconfig = None,
    in_cluster: InCluster = False,
    slurm: Slurm = False,
    act: Act = False,
    json: Json = False,
    **options: Unpack[ClusterOptions],
) -> None:
    """Run the live controller. LIGHTLOOM_TOKEN sets the operator's token."""
    from lightloom.api import serve as api
    from lightloom.wire import DEFAULT_PORT

    def show_write(line: str) -> None:
        # One call for the whole line, since several devices' threads write at once.
        print(f"{line}\n", end="", file=sys.stderr if json else sys.stdout, flush=True)

    api.serve(
        scenario,
        db=db,
        host=host,
        port=DEFAULT_PORT if port is None else port,
        dry_run=dry_run,
        simulate_missing=simulate_missing,
        prometheus=prometheus,
        kubeconfig=kubeconfig,
        in_cluster=in_cluster,
        slurm=slurm,
        act=act,
        on_ready=partial(announce, json=json),
        on_write=show_write,
        **options,
    )
