"""How many of some cases a judge finds, with a bound that is safe to certify by."""

from typing import NamedTuple

import numpy as np

from kappadesk.stats.classes import heaviest_elsewhere
from kappadesk.stats.distributions import normal_quantile, wilson
from kappadesk.stats.pairs import Crosstab, Pairs
from kappadesk.stats.results import Interval


class Found(NamedTuple):
    # The cases, and those of them that were missed, both unweighted.
    cases: int
    missed: int
    share: float
    ci95: Interval
    # How many independent cases these are worth.
    trials: float

    def lower(self, tail: float) -> float:
        return wilson(self.share, self.trials, normal_quantile(tail))[0]


def found_among(pairs: Pairs, among: np.ndarray, found: np.ndarray, label: int | None = None) -> Found | None:
    """The share `found` of the pairs `among`, both masks. `label` is what finding them means, if it is one label.

    A cluster counts as one case: the few clusters of a rare class cannot show that they are worth more.
    """
    weights = pairs.weights[among]
    if not len(weights):
        return None
    hit, total = float(weights @ found[among]), float(weights.sum())
    together = weights if pairs.groups is None else np.bincount(_numbered(pairs.groups[among]), weights)
    share = hit / total
    trials = total**2 / float(together @ together)
    if (heaviest := heaviest_elsewhere(Crosstab(pairs))) is not None:
        # Misses may all lie where cases weigh most. Many light hits then say nothing of how rare they are.
        trials = min(trials, total / max(heaviest.max() if label is None else heaviest[label], weights.min()))
    return Found(len(weights), int(np.count_nonzero(~found[among])), share, wilson(share, trials), trials)


def trials_to_prove(share: float, floor: float, tail: float) -> float:
    """How many independent cases put Wilson's lower bound at `floor`, if `share` of them are found."""
    return normal_quantile(tail) ** 2 * floor * (1 - floor) / (share - floor) ** 2


def _numbered(groups: np.ndarray) -> np.ndarray:
    return np.unique(groups, return_inverse=True)[1]
