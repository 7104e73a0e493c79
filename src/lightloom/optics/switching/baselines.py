"""The published schedulers that choose configurations. Sunflow, which does not, is in per_port."""

from functools import cache

import numpy as np
from scipy.optimize import linear_sum_assignment

from lightloom.arrays import Floats, Indices
from lightloom.optics.switching.configurations import shortest_durations
from lightloom.optics.switching.model import RESIDUE, Configuration, port_sums

# Padding and peeling count in whole units, which doubles hold exactly, so they always end.
_UNITS = 2.0**44


def birkhoff(work: Floats, delay_s: float) -> list[Configuration]:
    """Pad to equal line sums, then peel permutations, always one whose least entry is largest.

    That choice (Dufosse and Ucar's) gives far fewer permutations than an arbitrary one.
    """
    padded, unit_s = _pad(work)
    src, left, found = np.arange(len(work)), work.copy(), []
    while left.any():
        dst = _widest_permutation(padded)
        units = padded[src, dst].min()
        padded[src, dst] -= units
        found.append(_serve(left, Configuration(src, dst, units * unit_s), 1e-10 * work.max()))
    return found


def solstice(work: Floats, delay_s: float) -> list[Configuration]:
    """Pad, then peel permutations of entries above a threshold, which halves when none is left.

    Solstice leaves the last crumbs to a packet switch. There is none here, so once configurations
    would be shorter than the delay, the rest goes in as few as possible.
    """
    padded, unit_s = _pad(work)
    src, left, found = np.arange(len(work)), work.copy(), []
    threshold = 2.0 ** np.floor(np.log2(padded.max()))
    while left.any() and 2 * threshold * unit_s > delay_s:
        dst = _permutation(padded, threshold)
        if dst is None:
            threshold /= 2
            continue
        units = padded[src, dst].min()
        padded[src, dst] -= units
        found.append(_serve(left, Configuration(src, dst, units * unit_s), 1e-10 * work.max()))
    return found + (spectra(left, delay_s) if left.any() else [])


def eclipse(work: Floats, delay_s: float) -> list[Configuration]:
    """Take the matching and duration that move most a second, delay included, until done."""
    left, found = work.copy(), []
    while left.any():
        found.append(_serve(left, _most_a_second(left, delay_s), RESIDUE * work.max()))
    return found


def _most_a_second(left: Floats, delay_s: float) -> Configuration:
    """The paper's binary search for a peak, over the distinct entries."""
    durations = np.unique(left[left > 0])

    @cache
    def attempt(index: int) -> tuple[float, Configuration]:
        moved = np.minimum(left, durations[index])
        src, dst = linear_sum_assignment(moved, maximize=True)
        rate = moved[src, dst].sum() / (durations[index] + delay_s)
        return rate, Configuration(src, dst, float(durations[index]))

    low, high = 0, len(durations) - 1
    while low < high:
        middle = (low + high) // 2
        if attempt(middle)[0] <= attempt(middle + 1)[0] * (1 + 1e-13):
            low = middle + 1
        else:
            high = middle
    return attempt(low)[1]


def spectra(work: Floats, delay_s: float) -> list[Configuration]:
    """Cover the demands with the fewest permutations, heaviest first, then fit their durations."""
    left, uncovered, found = work / work.max(), work > 0, []
    ports = len(work)
    while uncovered.any():
        partners = port_sums(uncovered)
        # Each port with the most uncovered demands must lose one, whatever that costs in weight.
        forced = (partners == partners.max()) * (ports + 1.0)
        weight = left + uncovered * (forced[:ports, None] + forced[ports:])
        src, dst = linear_sum_assignment(weight, maximize=True)
        fresh = uncovered[src, dst]
        found.append(Configuration(src, dst, float(work[src, dst][fresh].max())))
        left[src, dst] = np.maximum(left[src, dst] - left[src, dst][fresh].min(), 0)
        uncovered[src, dst] = False
    return shortest_durations(work, [found], delay_s)[0]


def _serve(left: Floats, configuration: Configuration, crumb_s: float) -> Configuration:
    """Take `configuration` out of `left`, and return it without its idle circuits."""
    live = left[configuration.src, configuration.dst] > 0
    src, dst = configuration.src[live], configuration.dst[live]
    rest = left[src, dst] - configuration.duration_s
    left[src, dst] = np.where(rest > crumb_s, rest, 0)
    return Configuration(src, dst, configuration.duration_s)


def _pad(work: Floats) -> tuple[Floats, float]:
    """Raise entries until all lines have one sum, those that are not zero first, as in Solstice."""
    unit_s = float(port_sums(work).max()) / _UNITS
    padded = np.maximum(np.ceil(work / unit_s), work > 0)
    sums = port_sums(padded)
    row_room, column_room = (half.tolist() for half in np.split(sums.max() - sums, 2))
    for cells in (work > 0, work == 0):
        for src, dst in np.argwhere(cells).tolist():
            if added := min(row_room[src], column_room[dst]):
                padded[src, dst] += added
                row_room[src] -= added
                column_room[dst] -= added
    return padded, unit_s


def _permutation(padded: Floats, least: float) -> Indices | None:
    """A permutation of entries from `least` up, if there is one. It leans to large entries."""
    allowed = padded >= least
    if not (allowed.any(0).all() and allowed.any(1).all()):
        return None
    cost = np.where(allowed, (least / np.maximum(padded, least)) ** 2, len(padded) + 1.0)
    src, dst = linear_sum_assignment(cost)
    return dst if allowed[src, dst].all() else None


def _widest_permutation(padded: Floats) -> Indices:
    src = np.arange(len(padded))
    widest, least = src, 1.0
    while (dst := _permutation(padded, least)) is not None:
        widest, least = dst, padded[src, dst].min() + 1
    return widest
