"""What sets the jobs that Slurm's `sacct` lists apart from other job tables."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import numpy as np

from lightloom.errors import InputError
from lightloom.formats.bad_records import BadRecords
from lightloom.formats.cells import shown
from lightloom.formats.documents import parse_json_stream
from lightloom.formats.sheets import Row, Sheet
from lightloom.formats.table import Mask, Table

OWN_COLUMNS = {"cluster": (), "state": ()}
"""Read from Slurm's exports besides a table's usual columns."""

_JSON_GROUPS = ("Partition", "Account", "QOS", "User")
_JSON_HEADINGS = [
    *("JobID", "Cluster", "Submit", "Eligible", "Start", "End", "ElapsedRaw"),
    *("NNodes", "NCPUS", "AllocTRES", "State", "TimelimitRaw", *_JSON_GROUPS),
]
_LATEST_S = 2**32 - 2  # Slurm writes this, or the next number, for a value that is not set.


def json_sheet(sheet: Sheet, bad: BadRecords, priorities: bool) -> Sheet:
    """The jobs of `sacct --json`, under the headings of `sacct --parsable2`."""
    rows: list[Row] = [(0, _JSON_HEADINGS + ["Priority"] * priorities)]
    number = 0
    for document in parse_json_stream(sheet.text, sheet.name):
        if not isinstance(document, dict) or not isinstance(document.get("jobs"), list):
            raise InputError(
                f"{sheet.name}: this JSON has no list of jobs; give sacct --json, or a table"
            )
        for job in document["jobs"]:
            number += 1
            try:
                cells = _json_cells(job)
                if priorities:
                    cells.append(str(_count(job.get("priority"))))
                rows.append((number, cells))
            except (LookupError, TypeError, ValueError, AttributeError):
                bad.add(
                    "damaged record",
                    f"{sheet.name}, job {number}: {shown(job)} lacks a sound job_id, time or "
                    "tres; export the jobs with sacct --json",
                )
    return replace(sheet, rows=lambda: iter(rows), separator="|", text="")


def _json_cells(job: Any) -> list[str]:
    times = job["time"]
    moments = [_count(times.get(key)) for key in ("eligible", "start", "end")]
    dates = [
        datetime.fromtimestamp(at, UTC).isoformat() if at else ""
        for at in (_count(times["submission"]), *moments)
    ]
    counts = {
        "/".join(filter(None, (each["type"], each.get("name")))): _count(each["count"])
        for each in job["tres"]["allocated"] or ()
        if each["type"] in ("cpu", "node") or str(each.get("name")).partition(":")[0] == "gpu"
    }
    state = job.get("state", {}).get("current", "")
    limit = times.get("limit")
    unlimited = limit.get("infinite") if isinstance(limit, dict) else limit == _LATEST_S + 1
    return [
        str(_count(job["job_id"])),
        str(job.get("cluster", "")),
        *dates,
        str(_count(times["elapsed"])),
        str(counts.get("node") or _count(job.get("allocation_nodes"))),
        str(counts.get("cpu", 0)),
        ",".join(f"{name}={count}" for name, count in counts.items()),
        " ".join(state) if isinstance(state, list) else str(state),
        "UNLIMITED" if unlimited else str(_count(limit)),
        *(str(job.get(name.lower()) or "") for name in _JSON_GROUPS),
    ]


def _count(value: Any) -> int:
    """Since Slurm 23.02, a number may come as `{"set": true, "infinite": false, "number": 7}`."""
    if isinstance(value, dict):
        value = value["number"] if value.get("set", True) else 0
    if value is None or value in (_LATEST_S, _LATEST_S + 1):
        return 0
    if not 0 <= value < _LATEST_S or value % 1:
        raise ValueError(value)
    return int(value)


def skip_what_is_no_job(table: Table) -> None:
    """Skip steps, and if Slurm listed the jobs, bad records and those given twice."""
    from_slurm = table.bad is not None
    if "job" in table and "." in "".join(names := table.text("job").tolist()):
        # In another table, 11.0 is a step only beside a job 11.
        known = set(names)
        steps = [
            "." in name and name[0].isdigit() and (from_slurm or name.partition(".")[0] in known)
            for name in names
        ]
        table.skip(np.array(steps, dtype=np.bool_), "job step")
    if from_slurm and "duration" in table:
        invalid = table.text("duration") == "INVALID"
        table.skip_bad(invalid, "duration", "invalid run time", "is no run time; mend the record")
    if "job" in table and table.heading("job") in ("JobID", "JobIDRaw"):
        table.skip(repeats(table, ("job", "submit", "start"), _progress(table)), "repeated record")


def _progress(table: Table) -> Sequence[Any]:
    if "duration" in table:
        return list(table.durations("duration", missing=-1))
    return list(~table.blank("end"))


def repeats(table: Table, columns: Iterable[str], progress: Sequence[Any]) -> Mask:
    """Which rows repeat another in these columns and in their cluster.

    An export lists all that was going on in its period, so the next may list it again. The row
    that is kept has the most `progress`.
    """
    keys = zip(*(table.text(name) for name in (*columns, "cluster") if name in table), strict=True)
    kept: dict[Hashable, int] = {}
    for row, key in enumerate(keys):
        if progress[row] > progress[kept.setdefault(key, row)]:
            kept[key] = row
    repeated = np.ones(len(table), dtype=np.bool_)
    repeated[list(kept.values())] = False
    return repeated
