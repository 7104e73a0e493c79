"""The files that a function writes besides its result: `out` and `chart`."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from lightloom.errors import InputError
from lightloom.formats.output import check_writable


def check_report(path: Path, force: bool) -> None:
    """Refuse, before any replay, a report that may not be written."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"report {path}: end the name in .html")
    check_writable(path, force)


def check_outputs(
    inputs: Iterable[object],
    force: bool,
    *,
    out: str | PathLike[str] | None = None,
    chart: str | PathLike[str] | None = None,
) -> None:
    """Refuse, before any long work, a file that may not be written. `force` spares the inputs."""
    taken = {
        Path(each).resolve(): "an input" for each in inputs if isinstance(each, str | PathLike)
    }
    for option, path in (("--out", out), ("--chart", chart)):
        if path is not None and taken.setdefault(Path(path).resolve(), option) != option:
            other = taken[Path(path).resolve()]
            raise InputError(f"{option} {path} is also {other}: name another file")
    if out is not None:
        check_writable(Path(out), force)
    if chart is not None:
        # Matplotlib is slow to import, so only a chart pays for it.
        from lightloom.report.charts import check_chart_path

        check_chart_path(Path(chart), force)
