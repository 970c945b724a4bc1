"""Each label's share of a pool, from the judge's labels corrected by the human sample.

The estimate is prediction-powered inference for a mean, with the judge's weight λ tuned for power (PPI++). Its usual
normal interval is too narrow for a rare label, whose errors are a handful of events, so each end is worked out as
for a Poisson count of the errors that push it that way.
"""

import math
from typing import NamedTuple

import numpy as np

from kappadesk.stats.distributions import Z95
from kappadesk.stats.resampling import few_clusters_factor, number_groups
from kappadesk.stats.results import CorrectedRate, Interval

# How far the skew of a Poisson count moves its 95% limits, in events (Cornish and Fisher's first term).
_SKEW = (Z95**2 - 1) / 3


class Sample(NamedTuple):
    """The cases with a human reference. Labels are codes; the judge's is negative where it gave none."""

    human: np.ndarray
    judge: np.ndarray
    # How many cases of the pool each stands for, and the stratum that it was drawn from.
    weight: np.ndarray
    stratum: np.ndarray
    # A number that cases of one cluster share.
    groups: np.ndarray | None = None


class JudgedPool(NamedTuple):
    """The cases that the sample was drawn from, the sample included."""

    size: float
    # How often the judge gave each code.
    judged: np.ndarray
    # How many lie in strata that the sample has nothing from.
    unsampled: float = 0.0
    # The mean size of the cluster that a case is in.
    cluster_size: float = 1.0


def corrected_rates(sample: Sample, pool: JudgedPool, labels: tuple[str, ...]) -> dict[str, CorrectedRate]:
    """The share of each of `labels`, whose codes are their places. Needs one case in the sample."""
    estimator = _Estimator(sample, pool)
    return {label: estimator.rate(code) for code, label in enumerate(labels)}


class _Estimator:
    def __init__(self, sample: Sample, pool: JudgedPool) -> None:
        self.sample, self.pool = sample, pool
        self.weight, self.answered = sample.weight / sample.weight.sum(), sample.judge >= 0
        # Equal weights become ones, so that 64 of 200 is 0.32 to the last digit.
        self.relative = sample.weight / sample.weight.max()
        self.judged, self.pairs = int(pool.judged.sum()), int(np.count_nonzero(self.answered))
        self.unjudged = max(0.0, 1 - self.judged / pool.size)
        self.stratum_weight = np.bincount(sample.stratum, self.weight)[sample.stratum]
        drawn = np.bincount(sample.stratum)[sample.stratum]
        # A stratum's mean is itself estimated, which takes one case's worth of its spread.
        self.unbiased = drawn / np.maximum(drawn - 1, 1)
        self.clusters = number_groups(sample.groups)

    def rate(self, code: int) -> CorrectedRate:
        size, sampled = self.pool.size, len(self.weight)
        by_people, by_judge = (self.sample.human == code).astype(float), self.sample.judge == code
        human, judge = self._mean(by_people), float(self.pool.judged[code]) / max(1, self.judged)
        if self.pairs and self.judged == self.pairs:
            judge = self._mean(by_judge) / self._mean(self.answered)
        predicted = np.where(self.answered, by_judge, judge)
        predicted_mean = self._mean(predicted)
        covariance = self._mean(by_people * predicted) - human * predicted_mean
        spread = judge * (1 - judge) * size / max(1, size - 1)
        tuned = float(np.clip(covariance / spread, 0, size / max(1, size - sampled))) if spread else 0.0

        def weighing(trust: float) -> tuple[float, Interval]:
            estimate = human + trust * (judge - predicted_mean)
            below, above = self._margins(by_people, trust * predicted)
            # The judge may have been given a chosen part of the pool, so on the rest it could have said anything.
            below += trust * self.unjudged * judge + self.pool.unsampled / size
            above += trust * self.unjudged * (1 - judge) + self.pool.unsampled / size
            return estimate, (estimate - below, estimate + above)

        # Where that doubt costs more than the judge's labels gain, people's labels stand alone.
        choices = [weighing(tuned), weighing(0.0)] if self.unjudged and tuned else [weighing(tuned)]
        estimate, ends = min(choices, key=lambda choice: choice[1][1] - choice[1][0])
        if not (self.unjudged or np.ptp(predicted)):
            # The sample cannot tune λ. Leaving it at 0 would put a rare label at 0% whenever none was drawn.
            estimate = float(np.clip(human + judge - predicted_mean, *ends))
        corrected, low, high = np.clip([estimate, *ends], 0, 1).tolist()
        return CorrectedRate(judge, min(1.0, human), corrected, (low, high), self.pairs, self.judged - self.pairs)

    def _mean(self, values: np.ndarray) -> float:
        return float(self.relative @ values / self.relative.sum())

    def _margins(self, by_people: np.ndarray, predicted: np.ndarray) -> Interval:
        """How far the interval reaches below and above the estimate."""
        weight, stratum = self.weight, self.sample.stratum
        residual = by_people - predicted
        centre = np.bincount(stratum, weight * residual)[stratum] / self.stratum_weight
        # Each case's part in the estimate's error, and what that would be if people had or had not given it the label.
        parts = weight * (residual - centre) * np.sqrt(self.unbiased)
        effect = self._cluster_effect(parts)
        if effect is None:
            return 1.0, 1.0
        rise = _count_margins(parts[parts > 0], float((weight * (1 - predicted - centre)).max()), effect)
        fall = _count_margins(-parts[parts < 0], float((weight * (predicted + centre)).max()), effect)
        # The pool is itself a sample of the cases to come.
        human = weight @ by_people
        explained = max(0.0, human * (1 - human) - weight @ (residual - centre) ** 2)
        beyond = Z95**2 * explained * self.pool.cluster_size / self.pool.size
        return (rise[0] ** 2 + fall[1] ** 2 + beyond) ** 0.5, (rise[1] ** 2 + fall[0] ** 2 + beyond) ** 0.5

    def _cluster_effect(self, parts: np.ndarray) -> float | None:
        """How many cases are worth one independent case. None with one cluster, which shows nothing about the next."""
        if self.clusters is None:
            return 1.0
        groups, count = self.clusters
        if count < 2:
            return None
        by_cluster, sizes = np.bincount(groups, parts), np.bincount(groups)
        # With no error seen, an unseen one could fill a cluster.
        ratio = by_cluster @ by_cluster / (parts @ parts) if parts @ parts > 1e-20 else sizes @ sizes / len(parts)
        return max(1.0, float(ratio)) * few_clusters_factor(count)


def _count_margins(events: np.ndarray, largest: float, effect: float) -> Interval:
    """How much less and how much more than their sum these events' expected sum could be.

    The upper end allows for one unseen event of the `largest` size, as in Fay and Feuer's gamma interval.
    """
    variance, unseen = effect * float(events @ events), effect * max(0.0, largest)
    typical = variance / events.sum() if len(events) else 0.0
    less = max(0.0, Z95 * variance**0.5 - _SKEW * typical)
    with_unseen = variance + unseen**2
    skew = _SKEW * with_unseen / (events.sum() + unseen) if with_unseen else 0.0
    return less, unseen + Z95 * with_unseen**0.5 + skew


def unpaired_difference(a: CorrectedRate, b: CorrectedRate) -> tuple[float, Interval]:
    """b's rate less a's, from separate samples. Each end adds the two rates' own margins in quadrature (Newcombe)."""
    delta = b.corrected - a.corrected
    below = math.hypot(b.corrected - b.ci95[0], a.ci95[1] - a.corrected)
    above = math.hypot(b.ci95[1] - b.corrected, a.corrected - a.ci95[0])
    return delta, (max(-1.0, delta - below), min(1.0, delta + above))
