"""The paired difference in κ between two raters who are held to one reference on the same cases."""

import math
from typing import NamedTuple

import numpy as np

from kappadesk.stats.distributions import TAIL, mcnemar_exact
from kappadesk.stats.kappa import cell_features, kappa_of_sums
from kappadesk.stats.pairs import Pairs
from kappadesk.stats.resampling import (
    Stream,
    few_clusters_factor,
    generator,
    number_groups,
    percentile_interval,
    resample_sums,
    sum_by_group,
)
from kappadesk.stats.results import Interval
from kappadesk.stats.sequential import widened


class Change(NamedTuple):
    n: int
    before: float
    after: float
    delta: float
    ci95: Interval
    # Cases that only the later rater, and only the earlier, labelled as the reference did.
    mended: int
    broken: int
    # 1 or −1 where the data show a gain or a loss, else 0.
    direction: int


def kappa_change(before: Pairs, after: np.ndarray, seed: int, tail: float = TAIL) -> Change | None:
    """`after` holds the later rater's codes for the same pairs. None with under two independent units.

    Both κ are taken from each resample of cases, or of whole clusters, so what the raters share cancels out.
    `tail` is that of the interval and of the sign test. The default is for one look.
    """
    grouped = number_groups(before.groups)
    if (grouped[1] if grouped else len(after)) < 2:
        return None
    used, codes = np.unique(np.stack([before.first, before.second, after]), return_inverse=True)
    reference, earlier, later = codes.reshape(3, -1)
    cost = before.costs()[np.ix_(used, used)]
    rows = np.hstack([cell_features(reference, earlier, cost), cell_features(reference, later, cost)])
    if before.strata is not None:
        rows *= before.strata.weight[:, None]
    if grouped:
        rows = sum_by_group(rows, *grouped)
    sums = np.vstack([rows.sum(axis=0), resample_sums(rows, generator(seed, Stream.COMPARISON))])
    old, new = (kappa_of_sums(half, cost) for half in np.hsplit(sums, 2))
    delta = float(new[0] - old[0])
    widen = math.sqrt(few_clusters_factor(grouped[1], tail)) if grouped else 1.0
    ends = widened(delta, percentile_interval(new[1:] - old[1:]), tail, reach=2)
    low, high = (delta + widen * (end - delta) for end in ends)

    gain = cost[reference, earlier] - cost[reference, later]
    # A bootstrap of a handful of changed cases excludes 0 too easily, so the exact sign test must agree.
    shown = (low > 0 or high < 0) and mcnemar_exact(int((gain > 0).sum()), int((gain < 0).sum())) < 2 * tail
    return Change(
        n=len(after),
        before=float(old[0]),
        after=float(new[0]),
        delta=delta,
        ci95=(low, high),
        mended=int(((later == reference) & (earlier != reference)).sum()),
        broken=int(((later != reference) & (earlier == reference)).sum()),
        direction=int(np.sign(delta)) if shown else 0,
    )
