"""How many of some cases a judge finds, with a bound that is safe to certify by."""

from typing import NamedTuple

import numpy as np

from kappadesk.stats.classes import allowing_for_hidden_misses, heaviest_elsewhere
from kappadesk.stats.distributions import normal_quantile, wilson
from kappadesk.stats.pairs import Pairs, Table
from kappadesk.stats.results import Interval


class Found(NamedTuple):
    # The cases, and those of them that were missed, both unweighted.
    cases: int
    missed: int
    share: float
    ci95: Interval
    # The share and its number of independent cases as the lower bounds take them.
    careful: tuple[float, float]

    def lower(self, tail: float) -> float:
        return wilson(*self.careful, normal_quantile(tail))[0]


def found_among(pairs: Pairs, among: np.ndarray, found: np.ndarray, label: int | None = None) -> Found | None:
    """The share `found` of the pairs `among`, both masks. `label` is what finding them means, if it is one label.

    A cluster counts as one case: the few clusters of a rare class cannot show that they are worth more.
    """
    weights = pairs.weights[among]
    if not len(weights):
        return None
    hit, total = float(weights @ found[among]), float(weights.sum())
    together = weights if pairs.groups is None else np.bincount(_numbered(pairs.groups[among]), weights)
    squares = float(together @ together)
    plain = careful = hit / total, total**2 / squares
    if (heaviest := heaviest_elsewhere(Table(pairs))) is not None:
        careful = allowing_for_hidden_misses(hit, total, squares, heaviest.max() if label is None else heaviest[label])
    interval = min(wilson(*careful)[0], wilson(*plain)[0]), wilson(*plain)[1]
    return Found(len(weights), int(np.count_nonzero(~found[among])), plain[0], interval, careful)


def trials_to_prove(share: float, floor: float, tail: float) -> float:
    """How many independent cases put Wilson's lower bound at `floor`, if `share` of them are found."""
    return normal_quantile(tail) ** 2 * floor * (1 - floor) / (share - floor) ** 2


def _numbered(groups: np.ndarray) -> np.ndarray:
    return np.unique(groups, return_inverse=True)[1]
