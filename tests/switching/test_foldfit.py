from itertools import product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lightloom.optics.switching.foldfit import BISECTIONS, GUARANTEE, fold_bound, foldfit


def makespan(sizes, channels):
    sizes = np.array(sizes, dtype=float)
    chosen = foldfit(sizes, channels)
    assert set(chosen) <= set(range(channels))
    return np.bincount(chosen, sizes).max()


@given(
    st.lists(st.integers(1, 60) | st.floats(0.01, 60), min_size=1, max_size=7), st.integers(1, 4)
)
def test_foldfit_is_within_eleven_ninths_of_brute_force(sizes, channels):
    ways = np.array(list(product(range(channels), repeat=len(sizes))))
    optimum = np.max([(ways == each) @ np.array(sizes) for each in range(channels)], axis=0).min()
    assert fold_bound(np.array(sizes, dtype=float), channels) <= optimum * (1 + 1e-12)
    assert makespan(sizes, channels) <= GUARANTEE * optimum < 11 / 9 * optimum


def textbook_multifit(sizes, channels):
    low, high = (max(share * sum(sizes) / channels, *sizes) for share in (1, 2))
    best = np.inf
    for deadline in [high] + [None] * BISECTIONS:
        deadline, loads = deadline or (low + high) / 2, [0] * len(sizes)
        for size in sorted(sizes, reverse=True):
            loads[next(at for at, load in enumerate(loads) if load + size <= deadline)] += size
        if any(loads[channels:]):
            low = deadline
        else:
            best, high = min(best, max(loads)), deadline
    return best


@given(st.lists(st.integers(1, 500), min_size=1, max_size=60), st.sampled_from([1, 2, 4, 8, 16]))
def test_packing_by_runs_matches_packing_a_demand_at_a_time(sizes, channels):
    assert makespan(sizes, channels) == textbook_multifit(sizes, channels)


def test_multifits_worst_case_takes_78_where_66_would_do():
    assert makespan(8 * [40, 13, 13] + 3 * [25, 25, 16] + 2 * [25, 24, 17], 13) == 78
