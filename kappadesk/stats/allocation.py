"""How to share human labels among strata so that κ is known soonest."""

from typing import NamedTuple

import numpy as np

from kappadesk.stats.kappa import influence

# Every stratum gets at least this share of the labels: two of the first fifty.
FLOOR = 0.04
# This part of the labels goes by size alone, in case the guess at where the judges err is wrong.
BY_SIZE = 0.15
# The order is shuffled within runs of this many cases.
_BLOCK = 25


class Spread(NamedTuple):
    """The variance of a case's influence on κ, as parts of the whole: within each stratum, and between them."""

    within: np.ndarray
    between: float


def spread(tables: np.ndarray, cost: np.ndarray) -> Spread | None:
    """From one judge's expected counts, by stratum, human label and judge's label. None where κ does not vary."""
    whole = tables.sum(axis=0) / tables.sum()
    return _spread(tables, influence(whole.sum(axis=1), whole.sum(axis=0), cost, float((whole * cost).sum())))


def recall_spread(tables: np.ndarray, label: int) -> Spread | None:
    """The same for one label's recall."""
    row, moves = tables[:, label].sum(axis=0), np.zeros(tables.shape[1:])
    moves[label] = (np.arange(len(row)) == label) - row[label] / max(row.sum(), 1e-300)
    return _spread(tables, moves)


def _spread(tables: np.ndarray, moves: np.ndarray) -> Spread | None:
    total = float((tables * moves**2).sum() / tables.sum())
    if total < 1e-12:
        return None
    sizes = tables.sum(axis=(1, 2))
    mean, square = ((tables * moves**power).sum(axis=(1, 2)) / np.maximum(sizes, 1e-300) for power in (1, 2))
    return Spread(np.maximum(0, square - mean**2) / total, float(sizes @ mean**2 / sizes.sum()) / total)


def allocate(sizes: np.ndarray, within: np.ndarray) -> np.ndarray:
    """Each stratum's share of the labels: Neyman's, by size times standard deviation, hedged and with a floor."""
    neyman = sizes * np.sqrt(within + 1e-12)
    shares = (1 - BY_SIZE) * neyman / neyman.sum() + BY_SIZE * sizes / sizes.sum()
    shares = np.maximum(shares, FLOOR)
    return shares / shares.sum()


def variance_ratio(sizes: np.ndarray, shares: np.ndarray, found: Spread, labels: int) -> float:
    """κ's variance with this many random labels, over that with as many guided ones."""
    pool = sizes.sum()
    taken = np.minimum(sizes, shares * labels)
    for _ in sizes:
        # What an exhausted stratum cannot take goes to the others.
        room = shares * (taken < sizes)
        if room.any():
            taken = np.minimum(sizes, taken + (labels - taken.sum()) * room / room.sum())
    return 1 / (labels * float((sizes / pool) ** 2 @ (found.within / taken) + found.between / pool))


def interleave(stratum: np.ndarray, shares: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """An order of cases, given in random order, of which any first part has about these shares of the strata.

    The mix is the same all along until a stratum runs out, so a case's place says nothing about its stratum.
    """
    by_stratum = np.argsort(stratum, kind="stable")
    own = stratum[by_stratum]
    rank = np.arange(len(own)) - np.searchsorted(own, own)
    evenly = by_stratum[np.argsort((rank + rng.random(len(shares))[own]) / shares[own], kind="stable")]
    return evenly[np.argsort(np.arange(len(own)) // _BLOCK + rng.random(len(own)), kind="stable")]
