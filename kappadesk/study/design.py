"""How the labelled cases were drawn from the pool, and so what each of them weighs.

Cases of one batch and one stratum form a cell, within which each had the same chance of being drawn.
"""

from functools import cached_property
from typing import ClassVar

import numpy as np

from kappadesk.domain.record import record
from kappadesk.stats.pairs import Strata
from kappadesk.study import stratum_names
from kappadesk.study.counting import count_where, tally
from kappadesk.study.study import Study

# Shared cases go unweighted when their weights are within this ratio, as when judges missed only a few replies.
_NEARLY_EVEN = 1.25


@record
class Stratum:
    WORDED: ClassVar = ("title",)

    name: str
    size: float
    labelled: int
    # How many cases of the pool each labelled one stands for; None while none is labelled.
    weight: float | None

    @property
    def title(self) -> str:
        return stratum_names.title(self.name)


class Design:
    """A cell's size is the sum of the weights of its cases that people saw, or without weights its cases' number.

    Given `within`, a mask of whole batches, it is the design of those alone, and each weighs by its size. They share
    their strata's tables: a few labels a batch are too few to resample apart. Otherwise only the strata weigh.
    """

    def __init__(self, study: Study, within: np.ndarray | None = None) -> None:
        cases = study.cases
        self._by_batch = within is not None
        self._study_cases, self._within = cases, None if within is None or within.all() else within
        keys, counts = (*cases.stratum.names, stratum_names.ADDED), cases.cell_sizes
        if self._within is not None:
            counts = count_where(cases.cell_of, counts.ravel(), self._within).reshape(counts.shape)
        self._present = counts.sum(axis=0) > 0
        self.names = tuple(key for key, there in zip(keys, self._present.tolist(), strict=True) if there)
        # A case outside `within` has some stratum too, so that arrays stay aligned with the study.
        self._stratum_of_code = np.maximum(self._present.cumsum() - 1, 0)
        self._batch, shape = cases.batch_of, (len(cases.batches), len(self.names))
        self._cases = counts[:, self._present].ravel()
        self._cell_sizes = self._cases.astype(float)
        # Each case's weight over its cell's mean, where they differ, as when a file has weights and no strata.
        self.relative: np.ndarray | None = None
        weighed = np.flatnonzero(study.humans.seen & (cases.weight > 0)) if cases.weighted else np.zeros(0, np.intp)
        given = weighed if within is None else weighed[within[weighed]]
        if len(given):
            own, weight = self._cell(given), cases.weight[given] / min(1.0, cases.weight[weighed].min())
            totals, counts = np.bincount(own, weight, len(self._cases)), np.bincount(own, minlength=len(self._cases))
            self._cell_sizes = np.where(counts > 0, totals.round(6), self._cell_sizes)
            relative = weight * counts[own] / totals[own]
            if not np.allclose(relative, 1, rtol=1e-6):
                self.relative = np.ones(len(cases))
                self.relative[given] = relative
        self._weighed = len(given)
        # Batches by strata.
        self.cells = self._cell_sizes.reshape(shape)
        self.sizes = self.cells.sum(axis=0)

    @classmethod
    def of(cls, study: Study, within: np.ndarray | None = None) -> "Design | None":
        """None when there is nothing to weigh by."""
        cases = study.cases
        if not (cases.stratum.names or cases.weighted or (within is not None and cases.batch.names)):
            return None
        design = cls(study, within)
        parts = np.count_nonzero(design.cells) if design._by_batch else len(design.names)
        return design if parts > 1 or design.relative is not None else None

    @property
    def holds_pool(self) -> bool:
        return self.relative is None and np.allclose(self._cell_sizes, self._cases)

    @cached_property
    def stratum(self) -> np.ndarray:
        """Each case's place in `names`."""
        return self.stratum_at(slice(None))

    def stratum_at(self, at: np.ndarray | slice) -> np.ndarray:
        return self._stratum_of_code.take(self._study_cases.stratum.codes[at])

    def _cell(self, at: np.ndarray) -> np.ndarray:
        return self._batch[at] * len(self.names) + self.stratum_at(at)

    def weights(self, sampled: np.ndarray) -> np.ndarray:
        """How many cases of its cell each of the cases at `sampled` stands for."""
        own, sizes = (
            (self._cell(sampled), self._cell_sizes) if self._by_batch else (self.stratum_at(sampled), self.sizes)
        )
        relative = np.ones(len(sampled)) if self.relative is None else self.relative[sampled]
        return relative * sizes[own] / np.bincount(own, relative)[own]

    def sample(self, sampled: np.ndarray, paired: np.ndarray) -> Strata | None:
        """The weights of the cases at `paired`, which are among the sample at `sampled`. None if they are all equal."""
        own, weight = self.stratum_at(sampled), self.weights(sampled)
        counts = np.bincount(own, minlength=len(self.sizes))
        if counts.all() and np.ptp(weight) <= 1e-12 * weight.max():
            return None
        if self._by_batch:
            # A cell with no label is spoken for by the same stratum in the other batches.
            reached = np.where(np.bincount(self._cell(sampled), minlength=self.cells.size) > 0, self._cell_sizes, 0)
            weight *= self.sizes[own] / reached.reshape(self.cells.shape).sum(axis=0)[own]
        by_case = np.empty(len(self._batch))
        by_case[sampled] = weight
        return Strata(self.stratum_at(paired), by_case[paired], self.sizes, counts)

    def overlap(self, paired: np.ndarray) -> Strata | None:
        """The weights of the cases that some two raters share, taken as a sample of their own."""
        if not len(paired) or (self.relative is not None and len(paired) > self._weighed):
            return None
        found = self.sample(paired, paired)
        return None if found is None or found.weight.max() <= _NEARLY_EVEN * found.weight.min() else found

    def is_even(self, at: np.ndarray, repeats: np.ndarray) -> bool:
        """Whether `overlap` is sure to give no weights to these cases, each of which stands for so many like it."""
        counts = np.bincount(self.stratum_at(at), repeats, len(self.sizes))
        weight = self.sizes[counts > 0] / counts[counts > 0]
        plain = self.relative is None and not self._by_batch
        return plain and (not len(at) or weight.max() <= _NEARLY_EVEN * weight.min())

    def tally(self, labels: np.ndarray, width: int) -> np.ndarray:
        """Strata by label codes: how often a rater gave each."""
        columns = [self._study_cases.stratum_of, labels]
        return tally(columns, [len(self._present), width], self._within)[self._present]

    def pool(self, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The stratum and the cluster of each of its cases."""
        inside = slice(None) if self._within is None else self._within
        return self.stratum[inside], groups[inside]

    def balance(self, paired: np.ndarray) -> float:
        """What a pair is worth, given how unevenly the batches are labelled: 1 when in proportion to their sizes."""
        sizes, labels = self._batches(paired)
        return _worth(sizes, labels) / len(paired) if len(sizes) > 1 else 1.0

    def labels_to_grow(self, paired: np.ndarray, growth: float) -> float:
        """How many more pairs make these worth `growth` times as much.

        The queue's random order goes first to the batches that are behind, where a label is worth most.
        """
        sizes, labels = self._batches(paired)
        if len(sizes) < 2:
            return len(paired) * (growth - 1)
        wanted = _worth(sizes, labels) * growth
        low, high = 0.0, wanted / sizes.sum()
        for _ in range(40):
            share = (low + high) / 2
            low, high = (low, share) if _worth(sizes, np.maximum(labels, share * sizes)) >= wanted else (share, high)
        return float(np.maximum(0, high * sizes - labels).sum())

    def describe(self, seen: np.ndarray) -> tuple[Stratum, ...]:
        counts = np.bincount(self.stratum_at(seen), minlength=len(self.sizes)).tolist()
        return tuple(
            Stratum(key, size, labelled, size / labelled if labelled else None)
            for key, size, labelled in zip(self.names, self.sizes.tolist(), counts, strict=True)
        )

    def _batches(self, paired: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The sizes of the batches that are weighed and have pairs, and how many pairs each has."""
        labels = np.bincount(self._batch[paired], minlength=len(self.cells))
        weighed = (labels > 0) & self._by_batch
        return self.cells.sum(axis=1)[weighed], labels[weighed]


def _worth(sizes: np.ndarray, labels: np.ndarray) -> float:
    """Kish's effective sample size."""
    return round(float(sizes.sum() ** 2 / (sizes**2 / labels).sum()), 9)


def case_weights(study: Study) -> np.ndarray:
    """How many cases of its cell each case that people saw stands for. 0 at the others, and where all is one cell."""
    weights = np.zeros(len(study.cases))
    if design := Design.of(study, np.ones(len(study.cases), bool)):
        seen = np.flatnonzero(study.humans.seen)
        weights[seen] = design.weights(seen)
    return weights


def holds_pool(study: Study) -> bool:
    """Whether the study has every case that its weights stand for, so that its cells alone give those weights."""
    design = Design.of(study, np.ones(len(study.cases), bool))
    return design is None or design.holds_pool
