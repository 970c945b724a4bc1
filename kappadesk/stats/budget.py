"""How many labels a judge of a given quality takes to pass the gate, worked out before any is given."""

from functools import lru_cache

import numpy as np

from kappadesk.stats.bounds import Dependence, dirichlet_bound
from kappadesk.stats.pairs import Crosstab, Pairs

# The expected table is built of this many pairs, and then scaled.
_PAIRS = 20_000
_FEWEST, _MOST = 10.0, 100_000.0
_HALVINGS = 8
# Further labels change the answer little and cost much, so neighbours on a longer scale are taken together.
_MOST_LABELS = 6


@lru_cache(maxsize=256)
def labels_for_even_chance(
    shares: tuple[float, ...], ordinal: bool, kappa: float, threshold: float, tail: float
) -> float:
    """At this many, the safe bound of the table that is expected of such a judge reaches the threshold.

    The judge gives the right label with the probability `kappa`, and otherwise one drawn from the `shares`. That is
    then its κ, whatever the shares and the weights.
    """
    mix = np.divide(shares, sum(shares))
    if len(mix) > _MOST_LABELS:
        mix = np.bincount(((mix.cumsum() - mix / 2) * _MOST_LABELS).astype(int), mix)
    size = len(mix)
    expected = kappa * np.diag(mix) + (1 - kappa) * np.outer(mix, mix)
    cells = np.repeat(np.arange(size**2), np.rint(_PAIRS * expected.ravel()).astype(int))
    table = Crosstab(Pairs(cells // size, cells % size, tuple(map(str, range(size))), size, ordinal))
    low, high = _FEWEST, _MOST
    for _ in range(_HALVINGS):
        middle = (low * high) ** 0.5
        enough = dirichlet_bound(table, Dependence(), 0, tail, 1, middle / table.n) >= threshold
        low, high = (low, middle) if enough else (middle, high)
    return high
