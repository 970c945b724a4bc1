"""Two values of a tag, compared without pairs."""

import numpy as np
import pytest

from benchmarks.batches import UNEQUAL, Releases
from kappadesk.stats.distributions import wilson
from kappadesk.stats.ppi import unpaired_difference
from kappadesk.stats.results import CorrectedRate


def test_with_wilsons_intervals_it_is_newcombes_hybrid_score_interval():
    """56 of 70 against 48 of 80, as statsmodels' `confint_proportions_2indep` gives it."""
    a, b = (CorrectedRate(0, 0, share, wilson(share, n), n, 0) for share, n in ((48 / 80, 80), (56 / 70, 70)))
    delta, ci95 = unpaired_difference(a, b)
    assert (delta, *ci95) == pytest.approx((0.2, 0.0524, 0.3339), abs=1e-4)


@pytest.mark.parametrize("design", [{}, {"sizes": UNEQUAL, "mixed": True}])
def test_a_judge_that_over_passes_one_release_makes_no_difference_and_hides_none(design):
    rng = np.random.default_rng(0)
    equal = [Releases((0.7, 0.7), 1, **design).compared(rng) for _ in range(30)]
    assert min(each.judge_delta for each in equal) > 0.2
    assert sum(each.conclusion == "significant" for each in equal) <= 2
    broken = Releases((0.9, 0.1), 1, **design).compared(rng)
    assert broken.judge_delta > 0 > broken.corrected.ci95[1] and "significantly less often" in broken.text


def test_the_interval_is_wide_enough_to_be_read_again_every_week():
    found = Releases((0.7, 0.7), 0, labels=100).compared(np.random.default_rng(0))
    _, (low, high) = unpaired_difference(found.a.rates[found.label], found.b.rates[found.label])
    assert np.ptp(found.corrected.ci95) / (high - low) == pytest.approx(3.04 / 1.96, abs=0.01)
