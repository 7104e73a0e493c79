"""The folder through which the hooks and `slurm sync` talk, so that no hook starts Python.

| File | Written by | Holds |
| --- | --- | --- |
| `asks/ID` | The Prolog | Nothing: job ID waits for its slice |
| `answers/ID` | `sync` | `ready`, or why not |
| `jobs/ID.json`, `jobs/ID.env` | `sync` | The slice, for the job and for the TaskProlog |
| `refusals/ADDRESS` | `sync` | The faults and drains that were open when this job was refused |
| `lock` | `sync` | Nothing: it is locked while `sync` runs |
"""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from lightloom import wire
from lightloom.errors import InputError
from lightloom.formats.output import write_file

READY = "ready"


class Spool:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._asks, self._answers, self._jobs, self._refusals = (
            folder.absolute() / name for name in ("asks", "answers", "jobs", "refusals")
        )
        # Jobs run as any user, and must read their slices.
        for each in (folder, self._asks, self._answers, self._jobs, self._refusals):
            each.mkdir(exist_ok=True)
            each.chmod(0o755)

    @contextmanager
    def locked(self) -> Iterator[None]:
        try:
            lock = FileLock(self._folder / "lock", mode=0o600).acquire(timeout=0)
        except Timeout:
            raise InputError(
                f"another `slurm sync` is running on {self._folder.parent}: stop it first"
            ) from None
        with lock:
            yield

    def asks(self) -> set[str]:
        return {path.name for path in self._asks.iterdir()}

    def answer(self, job: str, text: str) -> None:
        write_file(self._answers / job, f"{text}\n", force=True)
        (self._asks / job).unlink(missing_ok=True)

    def describe(self, job: str, slice_: wire.WiredSlice) -> None:
        path = self._jobs / f"{job}.json"
        variables = {
            "SLICE": slice_.name,
            "SLICE_FILE": path,
            "SHAPE": slice_.shape,
            "BANDWIDTH_SHARE": slice_.bandwidth_share,
            "GENERATION": slice_.generation,
        }
        exports = "".join(f"export LIGHTLOOM_{name}={value}\n" for name, value in variables.items())
        for each, text in ((path, slice_.model_dump_json()), (path.with_suffix(".env"), exports)):
            write_file(each, text, force=True)
            each.chmod(0o644)

    def generation(self, job: str) -> int | None:
        """That of the slice as it was last described to the job."""
        path = self._jobs / f"{job}.env"
        found = path.exists() and re.search(r"_GENERATION=([0-9]+)", path.read_text())
        return int(found[1]) if found else None

    def forget(self, job: str) -> None:
        for suffix in ("json", "env"):
            (self._jobs / f"{job}.{suffix}").unlink(missing_ok=True)

    def forget_all_but(self, jobs: Collection[str], asks: Collection[str]) -> None:
        """Only `asks` that were seen before `jobs` was read can be known to be stale."""
        paths = [*self._jobs.iterdir(), *self._answers.iterdir(), *(self._asks / x for x in asks)]
        for path in paths:
            if path.stem not in jobs:
                path.unlink(missing_ok=True)

    def refusals(self) -> dict[str, set[str]]:
        return {path.name: set(path.read_text().split()) for path in self._refusals.iterdir()}

    def note_refusal(self, address: str, outages: Collection[str]) -> None:
        """With no `outages`, there is nothing to wait for, and any note goes."""
        if outages:
            (self._refusals / address).write_text(" ".join(outages))
        else:
            (self._refusals / address).unlink(missing_ok=True)
