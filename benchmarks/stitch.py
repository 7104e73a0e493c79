"""The fast stitcher, on every half-empty rack and against the exact program in a busy replay.

    python -m benchmarks.stitch [halves | exact]

Times are CPU time. The first part takes about two minutes, and the second about ten.
The solver's limit is wall time, and a solve that reaches it counts with the time that it had.
"""

import random
import statistics
import sys
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from heapq import heappop, heappush
from itertools import combinations, count, islice

from lightloom.control.audit import audit
from lightloom.control.controller import Controller
from lightloom.control.events import Allocate, Release, Unwired
from lightloom.machine.checker import SliceView, check
from lightloom.machine.geometry import Geometry
from lightloom.machine.placement import InRack, Wiring
from lightloom.machine.shapes import Shape
from lightloom.machine.spec import ClusterSpec
from lightloom.slices.boxes import server_boxes
from lightloom.slices.exact import solve
from lightloom.slices.stitch import find_stitching, wiring_from
from lightloom.slices.templates import templates_for
from tests.support import geometry_of

STATES = 300
TIME_LIMIT_S = 15.0
RACKS = 4
SIZES = {1: 16, 2: 8, 4: 24, 8: 24, 12: 4, 16: 14, 24: 4, 32: 6}
"""Chips that a job asks for, and how often."""


@dataclass(frozen=True)
class Case:
    """A request, and the free servers and strands of a rack."""

    shape: Shape
    chips: int
    strands: int


def halves() -> bool:
    """Ask for 2x4x4 on each choice of 8 of a rack's 16 servers."""
    choices, wired = list(combinations(range(16), 8)), 0
    for servers in choices:
        controller = Controller(ClusterSpec(racks=1))
        request = controller.request_for(Shape.parse("2x4x4"))
        assert request
        wired += bool(controller.handle(Allocate("a", request, servers=servers)).changes)
        assert not audit(controller)
    print(f"wired and checked {wired:,} of {len(choices):,} (target: 99%)")
    return wired >= 0.99 * len(choices)


def busy_cases(seed: int) -> Iterator[Case]:
    """Replay jobs that offer more than the racks hold, and yield each new case for stitching.

    That is a request for 4 or more servers, and a rack with enough free but no free box, in which
    other tenants hold fibers.
    """
    draw, controller = random.Random(seed), Controller(ClusterSpec(racks=RACKS))
    state, rack = controller.state, controller.geometry.rack
    arrivals_per_stay = 1.1 * RACKS * rack.chips / statistics.fmean(SIZES, SIZES.values())
    ends: list[tuple[float, str]] = []
    seen, now = set(), 0.0
    for number in count():
        now += draw.expovariate(arrivals_per_stay)
        while ends and ends[0][0] < now:
            ((_, gone),) = controller.handle(Release(heappop(ends)[1])).changes
            controller.handle(Unwired(gone.name, gone.generation))
        request = controller.request_for(draw.choices(list(SIZES), list(SIZES.values()))[0])
        assert request
        for at in range(RACKS) if request.chips >= 4 * rack.server_chips else ():
            case = Case(request.shapes[0], state.whole[at], state.free_strands(at))
            scattered = not any(server_boxes(rack, request, case.chips))
            enough = case.chips.bit_count() >= request.chips
            if enough and scattered and state.held_strands[at] and case not in seen:
                seen.add(case)
                yield case
        if controller.handle(Allocate(str(number), request, explain=False)).changes:
            heappush(ends, (now + draw.expovariate(1), str(number)))


def checked(geometry: Geometry, case: Case, wiring: Wiring) -> None:
    assert not check(geometry, [SliceView.of("a", case.shape, InRack(geometry, 0, wiring))])
    assert not wiring.chip_mask & ~case.chips and not wiring.strand_mask & ~case.strands


def against_exact() -> bool:
    """Both get the same pattern of circuits, and no answer is cached."""
    geometry = geometry_of(ClusterSpec(racks=1))
    rack = geometry.rack
    outcomes: Counter[tuple[str, bool]] = Counter()
    shapes: Counter[str] = Counter()
    fast_s, exact_s = [], []
    for case in islice(busy_cases(seed=0), STATES):
        template = templates_for(rack, case.shape)[0]
        find_stitching.cache_clear()
        start_s = time.process_time()
        fast, _ = find_stitching(rack, template.pattern, case.chips, case.strands)
        wiring = wiring_from(rack, template, fast) if fast else None
        fast_s.append(time.process_time() - start_s)
        start_s = time.process_time()
        exact = solve(rack, template.pattern, case.chips, case.strands, time_limit_s=TIME_LIMIT_S)
        exact_s.append(time.process_time() - start_s)
        if exact.stitching:
            checked(geometry, case, wiring_from(rack, template, exact.stitching))
        if wiring:
            checked(geometry, case, wiring)
        verdict = "placed" if exact.stitching else "impossible" if exact.proved else "timed out"
        outcomes[verdict, bool(fast)] += 1
        shapes[str(case.shape)] += 1
    assert not outcomes["impossible", True]
    print("requests:", dict(shapes))
    for (verdict, placed), cases in sorted(outcomes.items()):
        print(f"exact: {verdict}; fast: {'placed' if placed else 'refused'}: {cases}")
    share = outcomes["placed", True] / (outcomes["placed", True] + outcomes["placed", False])
    # A state that the fast stitcher refused and the exact program left open may yet have a wiring.
    wired = outcomes["placed", True] + outcomes["timed out", True]
    least = wired / (wired + outcomes["placed", False] + outcomes["timed out", False])
    ratio = statistics.median(exact_s) / statistics.median(fast_s)
    print(f"share of the exact program's placements: {share:.1%} (target: 99%)")
    print(f"share of all that is not proved impossible: {least:.1%}")
    for name, times_s in (("fast", fast_s), ("exact", exact_s)):
        print(f"{name}: median {statistics.median(times_s):.5f} s, longest {max(times_s):.2f} s")
    print(f"exact over fast, medians: {ratio:.0f} (target: 100)")
    return share >= 0.99 and ratio >= 100


if __name__ == "__main__":
    parts = {"halves": halves, "exact": against_exact}
    if not set(sys.argv[1:]) <= set(parts):
        sys.exit(__doc__)
    met = [parts[name]() for name in sys.argv[1:] or parts]
    sys.exit(not all(met))
