"""How good a prompt's labels are on the tuning cases. Needs no Django."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kappadesk.stats.kappa import kappa_from
from kappadesk.stats.pairs import Pairs


class Figures(NamedTuple):
    cases: int
    before: float
    after: float
    mended: int
    broken: int


class Scorer:
    """`pairs.first` is the reference. No label, or one that is not on the scale, counts as “can’t tell”."""

    def __init__(self, pairs: Pairs, before: Sequence[str]) -> None:
        self._codes = {name: code for code, name in enumerate(pairs.names)}
        self._reference, self._unknown, self._cost = pairs.first, pairs.on_scale, pairs.costs()
        self._weights = pairs.weights / pairs.weights.sum()
        # What each of the judge's labels would cost on a case drawn at random.
        self._by_chance = self._weights @ self._cost[self._reference]
        self._before = before
        self._to_beat = max(0.0, self.kappa(before))

    def kappa(self, labels: Sequence[str]) -> float:
        codes = self._coded(labels)
        observed, expected = self._cost[self._reference, codes], self._by_chance[codes]
        return kappa_from(float(self._weights @ observed), float(self._weights @ expected))

    def scores(self, places: Sequence[int], labels: Sequence[str]) -> list[float]:
        """A score for each case, whose sum over all cases is above 0 exactly when κ beats that of `before`.

        The search adds up scores, and κ is no sum. But κ = 1 − observed / expected exceeds k just when
        (1 − k) × expected − observed > 0, and both terms are sums over the cases. Plain accuracy would reward a judge
        that always gives the common label.
        """
        at, codes = np.asarray(places), self._coded(labels)
        gain = (1 - self._to_beat) * self._by_chance[codes] - self._cost[self._reference[at], codes]
        return list(map(float, self._weights[at] * gain))

    def figures(self, labels: Sequence[str]) -> Figures:
        was_right, is_right = (self._coded(each) == self._reference for each in (self._before, labels))
        mended, broken = int((is_right & ~was_right).sum()), int((was_right & ~is_right).sum())
        return Figures(len(labels), self.kappa(self._before), self.kappa(labels), mended, broken)

    def _coded(self, labels: Sequence[str]) -> np.ndarray:
        return np.array([self._codes.get(label, self._unknown) for label in labels], np.intp)
