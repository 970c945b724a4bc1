"""Has a judge changed? Its stored labels against two fresh runs over the same cases.

If nothing changed, the three labels of a case are exchangeable, however noisy the judge and however hard the case.
So, given the three, the stored one is any of them with equal chance. That makes each test below exact, with no model
of the noise and no random draws.
"""

import numpy as np

from kappadesk.domain.record import record

# The chance of a false alarm at one recheck is at most this, over the number of rechecks in the year that ends with it.
# Drift never clears, so at a fixed level a judge that is rechecked often enough would be sure to go stale.
LEVEL = 0.02
MIN_CASES = 20
# A model that now fails on the hard cases must not pass on the easy ones.
MIN_ANSWERED = 0.9


@record
class Drift:
    # Cases with all three labels.
    n: int
    # The share of labels that differ between the stored run and a fresh one, and between the two fresh runs.
    changed: float
    noise: float
    # The share of labels that match the human reference, then and now.
    agreed_then: float
    agreed_now: float
    # Adjusted for the number of tests and of rechecks.
    p: float

    @property
    def drifted(self) -> bool:
        return self.p <= LEVEL


def drift(
    stored: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    reference: np.ndarray,
    inside: np.ndarray | None = None,
    earlier: int = 0,
) -> Drift:
    """All four are label codes for the same cases, at least one. `earlier` rechecks in the last year found no drift.

    Three tests share the level (Bonferroni). The first asks whether the stored label is the odd one out too often (a
    shift) or too seldom (more noise). The others ask whether the judge has lost agreement with people, overall and
    in any one class, since a rare class can be lost within the noise of the whole.

    For a part, the three rows of `inside` say whether each run put a case in it. Three more tests then ask whether
    cases change sides too often, and whether the part has shrunk or grown.
    """
    right = np.stack([stored, first, second]) == reference
    classes = np.unique(reference)
    p_class = len(classes) * min(_p_lost(right[:, reference == label]) for label in classes)
    tests = [_p_changed(stored, first, second), _p_lost(right), p_class]
    if inside is not None:
        tests += [_p_changed(*inside), _p_lost(inside), _p_lost(~inside)]
    return Drift(
        n=len(stored),
        changed=float(((stored != first).mean() + (stored != second).mean()) / 2),
        noise=float((first != second).mean()),
        agreed_then=float(right[0].mean()),
        agreed_now=float(right[1:].mean()),
        p=float(min(1, (earlier + 1) * len(tests) * min(tests))),
    )


def _p_changed(stored: np.ndarray, first: np.ndarray, second: np.ndarray) -> float:
    odd = int(((first == second) & (stored != first)).sum())
    fresh_odd = (first != second) & ((stored == first) | (stored == second))
    chances = _binomial(odd + int(fresh_odd.sum()), 1 / 3)
    return float(2 * min(chances[odd:].sum(), chances[: odd + 1].sum()))


def _p_lost(right: np.ndarray) -> float:
    """The chance that the first of three rows is right this often, given how many of each column are right."""
    totals = right.sum(axis=0)
    chances = np.convolve(_binomial(int((totals == 1).sum()), 1 / 3), _binomial(int((totals == 2).sum()), 2 / 3))
    return float(chances[int(right[0, totals < 3].sum()) :].sum())


def _binomial(trials: int, chance: float) -> np.ndarray:
    """The chance of 0, 1, ... successes."""
    wins = np.arange(trials + 1)
    log_factorial = np.append(0.0, np.cumsum(np.log(wins[1:])))
    ways = log_factorial[-1] - log_factorial - log_factorial[::-1]
    return np.exp(ways + wins * np.log(chance) + wins[::-1] * np.log1p(-chance))
