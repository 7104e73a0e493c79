"""Beam search over the order of whole demands on one small per-port switch.

Unlike a dispatcher it may leave two free ports waiting, which tight small cases need.
"""

import numpy as np
from scipy.special import logsumexp

from lightloom.arrays import Floats
from lightloom.optics.switching.model import Row, port_needs

_SHORTLIST = 3


def beam_search(work: Floats, delay_s: float, width: int, softness: float) -> list[Row]:
    """Grow `width` schedules a circuit at a time, keeping those whose ports can end soonest."""
    src, dst = np.nonzero(work)
    count, spans = len(src), work[src, dst] + delay_s
    ends = np.column_stack((src, len(work) + dst))
    needs = port_needs(work, delay_s)[None]
    soft_s = softness * needs.max()
    mixing = np.sin(np.arange(1, 4 * len(work) + 1) ** 2) / needs.max()
    by_port = np.argsort(ends.ravel(), kind="stable")
    used, firsts = np.unique(ends.ravel()[by_port], return_index=True)
    # A row for each partial schedule. A demand's start is NaN until it is placed.
    clocks, starts = np.zeros(needs.shape), np.full((1, count), np.nan)
    for _ in range(count):
        earliest = np.where(np.isnan(starts), clocks[:, ends].max(2), np.inf)
        # A port also waits until one of its partners is free.
        next_use = np.minimum.reduceat(earliest[:, by_port // 2], firsts, axis=1)
        clocks[:, used] = np.where(np.isfinite(next_use), next_use, clocks[:, used])
        scores = logsumexp((clocks + needs) / soft_s, axis=1)
        # One state can be reached in several orders. A weighted sum tells states apart.
        marks = (np.hstack((clocks, needs)) * mixing).sum(1).round(9)
        distinct = np.unique(marks, return_index=True)[1]
        kept = distinct[np.argsort(scores[distinct], kind="stable")[:width]]
        clocks, needs, starts, earliest = clocks[kept], needs[kept], starts[kept], earliest[kept]

        # Some optimum goes on with the demand that can end first, or one that it would hold up.
        first = (earliest + spans).argmin(1)
        first_end = (earliest + spans).min(1, keepdims=True)
        rivals = (src == src[first, None]) | (dst == dst[first, None])
        parent, demand = np.nonzero(rivals & (earliest <= first_end))
        start_s = earliest[parent, demand]
        weights = np.exp((clocks + needs - (clocks + needs).max()) / soft_s)
        at = parent[:, None], ends[demand]
        waits = np.expm1(np.minimum((start_s[:, None] - clocks[at]) / soft_s, 50))
        rough = weights.sum(1)[parent] + (weights[at] * waits).sum(1)
        best = np.argsort(rough, kind="stable")[: _SHORTLIST * width]
        parent, demand, start_s = parent[best], demand[best], start_s[best]
        clocks, needs, starts = clocks[parent], needs[parent], starts[parent]
        child = np.arange(len(parent))
        starts[child, demand] = start_s
        clocks[child[:, None], ends[demand]] = (start_s + spans[demand])[:, None]
        needs[child[:, None], ends[demand]] -= spans[demand, None]
    lit = starts[clocks.max(1).argmin()] + delay_s
    columns = src.tolist(), dst.tolist(), lit.tolist(), (lit + work[src, dst]).tolist()
    return [(0, *row) for row in zip(*columns, strict=True)]
