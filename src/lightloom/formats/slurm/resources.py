"""A job's size, from lists such as `cpu=8,gres/gpu=1`, or in Slurm's database, `1=8,1001=1`."""

import re
from collections import Counter, defaultdict
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from lightloom.errors import InputError
from lightloom.formats.table import Table

_GPUS = re.compile(
    r"(?:^|,)(?:gres/)?gpu(:[^=,]+)?[=:](\d{1,9}|\d{1,6}(?:\.\d+)?K)(?=[,(]|$)", re.I
)
_NAMED = re.compile(r"[a-z][\w/:.-]*[=:]", re.IGNORECASE)
_NUMBERED = re.compile(r",?\d{1,9}=-?\d{1,20}(?:, ?\d{1,9}=-?\d{1,20})*,?")
_CHOICE = re.compile(r"(.+):(\d{1,9}(?:[+,]\d{1,9}){0,99})")
_SHORT_NUMBER = re.compile(r"\d{1,9}|\d{1,6}(?:\.\d+)?K")
# Slurm's own resources have fixed numbers, and those that a site adds count on from 1001.
_NODES, _LAST_OF_SLURM = 4, 1000


def split_choice(theirs: str) -> tuple[str, frozenset[int]]:
    """Part `tres_alloc:1001+1002` into a heading, and the resources that are chips."""
    if match := _CHOICE.fullmatch(theirs):
        return match[1], frozenset(map(int, re.split("[+,]", match[2])))
    return theirs, frozenset()


def chip_counts(table: Table, chosen: frozenset[int]) -> NDArray[np.int64]:
    """The column of chips, which may hold lists or Slurm's short numbers. 0 if it is blank."""
    cells = table.names("chips")
    first = next(filter(None, cells), "")
    if chosen or _NUMBERED.match(first):
        counts = _numbered(table, cells, chosen)
    elif _NAMED.match(first):
        whole = [not cell or bool(_NAMED.match(cell) and cell[-1] != "+") for cell in cells]
        table.require(
            np.array(whole), "chips", "is not a whole list such as cpu=8,gres/gpu=1; mend it"
        )
        counts = {cell: _gpus(cell) for cell in set(cells)}
    elif table.bad and "K" in "".join(cells):
        sound = np.array([bool(_SHORT_NUMBER.fullmatch(cell or "0")) for cell in cells])
        table.require(sound, "chips", "is not a whole number; run sacct with --noconvert")
        counts = {cell: _whole(cell or "0") for cell in set(cells)}
    else:
        return table.whole_numbers("chips", missing=0)
    return np.array([counts[cell] for cell in cells], np.int64)


def _whole(count: str) -> int:
    """Slurm may write 1,536 as 1.50K."""
    return round(float(count[:-1]) * 1024) if count[-1] in "kK" else int(count)


def _gpus(cell: str) -> int:
    """Slurm gives the total untyped, and again by type."""
    found = _GPUS.findall(cell)
    untyped = [_whole(count) for kind, count in found if not kind]
    return untyped[0] if untyped else sum(_whole(count) for _, count in found)


def _numbered(table: Table, cells: list[str], chosen: frozenset[int]) -> dict[str, int]:
    """The chips of each distinct list."""
    sound = np.array([not cell or bool(_NUMBERED.fullmatch(cell)) for cell in cells])
    table.require(sound, "chips", "is not a list of numbered resources such as 1=8,1001=2; mend it")
    held: defaultdict[int, dict[str, int]] = defaultdict(dict)
    for cell in set(cells):
        for number, count in re.findall(r"(\d+)=(\d+)", cell):
            # Slurm writes nearly 2**64 for a count that is not set.
            if 0 < int(count) < 2**53:
                held[int(number)][cell] = int(count)
    heading = table.heading("chips")
    if not chosen & held.keys():
        own = sorted(number for number in held if number > _LAST_OF_SLURM)
        listed = ", ".join(map(str, own[:20])) or "none, and 4 is nodes"
        raise InputError(
            f"{table.name}: {heading!r} numbers its resources, and each site has its own numbers "
            f"for GPUs (this file has {listed}); look them up with sacctmgr show tres, and give "
            f"them as in --column chips={heading}:{_likeliest({n: held[n] for n in own})}"
        )
    for one, other in combinations(sorted(chosen & held.keys()), 2):
        if held[other].items() <= held[one].items() or held[one].items() <= held[other].items():
            total = max(one, other, key=lambda number: len(held[number]))
            raise InputError(
                f"{table.name}: resources {one} and {other} count the same chips, in all and by "
                f"type; give only the total, as in --column chips={heading}:{total}"
            )
    counts = Counter[str]()
    for number in chosen:
        counts.update(held[number])
    return counts


def _likeliest(held: dict[int, dict[str, int]]) -> str:
    """Resources that no job has together, and so could be types of GPU with no total among them."""
    numbers: list[int] = []
    taken: set[str] = set()
    for number, lists in held.items():
        # Memory and bandwidth run to thousands, on every job.
        if taken.isdisjoint(lists) and min(lists.values()) < 1024:
            numbers.append(number)
            taken.update(lists)
    return "+".join(map(str, numbers[:20] or [_NODES]))
