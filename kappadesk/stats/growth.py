"""By what factor a sample must grow: to reach a size, to lift its bound, and to settle its verdict."""

import math

from kappadesk.stats.bounds import Bounds, Dependence, dirichlet_bound
from kappadesk.stats.distributions import normal_quantile
from kappadesk.stats.pairs import Crosstab

# The share of studies that `growth_to_settle` aims to settle. The approximation falls a few points short of it.
_SETTLED = 0.8
# Few errors seen understate how many will come. This allowance for it was found by simulation.
_FURTHER_ERRORS = 0.7


def growth_for_size(n: int, dependence: Dependence, wanted: float) -> float:
    """To an effective N of `wanted`, in clusters like those that it has."""
    if dependence.clusters is None:
        return max(1.0, wanted / n)
    growth = max(1.0, wanted * max(1.0, dependence.ratio) / n)
    while n * growth / dependence.effect(n, growth=growth) < wanted:
        growth *= 1.02
    return growth


def growth_for_bound(table: Crosstab, kappa: float, bounds: Bounds, wanted: float, seed: int, tail: float) -> float:
    """For the safe bound to reach `wanted` (under κ), if the table keeps its shares."""
    # The distance from κ to its bound shrinks as 1/√N in the end, but faster while the prior still counts.
    low, high = 1.0, max(1.0, ((kappa - bounds.safe_lower) / (kappa - wanted)) ** 2)
    if table.n * high > 1000 * len(table.used) ** 2 or len(table.count) > 200:
        return high
    for _ in range(5):
        middle = math.sqrt(low * high)
        enough = dirichlet_bound(table, bounds.dependence, seed, tail, 1, middle) >= wanted
        low, high = (low, middle) if enough else (middle, high)
    return high


def growth_to_settle(table: Crosstab, even_chance: float, tail: float) -> float:
    """For most studies to end with the bound over the threshold or κ under it. The table will not keep its shares.

    In today's standard errors κ stands z / √`even_chance` above the threshold. When the sample has grown g-fold, κ will
    have moved by √(1 − 1/g) of them, and the verdict is still open if it lies within z / √g above the threshold.
    """
    even_chance *= 1 + _FURTHER_ERRORS / (1 + int(table.count[table.row != table.column].sum()))
    z, growth = normal_quantile(tail), even_chance
    margin = z / math.sqrt(even_chance)
    while True:
        growth *= 1.02
        spread = math.sqrt(2 * (1 - 1 / growth))
        still_open = (math.erf((z / math.sqrt(growth) - margin) / spread) + math.erf(margin / spread)) / 2
        if still_open <= 1 - _SETTLED:
            return growth
