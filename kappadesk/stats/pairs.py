"""Two raters' labels on the same cases, how those cases were sampled, and their table of occupied cells."""

from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np


class Strata(NamedTuple):
    """A stratified sample, of which the pairs may be only a part."""

    # For each pair: its stratum, and how many cases of the pool it stands for.
    of_pair: np.ndarray
    weight: np.ndarray
    # For each stratum: its cases in the pool, and in the sample.
    sizes: np.ndarray
    sampled: np.ndarray
    # Strata by label codes: how often the second rater gave each label in the pool, where that is known.
    columns: np.ndarray | None = None
    # The stratum and the cluster of every case in the pool, where that is known.
    pool: tuple[np.ndarray, np.ndarray] | None = None


class Pairs(NamedTuple):
    first: np.ndarray
    second: np.ndarray
    # What each code stands for. The first `on_scale` are the scale.
    names: tuple[str, ...]
    on_scale: int
    ordinal: bool = False
    # A number that pairs of one cluster share.
    groups: np.ndarray | None = None
    strata: Strata | None = None
    # Where each label of an ordinal scale stands. By default they are evenly spaced.
    positions: tuple[float, ...] = ()
    # How many identical pairs each stands for. Only pairs with no groups and no strata can have it.
    repeats: np.ndarray | None = None

    @property
    def n(self) -> int:
        return len(self.first) if self.repeats is None else int(self.repeats.sum())

    @property
    def weights(self) -> np.ndarray:
        return np.ones(len(self.first)) if self.strata is None else self.strata.weight

    def costs(self, power: int | None = None) -> np.ndarray:
        """What each disagreement costs, by the codes. By default, as the scale's kind has it."""
        power = (2 if self.ordinal else 0) if power is None else power
        return costs(len(self.names), self.on_scale, power, self.positions)

    def take(self, positions: np.ndarray) -> "Pairs":
        """A slice of the same sample."""
        strata = self.strata
        if strata is not None:
            strata = Strata(strata.of_pair[positions], strata.weight[positions], strata.sizes, strata.sampled)
        groups = None if self.groups is None else self.groups[positions]
        repeats = None if self.repeats is None else self.repeats[positions]
        first, second = self.first[positions], self.second[positions]
        return self._replace(first=first, second=second, groups=groups, strata=strata, repeats=repeats)


@lru_cache(maxsize=64)
def costs(labels: int, on_scale: int, power: int, positions: tuple[float, ...] = ()) -> np.ndarray:
    """What each disagreement costs: distance on the scale to the `power` (0 for nominal). Off the scale costs most.

    The unit is the scale's mean step. On an even scale costs are then whole numbers, so that a κ of exactly 0.6 is not
    computed as a hair less.
    """
    place = np.arange(labels, dtype=float)
    if len(positions) > 1:
        place[:on_scale] = (
            np.subtract(positions, positions[0]) * (on_scale - 1) / (positions[-1] - positions[0])
        ).round(9)
    distance = np.abs(place[:, None] - place)
    distance[on_scale:] = distance[:, on_scale:] = max(1, on_scale - 1)
    cost = distance**power
    np.fill_diagonal(cost, 0)
    # Every later caller in this process gets the same array.
    cost.flags.writeable = False
    return cost


class Crosstab:
    """The pairs as occupied cells over the labels in use. Pairs of one cell also share a stratum and a weight."""

    def __init__(self, pairs: Pairs, power: int | None = None) -> None:
        self.pairs, self.n = pairs, pairs.n
        width, strata = len(pairs.names), pairs.strata
        self._key = pairs.first.astype(np.intp) * width + pairs.second
        if strata is None:
            tally = np.bincount(self._key, pairs.repeats).astype(np.intp)
            self._cells = tally.nonzero()[0]
            self.count = tally[self._cells]
            self.stratum, self.weight = np.zeros(len(self.count), np.intp), np.ones(len(self.count))
        else:
            weights, weight_code = np.unique(strata.weight, return_inverse=True)
            self._key += (strata.of_pair.astype(np.intp) * len(weights) + weight_code) * width**2
            self._cells, first, self.count = np.unique(self._key, return_index=True, return_counts=True)
            self.stratum, self.weight = strata.of_pair[first], strata.weight[first]
        row, column = np.divmod(self._cells % width**2, width)
        used = np.zeros(width, bool)
        used[row] = used[column] = True
        # The codes in use; `row` and `column` are positions in it.
        self.used = used.nonzero()[0]
        place = used.cumsum() - 1
        self.row, self.column = place[row], place[column]
        self.mass = self.count * self.weight
        self.total = float(self.mass.sum())
        self.rows = np.bincount(self.row, self.mass, len(self.used))
        self.columns = np.bincount(self.column, self.mass, len(self.used))
        self.power = power if power is not None else 2 if pairs.ordinal else 0
        self.cost = pairs.costs(self.power).take(self.used, 0).take(self.used, 1)
        # The square of the total, times the greatest cost.
        self.unit = self.total**2 * max(1, pairs.on_scale - 1) ** self.power

    @cached_property
    def cell_of_pair(self) -> np.ndarray:
        return np.searchsorted(self._cells, self._key)


class Cells(NamedTuple):
    """What must be kept of a table to lay it out later. `row` and `column` are positions among `size` labels."""

    size: int
    row: np.ndarray
    column: np.ndarray
    counts: np.ndarray
    weight: np.ndarray

    def dense(self, weighted: bool, power: int = 1) -> np.ndarray:
        """The square matrix of counts, or of summed weights to the `power`."""
        values = self.counts * self.weight**power if weighted else self.counts
        matrix = np.bincount(self.row.astype(np.intp) * self.size + self.column, values, self.size**2)
        return matrix.reshape(self.size, self.size).astype(float if weighted else int)
