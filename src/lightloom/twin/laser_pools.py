"""The laser pools of a cluster, and how long their dark channels hold a slice up.

Windows are drawn in blocks, and only those short of spares are kept. A stint reads them when it
starts, so lasers add no events to a replay.
"""

import heapq
import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter

import numpy as np

from lightloom.limits import Limit
from lightloom.machine.geometry import Geometry
from lightloom.machine.placement import Hold
from lightloom.optics.lasers.pool import PoolModel, draw_failures, losses, lost_share
from lightloom.scenario import Scenario
from lightloom.seeds import stream
from lightloom.twin.results import LaserWindows

POOL_WINDOWS = Limit("laser pools times restock windows in a replay", 200_000_000)
UNCOVERED_WINDOWS = Limit("restock windows short of spares in a replay", 5_000_000)

_BLOCK_DRAWS = 2**14

_Dark = tuple[int, float, int, int]
"""A window, the share of it that a pool loses, and the chips and strands that the pool feeds."""


class LaserPools:
    """One pool for each rack's switch-facing optics, and one for each `photonic` server."""

    def __init__(self, scenario: Scenario, geometry: Geometry, seed: int, span_s: float) -> None:
        self._settings = settings = scenario.lasers
        self._model = PoolModel(settings.p, settings.rho)
        self._patience_s = scenario.jobs.max_wait
        self._seed, self._racks = seed, geometry.racks
        # For each kind of pool, what each one in a rack feeds.
        self._kinds = {"rack": [(0, geometry.rack.leads)]}
        if geometry.equipment.interposers:
            rack = geometry.rack
            self._kinds["server"] = [(rack.chips_of(server), 0) for server in range(rack.slots)]
        self._pools = geometry.racks * sum(map(len, self._kinds.values()))
        # The same on both fabrics, so that their racks' pools meet the same windows.
        self._block_windows = max(1, _BLOCK_DRAWS // (geometry.racks * geometry.rack_servers))
        self._blocks: list[dict[int, list[_Dark]]] = []
        self._uncovered = 0
        windows = self._pools * span_s / settings.window
        shortfall = losses(self._model, settings.channels, settings.spares).shortfall
        POOL_WINDOWS.check(windows, "lasers.window")
        UNCOVERED_WINDOWS.check(windows * shortfall, "lasers.window")

    def stall_s(
        self,
        holds: Sequence[Hold],
        comm_share: float,
        start_s: float,
        run_s: float,
        until_s: float = math.inf,
    ) -> tuple[float, float | None]:
        """The time that dark channels add to a stint of `run_s`, up to `until_s`.

        If they stop it for `jobs.max_wait` at a stretch, the time at which it gives up follows.
        """
        window_s, block_windows = self._settings.window, self._block_windows
        first = int(start_s // window_s)
        block, stall_s = first // block_windows, 0.0
        stopped_s, last_stopped = start_s, first - 2
        while block * block_windows * window_s < min(start_s + run_s + stall_s, until_s):
            for window, share in self._dark(holds, block, first):
                begin_s = max(window * window_s, start_s)
                span_s = min((window + 1) * window_s, until_s) - begin_s
                left_s = start_s + run_s + stall_s - begin_s
                if left_s <= 0 or span_s < 0:
                    return stall_s, None
                # The darkest pool narrows every ring, and only communication slows.
                rate = (1 - share) / (1 - share + comm_share * share)
                if left_s <= span_s * rate:
                    return stall_s + left_s / rate - left_s, None
                stall_s += span_s * (1 - rate)
                if not rate:
                    stopped_s = stopped_s if window == last_stopped + 1 else begin_s
                    last_stopped = window
                    if (late_s := begin_s + span_s - stopped_s - self._patience_s) > 0:
                        return stall_s - late_s, stopped_s + self._patience_s
            block += 1
        return stall_s, None

    def windows(self, makespan_s: float) -> LaserWindows:
        """Count every pool's windows, in use or not, up to the one in which the replay ended."""
        each = math.ceil(makespan_s / self._settings.window)
        blocks = map(self._block, range(math.ceil(each / self._block_windows)))
        lists = (dark for block in blocks for dark in block.values())
        uncovered = sum(bisect_left(dark, (each,)) for dark in lists)
        return LaserWindows(self._pools, self._pools * each, uncovered)

    def _dark(self, holds: Sequence[Hold], block: int, first: int) -> Iterator[tuple[int, float]]:
        """A block's windows from `first` on in which the slice is short, with the worst share."""
        by_rack = self._block(block)
        racks = [_feeding(by_rack[hold[0]], hold, first) for hold in holds if hold[0] in by_rack]
        if racks:
            for window, pools in groupby(heapq.merge(*racks), itemgetter(0)):
                yield window, max(share for _, share in pools)

    def _block(self, block: int) -> dict[int, list[_Dark]]:
        while len(self._blocks) <= block:
            self._blocks.append(self._draw(len(self._blocks)))
        return self._blocks[block]

    def _draw(self, block: int) -> dict[int, list[_Dark]]:
        settings, windows = self._settings, self._block_windows
        POOL_WINDOWS.check(block * windows * self._pools, "lasers.window")
        UNCOVERED_WINDOWS.check(self._uncovered, "lasers.window")
        by_rack: dict[int, list[_Dark]] = {}
        for kind, fed in self._kinds.items():
            random = stream(self._seed, f"{kind} lasers, block {block}")
            shape = (self._racks, len(fed), windows)
            lasers = settings.channels + settings.spares
            failures = draw_failures(self._model, lasers, math.prod(shape), random)
            shares = lost_share(failures, settings.channels, settings.spares, settings.loss)
            short = np.flatnonzero(shares)
            self._uncovered += len(short)
            columns = (*np.unravel_index(short, shape), shares[short])
            for rack, pool, window, share in zip(*(each.tolist() for each in columns), strict=True):
                by_rack.setdefault(rack, []).append((block * windows + window, share, *fed[pool]))
        return {rack: sorted(dark) for rack, dark in by_rack.items()}


def _feeding(dark: list[_Dark], hold: Hold, first: int) -> Iterator[tuple[int, float]]:
    for index in range(bisect_left(dark, (first,)), len(dark)):
        window, share, chips, strands = dark[index]
        if chips & hold[1] or strands & hold[2]:
            yield window, share
