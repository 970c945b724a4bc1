"""The one test of the ledger: could the drawn cases that do not count change the verdict?"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from kappadesk.analysis import gate
from kappadesk.analysis.assessment import Ledger
from kappadesk.domain.policy import Policy
from kappadesk.stats.agreement import Measurement, measure
from kappadesk.stats.distributions import normal_quantile
from kappadesk.stats.fill import worst_fill
from kappadesk.study import ledger
from kappadesk.study.cases import NONE
from kappadesk.study.pairing import Paired, Pairing
from kappadesk.study.study import Judge, Study

# Someone chose these cases, perhaps for the judge's errors in them, so even one gets no benefit of the doubt.
_CHOSEN = {"returned", "opened"}
# The most that keeps the cost of 2% random failures, on skewed classes, under a quarter more labels.
_CLASS_DOUBT = 1.15


class Tested(NamedTuple):
    ledger: Ledger
    # The calibration with the dropped cases filled at worst, and the tail at which its bound was taken, if it was.
    worst: Measurement | None = None
    tail: float | None = None
    # Some replies failed, and the worst fill passes only by the benefit of the doubt.
    spared_failures: bool = False

    @property
    def worst_bound(self) -> float | None:
        return self.worst.agreement.safe_lower if self.worst and self.tail else None


def weigh(
    pairing: Pairing, judge: Judge, account: ledger.Account, policy: Policy, seed: int, tail: float, *, decides: bool
) -> Tested:
    """`tail` is that of the gate's bound, and `decides` says that every other row of the gate passed.

    Where another row failed there is no verdict for these cases to change. They are then a reason only if they are
    too many to be given any benefit of the doubt.
    """
    drawn, counts = account.drawn, account.counts
    counted = len(drawn) - sum(counts.values())
    if not counts or len(drawn) < 2:
        return Tested(Ledger(len(drawn), counted, counts, float(bool(counts)), None, None))
    gaps = account.gaps
    filled = at_worst(pairing, judge, drawn, gaps)
    share, by_class = _shares(pairing.study, judge, filled, gaps)
    unanswered = float(np.average(judge.labels[drawn] == NONE, weights=filled.pairs.weights))
    found = partial(Ledger, len(drawn), counted, counts, share, unanswered=unanswered)
    if not decides and share <= policy.max_unresolved:
        worst = measure(filled.pairs, seed, "rough", policy.min_recall)
        return Tested(found(worst.agreement.kappa, None), worst)

    def measured(at_tail: float) -> Measurement:
        return measure(filled.pairs, seed, "gate", policy.min_recall, at_tail, policy.min_kappa)

    eased = tail if counts.keys() & _CHOSEN else _eased(tail, share, by_class, policy.max_unresolved)
    worst = measured(eased)
    could_change = worst.agreement.safe_lower < policy.min_kappa or _hides_a_fault(pairing, judge, drawn, gaps, policy)
    eased_through = decides and not could_change and unanswered > 0 and eased > tail
    spared = eased_through and measured(tail).agreement.safe_lower < policy.min_kappa
    return Tested(found(worst.agreement.kappa, could_change), worst, eased, spared)


def _shares(study: Study, judge: Judge, filled: Paired, gaps: np.ndarray) -> tuple[float, float]:
    """The dropped cases' share of those drawn, and the mean over the classes of their share of each.

    Errors are commonest in the rare classes, so the second is the greater when it is errors that drop out.
    """
    reference, said = study.reference[filled.at], judge.labels[filled.at]
    of_class = np.where((reference == NONE) & (said != NONE), said, filled.pairs.first)
    mass, lost = np.bincount(of_class, filled.pairs.weights), np.bincount(of_class, filled.pairs.weights * gaps)
    return float(lost.sum() / mass.sum()), float(np.mean(lost[mass > 0] / mass[mass > 0]))


def _eased(tail: float, share: float, by_class: float, limit: float) -> float:
    """The tail for the worst fill's bound: from one half with none dropped, to the gate's own at the policy's limit.

    The way between was chosen by simulation, to spare random failures and to catch those that hide errors.
    """
    if max(share, _CLASS_DOUBT * by_class) >= limit:
        return tail
    doubt = max((share / limit) ** 2, _CLASS_DOUBT * by_class / limit)
    return math.erfc(doubt * normal_quantile(tail) / math.sqrt(2)) / 2


def at_worst(pairing: Pairing, judge: Judge, drawn: np.ndarray, gaps: np.ndarray) -> Paired:
    """The drawn cases, with the labels at `gaps` that give the lowest κ."""
    study, width = pairing.study, len(judge.label_names(pairing.study.scale))
    on_scale, codes = len(study.scale.labels), np.arange(width)
    paired = pairing.filled(judge, drawn, drawn, study.reference[drawn], judge.labels[drawn])
    first, second, weight = paired.pairs.first, paired.pairs.second, paired.pairs.weights
    known = np.bincount(first[~gaps].astype(np.intp) * width + second[~gaps], weight[~gaps], width**2)
    references = np.pad(ledger.possible_references(study, drawn[gaps]), ((0, 0), (0, width - on_scale)))
    # A reply that failed would have been a label of the scale.
    answers = np.where(second[gaps, None] == NONE, codes < max(2, on_scale), codes == second[gaps, None])
    first[gaps], second[gaps] = worst_fill(
        known.reshape(width, width), paired.pairs.costs(), references, answers, weight[gaps]
    )
    return pairing.filled(judge, drawn, drawn, first, second)


def _hides_a_fault(pairing: Pairing, judge: Judge, drawn: np.ndarray, gaps: np.ndarray, policy: Policy) -> bool:
    """Whether a class or a typology would fail with the labels that people once gave to the dropped cases.

    A rare class can drop out whole and hardly move κ. Where the judge gave no label, that is a miss.
    """
    study = pairing.study
    on_scale = len(study.scale.labels)
    first, second = study.reference[drawn], np.where(judge.labels[drawn] == NONE, on_scale, judge.labels[drawn])
    once = ledger.labels_ever_given(study, drawn[gaps])
    against = once * (1 + (np.arange(on_scale) != second[gaps, None]))
    first[gaps] = np.where((first[gaps] == NONE) & once.any(axis=1), against.argmax(axis=1), first[gaps])
    kept = first != NONE
    if np.count_nonzero(kept) < 2:
        return True
    paired = pairing.filled(judge, drawn, drawn[kept], first[kept], second[kept])
    measured = measure(paired.pairs, 0, "rough", policy.min_recall)
    return any(row.failed for row in gate.blind_spots(paired, measured, study.cases.typology, policy))
