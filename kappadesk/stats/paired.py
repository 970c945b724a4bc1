"""The paired difference between two systems' success rates: as it was scored, and corrected by people's labels."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kappadesk.domain.record import record
from kappadesk.stats.distributions import TAIL, Z95, mcnemar_exact, normal_quantile, t_quantile
from kappadesk.stats.resampling import (
    Stream,
    generator,
    number_groups,
    percentile_interval,
    resample_sums,
    sum_by_group,
)
from kappadesk.stats.results import Interval
from kappadesk.stats.sequential import sequential_tail, widened

# z for a two-sided 5% test plus z for 80% power.
_POWER = 2.80
# People are asked to label more and look again. By simulation, halving the corrected interval's tail pays for that.
_LOOKING_TAIL = TAIL / 2
# With fewer human labels on a system, a judge's errors on it are too poorly known to correct for.
MIN_LABELS = 30
# A random draw gives each system only about its share of the labels, so a plan aims above the least.
_PLANNED_LABELS = 40


class Difference(NamedTuple):
    n: int
    clusters: int
    rate_a: float
    rate_b: float
    delta: float
    ci95: Interval
    wins: int
    losses: int
    ties: int
    p_exact: float
    tasks_needed: int | None
    # The interval that decides, where that is not the one for one look.
    safe_ci95: Interval | None
    significant: bool


class Weighted(NamedTuple):
    """Values, with their weights and the numbers, from 0, of their clusters."""

    values: np.ndarray
    weights: np.ndarray
    groups: np.ndarray

    @property
    def mean(self) -> float:
        return float(np.average(self.values, weights=self.weights))


class System(NamedTuple):
    # The judge's score, 0 or 1, on each of the system's cases.
    scores: Weighted
    # People's score less the judge's, on a random sample of those cases.
    errors: Weighted


@record
class Corrected:
    """The success rates that people would give the two systems, and the second's less the first's."""

    rate_a: float
    rate_b: float
    delta: float
    ci95: Interval
    # How many of each system's cases people labelled.
    labels_a: int
    labels_b: int

    @property
    def significant(self) -> bool:
        return self.ci95[0] > 0 or self.ci95[1] < 0


def paired_difference(
    a: np.ndarray,
    b: np.ndarray,
    seed: int = 0,
    groups: np.ndarray | None = None,
    weights: np.ndarray | None = None,
    tail: float = TAIL,
) -> Difference:
    """From each system's score (0 to 1) on the same tasks, of which there is at least one.

    `tail` is that of the tests that decide. The default is for one look.
    """
    n, change = len(a), b - a
    weights = np.ones(n) if weights is None else weights
    delta = float(np.average(change, weights=weights))
    wins, losses = int((change > 0).sum()), int((change < 0).sum())
    p_exact = mcnemar_exact(wins, losses)
    rows = np.column_stack([change * weights, weights])
    if numbered := number_groups(groups):
        rows = sum_by_group(rows, *numbered)
    sums = resample_sums(rows, generator(seed, Stream.COMPARISON)) if len(rows) > 1 else None

    def interval(at_tail: float) -> Interval:
        if sums is None:
            return -1.0, 1.0
        found = [widened(delta, percentile_interval(sums[:, 0] / sums[:, 1]), at_tail)]
        if numbered:
            # The bootstrap is too narrow when the clusters are few, or when a few of them hold most of the tasks.
            variance, freedom = _jackknife([Weighted(change, weights, numbered[0])])
            found.append(_about(delta, t_quantile(at_tail, freedom) * math.sqrt(variance)))
        if at_tail < TAIL:
            # Nor can it imagine a loss that the sample lacks. As in Wilson's interval, z² more are allowed for.
            unseen = normal_quantile(at_tail) ** 2
            found.append(((n * delta - unseen) / (n + unseen), (n * delta + unseen) / (n + unseen)))
        return min(low for low, _ in found), max(high for _, high in found)

    ci95, safe_ci95 = interval(TAIL), interval(tail) if tail < TAIL else None
    low, high = safe_ci95 or ci95
    variance = float(np.average((change - delta) ** 2, weights=weights)) * n / max(1, n - 1)
    return Difference(
        n=n,
        clusters=len(rows),
        rate_a=float(np.average(a, weights=weights)),
        rate_b=float(np.average(b, weights=weights)),
        delta=delta,
        ci95=ci95,
        wins=wins,
        losses=losses,
        ties=n - wins - losses,
        p_exact=p_exact,
        tasks_needed=_tasks_needed(variance / delta**2, tail) if abs(delta) > 1e-12 and variance > 0 else None,
        safe_ci95=safe_ci95,
        significant=(low > 0 or high < 0) and p_exact < 2 * tail,
    )


def _tasks_needed(noise: float, tail: float) -> int:
    """For 80% power. `noise` is one task's variance over the squared difference."""
    tasks = _POWER**2 * noise
    # A sequential interval widens with the tasks, but so slowly that a few rounds settle their number.
    for _ in range(3 if tail < TAIL else 0):
        tasks = (normal_quantile(sequential_tail(max(1, tasks))) + _POWER - Z95) ** 2 * noise
    return math.ceil(tasks)


def corrected_difference(a: System, b: System, tail: float = TAIL) -> Corrected:
    """Prediction-powered inference for each system: the judge's rate plus its mean error on people's sample.

    Each system needs at least one error that was measured. `tail` is that of the scored difference.
    """
    rate_a, rate_b = (system.scores.mean + system.errors.mean for system in (a, b))
    variance, freedom = _jackknife([*b, *(sample._replace(values=-sample.values) for sample in a)])
    # One case more a system than was seen to differ, so that a handful of wins is not significant.
    variance += sum(len(system.scores.values) ** -2.0 for system in (a, b))
    t, errors = t_quantile(min(tail, _LOOKING_TAIL), freedom), (a.errors, b.errors)
    shares = [each.weights / each.weights.sum() for each in errors]
    # How fast the variance grows with a system's rate of errors.
    gain = max(0.0, *(own @ own - 1 / len(system.scores.values) for own, system in zip(shares, (a, b), strict=True)))
    # A sample that happens to hold few errors flatters both the difference and its variance. So, as in Wilson's
    # interval, the variance allows for the errors that it would take to bring the difference to the interval's end,
    # though for no more than would explain all of the judge's difference.
    seen = sum(float(own @ np.abs(each.values)) for own, each in zip(shares, errors, strict=True))
    unseen = max(0.0, abs(b.scores.mean - a.scores.mean) - seen)
    to_the_end = t * t * gain / 2 + t * math.sqrt((t * gain / 2) ** 2 + variance)
    half = min(to_the_end, t * math.sqrt(variance + unseen * gain))
    # Errors too rare to have shown in the sample could move a rate this far: Wilson's bound for none seen.
    half = max(half, Z95**2 / (1 / max(float(own.max()) for own in shares) + Z95**2))
    return Corrected(
        rate_a=_clip(rate_a, 0),
        rate_b=_clip(rate_b, 0),
        delta=_clip(rate_b - rate_a, -1),
        ci95=_about(rate_b - rate_a, half),
        labels_a=len(a.errors.values),
        labels_b=len(b.errors.values),
    )


def labels_to_tell(
    distance: float, scored: Interval, error_rates: Sequence[float], cases: int, tail: float = TAIL
) -> int:
    """How many of each system's `cases` people must label for 80% power to tell two differences `distance` apart.

    `scored` is the interval of the uncorrected difference: the part of the width that labels do not shrink.
    """
    labels = np.arange(min(_PLANNED_LABELS, cases), cases + 1)
    of_labels = sum(error_rates) * (1 / labels - 1 / cases)
    of_tasks = ((scored[1] - scored[0]) / (2 * Z95)) ** 2
    z, if_equal = normal_quantile(min(tail, _LOOKING_TAIL)), max(sum(error_rates), distance) * (1 / labels - 1 / cases)
    half = np.maximum(z * np.sqrt(of_tasks + if_equal), Z95**2 / (labels + Z95**2))
    # The tasks stay as they are, so only the labels' part of the estimate is still left to chance.
    enough = half + (_POWER - Z95) * np.sqrt(of_labels) <= distance
    return int(labels[enough.argmax()]) if enough.any() else cases


def _jackknife(terms: Sequence[Weighted]) -> tuple[float, int]:
    """The variance of the sum of the samples' means, leaving out one cluster at a time, and its degrees of freedom.

    The degrees of freedom are those of the fewest equal clusters that any of the samples is worth: Kish's
    number, or, where a few large clusters make most of the variance, twice Satterthwaite's. (His number itself
    would take every cluster's cases for copies of each other.)
    """
    count = 1 + max(int(term.groups.max()) for term in terms)
    moves, clusters = np.zeros(count), math.inf
    for term in terms:
        weights = term.weights / term.weights.sum()
        shares = np.bincount(term.groups, weights, count)
        if np.count_nonzero(shares) < 2:
            return math.inf, 1
        moves += np.bincount(term.groups, weights * (term.values - term.mean), count) / (1 - shares)
        squares, fourths = float(shares @ shares), float((shares**4).sum())
        clusters = min(clusters, 1 / squares, 2 * squares**2 / fourths)
    return float(moves @ moves), max(2, round(clusters)) - 1


def _about(delta: float, half: float) -> Interval:
    return _clip(delta - half, -1), _clip(delta + half, -1)


def _clip(value: float, least: float) -> float:
    return min(1.0, max(float(least), value))
