"""A sweep's folder: `points/KEY.json` for each finished replay, `results.parquet`, `chart.svg`."""

import json
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from lightloom.errors import InputError
from lightloom.formats.documents import read_json
from lightloom.formats.output import write_file

_Cell = str | int | float | bool | None
_FORMAT = 1


class SweepFolder:
    """Each point is written whole as it finishes, so an interruption loses only those under way."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.results = path / "results.parquet"
        self.chart = path / "chart.svg"
        self._points = path / "points"

    def resume(self, keys: Mapping[str, str]) -> dict[str, dict[str, _Cell]]:
        """Return the points already done. A folder with another sweep's is refused.

        `keys` gives each point's name, and the one that an earlier release would have given it.
        """
        stored, known = self._stored(), {*keys, *keys.values()}
        unclaimed = not self._points.is_dir() and (self.results.exists() or self.chart.exists())
        if unclaimed or any(key not in known for key in stored):
            raise InputError(
                f"{self.path} holds results for other settings or traces: "
                "choose another --out, or pass --force to replace them"
            )
        self._make()
        files = {key: stored.get(key) or stored.get(former) for key, former in keys.items()}
        return {key: _read_point(file) for key, file in files.items() if file}

    def clear(self) -> None:
        """Drop every point."""
        self._make()
        for file in self._stored().values():
            file.unlink()

    def _stored(self) -> dict[str, Path]:
        return {file.stem: file for file in self._points.glob("?" * 32 + ".json")}

    def _make(self) -> None:
        try:
            self._points.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"--out {self.path}: {error.strerror}; name a folder") from None

    def keep(self, key: str, figures: Mapping[str, _Cell]) -> None:
        document = json.dumps({"version": _FORMAT, "figures": figures})
        write_file(self._points / f"{key}.json", document, force=True)

    def write_results(self, rows: Sequence[Mapping[str, _Cell]]) -> None:
        import duckdb

        names = list(dict.fromkeys(name for row in rows for name in row))
        columns = [[row.get(name) for row in rows] for name in names]
        # The names are our own: settings that the scenario has accepted, and figures.
        select = ", ".join(
            f'unnest(?::{_sql_type(cells)}[]) AS "{name}"'
            for name, cells in zip(names, columns, strict=True)
        )
        with tempfile.TemporaryDirectory() as folder, duckdb.connect() as database:
            draft = Path(folder, "results.parquet")
            database.execute(f"CREATE TABLE results AS SELECT {select}", columns)
            database.table("results").write_parquet(str(draft))
            write_file(self.results, draft.read_bytes(), force=True)


def _read_point(file: Path) -> dict[str, _Cell]:
    match read_json(file):
        case {"version": 1, "figures": {"goodput": float()} as figures}:
            return dict(figures)
    raise InputError(f"{file} is not a point that this release can read: delete it to redo it")


def _sql_type(cells: Sequence[_Cell]) -> str:
    kinds = {type(cell) for cell in cells if cell is not None}
    if not kinds or str in kinds:
        return "VARCHAR"
    return "BOOLEAN" if kinds == {bool} else "BIGINT" if kinds == {int} else "DOUBLE"
