"""The columns of a job table that give a model and its plan."""

import numpy as np
from numpy.typing import NDArray

from lightloom.formats.table import Table
from lightloom.records import JobPlan

PLAN_COLUMNS = JobPlan._fields


def unused_plans(table: Table, scaled: bool) -> dict[str, str]:
    """Each heading of a plan that has no effect, with the reason."""
    sizes = [name for name in PLAN_COLUMNS[1:] if name in table]
    if scaled:
        reason = "--size-scale changes the sizes, so plans are free"
        return {table.heading(name): reason for name in sizes}
    if "model" in table or "min_chips" in table:
        return {}
    return {table.heading(name): "a plan needs a model column" for name in sizes if name != "ep"}


def job_plans(table: Table, scaled: bool) -> NDArray[np.object_]:
    """Each row's, or None if it gives no model, nor the size of an all-to-all or a replica."""
    if not any(name in table for name in ("model", "ep", "min_chips")):
        return np.full(len(table), None)
    unused, models = unused_plans(table, scaled), [""] * len(table)
    if "model" in table:
        models = np.where(table.blank("model"), "", table.text("model")).tolist()
    sizes = [[0] * len(table)] * len(PLAN_COLUMNS[1:])
    for at, name in enumerate(PLAN_COLUMNS[1:]):
        if name in table and table.heading(name) not in unused:
            counts = table.whole_numbers(name, missing=0)
            table.require(counts >= 0, name, "is negative; write a count of chips from 1 up")
            sizes[at] = counts.tolist()
    rows = list(zip(models, *sizes, strict=True))
    distinct = {row: JobPlan(*row) if any(row) else None for row in set(rows)}
    return np.fromiter(map(distinct.__getitem__, rows), object, len(rows))
