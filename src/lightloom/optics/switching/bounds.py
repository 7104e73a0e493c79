"""Times that no schedule can beat, on `s` switches with a delay of `d`."""

from functools import lru_cache

import numpy as np

from lightloom.arrays import Floats, Indices
from lightloom.optics.switching.model import Switches, port_sums

# The search over a port's partitions takes 3^partners x switches^2 steps.
_MOST_PARTNERS = 9
_MOST_SWITCHES = 8
_MOST_PORTS_SEARCHED = 16


def port_bound(work: Floats, switches: Switches) -> float:
    """The plain bound: `(load + delay x max(partners, switches)) / switches` at the worst port.

    A port pays a delay for each partner. If it uses fewer than `s` links, one of them carries over
    `load / s` and a delay.
    """
    if not work.any():
        return 0.0
    setups = np.maximum(port_sums(work > 0), switches.count)
    return float((port_sums(work) + switches.delay_s * setups).max() / switches.count)


def lower_bound(work: Floats, switches: Switches) -> float:
    """The best bound known here, which is never below `port_bound`."""
    bound_s = port_bound(work, switches)
    if not bound_s or not switches.delay_s:
        return bound_s
    demands = -np.sort(-np.vstack((work, work.T)), axis=1)
    demands = demands[:, : np.count_nonzero(demands.any(0))]
    if switches.count > 1:
        bound_s = _partition_bound(demands, switches, _pieces_bound(demands, switches, bound_s))
    if switches.mode == "all-stop":
        bound_s = max(bound_s, _configuration_bound(demands, switches))
    return bound_s


def _pieces_bound(demands: Floats, switches: Switches, low_s: float) -> float:
    """A demand too long for one link is cut, and every piece pays the delay.

    To end by `T`, a demand `x` needs `ceil(x / (T - d))` circuits. `T` is impossible if a port's
    load and those delays pass `sT`.
    """
    delay_s, loads = switches.delay_s, demands.sum(1)
    high_s = low_s + delay_s * switches.count
    if demands.max() + delay_s <= low_s:
        return low_s
    for _ in range(40):
        deadline_s = (low_s + high_s) / 2
        if deadline_s <= delay_s:
            break
        pieces = np.ceil(demands / (deadline_s - delay_s) * (1 - 1e-9)).sum(1)
        if (loads + delay_s * pieces).max() > switches.count * deadline_s:
            low_s = deadline_s
        else:
            high_s = deadline_s
    return low_s


def _partition_bound(demands: Floats, switches: Switches, bound_s: float) -> float:
    """The exact optimum of each busy port on its own, where it has few partners.

    Join each of a port's demands to the links that carry it. A connected group of `k` demands and
    `m` links has at least `k + m - 1` circuits, so some link of it takes
    `(its load + d (k + m - 1)) / m`. The bound is the least, over all ways to form groups, of the
    slowest group.
    """
    delay_s, count = switches.delay_s, switches.count
    if count > _MOST_SWITCHES:
        return bound_s
    partners = np.count_nonzero(demands, axis=1)
    as_one_group = (demands.sum(1) + delay_s * (partners + count - 1)) / count
    for port in np.argsort(-as_one_group)[:_MOST_PORTS_SEARCHED].tolist():
        if as_one_group[port] <= bound_s or not 0 < partners[port] <= _MOST_PARTNERS:
            continue
        members, group, rest, firsts = _subsets(int(partners[port]))
        busy_s = members @ (demands[port, : partners[port]] + delay_s)
        # alone[m - 1][S]: the demands S as one connected group on m links. best: in any groups.
        alone = [(busy_s + delay_s * cuts) / (cuts + 1) * (busy_s > 0) for cuts in range(count)]
        best = [alone[0]]
        for links in range(1, count):
            ways = [np.maximum(alone[m][group], best[links - 1 - m][rest]) for m in range(links)]
            best.append(np.minimum(alone[links], np.minimum.reduceat(np.min(ways, 0), firsts)))
        bound_s = max(bound_s, float(best[-1][-1]))
    return bound_s


@lru_cache(maxsize=64)
def _subsets(size: int) -> tuple[Floats, Indices, Indices, Indices]:
    """Each set's members; each way to part a set in two; and where each set's ways begin."""
    sets = np.arange(2**size)
    whole, group = np.nonzero(sets[:, None] & sets == sets)
    members = (sets[:, None] >> np.arange(size) & 1).astype(np.float64)
    return members, group, whole ^ group, np.searchsorted(whole, sets)


def _configuration_bound(demands: Floats, switches: Switches) -> float:
    """All ports share one list of durations, and it must suit every one of them.

    Let there be `K` configurations, with durations `w1 >= w2 >= ...`. A port with demands
    `x1 >= ... >= xn` has `e = K - n` to spare. At most `e` demands are cut, so `wk >= x(k+e)`. Its
    `j` largest use at most `j + e` configurations, so the `j + e` longest durations cover them.
    Over all ports, these bound the head and the tail of the list, and so its sum `W(K)`. The
    makespan is at least the least `(Kd + W(K)) / s` over `K` from `max(n, s)` up; fewer than `s`
    configurations are covered as in `port_bound`.
    """
    ports, width = demands.shape
    partners = np.count_nonzero(demands, axis=1)
    heads = np.hstack((np.zeros((ports, 1)), demands.cumsum(1)))
    padded = np.hstack((demands, np.zeros((ports, 1))))
    port, rank = np.arange(ports)[:, None], np.arange(width)
    load_s, best_s = heads[:, -1].max(), np.inf
    fewest = max(width, switches.count)
    for configurations in range(fewest, fewest + 64):
        delays_s = configurations * switches.delay_s
        if delays_s + load_s >= best_s:
            break
        spare = (configurations - partners)[:, None]
        floors = padded[port, np.minimum(rank + spare, width)].max(0)
        longest = heads[port, np.maximum(rank - spare, 0)].max(0)
        durations_s = max(load_s, (longest + floors[::-1].cumsum()[::-1]).max())
        best_s = min(best_s, delays_s + durations_s)
    else:
        best_s = min(best_s, (fewest + 64) * switches.delay_s + load_s)
    return float(best_s / switches.count)
