"""The columns of a job table that say how the queue may treat a job."""

import numpy as np
from numpy.typing import NDArray

from lightloom.arrays import Floats
from lightloom.formats.table import Mask, Table

PRIORITY_COLUMNS = {"priority": (), "preemptible": ("preemptable",)}
"""They are looked for only if the queue goes by priority, so that they can spoil no other run."""

_YES = ("true", "t", "yes", "y", "1", "1.0", "1,0")
_NO = ("false", "f", "no", "n", "0", "0.0", "0,0")


def priorities(table: Table) -> Floats:
    """Each row's, 0 where it gives none."""
    if "priority" not in table:
        return np.zeros(len(table))
    return table.numbers("priority", missing=0)


def preemptible(table: Table) -> Mask:
    """Which rows say that their job may be displaced."""
    if "preemptible" not in table:
        return np.zeros(len(table), dtype=np.bool_)
    cells = [cell.lower() for cell in table.text("preemptible")]
    yes, no = np.isin(cells, _YES), np.isin(cells, _NO) | table.blank("preemptible")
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
