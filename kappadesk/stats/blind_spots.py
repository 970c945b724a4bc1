"""Faults that a good κ can hide: a typology in which a class is missed, and a grade that is never given."""

from typing import NamedTuple

import numpy as np

from kappadesk.stats.distributions import TAIL, beta_cdf, normal_quantile, wilson
from kappadesk.stats.pairs import Crosstab, Pairs

# People are taken to slip on up to this share of cases, however well they and the judge agree elsewhere.
_SLIPS = 0.1
# They may also slip this much more often than they and the judge disagree elsewhere, which is only an estimate.
_BEYOND_SLIPS = 1.25
# On an ordinal scale, a grade is missed by a label that is over this share of the scale away.
_FAR = 1 / 3
# A grade is left out when the judge gives it at most this often for each time that people do, and not by chance.
_RARELY = 0.1
_BY_CHANCE = 0.05


class Missed(NamedTuple):
    """In one typology: how many pairs have this reference, and how many of those the judge missed."""

    typology: int
    label: int
    support: int
    missed: int


def missed(table: Crosstab) -> np.ndarray:
    """True at the pairs that differ, and on an ordinal scale differ by far."""
    distance = (table.cost[table.row, table.column] * table.total**2 / table.unit)[table.cell_of_pair]
    return distance > _FAR**2 if table.pairs.ordinal else distance > 0


def missed_in_typologies(table: Crosstab, typology: np.ndarray, effect: float, min_recall: float) -> list[Missed]:
    """The classes whose recall in a typology is shown to be under `min_recall`, the most missed first.

    `typology` is each pair's, or negative for none. Where a typology has no true case of a class, people's slips alone
    give that class a recall of 0. So the misses must also be shown to be more of the typology than slips could be.
    """
    pairs, width = table.pairs, table.pairs.on_scale
    weight = pairs.weights
    wrong = missed(table)
    present, own = np.unique(np.maximum(typology, -1), return_inverse=True)
    cell = own * width + pairs.first

    def tally(values: np.ndarray) -> np.ndarray:
        return np.bincount(cell, values, len(present) * width).reshape(-1, width)

    support, misses = tally(np.ones(table.n)), tally(wrong)
    mass, lost, squares = tally(weight), tally(weight * wrong), tally(weight**2)
    of_class, all_lost = mass.sum(axis=0), lost.sum()
    z = normal_quantile(TAIL / max(1, int(np.count_nonzero(present >= 0))))
    found = []
    for row, label in np.argwhere((lost > (1 - min_recall) * mass) & (misses > 1) & (present >= 0)[:, None]).tolist():
        size, elsewhere = mass[row].sum(), table.total - mass[row].sum()
        recall = 1 - lost[row, label] / mass[row, label]
        if (
            elsewhere < 1e-9 * size
            or wilson(recall, mass[row, label] ** 2 / squares[row, label] / effect, z)[1] >= min_recall
        ):
            continue
        # Where the class is rare everywhere, half of its usual share is already too much to put down to slips.
        usual = (of_class[label] - mass[row, label]) / elsewhere
        slips = max(_BEYOND_SLIPS * (all_lost - lost[row].sum()) / elsewhere, min(_SLIPS, usual / 2 or _SLIPS))
        if wilson(lost[row, label] / size, size**2 / squares[row].sum() / effect, z)[0] > slips:
            found.append(Missed(int(present[row]), label, int(support[row, label]), int(misses[row, label])))
    return sorted(found, key=lambda each: -each.missed)


def unused_grades(pairs: Pairs, effect: float) -> list[int]:
    """The grades that people give and the judge all but never does, by a sign test of the two counts."""
    weight, width = pairs.weights, len(pairs.names)
    by_people, by_judge = (np.bincount(labels, weight, width) for labels in (pairs.first, pairs.second))
    support, given = (np.bincount(labels, minlength=width) / effect for labels in (pairs.first, pairs.second))
    rare = np.flatnonzero((by_judge <= _RARELY * by_people) & (by_people > 0)).tolist()
    return [grade for grade in rare if beta_cdf(0.5, support[grade], given[grade] + 1) < _BY_CHANCE]
