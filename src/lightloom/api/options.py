"""The options that stand for settings, declared once for every function and command that has them.

A function takes a group as `**options: Unpack[Group]`, under `@spelt_out(Group)`.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ParamSpec, TypedDict, TypeVar, get_args

from lightloom import checks
from lightloom.errors import InputError

if TYPE_CHECKING:
    from lightloom.formats.table import Source

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


@dataclass(frozen=True, slots=True)
class Flag:
    """An option on the command line, and the setting that it overrides, if there is one."""

    spelling: str
    kind: Any
    """The type that is typed. A list may be repeated, and a dict is repeated `key=value`."""
    help: str
    setting: str | None = None
    metavar: str | None = None


class ClusterOptions(TypedDict, total=False):
    settings: Annotated[
        Mapping[str, object] | None,
        Flag("--set", dict, "Change one setting; DESIGN:KEY, for one design.", None, "KEY=VALUE"),
    ]
    racks: Annotated[
        int | None, Flag("--racks", int, "Racks in a pod. Default: 64.", "cluster.racks")
    ]
    pods: Annotated[int | None, Flag("--pods", int, "Pods. Default: 1.", "cluster.pods")]


class DesignOptions(ClusterOptions, total=False):
    designs: Annotated[
        str | Sequence[str] | None,
        Flag("--design", list, "One of `lightloom designs`, your own, or a product's .toml file."),
    ]
    chips: Annotated[
        int | None,
        Flag("--chips", int, "The size, spare servers aside. Default: 4096.", "run.chips"),
    ]


class WorkloadOptions(DesignOptions, total=False):
    jobs: Annotated[
        "Source | None",
        Flag("--jobs", Path, "A job table, SWF file or sacct output. Default: synthetic jobs."),
    ]
    recorded_on: Annotated[
        str | None,
        Flag("--recorded-on", str, "The design or chip that the jobs ran on.", "jobs.recorded_on"),
    ]
    measured: Annotated[
        "Source | Sequence[Source] | None",
        Flag(
            "--measured",
            list[Path],
            "nccl-tests' output or step times of that design, as `calibrate` takes them.",
            None,
            "FILE",
        ),
    ]
    size_scale: Annotated[
        float | None, Flag("--size-scale", float, "Multiply each job's size.", "jobs.size_scale")
    ]
    faults: Annotated[
        "Source | None",
        Flag(
            "--faults",
            str,
            "Default: synthetic, but none for a replay of --jobs.",
            None,
            "FILE|none|synthetic",
        ),
    ]
    population: Annotated[
        int | None,
        Flag("--population", int, "How many servers the fault trace watched.", "faults.population"),
    ]
    fault_period: Annotated[
        str | float | None,
        Flag("--fault-period", str, "How long it watched them, such as 90d.", "faults.period"),
    ]
    seed: Annotated[int | None, Flag("--seed", int, "The first seed. Default: 0.", "run.seed")]
    columns: Annotated[
        Mapping[str, str] | None,
        Flag(
            "--column",
            dict,
            "Read one of our columns from one of the file's.",
            "tables.columns",
            "OURS=THEIRS",
        ),
    ]
    date_format: Annotated[
        str | None,
        Flag(
            "--date-format",
            str,
            "How the file writes dates, such as %d/%m/%Y.",
            "tables.date_format",
        ),
    ]
    decimal: Annotated[
        str | None, Flag("--decimal", str, "The file's decimal mark: . or ,", "tables.decimal")
    ]


class PurchaseOptions(WorkloadOptions, total=False):
    budget: Annotated[
        str | float | None,
        Flag(
            "--budget",
            str,
            "Size each design to this price, such as 20M, and rank by capacity.",
            "compare.budget_usd",
            "USD",
        ),
    ]
    megawatts: Annotated[
        float | None,
        Flag("--megawatts", float, "The same, for its power.", "compare.megawatts", "MW"),
    ]
    rent: Annotated[
        float | None,
        Flag(
            "--rent",
            float,
            "A cloud's price for a chip-hour of the machine that ran the jobs.",
            "compare.rent_usd",
            "USD",
        ),
    ]


class SizeOptions(WorkloadOptions, total=False):
    chips: Annotated[
        int | None,
        Flag("--chips", int, "The size of the log's own cluster. Default: the most that it used."),
    ]
    jobs: Annotated[
        "Source | None", Flag("--jobs", Path, "The log: a job table, SWF file or sacct output.")
    ]


class ReplayOptions(WorkloadOptions, total=False):
    fabrics: Annotated[
        str | Sequence[str] | None,
        Flag(
            "--fabric",
            list,
            "switched, static, ocs, photonic or domains. Default: the first four.",
            "run.fabrics",
        ),
    ]
    controls: Annotated[
        str | Sequence[str] | None,
        Flag("--control", list, "ideal, reactive or predictive. Default: ideal.", "run.controls"),
    ]
    seeds: Annotated[
        int | None, Flag("--seeds", int, "Replay under this many seeds. Default: 1.", "run.seeds")
    ]


def flags(group: type) -> dict[str, Flag]:
    return {name: get_args(declared)[1] for name, declared in group.__annotations__.items()}


def settings_of(options: Mapping[str, Any]) -> dict[str, object]:
    """The `settings` among `options`, and over them each other option that was given."""
    if options.get("chips") is not None:
        checks.whole(options["chips"], "--chips", 1)
        if options.get("racks") is not None:
            raise InputError("--chips and --racks both size the cluster: give one")
    if options.get("chips") or options.get("racks"):
        for limit in (name for name in ("budget", "megawatts") if options.get(name) is not None):
            raise InputError(f"--{limit} sizes the cluster: leave out --chips and --racks")
    given = {
        flag.setting: options[name]
        for name, flag in (flags(ReplayOptions) | flags(PurchaseOptions)).items()
        if flag.setting
        and options.get(name) is not None
        and (flag.kind is not dict or options[name])
    }
    return {**(options.get("settings") or {}), **given}


def with_keywords(
    function: Callable[..., object], kinds: Mapping[str, object]
) -> inspect.Signature:
    """The signature of `function`, with optional keywords in place of its `**options`."""
    signature, keyword = inspect.signature(function), inspect.Parameter.KEYWORD_ONLY
    own = [each for each in signature.parameters.values() if each.kind is not each.VAR_KEYWORD]
    added = [
        inspect.Parameter(name, keyword, default=None, annotation=kinds[name]) for name in kinds
    ]
    first = next((at for at, each in enumerate(own) if each.kind is keyword), len(own))
    return signature.replace(parameters=[*own[:first], *added, *own[first:]])


def spelt_out(group: type) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    """Show a group in a function's signature, and refuse any keyword that is not there."""

    def decorate(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        kinds = {name: get_args(declared)[0] for name, declared in group.__annotations__.items()}
        signature = with_keywords(function, kinds)

        @wraps(function)
        def checked(*given: Arguments.args, **named: Arguments.kwargs) -> Result:
            signature.bind(*given, **named)
            return function(*given, **named)

        checked.__signature__ = signature  # type: ignore[attr-defined]
        return checked

    return decorate
