"""The alarm on spot checks: whether a judge's later agreement with people has fallen from what certified it."""

import math
from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from typing import Literal, NamedTuple

import numpy as np

from kappadesk.stats.pairs import Pairs, costs

# The CUSUM is tuned to a rise of the odds of a disagreement by this factor.
ODDS = 4
# Its limit is passed in this share of simulated years, each of 52 batches of 20 labels, by a judge that never changes.
_FALSE_ALARMS = 0.04
_YEAR = 52 * 20
_YEARS = 2000
# One batch raises it alone when its disagreements had less than this chance: 1% in a year of weekly batches.
_SUDDEN = 0.01 / 52
# Spot checks refute the verdict when κ or a recall on them lies this many standard errors under its threshold.
_REFUTING_Z = 3.3

Cause = Literal["disagreements", "kappa", "recall"]


class SpotChecks(NamedTuple):
    """Pairs from after the certifying sample, in the order of their batches, and then of labelling."""

    pairs: Pairs
    batch: np.ndarray
    # Pairs of a batch that share this number were labelled at one moment, so they have no order among them.
    moment: np.ndarray
    # How many independent, equally drawn pairs each is worth.
    worth: np.ndarray


class Tripped(NamedTuple):
    batch: int
    cause: Cause
    # The first batch of the stretch that tripped it.
    since: int
    # The label whose recall fell.
    label: int | None = None


def first_alarm(
    checks: SpotChecks, disagreed: float, certified: float, min_kappa: float, floors: Mapping[int, float] = {}
) -> Tripped | None:
    """The certifying sample was worth `certified` pairs, of which `disagreed` were disagreements.

    `floors` are the recalls that it proved, by label.
    """
    if not len(checks.batch):
        return None
    sample = round(disagreed, 1), round(certified, 1)
    totals = _Totals(checks)
    found = (
        _cusum(checks, *sample),
        _collapse(checks, *sample),
        _refutation(totals.batches, partial(totals.refute, min_kappa=min_kappa), "kappa"),
        *(
            _refutation(totals.batches, partial(totals.refute_recall, label=label, floor=floor), "recall", label)
            for label, floor in floors.items()
        ),
    )
    return min(filter(None, found), default=None)


def _scores(disagreed: float, certified: float) -> tuple[float, float]:
    """The log-likelihood ratios of an agreement and of a disagreement."""
    rate = (disagreed + 1) / (certified + 2)
    agreement = -math.log1p((ODDS - 1) * rate)
    return agreement, agreement + math.log(ODDS)


@lru_cache(maxsize=256)
def limit(disagreed: float, certified: float) -> float:
    """The certifying sample only estimates the judge's rate, so each simulated year draws its own."""
    rng = np.random.default_rng(0)
    rates = rng.beta(disagreed + 1, max(1.0, certified - disagreed), _YEARS)
    agreement, disagreement = _scores(disagreed, certified)
    level, highest = np.zeros(_YEARS), np.zeros(_YEARS)
    for wrong in rng.random((_YEAR, _YEARS), np.float32) < rates:
        level = np.maximum(0, level + agreement + wrong * (disagreement - agreement))
        np.maximum(highest, level, out=highest)
    return float(np.quantile(highest, 1 - _FALSE_ALARMS))


def _cusum(checks: SpotChecks, disagreed: float, certified: float) -> Tripped | None:
    wrong = checks.pairs.first != checks.pairs.second
    if not wrong.any():
        return None
    agreement, disagreement = _scores(disagreed, certified)
    ends = np.flatnonzero(np.append((np.diff(checks.batch) != 0) | (np.diff(checks.moment) != 0), True))
    total = np.append(0, np.cumsum(np.where(wrong, disagreement, agreement) * checks.worth)[ends])
    over = np.flatnonzero(total - np.minimum.accumulate(total) > limit(disagreed, certified))
    if not len(over):
        return None
    batches = checks.batch[ends]
    return Tripped(int(batches[over[0] - 1]), "disagreements", int(batches[total[: over[0]].argmin()]))


def _collapse(checks: SpotChecks, disagreed: float, certified: float) -> Tripped | None:
    """The first batch that by itself has the raised odds, beyond chance. The CUSUM might wait a batch longer."""
    a, b = disagreed + 1, max(1.0, certified - disagreed)
    sizes = np.bincount(checks.batch, checks.worth).round()
    wrong = np.bincount(checks.batch, checks.worth * (checks.pairs.first != checks.pairs.second)).round()
    for batch in np.flatnonzero(wrong * b > ODDS * a * (sizes - wrong)).tolist():
        if _beta_binomial_tail(int(wrong[batch]), int(sizes[batch]), a, b) < _SUDDEN:
            return Tripped(batch, "disagreements", batch)
    return None


def _beta_binomial_tail(least: int, trials: int, a: float, b: float) -> float:
    def log_beta(x: float, y: float) -> float:
        return math.lgamma(x) + math.lgamma(y) - math.lgamma(x + y)

    terms = (
        log_beta(a + k, b + trials - k) - log_beta(a, b) - log_beta(k + 1, trials - k + 1)
        for k in range(least, trials + 1)
    )
    return sum(map(math.exp, terms)) / (trials + 1)


def _refutation(
    batches: np.ndarray, refute: Callable[[np.ndarray, np.ndarray], np.ndarray], cause: Cause, label: int | None = None
) -> Tripped | None:
    """Whether the last 1, 2, 4… batches show κ, or a recall, to be under its threshold.

    The CUSUM counts disagreements, so it is slow to see a judge stop finding a rare label, or err by more grades.
    """
    found, ends = [], np.arange(1, len(batches) + 1)
    for length in 2 ** np.arange(math.ceil(math.log2(len(batches))) + 1):
        starts = np.maximum(0, ends - length)
        refuted = refute(starts, ends)
        if refuted.any():
            found.append(Tripped(int(batches[refuted.argmax()]), cause, int(batches[starts[refuted.argmax()]]), label))
    return min(found, key=lambda tripped: tripped.batch, default=None)


def refuting_batches(checks: SpotChecks, min_kappa: float) -> list[int]:
    """The batches that each show κ to be under the threshold, by their own mix of classes and by that of all.

    A batch that holds one class has a κ of 0 however well the judge does, so its own mix alone would not do.
    """
    totals = _Totals(checks)
    count = len(totals.batches)
    overall = float(totals.by_chance(np.array([0]), np.array([count]))[0])
    return totals.batches[totals.refute(np.arange(count), np.arange(count) + 1, min_kappa, overall)].tolist()


class _Totals:
    """Running totals by batch, from which κ on any stretch of batches follows. A stretch is a slice of `batches`."""

    def __init__(self, checks: SpotChecks) -> None:
        pairs, worth, width = checks.pairs, checks.worth, len(checks.pairs.names)
        self.batches, batch = np.unique(checks.batch, return_inverse=True)
        cost = costs(width, pairs.on_scale, 2 if pairs.ordinal else 0, pairs.positions)
        self._cost = cost / cost.max()

        def running(codes: np.ndarray, values: np.ndarray, columns: int) -> np.ndarray:
            by_batch = np.bincount(batch * columns + codes, values, len(self.batches) * columns).reshape(-1, columns)
            return np.vstack([np.zeros(columns), by_batch.cumsum(axis=0)])

        self._people, self._judge = running(pairs.first, worth, width), running(pairs.second, worth, width)
        self._misses = running(pairs.first, worth * (pairs.first != pairs.second), width)
        self._errors = running(np.zeros_like(batch), worth * self._cost[pairs.first, pairs.second], 1)[:, 0]

    def by_chance(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """The disagreement a pair that chance would give."""
        rows, columns = self._people[ends] - self._people[starts], self._judge[ends] - self._judge[starts]
        return ((rows @ self._cost) * columns).sum(axis=1) / rows.sum(axis=1) ** 2

    def refute(self, starts: np.ndarray, ends: np.ndarray, min_kappa: float, least_chance: float = 0.0) -> np.ndarray:
        """Whether the disagreement seen is beyond the most that a κ at the threshold allows."""
        n = (self._people[ends] - self._people[starts]).sum(axis=1)
        allowed = (1 - min_kappa) * n * np.maximum(self.by_chance(starts, ends), least_chance)
        return _beyond(self._errors[ends] - self._errors[starts], allowed, allowed * (1 - allowed / n))

    def refute_recall(self, starts: np.ndarray, ends: np.ndarray, label: int, floor: float) -> np.ndarray:
        allowed = (1 - floor) * (self._people[ends, label] - self._people[starts, label])
        return _beyond(self._misses[ends, label] - self._misses[starts, label], allowed, allowed * floor)


def _beyond(errors: np.ndarray, allowed: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """A score test, corrected for skew and for continuity."""
    return errors - allowed > _REFUTING_Z * np.sqrt(np.maximum(0, variance)) + _REFUTING_Z**2 / 6 + 0.5
