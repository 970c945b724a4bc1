"""The quick ways to draw, against the slow and plain ones; and coverage, against simulation."""

import numpy as np
import pytest
from pytest import approx

from benchmarks.simulation import World
from kappadesk.stats.agreement import agreement
from kappadesk.stats.concordance import concordance
from kappadesk.stats.draws import dirichlet
from kappadesk.stats.pairs import Crosstab, Pairs
from kappadesk.stats.ppi import JudgedPool, Sample, corrected_rates


def simulated(world, n, rng, copies=1):
    """With `copies`, half the cases of each cluster repeat its first."""
    first = world.humans(n, rng)
    second, groups = world.judge(first, rng), np.arange(n) // copies
    source = np.where(rng.random(n) < 0.5, groups * copies, np.arange(n))
    names = tuple(map(str, range(world.classes)))
    return Pairs(first[source], second[source], names, world.classes, groups=groups if copies > 1 else None)


def plain_kappa(tables):
    tables = tables / tables.sum(axis=(-2, -1), keepdims=True)
    chance = (tables.sum(axis=-1) * tables.sum(axis=-2)).sum(axis=-1)
    return (np.trace(tables, axis1=-2, axis2=-1) - chance) / (1 - chance)


def plain_bootstrap(pairs, units, rng):
    tables = np.zeros((units.max() + 1, pairs.on_scale, pairs.on_scale))
    np.add.at(tables, (units, pairs.first, pairs.second), 1)
    times = [np.bincount(rng.integers(len(tables), size=len(tables)), minlength=len(tables)) for _ in range(4000)]
    return plain_kappa(np.tensordot(times, tables, 1))


@pytest.mark.parametrize(("classes", "n", "copies"), [(3, 200, 1), (3, 300, 6), (8, 4000, 4)])
def test_the_bootstrap_is_that_of_cases_or_whole_clusters(classes, n, copies):
    rng = np.random.default_rng(0)
    pairs = simulated(World(classes, 0.4, 0.7), n, rng, copies)
    found, plain = agreement(pairs, use="gate"), plain_bootstrap(pairs, np.arange(n) // copies, rng)
    assert found.ci95 == approx(np.quantile(plain, [0.025, 0.975]), abs=0.25 * plain.std())
    if n == 300:
        ratio = plain.var() / plain_bootstrap(pairs, np.arange(n), rng).var()
        assert found.n_effective == approx(n / (ratio * 50 / 49 * (2.0096 / 1.96) ** 2), rel=0.1)


@pytest.mark.parametrize("classes", [3, 12])
def test_the_dirichlet_draws_are_numpys(classes):
    rng = np.random.default_rng(0)
    pairs = simulated(World(classes, 1 / classes, 0.9), 40, rng)
    table = Crosstab(pairs)
    used = len(table.used)
    counts = np.zeros((used, used))
    counts[table.row, table.column] = table.count
    shapes = counts + np.where((counts > 0) & ~np.eye(used, dtype=bool), 1.5, 2) / used**2
    plain = plain_kappa(rng.dirichlet(shapes.ravel(), 20_000).reshape(-1, used, used))
    shares = [0.025, 0.5, 0.975]
    assert np.quantile(dirichlet(table, 0, draws=20_000), shares) == approx(np.quantile(plain, shares), abs=0.006)


@pytest.mark.parametrize(("majority", "n", "copies"), [(0.5, 30, 1), (0.5, 400, 1), (0.9, 100, 1), (0.6, 300, 5)])
def test_the_analytic_interval_covers(majority, n, copies):
    rng, world = np.random.default_rng(0), World(3, majority, 0.7)
    ends = np.array([agreement(simulated(world, n, rng, copies), use="rough").ci95 for _ in range(600)])
    assert 0.92 <= ((ends[:, 0] <= 0.7) & (ends[:, 1] >= 0.7)).mean() <= 0.99


def test_the_intervals_of_alpha_and_fleiss_cover_under_clusters():
    rng, hits = np.random.default_rng(0), np.zeros(2)
    for _ in range(100):
        pairs = simulated(World(2, 0.6, 0.7), 300, rng, copies=5)
        found = concordance(np.eye(2)[pairs.first] + np.eye(2)[pairs.second], 2, False, groups=pairs.groups)
        hits += [low <= 0.7 <= high for low, high in (found.alpha_ci95, found.fleiss_ci95)]
    assert hits.min() >= 88


@pytest.mark.parametrize(("kappa", "n", "copies"), [(0.99, 50, 1), (0.6, 200, 8)])
def test_the_corrected_rate_covers_with_rare_errors_and_with_clusters(kappa, n, copies):
    rng, hits = np.random.default_rng(0), 0
    for _ in range(300):
        pool = simulated(World(2, 0.7, kappa), 2000, rng, copies)
        groups = None if pool.groups is None else pool.groups[:n]
        sample = Sample(pool.first[:n], pool.second[:n], np.ones(n), np.zeros(n, int), groups)
        low, high = corrected_rates(sample, JudgedPool(2000, np.bincount(pool.second), 0, copies), ("0",))["0"].ci95
        hits += low <= 0.7 <= high
    assert hits / 300 >= 0.92
