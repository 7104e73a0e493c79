"""Fault traces: fault tables, and the JSON events of the InfiniteHBD trace."""

import math
import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from operator import itemgetter
from typing import Any

import numpy as np

from lightloom import limits
from lightloom.errors import InputError
from lightloom.formats.bad_records import BadRecords
from lightloom.formats.cells import DEFAULT_OPTIONS, ReadOptions, plain, refuse
from lightloom.formats.documents import is_json, parse_json
from lightloom.formats.headers import find_header, fold
from lightloom.formats.hostlist import expand_hosts
from lightloom.formats.sheets import Sheet
from lightloom.formats.slurm import sacct
from lightloom.formats.slurm.export import find_export, slurm_table
from lightloom.formats.sources import Source, open_sheets
from lightloom.formats.table import Table, table_from
from lightloom.records import Fault, FaultTrace
from lightloom.units import DAY_S, YEAR_S

_SPELLINGS = {
    "server": ("server_id", "server_name", "node", "node_id", "node_name", "host", "host_name"),
    "start": (
        *("start_time", "started", "fault_start", "failed_at", "down", "down_at", "time_start"),
        "went_down",
    ),
    "end": ("end_time", "ended", "fault_end", "repaired_at", "up", "up_at", "time_end", "back_up"),
    "chip": ("chip_index", "gpu_index", "gpu"),
}
FAULT_COLUMNS = tuple(_SPELLINGS)

# Bare times below this count from the start of the watch; larger ones are Unix times.
_LATEST_RELATIVE_S = 10 * YEAR_S
_LATEST_EVENT_DAYS = 1e6
_HOST_LIST = re.compile(r"(?=\S+$).*\[\d[\d,-]*\]")
_LISTED_HOSTS = limits.Limit("hosts in the host lists of a fault table", 1_000_000)
# Slurm also records the time that a sound node spends powered down, or not yet installed.
_RESTING = re.compile(r"IDLE[~%!#]|FUTR.?|POW\w+")
_folded = lru_cache(maxsize=1024)(fold)


def read_faults(
    source: Source, options: ReadOptions = DEFAULT_OPTIONS, population: int | None = None
) -> FaultTrace:
    """Read faults, in order of start. One that is never repaired lasts to the end of the trace.

    `population` is how many servers were watched; without it, those that the file names.
    """
    sheets = open_sheets(source, options.decimal)
    name, text = sheets[0].name, sheets[0].text
    if is_json(text):
        faults, skipped, last_s = _from_events(parse_json(text, name), name)
        dated = False
    else:
        table = _fault_table(sheets, options)
        faults, dated = _from_table(table)
        skipped = table.skipped
        last_s = max(fault.start_s if fault.end_s == math.inf else fault.end_s for fault in faults)
    faults = [replace(fault, end_s=last_s) if fault.end_s > last_s else fault for fault in faults]
    faults.sort(key=lambda fault: fault.start_s)
    first_s = faults[0].start_s
    start_s = first_s if dated or not 0 <= first_s < _LATEST_RELATIVE_S else 0.0
    if last_s == start_s:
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
    return FaultTrace(faults, int(population), start_s, last_s, skipped)


def _fault_table(sheets: list[Sheet], options: ReadOptions) -> Table:
    """A table, less what `sacctmgr show event` lists that is no fault, or lists again."""
    if export := find_export(sheets[0]):
        wanted, optional = _SPELLINGS | sacct.OWN_COLUMNS, ["chip", *sacct.OWN_COLUMNS]
        header = find_header([export.header_sheet()], wanted, options, optional)
        table = slurm_table(export, header, options)
    else:
        table = table_from(sheets, _SPELLINGS, options, optional=["chip"])
    if [fold(table.heading(name)) for name in ("server", "start")] == ["nodename", "timestart"]:
        table.skip(table.text("server") == "", "event of the cluster itself")
        whole = np.array([not name.endswith("+") for name in table.text("server")], np.bool_)
        table.require(whole, "server", "is a name cut short; run sacctmgr with --parsable2")
        if "state" in table:
            resting = [bool(_RESTING.fullmatch(state)) for state in table.text("state")]
            table.skip(np.array(resting, np.bool_), "node powered down")
        if table.bad:
            table.skip_bad(table.blank("start"), "start", "damaged record", "is no time; mend it")
        ended = list(~table.blank("end"))
        table.skip(sacct.repeats(table, ("server", "start", "chip"), ended), "repeated record")
    return table


def _from_table(table: Table) -> tuple[list[Fault], bool]:
    table.require_rows("faults")
    table.require(
        table.text("server") != "", "server", "names no server; fill it in or remove the row"
    )
    start, end = table.interval("start", "end", missing=math.inf)
    table.require_rows("faults")
    chips: list[int | None] = [None] * len(table)
    if "chip" in table:
        given = table.whole_numbers("chip", missing=-1)
        problem = "is not a chip; count from 0, or leave it empty for the whole server"
        table.require((given >= 0) | table.blank("chip"), "chip", problem)
        chips = [None if chip < 0 else chip for chip in given.tolist()]
    rows, servers = _servers(table)
    spans = start.seconds[rows].tolist(), end.seconds[rows].tolist()
    faults = map(Fault, _spelt_alike(servers), *spans, map(chips.__getitem__, rows))
    return list(faults), start.dated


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


def _spelt_alike(servers: Iterable[str]) -> list[str]:
    """Host names take no account of letter case, so each is given its first spelling."""
    first: dict[str, str] = {}
    return [first.setdefault(server.casefold(), server) for server in servers]


def _from_events(events: Any, name: str) -> tuple[list[Fault], dict[str, int], float]:
    """Pair each end with the oldest open start of the same server and type of fault."""
    if not isinstance(events, list):
        raise InputError(
            f"{name}: not a list of events with node_id, event_time and event_type; "
            "give such a list, or a table with server, start and end"
        )
    read, bad = [], BadRecords()
    for number, event in enumerate(events, 1):
        try:
            read.append(_event(event, f"{name}, event {number}"))
        except InputError as error:
            bad.add("damaged record", error)
    skipped = bad.check(len(read))
    del events  # Most of the memory, which the garbage collector would otherwise keep scanning.
    # By time, and starts before ends at one time. Two sorts on plain keys beat one on pairs.
    read.sort(key=itemgetter(1))
    read.sort(key=itemgetter(0))
    faults: list[Fault] = []
    still_open: defaultdict[tuple[str, str], deque[int]] = defaultdict(deque)
    servers = _spelt_alike(map(itemgetter(2), read))
    open_faults: Counter[str] = Counter()
    for (time_s, ends, _, kind), server in zip(read, servers, strict=True):
        waiting = still_open[server, kind]
        if not ends:
            waiting.append(len(faults))
            faults.append(Fault(server, time_s, math.inf))
            open_faults[server] += 1
        elif waiting:
            index = waiting.popleft()
            faults[index] = Fault(server, faults[index].start_s, time_s)
            open_faults[server] -= 1
        elif open_faults[server]:
            skipped["end with another fault_type than the open fault"] += 1
        else:
            skipped["end without a start"] += 1
    if not faults:
        raise InputError(f"{name}: no faults; give a trace with a fault_start event")
    return faults, dict(skipped), read[-1][0]


def _event(event: Any, place: str) -> tuple[float, bool, str, str]:
    """Return an event's time in seconds, whether it ends a fault, its server and its type."""
    for key in ("node_id", "event_time", "event_type"):
        if not isinstance(event, dict) or event.get(key) in (None, ""):
            refuse(place, event, f"has no {key}; add it")
    server, days, change = event["node_id"], event["event_time"], event["event_type"]
    if type(server) not in (str, int):
        refuse(place, server, "is not a node_id; write a name")
    if type(days) not in (int, float) or not abs(days) < _LATEST_EVENT_DAYS:
        refuse(place, days, "is not an event_time; write a number of days, without quotes")
    if str(change).lower() not in ("fault_start", "fault_end"):
        refuse(place, change, "is not an event_type; write fault_start or fault_end")
    fault_type = event.get("fault_type")
    kind = str(sorted(fault_type.items()) if isinstance(fault_type, dict) else fault_type)
    return days * DAY_S, change.lower() == "fault_end", plain(str(server)).strip(), _folded(kind)
