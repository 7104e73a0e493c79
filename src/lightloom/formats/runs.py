"""Tables of training runs: a machine, a model and a plan in each row."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from lightloom import limits
from lightloom.errors import InputError
from lightloom.formats.sheets import Sheet
from lightloom.formats.sources import open_sheets
from lightloom.formats.table import DEFAULT_OPTIONS, ReadOptions, Source, Table, table_from
from lightloom.machine.catalogue import folded
from lightloom.machine.chips import Chip, find_chip
from lightloom.machine.shapes import Shape
from lightloom.timing.layers import LARGEST
from lightloom.timing.models import transformer
from lightloom.timing.plans import MODELLED_CHIPS, PRECISION_BITS, Recompute, Sharding
from lightloom.timing.runs import Stated, TrainingRun, fit_to_memory, run_of

RUNS = limits.Limit("training runs in a table", 100_000)

_REQUIRED = ("id", "accelerator", "chips", "layers", "hidden", "heads", "seq_len", "global_batch")
OF_THE_MODEL = (
    *("layers", "hidden", "heads", "ffn", "kv_heads", "head_dim", "vocab"),
    *("experts", "top_k", "moe_ffn"),
)
_COUNTS = (
    *("chips", "seq_len", "global_batch", "slices", "chips_per_domain", "devices_per_chip"),
    *("micro_batch", "tp", "pp", "dp", "cp", "ep", "vp", "fsdp_group"),
)
_MAY_BE_ZERO = ("experts", "top_k", "moe_ffn", "ep", "vp")
YES_OR_NO = {"1": True, "0": False, "true": True, "false": False, "yes": True, "no": False}
# MaxText's policies that save some of a layer's products, on the device or on the host.
_PARTIAL = (
    *("custom", "qkv_proj_offloaded", "save_qkv_proj", "save_out_proj"),
    *("save_dot_except_mlp", "save_dot_except_mlpwi", "save_dot_with_context_except_mlp"),
)
_WORDS: dict[str, Mapping[str, object]] = {
    "gated_mlp": YES_OR_NO,
    "seq_parallel": YES_OR_NO,
    "precision": {name: name for name in PRECISION_BITS},
    "dp_sharding": {**Sharding.__members__, "fsdp": Sharding.zero3, "ddp": Sharding.none},
    "recompute": {
        **Recompute.__members__,
        **dict.fromkeys(("minimal", "minimal_flash", "minimal_offloaded"), Recompute.selective),
        **dict.fromkeys(_PARTIAL, Recompute.partial),
    },
}
RUN_COLUMNS = (
    *("id", "accelerator", "model", "framework", "slice_shape", "scaleout_gbps_per_chip", "step_s"),
    *(*OF_THE_MODEL, *_COUNTS, *_WORDS),
)
_transformer = lru_cache(maxsize=1024)(transformer)


@dataclass(frozen=True, slots=True)
class RunTable:
    runs: list[TrainingRun]
    skipped: dict[str, int]


def read_runs(
    source: Source, options: ReadOptions = DEFAULT_OPTIONS, chips: Mapping[str, Chip] | None = None
) -> RunTable:
    """Read runs, in the file's order. `chips` are the user's own, beside the catalogue's."""
    return runs_from(open_sheets(source, options.decimal), options, chips)


def runs_from(
    sheets: Sequence[Sheet], options: ReadOptions, chips: Mapping[str, Chip] | None
) -> RunTable:
    optional = [name for name in RUN_COLUMNS if name not in _REQUIRED]
    table = table_from(sheets, dict.fromkeys(RUN_COLUMNS, ()), options, optional)
    table.require_rows("runs")
    RUNS.check(len(table), table.name)
    for name in _REQUIRED[1:]:
        table.require(~table.blank(name), name, "gives no value; fill it in or remove the row")
    columns = {name: _column(table, name) for name in RUN_COLUMNS if name in table}
    found: dict[str, Chip] = {}
    runs = []
    for index, number in enumerate(table.row_numbers):
        row = {name: cells[index] for name, cells in columns.items() if cells[index] is not None}
        try:
            MODELLED_CHIPS.check(row["chips"], "chips")
            if (name := row["accelerator"]) not in found:
                found[name] = find_chip(name, chips)
            runs.append(_run(row, found[name]))
        except InputError as error:
            raise InputError(f"{table.name}, row {number}: {error}") from None
    return RunTable(fit_to_memory(runs), table.skipped)


def _run(row: dict[str, Any], chip: Chip) -> TrainingRun:
    model = _transformer(**{key: row[key] for key in (*OF_THE_MODEL, "gated_mlp") if key in row})
    if "slice_shape" in row:
        row["slice_shape"] = Shape.parse(row["slice_shape"][:80])
    said = {name: row[name] for name in Stated.__dataclass_fields__ if name in row}
    precision = row.get("precision", "")
    stated = Stated(**said, bits=PRECISION_BITS.get(precision), integers=precision == "int8")
    return run_of(row["id"], row.get("model", ""), model, chip, stated, row.get("step_s"))


def _column(table: Table, name: str) -> list[Any]:
    """Its values, with None for an empty cell."""
    blank = table.blank(name)
    values: list[Any]
    if name == "id":
        return list(table.text(name))
    if name in _WORDS:
        return words_of(table, name, _WORDS[name])
    if name in (*OF_THE_MODEL, *_COUNTS):
        values = counts_of(table, name, int(name not in _MAY_BE_ZERO))
    elif name in ("step_s", "scaleout_gbps_per_chip"):
        read = table.durations if name == "step_s" else table.numbers
        amounts = read(name, missing=math.nan)
        sound = blank | ((amounts >= 1e-9) & (amounts <= 1e15))
        table.require(sound, name, "is out of range; write a number above 0, or leave it empty")
        values = amounts.tolist()
    else:
        values = table.text(name).tolist()
    return [None if empty else value for value, empty in zip(values, blank, strict=True)]


def counts_of(table: Table, name: str, least: int) -> list[int]:
    """An empty cell counts as 1."""
    counts = table.whole_numbers(name, missing=1)
    sound = (least <= counts) & (counts <= LARGEST)
    table.require(sound, name, f"is out of range; write {least} to {LARGEST:,}")
    return list(counts.tolist())


def words_of(table: Table, name: str, allowed: Mapping[str, object]) -> list[Any]:
    meanings = {folded(word): meaning for word, meaning in allowed.items()}
    # A data frame writes 1 as 1.0 in a column with gaps.
    words = [folded(cell.removesuffix(".0").removesuffix(",0")) for cell in table.text(name)]
    known = np.array([word in meanings for word in words]) | table.blank(name)
    table.require(known, name, f"is not known; write one of {', '.join(list(allowed)[:12])}")
    return [meanings.get(word) for word in words]
