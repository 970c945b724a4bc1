"""Recall, precision, F1 and one-against-rest κ for each class, with intervals that need no draws."""

from typing import Literal

import numpy as np

from kappadesk.stats.distributions import Z95, wilson
from kappadesk.stats.pairs import Cells, Crosstab
from kappadesk.stats.results import ClassFigures, Interval


def heaviest_elsewhere(table: Crosstab) -> np.ndarray | None:
    """For each label code, the greatest weight that a case could have if the judge gave it another label."""
    strata = table.pairs.strata
    if strata is None:
        return None
    weight = strata.sizes / np.maximum(strata.sampled, 1)
    np.maximum.at(weight, table.stratum, table.weight)
    given = strata.columns
    if given is None:
        given = np.zeros((len(weight), len(table.pairs.names)))
        given[table.stratum, table.used[table.column]] = 1
    return np.where(given.sum(axis=1, keepdims=True) > given, weight[:, None], 0).max(axis=0)


def class_figures(
    cells: Cells, names: tuple[str, ...], design_effect: float, min_recall: float, heaviest: np.ndarray | None
) -> dict[str, ClassFigures]:
    """Figures for the first labels of the matrix, which `names` names.

    A weighted share has Kish's effective N, (Σw)² / Σw², and every N is divided by the clusters' design effect.
    """
    counts, mass, squares = (_fourfold(cells.dense(*how), len(names)) for how in ((False,), (True,), (True, 2)))
    kappas, errors = _one_against_rest(mass, squares, design_effect)

    def share(hit: float, total: float, total_squares: float) -> tuple[float | None, Interval | None]:
        if total <= 0:
            return None, None
        return hit / total, wilson(hit / total, total**2 / total_squares / design_effect)

    figures = {}
    for i, (name, count, own, own_squares) in enumerate(
        zip(names, counts.T.tolist(), mass.T.tolist(), squares.T.tolist(), strict=True)
    ):
        (hit, missed, false, rest), (hit2, missed2, false2, _) = own, own_squares
        recall, recall_ci = share(hit, hit + missed, hit2 + missed2)
        if recall_ci and heaviest is not None:
            # Misses could hide in a thinly sampled stratum, so the lower bound allows for half of one there.
            hidden = max(0.0, float(heaviest[i]) - (hit2 + missed2) / (hit + missed))
            total = hit + missed + hidden / 2
            lowest = wilson(hit / total, total**2 / (hit2 + missed2 + hidden**2 / 2) / design_effect)[0]
            recall_ci = (min(lowest, recall_ci[0]), recall_ci[1])
        precision, precision_ci = share(hit, hit + false, hit2 + false2)
        # F1 is 2J / (1 + J), and Jaccard's J is a plain share.
        jaccard, jaccard_ci = share(hit, hit + missed + false, hit2 + missed2 + false2)
        informative = jaccard is not None and count[1] + count[2] + count[3] > 0
        kappa, (low, high) = kappas[i], errors[i]
        figures[name] = ClassFigures(
            support=count[0] + count[1],
            predicted=count[0] + count[2],
            share=(hit + missed) / (hit + missed + false + rest),
            recall=recall,
            recall_ci95=recall_ci,
            precision=precision,
            precision_ci95=precision_ci,
            f1=None if jaccard is None else _f1(jaccard),
            f1_ci95=jaccard_ci and (_f1(jaccard_ci[0]), _f1(jaccard_ci[1])),
            kappa=kappa if informative else None,
            kappa_ci95=(max(-1.0, min(low, kappa)), min(1.0, max(high, kappa))) if informative else None,
            status=_status(recall_ci, min_recall),
        )
    return figures


def _f1(jaccard: float) -> float:
    return 2 * jaccard / (1 + jaccard)


def _status(recall: Interval | None, threshold: float) -> Literal["holds", "fails", "unproven"]:
    if recall is None:
        return "unproven"
    return "holds" if recall[0] >= threshold else "fails" if recall[1] < threshold else "unproven"


def _fourfold(matrix: np.ndarray, classes: int) -> np.ndarray:
    """Hits, misses, false alarms and the rest, for each class."""
    hit, rows, columns = matrix.diagonal(), matrix.sum(axis=1), matrix.sum(axis=0)
    return np.maximum(0, np.stack([hit, rows - hit, columns - hit, matrix.sum() - rows - columns + hit])[:, :classes])


def _binary_kappa(shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """κ of each fourfold table, and the influence of each of its cells."""
    hit, missed, false, _ = shares
    row, column, observed = hit + missed, hit + false, missed + false
    expected = np.maximum(row + column - 2 * row * column, 1e-300)
    margins = np.stack([2 - column - row, 1 - column + row, 1 + column - row, column + row])
    cost = np.array([0, 1, 1, 0])[:, None]
    return 1 - observed / expected, (margins * observed / expected - cost - observed) / expected


def _one_against_rest(mass: np.ndarray, squares: np.ndarray, effect: float) -> tuple[list[float], list[list[float]]]:
    """The delta-method interval is taken on the table with half a pair added to each cell, lest it collapse."""
    half = effect * squares.sum(axis=0) / mass.sum(axis=0) / 2
    total = (mass + half).sum(axis=0)
    centre, moves = _binary_kappa((mass + half) / total)
    error = Z95 * np.sqrt(((effect * squares + 2 * half**2) * moves**2).sum(axis=0)) / total
    return _binary_kappa(mass / mass.sum(axis=0))[0].tolist(), np.stack([centre - error, centre + error], 1).tolist()
