"""The JSON events of the InfiniteHBD trace, and the words in which logs class their faults."""

import math
import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from operator import itemgetter
from typing import Any

from lightloom.errors import InputError
from lightloom.formats.bad_records import BadRecords
from lightloom.formats.cells import BLANKS, plain, refuse
from lightloom.formats.headers import fold
from lightloom.records import Fault, FaultKind
from lightloom.units import DAY_S

_LATEST_EVENT_DAYS = 1e6
_GPU = re.compile(r"[gt]pu|xid|nvlink|hbm|accelerator")
_LINK = re.compile(r"link|(?<![a-z])cable|optic|transceiver|fib(?:er|re)|flap")
_folded = lru_cache(maxsize=1024)(fold)


@lru_cache(maxsize=1024)
def fault_kind(label: str) -> FaultKind | None:
    """Our class for a log's own. A code without words says nothing."""
    if label in BLANKS or not any(map(str.isalpha, label := label.lower())):
        return None
    if _GPU.search(label):
        return "gpu"
    return "link" if _LINK.search(label) and "pci" not in label else "other"


def spelt_alike(servers: Iterable[str]) -> list[str]:
    """Host names take no account of letter case, so each is given its first spelling."""
    first: dict[str, str] = {}
    return [first.setdefault(server.casefold(), server) for server in servers]


def faults_from_events(events: Any, name: str) -> tuple[list[Fault], dict[str, int], float]:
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
    servers = spelt_alike(map(itemgetter(2), read))
    open_faults: Counter[str] = Counter()
    for (time_s, ends, _, fault_type, kind), server in zip(read, servers, strict=True):
        waiting = still_open[server, fault_type]
        if not ends:
            waiting.append(len(faults))
            faults.append(Fault(server, time_s, math.inf, kind=kind))
            open_faults[server] += 1
        elif waiting:
            index = waiting.popleft()
            faults[index] = replace(faults[index], end_s=time_s)
            open_faults[server] -= 1
        elif open_faults[server]:
            skipped["end with another fault_type than the open fault"] += 1
        else:
            skipped["end without a start"] += 1
    if not faults:
        raise InputError(f"{name}: no faults; give a trace with a fault_start event")
    return faults, dict(skipped), read[-1][0]


def _event(event: Any, place: str) -> tuple[float, bool, str, str, FaultKind | None]:
    """Return an event's time in seconds, whether it ends a fault, its server, type and class."""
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
    label = fault_type
    if isinstance(fault_type, dict):
        label = fault_type.get("Class", fault_type.get("class"))
        fault_type = sorted(fault_type.items())
    ends, name = change.lower() == "fault_end", plain(str(server)).strip()
    return days * DAY_S, ends, name, _folded(str(fault_type)), fault_kind(str(label))
