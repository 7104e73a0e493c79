"""The entry point. Only the command that was asked for is imported, so that help is quick."""

import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from lightloom.cli.stdout import checked_stdout
from lightloom.errors import InputError, LightloomError

if sys.platform != "win32":
    # Not when it is needed, as there may then be no room to load it.
    import resource

_STARVED = (MemoryError, ImportError, RuntimeError, SystemError)

# A line of one backspace keeps the parser from wrapping the lines below it.
_HELP = """Choose an AI cluster, watch its links, and run an optical fabric.

\b
Try each on made-up data. The last two need the `server` extra.
  lightloom compare --design hgx-h100,hgx-b200 --recorded-on H100 --chips 512
  lightloom watch demo
  lightloom serve --racks 2
"""
# Each name is a module of this package with a Typer `app`.
_JOBS = {
    "Choose a cluster": {
        "compare": "Say which design to buy.",
        "calibrate": "Fit a machine to its nccl-tests output and step times.",
        "designs": "List the layouts and products, and their parts.",
        "size": "Say how many chips a log's jobs need, to start soon enough.",
        "simulate": "Replay jobs and faults, and show where the chip time went.",
        "sweep": "Replay at every combination of some settings.",
        "step": "Predict the time of a training step, and find the best plan.",
        "inference": "Predict how fast a model is served, and find the cheapest plan.",
        "servers": "Size spare servers.",
        "lasers": "Fit laser failures, and size and cost spare lasers.",
    },
    "Watch its links": {
        "watch": "Hold hosts out of new jobs before their links fail.",
        "telemetry": "Read the health of optical modules.",
        "triage": "Rank what will fail next, and test the ranking.",
    },
    "Run an optical fabric": {
        "serve": "Run the live controller.",
        "slices": "List, show, create, move and delete its slices.",
        "faults": "List, open and clear its faults.",
        "drains": "List, start and end its drains.",
        "risks": "List its servers that are most likely to fail.",
        "pools": "List its laser pools, and record restocks.",
        "slurm": "Set Slurm up for a cluster, and keep the two in step.",
        "export": "Describe a cluster to Slurm or GKE.",
        "schedule": "Schedule traffic on circuit switches.",
        "ring": "Compare microring controllers on a temperature trace.",
        "hardware": "Export, prove, time and lay out the fallback circuit.",
    },
    "Other commands": {
        "init": "Write a scenario file with every setting.",
        "reproduce": "Set the Morphlux and Halley papers' figures beside ours.",
    },
}
COMMANDS = {name: summary for job in _JOBS.values() for name, summary in job.items()}


class _Commands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for job, commands in _JOBS.items():
            with formatter.section(job):
                formatter.write_dl(list(commands.items()))

    def invoke(self, ctx: Any) -> Any:
        """A value that the parser refuses is reported as any other bad value is: in one line."""
        try:
            return super().invoke(ctx)
        except typer.BadParameter as error:
            raise InputError(error.format_message()) from None


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("lightloom", version("lightloom"))
        raise typer.Exit


def _root_options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the release.")
    ] = False,
) -> None:
    pass


def build(chosen: str | None) -> typer.Typer:
    """Assemble the program, with `chosen` in full and the other commands by name alone."""
    root = typer.Typer(
        help=_HELP,
        cls=_Commands,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    root.callback()(_root_options)
    for name, summary in COMMANDS.items():
        if name != chosen:
            root.command(name, help=summary, short_help=summary)(lambda: None)
            continue
        app: typer.Typer = import_module(f"lightloom.cli.{name}").app
        if [command.name for command in app.registered_commands] == [name]:
            root.registered_commands += app.registered_commands
        else:
            root.add_typer(app, name=name, help=summary, no_args_is_help=True)
    return root


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. Exit with 0 for an answer, 2 for bad input and 1 for any other failure."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    try:
        with checked_stdout():
            chosen = next((word for word in words if word != "--"), None)
            build(chosen)(words, prog_name="lightloom")
    except Exception as error:
        expected = isinstance(error, LightloomError | OSError)
        if (message := str(error) if expected else _lack_of_memory(error)) is None:
            raise
        if sys.stderr:
            print("lightloom:", " ".join(message.splitlines()), file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)


def _lack_of_memory(error: Exception) -> str | None:
    """Under a limit on memory, a library also fails to load, or a thread to start."""
    if sys.platform != "win32" and isinstance(error, _STARVED):
        for option, kind in (("-v", resource.RLIMIT_AS), ("-d", resource.RLIMIT_DATA)):
            if (most := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
                cause = str(error).strip().rpartition("\n")[2] or type(error).__name__
                limit = f"ulimit {option} {most // 1024}"
                return f"out of memory under `{limit}` ({cause}): raise that limit"
    return "out of memory: free some, or ask for less" if isinstance(error, MemoryError) else None
