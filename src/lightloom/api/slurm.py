"""Running under Slurm: writing its files, and keeping it in step with a running controller."""

import math
import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Unpack

from lightloom import checks
from lightloom.api.export import hosts_of
from lightloom.api.options import ClusterOptions, spelt_out
from lightloom.api.outputs import check_outputs
from lightloom.api.scenario import ScenarioSource, resolve_scenario
from lightloom.client import RefusedError, connect
from lightloom.drivers import slurm_commands as commands
from lightloom.errors import InputError, LightloomError
from lightloom.formats.output import write_file
from lightloom.formats.table import ReadOptions, Source
from lightloom.slurm.files import site_files
from lightloom.slurm.spool import Spool
from lightloom.slurm.sync import Sync
from lightloom.units import parse_duration

_OLDEST = (22, 5)
# The folder is named in slurm.conf and in shell scripts, which would each misread anything else.
_PLAIN_PATH = re.compile(r"[A-Za-z0-9/._+@-]+")
_LOOK_S = 0.05
_PAUSE_WHILE_ASKED_S = 0.5


@dataclass(frozen=True, slots=True)
class SlurmSetup:
    """The files that were written, in `folder`."""

    folder: str
    slurm_version: str
    files: list[str]
    warnings: list[str]


@dataclass(frozen=True, slots=True)
class SlurmSync:
    """What the last pass changed, and what it could not."""

    changes: list[str]
    warnings: list[str]


@spelt_out(ClusterOptions)
def setup_slurm(
    scenario: ScenarioSource = None,
    *,
    out: str | PathLike[str],
    fabric: str | None = None,
    inventory: Source | None = None,
    slurm_version: str | None = None,
    wait: str | float = "5m",
    force: bool = False,
    columns: Mapping[str, str] | None = None,
    date_format: str | None = None,
    decimal: str | None = None,
    **options: Unpack[ClusterOptions],
) -> SlurmSetup:
    """Write Slurm's nodes, partitions, topology and hooks for the cluster, in the folder `out`.

    `slurm_version` defaults to the installed one. A job waits for its slice as long as `wait`.
    """
    folder, wait_s = Path(out).absolute(), math.ceil(parse_duration(wait, "--wait"))
    if not _PLAIN_PATH.fullmatch(str(folder)):
        checks.refuse("--out", str(folder), "use a path of letters, digits and /._+@- alone")
    if wait_s < 1:
        checks.refuse("--wait", wait, "use 1s or more")
    release = slurm_version or _installed()
    chosen = resolve_scenario(scenario, options, "slurm setup")
    built = chosen.changed({} if fabric is None else {"cluster.fabric": fabric}).build()
    reading = ReadOptions(columns or {}, date_format, decimal)
    hosts, warnings = hosts_of(built.geometry, inventory, reading, spares=True)
    files = site_files(built, hosts, _release(release), folder, wait_s)
    try:
        folder.mkdir(exist_ok=True)
    except OSError as error:
        raise InputError(f"--out {folder} cannot be made a folder: {error.strerror}") from None
    for name in files:
        check_outputs((scenario, inventory), force, out=folder / name)
    for name, text in files.items():
        write_file(folder / name, text, force)
        (folder / name).chmod(0o755 if name.endswith(".sh") else 0o644)
    Spool(folder / "spool")
    return SlurmSetup(str(folder), release, list(files), warnings)


def sync_slurm(
    folder: str | PathLike[str],
    *,
    every: str | float | None = None,
    notice: str | float = "30m",
    url: str | None = None,
    token: str | None = None,
    on_pass: Callable[[SlurmSync], None] | None = None,
) -> SlurmSync:
    """Give each of Slurm's jobs its slice, delete the rest, and pass faults and drains both ways.

    `folder` is the one that `setup_slurm` wrote. With `every`, go on until interrupted: a pass that
    often, and one at once for each new job. It then outlasts a restart of either side.
    A job that cannot be requeued may hold up the drain of another's node for as long as `notice`.
    """
    every_s = None if every is None else parse_duration(every, "--every")
    if every_s is not None and every_s <= 0:
        checks.refuse("--every", every, "use a time above 0, such as 5s")
    if (notice_s := parse_duration(notice, "--notice")) < 1:
        checks.refuse("--notice", notice, "use 1s or more")
    if not (Path(folder) / "prolog.sh").is_file():
        raise InputError(f"{folder} has no prolog.sh: name the folder that `slurm setup` wrote")
    spool, last = Spool(Path(folder) / "spool"), SlurmSync([], [])
    with spool.locked(), connect(url, token, None) as client, suppress(KeyboardInterrupt):
        sync = Sync(
            client,
            spool,
            notice_s,
            lambda x: last.changes.append(x),
            lambda x: last.warnings.append(x),
        )
        while True:
            asks, last = spool.asks(), SlurmSync([], [])
            try:
                sync.run_once()
            except (LightloomError, OSError) as error:
                if every_s is None or isinstance(error, RefusedError):
                    raise
                last.warnings.append(str(error))
            if on_pass:
                on_pass(last)
            if every_s is None:
                break
            _rest(spool, asks & spool.asks(), every_s)
    return last


def _rest(spool: Spool, unanswered: set[str], every_s: float) -> None:
    """Until the next pass is due, or a new job asks."""
    due_s = time.monotonic() + min(every_s, _PAUSE_WHILE_ASKED_S if unanswered else every_s)
    while time.monotonic() < due_s and spool.asks() <= unanswered:
        time.sleep(_LOOK_S)


def _installed() -> str:
    try:
        return commands.version()
    except LightloomError as error:
        raise InputError(f"{error}; give the release with --slurm-version") from None


def _release(text: str) -> tuple[int, int]:
    found = re.match(r"\s*([0-9]{2})\.([0-9]{1,2})(?![0-9])", text)
    if not found or (int(found[1]), int(found[2])) < _OLDEST:
        checks.refuse("--slurm-version", text, "use 22.05 or later, written as 24.11")
    return int(found[1]), int(found[2])
