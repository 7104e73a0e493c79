"""FoldFit's packing of a matrix, laid out in time, and the port conflicts that it ignores."""

import numpy as np

from lightloom.arrays import Floats
from lightloom.optics.switching.foldfit import foldfit
from lightloom.optics.switching.results import FoldedChannel, FoldedDemand


def fold(work: Floats, channels: int) -> list[FoldedChannel]:
    """Each channel's demands, back to back and the longest first."""
    src, dst = np.nonzero(work)
    times = work[src, dst]
    owner = foldfit(times, channels)
    lanes: list[list[FoldedDemand]] = [[] for _ in range(channels)]
    for at in np.argsort(-times, kind="stable").tolist():
        lane = lanes[owner[at]]
        start_s = lane[-1].end_s if lane else 0.0
        lane.append(FoldedDemand(src.item(at), dst.item(at), start_s, start_s + times.item(at)))
    return [
        FoldedChannel(at, lane[-1].end_s if lane else 0.0, lane) for at, lane in enumerate(lanes)
    ]


def port_conflicts(folded: list[FoldedChannel], ports: int) -> int:
    """How many demands start while another channel is using one of their ports."""
    demands = [each for channel in folded for each in channel.demands]
    busy_until_s, conflicts = [0.0] * 2 * ports, 0
    for each in sorted(demands, key=lambda each: each.start_s):
        ends = (each.src, ports + each.dst)
        conflicts += any(busy_until_s[port] > each.start_s * (1 + 1e-12) for port in ends)
        for port in ends:
            busy_until_s[port] = max(busy_until_s[port], each.end_s)
    return conflicts
