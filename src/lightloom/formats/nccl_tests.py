"""The output of nccl-tests' `all_reduce_perf`, with whatever a launcher and NCCL print among it.

Its forms are those of NVIDIA/nccl-tests from 2017 to 2.19. A row gives the size, the count, the
type, the operation and perhaps a root. Then come the time, two bandwidths and a check, out of place
and again in place. The bus bandwidth is the other times a factor of the collective and its ranks.
"""

import re
from collections import Counter
from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple

from lightloom import limits
from lightloom.errors import InputError
from lightloom.formats.sheets import lines

_NUMBER = r"\d{1,20}(?:\.\d{1,9})?(?:e[+-]?\d{1,2})?"
_START = re.compile(
    r"(?<![\w.])(?P<size>\d{1,15})\s+\d{1,15}\s+(?:u?int\d+|half|b?float\d*|double|f8e\dm\d|char)"
    r"(?:\s+(?P<op>sum|prod|max|min|avg|mulsum|none))?"
)
_TIMES = re.compile(
    rf"\s*(?:(?P<root>-?\d+)\s+)?(?P<time>{_NUMBER})\s+(?P<alg>\d{{1,9}}\.\d+)\s+"
    r"(?P<bus>\d{1,9}\.\d+)(?=\s)"
)
_RANK = re.compile(
    r"#\s+Rank\s+(\d+)\s+(?:Group\s+(-?\d+)\s+)?(?:Pid\s+\d+\s+)?on\s+(\S+)\s+device\s+\d+"
    r"\s+\[[^]]*\](.*)"
)
_HEADER = re.compile(r"#\s*(size|bytes)\s+(?:count|N)\s+type\s.*?((?:cpu)?time\s.*)")
_UNIT = re.compile(r"#\s*\(B\)\s+\(elements\)\s+\((\w+)\)")
_PROGRAM = re.compile(r"# Collective test starting: (?:\S*/)?(\w+?)(?:_perf|\s|$)")
# Open MPI's tags, srun's labels, a terminal's colours, and NCCL's own lines, which may cut a row.
_NOISE = re.compile(
    r"\[[^][\s]{1,99},\d+\]<std(?:out|err)>:|^\s*\d+: |\x1b\[[\d;]*m"
    r"|(?:\[[\d :.-]{1,40}\] )?(?<![A-Za-z])[A-Za-z][\w.-]{0,255}+:\d+:\d+ \[\d+\] .*"
)
_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ms": 1e-3, "s": 1.0}
_WIDEST_LINE = 1_000
_RUN_IT = "run all_reduce_perf -b 8 -e 8G -f 2, and save all that it prints"


class _Result(NamedTuple):
    line: int
    size_bytes: int
    seconds: float
    algorithm_gb_per_s: float
    bus_gb_per_s: float
    reduces_to_all: bool


class _Rank(NamedTuple):
    group: str
    host: str
    device: str


@dataclass(slots=True)
class _Printed:
    """One run of the program."""

    program: str = ""
    unit_s: float = 1e-6
    checks: tuple[int, ...] = (0,)
    """Where counts of wrong values stand, among the cells after the first bus bandwidth."""
    ranks: dict[int, _Rank] = field(default_factory=dict)
    results: list[_Result] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class AllReduceTest:
    """`hosts` is 0 and `devices` is empty if the ranks are not listed."""

    chips: int
    hosts: int
    devices: frozenset[str]
    times_s: list[tuple[int, float]]
    """Each message's bytes, and its time out of place."""


@dataclass(frozen=True, slots=True)
class NcclOutput:
    tests: list[AllReduceTest]
    skipped: dict[str, int]
    warnings: list[str]


def is_nccl_tests(text: str) -> bool:
    marks = ("busbw", "# nThread ", "NCCL INFO", "NCCL WARN", "# nccl-tests")
    return any(mark in text for mark in marks) or any(
        (start := _START.search(line)) and _TIMES.match(line, start.end())
        for line in text[:10_000].split("\n")
    )


def read_nccl_tests(text: str, name: str, chips: int | None = None) -> NcclOutput:
    """Each run of an AllReduce. `chips` are the ranks of a run that does not list them."""
    limits.ROWS.check(text.count("\n"), name)
    runs, skipped = _runs(text, name)
    if not runs:
        raise InputError(f"{name} has no row of results as nccl-tests prints them: {_RUN_IT}")
    tests, warnings = [], []
    for run in runs:
        place = f"{name}, line {run.results[0].line}"
        if not _is_all_reduce(run):
            skipped["rows of another collective"] += len(run.results)
            continue
        warnings += _check_times(run, place)
        # Under NCCL_TESTS_SPLIT each group has its own AllReduce, and the first is printed.
        every = [rank for _, rank in sorted(run.ranks.items())]
        ranks = [rank for rank in every if rank.group == every[0].group]
        count = _ranks(run, len(ranks), chips, place)
        hosts = len({rank.host for rank in ranks}) if len(ranks) == count else 0
        times_s = [(row.size_bytes, row.seconds) for row in run.results]
        tests.append(AllReduceTest(count, hosts, frozenset(at.device for at in every), times_s))
    if not tests:
        what = runs[0].program[:40] or "another collective, or of one rank"
        raise InputError(f"{name} is a test of {what}, and no AllReduce among chips: {_RUN_IT}")
    return NcclOutput(tests, dict(skipped), warnings)


def _runs(text: str, name: str) -> tuple[list[_Printed], Counter[str]]:
    runs, cut, rows = [_Printed()], None, 0
    for number, whole in enumerate(lines(text), 1):
        line, run = _NOISE.sub(" ", whole[:_WIDEST_LINE]) + "\n", runs[-1]
        if "#" in line and _opens_a_run(line, run):
            runs.append(run := _Printed())
        if start := _START.search(line):
            rows += int(start["size"]) > 0
            cut, line = start, line[start.end() :]
        elif "#" in line:
            _read_comment(line, run, f"{name}, line {number}")
        if cut and (times := _TIMES.match(line)):
            _check_values(line[times.end() :].split(), run, f"{name}, line {number}")
            if size := int(cut["size"]):
                reduces = cut["op"] not in (None, "none") and times["root"] in (None, "-1")
                rates = float(times["alg"]), float(times["bus"])
                seconds = float(times["time"]) * run.unit_s
                run.results.append(_Result(number, size, seconds, *rates, reduces))
            cut = None
    unread = rows - sum(len(run.results) for run in runs)
    return [run for run in runs if run.results], Counter({"rows with no times": unread})


def _opens_a_run(line: str, run: _Printed) -> bool:
    """A header with no list of ranks above it is another run too, if its ranks were cut off."""
    starts = "# nThread" in line or any(at.search(line) for at in (_PROGRAM, _RANK, _HEADER))
    return (
        (starts and bool(run.results))
        or bool(_PROGRAM.search(line))
        or ("# nThread" in line and bool(run.ranks))
    )


def _read_comment(line: str, run: _Printed, place: str) -> None:
    if found := _RANK.search(line):
        run.ranks[int(found[1])] = _Rank(found[2] or "", found[3], found[4].strip())
    elif found := _PROGRAM.search(line):
        run.program = found[1]
    elif found := _HEADER.search(line):
        headings = found[2].split()
        if headings[0] == "cputime":
            raise InputError(f"{place}: these are the host's times; run the test without -C 1")
        run.checks = tuple(at - 3 for at, word in enumerate(headings) if word == "#wrong")
        run.unit_s = _SECONDS["ms" if found[1] == "bytes" else "us"]
    elif found := _UNIT.search(line):
        if found[1] not in _SECONDS:
            raise InputError(f"{place}: {found[1][:20]!r} is no unit of time: {_RUN_IT}")
        run.unit_s = _SECONDS[found[1]]
    elif "Out of bounds values" in line and "FAILED" in line:
        raise _wrong(place)


def _check_values(cells: list[str], run: _Printed, place: str) -> None:
    counts = (cells[at] for at in run.checks if 0 <= at < len(cells))
    if any(re.fullmatch(_NUMBER, count) and float(count) >= 1 for count in counts):
        raise _wrong(place)


def _wrong(place: str) -> InputError:
    return InputError(
        f"{place}: the test gave wrong values, so its times are of a faulty machine; "
        "mend that, and run it again"
    )


def _widest(run: _Printed) -> _Result:
    return max(run.results, key=lambda row: row.algorithm_gb_per_s)


def _factors(run: _Printed) -> tuple[float, float]:
    """The least and the most that the bus bandwidth can be over the other, before rounding."""
    row, half = _widest(run), 0.00501
    least = (row.bus_gb_per_s - half) / (row.algorithm_gb_per_s + half)
    return least, (row.bus_gb_per_s + half) / max(row.algorithm_gb_per_s - half, 1e-9)


def _is_all_reduce(run: _Printed) -> bool:
    """Of the others that name an operation, a scatter's factor is below 1, and a send's is 1."""
    least, most = _factors(run)
    if run.program not in ("", "all_reduce") or most < 1:
        return False
    grouped = Counter(rank.group for rank in run.ranks.values())
    if least <= 1 and most < 4 / 3 and min(grouped.values(), default=0) > 2:
        return False
    return 2 * sum(row.reduces_to_all for row in run.results) > len(run.results)


def _ranks(run: _Printed, listed: int, given: int | None, place: str) -> int:
    """An AllReduce's factor is 2 (n - 1) / n, which checks the count and may even tell it."""
    least, most = _factors(run)
    for count in (listed, given):
        if count and count > 1 and least - 0.002 <= 2 - 2 / count <= most + 0.002:
            return count
    if said := given or listed:
        raise InputError(
            f"{place}: the bandwidths are not those of an AllReduce among {said:,} ranks; "
            "give the whole output, or the right count with `calibrate --chips`"
        )
    if 1 < least < most < 2 and int(2 / (2 - most)) - int(2 / (2 - least)) == 1:
        return int(2 / (2 - most))
    raise InputError(
        f"{place}: the ranks are not listed; give the whole output, or their count with "
        "`calibrate --chips`"
    )


def _check_times(run: _Printed, place: str) -> list[str]:
    """The first bandwidth is the size over the time, which checks the unit."""
    if not all(row.seconds for row in run.results):
        raise InputError(f"{place}: this test has a time of 0: {_RUN_IT}")
    rows = [row for row in run.results if row.algorithm_gb_per_s >= 0.5]
    ratios = [1e9 * row.algorithm_gb_per_s * row.seconds / row.size_bytes for row in rows]
    if ratios and not 0.05 < median(ratios) < 20:
        raise InputError(
            f"{place}: the times are {median(ratios):.3g} times those that the sizes and "
            f"bandwidths give, so a column is in another unit: {_RUN_IT}"
        )
    odd = sum(abs(ratio - 1) > 0.06 for ratio in ratios)
    return [f"{place}: in {odd:,} rows the bandwidth does not match the time, which is used"] * (
        odd > 0
    )
