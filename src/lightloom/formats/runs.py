"""Tables of training runs: a machine, a model and a plan in each row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from lightloom import limits
from lightloom.formats.run_rows import ABOVE_ZERO, OF_THE_MODEL, YES_OR_NO, RunColumns
from lightloom.formats.sheets import Sheet
from lightloom.formats.sources import open_sheets
from lightloom.formats.table import DEFAULT_OPTIONS, ReadOptions, Source
from lightloom.machine.chips import Chip
from lightloom.machine.shapes import Shape
from lightloom.timing.models import transformer
from lightloom.timing.plans import PRECISION_BITS, Recompute, Sharding
from lightloom.timing.runs import Stated, TrainingRun, fit_to_memory, run_of

RUNS = limits.Limit("training runs in a table", 100_000)

_REQUIRED = ("id", "accelerator", "chips", "layers", "hidden", "heads", "seq_len", "global_batch")
_COUNTS = (
    *("chips", "seq_len", "global_batch", "slices", "chips_per_domain", "devices_per_chip"),
    *("micro_batch", "tp", "pp", "dp", "cp", "ep", "vp", "fsdp_group"),
)
_MAY_BE_ZERO = ("experts", "top_k", "moe_ffn", "ep", "vp")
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
_TABLE = RunColumns(
    RUN_COLUMNS,
    _REQUIRED,
    (*OF_THE_MODEL, *_COUNTS),
    _MAY_BE_ZERO,
    dict.fromkeys(("step_s", "scaleout_gbps_per_chip"), ABOVE_ZERO),
    _WORDS,
    RUNS,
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
    runs, skipped = _TABLE.read(sheets, options, chips, _run)
    return RunTable(fit_to_memory(runs), skipped)


def _run(row: dict[str, Any], chip: Chip) -> TrainingRun:
    model = _transformer(**{key: row[key] for key in (*OF_THE_MODEL, "gated_mlp") if key in row})
    if "slice_shape" in row:
        row["slice_shape"] = Shape.parse(row["slice_shape"][:80])
    said = {name: row[name] for name in Stated.__dataclass_fields__ if name in row}
    precision = row.get("precision", "")
    stated = Stated(**said, bits=PRECISION_BITS.get(precision), integers=precision == "int8")
    return run_of(row["id"], row.get("model", ""), model, chip, stated, row.get("step_s"))
