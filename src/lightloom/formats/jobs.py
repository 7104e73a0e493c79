"""Job traces: job tables, the Standard Workload Format and the output of `sacct`."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from lightloom.arrays import Floats
from lightloom.errors import InputError
from lightloom.formats import job_columns, swf
from lightloom.formats.bad_records import BadRecords
from lightloom.formats.cells import DEFAULT_OPTIONS, ReadOptions
from lightloom.formats.documents import is_json
from lightloom.formats.headers import find_header, fold, for_either_file, missing_column
from lightloom.formats.job_columns import PLAN_COLUMNS, PRIORITY_COLUMNS
from lightloom.formats.job_history import GROUP_COLUMNS, job_history, queue_times
from lightloom.formats.run_times import IN_SECONDS, run_times, skip_unmeasured, time_limits
from lightloom.formats.slurm import sacct
from lightloom.formats.slurm.export import find_export, slurm_table
from lightloom.formats.slurm.layout import may_be_in_values
from lightloom.formats.slurm.resources import chip_counts, split_choice
from lightloom.formats.sources import Source, open_sheets
from lightloom.formats.table import Table
from lightloom.machine.shapes import Shape
from lightloom.records import Job, JobTrace

_SPELLINGS = {
    "submit": (
        *("submit_time", "submission_time", "submitted", "submitted_time", "submitted_at"),
        *("submitted_on", "submit_date", "arrival", "arrival_time", "timestamp"),
        "time_submit",
    ),
    "duration": ("run_time", "elapsed_raw", "elapsed", "elapsed_time"),
    "chips": (
        *("num_chips", "chip_count", "num_gpus", "num_gpu", "gpus", "gpu_num", "gpu_count"),
        *("n_gpus", "alloc_tres", "alloc_gres", "tres_alloc", "gres_alloc"),
    ),
    "shape": ("slice_shape", "topology"),
    "comm_share": ("communication_share",),
    **dict.fromkeys(PLAN_COLUMNS, ()),
    "min_chips": (),
    "start": ("start_time", "started", "started_at", "time_start"),
    "end": ("end_time", "ended", "finish_time", "finished_at", "time_end"),
    "job": ("job_id", "job_id_raw", "id_job"),
    "time_limit": ("time_limit_raw", *IN_SECONDS),
    "eligible": ("eligible_time", "eligible_at", "time_eligible"),
    "wait": ("wait_time", "waiting_time", "queue_time", "queue_wait"),
}
JOB_COLUMNS = (*_SPELLINGS, *PRIORITY_COLUMNS, *GROUP_COLUMNS)
_OF_A_JOB = ("submit", "duration", "chips", "shape", "comm_share")

_MOST_CHIPS = 2**31


def read_jobs(
    source: Source,
    options: ReadOptions = DEFAULT_OPTIONS,
    size_scale: float = 1.0,
    by_priority: bool = False,
) -> JobTrace:
    """Read jobs, in the order that they joined the queue, with times on the file's own clock.

    Sizes are multiplied by `size_scale` and rounded up. A shape is kept while it has that size.
    `priority` and `preemptible` are read only for a queue that goes `by_priority`.
    """
    if not 0 < size_scale < math.inf:
        raise InputError(f"--size-scale {size_scale} is not a number above 0: use one such as 0.5")
    chosen, resources = dict(options.columns), frozenset[int]()
    if "chips" in chosen:
        chosen["chips"], resources = split_choice(chosen["chips"])
    table = _job_table(source, replace(options, columns=chosen), by_priority)
    sacct.skip_what_is_no_job(table)
    warnings = skip_unmeasured(table, trust_duration="duration" in chosen)
    table.skip(table.blank("submit"), "no submit time")
    table.require_rows("jobs")

    shapes = _shapes(table)
    sizes = _sizes(table, shapes, resources)
    kept = sizes > 0
    table.skip(~kept, "no chips")
    table.require_rows("job has any chips", _other_size_columns(table))
    scaled = np.maximum(_scaled(sizes[kept], size_scale), 1)
    size_column = "chips" if "chips" in table else "shape"
    table.require(scaled < _MOST_CHIPS, size_column, "gives billions of chips; use a smaller size")

    submit_s, waits_s = queue_times(table, "wait" in chosen, warnings)
    shares = np.full(len(table), None)
    if "comm_share" in table:
        given = table.shares("comm_share", missing=math.nan)
        table.require(given != 1, "comm_share", "leaves no time to compute; write less than 1")
        shares = np.where(np.isnan(given), shares, given)
    order = np.argsort(submit_s, kind="stable")
    if not (durations_s := run_times(table)).any():
        held = " to ".join(
            repr(table.heading(name))
            for name in (["duration"] if "duration" in table else ["start", "end"])
        )
        warnings.append(
            f"{table.name}: every job has a run time of 0 by {held}, so there is no work to "
            "replay; if another column holds it, pass --column duration=NAME"
        )
    columns = (submit_s, durations_s, scaled.astype(np.int64), shapes[kept], shares)
    plans = job_columns.job_plans(table, size_scale != 1)
    fields = [*columns, plans]
    if any(name in table for name in ("min_chips", "time_limit", *PRIORITY_COLUMNS)):
        least = _scaled(job_columns.min_chips(table, sizes[kept]), size_scale).astype(np.int64)
        fields += [
            job_columns.priorities(table),
            job_columns.preemptible(table),
            np.where(least < scaled, least, 0),
            time_limits(table, durations_s, warnings),
        ]
    jobs = list(map(Job, *(column[order].tolist() for column in fields)))
    unused = job_columns.unused_columns(table.header, _SPELLINGS, _OF_A_JOB)
    if not by_priority:
        unused |= job_columns.unused_priorities(table.header, options)
    unused |= job_columns.unused_plans(table, size_scale != 1)
    if size_scale != 1:
        for job in jobs:
            if job.shape and job.shape.chips != job.chips:
                job.shape = None
                unused[table.heading("shape")] = (
                    "--size-scale changes the sizes, so shapes are free"
                )
    return JobTrace(jobs, table.skipped, unused, warnings, job_history(table, waits_s, order))


def _scaled(sizes: Floats | NDArray[np.int64], size_scale: float) -> Floats:
    with np.errstate(over="ignore"):
        # Less a hair, so that 100 x 0.07 = 7.000000000000001 does not round up to 8.
        return np.ceil(sizes * size_scale * (1 - 1e-12))


def _job_table(source: Source, options: ReadOptions, by_priority: bool) -> Table:
    sheets = open_sheets(source, options.decimal)
    if swf.is_swf(sheets[0]):
        for ours in options.columns.keys() & _OF_A_JOB:
            raise InputError(f"{sheets[0].name}: SWF has fixed fields; leave out --column {ours}")
        return swf.swf_table(sheets[0])
    bad, export = None, None
    if is_json(sheets[0].text):
        sheets = [sacct.json_sheet(sheets[0], bad := BadRecords(), by_priority)]
    elif export := find_export(sheets[0]):
        if export.ruler:
            raise InputError(
                f"{export.name}: sacct cuts values short in its aligned output; "
                "run sacct -P (--parsable2) instead"
            )
        sheets = [export.header_sheet()]
    # A fault table has a start and an end too, and a name given for those may be meant for it.
    spellings, options = for_either_file(_SPELLINGS, options, "start", "end")
    if by_priority:
        spellings |= PRIORITY_COLUMNS
    spellings |= sacct.OWN_COLUMNS if bad or export else {"state": ()}
    # Where a name may hold the delimiter, a record could then be read in two ways.
    if not (export and may_be_in_values(export.delimiter)):
        spellings |= GROUP_COLUMNS
    header = find_header(sheets, spellings, options, optional=list(spellings)[1:])
    found = header.positions.keys()
    if "duration" not in found and not {"start", "end"} <= found:
        raise missing_column(header, "duration")
    if not {"chips", "shape"} & found:
        raise missing_column(header, "chips")
    return slurm_table(export, header, options) if export else Table(header, options, bad=bad)


def _shapes(table: Table) -> NDArray[np.object_]:
    shapes = np.full(len(table), None)
    if "shape" in table:
        cells = table.text("shape")
        parsed: dict[str, Shape] = {}
        for index in np.flatnonzero(~table.blank("shape")).tolist():
            if (cell := cells[index]) not in parsed:
                try:
                    parsed[cell] = Shape.parse(cell[:80])
                except InputError as error:
                    raise InputError(f"{table.place(index, 'shape')}: {error}") from None
            shapes[index] = parsed[cell]
    return shapes


def _sizes(table: Table, shapes: NDArray[np.object_], resources: frozenset[int]) -> Floats:
    """Chips before scaling, 0 where a row gives none."""
    of_shape = np.array([shape.chips if shape else 0 for shape in shapes], dtype=np.float64)
    if "chips" not in table:
        return of_shape
    sizes = chip_counts(table, resources).astype(np.float64)
    table.require(sizes >= 0, "chips", "is negative; write a number of chips from 0 up")
    agreed = (of_shape == 0) | (sizes == of_shape) | table.blank("chips")
    table.require(agreed, "chips", "is not the size of this row's shape; mend one or the other")
    return np.maximum(sizes, of_shape)


def _other_size_columns(table: Table) -> str:
    used = table.heading("chips" if "chips" in table else "shape")
    others = [
        heading
        for word in ("node", "gpu", "cpu", "proc", "core")
        for heading in table.header.headings
        if word in fold(heading) and heading != used and heading.isidentifier()
    ]
    return (
        f"{used!r} gives none, so choose the column that holds the size, "
        f"as in --column chips={others[0] if others else 'NAME'}"
    )
