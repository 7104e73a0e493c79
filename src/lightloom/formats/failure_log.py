"""Failure logs, and the fleet tables that say what was watched."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from lightloom.arrays import Counts
from lightloom.errors import InputError
from lightloom.formats.headers import Wanted, for_either_file
from lightloom.formats.table import DEFAULT_OPTIONS, ReadOptions, Source, Table, read_table
from lightloom.optics.lasers.history import FITTED_UNITS, POOLS, FailureLog, Fleet, Tally

Unit = Literal["laser", "module"]

_POOL = ("pool_id", "pool_name")
_LOG_SPELLINGS = {
    "time": ("timestamp", "datetime", "failed_at", "failure_time", "failure_date", "date"),
    "pool": _POOL,
    "unit": ("unit_id", "laser", "laser_id"),
    "module": ("module_id", "module_name"),
}
_FLEET_SPELLINGS = {
    "pool": _POOL,
    "size": ("pool_size", "units", "lasers", "modules"),
    "start": ("start_date", "start_time", "in_service", "installed", "commissioned", "from"),
    "end": ("end_date", "end_time", "out_of_service", "retired", "decommissioned", "until", "to"),
}
LOG_COLUMNS = tuple(_LOG_SPELLINGS)
FLEET_COLUMNS = tuple(_FLEET_SPELLINGS)


@dataclass(frozen=True, slots=True)
class FleetTable:
    """A fleet with its pools' names. `dated` is None if the table gives no times."""

    fleet: Fleet
    name: str
    pools: dict[str, int]
    dated: bool | None
    skipped: dict[str, int]


@dataclass(frozen=True, slots=True)
class LogTable:
    """A log with what is needed to speak of it in the user's words."""

    log: FailureLog
    name: str
    pool_names: dict[int, str]
    names_units: bool
    skipped: dict[str, int]

    def check_counts(self, counted: Tally, module_size: int | None) -> None:
        """Refuse more failures in a window than there are units, as rows without units can give."""
        remedy = "add a unit column so that repeats count once, or mend"
        sizes = counted.fleet.sizes[counted.cell_pools]
        if len(over := np.flatnonzero(counted.cell_failures > sizes)):
            cell = int(over[0])
            raise InputError(
                f"{self.name}: pool {self.pool_names[int(counted.cell_pools[cell])]!r} has "
                f"{counted.cell_failures[cell]:,} failures in window "
                f"{counted.cell_windows[cell] + 1}, but only {sizes[cell]:,} units; "
                f"{remedy} the pool's size"
            )
        if module_size and counted.log.modules is not None and len(counted.cells):
            _, first, failures = np.unique(
                np.column_stack([counted.cells, counted.log.modules]),
                axis=0,
                return_index=True,
                return_counts=True,
            )
            if failures.max() > module_size:
                pool = self.pool_names[int(counted.log.pools[first[failures.argmax()]])]
                raise InputError(
                    f"{self.name}: a module of pool {pool!r} has {failures.max():,} failures in "
                    f"one window, but only {module_size} lasers; {remedy} --module-size"
                )


def read_fleet(
    source: Source, options: ReadOptions = DEFAULT_OPTIONS, module_size: int | None = None
) -> FleetTable:
    """Read each pool's size and dates in service. Sizes must be multiples of `module_size`."""
    table = read_table(
        source, *for_either_file(_FLEET_SPELLINGS, options, "pool"), ["start", "end"]
    )
    table.require_rows("pools")
    POOLS.check(len(table), table.name)
    names = _names(table, "pool")
    table.require(~table.blank("pool"), "pool", "names no pool; fill it in or remove the row")
    table.require(_first_seen(_numbered(names)), "pool", "is listed twice; give each pool one row")
    sizes = table.whole_numbers("size")
    table.require(sizes >= 1, "size", "is not a size; write the pool's units, spares included")
    problem = f"is past the limit of {FITTED_UNITS.most:,} {FITTED_UNITS.what}; split the pool"
    table.require(sizes <= FITTED_UNITS.most, "size", problem)
    problem = f"is not whole modules of {module_size}; mend it or --module-size"
    table.require(sizes % (module_size or 1) == 0, "size", problem)

    ends, kinds = [], set()
    for column, other, unknown in (("start", "end", -math.inf), ("end", "start", math.inf)):
        ends.append(np.full(len(table), unknown))
        if column in table and not table.blank(column).all():
            times = table.times(column, missing=unknown, beside=other)
            ends[-1] = times.seconds
            kinds.add(times.dated)
    if len(kinds) > 1:
        table.require(
            table.blank("end"), "end", "and the start are a date and a number; use one kind"
        )
    if "end" in table:
        table.require(ends[0] <= ends[1], "end", "is before the start; mend one or the other")
    pools = {name: index for index, name in enumerate(names)}
    dated = kinds.pop() if kinds else None
    return FleetTable(Fleet(sizes, ends[0], ends[1]), table.name, pools, dated, table.skipped)


def read_failure_log(
    source: Source,
    fleet: Fleet | FleetTable,
    options: ReadOptions = DEFAULT_OPTIONS,
    unit: Unit = "laser",
    module_size: int | None = None,
) -> LogTable:
    """Read failures, and refuse a log that names more pools, modules or units than `fleet` has.

    With `unit="module"` the thing that fails is the `module` column, or else the `unit` column.
    `module_size` asks for each laser's module.
    """
    optional = ["unit"] if module_size else ["unit", "module"]
    wanted: Wanted = _LOG_SPELLINGS
    if isinstance(fleet, FleetTable):
        wanted, options = for_either_file(wanted, options, "pool")
    table = read_table(source, wanted, options, optional)
    if not len(table):
        none = np.zeros(0, dtype=np.int64)
        log = FailureLog(np.zeros(0), none, none, none, dated=True)
        return LogTable(log, table.name, {}, True, table.skipped)
    times = table.times("time")
    table.require(~table.blank("pool"), "pool", "names no pool; fill it in or remove the row")
    pools = _pools(table, fleet)
    if isinstance(fleet, FleetTable) and fleet.dated not in (None, times.dated):
        raise InputError(
            f"{table.name} and {fleet.name}: one has dates and the other bare numbers; "
            "use one kind in both, or --date-format %s for Unix times"
        )
    sizes = (fleet.fleet if isinstance(fleet, FleetTable) else fleet).sizes[pools]
    size_from = fleet.name if isinstance(fleet, FleetTable) else "--pool-size"

    modules, owners = None, pools
    if unit == "laser" and "module" in table:
        if module_size:
            problem = "names no module; fill it in, or leave out --module-size"
            table.require(~table.blank("module"), "module", problem)
        # Lasers are often numbered within their module.
        owners = _numbered(zip(pools.tolist(), _names(table, "module"), strict=True))
        modules = _things(table, "module", pools)
        room = sizes // (module_size or 1)
        _require_room(table, "module", modules, pools, room, "pool", size_from)
    column = "module" if unit == "module" and "module" in table else "unit"
    if column in table:
        units = _things(table, column, owners)
        _require_room(table, column, units, pools, sizes, "pool", size_from)
        if module_size and modules is not None:
            room = np.full(len(table), module_size)
            _require_room(table, column, units, modules, room, "module", "--module-size")
    else:
        units = np.arange(len(table))
    log = FailureLog(times.seconds, pools, units, modules, times.dated)
    pool_names = dict(zip(pools.tolist(), table.text("pool").tolist(), strict=True))
    return LogTable(log, table.name, pool_names, column in table, table.skipped)


def _pools(table: Table, fleet: Fleet | FleetTable) -> Counts:
    names = _names(table, "pool")
    if isinstance(fleet, FleetTable):
        pools = np.array([fleet.pools.get(name, -1) for name in names])
        table.require(pools >= 0, "pool", f"is not in {fleet.name}; add it there, or mend the name")
        return pools
    pools = _numbered(names)
    problem = (
        f"is one pool too many: the log names {pools.max() + 1:,} and --pools is "
        f"{len(fleet.sizes):,}; count every pool that was watched"
    )
    table.require(pools < len(fleet.sizes), "pool", problem)
    return pools


def _names(table: Table, column: str) -> list[str]:
    """Names as a person would match them, letter case and spacing aside."""
    cells = table.text(column).tolist()
    plain = {cell: " ".join(cell.casefold().split()) for cell in set(cells)}
    return [plain[cell] for cell in cells]


def _numbered(keys: Iterable[object]) -> Counts:
    """Number the distinct keys in order of first sight."""
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=np.int64)


def _first_seen(numbers: Counts) -> NDArray[np.bool_]:
    return np.diff(np.maximum.accumulate(numbers), prepend=-1) > 0


def _things(table: Table, column: str, owners: Counts) -> Counts:
    """Number what `column` names within each owner. Each blank cell is a thing of its own."""
    keys = zip(owners.tolist(), _names(table, column), strict=True)
    rows = enumerate(zip(keys, table.blank(column).tolist(), strict=True))
    return _numbered(row if blank else key for row, (key, blank) in rows)


def _require_room(
    table: Table, column: str, things: Counts, owners: Counts, room: Counts, owner: str, source: str
) -> None:
    """Refuse the first row that names one thing more than its owner has room for."""
    rows = np.flatnonzero(_first_seen(things) & ~table.blank(column))
    rows = rows[np.argsort(owners[rows], kind="stable")]
    earlier = np.arange(len(rows)) - np.searchsorted(owners[rows], owners[rows])
    if len(over := rows[earlier >= room[rows]]):
        row = int(over.min())
        named = int((owners[rows] == owners[row]).sum())
        table.refuse(
            row,
            column,
            f"is one {column} too many: the log names {named:,} in this {owner}, which has "
            f"{room[row]:,}; mend {source}, or name slots in place of serial numbers",
        )
