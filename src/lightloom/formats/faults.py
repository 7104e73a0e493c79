"""Fault traces: tables of outages or of events, Slurm's record of nodes, and InfiniteHBD's JSON."""

import math
import re
from dataclasses import replace

import numpy as np

from lightloom import limits
from lightloom.arrays import Floats
from lightloom.errors import InputError
from lightloom.formats.cells import DEFAULT_OPTIONS, ReadOptions, shown
from lightloom.formats.documents import is_json, parse_json
from lightloom.formats.fault_events import fault_kind, faults_from_events, spelt_alike
from lightloom.formats.fault_period import refuse_gap, watched_for
from lightloom.formats.headers import find_header, fold
from lightloom.formats.hostlist import expand_hosts
from lightloom.formats.numbers import is_number
from lightloom.formats.sheets import Sheet
from lightloom.formats.slurm import sacct
from lightloom.formats.slurm.export import find_export, slurm_table
from lightloom.formats.sources import Source, open_sheets
from lightloom.formats.table import Table, table_from
from lightloom.records import Fault, FaultTrace
from lightloom.units import DAY_S, MINUTE_S, YEAR_S

_SPELLINGS = {
    "server": ("server_id", "server_name", "node", "node_id", "node_name", "host", "host_name"),
    "start": (
        *("start_time", "started", "fault_start", "failed_at", "down", "down_at", "time_start"),
        *("went_down", "timestamp", "datetime", "event_time", "occurred_at", "time", "date"),
    ),
    "end": ("end_time", "ended", "fault_end", "repaired_at", "up", "up_at", "time_end", "back_up"),
    "chip": ("chip_index", "gpu_index", "gpu"),
}
# Slurm's exports have none of these.
_MORE_SPELLINGS = {
    "downtime": ("duration", "outage", "time_to_repair"),
    "class": ("fault_class", "fault_type", "category", "cause", "component"),
    "xid": ("xid_code", "xid_error"),
    "event": ("event_type", "state", "status"),
}
FAULT_COLUMNS = (*_SPELLINGS, "downtime", "class")

# Bare times below this count from the start of the watch; larger ones are Unix times.
_LATEST_RELATIVE_S = 10 * YEAR_S
# A driver logs one fault as several lines, each this soon after the one before.
_BURST_S = MINUTE_S
_REPAIRS = ("up", "end", "fault_end", "recovered", "resumed")
_HOST_LIST = re.compile(r"(?=\S+$).*\[\d[\d,-]*\]")
_LISTED_HOSTS = limits.Limit("hosts in the host lists of a fault table", 1_000_000)
# Slurm also records the time that a sound node spends powered down, or not yet installed.
_RESTING = re.compile(r"IDLE[~%!#]|FUTR.?|POW\w+")


def read_faults(
    source: Source,
    options: ReadOptions = DEFAULT_OPTIONS,
    population: int | None = None,
    repair_s: float | None = None,
    repair_option: str = "--set faults.repair=4h",
    *,
    period_s: float | None = None,
    for_rates: bool = False,
) -> FaultTrace:
    """Read faults, in order of start. `population` is how many servers were watched.

    A fault with no end lasts `repair_s`, or else to the end of the trace. A table that has no
    column for ends needs `repair_s`, which the user gives with `repair_option`. `period_s` is how
    long they were watched; without it, a log that is read `for_rates` must show that plainly.
    """
    sheets = open_sheets(source, options.decimal)
    name, text = sheets[0].name, sheets[0].text
    remedy = f"give the time that a repair takes, as in {repair_option}"
    if is_json(text):
        faults, skipped, last_s = faults_from_events(parse_json(text, name), name)
        dated = False

        def place_of(fault: Fault) -> str:
            return f"{name}: the fault of {shown(fault.server)} on day {fault.start_s / DAY_S:g}"

    else:
        table = _fault_table(sheets, options)
        faults, rows, dated = _from_table(table)
        row_of = {fault.start_s: row for fault, row in zip(faults, rows, strict=True)}

        def place_of(fault: Fault) -> str:
            row = row_of[fault.start_s]
            return f"{table.place(row, 'start')}: {shown(table.text('start')[row])}"

        if repair_s is None and "end" not in table and "downtime" not in table:
            raise InputError(
                f"{name}: these faults have no end; {remedy}, or name a column that holds it, "
                "with --column end=NAME"
            )
        skipped, last_s = table.skipped, max(fault.start_s for fault in faults)
    faults.sort(key=lambda fault: fault.start_s)
    warnings = []
    if all(fault.end_s == math.inf for fault in faults):
        lines, faults = len(faults), _without_bursts(faults)
        if lines > len(faults):
            skipped["further line of one fault"] = lines - len(faults)
        if repair_s is None:
            warnings.append(f"no fault of {name} has an end, so none is ever repaired; {remedy}")
    if repair_s is not None:
        faults = [
            replace(f, end_s=f.start_s + repair_s) if f.end_s == math.inf else f for f in faults
        ]
    last_s = max([last_s, *(fault.end_s for fault in faults if fault.end_s < math.inf)])
    faults = [replace(fault, end_s=last_s) if fault.end_s > last_s else fault for fault in faults]
    first_s = faults[0].start_s
    start_s = first_s if dated or not 0 <= first_s < _LATEST_RELATIVE_S else 0.0
    if last_s == start_s and repair_s is None and not period_s:
        raise InputError(f"{name}: the faults span no time; give their ends, or a longer trace")
    named = len({fault.server for fault in faults})
    if population is None:
        population = named
    limits.POPULATION.check(population, "--population")
    if not population >= named or population != int(population):
        raise InputError(
            f"--population {population}: {name} names {named:,} servers; "
            "give the whole number of servers watched, which is at least that"
        )
    trace = FaultTrace(faults, int(population), start_s, last_s, skipped, warnings)
    if for_rates and not period_s:
        refuse_gap(trace, place_of)
    return watched_for(trace, period_s) if period_s else trace


def _without_bursts(events: list[Fault]) -> list[Fault]:
    """One fault for each run of a server's events. If they name several chips, it takes all."""
    faults: list[Fault] = []
    latest: dict[str, tuple[int, float]] = {}
    for event in events:
        index, before_s = latest.get(event.server, (0, -math.inf))
        if event.start_s - before_s > _BURST_S:
            index = len(faults)
            faults.append(event)
        elif event.chip != faults[index].chip:
            faults[index] = replace(faults[index], chip=None)
        latest[event.server] = index, event.start_s
    return faults


def _fault_table(sheets: list[Sheet], options: ReadOptions) -> Table:
    """A table, less what `sacctmgr show event` lists that is no fault, or lists again."""
    if export := find_export(sheets[0]):
        wanted, optional = _SPELLINGS | sacct.OWN_COLUMNS, ["end", "chip", *sacct.OWN_COLUMNS]
        header = find_header([export.header_sheet()], wanted, options, optional)
        table = slurm_table(export, header, options)
    else:
        table = table_from(
            sheets, _SPELLINGS | _MORE_SPELLINGS, options, ["end", "chip", *_MORE_SPELLINGS]
        )
    if [fold(table.heading(name)) for name in ("server", "start")] == ["nodename", "timestart"]:
        table.skip(table.text("server") == "", "event of the cluster itself")
        whole = np.array([not name.endswith("+") for name in table.text("server")], np.bool_)
        table.require(whole, "server", "is a name cut short; run sacctmgr with --parsable2")
        if "state" in table:
            resting = [bool(_RESTING.fullmatch(state)) for state in table.text("state")]
            table.skip(np.array(resting, np.bool_), "node powered down")
        if table.bad:
            table.skip_bad(table.blank("start"), "start", "damaged record", "is no time; mend it")
        ended = list(~table.blank("end" if "end" in table else "start"))
        table.skip(sacct.repeats(table, ("server", "start", "chip"), ended), "repeated record")
    return table


def _from_table(table: Table) -> tuple[list[Fault], list[int], bool]:
    """The faults, the row of each, and whether their times are dates."""
    table.require_rows("faults")
    table.require(
        table.text("server") != "", "server", "names no server; fill it in or remove the row"
    )
    if "end" in table:
        start, end = table.interval("start", "end", missing=math.inf)
        ends_s = end.seconds
    else:
        start = table.times("start")
        ends_s = start.seconds + _downtimes(table)
    table.require_rows("faults")
    chips: list[int | None] = [None] * len(table)
    # Under `gpu`, a log may give a bus address or a UUID, which tells no place in the server.
    if "chip" in table and (
        fold(table.heading("chip")) != "gpu" or any(map(is_number, table.text("chip")))
    ):
        given = table.whole_numbers("chip", missing=-1)
        problem = "is not a chip; count from 0, or leave it empty for the whole server"
        table.require((given >= 0) | table.blank("chip"), "chip", problem)
        chips = [None if chip < 0 else chip for chip in given.tolist()]
    rows, servers = _servers(table)
    pairs = zip(table.names("class"), table.names("xid"), strict=True)
    kinds = [fault_kind("xid" if xid else label) for label, xid in pairs]
    spans = start.seconds[rows].tolist(), ends_s[rows].tolist()
    details = (map(column.__getitem__, rows) for column in (chips, kinds))
    return list(map(Fault, spelt_alike(servers), *spans, *details)), rows, start.dated


def _downtimes(table: Table) -> Floats | float:
    if "downtime" in table:
        return table.durations("downtime", missing=math.inf)
    fails = np.array([cell.lower() not in _REPAIRS for cell in table.names("event")])
    table.require(fails, "event", "is a repair; give each fault one row, with a start and an end")
    return math.inf


def _servers(table: Table) -> tuple[list[int], list[str]]:
    """Each server that a row names, and that row. Two clusters may use one name for two hosts."""
    rows: list[int] = []
    servers: list[str] = []
    listed = 0
    for row, name in enumerate(table.text("server")):
        hosts = [name]
        if (table.bad and "," in name) or ("[" in name and _HOST_LIST.match(name)):
            try:
                hosts = expand_hosts(name)
            except InputError as error:
                raise InputError(f"{table.place(row, 'server')}: {error}") from None
            _LISTED_HOSTS.check(listed := listed + len(hosts), table.name)
        rows += [row] * len(hosts)
        servers += hosts
    if "cluster" in table:
        named = list(zip(table.text("cluster")[rows], servers, strict=True))
        if len(set(named)) > len(set(servers)):
            servers = [f"{cluster}/{server}" for cluster, server in named]
    return rows, servers
