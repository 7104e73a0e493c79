"""What tables of training runs and of inference runs share: typed cells, and a run in each row."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import numpy as np

from lightloom.errors import InputError
from lightloom.formats.sheets import Sheet
from lightloom.formats.table import ReadOptions, Table, table_from
from lightloom.limits import Limit
from lightloom.machine.catalogue import folded
from lightloom.machine.chips import Chip, find_chip
from lightloom.timing.layers import LARGEST
from lightloom.timing.plans import MODELLED_CHIPS

OF_THE_MODEL = (
    *("layers", "hidden", "heads", "ffn", "kv_heads", "head_dim", "vocab"),
    *("experts", "top_k", "moe_ffn"),
)
YES_OR_NO = {"1": True, "0": False, "true": True, "false": False, "yes": True, "no": False}
ABOVE_ZERO = (1e-9, 1e15)

_Run = TypeVar("_Run")


@dataclass(frozen=True, slots=True)
class RunColumns:
    """One kind of table. `names` has every column, and those of no other kind are text."""

    names: Sequence[str]
    required: Sequence[str]
    counts: Collection[str]
    may_be_zero: Collection[str]
    amounts: Mapping[str, tuple[float, float]]
    """Each with its range. One whose name ends in `_s`, and is no rate, is a duration."""
    words: Mapping[str, Mapping[str, object]]
    limit: Limit

    def read(
        self,
        sheets: Sequence[Sheet],
        options: ReadOptions,
        chips: Mapping[str, Chip] | None,
        run_of: Callable[[dict[str, Any], Chip], _Run],
    ) -> tuple[list[_Run], dict[str, int]]:
        """The runs, and the rows left out. `run_of` is given a row's cells that are not empty."""
        optional = [name for name in self.names if name not in self.required]
        table = table_from(sheets, dict.fromkeys(self.names, ()), options, optional)
        table.require_rows("runs")
        self.limit.check(len(table), table.name)
        for name in (each for each in self.required if each != "id"):
            table.require(~table.blank(name), name, "gives no value; fill it in or remove the row")
        columns = {name: self._cells(table, name) for name in self.names if name in table}
        chip_of, runs = cache(lambda name: find_chip(name, chips)), []
        for index, number in enumerate(table.row_numbers):
            row = {name: at[index] for name, at in columns.items() if at[index] is not None}
            try:
                MODELLED_CHIPS.check(row["chips"], "chips")
                runs.append(run_of(row, chip_of(row["accelerator"])))
            except InputError as error:
                raise InputError(f"{table.name}, row {number}: {error}") from None
        return runs, table.skipped

    def _cells(self, table: Table, name: str) -> list[Any]:
        """A column's values, with None for an empty cell."""
        blank = table.blank(name)
        values: list[Any]
        if name == "id":
            return list(table.text(name))
        if name in self.words:
            return _words(table, name, self.words[name])
        if name in self.counts:
            values = counts_of(table, name, int(name not in self.may_be_zero))
        elif name in self.amounts:
            is_time = name.endswith("_s") and not name.endswith("_per_s")
            amounts = (table.durations if is_time else table.numbers)(name, missing=math.nan)
            least, most = self.amounts[name]
            sound = blank | ((amounts >= least) & (amounts <= most))
            remedy = f"write {least:g} to {most:.2g}, or leave it empty"
            table.require(sound, name, f"is out of range; {remedy}")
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


def _words(table: Table, name: str, allowed: Mapping[str, object]) -> list[Any]:
    meanings = {folded(word): meaning for word, meaning in allowed.items()}
    # A data frame writes 1 as 1.0 in a column with gaps.
    words = [folded(cell.removesuffix(".0").removesuffix(",0")) for cell in table.text(name)]
    known = np.array([word in meanings for word in words]) | table.blank(name)
    table.require(known, name, f"is not known; write one of {', '.join(list(allowed)[:12])}")
    return [meanings.get(word) for word in words]
