"""The statistics against scikit-learn, statsmodels, krippendorff, ppi-python and SciPy."""

import krippendorff
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import stats
from sklearn.metrics import cohen_kappa_score, confusion_matrix, precision_recall_fscore_support
from statsmodels.stats.inter_rater import cohens_kappa, fleiss_kappa
from statsmodels.stats.proportion import proportion_confint

from kappadesk.stats import distributions
from kappadesk.stats.agreement import agreement
from kappadesk.stats.concordance import concordance
from kappadesk.stats.kappa import delta_variance, pair_effects
from kappadesk.stats.pairs import Crosstab, Pairs
from kappadesk.stats.ppi import JudgedPool, Sample, corrected_rates
from kappadesk.stats.resampling import quantile

quick = settings(max_examples=30, deadline=None, derandomize=True, database=None)
LABELS = list(range(4))
label_pairs = st.lists(st.tuples(st.sampled_from(LABELS), st.sampled_from(LABELS)), min_size=3, max_size=60)


def pairs_of(first, second, ordinal=False):
    return Pairs(np.array(first), np.array(second), tuple("abcd"), 4, ordinal)


@quick
@given(label_pairs)
def test_kappa_in_its_three_weightings(rows):
    first, second = zip(*rows, strict=True)
    assume(len({*first, *second}) > 1)
    nominal, ordinal = (agreement(pairs_of(first, second, kind)) for kind in (False, True))
    expected = [cohen_kappa_score(first, second, labels=LABELS, weights=w) for w in (None, None, "linear", "quadratic")]
    assert [nominal.kappa, ordinal.kappa_unweighted, ordinal.kappa_linear, ordinal.kappa] == approx(expected, abs=1e-12)
    assert nominal.matrix == confusion_matrix(first, second, labels=LABELS).tolist()
    for found in (nominal, ordinal):
        assert found.kappa == approx((found.po - found.pe) / (1 - found.pe), abs=1e-9)
        assert -1.0001 <= found.safe_lower <= found.ci95[0] <= found.ci95[1] <= 1


@quick
@given(label_pairs)
def test_uneven_grades_weigh_by_their_values(rows):
    first, second = np.array(rows).T
    assume(len({*first, *second}) > 1)
    values = np.array([1, 2, 5, 10])
    found = agreement(pairs_of(first, second, True)._replace(positions=tuple(values)))
    for kappa, weights in ((found.kappa, "quadratic"), (found.kappa_linear, "linear")):
        expected = cohen_kappa_score(values[first], values[second], labels=range(1, 11), weights=weights)
        assert kappa == approx(expected, abs=1e-8)
    tallies = np.eye(4)[first] + np.eye(4)[second]
    alpha = krippendorff.alpha(value_counts=tallies, value_domain=values, level_of_measurement="interval")
    assert concordance(tallies, 4, True, positions=tuple(values)).alphas["interval"] == approx(alpha, abs=1e-8)


@quick
@given(label_pairs)
def test_class_figures(rows):
    first, second = map(np.array, zip(*rows, strict=True))
    expected = precision_recall_fscore_support(first, second, labels=LABELS, zero_division=np.nan)
    for label, found in enumerate(agreement(pairs_of(first, second)).classes.values()):
        own = np.array([found.precision, found.recall, found.f1, found.support], float)
        assert own == approx([column[label] for column in expected], nan_ok=True)
        if found.support:
            hits = ((first == label) & (second == label)).sum()
            assert found.recall_ci95 == approx(proportion_confint(hits, found.support, method="wilson"), abs=1e-9)
        if found.kappa is not None:
            assert found.kappa == approx(cohen_kappa_score(first == label, second == label), abs=1e-9)
            assert found.kappa_ci95[0] <= found.kappa <= found.kappa_ci95[1]


@quick
@given(label_pairs, st.booleans())
def test_the_delta_method_variance(rows, ordinal):
    first, second = zip(*rows, strict=True)
    assume(len(set(first)) > 1 and len(set(second)) > 1 and first != second)
    table = Crosstab(pairs_of(first, second, ordinal))
    with np.errstate(all="ignore"):
        expected = cohens_kappa(confusion_matrix(first, second, labels=LABELS), wt="quadratic" if ordinal else None)
    assert delta_variance(table, pair_effects(table)) == approx(expected.var_kappa, abs=1e-10)


def test_one_against_rest_intervals_near_the_asymptotic_ones():
    rng = np.random.default_rng(0)
    first = rng.choice(4, 3000, p=[0.5, 0.3, 0.1, 0.1])
    second = np.where(rng.random(3000) < 0.3, rng.integers(4, size=3000), first)
    for label, found in enumerate(agreement(pairs_of(first, second)).classes.values()):
        expected = cohens_kappa(confusion_matrix(first == label, second == label))
        assert found.kappa_ci95 == approx((expected.kappa_low, expected.kappa_upp), abs=0.002)


def test_ac1_on_gwets_example():
    found = agreement(Pairs(*np.repeat([[0, 0], [0, 1], [1, 0]], [118, 5, 2], axis=0).T, ("+", "-"), 2))
    chance = 2 * (243 / 250) * (7 / 250)
    assert (found.kappa < 0, found.skewed, found.ac1) == (True, True, approx((118 / 125 - chance) / (1 - chance)))


def test_an_off_scale_label_costs_as_much_as_the_farthest_grade():
    found = agreement(Pairs(np.array([0, 1, 2, 1]), np.array([0, 1, 2, 3]), ("1", "2", "3", "unknown"), 3, True))
    assert found.po == 0.75


@quick
@given(st.lists(st.lists(st.integers(-1, 3), min_size=4, max_size=4), min_size=3, max_size=30))
def test_alpha_with_missing_labels_and_fleiss(rows):
    tallies = np.array([[row.count(label) for label in LABELS] for row in rows])
    found = concordance(tallies, 4, ordinal=True)
    assume(found and not found.degenerate)
    data = np.where(np.array(rows) < 0, np.nan, rows).T
    for level, alpha in found.alphas.items():
        assert alpha == approx(krippendorff.alpha(data, value_domain=LABELS, level_of_measurement=level), abs=1e-9)
    full = tallies[tallies.sum(axis=1) == found.fleiss_raters]
    assert len(full) == found.fleiss_n
    if np.count_nonzero(full.sum(axis=0)) > 1:
        assert found.fleiss == approx(fleiss_kappa(full), abs=1e-9)


@pytest.mark.parametrize("seed", range(5))
def test_corrected_rates(seed):
    from ppi_py import ppi_mean_ci, ppi_mean_pointestimate

    rng = np.random.default_rng(seed)
    n, human = 100 + 50 * seed, rng.choice(4, 2000, p=[0.4, 0.3, 0.15, 0.15])
    judge = np.where(rng.random(2000) < 0.15 * (seed + 1), rng.integers(2, size=2000), human)
    sample = Sample(human[:n], judge[:n], np.ones(n), np.zeros(n, int))
    for label, found in enumerate(
        corrected_rates(sample, JudgedPool(2000, np.bincount(judge)), tuple("abcd")).values()
    ):
        data = [(labels == label).astype(float) for labels in (human[:n], judge[:n], judge[n:])]
        assert found.corrected == approx(ppi_mean_pointestimate(*data).item(), abs=1e-9)
        # The allowance for few errors widens its normal interval by up to three cases' worth at an end.
        assert found.ci95 == approx(np.ravel(ppi_mean_ci(*data, alpha=0.05)), abs=3 / n)


@quick
@given(st.integers(1, 5000), st.floats(1e-5, 0.1), st.floats(-8, 8))
def test_students_t(df, tail, t):
    assert distributions.t_quantile(tail, df) == approx(stats.t.isf(tail, df), rel=1e-5)
    assert distributions.t_tail(t, df) == approx(stats.t.sf(t, df), rel=1e-6)


@quick
@given(st.integers(1, 20_000), st.integers(0, 300), st.booleans())
def test_the_exact_mcnemar_test(wins, other, near):
    losses = wins + other if near else other
    assert distributions.mcnemar_exact(wins, losses) == approx(stats.binomtest(wins, wins + losses).pvalue, rel=1e-6)


@quick
@given(st.lists(st.floats(-1, 1), min_size=1), st.floats(0, 1))
def test_quantiles_interpolate_linearly(values, share):
    assert quantile(np.array(values), share) == approx(np.quantile(values, share), abs=1e-12)
