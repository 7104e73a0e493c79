"""The folder through which the hooks and `slurm sync` talk, so that no hook starts Python.

| File | Written by | Holds |
| --- | --- | --- |
| `asks/ID` | The Prolog | Nothing: job ID waits for its slice |
| `answers/ID` | `sync` | `ready`, or why not |
| `jobs/ID.json`, `jobs/ID.env` | `sync` | The slice, for the job and for the TaskProlog |
| `drains/SERVER` | `sync` | Nothing: this drain came from Slurm, and ends with Slurm's |
"""

from collections.abc import Collection
from pathlib import Path

from lightloom import wire
from lightloom.formats.output import write_file

FOLDERS = ("asks", "answers", "jobs", "drains")
READY = "ready"


class Spool:
    def __init__(self, folder: Path) -> None:
        self._asks, self._answers, self._jobs, self._drains = (
            folder.absolute() / name for name in FOLDERS
        )
        # Jobs run as any user, and must read their slices.
        for each in (folder, self._asks, self._answers, self._jobs, self._drains):
            each.mkdir(exist_ok=True)
            each.chmod(0o755)

    def asks(self) -> set[str]:
        return {path.name for path in self._asks.iterdir()}

    def answer(self, job: str, text: str) -> None:
        (self._asks / job).unlink(missing_ok=True)
        write_file(self._answers / job, f"{text}\n", force=True)

    def describe(self, job: str, slice_: wire.WiredSlice) -> None:
        path = self._jobs / f"{job}.json"
        variables = {
            "SLICE": slice_.name,
            "SLICE_FILE": path,
            "SHAPE": slice_.shape,
            "BANDWIDTH_SHARE": slice_.bandwidth_share,
        }
        exports = "".join(f"export LIGHTLOOM_{name}={value}\n" for name, value in variables.items())
        for each, text in ((path, slice_.model_dump_json()), (path.with_suffix(".env"), exports)):
            write_file(each, text, force=True)
            each.chmod(0o644)

    def forget_all_but(self, jobs: Collection[str], asks: Collection[str]) -> None:
        """Only `asks` that were seen before `jobs` was read can be known to be stale."""
        paths = [*self._jobs.iterdir(), *self._answers.iterdir(), *(self._asks / x for x in asks)]
        for path in paths:
            if path.stem not in jobs:
                path.unlink(missing_ok=True)

    def drains(self) -> set[str]:
        return {path.name for path in self._drains.iterdir()}

    def note_drain(self, server: str, ours: bool) -> None:
        if ours:
            (self._drains / server).touch()
        else:
            (self._drains / server).unlink()
