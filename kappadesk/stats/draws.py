"""Draws of κ: the bootstrap of pairs, of strata and of clusters, and the Dirichlet draws behind the safe bound."""

import numpy as np

from kappadesk.stats.kappa import cell_features, kappa_of_sums
from kappadesk.stats.pairs import Crosstab, costs
from kappadesk.stats.resampling import DRAWS, Stream, generator, resample_sums

# The pseudo-observations that the prior spreads over the table.
PRIOR = 2.0
# The prior is there for disagreements not yet seen, so a cell that holds one gets this much less of it. With none
# of this relief, twelve errors in a hundred balanced cases sit on the threshold and a good judge passes by luck.
_RELIEF = 0.25
# On an ordinal scale, the prior for an error from one end to the other grows with what it costs, counted in chance
# disagreements: by this much for each one past the two that it costs on an even scale of two. Found by simulation.
_FAR_PRIOR = 0.1
# Unseen errors weigh most in the most thinly sampled stratum, so its prior holds at least this many. Jeffreys' half
# is too few for a class that the judges all miss; an exact bound's whole one costs a good judge a tenth more labels.
_UNSEEN = 0.7
# A prior over more cells than this is drawn by stick-breaking, whose cost does not grow with the table.
_MAX_PRIOR_CELLS = 64
_STICKS = 24
# The part of a case that the bootstrap lends to a stratum that shows no variation.
_LENT = 0.25


def bootstrap(table: Crosstab, seed: int) -> np.ndarray:
    """Resampling pairs is a multinomial draw over the occupied cells, so the cost does not grow with N."""
    rng = generator(seed, Stream.BOOTSTRAP)
    features = cell_features(table.row, table.column, table.cost)
    strata = table.pairs.strata
    if strata is None:
        return kappa_of_sums(resample_sums(features, rng, table.count), table.cost)
    # The pool is itself a sample, so the strata's shares are drawn too.
    pool = rng.multinomial(round(strata.sizes.sum()), strata.sizes / strata.sizes.sum(), DRAWS)
    sums = np.zeros((DRAWS, features.shape[1]))
    for stratum in np.flatnonzero(np.bincount(table.stratum)):
        own, sampled = table.stratum == stratum, strata.sampled[stratum]
        counts, adds = table.count[own].astype(float), features[own] * table.weight[own, None]
        outside = sampled - counts.sum()
        if len(table.used) > 1 and np.ptp(table.row[own]) == 0:
            # One human label throughout would resample to no variance, so part of a case of another is lent.
            cell = np.flatnonzero(own)[counts.argmax()]
            row, column = table.row[cell], table.column[cell]
            other = column if row != column else np.where(np.arange(len(table.used)) == row, -1, table.rows).argmax()
            lent = cell_features(np.array([other]), np.array([column]), table.cost) * table.weight[cell]
            counts, adds = np.append(counts, min(_LENT, PRIOR / len(strata.sizes))), np.vstack([adds, lent])
        # The last cell holds the sampled cases that are no pairs. Drawing n − 1 makes the variance unbiased.
        shares, size = np.append(counts, outside), max(1, sampled - 1)
        drawn = rng.multinomial(size, shares / shares.sum(), DRAWS)[:, :-1] @ adds
        sums += drawn * (pool[:, [stratum]] * sampled / (size * strata.sizes[stratum]))
    return kappa_of_sums(sums, table.cost)


def cluster_bootstrap(table: Crosstab, groups: np.ndarray, seed: int) -> np.ndarray:
    """Whole clusters of an unweighted sample, resampled."""
    labels, cell, clusters = len(table.used), table.cell_of_pair, int(groups.max()) + 1
    width = 2 * labels + 1
    places = np.concatenate([groups * width + table.row[cell], groups * width + labels + table.column[cell]])
    sums = np.bincount(places, minlength=clusters * width).reshape(clusters, width).astype(float)
    sums[:, -1] = np.bincount(groups, table.cost[table.row, table.column][cell], clusters)
    return kappa_of_sums(resample_sums(sums, generator(seed, Stream.CLUSTERS)), table.cost)


def dirichlet(table: Crosstab, seed: int, scale: float = 1.0, draws: int = DRAWS) -> np.ndarray:
    """κ under Dirichlet(counts · scale + a prior of 2/K² a cell), drawn for each stratum if there are strata."""
    rng = generator(seed, Stream.DIRICHLET)
    strata = table.pairs.strata
    codes = table.used
    if strata is not None and strata.columns is not None:
        codes = np.flatnonzero(strata.columns.sum(axis=0) + np.bincount(codes, minlength=len(table.pairs.names)))
    cost = table.pairs.costs(table.power)[np.ix_(codes, codes)]
    if len(codes) < 2:
        cost = costs(2, 2, 0)
    labels, place = len(cost), np.searchsorted(codes, table.used)
    column = place[table.column]
    features = cell_features(place[table.row], column, cost)
    prior = np.full(labels, PRIOR / labels**2)
    far_shape, far_columns, far_features = _far_errors(table, codes, cost)
    if strata is None:
        shapes = np.maximum(0, table.count * scale - _RELIEF * prior[0] * (table.row != table.column))
        sums = _gamma_sums(rng, shapes, features, draws) + _prior_sums(rng, prior, cost, draws)
        sums += _gamma_sums(rng, np.full(len(far_columns), far_shape), far_features, draws)
        return kappa_of_sums(sums, cost)

    sums = np.zeros((draws, features.shape[1]))
    thinnest = np.argmax(np.where(strata.sampled > 0, strata.sizes / np.maximum(strata.sampled, 1), 0))
    for stratum in np.flatnonzero(strata.sizes):
        own, size, sampled = table.stratum == stratum, strata.sizes[stratum], strata.sampled[stratum]
        if strata.columns is None and not own.any():
            continue
        # The prior goes where the judge's labels in this stratum can put a pair.
        given = np.bincount(column[own], table.count[own], labels)
        if strata.columns is not None:
            given[: len(codes)] = strata.columns[stratum, codes]
        reach = given / given.sum() if given.any() and len(strata.sizes) > 1 else np.ones(labels)
        unseen = _gamma_sums(rng, far_shape * reach[far_columns], far_features, draws)
        if stratum == thinnest:
            reach /= min(1.0, (labels - 1) * prior @ reach / _UNSEEN)
        typical = size / max(1, sampled)
        drawn = _gamma_sums(rng, table.count[own] * scale, features[own] * table.weight[own, None], draws)
        drawn += table.weight[own].max(initial=typical) * (unseen + _prior_sums(rng, prior * reach, cost, draws))
        outside = typical * rng.standard_gamma((sampled - table.count[own].sum()) * scale, draws)
        total = drawn[:, :labels].sum(axis=1) + outside + 1e-300
        sums += drawn * (rng.standard_gamma(size * scale, draws) / total)[:, None]
    return kappa_of_sums(sums, cost)


def _far_errors(table: Crosstab, codes: np.ndarray, cost: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """What the prior adds to each cell that joins the lowest and highest grades in use; their columns and features.

    A few such errors sink a weighted κ, so a sample can easily hold none. They get at most what two labels' errors do.
    """
    top, shape = int(np.count_nonzero(codes < table.pairs.on_scale)) - 1, 0.0
    if table.power and top > 0:
        by_chance = float(table.rows @ table.cost @ table.columns) / table.total**2
        shape = min(PRIOR / 4, _FAR_PRIOR * (cost[0, top] / max(by_chance, 1e-12) - 2)) - PRIOR / len(cost) ** 2
    ends = np.array([0, top] if shape > 0 else [], int)
    return shape, ends, cell_features(ends[::-1], ends, cost)


def _gamma_sums(rng: np.random.Generator, shapes: np.ndarray, features: np.ndarray, draws: int) -> np.ndarray:
    """Independent gammas are a Dirichlet draw but for their total, which κ does not depend on."""
    sums = np.empty((draws, features.shape[1]))
    for start in range(0, draws, DRAWS):
        batch = sums[start : start + DRAWS]
        batch[:] = rng.standard_gamma(shapes, (len(batch), len(shapes))) @ features
    return sums


def _prior_sums(rng: np.random.Generator, by_column: np.ndarray, cost: np.ndarray, draws: int) -> np.ndarray:
    """The prior's part of the draw, where each cell of a column has the shape `by_column`."""
    labels, open_columns = len(cost), np.flatnonzero(by_column)
    if labels * len(open_columns) <= _MAX_PRIOR_CELLS:
        row, column = np.repeat(np.arange(labels), len(open_columns)), np.tile(open_columns, labels)
        return _gamma_sums(rng, by_column[column], cell_features(row, column, cost), draws)
    # Sethuraman's construction of the same distribution. The last stick takes the rest, under 10⁻⁴ on average.
    shape, size = labels * by_column.sum(), (draws, _STICKS)
    left = np.cumprod(rng.random(size) ** (1 / shape), axis=1)
    left[:, -1] = 0
    sticks = -np.diff(left, prepend=1) * rng.standard_gamma(shape, (draws, 1))
    row, column = rng.integers(labels, size=size), rng.choice(labels, size, p=by_column / by_column.sum())
    width = 2 * labels + 1
    start = np.arange(draws)[:, None] * width
    sums = np.zeros(draws * width)
    for place in (row, labels + column):
        sums += np.bincount((start + place).ravel(), sticks.ravel(), len(sums))
    sums[width - 1 :: width] = (sticks * cost[row, column]).sum(axis=1)
    return sums.reshape(draws, width)
