"""Any source as sheets of text: text files, workbooks, Parquet and tables in memory."""

import io
import os
import re
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import timedelta
from functools import partial, reduce
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from lightloom import limits
from lightloom.errors import InputError
from lightloom.formats.documents import FilePath, decode, read_bytes
from lightloom.formats.numbers import TWO_WAYS
from lightloom.formats.sheets import Row, Sheet, text_sheets


class Frame(Protocol):
    """A data frame of pandas, Polars or Arrow."""

    @property
    def columns(self) -> Any: ...
    def __getitem__(self, name: Any, /) -> Any: ...


Source = FilePath | Frame | Mapping[str, Any]

CELLS = limits.Limit("cells in a sheet or a Parquet file", 100_000_000)
_EXTENT = re.compile(rb'<dimension ref="([A-Z]{1,3})(\d{1,7}):([A-Z]{1,3})(\d{1,7})"')
_ZIP, _OLE, _PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1"


def open_sheets(
    source: Source, decimal: str | None = None, no_table: Callable[[str], bool] | None = None
) -> list[Sheet]:
    """Return the ways to see `source` as rows, the likeliest first. Content decides, not name.

    Text that the caller knows to be `no_table` is given whole, with no rows.
    """
    if not isinstance(source, str | os.PathLike):
        return [_frame_sheet(source, decimal)]
    name, content = str(source), read_bytes(source)
    if content.startswith((_ZIP, _OLE)):
        return _workbook_sheets(name, content, decimal)
    if content.startswith(_PARQUET) and b"\0" in content:
        return [_parquet_sheet(name, content, decimal)]
    text = decode(content, name)
    if no_table and no_table(text):
        return [Sheet(name, ().__iter__, text=text)]
    return text_sheets(name, text, decimal)


def _as_text(value: object, decimal: str | None = None) -> str:
    """Write a typed value so that the parsers of text read it back exactly."""
    if isinstance(value, str):
        return value
    if isinstance(value, float | np.floating):
        if value != value:
            return ""
        text = str(value).removesuffix(".0")
        return (text + "0" if TWO_WAYS.fullmatch(text) else text).replace(".", decimal or ".")
    if isinstance(value, timedelta):
        return f"{value.total_seconds()}s"
    if isinstance(value, np.timedelta64):
        return "" if np.isnat(value) else f"{value / np.timedelta64(1, 's')}s"
    text = "" if value is None else str(value)
    if text in ("NaT", "<NA>"):
        return ""
    return _as_text(float(text), decimal) if type(value).__name__ == "Decimal" else text


def _typed_rows(rows: Iterable[Iterable[object]], first: int, decimal: str | None) -> Iterator[Row]:
    for number, row in enumerate(rows, first):
        yield number, [_as_text(value, decimal) for value in row]


def _column_sheet(name: str, columns: list[tuple[Any, Any]], decimal: str | None) -> Sheet:
    """The names are row 0, so that the first record is row 1."""
    limits.COLUMNS.check(len(columns), name)
    lengths = {len(values) for _, values in columns}
    if len(lengths) > 1:
        raise InputError(
            f"{name}: the columns have from {min(lengths)} to {max(lengths)} values; "
            "make them the same length"
        )
    limits.ROWS.check(max(lengths, default=0), name)

    def rows() -> Iterator[Row]:
        yield 0, [str(heading) for heading, _ in columns]
        yield from _typed_rows(zip(*(values for _, values in columns), strict=True), 1, decimal)

    return Sheet(name, rows)


def _frame_sheet(frame: Any, decimal: str | None) -> Sheet:
    try:
        if hasattr(frame, "column_names"):
            limits.ROWS.check(len(frame), "the table")
            values = (column.to_pylist() for column in frame.columns)
            columns = list(zip(frame.column_names, values, strict=True))
        elif isinstance(frame, np.ndarray) and frame.dtype.names:
            columns = [(heading, frame[heading]) for heading in frame.dtype.names]
        elif hasattr(frame, "items"):
            columns = list(frame.items())
        else:
            columns = [(heading, frame[heading]) for heading in frame.columns]
        if any(isinstance(values, str) for _, values in columns):
            raise TypeError
        return _column_sheet("the table", columns, decimal)
    except (AttributeError, TypeError):
        raise InputError(
            f"this {type(frame).__name__} is not a table: "
            "give a path, a data frame, or a mapping of column names to sequences"
        ) from None


def _parquet_sheet(name: str, content: bytes, decimal: str | None) -> Sheet:
    import duckdb

    offline: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
    }
    # DuckDB takes a path for a glob or a URL, so it sees only a copy under a name of ours.
    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config=offline) as database:
        copy = Path(folder, "table.parquet")
        copy.write_bytes(content)
        try:
            unpacked = database.execute(
                "SELECT sum(total_uncompressed_size) FROM parquet_metadata(?)", [str(copy)]
            ).fetchall()
            limits.FILE_BYTES.check(unpacked[0][0] or 0, name)
            relation = database.read_parquet(str(copy))
            limits.ROWS.check(len(relation), name)
            CELLS.check(len(relation) * len(relation.columns), name)
            arrays = relation.fetchnumpy()
        except (duckdb.Error, UnicodeDecodeError):
            raise InputError(f"{name}: the Parquet data is damaged; export it again") from None
    return _column_sheet(name, [(key, _values(array)) for key, array in arrays.items()], decimal)


def _values(array: Any) -> list[object]:
    if array.dtype.kind in "mM":
        array = array.astype(f"{array.dtype.kind}8[us]")
    return list(array.tolist())


def _check_archive(name: str, content: bytes) -> None:
    """Calamine fills the whole rectangle round a sheet's cells, so look at its size first."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        limits.FILE_BYTES.check(sum(part.file_size for part in archive.infolist()), name)
        for part in archive.namelist():
            if part.startswith("xl/worksheets/"):
                with archive.open(part) as xml:
                    extent = _EXTENT.search(xml.read(4096))
                if extent:
                    width = _column_number(extent[3]) - _column_number(extent[1]) + 1
                    CELLS.check(width * (int(extent[4]) - int(extent[2]) + 1), name)


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, letters, 0)


def _workbook_sheets(name: str, content: bytes, decimal: str | None) -> list[Sheet]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    sheets = []
    try:
        if content.startswith(_ZIP):
            _check_archive(name, content)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        for about in book.sheets_metadata:
            if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible:
                sheet = book.get_sheet_by_name(about.name)
                CELLS.check(sheet.height * sheet.width, name)
                if sheet.start is not None:
                    rows = partial(_typed_rows, sheet.to_python(), sheet.start[0] + 1, decimal)
                    sheets.append(Sheet(f"{name}, sheet {about.name!r}", rows))
    except (InputError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException:
        # A panic in calamine's Rust code arrives as a BaseException that cannot be imported.
        raise InputError(
            f"{name}: not a workbook that can be opened; save it as .xlsx or CSV, "
            "without a password, and unpack it if it is a zip archive"
        ) from None
    return sheets or [Sheet(name, lambda: iter(()))]
