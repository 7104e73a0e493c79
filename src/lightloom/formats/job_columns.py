"""A job table's optional columns, and those that its owner would expect to count and do not."""

import re
from collections.abc import Collection
from difflib import get_close_matches

import numpy as np
from numpy.typing import NDArray

from lightloom.arrays import Floats
from lightloom.formats.cells import ReadOptions
from lightloom.formats.headers import Header, Wanted, fold, split_unit
from lightloom.formats.table import Mask, Table
from lightloom.records import JobPlan

PLAN_COLUMNS = JobPlan._fields
PRIORITY_COLUMNS = {"priority": (), "preemptible": ("preemptable",)}
"""They are looked for only if the queue goes by priority, so that they can spoil no other run."""

_YES = ("true", "t", "yes", "y", "1", "1.0", "1,0")
_NO = ("false", "f", "no", "n", "0", "0.0", "0,0")
# Words that give away a column which is spelt in no known way.
_HINTS = {"comm_share": {"comm", "comms", "communication"}, "shape": {"shape", "shapes", "topo"}}


def priorities(table: Table) -> Floats:
    """Each row's, 0 where it gives none."""
    if "priority" not in table:
        return np.zeros(len(table))
    return table.numbers("priority", missing=0)


def preemptible(table: Table) -> Mask:
    """Which rows say that their job may be displaced."""
    cells = [cell.lower() for cell in table.names("preemptible")]
    yes, no = np.isin(cells, _YES), np.isin(cells, (*_NO, ""))
    table.require(yes | no, "preemptible", "is neither yes nor no; write true or false")
    return yes


def min_chips(table: Table, chips: Floats) -> NDArray[np.int64]:
    """The fewest of its `chips` with which each row's job can go on, 0 if it needs them all."""
    if "min_chips" not in table:
        return np.zeros(len(table), dtype=np.int64)
    least = table.whole_numbers("min_chips", missing=0)
    table.require(least >= 0, "min_chips", "is negative; write a number of chips, or nothing")
    table.require(
        least <= chips, "min_chips", "is more than this job's chips; write at most as many"
    )
    return least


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
    unused, models = unused_plans(table, scaled), table.names("model")
    sizes = [[0] * len(table)] * len(PLAN_COLUMNS[1:])
    for at, name in enumerate(PLAN_COLUMNS[1:]):
        if name in table and table.heading(name) not in unused:
            counts = table.whole_numbers(name, missing=0)
            table.require(counts >= 0, name, "is negative; write a count of chips from 1 up")
            sizes[at] = counts.tolist()
    rows = list(zip(models, *sizes, strict=True))
    distinct = {row: JobPlan(*row) if any(row) else None for row in set(rows)}
    return np.fromiter(map(distinct.__getitem__, rows), object, len(rows))


def unused_columns(header: Header, spellings: Wanted, among: Collection[str]) -> dict[str, str]:
    """Each such heading, with the reason. Only our columns in `among` change a replay."""
    used = {ours: header.headings[position] for ours, position in header.positions.items()}
    unused = {}
    for heading in header.headings:
        if heading in used.values():
            continue
        name = fold(split_unit(heading)[0])
        words = set(re.findall(r"[A-Z]?[a-z]+|[A-Z]+", heading))
        for ours in among:
            known = [fold(spelling) for spelling in (ours, *spellings[ours])]
            remedy = f"to read it as {ours}, pass --column {ours}=NAME"
            if ours in used:
                if name in known:
                    unused[heading] = f"{used[ours]!r} gives the {ours}; {remedy}"
            elif ours in _HINTS and (
                _HINTS[ours] & set(map(str.lower, words)) or get_close_matches(name, known, 1, 0.85)
            ):
                unused[heading] = remedy
    return unused


def unused_priorities(header: Header, options: ReadOptions) -> dict[str, str]:
    """The headings that only a queue that goes by priority would read, with the reason."""
    chosen = options.columns
    names = {
        fold(name)
        for ours, spellings in PRIORITY_COLUMNS.items()
        for name in ([chosen[ours]] if ours in chosen else [ours, *spellings])
    }
    reason = "the queue is first come, first served; to use it, pass --set queue.order=priority"
    return {each: reason for each in header.headings if fold(split_unit(each)[0]) in names}
