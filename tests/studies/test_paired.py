import math

import numpy as np
import pytest
from scipy import stats

from lightloom.studies import paired

OURS, THEIRS = [10.2, 11.9, 9.1, 12.4, 10.8], [8.0, 9.9, 7.7, 9.5, 8.1]


@pytest.mark.parametrize("confidence", [0.95, 0.97])
def test_a_difference_has_the_interval_of_the_paired_t_test(confidence):
    expected = stats.ttest_rel(OURS, THEIRS).confidence_interval(confidence)
    found = paired.difference(OURS, THEIRS, confidence)
    assert (found.low, found.high) == pytest.approx(expected)


@pytest.mark.parametrize("theirs", [THEIRS, [0.0, 0.1, 0.0, 3.0, 0.2]])
def test_a_ratios_interval_holds_just_what_the_t_test_cannot_reject(theirs):
    found = paired.ratio(OURS, theirs)
    assert found.mean == pytest.approx(sum(OURS) / sum(theirs))
    for times in np.geomspace(0.01, 1e4, 400):
        plausible = stats.ttest_rel(OURS, times * np.array(theirs)).pvalue >= 0.05
        assert plausible == (found.low <= times <= found.high)


def test_one_seed_bounds_nothing_and_seeds_that_agree_leave_no_doubt():
    assert paired.estimate([3.0]) == paired.Estimate(3.0, -math.inf, math.inf)
    assert paired.ratio([3.0], [2.0]) == paired.Estimate(1.5, 0.0, math.inf)
    assert paired.ratio([3.0, 3.0], [2.0, 2.0]) == paired.Estimate(1.5, 1.5, 1.5)
    assert paired.ratio([3.0, 3.0], [0.0, 0.0]).mean == math.inf
