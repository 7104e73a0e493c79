"""Columns of a job table that its owner would expect to count, and that do not."""

import re
from collections.abc import Collection
from difflib import get_close_matches

from lightloom.formats.cells import ReadOptions
from lightloom.formats.headers import Header, Wanted, fold, split_unit
from lightloom.formats.job_policies import PRIORITY_COLUMNS

# Words that give away a column which is spelt in no known way.
_HINTS = {"comm_share": {"comm", "comms", "communication"}, "shape": {"shape", "shapes", "topo"}}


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
