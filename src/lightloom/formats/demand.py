"""Demand matrices: square, as `src,dst,bytes` lists, flattened one a line, or from NumPy."""

import io
import math
import os
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from tokenize import TokenError
from typing import Any
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from lightloom import limits
from lightloom.arrays import Floats
from lightloom.errors import InputError
from lightloom.formats.cells import DEFAULT_OPTIONS, ReadOptions, check_columns, refuse, shown
from lightloom.formats.demand_grid import NEGATIVE, Grid, matrices_in, read_grid
from lightloom.formats.documents import read_bytes, unpacked_name
from lightloom.formats.headers import fold
from lightloom.formats.numbers import is_number
from lightloom.formats.sheets import HEAD_ROWS, Sheet
from lightloom.formats.sources import Source, open_sheets
from lightloom.formats.table import Table, table_from

DemandSource = Source | NDArray[Any] | Sequence[Any]

ENTRIES = limits.Limit("entries in a series of matrices", 2**25)
# NumPy reads a file's header as a Python literal, and lets the parser's errors through.
_DAMAGED = (
    *(ValueError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error),
    *(SyntaxError, TokenError, TypeError),
)
COLUMNS = {
    "src": ("source", "from", "sender", "src_port", "source_port", "src_rank", "src_id"),
    "dst": ("destination", "dest", "to", "receiver", "target", "dst_port", "dst_rank", "dst_id"),
    "bytes": ("size", "demand", "volume", "traffic", "amount", "tokens", "weight", "value"),
    "step": ("matrix", "iteration"),
}


@dataclass(frozen=True, slots=True)
class DemandSeries:
    """One or more square matrices, stacked. `labels` names the ports, if the source does."""

    name: str
    matrices: Floats
    labels: list[str] | None = None
    warnings: list[str] = field(default_factory=list)


def read_demand(
    source: DemandSource, options: ReadOptions = DEFAULT_OPTIONS, series: bool = False
) -> DemandSeries:
    """Read demand. `series` says that 64 lines of 64 numbers are 64 matrices, and not one."""
    check_columns(options, COLUMNS)
    if isinstance(source, str | os.PathLike):
        if unpacked_name(source).endswith((".npy", ".npz")):
            return _from_array(str(source), _load_numpy(source), series)
    elif isinstance(source, np.ndarray | Sequence):
        return _from_array("the demand", source, series)
    sheet, *others = open_sheets(_rows_in_column_order(source), options.decimal)
    if others and not sheet.separator:
        raise InputError(f"{source}: {len(others) + 1} sheets hold data; save one on its own")
    _check_size(sheet, series)
    grid = read_grid(sheet, options.decimal)
    if options.columns or any(_heads_a_list(cells) for _, cells in grid.rows[:HEAD_ROWS]):
        return _from_list(grid, options)
    return DemandSeries(grid.name, *matrices_in(grid, series))


def _check_size(sheet: Sheet, series: bool) -> None:
    """Count the cells first, as keeping them takes twenty times the memory."""
    widths: Counter[int] = Counter()
    entries = 0
    for _, cells in sheet.rows():
        if filled := len(cells) - cells.count(""):
            widths[filled] += 1
            ENTRIES.check(entries := entries + filled, sheet.name)
    for width, rows in widths.most_common(1):
        labelled = width == rows + 1 and math.isqrt(width) ** 2 != width
        if not series and (width == rows or labelled):
            # Two of the columns may be labels and totals. The exact check follows.
            limits.PORTS.check(width - 2, sheet.name)


def _rows_in_column_order(source: Any) -> Any:
    """A pandas frame keeps its row labels in its index, which the table reader does not see."""
    if hasattr(source, "reindex") and source.index.is_unique:
        return source.loc[source.columns] if set(source.index) == set(source.columns) else source
    return source


def _load_numpy(path: str | os.PathLike[str]) -> NDArray[Any]:
    content = read_bytes(path)
    try:
        if content.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                parts = archive.infolist()
                if len(parts) != 1:
                    raise InputError(f"{path}: holds {len(parts)} arrays; save one on its own")
                limits.FILE_BYTES.check(parts[0].file_size, path)
                content = archive.read(parts[0])
        # NumPy allocates what the header claims before it reads, so look at the claim first.
        file, layout = io.BytesIO(content), np.lib.format
        old = layout.read_magic(file) == (1, 0)
        shape, _, kind = (layout.read_array_header_1_0 if old else layout.read_array_header_2_0)(
            file
        )
        ENTRIES.check(math.prod(shape), path)
        if kind.kind not in "biuf":
            raise InputError(f"{path}: holds values of type {kind}; save plain real numbers")
        return layout.read_array(io.BytesIO(content), allow_pickle=False)
    except InputError:
        raise
    except _DAMAGED:
        raise InputError(f"{path}: not a whole NumPy file; write it with numpy.save") from None


def _from_array(name: str, values: Any, series: bool) -> DemandSeries:
    try:
        array = np.asarray(values)
    except ValueError:
        sizes = [np.size(np.array(row, dtype=object)) for row in values]
        row = next((at for at, size in enumerate(sizes) if size != len(values)), 0)
        raise InputError(
            f"{name}, row {row}, column {min(sizes[row], len(values))} (from 0): "
            "the rows differ in length; give every row one number for each port"
        ) from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name}: holds values of type {array.dtype}; give plain real numbers")
    ENTRIES.check(array.size, name)
    shape = array.shape
    if array.ndim == 2 and array.size:
        side = math.isqrt(shape[1])
        flattened = side**2 == shape[1] > 1 and (series or shape[0] != shape[1])
        array = array.reshape(-1, side, side) if flattened else array[None]
    if array.ndim != 3 or array.shape[1] != array.shape[2] or not array.size:
        raise InputError(f"{name}: has the shape {shape}; give a square matrix, or a stack of them")
    limits.PORTS.check(array.shape[1], name)
    matrices = array.astype(np.float64)
    if not 0 <= matrices.min() <= matrices.max() < math.inf:
        step, row, column = np.argwhere(~np.isfinite(matrices) | (matrices < 0))[0].tolist()
        which = f"matrix {step}, " if len(matrices) > 1 else ""
        value = matrices[step, row, column]
        problem = NEGATIVE if value < 0 else "is not a finite number; write one, or 0"
        refuse(f"{name}, {which}row {row}, column {column} (from 0)", value, problem)
    return DemandSeries(name, matrices)


def _heads_a_list(cells: list[str]) -> bool:
    names = set(map(fold, cells))
    return all(not names.isdisjoint(map(fold, (end, *COLUMNS[end]))) for end in ("src", "dst"))


def _from_list(grid: Grid, options: ReadOptions) -> DemandSeries:
    """Rows for the same pair add up. Ports are numbers from 0, or names."""
    width = max(len(cells) for _, cells in grid.rows[:HEAD_ROWS])
    rows = [(number, cells + [""] * (width - len(cells))) for number, cells in grid.rows]
    sheet = Sheet(grid.name, lambda: iter(rows), grid.separator)
    table = table_from([sheet], COLUMNS, options, optional=["step"])
    table.require_rows("demands")
    sizes = table.numbers("bytes")
    table.require(sizes >= 0, "bytes", NEGATIVE)
    src, dst, labels = _ports(table)
    ports = len(labels) if labels else int(max(src.max(), dst.max())) + 1
    steps = np.zeros(len(table), dtype=np.intp)
    if "step" in table:
        steps = np.unique(table.numbers("step"), return_inverse=True)[1]
    count = int(steps.max()) + 1
    ENTRIES.check(count * ports**2, grid.name)
    flat = np.bincount((steps * ports + src) * ports + dst, sizes, count * ports**2)
    warnings = [f"{grid.name}: rows left out, {why}: {n:,}" for why, n in table.skipped.items()]
    return DemandSeries(
        grid.name, flat.reshape(-1, ports, ports).astype(np.float64), labels, warnings
    )


def _ports(table: Table) -> tuple[NDArray[np.int64], NDArray[np.int64], list[str] | None]:
    ends = [table.text(end) for end in ("src", "dst")]
    for end, cells in zip(("src", "dst"), ends, strict=True):
        table.require(cells != "", end, "names no port; fill it in or remove the row")
    names = {*ends[0], *ends[1]}
    limits.PORTS.check(len(names), table.name)
    if all(map(is_number, names)):
        src, dst = table.whole_numbers("src"), table.whole_numbers("dst")
        for end, numbers in (("src", src), ("dst", dst)):
            problem = f"is not a port; number them from 0 to {limits.PORTS.most - 1}, or use names"
            table.require((numbers >= 0) & (numbers < limits.PORTS.most), end, problem)
        return src, dst, None
    keys = {name: normalize("NFKC", name).casefold().rstrip(".") for name in sorted(names)}
    spelt: dict[str, str] = {}
    for name, key in keys.items():
        if spelt.setdefault(key, name) != name:
            raise InputError(
                f"{table.name}: {shown(spelt[key])} and {shown(name)} may be one port or two; "
                "spell them alike, or further apart"
            )
    # Digits are padded, so that gpu2 comes before gpu10.
    labels = sorted(names, key=lambda name: (re.sub(r"\d+", lambda n: n[0].zfill(20), name), name))
    number = {label: at for at, label in enumerate(labels)}
    src, dst = (np.array([number[name] for name in cells]) for cells in ends)
    return src, dst, labels
