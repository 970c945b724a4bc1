"""How sure κ is: its interval, the safe lower bound, and the effect of clusters."""

import math
from typing import NamedTuple

import numpy as np

from kappadesk.stats import draws
from kappadesk.stats.distributions import TAIL, Z95, normal_quantile, wilson
from kappadesk.stats.kappa import delta_variance, pair_effects
from kappadesk.stats.pairs import Crosstab
from kappadesk.stats.remembering import remembered
from kappadesk.stats.resampling import DRAWS, few_clusters_factor, number_groups, percentile_interval, quantile
from kappadesk.stats.results import Interval

# Below this a variance is rounding error.
_NO_VARIANCE = 1e-20
# The guard is whole up to this many clusters with a disagreement, and gone at twice as many.
_FEW_ERRING = 20
_MOST_ROUNDS = 10
# People look again as labels come in. Dividing the tail by this allows for a look after each, from 50 to 1,000.
_LOOKS = 3.5


class Dependence(NamedTuple):
    """`ratio` is κ's clustered over its unclustered variance; the safe bound uses at least `guard` in its place."""

    clusters: int | None = None
    ratio: float = 1.0
    guard: float = 1.0

    def effect(self, n: int, tail: float = TAIL, growth: float = 1.0) -> float:
        """How many of `n` pairs are worth one independent pair, were there `growth` times as many clusters."""
        if self.clusters is None:
            return 1.0
        if self.clusters == 1:
            return float(n)
        return max(1.0, self.ratio) * few_clusters_factor(round(self.clusters * growth), tail)

    def guarded(self) -> "Dependence":
        return self._replace(ratio=max(self.ratio, self.guard))


class Bounds(NamedTuple):
    ci95: Interval
    safe_lower: float
    dependence: Dependence


_ONE_CLUSTER = Bounds((-1.0, 1.0), -1.0, Dependence(1))


def gate_tail(contenders: int) -> float:
    """The tail of the bound that certifies, when the judge may have been picked as the best of so many."""
    return TAIL / _LOOKS / max(1, contenders / 2)


def drawn_bounds(
    table: Crosstab, kappa: float, seed: int, tail: float = TAIL, threshold: float | None = None
) -> Bounds:
    """The percentile bootstrap, and the lesser of its and the Dirichlet's quantile at `tail`.

    A Dirichlet quantile near the `threshold` is found again from more draws, so that the seed seldom decides.
    """
    dependence = _dependence(table)
    if dependence.clusters == 1:
        return _ONE_CLUSTER
    return _drawn(table, dependence, kappa, seed, tail, threshold)


@remembered
def _drawn(
    table: Crosstab, dependence: Dependence, kappa: float, seed: int, tail: float, threshold: float | None
) -> Bounds:
    if table.pairs.strata is None and (numbered := number_groups(table.pairs.groups)):
        replicates = draws.cluster_bootstrap(table, numbered[0], seed)
    else:
        replicates = draws.bootstrap(table, seed)
        if dependence.ratio > 1:
            # Clusters cut across strata, so neither can be resampled within the other: the draws are stretched.
            replicates = np.clip(kappa + (replicates - kappa) * math.sqrt(dependence.ratio), -1, 1)
    # A thinner tail needs more draws to be found as surely.
    rounds = min(max(1, round(TAIL / tail)), _MOST_ROUNDS)
    safe = dirichlet_bound(table, dependence, seed, tail, rounds)
    if threshold is not None and abs(safe - threshold) < (kappa - safe) / 10 and rounds < _MOST_ROUNDS:
        safe = dirichlet_bound(table, dependence, seed, tail, _MOST_ROUNDS)
    return Bounds(percentile_interval(replicates), min(quantile(replicates, tail), safe), dependence)


@remembered
def dirichlet_bound(
    table: Crosstab, dependence: Dependence, seed: int, tail: float, rounds: int, growth: float = 1.0
) -> float:
    scale = growth / dependence.guarded().effect(table.n, tail, growth)
    return quantile(draws.dirichlet(table, seed, scale, DRAWS * rounds), tail)


def analytic_bounds(table: Crosstab, observed: float, expected: float, tail: float = TAIL) -> Bounds:
    """Wilson's interval for the disagreement 1 − po, at the N that gives κ its delta-method variance.

    `observed` and `expected` are 1 − po and 1 − pe. Unlike κ ± 1.96 se it keeps a width when every pair agrees.
    """
    variance, dependence = delta_variance(table, pair_effects(table)), _dependence(table)
    if dependence.clusters == 1:
        return _ONE_CLUSTER
    if expected <= 0:
        return Bounds((1.0, 1.0), 0.0, dependence)
    if variance > _NO_VARIANCE and 0 < observed < 1:
        trials = observed * (1 - observed) / (variance * expected**2)
    else:
        trials = table.total**2 / float(table.mass @ table.weight)
    trials /= dependence.effect(table.n)

    def interval(z: float) -> Interval:
        least, most = wilson(observed, trials, z)
        return max(-1.0, 1 - most / expected), 1 - least / expected

    ci95 = interval(Z95)
    return Bounds(ci95, ci95[0] if tail == TAIL else interval(normal_quantile(tail))[0], dependence)


def _dependence(table: Crosstab) -> Dependence:
    """What shared clusters do to κ's variance.

    The ratio is that of the two bootstraps' variances to first order. Taken from the draws it would move by 5%
    with the seed, and the effective N with it.
    """
    numbered = number_groups(table.pairs.groups)
    if numbered is None:
        return Dependence()
    (groups, clusters), effects = numbered, pair_effects(table)
    variance = delta_variance(table, effects)
    if variance <= _NO_VARIANCE:
        return Dependence(clusters, _share_ratio(table, groups))
    # Clusters add the product of the effects of each two pairs that share one.
    by_cluster = np.bincount(groups, effects[table.cell_of_pair])
    clustered = variance + float(by_cluster @ by_cluster - table.count @ effects**2)
    ratio = max(clustered, _pool_variance(table, effects)) / variance
    # Few clusters with a disagreement cannot show that whole clusters go wrong; the classes show how alike they are.
    erring = np.count_nonzero(np.bincount(groups, (table.row != table.column)[table.cell_of_pair]))
    doubt = min(1.0, 2 - erring / _FEW_ERRING)
    guard = ratio + doubt * (_share_ratio(table, groups) - ratio) if doubt > 0 else ratio
    return Dependence(clusters, ratio, guard)


def _pool_variance(table: Crosstab, effects: np.ndarray) -> float:
    """κ's clustered variance in a stratified sample, using how the strata fall in each cluster of the whole pool."""
    strata = table.pairs.strata
    if strata is None or strata.pool is None or table.pairs.groups is None:
        return 0.0
    (stratum, groups), count = strata.pool, len(strata.sizes)
    sums = np.bincount(table.stratum, table.count * effects, count)
    by_cluster = np.bincount(groups, (sums / np.maximum(np.bincount(stratum, minlength=count), 1))[stratum])
    residuals = effects - (sums / np.maximum(np.bincount(table.stratum, table.count, count), 1))[table.stratum]
    by_cluster += np.bincount(table.pairs.groups, residuals[table.cell_of_pair], len(by_cluster))
    return float(by_cluster @ by_cluster)


def _share_ratio(table: Crosstab, groups: np.ndarray) -> float:
    """The ratio for the reference's class shares, used where κ does not vary. With one class, the cluster size."""
    classes, sizes = table.row[table.cell_of_pair], np.bincount(groups).astype(float)
    shares = np.bincount(classes) / table.n
    chance = float(shares @ shares)
    if chance >= 1:
        return float(sizes @ sizes) / table.n
    together = np.unique(groups * len(shares) + classes, return_counts=True)[1].astype(float)
    clustered = together @ together - 2 * sizes @ np.bincount(groups, shares[classes]) + chance * sizes @ sizes
    return float(clustered) / (table.n * (1 - chance))
