"""What the statistics return. Every number is a finite Python number; what cannot be computed is None."""

from collections.abc import Callable
from dataclasses import field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from kappadesk.domain.record import record

Interval = tuple[float, float]


@record
class ClassFigures:
    # Pairs whose reference is this class, and pairs that the judge gave it, both unweighted.
    support: int
    predicted: int
    # The class's share of the reference.
    share: float
    recall: float | None
    recall_ci95: Interval | None
    precision: float | None
    precision_ci95: Interval | None
    f1: float | None
    f1_ci95: Interval | None
    # One against the rest.
    kappa: float | None
    kappa_ci95: Interval | None
    status: Literal["holds", "fails", "unproven"]


@record(eq=False)
class Agreement:
    """Two raters on the cases that both labelled. The first, the reference, is the matrix's rows."""

    n: int
    n_effective: float
    # None where no two pairs share a cluster.
    clusters: int | None
    # On an ordinal scale these three are quadratic-weighted.
    kappa: float
    po: float
    pe: float
    ci95: Interval
    safe_lower: float
    # "analytic" has no draws, so `bootstrap_samples` is 0.
    method: Literal["bootstrap", "analytic"]
    bootstrap_samples: int
    seed: int
    # Both sides used one and the same label: κ is 1 by convention and `band` is "no information".
    degenerate: bool
    # The Landis–Koch band.
    band: str
    # The share of pairs with the very same label, and Gwet's AC1 of it.
    accuracy: float
    ac1: float
    # One class holds at least 80% of the reference: show AC1 beside κ.
    skewed: bool
    # Only on an ordinal scale, where `kappa` is the quadratic one.
    kappa_linear: float | None
    kappa_linear_ci95: Interval | None
    kappa_unweighted: float | None
    kappa_unweighted_ci95: Interval | None
    # The reference's only label, if it has just one: κ then says nothing, so show that class's recall.
    only_class: str | None
    # Whether figures were weighted back to the pool after guided sampling.
    weighted: bool
    # The scale (in a slice, the part of it in use), then the labels in `off_scale`: UNKNOWN and invented ones.
    labels: tuple[str, ...]
    off_scale: tuple[str, ...]
    excluded: dict[str, int]
    # Slices of a judge's agreement with humans or truth. A slice with fewer than 2 pairs is absent.
    typologies: dict[str, "Agreement"]
    # A report can hold thousands of slices, so their tables are worked out only when read.
    tabulate: Callable[[bool], np.ndarray] = field(repr=False)
    describe: Callable[[], dict[str, ClassFigures]] = field(repr=False)

    @cached_property
    def matrix(self) -> list[list[int]]:
        """Raw counts, square over `labels`."""
        return self.tabulate(False).tolist()

    @cached_property
    def weighted_matrix(self) -> list[list[float]] | None:
        """Estimated counts in the pool, when `weighted`."""
        return self.tabulate(True).tolist() if self.weighted else None

    @cached_property
    def row_shares(self) -> list[list[float]]:
        """Each cell's share of its row, weighted where that applies; 0 in an empty row."""
        table = self.tabulate(self.weighted)
        rows = table.sum(axis=1, keepdims=True)
        return (table / np.where(rows > 0, rows, 1)).tolist()

    @cached_property
    def classes(self) -> dict[str, ClassFigures]:
        """For each of `labels` that is on the scale."""
        return self.describe()

    def without_slices(self) -> "Agreement":
        return replace(self, typologies={})


@record
class Concordance:
    """Agreement among any number of raters, over the `n` cases with two or more labels."""

    n: int
    # Krippendorff's α at the scale's own level, nominal or ordinal.
    alpha: float
    alpha_ci95: Interval
    # α by level: nominal, and on an ordinal scale also ordinal and interval.
    alphas: dict[str, float]
    alphas_ci95: dict[str, Interval]
    # Fleiss' κ needs as many labels on each case: it uses the `fleiss_n` cases with the commonest number.
    fleiss: float
    fleiss_ci95: Interval
    fleiss_n: int
    fleiss_raters: int
    # Only one label was ever used: the figures are 1 by convention and say nothing.
    degenerate: bool


@record
class CorrectedRate:
    """One label's share: by the judge over all it labelled, by people in their sample, and the two combined."""

    judge: float
    human: float
    corrected: float
    ci95: Interval
    # Cases with both labels, and with the judge's alone.
    n_labelled: int
    n_unlabelled: int
