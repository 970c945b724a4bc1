"""Comparisons that are read again as labels arrive."""

import numpy as np
import pytest

from benchmarks import rereading
from kappadesk.stats.distributions import Z95, normal_quantile
from kappadesk.stats.sequential import sequential_tail


def test_the_boundary_holds_over_every_look_where_the_plain_interval_does_not():
    n = np.arange(1, 2001)
    errors = np.abs(np.random.default_rng(0).standard_normal((1000, len(n))).cumsum(axis=1)) / np.sqrt(n)
    boundary = np.array([normal_quantile(sequential_tail(each)) for each in n[::10]]).repeat(10)
    assert 0.01 < (errors > boundary).any(axis=1).mean() < 0.05 < 0.4 < (errors > Z95).any(axis=1).mean()


@pytest.mark.parametrize("comparison", [name for name in rereading.COMPARISONS if "releases" not in name])
def test_a_year_of_looks_finds_a_real_gap_and_none_between_equals(comparison):
    assert np.isfinite(rereading.weeks_to_stop(comparison, 0, 20)).sum() <= 1
    assert rereading.weeks_to_stop(comparison, 0.4, 3).max() <= 4
