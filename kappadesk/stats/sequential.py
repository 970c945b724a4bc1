"""Intervals that hold however often someone looks at a growing sample, and whenever they stop."""

import math

from kappadesk.stats.distributions import TAIL, Z95, normal_quantile
from kappadesk.stats.results import Interval

# Any value is valid. With this one the interval is least widened near 80 cases, and about as little from 30 to 1,000.
_PRIOR_CASES = 10


def sequential_tail(n: float) -> float:
    """The tail of a normal interval on `n` cases, such that 95% of samples have the truth in it at every n.

    It is Robbins's normal mixture boundary, which never asks for fewer than 3.04 standard errors.
    """
    z = math.sqrt((1 + _PRIOR_CASES / n) * math.log((1 + n / _PRIOR_CASES) / (2 * TAIL) ** 2))
    return math.erfc(z / math.sqrt(2)) / 2


def widened(estimate: float, ci95: Interval, tail: float, reach: float = 1.0) -> Interval:
    """A 95% interval of a difference, with each margin stretched to this tail. It ends within ±`reach`."""
    if tail == TAIL:
        return ci95
    low, high = (estimate + (end - estimate) * normal_quantile(tail) / Z95 for end in ci95)
    return max(-reach, low), min(reach, high)
