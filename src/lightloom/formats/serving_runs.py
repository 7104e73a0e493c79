"""Tables of inference runs, and logs of requests."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, get_args

import numpy as np

from lightloom import limits
from lightloom.errors import InputError
from lightloom.formats.run_rows import ABOVE_ZERO, OF_THE_MODEL, YES_OR_NO, RunColumns, counts_of
from lightloom.formats.sources import open_sheets
from lightloom.formats.table import DEFAULT_OPTIONS, ReadOptions, Source, read_table
from lightloom.machine.chips import Chip
from lightloom.machine.networks import Network
from lightloom.timing.layers import LARGEST, Layer, latent_attention
from lightloom.timing.models import Model, in_runs, transformer
from lightloom.timing.serving import Load, ServingRun, Speeds, prefill_worker
from lightloom.timing.serving_constants import serving_engine
from lightloom.timing.serving_pass import Lengths, Precision, ServingWorker

SERVING_RUNS = limits.Limit("inference runs in a table", 20_000)
SERVED_LAYERS = limits.Limit("layers of a model in a table of inference runs", 4_096)

USUAL_TOKENS = 512
"""Of a prompt or an answer whose length a run does not give."""
_PCIE_GBPS = 512
"""Sixteen lanes of PCIe 5."""

_REQUIRED = ("id", "accelerator", "chips")
_COUNTS = (
    *("chips", "chips_per_domain", "tp", "pp", "ep", "attention_dp", "workers"),
    *("prefill_chips", "prefill_workers", *OF_THE_MODEL),
)
_MAY_BE_ZERO = ("experts", "top_k", "moe_ffn", "ep", "prefill_chips", "prefill_workers")
_AMOUNTS = {
    **dict.fromkeys(("input_tokens", "output_tokens", "concurrency"), (1, LARGEST)),
    **dict.fromkeys(("output_tokens_per_s", "active_params", "scaleout_gbps_per_chip"), ABOVE_ZERO),
    **dict.fromkeys(("ttft_s", "tpot_s", "latency_s"), ABOVE_ZERO),
}
_PRECISIONS = {
    **dict.fromkeys(("bf16", "fp16", "16-bit", "bfloat16", "float16"), Precision(16)),
    **dict.fromkeys(("fp8", "8-bit", "mxfp8", "fp8_e4m3", "fp8_e5m2"), Precision(8)),
    **dict.fromkeys(("fp4", "4-bit", "nvfp4", "mxfp4"), Precision(4)),
    **dict.fromkeys(("int8", "w8a8"), Precision(8, integers=True)),
    **dict.fromkeys(("int4", "w4a16", "awq", "gptq"), Precision(4, weights_only=True)),
}
_WORDS: dict[str, Mapping[str, object]] = {
    "gated_mlp": YES_OR_NO,
    "precision": _PRECISIONS,
    "kv_precision": {name: each.bits for name, each in _PRECISIONS.items()} | {"auto": 16},
    "load": {name: name for name in get_args(Load)},
}
SERVING_COLUMNS = ("id", "accelerator", "model", "framework", "flags", *_COUNTS, *_AMOUNTS, *_WORDS)
_TABLE = RunColumns(
    SERVING_COLUMNS, _REQUIRED, _COUNTS, _MAY_BE_ZERO, _AMOUNTS, _WORDS, SERVING_RUNS
)
REQUEST_COLUMNS = {
    "input_tokens": ("ContextTokens", "prompt_tokens", "input_length", "request_tokens", "isl"),
    "output_tokens": (
        *("GeneratedTokens", "completion_tokens", "output_length", "response_tokens", "osl"),
    ),
}


@dataclass(frozen=True, slots=True)
class ServingTable:
    runs: list[ServingRun]
    skipped: dict[str, int]
    assumed: list[ServingRun]
    """Those that leave out a length."""


def read_requests(
    source: Source, options: ReadOptions = DEFAULT_OPTIONS
) -> tuple[Lengths, dict[str, int]]:
    """The lengths of a log's requests, and the rows left out for each reason."""
    table = read_table(source, REQUEST_COLUMNS, options)
    table.skip(table.blank("input_tokens") | table.blank("output_tokens"), "no token count")
    table.require_rows("requests with token counts", "give input_tokens and output_tokens")
    counts = [np.array(counts_of(table, name, 0), dtype=float) for name in REQUEST_COLUMNS]
    if min(means := [float(each.mean()) for each in counts]) < 1:
        raise InputError(f"{table.name}: the mean request has under one token; check the columns")
    spreads = (float(each.var() / each.mean() ** 2) for each in counts)
    return Lengths(*means, *spreads), table.skipped


def read_serving_runs(
    source: Source,
    options: ReadOptions,
    chips: Mapping[str, Chip],
    find_model: Callable[[str], Model],
) -> ServingTable:
    """Read runs, in the file's order. A row without a model's sizes must name a known model."""
    assumed = []

    def run_of(row: dict[str, Any], chip: Chip) -> ServingRun:
        flags = frozenset(re.split(r"[;,\s]+", row.get("flags", "").lower()))
        run = _run(row, flags, chip, _model(row, flags, find_model))
        if "input_tokens" not in row or ("output_tokens" not in row and run.load != "decode"):
            assumed.append(run)
        return run

    runs, skipped = _TABLE.read(open_sheets(source, options.decimal), options, chips, run_of)
    return ServingTable(runs, skipped, assumed)


def _model(row: dict[str, Any], flags: frozenset[str], find: Callable[[str], Model]) -> Model:
    if not {"layers", "hidden", "heads"} <= row.keys():
        if "model" not in row:
            raise InputError("give layers, hidden and heads, or the name of a model")
        return find(row["model"])
    SERVED_LAYERS.check(row["layers"], "layers")
    sizes = {key: row[key] for key in (*OF_THE_MODEL, "gated_mlp") if key in row}
    return _described(flags, row.get("active_params"), **sizes)


@lru_cache(maxsize=1024)
def _described(flags: frozenset[str], active_params: float | None, **sizes: Any) -> Model:
    """Flags say what the sizes cannot. The active weights, if given, settle attention's."""
    words = " ".join(sorted(flags))
    if dense := re.search(r"\bdense_layers=(\d{1,9})", words):
        sizes["dense_layers"] = int(dense[1])
    if "shared_expert" in flags:
        sizes["shared_ffn"] = sizes.get("moe_ffn", 0)
    if "mla" in flags:
        sizes["attention"] = latent_attention(
            sizes["hidden"], sizes["heads"], 1536, 512, 128, 64, 128
        )
    model = transformer(**sizes)
    full = model.kinds[0].attention
    assert full
    if active_params:
        more = round((active_params - model.active_params) / model.layers)
        full = replace(full, weights=max(full.projections(model.hidden) + more, 1))
    pattern = [full]
    if window := re.search(r"\bwindow_(\d{1,7})(_in_half)?", words):
        pattern = [replace(full, window=int(window[1])), *[full] * bool(window[2])]
    elif "chunked_attention" in flags:
        pattern = [*[replace(full, window=8_192, chunked=True)] * 3, full]
    layers: list[Layer] = [
        replace(layer, count=1, attention=pattern[index % len(pattern)])
        for index, layer in enumerate(model.cut([model.layers])[0])
    ]
    return replace(model, kinds=in_runs(layers))


def _run(row: dict[str, Any], flags: frozenset[str], chip: Chip, model: Model) -> ServingRun:
    load = row.get("load", "closed" if "concurrency" in row else "offline")
    scale = 0.9 if "lengths_80_to_100pct" in flags else 1.0
    prompt, answer = (scale * row.get(name, USUAL_TOKENS) for name in REQUEST_COLUMNS)
    precision = row.get("precision", Precision())._replace(cache_bits=row.get("kv_precision", 0))
    if any("ships_as_mxfp4" in flag for flag in flags):
        precision = precision._replace(bits=4, weights_only=not chip.four_bit_tflops)
    pcie = _PCIE_GBPS if any(flag.startswith("pcie_") for flag in flags) else chip.scale_out_gbps
    machine = replace(
        chip,
        domain_chips=row.get("chips_per_domain", chip.domain_chips),
        scale_out_gbps=row.get("scaleout_gbps_per_chip", pcie),
    )
    apart = row.get("prefill_chips", 0)
    workers, tp, pp, copies, ep = _plan(row, flags, chip, model, row["chips"] - apart)
    lengths = Lengths(prompt, 0 if load == "decode" else answer)
    links, engine = _network(machine, tp * pp * copies), serving_engine(row.get("framework", ""))
    worker = ServingWorker(
        model, chip, links, lengths, precision, engine, tp, pp, copies, ep, "eager_mode" in flags
    )
    prefillers = (row.get("prefill_workers") or max(apart // worker.chips, 1)) if apart else 0
    if apart and apart % prefillers:
        raise InputError(f"{apart} prefill_chips do not divide among {prefillers} prefill_workers")
    prefiller = prefill_worker(worker, _network(machine, apart // prefillers)) if apart else None
    if load == "batch" and {"latency_s", "concurrency"} <= row.keys():
        row.setdefault("output_tokens_per_s", row["concurrency"] * answer / row["latency_s"])
    rate, ttft_s, tpot_s = (row.get(name, math.nan) for name in Speeds._fields)
    users = 0 if load == "offline" else row.get("concurrency", 0)
    return ServingRun(
        *(row["id"], row.get("model", ""), row.get("framework", ""), worker, workers),
        *(prefiller, prefillers, load, users, (rate, ttft_s, tpot_s)),
    )


_network: Callable[[Chip, int], Network] = lru_cache(maxsize=1024)(Chip.network)


def _plan(
    row: dict[str, Any], flags: frozenset[str], chip: Chip, model: Model, chips: int
) -> tuple[int, int, int, int, int]:
    """Workers, tp, pp, attention_dp and ep, in chips. What a row leaves out takes up the rest."""
    devices, pp, ep = chips * chip.devices, row.get("pp", 1), row.get("ep") or 1
    stated = pp * row["tp"] * row.get("attention_dp", 1) if "tp" in row else devices
    workers = row.get("workers") or max(devices // max(stated, 1), 1)
    stage = devices // (workers * pp)
    # Where a row gives only `ep`, each group of experts has its own copy of attention.
    copies = row.get("attention_dp") or max(stage // row["tp"] if "tp" in row else ep, 1)
    tp = row.get("tp", stage // copies)
    if tp < 1 or workers * tp * pp * copies != devices or (tp * copies) % ep:
        raise InputError(
            f"workers x tp x pp x attention_dp is {workers} x {tp} x {pp} x {copies}, with ep {ep}"
            f", but {devices} devices decode: make them equal, with ep dividing tp x attention_dp"
        )
    if "labelled_tp_but_recipe_enables_attention_dp" in flags:
        tp, copies, ep = 1, stage, stage
    stage = max(stage // chip.devices, 1)
    tp = math.gcd(max(tp // chip.devices, 1), stage)
    workers = max(chips // (stage * pp), 1)
    return workers, tp, pp, stage // tp, min(ep, stage, max(model.experts, 1))
