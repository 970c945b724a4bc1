"""Cohen's κ and Gwet's AC1 of a table, and κ's variance by the delta method.

κ is written as 1 − observed cost / cost expected by chance, which covers the weighted forms too.
"""

import numpy as np

from kappadesk.stats.pairs import Crosstab

NO_INFORMATION = "no information"
_BANDS = ((0.2, "slight"), (0.4, "fair"), (0.6, "moderate"), (0.8, "substantial"), (np.inf, "almost perfect"))


def band(kappa: float) -> str:
    """Landis and Koch's word for it."""
    return "poor" if kappa < 0 else next(name for top, name in _BANDS if kappa <= top)


def observed_and_expected(table: Crosstab) -> tuple[float, float]:
    """1 − po and 1 − pe, each times `table.unit`."""
    cost = table.cost
    return float(table.mass @ cost[table.row, table.column]) * table.total, float(table.rows @ cost @ table.columns)


def kappa_from(observed: float, expected: float) -> float:
    return (expected - observed) / expected if expected > 0 else 1.0


def gwet_ac1(table: Crosstab, accuracy: float) -> float:
    categories = max(2, table.pairs.on_scale + int((table.used >= table.pairs.on_scale).sum()))
    share = (table.rows + table.columns) / (2 * table.total)
    chance = (1 - float(share @ share)) / (categories - 1)
    return (accuracy - chance) / (1 - chance)


def cell_features(row: np.ndarray, column: np.ndarray, cost: np.ndarray) -> np.ndarray:
    """For each cell, what one pair in it adds to the row totals, the column totals and the cost."""
    labels = len(cost)
    features = np.zeros((len(row), 2 * labels + 1))
    cells = np.arange(len(row))
    features[cells, row] = features[cells, labels + column] = 1
    features[:, -1] = cost[row, column]
    return features


def kappa_of_sums(sums: np.ndarray, cost: np.ndarray) -> np.ndarray:
    """κ for each row of summed `cell_features`; 1 where chance agreement is certain."""
    labels = len(cost)
    rows, columns = sums[:, :labels], sums[:, labels:-1]
    expected = np.einsum("ij,ij->i", rows @ cost, columns)
    observed = sums[:, -1] * (rows @ np.ones(labels))
    return np.minimum(1, np.divide(expected - observed, expected, out=np.ones(len(sums)), where=expected > 0))


def influence(rows: np.ndarray, columns: np.ndarray, cost: np.ndarray, mean_cost: float) -> np.ndarray:
    """How far κ moves per unit of share added to each cell, given the marginal shares. Its mean is 0."""
    by_row, by_column = cost @ columns, rows @ cost
    expected = float(rows @ by_row)
    if expected <= 0:
        return np.zeros_like(cost)
    return ((by_row[:, None] + by_column) * (mean_cost / expected) - cost - mean_cost) / expected


def pair_effects(table: Crosstab) -> np.ndarray:
    """For each cell, what one of its pairs adds to κ's error."""
    mean_cost = float(table.mass @ table.cost[table.row, table.column]) / table.total
    moves = influence(table.rows / table.total, table.columns / table.total, table.cost, mean_cost)
    return moves[table.row, table.column] * table.weight / table.total


def delta_variance(table: Crosstab, effects: np.ndarray) -> float:
    """κ's variance for independent pairs: within the strata, plus that of the strata's shares in a finite pool."""
    strata = table.pairs.strata
    if strata is None:
        return float(table.count @ effects**2)
    sampled = np.maximum(strata.sampled, 1)
    sums = np.bincount(table.stratum, table.count * effects, len(sampled))
    squares = np.bincount(table.stratum, table.count * effects**2, len(sampled))
    within = np.where(sampled > 1, (squares - sums**2 / sampled) * sampled / np.maximum(sampled - 1, 1), squares)
    return max(0.0, float(within.sum() + (sums**2 / np.maximum(strata.sizes, 1)).sum()))
