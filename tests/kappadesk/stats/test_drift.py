import numpy as np
import pytest
from scipy import stats

from benchmarks.drift import Setting, alarm_rate
from kappadesk.stats.drift import LEVEL, drift


def test_three_equal_runs_show_nothing():
    labels = np.arange(100) % 3
    found = drift(labels, labels, labels, labels)
    assert (found.p, found.changed, found.noise, found.drifted) == (1, 0, 0, False)


def test_p_is_the_exact_binomial_one():
    reference, fresh = np.full(100, 2), np.zeros(100, int)
    stored, first = fresh.copy(), fresh.copy()
    stored[:12], first[12:17] = 1, 1
    found = drift(stored, first, fresh, reference)
    assert found.p == pytest.approx(3 * 2 * stats.binom.sf(11, 17, 1 / 3))
    assert (found.changed, found.noise) == pytest.approx((0.145, 0.05))


@pytest.mark.parametrize("shares", [(0.5, 0.5), (0.9, 0.04, 0.03, 0.03)])
@pytest.mark.parametrize("noise", [0.02, 0.3])
def test_noise_alone_seldom_raises_an_alarm(shares, noise):
    assert alarm_rate(Setting("", 300, shares, noise), 500, seed=1) <= LEVEL + 0.01


@pytest.mark.parametrize("change", ["shift", "coin", "rare_class", "noisier"])
def test_each_kind_of_change_is_caught(change):
    assert alarm_rate(Setting("", 400, (0.9, 0.05, 0.05), 0.03, change), 100, seed=1) >= 0.9


def test_a_year_of_weekly_rechecks_seldom_raises_an_alarm():
    assert alarm_rate(Setting("", 300, (0.5, 0.5), 0.15), 100, seed=1, rechecks=52) <= 0.1
