"""What a verdict is likely to take in labels, as a range that holds from before the first one is given.

It goes by the policy and the mix of labels, and never by how well the judge has agreed so far. So it does not jump
about, and annotators may see it.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from kappadesk.domain.policy import Policy
from kappadesk.domain.scale import Scale
from kappadesk.stats.bounds import gate_tail
from kappadesk.stats.budget import labels_for_even_chance
from kappadesk.stats.recall import trials_to_prove

# The range runs from a very good judge to a fair one: so far along the way from a threshold to 1.
_VERY_GOOD, _FAIR = 0.75, 0.375
# Half of the fair judges take longer than expected. Simulation puts about four in five within this many times that.
_BAD_LUCK = 1.4
# While nothing is known of the mix, the range reaches from an even one to one whose commonest label has this share.
_LIKELY_MAJORITY = 0.85
# A mix is known from this many labels. No label is taken to be rarer than one in so many.
ENOUGH_FOR_A_MIX, _RAREST = 50, 100
_ROUND_NUMBERS = (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10)


class Budget(NamedTuple):
    """Labelled cases: `low` for a very good judge, and `high` for one whose κ is `fair`."""

    low: int
    high: int
    fair: float
    mix_known: bool


def budget(scale: Scale, policy: Policy, given: Mapping[str, int], tried: int = 1) -> Budget:
    """`given` is how often the judges gave each label in a sample, and `tried` the number of their versions."""
    size, known, tail, least = len(scale.labels), _mix(scale, given), gate_tail(tried), policy.min_kappa

    def labels(mix: tuple[float, ...], way: float) -> float:
        """For an even chance to pass on κ, and on each recall that must be proven."""
        needs = [labels_for_even_chance(mix, scale.ordinal, _beyond(least, way), least, tail)]
        for label, share in zip(scale.labels, mix, strict=True):
            if floor := policy.proven_recall.get(label):
                # Which label is the common one is not known at first, but one whose recall must be proven seldom is.
                needs.append(trials_to_prove(_beyond(floor, way), floor, tail) / (share if known else min(mix)))
        return max(needs)

    even = (1 / size,) * size
    skewed = (_LIKELY_MAJORITY, *[(1 - _LIKELY_MAJORITY) / max(1, size - 1)] * (size - 1))
    low = max(policy.min_labels, rounded(labels(known or even, _VERY_GOOD)))
    high = rounded(_BAD_LUCK * max(low, labels(known or skewed, _FAIR)))
    return Budget(low, high, _beyond(least, _FAIR), bool(known))


def rounded(number: float) -> int:
    """The nearest of 1, 2, … 10, 12, 15, 20, 25, 30 and so on, since an estimate should look like one."""
    power = 10 ** int(np.log10(max(1, number)))
    return round(min((power * each for each in _ROUND_NUMBERS), key=lambda each: abs(each - number)))


def _beyond(threshold: float, way: float) -> float:
    return threshold + way * (1 - threshold)


def _mix(scale: Scale, given: Mapping[str, int]) -> tuple[float, ...]:
    """Each label's share. Empty if it is not known."""
    counts = np.array([given.get(label, 0) for label in scale.labels])
    if counts.sum() < ENOUGH_FOR_A_MIX:
        return ()
    return tuple(np.maximum(1 / _RAREST, counts / counts.sum()).round(2).tolist())
